//! `semdrift backup`.

use std::path::PathBuf;

use chrono::Utc;

use super::console::{Console, Exit};
use crate::{app::App, config::Config, model::Result, render::terminal::Tone};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Arguments {
    /// Where to put the copy
    file: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let copy = arguments.file.clone().or(arguments.out.clone()).unwrap_or_default();
    // A backup has no use for the clock, so `--now` is not looked at.
    App::new(Config::load(&console.config)?, Utc::now()).back_up(&copy)?;
    let copy = copy.display().to_string();
    console
        .print(&serde_json::json!({"backup": copy}), || format!("Copied the store to {}\n", Tone::Strong.on(&copy)))
        .map(|()| Exit::Fine)
}
