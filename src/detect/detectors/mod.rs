//! One detector per file, named for the fault that it finds.

pub mod categories_swapped;
pub mod codes;
pub mod column_names;
pub mod columns_reordered;
pub mod columns_swapped;
pub mod dialect_changed;
pub mod doubled;
pub mod duplicates;
pub mod format_changed;
pub mod level_shifted;
pub mod malformed_rows;
pub mod null_rate;
pub mod placeholder;
pub mod range_exceeded;
pub mod relation_broken;
pub mod relation_rescaled;
pub mod resent;
pub mod scale;
pub mod shares_shifted;
pub mod text_truncated;
pub mod time_shifted;
pub mod type_changed;
pub mod unparseable;
pub mod volume;
