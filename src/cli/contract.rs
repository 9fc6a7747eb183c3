//! `semdrift contract`.

use std::path::PathBuf;

use serde_json::json;

use super::console::{Console, Exit, Format, write_bytes};
use crate::{
    config::read_contract,
    contract::{
        Contract,
        diff::{Comparison, Grade, compare},
        sql::Engine,
    },
    model::{Error, Result},
    render::terminal::{Table, Tone},
};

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
    /// Grade the differences between two versions; exits with 1 if the version was raised too little
    Diff { old: PathBuf, new: PathBuf },
}

fn comparison_text(comparison: &Comparison) -> String {
    let mut table = Table::new(&["grade", "table", "column", "difference"]);
    for difference in &comparison.differences {
        let [name, column] = [&difference.table, &difference.column].map(|name| name.clone().unwrap_or_default());
        let tone = [Tone::Plain, Tone::Plain, Tone::Wary, Tone::Bad][difference.grade as usize];
        table.row([difference.grade.to_string(), name, column, difference.message.clone()]).tone(0, tone);
    }
    let Comparison { old_version, new_version, required_bump, actual_bump, sufficient, .. } = comparison;
    let [backward, forward, full] =
        [comparison.backward, comparison.forward, comparison.full].map(|holds| if holds { "yes" } else { "no" });
    let bump =
        format!("Version {old_version} to {new_version}: the bump is {actual_bump}, and {required_bump} is needed.");
    let differences = if *required_bump == Grade::None { "No differences.\n".to_owned() } else { table.to_string() };
    format!(
        "{differences}\nCompatible: backward {backward}, forward {forward}, full {full}.\n{}\n",
        if *sufficient { Tone::Good } else { Tone::Bad }.on(&bump)
    )
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    match command {
        Command::Diff { old, new } => {
            let comparison = compare(&read_contract(&old)?, &read_contract(&new)?).map_err(Error::Invalid)?;
            console.print(&comparison, || comparison_text(&comparison))?;
            Ok(if comparison.sufficient { Exit::Fine } else { Exit::Stop })
        }
        Command::Export { feed, spelling, dialect, instance } => {
            let Some(yaml) = console.app()?.draft_contract(&feed, instance.as_deref())? else {
                tracing::error!(
                    "feed {feed} has no baseline to draft from; run `semdrift baseline approve {feed} --by NAME` first"
                );
                return Ok(Exit::NoBaseline);
            };
            let engine = [Engine::Postgres, Engine::Delta][dialect as usize];
            let text = if spelling == Spelling::Sql {
                engine.constraints(Contract::parse(&yaml).map_err(Error::Invalid)?.table())
            } else {
                yaml
            };
            match (console.format, spelling) {
                (Format::Json, Spelling::Sql) => console.print(&json!({"sql": text}), String::new),
                (Format::Json, Spelling::Odcs) => {
                    console.print(&serde_saphyr::from_str::<serde_json::Value>(&text).unwrap_or_default(), String::new)
                }
                _ => write_bytes(text.as_bytes()),
            }?;
            Ok(Exit::Fine)
        }
    }
}
