//! Faults of the file as a whole: sent before, sent twice over, ragged, or of the wrong size.

use chrono::{Datelike, Weekday};

use super::{
    odds::{Excess, Forecast},
    pair::{LoadPair, YOUNG},
};
use crate::{
    model::{
        Direction, Finding, Kind, Mode, Severity, Stamp,
        wording::{count, counted, percent},
    },
    profile::Profile,
    reference::Delivery,
    sketch::stats::{highest, latest, median, ratio},
};

pub fn resent(load: &Profile, earlier: &[Delivery<'_>]) -> Option<Finding> {
    let fingerprint = load.fingerprint();
    let original = earlier.iter().find(|delivery| delivery.fingerprint == fingerprint && load.rows > 0)?;
    let normal: Vec<&Delivery<'_>> = earlier.iter().filter(|delivery| delivery.is_normal).collect();
    let normal = latest(&normal, 60);
    let repeats =
        (1..normal.len()).filter(|&at| normal[..at].iter().any(|d| d.fingerprint == normal[at].fingerprint)).count();
    let message = format!("its {} are those of the load of {}", counted(load.rows, "row"), original.stamp);
    (normal.len() >= 2 && repeats * 10 < normal.len()).then(|| Finding::of_load(Kind::Resent, message))
}

pub fn duplicates(scene: &LoadPair<'_>) -> Option<Finding> {
    let (load, past) = (scene.now, &scene.reference.past);
    let finding = |message: String| Finding::of_load(Kind::Duplicates, message);
    let is_doubled = |profile: &Profile| profile.rows >= 4 && profile.digest.parity == 0;
    let repeat_share = |profile: &Profile| ratio(profile.facts.repeated_rows, profile.facts.rows);
    // Where most rows repeat anyway, they may all do so evenly by chance.
    let usual_repeats = median(&past.iter().map(|past| repeat_share(&past.profile)).collect::<Vec<_>>());
    let could_be_chance = usual_repeats.min(0.5).powf((load.facts.rows - load.facts.repeated_rows) as f64) > 1e-4;
    if is_doubled(load) && !could_be_chance && !past.iter().any(|past| is_doubled(&past.profile)) {
        return Some(finding(format!(
            "every row stands twice: {} rows hold {} at most",
            count(load.rows),
            count(load.rows / 2)
        )));
    }
    let excess = |repeats: fn(&Profile) -> u64, comparable: &dyn Fn(&Profile) -> bool| {
        let history = past
            .iter()
            .filter(|past| comparable(&past.profile))
            .map(|past| (repeats(&past.profile), past.profile.facts.rows));
        let excess = Excess::of(&history.collect::<Vec<_>>(), (repeats(load), load.facts.rows))?;
        let least = if excess.highest == 0.0 { 0.02 } else { 0.15 };
        (excess.is_beyond(6.0) && excess.share - excess.highest >= least).then_some(excess)
    };
    let describe = |excess: Excess, what: &str| {
        let message =
            format!("{} of sampled rows repeat {what}; usually {} do", percent(excess.share), percent(excess.usual));
        finding(message).on_rows((excess.share * load.rows as f64) as u64)
    };
    // A key that has gone blank or become a stand-in repeats too, and has its own finding.
    let is_whole = |name: &String| {
        load.column(name).is_some_and(|key| key.values.iter().all(|value| value.1 * 20 <= load.rows.max(60)))
    };
    let is_keyed = !load.key.is_empty()
        && load.key.iter().map(|name| scene.renames.original_of(name)).eq(&scene.reference.learned.key);
    let of_key = || excess(|profile| profile.facts.repeated_keys, &|profile| profile.key.len() == load.key.len());
    excess(|profile| profile.facts.repeated_rows, &|_| true).map(|excess| describe(excess, "another row")).or_else(
        || {
            let excess = of_key().filter(|_| is_keyed && (load.key.len() > 1 || load.key.iter().all(is_whole)))?;
            Some(describe(excess, &format!("another row's {}", load.key.join(" and "))))
        },
    )
}

pub fn malformed(scene: &LoadPair<'_>) -> Option<Finding> {
    let load = scene.now;
    let history: Vec<(u64, u64)> =
        scene.reference.past.iter().map(|past| (past.profile.malformed_rows, past.profile.rows)).collect();
    let is_first = load.malformed_rows > 0 && history.iter().all(|past| past.0 == 0);
    let is_more = Excess::of(&history, (load.malformed_rows, load.rows)).is_some_and(|excess| excess.is_beyond(4.0));
    let how = if load.source.is_unordered() {
        "not a JSON object"
    } else {
        "too few or too many cells, or an unclosed quote"
    };
    let message = format!("{} of {} rows are malformed: {how}", count(load.malformed_rows), count(load.rows));
    (is_first || is_more).then(|| Finding::of_load(Kind::MalformedRows, message).on_rows(load.malformed_rows))
}

/// The days of a month on which billing and reporting make a feed jump.
fn turn_of_month(stamp: Stamp) -> [bool; 4] {
    let (day, last) = (stamp.date().day(), u32::from(stamp.date().num_days_in_month()));
    let (weekday, is_workday) = (stamp.date().weekday(), stamp.date().weekday().num_days_from_monday() < 5);
    let last_workday = is_workday && (day == last || (weekday == Weekday::Fri && day + 2 >= last));
    let first_workday = is_workday && (day == 1 || (weekday == Weekday::Mon && day <= 3));
    [day == last, day == 1, last_workday, first_workday]
}

/// How many rows this load should have, and by how much, as a logarithm, it may differ.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub expected: f64,
    pub tolerance: f64,
}

