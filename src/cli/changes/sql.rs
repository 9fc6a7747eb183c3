//! `semdrift changes sql`.

use serde_json::json;

use crate::{
    app::{App, SqlQuery},
    cli::console::{Console, Format, write_bytes},
    model::{Error, Result},
    repair::Dialect,
};

const SEED_COLUMNS: [&str; 3] = ["column_name", "delivered", "original"];

#[derive(clap::Args)]
pub struct Arguments {
    id: i64,
    /// The table that the loads went into, such as raw.orders
    #[arg(long, value_name = "T", required_unless_present_any = ["only_where", "seed"])]
    table: Option<String>,
    #[arg(long, value_enum, default_value = "postgres")]
    dialect: Dialect,
    /// Its column with each load's date [default: that of the feed's loaded_into]
    #[arg(long, value_name = "C")]
    date_column: Option<String>,
    /// Its column with each load's instance [default: that of the feed's loaded_into]
    #[arg(long, value_name = "C")]
    instance_column: Option<String>,
    /// The table holds this instance alone
    #[arg(long, value_name = "I")]
    instance: Option<String>,
    /// Print only the predicate of the affected rows
    #[arg(long = "where")]
    only_where: bool,
    /// Print the codes and what they stand for, as a dbt seed
    #[arg(long, conflicts_with = "only_where")]
    seed: bool,
}

/// dbt loads a seed as it stands, so no code is escaped.
fn seed(app: &App, id: i64, console: &Console) -> Result<()> {
    let rows = app.recodes(id)?;
    if console.format == Format::Json {
        let object = |row: &[String; 3]| {
            SEED_COLUMNS.iter().zip(row).map(|(key, cell)| (key.to_owned(), json!(cell))).collect::<serde_json::Value>()
        };
        return console.print(&json!({"change": id, "seed": rows.iter().map(object).collect::<Vec<_>>()}), String::new);
    }
    let (mut writer, failed) = (csv::Writer::from_writer(Vec::new()), |error: String| {
        Error::invalid(format!("cannot write the seed: {error}"))
    });
    [SEED_COLUMNS.map(str::to_owned)]
        .iter()
        .chain(&rows)
        .try_for_each(|row| writer.write_record(row))
        .map_err(|error| failed(error.to_string()))?;
    write_bytes(&writer.into_inner().map_err(|error| failed(error.to_string()))?)
}

pub fn run(app: &App, arguments: &Arguments, console: &Console) -> Result<()> {
    if arguments.seed {
        return seed(app, arguments.id, console);
    }
    let sql = app.sql(&SqlQuery {
        change: arguments.id,
        table: arguments.table.as_deref().filter(|_| !arguments.only_where),
        dialect: arguments.dialect,
        date_column: arguments.date_column.as_deref(),
        instance_column: arguments.instance_column.as_deref(),
        instance: arguments.instance.as_deref(),
    })?;
    sql.notes.iter().for_each(|note| tracing::warn!("{note}"));
    match console.format {
        Format::Json => console.print(&sql, String::new),
        // A code must reach the database as it is, which the terminal's filter would not let it.
        _ => write_bytes(format!("{}\n", sql.select.as_ref().unwrap_or(&sql.predicate)).as_bytes()),
    }
}
