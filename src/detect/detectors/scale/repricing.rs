//! Changes of price that are no change of scale: a return to known prices, the end of a sale, and a step up a list.

use super::{Line, Prices, ROUNDING, prices::is_whole};
use crate::{
    detect::{ColumnPair, TrackedFinding, level::level},
    profile::Column,
    reference::Fraction,
};

/// A column with more values than this in one load has no list of prices.
const MOST_PRICES: usize = 200;
/// A list leaves out at least this many possible values for each that it has, so that luck does not land on it.
const GAPS_PER_PRICE: f64 = 5.0;
/// A few rows may have a new price on any day.
const KNOWN_ROWS: Fraction = Fraction(19, 20);
/// A sale is over if the factor undoes the dismissed one to within this much.
const UNDONE_TOLERANCE: f64 = 0.02;
/// People set prices to a multiple of this, or just under a whole number.
const ROUND_STEP: f64 = 5.0;
/// Fewer loads than this have not shown a column's own habits.
const LOADS_OF_A_START: usize = 3;
/// Figures that are known to move may grow by up to this factor over a gap of some days.
const MOST_KNOWN_GROWTH: f64 = 1.05;
/// Others may be running totals if they grow by less than this, which is below any usual fee or tax.
const MOST_UNKNOWN_GROWTH: f64 = 1.015;
/// The endings of prices that are just under a whole number.
const CHARM_ENDINGS: [f64; 2] = [0.95, 0.99];

/// Whether the load only has prices that the baseline had at some stage, or a normal load since.
pub fn has_known_prices(column: &ColumnPair<'_>) -> bool {
    let lists = || column.past.iter().map(|past| past.column.as_ref());
    if lists().chain([column.now.as_ref()]).any(|cells| !cells.complete || cells.distinct as usize > MOST_PRICES) {
        return false;
    }
    let accepted = column
        .load
        .reference
        .accepted
        .iter()
        .filter(|accepted| accepted.holds && accepted.signal.is_about(column.name));
    let lines: Vec<Line> = accepted.filter_map(|accepted| Line::of(accepted.claim())).collect();
    // The baseline's prices are known in the unit that has been accepted since.
    let as_now = |&price: &f64| lines.iter().fold(price, |price, line| line.apply(price));
    let approved =
        column.habits().filter(|_| column.segment.is_none()).into_iter().flat_map(|habits| &habits.prices).map(as_now);
    let mut known: Vec<f64> = lists().flat_map(Column::numbers).map(|number| number.0).chain(approved).collect();
    known.sort_unstable_by(f64::total_cmp);
    known.dedup();
    let rows = |is_counted: &dyn Fn(f64) -> bool| -> usize {
        column
            .now
            .numbers()
            .iter()
            .filter(|number| number.0 != 0.0 && is_counted(number.0))
            .map(|number| number.1 as usize)
            .sum()
    };
    let slack = if lines.is_empty() { 0.0 } else { ROUNDING * Prices::of(&column.now).unit() };
    let is_known = |price: f64| {
        known.get(known.partition_point(|&other| other < price - slack)).is_some_and(|&other| other <= price + slack)
    };
    let is_list = known
        .last()
        .is_some_and(|highest| highest / Prices::of(&column.now).unit() > GAPS_PER_PRICE * known.len() as f64);
    is_list && KNOWN_ROWS.is_reached(rows(&is_known), rows(&|_| true))
}

/// Whether the factor undoes a cut in prices that a person has dismissed as no fault, and that the last load still had.
pub fn ends_a_sale(column: &ColumnPair<'_>, line: Line) -> bool {
    let ends = |sale: &&TrackedFinding| {
        let factor =
            sale.claim().fields().factor.filter(|&factor| factor < 1.0 && sale.signal.is_about(column.name))?;
        let before = column.past.iter().rfind(|past| past.load.stamp < sale.opened)?;
        let cut = level(&column.past.last()?.column)? - level(&before.column)?;
        Some((factor * line.factor - 1.0).abs() < UNDONE_TOLERANCE && cut * 2.0 < factor.ln())
    };
    column.load.reference.dismissed.iter().any(|sale| ends(sale) == Some(true))
}

pub fn is_round_price(price: f64) -> bool {
    is_whole(price / ROUND_STEP) || CHARM_ENDINGS.iter().any(|ending| is_whole(price - ending))
}

/// Whether prices went up to ones that a person chose. A tax or another unit does not leave them all round.
pub fn is_price_rise(column: &ColumnPair<'_>, line: Line) -> bool {
    line.factor > 1.0 && line.factor < 2.0 && column.now.numbers().iter().all(|number| is_round_price(number.0))
}

/// Whether prices that stepped in the baseline have stepped again, or a new instance starts with round ones of its own.
pub fn is_price_step(column: &ColumnPair<'_>, line: Line) -> bool {
    let own_loads = column.past.iter().filter(|past| column.load.reference.is_own(past.load)).count();
    let is_new_list = column.is_borrowed() && own_loads < LOADS_OF_A_START && line.factor * 2.0 > 1.0;
    let factor = if is_new_list { line.factor.max(1.0 / line.factor) } else { line.factor };
    column.has_life_cycle() && is_price_rise(column, Line::times(factor))
}

/// Whether figures have only grown a little, as a running total does, where nothing shows that they ever rest.
pub fn is_growth(column: &ColumnPair<'_>, line: Line) -> bool {
    let moves = column.habits().is_some_and(|habits| habits.restated * 2.0 > 1.0);
    let most = if moves { MOST_KNOWN_GROWTH } else { MOST_UNKNOWN_GROWTH };
    (moves || (column.past.len() < LOADS_OF_A_START && column.load.has_same_rows()))
        && line.factor > 1.0
        && line.factor < most
}
