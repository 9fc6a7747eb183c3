//! `semdrift changes accept`, `reject` and `dismiss`.

use chrono::NaiveDate;

use super::{Filter, print_all};
use crate::{
    app::{App, NewReview},
    cli::console::{Console, person},
    model::{Kind, Result, wording::counted},
    render::terminal::Tone,
    track::{Change, Decision},
};

#[derive(clap::Args)]
pub struct Verdict {
    /// Or leave them out, and name a feed: then all of its changes that wait for a review
    #[arg(value_name = "ID", required_unless_present = "feed", conflicts_with_all = ["feed", "instance", "kind", "before"])]
    ids: Vec<i64>,
    #[command(flatten)]
    filter: Filter,
    /// Who decides
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: String,
    /// Why
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

fn effect(change: &Change, review: &NewReview) -> String {
    let mut effect = match (review.decision, review.waive_until) {
        (Decision::Accepted, _) if change.kind == Kind::Late => {
            "It counts against the vendor, and no more loads are expected until one comes. If none was owed, \
            `semdrift instance close` takes it back."
                .to_owned()
        }
        (Decision::Accepted, _) if matches!(change.kind, Kind::RuleViolated | Kind::Reported) => {
            "It is confirmed.".to_owned()
        }
        (Decision::Accepted, _) if change.fixed_on.is_some() => "It is confirmed, and is over.".to_owned(),
        (Decision::Accepted, _) => "It is the new normal.".to_owned(),
        (Decision::Dismissed, _) => "It is not counted against the vendor.".to_owned(),
        (_, Some(until)) => format!("Loads that show it pass until {until}."),
        (_, None) => "Loads that show it keep its severity.".to_owned(),
    };
    if review.decision.settles() && change.findings().iter().any(|finding| finding.kind() == Kind::RuleViolated) {
        effect += " The contract still stands: edit it, or later loads that break it are flagged again.";
    }
    effect
}

pub fn run(
    app: &App,
    verdict: Verdict,
    decision: Decision,
    waive_until: Option<NaiveDate>,
    console: &Console,
) -> Result<()> {
    let Verdict { ids, filter, by, note } = verdict;
    let review = NewReview { decision, by, note, waive_until };
    let changes = if ids.is_empty() {
        app.review_by_filter(&filter.of_changes(), &review)
    } else {
        app.review_changes(&ids, &review)
    }?;
    let next = console.next_step("status");
    match (&ids[..], &changes[..]) {
        ([id], [change]) => console.print(change, || {
            format!(
                "{}\n{}\n{next}",
                Tone::Plain.on(&format!("Change {id} is {decision}: {}", change.title)),
                effect(change, &review)
            )
        }),
        _ => print_all(&changes, console, &format!("\n{} {decision}.\n{next}", counted(changes.len(), "change"))),
    }
}
