//! `semdrift check`.

use std::path::{Path, PathBuf};

use super::console::{Console, Exit, send_waiting};
use crate::{
    app::{self, Check, Context},
    model::{Error, Result, Stamp},
    render::terminal,
    store::Store,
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
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let config = console.load_config()?;
    let (feed, now) = (config.feed(&arguments.feed)?, console.now(config.timezone)?);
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
        file: copy.as_ref().map(tempfile::NamedTempFile::path).or(arguments.file.as_deref()),
        stamp: arguments.date.as_deref().map(|date| Stamp::parse_in(date, config.timezone)).transpose()?,
        instance: arguments.instance.clone(),
        expected_rows: arguments.expect_rows,
        is_dry_run: arguments.dry_run,
    };
    let mut candidate = request.candidate(&config, feed, now)?;
    candidate.parts.iter_mut().filter(|_| copy.is_some()).for_each(|part| part.name = "stdin".to_owned());
    let store = if arguments.dry_run { Store::open_existing(&config.store) } else { Store::open(&config.store) }?;
    let context = Context { config: &config, store: &store, now };
    let report = app::check(context, feed, &candidate, &request)?;
    if !arguments.dry_run {
        send_waiting(context);
    }
    console.print(&report, || terminal::report(&report) + &console.advice([&report]))?;
    Ok(console.exit_for([&report]))
}
