//! Catches codes that were replaced, appeared or vanished.
//! Misfires on lists that churn, where one code ends on the day that another begins.
//!
//! A value that every load has is gone, and a new one has its rows: together these are far
//! stronger than either alone, so pairs are looked for first.

mod evidence;
mod pairing;
mod roster;
mod takeover;

pub use evidence::Evidence;
use evidence::{Origin, Proof};
use roster::{Fresh, Gone, Roster};

use super::scale::is_round_price;
use crate::{
    detect::{
        AnyEvidence, Case, ColumnPair, Detector, OpenClaim, Proposal, Signal, Support,
        likeness::between_values,
        segment::located,
        witness::{Testimony, Vote, testimonies},
    },
    model::{
        Claim, ColumnType, Kind, Role, Share, Skipped,
        wording::{bare, counted},
    },
    profile::{Withheld, personal::WITHHELD},
    reference::{Fraction, is_amount},
    sketch::stats::{highest, ratio},
};

/// When a whole list changes, the largest codes tell the story.
const MOST_RECODES: usize = 50;
/// A reader learns nothing from more new codes than this, or from more missing ones.
const MOST_OTHERS: usize = 10;
/// Judging a value reads the samples, so only this many of the largest new and missing ones are judged.
const MOST_JUDGED: usize = 40;
/// A list this short is of kinds of things. A longer one may be of the things themselves.
const SHORT_LIST: usize = 30;
/// A column with one value is a constant, which says nothing of what other values it may take.
const SHORTEST_LIST: usize = 2;
/// More recodes than this are too many to read one by one.
const MOST_LISTED_RECODES: usize = 20;
/// When recodes cover more than this share of the rows, it is the list that was replaced, not a few codes.
const REPLACED_LIST_SHARE: f64 = 0.5;
/// This many new values or fewer are each worth a finding, however many rows they have.
const FEW_NEW_VALUES: usize = 2;
/// A witness that knows this share of the rows would also know an old entity under a new code.
const WELL_INFORMED_WITNESS: Fraction = Fraction(8, 10);

/// Unless it is this unlikely that all its rows fell in one load, a new value may be a rare old one.
const ALL_IN_ONE_LOAD_CHANCE: f64 = 1e-4;
/// A few rows change their code on any day, so it takes this many to name where a new value came from.
const FEWEST_ORIGIN_ROWS: usize = 8;
/// An origin that accounts for fewer than one in this many of a value's rows does not explain the value.
const ORIGIN_ROWS_ONE_IN: u64 = 2;
/// A witness sees only the sample, so a large value is treated as if it had this many rows.
const ORIGIN_ROWS_CAP: u64 = 100;
/// Counts have rare values in their tails, so a new number needs this share of the rows to be a code.
const NEW_NUMBER_SHARE: f64 = 0.02;
/// Nothing marks a number as a code, so it must also be this unlike the column's earlier newcomers.
const NEW_NUMBER_CHANCE: f64 = 1e-3;
/// A list can look closed after a few loads and still have values rarer than this.
const YOUNG_LIST_SHARE: f64 = 0.01;
/// A short list that has rare values gains more of them, so only a newcomer of this share counts.
const OPEN_LIST_SHARE: f64 = 0.03;
/// A list that gains a value in more than this share of its loads is expected to gain another.
const QUIET_LIST_RATE: f64 = 0.2;
/// New entities are built like the old ones, so a value that is not has its chance cut by this factor.
const ALIEN_NEWCOMER_FACTOR: f64 = 0.2;
/// Where newcomers are normal, only one whose size is this unlikely is worth a finding.
const LARGE_NEWCOMER_CHANCE: f64 = 2e-3;
/// In a large load even a trifle is unlikely, so a newcomer also needs this share of the rows.
const LARGE_NEWCOMER_SHARE: f64 = 0.005;
/// In a long list single things are renamed all the time, so a witnessed newcomer needs this share.
const WITNESSED_NEWCOMER_SHARE: f64 = 0.01;

