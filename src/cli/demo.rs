//! `semdrift demo`.

use std::path::PathBuf;

use super::console::{Bar, Console, Exit};
use crate::{
    app::{ChangeFilter, Progress, ScorecardQuery},
    config, demo,
    model::{Class, Result, wording::count},
    render::{
        self, shell_word,
        terminal::{self, Table, Tone},
    },
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to put the loads, the store, the mail and the report
    #[arg(default_value = "semdrift-demo")]
    dir: PathBuf,
}

/// One bar for the whole year, where a pass would count only its own loads.
struct YearBar(Bar);

impl Progress for YearBar {
    fn advance(&self) {
        self.0.advance();
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (folder, bar) = (&arguments.dir, YearBar(Bar::of_loads()));
    bar.0.expect("a synthetic year", demo::LOADS as usize);
    let app = demo::run(folder, &bar)?;
    super::report::write(&app, &folder.join("report"))?;
    drop(bar);
    let (config, last_quarter) = (app.config(), format!("{}Q4", demo::YEAR));
    let card = app.scorecard(&ScorecardQuery { quarter: Some(&last_quarter), quarters: 4, vendor: None })?;
    let mut unseen = app.changes(&ChangeFilter::default())?;
    unseen.retain(|change| matches!(change.class, Class::Meaning | Class::Delivery));
    unseen.sort_by(|a, b| (a.first_seen, &a.feed).cmp(&(b.first_seen, &b.feed)));
    console.print(&card, || {
        let mut table = Table::new(&["date", "feed", "what a schema check would have missed"]);
        for change in unseen {
            table.row([
                change.first_seen.to_string(),
                change.feed.clone(),
                crate::model::wording::clipped(&change.summary, 80),
            ]);
        }
        let loads = count(card.vendors.iter().map(|score| score.loads).sum());
        let intro = Tone::Strong.on(&format!("Judged {loads} synthetic loads of {} feeds.", config.feeds.len()));
        let outputs = Tone::Plain.on(&format!(
            "The report is {}, and the mail is in {}.",
            folder.join("report/index.html").display(),
            config.email.outbox.display()
        ));
        let next = terminal::next_step(&format!(
            "semdrift ui --config {}",
            shell_word(&folder.join(config::FILE_NAME).to_string_lossy())
        ));
        format!("{intro}\n\n{table}\n{}\n{outputs}\n{next}", render::scorecard::summary(&card))
    })?;
    Ok(Exit::Fine)
}
