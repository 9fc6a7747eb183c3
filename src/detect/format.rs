//! The same values in another spelling, and text that is cut short.

use super::{
    likeness::between_lengths,
    odds::{Excess, chance_of_none},
    pair::{ColumnPair, YOUNG},
};
use crate::{
    model::{
        ColumnType, Finding, Kind, Role,
        wording::{count, percent, value},
    },
    profile::{Column, DateOrder, LONGEST_BIN, Reading},
    sketch::{
        Values,
        stats::{highest, median, ratio},
    },
};

/// A number's decimal mark or its currency sign. Whole numbers and groups come and go by themselves.
fn numeric_forms(column: &Column, aspect: usize) -> Values {
    let spell = |form: &str| match aspect {
        0 if column.proven.decimal.is_none() => None,
        0 => [".9", ",9"]
            .into_iter()
            .find(|mark| form.trim_end_matches(|c| c != '9').ends_with(mark))
            .map(|mark| format!("9{mark}")),
        _ => Some(format!("{}9{}", form.split('9').next().unwrap_or(""), form.rsplit('9').next().unwrap_or(""))),
    };
    let is_number = |form: &str| {
        form == "09" || Reading { decimal: column.reading.decimal, ..Reading::default() }.number(form).is_some()
    };
    let forms = column.tally.forms.iter().filter(|(form, _)| is_number(form));
    forms
        .filter_map(|(form, cells)| {
            Some((if form == "09" { (aspect == 1).then(|| form.to_owned())? } else { spell(form)? }, cells))
        })
        .collect()
}

/// A date's spelling, without the time that a cell at midnight may lack.
/// A column that could not tell day from month is taken to agree with `order`.
fn date_forms(column: &Column, aspect: usize, order: DateOrder) -> Values {
    let is_misread = column.proven.order.is_none() && column.reading.order != order;
    let part = |form: &'_ str| {
        let (date, time) = form.split_at(form.find("H:M").map_or(form.len(), |at| at.saturating_sub(1)));
        let date = if is_misread && !date.starts_with('Y') && !date.contains(['b', '.']) {
            traded(date)
        } else {
            date.to_owned()
        };
        Some(if aspect == 0 { date } else { time.to_owned() }).filter(|part| !part.is_empty())
    };
    let forms = column.tally.forms.iter().filter(|(form, _)| form.contains('d'));
    forms.filter_map(|(form, cells)| Some((part(form)?, cells))).collect()
}

fn traded(form: &str) -> String {
    form.chars()
        .map(|c| match c {
            'd' => 'm',
            'm' => 'd',
            other => other,
        })
        .collect()
}

fn example(column: &Column, form: &str) -> String {
    let has_form = |(text, _): &(&str, u64)| {
        let parsed = column.reading.parse(text.as_bytes());
        crate::profile::spelled_form(parsed, text).contains(form)
    };
    column
        .values
        .commonest_first()
        .into_iter()
        .find(has_form)
        .map_or_else(|| form.to_owned(), |(text, _)| text.to_owned())
}

/// The form that has taken over, if earlier loads had little or none of it.
fn new_form(view: &ColumnPair<'_>, forms_of: &dyn Fn(&Column) -> Values, least: f64) -> Option<Finding> {
    let now = forms_of(&view.now);
    let last = view.past.iter().rev().find(|seen| !forms_of(&seen.column).is_empty())?;
    let before = forms_of(&last.column);
    let is_rare = |form: &str, forms: &Values| ratio(forms.count(form), forms.total()) < 0.02;
    let gained: Vec<(&str, u64)> = now
        .iter()
        .filter(|&(form, cells)| {
            is_rare(form, &before) || ratio(cells, now.total()) > ratio(before.count(form), before.total()) + 0.5
        })
        .collect();
    let cells: u64 = gained.iter().map(|form| form.1).sum();
    if ratio(cells, now.total()) < least {
        return None;
    }
    let history: Vec<Values> =
        view.past.iter().map(|seen| forms_of(&seen.column)).filter(|forms| !forms.is_empty()).collect();
    let rates: Vec<(u64, u64)> =
        history.iter().map(|forms| (gained.iter().map(|form| forms.count(form.0)).sum(), forms.total())).collect();
    let is_sudden = cells == now.total() && rates.iter().all(|rate| rate.0 == 0) && view.expected != ColumnType::String;
    let excess = Excess::of(&rates, (cells, now.total())).filter(|excess| excess.is_beyond(6.0));
    // Where one load's forms say little about the next one's, as with names of products, none is the rule.
    let turnover = history.windows(2).map(|pair| super::likeness::between_values(&pair[0], &pair[1]));
    if (!is_sudden && excess.is_none())
        || (view.expected == ColumnType::String && highest(turnover) * 2.0 > ratio(cells, now.total()))
    {
        return None;
    }
    let to = gained.iter().max_by_key(|form| form.1)?.0;
    let from = before.iter().filter(|form| form.0 != to).max_by_key(|form| form.1)?.0;
    let (was, is) = (example(&last.column, from), example(&view.now, to));
    let message = format!(
        "values like {} are now spelled like {}, in {} of cells",
        value(&was),
        value(&is),
        percent(ratio(cells, now.total()))
    );
    Some(view.finding(Kind::FormatChanged, message).was(from).became(to).on_rows(cells))
}

