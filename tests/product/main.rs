//! The product, through its real binary. One test binary keeps linking short.

mod accuracy;
mod contracts;
mod coverage;
mod delivery;
mod detection;
mod export;
mod faults;
mod finding_loads;
mod gate;
mod history;
mod ledger;
mod modes;
mod old_stores;
mod privacy;
mod project;
mod properties;
mod reading;
mod rules_of_the_source;
mod scorecard;
mod servers;
mod site;
mod snapshot;
mod unfolding;
mod usage;
