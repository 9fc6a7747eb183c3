//! Text for a person. Colours are written as ANSI codes, which are stripped where there is no terminal.

use unicode_width::UnicodeWidthStr;

use super::with_column;
use crate::{
    model::{
        Finding, Report, Severity, Verdict,
        wording::{count, counted, printable},
    },
    track::Change,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Wary,
    Bad,
}

impl Tone {
    /// Also makes the text harmless to a terminal.
    pub fn on(self, text: &str) -> String {
        match ["", "1", "2", "32", "33", "1;31"][self as usize] {
            code if code.is_empty() || text.is_empty() => printable(text).into_owned(),
            code => format!("\x1b[{code}m{}\x1b[0m", printable(text)),
        }
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        [Self::Faint, Self::Wary, Self::Bad][severity as usize]
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        [Self::Good, Self::Faint, Self::Wary, Self::Bad][verdict as usize]
    }
}

/// Aligned columns. A heading that starts with `>` is of numbers, and is set to the right.
pub struct Table {
    is_right: Vec<bool>,
    rows: Vec<Vec<(Tone, String)>>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let heading = |text: &&str| (Tone::Faint, text.trim_start_matches('>').to_owned());
        Self {
            is_right: headings.iter().map(|text| text.starts_with('>')).collect(),
            rows: vec![headings.iter().map(heading).collect()],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) -> &mut Self {
        self.rows.push(cells.into_iter().map(|cell| (Tone::Plain, printable(&cell).into_owned())).collect());
        self
    }

    /// Colours one cell of the row that was added last.
    pub fn tone(&mut self, at: usize, tone: impl Into<Tone>) {
        if let Some(cell) = self.rows.last_mut().and_then(|row| row.get_mut(at)) {
            cell.0 = tone.into();
        }
    }
}

impl std::fmt::Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let width =
            |at: usize| self.rows.iter().filter_map(|row| row.get(at)).map(|cell| cell.1.width()).max().unwrap_or(0);
        let is_used = |at: &usize| self.rows[1..].iter().any(|row| row.get(*at).is_some_and(|cell| !cell.1.is_empty()));
        let columns: Vec<(usize, usize)> = (0..self.is_right.len()).filter(is_used).map(|at| (at, width(at))).collect();
        for row in &self.rows {
            let cell = |&(at, width): &(usize, usize)| {
                let (tone, text) = row.get(at).map_or((Tone::Plain, ""), |cell| (cell.0, cell.1.as_str()));
                let (padding, text) = (" ".repeat(width - text.width()), tone.on(text));
                if self.is_right[at] { padding + &text } else { text + &padding }
            };
            writeln!(f, "{}", columns.iter().map(cell).collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

pub fn next_step(command: &str) -> String {
    format!("\n{} {}\n", Tone::Faint.on("Next:"), Tone::Strong.on(command))
}

/// `registrations/expo26 2026-03-10`.
pub fn title_of(report: &Report) -> String {
    let place: Vec<&str> = report.feed.iter().chain(&report.instance).map(String::as_str).collect();
    format!("{} {}", place.join("/"), report.date.as_deref().unwrap_or("")).trim().to_owned()
}

pub fn finding(finding: &Finding) -> String {
    let change =
        finding.change.map(|id| format!("  change {id}{}", if finding.new { ", new" } else { "" })).unwrap_or_default();
    let severity = Tone::from(finding.severity).on(&finding.severity.to_string());
    let promise =
        finding.promise.as_ref().map(|promise| format!("        {}\n", Tone::Faint.on(promise))).unwrap_or_default();
    format!(
        "  {severity}  {}{}\n        {}\n{promise}",
        Tone::Strong.on(finding.kind.name()),
        Tone::Faint.on(&change),
        printable(&with_column(finding))
    )
}

/// Why a verdict holds nothing up, if it does not.
fn standing(report: &Report) -> &'static str {
    match (report.trial, report.closed) {
        (_, true) => " (closed)",
        (true, _) => " (on trial)",
        _ => "",
    }
}

pub fn headline(report: &Report) -> String {
    let shape = report
        .shape_hash
        .as_ref()
        .map(|hash| format!("{}, shape {hash}", counted(report.rows, "row")))
        .unwrap_or_default();
    let verdict = Tone::from(report.verdict)
        .on(&(report.verdict.to_string().replace('_', " ").to_uppercase() + standing(report)));
    let parts = [verdict, Tone::Strong.on(&title_of(report)), Tone::Faint.on(&shape)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ") + "\n"
}

pub fn report(report: &Report) -> String {
    let mut text = headline(report) + &report.findings.iter().map(finding).collect::<String>();
    let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
    for skipped in &report.skipped {
        let at = reasons.iter().position(|known| known.0 == skipped.reason).unwrap_or_else(|| {
            reasons.push((&skipped.reason, Vec::new()));
            reasons.len() - 1
        });
        reasons[at].1.extend(skipped.column.as_deref());
    }
    for (reason, columns) in reasons {
        let columns =
            if columns.is_empty() { String::new() } else { format!(" ({})", crate::model::wording::list(columns, 6)) };
        text += &format!("{}\n", Tone::Faint.on(&format!("  note  {reason}{columns}")));
    }
    text
}

pub fn loads<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Table {
    let mut table = Table::new(&["feed", "instance", "load", ">rows", "verdict", "findings"]);
    for report in reports {
        let mut kinds: Vec<&str> =
            report.findings.iter().filter(|f| f.severity > Severity::Info).map(|finding| finding.kind.name()).collect();
        kinds.dedup();
        let place = [&report.feed, &report.instance, &report.date].map(|part| part.clone().unwrap_or_default());
        table
            .row(place.into_iter().chain([
                count(report.rows),
                format!("{}{}", report.verdict, standing(report)),
                kinds.join(", "),
            ]))
            .tone(4, report.verdict);
    }
    table
}

pub fn changes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Table {
    let mut table =
        Table::new(&[">id", "feed", "first seen", ">loads", "severity", "review", "notice", "what happened"]);
    for change in changes {
        let review = match (change.withdrawn, change.reviewed_by.is_some(), change.ongoing) {
            (true, ..) => "withdrawn".to_owned(),
            _ if change.excused.is_some() => "excused".to_owned(),
            _ if let Some(whole) = change.merged_into => format!("merged into {whole}"),
            (_, true, _) => change.review.to_string(),
            (_, _, is_ongoing) => if is_ongoing { "none, ongoing" } else { "none" }.to_owned(),
        };
        let notice = if change.counts() { change.declared.to_string() } else { String::new() };
        let summary = crate::model::wording::clipped(&change.title, 90);
        let cells = [
            change.id.to_string(),
            super::changes::place(change),
            change.first_seen.to_string(),
            count(change.loads),
            change.severity.to_string(),
            review,
            notice,
            summary,
        ];
        table.row(cells).tone(4, change.severity);
    }
    table
}
