//! `semdrift changes rows`.

use std::path::{Path, PathBuf};

use crate::{
    app::{App, RowsQuery, RowsRead},
    cli::{
        console::{Console, Exit, Format},
        output::{spare_inputs, stream_to},
    },
    model::{
        Error, Result,
        wording::{counted, list},
    },
    render::{rows, terminal::Tone},
};

const COLUMNS_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    id: i64,
    /// Its ending chooses CSV, JSON or Parquet, unless --format does [default: CSV on stdout]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only the loads of this date
    #[arg(long, value_name = "D")]
    date: Option<String>,
    /// Only those of this instance
    #[arg(long, value_name = "I")]
    instance: Option<String>,
    /// Also give the personal columns
    #[arg(long, alias = "include-personal")]
    personal: bool,
}

fn remark_on(read: &RowsRead) {
    read.missing.iter().for_each(|missing| tracing::warn!("{missing}, so its rows are left out"));
    if !read.left_out.is_empty() {
        tracing::warn!("personal columns are left out: {}; --personal gives them", list(&read.left_out, COLUMNS_SHOWN));
    }
    if read.all_rows {
        tracing::warn!("nothing tells this change's rows from the others, so these are all rows of its loads");
    }
}

pub fn run(app: &App, arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (date, instance, out) = (arguments.date.as_deref(), arguments.instance.as_deref(), arguments.out.as_deref());
    out.into_iter().try_for_each(|out| spare_inputs(app, out))?;
    let query = RowsQuery { change: arguments.id, date, instance, with_personal: arguments.personal };
    let format = match (console.format, out.and_then(Path::extension).and_then(|ending| ending.to_str())) {
        (Format::Text, Some("json")) => Format::Json,
        (Format::Text, Some("parquet")) => Format::Parquet,
        // The JSON is then the summary on stdout.
        (Format::Json, Some("csv")) => Format::Csv,
        (Format::Json, Some("parquet")) => Format::Parquet,
        (format, _) => format,
    };
    let read = stream_to(out, |out| {
        let read = match format {
            Format::Json => app.affected_rows(&query, &mut rows::Json::new(out)),
            Format::Parquet => app.affected_rows(&query, &mut rows::Parquet::new(out)),
            _ => app.affected_rows(&query, &mut rows::Csv::new(out, true)),
        }?;
        remark_on(&read);
        let none_left = || {
            Error::Io(format!(
                "no load of change {} can be read again; semdrift keeps no copy of the files",
                read.change
            ))
        };
        if read.loads == 0 { Err(none_left()) } else { Ok(read) }
    })?;
    if let Some((read, out)) = read.zip(out) {
        let line =
            format!("Wrote {} of {} to {}.", counted(read.count, "row"), counted(read.loads, "load"), out.display());
        console.print(&read, || Tone::Plain.on(&line) + "\n")?;
    }
    Ok(Exit::Fine)
}
