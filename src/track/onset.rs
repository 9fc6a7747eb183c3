//! The last good load before a change. A change often begins late in a load, or too faintly to be told there.

use super::{Episode, FeedLedger, Load, Profiles};
use crate::{
    detect::TrackedFinding,
    model::{Claim, Result},
    profile::{Column, Profile},
    reference::Table,
    sketch::stats::{latest, median, ratio},
};

/// Evidence adds up over no more loads than this, so no change began earlier. As many show what was usual.
const LOADS_SEARCHED: usize = 14;
/// An ordinary load lies within this many times the median distance from the usual.
const ORDINARY_DISTANCES: f64 = 4.0;
/// Less than this share of the way to the change is the error of floats.
const LEAST_WAY: f64 = 1e-9;
/// A load that is halfway there is no good one, however much loads vary.
const HALFWAY: f64 = 0.5;

/// A measure of a column that the claim moves. `old` is the column long before, and `changed` in the first bad load.
fn trace(claim: &Claim, column: &Column, (old, changed): (&Column, &Column)) -> Option<f64> {
    let (share, (from, to)) = (|cells: u64| ratio(cells, column.rows()), claim.sides());
    Some(match claim {
        Claim::CategoryRecoded { .. } | Claim::CategoryAppeared { .. } | Claim::Placeholder { .. } => {
            share(column.values.count(&to))
        }
        Claim::CategoryVanished { .. } | Claim::CategoriesSwapped { .. } => share(column.values.count(&from)),
        Claim::FormatChanged { .. } => {
            share(column.tally.forms.iter().filter(|form| form.0.contains(&*to)).map(|form| form.1).sum())
        }
        Claim::NullRate { .. } => column.missing_share(),
        Claim::Unparseable { .. } | Claim::TypeChanged { .. } => share(column.tally.classes.text),
        Claim::TextTruncated { to, .. } => {
            share(column.cells_longer_than(to.as_ref()?.saturating_sub(1)) - column.cells_longer_than((*to)?))
        }
        Claim::TimeShifted { .. } => column
            .tally
            .hours
            .iter()
            .zip(&changed.tally.hours)
            .map(|(ours, theirs)| share(*ours) * *theirs as f64)
            .sum(),
        Claim::ScaleChanged { .. } if column.complete && changed.complete && changed.distinct * 2 < changed.rows() => {
            let is_new =
                |(number, _): &&(f64, u64)| changed.count_of_number(*number) > 0 && old.count_of_number(*number) == 0;
            share(column.numbers().iter().filter(is_new).map(|number| number.1).sum())
        }
        Claim::ScaleChanged { .. } | Claim::LevelShifted { .. } | Claim::ColumnsSwapped => column.mean()?.asinh(),
        _ => return None,
    })
}

fn column_in<'a>(load: &'a Load, profile: &'a Profile, finding: &TrackedFinding) -> Option<&'a Column> {
    Table { profile, renames: &load.judgement.renames }.column(finding.original_name()?)
}

impl FeedLedger {
    /// The loads of an episode's instance before it that came whole, oldest first.
    pub fn sound_loads_before(&self, episode: &Episode, most: usize) -> Vec<&Load> {
        let loads = self.loads_of(&episode.instance);
        let earlier = loads[..loads.partition_point(|load| load.stamp < episode.first)].iter().rev();
        let is_sound = |load: &&Load| load.is_readable() && !load.has_delivery_fault() && !load.on_arrival.is_misread;
        let mut sound: Vec<&Load> = earlier.filter(is_sound).take(most).collect();
        sound.reverse();
        sound
    }

    /// The latest load of the same instance that shows nothing of an episode.
    pub fn last_good_load(&self, episode: &Episode, profiles: &dyn Profiles) -> Result<Option<&Load>> {
        let (finding, earlier) = (&episode.opening, self.sound_loads_before(episode, 2 * LOADS_SEARCHED));
        let bad = self.load(&episode.instance, episode.first).filter(|load| load.shows(episode) && load.is_readable());
        let profile = bad.map(|load| profiles.get(load.id)).transpose()?;
        let changed = bad.zip(profile.as_ref()).and_then(|(load, profile)| column_in(load, profile, finding));
        let oldest = earlier.first().map(|load| profiles.get(load.id)).transpose()?;
        let old = earlier.first().zip(oldest.as_ref()).and_then(|(load, profile)| column_in(load, profile, finding));
        let Some((ends, end)) = old.zip(changed).and_then(|ends| Some((ends, trace(finding.claim(), ends.1, ends)?)))
        else {
            return Ok(earlier.last().copied());
        };
        let mut traces = Vec::new();
        for load in &earlier {
            let profile = profiles.get(load.id)?;
            traces.push(column_in(load, &profile, finding).and_then(|column| trace(finding.claim(), column, ends)));
        }
        let shows_start = |at: usize| {
            let before: Vec<f64> = latest(&traces[..at], LOADS_SEARCHED).iter().flatten().copied().collect();
            let usual = median(&before);
            let way = |trace: f64| (trace - usual) / (end - usual);
            let distance = median(&before.iter().map(|&trace| way(trace).abs()).collect::<Vec<_>>());
            let bar = (ORDINARY_DISTANCES * distance).clamp(LEAST_WAY, HALFWAY);
            !before.is_empty() && end != usual && traces[at].is_some_and(|trace| way(trace) > bar)
        };
        let good = (0..earlier.len()).rev().take(LOADS_SEARCHED).find(|&at| !shows_start(at));
        Ok(good.map(|at| earlier[at]).or(earlier.first().copied()))
    }
}
