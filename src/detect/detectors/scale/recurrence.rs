//! Prices recur exactly. When they stop, look for the factor and offset that bring them back.
//!
//! Three likenesses to the earlier values, each from 0 to 1, decide. *Usual* is that of an ordinary
//! load, *kept* is this load's as it stands, and *restored* is this load's under a line.

use super::{
    AFFECTED_SEGMENT_SHARE, Evidence, FEWEST_POINTS, Fit, LEAST_FACTOR_CHANGE, Line, Prices, ROUNDING, WEEK,
    recent_levels,
    search::{best_decoy, best_line, chance_of_matches},
};
use crate::{
    detect::{ColumnPair, Segment, level::level, segment},
    model::Share,
    reference::is_amount,
    sketch::stats::{deviation, latest, lowest, median},
};

/// A single load lacks the rarer prices, so this many make the list of usual values.
const POOLED_LOADS: usize = 14;
/// Each load that shows the usual likeness needs a pool of its own, so only this many are measured.
const MEASURED_LOADS: usize = 6;
/// From this many values on, a column may fill every cent of its range.
const DENSE_VALUES: usize = 150;
/// Above this likeness most values recur, which they would not do in another unit.
const RECURRING: f64 = 0.5;
/// This factor is near one and no usual rate, so only values that fill their range recur under it.
const ARBITRARY_FACTOR: f64 = 0.983;
/// Values that keep more than this part of their likeness under an arbitrary factor would under any.
const SMOOTH_LIKENESS: f64 = 0.9;

/// Most loads are ordinary, so a quick look at this many comes before any pooling.
const QUICK_LOADS: usize = 4;
/// A load that is more like the last one than this has no room for a change of scale.
const UNCHANGED: f64 = 0.98;
/// Likeness varies a little even on a fixed price list, so a smaller drop than this is never a change.
const LEAST_DROP: f64 = 0.02;
/// Likeness varies most where it is far from 0 and 1, so the quick look allows this part of `x(1 - x)`.
const QUICK_DROP_FACTOR: f64 = 0.1;

/// With one earlier load nothing is usual yet, so a line has to multiply the kept likeness by this.
const FIRST_GAIN_FACTOR: f64 = 2.0;
/// A multiple of almost nothing is still luck, so the line has to add this much on top.
const FIRST_GAIN_ON_TOP: f64 = 0.3;
/// Likeness cannot pass one, so no larger gain than this is asked.
const FIRST_GAIN_CAP: f64 = 0.25;
/// With one earlier load, a likeness from here up leaves no room for that gain.
const FIRST_MOST_KEPT: f64 = 0.75;
/// A likeness under this part of the usual one has dropped, however much it varies.
const COLLAPSED_OF_USUAL: f64 = 0.5;
/// A smaller drop counts only beyond this many standard deviations, since each one costs a search.
const DROP_DEVIATIONS: f64 = 4.0;
/// Values whose usual likeness is below this recur only by luck, so no line can be told by them.
const LEAST_USUAL: f64 = 0.05;
/// Rescaled values are new ones, so a load with this share of known values only has another mix.
const MOST_KNOWN_SHARE: f64 = 0.7;
/// A factor leaves few prices as they were, so a load that keeps this part of the usual likeness has none.
const MOST_KEPT_OF_USUAL: f64 = 0.55;
/// Where no line is found, a load that keeps more than this part of the usual likeness is in the usual unit.
const STANDING_OF_USUAL: f64 = 0.6;

/// The factor is sought around the level's move, as far as this many of the level's standard deviations.
const REACH_DEVIATIONS: f64 = 3.0;
/// Another mix of products moves even a steady level, so the search is never narrower than this.
const LEAST_REACH: f64 = 0.4;
/// Where a few loads, or one segment's values, give the level only roughly, the search is this wide.
const ROUGH_REACH: f64 = 0.7;
/// A wider search than this takes longer and finds more lines by luck.
const MOST_REACH: f64 = 1.2;

