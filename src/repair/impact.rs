//! The rows that a change touched and the sums that are off, from profiles alone, so that it outlasts the files.
//!
//! A load of up to 2,000 rows is its own sample, and a larger one has exact counts and sums of whole columns. Only a
//! segment or a currency of a large load is an estimate from its sample.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    Survey,
    damage::{Damage, Effect, LoadKey, Mark, Names},
    mender::{Row, Step},
};
use crate::{
    detect::TrackedFinding,
    model::{
        Class, Difference, Impact, Kind, Mode, Result,
        wording::{among, name_words},
    },
    profile::{Column, Profile, Reading},
    reference::{Learned, is_currency, is_money},
    sketch::stats::ratio,
    track::{Change, Load},
};

/// Sums are given to the cent.
const CENTS: f64 = 100.0;
/// One value proves little, since `ALL` and `TOP` are currencies too. So its column must have one of these words.
const CURRENCY_NAMES: &str = "currency ccy curr cur devise moneda moeda valuta waehrung währung";

/// Whether a finding's impact can only be worked out from its load's sample, which is then kept.
pub fn needs_sample(finding: &TrackedFinding, learned: &Learned) -> bool {
    let scope = &finding.signal.scope;
    let spans_columns = matches!(finding.kind(), Kind::ColumnsSwapped | Kind::RelationBroken);
    let has_sums = finding.kind() == Kind::ScaleChanged || finding.signal.columns().any(is_money);
    finding.class() == Class::Meaning
        && finding.excuse.is_none()
        && (scope.segment.is_some() || scope.is_new_rows || spans_columns || (has_sums && learned.currency().is_some()))
}

fn step_in<'a>(damage: &'a Damage, profile: &Profile) -> Option<Step<'a>> {
    let readings: Vec<Reading> = profile.columns.iter().map(|column| column.reading).collect();
    Step::new(damage, profile, &readings, None)
}

/// Calls `visit` with each value of a column as a row of its own, and the rows that it stands for.
fn each_value<'a>(profile: &'a Profile, at: usize, mut visit: impl FnMut(&Row<'a>, f64)) {
    let (column, mut row) = (&profile.columns[at], vec![Cow::Borrowed(""); profile.columns.len()]);
    for (text, cells) in column.values.iter().chain([("", column.blank + column.absent)]) {
        row[at] = text.into();
        visit(&row, cells as f64);
    }
}

/// Whether the load has a value that the damage of one column would have made.
pub(super) fn has_affected_value(damage: &Damage, profile: &Profile) -> bool {
    let (Some(mut step), mut is_affected) = (step_in(damage, profile), false) else { return false };
    each_value(profile, step.at[0], |row, cells| is_affected |= cells > 0.0 && step.shows_in(row));
    is_affected
}

/// The sums of one damage in one currency.
#[derive(Default)]
struct Sums {
    /// For each of its columns, the delivered minus the restored.
    off: [f64; 2],
    /// For values that are lost: their rows, and the count and the sum of the others.
    lost: f64,
    kept: (f64, f64),
}

impl Sums {
    fn add(&mut self, step: &Step<'_>, row: &Row<'_>, is_touched: bool, rows: f64) {
        let number = |side: usize| step.readings.get(side).and_then(|reading| reading.number(&row[step.at[side]]));
        match (&step.damage.effect, number(0)) {
            (Effect::Rescaled(rescaling), Some(value)) if is_touched => {
                self.off[0] += rows * rescaling.undo(value).map_or(0.0, |old| value - f64::from(old));
            }
            (Effect::Traded, ours) if is_touched => {
                let off = rows * (ours.unwrap_or(0.0) - number(1).unwrap_or(0.0));
                self.off = [self.off[0] + off, self.off[1] - off];
            }
            (Effect::Lost(..), value) if is_touched => {
                (self.lost, self.off[0]) = (self.lost + rows, self.off[0] + rows * value.unwrap_or(0.0));
            }
            (Effect::Lost(..), Some(value)) => self.kept = (self.kept.0 + rows, self.kept.1 + rows * value),
            _ => {}
        }
    }

