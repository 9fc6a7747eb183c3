//! All detectors of a file's shape: its columns' names, their order, and its dialect.

use super::detectors::{column_names, columns_reordered, dialect_changed};
use crate::{
    model::Finding,
    profile::Profile,
    reference::{Reference, Renames},
};

/// A finding about one column comes with that column's original name.
pub fn detect(now: &Profile, reference: &Reference<'_>, renames: &Renames) -> Vec<(Finding, Option<String>)> {
    let of_columns = column_names::detect(now, reference, renames);
    let of_file = columns_reordered::detect(now, reference, renames)
        .into_iter()
        .chain(dialect_changed::detect(&now.source, reference));
    let named = of_columns.into_iter().map(|(finding, original_name)| (finding, Some(original_name)));
    named.chain(of_file.map(|finding| (finding, None))).collect()
}
