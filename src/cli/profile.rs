//! `semdrift profile`.

use std::path::{Path, PathBuf};

use super::{
    console::{Bar, Console, Exit, Format, write_bytes},
    output::stream_to,
};
use crate::{
    detect,
    model::{Error, Result},
    profile::{Decimal, Key, Options, Profile},
    read::{Input, Job, ReadSettings},
    render, source,
};

/// Each of these overrides a guess, as the `read` table of a feed does.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadFlags {
    /// Whether the first row names the columns
    #[arg(long, value_name = "true|false")]
    header: Option<bool>,
    /// Lines above the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// One character, "tab" or ", "
    #[arg(long)]
    delimiter: Option<String>,
    /// Such as utf-8, utf-16le or windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// The decimal mark
    #[arg(long, value_parser = [".", ","])]
    decimal: Option<String>,
    /// Such as %d/%m/%Y
    #[arg(long)]
    date_format: Option<String>,
    /// The sheet of a workbook
    #[arg(long)]
    sheet: Option<String>,
    /// Where the records of a JSON or XML document stand, such as report.orders
    #[arg(long, value_name = "PATH")]
    records: Option<String>,
    /// Which of a file's tables to read, from 1
    #[arg(long, value_name = "N")]
    table: Option<usize>,
    /// The characters of each column in a file of fixed width, such as 10,8,30
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    widths: Option<Vec<usize>>,
    /// Take every line below the header for a row, even one that looks like a total or a comment
    #[arg(long)]
    plain: bool,
    /// Let a file that packs unusually well unpack to this many MiB
    #[arg(long, value_name = "N")]
    max_unpacked_mib: Option<u64>,
}

impl ReadFlags {
    pub fn settings(&self) -> Result<ReadSettings> {
        let settings = ReadSettings {
            header: self.header,
            skip_rows: self.skip_rows,
            delimiter: self.delimiter.clone(),
            encoding: self.encoding.clone(),
            decimal: self.decimal.as_ref().map(|mark| if mark == "," { Decimal::Comma } else { Decimal::Point }),
            date_format: self.date_format.clone(),
            sheet: self.sheet.clone(),
            max_unpacked_mib: self.max_unpacked_mib,
            records: self.records.clone(),
            table: self.table,
            plain: self.plain,
            widths: self.widths.clone(),
            ..ReadSettings::default()
        };
        settings.validate().map(|()| settings).map_err(Error::Invalid)
    }

    /// Reads a file, a folder of parts, an object in a bucket, or `-` for stdin, with a progress bar.
    pub fn read(&self, path: &Path, options: Options) -> Result<Profile> {
        let mut job = Job { settings: self.settings()?, options, ..Job::default() };
        if path == Path::new("-") {
            return job.read(vec![Input::stream("stdin", std::io::stdin())]);
        }
        let (parts, bar) = (source::parts_at(path, chrono::Utc::now())?, Bar::new("{bar:32} {bytes}/{total_bytes}"));
        let total: u64 = parts.iter().map(|part| part.bytes).sum();
        let advance = |bytes: u64| bar.0.inc(bytes);
        // The size of a remote file is not known beforehand.
        if total > 0 {
            bar.0.set_length(total);
            job.progress = Some(&advance);
        }
        source::open_files(&parts)?.profile(job)
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder of one load's parts, or - for stdin
    file: PathBuf,
    /// A column that identifies a row; repeat it for a key of several
    #[arg(long, value_name = "COL")]
    key: Vec<String>,
    /// Save the profile, for `check`, `diff` or `merge`; - writes it to stdout, and nothing else
    #[arg(long, value_name = "X.profile")]
    out: Option<PathBuf>,
    /// Name this part of a load, so that `merge` knows it by name and not by content
    #[arg(long, value_name = "LABEL")]
    part: Option<String>,
    /// A column that keeps no values, besides those that are recognised
    #[arg(long, value_name = "COL")]
    personal: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
}

/// Saves the profile where that is asked for, and prints it.
pub fn finish(profile: &Profile, out: Option<&Path>, console: &Console) -> Result<Exit> {
    match out {
        Some(out) if out == Path::new("-") => return write_bytes(&profile.encode()).map(|()| Exit::Fine),
        Some(out) => stream_to(Some(out), |file| profile.write_to(file).map_err(Error::io("write", out))).map(drop)?,
        None => {}
    }
    for guess in detect::guesses(profile) {
        tracing::warn!("{}{}", guess.column.map(|column| column + ": ").unwrap_or_default(), guess.reason);
    }
    // The JSON of a wide table takes as long as its profile.
    let json = (console.format == Format::Json).then(|| render::profile::json(profile));
    console.print(&json, || render::profile::text(profile)).map(|()| Exit::Fine)
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let personal = arguments.personal.iter().map(|name| (name.clone(), true)).collect();
    let mut profile = arguments.read.read(
        &arguments.file,
        Options { key: Key::asked_for(arguments.key.clone()), personal, ..Options::default() },
    )?;
    if let Some(name) = arguments.personal.iter().find(|name| profile.position(name).is_none()) {
        return Err(Error::invalid(format!(
            "--personal: there is no column {name:?}{}",
            crate::model::suggestion(name, profile.names())
        )));
    }
    if let Some(label) = &arguments.part {
        profile.label_part(label);
    }
    finish(&profile, arguments.out.as_deref(), console)
}
