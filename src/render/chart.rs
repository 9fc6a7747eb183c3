//! Charts over time, as SVG paths on a grid of 1000 by 100. Labels are left to the page, so that
//! they keep their size on a phone and pass through its escaping.

use serde::Serialize;

use super::history::ColumnMetrics;
use crate::{
    model::{
        Severity, Stamp,
        wording::{clipped, count, number, percent, rounded},
    },
    sketch::stats::{highest, lowest},
    track::Change,
};

const MOST_SHARES: usize = 7;

/// One load's size.
pub struct Volume {
    pub stamp: Stamp,
    pub rows: u64,
    /// The range that would have passed.
    pub expected: Option<(f64, f64)>,
}

#[derive(Debug, Serialize)]
pub struct Shape {
    pub class: String,
    pub path: String,
    /// Its entry in the legend.
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Marker {
    /// In percent of the width.
    pub x: f64,
    pub id: i64,
    pub severity: Severity,
    pub label: String,
}

#[derive(Debug, Serialize)]
pub struct Chart {
    pub title: &'static str,
    pub top: String,
    pub bottom: String,
    pub start: String,
    pub end: String,
    pub shapes: Vec<Shape>,
    pub markers: Vec<Marker>,
}

/// The loads along the bottom of a chart, and the changes among them.
pub struct Timeline {
    stamps: Vec<Stamp>,
    markers: Vec<Marker>,
}

struct Scale<'a> {
    timeline: &'a Timeline,
    low: f64,
    high: f64,
}

impl Scale<'_> {
    fn point(&self, at: usize, value: f64) -> String {
        let y = 98.0 - 96.0 * ((value - self.low) / (self.high - self.low).max(1e-12)).clamp(0.0, 1.0);
        format!("{:.1},{y:.1}", 10.0 * self.timeline.x(self.timeline.stamps[at]))
    }

    /// The runs of loads that have a value.
    fn runs<T: Copy>(values: impl Iterator<Item = Option<T>>) -> Vec<Vec<(usize, T)>> {
        let numbered: Vec<(usize, T)> = values.enumerate().filter_map(|(at, value)| Some((at, value?))).collect();
        numbered.chunk_by(|a, b| a.0 + 1 == b.0).map(<[_]>::to_vec).collect()
    }

    fn line(&self, label: &str, values: impl Iterator<Item = Option<f64>>) -> Shape {
        let run = |run: Vec<(usize, f64)>| {
            format!("M{}h0.01", run.iter().map(|&(at, value)| self.point(at, value)).collect::<Vec<_>>().join(" "))
        };
        Shape {
            class: "line".to_owned(),
            path: Self::runs(values).into_iter().map(run).collect(),
            label: Some(label.to_owned()),
        }
    }

    fn band(&self, class: &str, label: &str, ranges: impl Iterator<Item = Option<(f64, f64)>>) -> Shape {
        let run = |run: Vec<(usize, (f64, f64))>| {
            let (there, back) = (
                run.iter().map(|&(at, range)| self.point(at, range.1)),
                run.iter().rev().map(|&(at, range)| self.point(at, range.0)),
            );
            format!("M{}Z", there.chain(back).collect::<Vec<_>>().join(" "))
        };
        let path: String = Self::runs(ranges).into_iter().map(run).collect();
        Shape { class: class.to_owned(), label: Some(label.to_owned()).filter(|_| !path.is_empty()), path }
    }

    fn chart(&self, title: &'static str, spell: fn(f64) -> String, shapes: Vec<Shape>) -> Chart {
        let [start, end] = [self.timeline.stamps.first(), self.timeline.stamps.last()]
            .map(|stamp| stamp.map(|stamp| stamp.date().to_string()).unwrap_or_default());
        Chart {
            title,
            top: spell(self.high),
            bottom: spell(self.low),
            start,
            end,
            shapes,
            markers: self.timeline.markers.clone(),
        }
    }
}