/// Rounding and new prices keep some values from coming back, so this part of the usual likeness is enough.
const RESTORED_OF_USUAL: f64 = 0.55;
/// A line that wins back less than this part of the drop is not its main cause.
const RESTORED_OF_DROP: f64 = 0.5;
/// A true line stands alone, so it must beat every decoy by this part of its likeness.
const DECOY_MARGIN: f64 = 0.36;
/// Where every cent occurs decoys do well too, so the margin is this part of what the line gains.
const DENSE_DECOY_MARGIN: f64 = 0.5;
/// Some line matches a few values by luck, so it normally has to match this many.
const FEWEST_MATCHES: usize = 6;
/// A very short price list cannot give that many, so this many do if nearly all of it is back.
const FEWEST_MATCHES_IF_ALL_BACK: usize = 2;
/// From this likeness on, nearly all of a list is back, which luck does not achieve.
const ALL_BACK: f64 = 0.8;
/// A rate or a fuel price moves by a fixed amount by itself, so a bare offset needs a list that was always this alike.
const FIXED_LIST: f64 = 0.8;
/// A rate of exchange moves by up to this much overnight, and one earlier load cannot show that amounts do not follow one.
const DAILY_RATE_MOVE: f64 = 0.009;
/// Whole numbers that lie close together meet by accident under any factor below this.
const CROWDED_FACTOR: f64 = 5.0;
/// Such accidents are not expected to restore this much likeness.
const CROWDED_LIKENESS: f64 = 0.4;
/// Values that have this many rows each are a list of prices, and no accident of one load.
const ROWS_PER_LISTED_PRICE: u64 = 5;
/// Such a list is replaced on about one day in this many hundreds.
const NEW_LIST_CHANCE: f64 = 2e-3;

/// Each old price gives one new one, so more than this many times as many new ones have another source.
const MOST_NEW_PER_OLD: usize = 2;
/// A segment may also have some new products, so the line need only explain this share of the new values.
const SEGMENT_EXPLAINED_SHARE: f64 = 0.9;
/// A segment's few prices fit wrong lines easily, so no decoy may reach this part of the line's likeness.
const SEGMENT_DECOY_LIMIT: f64 = 0.6;

/// What the recurring values say.
pub enum Recurrence {
    /// The line that brings them back, and the segment if only one was rescaled.
    Rescaled(Fit, Option<Segment>),
    /// They recur as they always do, so the scale stands.
    AsUsual,
    /// They do not recur enough to tell.
    Silent,
}

impl Recurrence {
    /// The answer where no line was sought or found.
    fn without_line(kept: f64) -> Self {
        if kept > RECURRING { Self::AsUsual } else { Self::Silent }
    }
}

/// Amounts that fill their range evenly recur under any factor, so that their recurring proves nothing.
pub fn is_smooth(column: &ColumnPair<'_>) -> bool {
    let Some(last) = column.past.last().filter(|_| column.now.numbers().len() >= DENSE_VALUES) else { return false };
    let (now, old) = (Prices::of(&column.now), Prices::of(&last.column));
    now.unit() < 1.0 && now.likeness_under(&old, Line::times(ARBITRARY_FACTOR)) > SMOOTH_LIKENESS * now.likeness(&old)
}

/// The prices of those among the `most` latest loads that have any.
fn earlier_prices(column: &ColumnPair<'_>, most: usize) -> Vec<Prices> {
    let loads = latest(&column.past, most).iter().map(|past| Prices::of(&past.column));
    loads.filter(|prices| !prices.0.is_empty()).collect()
}

/// The answer, if the load has no prices or is as like the last one as loads usually are.
fn quick_look(column: &ColumnPair<'_>, now: &Prices) -> Option<Recurrence> {
    let loads = earlier_prices(column, QUICK_LOADS);
    let Some(previous) = loads.last().filter(|_| !now.0.is_empty()) else { return Some(Recurrence::Silent) };
    let usual = median(&loads.windows(2).map(|pair| pair[1].likeness(&pair[0])).collect::<Vec<_>>());
    let kept = now.likeness(previous);
    let allowed_drop = LEAST_DROP.max(QUICK_DROP_FACTOR * usual * (1.0 - usual));
    (kept > UNCHANGED || (loads.len() > 1 && kept >= usual - allowed_drop)).then(|| Recurrence::without_line(kept))
}

/// A load's prices beside those of the loads before it.
struct Comparison {
    now: Prices,
    loads: Vec<Prices>,
    /// The latest of `loads`, pooled.
    old: Prices,
    /// How like its own earlier loads each of the latest was. It is empty with one earlier load.
    usuals: Vec<f64>,
    usual: f64,
    kept: f64,
}

