//! `semdrift contract`.

use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use serde_json::json;

use super::console::{Console, Exit, Format, person, write_bytes};
use crate::{
    app::{ContractLog, NewVersion, PublishedVersion},
    config::read_contract,
    contract::{
        Contract,
        diff::numbers,
        evolution::{Compatibility, Evolution},
        sql::Engine,
    },
    model::{Error, Result, wording::list},
    read::is_scratch_file,
    render::{
        self,
        terminal::{Table, Tone},
    },
};

const FALLS_SHORT: &str = "It lacks the compatibility that was required.";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Spelling {
    Odcs,
    Sql,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Dialect {
    #[value(alias = "postgresql")]
    Postgres,
    Delta,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Draft a contract from the approved baseline
    Export {
        feed: String,
        /// An ODCS 3.1 document, or the same rules as CHECK constraints
        #[arg(long = "as", value_enum, default_value = "odcs")]
        spelling: Spelling,
        /// Whose SQL
        #[arg(long, value_enum, default_value = "postgres")]
        dialect: Dialect,
        /// [default: the one that was approved last]
        #[arg(long, value_name = "I")]
        instance: Option<String>,
    },
    /// Grade a version against an earlier one, or a folder of them; exits with 1 if it was raised too little
    Diff {
        /// A file, or a folder of versions
        old: PathBuf,
        new: PathBuf,
        /// Also exit with 1 unless it is this compatible with each
        #[arg(long, value_enum)]
        require: Option<Compatibility>,
    },
    /// Keep a version in the store, and hold the loads from its date on to it
    Publish {
        feed: String,
        /// An ODCS document; `FILE#TABLE` names one of several tables
        file: String,
        /// The date of the first load that it is for
        #[arg(long, value_name = "D")]
        effective: NaiveDate,
        /// When the vendor sent it; records a notice for the columns that it changes
        #[arg(long, value_name = "D")]
        received: Option<NaiveDate>,
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: String,
        /// Publish nothing, and exit with 1, unless it is this compatible with all earlier versions
        #[arg(long, value_enum)]
        require: Option<Compatibility>,
    },
    /// List a feed's published versions
    Log { feed: String },
    /// Print a published version's document
    Show { feed: String, version: String },
}

/// One file, or the documents of a folder. Where the new one is among them, only those before it.
fn earlier_versions(old: &Path, new: &Path, version: &str) -> Result<Vec<Contract>> {
    if !old.is_dir() {
        return Ok(vec![read_contract(old)?]);
    }
    let is_version = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_document = [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending));
        is_document && !is_scratch_file(&name) && file.canonicalize().ok() != new.canonicalize().ok()
    };
    let entries = old.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::io("read", old))?;
    files.sort();
    let is_among = files.iter().any(|file| file.canonicalize().ok() == new.canonicalize().ok());
    let mut versions: Vec<Contract> =
        files.into_iter().filter(is_version).map(|file| read_contract(&file)).collect::<Result<_>>()?;
    let is_later =
        |other: &Contract| matches!((numbers(&other.version), numbers(version)), (Ok(other), Ok(own)) if other > own);
    versions.retain(|other| !is_among || !is_later(other));
    Ok(versions)
}

fn diff(old: &Path, new: &Path, required: Option<Compatibility>, console: &Console) -> Result<Exit> {
    let contract = read_contract(new)?;
    let earlier = earlier_versions(old, new, &contract.version)?;
    let evolution = Evolution::of(&Vec::from_iter(&earlier), &contract).map_err(Error::Invalid)?;
    let evolution = evolution.ok_or_else(|| {
        Error::invalid(format!(
            "{} has no earlier version: no .yaml, .yml or .json file with a lower number",
            old.display()
        ))
    })?;
    let is_compatible = required.is_none_or(|required| evolution.is(required));
    let shortfall = if is_compatible { String::new() } else { format!("\n{}\n", Tone::Bad.on(FALLS_SHORT)) };
    console.print(&evolution, || render::contract::evolution(&evolution) + &shortfall)?;
    Ok(if evolution.overall.sufficient && is_compatible { Exit::Fine } else { Exit::Stop })
}

