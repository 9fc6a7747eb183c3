//! What an approval fixes: shape, roles, code lists, the key, the mode and the witnesses.

use std::{borrow::Cow, collections::BTreeSet};

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{
    Controls, Dated, Export, Relation, Renames, Step, Table, Turnover, Wholes, infer_role, is_amount,
    key::{infer_key, is_row_number},
    matching::{keeps_value, key_overlap, matched_rows},
    mode::{infer_event_time, infer_mode, period_days, steps_between},
    parts::are_currencies,
    relation,
};
use crate::{
    model::{ColumnType, FeedRules, Mode, Role, Stamp},
    profile::{Column, Profile, Withheld},
    sketch::stats::{latest, ratio},
};

/// A list longer than this is one of entities, whatever the role says, so the baseline does not keep it.
const MOST_CODES: usize = 1000;
/// A long baseline reaches back to how a column was once used, so its role comes from this many of the latest loads.
const ROLE_LOADS: usize = 60;
/// A load with fewer rows than this may lack an optional JSON field altogether, with no sign that fields are optional.
const LEAST_ROWS_FOR_ALL_FIELDS: u64 = 20;
/// A measure with no more values than this has a list of prices, which the baseline keeps.
const MOST_PRICES: usize = 200;
/// Where values with this share of the rows have come and gone, the column has a life cycle, and no mere churn.
const LIFE_CYCLE_SHARE: f64 = 0.25;
/// Habits are learned from this many of the latest steps, which span the life of a show or a season.
const HABIT_STEPS: usize = 120;

/// The search for relations is costly, so it runs on one load only: the largest of this many latest ones.
const SEARCHED_LOADS: usize = 28;
/// In a small load one stray row is a large share, so it takes this many to refute a relation.
const LEAST_REFUTING_ROWS: usize = 2;
/// Matching rows is costly, so witnesses are tried from load to load on this many of the newest pairs.
const PAIRS_TRIED: usize = 6;

/// What the approved loads say of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearnedColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    pub role: Role,
    pub nullable: bool,
    pub withheld: Option<Withheld>,
    pub codes: Option<BTreeSet<String>>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub longest: u32,
    #[serde(default, skip_serializing_if = "Habits::is_empty")]
    pub habits: Habits,
}

/// What a column did at some stage of the approved loads, however long before the latest of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    /// Where its values have a life cycle, the largest share of new rows that one of them had.
    pub churn: Option<f64>,
    /// Its values that were there for most of the time and at the end, while others had a life cycle.
    pub perennials: BTreeSet<String>,
    /// A measure's values, ascending, where they are few.
    pub prices: Vec<f64>,
    /// The largest share of old rows whose number changed from one load to the next.
    pub restated: f64,
}

impl Habits {
    /// Whether the column's values are stages or titles that follow one another.
    pub fn has_life_cycle(&self) -> bool {
        self.churn.is_some_and(|largest| largest >= LIFE_CYCLE_SHARE)
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn of(column: &LearnedColumn, tables: &[Table<'_>], steps: &[Step<'_>]) -> Self {
        let mode = steps.first().map_or(Mode::Incremental, |step| step.export.mode);
        let whole = || tables.iter().filter_map(|table| table.column(&column.name));
        let mut habits = Self::default();
        if column.withheld.is_some() {
            return habits;
        }
        if column.role == Role::Measure && whole().all(|cells| cells.distinct as usize <= MOST_PRICES) {
            let mut prices: Vec<f64> = whole().flat_map(Column::numbers).map(|number| number.0).collect();
            prices.sort_unstable_by(f64::total_cmp);
            prices.dedup();
            if prices.len() <= MOST_PRICES && prices.iter().all(|price| price.is_finite()) {
                habits.prices = prices;
            }
        }
        // A price that steps up has stages too.
        if matches!(column.role, Role::Code | Role::Entity) || !habits.prices.is_empty() {
            let new: Vec<Cow<'_, Column>> = match mode.gains_rows() {
                true => steps.iter().filter_map(|step| step.new_cells(&column.name)).collect(),
                false => whole().map(Cow::Borrowed).collect(),
            };
            let turnover = Turnover::of_approved(&new.iter().map(Cow::as_ref).collect::<Vec<_>>(), column.column_type);
            habits.churn = turnover.churn;
            habits.perennials =
                turnover.perennials().filter(|_| habits.has_life_cycle()).take(MOST_CODES).map(str::to_owned).collect();
        }
        if column.column_type.is_numeric() && mode.repeats_rows() {
            let shares = steps.iter().map(|step| step.restated(&column.name)).map(|(rows, of)| ratio(rows, of));
            habits.restated = shares.fold(0.0, f64::max);
        }
        habits
    }
}

