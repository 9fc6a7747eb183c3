//! One cell in SQL: whether it shows a damage, and what it was.

use std::collections::BTreeMap;

use crate::{
    model::Stamp,
    profile::{Column, Decimal, time::has_offset},
    reference::days::SECONDS_PER_DAY,
    repair::{
        Dialect, Effect, Mark,
        dialect::pattern_of,
        moments::Shift,
        rescaling::Rescaling,
        respelling::{Respelling, SERIAL_OF_1970, TextRule},
    },
};

const PLAIN_NUMBER: &str = "-?[0-9]+([.][0-9]+)?";
/// Rounding to this many places first takes away the error of floats, as `repair` does.
const EXACT_PLACES: u32 = 9;

pub struct Cell<'a> {
    pub dialect: Dialect,
    /// In quotes.
    pub name: String,
    /// As it was delivered.
    pub column: Option<&'a Column>,
}

fn by_list(cell: &str, codes: &BTreeMap<String, String>, spell: impl Fn(&str) -> String) -> String {
    let cases: String = codes.iter().map(|(new, old)| format!(" WHEN {} THEN {}", spell(new), spell(old))).collect();
    format!("CASE {cell}{cases} ELSE {cell} END")
}

impl Cell<'_> {
    fn text(&self) -> String {
        self.dialect.as_text(&self.name)
    }

    /// Text in quotes takes the column's type, but for in BigQuery.
    fn code(&self, code: &str) -> String {
        let is_number = self.column.is_some_and(|column| column.column_type().is_numeric())
            && code.parse::<f64>().is_ok_and(f64::is_finite);
        if self.dialect == Dialect::BigQuery && is_number { code.to_owned() } else { self.dialect.text(code) }
    }

    pub fn is_among<'c>(&self, codes: impl Iterator<Item = &'c String>) -> String {
        format!("{} IN ({})", self.name, codes.map(|code| self.code(code)).collect::<Vec<_>>().join(", "))
    }

    pub fn is_from(&self, start: Stamp) -> String {
        let has_zone = self.column.and_then(Column::commonest_form).is_some_and(|form| has_offset(form.0));
        format!("{} >= {}", self.dialect.as_time(&self.name, has_zone), self.dialect.time(start, has_zone))
    }

    /// The text of a number with signs, groups or a decimal comma, as a database reads it. A typed column stays as it is.
    fn plain_number(&self, decimal: Decimal) -> String {
        let (dialect, text) = (self.dialect, self.text());
        let digits = dialect.without(&text, &format!("[^0-9{}]", char::from(decimal.mark())));
        let sign = format!("CASE WHEN {} THEN '-' ELSE '' END", dialect.matches(&text, ".*([-(−]|[Dd][Rr]).*"));
        let mut is_plain = dialect.matches(&text, PLAIN_NUMBER);
        if decimal == Decimal::Comma {
            is_plain += &format!(" AND NOT {}", dialect.matches(&text, "-?[1-9][0-9]{0,2}[.][0-9]{3}"));
        }
        format!("CASE WHEN {is_plain} THEN {text} ELSE {sign} || NULLIF(REPLACE({digits}, ',', '.'), '') END")
    }

    fn number(&self, rescaling: &Rescaling) -> String {
        let decimal = self.column.map(|column| column.reading.decimal).unwrap_or_default();
        if rescaling.is_delivered_plain { self.name.clone() } else { self.plain_number(decimal) }
    }

    fn is_rescaled(&self, rescaling: &Rescaling) -> String {
        let spared = rescaling
            .exceptions
            .iter()
            .filter(|known| known.is_seen && known.restored.is_none())
            .map(|known| known.delivered);
        let spared: Vec<String> =
            rescaling.keeps_zero.then_some(0.0).into_iter().chain(spared).map(|value| value.to_string()).collect();
        let number = self.dialect.as_decimal(&self.number(rescaling));
        let is_changed = match spared.is_empty() {
            true => format!("{number} IS NOT NULL"),
            false => format!("{number} NOT IN ({})", spared.join(", ")),
        };
        match rescaling.gap.filter(|_| rescaling.is_partial) {
            Some(gap) => {
                format!("{is_changed} AND ABS({number}) {} {gap}", if rescaling.factor > 1.0 { ">=" } else { "<" })
            }
            None => is_changed,
        }
    }

    fn unscaled(&self, rescaling: &Rescaling) -> [String; 2] {
        let (dialect, number) = (self.dialect, self.number(rescaling));
        let moved = match (dialect.for_arithmetic(&number), rescaling.offset) {
            (number, 0.0) => number,
            (number, offset) => format!("({number} {} {})", if offset < 0.0 { '+' } else { '-' }, offset.abs()),
        };
        let old = rescaling
            .divisor
            .map_or_else(|| format!("{moved} / {}", rescaling.factor), |divisor| format!("{moved} * {divisor}"));
        let old = if dialect == Dialect::Postgres {
            format!("ROUND({old}, {EXACT_PLACES})")
        } else {
            dialect.as_decimal(&old)
        };
        let (rounded, same) = (format!("ROUND({old}, {})", rescaling.places), dialect.as_decimal(&number));
        let known = rescaling.exceptions.iter().filter(|known| known.is_seen);
        let known: String =
            known.filter_map(|known| Some(format!(" WHEN {} THEN {}", known.delivered, known.restored?))).collect();
        [if known.is_empty() { rounded } else { format!("CASE {same}{known} ELSE {rounded} END") }, same]
    }

    fn unshifted(&self, shift: &Shift) -> [String; 2] {
        let dialect = self.dialect;
        let is_clock = shift.style.as_ref().is_some_and(|style| !style.has("%Y") && !style.has("%y"));
        let same =
            if is_clock { format!("CAST({} AS TIME)", self.name) } else { dialect.as_time(&self.name, shift.has_zone) };
        let old = match dialect {
            Dialect::BigQuery if is_clock => format!("TIME_SUB({same}, INTERVAL {} SECOND)", shift.seconds),
            _ => dialect.plus_seconds(&same, &format!("({})", -shift.seconds)),
        };
        // JSON would spell it with a `T`, which a column of text would keep.
        [if dialect == Dialect::Postgres { dialect.as_text(&old) } else { old }, same]
    }

    fn respelled_text(&self, rule: &TextRule) -> String {
        let (dialect, text) = (self.dialect, self.text());
        match rule {
            TextRule::Width(width) => {
                let digits = format!("LTRIM({text}, '0')");
                let padded = format!("LPAD({digits}, CAST(GREATEST({width}, LENGTH({digits})) AS INTEGER), '0')");
                format!("CASE WHEN {} THEN {padded} END", dialect.matches(&text, "[0-9]+"))
            }
            TextRule::Upper => format!("UPPER({text})"),
            TextRule::Lower => format!("LOWER({text})"),
            TextRule::Trim => format!("TRIM({text})"),
            TextRule::Prefix(new, old) => {
                let has_it = dialect.matches(&text, &format!("{}[0-9].*", regex::escape(new)));
                format!(
                    "CASE WHEN {has_it} THEN {} || SUBSTR({text}, {}) END",
                    dialect.text(old),
                    new.chars().count() + 1
                )
            }
            TextRule::Replace(new, old) => format!("REPLACE({text}, {}, {})", dialect.text(new), dialect.text(old)),
            TextRule::Known(values) => by_list(&text, values, |value| dialect.text(value)),
        }
    }

    /// Null where the cell is no such value.
    fn respelled(&self, respelling: &Respelling) -> String {
        let (dialect, text) = (self.dialect, self.text());
        let (old, new, zone) = match respelling {
            Respelling::Numbers { decimal, .. } => return self.plain_number(*decimal),
            Respelling::Text(rule) => return self.respelled_text(rule),
            Respelling::Moments { old, new, zone, .. } => (old, new, zone),
        };
        let (is_such, time) = match new {
            Some(new) => {
                let pattern = pattern_of(&new.parts);
                (
                    dialect.matches(&text, &format!("{pattern}.*")),
                    dialect.parse_time(&dialect.start_of(&text, &pattern), &new.parts),
                )
            }
            None => {
                let seconds = format!(
                    "CAST(ROUND(({} - {SERIAL_OF_1970}) * {SECONDS_PER_DAY}) AS BIGINT)",
                    dialect.for_arithmetic(&text)
                );
                (
                    dialect.matches(&text, PLAIN_NUMBER),
                    dialect.plus_seconds(&dialect.time(Stamp::default(), false), &seconds),
                )
            }
        };
        let zone = if zone.is_empty() { String::new() } else { format!(" || {}", dialect.text(zone)) };
        format!("CASE WHEN {is_such} THEN {}{zone} END", dialect.spell_time(&time, &old.parts))
    }

    fn has_mark(&self, mark: &Mark) -> Option<String> {
        let (dialect, text) = (self.dialect, self.text());
        Some(match mark {
            Mark::Null { .. } => format!("COALESCE(TRIM({text}), '') = ''"),
            Mark::Values(values) => self.is_among(values.iter()),
            Mark::Placeholder(value) => self.is_among([value].into_iter()),
            Mark::Misfit(expected) if expected.is_numeric() => {
                format!("{text} <> '' AND NOT {}", dialect.matches(&text, PLAIN_NUMBER))
            }
            Mark::Length(length) => format!("LENGTH({text}) = {length}"),
            Mark::Beyond(low, high) => format!("{} NOT BETWEEN {low} AND {high}", dialect.as_decimal(&self.name)),
            _ => return None,
        })
    }
}

