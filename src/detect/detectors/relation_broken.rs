//! Catches a relation between columns that held in every approved load and no longer does.
//! Misfires on a relation that the baseline showed only by luck, such as a total before the first discount.

use crate::{
    detect::{
        pair::ColumnPair,
        relations::{FEWEST_LOADS_FOR_HABIT, Tried, member},
    },
    model::{
        Finding, Kind,
        wording::{count, percent},
    },
    reference::Relation,
    sketch::stats::share,
};

/// What is still broken and not put down to any column in `explained`. No column is in two findings.
pub fn detect(columns: &[ColumnPair<'_>], tried: &[Tried<'_>], explained: &[&str]) -> Vec<Finding> {
    let are_orders_proven = columns.iter().all(|column| column.load.reference.learned.loads >= FEWEST_LOADS_FOR_HABIT);
    let is_proven = |tried: &Tried<'_>| are_orders_proven || !matches!(tried.relation, Relation::Order { .. });
    let mut found: Vec<Finding> = Vec::new();
    for broken in tried.iter().filter(|tried| tried.is_broken() && is_proven(tried)) {
        let members = broken.relation.columns().into_iter().map(|original_name| member(columns, original_name));
        let Some(members) = members.collect::<Option<Vec<_>>>() else { continue };
        let has_finding = |column: &&ColumnPair<'_>| {
            explained.contains(&column.name) || found.iter().flat_map(Finding::columns).any(|name| name == column.name)
        };
        if !members.iter().any(has_finding) {
            found.push(finding(broken, &members));
        }
    }
    found
}

fn finding(Tried { relation, trial }: &Tried<'_>, members: &[&ColumnPair<'_>]) -> Finding {
    let (rows, of, part) = (count(trial.broken as u64), count(trial.rows as u64), share(trial.broken, trial.rows));
    let message = format!(
        "\"{relation}\" held in every approved load, and {rows} of {of} sampled rows ({}) break it",
        percent(part)
    );
    let finding =
        members[0].finding(Kind::RelationBroken, message).on_rows((part * members[0].now.rows() as f64) as u64);
    let related = members[1..].iter().map(|column| column.name.to_owned()).collect();
    Finding { related, rule: Some(relation.to_string()), ..finding }
}
