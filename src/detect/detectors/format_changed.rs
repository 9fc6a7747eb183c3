//! Catches the same values in another spelling: of dates, numbers, ids or codes.
//! Misfires on a new series of ids that is meant to look different.
//!
//! A *form* is a value's spelling without its content, such as `9.9` or `d/m/Y`.

use serde::{Deserialize, Serialize};

use super::codes;
use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support, TrackedFinding,
        likeness::{between_lengths, between_values},
        odds::{Excess, chance_of_none},
        pair::YOUNG,
        types::serials::Serials,
    },
    model::{
        Claim, ColumnType, Kind, Role, Sentence, Share, Stamp,
        wording::{count, value},
    },
    profile::{Column, DateOrder, Reading, spelled_form, without_width},
    reference::days::SECONDS_PER_DAY,
    sketch::{
        Values,
        stats::{highest, median, ratio},
    },
};

/// The form of digits with a leading zero.
const PADDED_FORM: &str = "09";
/// Dates in any spelling, as one side of a change. It stands in the keys of episodes, and so never changes.
const DATE_FORM: &str = "date";
/// The other side: Excel's count of days.
const SERIAL_FORM: &str = "Excel serial";
/// Text has many forms anyway, so new ones must take this share of its cells.
const LEAST_TEXT_SHARE: f64 = 0.5;
/// Numbers and dates are spelled by a program, so this share in a new form is a change.
const LEAST_TYPED_SHARE: f64 = 0.1;
/// A form that had less than this share of the last load counts as new.
const RARE_FORM_SHARE: f64 = 0.02;
/// A known form counts too if its share has risen by this much.
const TAKEOVER_RISE: f64 = 0.5;
/// The new forms are picked from the load itself, so they must stand further out than other rates.
const LEAST_SCORE: f64 = 6.0;
/// In text, the new forms must take this many times the share that ever changed between two loads.
const TURNOVER_MARGIN: f64 = 2.0;
/// Where more than this share of the cells has a form of its own, the next load brings new forms by itself.
const VARIED_FORMS_SHARE: f64 = 0.1;
/// So does a column with this many forms.
const VARIED_FORMS: usize = 20;
/// In such a column only a change of this share of the cells is a new format.
const WHOLESALE_SHARE: f64 = 0.95;
/// A feed's latest date keeps its distance from the load's date to within a weekend.
const LAG_DAYS: f64 = 2.0;
/// Ids have a fixed width if this percentage has it, which leaves room for a few bad ones.
const FIXED_WIDTH_PERCENT: u64 = 98;
/// Ids are padded to their width if more than one in this many starts with a zero.
const PADDED_ONE_IN: u64 = 2;
/// Fewer ids than this can share a width by chance.
const FEWEST_IDS: u64 = 10;
/// A new width has next to nothing in common with the lengths of any earlier load.
const NEW_WIDTH_DISTANCE: f64 = 0.9;
/// Leading zeros are dropped only if a load would lack them by accident less often than this.
const NO_ZEROS_CHANCE: f64 = 1e-3;

pub struct FormatChanged;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// An example of each form, and the share of cells in the new one.
    Form {
        was: String,
        is: String,
        share: Share,
    },
    DayAndMonth,
    Width {
        from: u32,
        to: u32,
    },
    Zeros {
        padded_before: u64,
    },
    /// Dates became Excel's serials, or the reverse. The examples are missing where no values are kept.
    Serials {
        are_new: bool,
        examples: Option<(String, String)>,
        share: Share,
    },
}

