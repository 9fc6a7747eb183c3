//! What all commands share: the global flags, the clock, the two output streams and the exit code.

use std::{
    fmt,
    io::{self, Write},
    path::{Path, PathBuf},
};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use chrono_tz::Tz;
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt::FormatFields, layer::SubscriberExt, util::SubscriberInitExt};

pub use super::output::write_file;
use crate::{
    app::{App, Progress, load_config},
    config,
    model::{Error, Report, Result, Severity, Stamp, Verdict, to_utc, wording::printable},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Html,
    Csv,
    Parquet,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FailOn {
    Warn,
    Stop,
}

/// Worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine,
    NoBaseline,
    Stop,
    Failed,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Console {
    /// The configuration
    #[arg(long, global = true, value_name = "FILE", default_value = config::FILE_NAME)]
    pub config: PathBuf,
    /// `scorecard` also takes html and csv, `history` and `changes rows` csv and parquet, and `changes list` csv
    #[arg(long, global = true, value_enum, default_value = "text")]
    pub format: Format,
    /// Set the clock, for replays and tests
    #[arg(long, global = true, value_name = "TIMESTAMP")]
    now: Option<String>,
    /// The severity from which to exit with 1
    #[arg(long, global = true, value_enum, default_value = "stop")]
    fail_on: FailOn,
    /// How many threads read a load; the profile is the same for any number [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// How stderr is written; json gives one object a line, for every step
    #[arg(long, global = true, value_enum, default_value = "text")]
    log_format: LogFormat,
    /// Log every step
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

/// `warning: …`, as a command-line tool says it.
struct Brief;

impl<S, N> tracing_subscriber::fmt::FormatEvent<S, N> for Brief
where
    S: tracing::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &tracing_subscriber::fmt::FmtContext<'_, S, N>,
        mut writer: tracing_subscriber::fmt::format::Writer<'_>,
        event: &tracing::Event<'_>,
    ) -> fmt::Result {
        let mut fields = String::new();
        context.format_fields(tracing_subscriber::fmt::format::Writer::new(&mut fields), event)?;
        let label = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            _ => "info",
        };
        writeln!(writer, "{label}: {}", printable(&fields))
    }
}

/// A closed pipe is no error: the reader has had enough.
fn written(outcome: io::Result<()>) -> Result<()> {
    outcome.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Ok(())
        } else {
            Err(Error::Io(format!("cannot write the output: {error}")))
        }
    })
}

pub fn write_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// A person's name, for an approval or a review.
pub fn person(name: &str) -> std::result::Result<String, &'static str> {
    Some(name.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("give the name of the person who decides")
}

/// A title or a note.
pub fn words(text: &str) -> std::result::Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("say in a few words what it is")
}

pub struct Bar(pub ProgressBar);

impl Bar {
    /// It only shows on a terminal.
    pub fn new(template: &str) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::new(0).with_style(style).with_finish(indicatif::ProgressFinish::AndClear))
    }

    pub fn of_loads() -> Self {
        Self::new("{msg:24!} {bar:32} {human_pos}/{human_len} loads")
    }
}

impl Progress for Bar {
    fn expect(&self, feed: &str, loads: usize) {
        self.0.set_message(printable(feed).into_owned());
        self.0.inc_length(loads as u64);
    }

    fn advance(&self) {
        self.0.inc(1);
    }

    fn replayed(&self, feed: &str, done: usize, loads: usize) {
        self.0.set_message(format!("judging {}", printable(feed)));
        self.0.update(|state| {
            state.set_len(loads as u64);
            state.set_pos(done as u64);
        });
    }
}

