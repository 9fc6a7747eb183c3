//! Charts over time, as SVG paths on a grid of 10,000 by 1,000. Labels are left to the page, so that
//! they keep their size on a phone and pass through its escaping.

use std::{collections::BTreeMap, fmt::Write};

use serde::Serialize;

use super::history::ColumnMetrics;
use crate::{
    model::{
        Severity, Stamp,
        wording::{clipped, count, counted, number, percent, rounded},
    },
    sketch::stats::{highest, lowest},
    track::Change,
};

/// No more colours than these can be told apart. Further codes share one layer, and each has its column in the table.
const MOST_LAYERS: usize = 12;
/// So many of them go to codes that a change is about, however rare.
const MOST_CHANGED_CODES: usize = 8;
/// The table has room for the codes of a list, and not for all that a column has ever held.
const MOST_CODES_IN_TABLE: usize = 80;
const LONGEST_LABEL: usize = 24;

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

/// What one load's place on a chart says.
#[derive(Debug, Serialize)]
pub struct Readout {
    /// In percent of the chart's.
    width: String,
    text: String,
    /// Its row of the table, as HTML. It has only a date and numbers.
    row: String,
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
    pub headings: Vec<String>,
    pub readouts: Vec<Readout>,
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
        // Whole numbers are fine enough, and far quicker to write.
        format!("{},{}", (100.0 * self.timeline.x(self.timeline.stamps[at])).round() as i32, (10.0 * y).round() as i32)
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
            headings: Vec::new(),
            readouts: Vec::new(),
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

    /// Gives a chart its table and its readouts. `figures` has a load's cells, of which the first `read_out` are read out.
    fn tabled(
        &self,
        chart: Chart,
        headings: &[&str],
        read_out: usize,
        figures: impl Fn(usize) -> Vec<Option<String>>,
    ) -> Chart {
        let border = |at: usize| match at {
            0 => 0.0,
            _ if at == self.stamps.len() => 100.0,
            _ => f64::midpoint(self.x(self.stamps[at - 1]), self.x(self.stamps[at])),
        };
        let labels: Vec<String> =
            headings.iter().take(read_out).map(|heading| clipped(heading, LONGEST_LABEL)).collect();
        let readout = |(at, stamp): (usize, &Stamp)| {
            let (cells, mut text) = (figures(at), stamp.to_string());
            let mut row = format!("<th>{text}");
            for cell in &cells {
                row.extend(["<td>", cell.as_deref().unwrap_or("–")]);
            }
            for (label, cell) in labels.iter().zip(&cells).filter_map(|(label, cell)| Some((label, cell.as_ref()?))) {
                let _ = write!(text, " · {label} {cell}");
            }
            Readout { width: format!("{:.4}", border(at + 1) - border(at)), text, row }
        };
        let headings = headings.iter().map(|&heading| heading.to_owned()).collect();
        Chart { headings, readouts: self.stamps.iter().enumerate().map(readout).collect(), ..chart }
    }

    /// Rows per load over the range that would have passed, with no figures.
    pub fn sketch_of_volume(&self, loads: &[Volume]) -> Chart {
        let rows = || loads.iter().map(|load| load.rows as f64);
        let scale = Scale { timeline: self, low: 0.0, high: rounded(highest(rows()).max(1.0) * 1.25, 2) };
        let shapes = vec![
            scale.band("expected", "expected", loads.iter().map(|load| load.expected)),
            scale.line("rows", rows().map(Some)),
        ];
        scale.chart("Rows per load", |rows| count(rows as u64), shapes)
    }

    pub fn volume(&self, loads: &[Volume]) -> Chart {
        let range = |(low, high): (f64, f64)| format!("{} to {}", count(low as u64), count(high as u64));
        self.tabled(self.sketch_of_volume(loads), &["rows", "expected"], 2, |at| {
            vec![Some(count(loads[at].rows)), loads[at].expected.map(range)]
        })
    }

