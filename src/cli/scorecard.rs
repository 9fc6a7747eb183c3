//! `semdrift scorecard`.

use std::path::{Path, PathBuf};

use super::console::{Console, Exit, Format, write_bytes, write_file};
use crate::{
    app::{App, ScorecardQuery},
    model::{Error, Result, wording::list},
    render::{self, slug},
    scorecard::Scorecard,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as 2026Q1 [default: the current one]
    #[arg(long)]
    quarter: Option<String>,
    /// How many quarters, ending with that one
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=400))]
    quarters: u32,
    #[arg(long, value_name = "V")]
    vendor: Option<String>,
    /// Write each change's evidence into this folder, by vendor
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// Mail it now; a closed quarter is mailed once
    #[arg(long)]
    send: bool,
    /// Show the quarter as it was mailed, in JSON
    #[arg(long, conflicts_with_all = ["send", "evidence"])]
    as_sent: bool,
}

fn write_evidence(app: &App, card: &Scorecard, folder: &Path) -> Result<()> {
    for score in &card.vendors {
        let folder = folder.join(slug(&score.vendor));
        std::fs::create_dir_all(&folder).map_err(Error::io("make the folder", &folder))?;
        let page = render::scorecard::html(&card.only(&score.vendor), &|id| Some(format!("change-{id}.txt")))?;
        write_file(&folder.join("scorecard.html"), page.as_bytes())?;
        for evidence in app.evidence(&score.changes.iter().chain(&score.delivery).collect::<Vec<_>>())? {
            let json = serde_json::to_vec_pretty(&evidence).map_err(|error| Error::invalid(error.to_string()))?;
            let text = anstream::adapter::strip_str(&evidence.text()).to_string();
            write_file(&folder.join(format!("change-{}.json", evidence.change.id)), &json)?;
            write_file(&folder.join(format!("change-{}.txt", evidence.change.id)), text.as_bytes())?;
        }
    }
    Ok(())
}

fn send(app: &App, card: &Scorecard) -> Result<()> {
    let mailed = app.mail_scorecard(card)?;
    let passed_over: Vec<&String> =
        card.vendors.iter().map(|score| &score.vendor).filter(|vendor| !mailed.contains(vendor)).collect();
    if !passed_over.is_empty() {
        tracing::warn!(
            "{} was not mailed for {}: it has been already, or there were no loads",
            card.period(),
            list(passed_over, 8)
        );
    }
    Ok(())
}

fn text(card: &Scorecard) -> String {
    let in_full = card.vendors.iter().filter(|score| !score.changes.is_empty() || !score.delivery.is_empty());
    let details: Vec<String> =
        in_full.map(|score| format!("\n{}", render::scorecard::vendor_text(card, score))).collect();
    render::scorecard::summary(card) + &details.concat()
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let card = app.scorecard(&ScorecardQuery {
        quarter: arguments.quarter.as_deref(),
        quarters: arguments.quarters,
        vendor: arguments.vendor.as_deref(),
    })?;
    if arguments.as_sent {
        let json = serde_json::json!({"mailed": app.mailed_scorecards(&card)?});
        return write_bytes(format!("{json:#}\n").as_bytes()).map(|()| Exit::Fine);
    }
    arguments.evidence.iter().try_for_each(|folder| write_evidence(&app, &card, folder))?;
    if arguments.send {
        send(&app, &card)?;
    }
    match console.format {
        Format::Html => {
            let links = render::scorecard::links_to(app.config().public_url.as_ref());
            write_bytes(render::scorecard::html(&card, &links)?.as_bytes())
        }
        Format::Csv => write_bytes(render::scorecard::csv(&card)?.as_bytes()),
        _ => console.print(&card, || text(&card)),
    }?;
    Ok(Exit::Fine)
}
