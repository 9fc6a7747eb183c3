//! One column of the load beside its own history, which is all that most detectors see.

use std::{borrow::Cow, cell::OnceCell, collections::BTreeSet};

use super::{AnyEvidence, EpisodeKey, PastLoad, Reference, Signal};
use crate::{
    model::{Claim, ColumnType, Kind, Mode, Role, Stamp},
    profile::{Column, Profile},
    reference::{LearnedColumn, Renames, Table, Turnover, infer_role, key_overlap},
    sketch::stats::latest,
};

/// With fewer loads than this, a history says little about how much real days differ.
pub const YOUNG: usize = 7;
/// Shares and levels follow this many of the latest loads.
pub const RECENT: usize = 28;
/// Two loads are about the same things if they share this many of their keys, which leaves room for some turnover.
const SAME_ROWS_OVERLAP: f64 = 0.9;
/// Two weeks of daily loads show the role of a column that the baseline lacks.
const ROLE_LOADS: usize = 14;
/// Fewer new rows than this have no distribution to judge.
const FEWEST_NEW_ROWS: u64 = 5;

/// The load, and all that it is judged against.
pub struct LoadPair<'a> {
    pub now: &'a Profile,
    pub reference: &'a Reference<'a>,
    pub renames: &'a Renames,
    same_rows: OnceCell<bool>,
}

pub struct PastColumn<'a> {
    pub load: &'a PastLoad,
    pub column: Cow<'a, Column>,
}

impl PastColumn<'_> {
    pub fn table(&self) -> Table<'_> {
        Table { profile: &self.load.profile, renames: &self.load.renames }
    }
}

pub struct ColumnPair<'a> {
    pub load: &'a LoadPair<'a>,
    /// Its position in the load.
    at: usize,
    pub name: &'a str,
    pub original_name: &'a str,
    pub role: Role,
    /// The type that the history has.
    pub expected: ColumnType,
    pub now: Cow<'a, Column>,
    /// Oldest first.
    pub past: Vec<PastColumn<'a>>,
    /// The baseline's entry, unless an accepted or open change has outdated it.
    pub learned: Option<&'a LearnedColumn>,
    /// The cells are those that a cumulative export gained, so the row sample does not match them.
    pub is_new_rows: bool,
}

/// Whether accepting it makes the column's earlier loads no guide.
pub fn restarts_history(kind: Kind) -> bool {
    use Kind::{CategoryAppeared, CategoryRecoded, CategoryVanished, RangeExceeded, RelationBroken, RuleViolated};
    !matches!(
        kind,
        CategoryAppeared | CategoryRecoded | CategoryVanished | RangeExceeded | RelationBroken | RuleViolated
    )
}

impl<'a> LoadPair<'a> {
    pub fn new(now: &'a Profile, reference: &'a Reference<'a>, renames: &'a Renames) -> Self {
        Self { now, reference, renames, same_rows: OnceCell::new() }
    }

