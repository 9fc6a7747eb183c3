//! The inbox: changes, worst first.

use std::{cmp::Reverse, collections::BTreeSet};

use serde_json::json;

use crate::{
    app::{ChangeFilter, Ledgers},
    model::{Parameters, Result},
    render::site::{ChangeRow, Frame, choices},
    track::{Change, Decision},
};

const CHANGES_ON_A_PAGE: usize = 50;

/// A tab's name in the query, its heading, and its changes.
type Tab = (&'static str, &'static str, fn(&Change) -> bool);
const TABS: [Tab; 4] = [
    ("review", "To review", Change::awaits_review),
    ("ongoing", "Ongoing", Change::goes_on),
    ("decided", "Decided", |change| change.stands() && change.review != Decision::None && !change.awaits_review()),
    ("all", "All", |_| true),
];

/// What waits or goes on comes first: stops before warnings, what still touches loads before what is over, and then
/// by the rows that it has touched. The rest goes by date.
pub(super) fn worst_first(change: &Change) -> impl Ord + use<> {
    let harm = (change.awaits_review() || change.goes_on()).then_some((change.severity, change.ongoing, change.rows));
    Reverse((change.awaits_review(), harm, change.first_seen, change.id))
}

pub(super) fn render(ledgers: &Ledgers<'_>, frame: &Frame, query: &Parameters) -> Result<String> {
    let (feeds, today) = (&ledgers.context.config.feeds, ledgers.context.today());
    let filter = ChangeFilter {
        instance: query.text("instance"),
        kind: query.optional("kind")?,
        with_all: true,
        ..ChangeFilter::default()
    };
    let words = query.text("words").unwrap_or_default().to_lowercase();
    let has_words = |change: &Change| {
        let text =
            format!("{} {} {} {}", change.title, change.summary, change.columns.join(" "), change.instances.join(" "))
                .to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    };
    let is = |name: &str, value: &str| query.text(name).is_none_or(|asked| asked == value);
    let is_asked_for = |change: &Change| {
        filter.takes(change)
            && is("feed", &change.feed)
            && is("vendor", &change.vendor)
            && is("severity", &change.severity.to_string())
            && (words.is_empty() || has_words(change))
    };
    let all = ledgers.feeds.iter().flat_map(|(stored, changes)| changes.iter().map(move |change| (stored, change)));
    let mut found: Vec<_> = all.filter(|(_, change)| is_asked_for(change)).collect();
    found.sort_by_key(|(_, change)| worst_first(change));
    if frame.visitor.is_none() {
        let rows = Vec::from_iter(found.iter().map(|(_, change)| ChangeRow::of(change, today)));
        return frame.fill("inbox.html", json!({"rows": rows}));
    }
    let (tab, _, is_in_tab) = TABS.into_iter().find(|tab| query.text("show") == Some(tab.0)).unwrap_or(TABS[0]);
    let tabs = TABS.map(|(name, heading, test)| {
        json!([name, heading, found.iter().filter(|(_, change)| test(change)).count(), query.query_with("show", name)])
    });
    found.retain(|(_, change)| is_in_tab(change));
    let pages = found.len().div_ceil(CHANGES_ON_A_PAGE).max(1);
    let page = query.optional("page")?.unwrap_or(1).clamp(1, pages);
    let shown = found.iter().skip((page - 1) * CHANGES_ON_A_PAGE).take(CHANGES_ON_A_PAGE);
    let shown = shown.map(|&(stored, change)| match change.awaits_review() && stored.is_quick_to_assess(change) {
        true => stored.with_impact(change.clone()),
        false => Ok(change.clone()),
    });
    let shown: Vec<Change> = shown.collect::<Result<_>>()?;
    let turn_to = |page: usize| (1..=pages).contains(&page).then(|| query.query_with("page", &page.to_string()));
    let content = json!({
        "rows": Vec::from_iter(shown.iter().map(|change| ChangeRow::of(change, today))),
        "tab": tab, "tabs": tabs, "page": page, "pages": pages, "previous": turn_to(page - 1), "next": turn_to(page + 1),
        "asked": query.pairs().collect::<std::collections::BTreeMap<_, _>>(),
        "feeds": BTreeSet::from_iter(feeds.iter().map(|feed| [&feed.name; 2])),
        "vendors": BTreeSet::from_iter(feeds.iter().map(|feed| [&feed.vendor.id, &feed.vendor.name])),
        "kinds": BTreeSet::from_iter(ledgers.changes().map(|change| [change.kind.name(); 2])),
        "choices": choices(None),
    });
    frame.fill("inbox.html", content)
}
