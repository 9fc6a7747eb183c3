//! `semdrift ui`.

use std::io::Write;

use super::console::{Console, Exit, Format, person, write_bytes};
use crate::{
    model::{Error, Result, wording::printable},
    serve,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The name under which your decisions are recorded [default: your login name]
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: Option<String>,
    /// The port on loopback, as for a tunnel through SSH [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (config, clock_offset) = console.running_config()?;
    let login = || ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|name| person(&std::env::var(name).ok()?).ok());
    let name = arguments.by.clone().or_else(login).unwrap_or_else(|| "ui".to_owned());
    let (is_json, lead) = (
        console.format == Format::Json,
        format!("Open this link, which works once, to review as {}:", printable(&name)),
    );
    let show = move |link: &str, is_first: bool| {
        let shown = match (is_first, is_json) {
            (true, true) => write_bytes(format!("{}\n", serde_json::json!({"url": link})).as_bytes()),
            (true, false) => write_bytes(format!("{lead}\n\n  {link}\n\nCtrl-C stops it.\n").as_bytes()),
            _ => writeln!(std::io::stderr(), "The link has been used. For another browser: {link}")
                .map_err(|error| Error::Io(error.to_string())),
        };
        shown.unwrap_or_else(|error| tracing::error!("{error}"));
    };
    serve::ui(config, clock_offset, (name, arguments.port), show).map(|()| Exit::Fine)
}
