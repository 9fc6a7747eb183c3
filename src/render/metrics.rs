//! The gauges that `/metrics` serves, in Prometheus' text format.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use prometheus::{
    TextEncoder,
    proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType},
};

use crate::{
    model::{Report, Stamp, Verdict, to_utc},
    scorecard::Scorecard,
};

/// How one feed stands.
pub struct FeedGauges<'a> {
    pub name: &'a str,
    pub latest: Vec<Report>,
    /// The latest pass could read all that it had to.
    pub is_watched: bool,
    pub unjudged: usize,
    pub unreviewed: usize,
    /// None for a feed that has never gone through `gate`.
    pub gate: Option<GateGauges>,
}

/// What waits in the files of a feed's gate.
pub struct GateGauges {
    pub rejects: u64,
    pub rejects_last_day: u64,
    pub rejects_bytes: u64,
    pub held_bytes: u64,
}

/// The name and the value of each label of one sample.
type Labels<'a> = Vec<(&'static str, &'a str)>;

fn sample((labels, value): (Labels<'_>, i64)) -> Metric {
    let label = |(name, text): (&str, &str)| {
        let mut label = LabelPair::default();
        label.set_name(name.to_owned());
        // The text format has no escape for a carriage return.
        label.set_value(text.replace('\r', "\n"));
        label
    };
    let mut gauge = Gauge::default();
    gauge.set_value(value as f64);
    let mut sample = Metric::from_gauge(gauge);
    sample.set_label(labels.into_iter().map(label).collect());
    sample
}

/// Where several samples have the same labels, the highest is kept.
///
/// The crate's `GaugeVec` will not do: it joins the labels' values to tell samples apart, and so
/// confuses the feed `ab` with the instance `b` of the feed `a`.
fn gauge<'a>(name: &str, help: &str, samples: impl IntoIterator<Item = (Labels<'a>, i64)>) -> MetricFamily {
    let mut highest: BTreeMap<Labels<'a>, i64> = BTreeMap::new();
    for (labels, value) in samples {
        highest.entry(labels).and_modify(|known| *known = value.max(*known)).or_insert(value);
    }
    let mut family = MetricFamily::default();
    family.set_name(format!("semdrift_{name}"));
    family.set_help(help.to_owned());
    family.set_field_type(MetricType::GAUGE);
    family.set_metric(highest.into_iter().map(sample).collect());
    family
}

fn encode(gauges: impl IntoIterator<Item = MetricFamily>) -> String {
    let filled: Vec<MetricFamily> = gauges.into_iter().filter(|gauge| !gauge.get_metric().is_empty()).collect();
    TextEncoder::new().encode_to_string(&filled).expect("each gauge has a name and a sample")
}

/// The second label is not called `instance`, since Prometheus sets that one itself.
fn feed_and_instance(report: &Report) -> Labels<'_> {
    vec![("feed", report.feed.as_deref().unwrap_or("")), ("feed_instance", report.instance.as_deref().unwrap_or(""))]
}

/// A load that is dated beyond `horizon` only shows in the verdict, since it would make its feed look fresh.
pub fn prometheus(
    feeds: &[FeedGauges<'_>],
    zone: Tz,
    horizon: Stamp,
    card: &Scorecard,
    unsent: usize,
    last_pass: Option<DateTime<Utc>>,
) -> String {
    let latest = || feeds.iter().flat_map(|feed| &feed.latest);
    let date = |report: &Report| report.date.as_ref()?.parse::<Stamp>().ok().filter(|&date| date <= horizon);
    let readable = || latest().filter(|report| report.shape_hash.is_some() && date(report).is_some());
    let level = |verdict: Verdict| [0, 3, 1, 2][verdict as usize];
    let seconds = |report: &Report| Some(to_utc(date(report)?.time(), zone).timestamp());
    let without_loads = feeds.iter().filter(|feed| feed.latest.is_empty());
    let without_loads =
        without_loads.map(|feed| (vec![("feed", feed.name), ("feed_instance", "")], level(Verdict::NoBaseline)));
    let of_feeds = |value: fn(&FeedGauges<'_>) -> usize| {
        feeds.iter().map(move |feed| (vec![("feed", feed.name)], value(feed) as i64))
    };
    let of_gates = |value: fn(&GateGauges) -> u64| {
        feeds.iter().filter_map(move |feed| Some((vec![("feed", feed.name)], value(feed.gate.as_ref()?).cast_signed())))
    };
    encode([
        gauge(
            "verdict",
            "The latest load: 0 pass, 1 warn, 2 stop, 3 no baseline.",
            latest().map(|report| (feed_and_instance(report), level(report.verdict))).chain(without_loads),
        ),
        gauge(
            "feed_up",
            "1 if the latest pass could read the feed, and else 0.",
            of_feeds(|feed| feed.is_watched.into()),
        ),
        gauge("unjudged_loads", "Loads that are there and have not been judged.", of_feeds(|feed| feed.unjudged)),
        gauge(
            "load_rows",
            "Rows in the latest load.",
            readable().map(|report| (feed_and_instance(report), report.rows.cast_signed())),
        ),
        gauge(
            "load_timestamp_seconds",
            "The date of the latest load.",
            readable().filter_map(|report| Some((feed_and_instance(report), seconds(report)?))),
        ),
        gauge(
            "unreviewed_changes",
            "Changes of severity warn or stop that wait for a review.",
            of_feeds(|feed| feed.unreviewed),
        ),
        gauge(
            "undeclared_changes",
            "Undeclared changes in this quarter.",
            card.vendors.iter().map(|score| (vec![("vendor", score.vendor.as_str())], score.undeclared.cast_signed())),
        ),
        gauge("rejects", "Records in the gate's rejects files.", of_gates(|gate| gate.rejects)),
        gauge(
            "rejects_last_day",
            "Those of them that came in the last 24 hours.",
            of_gates(|gate| gate.rejects_last_day),
        ),
        gauge("rejects_bytes", "The size of the gate's rejects files.", of_gates(|gate| gate.rejects_bytes)),
        gauge("held_bytes", "Input that a gate took and did not judge.", of_gates(|gate| gate.held_bytes)),
        gauge("unsent_messages", "Messages that wait in the outbox.", [(Labels::new(), unsent as i64)]),
        gauge(
            "last_pass_timestamp_seconds",
            "When the latest whole pass began.",
            last_pass.map(|at| (Labels::new(), at.timestamp())),
        ),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_set_of_labels_is_one_escaped_line() {
        let rows = |feed, instance, rows| (vec![("feed", feed), ("feed_instance", instance)], rows);
        let samples = [rows("ab", "", 1_800_000_000), rows("a", "b", 2), rows("a", "b", 1), rows("c", "\"\\\r", 0)];
        let lines = [
            "# HELP semdrift_rows Rows.",
            "# TYPE semdrift_rows gauge",
            r#"semdrift_rows{feed="a",feed_instance="b"} 2"#,
            r#"semdrift_rows{feed="ab",feed_instance=""} 1800000000"#,
            r#"semdrift_rows{feed="c",feed_instance="\"\\\n"} 0"#,
        ];
        assert_eq!(encode([gauge("rows", "Rows.", samples), gauge("none", "None.", [])]), lines.join("\n") + "\n");
    }
}
