//! Catches a mix of codes that is unlike that of any recent load, with no cause to name.
//! Misfires on real moves such as a campaign, so it only logs unless the move is vast.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{ColumnPair, Describe, Detector, Proposal, Signal, likeness::between_values},
    model::{Claim, Role, Sentence, Severity, Share, wording::value},
    profile::Column,
    sketch::{
        Values,
        stats::{highest, lowest, ratio},
    },
};

/// A mix in which a smaller share of rows changed its code is no news.
const LEAST_MOVE: f64 = 0.1;
/// Rows are not independent, so a mix is noisier than its sampling error by this factor.
const SAMPLING_MARGIN: f64 = 1.5;
/// A young history has not shown its larger steps yet.
const YOUNG_LEAST_STEP: f64 = 0.15;
/// The mix must be this many of the largest earlier steps away from every recent load.
const LEAST_STEPS: f64 = 1.5;
/// A move warns only if this share of rows changed its code.
const EXTREME_MOVE: f64 = 0.4;
/// It must also be this many of the largest earlier steps, which business seldom takes in a day.
const EXTREME_STEPS: f64 = 5.0;

pub struct SharesShifted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The share of rows that changed its code.
    moved: Share,
    /// The code that moved most, with its share in the last load and in this one.
    code: String,
    was: Share,
    is: Share,
}

impl Detector<ColumnPair<'_>> for SharesShifted {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(detect(column))
    }

    /// A move is only worth saying where nothing names its cause.
    fn is_symptom_of(&self, _: &Signal, _: &Signal, _: &ColumnPair<'_>) -> bool {
        true
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if column.role != Role::Code || column.is_borrowed() || column.has_life_cycle() {
        return None;
    }
    let earlier = column.recent().iter().map(|past| past.column.as_ref());
    let loads: Vec<&Column> = earlier.filter(|cells| cells.complete && !cells.values.is_empty()).collect();
    let (now, last) = (&column.now.values, loads.last()?);
    let moved = between_values(now, &last.values);
    let sampling = (now.len() as f64 / column.filled().min(last.rows()).max(1) as f64).sqrt();
    if moved < LEAST_MOVE + SAMPLING_MARGIN * sampling || !column.now.complete {
        return None;
    }
    let nearest = lowest(loads.iter().map(|load| between_values(now, &load.values)));
    let largest_step = highest(loads.windows(2).map(|pair| between_values(&pair[0].values, &pair[1].values)))
        .max(if column.is_young() { YOUNG_LEAST_STEP } else { 0.0 });
    if nearest < LEAST_STEPS * largest_step + sampling {
        return None;
    }
    let are_both_mixed = last.values.len() > 1 && now.len() > 1;
    let is_extreme =
        nearest >= EXTREME_MOVE && nearest > EXTREME_STEPS * largest_step && !column.is_young() && are_both_mixed;
    let (code, is, was) = largest_mover(now, &last.values)?;
    let evidence =
        Evidence { moved: Share::new(moved), code: code.to_owned(), was: Share::new(was), is: Share::new(is) };
    Some(column.signal(Claim::SharesShifted, evidence).raised_if(is_extreme, Severity::Warn))
}

/// The code whose share moved most, with its share in this load and in the last.
fn largest_mover<'a>(now: &'a Values, last: &'a Values) -> Option<(&'a str, f64, f64)> {
    let shares = now.beside(last).map(|(text, is, was)| (text, ratio(is, now.total()), ratio(was, last.total())));
    shares.max_by(|a, b| (a.1 - a.2).abs().total_cmp(&(b.1 - b.2).abs()))
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let Self { moved, code, was, is } = self;
        Sentence::new(format!("the mix moved by {moved}"))
            .because(format!("{} went from {was} to {is} of rows", value(code)))
    }
}

#[cfg(test)]
mod tests;