impl Size {
    /// `rows` only chooses between an ordinary day and the turn of a month, where the history has both.
    pub fn of(earlier: &[(Stamp, u64)], stamp: Stamp, rows: u64) -> Option<Self> {
        let log = |rows: u64| (rows as f64 + 1.0).ln();
        let series: Vec<(Stamp, f64)> = latest(earlier, 100).iter().map(|&(stamp, rows)| (stamp, log(rows))).collect();
        let mut forecast = Forecast::of(&series, stamp);
        if series.is_empty() {
            return None;
        } else if series.len() < YOUNG {
            let is_constant = series.len() >= 3 && forecast.worst() < 0.02;
            let tolerance = if is_constant { 0.2 } else { (5.0 * (2.0 / forecast.expected.exp()).sqrt()).max(0.55) };
            return Some(Self {
                expected: forecast.expected.exp() - 1.0,
                tolerance: tolerance.max(2.0 * forecast.worst()),
            });
        }
        let spread = forecast.spread();
        let first_miss =
            (series[0].0, series[0].1 - median(&series.iter().take(8).map(|point| point.1).collect::<Vec<_>>()));
        let all_misses: Vec<(Stamp, f64)> = forecast.misses.iter().copied().chain([first_miss]).collect();
        let mut expected = forecast.expected;
        let mut turns_spread = 0.0;
        for kind in 0..5 {
            let is_kind =
                |day: Stamp| if kind < 4 { turn_of_month(day)[kind] } else { day.date().day() == stamp.date().day() };
            let jumps: Vec<f64> = all_misses.iter().filter(|miss| is_kind(miss.0)).map(|miss| miss.1).collect();
            let jump = median(&jumps);
            if jumps.len() > usize::from(kind == 4)
                && jumps.iter().all(|miss| miss * jump.signum() > (3.0 * spread).max(0.1))
            {
                // Such a day says nothing of how far ordinary days stray.
                forecast.misses.retain(|miss| !is_kind(miss.0) || jump < 0.0);
                if is_kind(stamp) && (log(rows) - forecast.expected - jump).abs() < (log(rows) - expected).abs() {
                    (expected, turns_spread) = (forecast.expected + jump, jump.abs() / 2.0);
                }
            }
        }
        let worst = highest(latest(&forecast.misses, 56).iter().map(|miss| miss.1.abs()));
        let few_rows = 4.0 / (expected.exp() + 4.0);
        let tolerance =
            (4.0 * spread).max(1.4 * worst).max(turns_spread).max(few_rows).max(if worst < 0.02 { 0.1 } else { 0.15 });
        Some(Self { expected: expected.exp() - 1.0, tolerance })
    }

    fn miss(self, rows: u64) -> f64 {
        (rows as f64 + 1.0).ln() - (self.expected + 1.0).ln()
    }
}

