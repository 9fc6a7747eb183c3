//! Catches a relation between columns that held in every approved load and no longer does.
//! Misfires on a relation that the baseline showed only by luck, such as a total before the first discount.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        AllColumns, ColumnPair, Describe, Detector, Proposal, Signal,
        relations::{FEWEST_LOADS_FOR_HABIT, Tried, member},
    },
    model::{
        Claim, Sentence, Severity,
        wording::{count, percent},
    },
    reference::{Relation, in_words},
    sketch::stats::{ratio, share},
};

pub struct RelationBroken;

/// The counts are of the row sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    broken: u64,
    rows: u64,
}

impl Detector<AllColumns<'_>> for RelationBroken {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let are_orders_proven = all.load.reference.learned.loads >= FEWEST_LOADS_FOR_HABIT;
        let is_proven = |tried: &Tried<'_>| are_orders_proven || !matches!(tried.relation, Relation::Order { .. });
        let broken = all.tried.iter().filter(|tried| tried.is_broken() && is_proven(tried));
        Proposal::of(broken.filter_map(|broken| signal(broken, all.columns)))
    }

    /// Any fault in one of its columns breaks a relation, so no column is in two findings.
    fn is_symptom_of(&self, symptom: &Signal, earlier: &Signal, _: &AllColumns<'_>) -> bool {
        earlier.severity > Severity::Info && earlier.columns().any(|column| symptom.is_about(column))
    }
}

fn signal(Tried { relation, trial }: &Tried<'_>, columns: &[ColumnPair<'_>]) -> Option<Signal> {
    let members = relation.columns().into_iter().map(|original_name| member(columns, original_name));
    let members: Vec<&ColumnPair<'_>> = members.collect::<Option<_>>()?;
    let (first, others) = members.split_first()?;
    let evidence = Evidence { broken: trial.broken as u64, rows: trial.rows as u64 };
    let signal = first.signal(Claim::RelationBroken { rule: relation.to_string() }, evidence);
    let rows = (share(trial.broken, trial.rows) * first.now.rows() as f64) as u64;
    Some(Signal { related: others.iter().map(|column| column.name.to_owned()).collect(), ..signal.on_rows(rows) })
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        Sentence::new(format!(
            "\"{}\" held in every approved load, and {} of {} sampled rows ({}) break it",
            in_words(signal.claim.fields().rule.unwrap_or_default()),
            count(self.broken),
            count(self.rows),
            percent(ratio(self.broken, self.rows))
        ))
    }
}

#[cfg(test)]
mod tests;