impl Detector<ColumnPair<'_>> for FormatChanged {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        let found = detect(column);
        Proposal {
            is_sweeping: found.as_ref().is_some_and(|respelled| is_sure(respelled, column)),
            ..Proposal::of(found)
        }
    }

    fn explains(&self, cause: &Signal, other: &Signal, case: &Case<'_, ColumnPair<'_>>) -> bool {
        if is_sure(cause, case.subject) {
            // A stand-in such as 00000 has a new form too, and is the better explanation if it covers the same cells.
            let covers = other.kind() == Kind::Placeholder && cause.rows.is_some() && other.rows >= cause.rows;
            return other.kind() != Kind::NullRate && !covers;
        }
        // A new form of text may be a stand-in or a few recodes instead.
        let says_more = |rival: &Signal| match rival.kind() {
            Kind::CategoryRecoded => !codes::is_of_respelled_list(rival),
            kind => kind == Kind::Placeholder,
        };
        other.kind().is_about_codes() && !case.proposed.iter().any(says_more)
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        match open.claim.kind() {
            // Numbers in another spelling are the same numbers, so only their forms can tell.
            Kind::FormatChanged if column.expected.is_numeric() && column.now.column_type().is_numeric() => {
                open.by_distance(column, |a, b| between_values(&a.tally.forms, &b.tally.forms))
            }
            Kind::FormatChanged => open.by_likeness(column),
            _ => Support::No,
        }
    }
}

/// Whether no other fault could give these forms: programs spell numbers and dates, and pad codes.
fn is_sure(respelled: &Signal, column: &ColumnPair<'_>) -> bool {
    let (from, to) = respelled.claim.sides();
    column.expected != ColumnType::String || from == PADDED_FORM || to == PADDED_FORM
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if let Some(serials) = Serials::of(column) {
        return Some(serials_traded(column, &serials));
    }
    // A format with types has no spelling of its own for numbers and dates.
    let is_spelled = |cells: &Column, format: &str| cells.stored_as_text != Some(0) && format != "xlsx";
    let last = column.past.last()?;
    let is_comparable = is_spelled(&column.now, &column.load.now.source.format)
        && is_spelled(&last.column, &last.load.profile.source.format);
    match column.expected {
        ColumnType::String if matches!(column.role, Role::Text | Role::Calendar | Role::Batch) => None,
        // Each stage or title is spelled in its own way.
        ColumnType::String if column.has_life_cycle() && (column.is_new_rows || column.is_borrowed()) => {
            zeros_dropped(column)
        }
        ColumnType::String => zeros_dropped(column)
            .or_else(|| new_form(column, &|cells| cells.tally.forms.clone(), LEAST_TEXT_SHARE))
            .or_else(|| new_width(column)),
        _ if !is_comparable => None,
        ColumnType::Integer | ColumnType::Number => [NumberPart::DecimalMark, NumberPart::Affixes]
            .into_iter()
            .find_map(|part| new_form(column, &|cells| number_forms(cells, part), LEAST_TYPED_SHARE)),
        ColumnType::Date | ColumnType::Timestamp => {
            let proven = column.past.iter().rev().find_map(|past| past.column.proven.order);
            let order = proven.or_else(|| likelier_order(column)).unwrap_or(column.now.reading.order);
            [MomentPart::Date, MomentPart::Time]
                .into_iter()
                .find_map(|part| new_form(column, &|cells| moment_forms(cells, part, order), LEAST_TYPED_SHARE))
                .or_else(|| day_and_month_traded(column))
        }
        ColumnType::Empty | ColumnType::Boolean => None,
    }
}

/// What is compared of a number's form. Whole numbers and groups of digits come and go by themselves.
#[derive(Clone, Copy)]
enum NumberPart {
    DecimalMark,
    /// What stands before and after the digits, such as a currency sign or a leading zero.
    Affixes,
}

fn number_forms(cells: &Column, part: NumberPart) -> Values {
    let part_of = |form: &str| match part {
        NumberPart::DecimalMark if form == PADDED_FORM || cells.proven.decimal.is_none() => None,
        NumberPart::DecimalMark => [".9", ",9"]
            .into_iter()
            .find(|mark| form.trim_end_matches(|c| c != '9').ends_with(mark))
            .map(|mark| format!("9{mark}")),
        NumberPart::Affixes if form == PADDED_FORM => Some(form.to_owned()),
        NumberPart::Affixes => {
            Some(format!("{}9{}", form.split('9').next().unwrap_or(""), form.rsplit('9').next().unwrap_or("")))
        }
    };
    let reading = Reading { decimal: cells.reading.decimal, ..Reading::default() };
    let forms = cells
        .tally
        .forms
        .iter()
        .filter(|&(form, _)| form == PADDED_FORM || reading.number(without_width(form)).is_some());
    forms.filter_map(|(form, count)| Some((part_of(form)?, count))).collect()
}

