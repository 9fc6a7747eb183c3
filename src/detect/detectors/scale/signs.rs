//! One segment on the other side of zero, as when refunds that were negative come as positive amounts.

use super::{Evidence, Line, WEEK, signal};
use crate::{
    detect::{ColumnPair, Segment, Signal, segment},
    profile::Column,
    reference::Fraction,
    sketch::stats::{latest, ratio},
};

/// Fewer rows than this may all be corrections.
const FEWEST_ROWS: usize = 4;
/// A segment has a sign if this share of its rows has it, which leaves room for a few reversals.
const SIGNED_ROWS: Fraction = Fraction(19, 20);
/// The search reads samples, so it waits until the share of negative cells has changed by this factor.
const SHARE_FACTOR: f64 = 2.0;
/// A column with no more than this share of negative cells has none by design.
const STRAY_NEGATIVES_SHARE: f64 = 0.002;

/// The negative cells, and all that are not zero.
fn negatives(cells: &Column) -> (u64, u64) {
    cells.tally.numbers.map_or((0, 0), |numbers| (numbers.negative, cells.tally.classes.filled() - numbers.zero))
}

/// The signal for one segment, if it has changed sides.
fn of_segment(
    column: &ColumnPair<'_>,
    segment: &Segment,
    (negative, positive): (usize, usize),
) -> Option<(usize, Signal)> {
    let (is_negative, rows) = (negative > positive, negative.max(positive));
    if rows < FEWEST_ROWS || !SIGNED_ROWS.is_reached(rows, negative + positive) {
        return None;
    }
    let earlier = |wanted: bool| -> usize {
        let has_sign = |text: &str| {
            column.now.reading.number(text).is_some_and(|number| number != 0.0 && (number < 0.0) == wanted)
        };
        segment::earlier_splits(column, segment, has_sign).iter().map(|[inside, _]| inside.hits).sum()
    };
    // One value on all those rows, such as -999, is a stand-in.
    if is_negative && column.now.numbers().iter().filter(|number| number.0 < 0.0).count() == 1 {
        return None;
    }
    let (opposite, same) = (earlier(!is_negative), earlier(is_negative));
    let chance = ((same + 1) as f64 / (opposite + same + 2) as f64).powi(rows as i32);
    let found = signal(column, Line::times(-1.0), Evidence::SegmentSign { rows: rows as u64, is_negative });
    let in_load = rows as f64 * column.load.now.rows as f64 / column.load.now.sample().len() as f64;
    (opposite >= FEWEST_ROWS && SIGNED_ROWS.is_reached(opposite, opposite + same))
        .then(|| (rows, found.within(segment.clone()).on_rows(in_load as u64).by_chance(chance)))
}

pub fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let earlier = latest(&column.past, WEEK).iter().map(|past| negatives(&past.column));
    let (before, now) = (earlier.fold((0, 0), |sum, load| (sum.0 + load.0, sum.1 + load.1)), negatives(&column.now));
    let (usual, share) = (ratio(before.0, before.1), ratio(now.0, now.1));
    // Where any row may be negative, one large return makes a whole segment so.
    if share > usual && usual > STRAY_NEGATIVES_SHARE {
        return None;
    }
    // A column whose every row has changed sides has no segment to name.
    if usual.max(share) <= SHARE_FACTOR * usual.min(share)
        || SIGNED_ROWS.is_reached(((usual - share).abs() * 100.0) as usize, 100)
    {
        return None;
    }
    let (numbers, chosen) = (column.load.table().numbers(column.original_name)?, column.sampled_rows()?);
    let mut found = Vec::new();
    for (name, cells) in segment::dividers(column) {
        let mut signs = vec![(0, 0); cells.texts.len()];
        for row in (0..numbers.len()).filter(|&row| chosen[row]) {
            let (negative, positive) = &mut signs[usize::from(cells.codes[row])];
            (*negative, *positive) =
                (*negative + usize::from(numbers[row] < 0.0), *positive + usize::from(numbers[row] > 0.0));
        }
        let moves_the_share = |signs: &(usize, usize)| (signs.0 > signs.1) == (share > usual);
        for (value, signs) in cells.texts.iter().zip(signs).skip(1).filter(|(_, signs)| moves_the_share(signs)) {
            found.extend(of_segment(column, &Segment::new(name, value), signs));
        }
    }
    found.into_iter().max_by_key(|found| found.0).map(|found| found.1)
}
