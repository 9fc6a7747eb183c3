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

impl Standing {
    pub fn of(change: &Change, today: NaiveDate) -> Self {
        let (by, since) = (change.reviewed_by.as_deref().unwrap_or_default(), change.first_seen.date());
        let course = match change.fixed_on {
            _ if change.ongoing => "The latest load still shows it.".to_owned(),
            Some(fixed_on) => format!("The load of {fixed_on} no longer showed it."),
            None => format!("It was last seen on {}.", change.last_seen),
        };
        let course = if change.kind == Kind::Late && change.ongoing {
            "The load has still not come.".to_owned()
        } else {
            course
        };
        let waiver = change.reviews.last().and_then(|review| review.waive_until);
        let (tone, label, meaning) = match (change.review, waiver) {
            _ if change.withdrawn => (
                "quiet",
                "Withdrawn".into(),
                "It no longer holds, as after a correction or a new baseline. It counts against nobody.".into(),
            ),
            _ if let Some(whole) = change.merged_into => {
                ("quiet", format!("Merged into change {whole}"), "It is reviewed and counted there.".into())
            }
            _ if let Some(excuse) = change.excused => (
                "quiet",
                "Excused".into(),
                format!("It is put down to {excuse}, and does not count against the vendor."),
            ),
            (Decision::None, _) if change.awaits_review() => {
                ("open", "To review".into(), format!("Nobody has decided about it. {course}"))
            }
            (decision, _) if change.awaits_review() => {
                ("open", "To review again".into(), format!("It was {decision} by {by}, and has come again. {course}"))
            }
            (Decision::None, _) if change.kind == Kind::Reported => {
                ("quiet", "Added".into(), "It was found by other means, and counts as confirmed.".into())
            }
            (Decision::None, _) => ("quiet", "Logged".into(), format!("It holds up no load. {course}")),
            (Decision::Accepted, _) if change.in_force => (
                "pass",
                format!("Accepted, in force since {since}"),
                format!("{by} made it the new normal, so loads that show it pass."),
            ),
            (Decision::Accepted, _) => ("pass", "Accepted".into(), format!("{by} confirmed it. {course}")),
            (Decision::Dismissed, _) => (
                "quiet",
                "Dismissed".into(),
                format!(
                    "{by} found that it is not the vendor's doing. Loads that show it pass, and it is not counted."
                ),
            ),
            (Decision::Rejected, Some(until)) if today <= until => (
                "warn",
                format!("Rejected, waived until {until}"),
                format!("{by} wants it undone, and lets loads pass until then. {course}"),
            ),
            (Decision::Rejected, _) => {
                let waiver = waiver.map(|until| format!(" It was waived until {until}.")).unwrap_or_default();
                let (tone, label) = match change.fixed_on {
                    _ if change.ongoing => ("stop", "Rejected, still going on"),
                    Some(_) => ("quiet", "Rejected, and fixed"),
                    None => ("quiet", "Rejected"),
                };
                (tone, label.into(), format!("{by} holds it against the vendor.{waiver} {course}"))
            }
        };
        Self { tone, label, meaning }
    }
}
