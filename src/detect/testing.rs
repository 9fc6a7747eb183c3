//! A kit for testing a detector: a steady feed, a change to its next load, and what is found.
//!
//! Rows are drawn from a fixed seed and profiled in memory. All loads but the last are approved.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use chrono::{Days, NaiveDate, NaiveDateTime, TimeDelta};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use super::{Outcome, PastLoad, Reference, TrackedFinding};
use crate::{
    model::{Direction, EvidenceKind, FeedRules, Finding, Kind, Severity, Stamp},
    profile::{Batch, CellWriter, Key, Options, Profile, Profiler, SourceFormat},
    reference::Learned,
    sketch,
};

/// The column that every feed starts with. Each row has its own value in it.
pub const KEY: &str = "order_id";
/// The rows of a load, unless a test asks for another number.
pub const ROWS: usize = 400;
/// Two weeks of approved loads make a history that is no longer young.
pub const APPROVED_LOADS: usize = 14;
/// A Monday after which no clocks change for months.
const FIRST_DATE: &str = "2026-06-01";

/// One row, as a column's generator or a test's change sees it.
#[derive(Clone)]
pub struct Row {
    /// The number of its load, from zero.
    pub day: usize,
    /// Its position among that day's rows, from zero.
    pub at: usize,
    pub date: NaiveDate,
    cells: BTreeMap<&'static str, String>,
    seed: u64,
}

impl Row {
    pub fn text(&self, column: &str) -> String {
        self.cells[column].clone()
    }

    pub fn number(&self, column: &str) -> f64 {
        self.cells[column].parse().unwrap()
    }

    pub fn uniform(&mut self, range: Range<f64>) -> f64 {
        self.seed += 1;
        ChaCha8Rng::seed_from_u64(self.seed).random_range(range)
    }

    pub fn whole(&mut self, range: Range<u32>) -> u32 {
        self.uniform(range.start.into()..range.end.into()) as u32
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.uniform(0.0..1.0) < chance
    }

    /// One of the choices, each as often as its weight says.
    pub fn pick<T: Copy>(&mut self, choices: &[(T, u32)]) -> T {
        let ticket = self.whole(0..choices.iter().map(|choice| choice.1).sum());
        let mut tickets = choices.iter().flat_map(|&(choice, weight)| std::iter::repeat_n(choice, weight as usize));
        tickets.nth(ticket as usize).unwrap()
    }

    /// A number in the range, with two decimals.
    pub fn amount(&mut self, range: Range<f64>) -> String {
        cents(self.uniform(range))
    }

    /// A moment on the row's date, between two hours of the day.
    pub fn moment(&mut self, hours: Range<f64>) -> NaiveDateTime {
        NaiveDateTime::from(self.date) + TimeDelta::seconds((self.uniform(hours) * 3600.0) as i64)
    }
}

/// The number with two decimals.
pub fn cents(number: f64) -> String {
    format!("{number:.2}")
}

/// A factor between 0.6 and 1.5 for each day, which follows no trend and no weekday.
pub fn wandering(day: usize) -> f64 {
    [1.0, 1.4, 0.9, 0.6, 1.1, 1.5, 0.8, 1.3, 0.7, 1.2, 1.45, 0.65, 0.95, 1.35, 1.05][day]
}

/// One file, before it is profiled.
#[derive(Clone)]
pub struct Load {
    pub names: Vec<&'static str>,
    pub rows: Vec<Row>,
    pub malformed_rows: u64,
    pub source: SourceFormat,
}

impl Load {
    /// Writes every cell of a column, which is added at the end if the load lacks it.
    pub fn set<T: ToString>(&mut self, column: &'static str, cell: impl Fn(&mut Row) -> T) {
        self.set_first(self.rows.len(), column, cell);
    }

