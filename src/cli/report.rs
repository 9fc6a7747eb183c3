//! `semdrift report`.

use std::path::{Path, PathBuf};

use super::console::{Console, Exit, write_file};
use crate::{
    app::App,
    model::{Error, Result, wording::counted},
    render::terminal::Tone,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "DIR", default_value = "report")]
    out: PathBuf,
}

/// Gives the number of pages.
pub fn write(app: &App, folder: &Path) -> Result<usize> {
    app.report(|name, html| {
        std::fs::create_dir_all(folder).map_err(Error::io("make the folder", folder))?;
        write_file(&folder.join(name), html.as_bytes())
    })
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let pages = write(&console.app()?, &arguments.out)?;
    let index = arguments.out.join("index.html").display().to_string();
    console.print(&serde_json::json!({"pages": pages, "index": index}), || {
        format!("Wrote {}. Open {}\n", counted(pages, "page"), Tone::Strong.on(&index))
    })?;
    Ok(Exit::Fine)
}
