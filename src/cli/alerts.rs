//! `semdrift alerts`.

use serde_json::json;

use super::console::{Console, Exit};
use crate::{
    model::Result,
    notify::TestOutcome,
    render::terminal::{Table, Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send a test message to every recipient and webhook
    Test,
}

pub fn run(Command::Test: &Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let (outcomes, email) = (app.test_alerts()?, &app.config().email);
    if email.smtp.is_none() {
        tracing::warn!("email.smtp is not set, so mail is only written to {}", email.outbox.display());
    }
    let destinations: Vec<_> = outcomes
        .iter()
        .map(|TestOutcome { destination: to, error }| json!({"destination": to, "sent": error.is_none(), "error": error}))
        .collect();
    console.print(&json!({"destinations": destinations}), || {
        let mut table = Table::new(&["to", "outcome"]);
        for TestOutcome { destination: to, error } in &outcomes {
            table
                .row([to.clone(), error.clone().unwrap_or_else(|| "sent".to_owned())])
                .tone(1, if error.is_some() { Tone::Bad } else { Tone::Good });
        }
        table.to_string()
    })?;
    Ok(if outcomes.iter().all(|outcome| outcome.error.is_none()) { Exit::Fine } else { Exit::Failed })
}
