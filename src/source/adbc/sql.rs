//! The text of the statements. Drivers differ in whether and how they bind parameters, so values are written as literals.

use chrono::NaiveDate;
use chrono_tz::Tz;
use sqlparser::{
    dialect,
    tokenizer::{Token, Tokenizer},
};

use crate::{
    model::{Error, Result},
    source::database::{Database, FIRST_DAY},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Postgres,
    DuckDb,
    Sqlite,
    Snowflake,
    /// Databricks spells names, texts and types in the same way.
    BigQuery,
    MySql,
    Standard,
}

const DIALECTS: [(&str, Dialect); 8] = [
    ("postgres", Dialect::Postgres),
    ("duckdb", Dialect::DuckDb),
    ("sqlite", Dialect::Sqlite),
    ("snowflake", Dialect::Snowflake),
    ("bigquery", Dialect::BigQuery),
    ("databricks", Dialect::BigQuery),
    ("mysql", Dialect::MySql),
    ("mariadb", Dialect::MySql),
];

impl Dialect {
    /// From what a driver is called.
    pub fn of(driver: &str) -> Self {
        DIALECTS.iter().find(|known| driver.to_lowercase().contains(known.0)).map_or(Self::Standard, |known| known.1)
    }

    fn quoted(self, name: &str) -> String {
        match self {
            Self::BigQuery => format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`")),
            // SQLite takes a name in double quotes for a text if there is no such column.
            Self::Sqlite | Self::MySql => format!("`{}`", name.replace('`', "``")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// A name in the configuration. Snowflake keeps a plain one in capitals, unless it was made in quotes.
    fn name(self, name: &str) -> String {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
        match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
            Some(exact) => self.quoted(exact),
            None if self == Self::Snowflake && is_plain => self.quoted(&name.to_uppercase()),
            None => self.quoted(name),
        }
    }

    fn table(self, table: &str) -> String {
        table.split('.').map(|name| self.name(name)).collect::<Vec<_>>().join(".")
    }

    fn text(self, text: &str) -> Result<String> {
        let escaped = || text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n").replace('\r', "\\r");
        match self {
            // Whether a backslash escapes there is a setting of the server's, so no spelling is safe.
            _ if text.contains('\0') || (matches!(self, Self::MySql | Self::Standard) && text.contains('\\')) => {
                Err(Error::invalid(format!("the instance {text:?} cannot be named in a query to this database")))
            }
            Self::Snowflake | Self::BigQuery => Ok(format!("'{}'", escaped())),
            Self::Postgres => Ok(format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))),
            _ => Ok(format!("'{}'", text.replace('\'', "''"))),
        }
    }

    /// The instance that a row is of. A null is the one without a name.
    fn instance_in(self, column: &str) -> String {
        let text_type = match self {
            Self::BigQuery => "STRING",
            Self::MySql => "CHAR",
            Self::Standard => "VARCHAR(255)",
            _ => "VARCHAR",
        };
        format!("COALESCE(CAST({} AS {text_type}), '')", self.name(column))
    }

    fn date(self, day: NaiveDate) -> String {
        if self == Self::Sqlite { format!("'{day}'") } else { format!("CAST('{day}' AS DATE)") }
    }

    /// What makes a session unable to write, and gives it the feed's days.
    pub fn preamble(self, zone: Tz) -> Vec<String> {
        match self {
            Self::Postgres => {
                vec!["SET default_transaction_read_only = on".to_owned(), format!("SET TIME ZONE '{zone}'")]
            }
            Self::DuckDb => vec![format!("SET TimeZone = '{zone}'")],
            Self::Snowflake => vec![format!("ALTER SESSION SET TIMEZONE = '{zone}'")],
            Self::Sqlite => vec!["PRAGMA query_only = 1".to_owned(), "PRAGMA busy_timeout = 5000".to_owned()],
            Self::BigQuery | Self::MySql | Self::Standard => Vec::new(),
        }
    }

    /// A query with its `$1` and `$2` filled in. One inside a text, a name or a comment stays as it is.
    fn filled_in(self, query: &str, instance: &str, day: NaiveDate) -> Result<String> {
        let grammar: &dyn dialect::Dialect = match self {
            Self::Postgres => &dialect::PostgreSqlDialect {},
            Self::Snowflake => &dialect::SnowflakeDialect,
            Self::BigQuery => &dialect::BigQueryDialect,
            _ => &dialect::GenericDialect,
        };
        let tokens = Tokenizer::new(grammar, query).tokenize_with_location();
        let mut lines: Vec<Vec<char>> = query.split('\n').map(|line| line.chars().collect()).collect();
        for token in tokens.map_err(|cause| Error::invalid(format!("the query cannot be read: {cause}")))?.iter().rev()
        {
            let value = match &token.token {
                Token::Placeholder(name) if name == "$1" => self.date(day),
                Token::Placeholder(name) if name == "$2" => self.text(instance)?,
                _ => continue,
            };
            let (line, at) = (token.span.start.line as usize - 1, token.span.start.column as usize - 1);
            lines[line].splice(at..at + 2, format!("({value})").chars());
        }
        Ok(lines.iter().map(String::from_iter).collect::<Vec<_>>().join("\n"))
    }

    /// Dates are compared with bare literals, which fit a column of dates, of times or of text.
    pub fn rows_of_load(self, database: &Database, instance: &str, day: NaiveDate) -> Result<String> {
        if let Some(query) = database.numbered_query() {
            return self.filled_in(&query, instance, day);
        }
        let mut query =
            format!("SELECT * FROM {} WHERE 1 = 1", self.table(database.table.as_deref().unwrap_or_default()));
        if let Some(column) = database.date_column.as_deref().map(|column| self.name(column)) {
            query += &format!(" AND {column} >= '{day}' AND {column} < '{}'", day.succ_opt().unwrap_or(day));
        }
        if let Some(column) = &database.instance_column {
            query += &format!(" AND {} = {}", self.instance_in(column), self.text(instance)?);
        }
        Ok(query)
    }

    /// The instances and days in a table. None where no column tells its loads apart.
    pub fn loads_in_table(self, database: &Database, today: NaiveDate) -> Option<String> {
        let table = self.table(database.table.as_deref()?);
        let (day, filter) = match database.date_column.as_deref().map(|column| self.name(column)) {
            // It has no type for dates. A number would pass no filter, and the feed would look late.
            Some(day) if self == Self::Sqlite => (format!("substr({day}, 1, 10)"), format!("{day} <> ''")),
            Some(day) => (format!("CAST({day} AS DATE)"), format!("{day} >= '{FIRST_DAY}' AND {day} < '{today}'")),
            None if database.instance_column.is_some() => (self.date(today), "1 = 1".to_owned()),
            None => return None,
        };
        let instance = database.instance_column.as_deref().map_or("''".to_owned(), |column| self.instance_in(column));
        Some(format!("SELECT DISTINCT {instance} AS load_instance, {day} AS load_day FROM {table} WHERE {filter}"))
    }

    /// SQLite's driver takes each column's type from the first rows, and fails on a later cell of another. So every
    /// cell is asked for as text, and a null as a blank.
    pub fn as_text<'a>(self, query: &str, columns: impl Iterator<Item = &'a str>) -> String {
        let cell = |name| {
            let name = self.quoted(name);
            format!(
                "CASE typeof({name}) WHEN 'blob' THEN lower(hex({name})) ELSE COALESCE(CAST({name} AS TEXT), '') END AS {name}"
            )
        };
        format!("SELECT {} FROM ({query}\n)", columns.map(cell).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(dialect: Dialect, settings: &str, instance: &str) -> Result<String> {
        dialect.rows_of_load(&toml::from_str(settings).unwrap(), instance, "2026-03-31".parse().unwrap())
    }

    #[test]
    fn each_warehouse_has_its_own_names_and_texts() {
        let table = "table = 'db.raw.\"Leads\"'\ndate_column = 'day'\ninstance_column = 'shop'";
        assert_eq!(
            rows(Dialect::of("snowflake"), table, r"o'k\").unwrap(),
            r#"SELECT * FROM "DB"."RAW"."Leads" WHERE 1 = 1 AND "DAY" >= '2026-03-31' AND "DAY" < '2026-04-01' AND COALESCE(CAST("SHOP" AS VARCHAR), '') = 'o\'k\\'"#
        );
        assert_eq!(
            rows(Dialect::of(" libadbc_driver_bigquery.so"), table, r"o'k\").unwrap(),
            r"SELECT * FROM `db`.`raw`.`Leads` WHERE 1 = 1 AND `day` >= '2026-03-31' AND `day` < '2026-04-01' AND COALESCE(CAST(`shop` AS STRING), '') = 'o\'k\\'"
        );
        assert!(rows(Dialect::of("trino"), table, r"o'k\").is_err());
    }

    #[test]
    fn a_parameter_is_filled_in_only_where_it_stands_alone() {
        let query = "query = \"SELECT 'é $2' -- $2\\nFROM t WHERE d = '{date}' AND e = $2 AND n = $10;\"";
        for dialect in [Dialect::DuckDb, Dialect::Snowflake, Dialect::BigQuery, Dialect::MySql] {
            assert_eq!(
                rows(dialect, query, "$1").unwrap(),
                "SELECT 'é $2' -- $2\nFROM t WHERE d = (CAST('2026-03-31' AS DATE)) AND e = ('$1') AND n = $10"
            );
        }
    }
}