/// A date's form and its time's are compared apart, since a cell at midnight may lack the time.
#[derive(Clone, Copy)]
enum MomentPart {
    Date,
    Time,
}

/// A column that could not tell day from month is taken to agree with `order`.
fn moment_forms(cells: &Column, part: MomentPart, order: DateOrder) -> Values {
    let is_misread = cells.proven.order.is_none() && cells.reading.order != order;
    let part_of = |form: &str| {
        let (date, time) = form.split_at(form.find("H:M").map_or(form.len(), |at| at.saturating_sub(1)));
        let reads_both_ways = !without_width(date).starts_with('Y') && !date.contains(['b', '.']);
        let spelling = match part {
            MomentPart::Date if is_misread && reads_both_ways => with_day_and_month_traded(date),
            MomentPart::Date => date.to_owned(),
            MomentPart::Time => time.to_owned(),
        };
        (!spelling.is_empty()).then_some(spelling)
    };
    let forms = cells.tally.forms.iter().filter(|(form, _)| form.contains('d'));
    forms.filter_map(|(form, count)| Some((part_of(form)?, count))).collect()
}

fn with_day_and_month_traded(form: &str) -> String {
    form.chars()
        .map(|c| match c {
            'd' => 'm',
            'm' => 'd',
            other => other,
        })
        .collect()
}

/// The form that has taken over `least_share` of the cells, if earlier loads had little or none of it.
fn new_form(column: &ColumnPair<'_>, forms_of: &dyn Fn(&Column) -> Values, least_share: f64) -> Option<Signal> {
    let now = forms_of(&column.now);
    let last = column.past.iter().rev().find(|past| !forms_of(&past.column).is_empty())?;
    let before = forms_of(&last.column);
    let has_gained = |&(form, cells): &(&str, u64)| {
        let share_before = ratio(before.count(form), before.total());
        share_before < RARE_FORM_SHARE || ratio(cells, now.total()) > share_before + TAKEOVER_RISE
    };
    let gained: Vec<(&str, u64)> = now.iter().filter(has_gained).collect();
    let cells: u64 = gained.iter().map(|(_, cells)| cells).sum();
    let share = ratio(cells, now.total());
    if share < least_share {
        return None;
    }
    let chance = chance_of_forms(column, forms_of, &gained, (cells, now.total()))?;
    let to = gained.iter().max_by_key(|form| form.1)?.0;
    let from = before.iter().filter(|form| form.0 != to).max_by_key(|form| form.1)?.0;
    let evidence =
        Evidence::Form { was: example(&last.column, from), is: example(&column.now, to), share: Share::new(share) };
    Some(signal(column, from, to, evidence).on_rows(cells).by_chance(chance))
}

/// The chance of the `gained` forms, with `cells` of `total`, if they have far more of this load than of any earlier one.
fn chance_of_forms(
    column: &ColumnPair<'_>,
    forms_of: &dyn Fn(&Column) -> Values,
    gained: &[(&str, u64)],
    (cells, total): (u64, u64),
) -> Option<f64> {
    let history: Vec<Values> =
        column.past.iter().map(|past| forms_of(&past.column)).filter(|forms| !forms.is_empty()).collect();
    let rates: Vec<(u64, u64)> =
        history.iter().map(|forms| (gained.iter().map(|form| forms.count(form.0)).sum(), forms.total())).collect();
    let chance =
        Excess::of(&rates, (cells, total)).filter(|excess| excess.is_beyond(LEAST_SCORE)).map(|excess| excess.chance);
    if column.expected != ColumnType::String {
        // A program spells these, so a form that none had and all have is no chance.
        return if cells == total && rates.iter().all(|rate| rate.0 == 0) { Some(0.0) } else { chance };
    }
    // Where one load's forms say little about the next one's, as with names of products, none is the rule.
    let turnover = history.windows(2).map(|pair| between_values(&pair[0], &pair[1]));
    let last = history.last()?;
    let rare: u64 = last.iter().map(|form| form.1).filter(|&cells| cells == 1).sum();
    let patterns_vary = ratio(rare, last.total()) > VARIED_FORMS_SHARE || last.len() >= VARIED_FORMS;
    let is_wholesale = ratio(cells, total) >= WHOLESALE_SHARE && total >= FEWEST_IDS;
    chance.filter(|_| highest(turnover) * TURNOVER_MARGIN <= ratio(cells, total) && (is_wholesale || !patterns_vary))
}

