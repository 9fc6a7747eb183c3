//! From a bucket's keys to files. A key is any text, and not every one is a file.

use std::collections::BTreeSet;

use object_store::path::Path;

use super::listing::Object;
use crate::{
    model::wording::printable,
    source::{Part, shared::Files},
};

/// Whether a request for this key asks for this key, and not for what a URL makes of it.
fn is_addressable(key: &str) -> bool {
    Path::parse(key).is_ok_and(|path| path.as_ref() == key)
}

/// The files among the objects below `prefix`, with a remark for each object that cannot be one.
pub fn files(bucket: &str, prefix: &str, objects: Vec<Object>) -> Files {
    let (mut parts, mut markers, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    for Object { key, size, last_modified } in objects {
        let Some(name) = key.strip_prefix(prefix).filter(|name| !name.is_empty()) else { continue };
        let url = format!("{bucket}/{key}");
        if is_addressable(&key) {
            parts.push(Part { name: name.to_owned(), location: url.into(), bytes: size, modified: last_modified });
        } else if key.strip_suffix('/').is_some_and(is_addressable) {
            markers.push((name.trim_end_matches('/').to_owned(), url));
        } else {
            remarks.push(format!(
                "{} is not checked, since its key has an empty segment, a `.` or `..`, or a control character",
                printable(&url)
            ));
        }
    }
    let folders: BTreeSet<String> =
        parts.iter().flat_map(|part| part.name.match_indices('/').map(|(at, _)| part.name[..at].to_owned())).collect();
    // Some tools stand in for a folder with an object of its name, without the slash.
    parts.retain(|part| !folders.contains(&part.name));
    markers.retain(|(name, _)| !folders.contains(name));
    Files { parts, remarks, empty_folders: markers }
}
