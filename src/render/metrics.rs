//! Prometheus' text format.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use crate::{
    model::{Report, Stamp, Verdict},
    scorecard::Scorecard,
    track::Change,
};

fn labels(pairs: &[(&str, &str)]) -> String {
    let pair = |(name, text): &(&str, &str)| {
        format!("{name}=\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(['\n', '\r'], "\\n"))
    };
    format!("{{{}}}", pairs.iter().map(pair).collect::<Vec<_>>().join(","))
}

fn gauge(name: &str, help: &str, samples: impl IntoIterator<Item = (String, i64)>) -> String {
    // One line for each set of labels; the highest value stands.
    let mut unique: BTreeMap<String, i64> = BTreeMap::new();
    for (labels, value) in samples {
        unique.entry(labels).and_modify(|known| *known = value.max(*known)).or_insert(value);
    }
    let lines: Vec<String> =
        unique.iter().map(|(labels, value)| format!("semdrift_{name}{labels} {value}\n")).collect();
    format!("# HELP semdrift_{name} {help}\n# TYPE semdrift_{name} gauge\n{}", lines.concat())
}

pub fn prometheus(
    latest: &[Report],
    changes: &[&Change],
    card: &Scorecard,
    unsent: usize,
    last_pass: Option<DateTime<Utc>>,
) -> String {
    // `instance` is Prometheus' own label.
    let place = |report: &Report| {
        labels(&[
            ("feed", report.feed.as_deref().unwrap_or("")),
            ("feed_instance", report.instance.as_deref().unwrap_or("")),
        ])
    };
    let read = || latest.iter().filter(|report| report.shape_hash.is_some());
    let level = |verdict: Verdict| [0, 3, 1, 2][verdict as usize];
    let waiting = |report: &Report| {
        let feed = report.feed.as_deref().unwrap_or("");
        (
            labels(&[("feed", feed)]),
            changes.iter().filter(|change| change.feed == feed && change.awaits_review()).count() as i64,
        )
    };
    let dated = |report: &Report| Some((place(report), report.date.as_ref()?.parse::<Stamp>().ok()?.seconds()));
    [
        gauge(
            "verdict",
            "The latest load: 0 pass, 1 warn, 2 stop, 3 no baseline.",
            latest.iter().map(|report| (place(report), level(report.verdict))),
        ),
        gauge("load_rows", "Rows in the latest load.", read().map(|report| (place(report), report.rows.cast_signed()))),
        gauge("load_timestamp_seconds", "The date of the latest load.", read().filter_map(dated)),
        gauge(
            "unreviewed_changes",
            "Changes of severity warn or stop that wait for a review.",
            latest.iter().map(waiting),
        ),
        gauge(
            "undeclared_changes",
            "Undeclared changes in this quarter.",
            card.vendors.iter().map(|s| (labels(&[("vendor", &s.vendor)]), s.undeclared.cast_signed())),
        ),
        gauge("unsent_messages", "Messages that wait in the outbox.", [(String::new(), unsent as i64)]),
        gauge(
            "last_pass_timestamp_seconds",
            "When the latest whole pass began.",
            last_pass.map(|at| (String::new(), at.timestamp())),
        ),
    ]
    .concat()
}
