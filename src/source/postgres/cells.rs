//! PostgreSQL's values, spelled as the same values are in a file.

use tokio_postgres::{
    Row,
    types::{Kind, Type},
};

use super::sql::Cast;
use crate::{
    profile::{Decimal, hex, time::spell_duration},
    read::RowWriter,
};

/// How one column's values become cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    String,
    Number,
    /// The server writes it with its own locale's marks, which are not those of `read.decimal`.
    Money,
    Bytes,
    Interval,
    Array,
    /// It may hold objects, whose members become columns.
    Json,
    /// The server's own text, as of a date, a boolean or a UUID.
    Other,
}

impl Spelling {
    pub fn of(column: &Type, decimal: Decimal) -> Self {
        match (column, column.kind()) {
            (_, Kind::Domain(base)) => Self::of(base, decimal),
            (&Type::TEXT | &Type::VARCHAR | &Type::BPCHAR, _) => Self::String,
            (&Type::NUMERIC | &Type::FLOAT4 | &Type::FLOAT8, _) => Self::Number,
            (&Type::MONEY, _) if decimal == Decimal::Comma => Self::Money,
            (&Type::BYTEA, _) => Self::Bytes,
            (&Type::INTERVAL, _) => Self::Interval,
            (&Type::JSON | &Type::JSONB | &Type::RECORD, _) | (_, Kind::Composite(_)) => Self::Json,
            // The server leaves spaces in the JSON inside an array, which reading it as JSON takes out.
            (_, Kind::Array(element)) if Self::of(element, decimal) == Self::Json => Self::Json,
            (_, Kind::Array(_)) => Self::Array,
            _ if column.name() == "hstore" => Self::Json,
            _ => Self::Other,
        }
    }

    pub fn cast(self) -> Cast {
        match self {
            Self::Bytes => ("", "::bytea"),
            Self::Money => ("", "::numeric::text"),
            Self::Array | Self::Json => ("to_json(", ")::text"),
            _ => ("", "::text"),
        }
    }

    pub fn write(
        self,
        row: &Row,
        at: usize,
        decimal: Decimal,
        writer: &mut RowWriter,
    ) -> Result<(), tokio_postgres::Error> {
        if self == Self::Bytes {
            let bytes = row.try_get::<_, Option<&[u8]>>(at)?.unwrap_or_default();
            let in_hex = str::from_utf8(bytes).is_err().then(|| hex(bytes));
            writer.set(at, in_hex.as_ref().map_or(bytes, String::as_bytes), true);
            return Ok(());
        }
        let text = row.try_get::<_, Option<&str>>(at)?.unwrap_or_default();
        match self {
            Self::Number | Self::Money => writer.set_number(at, text.as_bytes(), decimal),
            Self::Interval => writer.set(at, in_hours(text).as_deref().unwrap_or(text).as_bytes(), false),
            _ => writer.set(at, text.as_bytes(), self == Self::String),
        }
        Ok(())
    }
}

/// `1 day 02:03:00` as `26:03:00`. Months have no fixed length, so an interval with them is left as it is.
fn in_hours(interval: &str) -> Option<String> {
    let (days, clock) = interval.split_once(" day")?;
    let clock = clock.trim_start_matches(['s', ' ']);
    let (sign, clock) = clock.strip_prefix('-').map_or((1, clock), |clock| (-1, clock));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, ""));
    let mut parts = clock.split_terminator(':');
    let seconds = parts.try_fold(0_i64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))?;
    let nanos = i128::from(seconds) * 1_000_000_000 + i128::from(format!("{fraction:0<9}").parse::<u32>().ok()?);
    Some(spell_duration(i128::from(days.parse::<i32>().ok()?) * 86_400_000_000_000 + sign * nanos))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_become_hours_and_months_stay() {
        for (interval, hours) in [
            ("1 day 02:03:00", Some("26:03:00")),
            ("3 days", Some("72:00:00")),
            ("-1 days +02:00:00.25", Some("-21:59:59.75")),
            ("1 day -01:00:00", Some("23:00:00")),
            ("1 mon 2 days", None),
        ] {
            assert_eq!(in_hours(interval).as_deref(), hours, "{interval}");
        }
    }
}
