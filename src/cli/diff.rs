//! `semdrift diff`.

use std::path::PathBuf;

use super::{
    console::{Console, Exit},
    profile::ReadFlags,
};
use crate::{app, model::Result, render::terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file or profile that is known to be good
    old: PathBuf,
    /// The one to judge
    new: PathBuf,
    /// A column that identifies a row; repeat it for a key of several
    #[arg(long, value_name = "COL")]
    key: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let report =
        app::diff(&arguments.old, &arguments.new, &arguments.key, |path, options| arguments.read.read(path, options))?;
    let advice = report
        .findings
        .first()
        .map(|finding| terminal::next_step(&format!("semdrift explain {}", finding.kind)))
        .unwrap_or_default();
    console.print(&report, || terminal::report(&report) + &advice)?;
    Ok(console.exit_for([&report]))
}
