//! `semdrift check`.

use std::path::{Path, PathBuf};

use super::console::{Console, Exit};
use crate::{
    app::Check,
    model::{Error, Report, Result},
    render::terminal,
    serve::Client,
};

#[derive(clap::Args)]
pub struct Arguments {
    feed: String,
    /// A file, a profile, a folder of parts, or - for stdin; leave it out for a feed that is a database
    file: Option<PathBuf>,
    /// The load's date, or its time where there are several a day [default: from the file's name, else its time]
    #[arg(long, value_name = "D")]
    date: Option<String>,
    /// [default: from the file's path]
    #[arg(long, value_name = "I")]
    instance: Option<String>,
    /// The row count that the vendor announced
    #[arg(long, value_name = "N")]
    expect_rows: Option<u64>,
    /// Store and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Profile it here and have this server judge it, with the token in SEMDRIFT_TOKEN; needs no configuration
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

type Judge = Box<dyn FnOnce(&Check<'_>) -> Result<Report>>;

/// A wrong name or token must fail before stdin is waited for.
fn judge(Arguments { feed, server, .. }: &Arguments, console: &Console) -> Result<Judge> {
    if let Some(server) = server {
        let client = Client::new(server)?;
        let settings = client.settings(feed, None, None)?;
        return Ok(Box::new(move |request| client.check(request, &settings)));
    }
    let app = console.app()?;
    app.config().feed(feed)?;
    Ok(Box::new(move |request| Ok(app.check(request)?.warn_if_unsent())))
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let judge = judge(arguments, console)?;
    // A load is read twice, for its SHA-256 and for its rows, and a pipe only once.
    let is_pipe = |file: &&PathBuf| {
        *file == Path::new("-") || file.metadata().is_ok_and(|known| !known.is_file() && !known.is_dir())
    };
    let spool = |pipe: &PathBuf| {
        let mut copy = tempfile::NamedTempFile::new()?;
        if pipe == Path::new("-") {
            std::io::copy(&mut std::io::stdin(), &mut copy)
        } else {
            std::io::copy(&mut std::fs::File::open(pipe)?, &mut copy)
        }?;
        Ok(copy)
    };
    let copy = arguments
        .file
        .as_ref()
        .filter(is_pipe)
        .map(spool)
        .transpose()
        .map_err(Error::io("read", Path::new("stdin")))?;
    let request = Check {
        feed: &arguments.feed,
        file: copy.as_ref().map(tempfile::NamedTempFile::path).or(arguments.file.as_deref()),
        file_name: copy.is_some().then_some("stdin"),
        sender: None,
        date: arguments.date.as_deref(),
        instance: arguments.instance.as_deref(),
        expected_rows: arguments.expect_rows,
        is_dry_run: arguments.dry_run,
    };
    let report = judge(&request)?;
    console.print(&report, || terminal::report(&report) + &console.advice([&report]))?;
    Ok(console.exit_for([&report]))
}