    /// `approved` marks the loads up to the baseline's end, whose range is what is expected.
    pub fn null_rate(&self, column: &[Option<&ColumnMetrics>], approved: &[bool]) -> Option<Chart> {
        let rates = || column.iter().map(|metrics| metrics.map(|metrics| metrics.null_rate));
        let most = Some(highest(rates().flatten())).filter(|&most| most > 0.0)?;
        let scale = Scale { timeline: self, low: 0.0, high: rounded(most * 1.2, 2).min(1.0) };
        let expected =
            range_of(rates().zip(approved).filter(|load| *load.1).filter_map(|load| load.0).map(|rate| (rate, rate)));
        let chart = scale.chart(
            "Null rate",
            percent,
            vec![scale.band("expected", "baseline", column.iter().map(|_| expected)), scale.line("null", rates())],
        );
        Some(self.tabled(chart, &["null"], 1, |at| vec![column[at].map(|metrics| percent(metrics.null_rate))]))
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
        Some(self.tabled(scale.chart("Range", number, shapes), &["median", "middle 90%"], 2, |at| {
            let bulk = column[at]
                .and_then(|metrics| metrics.bulk)
                .map(|(low, high)| format!("{} to {}", number(low), number(high)));
            vec![column[at].and_then(|metrics| metrics.median).map(number), bulk]
        }))
    }

    /// Codes, stacked: from the bottom those that have `changed`, and then those that ever had the largest share.
    pub fn shares(
        &self,
        column: &[Option<&ColumnMetrics>],
        changed: &[String],
        is_approved: impl Fn(&str) -> bool,
    ) -> Option<Chart> {
        let mut peaks: BTreeMap<&str, f64> = BTreeMap::new();
        for (code, &share) in column.iter().flatten().flat_map(|metrics| &metrics.shares) {
            peaks.entry(code).and_modify(|peak| *peak = peak.max(share)).or_insert(share);
        }
        let mut codes: Vec<&str> = Vec::new();
        for code in changed.iter().filter_map(|code| Some(*peaks.get_key_value(code.as_str())?.0)) {
            codes.extend((codes.len() < MOST_CHANGED_CODES && !codes.contains(&code)).then_some(code));
        }
        let mut others: Vec<&str> = peaks.keys().copied().filter(|code| !codes.contains(code)).collect();
        others.sort_by(|a, b| peaks[b].total_cmp(&peaks[a]));
        codes.extend(others.into_iter().take(MOST_CODES_IN_TABLE - codes.len()));
        let shares_in = |at: usize| column[at].map(|metrics| &metrics.shares).filter(|shares| !shares.is_empty());
        let share = |at: usize, code: &str| Some(shares_in(at)?.get(code).copied().unwrap_or(0.0));
        let (scale, mut floors) = (Scale { timeline: self, low: 0.0, high: 1.0 }, vec![0.0; column.len()]);
        let mut shapes = Vec::new();
        for (layer, code) in codes.iter().take(MOST_LAYERS).enumerate() {
            let ranges = floors.iter_mut().enumerate().map(|(at, floor)| {
                let below = *floor;
                *floor += share(at, code)?;
                Some((below, *floor))
            });
            let label = format!("{}{}", clipped(code, LONGEST_LABEL), if is_approved(code) { "" } else { " (new)" });
            shapes.push(scale.band(&format!("c{layer}"), &label, ranges));
        }
        if peaks.len() > MOST_LAYERS {
            let ranges = floors.iter().enumerate().map(|(at, &floor)| Some((floor, shares_in(at)?.values().sum())));
            shapes.push(scale.band("others", &counted(peaks.len() - MOST_LAYERS, "other code"), ranges));
        }
        let figures = |at: usize| codes.iter().map(|code| share(at, code).map(percent)).collect();
        (!shapes.is_empty())
            .then(|| self.tabled(scale.chart("Code shares", percent, shapes), &codes, MOST_LAYERS, figures))
    }
}

fn range_of(ranges: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    let (lows, highs): (Vec<f64>, Vec<f64>) = ranges.unzip();
    (!lows.is_empty()).then(|| (lowest(lows), highest(highs)))
}
