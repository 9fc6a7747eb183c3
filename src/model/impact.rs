//! How much a change has touched: rows, loads, and the sums that are off.

use std::fmt;

use serde::Serialize;

use super::wording::{amount, counted};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Impact {
    /// Rows that one file repeats from another count once.
    pub rows: u64,
    pub loads: u64,
    /// Whether `rows` rests on a sample.
    pub estimate: bool,
    pub amounts: Vec<Difference>,
}

/// How far one column's sum is off, in one currency.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub column: String,
    /// Given where it is of another feed, whose change was merged into this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feed: Option<String>,
    /// None in a feed that names none.
    pub currency: Option<String>,
    /// The delivered sum minus the sum as it would have been.
    pub difference: f64,
    pub estimate: bool,
    /// The column holds money, as far as its name or a column of currencies tells.
    #[serde(skip)]
    pub is_money: bool,
}

/// What stands before a figure that is an estimate.
pub fn about(is_estimate: bool) -> &'static str {
    if is_estimate { "about " } else { "" }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.lead(), self.sum())
    }
}

impl Difference {
    fn lead(&self) -> String {
        let feed = self.feed.as_ref().map(|feed| format!(" in {feed}")).unwrap_or_default();
        format!("{}{feed} is {} by", self.column, if self.difference < 0.0 { "short" } else { "over" })
    }

    fn sum(&self) -> String {
        let currency = self.currency.as_ref().map(|currency| format!(" {currency}")).unwrap_or_default();
        format!("{}{}{currency}", about(self.estimate), amount(self.difference.abs()))
    }
}

impl Impact {
    /// A sentence names this many sums. The JSON has them all.
    const SUMS_SHOWN: usize = 4;

    /// Adds a difference to that of the same column and currency.
    pub fn add(&mut self, more: Difference) {
        match self
            .amounts
            .iter_mut()
            .find(|known| (&known.column, &known.feed, &known.currency) == (&more.column, &more.feed, &more.currency))
        {
            Some(known) => {
                known.difference += more.difference;
                known.estimate |= more.estimate;
            }
            None => self.amounts.push(more),
        }
    }
}

/// `amount is short by 18,240.55 over 9 loads (1,830 rows)`, or `74 rows in 9 loads`.
impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, loads) =
            (format!("{}{}", about(self.estimate), counted(self.rows, "row")), counted(self.loads, "load"));
        if self.rows == 0 {
            return f.write_str(&loads);
        } else if self.amounts.is_empty() {
            return write!(f, "{rows} in {loads}");
        }
        let runs = self.amounts.chunk_by(|a, b| a.lead() == b.lead());
        let sums = runs.flat_map(|run| [run[0].to_string()].into_iter().chain(run[1..].iter().map(Difference::sum)));
        let sums = super::wording::list(sums, Self::SUMS_SHOWN);
        write!(f, "{sums} over {loads} ({rows})")
    }
}
