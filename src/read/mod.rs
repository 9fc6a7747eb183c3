//! From the bytes that vendors send to a profile, in one streaming pass.
//!
//! A `Job` reads the parts of a load. `container` unpacks each part and asks the `formats` which of
//! them recognises its content; a file's name is never asked. That format puts rows into the `Sink`.

mod arrays;
mod container;
mod content;
mod fault;
mod figures;
mod format;
mod formats;
mod job;
mod layout;
pub mod limits;
mod lists;
mod manifest;
mod pgp;
mod pieces;
mod plain_rows;
mod replay;
mod rewrite;
mod room;
mod scratch;
mod settings;
mod sink;
mod slices;
mod split;
mod stream;
mod table;
mod text;
pub mod tokens;

pub use fault::{Fault, panic_is_caught};
pub use formats::json;
pub use job::{Input, Job};
pub use layout::guess_dialect;
pub use manifest::read_manifest;
pub use rewrite::rewrite;
pub use scratch::is_scratch_file;
pub use settings::{ReadSettings, UsualReading};
pub use sink::RowWriter;
#[cfg(feature = "adbc")]
pub use slices::Slicer;
pub use text::decode_document;