impl LearnedColumn {
    pub fn withhold(&mut self) {
        (self.withheld, self.codes, self.min, self.max) = (Some(Withheld::Personal), None, None, None);
        self.habits = Habits::default();
    }
}

/// What the approved loads say of the feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    pub loads: usize,
    pub mode: Mode,
    /// The column that says when a row happened, where files span several days.
    #[serde(default)]
    pub event_time: Option<String>,
    /// The days after which a period-to-date file starts again.
    #[serde(default)]
    pub period_days: Option<i32>,
    pub key: Vec<String>,
    /// Whether every load had the same keys, as a list of provinces does.
    pub keys_are_fixed: bool,
    pub columns: Vec<LearnedColumn>,
    pub relations: Vec<Relation>,
    #[serde(default, skip_serializing_if = "Controls::is_empty")]
    pub controls: Controls,
}

fn learn_column(name: &str, loads: &[(Stamp, &Profile)], rules: &FeedRules) -> LearnedColumn {
    let history: Vec<(Stamp, &Column)> =
        loads.iter().filter_map(|(stamp, profile)| Some((*stamp, profile.column(name)?))).collect();
    let columns = || history.iter().map(|(_, column)| *column);
    let joined = columns().map(Column::column_type).fold(ColumnType::Empty, ColumnType::join);
    // A few stray cells in one small load do not turn a column of numbers into text.
    let pooled = columns()
        .map(|column| column.tally.classes)
        .reduce(|a, b| a.combine(b, u64::saturating_add))
        .unwrap_or_default();
    let column_type = if joined == ColumnType::String { pooled.column_type() } else { joined };
    let configured = rules.columns.get(name).and_then(|column| column.role);
    let role = configured.unwrap_or_else(|| infer_role(name, column_type, latest(&history, ROLE_LOADS)));
    let codes = (role == Role::Code && columns().all(|column| column.complete))
        .then(|| {
            columns().flat_map(|column| column.values_as(column_type)).map(|(text, _)| text).collect::<HashSet<&str>>()
        })
        .filter(|codes| codes.len() <= MOST_CODES);
    let numbers = || columns().filter_map(|column| column.tally.numbers).filter(|_| column_type.is_numeric());
    LearnedColumn {
        name: name.to_owned(),
        column_type,
        role,
        nullable: history.len() < loads.len() || columns().any(|column| column.missing_as(column_type) > 0),
        withheld: columns().filter_map(|column| column.withheld).max(),
        codes: codes.map(|codes| codes.into_iter().map(str::to_owned).collect()),
        min: numbers().map(|numbers| numbers.min).reduce(f64::min),
        max: numbers().map(|numbers| numbers.max).reduce(f64::max),
        longest: columns().map(Column::longest).max().unwrap_or(0),
        habits: Habits::default(),
    }
}

impl Learned {
    /// `loads` are oldest first. The columns have the names and the order of the newest.
    pub fn from_loads(loads: &[(Stamp, &Profile)], rules: &FeedRules) -> Self {
        let wholes = Wholes::of_approved(&loads.iter().map(|load| load.1).collect::<Vec<_>>());
        let copies: Vec<_> = loads.iter().map(|load| wholes.respelled(load.1, &Renames::default())).collect();
        let alike = loads.iter().zip(&copies).map(|(&(stamp, own), copy)| (stamp, copy.as_deref().unwrap_or(own)));
        Self::from_loads_spelled_alike(&alike.collect::<Vec<_>>(), rules)
    }