/// Fewer rows than this may all have moved to the same code by coincidence.
const FEWEST_MERGED_ROWS: usize = 5;
/// An absence this unlikely proves nothing alone, but it is enough beside other evidence.
const UNUSUAL_ABSENCE_CHANCE: f64 = 0.05;
/// An entity with this share of the rows is too large to leave unreported.
const MAJOR_ENTITY_SHARE: f64 = 0.2;
/// Numbers go missing whenever a level moves, so their absence has to be far less likely than a code's.
const MISSING_NUMBER_CHANCE: f64 = 1e-6;
/// Any of a list's codes may be missing by chance, so they share this chance of a false alarm.
const MISSING_CODE_CHANCE: f64 = 1e-3;
/// The chance is shared among at least this many codes, so that a flag is not the easiest to alarm.
const FEWEST_SHARING_CODES: usize = 3;
/// The rest of a longer list is too rare to be missed, so it does not make the test stricter.
const MOST_SHARING_CODES: usize = 100;

/// In a small load a few rows are a large share, so a code that crept in needs this many.
const FEWEST_GROWN_ROWS: u64 = 20;
/// An unapproved code on one row in this many is no longer a stray.
const GROWN_ONE_IN: u64 = 20;
/// A code that has had this share before was reported then, and is not reported on every load.
const ALREADY_GROWN_SHARE: f64 = 0.05;
/// Withheld values show only their forms, and a move this large in those means that the values changed.
const CHANGED_FORMS_DISTANCE: f64 = 0.2;

pub struct Codes;

impl Detector<ColumnPair<'_>> for Codes {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        let Found { recoded, others, unjudged } = detect(column);
        let skipped = (unjudged > 0).then(|| {
            let values = counted(unjudged, "new value");
            Skipped::new(
                Some(column.name),
                format!("{values} on too few rows to tell from this column's usual newcomers"),
            )
        });
        Proposal { skipped: skipped.into_iter().collect(), ..Proposal::of(recoded.into_iter().chain(others)) }
    }

    /// The new code may look like a stand-in, have another form, or not fit the column's type.
    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        cause.kind() == Kind::CategoryRecoded
            && matches!(other.kind(), Kind::Placeholder | Kind::FormatChanged | Kind::Unparseable)
    }

    /// In a column that was cut or rescaled every value is new, and pairing them all would be in vain.
    fn could_stand_beside(&self, sweeping: &Signal) -> bool {
        sweeping.kind() == Kind::TypeChanged
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        let has = |code: &Option<String>| code.as_deref().is_some_and(|code| column.now.values.count(code) > 0);
        let was_known = |code: &str| column.past.iter().any(|past| past.column.values.count(code) > 0);
        match open.claim {
            // The code that another was merged into says nothing, since it was always there.
            Claim::CategoryRecoded { from, to: Some(to) } if was_known(to) => (!has(from)).into(),
            // A small load may have neither code, and a third one may have taken over.
            Claim::CategoryRecoded { from, to } => (has(to) || has(from)).then(|| has(to)).into(),
            Claim::CategoryAppeared { to } => has(to).into(),
            Claim::CategoryVanished { from } => (!has(from)).into(),
            _ => Support::No,
        }
    }
}

/// Whether a recode is one of so many changes of case or punctuation that a new format says it better.
pub fn is_of_respelled_list(recode: &Signal) -> bool {
    matches!(recode.evidence, AnyEvidence::Codes(Evidence::Recoded { is_of_respelled_list: true, .. }))
}

/// What happened to one column's codes.
#[derive(Default)]
struct Found {
    recoded: Vec<Signal>,
    others: Vec<Signal>,
    /// New values on too few rows to tell from the column's usual newcomers.
    unjudged: usize,
}

fn has_codes(column: &ColumnPair<'_>) -> bool {
    let keeps_values = column.now.withheld.is_none() && column.past.iter().all(|past| past.column.withheld.is_none());
    keeps_values
        && match column.role {
            Role::Code | Role::Entity | Role::Key => true,
            // Whole numbers may be codes that nothing marks as such.
            Role::Measure => column.expected == ColumnType::Integer && column.now.complete && !is_amount(column.name),
            Role::Calendar | Role::Time | Role::Text | Role::Batch | Role::Counter => false,
        }
}

