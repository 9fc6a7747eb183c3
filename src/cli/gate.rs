//! `semdrift gate`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
};

use super::console::{Console, Exit, Format};
use crate::{
    app::{App, GateFile, GateRules, beside_store, usual_rejects},
    config::Feed,
    contract::Contract,
    gate::{
        Clock, Counts, Cutting, Gate, Input, Output, RecordJudge, Rejects, State, Syntax, hold,
        windows::{self, Every, Windows},
    },
    model::{
        Error, Result,
        wording::{count, list, percent, printable},
    },
    render::alert::Alert,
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

fn commonest_reasons(counts: &Counts) -> Option<String> {
    let mut reasons: Vec<(&String, &u64)> = counts.reasons.iter().collect();
    reasons.sort_by_key(|&(_, records)| u64::MAX - records);
    let reasons = list(reasons.into_iter().map(|(reason, records)| format!("{reason}: {records}")), 5);
    (!reasons.is_empty()).then(|| format!(" The commonest reasons: {reasons}."))
}

fn alert_on_halt(app: &App, feed: &Feed, lead: &str, console: &Console) -> Result<()> {
    let alert = Alert {
        subject: format!("[semdrift] stop: {}: the gate has halted", feed.name),
        lead: lead.to_owned(),
        feed: feed.name.clone(),
        vendor: feed.vendor.name.clone(),
        ..Alert::default()
    };
    app.at(console.now(app.config().timezone)?).send_alert(&feed.name, &alert)
}

/// A store that cannot be written does not hold up the stream.
fn watch(app: &App, feed: &str, sort: GateFile, file: &Path) {
    if file.is_file()
        && let Err(error) = app.watch_gate_file(feed, sort, file)
    {
        tracing::warn!("`status` will not show {}: {error}", file.display());
    }
}

/// Keeps the input that a gate took and did not judge, as a stream that can be given to the next.
fn hold_leftover(app: &App, feed: &str, gate: &Gate<'_>, leftover: &[u8]) -> Result<Option<PathBuf>> {
    if leftover.trim_ascii().is_empty() {
        return Ok(None);
    }
    let (header, began) = (gate.cutting.header.as_ref(), gate.clock.now().format("%Y%m%dT%H%M%S"));
    let ending = format!("held-{began}-{}.{}", std::process::id(), if header.is_some() { "csv" } else { "jsonl" });
    let file = beside_store(app.config(), feed, &ending);
    hold(&file, [header.map_or(&[], |header| &header.raw), leftover])?;
    watch(app, feed, GateFile::Held, &file);
    Ok(Some(file))
}

/// It turns true at SIGTERM or Ctrl-C.
fn stop_flag() -> Result<Arc<AtomicBool>> {
    let (await_stop, flag) = (crate::serve::stop_waiter()?, Arc::new(AtomicBool::new(false)));
    let raised = Arc::clone(&flag);
    std::thread::spawn(move || {
        await_stop();
        raised.store(true, Relaxed);
    });
    Ok(flag)
}

pub fn run(arguments: Arguments, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let (feed, clock) = (app.config().feed(&arguments.feed)?, Clock::starting_at(app.now()));
    let GateRules { contract, later, spellings } = app.gate_rules(&feed.name, arguments.instance.as_deref())?;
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
    let is_stopped = stop_flag()?;
    let rejects = arguments.rejects.clone().unwrap_or_else(|| usual_rejects(app.config(), &feed.name));
    let rejects = Rejects::new(rejects, arguments.rejects.is_some())?;
    arguments.rejects.iter().for_each(|file| watch(&app, &feed.name, GateFile::Rejects, file));
    let ends = Input::stdin().and_then(|input| Ok((input, Output::stdout()?)));
    let (input, output) = ends.map_err(|error| Error::Io(format!("cannot open the stream: {error}")))?;
    let spelling_of = |name: &str| feed.read.spelling().or(spellings.get(name).copied().unwrap_or_default());
    let (finished, to_record) = mpsc::sync_channel(64);
    let mut gate = Gate {
        judge: RecordJudge::new(contract.table(), spelling_of),
        later_judges: later
            .iter()
            .map(|(from, contract)| (*from, RecordJudge::new(contract.table(), spelling_of)))
            .collect(),
        syntax: arguments.input,
        output,
        rejects,
        windows: arguments.load_every.map(move |every| Windows::new(every, clock, finished)),
        clock,
        cutting: Cutting::default(),
        // A feed on trial stops nothing, and no window has more bad records than all.
        max_bad: if feed.is_trial { 1.0 } else { arguments.max_bad },
        window: arguments.window,
        counts: Counts::default(),
        state: State::default(),
    };
    let outcome = std::thread::scope(|scope| {
        let recorder = scope.spawn(|| windows::record_all(&app, &feed.name, instance, to_record));
        let (outcome, leftover) = gate.run(input, &is_stopped);
        let held = hold_leftover(&app, &feed.name, &gate, &leftover).map(|file| gate.counts.held = file);
        gate.counts.loads = recorder.join().unwrap_or(0);
        held.and(outcome)
    });

    // Stdout is the stream, so the counts go to stderr.
    let counts = &gate.counts;
    let queue = if counts.rejected > 0 { format!(" (in {})", gate.rejects.path().display()) } else { String::new() };
    let mut summary = format!("Read {}, passed {}, rejected {}{queue}.", counts.read, counts.passed, counts.rejected);
    summary.extend(commonest_reasons(counts));
    summary.extend(counts.output_closed.then_some(" It stopped because its output was closed."));
    summary.extend(
        counts.held.iter().map(|file| format!(" The input that it took and did not judge is in {}.", file.display())),
    );
    if counts.halted {
        summary = format!(
            "Halted: more than {} of the last {} records were bad. {summary}",
            percent(arguments.max_bad),
            count(arguments.window)
        );
        alert_on_halt(&app, feed, &summary, console)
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
