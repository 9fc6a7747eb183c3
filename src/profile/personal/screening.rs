//! Holding a finished profile, which an earlier release may have made, to what is recognised today.

use std::collections::BTreeSet;

use super::{Masking, Withheld, is_mask, reason_to_withhold};
use crate::profile::Profile;

/// What a column kept that it should not have.
pub struct Exposed {
    pub column: String,
    /// The column is personal as a whole, and not only in some stray values.
    pub is_withheld: bool,
    pub values: BTreeSet<String>,
}

impl Profile {
    /// Masks and withholds as the profiler would have, and gives what was taken out.
    /// `configured` gives a column's `personal`.
    pub fn screen(&mut self, configured: impl Fn(&str) -> Option<bool>) -> Vec<Exposed> {
        let with_values: Vec<usize> =
            (0..self.columns.len()).filter(|&at| self.columns[at].withheld.is_none()).collect();
        with_values.into_iter().filter_map(|at| self.screen_column(at, configured(&self.columns[at].name))).collect()
    }

    fn screen_column(&mut self, at: usize, configured: Option<bool>) -> Option<Exposed> {
        let column = &self.columns[at];
        let masking = Masking::of(&column.name, configured, &column.values);
        // The sample of a complete column has no other values, and need not be unpacked.
        let sampled = (!column.complete).then(|| self.sample().columns.get(at)).flatten();
        let texts =
            || column.values.iter().map(|value| value.0).chain(sampled.iter().flat_map(|cells| cells.texts.iter()));
        let mut values: BTreeSet<String> =
            texts().filter(|text| masking.mask(text).is_some()).map(str::to_owned).collect();
        let masked = (!values.is_empty()).then(|| {
            let mut masked = column.rewritten(|text| masking.mask(text).or(Some(text)));
            (masked.distinct, masked.doubt) = (column.distinct, column.doubt.clone());
            masked
        });
        let is_withheld = configured.unwrap_or_else(|| {
            reason_to_withhold(masked.as_ref().unwrap_or(column), &column.values) == Some(Withheld::Personal)
        });
        let name = column.name.clone();
        if is_withheld {
            values.extend(texts().filter(|text| !text.is_empty() && !is_mask(text)).map(str::to_owned));
            self.withhold(at, Withheld::Personal);
        } else {
            self.columns[at] = masked?;
            let mut sample = self.sample().clone();
            sample.columns.get_mut(at).into_iter().for_each(|cells| *cells = masking.cells(std::mem::take(cells)));
            self.sample = sample.into();
        }
        Some(Exposed { column: name, is_withheld, values })
    }
}
