//! A vendor's scorecard as a page, for any period.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    app::{Ledgers, scorecard::require_quarters},
    model::{Parameters, Result},
    render::{
        self,
        site::{Frame, Names},
    },
    scorecard::{Quarter, Scorecard},
};

/// A renewal is about a year.
pub(super) const USUAL_QUARTERS: u32 = 4;
/// The list of quarters goes back ten years at most.
const QUARTERS_OFFERED: i32 = 40;

impl Ledgers<'_> {
    /// That of the latest load, which is today's unless the feeds have stopped.
    pub(super) fn latest_quarter(&self) -> Quarter {
        let of_instances = self.feeds.iter().flat_map(|(stored, _)| {
            stored
                .ledger
                .loads
                .keys()
                .filter_map(|instance| stored.ledger.loads_up_to(instance, stored.horizon()).last())
        });
        let newest = of_instances.map(|load| load.stamp.date()).max();
        self.context.config.quarter_of(newest.unwrap_or_else(|| self.context.today()))
    }

    pub(super) fn last_year(&self) -> Scorecard {
        self.scorecard(self.latest_quarter(), USUAL_QUARTERS)
    }
}

pub(super) fn render(ledgers: &Ledgers<'_>, vendor: &str, frame: &Frame, query: &Parameters) -> Result<String> {
    let config = ledgers.context.config;
    let asked = query.text("quarter").map(|text| Quarter::parse(text, config.fiscal_year_start)).transpose()?;
    let (last, quarters) =
        (asked.unwrap_or_else(|| ledgers.latest_quarter()), query.optional("quarters")?.unwrap_or(USUAL_QUARTERS));
    require_quarters(quarters)?;
    let card = ledgers.scorecard_in_full(last, quarters, Some(vendor))?.only(vendor);
    let mut content = render::scorecard::view(&card, &|id| Some(Names::change(id)));
    // The report's page may be handed to the vendor, so only the app's names the others.
    if frame.visitor.is_some() {
        let first_loads =
            ledgers.feeds.iter().flat_map(|(stored, _)| stored.ledger.loads.values()).filter_map(|loads| loads.first());
        let oldest = first_loads.map(|load| config.quarter_of(load.stamp.date())).chain([last]).min();
        let newest = config.quarter_of(ledgers.context.today()).max(last);
        let offered = (0..QUARTERS_OFFERED).map(|back| newest.plus(-back)).filter(|&quarter| Some(quarter) >= oldest);
        let offered = BTreeSet::from_iter(offered.chain([last]));
        content["choice"] = json!({
            "vendor": vendor, "quarter": last.to_string(), "quarters": quarters,
            "all_vendors": BTreeSet::from_iter(config.feeds.iter().map(|feed| [&feed.vendor.id, &feed.vendor.name])),
            "all_quarters": Vec::from_iter(offered.iter().rev().map(|quarter| [quarter.to_string(), quarter.to_string()])),
            "all_lengths": BTreeSet::from([1, 2, USUAL_QUARTERS, 2 * USUAL_QUARTERS, quarters]),
        });
    }
    frame.fill("vendor.html", content)
}