/// `03/04/2026` reads both ways, but the load's own date tells which one the feed has used.
fn day_and_month_traded(view: &ColumnPair<'_>) -> Option<Finding> {
    let (form, _) = view
        .now
        .commonest_form()
        .filter(|(form, _)| matches!(form.as_bytes(), [b'd', _, b'm', ..] | [b'm', _, b'd', ..]))?;
    let lag = |span: (i64, i64), stamp: crate::model::Stamp| ((span.1 - stamp.seconds()) / 86_400) as f64;
    // A feed's first loads may have been read the other way round, before any showed which is right.
    let span = |column: &Column| column.tally.span.filter(|_| column.reading.order == view.now.reading.order);
    let lags: Vec<f64> = view.series(span).into_iter().map(|(stamp, span)| lag(span, stamp)).collect();
    let usual = median(&lags);
    let is_usual = |span: (i64, i64)| (lag(span, view.stamp()) - usual).abs() <= 2.0;
    if lags.len() < YOUNG || lags.iter().any(|lag| (lag - usual).abs() > 2.0) || is_usual(view.now.tally.span?) {
        return None;
    }
    let other = Reading { order: view.now.reading.order.reversed(), ..view.now.reading };
    let moments: Vec<f64> =
        view.now.values_as(view.expected).map(|(text, _)| other.position(text)).collect::<Option<_>>()?;
    let traded = traded(form);
    let message = format!("day and month traded places: the dates fit the load's own only when read as {traded}");
    is_usual((0, highest(moments) as i64)).then(|| view.finding(Kind::FormatChanged, message).was(form).became(traded))
}

/// Ids that all had one length and now all have another.
fn new_width(view: &ColumnPair<'_>) -> Option<Finding> {
    let only_length = |column: &Column| {
        column.tally.lengths.iter().find(|bin| bin.1 * 100 >= column.tally.classes.filled() * 98).map(|bin| bin.0)
    };
    let (to, last) = (only_length(&view.now)?, &view.past.last()?.column);
    let zeros_lead = |column: &Column| column.tally.classes.padded * 2 > column.tally.classes.filled();
    let from = only_length(last).or(Some(last.longest()).filter(|_| zeros_lead(&view.now)))?;
    // A serial number grows by a digit now and then.
    let is_id = matches!(view.role, Role::Key | Role::Entity)
        && view.now.distinct >= 10
        && (to != from + 1 || zeros_lead(&view.now));
    let message = format!("values had {from} characters and now have {to}");
    (is_id && view.past.iter().all(|seen| between_lengths(&view.now, &seen.column) > 0.9)).then(|| {
        view.finding(Kind::FormatChanged, message).was(format!("{from} characters")).became(format!("{to} characters"))
    })
}