    fn from_loads_spelled_alike(loads: &[(Stamp, &Profile)], rules: &FeedRules) -> Self {
        let Some(&(_, newest)) = loads.last() else { return Self::default() };
        let mut names: Vec<&str> = newest.names().collect();
        // An optional JSON field may be absent from the newest load and still belong to the feed.
        for name in loads.iter().filter(|_| newest.source.is_unordered()).flat_map(|(_, profile)| profile.names()) {
            if !names.contains(&name)
                && newest.columns.iter().any(|column| column.absent > 0 || newest.rows < LEAST_ROWS_FOR_ALL_FIELDS)
            {
                names.push(name);
            }
        }
        let mut columns: Vec<LearnedColumn> = names.iter().map(|name| learn_column(name, loads, rules)).collect();

        let renames = Renames::default();
        let dated: Vec<Dated<'_>> = loads
            .iter()
            .map(|&(stamp, profile)| Dated { stamp, table: Table { profile, renames: &renames } })
            .collect();
        let all: Vec<Table<'_>> = dated.iter().map(|load| load.table).collect();
        let tables: Vec<Table<'_>> = all.iter().copied().filter(|table| table.profile.sample().len() > 0).collect();
        let pairs: Vec<_> = latest(&tables, PAIRS_TRIED + 1).windows(2).map(|pair| (pair[0], pair[1])).collect();
        let key = if rules.key.is_empty() { infer_key(&all, &pairs, &columns) } else { rules.key.clone() };
        let matches_by =
            |by: &[String]| pairs.iter().map(|&(before, after)| matched_rows(before, after, by)).collect::<Vec<_>>();

        let largest = latest(&tables, SEARCHED_LOADS)
            .iter()
            .max_by_key(|table| (table.profile.names().eq(newest.names()), table.profile.rows));
        let mut relations = largest.map_or_else(Vec::new, |&table| relation::candidates(table, &columns));
        relations.retain(|relation| {
            let mut trials = tables.iter().rev().filter_map(|&table| relation.trial(table));
            trials.all(|trial| trial.holds() || trial.broken < LEAST_REFUTING_ROWS)
        });
        for relation in &mut relations {
            if let Relation::Fixes { by, column, across_loads } = relation {
                *across_loads = pairs.is_empty() || keeps_value(&pairs, &matches_by(by), column);
            }
        }
        // A number that goes one to one with a name is that name's code, and no quantity.
        let fixes = |a: &str, b: &str| {
            relations.iter().any(|known| matches!(known, Relation::Fixes { .. }) && known.columns() == [a, b])
        };
        for at in 0..columns.len() {
            let column = &columns[at];
            let is_twin = |other: &&LearnedColumn| {
                other.column_type == ColumnType::String
                    && fixes(&column.name, &other.name)
                    && fixes(&other.name, &column.name)
            };
            let could_be_code =
                column.column_type == ColumnType::Integer && column.role == Role::Measure && !is_amount(&column.name);
            if could_be_code && !rules.columns.contains_key(&column.name) && columns.iter().any(|other| is_twin(&other))
            {
                columns[at].role = Role::Entity;
            }
        }
        let by_key = matches_by(&key);
        for column in
            columns.iter().filter(|column| !key.is_empty() && !key.contains(&column.name) && column.withheld.is_none())
        {
            // One load cannot show whether a key keeps its value, so that is assumed, and weighed when it testifies.
            if pairs.is_empty() || keeps_value(&pairs, &by_key, &column.name) {
                relations.push(Relation::Fixes { by: key.clone(), column: column.name.clone(), across_loads: true });
            }
        }
        let keys_are_fixed =
            !pairs.is_empty() && pairs.iter().all(|&(before, after)| key_overlap(before, after, &key) == 1.0);
        let mut learned = Self { loads: loads.len(), keys_are_fixed, key, columns, relations, ..Self::default() };
        learned.controls = Controls::of(&all);
        learned.learn_steps(latest(&dated, HABIT_STEPS + 1), rules);
        learned
    }