/// The order of day and month where neither this load nor an earlier one proves it: that of an open change of spelling,
/// or else the one that puts the dates as far from the load's own as usual.
fn likelier_order(column: &ColumnPair<'_>) -> Option<DateOrder> {
    let now = &column.now;
    let (form, _) = now.commonest_form().filter(|_| now.proven.order.is_none())?;
    let is_of_column =
        |open: &&&TrackedFinding| open.kind() == Kind::FormatChanged && open.original_names == [column.original_name];
    let mut open = column.load.reference.open.iter().filter(is_of_column);
    let lags =
        column.series(|cells| cells.tally.span).into_iter().map(|(stamp, span)| (span.1 - stamp.seconds()) as f64);
    let usual = median(&lags.collect::<Vec<_>>()) + column.stamp().seconds() as f64;
    let miss = |order: DateOrder| {
        let reading = Reading { order, ..now.reading };
        (highest(now.values_as(column.expected).filter_map(|(text, _)| reading.position(text))) - usual).abs()
    };
    let order = DateOrder::of_form(form).map(|_| now.reading.order)?;
    let fitting = if miss(order.reversed()) < miss(order) { order.reversed() } else { order };
    Some(open.find_map(|open| DateOrder::of_form(&open.claim().sides().1)).unwrap_or(fitting))
}

/// `03/04/2026` reads both ways, but the load's own date tells which one the feed has used.
fn day_and_month_traded(column: &ColumnPair<'_>) -> Option<Signal> {
    let now = &column.now;
    let (form, _) = now.commonest_form().filter(|(form, _)| DateOrder::of_form(form).is_some())?;
    let lag = |latest: i64, stamp: Stamp| ((latest - stamp.seconds()) / SECONDS_PER_DAY) as f64;
    // A feed's first loads may have been read the other way round, before any showed which is right.
    let span = |cells: &Column| cells.tally.span.filter(|_| cells.reading.order == now.reading.order);
    let lags: Vec<f64> = column.series(span).into_iter().map(|(stamp, span)| lag(span.1, stamp)).collect();
    let usual = median(&lags);
    let is_usual = |lag: f64| (lag - usual).abs() <= LAG_DAYS;
    let is_steady = lags.len() >= YOUNG && lags.iter().copied().all(is_usual);
    if !is_steady || is_usual(lag(now.tally.span?.1, column.stamp())) {
        return None;
    }
    let other_way = Reading { order: now.reading.order.reversed(), ..now.reading };
    let moments: Vec<f64> =
        now.values_as(column.expected).map(|(text, _)| other_way.position(text)).collect::<Option<_>>()?;
    is_usual(lag(highest(moments) as i64, column.stamp()))
        .then(|| signal(column, form, &with_day_and_month_traded(form), Evidence::DayAndMonth))
}

fn serials_traded(column: &ColumnPair<'_>, serials: &Serials) -> Signal {
    let are_new = column.expected.is_temporal();
    let commonest = |cells: &Column, are_serials: bool| {
        let wanted = if are_serials { ColumnType::Number } else { ColumnType::Timestamp };
        let values = cells.values_as(wanted).filter(|(text, _)| cells.reading.parse(text.as_bytes()).fits(wanted));
        values.max_by_key(|&(_, cells)| cells).map(|(text, _)| text.to_owned())
    };
    let was = column.recent().iter().rev().find_map(|past| commonest(&past.column, !are_new));
    let share = Share::new(ratio(serials.cells, column.filled()));
    let evidence = Evidence::Serials { are_new, examples: was.zip(commonest(&column.now, are_new)), share };
    let (from, to) = if are_new { (DATE_FORM, SERIAL_FORM) } else { (SERIAL_FORM, DATE_FORM) };
    signal(column, from, to, evidence).on_rows(serials.cells).by_chance(serials.chance)
}

