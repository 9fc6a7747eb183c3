//! `semdrift backup`.

use std::{fs::File, io::Read, path::PathBuf};

use super::console::{Console, Exit};
use crate::{
    model::{Error, Result},
    render::terminal::Tone,
    store::Store,
};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Arguments {
    /// Where to put the copy
    file: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (store, copy) =
        (console.load_config()?.store, arguments.file.clone().or(arguments.out.clone()).unwrap_or_default());
    let store = store.canonicalize().map_err(Error::io("find the store", &store))?;
    if copy.canonicalize().is_ok_and(|copy| copy == store) {
        return Err(Error::invalid("the copy cannot take the place of the store itself; name another file"));
    }
    let mut start = Vec::new();
    if File::open(&copy).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok_and(|bytes| bytes > 0)
        && start != b"SQLite format 3\0"
    {
        return Err(Error::invalid(format!("{} exists and is no earlier backup; name another file", copy.display())));
    }
    Store::open(&store)?.back_up(&copy)?;
    let copy = copy.display().to_string();
    console
        .print(&serde_json::json!({"backup": copy}), || format!("Copied the store to {}\n", Tone::Strong.on(&copy)))
        .map(|()| Exit::Fine)
}
