//! Working out a change's damage, from its episodes and the profiles on both sides of each.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    damage::{Damage, Effect, LoadKey, Mark, Names},
    moments::{MomentStyle, Shift, Written},
    numbers::NumberStyle,
    rescaling::Rescaling,
    respelling::Respelling,
};
use crate::{
    contract::Test,
    detect::TrackedFinding,
    model::{
        Claim, Direction, Kind, Result,
        wording::{list, value},
    },
    profile::{Column, Profile},
    reference::Learned,
    sketch::stats::{latest, median},
    track::{Change, Episode, FeedLedger, JudgingContext, Load},
};

/// Two weeks of loads show a column's prices, codes and spelling.
const NORMAL_LOADS: usize = 14;
/// The delivered values are taken from so many of the first affected loads and as many of the last, to bound memory.
const CHANGED_LOADS: usize = 20;
/// A reason names this many codes.
const CODES_SHOWN: usize = 4;
const SECONDS_PER_HOUR: f64 = 3600.0;

/// One column before a change and under it.
pub struct Sides<'a> {
    /// Oldest first.
    pub normal: Vec<&'a Column>,
    /// In the first load that was found to have it.
    pub changed: &'a Column,
    affected: Vec<&'a Column>,
    approved_prices: &'a [f64],
}

fn examples<'a>(columns: &[&'a Column]) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    let all = columns.iter().flat_map(|column| column.values.commonest_first()).map(|value| value.0);
    all.filter(|text| seen.insert(*text)).collect()
}

/// The numbers of some columns with their counts, ascending.
fn pooled(numbers: impl Iterator<Item = (f64, u64)>) -> Vec<(f64, u64)> {
    let mut numbers: Vec<(f64, u64)> = numbers.collect();
    numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    numbers.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|number| number.1).sum())).collect()
}

impl<'a> Sides<'a> {
    /// The latest load's commonest come first.
    pub fn old_examples(&self) -> Vec<&'a str> {
        examples(&self.normal.iter().rev().copied().collect::<Vec<_>>())
    }

    pub fn new_examples(&self) -> Vec<&'a str> {
        examples(&[&[self.changed], &self.affected[..]].concat())
    }

    pub fn old_number_style(&self) -> Option<NumberStyle> {
        NumberStyle::of(self.old_examples(), self.normal.last()?.reading)
    }

    pub fn new_number_style(&self) -> Option<NumberStyle> {
        NumberStyle::of(self.new_examples(), self.changed.reading)
    }

    /// A value that one row had once is no price, unless all values are few.
    pub fn known_prices(&self) -> Vec<(f64, u64)> {
        let lately = pooled(self.normal.iter().flat_map(|column| column.numbers()).copied());
        let is_approved = |number: &&(f64, u64)| self.approved_prices.contains(&number.0);
        // The approved prices are no guide once a change of scale has been accepted.
        let still_hold = lately.iter().filter(is_approved).count() * 2 > lately.len();
        let recurring = lately.iter().copied().filter(|number| number.1 > 1 || still_hold);
        pooled(recurring.chain(self.approved_prices.iter().filter(|_| still_hold).map(|&price| (price, 0))))
    }

    pub fn delivered_numbers(&self) -> Vec<(f64, u64)> {
        pooled(self.affected.iter().flat_map(|column| column.numbers()).copied())
    }

    /// Whether every delivered value is known.
    pub fn is_complete(&self) -> bool {
        self.affected.iter().all(|column| column.complete)
    }

    fn had(&self, code: &str) -> bool {
        self.normal.iter().any(|column| column.values.count(code) > 0)
    }
}

pub struct Survey<'a> {
    pub ledger: &'a FeedLedger,
    pub context: &'a JudgingContext<'a>,
}

/// The loads around one episode.
struct Scene<'a> {
    episode: &'a Episode,
    learned: Option<&'a Learned>,
    normal: Vec<Arc<Profile>>,
    /// The loads between the last good one and the first that was found bad.
    doubtful: Vec<&'a Load>,
}

fn key_of(load: &Load) -> LoadKey {
    (load.instance.clone(), load.stamp)
}

fn lost(mark: Mark, why: impl Into<String>) -> Effect {
    Effect::Lost(mark, why.into())
}

