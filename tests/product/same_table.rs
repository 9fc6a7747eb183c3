//! The same table gives the same findings in any format.
