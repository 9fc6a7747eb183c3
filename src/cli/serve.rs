//! `semdrift serve`.

use super::console::{Console, Exit};
use crate::{app::load_config, model::Result, serve};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also serve the report, /healthz and /metrics, read-only; a port alone means loopback
    #[arg(long, value_name = "[HOST:]PORT", num_args = 0..=1, default_missing_value = "8787")]
    listen: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let config = load_config(&console.config, |zone| console.now(zone))?;
    // The clock runs on from `--now`.
    let offset = console.now(config.timezone)? - chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 0);
    let address = arguments.listen.as_deref().map(|address| match address.trim_start_matches(':') {
        port if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
        _ => address.to_owned(),
    });
    serve::serve(&console.config, config, offset, address.as_deref()).map(|()| Exit::Fine)
}
