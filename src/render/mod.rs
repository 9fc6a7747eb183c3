//! Text, JSON, HTML, charts and mail bodies. A vendor's text stays text in each of them. No I/O.

pub mod alert;
pub mod baseline;
pub mod changes;
pub mod chart;
pub mod contract;
pub mod evidence;
pub mod history;
pub mod metrics;
pub mod openlineage;
pub mod profile;
pub mod readers;
pub mod rows;
pub mod scorecard;
pub mod site;
pub mod terminal;
pub mod yaml;

use std::sync::LazyLock;

use chrono::DateTime;
use minijinja::{Environment, value::Serde};
use serde::Serialize;

use crate::model::{Error, Finding, Result, wording};

#[derive(Debug, Default)]
pub struct Mail {
    pub subject: String,
    pub text: String,
    pub html: Option<String>,
    /// An attachment's name and content.
    pub csv: Option<(String, String)>,
}

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("templates/", $name)))),*] };
}

/// Every `.html` template escapes what it is given.
static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    for (name, source) in templates!(
        "page.html",
        "parts.html",
        "forms.html",
        "style.css",
        "overview.html",
        "inbox.html",
        "feed.html",
        "change.html",
        "repair.html",
        "approval.html",
        "records.html",
        "vendor.html",
        "sign_in.html",
        "message.html",
        "scorecard.html"
    ) {
        environment.add_template(name, source).expect("the templates are valid");
    }
    environment.add_filter("grouped", |n: u64| wording::count(n));
    environment.add_filter("percent", |share: f64| wording::percent(share));
    environment.add_filter("counted", |n: u64, noun: &str| wording::counted(n, noun));
    environment.add_filter("moment", |text: String| {
        DateTime::parse_from_rfc3339(&text)
            .map_or(text, |instant| instant.to_utc().format("%Y-%m-%d %H:%M UTC").to_string())
    });
    // A form has fields where the command has flags.
    environment.add_filter("in_words", |text: &str| {
        let fields = [
            ("--date-column", "“Date column”"),
            ("--instance-column", "“Instance column”"),
            ("--instance", "“The table holds”"),
        ];
        fields.into_iter().fold(text.to_owned(), |text, (flag, field)| text.replace(flag, field))
    });
    environment.add_filter("slug", |text: &str| slug(text));
    environment
        .add_filter("in_query", |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>());
    environment.add_filter("shell_word", |text: &str| shell_word(text));
    environment
});

fn fill(template: &str, values: impl Serialize) -> Result<String> {
    let page = TEMPLATES.get_template(template).and_then(|template| template.render(Serde(values)));
    page.map_err(|error| Error::invalid(format!("cannot render {template}: {error}")))
}

/// A finding's message, led by the column that it is about.
pub fn with_column(finding: &Finding) -> String {
    match &finding.column {
        Some(column) => format!("{column}: {}", finding.message),
        None => finding.message.clone(),
    }
}

/// Text that a spreadsheet will not run as a formula.
pub fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\r', '\n']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

/// A name that is safe in any file system and address, and that no other text maps to.
pub fn slug(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if !text.is_empty() && text.len() <= 60 && text.chars().all(is_plain) {
        return text.to_owned();
    }
    let plain: String =
        deunicode::deunicode(text).to_lowercase().chars().map(|c| if is_plain(c) { c } else { '_' }).take(40).collect();
    format!("{plain}.{:08x}", crate::sketch::hash(text.as_bytes()) as u32)
}

/// A word as a shell takes it, for the commands that are shown to be typed.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./:".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", wording::printable(word).replace('\'', r"'\''")) }
}
