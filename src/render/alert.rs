//! One message about one feed: what changed, the evidence, and the commands that settle it.

use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::{Mail, site::Names, with_column};
use crate::{
    detect::TrackedFinding,
    model::{
        Finding, Impact, Kind, Severity, Stamp,
        wording::{clipped, counted, printable},
    },
    readers::Hits,
    track::{Change, NewFinding, News},
};

/// A mail lists this many changes, and says how many more there are.
const MOST_IN_MAIL: usize = 60;
const MOST_IN_CHAT: usize = 8;
/// Teams shows no more buttons than this on a card.
const MOST_LINKS: usize = 6;
/// A mail client shows about this much of a subject.
const LONGEST_HEADLINE: usize = 80;

#[derive(Debug, Serialize)]
pub struct Item {
    pub change: Option<i64>,
    /// The change's page, where there is a `public_url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    pub severity: Severity,
    pub instance: Option<String>,
    pub date: Stamp,
    /// It has been told before, and nobody has reviewed it.
    pub reminder: bool,
    pub findings: Vec<Finding>,
    /// That of the whole change so far.
    pub impact: Option<Impact>,
    #[serde(flatten)]
    hits: Hits,
    #[serde(skip)]
    can_be_undone: bool,
    /// What its first finding says, short enough for a subject line.
    #[serde(skip)]
    headline: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Alert {
    pub subject: String,
    pub feed: String,
    pub vendor: String,
    pub lead: String,
    pub items: Vec<Item>,
    pub withdrawn: Vec<Finding>,
}

fn headline(finding: &TrackedFinding) -> String {
    let lead = if finding.kind() == Kind::RuleViolated { "breaks the rule " } else { "" };
    let headline = clipped(&finding.signal.sentence().led_by(lead).into_headline(), LONGEST_HEADLINE);
    finding.signal.column.iter().map(|column| format!("{column}: ")).chain([headline]).collect()
}

impl Item {
    fn heading(&self) -> String {
        let place = self.instance.as_ref().map(|instance| format!(" in {instance}")).unwrap_or_default();
        let change = self.change.map(|id| format!(", change {id}")).unwrap_or_default();
        let (severity, reminder) =
            (self.severity.to_string().to_uppercase(), if self.reminder { ", still unreviewed" } else { "" });
        format!("{severity}: {} on {}{place}{change}{reminder}", self.findings[0].kind, self.date)
    }

    fn evidence(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.findings.iter().take(12).map(with_column).collect();
        lines.extend((self.findings.len() > 12).then(|| format!("and {} more", self.findings.len() - 12)));
        lines.extend(self.impact.as_ref().map(|impact| format!("At stake: {impact}.")));
        lines.extend(super::readers::hit_lines(&self.hits));
        lines.extend(self.findings[0].promise.as_ref().map(|promise| format!("By the contract, {promise}.")));
        lines.iter().map(|line| printable(line).into_owned()).collect()
    }