    /// Learns what happens from one load to the next.
    fn learn_steps(&mut self, loads: &[Dated<'_>], rules: &FeedRules) {
        let loads: Vec<Dated<'_>> = loads.iter().copied().filter(|load| load.rows() > 0).collect();
        self.event_time = rules.event_time.clone().or_else(|| infer_event_time(&loads, &self.columns));
        self.mode = rules.mode.unwrap_or_else(|| infer_mode(&loads, self.lasting_key(), self.event_time.as_deref()));
        self.period_days = period_days(&steps_between(&loads, self.export(rules)));
        let (tables, steps): (Vec<Table<'_>>, _) =
            (loads.iter().map(|load| load.table).collect(), steps_between(&loads, self.export(rules)));
        let habits: Vec<Habits> = self.columns.iter().map(|column| Habits::of(column, &tables, &steps)).collect();
        self.columns.iter_mut().zip(habits).for_each(|(column, habits)| column.habits = habits);
    }

    /// The key, unless it only numbers the rows of each file and so names another thing in the next.
    pub fn lasting_key(&self) -> &[String] {
        let is_number = matches!(self.key.as_slice(), [only] if self.column(only).is_some_and(is_row_number));
        if is_number && (self.loads == 1 || self.kept_by_key().next().is_none()) { &[] } else { &self.key }
    }

    /// The columns in which a key keeps its value from load to load.
    pub fn kept_by_key(&self) -> impl Iterator<Item = &str> {
        self.relations.iter().filter_map(|relation| match relation {
            Relation::Fixes { by, column, across_loads: true } if *by == self.key => Some(column.as_str()),
            _ => None,
        })
    }

    /// How the feed's files follow one another, with its settings laid over what was learned.
    pub fn export<'a>(&'a self, rules: &'a FeedRules) -> Export<'a> {
        Export {
            mode: rules.mode.unwrap_or(self.mode),
            key: self.lasting_key(),
            event_time: rules.event_time.as_deref().or(self.event_time.as_deref()),
            period_days: self.period_days,
        }
    }

    /// Lays the feed's settings over what was learned.
    pub fn apply(&mut self, rules: &FeedRules) {
        self.mode = rules.mode.unwrap_or(self.mode);
        self.event_time = rules.event_time.clone().or(self.event_time.take());
        for column in &mut self.columns {
            let Some(rules) = rules.columns.get(&column.name) else { continue };
            column.role = rules.role.unwrap_or(column.role);
            // The store is only purged by the next update, and nothing may show meanwhile.
            if rules.personal == Some(true) {
                column.withhold();
            }
        }
    }

    /// Learns the mode from the baseline's one load and the load that is compared with it.
    pub fn learn_mode_of_pair(&mut self, loads: [(Stamp, &Profile); 2]) {
        let renames = Renames::default();
        let loads = loads.map(|(stamp, profile)| Dated { stamp, table: Table { profile, renames: &renames } });
        self.event_time = infer_event_time(&loads, &self.columns);
        self.mode = infer_mode(&loads, self.lasting_key(), self.event_time.as_deref());
    }

    /// The original names of the columns of integers.
    pub fn integers(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().filter(|column| column.column_type == ColumnType::Integer).map(|column| &column.name)
    }

    /// The column that gives each row's currency, where there are several.
    pub fn currency(&self) -> Option<&LearnedColumn> {
        self.columns.iter().find(|column| column.codes.as_ref().is_some_and(|codes| are_currencies(codes.iter())))
    }

    pub fn column(&self, original_name: &str) -> Option<&LearnedColumn> {
        self.columns.iter().find(|column| column.name == original_name)
    }
}