/// An accepted recode rewrites the history, so evidence from it says when it counts a code's forerunner.
fn forerunner(column: &ColumnPair<'_>, code: &str) -> Option<String> {
    let accepted =
        column.load.reference.accepted.iter().filter(|accepted| accepted.original_names == [column.original_name]);
    match accepted.map(|accepted| accepted.claim()).rfind(|claim| claim.became().as_deref() == Some(code))? {
        Claim::CategoryRecoded { from, .. } => from.clone(),
        _ => None,
    }
}

fn recoded(column: &ColumnPair<'_>, (from, to): (&str, &str), proof: Proof, is_of_respelled_list: bool) -> Signal {
    let claim = Claim::CategoryRecoded { from: Some(from.to_owned()), to: Some(to.to_owned()) };
    let evidence = Evidence::Recoded { proof, forerunner: forerunner(column, from), is_of_respelled_list };
    column.signal(claim, evidence).on_rows(column.now.values.count(to))
}

fn new_code(column: &ColumnPair<'_>, code: &str, evidence: Evidence) -> Signal {
    column.signal(Claim::CategoryAppeared { to: Some(code.to_owned()) }, evidence)
}

/// A flag that has always been off may come on.
fn is_other_half_of_flag(roster: &Roster<'_>, text: &str) -> bool {
    let halves = [("0", "1"), ("n", "y"), ("no", "yes"), ("false", "true"), ("f", "t")];
    let is_pair =
        |known: &str| halves.iter().any(|&(off, on)| [(off, on), (on, off)].contains(&(&bare(known), &bare(text))));
    roster.turnover.values.len() == 1 && roster.turnover.values.keys().all(|known| is_pair(known))
}

/// Whether a witness names the old code of enough of a new value's rows, as it does while a recode rolls out.
fn explains_newcomer(vote: &Vote<'_>, new: &Fresh<'_>) -> bool {
    vote.is_clear()
        && vote.rows >= FEWEST_ORIGIN_ROWS
        && vote.rows as u64 * ORIGIN_ROWS_ONE_IN >= new.rows.min(ORIGIN_ROWS_CAP)
}

/// The chance that a value which the column always could have has all its rows in this load.
fn chance_in_one_load(column: &ColumnPair<'_>, roster: &Roster<'_>, new: &Fresh<'_>) -> f64 {
    let earlier_rows: u64 = column.past.iter().map(|past| past.column.filled_as(column.expected)).sum();
    ratio(column.filled(), column.filled() + earlier_rows)
        .powf((new.rows as f64 / roster.rows_per_observation).max(1.0))
}

/// Whether a new value is more than the column's usual coming and going.
fn is_notable_newcomer(
    column: &ColumnPair<'_>,
    roster: &Roster<'_>,
    new: &Fresh<'_>,
    has_origin: bool,
    is_new_entity: bool,
) -> bool {
    let (turnover, share) = (&roster.turnover, ratio(new.rows, column.filled()));
    let is_no_accident = chance_in_one_load(column, roster, new) < ALL_IN_ONE_LOAD_CHANCE;
    let is_short = turnover.values.len() <= SHORT_LIST && column.role == Role::Code;
    let joins_closed_list = || turnover.is_closed() && (!column.is_young() || share >= YOUNG_LIST_SHARE);
    let joins_quiet_list = || share >= OPEN_LIST_SHARE && turnover.rate() <= QUIET_LIST_RATE && !column.is_young();
    match column.role {
        _ if is_other_half_of_flag(roster, new.text) => false,
        Role::Measure => {
            turnover.is_closed()
                && (SHORTEST_LIST..=SHORT_LIST).contains(&turnover.values.len())
                && share >= NEW_NUMBER_SHARE
                && new.chance < NEW_NUMBER_CHANCE
                && !column.is_young()
        }
        _ if roster.is_census => true,
        _ if column.may_leave(turnover, new.text, share) && !new.is_alien && !has_origin => false,
        _ if !is_no_accident || (is_new_entity && !is_short) => false,
        _ if is_short && (joins_closed_list() || joins_quiet_list()) => true,
        Role::Key => false,
        _ => {
            let chance = new.chance * if new.is_alien { ALIEN_NEWCOMER_FACTOR } else { 1.0 };
            (chance < LARGE_NEWCOMER_CHANCE && share >= LARGE_NEWCOMER_SHARE)
                || (has_origin && (share >= WITNESSED_NEWCOMER_SHARE || is_short))
        }
    }
}