/// Ids that all had one length and now all have another.
fn new_width(column: &ColumnPair<'_>) -> Option<Signal> {
    let only_length = |cells: &Column| {
        let filled = cells.tally.classes.filled();
        cells.tally.lengths.iter().find(|bin| bin.1 * 100 >= filled * FIXED_WIDTH_PERCENT).map(|bin| bin.0)
    };
    let (to, last) = (only_length(&column.now)?, &column.past.last()?.column);
    let is_padded = column.now.tally.classes.padded * PADDED_ONE_IN > column.now.tally.classes.filled();
    let from = only_length(last).or(is_padded.then(|| last.longest()))?;
    // A serial number grows by a digit now and then.
    let has_rolled_over = to == from + 1 && !is_padded;
    let is_id = matches!(column.role, Role::Key | Role::Entity) && column.now.distinct >= FEWEST_IDS;
    let is_new = || column.past.iter().all(|past| between_lengths(&column.now, &past.column) > NEW_WIDTH_DISTANCE);
    (is_id && !has_rolled_over && is_new()).then(|| {
        signal(column, &format!("{from} characters"), &format!("{to} characters"), Evidence::Width { from, to })
    })
}

/// Codes such as `08` that have lost their zero.
fn zeros_dropped(column: &ColumnPair<'_>) -> Option<Signal> {
    let (now, last) = (&column.now, &column.past.last()?.column);
    let padded = |cells: &Column| cells.tally.classes.padded;
    let shortest = |cells: &Column| cells.tally.lengths.first().map_or(0, |bin| bin.0);
    let is_unpadded = padded(now) == 0 && padded(last) > 0 && now.tally.classes.integer > 0;
    // A value that loses its zero is shorter than any was before.
    let is_shorter =
        || column.past.iter().all(|past| padded(&past.column) == 0 || shortest(&past.column) > shortest(now));
    (is_unpadded && is_shorter() && chance_of_none(&column.rates(padded), column.filled()) < NO_ZEROS_CHANCE)
        .then(|| signal(column, PADDED_FORM, "9", Evidence::Zeros { padded_before: padded(last) }))
}

/// The commonest value with the form, or the form itself where no values are kept.
fn example(cells: &Column, form: &str) -> String {
    let has_form = |text: &&str| spelled_form(cells.reading.parse(text.as_bytes()), text).contains(form);
    cells.values.commonest_first().into_iter().map(|(text, _)| text).find(has_form).unwrap_or(form).to_owned()
}

fn signal(column: &ColumnPair<'_>, from: &str, to: &str, evidence: Evidence) -> Signal {
    column.signal(Claim::FormatChanged { from: Some(from.to_owned()), to: Some(to.to_owned()) }, evidence)
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        !matches!(self, Self::Form { .. } | Self::Serials { .. })
    }

    fn word(&self, signal: &Signal) -> Sentence {
        match self {
            Self::Form { was, is, share } => Sentence::new(format!(
                "values like {} are now spelled like {}, in {share} of cells",
                value(was),
                value(is)
            )),
            Self::Serials { are_new, examples, share } => {
                let (dates, serials) = ("dates", "Excel serial numbers");
                let (from, to) = if *are_new { (dates, serials) } else { (serials, dates) };
                let examples = examples
                    .as_ref()
                    .map(|(was, is)| format!(", with values like {} for those like {}", value(is), value(was)));
                Sentence::new(format!("{from} became {to}"))
                    .because(format!("in {share} of cells{}", examples.unwrap_or_default()))
            }
            Self::DayAndMonth => Sentence::new("day and month traded places")
                .because(format!("the dates fit the load's own only when read as {}", signal.claim.sides().1)),
            Self::Width { from, to } => Sentence::new(format!("values had {from} characters and now have {to}")),
            Self::Zeros { padded_before } => Sentence::new("leading zeros are gone")
                .because(format!("{} of the last load's cells had one", count(*padded_before))),
        }
    }
}

#[cfg(test)]
mod tests;
