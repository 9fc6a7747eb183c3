//! A change in one line, for a reader who knows the business and not the tool.

use std::{borrow::Cow, collections::BTreeSet};

use super::Change;
use crate::{
    detect::{Signal, TrackedFinding},
    model::{
        Direction, Kind,
        wording::{list, number, value},
    },
    reference::in_words,
};

/// The line names this many columns.
const COLUMNS_SHOWN: usize = 4;
/// It names fewer renames or recodes, since each has two sides.
const PAIRS_SHOWN: usize = 3;

/// The old and the new value, as a sentence spells them.
fn sides(signal: &Signal) -> (String, String) {
    let spelled = |side: Option<Cow<'_, str>>| value(side.as_deref().unwrap_or("a withheld value")).into_owned();
    (spelled(signal.claim.was()), spelled(signal.claim.became()))
}

fn capitalised(sentence: &str) -> String {
    let mut letters = sentence.chars();
    letters.next().map(|initial| initial.to_uppercase().chain(letters).collect()).unwrap_or_default()
}

/// What it did, and to which rows. Changes that were merged say each their own.
pub fn in_plain_words(change: &Change) -> String {
    let mut findings = change.findings();
    let lead = findings[0].change;
    findings.sort_by_key(|finding| (finding.change != lead, finding.change));
    let line = |of_one: &[&TrackedFinding]| {
        let signals: Vec<&Signal> = of_one.iter().map(|finding| &finding.signal).collect();
        let segment = signals[0]
            .scope
            .segment
            .as_ref()
            .filter(|_| signals.iter().all(|other| other.scope.segment == signals[0].scope.segment));
        what_happened(change, &signals) + &segment.map(|segment| format!(", where {segment}")).unwrap_or_default()
    };
    findings.chunk_by(|a, b| a.change == b.change).map(line).collect::<Vec<_>>().join("; ")
}

/// A kind that has no line of its own here goes by its finding's message.
fn what_happened(change: &Change, signals: &[&Signal]) -> String {
    let first = signals[0];
    let alike = || signals.iter().copied().filter(|signal| signal.kind() == first.kind());
    let columns = list(alike().flat_map(Signal::columns).collect::<BTreeSet<_>>(), COLUMNS_SHOWN);
    let pairs = |verb: &str| list(alike().map(sides).map(|(from, to)| format!("{from} {verb} {to}")), PAIRS_SHOWN);
    let (from, to) = sides(first);
    let noun = if alike().count() == 1 { "column" } else { "columns" };
    match first.kind() {
        Kind::ColumnAdded => format!("Added the {noun} {columns}"),
        Kind::ColumnDropped => format!("Removed the {noun} {columns}"),
        Kind::ColumnRenamed => format!("Renamed {}", pairs("to")),
        Kind::ColumnsReordered => "Changed the order of the columns".to_owned(),
        Kind::TypeChanged => format!("Changed the type of {columns} from {from} to {to}"),
        Kind::CategoryRecoded => format!("In {columns}, {}", pairs("became")),
        Kind::CategoryAppeared => format!("In {columns}, began to send the new code {to}"),
        Kind::CategoryVanished => format!("In {columns}, stopped sending the code {from}"),
        Kind::CategoriesSwapped => format!("In {columns}, swapped the codes {from} and {to}"),
        Kind::ColumnsSwapped => format!("Swapped the contents of {columns}"),
        Kind::Placeholder => format!("In {columns}, sent {to} in place of real values"),
        Kind::TextTruncated => format!("Cut the text in {columns} at {to} characters"),
        Kind::TimeShifted => {
            let hours = first.claim.fields().hours.unwrap_or(0.0);
            let (noun, way) =
                (if hours.abs() == 1.0 { "hour" } else { "hours" }, if hours > 0.0 { "later" } else { "earlier" });
            format!("Made the times in {columns} {} {noun} {way}", number(hours.abs()))
        }
        Kind::RelationBroken => {
            format!("Broke the rule that {}", in_words(first.claim.fields().rule.unwrap_or_default()))
        }
        Kind::NullRate if first.goes(Kind::NullRate, Direction::Up) => {
            format!("Left {columns} empty on many more rows than before")
        }
        Kind::NullRate => format!("Filled {columns} on the rows that used to have none"),
        Kind::Reported => first.sentence().to_string(),
        Kind::ScaleChanged => format!("{columns} {}", first.bare_sentence().into_headline()),
        Kind::Late if change.episodes.len() == 1 => format!("The load for {} did not come on time", change.first_seen),
        Kind::Late => format!(
            "{} loads did not come on time, from {} to {}",
            change.episodes.len(),
            change.first_seen,
            change.last_seen
        ),
        Kind::HistoryRestated => format!("Rewrote {columns} on rows that had been delivered"),
        Kind::ColumnRedefined => format!("Changed the definition of {columns}"),
        Kind::LinkBroken => {
            let target = first.claim.fields().rule.unwrap_or_default();
            match first.rekeyed_feed() {
                Some(feed) => format!("{columns} no longer matches {target}, since {feed} took new keys"),
                None => format!("Sent values of {columns} that {target} does not have"),
            }
        }
        Kind::WindowChanged => format!("Changed the export's window from {from} days to {to}"),
        Kind::RowCap => format!("Cut the export at {to} rows"),
        Kind::Resent => format!("Sent an old file again: {}", first.sentence()),
        _ if first.column.is_some() => format!("In {columns}, {}", first.bare_sentence()),
        _ => capitalised(&first.bare_sentence().to_string()),
    }
}
