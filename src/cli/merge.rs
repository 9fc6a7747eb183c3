//! `semdrift merge`.

use std::path::PathBuf;

use super::console::{Console, Exit};
use crate::{
    model::{Error, Result},
    profile::{Profile, merge},
};

/// So many parts are in memory at once.
const MERGED_AT_ONCE: usize = 32;

#[derive(clap::Args)]
pub struct Arguments {
    /// The profiles of the load's parts
    #[arg(required = true, value_name = "X.profile")]
    parts: Vec<PathBuf>,
    /// Where to save the whole; - writes it to stdout, and nothing else
    #[arg(long, value_name = "Y.profile")]
    out: PathBuf,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let read = |path: &PathBuf| {
        let part = Profile::decode(&std::fs::read(path).map_err(Error::io("read", path))?);
        Ok((
            path.display().to_string(),
            part.map_err(|cause| Error::invalid(format!("cannot merge {}: {cause}", path.display())))?,
        ))
    };
    let mut whole: Option<(String, Profile)> = None;
    for paths in arguments.parts.chunks(MERGED_AT_ONCE) {
        let parts: Vec<(String, Profile)> =
            whole.take().map(Ok).into_iter().chain(paths.iter().map(read)).collect::<Result<_>>()?;
        let merged = merge(&parts.iter().map(|(name, part)| (name.clone(), part)).collect::<Vec<_>>())?;
        whole = Some((parts[0].0.clone(), merged));
    }
    super::profile::finish(&whole.unwrap_or_default().1, Some(&arguments.out), console)
}
