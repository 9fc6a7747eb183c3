//! `semdrift report`.

use std::path::{Path, PathBuf};

use super::console::{Console, Exit, write_file};
use crate::{
    app::survey::Survey,
    model::{Error, Result, wording::counted},
    render::terminal::Tone,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "DIR", default_value = "report")]
    out: PathBuf,
}

/// Gives the number of pages.
pub fn write(survey: &Survey<'_>, folder: &Path) -> Result<usize> {
    std::fs::create_dir_all(folder).map_err(Error::io("make the folder", folder))?;
    let pages = survey.pages();
    pages.iter().try_for_each(|(name, page)| write_file(&folder.join(name), survey.render(page)?.as_bytes()))?;
    Ok(pages.len())
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let pages =
        console.with_store(|context| write(&Survey::of(context, &context.config.chosen(&[])?)?, &arguments.out))?;
    let index = arguments.out.join("index.html").display().to_string();
    console.print(&serde_json::json!({"pages": pages, "index": index}), || {
        format!("Wrote {}. Open {}\n", counted(pages, "page"), Tone::Strong.on(&index))
    })?;
    Ok(Exit::Fine)
}