/// Codes such as `08` that have lost their zero.
fn zeros_dropped(view: &ColumnPair<'_>) -> Option<Finding> {
    let last = &view.past.last()?.column;
    let is_unpadded =
        view.now.tally.classes.padded == 0 && last.tally.classes.padded > 0 && view.now.tally.classes.integer > 0;
    let shortest = |column: &Column| column.tally.lengths.first().map_or(0, |bin| bin.0);
    if !is_unpadded
        || view
            .past
            .iter()
            .any(|seen| seen.column.tally.classes.padded > 0 && shortest(&seen.column) <= shortest(&view.now))
    {
        return None;
    }
    let message =
        format!("leading zeros are gone: {} of the last load's cells had one", count(last.tally.classes.padded));
    (chance_of_none(&view.rates(|column| column.tally.classes.padded), view.filled()) < 1e-3)
        .then(|| view.finding(Kind::FormatChanged, message).was("09").became("9"))
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    // A format with types has no spelling of its own for numbers and dates.
    let is_spelled = |column: &Column, format: &str| column.stored_as_text != Some(0) && format != "xlsx";
    let last = view.past.last()?;
    let comparable = is_spelled(&view.now, &view.load.now.source.format)
        && is_spelled(&last.column, &last.load.profile.source.format);
    match view.expected {
        ColumnType::String if view.role == Role::Text || view.role == Role::Calendar => None,
        ColumnType::String => zeros_dropped(view)
            .or_else(|| new_form(view, &|column| column.tally.forms.clone(), 0.5))
            .or_else(|| new_width(view)),
        _ if !comparable => None,
        ColumnType::Integer | ColumnType::Number => {
            (0..2).find_map(|aspect| new_form(view, &|column| numeric_forms(column, aspect), 0.1))
        }
        ColumnType::Date | ColumnType::Timestamp => {
            let order =
                view.past.iter().rev().find_map(|seen| seen.column.proven.order).unwrap_or(view.now.reading.order);
            (0..2)
                .find_map(|aspect| new_form(view, &|column| date_forms(column, aspect, order), 0.1))
                .or_else(|| day_and_month_traded(view))
        }
        ColumnType::Empty | ColumnType::Boolean => None,
    }
}

/// A lower maximum length, with the longer values piled up at it.
pub fn truncation(view: &ColumnPair<'_>) -> Option<Finding> {
    let &(longest, at_longest) =
        view.now.tally.lengths.last().filter(|_| view.expected == ColumnType::String && view.role != Role::Calendar)?;
    let longer = view.rates(|column| column.cells_longer_than(longest));
    let shares =
        |rates: &[(u64, u64)]| median(&rates.iter().map(|&(cells, filled)| ratio(cells, filled)).collect::<Vec<_>>());
    if shares(&longer) == 0.0 || longest as usize >= LONGEST_BIN {
        return None;
    }
    let usually_there = shares(
        &view.rates(|column| column.cells_longer_than(longest.saturating_sub(1)) - column.cells_longer_than(longest)),
    );
    let piled = ratio(at_longest, view.filled()) - usually_there;
    // Where values are kept, the cut ones can be recognised: each starts one that was seen whole.
    let was_seen = |text: &str| view.past.iter().any(|seen| seen.column.values.count(text) > 0);
    let fresh: Vec<(&str, u64)> = view
        .now
        .values
        .iter()
        .filter(|(text, _)| text.chars().count() == longest as usize && !was_seen(text))
        .collect();
    let starts_known = |text: &str| view.past.iter().rev().take(7).any(|seen| seen.column.values.has_start(text));
    let stumps: u64 = fresh.iter().filter(|(text, _)| starts_known(text)).map(|value| value.1).sum();
    let recurs = view.now.complete && matches!(view.role, Role::Code);
    let chance = chance_of_none(&longer, view.filled());
    let by_stumps = stumps >= 3 && stumps * 2 >= fresh.iter().map(|value| value.1).sum() && chance < 0.05;
    let same_forms = view
        .past
        .last()
        .is_some_and(|seen| super::likeness::between_values(&view.now.tally.forms, &seen.column.tally.forms) < 0.9);
    let by_lengths = !recurs
        && view.now.distinct >= 5
        && same_forms
        && chance < 1e-4
        && piled >= 0.5 * shares(&longer)
        && (fresh.is_empty() == view.now.values.is_empty() || piled >= 0.5);
    let was = view.recent().iter().map(|seen| seen.column.longest()).max()?;
    let message = format!(
        "text stops at {longest} characters, with {} cells piled up there; {} were longer, up to {was}",
        count(at_longest),
        percent(shares(&longer))
    );
    (by_stumps || by_lengths).then(|| {
        view.finding(Kind::TextTruncated, message).was(was.to_string()).became(longest.to_string()).on_rows(at_longest)
    })
}
