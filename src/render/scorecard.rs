//! The scorecard, for a reader who will take it to the vendor.

use chrono::Datelike;
use serde_json::{Value, json};
use url::Url;

use super::{
    Mail,
    changes::{self, at_stake, course, ids, notice_line, place, review_line},
    fill,
    site::Names,
    slug,
    terminal::{Table, Tone},
};
use crate::{
    model::{
        Result, about,
        wording::{amount, count, counted, list, percent, printable},
    },
    scorecard::{Fixes, Scorecard, Stake, TrendPoint, VendorScore},
    track::{Change, Declared},
};

/// The lines of mailed scorecards that would read otherwise after a purge. Both lists are of the same changes.
/// A mailed scorecard is kept as the text that went out, so text is what has to be taken out of it.
pub fn outdated_summaries(before: &[Change], after: &[Change]) -> Vec<String> {
    let outdated = before.iter().zip(after).filter(|(before, after)| before.summary != after.summary);
    outdated.map(|(before, _)| before.summary.clone()).collect()
}

/// A vendor's changes under their headings, weightiest first.
fn sections(score: &VendorScore) -> Vec<(&'static str, Vec<&Change>)> {
    let those = |declared: Declared, confirmed: Option<bool>| {
        score
            .changes
            .iter()
            .filter(|change| {
                change.declared == declared && confirmed.is_none_or(|confirmed| confirmed == change.confirmed)
            })
            .collect()
    };
    let all: [(&str, Vec<&Change>); 5] = [
        ("Confirmed undeclared changes", those(Declared::Undeclared, Some(true))),
        ("Undeclared, not yet reviewed", those(Declared::Undeclared, Some(false))),
        ("Changes at short notice", those(Declared::ShortNotice, None)),
        ("Delivery faults", score.delivery.iter().collect()),
        ("Changes declared in time", those(Declared::InTime, None)),
    ];
    all.into_iter().filter(|section| !section.1.is_empty()).collect()
}

/// All that is said under a change's title.
fn details(change: &Change, year: i32) -> Vec<String> {
    let notice = change.counts().then(|| notice_line(change));
    [Some(course(change, year)), at_stake(change), notice, Some(review_line(change)), Some(ids(change))]
        .into_iter()
        .flatten()
        .collect()
}

