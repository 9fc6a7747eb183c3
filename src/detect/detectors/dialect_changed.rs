//! Catches a text file with another separator or another encoding.
//! Misfires on a feed that was never UTF-8, when its first character outside ASCII shows that.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{Describe, Detector, LoadPair, Proposal, Reference, Signal},
    model::{Aspect, Claim, Sentence},
    profile::SourceFormat,
};

pub struct DialectChanged;

/// The claim says all that there is to say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {}

impl Detector<LoadPair<'_>> for DialectChanged {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        let changed = |aspect: Aspect| {
            let from = accepted(load.reference, aspect).or_else(|| approved(load.reference, aspect))?;
            let to = shown_by(&load.now.source, aspect).filter(|&to| to != from && !load.now.columns.is_empty())?;
            Some(Signal::of_load(
                Claim::DialectChanged { aspect, from: from.to_owned(), to: to.to_owned() },
                Evidence {},
            ))
        };
        Proposal::of([Aspect::Separator, Aspect::Encoding].into_iter().filter_map(changed))
    }
}

/// One aspect of a file's dialect, where the file shows it.
fn shown_by(source: &SourceFormat, aspect: Aspect) -> Option<&str> {
    match aspect {
        Aspect::Separator => source.delimiter.as_deref(),
        Aspect::Encoding => source.encoding.as_deref().filter(|_| !source.ascii),
    }
}

/// What the latest accepted change made of the aspect.
fn accepted<'a>(reference: &Reference<'a>, wanted: Aspect) -> Option<&'a str> {
    reference.accepted.iter().rev().find_map(|accepted| match accepted.claim() {
        Claim::DialectChanged { aspect, to, .. } if *aspect == wanted => Some(to.as_str()),
        _ => None,
    })
}

/// The aspect in the latest approved load that shows it.
fn approved<'a>(reference: &'a Reference<'_>, aspect: Aspect) -> Option<&'a str> {
    let sources = || reference.past.iter().rev().filter(|past| past.approved).map(|past| &past.profile.source);
    // Plain ASCII was taken for UTF-8, and a loader will have been set up on that belief.
    let assumed = || sources().next()?.encoding.as_deref().filter(|_| aspect == Aspect::Encoding);
    sources().find_map(|source| shown_by(source, aspect)).or_else(assumed)
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let is_separator = matches!(signal.claim, Claim::DialectChanged { aspect: Aspect::Separator, .. });
        let (from, to) = signal.claim.sides();
        Sentence::new(format!(
            "the {} went from {from:?} to {to:?}",
            if is_separator { "separator" } else { "encoding" }
        ))
    }
}

#[cfg(test)]
mod tests;
