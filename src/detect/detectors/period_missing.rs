//! Catches days that are absent from a file that spans several: ones that earlier files held, or that always have rows.
//! Misfires on a holiday within a weekly file, and on old rows that the vendor has archived.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        AllColumns, AnyEvidence, Budget, Case, Describe, Detector, LoadPair, Proposal, Signal,
        standstill::chance_of_nothing,
    },
    model::{Claim, Direction, Kind, Mode, Sentence, Stamp, wording::counted},
    reference::{
        Fraction, Step,
        days::{Day, EventDays, date_of},
    },
};

/// Fewer rows than this may have been erased one by one.
const FEWEST_LOST_ROWS: u64 = 5;
/// A feed that loses days in more than this share of its steps does so by design.
const LOSING_STEPS: Fraction = Fraction(1, 8);

pub struct PeriodMissing;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    column: String,
    /// The rows that an earlier load had on those days, and its date. None where no load had them.
    held: Option<(u64, Stamp)>,
    is_at_the_end: bool,
}

/// Whether the days are the file's last ones.
pub fn is_at_the_end(signal: &Signal) -> bool {
    matches!(&signal.evidence, AnyEvidence::PeriodMissing(evidence) if evidence.is_at_the_end)
}

impl Detector<AllColumns<'_>> for PeriodMissing {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let is_judged = all.has_sound_days() && !all.load.reference.rules.is_off(Kind::PeriodMissing);
        Proposal::of(all.load.step().filter(|_| is_judged).and_then(|step| detect(all.load, step)))
    }

    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        other.goes(Kind::Volume, Direction::Down) || matches!(other.kind(), Kind::Stale | Kind::CategoryVanished)
    }
}

/// The days that the earlier load held, and that the later one lacks though it should keep them.
fn lost_days(step: &Step<'_>, before: &EventDays, after: &EventDays) -> Vec<Day> {
    let should_stay = |day: Day| match step.export.mode {
        Mode::Rolling => day > after.first(),
        mode => mode.is_cumulative() && !step.is_reset() && (day > after.first() || !after.may_lack_old_days()),
    };
    let lost: Vec<(Day, u64)> = before.iter().filter(|&(day, _)| should_stay(day) && after.rows_on(day) == 0).collect();
    let rows: u64 = lost.iter().map(|day| day.1).sum();
    lost.into_iter().map(|day| day.0).filter(|_| rows >= FEWEST_LOST_ROWS).collect()
}

/// The days between the earlier load's last and the later one's that have no rows, though such days always do.
fn skipped_days(load: &LoadPair<'_>, before: &EventDays, after: &EventDays) -> Vec<Day> {
    let skipped: Vec<Day> =
        (before.last().max(after.first()) + 1..after.last()).filter(|&day| after.rows_on(day) == 0).collect();
    if skipped.is_empty() || (!load.mode().gains_rows() && after.first() <= before.last()) || was_excused(load, before)
    {
        return Vec::new();
    }
    let mut history: Vec<(Stamp, u64)> = Vec::new();
    for (before, after) in load.own_steps().into_iter().filter_map(Step::days) {
        let days = (before.last() + 1).max(after.first())..=after.last();
        history.extend(days.map(|day| (Stamp::from(date_of(day)), after.rows_on(day))));
    }
    let is_due = |day: &Day| Budget::OF_LOAD.allows(chance_of_nothing(&history, date_of(*day).into(), None));
    skipped.into_iter().filter(is_due).collect()
}

/// Whether a person has already reviewed the standstill that left the export at these days.
fn was_excused(load: &LoadPair<'_>, days: &EventDays) -> bool {
    let stood_still = |step: &Step<'_>| step.days().is_some_and(|(before, _)| before.last() == days.last());
    load.own_steps()
        .into_iter()
        .any(|step| stood_still(step) && Some(step.after.stamp) <= load.reference.excused_through)
}

/// Whether old days empty all the time, as they do in a list of members who leave.
fn loses_days_by_habit(load: &LoadPair<'_>) -> bool {
    let steps = load.own_steps();
    let loses =
        |step: &&&Step<'_>| step.days().is_some_and(|(before, after)| !lost_days(step, before, after).is_empty());
    LOSING_STEPS.is_exceeded(steps.iter().filter(loses).count(), steps.len())
}

fn detect(load: &LoadPair<'_>, step: &Step<'_>) -> Option<Signal> {
    let (before, after) = step.days()?;
    let mut lost = lost_days(step, before, after);
    if !lost.is_empty() && loses_days_by_habit(load) {
        lost.clear();
    }
    let held = (!lost.is_empty()).then(|| (before.rows_where(|day| lost.contains(&day)), step.before.stamp));
    let days = if lost.is_empty() { skipped_days(load, before, after) } else { lost };
    let [from, to] = [*days.first()?, *days.last()?].map(|day| Some(date_of(day).to_string()));
    let column = load.renames.current_of(load.export.event_time?).to_owned();
    let evidence = Evidence { column, held, is_at_the_end: days[0] > after.last() };
    // A hole that moves out of the window, or grows, is still the one that was told.
    let is_same_hole =
        |open: &Claim| matches!(open, Claim::PeriodMissing { from: start, to: end } if *start <= to && from <= *end);
    let open = load.reference.open.iter().map(|open| open.claim()).find(|claim| is_same_hole(claim)).cloned();
    let signal = Signal::of_load(open.unwrap_or(Claim::PeriodMissing { from, to }), evidence);
    Some(held.iter().fold(signal, |signal, &(rows, _)| signal.on_rows(rows)))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        self.held.is_some()
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let (from, to) = signal.claim.sides();
        let headline =
            if from == to { format!("{from} is missing") } else { format!("days from {from} to {to} are missing") };
        Sentence::new(format!("by {}, {headline}", self.column)).because(match self.held {
            Some((rows, stamp)) => format!("the load of {stamp} had {} there", counted(rows, "row")),
            None => "such a day has always had rows".to_owned(),
        })
    }

    fn quoted_columns(&self) -> Vec<&str> {
        vec![&self.column]
    }
}

#[cfg(test)]
mod tests;