    /// Writes a column's cell in the first `rows` rows.
    pub fn set_first<T: ToString>(&mut self, rows: usize, column: &'static str, cell: impl Fn(&mut Row) -> T) {
        if !self.names.contains(&column) {
            self.names.push(column);
        }
        for row in &mut self.rows[..rows] {
            let text = cell(row).to_string();
            row.cells.insert(column, text);
        }
    }

    /// Rewrites every cell of a column from its own text.
    pub fn map(&mut self, column: &'static str, rewrite: impl Fn(&str) -> String) {
        self.set(column, |row| rewrite(&row.text(column)));
    }

    /// Replaces the first value of each pair by the second, all at once.
    pub fn recode(&mut self, column: &'static str, pairs: &[(&str, &str)]) {
        self.map(column, |text| pairs.iter().find(|pair| pair.0 == text).map_or(text, |pair| pair.1).to_owned());
    }

    /// Multiplies every cell of a column, and rounds it to two decimals.
    pub fn scale(&mut self, column: &'static str, factor: f64) {
        self.set(column, |row| cents(row.number(column) * factor));
    }

    pub fn remove(&mut self, column: &str) {
        self.names.retain(|name| *name != column);
    }

    pub fn profile(&self) -> Profile {
        let key = Key::Known(vec![vec![KEY.to_owned()]]);
        let mut profiler = Profiler::new(Options { key, ..Options::default() }, None);
        let mut batch = Batch { rows: self.rows.len(), malformed: self.malformed_rows, columns: Vec::new() };
        for name in &self.names {
            profiler.add_column(name);
            let mut writer = CellWriter::default();
            self.rows.iter().for_each(|row| writer.push(row.cells[name].as_bytes()));
            batch.columns.push(writer.take(false));
        }
        profiler.observe(&[batch]);
        profiler.finish(self.source.clone()).unwrap()
    }
}

/// A daily feed, of comma-separated files unless a test asks for JSON.
pub struct Feed {
    first_date: NaiveDate,
    rows: fn(usize) -> usize,
    /// How many days before its own a load repeats.
    days_repeated: usize,
    steps: Vec<Box<Step>>,
}

/// One step in the making of every load.
type Step = dyn Fn(&mut Load);

impl Feed {
    /// A feed with no column but its key.
    pub fn new() -> Self {
        let feed =
            Self { first_date: FIRST_DATE.parse().unwrap(), rows: |_| ROWS, days_repeated: 0, steps: Vec::new() };
        feed.with(KEY, |row| format!("A{:02}{:04}", row.day, row.at))
    }

    /// A feed with a key, a `status` that is mostly `PAID`, and a `price` between 20 and 80.
    pub fn of_orders() -> Self {
        Self::new()
            .with("status", |row| row.pick(&[("PAID", 14), ("OPEN", 4), ("VOID", 2)]))
            .with("price", |row| row.amount(20.0..80.0))
    }

    /// Adds a column, or writes one anew. The generator may read the columns before it.
    pub fn with<T: ToString>(self, column: &'static str, cell: impl Fn(&mut Row) -> T + 'static) -> Self {
        self.always(move |load| load.set(column, &cell))
    }

    /// Makes a change to every load, the approved ones too.
    pub fn always(mut self, change: impl Fn(&mut Load) + 'static) -> Self {
        self.steps.push(Box::new(change));
        self
    }

    /// Gives each day its number of rows.
    pub fn sized(self, rows: fn(usize) -> usize) -> Self {
        Self { rows, ..self }
    }

    pub fn starting(self, date: &str) -> Self {
        Self { first_date: date.parse().unwrap(), ..self }
    }

    pub fn in_json(self) -> Self {
        self.always(|load| load.source = SourceFormat::named("jsonl"))
    }

    /// Makes each load hold the rows of all days so far.
    pub fn cumulative(self) -> Self {
        Self { days_repeated: usize::MAX, ..self }
    }

    /// Makes each load hold so many days, and gives its rows their time in `placed_at`.
    pub fn rolling(self, days: usize) -> Self {
        Self { days_repeated: days - 1, ..self }.with("placed_at", |row| row.moment(6.0..22.0))
    }