impl Comparison {
    fn of(column: &ColumnPair<'_>, now: Prices) -> Self {
        let loads = earlier_prices(column, POOLED_LOADS + MEASURED_LOADS);
        let old = Prices::pooled(latest(&loads, POOLED_LOADS));
        let likeness_at = |at: usize| loads[at].likeness(&Prices::pooled(latest(&loads[..at], POOLED_LOADS)));
        let usuals: Vec<f64> =
            (loads.len().saturating_sub(MEASURED_LOADS).max(1)..loads.len()).map(likeness_at).collect();
        let kept = now.likeness(&old);
        // With one load to go by, the recurrence that the factor brings back has to speak for itself.
        let usual = if usuals.is_empty() {
            (FIRST_GAIN_FACTOR * kept + FIRST_GAIN_ON_TOP).min(kept + FIRST_GAIN_CAP)
        } else {
            median(&usuals)
        };
        Self { now, loads, old, usuals, usual, kept }
    }

    fn lowest_usual(&self) -> f64 {
        lowest(self.usuals.iter().copied())
    }

    /// Whether the values recur clearly less than they usually do.
    fn has_dropped(&self) -> bool {
        let Self { usual, kept, .. } = *self;
        if self.usuals.is_empty() {
            return kept < FIRST_MOST_KEPT;
        }
        let allowed_drop = (DROP_DEVIATIONS * deviation(&self.usuals)).max(LEAST_DROP);
        kept < COLLAPSED_OF_USUAL * usual || (kept < usual - allowed_drop && kept < self.lowest_usual())
    }

    fn is_dense(&self) -> bool {
        self.now.0.len() >= DENSE_VALUES && self.usual > RECURRING
    }

    /// Rescaled values are new ones, unless there is no cent left that has not occurred.
    fn could_be_rescaled(&self) -> bool {
        let all_old = Prices::pooled(&self.loads);
        let known: f64 = self.now.matches(&all_old, Line::SAME, 0.0).map(|found| found.share).sum();
        self.is_dense()
            || (known < MOST_KNOWN_SHARE && (self.kept < MOST_KEPT_OF_USUAL * self.usual || self.usuals.is_empty()))
    }

    /// Whether a line makes the values recur about as they usually do.
    fn is_back(&self, restored: f64) -> bool {
        let Self { usual, kept, .. } = *self;
        if self.usuals.is_empty() {
            return restored >= usual;
        }
        restored >= RESTORED_OF_USUAL * usual && restored - kept >= RESTORED_OF_DROP * (usual - kept)
    }

    /// Whether a line rests on enough values, and is not of a kind that ordinary data produces.
    fn is_sound(&self, line: Line, restored: f64) -> bool {
        let matched = self.now.matches(&self.old, line, ROUNDING * self.now.unit()).count();
        let is_fee_on_fixed_list = self.lowest_usual() > FIXED_LIST && line.offset < 0.0;
        let is_crowded = self.now.unit() == 1.0 && line.factor < CROWDED_FACTOR && restored < CROWDED_LIKENESS;
        let may_be_daily_rate =
            self.usuals.is_empty() && line.offset == 0.0 && (line.factor - 1.0).abs() < DAILY_RATE_MOVE;
        !is_crowded
            && !may_be_daily_rate
            && (matched >= FEWEST_MATCHES || (matched >= FEWEST_MATCHES_IF_ALL_BACK && restored >= ALL_BACK))
            && ((line.factor - 1.0).abs() > LEAST_FACTOR_CHANGE || is_fee_on_fixed_list)
    }

    /// The chance that an ordinary load loses its usual values, and that some line brings them back as well as this one.
    fn chance(&self, column: &ColumnPair<'_>, line: Line, restored: f64) -> Option<f64> {
        // Where any line matches, it is how often each value occurs that tells, and each value is one observation of that.
        let by_frequency = || self.is_dense().then(|| (-(restored - self.kept) * self.now.0.len() as f64).exp());
        let by_matches = chance_of_matches(&self.now, &self.old, line);
        let is_price_list =
            column.filled() >= ROWS_PER_LISTED_PRICE * self.now.0.len() as u64 || self.lowest_usual() > RECURRING;
        let chance = by_matches.into_iter().chain(by_frequency()).reduce(f64::min)?;
        Some(chance * if is_price_list && self.kept < COLLAPSED_OF_USUAL * restored { NEW_LIST_CHANCE } else { 1.0 })
    }

