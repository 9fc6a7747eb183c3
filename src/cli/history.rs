//! `semdrift history`.

use std::{io::IsTerminal, path::PathBuf};

use super::console::{Console, Exit, Format, write_bytes, write_file};
use crate::{
    app::History,
    model::{Error, Result},
    render::{self, terminal},
};

#[derive(clap::Args)]
pub struct Arguments {
    feed: String,
    #[arg(long, value_name = "I")]
    instance: Option<String>,
    /// Write CSV or Parquet to this file, in place of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn text(history: &History, console: &Console) -> String {
    if history.loads.is_empty() {
        return format!("No loads are recorded.\n{}", console.next_step("run"));
    }
    terminal::loads(history.loads.iter().map(|load| &load.report)).to_string()
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let history = console.app()?.history(&arguments.feed, arguments.instance.as_deref())?;
    let table = match (console.format, &arguments.out) {
        (Format::Csv, _) => render::history::csv(&history.loads)?,
        (Format::Parquet, None) if std::io::stdout().is_terminal() => {
            return Err(Error::invalid("Parquet is not for a terminal; add --out FILE"));
        }
        (Format::Parquet, _) => render::history::parquet(&history.loads)?,
        (_, Some(_)) => return Err(Error::invalid("--out needs --format csv or --format parquet")),
        (_, None) => return console.print(&history, || text(&history, console)).map(|()| Exit::Fine),
    };
    arguments.out.as_ref().map_or_else(|| write_bytes(&table), |out| write_file(out, &table))?;
    Ok(Exit::Fine)
}
