//! Codes that were replaced, appeared or vanished.
//!
//! A value that every load has is gone, and a new one has its rows: together these are far
//! stronger than either alone, so pairs are looked for first.

mod pairing;
mod roster;
mod takeover;

use roster::{Fresh, Gone, Roster};

use super::{
    likeness::between_values,
    pair::ColumnPair,
    segment::located,
    witness::{Testimony, testimonies},
};
use crate::{
    model::{
        ColumnType, Finding, Kind, Role,
        wording::{bare, count, counted, percent, value},
    },
    profile::{Withheld, personal::WITHHELD},
    reference::is_amount,
    sketch::stats::{highest, ratio},
};

/// When a whole list changes, the largest codes tell the story.
const MOST_RECODES: usize = 50;
const MOST_OTHERS: usize = 10;
/// A list this short is of kinds of things. A longer one may be of the things themselves.
const SHORT_LIST: usize = 30;

#[derive(Default)]
pub struct Codes {
    pub recoded: Vec<Finding>,
    /// The recodes only change case or punctuation, in a list too long to name them all.
    pub is_long_list_respelled: bool,
    pub others: Vec<Finding>,
    /// New values on too few rows to tell from the column's usual newcomers.
    pub unjudged: usize,
}

fn has_codes(view: &ColumnPair<'_>) -> bool {
    let keeps_values = view.now.withheld.is_none() && view.past.iter().all(|seen| seen.column.withheld.is_none());
    keeps_values
        && match view.role {
            Role::Code | Role::Entity | Role::Key => true,
            // Whole numbers may be codes that nothing marks as such.
            Role::Measure => view.expected == ColumnType::Integer && view.now.complete && !is_amount(view.name),
            Role::Calendar | Role::Time | Role::Text => false,
        }
}

/// The history is held in accepted codes, so evidence from it says when it counts a code's forerunner.
fn forerunner(view: &ColumnPair<'_>, code: &str) -> String {
    let accepted = view.load.reference.accepted.iter().filter(|mark| mark.original_names == [view.original_name]);
    let recode = accepted.map(|mark| &mark.finding).rfind(|finding| finding.to.as_deref() == Some(code));
    let earlier = recode.filter(|finding| finding.kind == Kind::CategoryRecoded).and_then(|f| f.from.as_deref());
    earlier
        .map(|earlier| format!(" (the history counts the earlier {} as {})", value(earlier), value(code)))
        .unwrap_or_default()
}

fn recoded(view: &ColumnPair<'_>, from: &str, to: &str, evidence: &str) -> Finding {
    let message = format!("{} became {}: {evidence}{}", value(from), value(to), forerunner(view, from));
    let finding = view.finding(Kind::CategoryRecoded, message);
    finding.was(from).became(to).on_rows(view.now.values.count(to))
}

/// A flag that has always been off may come on.
fn is_other_half_of_flag(roster: &Roster<'_>, text: &str) -> bool {
    let halves = [("0", "1"), ("n", "y"), ("no", "yes"), ("false", "true"), ("f", "t")];
    let is_pair =
        |known: &str| halves.iter().any(|&(off, on)| [(off, on), (on, off)].contains(&(&bare(known), &bare(text))));
    roster.turnover.values.len() == 1 && roster.turnover.values.keys().all(|known| is_pair(known))
}

