//! `semdrift diff`.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::{
    console::{Console, Exit},
    profile::ReadFlags,
};
use crate::{
    app::PersonalColumns,
    detect,
    model::{FeedRules, Result},
    profile::{Key, Options},
    render::terminal,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file or profile that is known to be good
    old: PathBuf,
    /// The one to judge
    new: PathBuf,
    /// A column that identifies a row; repeat it for a key of several
    #[arg(long, value_name = "COL")]
    key: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let key = if arguments.key.is_empty() { Key::Guess } else { Key::Required(arguments.key.clone()) };
    let old = Arc::new(arguments.read.read(&arguments.old, Options { key, ..Options::default() })?);
    let key = Key::Known(old.key.iter().map(|name| vec![name.clone()]).collect());
    let mut new = arguments.read.read(&arguments.new, Options { key, hints: old.spellings(), ..Options::default() })?;
    PersonalColumns { earlier: vec![Arc::clone(&old)] }.apply(&mut new, &BTreeMap::new());
    let report = detect::diff(old, &new, &FeedRules { key: arguments.key.clone(), ..FeedRules::default() });
    let advice = report
        .findings
        .first()
        .map(|finding| terminal::next_step(&format!("semdrift explain {}", finding.kind)))
        .unwrap_or_default();
    console.print(&report, || terminal::report(&report) + &advice)?;
    Ok(console.exit_for([&report]))
}
