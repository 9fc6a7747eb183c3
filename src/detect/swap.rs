//! Two columns, or two codes of one column, that traded places.

use super::{
    likeness::distance,
    pair::{ColumnPair, PastColumn},
    witness::testimonies,
};
use crate::{
    model::{
        Finding, Kind, Role,
        wording::{percent, value},
    },
    sketch::stats::{deviation, highest, latest, lowest, median, ratio},
};

pub fn columns_swapped(a: &ColumnPair<'_>, b: &ColumnPair<'_>, evidence: &str) -> Finding {
    let finding = a.finding(Kind::ColumnsSwapped, format!("it and {} traded contents: {evidence}", b.name));
    Finding { related: vec![b.name.to_owned()], ..finding }
}

/// How far the cells of `cells` are from the latest loads of `history`.
fn strangeness(cells: &ColumnPair<'_>, history: &ColumnPair<'_>) -> f64 {
    median(&latest(&history.past, 3).iter().map(|seen| distance(&cells.now, &seen.column)).collect::<Vec<_>>())
}

/// Whether trading back leaves neither column a stranger. A new unit in one of them can reverse an order too.
pub fn could_have_traded(a: &ColumnPair<'_>, b: &ColumnPair<'_>) -> bool {
    [(a, b), (b, a)].iter().all(|(cells, other)| strangeness(cells, other) <= strangeness(cells, cells) + 0.3)
}

