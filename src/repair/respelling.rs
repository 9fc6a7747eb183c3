//! Undoing a change of format: the same values, in the spelling that the column had.

use std::collections::BTreeMap;

use super::{
    moments::{MomentStyle, Written},
    numbers::NumberStyle,
    sides::Sides,
};
use crate::{
    model::{ColumnType, wording::bare},
    profile::{DateOrder, Decimal, Exact, Reading, spelled_form},
    reference::days::SECONDS_PER_DAY,
};

/// Excel's serial of 1 January 1970.
pub const SERIAL_OF_1970: f64 = 25_569.0;
/// A rule must give the old spelling to this share of the cells, which leaves room for a few odd ones.
const MENDED_SHARE: f64 = 0.95;

#[derive(Clone, Debug, PartialEq)]
pub enum Respelling {
    Numbers {
        old: NumberStyle,
        decimal: Decimal,
    },
    /// `new` is none for Excel's serials. `zone` is what the old times ended in.
    Moments {
        old: MomentStyle,
        new: Option<MomentStyle>,
        order: DateOrder,
        zone: String,
        has_fraction: bool,
    },
    Text(TextRule),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TextRule {
    /// Digits get as many leading zeros as make this width, and no more.
    Width(usize),
    Upper,
    Lower,
    Trim,
    /// The second takes the place of the first, at the start.
    Prefix(String, String),
    /// The same, anywhere.
    Replace(String, String),
    /// By each delivered value, the known one that differs only in case, punctuation or leading zeros.
    Known(BTreeMap<String, String>),
}

impl TextRule {
    fn apply(&self, text: &str) -> Option<String> {
        match self {
            Self::Width(width) => {
                let digits = text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.trim_start_matches('0'))?;
                Some(format!("{digits:0>width$}"))
            }
            Self::Upper => Some(text.to_uppercase()),
            Self::Lower => Some(text.to_lowercase()),
            Self::Trim => Some(text.trim_matches(' ').to_owned()),
            Self::Prefix(new, old) => {
                let rest = text.strip_prefix(new).filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))?;
                Some(format!("{old}{rest}"))
            }
            Self::Replace(new, old) => Some(text.replace(new, old)),
            Self::Known(values) => values.get(text).cloned(),
        }
    }

    /// The first rule that makes the delivered cells look like the old ones.
    fn of(sides: &Sides<'_>) -> Option<Self> {
        let (old, new) = (sides.old_examples(), sides.new_examples());
        let (old_first, new_first) = (*old.first()?, *new.iter().find(|text| !old.contains(text))?);
        let prefix = |text: &str| text[..text.find(|c: char| c.is_ascii_digit()).unwrap_or(0)].to_owned();
        let mark = |text: &str| text.chars().find(|c| !c.is_alphanumeric()).map(String::from).unwrap_or_default();
        let gist = |text: &str| bare(text).trim_start_matches('0').to_owned();
        let mut by_gist: BTreeMap<String, Option<&str>> = BTreeMap::new();
        for text in &old {
            by_gist.entry(gist(text)).and_modify(|known| *known = None).or_insert(Some(text));
        }
        let known = new.iter().filter_map(|&text| Some((text.to_owned(), (*by_gist.get(&gist(text))?)?.to_owned())));
        let replacement = Some(mark(new_first)).filter(|mark| !mark.is_empty());
        let rules = [
            Self::Width(old.iter().map(|text| text.len()).min()?),
            Self::Upper,
            Self::Lower,
            Self::Trim,
            Self::Prefix(prefix(new_first), prefix(old_first)),
        ];
        let rules = rules.into_iter().chain(replacement.map(|new| Self::Replace(new, mark(old_first))));
        let normal = sides.normal.last()?;
        // Codes recur, so they must come out as the known ones. Ids need only look like the old ones.
        let is_list = normal.complete && normal.distinct * 2 < normal.rows();
        let is_old = |text: &str| match is_list {
            true => sides.normal.iter().any(|column| column.values.count(text) > 0),
            false => {
                let form = spelled_form(normal.reading.parse(text.as_bytes()), text);
                let has_length = normal.tally.lengths.iter().any(|bin| bin.0 as usize == text.chars().count());
                has_length && normal.tally.forms.count(&form) > 0
            }
        };
        let cells = || sides.changed.values.iter();
        let mends = |rule: &Self| {
            let mended = cells().filter(|(text, _)| is_old(rule.apply(text).as_deref().unwrap_or(text)));
            cells().any(|(text, _)| rule.apply(text).is_some_and(|old| old != text))
                && mended.map(|cell| cell.1).sum::<u64>() as f64 >= MENDED_SHARE * sides.changed.values.total() as f64
        };
        rules.chain([Self::Known(known.filter(|(new, old)| new != old).collect())]).find(mends)
    }
}