fn appeared(
    column: &ColumnPair<'_>,
    roster: &Roster<'_>,
    new: &Fresh<'_>,
    testimonies: &[Testimony<'_>],
    is_new_entity: bool,
) -> Option<Signal> {
    let origin = testimonies.iter().find_map(|testimony| {
        let vote = testimony.origin_of(new.text).filter(|vote| explains_newcomer(vote, new))?;
        let rows = testimony.rows_whose(vote.rows, vote.of);
        Some(Origin { rows, code: vote.value.to_owned(), is_across_loads: testimony.is_across_loads })
    });
    is_notable_newcomer(column, roster, new, origin.is_some(), is_new_entity).then(|| {
        let evidence = Evidence::Appeared {
            rows: new.rows,
            share: Share::new(ratio(new.rows, column.filled())),
            known_values: roster.turnover.values.len(),
            earlier_loads: column.past.len(),
            origin,
        };
        let chance = if roster.is_census { 0.0 } else { chance_in_one_load(column, roster, new) };
        located(column, new_code(column, new.text, evidence).on_rows(new.rows).by_chance(chance), |text| {
            text == new.text
        })
    })
}

/// Whether a value's absence is more than chance, or than the column's usual coming and going.
fn is_notable_absence(
    column: &ColumnPair<'_>,
    roster: &Roster<'_>,
    old: &Gone<'_>,
    testimonies: &[Testimony<'_>],
) -> bool {
    let values = roster.turnover.values.len();
    // An entity that leaves, such as a station that is shut, takes the values of its witnesses with it.
    let left_too = |testimony: &Testimony<'_>| {
        testimony.is_across_loads && !testimony.is_key && testimony.fate_of(old.text).is_none()
    };
    let has_left = values > SHORT_LIST && testimonies.iter().any(left_too) && old.usual < MAJOR_ENTITY_SHARE;
    let limit = match column.role {
        Role::Measure if values > SHORT_LIST => 0.0,
        Role::Measure => MISSING_NUMBER_CHANCE,
        _ => MISSING_CODE_CHANCE / values.clamp(FEWEST_SHARING_CODES, MOST_SHARING_CODES) as f64,
    };
    roster.is_census
        || (old.chance_in_clusters < limit && !has_left && !column.may_leave(&roster.turnover, old.text, old.usual))
}

/// A missing value has vanished, or was recoded if a witness finds its rows under another code.
fn vanished(
    column: &ColumnPair<'_>,
    roster: &Roster<'_>,
    old: &Gone<'_>,
    testimonies: &[Testimony<'_>],
) -> Option<Signal> {
    let expected = old.usual * column.filled() as f64;
    let merged = testimonies.iter().filter(|testimony| testimony.is_across_loads).find_map(|testimony| {
        let vote = testimony.fate_of(old.text).filter(|vote| vote.is_clear() && vote.rows >= FEWEST_MERGED_ROWS)?;
        // A new instance has its own codes for the same things.
        (!column.is_borrowed() || roster.turnover.values.contains_key(vote.value)).then_some((testimony, vote))
    });
    if let Some((testimony, vote)) = merged.filter(|_| old.chance < UNUSUAL_ABSENCE_CHANCE || roster.is_census) {
        let proof = Proof::Merged(testimony.rows_whose(vote.rows, vote.of));
        return Some(recoded(column, (old.text, vote.value), proof, false).on_rows(expected as u64));
    }
    (is_notable_absence(column, roster, old, testimonies) && !column.is_borrowed()).then(|| {
        let evidence = Evidence::Vanished {
            usual: Share::new(old.usual),
            loads: old.loads,
            expected_rows: expected.round() as u64,
            forerunner: forerunner(column, old.text),
        };
        column
            .signal(Claim::CategoryVanished { from: Some(old.text.to_owned()) }, evidence)
            .on_rows(expected as u64)
            .by_chance(if roster.is_census { 0.0 } else { old.chance_in_clusters })
    })
}

fn is_reviewed(column: &ColumnPair<'_>, code: &str) -> bool {
    column.load.reference.settled().any(|settled| settled.claim().became().as_deref() == Some(code))
}

/// A code that came in on a few rows at a time, and has since grown large, was still never approved.
fn crept_in(column: &ColumnPair<'_>) -> Option<Signal> {
    let codes = column.learned?.codes.as_ref().filter(|_| !column.has_life_cycle());
    let approved =
        codes.filter(|codes| column.role == Role::Code && (SHORTEST_LIST..=SHORT_LIST).contains(&codes.len()))?;
    let has_grown = |&(text, rows): &(&str, u64)| {
        let largest_share = || {
            highest(column.rates(|cells| cells.values.count(text)).iter().map(|&(rows, filled)| ratio(rows, filled)))
        };
        rows >= FEWEST_GROWN_ROWS
            && rows * GROWN_ONE_IN >= column.filled()
            && !approved.contains(text)
            && !is_reviewed(column, text)
            && largest_share() > 0.0
            && largest_share() < ALREADY_GROWN_SHARE
    };
    let (text, rows) = column.now.values_as(column.expected).find(has_grown)?;
    let share = Share::new(ratio(rows, column.filled()));
    Some(new_code(column, text, Evidence::CreptIn { share }).on_rows(rows))
}

/// Names or addresses among the codes cannot be shown, but they are still new values.
fn strayed_in(column: &ColumnPair<'_>) -> Option<Signal> {
    let approved = column.learned.filter(|learned| learned.withheld.is_none())?.codes.as_ref()?;
    let has_new_values = column.now.distinct > approved.len() as u64
        || between_values(&column.now.tally.forms, &column.past.last()?.column.tally.forms) > CHANGED_FORMS_DISTANCE;
    let were_kept = column.past.iter().all(|past| past.column.withheld.is_none());
    (column.now.withheld == Some(Withheld::Personal) && column.role == Role::Code && were_kept && has_new_values)
        .then(|| new_code(column, WITHHELD, Evidence::Withheld))
}

fn detect(column: &ColumnPair<'_>) -> Found {
    if !has_codes(column) {
        return Found { others: strayed_in(column).into_iter().collect(), ..Found::default() };
    }
    let mut codes = in_this_load(column);
    // One small load may name a recode that only several prove.
    let is_unproven = |recode: &Signal| recode.chance.is_some_and(|chance| !column.load.budget().is_proof(chance));
    let adds_proof =
        |recode: &Signal| codes.recoded.iter().all(|known| known.claim == recode.claim && known.chance > recode.chance);
    if codes.recoded.iter().all(is_unproven)
        && let Some(recode) = takeover::detect(column).filter(adds_proof)
    {
        codes.others.retain(|other| !other.claim.foreshadows(&recode.claim));
        codes.recoded = vec![recode];
    }
    codes
}

/// The witnesses that are right about the values that neither came nor went.
fn credible_testimonies<'a>(column: &'a ColumnPair<'a>, roster: &Roster<'_>) -> Vec<Testimony<'a>> {
    let is_known = |text: &str| roster.turnover.values.contains_key(text);
    let is_disputed = |text: &str| roster.gone.iter().any(|old| old.text == text) || !is_known(text);
    let mut testimonies = testimonies(column, is_known);
    testimonies.retain(|testimony| testimony.is_credible(is_disputed));
    testimonies
}