/// What a buyer negotiates with, each with its label.
fn terms(score: &VendorScore, quarters: u32) -> Vec<(&'static str, String)> {
    let stake = |stake: &Stake| {
        let unit = stake
            .currency
            .as_ref()
            .map_or_else(|| format!("in the feed {}", stake.feed.as_deref().unwrap_or("")), String::clone);
        format!("{}{} {unit}", about(stake.estimate), amount(stake.sum))
    };
    let at_stake = (!score.at_stake.is_empty())
        .then(|| format!("{}, through changes without due notice", list(score.at_stake.iter().map(stake), usize::MAX)));
    let on_time = score.on_time.as_ref().map(|on_time| {
        format!("{} of {} ({} late)", percent(on_time.rate), counted(on_time.expected, "load"), count(on_time.late))
    });
    let Fixes { fixed, unfixed, median_days, longest_days } = score.fixes;
    let fixed = median_days.zip(longest_days).map(|(median, longest)| match fixed {
        1 => format!("{} for 1 change", counted(longest, "day")),
        _ => format!(
            "{} as the median of {fixed} changes, and {} at the longest",
            counted(median, "day"),
            count(longest.unsigned_abs())
        ),
    });
    let unfixed = (unfixed > 0).then(|| format!("{} not fixed yet", counted(unfixed, "change")));
    let fixes = Some(Vec::from_iter(fixed.into_iter().chain(unfixed)).join("; ")).filter(|fixes| !fixes.is_empty());
    let trend = score.undeclared_before.map(|before| {
        let way = ["down from", "level with", "up from"][(score.undeclared.cmp(&before) as i8 + 1) as usize];
        let period = if quarters == 1 { "quarter".to_owned() } else { format!("{quarters} quarters") };
        format!("{}, {way} {before} in the {period} before", counted(score.undeclared, "undeclared change"))
    });
    let all = [("At stake", at_stake), ("On time", on_time), ("Time to fix", fixes), ("Trend", trend)];
    all.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

fn renewal_line(score: &VendorScore) -> Option<String> {
    let (date, days) = score.renewal.zip(score.days_to_renewal)?;
    Some(if days < 0 {
        format!("The renewal date, {date}, has passed.")
    } else {
        format!("Renewal is on {date}, in {}.", counted(days, "day"))
    })
}

fn lead(score: &VendorScore) -> String {
    let unreviewed = score.undeclared - score.confirmed_undeclared;
    let more = if unreviewed > 0 { format!(", and {unreviewed} more not yet reviewed") } else { String::new() };
    format!("{}{more}", counted(score.confirmed_undeclared, "confirmed undeclared change"))
}

fn shares_line(score: &VendorScore) -> String {
    let (changes, rows) = (percent(score.share_of_undeclared), percent(score.share_of_rows));
    format!(
        "{changes} of all undeclared changes, on {rows} of all rows ({} in {}).",
        count(score.rows),
        counted(score.loads, "load")
    )
}

pub fn summary(card: &Scorecard) -> String {
    let mut table = Table::new(&[
        "vendor",
        ">confirmed",
        ">unreviewed",
        ">short notice",
        ">declared",
        ">delivery",
        ">of changes",
        ">of rows",
        ">renewal",
    ]);
    for score in &card.vendors {
        let counts = [
            score.confirmed_undeclared,
            score.undeclared - score.confirmed_undeclared,
            score.short_notice,
            score.declared,
            score.delivery_faults,
        ];
        let renewal = score
            .days_to_renewal
            .map(|days| if days < 0 { "passed".to_owned() } else { counted(days, "day") })
            .unwrap_or_default();
        let rest = [percent(score.share_of_undeclared), percent(score.share_of_rows), renewal];
        table
            .row([score.name.clone()].into_iter().chain(counts.map(count)).chain(rest))
            .tone(1, if score.confirmed_undeclared > 0 { Tone::Bad } else { Tone::Good });
    }
    format!(
        "{}  {}\n\n{table}",
        Tone::Strong.on(&format!("Undeclared changes in {}", card.period())),
        Tone::Faint.on(&format!("{} to {}", card.from, card.to))
    )
}

/// One vendor in full, with no colours, so that it serves a mail too.
pub fn vendor_text(card: &Scorecard, score: &VendorScore) -> String {
    let is_known = |point: &&TrendPoint| point.watched || point.undeclared > 0;
    let trend: Vec<String> =
        score.trend.iter().filter(is_known).map(|point| format!("{} {}", point.quarter, point.undeclared)).collect();
    let mut lines = vec![
        format!("{}: {}.", score.name, lead(score)),
        shares_line(score),
        format!(
            "Undeclared changes by quarter: {}.",
            if trend.is_empty() { "no load yet".to_owned() } else { trend.join(", ") }
        ),
    ];
    lines.extend(terms(score, card.quarters).into_iter().map(|(label, text)| format!("{label}: {text}.")));
    lines.extend(renewal_line(score));
    for (heading, changes) in sections(score) {
        lines.extend([String::new(), format!("{heading} ({})", changes.len())]);
        for change in changes {
            lines.push(format!("  {}  {}: {}", change.first_seen.date(), place(change), change.title));
            lines.push(format!("              {}", details(change, card.to.year()).join("; ")));
        }
    }
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

/// What a page or a mail shows. `link` gives the address of a change's evidence, if it has one.
pub fn view(card: &Scorecard, link: &dyn Fn(i64) -> Option<String>) -> Value {
    let vendor = |score: &VendorScore| {
        let line = |change: &&Change| json!({"date": change.first_seen.date(), "place": place(change), "title": change.title, "link": link(change.id), "details": details(change, card.to.year())});
        let sections = sections(score).into_iter().map(
            |(heading, changes)| json!({"heading": heading, "lines": changes.iter().map(line).collect::<Vec<_>>()}),
        );
        let tallest = score.trend.iter().map(|point| point.undeclared).max().unwrap_or(0).max(1);
        let score_alone = VendorScore { changes: Vec::new(), delivery: Vec::new(), ..score.clone() };
        json!({"score": score_alone, "lead": lead(score), "renewal": renewal_line(score), "terms": terms(score, card.quarters), "tallest": tallest, "sections": sections.collect::<Vec<_>>()})
    };
    // A browser names a PDF after it.
    let title = match &card.vendors[..] {
        [only] => format!("{} scorecard for {}", only.name, card.period()),
        _ => format!("Vendor scorecards for {}", card.period()),
    };
    json!({"title": title, "period": card.period(), "from": card.from, "to": card.to, "vendors": card.vendors.iter().map(vendor).collect::<Vec<Value>>()})
}

pub fn html(card: &Scorecard, link: &dyn Fn(i64) -> Option<String>) -> Result<String> {
    fill("scorecard.html", view(card, link))
}

/// The links to the app's pages, where it has an address.
pub fn links_to(public_url: Option<&Url>) -> impl Fn(i64) -> Option<String> {
    move |id| public_url.map(|url| format!("{url}{}", Names::change(id)))
}

/// One row for each change and delivery fault.
pub fn csv(card: &Scorecard) -> Result<String> {
    changes::csv(card.vendors.iter().flat_map(|score| score.changes.iter().chain(&score.delivery)), "change")
}

/// `card` holds one vendor.
pub fn mail(card: &Scorecard, public_url: Option<&Url>) -> Result<Mail> {
    let score = &card.vendors[0];
    Ok(Mail {
        subject: format!(
            "[semdrift] {} scorecard for {}: {}",
            score.name,
            card.period(),
            counted(score.confirmed_undeclared, "confirmed undeclared change")
        ),
        text: format!("Scorecard for {}, {} to {}\n\n{}", card.period(), card.from, card.to, vendor_text(card, score)),
        html: Some(html(card, &links_to(public_url))?),
        csv: Some((format!("{}-{}.csv", slug(&score.vendor), card.quarter), csv(card)?)),
    })
}
