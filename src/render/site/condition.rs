//! How a feed or one of its instances stands today, and why.

use chrono::NaiveDate;
use serde::Serialize;

use super::standing::Standing;
use crate::{
    model::{Finding, Kind, Report, Severity},
    render::with_column,
    track::Change,
};

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    NotWatched,
    Stop,
    Late,
    NoLoads,
    NoBaseline,
    Warn,
    NotExpected,
    Closed,
    Pass,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Concern {
    pub state: State,
    cause: String,
    pub change: Option<i64>,
    /// What was decided about that change.
    standing: Option<String>,
}

#[derive(Serialize)]
pub struct Condition {
    /// One or more, worst first.
    pub states: Vec<State>,
    pub concerns: Vec<Concern>,
}

impl Condition {
    /// `reports` are its latest load's, and those of the loads that are missing. `trouble` keeps it from being watched.
    pub fn of(
        reports: &[&Report],
        trouble: Option<&str>,
        has_baseline: bool,
        changes: &[Change],
        today: NaiveDate,
    ) -> Self {
        let plain =
            |state: State, cause: &str| Concern { state, cause: cause.to_owned(), change: None, standing: None };
        let of_finding = |finding: &Finding| {
            let state = match finding.severity {
                _ if finding.kind == Kind::Late => State::Late,
                Severity::Stop => State::Stop,
                Severity::Warn => State::Warn,
                Severity::Info => return None,
            };
            let with_id = |id: i64| changes.iter().find(|change| change.id == id);
            let change = finding.change.and_then(with_id);
            let change = change.and_then(|change| with_id(change.merged_into?)).or(change);
            Some(Concern {
                state,
                cause: change
                    .filter(|_| state != State::Late)
                    .map_or_else(|| with_column(finding), |change| change.title.clone()),
                change: change.map(|change| change.id),
                standing: change.map(|change| Standing::of(change, today).label),
            })
        };
        let is_closed = !reports.is_empty() && reports.iter().all(|report| report.closed);
        let mut concerns = Vec::from_iter(trouble.filter(|_| !is_closed).map(|why| plain(State::NotWatched, why)));
        for concern in
            reports.iter().filter(|report| !report.closed).flat_map(|report| &report.findings).filter_map(of_finding)
        {
            if concern.change.is_none() || concerns.iter().all(|known| known.change != concern.change) {
                concerns.push(concern);
            }
        }
        if reports.is_empty() {
            concerns.push(plain(State::NoLoads, "it has no loads yet"));
        } else if !has_baseline && !is_closed {
            concerns.push(plain(State::NoBaseline, "nobody has approved a baseline, so no change would be noticed"));
        }
        concerns.sort_by_key(|concern| concern.state);
        let mut states: Vec<State> = concerns.iter().map(|concern| concern.state).collect();
        states.dedup();
        states.extend(states.is_empty().then_some(if is_closed { State::Closed } else { State::Pass }));
        Self { states, concerns }
    }

    /// A feed that has fallen silent does not pass, even where somebody has accepted that `lateness`.
    pub fn given_up_by(self, lateness: Option<&Change>) -> Self {
        let Some(lateness) = lateness.filter(|_| self.states == [State::Pass]) else { return self };
        let cause = "its lateness was accepted, so no load is expected until one comes".to_owned();
        let concern = Concern { state: State::NotExpected, cause, change: Some(lateness.id), standing: None };
        Self { states: vec![State::NotExpected], concerns: vec![concern] }
    }
}
