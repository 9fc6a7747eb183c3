//! A change's state at a glance.

use chrono::NaiveDate;
use serde::Serialize;

use crate::{
    model::Kind,
    track::{Change, Decision},
};

#[derive(Serialize)]
pub struct Standing {
    /// The class that colours it.
    tone: &'static str,
    pub label: String,
    /// What that means for its loads and for the tally.
    meaning: String,
}

fn course(change: &Change) -> String {
    match change.fixed_on {
        _ if change.ongoing && change.kind == Kind::Late => "The load has still not come.".to_owned(),
        _ if change.ongoing => "The latest load still shows it.".to_owned(),
        _ if change.kind == Kind::Late => String::new(),
        Some(fixed_on) => format!("The load of {fixed_on} no longer showed it."),
        None => format!("It was last seen on {}.", change.last_seen),
    }
}

/// What an acceptance or a dismissal does for later loads.
fn sequel(change: &Change) -> &'static str {
    match change.kind {
        _ if change.breaks_contract() => "The contract still stands, so a later load that breaks it is flagged again.",
        Kind::Late | Kind::Reported => "",
        _ => "Loads that show it pass.",
    }
}

impl Standing {
    fn new(tone: &'static str, label: impl Into<String>, meaning: impl Into<String>) -> Self {
        Self { tone, label: label.into(), meaning: meaning.into() }
    }

    /// For a change that is no line of the ledger by itself.
    fn set_aside(change: &Change) -> Option<Self> {
        let (label, meaning) = match (change.merged_into, change.excused) {
            _ if change.withdrawn && change.kind == Kind::Late => (
                "Withdrawn".to_owned(),
                "No load was owed after all, as when an instance is closed. It counts against nobody.".to_owned(),
            ),
            _ if change.withdrawn => (
                "Withdrawn".to_owned(),
                "It no longer holds, as after a correction or a new baseline. It counts against nobody.".to_owned(),
            ),
            (Some(whole), _) => {
                let own = change
                    .reviewed_by
                    .as_ref()
                    .map(|by| format!(" It was last {} by {by}.", change.review))
                    .unwrap_or_default();
                (
                    format!("Merged into change {whole}"),
                    format!("It is counted there, and the next decision there is about it too.{own}"),
                )
            }
            (_, excuse) => {
                ("Excused".to_owned(), format!("It is put down to {}, and does not count against the vendor.", excuse?))
            }
        };
        Some(Self::new("quiet", label, meaning))
    }

    fn rejected(change: &Change, by: &str, today: NaiveDate) -> Self {
        let waiver = change.reviews.last().and_then(|review| review.waive_until);
        let (tone, label, waiver) = match waiver {
            Some(until) if today <= until => {
                ("warn", format!("Rejected, waived until {until}"), " It holds nothing up until then.".to_owned())
            }
            _ => {
                let (tone, label) = match change.fixed_on {
                    _ if change.ongoing => ("stop", "Rejected, still going on"),
                    Some(_) => ("quiet", "Rejected, and fixed"),
                    None => ("quiet", "Rejected"),
                };
                (
                    tone,
                    label.to_owned(),
                    waiver.map(|until| format!(" It was waived until {until}.")).unwrap_or_default(),
                )
            }
        };
        Self::new(tone, label, format!("{by} holds it against the vendor.{waiver} {}", course(change)))
    }

    pub fn of(change: &Change, today: NaiveDate) -> Self {
        let (by, course, sequel) = (change.reviewed_by.as_deref().unwrap_or_default(), course(change), sequel(change));
        match change.review {
            _ if let Some(standing) = Self::set_aside(change) => standing,
            Decision::None if change.awaits_review() => {
                Self::new("open", "To review", format!("Nobody has decided about it. {course}"))
            }
            decision if change.awaits_review() => {
                Self::new("open", "To review again", format!("It was {decision} by {by}, and has come again. {course}"))
            }
            Decision::None if change.kind == Kind::Reported => {
                Self::new("quiet", "Added", "It was found by other means, and counts as confirmed.")
            }
            Decision::None => Self::new("quiet", "Logged", format!("It holds up no load. {course}")),
            Decision::Accepted if change.in_force => {
                let label = format!("Accepted, in force since {}", change.first_seen.date());
                Self::new("pass", label, format!("{by} confirmed it. {sequel}"))
            }
            Decision::Accepted => Self::new("pass", "Accepted", format!("{by} confirmed it. {course}")),
            Decision::Dismissed => Self::new(
                "quiet",
                "Dismissed",
                format!("{by} found that it is not the vendor's doing, so it is not counted. {sequel}"),
            ),
            Decision::Rejected => Self::rejected(change, by, today),
        }
    }
}
