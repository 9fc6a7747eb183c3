//! Undoing a factor and an offset, with the help of the prices that the column is known to have.

use super::{numbers::NumberStyle, sides::Sides};
use crate::{
    model::wording::rounded,
    profile::{Column, Decimal, Exact},
    reference::is_money,
    sketch::stats::{median, ratio},
};

/// Up to so many values are a list of prices, which lie far enough apart for a fitted factor to tell them.
const MOST_LISTED_PRICES: usize = 200;
/// Of a list, at least this share of the delivered rows has a known price, changed or not.
const LISTED_SHARE: f64 = 0.8;
/// Rounding moves a value by half a unit of its last place, and floats add a little.
const ROUNDING: f64 = 0.51;
/// A claim's factor is tidied to a simple one that lies this close to the fitted one.
const FACTOR_SLACK: f64 = 1.5e-4;
/// A factor such as 0.833333 is a division by a number of this many digits.
const DIVISOR_DIGITS: usize = 4;
/// A claim's factor has six digits, so it is this close to the division that it stands for.
const DIVISOR_SLACK: f64 = 1e-5;
/// A restored amount may need so many more places than the old ones had: 1250 cents, where all prices were whole.
const MORE_PLACES: u32 = 4;
/// An `Exact` has no more places.
const MOST_PLACES: u32 = 9;

/// The amounts between these ranks must not overlap their changed selves, for size to tell the two apart.
const USUAL_RANKS: [f64; 2] = [0.025, 0.975];
/// A load has both sorts if each has this share and so many rows, which stray amounts do not come to.
const LEAST_PART: f64 = 0.07;
const FEWEST_ROWS_OF_A_PART: f64 = 10.0;

/// A delivered amount that the arithmetic alone gets wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    pub delivered: f64,
    /// The known price that it was. None for a known price that the change left alone.
    pub restored: Option<Exact>,
    /// It is, or may be, in the loads on record.
    pub is_seen: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rescaling {
    pub factor: f64,
    pub offset: f64,
    /// Where the factor is a division by a simple number, that number.
    pub divisor: Option<f64>,
    pub places: u32,
    /// The change left zeros alone, as a fee does.
    pub keeps_zero: bool,
    /// By the delivered amount.
    pub exceptions: Vec<Exception>,
    /// Each changed amount can be told from an unchanged one.
    pub tells_cells: bool,
    /// No digit was lost, or every amount is a known price.
    pub is_exact: bool,
    /// Where a large factor leaves a gap between the old amounts and the new, a size in that gap.
    pub gap: Option<f64>,
    /// It began or ended within the load, so the amounts on the old side of the gap are left alone.
    pub is_partial: bool,
    pub style: NumberStyle,
    pub is_delivered_plain: bool,
}

fn exact(value: f64, places: u32) -> Option<Exact> {
    Exact::parse(&format!("{value:.9}"), Decimal::Point)?.rounded(places)
}

fn gap(factor: f64, sides: &Sides<'_>) -> Option<f64> {
    let [low, high] = USUAL_RANKS.map(|rank| {
        let at_rank = sides.normal.iter().filter_map(|column| column.quantile(rank));
        median(&at_rank.collect::<Vec<_>>())
    });
    (low > 0.0 && factor.max(1.0 / factor) > high / low).then(|| (low * high * factor).sqrt())
}

impl Rescaling {
    /// None where the column has no numbers to go by. `may_lack_offset` is for a column that only shares the factor.
    pub fn of((factor, offset): (f64, f64), sides: &Sides<'_>, may_lack_offset: bool) -> Option<Self> {
        let with_offset = Self::fitted(factor, offset, sides)?;
        let without = Self::fitted(factor, 0.0, sides).filter(|without| may_lack_offset && without.1 > with_offset.1);
        Some(without.unwrap_or(with_offset).0)
    }