impl Respelling {
    /// `to` is the new form, as the claim has it. An error says why it cannot be undone.
    pub fn of(to: &str, sides: &Sides<'_>) -> Result<Self, &'static str> {
        let unknown = "no rule gives the old spelling back";
        let normal = sides.normal.last().ok_or(unknown)?;
        let is_padded = sides.changed.tally.classes.padded > 0;
        match normal.column_type() {
            ColumnType::Date | ColumnType::Timestamp => Self::of_moments(to, sides),
            ColumnType::Integer | ColumnType::Number if !is_padded && !sides.changed.column_type().is_temporal() => {
                let decimal = match to {
                    "9,9" => Decimal::Comma,
                    "9.9" => Decimal::Point,
                    _ => sides.changed.reading.decimal,
                };
                Ok(Self::Numbers { old: sides.old_number_style().ok_or(unknown)?, decimal })
            }
            _ => TextRule::of(sides).map(Self::Text).ok_or(unknown),
        }
    }

    fn of_moments(to: &str, sides: &Sides<'_>) -> Result<Self, &'static str> {
        let unknown = "the old spelling of its dates is none that can be written again";
        let normal = sides.normal.last().ok_or(unknown)?;
        let examples: Vec<&str> = sides
            .normal
            .iter()
            .filter(|column| column.reading == normal.reading)
            .flat_map(|column| column.values.iter())
            .map(|value| value.0)
            .collect();
        let old_form = normal.commonest_form().ok_or(unknown)?.0;
        let of_form = |text: &&str, reading: Reading, form: &str| {
            spelled_form(reading.parse(text.as_bytes()), text).contains(form)
        };
        let examples: Vec<&str> = examples.into_iter().filter(|text| of_form(text, normal.reading, old_form)).collect();
        let old = match examples.is_empty() {
            true => MomentStyle::of_form(old_form, normal.reading),
            false => MomentStyle::of(examples.iter().copied(), normal.reading),
        };
        let order = DateOrder::of_form(to).unwrap_or(sides.changed.reading.order);
        let reading = Reading { order, ..sides.changed.reading };
        let delivered = sides.new_examples().into_iter().filter(|text| of_form(text, reading, to));
        let new = MomentStyle::of(delivered, reading)
            .or_else(|| MomentStyle::of_form(sides.changed.commonest_form()?.0, reading));
        let old = old.ok_or(unknown)?;
        if new.as_ref().is_some_and(|new| ["%M", "%S"].iter().any(|field| old.has(field) && !new.has(field))) {
            return Err("the new spelling has lost a part of each time");
        }
        let mut zones = examples.iter().map(|text| Written::of(text).zone);
        let zone = zones.next().unwrap_or_default();
        if zones.any(|other| other != zone) {
            return Err("the old times had several offsets, and nothing tells which a row had");
        }
        let has_fraction = examples.iter().any(|text| !Written::of(text).fraction.is_empty());
        Ok(Self::Moments { old, new, order, zone: zone.to_owned(), has_fraction })
    }

    /// How the cells read once it is undone.
    pub fn restored_reading(&self, normal: Reading) -> Reading {
        match self {
            Self::Numbers { old, .. } => Reading { decimal: old.decimal, ..normal },
            Self::Moments { old, .. } => Reading { order: old.order(), ..normal },
            Self::Text(_) => normal,
        }
    }

    /// The cell in its old spelling; none where it has that already, or is no such value.
    pub fn undo(&self, text: &str, reading: Reading) -> Option<String> {
        let old = match self {
            Self::Numbers { old, decimal } => old.respell(text, Reading { decimal: *decimal, ..reading }),
            Self::Moments { old, order, zone, has_fraction, .. } => {
                let written = Written::of(text.trim());
                let serial = || {
                    let days = f64::from(Exact::parse(text, reading.decimal)?) - SERIAL_OF_1970;
                    Some((days * SECONDS_PER_DAY as f64).round() as i64)
                };
                let seconds =
                    written.wall_time(Reading { order: *order, ..reading }).map(|time| time.0).or_else(serial)?;
                let zone = if zone.is_empty() || written.zone.is_empty() || is_utc(written.zone) && is_utc(zone) {
                    zone
                } else {
                    written.zone
                };
                Some(old.spell(seconds, if *has_fraction { written.fraction } else { "" })? + zone)
            }
            Self::Text(rule) => rule.apply(text),
        };
        old.filter(|old| old != text && !text.trim().is_empty())
    }
}

fn is_utc(zone: &str) -> bool {
    ["Z", "UTC", "GMT", "+00", "+0000", "+00:00"].contains(&zone.trim())
}
