//! A column whose values another feed must hold.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub column: String,
    /// The other feed. It may be the column's own.
    pub feed: String,
    pub other_column: String,
}

impl Link {
    /// As `to` spells it: `orders.order_id`.
    pub fn target(&self) -> String {
        format!("{}.{}", self.feed, self.other_column)
    }
}
