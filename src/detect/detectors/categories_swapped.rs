//! Catches two codes of one column that traded meanings.
//! Misfires on a real reversal that leaves each of two codes with the other's share.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support,
        pair::{FLAG_VALUES, PastColumn},
        witness::{Witnessed, testimonies},
    },
    model::{Claim, Kind, Role, Sentence, Share, wording::value},
    sketch::stats::{deviation, highest, lowest, median, ratio, t_tail},
};

/// Fewer rows going either way may be corrections.
const FEWEST_ROWS_EACH_WAY: usize = 3;
/// It takes this many traded rows in all to rule out coincidence.
const FEWEST_TRADED_ROWS: usize = 10;

/// Only this many of the commonest codes have shares that are steady enough.
const COMMON_CODES: usize = 6;
/// One code must have more than this percentage of the other's rows, since equal shares hide a trade.
const LEAST_LEAD_PERCENT: u64 = 150;
/// The ratio of the two codes must have grown by this factor since the last load, since a trade is sudden.
const LEAST_TURN: u64 = 2;
/// Added to each count, so that a code without rows has a logarithm.
const HALF_A_ROW: f64 = 0.5;
/// Even a steady balance moves by this much.
const LEAST_SPREAD: f64 = 0.05;
/// A young history has not shown how much its balance moves.
const YOUNG_LEAST_SPREAD: f64 = 0.3;
/// A code that has more than one row in this many rules its column.
const MAJORITY_ONE_IN: u64 = 2;
/// A ruling code is toppled once another has this many times its rows.
const TOPPLED_FACTOR: u64 = 5;
/// A code that is in a smaller percentage of loads has no usual share.
const REGULAR_PERCENT: usize = 70;
/// Two codes whose balance has been above this have come close to each other.
const CLOSE_BALANCE: f64 = -0.3;
/// Such codes may pass each other by themselves, so the balance must pass its record by this much.
const CLOSE_MARGIN: f64 = 1.0;
/// Codes that have always been far apart need only this margin.
const MARGIN: f64 = 0.3;
/// A balance of this size, about three rows to two, is a clear lead.
const CLEAR_BALANCE: f64 = 0.4;
/// Sampling moves a balance by up to this many standard errors.
const SAMPLING_ERRORS: f64 = 2.0;
/// An ordinary day's balance stays within this many deviations of the usual one.
const LEAST_SCORE: f64 = 3.5;
/// A trade keeps the two codes' joint share, to within this logarithm.
const JOINT_SHARE_TOLERANCE: f64 = 0.4;

/// A young history is given a spread that is wide enough to count as this many loads.
const LEAST_FREEDOM: usize = 12;
/// A ruling code is not toppled on ordinary days, however much its lead has varied.
const TOPPLED_CHANCE: f64 = 1e-6;

/// A code, and its rows in this load.
type Code<'a> = (&'a str, u64);

pub struct CategoriesSwapped;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The rows that had the one code and have the other.
    Witness(Witnessed),
    Shares {
        risen: Moved,
        fallen: Moved,
    },
}

/// A code, with its usual share of the rows and its share in this load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    code: String,
    usual: Share,
    now: Share,
}

impl Detector<ColumnPair<'_>> for CategoriesSwapped {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::sweeping(detect(column))
    }

    /// A trade moves every share, but makes no null and no bad cell.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        !matches!(other.kind(), Kind::Unparseable | Kind::NullRate)
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        if open.claim.kind() == Kind::CategoriesSwapped { open.by_likeness(column) } else { Support::No }
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let is_flag = column.role == Role::Measure
        && column.now.distinct == FLAG_VALUES
        && column.past.iter().all(|past| past.column.distinct <= FLAG_VALUES);
    let has_codes = matches!(column.role, Role::Code | Role::Entity) || is_flag;
    if !has_codes || column.is_borrowed() || column.now.distinct < FLAG_VALUES {
        return None;
    }
    by_witness(column).or_else(|| by_shares(column))
}

/// Another column identifies the rows, and those that had the one code in earlier loads have the other.
fn by_witness(column: &ColumnPair<'_>) -> Option<Signal> {
    testimonies(column, |_| true).into_iter().filter(|testimony| testimony.is_across_loads).find_map(|testimony| {
        let mut moved: Vec<(&str, &str)> = testimony.pairs().filter(|(was, now)| was != now).collect();
        moved.sort_unstable();
        let (a, b) = moved.chunk_by(|x, y| x == y).max_by_key(|same| same.len())?[0];
        let (there, back) = (testimony.fate_of(a)?, testimony.fate_of(b)?);
        let is_trade = (there.value, back.value) == (b, a)
            && there.is_clear()
            && back.is_clear()
            && there.rows.min(back.rows) >= FEWEST_ROWS_EACH_WAY
            && there.rows + back.rows >= FEWEST_TRADED_ROWS;
        (is_trade && testimony.is_credible(|code| code == a || code == b)).then(|| {
            signal(column, a, b, Evidence::Witness(testimony.rows_whose(there.rows + back.rows, there.of + back.of)))
        })
    })
}

