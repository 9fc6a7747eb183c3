//! `semdrift changes accept`, `reject` and `dismiss`.

use chrono::NaiveDate;

use super::{Filter, print_all};
use crate::{
    app::{App, NewReview},
    cli::console::{Console, person},
    model::{Result, wording::counted},
    render::{changes::effect, terminal::Tone},
    track::Decision,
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
                effect(change, decision, waive_until)
            )
        }),
        _ => print_all(&changes, console, &format!("\n{} {decision}.\n{next}", counted(changes.len(), "change"))),
    }
}
