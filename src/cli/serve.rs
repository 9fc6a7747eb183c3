//! `semdrift serve`.

use super::console::{Console, Exit};
use crate::{model::Result, serve};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also serve the pages, /healthz and /metrics, and once there is a user the app and the API; a port alone means loopback
    #[arg(long, value_name = "[HOST:]PORT", num_args = 0..=1, default_missing_value = "8787")]
    listen: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (config, offset) = console.running_config()?;
    let address = arguments.listen.as_deref().map(|address| match address.trim_start_matches(':') {
        port if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
        _ => address.to_owned(),
    });
    serve::serve(config, offset, address.as_deref()).map(|()| Exit::Fine)
}