/// The balance of two codes is unlike any earlier load's, and ordinary once it is turned round.
fn by_shares(column: &ColumnPair<'_>) -> Option<Signal> {
    let common: Vec<Code<'_>> = column.now.values.commonest_first().into_iter().take(COMMON_CODES).collect();
    let last = &column.past.last()?.column.values;
    let tried = (common.len() * (common.len().max(1) - 1) / 2) as f64;
    let pairs =
        common.iter().enumerate().flat_map(|(at, &big)| common[at + 1..].iter().map(move |&small| (big, small)));
    let turned = pairs.filter(|&((big, big_rows), (small, small_rows))| {
        big_rows * 100 > small_rows * LEAST_LEAD_PERCENT
            && last.count(big) * small_rows * LEAST_TURN < last.count(small) * big_rows
    });
    let traded = turned.filter_map(|(big, small)| {
        let chance = reversal(column, big, small).filter(|_| keep_joint_share(column, big.0, small.0))?;
        Some((chance, big, small))
    });
    let (chance, big, small) = traded.min_by(|a, b| a.0.total_cmp(&b.0))?;
    // Codes with a life cycle overtake each other as they come and go.
    if [big, small].iter().any(|code| column.may_leave(&column.turnover(), code.0, ratio(big.1, column.filled()))) {
        return None;
    }
    let [risen, fallen] = [big, small].map(|(code, rows)| Moved {
        code: code.to_owned(),
        usual: Share::new(usual_share(column, &[code])),
        now: Share::new(ratio(rows, column.filled())),
    });
    Some(signal(column, big.0, small.0, Evidence::Shares { risen, fallen }).by_chance(chance * tried))
}

/// The logarithm of the ratio of two counts.
fn balance(big: u64, small: u64) -> f64 {
    ((big as f64 + HALF_A_ROW) / (small as f64 + HALF_A_ROW)).ln()
}

/// The chance that the balance of two codes is so far from its history, if it mirrors their usual one.
fn reversal(column: &ColumnPair<'_>, (big, big_rows): Code<'_>, (small, small_rows): Code<'_>) -> Option<f64> {
    let counts = column
        .series(|cells| Some((cells.values.count(big), cells.values.count(small))).filter(|rows| rows.0 + rows.1 > 0));
    let history: Vec<f64> = counts.iter().map(|&(_, (big, small))| balance(big, small)).collect();
    let (low, usual, high) = (lowest(history.iter().copied()), median(&history), highest(history.iter().copied()));
    let spread = deviation(&history).max(if column.is_young() { YOUNG_LEAST_SPREAD } else { LEAST_SPREAD });
    let now = balance(big_rows, small_rows);
    let error = (1.0 / (big_rows as f64 + HALF_A_ROW) + 1.0 / (small_rows as f64 + HALF_A_ROW)).sqrt();
    let sampling = SAMPLING_ERRORS * error;

    let had_majority = |past: &PastColumn<'_>| past.column.values.count(small) * MAJORITY_ONE_IN > past.column.rows();
    let is_toppled = !column.is_young()
        && column.recent().iter().all(had_majority)
        && small_rows * TOPPLED_FACTOR < big_rows
        && column.turnover().values.len() as u64 > FLAG_VALUES;
    let loads_with_big = counts.iter().filter(|(_, rows)| rows.0 > 0).count();
    let is_regular = is_toppled || loads_with_big * 100 >= column.recent().len() * REGULAR_PERCENT;
    let margin = if high > CLOSE_BALANCE { CLOSE_MARGIN } else { MARGIN };
    let is_odd = now > CLEAR_BALANCE
        && now > high + sampling + margin
        && (is_toppled || now - usual > LEAST_SCORE * spread.hypot(error));
    let is_ordinary_turned =
        (low - sampling - spread..=high + sampling + spread).contains(&-now) && usual < -CLEAR_BALANCE;
    let score = (now - usual) / (spread * (1.0 + 1.0 / history.len().max(1) as f64).sqrt()).hypot(error);
    let chance = t_tail(score, history.len().max(LEAST_FREEDOM) as f64);
    (is_regular && is_odd && is_ordinary_turned).then_some(if is_toppled { chance.min(TOPPLED_CHANCE) } else { chance })
}

/// The median share of rows that the codes had together in earlier loads.
fn usual_share(column: &ColumnPair<'_>, codes: &[&str]) -> f64 {
    let rates = column.rates(|cells| codes.iter().map(|code| cells.values.count(code)).sum());
    median(&rates.iter().map(|&(rows, filled)| ratio(rows, filled)).collect::<Vec<_>>())
}

/// A trade leaves the two codes with the same rows between them.
fn keep_joint_share(column: &ColumnPair<'_>, a: &str, b: &str) -> bool {
    let now = ratio(column.now.values.count(a) + column.now.values.count(b), column.filled());
    (now / usual_share(column, &[a, b])).ln().abs() < JOINT_SHARE_TOLERANCE
}

fn signal(column: &ColumnPair<'_>, a: &str, b: &str, evidence: Evidence) -> Signal {
    // Either order is the same episode.
    let claim = Claim::CategoriesSwapped { from: Some(a.min(b).to_owned()), to: Some(a.max(b).to_owned()) };
    column.signal(claim, evidence).on_rows(column.now.values.count(a) + column.now.values.count(b))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        matches!(self, Self::Witness(_))
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let (a, b) = signal.claim.sides();
        Sentence::new(format!("{} and {} traded meanings", value(&a), value(&b))).because(match self {
            Self::Witness(rows) => format!("{rows} had the one now have the other"),
            Self::Shares { risen, fallen } => format!(
                "{} went from {} to {} of rows, and {} from {} to {}",
                value(&risen.code),
                risen.usual,
                risen.now,
                value(&fallen.code),
                fallen.usual,
                fallen.now
            ),
        })
    }
}

#[cfg(test)]
mod tests;