fn published_text(
    PublishedVersion { feed, version, effective, published, notice, evolution }: &PublishedVersion,
) -> String {
    let mut lines = vec![match published {
        true => Tone::Strong
            .on(&format!("Published version {version}. The loads of {feed} are held to it from {effective}.")),
        false => Tone::Bad.on(&format!("{FALLS_SHORT} Nothing was published.")),
    }];
    lines.extend(notice.iter().map(|notice| match notice.columns.as_slice() {
        [] => format!(
            "Recorded notice {}. It changes no column of an earlier version, so it declares no change.",
            notice.id
        ),
        columns => Tone::Plain.on(&format!("Recorded notice {}, for {}.", notice.id, list(columns, 12))),
    }));
    let grades = evolution.iter().map(|evolution| render::contract::evolution(evolution) + "\n");
    grades.chain(lines.into_iter().map(|line| line + "\n")).collect()
}

fn log_text(log: &ContractLog) -> String {
    let mut table = Table::new(&["version", "effective", "state", "grade", "received", "by"]);
    for version in &log.versions {
        let is_past = log.versions.iter().any(|other| other.in_force && other.effective >= version.effective);
        let state = match version.replaced_on {
            _ if version.in_force => "in force".to_owned(),
            Some(day) if is_past => format!("replaced on {day}"),
            _ => "to come".to_owned(),
        };
        let grade = version.grade.map(|grade| grade.to_string()).unwrap_or_default();
        let received = version.received.map(|day| day.to_string()).unwrap_or_default();
        table.row([version.version.clone(), version.effective.to_string(), state, grade, received, version.by.clone()]);
    }
    let configured = log.configured.iter().map(|version| {
        Tone::Plain
            .on(&format!("Loads from before any published version are held to {version}, from the `contract` key."))
            + "\n"
    });
    let versions =
        if log.versions.is_empty() { "No version has been published.\n".to_owned() } else { table.to_string() };
    versions + &configured.collect::<String>()
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    match command {
        Command::Diff { old, new, require } => diff(&old, &new, require, console),
        Command::Publish { feed, file, effective, received, by, require } => {
            let request = NewVersion { feed: &feed, file: &file, effective, received, by: &by, required: require };
            let outcome = console.app()?.publish_contract(&request)?;
            console.print(&outcome, || published_text(&outcome))?;
            Ok(if outcome.published { Exit::Fine } else { Exit::Stop })
        }
        Command::Log { feed } => {
            let log = console.app()?.contract_log(&feed)?;
            console.print(&log, || log_text(&log)).map(|()| Exit::Fine)
        }
        Command::Show { feed, version } => print_document(&console.app()?.contract_document(&feed, &version)?, console),
        Command::Export { feed, spelling, dialect, instance } => {
            let Some(yaml) = console.app()?.draft_contract(&feed, instance.as_deref())? else {
                tracing::error!(
                    "feed {feed} has no baseline to draft from; run `semdrift baseline approve {feed} --by NAME` first"
                );
                return Ok(Exit::NoBaseline);
            };
            if spelling == Spelling::Odcs {
                return print_document(&yaml, console);
            }
            let engine = [Engine::Postgres, Engine::Delta][dialect as usize];
            let sql = engine.constraints(Contract::parse(&yaml).map_err(Error::Invalid)?.table());
            match console.format {
                Format::Json => console.print(&json!({"sql": sql}), String::new),
                _ => write_bytes(sql.as_bytes()),
            }?;
            Ok(Exit::Fine)
        }
    }
}

fn print_document(yaml: &str, console: &Console) -> Result<Exit> {
    match console.format {
        Format::Json => console.print(&render::contract::as_json(yaml), String::new),
        _ => write_bytes(yaml.as_bytes()),
    }?;
    Ok(Exit::Fine)
}