    pub fn table(&self) -> Table<'a> {
        Table { profile: self.now, renames: self.renames }
    }

    pub fn mode(&self) -> Mode {
        self.reference.rules.mode.unwrap_or(self.reference.learned.mode)
    }

    /// Whether the load is about the same things as the one before, so that its counts are no sample.
    pub fn has_same_rows(&self) -> bool {
        *self.same_rows.get_or_init(|| {
            let learned = self.reference.learned;
            let is_possible = self.mode() == Mode::Snapshot || learned.loads == 1;
            let counts_rows = |original_name: &String| {
                learned.column(original_name).is_some_and(|key| key.min.is_some_and(|min| min <= 1.0))
            };
            self.reference.past.last().filter(|_| is_possible).is_some_and(|before| {
                let is_row_number = learned.loads == 1 && learned.key.iter().any(counts_rows);
                let before = Table { profile: &before.profile, renames: &before.renames };
                !is_row_number && key_overlap(before, self.table(), &learned.key) >= SAME_ROWS_OVERLAP
            })
        })
    }

    /// The column against the loads in which exactly the episodes `layer` held it.
    /// The empty layer is the normal history, and any other the provisional history of a change.
    pub fn column(&'a self, at: usize, layer: &BTreeSet<EpisodeKey>) -> ColumnPair<'a> {
        let (now, reference) = (&self.now.columns[at], self.reference);
        let original_name = self.renames.original_of(&now.name);
        let accepted = || {
            reference
                .accepted
                .iter()
                .filter(|finding| finding.original_names.iter().any(|known| known == original_name))
        };
        let restart = accepted()
            .filter(|finding| finding.holds && restarts_history(finding.kind()))
            .map(|finding| finding.opened)
            .max();
        let in_layer = |load: &&PastLoad| load.held.get(original_name).map_or(layer.is_empty(), |held| held == layer);
        let mut past: Vec<PastColumn<'a>> = (reference.past.iter().filter(in_layer))
            .filter(|load| restart.is_none_or(|restart| load.stamp >= restart && !load.approved))
            .filter_map(|load| Some(self.amended(load, original_name, Cow::Borrowed(load.column(original_name)?))))
            .collect();

        // A load whose values were withheld, because something personal strayed in, says nothing of them.
        if now.withheld.is_none() && past.iter().any(|earlier| earlier.column.withheld.is_none()) {
            past.retain(|earlier| earlier.column.withheld.is_none());
        }

        // Whether it is `True` or `true` goes with the format, and is not the vendor's choice.
        let is_other_format =
            |earlier: &&mut PastColumn<'a>| earlier.load.profile.source.format != self.now.source.format;
        for earlier in past.iter_mut().filter(is_other_format).filter(|_| now.column_type() == ColumnType::Boolean) {
            let as_now = |text: &str| now.values.iter().map(|value| value.0).find(|now| now.eq_ignore_ascii_case(text));
            earlier.column = Cow::Owned(earlier.column.rewritten(|text| as_now(text).or(Some(text))));
        }

        let baseline =
            reference.learned.column(original_name).filter(|learned| learned.column_type != ColumnType::Empty);
        let learned = baseline.filter(|_| restart.is_none() && layer.is_empty());
        let joined =
            || past.iter().map(|earlier| earlier.column.column_type()).fold(ColumnType::Empty, ColumnType::join);
        let expected = learned.map_or_else(joined, |learned| learned.column_type);
        let configured =
            [now.name.as_str(), original_name].into_iter().find_map(|name| reference.rules.columns.get(name)?.role);
        let inferred = || {
            let loads: Vec<_> =
                latest(&past, ROLE_LOADS).iter().map(|earlier| (earlier.load.stamp, earlier.column.as_ref())).collect();
            infer_role(&now.name, expected, &loads)
        };
        let still_fits = |baseline: &&LearnedColumn| baseline.column_type.is_numeric() == expected.is_numeric();
        let role = configured.or(baseline.filter(still_fits).map(|baseline| baseline.role)).unwrap_or_else(inferred);
        ColumnPair {
            load: self,
            at,
            name: &now.name,
            original_name,
            role,
            expected,
            now: Cow::Borrowed(now),
            past,
            learned,
            is_new_rows: false,
        }
    }

    /// An earlier load's column, in the codes that have been accepted since.
    fn amended(&self, load: &'a PastLoad, original_name: &str, mut column: Cow<'a, Column>) -> PastColumn<'a> {
        for accepted in
            self.reference.accepted.iter().filter(|accepted| accepted.original_name() == Some(original_name))
        {
            let (from, to) = match accepted.claim() {
                Claim::CategoryRecoded { from: Some(from), to } => (from, to.as_deref()),
                Claim::CategoryVanished { from: Some(from) } => (from, None),
                _ => continue,
            };
            if (load.approved || load.stamp < accepted.opened) && column.values.count(from) > 0 {
                column = Cow::Owned(column.rewritten(|text| if text == from { to } else { Some(text) }));
            }
        }
        PastColumn { load, column }
    }
}

