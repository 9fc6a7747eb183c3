//! Which of the other feed's loads a load is held against, and whether one of them is still to come.

use chrono::TimeDelta;

use crate::{
    model::Stamp,
    reference::days::WEEK,
    sketch::stats::{latest, median},
};

/// Two weeks of daily loads show a rhythm, and follow a change of it.
const LOADS_OF_A_RHYTHM: usize = 15;
/// Loads that are this far apart go by their day, since their times of day drift.
const HOURS_OF_A_DAILY_RHYTHM: i64 = 20;
/// A load that others have overtaken is awaited for this many more. After that it is missing, and not just late.
const LOADS_OF_PATIENCE: usize = 5;
/// A feed that has missed this many loads in a row has stopped, and what it has sent is all that there is.
const LOADS_OF_A_STOP: i32 = 14;
/// A step that is this many times the usual one has left a load out.
const STEPS_OF_A_GAP: f64 = 1.5;

/// The dates of one instance of the other feed whose keys are known, oldest first.
pub struct Series {
    pub stamps: Vec<Stamp>,
    /// No load is expected after this.
    pub until: Option<Stamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The loads up to `cutoff`.
    Through {
        cutoff: Stamp,
        days_behind: i64,
        gap_after: Option<Stamp>,
    },
    Waits,
    /// The other feed begins at this later date.
    Before(Stamp),
}

fn usual_step(stamps: &[Stamp]) -> Option<TimeDelta> {
    let steps = latest(stamps, LOADS_OF_A_RHYTHM).windows(2).map(|pair| (pair[1].seconds() - pair[0].seconds()) as f64);
    (stamps.len() > 1).then(|| TimeDelta::seconds(median(&steps.collect::<Vec<_>>()) as i64))
}

fn is_daily(step: TimeDelta) -> bool {
    step.num_hours() >= HOURS_OF_A_DAILY_RHYTHM
}

impl Series {
    fn through(&self, end: Stamp) -> &[Stamp] {
        &self.stamps[..self.stamps.partition_point(|&stamp| stamp <= end)]
    }

    /// The load after which one is missing, among the latest. A weekend that was also left out a week ago is none.
    fn gap_after(&self, cutoff: Stamp) -> Option<Stamp> {
        let stamps = self.through(cutoff);
        let usual = usual_step(stamps)?.num_seconds() as f64;
        let is_weekly = |pair: &[Stamp]| {
            let then = self.through(Stamp::from(pair[1].time() - TimeDelta::days(WEEK as i64)));
            let step = |pair: &[Stamp]| pair[1].days_after(pair[0]);
            then.len() > 1 && step(latest(then, 2)) == step(pair) && step(pair) > 0
        };
        let is_gap = |pair: &&[Stamp]| {
            (pair[1].seconds() - pair[0].seconds()) as f64 > STEPS_OF_A_GAP * usual && !is_weekly(pair)
        };
        latest(stamps, LOADS_OF_PATIENCE + 1).windows(2).rfind(is_gap).map(|pair| pair[0])
    }

    /// The latest of its loads that belongs to a load which ends at `end`. `newest` is the other feed's latest of all.
    fn cutoff(&self, end: Stamp, newest: Stamp) -> Result<Option<Stamp>, Reach> {
        let end_of_day = Stamp::from(end.date()).end();
        let step = usual_step(self.through(end_of_day));
        let end = if step.is_none_or(is_daily) { end_of_day } else { end };
        let so_far = self.through(end);
        let Some((&last, step)) = so_far.last().zip(step) else { return Ok(so_far.last().copied()) };
        let after = |steps: i32| Stamp::from(last.time() + step * steps);
        let is_due = after(1) <= end
            && !(is_daily(step) && last.date() == end.date())
            && self.until.is_none_or(|until| after(1) <= until)
            && end < after(LOADS_OF_A_STOP);
        match self.stamps.get(so_far.len()) {
            _ if !is_due => Ok(Some(last)),
            // The next load may have the rows of the one that was left out.
            Some(&next) => Ok(Some(next)),
            None if newest > after(LOADS_OF_PATIENCE as i32) => Ok(Some(last)),
            None => Err(Reach::Waits),
        }
    }
}

/// What a load that ends at `end` is held against.
pub fn reach(instances: &[Series], end: Stamp) -> Reach {
    let ends =
        |pick: fn(&[Stamp]) -> Option<&Stamp>| instances.iter().filter_map(move |one| pick(&one.stamps).copied());
    let (Some(oldest), Some(newest)) = (ends(<[Stamp]>::first).min(), ends(<[Stamp]>::last).max()) else {
        return Reach::Waits;
    };
    let cutoffs: Result<Vec<Option<Stamp>>, Reach> = instances.iter().map(|one| one.cutoff(end, newest)).collect();
    match cutoffs.map(|cutoffs| cutoffs.into_iter().flatten().max()) {
        Ok(Some(cutoff)) => {
            let is_current =
                |one: &&Series| one.through(cutoff).last().is_some_and(|last| last.date() == cutoff.date());
            let gap_after = instances.iter().filter(is_current).filter_map(|one| one.gap_after(cutoff)).max();
            Reach::Through { cutoff, days_behind: end.days_after(cutoff).max(0), gap_after }
        }
        Ok(None) => Reach::Before(oldest),
        Err(waits) => waits,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(day: u32) -> Stamp {
        format!("2026-03-{day:02}").parse().unwrap()
    }

    fn reach_of(days: &[u32], load: u32) -> Reach {
        reach(&[Series { stamps: days.iter().copied().map(day).collect(), until: None }], day(load).end())
    }

    fn through(cutoff: u32, days_behind: i64, gap_after: Option<u32>) -> Reach {
        Reach::Through { cutoff: day(cutoff), days_behind, gap_after: gap_after.map(day) }
    }

    #[test]
    fn only_a_load_that_is_due_is_awaited() {
        assert_eq!(reach_of(&[1, 2, 3], 4), Reach::Waits);
        assert_eq!(reach_of(&[1, 2, 3, 4, 5], 4), through(4, 0, None));
        assert_eq!(reach_of(&[1, 8, 15], 18), through(15, 3, None));
        assert_eq!(reach_of(&[1, 8, 15], 22), Reach::Waits);
        assert_eq!(reach_of(&[1], 20), through(1, 19, None));
        assert_eq!(reach_of(&[1, 2, 3], 25), through(3, 22, None));
        assert_eq!(reach_of(&[5, 6], 4), Reach::Before(day(5)));
    }

    #[test]
    fn a_load_that_was_overtaken_is_a_gap_and_a_weekend_is_none() {
        assert_eq!(reach_of(&[1, 2, 3, 4, 6], 5), through(6, 0, Some(4)));
        assert_eq!(reach_of(&[2, 3, 4, 5, 6, 9, 10, 11, 12, 13, 16], 14), through(16, 0, None));
    }
}