    fn commands(&self, feed: &str) -> Vec<String> {
        let Some(id) = self.change else { return Vec::new() };
        let has = |kind: Kind| self.findings.iter().any(|finding| finding.kind == kind);
        let acceptance = match (has(Kind::Late), has(Kind::RuleViolated)) {
            (true, _) => "it counts against the vendor, and no more loads are expected",
            (_, true) => "real, and the new normal; edit the contract too",
            _ => "real, and the new normal",
        };
        let review = |verb: &str, meaning| Some((format!("changes {verb} {id} --by NAME"), meaning));
        let place = [feed].into_iter().chain(self.instance.as_deref()).map(super::shell_word).collect::<Vec<_>>();
        let choices = [
            review("accept", acceptance),
            review(
                "reject",
                if has(Kind::Late) {
                    "it counts against the vendor, and the load is still owed"
                } else {
                    "real, and the vendor must undo it"
                },
            ),
            review("dismiss", "not the vendor's doing"),
            has(Kind::Late).then(|| {
                (format!("instance close {} --by NAME", place.join(" ")), "it is over, and nobody is charged")
            }),
            self.impact
                .as_ref()
                .filter(|impact| impact.rows > 0)
                .map(|_| (format!("changes rows {id}"), "the affected rows")),
            self.can_be_undone.then(|| (format!("changes sql {id} --table TABLE"), "a SELECT that undoes it")),
            self.can_be_undone
                .then(|| (format!("repair {} FILE --change {id} --out FIXED", place[0]), "the file with it undone")),
        ];
        choices
            .into_iter()
            .flatten()
            .map(|(command, meaning)| format!("{:<39} # {meaning}", format!("semdrift {command}")))
            .collect()
    }
}

impl Alert {
    pub fn of(feed: &str, vendor: &str, news: &[News], forgotten: &[Change], is_digest: bool) -> Self {
        let mut items: Vec<Item> = Vec::new();
        for NewFinding { instance, stamp: date, finding } in news.iter().flat_map(|news| &news.findings) {
            let instance = Some(instance.clone()).filter(|instance| !instance.is_empty());
            match items
                .iter_mut()
                .find(|item| item.change == finding.change && item.instance == instance && item.date == *date)
            {
                Some(item) => {
                    item.severity = item.severity.max(finding.severity());
                    item.findings.push(finding.describe());
                }
                None => items.push(Item {
                    change: finding.change,
                    url: None,
                    severity: finding.severity(),
                    instance,
                    date: *date,
                    reminder: false,
                    findings: vec![finding.describe()],
                    impact: None,
                    hits: Hits::default(),
                    can_be_undone: false,
                    headline: headline(finding),
                }),
            }
        }
        items.extend(forgotten.iter().map(|change| Item {
            change: Some(change.id),
            url: None,
            severity: change.severity,
            instance: change.instances.first().cloned(),
            date: change.first_seen,
            reminder: true,
            findings: change.findings().into_iter().map(TrackedFinding::describe).collect(),
            impact: None,
            hits: Hits::default(),
            can_be_undone: false,
            headline: headline(change.findings()[0]),
        }));
        items.sort_by_key(|item| (std::cmp::Reverse(item.severity), item.reminder, item.date));
        let withdrawn: Vec<Finding> =
            news.iter().flat_map(|news| &news.withdrawn).map(TrackedFinding::describe).collect();
        let (label, what) = match items.first() {
            None => ("withdrawn".to_owned(), counted(withdrawn.len(), "earlier finding")),
            Some(first) => {
                let label = if first.reminder {
                    "reminder".to_owned()
                } else if is_digest {
                    "digest".to_owned()
                } else {
                    first.severity.to_string()
                };
                let more = if items.len() > 1 { format!(" (and {} more)", items.len() - 1) } else { String::new() };
                (label, format!("{}{more}", first.headline))
            }
        };
        let replayed = if news.iter().any(|news| news.is_replay) {
            " Earlier loads were judged again, and this is the summary."
        } else {
            ""
        };
        let lead = format!("The feed {feed}, from {vendor}.{replayed}");
        let instance = items.first().and_then(|item| item.instance.as_ref()).map(|name| format!("/{name}"));
        Self {
            subject: format!("[semdrift] {label}: {feed}{}: {what}", instance.unwrap_or_default()),
            feed: feed.to_owned(),
            vendor: vendor.to_owned(),
            lead,
            items,
            withdrawn,
        }
    }

    /// Gives the items of one change its impact.
    pub fn set_impact(&mut self, change: i64, impact: &Impact, can_be_undone: bool) {
        for item in self.items.iter_mut().filter(|item| item.change == Some(change) && impact.loads > 0) {
            (item.impact, item.can_be_undone) = (Some(impact.clone()), can_be_undone);
        }
    }

    /// Gives the items of one change the readers that it hits.
    pub fn set_hits(&mut self, change: i64, hits: &Hits) {
        self.items.iter_mut().filter(|item| item.change == Some(change)).for_each(|item| item.hits = hits.clone());
    }

    pub fn link_to(&mut self, public_url: &Url) {
        self.items
            .iter_mut()
            .for_each(|item| item.url = item.change.map(|id| format!("{public_url}{}", Names::change(id))));
    }

    /// The label and the address of each link that a chat message has room for.
    fn links(&self) -> Vec<(String, &str)> {
        let mut seen = std::collections::BTreeSet::new();
        let linked = self.items.iter().filter_map(|item| item.change.zip(item.url.as_deref()));
        linked
            .filter(|(id, _)| seen.insert(*id))
            .take(MOST_LINKS)
            .map(|(id, url)| (format!("Review change {id}"), url))
            .collect()
    }

    /// The changes that a mail has room for.
    pub fn changes_shown(&self) -> std::collections::BTreeSet<i64> {
        self.items.iter().take(MOST_IN_MAIL).filter_map(|item| item.change).collect()
    }

    pub fn test() -> Self {
        Self {
            subject: "[semdrift] test".to_owned(),
            lead: "This is a test. Alerts will reach you here.".to_owned(),
            ..Self::default()
        }
    }