    /// Also gives the rows whose amounts it takes back to known prices.
    fn fitted(factor: f64, offset: f64, sides: &Sides<'_>) -> Option<(Self, u64)> {
        let (style, delivered) = (sides.old_number_style()?, sides.new_number_style()?);
        let (prices, seen) = (sides.known_prices(), sides.delivered_numbers());
        let divisor = rounded(1.0 / factor, DIVISOR_DIGITS);
        let is_division = (divisor * factor - 1.0).abs() < DIVISOR_SLACK && rounded(factor, DIVISOR_DIGITS) != factor;
        let has =
            |numbers: &[(f64, u64)], value: f64| numbers.binary_search_by(|known| known.0.total_cmp(&value)).is_ok();
        let is_decimal_shift = offset == 0.0 && factor.abs() == 10_f64.powf(factor.abs().log10().round());
        let mut this = Self {
            factor,
            offset,
            divisor: is_division.then_some(divisor),
            places: (style.most_places() as u32).min(MOST_PLACES),
            keeps_zero: offset == 0.0 || is_money(&sides.changed.name) || (has(&prices, 0.0) && !has(&seen, offset)),
            exceptions: Vec::new(),
            tells_cells: false,
            is_exact: is_decimal_shift,
            gap: gap(factor, sides),
            is_partial: false,
            is_delivered_plain: delivered.is_plain() && sides.are_all_numbers(),
            style,
        };
        let new_places = (delivered.most_places() as u32).min(MOST_PLACES);
        let rounding = ROUNDING / 10_f64.powi(new_places as i32);
        let gives_back = |places: &u32| {
            let is_kept = |value: f64| {
                exact(this.inverse(value), *places)
                    .is_some_and(|old| (this.apply(old.into()) - value).abs() <= rounding)
            };
            seen.iter().all(|number| is_kept(number.0))
        };
        let wider = (this.places..=(this.places + MORE_PLACES).min(MOST_PLACES)).find(gives_back);
        this.places = wider.filter(|_| is_decimal_shift).unwrap_or(this.places);

        let slack = if prices.len() <= MOST_LISTED_PRICES { FACTOR_SLACK } else { 0.0 };
        let price_of = |value: f64| {
            let reach = (rounding + slack * value.abs()) / factor.abs();
            let from = prices.partition_point(|price| price.0 < this.inverse(value) - reach);
            let near = prices[from..].iter().take_while(|price| price.0 <= this.inverse(value) + reach);
            let miss = |price: &(f64, u64)| ((this.apply(price.0) - value).abs() - rounding).max(0.0);
            near.min_by(|a, b| miss(a).total_cmp(&miss(b)).then(b.1.cmp(&a.1))).map(|price| price.0)
        };
        let rows_where = |test: &dyn Fn(f64) -> bool| seen.iter().filter(|n| test(n.0)).map(|n| n.1).sum::<u64>();
        let (all, restored) = (rows_where(&|_| true), rows_where(&|value| price_of(value).is_some()));
        let listed = rows_where(&|value| price_of(value).is_some() || has(&prices, value) || value == 0.0);
        let is_list = slack > 0.0 && sides.is_complete() && listed as f64 >= LISTED_SHARE * all as f64;
        let images = prices.iter().filter_map(|price| exact(this.apply(price.0), new_places).map(f64::from));
        let mut values: Vec<f64> = seen.iter().chain(&prices).map(|number| number.0).chain(images).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        let exception = |delivered: f64| {
            let restored = price_of(delivered).and_then(|price| exact(price, MOST_PLACES));
            let is_needed = match restored {
                Some(_) => restored != exact(this.inverse(delivered), this.places),
                None => is_list && has(&prices, delivered),
            };
            let is_seen = has(&seen, delivered) || !sides.is_complete();
            (is_needed && delivered != 0.0).then_some(Exception { delivered, restored, is_seen })
        };
        let exceptions = values.into_iter().filter_map(exception).collect();
        let tells_cells = is_list && prices.iter().all(|price| price.0 == 0.0 || price_of(price.0).is_none());
        let is_exact = is_decimal_shift || (is_list && listed == all);
        Some((Self { exceptions, tells_cells, is_exact, gap: this.gap.filter(|_| !tells_cells), ..this }, restored))
    }

    fn has_old_size(&self, delivered: f64) -> bool {
        self.gap.is_some_and(|gap| (delivered.abs() < gap) == (self.factor > 1.0))
    }

    /// Whether a load has amounts of the old size and of the new.
    pub fn is_in_part_of(&self, column: &Column) -> bool {
        let points = || column.quantiles.iter().filter(|&&point| point != 0.0);
        let old = ratio(points().filter(|&&point| self.has_old_size(point)).count() as u64, points().count() as u64);
        let lesser = old.min(1.0 - old);
        lesser >= LEAST_PART && lesser * column.rows() as f64 >= FEWEST_ROWS_OF_A_PART
    }

    fn apply(&self, old: f64) -> f64 {
        self.divisor.map_or(old * self.factor, |divisor| old / divisor) + self.offset
    }

    /// By arithmetic alone.
    pub fn inverse(&self, delivered: f64) -> f64 {
        let moved = delivered - self.offset;
        self.divisor.map_or(moved / self.factor, |divisor| moved * divisor)
    }

    /// The amount as it was. None for one that the change left alone.
    pub fn undo(&self, delivered: f64) -> Option<Exact> {
        match self.exceptions.binary_search_by(|known| known.delivered.total_cmp(&delivered)) {
            _ if self.is_partial && self.has_old_size(delivered) => None,
            Ok(at) => self.exceptions[at].restored,
            Err(_) if delivered == 0.0 && self.keeps_zero => None,
            Err(_) => exact(self.inverse(delivered), self.places),
        }
    }
}
