//! The bounded, mergeable summary of a load. Cells are read as text, since a parser that coerces
//! destroys the evidence. No I/O.

mod accumulator;
mod batch;
mod cell;
mod column;
mod exact;
mod form;
mod linked;
mod load;
mod merge;
mod number;
mod options;
mod packing;
pub mod personal;
mod profiler;
mod rows;
mod source_format;
mod spelling;
mod stated;
mod stored;
mod tally;
pub mod time;
mod unicode;
mod zeros;

pub use batch::{Batch, Cell, CellWriter, Cells};
pub use cell::{Parsed, Reading, is_null_word, spelled_form};
pub use column::{Column, QUANTILE_STEPS};
pub use exact::Exact;
pub use form::without_width;
pub use linked::{KeyHasher, KeyReader, LinkedKeys, decode_keys, encode_keys};
pub use load::{Profile, hex};
pub use merge::merge;
pub use number::Decimal;
pub use options::{Key, Options};
pub use personal::Withheld;
pub use profiler::{Observer, Profiler};
pub use rows::is_missing;
pub use source_format::{READER, SourceFormat};
pub use spelling::Spelling;
pub use stated::{Checksums, Figure, Place, Stated};
pub use stored::MAGIC;
pub use tally::{DAYS_KEPT, LONGEST_BIN};
pub use time::DateOrder;
pub use unicode::composed;
pub use zeros::{Respelling, Zeros, split_whole, without_zeros};