fn volume_finding(message: String, direction: Direction) -> Finding {
    Finding::of_load(Kind::Volume, message).going(direction)
}

/// A cumulative export may grow at any pace, short of a leap, and never shrinks.
fn cumulative(rows: u64, earlier: &[(Stamp, u64)]) -> Option<Option<Finding>> {
    let steps: Vec<f64> = latest(earlier, 60).windows(2).map(|pair| pair[1].1 as f64 - pair[0].1 as f64).collect();
    if steps.iter().filter(|&&step| step > 0.0).count() * 2 <= steps.len() || steps.iter().any(|&step| step < 0.0) {
        return None;
    }
    let (stamp, before) = *earlier.last()?;
    let step = rows as f64 - before as f64;
    let has_shrunk = -step > (before as f64 * 0.005).max(2.0);
    let has_leapt = step > (before as f64 * 0.5).max(10.0 * highest(steps));
    let how = if has_shrunk { "shrank" } else { "leapt" };
    let message = format!("the cumulative export {how} from {} rows on {stamp} to {}", count(before), count(rows));
    Some((has_shrunk || has_leapt).then(|| volume_finding(message, Direction::of(step))))
}

/// `signs` are other reasons to think that part of the file is missing, strongest first:
/// a day that stops early, and values that every load has but this one lacks.
pub fn volume(
    scene: &LoadPair<'_>,
    partial_day: Option<String>,
    lost_values: Option<(String, f64)>,
) -> Option<Finding> {
    let (rows, reference) = (scene.now.rows, scene.reference);
    let earlier: Vec<(Stamp, u64)> =
        reference.deliveries.iter().filter(|d| d.is_normal).map(|d| (d.stamp, d.rows)).collect();
    if scene.mode() == Mode::Snapshot
        && let Some(verdict) = cumulative(rows, &earlier)
    {
        return verdict;
    }
    // A young instance has no size of its own yet, and borrows none.
    let size = Size::of(&earlier, reference.stamp, rows).filter(|_| !reference.borrowed || earlier.len() >= YOUNG)?;
    let miss = size.miss(rows);
    let is_open = |direction| {
        reference
            .open
            .iter()
            .any(|m| m.finding.kind == Kind::Volume && m.holds && m.finding.direction == Some(direction))
    };
    let tolerance = size.tolerance * if is_open(Direction::of(miss)) { 0.7 } else { 1.0 };
    let is_empty = rows == 0 && size.expected >= 5.0 && earlier.iter().all(|load| load.1 > 0);
    let lost = lost_values
        .filter(|&(_, share)| size.expected >= 30.0 && miss < -0.3 && miss < 0.7 * (1.0 - share.min(0.9)).ln())
        .map(|lost| lost.0);
    let sign = partial_day.filter(|_| miss < 0.4).or(lost);
    let compared = format!(
        "{} where about {} are usual for this kind of day",
        counted(rows, "row"),
        count(size.expected.round() as u64)
    );
    if let Some(sign) = sign {
        return Some(volume_finding(format!("part of the file is missing: {sign}; {compared}"), Direction::Down));
    }
    if miss.abs() > tolerance || is_empty {
        let change = percent((rows as f64 / size.expected.max(1.0) - 1.0).abs());
        return Some(volume_finding(
            format!("{compared}: {change} {}", if miss > 0.0 { "more" } else { "fewer" }),
            Direction::of(miss),
        ));
    }
    // The history follows a slow decline, so that is held against the baseline.
    let approved: Vec<f64> =
        reference.past.iter().filter(|past| past.approved).map(|past| past.profile.rows as f64).collect();
    let lately = median(&latest(&earlier, 7).iter().map(|load| load.1 as f64).collect::<Vec<_>>());
    let was_accepted = reference.settled().any(|mark| mark.finding.kind == Kind::Volume);
    (lately < 0.5 * median(&approved) && approved.len() >= YOUNG && !reference.borrowed && !was_accepted).then(|| {
        let message = format!(
            "loads have shrunk slowly, from about {} rows in the baseline to {}",
            count(median(&approved) as u64),
            count(lately as u64)
        );
        Finding { severity: Severity::Info, ..Finding::of_load(Kind::Volume, message) }
    })
}