fn can_be_undone(kind: Kind) -> bool {
    use Kind::{
        CategoriesSwapped, CategoryRecoded, ColumnRenamed, ColumnsReordered, ColumnsSwapped, FormatChanged,
        ScaleChanged, TimeShifted,
    };
    matches!(
        kind,
        ColumnRenamed
            | ColumnsReordered
            | CategoryRecoded
            | CategoriesSwapped
            | ColumnsSwapped
            | ScaleChanged
            | TimeShifted
            | FormatChanged
    )
}

impl<'a> Survey<'a> {
    /// A column's names, from its name in one load and its original name.
    pub fn names(&self, name: &str, original_name: &str) -> Names {
        let mut names = vec![name.to_owned()];
        let renames = self.ledger.loads.values().flatten().flat_map(|load| load.judgement.renames.pairs());
        for other in renames.filter(|pair| pair[1] == original_name).map(|pair| pair[0].as_str()).chain([original_name])
        {
            if !names.iter().any(|known| known == other) {
                names.push(other.to_owned());
            }
        }
        Names(names)
    }

    /// The loads that show an episode, or could not tell and lie within it. One that was sent again is another day's.
    fn loads_of(&self, episode: &Episode) -> Vec<&'a Load> {
        let loads = self.ledger.loads_of(&episode.instance);
        let since = loads[loads.partition_point(|load| load.stamp < episode.first)..].iter();
        let is_resent = |load: &Load| load.judgement.findings.iter().any(|finding| finding.kind() == Kind::Resent);
        let is_within = |load: &Load| (load.stamp < episode.last || episode.open) && !is_resent(load);
        let run = since.take_while(|load| load.stamp <= episode.last || load.carries(episode));
        run.filter(|load| load.is_readable() && (load.shows(episode) || is_within(load))).collect()
    }

    fn scene(&self, episode: &'a Episode, first: &'a Load) -> Result<Scene<'a>> {
        let baseline = first.judgement.baseline.and_then(|id| self.ledger.baselines.with_id(id));
        let mut scene = Scene {
            episode,
            learned: baseline.map(|baseline| &baseline.learned),
            normal: Vec::new(),
            doubtful: Vec::new(),
        };
        if episode.opening.original_names.is_empty() {
            return Ok(scene);
        }
        let good = self.ledger.last_good_load(episode, self.context.profiles)?.map(|load| load.stamp);
        let earlier = self.ledger.sound_loads_before(episode, 2 * NORMAL_LOADS);
        let (earlier, doubtful) = earlier.split_at(earlier.partition_point(|load| Some(load.stamp) <= good));
        // Another change of the same column is only a part of what was normal if it still lies beneath this one.
        let is_apart = |other: &TrackedFinding| {
            other.holds
                && other.original_names.iter().any(|name| episode.opening.original_names.contains(name))
                && !first.judgement.findings.iter().any(|now| (&now.key, now.opened) == (&other.key, other.opened))
                && !self.ledger.episode_of(&episode.instance, other).is_some_and(|other| self.ledger.is_in_force(other))
        };
        let alike = earlier.iter().filter(|load| load.rows > 0 && !load.judgement.findings.iter().any(is_apart));
        let mut ids: Vec<i64> = alike.map(|load| load.id).collect();
        if ids.is_empty() {
            ids.extend(baseline.iter().flat_map(|baseline| &baseline.loads).map(|load| load.0));
        }
        scene.normal =
            latest(&ids, NORMAL_LOADS).iter().map(|&id| self.context.profiles.get(id)).collect::<Result<_>>()?;
        scene.doubtful = doubtful.to_vec();
        Ok(scene)
    }

    /// All the damage of a change, in the order in which to undo it.
    pub fn damage_of(&self, change: &'a Change) -> Result<Vec<Damage>> {
        // What only came with a change that can be undone, or foreshadowed it, goes with that.
        let is_symptom = |episode: &Episode| {
            let is_cause = |cause: &Episode| cause.change == episode.change && can_be_undone(cause.opening.kind());
            !can_be_undone(episode.opening.kind()) && change.episodes.iter().any(is_cause)
        };
        let mut damages: Vec<Damage> = Vec::new();
        for episode in change.episodes.iter().filter(|episode| !is_symptom(episode)) {
            for new in self.damage_of_episode(episode, change)? {
                let is_same = |known: &&mut Damage| {
                    (&known.columns, &known.segment, &known.after, &known.effect)
                        == (&new.columns, &new.segment, &new.after, &new.effect)
                };
                match damages.iter_mut().find(is_same) {
                    Some(known) => known.loads.extend(new.loads),
                    None => damages.push(new),
                }
            }
        }
        damages.sort_by_key(Damage::turn);
        Ok(damages)
    }

    fn damage_of_episode(&self, episode: &'a Episode, change: &Change) -> Result<Vec<Damage>> {
        let (finding, loads) = (&episode.opening, self.loads_of(episode));
        let mut whole = Damage {
            change: episode.change,
            since: episode.first,
            loads: loads.iter().map(|load| key_of(load)).collect(),
            columns: finding
                .signal
                .columns()
                .zip(&finding.original_names)
                .map(|(name, original)| self.names(name, original))
                .collect(),
            segment: None,
            after: None,
            effect: lost(Mark::Unknown, why_lost(finding.kind())),
            was_typed: false,
        };
        let Some(first) = loads.first().filter(|_| !finding.signal.is_purged()) else {
            let why = if finding.signal.is_purged() {
                "its details were purged when a column was marked personal"
            } else {
                why_lost(finding.kind())
            };
            return Ok(vec![Damage { effect: lost(Mark::Unknown, why), ..whole }]);
        };
        let renames = &first.judgement.renames;
        let in_first = |original_name: &String| self.names(renames.current_of(original_name), original_name);
        match finding.claim() {
            Claim::ColumnRenamed { from, to, .. } => {
                whole.effect = Effect::Renamed { from: from.clone(), to: to.clone() }
            }
            Claim::ColumnsReordered { from, .. } => {
                (whole.effect, whole.columns) = (Effect::Reordered, from.iter().map(in_first).collect())
            }
            Claim::Duplicates => {
                let profile = self.context.profiles.get(first.id)?;
                let names = if profile.key.is_empty() {
                    profile.names().map(str::to_owned).collect()
                } else {
                    profile.key.clone()
                };
                whole.columns = names.iter().map(|name| self.names(name, renames.original_of(name))).collect();
                whole.effect = lost(Mark::Repeat, why_lost(Kind::Duplicates));
            }
            Claim::ColumnAdded | Claim::ColumnDropped { .. } => {}
            _ if whole.columns.is_empty() => {}
            _ => return self.damage_to_cells(whole, &self.scene(episode, first)?, &loads, change),
        }
        Ok(vec![whole])
    }

    fn damage_to_cells(
        &self,
        mut whole: Damage,
        scene: &Scene<'_>,
        loads: &[&Load],
        change: &Change,
    ) -> Result<Vec<Damage>> {
        let (finding, renames) = (&scene.episode.opening, &loads[0].judgement.renames);
        let (scope, kind) = (&finding.signal.scope, finding.kind());
        // A new code or spelling is known wherever it stands.
        let is_told_by_cell = matches!(kind, Kind::CategoryRecoded | Kind::CategoryAppeared | Kind::FormatChanged);
        let segment = scope.segment.as_ref().filter(|_| !is_told_by_cell);
        whole.segment = segment.map(|segment| {
            (self.names(&segment.column, renames.original_of(&segment.column)), segment.values().cloned().collect())
        });
        let is_of_new_rows = scope.is_new_rows && !is_told_by_cell;
        whole.after = if is_of_new_rows { self.end_of_old_rows(scene, loads[0])? } else { None };
        if let Some(effect) = self.effect_across_columns(scene) {
            return Ok(vec![confined(Damage { effect, ..whole }, is_of_new_rows)]);
        }
        let ends = loads.iter().enumerate().filter(|(at, _)| *at < CHANGED_LOADS || at + CHANGED_LOADS >= loads.len());
        let affected: Vec<Arc<Profile>> =
            ends.map(|(_, load)| self.context.profiles.get(load.id)).collect::<Result<_>>()?;
        let mut damages = Vec::new();
        for (at, (names, original_name)) in whole.columns.iter().zip(&finding.original_names).enumerate() {
            let columns = |profiles| columns_in(profiles, names);
            let Some(&changed) = columns(&affected).first() else { continue };
            let learned = scene.learned.and_then(|learned| learned.column(original_name));
            let approved_prices = learned.map_or(&[][..], |column| &column.habits.prices);
            let sides =
                Sides { normal: columns(&scene.normal), changed, affected: columns(&affected), approved_prices };
            let was_typed = sides.normal.last().is_some_and(|column| column.stored_as_text == Some(0));
            let effect = self.effect_in_column(scene, change, &sides, at > 0);
            let mut damage =
                confined(Damage { columns: vec![names.clone()], effect, was_typed, ..whole.clone() }, is_of_new_rows);
            for load in scene.doubtful.iter().filter(|_| tells_cells(&damage.effect, finding)) {
                let profile = self.context.profiles.get(load.id)?;
                if super::impact::has_affected_value(&damage, &profile) {
                    damage.loads.insert(key_of(load));
                }
            }
            damages.push(damage);
        }
        Ok(if damages.is_empty() { vec![whole] } else { damages })
    }

    /// The latest event time before the first bad load.
    fn end_of_old_rows(&self, scene: &Scene<'_>, first: &Load) -> Result<Option<(Names, i64)>> {
        let event_time = scene.learned.and_then(|learned| learned.export(self.context.rules).event_time);
        let Some((event_time, before)) = event_time.zip(self.ledger.sound_loads_before(scene.episode, 1).pop()) else {
            return Ok(None);
        };
        let (names, profile) = (
            self.names(first.judgement.renames.current_of(event_time), event_time),
            self.context.profiles.get(before.id)?,
        );
        let end = names.position(&profile).and_then(|at| profile.columns[at].tally.span);
        Ok(end.map(|span| (names, span.1)))
    }

    /// None for a finding whose columns each have a damage of their own.
    fn effect_across_columns(&self, scene: &Scene<'_>) -> Option<Effect> {
        let finding = &scene.episode.opening;
        let mark = match finding.claim() {
            Claim::ColumnsSwapped if finding.original_names.len() == 2 => return Some(Effect::Traded),
            Claim::RelationBroken { rule } => {
                let relation = scene
                    .learned
                    .iter()
                    .flat_map(|learned| &learned.relations)
                    .find(|known| known.to_string() == *rule);
                relation.filter(|relation| relation.is_of_numbers()).cloned().map(Mark::Breaks)
            }
            Claim::RuleViolated { rule } => {
                let mut rules = self.context.contract.iter().flat_map(|contract| &contract.table().rules);
                let is_of_column =
                    |column: &String| finding.signal.is_about(column) || finding.original_names.contains(column);
                let known = rules.find(|known| known.name == *rule && known.column.as_ref().is_none_or(is_of_column));
                known.and_then(|known| match known.test {
                    Test::RowCount => None,
                    Test::Unique(_) => Some(Mark::Repeat),
                    _ => Some(Mark::Fails(known.clone().into())),
                })
            }
            _ => return None,
        };
        Some(lost(mark.unwrap_or(Mark::Unknown), why_lost(finding.kind())))
    }

    fn effect_in_column(&self, scene: &Scene<'_>, change: &Change, sides: &Sides<'_>, is_related: bool) -> Effect {
        let finding = &scene.episode.opening;
        let (claim, (from, to)) = (finding.claim(), finding.claim().sides());
        let mark = match *claim {
            Claim::CategoryRecoded { .. } => return recoding(finding, change, sides),
            Claim::CategoriesSwapped { .. } => {
                return Effect::Recoded([(from.to_string(), to.to_string()), (to.into(), from.into())].into());
            }
            Claim::ScaleChanged { factor, offset, .. } if factor.0.is_normal() && offset.0.is_finite() => {
                let unknown = || lost(Mark::Unknown, "its column keeps no values to go by");
                return Rescaling::of((factor.0, offset.0), sides, is_related).map_or_else(unknown, Effect::Rescaled);
            }
            Claim::TimeShifted { hours, .. } => {
                let examples = sides.new_examples();
                return Effect::Shifted(Shift {
                    seconds: (hours.0 * SECONDS_PER_HOUR).round() as i64,
                    has_zone: examples.iter().any(|text| !Written::of(text).zone.is_empty()),
                    style: MomentStyle::of(examples, sides.changed.reading),
                });
            }
            Claim::FormatChanged { .. } => {
                return Respelling::of(&to, sides).map_or_else(|why| lost(Mark::Unknown, why), Effect::Respelled);
            }
            Claim::CategoryAppeared { to: Some(_) } => Mark::Values(vec![to.into()]),
            Claim::Placeholder { to: Some(_) } => Mark::Placeholder(to.into()),
            Claim::NullRate { direction: Direction::Up } => Mark::Null {
                usual: median(&sides.normal.iter().map(|column| column.missing_share()).collect::<Vec<_>>()),
            },
            Claim::Unparseable { direction: Direction::Up } => {
                sides.normal.last().map_or(Mark::Unknown, |column| Mark::Misfit(column.column_type()))
            }
            Claim::TextTruncated { to: Some(length), .. } => Mark::Length(length),
            Claim::RangeExceeded { .. } => {
                let ranges = sides.normal.iter().filter_map(|column| column.tally.numbers).map(|n| (n.min, n.max));
                ranges
                    .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
                    .map_or(Mark::Unknown, |all| Mark::Beyond(all.0, all.1))
            }
            _ => Mark::Unknown,
        };
        lost(mark, why_lost(finding.kind()))
    }
}