    /// One row for each shop, with its place, its floor area, and footfall that add up from day to day.
    pub fn of_shops() -> Self {
        Self::new()
            .sized(|_| 120)
            .with(KEY, |row| format!("Shop {}", row.at))
            .with("latitude", |row| format!("{:.4}", 50.0 + (row.at * 7919 % 40_000) as f64 / 1e4))
            .with("area", |row| cents(100.0 + (row.at * 613 % 900) as f64 * 1.1))
            .with("footfall", |row| 5000 + row.at * 211 % 9000 + row.day * (3 + row.at % 7))
    }

    fn date(&self, day: usize) -> NaiveDate {
        self.first_date + Days::new(day as u64)
    }

    pub fn load(&self, day: usize) -> Load {
        let row = |day: usize, at: usize| Row {
            day,
            at,
            date: self.date(day),
            cells: BTreeMap::new(),
            seed: sketch::hash(format!("{day} {at}").as_bytes()),
        };
        let days = day.saturating_sub(self.days_repeated)..=day;
        let rows = days.flat_map(|day| (0..(self.rows)(day)).map(move |at| row(day, at))).collect();
        let source = SourceFormat {
            delimiter: Some(",".to_owned()),
            encoding: Some("utf-8".to_owned()),
            ascii: true,
            ..SourceFormat::named("csv")
        };
        let mut load = Load { names: Vec::new(), rows, malformed_rows: 0, source };
        self.steps.iter().for_each(|step| step(&mut load));
        load
    }

    /// Approves the first loads, makes the change to the next one, and judges that.
    pub fn judge(&self, change: impl FnOnce(&mut Load)) -> Found {
        let approved = (0..APPROVED_LOADS).map(|day| (self.date(day).into(), Arc::new(self.load(day).profile())));
        let past = PastLoad::in_a_row(approved);
        let mut load = self.load(APPROVED_LOADS);
        change(&mut load);
        detect(&load.profile(), self.date(APPROVED_LOADS).into(), &past)
    }
}

/// Learns a baseline from `past`, and runs all detectors on the profile.
fn detect(profile: &Profile, stamp: Stamp, past: &[PastLoad]) -> Found {
    let rules = FeedRules::default();
    let dated: Vec<(Stamp, &Profile)> = past.iter().map(|load| (load.stamp, load.profile.as_ref())).collect();
    let learned = Learned::from_loads(&dated, &rules);
    let reference = Reference::after(past.to_vec(), stamp, &rules, &learned);
    let outcome = super::detect(profile, &reference);
    Found::of(&outcome)
}

/// Compares a file with the table that a loader made of it.
pub fn reconcile(file: &Load, loader: impl FnOnce(&mut Load)) -> Found {
    let mut table = file.clone();
    loader(&mut table);
    let (file, mut table) = (file.profile(), table.profile());
    // A table has types, and this one holds every column as text.
    table.columns.iter_mut().for_each(|column| column.stored_as_text = Some(column.tally.classes.filled()));
    let mut outcome = Outcome::default();
    for signal in super::loader::compare(&file, &table) {
        outcome.add(signal, &FeedRules::default(), Stamp::default());
    }
    Found::of(&outcome)
}

/// What the detectors made of a load.
#[derive(Debug)]
pub struct Found {
    pub findings: Vec<Finding>,
}

impl Found {
    /// The findings go through their stored form first, as they do before anyone reads them.
    fn of(outcome: &Outcome) -> Self {
        let json = serde_json::to_string(&outcome.findings).unwrap();
        let stored: Vec<TrackedFinding> = serde_json::from_str(&json).unwrap();
        assert_eq!(stored, outcome.findings);
        // The output of `cargo test --lib -- --nocapture` has the lines for a fixture of new sorts of evidence.
        for signal in stored.iter().map(|finding| &finding.signal) {
            println!("{}", serde_json::json!({"signal": signal, "message": signal.sentence().to_string()}));
        }
        Self { findings: stored.iter().map(TrackedFinding::describe).collect() }
    }