impl Timeline {
    pub fn of<'a>(stamps: Vec<Stamp>, changes: impl IntoIterator<Item = &'a Change>, instance: &str) -> Self {
        let mut timeline = Self { stamps, markers: Vec::new() };
        let marker = |change: &Change| {
            let first = change.episodes.iter().find(|episode| episode.instance == instance)?.first;
            let label = format!("{first}: {}", change.summary);
            (Some(&first) >= timeline.stamps.first()).then(|| Marker {
                x: rounded(timeline.x(first).min(100.0), 4),
                id: change.id,
                severity: change.severity,
                label,
            })
        };
        timeline.markers = changes.into_iter().filter_map(marker).collect();
        timeline
    }

    fn x(&self, stamp: Stamp) -> f64 {
        let [first, last] =
            [self.stamps.first(), self.stamps.last()].map(|stamp| stamp.map_or(0, |stamp| stamp.seconds()));
        if last > first { 100.0 * (stamp.seconds() - first) as f64 / (last - first) as f64 } else { 50.0 }
    }

    /// Rows per load, over the range that would have passed.
    pub fn volume(&self, loads: &[Volume]) -> Chart {
        let rows = || loads.iter().map(|load| load.rows as f64);
        let scale = Scale { timeline: self, low: 0.0, high: rounded(highest(rows()).max(1.0) * 1.25, 2) };
        let shapes = vec![
            scale.band("expected", "expected", loads.iter().map(|load| load.expected)),
            scale.line("rows", rows().map(Some)),
        ];
        scale.chart("Rows per load", |rows| count(rows as u64), shapes)
    }

    /// `approved` marks the loads up to the baseline's end, whose range is what is expected.
    pub fn null_rate(&self, column: &[Option<&ColumnMetrics>], approved: &[bool]) -> Option<Chart> {
        let rates = || column.iter().map(|metrics| metrics.map(|metrics| metrics.null_rate));
        let most = Some(highest(rates().flatten())).filter(|&most| most > 0.0)?;
        let scale = Scale { timeline: self, low: 0.0, high: rounded(most * 1.2, 2).min(1.0) };
        let expected =
            range_of(rates().zip(approved).filter(|load| *load.1).filter_map(|load| load.0).map(|rate| (rate, rate)));
        Some(scale.chart(
            "Null rate",
            percent,
            vec![scale.band("expected", "baseline", column.iter().map(|_| expected)), scale.line("null", rates())],
        ))
    }

    pub fn range(&self, column: &[Option<&ColumnMetrics>], approved: &[bool]) -> Option<Chart> {
        let bulks = || column.iter().map(|metrics| metrics.and_then(|metrics| metrics.bulk));
        let (low, high) = range_of(bulks().flatten())?;
        let scale = Scale {
            timeline: self,
            low: rounded(if low > 0.0 && low < 0.5 * high { 0.0 } else { low }, 3),
            high: rounded(high + 0.08 * (high - low), 3),
        };
        let expected = range_of(bulks().zip(approved).filter(|load| *load.1).filter_map(|load| load.0));
        let medians = column.iter().map(|metrics| metrics.and_then(|metrics| metrics.median));
        let shapes = vec![
            scale.band("expected", "baseline", column.iter().map(|_| expected)),
            scale.band("bulk", "middle 90%", bulks()),
            scale.line("median", medians),
        ];
        Some(scale.chart("Range", number, shapes))
    }

    /// The codes that ever had the largest share, stacked. Those outside `approved` are marked as new.
    pub fn shares(&self, column: &[Option<&ColumnMetrics>], is_approved: impl Fn(&str) -> bool) -> Option<Chart> {
        let mut codes: Vec<(&str, f64)> = column
            .iter()
            .flatten()
            .flat_map(|metrics| &metrics.shares)
            .map(|(code, share)| (code.as_str(), *share))
            .collect();
        codes.sort_by(|a, b| a.0.cmp(b.0).then(b.1.total_cmp(&a.1)));
        codes.dedup_by_key(|code| code.0);
        codes.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (scale, mut floors) = (Scale { timeline: self, low: 0.0, high: 1.0 }, vec![0.0; column.len()]);
        let layer = |(at, (code, _)): (usize, &(&str, f64))| {
            let ranges = column.iter().zip(&mut floors).map(|(metrics, floor)| {
                let share =
                    metrics.filter(|metrics| !metrics.shares.is_empty())?.shares.get(*code).copied().unwrap_or(0.0);
                *floor += share;
                Some((*floor - share, *floor))
            });
            scale.band(
                &format!("c{at}"),
                &format!("{}{}", clipped(code, 24), if is_approved(code) { "" } else { " (new)" }),
                ranges,
            )
        };
        let shapes: Vec<Shape> = codes.iter().take(MOST_SHARES).enumerate().map(layer).collect();
        (!shapes.is_empty()).then(|| scale.chart("Code shares", percent, shapes))
    }
}

fn range_of(ranges: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    let (lows, highs): (Vec<f64>, Vec<f64>) = ranges.unzip();
    (!lows.is_empty()).then(|| (lowest(lows), highest(highs)))
}
