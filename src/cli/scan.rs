//! `semdrift scan`.

use serde_json::json;

use super::{
    console::{Bar, Console, Exit},
    profile::ReadFlags,
};
use crate::{
    app,
    model::{Report, Result, wording::counted},
    render::{
        shell_word,
        terminal::{self, Tone},
    },
    source::{self, Discovered, Listing},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder, or a pattern such as 'exports/{instance}/orders_{date}.csv'
    path: String,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let Discovered { patterns, listing, .. } = source::discover(&arguments.path, chrono::Utc::now())?;
    let (pattern, Listing { loads, waiting, unmatched: left_out, remarks, .. }) = (patterns.join(", then "), listing);
    remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
    waiting.iter().for_each(|(load, why)| tracing::warn!("{} {why}, and is left out", load.parts[0].name));
    if let Some(example) = left_out.first() {
        tracing::warn!(
            "{} left out, such as {}: only {pattern} is scanned",
            counted(left_out.len(), "file"),
            example.name
        );
    }
    let reports = app::scan(&loads, &arguments.read.settings()?, &Bar::of_loads())?;
    console.print(&json!({"loads": reports}), || {
        let mut text = format!("{}\n\n", Tone::Strong.on(&format!("{} at {pattern}", counted(reports.len(), "load"))));
        let mut quiet = 0;
        for (at, report) in reports.iter().enumerate() {
            let new: Vec<_> = report.findings.iter().filter(|finding| finding.new).collect();
            let is_first = !reports[..at].iter().any(|earlier: &Report| earlier.instance == report.instance);
            quiet += usize::from(new.is_empty() && !is_first);
            if is_first || !new.is_empty() {
                text += &(terminal::headline(report) + &new.into_iter().map(terminal::finding).collect::<String>());
            }
        }
        text += &format!("\n{} showed nothing new.\n", counted(quiet, "load"));
        text + &terminal::next_step(&format!("semdrift init {} --vendor NAME", shell_word(&arguments.path)))
    })?;
    // A timeline is about the past, so it stops nothing.
    Ok(Exit::Fine)
}
