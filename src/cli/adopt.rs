//! `semdrift adopt`.

use serde_json::json;

use super::{
    baseline::approval_text,
    console::{Bar, Console, Exit, person},
};
use crate::{
    app::{Adopted, App, Instance},
    model::{
        Result,
        wording::{counted, list},
    },
    render::terminal::{self, Tone},
};

const INSTANCES_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all that have no baseline]
    feeds: Vec<String>,
    /// Who approves the baseline
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: String,
}

fn text(adopted: &Adopted) -> String {
    let (feed, line) = (&adopted.feed, |tone: Tone, text: String| tone.on(&text) + "\n");
    if adopted.baselines.is_empty() {
        let has_one = adopted.errors.is_empty();
        return if has_one {
            line(Tone::Plain, format!("{feed} has a baseline already, and is left as it is."))
        } else {
            String::new()
        };
    }
    let mut text = line(Tone::Strong, format!("Recorded {} of {feed}.", counted(adopted.loads, "load")));
    text.extend(adopted.baselines.iter().map(|approval| approval_text(feed, &adopted.by, approval)));
    for change in &adopted.earlier_changes {
        let place = change.instance.as_ref().map(|instance| format!(" in {instance}")).unwrap_or_default();
        text += &line(
            Tone::Wary,
            format!("Before the baseline, and so not counted: on {}{place}, {}", change.date, change.sentence),
        );
    }
    let named = |test: fn(&&Instance) -> bool| {
        list(adopted.instances.iter().filter(test).filter_map(|known| known.instance.as_ref()), INSTANCES_SHOWN)
    };
    for (names, what) in [
        (named(|known| known.like.is_some()), "Judged by a borrowed baseline"),
        (named(|known| known.closed), "Closed, since their loads have ended"),
    ] {
        text.extend((!names.is_empty()).then(|| line(Tone::Plain, format!("{what}: {names}."))));
    }
    let told: Vec<_> = adopted.changes.iter().filter(|change| change.counts() || change.awaits_review()).collect();
    if told.is_empty() {
        return text + "The later loads show no change.\n";
    }
    text += &format!("\nThe later loads show {}. No alert is sent about them.\n\n", counted(told.len(), "change"));
    text += &terminal::changes(told.iter().copied()).to_string();
    let going_on: Vec<String> = told
        .iter()
        .filter(|change| change.ongoing && change.awaits_review())
        .map(|change| change.id.to_string())
        .collect();
    if !going_on.is_empty() {
        let ids = going_on.join(" ");
        text += &format!(
            "\n{}",
            line(
                Tone::Wary,
                format!(
                    "New loads will show what is ongoing until it is reviewed: semdrift changes accept|reject|dismiss {ids} --by NAME"
                )
            )
        );
    }
    text
}

/// The scorecard that spans all their loads.
fn scorecard_command(app: &App, all: &[Adopted]) -> Option<String> {
    let instances = || all.iter().flat_map(|adopted| &adopted.instances);
    let first = instances().filter_map(|known| known.first).min()?.date();
    let last = app.config().quarter_of(instances().filter_map(|known| known.last).max()?.date());
    let quarters = 1 + (0..).take_while(|&back| last.plus(-back).start() > first).count();
    Some(format!("scorecard --quarter {last} --quarters {quarters}"))
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let all = app.adopt(&arguments.feeds, &arguments.by, &Bar::of_loads())?;
    for adopted in &all {
        adopted.remarks.iter().for_each(|remark| tracing::warn!("feed {}: {remark}", adopted.feed));
        adopted.errors.iter().for_each(|error| tracing::error!("feed {}: {error}", adopted.feed));
    }
    let json = if let ([only], [_]) = (&all[..], &arguments.feeds[..]) { json!(only) } else { json!({"feeds": all}) };
    console.print(&json, || {
        let next = scorecard_command(&app, &all).map(|command| console.next_step(&command));
        all.iter().map(text).collect::<Vec<_>>().join("\n") + &next.unwrap_or_default()
    })?;
    Ok(if all.iter().all(|adopted| adopted.errors.is_empty()) { Exit::Fine } else { Exit::Failed })
}
