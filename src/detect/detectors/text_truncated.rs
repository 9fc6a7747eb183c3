//! Catches text that is cut short: a lower maximum length, with the longer values piled up at it.
//! Misfires on long codes that are replaced on purpose by their first letters.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support, likeness::between_values,
        odds::chance_of_none,
    },
    model::{Claim, ColumnType, Kind, Role, Sentence, Share, wording::count},
    profile::LONGEST_BIN,
    sketch::stats::{median, ratio},
};

/// The whole value of a stump is looked for in a week of daily loads.
const STUMP_LOADS: usize = 7;
/// One or two values may start a longer one by chance.
const FEWEST_STUMPS: u64 = 3;
/// At least one in this many of the unseen values at the limit must be a stump.
const STUMP_ONE_IN: u64 = 2;
/// Stumps are strong evidence, so the lack of longer values need only be this unlikely.
const CHANCE_WITH_STUMPS: f64 = 0.05;
/// By lengths alone, the lack of longer values must be this unlikely.
const CHANCE_BY_LENGTHS: f64 = 1e-4;
/// Fewer values than this can share one length by chance.
const FEWEST_VALUES: u64 = 5;
/// Values whose spellings are this far from the last load's are other values, not cut ones.
const OTHER_FORMS_DISTANCE: f64 = 0.9;
/// At least this share of the longer cells must turn up at the limit.
const LEAST_PILED_OF_LONGER: f64 = 0.5;
/// A pile of this share of all cells counts even if it holds only known values.
const VAST_PILE: f64 = 0.5;

pub struct TextTruncated;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    at_limit: u64,
    usually_longer: Share,
}

impl Detector<ColumnPair<'_>> for TextTruncated {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::sweeping(detect(column))
    }

    /// A cut value has another form, and looks like a new code.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        other.kind() != Kind::NullRate
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        matches!(*open.claim, Claim::TextTruncated { to, .. } if to == Some(column.now.longest())).into()
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if column.expected != ColumnType::String || matches!(column.role, Role::Calendar | Role::Batch) {
        return None;
    }
    let &(longest, at_longest) = column.now.tally.lengths.last()?;
    let longer = column.rates(|cells| cells.cells_longer_than(longest));
    let usually_longer = usual_share(&longer);
    if usually_longer == 0.0 || longest as usize >= LONGEST_BIN {
        return None;
    }
    let usually_there = usual_share(
        &column.rates(|cells| cells.cells_longer_than(longest.saturating_sub(1)) - cells.cells_longer_than(longest)),
    );
    let piled = ratio(at_longest, column.filled()) - usually_there;
    let unseen = unseen_values(column, longest);
    let chance = chance_of_none(&longer, column.filled());
    let by_stumps = chance < CHANCE_WITH_STUMPS && are_stumps(column, &unseen);
    // Cutting makes values that were not seen before, which shows only where values are kept.
    let has_made_values = unseen.is_empty() == column.now.values.is_empty();
    let by_lengths = chance < CHANCE_BY_LENGTHS
        && can_judge_by_lengths(column)
        && piled >= LEAST_PILED_OF_LONGER * usually_longer
        && (has_made_values || piled >= VAST_PILE);
    let was = column.recent().iter().map(|past| past.column.longest()).max()?;
    let claim = Claim::TextTruncated { from: Some(was), to: Some(longest) };
    let evidence = Evidence { at_limit: at_longest, usually_longer: Share::new(usually_longer) };
    (by_stumps || by_lengths).then(|| column.signal(claim, evidence).on_rows(at_longest))
}

fn usual_share(rates: &[(u64, u64)]) -> f64 {
    median(&rates.iter().map(|&(cells, filled)| ratio(cells, filled)).collect::<Vec<_>>())
}

/// The values of one length that no earlier load had, each with its cells.
fn unseen_values<'a>(column: &'a ColumnPair<'_>, length: u32) -> Vec<(&'a str, u64)> {
    let was_seen = |text: &str| column.past.iter().any(|past| past.column.values.count(text) > 0);
    column.now.values.iter().filter(|(text, _)| text.chars().count() == length as usize && !was_seen(text)).collect()
}

/// Where values are kept, the cut ones can be recognised: each starts one that was seen whole.
fn are_stumps(column: &ColumnPair<'_>, unseen: &[(&str, u64)]) -> bool {
    let starts_known =
        |text: &str| column.past.iter().rev().take(STUMP_LOADS).any(|past| past.column.values.has_start(text));
    let stumps: u64 = unseen.iter().filter(|(text, _)| starts_known(text)).map(|(_, cells)| cells).sum();
    stumps >= FEWEST_STUMPS && stumps * STUMP_ONE_IN >= unseen.iter().map(|(_, cells)| cells).sum()
}

/// The lengths of a code list change whenever a code does, so such a list needs stumps.
fn can_judge_by_lengths(column: &ColumnPair<'_>) -> bool {
    let is_code_list = column.now.complete && column.role == Role::Code;
    let has_same_forms = column
        .past
        .last()
        .is_some_and(|last| between_values(&column.now.tally.forms, &last.column.tally.forms) < OTHER_FORMS_DISTANCE);
    !is_code_list && column.now.distinct >= FEWEST_VALUES && has_same_forms
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let (was, limit) = signal.claim.sides();
        Sentence::new(format!("text stops at {limit} characters, with {} cells piled up there", count(self.at_limit)))
            .and(format!("{} were longer, up to {was}", self.usually_longer))
    }
}

#[cfg(test)]
mod tests;
