//! The text of the statements. Names are quoted, the date is `$1` and the instance `$2`.

use crate::{
    read::limits::ROW_BYTES,
    source::database::{Database, FIRST_DAY},
};

/// What stands before and after a column's name to give its cells.
pub type Cast = (&'static str, &'static str);

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn table_name(table: &str) -> String {
    table.splitn(2, '.').map(quoted).collect::<Vec<_>>().join(".")
}

pub fn rows_of_load(database: &Database) -> String {
    if let Some(query) = database.numbered_query() {
        return query;
    }
    let of_day = database.date_column.iter().map(|column| format!(" AND {0} >= $1 AND {0} < $1 + 1", quoted(column)));
    let of_instance = database.instance_column.iter().map(|column| format!(" AND {}::text = $2", quoted(column)));
    let table = table_name(database.table.as_deref().unwrap_or_default());
    format!("SELECT * FROM {table} WHERE true{}", of_day.chain(of_instance).collect::<String>())
}

/// The instances and finished days in a table, with today as `$1`. None where no column tells its loads apart.
pub fn loads_in_table(database: &Database) -> Option<String> {
    let table = table_name(database.table.as_deref()?);
    let (day, finished) = match database.date_column.as_deref().map(quoted) {
        Some(day) => (day.clone(), format!("{day} >= DATE '{FIRST_DAY}' AND {day} < $1")),
        None if database.instance_column.is_some() => ("$1".to_owned(), "true".to_owned()),
        None => return None,
    };
    let instance = database.instance_column.as_deref().map_or("''".to_owned(), quoted);
    Some(format!("SELECT DISTINCT coalesce({instance}::text, ''), {day}::date FROM {table} WHERE {finished}"))
}

/// A query's columns, each through its cast to text or bytes, and then whether the row is within the limit.
///
/// The client holds a row whole, so the server keeps back the cells of one that is too long.
/// `OFFSET 0` stops the planner from working out a cell or the sum once for each use.
pub fn as_text(query: &str, casts: &[Cast]) -> String {
    let columns = casts.len();
    let each = |spell: &dyn Fn(usize) -> String, between| (0..columns).map(spell).collect::<Vec<_>>().join(between);
    let names = each(&|at| format!("c{at}"), ", ");
    let texts = each(&|at| format!("{}c{at}{} AS c{at}", casts[at].0, casts[at].1), ", ");
    let bytes = each(&|at| format!("coalesce(octet_length(c{at}), 0)"), " + ");
    let cells = each(&|at| format!("CASE WHEN fits THEN c{at} END"), ", ");
    format!(
        "SELECT {cells}, fits FROM (SELECT *, 0::bigint + {bytes} <= {ROW_BYTES} AS fits FROM \
         (SELECT {texts} FROM ({query}\n) AS load({names}) OFFSET 0) AS texts OFFSET 0) AS measured"
    )
}