impl<'a> ColumnPair<'a> {
    fn gained(&self, column: &'a Column, before: &Profile) -> Option<Cow<'a, Column>> {
        let earlier = before.column(&column.name).or_else(|| before.column(self.original_name))?;
        column.gained_since(earlier, before.digest.sum).filter(|gained| gained.rows() >= FEWEST_NEW_ROWS)
    }

    /// What answers to `now` in any earlier load, held or not: its column, or what that gained.
    pub fn cells_of(&self, load: &'a PastLoad) -> Option<Cow<'a, Column>> {
        let column = load.column(self.original_name)?;
        if self.is_new_rows { self.gained(column, load.before.as_ref()?) } else { Some(Cow::Borrowed(column)) }
    }

    /// The rows that a cumulative export gained, against those that it gained before.
    pub fn new_rows(&self) -> Option<Self> {
        let previous = self.load.reference.previous_whole.as_ref().filter(|_| self.load.mode() == Mode::Snapshot)?;
        let now = self.gained(self.load.now.column(self.name)?, previous)?;
        let in_load = |earlier: &PastColumn<'a>| {
            let column = self.gained(earlier.load.column(self.original_name)?, earlier.load.before.as_ref()?)?;
            Some(self.load.amended(earlier.load, self.original_name, column))
        };
        let past: Vec<PastColumn<'a>> = self.recent().iter().filter_map(in_load).collect();
        // With one load before, its rows are the best guide to what new rows are like.
        let whole = |earlier: &PastColumn<'a>| PastColumn { load: earlier.load, column: earlier.column.clone() };
        let past = if past.is_empty() { self.past.last().map(whole).into_iter().collect() } else { past };
        Some(Self { now, past, is_new_rows: true, ..*self })
    }

    /// The same column against another history: see `LoadPair::column`.
    pub fn against_layer(&self, layer: &BTreeSet<EpisodeKey>) -> Self {
        self.load.column(self.at, layer)
    }

    pub fn stamp(&self) -> Stamp {
        self.load.reference.stamp
    }

    pub fn recent(&self) -> &[PastColumn<'a>] {
        latest(&self.past, RECENT)
    }

    pub fn is_young(&self) -> bool {
        self.past.len() < YOUNG
    }

    /// Whether the history is mostly another instance's.
    pub fn is_borrowed(&self) -> bool {
        self.load.reference.borrowed && self.recent().iter().any(|earlier| earlier.load.approved)
    }

    pub fn filled(&self) -> u64 {
        self.now.filled_as(self.expected)
    }

    /// One measurement of each recent load that has it.
    pub fn series<T>(&self, measure: impl Fn(&Column) -> Option<T>) -> Vec<(Stamp, T)> {
        self.recent().iter().filter_map(|earlier| Some((earlier.load.stamp, measure(&earlier.column)?))).collect()
    }

    /// For each earlier load with filled cells, how many of them `hits` counts, and of how many.
    pub fn rates(&self, hits: impl Fn(&Column) -> u64) -> Vec<(u64, u64)> {
        let rates = self.past.iter().map(|earlier| (hits(&earlier.column), earlier.column.filled_as(self.expected)));
        rates.filter(|rate| rate.1 > 0).collect()
    }

    pub fn turnover(&self) -> Turnover<'_> {
        Turnover::of(&self.past.iter().map(|earlier| earlier.column.as_ref()).collect::<Vec<_>>(), self.expected)
    }

    /// A signal about this column, and about the rows that are being judged.
    pub fn signal(&self, claim: Claim, evidence: impl Into<AnyEvidence>) -> Signal {
        let mut signal = Signal::of_column(self.name, claim, evidence);
        if self.is_new_rows {
            (signal.scope.is_new_rows, signal.rows) = (true, Some(self.now.rows()));
        }
        signal
    }
}
