//! The formats, one to a file, and the order in which they are asked.

mod delimited;
mod ipc;
pub mod json;
mod parquet;
mod records;
mod refused;
mod xlsx;
mod xml;

use super::format::{Clue, Format};
pub use xml::declared_encoding;

/// The first format that recognises a file reads it. Any text passes for delimited, so that comes last.
const FORMATS: &[&dyn Format] = &[
    &parquet::Parquet,
    &ipc::ArrowIpc,
    &xlsx::Xlsx,
    &refused::OLD_WORKBOOK,
    &refused::PDF,
    &refused::OTHER_ARCHIVE,
    &xml::Xml,
    &refused::WEB_PAGE,
    &json::Json,
    &delimited::Delimited,
];

pub fn recognise(clue: Clue<'_>) -> Option<&'static dyn Format> {
    FORMATS.iter().copied().find(|format| format.recognises(clue))
}
