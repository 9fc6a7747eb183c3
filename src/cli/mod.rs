//! The command line: one file per command. Results go to stdout, and all else to stderr.

mod adopt;
mod alerts;
mod backup;
mod baseline;
mod changes;
mod check;
mod console;
mod contract;
mod coverage;
mod demo;
mod diff;
mod event;
mod explain;
mod gate;
mod history;
mod init;
mod instance;
mod loads;
mod merge;
mod notice;
mod output;
mod profile;
mod readers;
mod rename;
mod repair;
mod report;
mod run;
mod scan;
mod scorecard;
mod serve;
mod status;
mod ui;
mod user;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use console::{Console, Exit};

use crate::model::{Result, wording::printable};

/// Says when a vendor's export changes meaning, says it once, and keeps the tally.
#[derive(Parser)]
#[command(
    name = "semdrift",
    version,
    after_help = "Start with `semdrift demo`, or `semdrift scan FOLDER` on your own exports.\n\
    Exit codes: 0 pass or warn, 1 stop, 2 could not do the job, 3 no baseline yet."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: Console,
}

#[derive(Subcommand)]
enum Command {
    /// Generate a year of twelve feeds, run the real pipeline on it, and print the scorecard
    Demo(demo::Arguments),
    /// Show the timeline of changes in a folder of old exports; needs no configuration, and stops nothing
    Scan(scan::Arguments),
    /// Profile a file; needs no configuration
    Profile(profile::Arguments),
    /// Show the findings between two files or profiles; needs no configuration
    Diff(diff::Arguments),
    /// Merge the profiles of a load's parts
    Merge(merge::Arguments),
    /// Add the feeds at a path to the configuration
    Init(init::Arguments),
    /// Record old exports, approve their first steady stretch, and judge the rest; no alert is sent about them
    Adopt(adopt::Arguments),
    /// Judge and record one load
    Check(check::Arguments),
    /// Make one pass: judge unseen loads, note late feeds, and send what is due
    Run(run::Arguments),
    /// Make passes on the schedule, until stopped
    Serve(serve::Arguments),
    /// Review changes in the browser, by a link that works once; needs no set-up
    Ui(ui::Arguments),
    /// Add, list and remove the users of the app and the API
    #[command(subcommand)]
    User(user::Command),
    /// Show the latest loads, open changes and unsent messages
    Status(status::Arguments),
    /// List a feed's loads, or strike one out
    #[command(subcommand)]
    Loads(loads::Command),
    /// Approve what is normal, or show it
    #[command(subcommand)]
    Baseline(baseline::Command),
    /// Show the smallest fault that the baseline can see in each column
    Coverage(coverage::Arguments),
    /// Show the queries that read each column of a feed
    Readers(readers::Arguments),
    /// List, show, review and edit changes, and get their rows and SQL
    #[command(subcommand)]
    Changes(changes::Command),
    /// Write a file with some changes undone; the original is never touched
    Repair(repair::Arguments),
    /// Record our own sales and migrations, so that the vendor is not charged for them
    #[command(subcommand)]
    Event(event::Command),
    /// List a feed's instances, or close one that is over
    #[command(subcommand)]
    Instance(instance::Command),
    /// Record what vendors have announced
    #[command(subcommand)]
    Notice(notice::Command),
    /// Tally each vendor's undeclared changes
    Scorecard(scorecard::Arguments),
    /// Export a feed's metrics per load
    History(history::Arguments),
    /// Write static HTML pages
    Report(report::Arguments),
    /// Draft, compare and publish data contracts
    #[command(subcommand)]
    Contract(contract::Command),
    /// Filter a stream of records from stdin to stdout
    Gate(gate::Arguments),
    /// Try the destinations of alerts, or send again what has not gone
    #[command(subcommand)]
    Alerts(alerts::Command),
    /// Carry a feed's or a vendor's records over to its new name
    #[command(subcommand)]
    Rename(rename::Command),
    /// Copy the store consistently, even while it is in use
    Backup(backup::Arguments),
    /// Say what a kind of finding means, and what to do about it
    Explain(explain::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn dispatch(command: Command, console: &Console) -> Result<Exit> {
    console.start(match command {
        Command::Scorecard(_) => &[console::Format::Html, console::Format::Csv],
        Command::Changes(changes::Command::List { .. }) | Command::Repair(_) => &[console::Format::Csv],
        Command::History(_) | Command::Changes(changes::Command::Rows(_)) => {
            &[console::Format::Csv, console::Format::Parquet]
        }
        _ => &[],
    })?;
    match command {
        Command::Demo(arguments) => demo::run(&arguments, console),
        Command::Scan(arguments) => scan::run(&arguments, console),
        Command::Profile(arguments) => profile::run(&arguments, console),
        Command::Diff(arguments) => diff::run(&arguments, console),
        Command::Merge(arguments) => merge::run(&arguments, console),
        Command::Init(arguments) => init::run(&arguments, console),
        Command::Adopt(arguments) => adopt::run(&arguments, console),
        Command::Repair(arguments) => repair::run(&arguments, console),
        Command::Event(command) => event::run(command, console),
        Command::Instance(command) => instance::run(&command, console),
        Command::Check(arguments) => check::run(&arguments, console),
        Command::Run(arguments) => run::run(&arguments, console),
        Command::Serve(arguments) => serve::run(&arguments, console),
        Command::Ui(arguments) => ui::run(&arguments, console),
        Command::User(command) => user::run(command, console),
        Command::Status(arguments) => status::run(&arguments, console),
        Command::Loads(command) => loads::run(&command, console),
        Command::Baseline(command) => baseline::run(command, console),
        Command::Coverage(arguments) => coverage::run(&arguments, console),
        Command::Readers(arguments) => readers::run(&arguments, console),
        Command::Changes(command) => changes::run(command, console),
        Command::Notice(command) => notice::run(command, console),
        Command::Scorecard(arguments) => scorecard::run(&arguments, console),
        Command::History(arguments) => history::run(&arguments, console),
        Command::Report(arguments) => report::run(&arguments, console),
        Command::Contract(command) => contract::run(command, console),
        Command::Gate(arguments) => gate::run(arguments, console),
        Command::Alerts(command) => alerts::run(&command, console),
        Command::Rename(command) => rename::run(&command, console),
        Command::Backup(arguments) => backup::run(&arguments, console),
        Command::Explain(arguments) => explain::run(&arguments, console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "semdrift", &mut script);
            console::write_bytes(&script).map(|()| Exit::Fine)
        }
    }
}

/// Runs the `semdrift` command on this process's arguments, and gives its exit code.
#[must_use]
pub fn run_command_line() -> ExitCode {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !crate::read::panic_is_caught() {
            report_panic(panic);
        }
    }));
    let Arguments { command, console } = Arguments::parse();
    let exit = dispatch(command, &console).unwrap_or_else(|error| {
        tracing::error!("{}", printable(&error.to_string()));
        Exit::Failed
    });
    ExitCode::from(match exit {
        Exit::Fine => 0,
        Exit::Stop => 1,
        Exit::Failed => 2,
        Exit::NoBaseline => 3,
    })
}
