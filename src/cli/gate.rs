//! `semdrift gate`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    sync::mpsc,
};

use super::console::{Console, Exit, Format};
use crate::{
    app::{App, GateRules},
    config::Feed,
    contract::Contract,
    gate::{
        Counts, Gate, RecordJudge, Rejects, State, Syntax,
        windows::{self, Every, Windows},
    },
    model::{
        Error, Result,
        wording::{count, list, percent, printable},
    },
    render::{alert::Alert, slug},
};

#[derive(clap::Args)]
pub struct Arguments {
    feed: String,
    /// [default: from the first record]
    #[arg(long, value_enum)]
    input: Option<Syntax>,
    /// Where bad records go, with their reasons [default: FEED.rejects.jsonl, beside the store]
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Halt when more than this share of the window is bad
    #[arg(long, value_name = "SHARE", default_value_t = 0.02, value_parser = fraction)]
    max_bad: f64,
    /// How many of the latest records that share is of
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..=10_000_000))]
    window: u64,
    /// Record a load every so many records, or after a time such as 15m
    #[arg(long, value_name = "COUNT|TIME")]
    load_every: Option<Every>,
    #[arg(long, value_name = "I")]
    instance: Option<String>,
}

fn fraction(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("write a share from 0 to 1, such as 0.02")
}

fn alert_on_halt(app: &App, feed: &Feed, counts: &Counts, lead: &str, console: &Console) -> Result<()> {
    let mut reasons: Vec<(&String, &u64)> = counts.reasons.iter().collect();
    reasons.sort_by_key(|&(_, records)| u64::MAX - records);
    let reasons = list(reasons.into_iter().map(|(reason, records)| format!("{reason}: {records}")), 5);
    let alert = Alert {
        subject: format!("[semdrift] stop: {}: the gate has halted", feed.name),
        lead: format!("{lead} The commonest reasons: {reasons}."),
        feed: feed.name.clone(),
        vendor: feed.vendor.name.clone(),
        ..Alert::default()
    };
    app.at(console.now(app.config().timezone)?).send_alert(&feed.name, &alert)
}

pub fn run(arguments: Arguments, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let (feed, now) = (app.config().feed(&arguments.feed)?, app.now());
    let GateRules { contract, spellings } = app.gate_rules(&feed.name, arguments.instance.as_deref())?;
    let contract = match contract {
        Some(contract) => contract,
        // Windows have to be recorded before there is anything to approve.
        None if arguments.load_every.is_some() => Contract::default().for_feed("", None).map_err(Error::Invalid)?,
        None => {
            tracing::error!(
                "feed {} has no contract and no baseline to hold records to; add a contract, or gather loads with --load-every and approve them",
                feed.name
            );
            return Ok(Exit::NoBaseline);
        }
    };
    contract.table().skipped.iter().for_each(|skipped| tracing::info!("{}", skipped.reason));
    let instance = arguments.instance.as_deref().unwrap_or("");
    let await_stop = crate::serve::stop_waiter()?;
    let beside_store = || app.config().store.with_file_name(format!("{}.rejects.jsonl", slug(&feed.name)));
    let (finished, to_record) = mpsc::sync_channel(64);
    let mut gate = Gate {
        judge: RecordJudge::new(contract.table(), |name| {
            feed.read.spelling().or(spellings.get(name).copied().unwrap_or_default())
        }),
        syntax: arguments.input,
        output: BufWriter::with_capacity(256 << 10, io::stdout().lock()),
        rejects: Rejects::new(arguments.rejects.clone().unwrap_or_else(beside_store), arguments.rejects.is_some())?,
        windows: arguments.load_every.map(move |every| Windows::new(every, now, finished)),
        // A feed on trial stops nothing, and no window has more bad records than all.
        max_bad: if feed.is_trial { 1.0 } else { arguments.max_bad },
        window: arguments.window,
        counts: Counts::default(),
        state: State::default(),
    };
    let outcome = std::thread::scope(|scope| {
        let recorder = scope.spawn(|| windows::record_all(&app, &feed.name, instance, to_record));
        let outcome = gate.run(io::stdin(), await_stop);
        gate.windows = None;
        gate.counts.loads = recorder.join().unwrap_or(0);
        outcome
    });

    // Stdout is the stream, so the counts go to stderr.
    let counts = &gate.counts;
    let queue = if counts.rejected > 0 { format!(" (in {})", gate.rejects.path().display()) } else { String::new() };
    let mut summary = format!("Read {}, passed {}, rejected {}{queue}.", counts.read, counts.passed, counts.rejected);
    if counts.halted {
        summary = format!(
            "Halted: more than {} of the last {} records were bad. {summary}",
            percent(arguments.max_bad),
            count(arguments.window)
        );
        alert_on_halt(&app, feed, counts, &summary, console)
            .unwrap_or_else(|error| tracing::warn!("the halt was not alerted: {error}"));
    }
    let line = if console.format == Format::Json {
        serde_json::json!(counts).to_string()
    } else {
        printable(&summary).into_owned()
    };
    let _ = writeln!(io::stderr(), "{line}");
    outcome.map(|()| if counts.halted { Exit::Stop } else { Exit::Fine })
}