/// Whether a witness that knows most rows knows none of this value's, so that the thing itself is new.
fn is_unknown_to_witness(testimonies: &[Testimony<'_>], text: &str) -> bool {
    testimonies.iter().any(|testimony| {
        testimony.is_across_loads
            && !testimony.is_key
            && WELL_INFORMED_WITNESS.is_reached(testimony.pairs().count(), testimony.was.len())
            && testimony.now.iter().any(|cell| cell == text)
            && testimony.origin_of(text).is_none()
    })
}

/// What this load shows by itself. Values are paired first, and those left over are judged alone.
fn in_this_load(column: &ColumnPair<'_>) -> Found {
    let Some(roster) = Roster::of(column) else {
        return Found { others: crept_in(column).into_iter().collect(), ..Found::default() };
    };
    let testimonies = credible_testimonies(column, &roster);
    let is_new_entity = |text: &str| is_unknown_to_witness(&testimonies, text);
    let mut pairs = pairing::pairs(column, &roster, &testimonies, is_new_entity);
    let paired_share: f64 = pairs.iter().map(|pair| ratio(column.now.values.count(pair.to), column.filled())).sum();
    let is_paired = |text: &str| pairs.iter().any(|pair| pair.from == text || pair.to == text);

    // What is left over from a list that was replaced as a whole is part of that one cause.
    let is_list_replaced = paired_share > REPLACED_LIST_SHARE && roster.fresh.len() > FEW_NEW_VALUES;
    let fresh = roster.fresh.iter().filter(|new| !is_paired(new.text) && !is_list_replaced);
    let arrivals: Vec<Option<Signal>> = fresh
        .take(MOST_JUDGED)
        .map(|new| appeared(column, &roster, new, &testimonies, is_new_entity(new.text)))
        .collect();
    let gone = roster.gone.iter().filter(|old| !is_paired(old.text) && !is_list_replaced);
    let (mut recodes, departures): (Vec<_>, Vec<_>) = gone
        .take(MOST_JUDGED)
        .filter_map(|old| vanished(column, &roster, old, &testimonies))
        .partition(|signal| signal.kind() == Kind::CategoryRecoded);
    let unjudged =
        if column.role == Role::Code { arrivals.iter().filter(|arrival| arrival.is_none()).count() } else { 0 };

    pairs.sort_by_key(|pair| u64::MAX - column.now.values.count(pair.to));
    let is_long = pairs.len() > MOST_LISTED_RECODES || (is_list_replaced && roster.turnover.values.len() > SHORT_LIST);
    let is_respelled = is_long && pairs.iter().all(|pair| pair.is_respelling) && recodes.is_empty();
    // One value that gives way to another, while the old rows keep theirs, may be the first stage that this column shows.
    let may_be_stage = (column.is_new_rows || column.is_borrowed()) && roster.turnover.values.len() == 1;
    let signal = |pair: pairing::Pair<'_>| {
        let signal = recoded(column, (pair.from, pair.to), pair.proof, is_respelled).by_chance(pair.chance);
        let is_guess = signal.is_statistical() && !pair.is_respelling;
        // In a census, one row that goes as another comes may as well be two things.
        let may_be_two_things = signal.rows == Some(1) && !is_list_replaced;
        // A number that nothing marks as a code may be a price, and that has changed.
        let [old, new] = [pair.from, pair.to].map(|text| column.now.reading.number(text));
        let may_be_price =
            column.role == Role::Measure && [old, new].iter().all(|number| number.is_some_and(is_round_price));
        signal.only_warning_if(((may_be_stage || may_be_two_things) && is_guess) || may_be_price)
    };
    recodes.splice(0..0, pairs.into_iter().map(signal));
    recodes.truncate(MOST_RECODES);
    let others = arrivals.into_iter().flatten().take(MOST_OTHERS).chain(departures.into_iter().take(MOST_OTHERS));
    Found { recoded: recodes, others: others.chain(crept_in(column)).collect(), unjudged }
}

#[cfg(test)]
mod tests;
