//! The findings between two loads, with the first as the whole baseline.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::privacy::PersonalColumns;
use crate::{
    detect,
    model::{FeedRules, Report, Result},
    profile::{Key, Options, Profile},
};

/// `read` profiles a file. The old load says how to read the new one, and which of its columns are personal.
pub fn diff(
    old: &Path,
    new: &Path,
    key: &[String],
    read: impl Fn(&Path, Options) -> Result<Profile>,
) -> Result<Report> {
    let old_key = if key.is_empty() { Key::Guess } else { Key::Required(key.to_vec()) };
    let old = Arc::new(read(old, Options { key: old_key, ..Options::default() })?);
    let new_key = Key::Known(old.key.iter().map(|name| vec![name.clone()]).collect());
    let mut new = read(new, Options { key: new_key, hints: old.spellings(), ..Options::default() })?;
    PersonalColumns { earlier: vec![Arc::clone(&old)] }.apply(&mut new, &BTreeMap::new());
    Ok(detect::diff(old, &new, &FeedRules { key: key.to_vec(), ..FeedRules::default() }))
}