/// Whether a row's cells show a damage. None where every row does, or SQL cannot tell.
pub fn shows(effect: &Effect, cells: &[Cell<'_>]) -> Option<String> {
    let cell = cells.first()?;
    match effect {
        Effect::Renamed { .. } | Effect::Reordered => None,
        Effect::Traded => Some(format!("{} IS DISTINCT FROM {}", cell.text(), cells[1].text())),
        Effect::Recoded(codes) => Some(cell.is_among(codes.keys())),
        Effect::Rescaled(rescaling) => Some(cell.is_rescaled(rescaling)),
        Effect::Shifted(_) => Some(format!("{} <> ''", cell.text())),
        Effect::Respelled(respelling) => Some(format!("{} <> {}", cell.respelled(respelling), cell.text())),
        Effect::Lost(mark, _) => cell.has_mark(mark),
    }
}

/// For each of a damage's columns, an affected cell as it was, and any other cell in the same type.
pub fn restored(effect: &Effect, cells: &[Cell<'_>]) -> Vec<[String; 2]> {
    match (effect, cells) {
        (Effect::Traded, [a, b]) => {
            let kind = |cell: &Cell<'_>| {
                cell.column.map(|column| (column.column_type().is_numeric(), column.column_type().is_temporal()))
            };
            let [a, b] = [a, b].map(|cell| if kind(a) == kind(b) { cell.name.clone() } else { cell.text() });
            vec![[b.clone(), a.clone()], [a, b]]
        }
        (Effect::Recoded(codes), [cell]) => {
            // Old codes that do not fit the type of the new ones make it a column of text.
            let is_number = |code: &String| code.parse::<f64>().is_ok();
            let keeps_type = codes.iter().all(|(new, old)| is_number(new) == is_number(old));
            let same = if keeps_type { cell.name.clone() } else { cell.text() };
            let spell = |code: &str| if keeps_type { cell.code(code) } else { cell.dialect.text(code) };
            vec![[by_list(&same, codes, spell), same]]
        }
        (Effect::Rescaled(rescaling), [cell]) => vec![cell.unscaled(rescaling)],
        (Effect::Shifted(shift), [cell]) => vec![cell.unshifted(shift)],
        (Effect::Respelled(respelling), [cell]) => vec![[cell.respelled(respelling), cell.text()]],
        _ => Vec::new(),
    }
}
