//! semdrift says when a vendor's export changes meaning: a code that is replaced, an amount that
//! goes from gross to net, values that turn into nulls.
//!
//! Most users want the `semdrift` command. The library profiles, merges, compares and checks loads:
//!
//! ```
//! use semdrift::{Kind, Profile, Verdict};
//!
//! let export = |free: &str| {
//!     let rows = (0..400).map(|id| format!("{id},{}\n", if id % 8 == 0 { free } else { "PAID" }));
//!     format!("badge,reg_type\n{}", rows.collect::<String>())
//! };
//! let old = Profile::from_reader(export("COMP").as_bytes(), &["badge"])?;
//! let new = Profile::from_reader(export("CX").as_bytes(), &["badge"])?;
//! assert_eq!(old.shape_hash(), new.shape_hash());
//!
//! let report = semdrift::diff(&old, &new);
//! assert_eq!(report.verdict, Verdict::Stop);
//! assert_eq!(report.findings[0].kind, Kind::CategoryRecoded);
//! assert_eq!(report.findings[0].to.as_deref(), Some("CX"));
//! # Ok::<(), semdrift::Error>(())
//! ```

mod api;
mod app;
mod cli;
mod config;
mod contract;
mod demo;
mod detect;
mod gate;
mod model;
mod notify;
mod profile;
mod read;
mod readers;
mod reference;
mod render;
mod repair;
mod scorecard;
mod serve;
mod sketch;
mod source;
mod store;
mod track;

pub use api::{CheckOptions, Profile, check, diff, merge};
pub use cli::run_command_line;
pub use model::{Error, EvidenceKind, Finding, Kind, Report, Severity, Skipped, Verdict};
