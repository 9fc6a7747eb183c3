//! `semdrift init`.

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::{
    console::{Console, Exit, write_file},
    profile::ReadFlags,
};
use crate::{
    config::{Config, read_text},
    model::{Error, Result, wording::counted},
    read::{Input, Job},
    render::{self, shell_word, terminal::Table},
    source,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of exports, one of its files, or a pattern such as 'exports/orders_{date}.csv'
    path: String,
    /// A name for the feed
    #[arg(long)]
    feed: String,
    /// A short name for who sends it
    #[arg(long)]
    vendor: String,
    #[command(flatten)]
    read: ReadFlags,
}

/// `path` as seen from `folder`, both being relative to the current one.
fn relative_to(path: &Path, folder: &Path) -> PathBuf {
    if path.is_absolute() || folder.components().all(|part| part == Component::CurDir) {
        return path.to_owned();
    }
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    std::path::absolute(folder)
        .ok()
        .and_then(|folder| Some(absolute.strip_prefix(folder).ok()?.to_owned()))
        .unwrap_or(absolute)
}

fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { toml::Value::from(name).to_string() }
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (Arguments { feed, vendor, .. }, path) = (arguments, &console.config);
    if feed.trim().is_empty() || vendor.trim().is_empty() {
        return Err(Error::invalid("--feed and --vendor each need a name"));
    }
    let mut text = if path.exists() { read_text(path)? } else { String::new() };
    if Config::parse(&text, path)?.feed(feed).is_ok() {
        return Err(Error::invalid(format!(
            "{} has a feed {feed:?} already; edit it there, or choose another name",
            path.display()
        )));
    }
    let ((pattern, source::Listing { loads, .. }), settings) =
        (source::discover(&arguments.path)?, arguments.read.settings()?);
    let read = |load: &source::Candidate| {
        Job { settings: settings.clone(), ..Job::default() }
            .read(load.parts.iter().map(|part| Input::file(&part.name, &part.location)).collect())
    };
    let newest = loads
        .iter()
        .rev()
        .take(5)
        .map(read)
        .reduce(Result::or)
        .unwrap_or_else(|| Err(Error::invalid("there is no load")))?;

    let pattern =
        relative_to(Path::new(&pattern), path.parent().unwrap_or(Path::new(""))).to_string_lossy().into_owned();
    let has_vendor =
        text.parse::<toml::Table>().ok().and_then(|file| file.get("vendors")?.get(vendor).cloned()).is_some();
    if !has_vendor {
        text += &format!(
            "\n[vendors.{}]\nname = {}\n# notice_days = 60\n# renewal = 2027-03-31\n",
            toml_key(vendor),
            toml::Value::from(vendor.as_str())
        );
    }
    text += &format!(
        "\n[feeds.{}]\nvendor = {}\npath = {}\n",
        toml_key(feed),
        toml::Value::from(vendor.as_str()),
        toml::Value::from(pattern.as_str())
    );
    if let Some(overrides) = toml::Table::try_from(&settings).ok().filter(|overrides| !overrides.is_empty()) {
        text += &format!("read = {}\n", toml::Value::Table(overrides));
    }
    Config::parse(&text, path)?;
    write_file(path, text.trim_start().as_bytes())?;

    let columns: Vec<_> = newest.columns.iter().map(|c| json!({"name": c.name, "type": newest.type_of(c), "values_kept": c.withheld.is_none(), "withheld": c.withheld})).collect();
    console.print(
        &json!({"feed": feed, "vendor": vendor, "path": pattern, "loads": loads.len(), "columns": columns}),
        || {
            let mut table = Table::new(&["column", "type", "values"]);
            for column in &newest.columns {
                table.row([
                    column.name.clone(),
                    newest.type_of(column).to_string(),
                    render::profile::kept(column.withheld).to_owned(),
                ]);
            }
            let added = format!("Added {feed} to {}: {} at {pattern}", path.display(), counted(loads.len(), "load"));
            let hint = format!(
                "To keep no values of another column, set personal = true under [feeds.{}.columns.NAME].",
                toml_key(feed)
            );
            let [added, hint] = [added, hint].map(|line| render::terminal::Tone::Plain.on(&line));
            format!("{added}\n\n{table}\n{hint}\n{}", console.next_step(&format!("run {}", shell_word(feed))))
        },
    )?;
    Ok(Exit::Fine)
}
