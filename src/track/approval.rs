//! Which loads are fit for a baseline, and whether they hide a change.

use std::{collections::BTreeMap, sync::Arc};

use super::{Baseline, FeedLedger, JudgingContext, Lending, Load, Profiles};
use crate::{
    detect::{PastLoad, TrackedFinding},
    model::{Class, FeedRules, Kind, Mode, Result, Severity, Stamp, wording::count},
    profile::Profile,
    reference::{Learned, Step, days::WEEK},
    sketch::stats::{latest, median},
};

/// A change is looked for among this many of the newest loads; older ones no longer shape the history.
const LOADS_SEARCHED: usize = 120;
/// The search learns a new baseline after so many loads, so that its history grows as a feed's would.
const RELEARNED_AT: [usize; 5] = [1, 3, 7, 14, 28];
/// With fewer loads before it, a warning may only show what the history has not met yet.
const LOADS_FOR_A_WARNING: usize = 14;
/// Such a warning is a change all the same if a week of loads repeat it, or this many and then the loads end.
const FEWEST_REPEATS: usize = 3;
/// With fewer loads before it than this, not even that says anything.
const LOADS_FOR_A_DOUBT: usize = 3;
/// A load is held against this many on each side, whose median ignores one odd day.
const NEIGHBOURS: usize = 3;
/// Loads of the same weekday are a guide to a load's size for four weeks.
const SAME_WEEKDAY_DAYS: i64 = 28;
/// A cut is this many times the feed's usual swing.
const CUT_SWINGS: f64 = 5.0;
/// It is also at least this logarithm, which is about two fifths of the rows.
const LEAST_CUT: f64 = 0.5;
/// Fewer loads than this have no usual size.
const FEWEST_LOADS_FOR_A_CUT: usize = 4;
/// A load that should have fewer rows than this can halve by chance.
const FEWEST_ROWS_FOR_A_CUT: f64 = 10.0;
/// A feed in which more than one load in this many repeats another does so by design.
const REPEAT_ONE_IN: usize = 4;
/// A single pair of equal rows is no doubled load.
const FEWEST_DOUBLED_ROWS: u64 = 4;

pub struct Screening {
    pub kept: Vec<(i64, Stamp, Arc<Profile>)>,
    pub left_out: Vec<(Stamp, String)>,
    /// The first change among the kept loads, after the last load that came before it.
    pub change: Option<(Stamp, Stamp, TrackedFinding)>,
}

/// By how much a feed's size usually differs from load to load, or from week to week, as a logarithm.
fn usual_swing(loads: &[&Load]) -> f64 {
    let swings = |lag: usize| {
        let swing = |run: &[&Load]| ((run[0].rows as f64 + 1.0) / (run[lag].rows as f64 + 1.0)).ln().abs();
        median(&loads.windows(lag + 1).map(swing).collect::<Vec<_>>())
    };
    if loads.len() >= 2 * WEEK { swings(1).min(swings(WEEK)) } else { swings(1) }
}

/// Whether a load is far smaller than the loads on both sides of it, and than its weekday elsewhere.
/// In a feed whose size swings anyway, only a deeper cut stands out.
fn cut_short(loads: &[&Load], at: usize, swing: f64) -> Option<f64> {
    let rows = |loads: &[&Load]| median(&loads.iter().map(|load| load.rows as f64).collect::<Vec<_>>());
    let (load, before, after) =
        (loads[at], latest(&loads[..at], NEIGHBOURS), &loads[at + 1..loads.len().min(at + 1 + NEIGHBOURS)]);
    let on_day = |days: i64| {
        let from = |days: i64| loads.partition_point(|other| other.stamp.days_after(load.stamp) < days);
        &loads[from(days)..from(days + 1)]
    };
    let same_weekdays = (-SAME_WEEKDAY_DAYS..=SAME_WEEKDAY_DAYS).step_by(WEEK).filter(|&days| days != 0);
    let weekday: Vec<&Load> = same_weekdays.flat_map(on_day).copied().collect();
    let expected = [before, after, &weekday].into_iter().filter(|side| !side.is_empty()).map(rows).reduce(f64::min)?;
    let is_first_of_growth = at == 0 && loads.windows(2).all(|pair| pair[0].rows < pair[1].rows);
    let is_cut = ((load.rows as f64 + 1.0) / (expected + 1.0)).ln() < -(CUT_SWINGS * swing).max(LEAST_CUT);
    (is_cut && loads.len() >= FEWEST_LOADS_FOR_A_CUT && expected >= FEWEST_ROWS_FOR_A_CUT && !is_first_of_growth)
        .then_some(expected)
}