fn appeared(
    view: &ColumnPair<'_>,
    roster: &Roster<'_>,
    new: &Fresh<'_>,
    testimonies: &[Testimony<'_>],
    is_new_entity: bool,
) -> Option<Finding> {
    let (turnover, share) = (&roster.turnover, ratio(new.rows, view.filled()));
    let earlier_rows: u64 = view.past.iter().map(|seen| seen.column.filled_as(view.expected)).sum();
    let is_no_accident = ratio(view.filled(), view.filled() + earlier_rows).powf(new.rows as f64) < 1e-4;
    let is_short = turnover.values.len() <= SHORT_LIST && view.role == Role::Code;
    // The rows of a code that rolls out are known to their witnesses under the old one.
    let origin = testimonies.iter().find_map(|testimony| {
        let vote = testimony
            .origin_of(new.text)
            .filter(|vote| vote.is_clear() && vote.rows >= 8 && vote.rows as u64 * 2 >= new.rows.min(100))?;
        let how = if testimony.is_across_loads { "had" } else { "elsewhere has" };
        Some(format!("; {} {how} {} are among them", testimony.rows_whose(vote.rows, vote.of), value(vote.value)))
    });
    let is_telling = match view.role {
        _ if is_other_half_of_flag(roster, new.text) => false,
        Role::Measure => {
            turnover.is_closed()
                && (2..=SHORT_LIST).contains(&turnover.values.len())
                && share >= 0.02
                && new.chance < 1e-3
                && !view.is_young()
        }
        _ if roster.is_census => true,
        _ if turnover.is_churn(share) && !new.is_alien && origin.is_none() => false,
        _ if !is_no_accident || (is_new_entity && !is_short) => false,
        _ if is_short
            && (turnover.is_closed() && (!view.is_young() || share >= 0.01)
                || (share >= 0.03 && turnover.rate() <= 0.2 && !view.is_young())) =>
        {
            true
        }
        Role::Key => false,
        _ => {
            (new.chance * if new.is_alien { 0.2 } else { 1.0 } < 2e-3 && share >= 0.005)
                || (origin.is_some() && (share >= 0.01 || is_short))
        }
    };
    let list = format!("{} in {}", counted(turnover.values.len(), "value"), counted(view.past.len(), "earlier load"));
    let message = format!(
        "{} is new, on {} ({}), beside {list}{}",
        value(new.text),
        counted(new.rows, "row"),
        percent(share),
        origin.unwrap_or_default()
    );
    is_telling.then(|| {
        located(view, view.finding(Kind::CategoryAppeared, message).became(new.text).on_rows(new.rows), |text| {
            text == new.text
        })
    })
}

fn vanished(
    view: &ColumnPair<'_>,
    roster: &Roster<'_>,
    old: &Gone<'_>,
    testimonies: &[Testimony<'_>],
) -> Option<Finding> {
    let across_loads = || testimonies.iter().filter(|testimony| testimony.is_across_loads);
    let expected = old.usual * view.filled() as f64;
    let folded = across_loads().find_map(|testimony| {
        Some((testimony, testimony.fate_of(old.text).filter(|vote| vote.is_clear() && vote.rows >= 5)?))
    });
    if let Some((testimony, vote)) = folded.filter(|_| old.chance < 0.05 || roster.is_census) {
        let evidence = format!(
            "it is gone, and {} had it now have {}",
            testimony.rows_whose(vote.rows, vote.of),
            value(vote.value)
        );
        return Some(recoded(view, old.text, vote.value, &evidence).on_rows(expected as u64));
    }
    // A station that is shut takes its witnesses with it.
    let values = roster.turnover.values.len();
    let has_left = values > SHORT_LIST
        && across_loads().any(|testimony| !testimony.is_key && testimony.fate_of(old.text).is_none())
        && old.usual < 0.2;
    let limit = match view.role {
        Role::Measure if values > SHORT_LIST => 0.0,
        Role::Measure => 1e-6,
        _ => 1e-3 / values.clamp(3, 100) as f64,
    };
    let is_certain = roster.is_census || (old.chance < limit && !has_left && !roster.turnover.is_churn(old.usual));
    let message = format!(
        "{} is gone: it was {} of rows in {}, so about {} were expected{}",
        value(old.text),
        percent(old.usual),
        counted(old.loads, "load"),
        count(expected.round() as u64),
        forerunner(view, old.text)
    );
    (is_certain && !view.is_borrowed())
        .then(|| view.finding(Kind::CategoryVanished, message).was(old.text).on_rows(expected as u64))
}

fn is_reviewed(view: &ColumnPair<'_>, code: &str) -> bool {
    view.load.reference.settled().any(|mark| mark.finding.to.as_deref() == Some(code))
}

/// A code that came in on a few rows at a time, and has since grown large, was still never approved.
fn crept_in(view: &ColumnPair<'_>) -> Option<Finding> {
    let approved = view
        .learned?
        .codes
        .as_ref()
        .filter(|codes| view.role == Role::Code && codes.len() <= SHORT_LIST && codes.len() > 1)?;
    let has_grown = |&(text, rows): &(&str, u64)| {
        let largest = || {
            highest(view.rates(|column| column.values.count(text)).iter().map(|&(rows, filled)| ratio(rows, filled)))
        };
        rows >= 20
            && rows * 20 >= view.filled()
            && !approved.contains(text)
            && !is_reviewed(view, text)
            && largest() > 0.0
            && largest() < 0.05
    };
    let (text, rows) = view.now.values_as(view.expected).find(has_grown)?;
    let message = format!(
        "{} is not in the approved list, and has grown to {} of rows",
        value(text),
        percent(ratio(rows, view.filled()))
    );
    Some(view.finding(Kind::CategoryAppeared, message).became(text).on_rows(rows))
}

/// Names or addresses among the codes cannot be shown, but they are still new values.
fn strayed_in(view: &ColumnPair<'_>) -> Option<Finding> {
    let approved = view.learned.filter(|learned| learned.withheld.is_none())?.codes.as_ref()?;
    let has_new_values = view.now.distinct > approved.len() as u64
        || between_values(&view.now.tally.forms, &view.past.last()?.column.tally.forms) > 0.2;
    let message = "new values look personal, so none of this load's are kept".to_owned();
    let were_kept = view.past.iter().all(|seen| seen.column.withheld.is_none());
    (view.now.withheld == Some(Withheld::Personal) && view.role == Role::Code && were_kept && has_new_values)
        .then(|| view.finding(Kind::CategoryAppeared, message).became(WITHHELD))
}

pub fn detect(view: &ColumnPair<'_>) -> Codes {
    if !has_codes(view) {
        return Codes { others: strayed_in(view).into_iter().collect(), ..Codes::default() };
    }
    let mut codes = in_this_load(view);
    if codes.recoded.is_empty()
        && let Some(recode) = takeover::detect(view)
    {
        codes.others.retain(|other| !other.foreshadows(&recode));
        codes.recoded.push(recode);
    }
    codes
}

fn in_this_load(view: &ColumnPair<'_>) -> Codes {
    let Some(roster) = Roster::of(view) else {
        return Codes { others: crept_in(view).into_iter().collect(), ..Codes::default() };
    };
    let is_disputed =
        |text: &str| roster.gone.iter().any(|old| old.text == text) || !roster.turnover.values.contains_key(text);
    let mut testimonies = testimonies(view, |text| roster.turnover.values.contains_key(text));
    testimonies.retain(|testimony| testimony.is_credible(is_disputed));
    let is_new_entity = |text: &str| {
        let knows_most = |testimony: &Testimony<'_>| testimony.pairs().count() * 10 >= testimony.was.len() * 8;
        testimonies.iter().any(|t| {
            t.is_across_loads
                && !t.is_key
                && knows_most(t)
                && t.now.iter().any(|cell| cell == text)
                && t.origin_of(text).is_none()
        })
    };
    let mut pairs = pairing::pairs(view, &roster, &testimonies, is_new_entity);
    let paired: f64 = pairs.iter().map(|pair| ratio(view.now.values.count(pair.to), view.filled())).sum();
    let is_paired = |text: &str| pairs.iter().any(|pair| pair.from == text || pair.to == text);
    // What is left over from a list that was replaced as a whole is part of that one cause.
    let is_wholesale = paired > 0.5 && roster.fresh.len() > 2;
    let fresh = roster.fresh.iter().filter(|new| !is_paired(new.text) && !is_wholesale);
    let arrivals: Vec<Option<Finding>> =
        fresh.take(40).map(|new| appeared(view, &roster, new, &testimonies, is_new_entity(new.text))).collect();
    let gone = roster.gone.iter().filter(|old| !is_paired(old.text) && !is_wholesale);
    let (mut folded, departures): (Vec<_>, Vec<_>) = gone
        .take(40)
        .filter_map(|old| vanished(view, &roster, old, &testimonies))
        .partition(|finding| finding.kind == Kind::CategoryRecoded);
    let unjudged =
        if view.role == Role::Code { arrivals.iter().filter(|arrival| arrival.is_none()).count() } else { 0 };

    pairs.sort_by_key(|pair| u64::MAX - view.now.values.count(pair.to));
    let is_long = pairs.len() > 20 || (is_wholesale && roster.turnover.values.len() > SHORT_LIST);
    let is_long_list_respelled = is_long && pairs.iter().all(|pair| pair.is_respelling) && folded.is_empty();
    folded.splice(0..0, pairs.iter().map(|pair| recoded(view, pair.from, pair.to, &pair.evidence)));
    folded.truncate(MOST_RECODES);
    let others = arrivals.into_iter().flatten().take(MOST_OTHERS).chain(departures.into_iter().take(MOST_OTHERS));
    Codes { recoded: folded, is_long_list_respelled, others: others.chain(crept_in(view)).collect(), unjudged }
}
