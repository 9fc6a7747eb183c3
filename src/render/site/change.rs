//! A change, as a line of a list and as a page.

use chrono::NaiveDate;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Frame, standing::Standing};
use crate::{
    model::{Kind, Result, Severity, Stamp},
    render::{
        changes::{at_stake, place},
        evidence::{Evidence, edit_line},
    },
    track::{Change, Decision},
};

#[derive(Serialize)]
pub struct ChangeRow<'a> {
    id: i64,
    severity: Severity,
    title: &'a str,
    place: String,
    first_seen: Stamp,
    loads: u64,
    ongoing: bool,
    at_stake: Option<String>,
    standing: Standing,
    /// It can be reviewed and merged.
    stands: bool,
    /// Its severity still asks something of somebody.
    is_live: bool,
}

impl<'a> ChangeRow<'a> {
    pub fn of(change: &'a Change, today: NaiveDate) -> Self {
        Self {
            id: change.id,
            severity: change.severity,
            title: &change.title,
            place: place(change),
            first_seen: change.first_seen,
            loads: change.loads,
            ongoing: change.ongoing,
            at_stake: at_stake(change),
            standing: Standing::of(change, today),
            stands: change.stands(),
            is_live: change.awaits_review() || change.goes_on(),
        }
    }
}

/// The four decisions, each with what it does: to this change, or to any.
pub fn choices(change: Option<&Change>) -> Value {
    const DISMISSAL: &str = "Not the vendor's doing: a false alarm, a real event or our own change. It is not counted";
    let (reject, waive) = (
        "Real, and the vendor must undo it. Loads that show it keep stopping or warning. It counts as confirmed.",
        "Rejected, but loads pass until a date, which gives the vendor time.",
    );
    let (accept, reject, waive, dismiss) = match change {
        Some(change) if change.kind == Kind::Late => (
            "It counts against the vendor, and no more loads are expected until one comes.",
            "It counts against the vendor, and the load is still owed.",
            "Rejected, and the missing load holds nothing up until a date.",
            "and the gap so far is excused",
        ),
        Some(change) if change.breaks_contract() => (
            "Real, and confirmed. The contract still stands: edit it, or later loads that break it are flagged again.",
            reject,
            waive,
            "but the contract still stands for later loads",
        ),
        _ => (
            "Real, and the new normal. Loads that show it pass. It stays in the vendor's tally, as confirmed.",
            reject,
            waive,
            "and loads that show it pass",
        ),
    };
    let dismiss = format!("{DISMISSAL}, {dismiss}.");
    json!([
        ["accepted", "Accept", accept],
        ["rejected", "Reject", reject],
        ["waived", "Waive", waive],
        ["dismissed", "Dismiss", dismiss]
    ])
}

/// `siblings` are the changes that could be merged into it, and `late_instance` is the one that could be closed.
pub fn change(
    frame: &Frame,
    evidence: &Evidence,
    (vendor, feed_page): (&str, &str),
    (siblings, late_instance): (&[&Change], Option<&str>),
    today: NaiveDate,
) -> Result<String> {
    let change = &evidence.change;
    let decided = match change.reviews.last().filter(|_| !change.awaits_review()) {
        Some(review) if review.waive_until.is_some() => "waived".to_owned(),
        review => review.map_or(Decision::None, |review| review.decision).to_string(),
    };
    let content = json!({
        "change": evidence,
        "row": ChangeRow::of(change, today),
        "vendor": vendor,
        "feed_page": feed_page,
        "meaning": change.kind.meaning(),
        "advice": change.kind.advice(),
        "counts": change.counts(),
        "elsewhere": change.parts_elsewhere(),
        "edits": evidence.edits.iter().filter_map(edit_line).collect::<Vec<_>>(),
        "choices": choices(Some(change)),
        "decided": decided,
        "waive_until": change.reviews.last().and_then(|review| review.waive_until),
        "siblings": siblings.iter().map(|other| json!([other.id, other.first_seen, other.title])).collect::<Vec<_>>(),
        "late_instance": late_instance,
    });
    frame.fill("change.html", content)
}
