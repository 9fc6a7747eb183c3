//! What each kind of finding did to the cells, and why some of it cannot be undone.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    damage::{Damage, Effect, Mark},
    moments::{MomentStyle, Shift, Written},
    rescaling::Rescaling,
    respelling::Respelling,
    sides::Sides,
    survey::{Scene, Survey},
};
use crate::{
    contract::Test,
    detect::TrackedFinding,
    model::{
        Claim, Direction, Kind,
        wording::{list, value},
    },
    sketch::stats::median,
    track::Change,
};

/// A reason names this many codes.
const CODES_SHOWN: usize = 4;
const SECONDS_PER_HOUR: f64 = 3600.0;

pub fn lost(mark: Mark, why: impl Into<String>) -> Effect {
    Effect::Lost(mark, why.into())
}

pub fn can_be_undone(kind: Kind) -> bool {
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

impl Survey<'_> {
    /// None for a finding whose columns each have a damage of their own.
    pub(super) fn effect_across_columns(&self, scene: &Scene<'_>) -> Option<Effect> {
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
                let mut rules = self
                    .context
                    .contract_on(scene.episode.first)
                    .into_iter()
                    .flat_map(|contract| &contract.table().rules);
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

    pub(super) fn effect_in_column(
        &self,
        scene: &Scene<'_>,
        change: &Change,
        sides: &Sides<'_>,
        is_related: bool,
    ) -> Effect {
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
            // Codes that all lose their leading zeros become numbers.
            Claim::TypeChanged { .. } if sides.normal.last().is_some_and(|column| column.tally.classes.padded > 0) => {
                let unknown = |_| lost(Mark::Unknown, why_lost(Kind::TypeChanged));
                return Respelling::of(&to, sides).map_or_else(unknown, Effect::Respelled);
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

/// Whether a changed cell can be told from one that is not, so that a load may have both.
pub fn tells_cells(effect: &Effect, finding: &TrackedFinding) -> bool {
    match effect {
        Effect::Recoded(_) => finding.kind() == Kind::CategoryRecoded,
        Effect::Rescaled(rescaling) => rescaling.tells_cells,
        Effect::Respelled(Respelling::Moments { old, order, .. }) => old.order() == *order || old.starts_with_year(),
        Effect::Respelled(_) => true,
        _ => false,
    }
}

/// Damage to the new rows of a file that repeats the old ones can only be undone where the two can be told apart.
pub fn confined(damage: Damage, is_of_new_rows: bool) -> Damage {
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
pub fn why_lost(kind: Kind) -> &'static str {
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
