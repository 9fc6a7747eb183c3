//! A profile, as JSON and as a table.

use serde_json::{Value, json};

use super::terminal::{Table, Tone};
use crate::{
    model::{
        ColumnType,
        wording::{clipped, count, counted, number, percent},
    },
    profile::{Column, Profile, Withheld},
    sketch::stats::ratio,
};

/// A whole number as JSON's integer, so that 1295 is not printed as 1295.0.
pub fn tidy_number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 9e15 { json!(value as i64) } else { json!(value) }
}

/// The least and the greatest value. A long id keeps its digits, which a float would not.
fn range(column: &Column) -> Option<(Value, Value)> {
    let column_type = column.column_type();
    if let Some((first, last)) = column.tally.span.filter(|_| column_type.is_temporal()) {
        let format = if column_type == ColumnType::Date { "%Y-%m-%d" } else { "%Y-%m-%dT%H:%M:%S" };
        let spell =
            |seconds: i64| Some(json!(chrono::DateTime::from_timestamp(seconds, 0)?.format(format).to_string()));
        return spell(first).zip(spell(last));
    }
    let numbers = column.tally.numbers.filter(|_| column_type.is_numeric())?;
    let exact = || column.values.iter().filter_map(|(text, _)| text.trim().parse::<i128>().ok());
    let spell = |exact: Option<i128>, rough: f64| {
        let exact = exact.filter(|&exact| column.complete && exact as f64 == rough);
        exact.and_then(serde_json::Number::from_i128).map_or_else(|| tidy_number(rough), Value::Number)
    };
    Some((spell(exact().min(), numbers.min), spell(exact().max(), numbers.max)))
}

fn shown_values(column: &Column) -> Vec<(&str, u64)> {
    let mut values: Vec<(&str, u64)> = column.values_as(column.column_type()).collect();
    values.sort_by_key(|&(_, count)| u64::MAX - count);
    // Past the cap, only the commonest counts mean much.
    values.truncate(if column.complete { usize::MAX } else { 100 });
    values
}

pub fn json(profile: &Profile) -> Value {
    let column = |column: &Column| {
        let ((min, max), column_type) = (range(column).unzip(), column.column_type());
        // A ragged row's missing cell is a null, and a JSON field that is left out is not.
        let absent = if profile.source.is_unordered() { column.absent } else { 0 };
        json!({
            "name": column.name,
            "type": profile.type_of(column),
            "nulls": column.missing_as(column_type) - absent,
            "absent": absent,
            "unparseable": column.misfits(column_type),
            "distinct": column.distinct,
            "min": min,
            "max": max,
            "mean": column.mean().filter(|_| column_type.is_numeric()),
            "median": column.quantile(0.5).filter(|_| column_type.is_numeric()).map(tidy_number),
            "format": column.commonest_form().map(|form| form.0),
            "exact": column.complete,
            "withheld": column.withheld,
            "values": shown_values(column).into_iter().map(|(value, count)| json!({"value": value, "count": count})).collect::<Vec<_>>(),
        })
    };
    let source = &profile.source;
    json!({
        "rows": profile.rows,
        "malformed_rows": profile.malformed_rows,
        "shape_hash": profile.shape_hash(),
        "source": {"format": source.format, "delimiter": source.delimiter, "encoding": source.encoding, "compression": source.compression, "sheet": source.sheet},
        "key": profile.key,
        "columns": profile.columns.iter().map(column).collect::<Vec<_>>(),
        "notes": crate::detect::guesses(profile),
    })
}

pub fn kept(withheld: Option<Withheld>) -> &'static str {
    match withheld {
        Some(Withheld::Personal) => "none: personal",
        Some(Withheld::FreeText) => "none: free text",
        None => "kept",
    }
}

pub fn text(profile: &Profile) -> String {
    let mut table = Table::new(&["column", "type", ">nulls", ">distinct", "range", "commonest values"]);
    for column in &profile.columns {
        let spell = |value: Value| {
            value.as_f64().filter(|n| n.abs() < 9e15).map_or_else(|| value.to_string().replace('"', ""), number)
        };
        let range = range(column).map(|(min, max)| format!("{} to {}", spell(min), spell(max))).unwrap_or_default();
        let values = shown_values(column)
            .into_iter()
            .take(3)
            .map(|(text, rows)| format!("{} {}", clipped(text, 22), percent(ratio(rows, profile.rows))));
        let values = match column.withheld {
            None if column.distinct * 10 > profile.rows * 9 && profile.rows > 20 => "nearly all differ".to_owned(),
            None => values.collect::<Vec<_>>().join(", "),
            withheld => kept(withheld).to_owned(),
        };
        let distinct = format!(
            "{}{}",
            if column.distinct as usize > crate::sketch::CAP { "~" } else { "" },
            count(column.distinct)
        );
        let cells = [
            clipped(&column.name, 40),
            profile.type_of(column).to_string(),
            percent(column.missing_share()),
            distinct,
            range,
            values,
        ];
        table.row(cells).tone(5, if column.withheld.is_some() { Tone::Faint } else { Tone::Plain });
    }
    let source = &profile.source;
    let dialect = [
        Some(source.format.clone()),
        source.delimiter.as_ref().map(|d| format!("{d:?}")),
        source.encoding.clone(),
        source.compression.clone(),
    ];
    let malformed = if profile.malformed_rows > 0 {
        format!(" ({} malformed)", count(profile.malformed_rows))
    } else {
        String::new()
    };
    let size = format!("{}{malformed}, {}", counted(profile.rows, "row"), counted(profile.columns.len(), "column"));
    let dialect =
        format!("shape {}  {}", profile.shape_hash(), dialect.into_iter().flatten().collect::<Vec<_>>().join(" "));
    format!("{}  {}\n\n{table}", Tone::Strong.on(&size), Tone::Faint.on(&dialect))
}
