//! The product, through its real binary. One test binary keeps linking short.

mod accuracy;
mod adopting;
mod aftermath;
mod buckets;
mod cells;
mod contracts;
mod control_totals;
mod coverage;
mod databases;
mod delivery;
mod detection;
mod encrypted;
mod eras;
mod excuses;
mod export;
mod faults;
mod finding_loads;
mod gate;
mod history;
mod instances;
mod layouts;
mod ledger;
mod limits;
mod links;
mod mailing;
mod modes;
mod old_stores;
mod personal_kinds;
mod privacy;
mod project;
mod properties;
mod pruning;
mod readers;
mod reading;
mod renaming;
mod renewal;
mod rereading;
mod rules_of_the_source;
mod same_table;
mod scorecard;
mod servers;
#[cfg(unix)]
mod service;
#[cfg(all(unix, feature = "sftp"))]
mod sftp;
mod site;
mod snapshot;
mod stalls;
mod standing;
mod unfolding;
mod upgrading;
mod usage;
#[cfg(feature = "adbc")]
mod warehouses;
#[cfg(unix)]
mod web;
mod whole_numbers;