/// Whether it says that values were lost, which a week of loads is enough to tell.
fn is_damage(kind: Kind) -> bool {
    matches!(kind, Kind::NullRate | Kind::Unparseable | Kind::Placeholder | Kind::TextTruncated)
}

/// Judges the loads one by one, as if the first were approved, until one shows a change.
fn first_change(
    kept: &[&Load],
    rules: &FeedRules,
    profiles: &dyn Profiles,
) -> Result<Option<(Stamp, Stamp, TrackedFinding)>> {
    let Some((first, rest)) = latest(kept, LOADS_SEARCHED).split_first() else { return Ok(None) };
    let lending = Lending::default();
    let context = JudgingContext::new(rules, &lending, profiles);
    let bare = |load: &Load| Load {
        on_arrival: super::OnArrival { lookups: load.on_arrival.lookups.clone(), ..Default::default() },
        judgement: super::Judgement::default(),
        ..load.clone()
    };
    let mut ledger = FeedLedger::default();
    ledger.loads.insert(first.instance.clone(), vec![bare(first)]);
    let (mut before, mut relearnings) = (first.stamp, RELEARNED_AT.into_iter().peekable());
    // An early warning, and the loads that have repeated it.
    let mut doubt: Option<((Stamp, Stamp, TrackedFinding), usize)> = None;
    for (earlier, load) in (1_usize..).zip(rest) {
        if relearnings.next_if(|&due| due <= earlier && doubt.is_none()).is_some() {
            let so_far =
                ledger.loads_of(&first.instance).iter().map(|load| Ok((load.id, load.stamp, profiles.get(load.id)?)));
            ledger.baselines.push(Baseline::of(
                earlier as i64,
                &first.instance,
                &so_far.collect::<Result<Vec<_>>>()?,
                rules,
            ));
        }
        let news = ledger.record(bare(load), &context)?;
        // A young history is only sure of shapes, and of what stops.
        let is_change = |finding: &TrackedFinding| match finding.class() {
            Class::Shape => finding.kind() != Kind::DialectChanged,
            Class::Meaning if finding.severity() == Severity::Stop => true,
            Class::Meaning if is_damage(finding.kind()) => earlier >= WEEK,
            class => class == Class::Meaning && earlier >= LOADS_FOR_A_WARNING,
        };
        let shown = ledger.load(&load.instance, load.stamp).map_or(&[][..], |load| &load.judgement.findings);
        let is_repeated = |(early, _): &((_, _, TrackedFinding), _)| shown.iter().any(|found| found.key == early.2.key);
        doubt = doubt.filter(is_repeated).map(|(early, repeats)| (early, repeats + 1));
        let sure = news.findings.iter().find(|new| is_change(&new.finding));
        let sure = sure.map(|new| (before, new.stamp, new.finding.clone()));
        if sure.is_some() || doubt.as_ref().is_some_and(|doubt| doubt.1 >= WEEK) {
            return Ok(doubt.filter(|doubt| doubt.1 >= FEWEST_REPEATS).map(|doubt| doubt.0).or(sure));
        }
        let is_warning =
            |finding: &TrackedFinding| finding.class() == Class::Meaning && finding.severity() > Severity::Info;
        let warning = news.findings.into_iter().find(|new| earlier >= LOADS_FOR_A_DOUBT && is_warning(&new.finding));
        doubt = doubt.or(warning.map(|new| ((before, new.stamp, new.finding), 0)));
        before = load.stamp;
    }
    Ok(doubt.filter(|doubt| doubt.1 >= FEWEST_REPEATS).map(|doubt| doubt.0))
}