fn columns_in<'a>(profiles: &'a [Arc<Profile>], names: &Names) -> Vec<&'a Column> {
    profiles.iter().filter_map(|profile| Some(&profile.columns[names.position(profile)?])).collect()
}

/// Whether a changed cell can be told from one that is not, so that a load may have both.
fn tells_cells(effect: &Effect, finding: &TrackedFinding) -> bool {
    match effect {
        Effect::Recoded(_) => finding.kind() == Kind::CategoryRecoded,
        Effect::Rescaled(rescaling) => rescaling.tells_cells,
        Effect::Respelled(Respelling::Moments { old, order, .. }) => old.order() == *order || old.starts_with_year(),
        Effect::Respelled(_) => true,
        _ => false,
    }
}

/// Damage to the new rows of a file that repeats the old ones can only be undone where the two can be told apart.
fn confined(damage: Damage, is_of_new_rows: bool) -> Damage {
    let is_told = match (&damage.effect, &damage.after) {
        (Effect::Lost(..), _) => true,
        (Effect::Shifted(shift), Some((event_time, _))) => shift.seconds > 0 || *event_time != damage.columns[0],
        (Effect::Rescaled(rescaling), None) => rescaling.tells_cells,
        (_, after) => after.is_some(),
    };
    match is_told || !is_of_new_rows {
        true => damage,
        false => Damage {
            effect: lost(Mark::Unknown, "only the new rows have it, and no event time tells them from the old ones"),
            ..damage
        },
    }
}