    #[track_caller]
    pub fn is_quiet(&self) {
        assert!(self.findings.is_empty(), "expected no finding: {self:#?}");
    }

    /// Asserts that there is one finding, of this kind, and that it is about the whole load.
    #[track_caller]
    pub fn only(&self, kind: Kind) -> Expect<'_> {
        self.only_one(kind, None)
    }

    /// Asserts that there is one finding, of this kind, and that it is about this column.
    #[track_caller]
    pub fn only_in(&self, column: &str, kind: Kind) -> Expect<'_> {
        self.only_one(kind, Some(column))
    }

    #[track_caller]
    fn only_one(&self, kind: Kind, column: Option<&str>) -> Expect<'_> {
        assert_eq!(self.kinds(), [(kind, column)], "{self:#?}");
        Expect(&self.findings[0])
    }

    /// Each finding's kind and column.
    pub fn kinds(&self) -> Vec<(Kind, Option<&str>)> {
        self.findings.iter().map(|finding| (finding.kind, finding.column.as_deref())).collect()
    }
}

/// Assertions on one finding, which can be chained.
pub struct Expect<'a>(&'a Finding);

impl Expect<'_> {
    #[track_caller]
    fn field<T: PartialEq + std::fmt::Debug>(&self, found: T, expected: T) -> &Self {
        assert_eq!(found, expected, "{:#?}", self.0);
        self
    }

    #[track_caller]
    fn near(&self, found: Option<f64>, expected: f64) -> &Self {
        let is_near = found.is_some_and(|found| (found - expected).abs() <= 1e-3 * expected.abs());
        assert!(is_near, "expected about {expected}: {:#?}", self.0);
        self
    }

    #[track_caller]
    pub fn severity(&self, severity: Severity) -> &Self {
        self.field(self.0.severity, severity)
    }

    #[track_caller]
    pub fn exact(&self) -> &Self {
        self.field(self.0.evidence, EvidenceKind::Exact)
    }

    #[track_caller]
    pub fn was(&self, from: &str) -> &Self {
        self.field(self.0.from.as_deref(), Some(from))
    }

    #[track_caller]
    pub fn became(&self, to: &str) -> &Self {
        self.field(self.0.to.as_deref(), Some(to))
    }

    #[track_caller]
    pub fn related(&self, columns: &[&str]) -> &Self {
        self.field(self.0.related.iter().map(String::as_str).collect(), columns.to_vec())
    }

    #[track_caller]
    pub fn factor(&self, factor: f64) -> &Self {
        self.near(self.0.factor, factor)
    }

    #[track_caller]
    pub fn offset(&self, offset: f64) -> &Self {
        self.near(self.0.offset, offset)
    }

    #[track_caller]
    pub fn hours(&self, hours: f64) -> &Self {
        self.field(self.0.hours, Some(hours))
    }

    #[track_caller]
    pub fn rule(&self, rule: &str) -> &Self {
        self.field(self.0.rule.as_deref(), Some(rule))
    }

    #[track_caller]
    pub fn segment(&self, segment: &str) -> &Self {
        self.field(self.0.segment.as_deref(), Some(segment))
    }

    #[track_caller]
    pub fn rows(&self, rows: u64) -> &Self {
        self.field(self.0.rows, Some(rows))
    }

    /// A finding that all rows show has no count.
    #[track_caller]
    pub fn all_rows(&self) -> &Self {
        self.field(self.0.rows, None)
    }

    #[track_caller]
    pub fn up(&self) -> &Self {
        self.field(self.0.direction, Some(Direction::Up))
    }

    #[track_caller]
    pub fn down(&self) -> &Self {
        self.field(self.0.direction, Some(Direction::Down))
    }
}
