//! The queries that read a feed, and which of them a change breaks. No I/O.
//!
//! A `statement` is parsed, and `lineage` follows its names through the `catalog` of views to the feed's columns.
//! `files` and `log` do that for all statements of a source, and keep only what is `found`: no query's text.

mod catalog;
mod dbt;
mod files;
mod found;
mod hit;
mod lineage;
mod listing;
mod log;
mod log_columns;
mod statement;
mod usage;

pub use catalog::{Catalog, column_key};
pub use dbt::Manifest;
pub use files::Files;
pub use found::{Found, Readership, Sort, Unparsed};
pub use hit::Hits;
pub use listing::{FeedReaders, Reader, UNREAD_DAYS};
pub use log::read_log;

/// A statement's tree is as deep as its longest chain of operators, and `statement` bounds that to fit this.
const STACK_BYTES: usize = 256 << 20;

/// The threads on which statements are parsed.
fn parsers() -> Result<rayon::ThreadPool, String> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).stack_size(STACK_BYTES);
    builder.build().map_err(|error| format!("cannot start the threads that parse SQL: {error}"))
}

#[cfg(test)]
mod tests;
