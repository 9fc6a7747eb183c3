//! Catches a text file with another separator or another encoding.
//! Misfires on a feed that was never UTF-8, when its first character outside ASCII shows that.

use crate::{
    model::{Finding, Kind},
    profile::Source,
    reference::Reference,
};

/// Reads one aspect of a file's dialect, where the file shows it.
type Aspect = fn(&Source) -> Option<&str>;

pub fn detect(source: &Source, reference: &Reference<'_>) -> Vec<Finding> {
    let aspects: [(&str, Aspect); 2] = [
        ("separator", |source| source.delimiter.as_deref()),
        ("encoding", |source| source.encoding.as_deref().filter(|_| !source.ascii)),
    ];
    let changed = |(aspect, read): (&str, Aspect)| {
        let old = accepted(reference, aspect).or_else(|| approved(reference, aspect, read))?;
        read(source).filter(|&new| new != old).map(|new| finding(aspect, old, new))
    };
    aspects.into_iter().filter_map(changed).collect()
}

/// What the latest accepted change made of the aspect.
fn accepted<'a>(reference: &Reference<'a>, aspect: &str) -> Option<&'a str> {
    let lead = format!("the {aspect} ");
    let mut findings = reference.accepted.iter().map(|accepted| &accepted.finding);
    findings.rfind(|finding| finding.kind == Kind::DialectChanged && finding.message.starts_with(&lead))?.to.as_deref()
}

/// The aspect in the latest approved load that shows it.
fn approved<'a>(reference: &'a Reference<'_>, aspect: &str, read: Aspect) -> Option<&'a str> {
    let sources = || reference.past.iter().rev().filter(|past| past.approved).map(|past| &past.profile.source);
    // Plain ASCII was taken for UTF-8, and a loader will have been set up on that belief.
    let assumed = || sources().next()?.encoding.as_deref().filter(|_| aspect == "encoding");
    sources().find_map(read).or_else(assumed)
}

fn finding(aspect: &str, old: &str, new: &str) -> Finding {
    Finding::of_load(Kind::DialectChanged, format!("the {aspect} went from {old:?} to {new:?}")).was(old).became(new)
}