/// The least and the greatest number of a column's history.
fn known_range(view: &ColumnPair<'_>) -> Option<(f64, f64)> {
    let ranges =
        view.past.iter().filter_map(|seen| seen.column.tally.numbers).map(|numbers| (numbers.min, numbers.max));
    ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Whether the bulk of `cells` lies clear of all that its own column has held, and about where `other`'s lay.
fn lies_in_range_of(cells: &ColumnPair<'_>, other: &ColumnPair<'_>) -> bool {
    let bulk = cells.now.quantile(0.1).zip(cells.now.quantile(0.9));
    let Some((((low, high), own), theirs)) = bulk.zip(known_range(cells)).zip(known_range(other)) else { return false };
    let slack = |range: (f64, f64)| (range.1 - range.0) / 2.0;
    (low > own.1 + slack(own)
        || high < own.0 - slack(own)
        || (theirs.0 > own.1 && low > own.1)
        || (theirs.1 < own.0 && high < own.0))
        && low >= theirs.0 - slack(theirs)
        && high <= theirs.1 + slack(theirs)
}

/// A flag cannot have been given a 2.
fn could_be_in(cells: &ColumnPair<'_>, other: &ColumnPair<'_>) -> bool {
    let is_flag = other.past.len() >= 7 && other.turnover().values.len() <= 2;
    !is_flag || cells.now.distinct <= 2
}

/// Columns that are each unlike their own history and like the other's.
pub fn columns(views: &[ColumnPair<'_>]) -> Vec<Finding> {
    let mut odd: Vec<(&ColumnPair<'_>, f64, f64)> = Vec::new();
    for view in views.iter().filter(|view| view.now.rows() >= 5) {
        let sampling = 1.5 / (view.now.rows() as f64).sqrt();
        if view.past.last().is_none_or(|last| distance(&view.now, &last.column) < sampling.max(0.05)) {
            continue;
        }
        let steps: Vec<f64> =
            latest(&view.past, 10).windows(2).map(|pair| distance(&pair[0].column, &pair[1].column)).collect();
        let usual = crate::sketch::stats::quantile(&steps, 0.8).max(if view.is_young() {
            sampling.max(0.15)
        } else {
            sampling / 2.0
        });
        let own = strangeness(view, view);
        if own > (1.5 * usual).min(0.95) {
            odd.push((view, own, usual));
        }
    }
    let mut found: Vec<Finding> = Vec::new();
    for (at, &(a, a_own, a_usual)) in odd.iter().enumerate().take(60) {
        for &(b, b_own, b_usual) in odd[at + 1..].iter().take(60) {
            let is_taken = found.iter().any(|known| known.columns().any(|name| name == a.name || name == b.name));
            let fits = |crossed: f64, own: f64, usual: f64| crossed < 0.55 * own && crossed < 2.0 * usual + 0.05;
            // Two columns that are alike anyway cannot be told to have traded.
            let apart = a.past.last().zip(b.past.last()).map_or(0.0, |(a, b)| distance(&a.column, &b.column));
            let by_shape = || {
                apart > 1.5 * a_usual.max(b_usual)
                    && fits(strangeness(a, b), a_own, b_usual)
                    && fits(strangeness(b, a), b_own, a_usual)
                    && could_be_in(a, b)
                    && could_be_in(b, a)
            };
            // Levels that wander are unlike their own last loads every day, but they keep to their ranges.
            let by_range = || {
                [a, b].iter().all(|view| view.role == Role::Measure) && lies_in_range_of(a, b) && lies_in_range_of(b, a)
            };
            if !is_taken && (by_shape() || by_range()) {
                let evidence = format!(
                    "each differs from its own history by {} or more, and fits the other's",
                    percent(a_own.min(b_own))
                );
                found.push(columns_swapped(a, b, &evidence));
            }
        }
    }
    found
}

fn codes_swapped(view: &ColumnPair<'_>, a: &str, b: &str, evidence: &str) -> Finding {
    // Either order is the same episode.
    let (a, b) = (a.min(b), a.max(b));
    let message = format!("{} and {} traded meanings: {evidence}", value(a), value(b));
    view.finding(Kind::CategoriesSwapped, message)
        .was(a)
        .became(b)
        .on_rows(view.now.values.count(a) + view.now.values.count(b))
}

fn by_witness(view: &ColumnPair<'_>) -> Option<Finding> {
    testimonies(view, |_| true).into_iter().filter(|testimony| testimony.is_across_loads).find_map(|testimony| {
        let mut moved: Vec<(&str, &str)> = testimony.pairs().filter(|pair| pair.0 != pair.1).collect();
        moved.sort_unstable();
        let (a, b) = moved.chunk_by(|x, y| x == y).max_by_key(|same| same.len())?[0];
        let (there, back) = (testimony.fate_of(a)?, testimony.fate_of(b)?);
        let is_trade = (there.value, back.value) == (b, a)
            && there.is_clear()
            && back.is_clear()
            && there.rows.min(back.rows) >= 3;
        let evidence = format!(
            "{} had the one now have the other",
            testimony.rows_whose(there.rows + back.rows, there.of + back.of)
        );
        (is_trade && there.rows + back.rows >= 10 && testimony.is_credible(|code| code == a || code == b))
            .then(|| codes_swapped(view, a, b, &evidence))
    })
}

/// The balance of two codes is unlike any earlier load's, and ordinary once it is turned round.
fn by_shares(view: &ColumnPair<'_>) -> Option<Finding> {
    let common: Vec<(&str, u64)> = view.now.values.commonest_first().into_iter().take(6).collect();
    let judge = |(big, big_rows): (&str, u64), (small, small_rows): (&str, u64)| {
        let balance = |big: u64, small: u64| ((big as f64 + 0.5) / (small as f64 + 0.5)).ln();
        let counts = view.series(|column| {
            Some((column.values.count(big), column.values.count(small))).filter(|rows| rows.0 + rows.1 > 0)
        });
        let history: Vec<f64> = counts.iter().map(|&(_, (big, small))| balance(big, small)).collect();
        let (now, error) =
            (balance(big_rows, small_rows), (1.0 / (big_rows as f64 + 0.5) + 1.0 / (small_rows as f64 + 0.5)).sqrt());
        let (low, high) = (lowest(history.iter().copied()), highest(history.iter().copied()));
        let spread = deviation(&history).max(if view.is_young() { 0.2 } else { 0.05 });
        let had_majority = |seen: &PastColumn<'_>| seen.column.values.count(small) * 2 > seen.column.rows();
        let is_toppled = !view.is_young()
            && view.recent().iter().all(had_majority)
            && small_rows * 5 < big_rows
            && view.turnover().values.len() > 2;
        let is_regular =
            is_toppled || counts.iter().filter(|(_, rows)| rows.0 > 0).count() * 10 >= view.recent().len() * 7;
        // Two codes that have come close to each other before may pass each other by themselves.
        let margin = if high > -0.3 { 1.0 } else { 0.3 };
        let is_odd = now > 0.4
            && now > high + 2.0 * error + margin
            && (is_toppled || now - median(&history) > 3.5 * spread.hypot(error));
        let is_ordinary_turned =
            (low - 2.0 * error - spread..=high + 2.0 * error + spread).contains(&-now) && median(&history) < -0.4;
        let usual = |code: &str| {
            percent(median(&view.rates(|c| c.values.count(code)).iter().map(|&(a, b)| ratio(a, b)).collect::<Vec<_>>()))
        };
        (is_regular && is_odd && is_ordinary_turned).then(|| {
            let [big_now, small_now] = [big_rows, small_rows].map(|rows| percent(ratio(rows, view.filled())));
            let evidence = format!(
                "{} went from {} to {big_now} of rows, and {} from {} to {small_now}",
                value(big),
                usual(big),
                value(small),
                usual(small)
            );
            (now - high, codes_swapped(view, big, small, &evidence))
        })
    };
    // A trade leaves the two codes with the same rows between them.
    let together = |a: &str, b: &str| {
        let usual: Vec<f64> = view
            .rates(|column| column.values.count(a) + column.values.count(b))
            .iter()
            .map(|&(a, b)| ratio(a, b))
            .collect();
        (ratio(view.now.values.count(a) + view.now.values.count(b), view.filled()) / median(&usual)).ln().abs() < 0.4
    };
    let last = &view.past.last()?.column.values;
    let pairs =
        common.iter().enumerate().flat_map(|(at, &big)| common[at + 1..].iter().map(move |&small| (big, small)));
    let turned = pairs.filter(|(big, small)| {
        big.1 * 2 > small.1 * 3 && last.count(big.0) * small.1 * 2 < last.count(small.0) * big.1
    });
    let judged = turned.filter_map(|(big, small)| judge(big, small).filter(|_| together(big.0, small.0)));
    judged.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

pub fn codes(view: &ColumnPair<'_>) -> Option<Finding> {
    let is_flag =
        view.role == Role::Measure && view.now.distinct == 2 && view.past.iter().all(|seen| seen.column.distinct <= 2);
    let has_codes = matches!(view.role, Role::Code | Role::Entity) || is_flag;
    (has_codes && !view.is_borrowed() && view.now.distinct >= 2)
        .then(|| by_witness(view).or_else(|| by_shares(view)))
        .flatten()
}