    /// A value that was lost is taken to have been like the others.
    fn differences(
        &self,
        step: &Step<'_>,
        profile: &Profile,
        currency: Option<&str>,
        is_sampled: bool,
    ) -> Vec<Difference> {
        let column = |side: usize| &profile.columns[step.at[side]];
        let of_side = |side: usize, difference: f64, is_exact: bool| Difference {
            column: column(side).name.clone(),
            currency: currency.map(str::to_owned),
            difference,
            estimate: is_sampled || !is_exact || step.damage.is_partial(),
            feed: None,
            is_money: currency.is_some() || is_money(&column(side).name),
        };
        let lost = |usual: f64| {
            let beyond_usual = (self.lost - usual * (self.lost + self.kept.0)).max(0.0);
            let has_sum = self.kept.0 > 0.0 && is_money(&column(0).name);
            Vec::from_iter(has_sum.then(|| of_side(0, self.off[0] - beyond_usual * self.kept.1 / self.kept.0, false)))
        };
        match &step.damage.effect {
            Effect::Rescaled(rescaling) => vec![of_side(0, self.off[0], rescaling.is_exact)],
            Effect::Traded if [0, 1].iter().all(|&side| column(side).column_type().is_numeric()) => {
                vec![of_side(0, self.off[0], true), of_side(1, self.off[1], true)]
            }
            Effect::Lost(Mark::Null { usual }, _) => lost(*usual),
            Effect::Lost(Mark::Placeholder(_) | Mark::Misfit(_), _) => lost(0.0),
            _ => Vec::new(),
        }
    }
}

/// What some damage did to one load.
#[derive(Default)]
struct Counted {
    rows: f64,
    is_estimate: bool,
    amounts: Vec<Difference>,
}