impl Console {
    pub fn start(&self, extra_formats: &[Format]) -> Result<()> {
        // Other crates' logs could name a secret address, so only ours are heard.
        let is_json = self.log_format == LogFormat::Json;
        let heard = tracing_subscriber::registry().with(
            Targets::new().with_target("semdrift", if self.verbose || is_json { Level::INFO } else { Level::WARN }),
        );
        let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
        let _ = if is_json {
            heard.with(layer.json().flatten_event(true).with_target(false)).try_init()
        } else {
            heard.with(layer.event_format(Brief)).try_init()
        };
        if let Some(threads) = self.threads {
            let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        }
        if ![Format::Text, Format::Json].iter().chain(extra_formats).any(|format| *format == self.format) {
            return Err(Error::invalid(
                format!("this command has no {:?} format; use --format text or --format json", self.format)
                    .to_lowercase(),
            ));
        }
        self.now(Tz::UTC).map(drop)
    }

    /// A `--now` with no offset is local time.
    pub fn now(&self, zone: Tz) -> Result<DateTime<Utc>> {
        let Some(text) = &self.now else { return Ok(Utc::now().trunc_subsecs(0)) };
        let local = || {
            text.parse()
                .map(|stamp: Stamp| to_utc(stamp.time(), zone))
                .map_err(|error| Error::invalid(format!("--now: {error}")))
        };
        DateTime::parse_from_rfc3339(text).map(|instant| instant.to_utc().trunc_subsecs(0)).or_else(|_| local())
    }

    pub fn app(&self) -> Result<App> {
        let config = load_config(&self.config, |zone| self.now(zone))?;
        let now = self.now(config.timezone)?;
        Ok(App::new(config, now))
    }

    /// For a command that stays up: the configuration, and how far the clock is set off. It runs on from `--now`.
    pub fn running_config(&self) -> Result<(config::Config, TimeDelta)> {
        let config = load_config(&self.config, |zone| self.now(zone))?;
        let offset = self.now(config.timezone)? - Utc::now().trunc_subsecs(0);
        Ok((config, offset))
    }

    /// Prints the JSON or the text, whichever was asked for.
    pub fn print(&self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.format == Format::Json {
            let json = serde_json::to_string_pretty(json).map_err(|error| Error::invalid(error.to_string()))?;
            return write_bytes((json + "\n").as_bytes());
        }
        let mut stdout = anstream::stdout().lock();
        written(stdout.write_all(text().as_bytes()).and_then(|()| stdout.flush()))
    }

    /// The next command to type, with this run's configuration.
    pub fn next_step(&self, command: &str) -> String {
        let config = crate::render::shell_word(&self.config.to_string_lossy());
        let flag =
            if self.config == Path::new(config::FILE_NAME) { String::new() } else { format!(" --config {config}") };
        crate::render::terminal::next_step(&format!("semdrift {command}{flag}"))
    }

    /// What to do about the worst of some loads, if anything.
    pub fn advice<'a>(&self, reports: impl IntoIterator<Item = &'a Report>) -> String {
        let Some(worst) = reports.into_iter().filter(|report| !report.closed).max_by_key(|report| report.verdict)
        else {
            return String::new();
        };
        let change = worst
            .findings
            .iter()
            .filter(|finding| finding.severity > Severity::Info)
            .find_map(|finding| finding.change);
        match (change, &worst.feed) {
            (Some(change), _) => self.next_step(&format!("changes show {change}")),
            (None, Some(feed)) if worst.verdict == Verdict::NoBaseline => {
                self.next_step(&format!("baseline approve {} --by NAME", crate::render::shell_word(feed)))
            }
            _ => String::new(),
        }
    }

    pub fn exit_for<'a>(&self, reports: impl IntoIterator<Item = &'a Report>) -> Exit {
        let bar = if self.fail_on == FailOn::Warn { Severity::Warn } else { Severity::Stop };
        let of_report = |report: &Report| match report.verdict {
            _ if report.closed => Exit::Fine,
            _ if !report.trial && report.findings.iter().any(|finding| finding.severity >= bar) => Exit::Stop,
            Verdict::NoBaseline => Exit::NoBaseline,
            _ => Exit::Fine,
        };
        reports.into_iter().map(of_report).max().unwrap_or(Exit::Fine)
    }
}
