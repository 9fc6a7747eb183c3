//! `semdrift history`.

use std::{io::IsTerminal, path::PathBuf};

use serde_json::json;

use super::console::{Console, Exit, Format, write_bytes, write_file};
use crate::{
    app::Desk,
    model::{Error, Result},
    render::{
        history::{self, LoadMetrics},
        terminal,
    },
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

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    console.with_store(|context| {
        let desk = Desk::open(context, context.config.feed(&arguments.feed)?)?;
        arguments.instance.iter().try_for_each(|instance| desk.known_instance(instance))?;
        let mut loads = Vec::new();
        for (_, own) in desk.ledger.loads.iter().filter(|(instance, _)| arguments.instance.as_ref().is_none_or(|only| only == *instance)) {
            loads.extend(desk.visit_loads(own, LoadMetrics::of)?);
        }
        loads.sort_by_key(|load| load.stamp);
        let table = match (console.format, &arguments.out) {
            (Format::Csv, _) => history::csv(&loads)?,
            (Format::Parquet, None) if std::io::stdout().is_terminal() => return Err(Error::invalid("Parquet is not for a terminal; add --out FILE")),
            (Format::Parquet, _) => history::parquet(&loads)?,
            (_, Some(_)) => return Err(Error::invalid("--out needs --format csv or --format parquet")),
            (_, None) => {
                let replaced: Vec<_> = context.store.replaced_loads(&arguments.feed)?.iter().map(|load| json!({"instance": load.instance, "date": load.stamp, "rows": load.rows, "shape_hash": load.shape_hash, "recorded_at": load.recorded_at})).collect();
                return console.print(&json!({"feed": arguments.feed, "loads": loads, "replaced": replaced}), || match loads.len() {
                    0 => format!("No loads are recorded.\n{}", console.next_step("run")),
                    _ => terminal::loads(loads.iter().map(|load| &load.report)).to_string(),
                });
            }
        };
        arguments.out.as_ref().map_or_else(|| write_bytes(&table), |out| write_file(out, &table))
    })?;
    Ok(Exit::Fine)
}
