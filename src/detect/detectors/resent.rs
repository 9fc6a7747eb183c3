//! Catches a load that has exactly the rows of an earlier one.
//! Misfires on a small reference table that seldom stays the same, on the day that it does.

use crate::{
    model::{Finding, Kind, wording::counted},
    profile::Profile,
    reference::Delivery,
    sketch::stats::latest,
};

/// Two months of daily loads show whether repeating is this feed's habit.
const HABIT_LOADS: usize = 60;
/// It takes two loads to show that the feed's content changes at all.
const FEWEST_LOADS: usize = 2;
/// A feed in which one load in this many repeats another does so by design.
const HABIT_ONE_IN: usize = 10;

pub fn detect(profile: &Profile, earlier: &[Delivery<'_>]) -> Option<Finding> {
    let fingerprint = profile.fingerprint();
    let original = earlier.iter().find(|delivery| delivery.fingerprint == fingerprint && profile.rows > 0)?;
    let normal: Vec<&Delivery<'_>> = earlier.iter().filter(|delivery| delivery.is_normal).collect();
    let normal = latest(&normal, HABIT_LOADS);
    let is_repeat = |&at: &usize| normal[..at].iter().any(|before| before.fingerprint == normal[at].fingerprint);
    let repeats = (1..normal.len()).filter(is_repeat).count();
    (normal.len() >= FEWEST_LOADS && repeats * HABIT_ONE_IN < normal.len()).then(|| finding(profile, original))
}

fn finding(profile: &Profile, original: &Delivery<'_>) -> Finding {
    let message = format!("its {} are those of the load of {}", counted(profile.rows, "row"), original.stamp);
    Finding::of_load(Kind::Resent, message)
}
