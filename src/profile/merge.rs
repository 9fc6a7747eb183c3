//! Joining the profiles of one load's parts. Counts stay exact; sketches stay within their error.

use std::collections::BTreeSet;

use super::{
    load::Profile,
    options::{Key, Options},
    profiler::Profiler,
    source_format::SourceFormat,
};
use crate::model::{Error, Result, wording::list};

/// Merges named parts, in the order given.
pub fn merge(parts: &[(String, &Profile)]) -> Result<Profile> {
    // An empty JSON or Spark part may know no columns at all.
    let first_with_columns = parts.iter().find(|(_, part)| !part.columns.is_empty()).or(parts.first());
    let (first_name, first) = first_with_columns.ok_or_else(|| Error::invalid("there is no profile to merge"))?;
    let mut part_ids = BTreeSet::new();
    let options =
        Options { key: Key::Known(first.key.iter().map(|name| vec![name.clone()]).collect()), ..Options::default() };
    let mut whole = Profiler::new(options, None);
    for (name, part) in parts {
        let refuse = |cause: String| Err(Error::invalid(format!("cannot merge {name}: {cause}")));
        let by_name = first.source.is_unordered() && part.source.is_unordered();
        if !by_name && !part.columns.is_empty() && !part.names().eq(first.names()) {
            let (theirs, ours) = (list(part.names(), 12), list(first.names(), 12));
            return refuse(format!("it has another shape, with the columns {theirs} where {first_name} has {ours}"));
        }
        if part.rows > 0 && part.key != first.key {
            return refuse(format!(
                "it is sampled by another key than {first_name}; profile every part with the same --key"
            ));
        }
        if part.rows > 0 && part.sample().len() == 0 {
            return refuse("its row sample is damaged".to_owned());
        }
        if !part.part_ids().into_iter().all(|id| part_ids.insert(id)) {
            return refuse("it holds a part that was already given, which would count twice; if two parts really have the same rows, profile each with its own --part".to_owned());
        }
        for column in part.names() {
            if !whole.names().iter().any(|known| known == column) {
                whole.add_column(column);
            }
        }
    }
    parts.iter().for_each(|(_, part)| whole.absorb(part));
    let mut source = None;
    for part in [*first]
        .into_iter()
        .chain(parts.iter().map(|part| part.1).filter(|part| !std::ptr::eq(*part, *first) && !part.columns.is_empty()))
    {
        SourceFormat::join(&mut source, part.source.clone());
    }
    Ok(Profile { parts: part_ids.into_iter().collect(), ..whole.finish(source.unwrap_or_default())? })
}
