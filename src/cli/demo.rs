//! `semdrift demo`.

use std::path::PathBuf;

use super::console::{Bar, Console, Exit};
use crate::{
    app::{Context, Progress, survey::Survey},
    config, demo,
    model::{Class, Result, wording::count},
    render::{
        self, shell_word,
        terminal::{self, Table, Tone},
    },
    store::Store,
    track::Change,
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
    let (config, now) = demo::run(folder, &bar)?;
    let store = Store::open(&config.store)?;
    let survey = Survey::of(Context { config: &config, store: &store, now }, &config.chosen(&[])?)?;
    super::report::write(&survey, &folder.join("report"))?;
    drop(bar);
    let card = survey.scorecard(config.quarter_of(config.day_of(now)).plus(-1), 4);
    console.print(&card, || {
        let mut unseen: Vec<&Change> =
            survey.changes().filter(|change| matches!(change.class, Class::Meaning | Class::Delivery)).collect();
        unseen.sort_by_key(|change| change.first_seen);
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
            "semdrift status --config {}",
            shell_word(&folder.join(config::FILE_NAME).to_string_lossy())
        ));
        format!("{intro}\n\n{table}\n{}\n{outputs}\n{next}", render::scorecard::summary(&card))
    })?;
    Ok(Exit::Fine)
}
