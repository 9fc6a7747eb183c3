//! `semdrift contract`.

use std::path::PathBuf;

use serde_json::json;

use super::console::{Console, Exit, Format, write_bytes};
use crate::{
    config::read_contract,
    contract::{Contract, diff::compare, sql::Engine},
    model::{Error, Result},
    render,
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

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    match command {
        Command::Diff { old, new } => {
            let comparison = compare(&read_contract(&old)?, &read_contract(&new)?).map_err(Error::Invalid)?;
            console.print(&comparison, || render::contract::comparison(&comparison))?;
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
