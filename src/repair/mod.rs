//! What a change did to the cells: which rows it touched, how far sums are off, and how to undo it. No I/O.
//!
//! `survey` works out a change's `Damage` from the profiles on both sides of it. The affected rows, the impact, the SQL
//! and the repaired file all come from that one description, so they agree.

mod bounds;
mod damage;
mod dialect;
mod effects;
mod impact;
mod mender;
mod moments;
mod numbers;
mod pairs;
mod rescaling;
mod respelling;
mod sides;
mod sql;
mod survey;

pub use damage::{Damage, Effect, LoadKey, Mark};
pub use dialect::Dialect;
pub use impact::{impact_of, needs_sample};
pub use mender::{Mender, Row};
pub use pairs::{Pair, rescaled_pairs};
pub use sql::{Loads, Spans, Statement, mapping};
pub use survey::Survey;