/// All the recodes of one column are undone at once, since one's new code may be another's old one.
fn recoding(finding: &TrackedFinding, change: &Change, sides: &Sides<'_>) -> Effect {
    let is_beside = |other: &&TrackedFinding| {
        (other.kind(), other.change, &other.original_names) == (finding.kind(), finding.change, &finding.original_names)
    };
    let mut olds: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (from, to) in change.findings().into_iter().filter(is_beside).map(|other| other.claim().sides()) {
        olds.entry(to.into()).or_default().insert(from.into());
    }
    let has_moved_on = |code: &String| olds.values().any(|old| old.contains(code));
    let is_merged = |(new, old): &(&String, &BTreeSet<String>)| old.len() > 1 || (sides.had(new) && !has_moved_on(new));
    match olds.iter().find(is_merged) {
        Some((new, old)) => {
            let codes = old.iter().chain(Some(new).filter(|new| sides.had(new))).map(|code| value(code));
            let why = format!(
                "the codes {} were merged into {}, and nothing tells their rows apart",
                list(codes, CODES_SHOWN),
                value(new)
            );
            lost(Mark::Values(olds.keys().cloned().collect()), why)
        }
        None => Effect::Recoded(olds.into_iter().filter_map(|(new, mut old)| Some((new, old.pop_first()?))).collect()),
    }
}

/// Why a kind cannot be undone.
fn why_lost(kind: Kind) -> &'static str {
    match kind {
        Kind::NullRate => "nulls hold nothing of the values that they took the place of",
        Kind::Placeholder => "a stand-in holds nothing of the values that it took the place of",
        Kind::Unparseable | Kind::TypeChanged => "no rule gives the old values back from the new cells",
        Kind::TextTruncated => "the text that was cut off is not in the file",
        Kind::ColumnDropped => "the column is not in the file",
        Kind::CategoryVanished => "nothing tells which rows had the code, or whether they are in the file",
        Kind::CategoryAppeared => "the new code has taken no other's place",
        Kind::ColumnAdded | Kind::DialectChanged => "it changed no cell",
        Kind::Reported => "it was found by other means, so semdrift does not know what it did to the cells",
        kind if kind.class() == crate::model::Class::Delivery => "the file itself came wrong",
        _ => "no rule is known that gives the old values back",
    }
}
