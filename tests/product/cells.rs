//! Cells as vendors' systems spell them.