    fn closing(&self, shown: usize) -> Vec<String> {
        let withdrawn = self
            .withdrawn
            .iter()
            .take(shown)
            .map(|finding| format!("Withdrawn, as it no longer holds: {}", printable(&with_column(finding))));
        let more = (self.items.len() > shown).then(|| {
            format!(
                "And {} more: semdrift changes list --feed {}",
                self.items.len() - shown,
                super::shell_word(&self.feed)
            )
        });
        withdrawn.chain(more).collect()
    }

    pub fn mail(&self) -> Mail {
        let indented = |lines: Vec<String>| lines.iter().map(|line| format!("  {line}\n")).collect::<String>();
        let item = |item: &Item| {
            format!(
                "{}\n{}\n{}",
                printable(&item.heading()),
                indented(
                    item.evidence().into_iter().chain(item.url.iter().map(|url| format!("Review it: {url}"))).collect()
                ),
                indented(item.commands(&self.feed))
            )
        };
        let parts =
            [format!("{}\n", printable(&self.lead))].into_iter().chain(self.items.iter().take(MOST_IN_MAIL).map(item));
        let text =
            parts.chain(self.closing(MOST_IN_MAIL).into_iter().map(|line| line + "\n")).collect::<Vec<_>>().join("\n");
        Mail { subject: self.subject.clone(), text, ..Mail::default() }
    }

    /// Short enough that eight of them stay inside Slack's and Teams' limits in any script.
    fn paragraphs(&self) -> Vec<String> {
        let item = |item: &Item| {
            let command = item
                .change
                .map(|id| format!("\nsemdrift changes accept|reject|dismiss {id} --by NAME"))
                .unwrap_or_default();
            format!(
                "{}\n{}{command}",
                clipped(&printable(&item.heading()), 120),
                clipped(&item.evidence().join("\n"), 450)
            )
        };
        let closing = Some(clipped(&self.closing(MOST_IN_CHAT).join("\n"), 450)).filter(|text| !text.is_empty());
        [clipped(&printable(&self.lead), 200)]
            .into_iter()
            .chain(self.items.iter().take(MOST_IN_CHAT).map(item))
            .chain(closing)
            .collect()
    }
}

/// Block Kit: a header of at most 150 characters, and at most 50 sections of 3,000.
pub fn slack(alert: &Alert) -> Value {
    // Slack reads these three as markup, even in plain text: `<!channel>` would call everybody.
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let block = |kind: &str, text: &str, most: usize| json!({"type": kind, "text": {"type": "plain_text", "text": clipped(&escaped(text), most), "emoji": false}});
    let subject = printable(&alert.subject);
    let sections = alert.paragraphs().into_iter().map(|text| block("section", &text, 3000));
    // A link needs markup, so it has a block of its own with none of a vendor's text.
    let links = alert.links().into_iter().map(
        |(label, url)| json!({"type": "mrkdwn", "text": format!("<{}|{label}>", escaped(url).replace('|', "%7C"))}),
    );
    let links = Some(Vec::from_iter(links)).filter(|links| !links.is_empty());
    let sections = sections.chain(links.map(|links| json!({"type": "context", "elements": links})));
    json!({"text": clipped(&escaped(&subject), 3000), "mrkdwn": false, "blocks": std::iter::once(block("header", &subject, 150)).chain(sections).collect::<Vec<_>>()})
}

/// An Adaptive Card of at most 28 KB. A `TextRun`, unlike a `TextBlock`, reads no Markdown.
pub fn teams(alert: &Alert) -> Value {
    let run = |text: &str, weight: &str| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]});
    let paragraphs = alert.paragraphs().into_iter().map(|text| run(&text, "Default"));
    let body: Vec<Value> =
        [run(&clipped(&printable(&alert.subject), 150), "Bolder")].into_iter().chain(paragraphs).collect();
    let mut card = json!({"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.4", "body": body});
    let open = |(label, url): (String, &str)| json!({"type": "Action.OpenUrl", "title": label, "url": url});
    if !alert.links().is_empty() {
        card["actions"] = alert.links().into_iter().map(open).collect();
    }
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card}]})
}

pub fn plain(alert: &Alert, id: &str) -> Value {
    json!({"id": id, "subject": alert.subject, "feed": alert.feed, "vendor": alert.vendor, "text": alert.mail().text, "changes": alert.items, "withdrawn": alert.withdrawn})
}
