//! Finding the first steady stretch of old loads, to be the baseline that the rest is judged against.

use super::{Load, Profiles, approval::screen};
use crate::{
    detect::TrackedFinding,
    model::{FeedRules, Result, Stamp},
};

/// A week shows every weekday once. A shorter stretch is only taken where there is no such one.
const FEWEST_LOADS: usize = 7;
/// Four weeks are enough to learn from, and every further load is one in which a change goes uncounted.
const MOST_DAYS: i64 = 28;
/// So many loads show that a file has started afresh, and was not just cut short.
const LOADS_OF_A_NEW_PERIOD: usize = 3;
/// The search for a change looks at no more loads than this.
const MOST_LOADS: usize = 120;
/// A feed that changes this often before it ever rests has no better stretch to come.
const MOST_TRIES: usize = 12;

pub struct Stretch {
    pub from: Stamp,
    pub to: Stamp,
    /// The changes before it, which no baseline can judge, each with its date.
    pub earlier_changes: Vec<(Stamp, TrackedFinding)>,
}

/// A month-to-date file looks like a snapshot until it starts afresh, so a stretch goes on to show that if it comes soon.
fn through_first_reset(loads: &[&Load], wanted: usize) -> usize {
    let first_fall = loads.windows(2).take(wanted + FEWEST_LOADS).position(|pair| pair[1].rows < pair[0].rows);
    let reset = first_fall.filter(|&at| at >= FEWEST_LOADS && loads[at + 1].rows * 2 < loads[at].rows);
    reset.map_or(wanted, |at| (at + 1 + LOADS_OF_A_NEW_PERIOD).clamp(wanted, loads.len()))
}

/// `loads` are one instance's, oldest first. None where none is fit for a baseline.
pub fn first_steady_stretch(loads: &[&Load], rules: &FeedRules, profiles: &dyn Profiles) -> Result<Option<Stretch>> {
    let (mut rest, mut changes, mut longest) = (loads, Vec::new(), None::<(usize, Stretch)>);
    for _ in 0..MOST_TRIES {
        let Some(start) = rest.iter().position(|load| load.is_readable() && load.rows > 0) else { break };
        rest = &rest[start..];
        let in_four_weeks = rest.partition_point(|load| load.stamp.days_after(rest[0].stamp) < MOST_DAYS);
        // Half of a short archive is left to be judged.
        let wanted = in_four_weeks.min(MOST_LOADS).min(loads.len() / 2).max(FEWEST_LOADS).min(rest.len());
        let wanted = through_first_reset(rest, wanted);
        let screening = screen(&rest[..wanted], rules, profiles)?;
        let mut steady: Vec<Stamp> = screening.kept.iter().map(|load| load.1).collect();
        if let Some((before, ..)) = &screening.change {
            steady.retain(|stamp| stamp <= before);
            // A change may have begun late in the load before the one that shows it.
            steady.truncate((steady.len() - 1).max(FEWEST_LOADS));
        }
        if let Some((&from, &to)) = steady.first().zip(steady.last())
            && longest.as_ref().is_none_or(|longest| steady.len() > longest.0)
        {
            longest = Some((steady.len(), Stretch { from, to, earlier_changes: changes.clone() }));
        }
        match screening.change {
            Some((_, date, finding)) if steady.len() < FEWEST_LOADS => {
                rest = &rest[rest.partition_point(|load| load.stamp < date)..];
                changes.push((date, finding));
            }
            None if steady.is_empty() => rest = &rest[wanted..],
            _ => break,
        }
    }
    Ok(longest.map(|longest| longest.1))
}
