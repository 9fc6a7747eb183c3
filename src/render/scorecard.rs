//! The scorecard, for a reader who will take it to the vendor.

use serde_json::{Value, json};

use super::{
    Mail, fill, inert, slug,
    terminal::{Table, Tone},
};
use crate::{
    model::{
        Class, Error, Result,
        wording::{count, counted, percent, printable},
    },
    scorecard::{Scorecard, VendorScore},
    track::{Change, Decision, Declared},
};

/// The lines of mailed scorecards that would read otherwise after a purge. Both lists are of the same changes.
/// A mailed scorecard is kept as the text that went out, so text is what has to be taken out of it.
pub fn outdated_summaries(before: &[Change], after: &[Change]) -> Vec<String> {
    let outdated = before.iter().zip(after).filter(|(before, after)| before.summary != after.summary);
    outdated.map(|(before, _)| before.summary.clone()).collect()
}

/// Notice given against notice contracted.
pub fn notice_line(change: &Change, contracted: i64) -> String {
    let Some((notice, days)) = change.notice.as_ref().zip(change.notice_days_given) else {
        return "no notice on record".to_owned();
    };
    let reference = notice.reference.as_ref().map(|reference| format!(" ({reference})")).unwrap_or_default();
    let when = match days {
        0 => "on the day".to_owned(),
        1.. => format!("{} before", counted(days, "day")),
        _ => format!("{} after", counted(-days, "day")),
    };
    format!("notice received {}{reference}, {when}; {} contracted", notice.received, counted(contracted, "day"))
}

fn review_line(change: &Change) -> String {
    match (change.review, &change.reviewed_by) {
        (Decision::None, _) | (_, None) if change.class == Class::Shape => {
            "shown by the file's own header and types".to_owned()
        }
        (Decision::None, _) | (_, None) => "not yet reviewed".to_owned(),
        (decision, Some(by)) => format!("{decision} by {by}"),
    }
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

fn reach(change: &Change) -> String {
    let rows = if change.rows > 0 { format!(", {}", counted(change.rows, "row")) } else { String::new() };
    format!("{}{rows}{}", counted(change.days, "day"), if change.ongoing { ", ongoing" } else { "" })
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
pub fn vendor_text(score: &VendorScore) -> String {
    let trend: Vec<String> =
        score.trend.iter().map(|point| format!("{} {}", point.quarter, point.undeclared)).collect();
    let mut lines = vec![
        format!("{}: {}.", score.name, lead(score)),
        shares_line(score),
        format!("Undeclared changes by quarter: {}.", trend.join(", ")),
    ];
    lines.extend(renewal_line(score));
    for (heading, changes) in sections(score) {
        lines.extend([String::new(), format!("{heading} ({})", changes.len())]);
        for change in changes {
            let notice =
                if change.counts() { format!("; {}", notice_line(change, score.notice_days)) } else { String::new() };
            lines.push(format!("  {}  {}: {}", change.first_seen.date(), change.feed, change.summary));
            lines.push(format!(
                "              change {}; {}{notice}; {}",
                change.id,
                reach(change),
                review_line(change)
            ));
        }
    }
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

pub fn html(card: &Scorecard) -> Result<String> {
    let vendor = |score: &VendorScore| {
        let line = |change: &&Change| {
            let notice = change.counts().then(|| notice_line(change, score.notice_days));
            json!({"id": change.id, "date": change.first_seen.date(), "feed": change.feed, "summary": change.summary, "reach": reach(change), "notice": notice, "review": review_line(change)})
        };
        let sections = sections(score).into_iter().map(
            |(heading, changes)| json!({"heading": heading, "lines": changes.iter().map(line).collect::<Vec<_>>()}),
        );
        let tallest = score.trend.iter().map(|point| point.undeclared).max().unwrap_or(0).max(1);
        json!({"score": score, "lead": lead(score), "renewal": renewal_line(score), "tallest": tallest, "sections": sections.collect::<Vec<_>>()})
    };
    fill(
        "scorecard.html",
        json!({"period": card.period(), "from": card.from, "to": card.to, "vendors": card.vendors.iter().map(vendor).collect::<Vec<Value>>()}),
    )
}

/// One row for each change and delivery fault.
pub fn csv(card: &Scorecard) -> Result<String> {
    let failed = |error: &dyn std::fmt::Display| Error::invalid(format!("cannot write the CSV: {error}"));
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = "vendor,feed,instances,change,first_seen,last_seen,class,kind,column,summary,declared,confirmed,review,reviewed_by,\
        notice_received,notice_days_given,notice_days_contracted,days,loads,rows";
    writer.write_record(header.split(',')).map_err(|error| failed(&error))?;
    for (score, change) in card
        .vendors
        .iter()
        .flat_map(|score| score.changes.iter().chain(&score.delivery).map(move |change| (score, change)))
    {
        let (declared, received) =
            (change.counts().then_some(change.declared), change.notice.as_ref().map(|notice| notice.received));
        let texts =
            [&score.vendor, &change.feed, &change.instances.join(" "), &change.columns.join(" "), &change.summary]
                .map(|text| inert(text));
        let who = (
            &texts[0],
            &texts[1],
            &texts[2],
            change.id,
            change.first_seen,
            change.last_seen,
            change.class,
            change.kind,
            &texts[3],
            &texts[4],
        );
        let how = (
            declared,
            change.confirmed,
            change.review,
            change.reviewed_by.as_deref().map(inert),
            received,
            change.notice_days_given,
            score.notice_days,
        );
        writer.serialize((who, how, change.days, change.loads, change.rows)).map_err(|error| failed(&error))?;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|error| failed(&error))?).into_owned())
}

/// `card` holds one vendor.
pub fn mail(card: &Scorecard) -> Result<Mail> {
    let score = &card.vendors[0];
    Ok(Mail {
        subject: format!(
            "[semdrift] {} scorecard for {}: {}",
            score.name,
            card.period(),
            counted(score.confirmed_undeclared, "confirmed undeclared change")
        ),
        text: format!("Scorecard for {}, {} to {}\n\n{}", card.period(), card.from, card.to, vendor_text(score)),
        html: Some(html(card)?),
        csv: Some((format!("{}-{}.csv", slug(&score.vendor), card.quarter), csv(card)?)),
    })
}
