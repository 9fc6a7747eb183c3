//! The findings of one load, as they are gathered: each once, with its key and the feed's own severity.

use super::{EpisodeKey, Signal, TrackedFinding};
use crate::{
    model::{Class, FeedRules, Skipped, Stamp},
    profile::Profile,
    reference::Renames,
};

#[derive(Debug, Default)]
pub struct Outcome {
    pub findings: Vec<TrackedFinding>,
    /// The keys of open episodes that this load does not judge.
    pub undecided: Vec<EpisodeKey>,
    pub skipped: Vec<Skipped>,
    pub renames: Renames,
}

/// The note for a load whose cells are not looked at.
pub fn columns_not_judged(why: &str) -> Skipped {
    Skipped::new(None, format!("the columns were not judged: {why}"))
}

/// What the reader had to guess about a load, as things that are not known to be right.
pub fn guesses(load: &Profile) -> Vec<Skipped> {
    let doubts =
        load.columns.iter().filter_map(|column| Some(Skipped::new(Some(&column.name), column.doubt.as_ref()?)));
    load.source.notes.iter().map(|note| Skipped::new(None, note)).chain(doubts).collect()
}

impl Outcome {
    fn original_names(&self, signal: &Signal) -> Vec<String> {
        match signal.claim.fields().original_name {
            Some(original_name) => vec![original_name.to_owned()],
            None => signal.columns().map(|name| self.renames.original_of(name).to_owned()).collect(),
        }
    }

    pub fn key_of(&self, signal: &Signal) -> EpisodeKey {
        EpisodeKey::of(signal, self.original_names(signal).first().map(String::as_str))
    }

    /// Makes a finding of a signal, unless the feed has switched its kind off.
    pub fn add(&mut self, signal: Signal, rules: &FeedRules, stamp: Stamp) {
        self.add_keyed(self.key_of(&signal), signal, rules, stamp);
    }

    /// As `add`, for a signal whose episode is already known.
    pub fn add_keyed(&mut self, key: EpisodeKey, signal: Signal, rules: &FeedRules, stamp: Stamp) {
        let original_names = self.original_names(&signal);
        let names: Vec<&str> = signal.column.iter().chain(original_names.first()).map(String::as_str).collect();
        let Some(severity) = rules.severity_of(signal.kind(), signal.severity, &names) else { return };
        if self.findings.iter().all(|finding| finding.key != key) {
            // Whether it holds goes by the detector's severity, and not by the feed's.
            let mut finding = TrackedFinding::opening(key, original_names, signal, stamp);
            finding.signal.severity = severity;
            self.findings.push(finding);
        }
    }

    /// Keeps open every episode but those of delivery, for a load whose cells are not judged.
    pub fn leave_open(&mut self, open: &[&TrackedFinding]) {
        let is_unjudged = |open: &&&TrackedFinding| {
            open.class() != Class::Delivery && self.findings.iter().all(|finding| finding.key != open.key)
        };
        self.undecided.extend(open.iter().filter(is_unjudged).map(|open| open.key.clone()));
    }
}
