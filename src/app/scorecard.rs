//! The quarterly mail: once, one for each vendor that had loads, and kept as sent.

use chrono::TimeDelta;

use super::{Context, survey::Survey};
use crate::{
    config::Feed,
    model::Result,
    render,
    scorecard::{Quarter, Scorecard},
};

/// After downtime or a backfill, older quarters than these are not mailed unasked.
const QUARTERS_CAUGHT_UP: i32 = 4;

/// Posts a card to each of its vendors that had loads and has not had it. Gives those that were posted.
pub fn mail_quarter(context: Context<'_>, card: &Scorecard) -> Result<Vec<String>> {
    let Context { config, store, now } = context;
    // A look at a quarter that is still running must not use up its one mail.
    let today = config.day_of(now);
    let period = if today <= card.to { format!("{} as of {today}", card.period()) } else { card.period() };
    store.write(|| {
        let mut posted = Vec::new();
        for score in card.vendors.iter().filter(|score| score.loads > 0) {
            if store.mailed_tally(&period, &score.vendor)?.is_none() {
                let own = card.only(&score.vendor);
                store.keep_tally(&period, &score.vendor, now, &own)?;
                context.outbox().post_scorecard(&render::scorecard::mail(&own)?)?;
                posted.push(score.vendor.clone());
            }
        }
        Ok(posted)
    })
}

/// `complete` are the feeds that this pass has brought up to date. A vendor waits until all of its
/// feeds are, and until one has a baseline, since a tally of nothing would be kept for good.
pub fn mail_due_quarters(context: Context<'_>, complete: &[&Feed]) -> Result<()> {
    let Context { config, store, now } = context;
    let newest: Quarter =
        config.quarter_of(config.day_of(now) - TimeDelta::days(config.send_after_days.into())).plus(-1);
    let mut survey = None;
    for quarter in (0..QUARTERS_CAUGHT_UP).rev().map(|back| newest.plus(-back)) {
        let mut due = Vec::new();
        for feed in complete {
            let is_complete =
                |other: &Feed| other.vendor.id != feed.vendor.id || complete.iter().any(|done| done.name == other.name);
            let is_unmailed = store.mailed_tally(&quarter.to_string(), &feed.vendor.id)?.is_none();
            if is_unmailed
                && config.feeds.iter().all(is_complete)
                && store.has_judged_loads(&feed.name, quarter.start(), quarter.end())?
            {
                due.push(&feed.vendor.id);
            }
        }
        if !due.is_empty() {
            let known = match &survey {
                Some(survey) => survey,
                None => survey.insert(Survey::of(context, &config.chosen(&[])?)?),
            };
            let mut card = known.scorecard(quarter, 1);
            card.vendors.retain(|score| due.contains(&&score.vendor));
            mail_quarter(context, &card)?;
        }
    }
    Ok(())
}
