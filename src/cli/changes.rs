//! `semdrift changes`.

use chrono::NaiveDate;
use serde_json::json;

use super::console::{Console, Exit, person};
use crate::{
    app::{App, ChangeFilter, NewReview},
    model::{Kind, Result},
    render::terminal::{self, Tone},
    track::Decision,
};

#[derive(clap::Args)]
pub struct Verdict {
    id: i64,
    /// Who decides
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: String,
    /// Why
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the ledger
    List {
        #[arg(long, value_name = "F")]
        feed: Option<String>,
        /// Only those that wait for a review
        #[arg(long)]
        unreviewed: bool,
        /// Also those that a replay has withdrawn
        #[arg(long)]
        all: bool,
    },
    /// Show one change's evidence
    Show { id: i64 },
    /// It is real, and the new normal
    Accept(Verdict),
    /// It is real, and the vendor must undo it
    Reject {
        #[command(flatten)]
        verdict: Verdict,
        /// Let loads up to this date pass meanwhile
        #[arg(long, value_name = "D")]
        waive_until: Option<NaiveDate>,
    },
    /// It is not the vendor's doing: a false alarm, a real-world event, or our own change
    Dismiss(Verdict),
}

fn review(
    app: &App,
    verdict: Verdict,
    decision: Decision,
    waive_until: Option<NaiveDate>,
    console: &Console,
) -> Result<()> {
    let Verdict { id, by, note } = verdict;
    let change = app.review_change(NewReview { change: id, decision, by, note, waive_until })?;
    let mut effect = match (decision, waive_until) {
        (Decision::Accepted, _) if change.kind == Kind::Late => {
            "No more loads are expected, until one comes. To excuse only this gap, dismiss it.".to_owned()
        }
        (Decision::Accepted, _) if change.kind == Kind::RuleViolated => "It is confirmed.".to_owned(),
        (Decision::Accepted, _) => "It is the new normal.".to_owned(),
        (Decision::Dismissed, _) => "It is not counted against the vendor.".to_owned(),
        (_, Some(until)) => format!("Loads that show it pass until {until}."),
        (_, None) => "Loads that show it keep its severity.".to_owned(),
    };
    if decision.settles() && change.findings().iter().any(|finding| finding.kind() == Kind::RuleViolated) {
        effect += " The contract still stands: edit it, or later loads that break it are flagged again.";
    }
    console.print(&change, || {
        format!(
            "{}\n{effect}\n{}",
            Tone::Plain.on(&format!("Change {id} is {decision}: {}", change.summary)),
            console.next_step("status")
        )
    })
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    match command {
        Command::List { feed, unreviewed, all } => {
            let changes =
                app.changes(&ChangeFilter { feed: feed.as_deref(), only_unreviewed: unreviewed, with_withdrawn: all })?;
            let advice = changes
                .iter()
                .rfind(|change| change.awaits_review())
                .map(|change| console.next_step(&format!("changes show {}", change.id)));
            console.print(&json!({"changes": changes}), || match changes.len() {
                0 => "No changes.\n".to_owned(),
                _ => terminal::changes(changes.iter()).to_string() + &advice.unwrap_or_default(),
            })
        }
        Command::Show { id } => {
            let evidence = app.change(id)?;
            let advice = evidence
                .change
                .awaits_review()
                .then(|| console.next_step(&format!("changes accept|reject|dismiss {id} --by NAME")));
            console.print(&evidence, || evidence.text() + &advice.unwrap_or_default())
        }
        Command::Accept(verdict) => review(&app, verdict, Decision::Accepted, None, console),
        Command::Reject { verdict, waive_until } => review(&app, verdict, Decision::Rejected, waive_until, console),
        Command::Dismiss(verdict) => review(&app, verdict, Decision::Dismissed, None, console),
    }?;
    Ok(Exit::Fine)
}
