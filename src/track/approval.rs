//! Which loads are fit for a baseline, and whether they hide a change.

use std::{collections::BTreeMap, sync::Arc};

use super::{Baseline, FeedLedger, JudgingContext, Load, Profiles};
use crate::{
    model::{Class, FeedRules, Finding, Kind, Result, Severity, Stamp, wording::count},
    profile::Profile,
    reference::Learned,
    sketch::stats::{latest, median},
};

/// A change is looked for among this many of the newest loads; older ones no longer shape the history.
const LOADS_SEARCHED: usize = 120;

pub struct Screening {
    pub kept: Vec<(i64, Stamp, Arc<Profile>)>,
    pub left_out: Vec<(Stamp, String)>,
    /// The first change among the kept loads, after the last load that came before it.
    pub change: Option<(Stamp, Stamp, Finding)>,
}

/// Whether a load is far smaller than the loads on both sides of it, and than its weekday elsewhere.
fn cut_short(loads: &[&Load], at: usize) -> Option<f64> {
    let rows = |loads: &[&Load]| median(&loads.iter().map(|load| load.rows as f64).collect::<Vec<_>>());
    let (load, before, after) = (loads[at], latest(&loads[..at], 3), &loads[at + 1..loads.len().min(at + 4)]);
    let weekday: Vec<&Load> = loads
        .iter()
        .copied()
        .filter(|other| {
            other.id != load.id
                && (1..=28).contains(&load.stamp.days_after(other.stamp).abs())
                && load.stamp.days_after(other.stamp) % 7 == 0
        })
        .collect();
    let expected = [before, after, &weekday].into_iter().filter(|side| !side.is_empty()).map(rows).reduce(f64::min)?;
    // In a feed whose size swings anyway, only a deeper cut stands out.
    let swings = |lag: usize| {
        median(
            &loads
                .windows(lag + 1)
                .map(|run| ((run[0].rows as f64 + 1.0) / (run[lag].rows as f64 + 1.0)).ln().abs())
                .collect::<Vec<_>>(),
        )
    };
    let swing = if loads.len() >= 14 { swings(1).min(swings(7)) } else { swings(1) };
    let is_first_of_growth = at == 0 && loads.windows(2).all(|pair| pair[0].rows < pair[1].rows);
    let is_cut = ((load.rows as f64 + 1.0) / (expected + 1.0)).ln() < -(5.0 * swing).max(0.5);
    (is_cut && loads.len() >= 4 && expected >= 10.0 && !is_first_of_growth).then_some(expected)
}

/// Judges the loads one by one, as if the first were approved, until one shows a change.
fn first_change(kept: &[&Load], rules: &FeedRules, profiles: &dyn Profiles) -> Result<Option<(Stamp, Stamp, Finding)>> {
    let Some((first, rest)) = latest(kept, LOADS_SEARCHED).split_first() else { return Ok(None) };
    let judge = JudgingContext { rules, likes: &BTreeMap::new(), contract: None, profiles };
    let bare = |load: &Load| Load {
        on_arrival: super::OnArrival::default(),
        judgement: super::Judgement::default(),
        ..load.clone()
    };
    let mut ledger = FeedLedger::default();
    ledger.loads.insert(first.instance.clone(), vec![bare(first)]);
    let mut before = first.stamp;
    for (seen, load) in (1_usize..).zip(rest) {
        if [1, 3, 7, 14, 28].contains(&seen) {
            let so_far =
                ledger.loads_of(&first.instance).iter().map(|load| Ok((load.id, load.stamp, profiles.get(load.id)?)));
            ledger.baselines.push(Baseline::of(
                seen as i64,
                &first.instance,
                &so_far.collect::<Result<Vec<_>>>()?,
                rules,
            ));
        }
        let news = ledger.record(bare(load), &judge)?;
        // A young history is only sure of shapes, and of what stops.
        let is_change = |finding: &Finding| match finding.kind.class() {
            Class::Shape => finding.kind != Kind::DialectChanged,
            class => class == Class::Meaning && (finding.severity == Severity::Stop || seen >= 14),
        };
        if let Some((_, stamp, finding)) = news.findings.into_iter().find(|news| is_change(&news.2)) {
            return Ok(Some((before, stamp, finding)));
        }
        before = load.stamp;
    }
    Ok(None)
}

pub fn screen(loads: &[&Load], rules: &FeedRules, profiles: &dyn Profiles) -> Result<Screening> {
    let readable: Vec<&Load> = loads.iter().copied().filter(|load| load.is_readable()).collect();
    let original = |at: usize| {
        readable[..at].iter().find(|earlier| earlier.fingerprint == readable[at].fingerprint && earlier.rows > 0)
    };
    let normally_changes = (0..readable.len()).filter(|&at| original(at).is_some()).count() * 4 <= readable.len();
    let mut doubled = Vec::new();
    for load in &readable {
        doubled.push(load.rows >= 4 && profiles.get(load.id)?.digest.parity == 0);
    }
    let is_habit = doubled.iter().filter(|&&is_doubled| is_doubled).count() * 2 > readable.len();
    let unreadable = loads.iter().filter(|load| !load.is_readable()).map(|load| (load.stamp, "unreadable".to_owned()));
    let (mut kept, mut left_out): (Vec<&Load>, Vec<_>) = (Vec::new(), unreadable.collect());
    for (at, load) in readable.iter().enumerate() {
        let resent =
            original(at).filter(|_| normally_changes).map(|original| format!("resent: the rows of {}", original.stamp));
        let twice = (doubled[at] && !is_habit).then(|| "doubled: every row stands twice".to_owned());
        let cut = || {
            cut_short(&readable, at)
                .map(|usual| format!("cut short: {} rows, beside about {}", count(load.rows), count(usual as u64)))
        };
        match resent.or(twice).or_else(cut) {
            Some(reason) => left_out.push((load.stamp, reason)),
            None => kept.push(load),
        }
    }
    left_out.sort();
    let change = first_change(&kept, rules, profiles)?;
    let kept = kept.iter().map(|load| Ok((load.id, load.stamp, profiles.get(load.id)?))).collect::<Result<_>>()?;
    Ok(Screening { kept, left_out, change })
}

impl Baseline {
    /// `loads` are oldest first, and not empty.
    pub fn of(id: i64, instance: &str, loads: &[(i64, Stamp, Arc<Profile>)], rules: &FeedRules) -> Self {
        let dated: Vec<(Stamp, &Profile)> =
            loads.iter().map(|(_, stamp, profile)| (*stamp, profile.as_ref())).collect();
        Self {
            id,
            instance: instance.to_owned(),
            through: dated.last().map(|load| load.0).unwrap_or_default(),
            loads: loads.iter().map(|load| (load.0, load.1)).collect(),
            newest_id: i64::MAX,
            learned: Learned::from_loads(&dated, rules),
        }
    }
}