/// The mode that the latest loads suggest, and those of them that start a period.
fn mode_and_resets(loads: &[&Load], rules: &FeedRules, profiles: &dyn Profiles) -> Result<(Mode, Vec<Stamp>)> {
    let kept = latest(loads, LOADS_SEARCHED).iter().map(|load| Ok((load.stamp, profiles.get(load.id)?)));
    let past = PastLoad::in_a_row(kept.collect::<Result<Vec<_>>>()?);
    let learned =
        Learned::from_loads(&past.iter().map(|load| (load.stamp, load.profile.as_ref())).collect::<Vec<_>>(), rules);
    let export = learned.export(rules);
    let resets = past.windows(2).filter(|pair| Step::new(export, pair[0].dated(), pair[1].dated()).is_reset());
    Ok((export.mode, resets.map(|pair| pair[1].stamp).collect()))
}

pub fn screen(loads: &[&Load], rules: &FeedRules, profiles: &dyn Profiles) -> Result<Screening> {
    let (readable, unfit): (Vec<&Load>, Vec<&Load>) =
        loads.iter().partition(|load| load.is_readable() && !load.on_arrival.is_misread);
    let (mode, resets) = mode_and_resets(&readable, rules, profiles)?;
    // An export that repeats its rows stays as it was on a quiet day.
    let is_quiet_day =
        |at: usize| mode.repeats_rows() && at > 0 && readable[at - 1].fingerprint == readable[at].fingerprint;
    let mut first_with_rows: BTreeMap<&str, usize> = BTreeMap::new();
    for (at, load) in readable.iter().enumerate().filter(|(_, load)| load.rows > 0) {
        first_with_rows.entry(&load.fingerprint).or_insert(at);
    }
    let original = |at: usize| {
        let first = *first_with_rows.get(readable[at].fingerprint.as_str())?;
        (first < at && !is_quiet_day(at)).then_some(readable[first])
    };
    let normally_changes =
        (0..readable.len()).filter(|&at| original(at).is_some()).count() * REPEAT_ONE_IN <= readable.len();
    let mut doubled = Vec::new();
    for load in &readable {
        doubled.push(load.rows >= FEWEST_DOUBLED_ROWS && profiles.get(load.id)?.digest.parity == 0);
    }
    let is_habit = doubled.iter().filter(|&&is_doubled| is_doubled).count() * 2 > readable.len();
    let is_short = |load: &Load| load.judgement.findings.iter().any(|finding| finding.kind() == Kind::ControlTotal);
    // Where most loads miss a total, the vendor has dropped it.
    let has_totals = readable.iter().filter(|load| is_short(load)).count() * 2 < readable.len();
    let why_unfit = |load: &Load| if load.is_readable() { "read with other settings" } else { "unreadable" };
    let mut left_out: Vec<_> = unfit.iter().map(|load| (load.stamp, why_unfit(load).to_owned())).collect();
    let (mut kept, swing) = (Vec::<&Load>::new(), usual_swing(&readable));
    for (at, load) in readable.iter().enumerate() {
        let resent =
            original(at).filter(|_| normally_changes).map(|original| format!("resent: the rows of {}", original.stamp));
        let twice = (doubled[at] && !is_habit).then(|| "doubled: every row stands twice".to_owned());
        let has_grown = mode.is_cumulative() && readable[..at].last().is_none_or(|before| before.rows <= load.rows);
        let cut = || {
            cut_short(&readable, at, swing)
                .filter(|_| !resets.contains(&load.stamp) && !has_grown)
                .map(|usual| format!("cut short: {} rows, beside about {}", count(load.rows), count(usual as u64)))
        };
        let short = (has_totals && is_short(load)).then(|| "cut short: it misses its own control total".to_owned());
        match resent.or(twice).or(short).or_else(cut) {
            Some(reason) => left_out.push((load.stamp, reason)),
            None => kept.push(load),
        }
    }
    left_out.sort();
    let change = first_change(&kept, rules, profiles)?;
    let kept = kept.iter().map(|load| Ok((load.id, load.stamp, profiles.get(load.id)?))).collect::<Result<_>>()?;
    Ok(Screening { kept, left_out, change })
}
