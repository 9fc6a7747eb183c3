//! A new version of a contract against all earlier ones, and how to make a major change without breaking a reader.

use serde::Serialize;

use super::{
    Contract,
    diff::{Comparison, Grade, compare, numbers},
};
use crate::model::wording::list;

/// A step names this many of its columns.
const COLUMNS_NAMED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Compatibility {
    /// Data that was written under the old versions meets the new one
    Backward,
    /// Readers that were built on the old versions can take the new data
    Forward,
    /// Both
    Full,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evolution {
    /// Against the latest of the earlier versions. Its verdicts are true only where they hold against all of them.
    #[serde(flatten)]
    pub overall: Comparison,
    /// Against each, oldest first.
    pub comparisons: Vec<Comparison>,
    /// Empty unless a difference is major.
    pub safe_path: Vec<String>,
}

fn safe_path(comparisons: &[Comparison]) -> Vec<String> {
    let major = comparisons.iter().flat_map(|comparison| &comparison.differences);
    let (mut old, mut new) = (Vec::new(), Vec::new());
    let major = major.filter(|difference| difference.grade == Grade::Major);
    let is_of_columns = major.clone().any(|difference| difference.column.is_some());
    for difference in major.filter(|difference| difference.column.is_some() == is_of_columns) {
        let table = || difference.table.as_ref().map(|table| format!("the table {table}"));
        let name = difference.column.clone().or_else(table).unwrap_or_else(|| "the present export".to_owned());
        if !old.contains(&name) {
            new.push(difference.renamed_to.clone().unwrap_or_else(|| format!("what replaces {name}")));
            old.push(name);
        }
    }
    if old.is_empty() {
        return Vec::new();
    }
    let (old, new) = (list(old, COLUMNS_NAMED), list(new, COLUMNS_NAMED));
    vec![
        format!("In a minor version, add {new}. Use no name that an earlier version had."),
        "Then write both, the old and the new, in every load.".to_owned(),
        format!("Then move the readers off {old}."),
        format!("Last, in a major version, drop {old}."),
    ]
}

impl Evolution {
    /// None where there is no earlier version.
    pub fn of(earlier: &[&Contract], new: &Contract) -> Result<Option<Self>, String> {
        let mut comparisons: Vec<Comparison> = earlier.iter().map(|old| compare(old, new)).collect::<Result<_, _>>()?;
        comparisons.sort_by_key(|comparison| numbers(&comparison.old_version).ok());
        let all = |holds: fn(&Comparison) -> bool| comparisons.iter().all(holds);
        let overall = comparisons.last().map(|latest| Comparison {
            sufficient: all(|comparison| comparison.sufficient),
            backward: all(|comparison| comparison.backward),
            forward: all(|comparison| comparison.forward),
            full: all(|comparison| comparison.full),
            ..latest.clone()
        });
        // A break that an earlier major version made is behind the readers. A name that comes back otherwise is not.
        let is_new_break = |comparison: &&Comparison| {
            overall.as_ref().is_some_and(|latest| latest.old_version == comparison.old_version)
        };
        let mut breaks: Vec<Comparison> = comparisons.iter().filter(is_new_break).cloned().collect();
        for comparison in comparisons.iter().filter(|comparison| !is_new_break(comparison)) {
            let mut comparison = comparison.clone();
            let latest = overall.iter().flat_map(|latest| &latest.differences);
            comparison
                .differences
                .retain(|old| latest.clone().any(|new| (&new.table, &new.column) == (&old.table, &old.column)));
            breaks.push(comparison);
        }
        Ok(overall.map(|overall| Self { overall, safe_path: safe_path(&breaks), comparisons }))
    }

    pub fn is(&self, compatibility: Compatibility) -> bool {
        [self.overall.backward, self.overall.forward, self.overall.full][compatibility as usize]
    }
}
