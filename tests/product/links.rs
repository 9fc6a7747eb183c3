//! Columns whose values another feed must hold.
