//! `semdrift changes`.

mod review;
mod rows;
mod sql;

use chrono::NaiveDate;
use review::Verdict;
use serde_json::json;

use super::console::{Console, Exit, Format, person, words, write_bytes};
use crate::{
    app::{App, ChangeFilter, NewChange},
    model::{Kind, Result},
    render::{self, shell_word, terminal},
    track::{Change, Decision},
};

/// Which of a feed's changes.
#[derive(clap::Args)]
pub struct Filter {
    /// Only those of this feed
    #[arg(long, value_name = "F")]
    feed: Option<String>,
    /// Only those of this instance
    #[arg(long, value_name = "I")]
    instance: Option<String>,
    /// Only those of this kind, such as volume
    #[arg(long, value_name = "K")]
    kind: Option<Kind>,
    /// Only those first seen before this day
    #[arg(long, value_name = "D")]
    before: Option<NaiveDate>,
}

impl Filter {
    fn of_changes(&self) -> ChangeFilter<'_> {
        let (feed, instance) = (self.feed.as_deref(), self.instance.as_deref());
        ChangeFilter { feed, instance, kind: self.kind, before: self.before, ..ChangeFilter::default() }
    }
}

#[derive(clap::Args)]
pub struct By {
    /// Who does it
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: String,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the ledger
    List {
        #[command(flatten)]
        filter: Filter,
        /// Only those that wait for a review
        #[arg(long)]
        unreviewed: bool,
        /// Also those that were withdrawn, excused or merged into another
        #[arg(long)]
        all: bool,
    },
    /// Show one change's evidence and impact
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
    /// Give the affected rows, read again from the files
    Rows(rows::Arguments),
    /// Give the SELECT that undoes a change in a table, the predicate of its rows, or its codes as a dbt seed
    Sql(sql::Arguments),
    /// Give a change your own wording; what was found stays on record
    Edit {
        id: i64,
        /// The line for the scorecard
        #[arg(long, value_name = "TEXT", value_parser = words)]
        title: String,
        #[command(flatten)]
        by: By,
    },
    /// Count several changes as one, under the first id
    Merge {
        #[arg(value_name = "ID", num_args = 2.., required = true)]
        ids: Vec<i64>,
        #[command(flatten)]
        by: By,
    },
    /// Take a merge back, for one part or for the whole
    Split {
        id: i64,
        #[command(flatten)]
        by: By,
    },
    /// Record a change that was found by other means
    Add {
        feed: String,
        /// When it began
        #[arg(long, value_name = "D")]
        date: NaiveDate,
        /// The line for the scorecard
        #[arg(long, value_name = "TEXT", value_parser = words)]
        title: String,
        /// Its columns, so that a notice about them covers it
        #[arg(long, value_name = "C", num_args = 1..)]
        column: Vec<String>,
        #[arg(long, value_name = "I")]
        instance: Option<String>,
        #[command(flatten)]
        by: By,
    },
}

fn print_all(changes: &[Change], console: &Console, after: &str) -> Result<()> {
    console.print(&json!({"changes": changes}), || match changes.len() {
        0 => "No changes.\n".to_owned(),
        _ => terminal::changes(changes).to_string() + after,
    })
}

fn print_edited(change: &Change, console: &Console) -> Result<()> {
    console.print(change, || {
        terminal::changes([change]).to_string() + &console.next_step(&format!("changes show {}", change.id))
    })
}

fn list(app: &App, filter: &ChangeFilter<'_>, console: &Console) -> Result<()> {
    let changes = app.changes(filter)?;
    if console.format == Format::Csv {
        return write_bytes(render::changes::csv(&changes, "id")?.as_bytes());
    }
    let waiting = changes.iter().rfind(|change| change.awaits_review());
    print_all(
        &changes,
        console,
        &waiting.map(|change| console.next_step(&format!("changes show {}", change.id))).unwrap_or_default(),
    )
}

fn show(app: &App, id: i64, console: &Console) -> Result<()> {
    let evidence = app.change(id)?;
    let (change, feed) = (&evidence.change, shell_word(&evidence.change.feed));
    let has_rows = change.stands() && change.rows > 0;
    let can_be_undone = has_rows && evidence.cannot_be_undone.is_none();
    let steps = [
        has_rows.then(|| format!("changes rows {id}")),
        can_be_undone.then(|| format!("changes sql {id} --table TABLE --date-column COLUMN")),
        can_be_undone.then(|| format!("repair {feed} FILE --change {id} --out FILE")),
        change.awaits_review().then(|| format!("changes accept|reject|dismiss {id} --by NAME")),
    ];
    let steps: String = steps.iter().flatten().map(|step| console.next_step(step)).collect();
    console.print(&evidence, || evidence.text() + &steps.replace("\n\n", "\n"))
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    match command {
        Command::List { filter, unreviewed, all } => {
            list(&app, &ChangeFilter { only_unreviewed: unreviewed, with_all: all, ..filter.of_changes() }, console)
        }
        Command::Show { id } => show(&app, id, console),
        Command::Accept(verdict) => review::run(&app, verdict, Decision::Accepted, None, console),
        Command::Reject { verdict, waive_until } => {
            review::run(&app, verdict, Decision::Rejected, waive_until, console)
        }
        Command::Dismiss(verdict) => review::run(&app, verdict, Decision::Dismissed, None, console),
        Command::Rows(arguments) => return rows::run(&app, &arguments, console),
        Command::Sql(arguments) => sql::run(&app, &arguments, console),
        Command::Edit { id, title, by } => print_edited(&app.retitle_change(id, title, &by.by)?, console),
        Command::Merge { ids, by } => print_edited(&app.merge_changes(&ids, &by.by)?, console),
        Command::Split { id, by } => print_all(&app.split_change(id, &by.by)?, console, ""),
        Command::Add { feed, date, title, column: columns, instance, by: By { by } } => {
            print_edited(&app.add_change(NewChange { feed, date, title, columns, instance, by })?, console)
        }
    }?;
    Ok(Exit::Fine)
}