impl Counted {
    fn of_sample(steps: &mut [Step<'_>], profile: &Profile, currency: Option<usize>) -> Self {
        let (sample, mut row) = (profile.sample(), vec![Cow::Borrowed(""); profile.columns.len()]);
        let (weight, used) =
            (ratio(profile.rows, sample.len() as u64), Vec::from_iter(steps.iter().flat_map(Step::used)));
        let (mut rows, mut sums) = (0.0, BTreeMap::<(usize, Option<&str>), Sums>::new());
        for number in 0..sample.len() {
            used.iter().for_each(|&at| row[at] = sample.columns[at].text(number).into());
            let code = currency.map(|at| sample.columns[at].text(number)).filter(|code| !code.is_empty());
            let mut is_affected = false;
            for (turn, step) in steps.iter_mut().enumerate() {
                let is_touched = step.touches(&row);
                sums.entry((turn, code)).or_default().add(step, &row, is_touched, weight);
                is_affected |= is_touched;
            }
            rows += if is_affected { weight } else { 0.0 };
        }
        let amounts =
            sums.iter().flat_map(|(&(turn, code), sums)| sums.differences(&steps[turn], profile, code, weight > 1.0));
        Self { rows, is_estimate: weight > 1.0, amounts: amounts.collect() }
    }

    /// From the summary of its one column, as if it were in every row's segment. None where that is not enough.
    fn of_column(step: &mut Step<'_>, profile: &Profile) -> Option<Self> {
        let &[at] = &step.at[..] else { return None };
        let (column, mut sums, mut rows) = (&profile.columns[at], Sums::default(), 0.0);
        if column.complete && !matches!(step.damage.effect, Effect::Lost(Mark::Repeat, _)) {
            each_value(profile, at, |row, cells| {
                let is_touched = step.shows_in(row);
                sums.add(step, row, is_touched, cells);
                rows += if is_touched { cells } else { 0.0 };
            });
        } else {
            rows = from_tally(&step.damage.effect, column, &mut sums)? as f64;
        }
        Some(Self { rows, is_estimate: false, amounts: sums.differences(step, profile, None, false) })
    }

    fn times(mut self, share: f64) -> Self {
        (self.rows, self.is_estimate) = (self.rows * share, true);
        self.amounts.iter_mut().for_each(|sum| (sum.difference, sum.estimate) = (sum.difference * share, true));
        self
    }

    /// `told` is the rows that the finding itself gave.
    fn of_step(step: &mut Step<'_>, profile: &Profile, currency: Option<usize>, told: u64) -> Self {
        let of_column = Self::of_column(step, profile);
        let has_sample = profile.sample().len() > 0 && can_use_sample(step, profile);
        let is_enough =
            |counted: &Self| !step.damage.is_confined() && (currency.is_none() || counted.amounts.is_empty());
        match of_column {
            Some(counted) if is_enough(&counted) => counted,
            Some(counted) if has_sample && !step.damage.is_confined() => {
                Self { amounts: Self::of_sample(std::slice::from_mut(step), profile, currency).amounts, ..counted }
            }
            // A repeat is seldom sampled with the row that it repeats.
            _ if has_sample && !matches!(step.damage.effect, Effect::Lost(Mark::Repeat, _)) => {
                Self::of_sample(std::slice::from_mut(step), profile, currency)
            }
            Some(mut counted) if step.damage.after.is_none() => {
                let in_segment = |(names, values): &(Names, Vec<String>)| {
                    let column = &profile.columns[names.position(profile)?];
                    Some(ratio(values.iter().map(|value| column.values.count(value)).sum(), profile.rows))
                };
                counted.amounts.retain(|_| currency.is_none());
                counted.times(step.damage.segment.as_ref().and_then(in_segment).unwrap_or(1.0))
            }
            _ => Self { rows: told as f64, is_estimate: true, amounts: Vec::new() },
        }
    }

    fn of_load(damages: &[&Damage], profile: &Profile, currency: Option<usize>, told: u64) -> Self {
        let mut steps: Vec<Step<'_>> = damages.iter().filter_map(|damage| step_in(damage, profile)).collect();
        if profile.sample().len() as u64 == profile.rows && steps.iter().all(|step| can_use_sample(step, profile)) {
            return Self::of_sample(&mut steps, profile, currency);
        }
        // The columns of one change share their rows, though not always all of them.
        let each = steps.iter_mut().map(|step| Self::of_step(step, profile, currency, told));
        let joined = each.reduce(|a, b| Self {
            rows: a.rows.max(b.rows),
            is_estimate: a.is_estimate || b.is_estimate || (a.rows.max(b.rows) as u64) < profile.rows,
            amounts: [a.amounts, b.amounts].concat(),
        });
        joined.unwrap_or_default()
    }
}

/// A withheld column's sample only says which cells are null.
fn can_use_sample(step: &Step<'_>, profile: &Profile) -> bool {
    let is_of_nulls = matches!(step.damage.effect, Effect::Lost(Mark::Null { .. }, _));
    step.used().all(|at| profile.columns[at].withheld.is_none() || (is_of_nulls && step.at == [at]))
}

/// The affected rows of a column with too many values to keep, and their sums.
fn from_tally(effect: &Effect, column: &Column, sums: &mut Sums) -> Option<u64> {
    let (classes, numbers) = (column.tally.classes, column.tally.numbers);
    let cells = classes.integer + classes.decimal;
    sums.kept = (cells as f64, numbers.map_or(0.0, |numbers| numbers.sum));
    let rows = match effect {
        Effect::Rescaled(rescaling) if !rescaling.is_partial => {
            let (sum, rows) = (numbers?.sum, cells - if rescaling.keeps_zero { numbers?.zero } else { 0 });
            sums.off[0] = sum - rows as f64 * rescaling.inverse(sum / rows.max(1) as f64);
            return Some(rows);
        }
        Effect::Shifted(_) => column.tally.hours.iter().sum(),
        Effect::Lost(Mark::Null { .. }, _) => column.missing_as(column.column_type()),
        Effect::Lost(Mark::Misfit(expected), _) => column.misfits(*expected),
        Effect::Lost(Mark::Length(length), _) => {
            column.tally.lengths.iter().find(|bin| bin.0 == *length).map_or(0, |bin| bin.1)
        }
        _ => return None,
    };
    sums.lost = rows as f64;
    Some(rows)
}

/// The share of a load's affected rows that no other affected load is counted for. `run` has those of its instance.
fn own_share(run: &[&Load], at: usize, mode: Mode, is_of_new_rows: bool) -> f64 {
    let load = run[at];
    match mode {
        Mode::Incremental => 1.0,
        Mode::Rolling if at == 0 => 1.0,
        Mode::Rolling => {
            let new = ratio(load.judgement.new_rows.unwrap_or(load.rows), load.rows);
            if is_of_new_rows { new.max(1.0 / (at + 1) as f64) } else { new }
        }
        // The last file has all rows, unless a new period has begun.
        Mode::PeriodToDate => f64::from(run.get(at + 1).is_none_or(|next| next.judgement.new_rows == Some(next.rows))),
        // A baseline within one month takes a month-to-date file for a snapshot.
        Mode::Snapshot
            if run.get(at + 1).is_some_and(|next| next.rows * 2 < load.rows && !next.has_delivery_fault()) =>
        {
            1.0
        }
        Mode::Snapshot | Mode::Register => {
            f64::from(run.iter().rposition(|load| !load.has_delivery_fault()).unwrap_or(run.len() - 1) == at)
        }
    }
}

/// The code in a column that names one currency for every row.
fn only_currency(profile: &Profile) -> Option<&str> {
    let is_named = |column: &&Column| name_words(&column.name).iter().any(|word| among(word, CURRENCY_NAMES));
    let constants = profile.columns.iter().filter(|column| column.distinct == 1).filter(is_named);
    constants.filter_map(|column| Some(column.values.iter().next()?.0)).find(|code| is_currency(code))
}

pub fn impact_of(survey: &Survey<'_>, change: &Change, damages: &[Damage]) -> Result<Impact> {
    if !damages.iter().any(Damage::tells_rows) {
        return Ok(Impact { rows: change.rows, loads: change.loads, ..Impact::default() });
    }
    let keys: BTreeSet<&LoadKey> = damages.iter().flat_map(|damage| &damage.loads).collect();
    let loads: Vec<&Load> =
        keys.into_iter().filter_map(|(instance, stamp)| survey.ledger.load(instance, *stamp)).collect();
    let (mut impact, mut rows) = (Impact { loads: loads.len() as u64, ..Impact::default() }, 0.0);
    let is_of_new_rows = change.episodes.iter().any(|episode| episode.opening.signal.scope.is_new_rows);
    for run in loads.chunk_by(|a, b| a.instance == b.instance) {
        let baseline = run.iter().find_map(|load| survey.ledger.baselines.with_id(load.judgement.baseline?));
        let learned = baseline.map(|baseline| &baseline.learned);
        let mode = learned.map_or(Mode::Incremental, |learned| learned.export(survey.context.rules).mode);
        for (at, load) in run.iter().enumerate() {
            let share = own_share(run, at, mode, is_of_new_rows);
            if share == 0.0 {
                continue;
            }
            let (profile, key) = (survey.context.profiles.get(load.id)?, (load.instance.clone(), load.stamp));
            let currency = learned.and_then(Learned::currency);
            let currency = currency.and_then(|column| load.judgement.renames.position(&profile, &column.name));
            let of_change = load
                .judgement
                .findings
                .iter()
                .filter(|finding| change.episodes.iter().any(|episode| finding.change == Some(episode.change)));
            let told = of_change.map(|finding| finding.signal.rows.unwrap_or(load.rows)).max().unwrap_or(0);
            let in_load: Vec<&Damage> = damages.iter().filter(|damage| damage.loads.contains(&key)).collect();
            let counted = Counted::of_load(&in_load, &profile, currency, told);
            let counted = if share < 1.0 { counted.times(share) } else { counted };
            (rows, impact.estimate) = (rows + counted.rows, impact.estimate || counted.is_estimate);
            for sum in counted.amounts {
                let only = || only_currency(&profile).filter(|_| sum.is_money).map(str::to_owned);
                impact.add(Difference { currency: sum.currency.clone().or_else(only), ..sum });
            }
        }
    }
    impact.rows = rows.round() as u64;
    impact.amounts.iter_mut().for_each(|sum| sum.difference = (sum.difference * CENTS).round() / CENTS);
    impact.amounts.retain(|sum| sum.difference != 0.0 && sum.difference.is_finite());
    Ok(impact)
}