    fn beats_decoys(&self, line: Line, restored: f64) -> bool {
        let margin =
            if self.is_dense() { DENSE_DECOY_MARGIN * (restored - self.kept) } else { DECOY_MARGIN * restored };
        restored - best_decoy(&self.now, &self.old, line) >= margin
    }
}

pub fn detect(column: &ColumnPair<'_>) -> Recurrence {
    let now = Prices::of(&column.now);
    if let Some(answer) = quick_look(column, &now) {
        return answer;
    }
    let prices = Comparison::of(column, now);
    // Amounts that are converted at the day's rate also recur under a factor, which only a history can show.
    let is_unproven = column.segment.is_some() && prices.loads.len() < QUICK_LOADS;
    if is_unproven || !prices.has_dropped() || prices.usual < LEAST_USUAL {
        return Recurrence::without_line(prices.kept);
    }
    let rescaled = in_whole_column(column, &prices).or_else(|| in_one_segment(column, &prices.now, &prices.old));
    rescaled.unwrap_or(if prices.kept > STANDING_OF_USUAL * prices.usual {
        Recurrence::without_line(prices.kept)
    } else {
        Recurrence::Silent
    })
}

/// One line that brings back the usual values of the whole column.
fn in_whole_column(column: &ColumnPair<'_>, prices: &Comparison) -> Option<Recurrence> {
    if !prices.could_be_rescaled() {
        return None;
    }
    let levels = recent_levels(column);
    let moved = level(&column.now).unwrap_or(0.0) - median(latest(&levels, WEEK));
    let least_reach = if column.is_young() { ROUGH_REACH } else { LEAST_REACH };
    let reach = (REACH_DEVIATIONS * deviation(&levels)).clamp(least_reach, MOST_REACH);
    let (line, restored) = best_line(&prices.now, &prices.old, (moved, reach))?;
    if !(prices.is_back(restored) && prices.is_sound(line, restored) && prices.beats_decoys(line, restored)) {
        return None;
    }
    let chance = prices.chance(column, line, restored).filter(|&chance| column.load.budget().allows(chance))?;
    let [kept, restored] = [prices.kept, restored].map(|overlap| Share::new(overlap.abs().min(1.0)));
    Some(Recurrence::Rescaled(Fit { line, evidence: Evidence::Recurrence { kept, restored }, chance }, None))
}

/// New prices that are all old ones under one rule. Across the board that is a sale; on all rows
/// of one segment and no others, it is a change of meaning there.
fn in_one_segment(column: &ColumnPair<'_>, now: &Prices, old: &Prices) -> Option<Recurrence> {
    let is_new = |value: f64| value > 0.0 && old.0.binary_search_by(|old| old.0.total_cmp(&value)).is_err();
    let fresh = Prices::normalised(now.0.iter().copied().filter(|price| is_new(price.0)).collect());
    let sampled = column.load.table().numbers(column.original_name).filter(|_| !column.is_narrowed())?;
    let affected: Vec<bool> = sampled.into_iter().map(is_new).collect();
    if fresh.0.len() < FEWEST_POINTS
        || (now.unit() == 1.0 && !is_amount(column.name))
        || fresh.0.len() > MOST_NEW_PER_OLD * old.0.len()
    {
        return None;
    }
    let (segment, _) = segment::confining(column, &affected).filter(|&(_, share)| share >= AFFECTED_SEGMENT_SHARE)?;
    let mean_log = |prices: &Prices| prices.0.iter().map(|price| price.0.ln() * price.1).sum::<f64>();
    let (line, restored) = best_line(&fresh, old, (mean_log(&fresh) - mean_log(old), ROUGH_REACH))?;
    let explained: f64 = fresh.matches(old, line, ROUNDING * fresh.unit()).map(|found| found.share).sum();
    let evidence = Evidence::SegmentRecurrence { explained: Share::new(explained.min(1.0)) };
    let chance = chance_of_matches(&fresh, old, line)? * NEW_LIST_CHANCE;
    (explained >= SEGMENT_EXPLAINED_SHARE && best_decoy(&fresh, old, line) < SEGMENT_DECOY_LIMIT * restored)
        .then_some(Recurrence::Rescaled(Fit { line, evidence, chance }, Some(segment)))
}
