//! `semdrift status`.

use serde_json::json;

use super::console::{Console, Exit};
use crate::{
    app::{LAST_PASS, survey::Survey},
    model::{
        Error, Report, Result, Stamp,
        wording::{counted, percent},
    },
    render::terminal::{self, Table, Tone},
    track::Change,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    feed: Option<String>,
    /// The loads of this date, in place of the latest
    #[arg(long, value_name = "D")]
    date: Option<String>,
    #[arg(long, value_name = "I")]
    instance: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    console.with_store(|context| {
        let survey = Survey::of(context, &context.config.chosen(arguments.feed.as_slice())?)?;
        let date = arguments.date.as_deref().map(|date| Stamp::parse_in(date, context.config.timezone)).transpose()?;
        let (mut loads, mut suggestions): (Vec<Report>, Vec<_>) = (Vec::new(), Vec::new());
        for (desk, _) in &survey.feeds {
            let of_date = |date: Stamp| desk.ledger.loads.values().filter_map(move |loads| loads.iter().rfind(|load| (date..=date.end()).contains(&load.stamp)));
            loads.extend(date.map_or_else(|| desk.latest_reports(), |date| of_date(date).map(|load| desk.ledger.report(&desk.feed.name, load)).collect()));
            suggestions.extend(desk.promotions()?);
        }
        loads.retain(|report| arguments.instance.is_none() || report.instance == arguments.instance);
        if loads.is_empty() && (date.is_some() || arguments.instance.is_some()) {
            return Err(Error::invalid("no such load is recorded; `semdrift history FEED` lists those that are"));
        }
        let is_shown = |change: &&Change| arguments.instance.as_ref().is_none_or(|instance| change.instances.contains(instance));
        let open: Vec<&Change> = survey.changes().filter(is_shown).filter(|c| c.awaits_review() || (c.ongoing && c.severity > crate::model::Severity::Info)).collect();
        let (unsent, last_pass) = (context.store.unsent()?, context.store.setting::<chrono::DateTime<chrono::Utc>>(LAST_PASS)?);
        let empty: Vec<&str> = survey.feeds.iter().filter(|(desk, _)| desk.ledger.loads.is_empty()).map(|(desk, _)| desk.feed.name.as_str()).collect();
        let json = json!({"loads": loads, "feeds_without_loads": empty, "changes": open, "unsent": unsent.len(), "outbox": unsent, "suggestions": suggestions, "last_pass": last_pass});
        console.print(&json, || {
            let mut text = match loads.as_slice() {
                [] => String::new(),
                [only] => terminal::report(only),
                several => terminal::loads(several).to_string(),
            };
            if !empty.is_empty() {
                text += &format!("{}\n", Tone::Plain.on(&format!("No loads yet of {}.", empty.join(", "))));
            }
            if !open.is_empty() {
                text += &format!("\n{}\n{}", Tone::Strong.on(&counted(open.len(), "open change")), terminal::changes(open.iter().copied()));
            }
            if !unsent.is_empty() {
                let mut table = Table::new(&["to", ">tries", "next try", "last error", "subject"]);
                for waiting in unsent.iter().take(20) {
                    let retry = waiting.retry_at.map(|at| at.to_string()).unwrap_or_default();
                    table.row([waiting.letter.destination.clone(), waiting.attempts.to_string(), retry, waiting.error.clone().unwrap_or_default(), waiting.letter.subject.clone()]);
                }
                text += &format!("\n{}\n{table}", Tone::Wary.on(&counted(unsent.len(), "unsent message")));
            }
            for found in &suggestions {
                let line = format!("{}: {} has been in at least {} of records for {} days; consider adding it to the contract", found.feed, found.field, percent(found.share), found.days);
                text += &format!("\n{}\n", Tone::Plain.on(&line));
            }
            text + &if loads.is_empty() { console.next_step("run") } else { console.advice(&loads) }
        })?;
        Ok(console.exit_for(&loads).max(if loads.is_empty() { Exit::NoBaseline } else { Exit::Fine }))
    })
}
