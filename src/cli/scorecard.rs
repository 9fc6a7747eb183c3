//! `semdrift scorecard`.

use std::path::{Path, PathBuf};

use super::console::{Console, Exit, Format, send_waiting, write_bytes, write_file};
use crate::{
    app::{mail_quarter, survey::Survey},
    model::{Error, Result, suggestion, wording::list},
    render::{self, slug},
    scorecard::{Quarter, Scorecard},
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

fn write_evidence(survey: &Survey<'_>, card: &Scorecard, folder: &Path) -> Result<()> {
    for score in &card.vendors {
        let folder = folder.join(slug(&score.vendor));
        std::fs::create_dir_all(&folder).map_err(Error::io("make the folder", &folder))?;
        write_file(&folder.join("scorecard.html"), render::scorecard::html(&card.only(&score.vendor))?.as_bytes())?;
        for change in score.changes.iter().chain(&score.delivery) {
            for (desk, _) in survey.feeds.iter().filter(|(desk, _)| desk.feed.name == change.feed) {
                let evidence = desk.evidence(change)?;
                let json = serde_json::to_vec_pretty(&evidence).map_err(|error| Error::invalid(error.to_string()))?;
                write_file(&folder.join(format!("change-{}.json", change.id)), &json)?;
                write_file(
                    &folder.join(format!("change-{}.txt", change.id)),
                    anstream::adapter::strip_str(&evidence.text()).to_string().as_bytes(),
                )?;
            }
        }
    }
    Ok(())
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    console.with_store(|context| {
        let config = context.config;
        let quarter =
            arguments.quarter.as_deref().map(|text| Quarter::parse(text, config.fiscal_year_start)).transpose()?;
        let survey = Survey::of(context, &config.chosen(&[])?)?;
        let mut card = survey
            .scorecard(quarter.unwrap_or_else(|| config.quarter_of(config.day_of(context.now))), arguments.quarters);
        if let Some(vendor) = &arguments.vendor {
            let hint = suggestion(vendor, card.vendors.iter().map(|score| score.vendor.as_str()));
            card = Some(card.only(vendor))
                .filter(|own| !own.vendors.is_empty())
                .ok_or_else(|| Error::invalid(format!("no feed has the vendor {vendor:?}{hint}")))?;
        }
        if arguments.as_sent {
            let mailed = card
                .vendors
                .iter()
                .map(|score| context.store.mailed_tally(&card.period(), &score.vendor))
                .collect::<Result<Vec<_>>>()?;
            let mailed: Vec<_> = mailed
                .into_iter()
                .flatten()
                .map(|(at, card)| serde_json::json!({"mailed_at": at, "scorecard": card}))
                .collect();
            return write_bytes(format!("{:#}\n", serde_json::json!({"mailed": mailed})).as_bytes());
        }
        arguments.evidence.iter().try_for_each(|folder| write_evidence(&survey, &card, folder))?;
        if arguments.send {
            let posted = mail_quarter(context, &card)?;
            send_waiting(context);
            let passed_over: Vec<&str> = card
                .vendors
                .iter()
                .filter(|score| !posted.contains(&score.vendor))
                .map(|score| score.vendor.as_str())
                .collect();
            if !passed_over.is_empty() {
                tracing::warn!(
                    "{} was not mailed for {}: it has been already, or there were no loads",
                    card.period(),
                    list(passed_over, 8)
                );
            }
        }
        match console.format {
            Format::Html => write_bytes(render::scorecard::html(&card)?.as_bytes()),
            Format::Csv => write_bytes(render::scorecard::csv(&card)?.as_bytes()),
            _ => console.print(&card, || {
                let in_full =
                    card.vendors.iter().filter(|score| !score.changes.is_empty() || !score.delivery.is_empty());
                let details: Vec<String> =
                    in_full.map(|score| format!("\n{}", render::scorecard::vendor_text(score))).collect();
                render::scorecard::summary(&card) + &details.concat()
            }),
        }
    })?;
    Ok(Exit::Fine)
}
