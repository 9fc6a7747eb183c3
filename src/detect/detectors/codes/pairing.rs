//! Which new code took the place of which old one. Witnesses and spelling decide where they can,
//! and the rest are paired by their shares of the rows.

use hashbrown::{HashMap, HashSet};

use super::{
    SHORT_LIST, UNUSUAL_ABSENCE_CHANCE,
    evidence::{Proof, Shares},
    roster::{Fresh, Gone, Roster},
};
use crate::{
    detect::{pair::ColumnPair, witness::Testimony},
    model::{Role, Share, wording::bare},
    reference::Fraction,
    sketch::stats::{latest, ratio},
};

/// When new values have more than this share of the rows, the whole list may have been replaced.
const WHOLESALE_NEW_SHARE: f64 = 0.9;
/// Some lists are new every day, so in a replaced one the missed values must have had this share.
const WHOLESALE_MISSED_SHARE: f64 = 0.3;
/// A value that ordinary loads lack more often than this is not missed, so nothing replaced it.
const REGULAR_ABSENCE_CHANCE: f64 = 0.06;
/// A new value on fewer rows than this may be a stray that fits some missing value by luck.
const FEWEST_NEW_ROWS: u64 = 3;
/// Fewer rows than this may have changed their code one by one, which is no recode.
const FEWEST_WITNESSED_ROWS: usize = 3;
/// A row's quantity changes by itself, so a witness counts only for a new number that is this unlikely.
const WITNESSED_NUMBER_CHANCE: f64 = 0.01;
/// Equal spelling is strong evidence, so the old code need only have been in more than this share of loads.
const ESTABLISHED_LOADS: Fraction = Fraction(1, 2);
/// One respelled code may be a correction; this many show that the list is being respelled.
const FEWEST_RESPELLINGS: usize = 2;
/// Once more than this share of a long list is paired, the rest are its rare values in the new spelling.
const RESPELLED_THROUGHOUT: Fraction = Fraction(1, 2);

/// A code's share may go beyond the range that its history has shown, by up to this factor.
const SHARE_SLACK: f64 = 2.0;
/// A young history has shown less of that range, so it allows more.
const YOUNG_SHARE_SLACK: f64 = 3.0;
/// A count is a sample, so it is allowed this many standard errors either way.
const COUNT_ERRORS: f64 = 2.0;
/// An ordinary successor is built like the old values, so one that is not has its chance cut by this factor.
const ALIEN_PAIR_FACTOR: f64 = 0.1;
/// A value whose witnesses are new too is most likely a new thing, so its chance is raised by this factor.
const NEW_ENTITY_FACTOR: f64 = 100.0;
/// Counts in a census barely move, so two that differ by no more than this share are the same rows.
const CENSUS_COUNT_TOLERANCE: f64 = 0.1;
/// Shares alone are weak evidence, so an absence and an arrival together must be this unlikely.
const CODE_PAIR_CHANCE: f64 = 2e-4;
/// Numbers come and go whenever a level moves, so they are held to a lower chance than codes.
const NUMBER_PAIR_CHANCE: f64 = 2e-5;
/// That a whole list was replaced is the evidence, so an old value's own absence may be this likely.
const WHOLESALE_ABSENCE_CHANCE: f64 = 0.2;

/// Each column is read in several samples, so only this many take part in telling rival pairs apart.
const MOST_KINSHIP_COLUMNS: usize = 40;
/// The latest loads show best what rows a code had, and each further one is another sample to read.
const KINSHIP_LOADS: usize = 4;
/// A sample misses many combinations, so one that it lacks keeps this likelihood and rules nothing out.
const KINSHIP_FLOOR: f64 = 0.2;
/// The sample's own likelihood has the remaining weight, so that a column that says nothing scores zero.
const KINSHIP_WEIGHT: f64 = 0.8;
/// The logarithm of a share is given at least this variance, since even a steady code's share moves.
const LEAST_SHARE_VARIANCE: f64 = 0.01;
/// The range of a few dozen loads spans about this many standard deviations.
const DEVIATIONS_IN_RANGE: f64 = 4.0;
/// Shares have heavy tails, so a bad fit costs no more than this, and other evidence can outweigh it.
const MOST_MISFIT_COST: f64 = 20.0;
/// A new code often resembles the old one, so equal spelling adds this much to a pair's score.
const SPELLING_WEIGHT: f64 = 4.0;
/// Absences less likely than this are all certain, so none of them is preferred to another.
const CERTAIN_ABSENCE_CHANCE: f64 = 1e-4;
/// How much a code is missed does not say what replaced it, so that surprise is divided by this.
const SURPRISE_DIVISOR: f64 = 2.0;

pub struct Pair<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub proof: Proof,
    /// The two differ only in case or punctuation.
    pub is_respelling: bool,
    /// The chance that ordinary loads give such a pair. It is zero where a witness, a spelling or a census shows it.
    pub chance: f64,
}

fn shares(column: &ColumnPair<'_>, old: &Gone<'_>, new: &Fresh<'_>) -> Shares {
    Shares {
        usual: Share::new(old.usual),
        loads: old.loads,
        recent_loads: column.recent().len(),
        now: Share::new(ratio(new.rows, column.filled())),
    }
}

/// Whether the new value has about as many rows as the old one might have had.
fn has_its_rows(column: &ColumnPair<'_>, old: &Gone<'_>, new: &Fresh<'_>) -> bool {
    let (rows, filled) = (new.rows as f64, column.filled() as f64);
    let slack = if column.is_young() { YOUNG_SHARE_SLACK } else { SHARE_SLACK };
    let error = COUNT_ERRORS * rows.sqrt();
    rows + error >= old.range.0 * filled / slack && rows - error <= old.range.1 * filled * slack
}

/// For each new and old code, how much likelier the new one's rows are among the old one's than
/// among all rows, to go by the other columns of the sample.
fn kinship(column: &ColumnPair<'_>, gone: &[&Gone<'_>], fresh: &[&Fresh<'_>]) -> Vec<Vec<f64>> {
    let mut kinship = vec![vec![0.0; gone.len()]; fresh.len()];
    let table = column.load.table();
    let has_rivals = gone.len() * fresh.len() > 1;
    let Some(ours) = table.cells(column.original_name).filter(|_| !column.is_new_rows && has_rivals) else {
        return kinship;
    };
    let new_of_row = ours.map(|text| fresh.iter().position(|new| new.text == text));
    let others = column.load.reference.learned.columns.iter().filter(|other| {
        other.name != column.original_name && matches!(other.role, Role::Code | Role::Entity | Role::Measure)
    });
    // Counts have one place for each old code, and a last place for all rows.
    let all = gone.len();
    for other in others.take(MOST_KINSHIP_COLUMNS) {
        let Some(cells) = table.cells(&other.name) else { continue };
        let (mut seen_with, mut rows_of): (HashMap<&str, Vec<f64>>, _) = (HashMap::new(), vec![0.0; all + 1]);
        for earlier in latest(&column.past, KINSHIP_LOADS).iter().map(|past| past.table()) {
            let Some((codes, theirs)) = earlier.cells(column.original_name).zip(earlier.cells(&other.name)) else {
                continue;
            };
            let old_of_row = codes.map(|text| gone.iter().position(|old| old.text == text));
            for (old, text) in old_of_row.into_iter().zip(theirs.iter()) {
                let counts = seen_with.entry(text).or_insert_with(|| vec![0.0; all + 1]);
                for at in old.into_iter().chain([all]) {
                    counts[at] += 1.0;
                    rows_of[at] += 1.0;
                }
            }
        }
        for (new, counts) in
            new_of_row.iter().zip(cells.iter()).filter_map(|(new, text)| Some(((*new)?, seen_with.get(text)?)))
        {
            let overall = counts[all] / rows_of[all];
            for old in (0..gone.len()).filter(|&old| rows_of[old] > 0.0) {
                kinship[new][old] += (KINSHIP_FLOOR + KINSHIP_WEIGHT * counts[old] / rows_of[old] / overall).ln();
            }
        }
    }
    // Rows of one code are not independent, so their evidence grows only with the root of their number.
    for (scores, new) in kinship.iter_mut().zip(0..) {
        let rows = new_of_row.iter().filter(|of| **of == Some(new)).count().max(1) as f64;
        scores.iter_mut().for_each(|score| *score /= rows.sqrt());
    }
    kinship
}

/// How well two codes go together, by their kinship, their shares and their spelling. Higher is better.
fn score(column: &ColumnPair<'_>, old: &Gone<'_>, new: &Fresh<'_>, kinship: f64) -> f64 {
    let (rows, expected) = (new.rows as f64, old.usual * column.filled() as f64);
    let daily_deviation = (old.range.1 - old.range.0) / old.usual / DEVIATIONS_IN_RANGE;
    let spread = (LEAST_SHARE_VARIANCE + 1.0 / rows + daily_deviation.powi(2)).sqrt();
    let misfit = (((rows / expected).ln() / spread).powi(2) / 2.0).min(MOST_MISFIT_COST);
    let likeness = strsim::normalized_levenshtein(&bare(old.text), &bare(new.text));
    let surprise = -old.chance.max(CERTAIN_ABSENCE_CHANCE).ln();
    kinship - misfit + SPELLING_WEIGHT * likeness + surprise / SURPRISE_DIVISOR
}

/// All that is known when one column's codes are paired.
struct Pairing<'p, 'a> {
    column: &'p ColumnPair<'p>,
    roster: &'p Roster<'a>,
    testimonies: &'p [Testimony<'p>],
    /// Nearly every row has a new value, and the regular values are gone.
    is_wholesale: bool,
}

impl<'p, 'a> Pairing<'p, 'a> {
    fn new(column: &'p ColumnPair<'p>, roster: &'p Roster<'a>, testimonies: &'p [Testimony<'p>]) -> Self {
        let new_share: f64 = roster.fresh.iter().map(|new| ratio(new.rows, column.filled())).sum();
        let missed = roster.gone.iter().filter(|old| old.chance < UNUSUAL_ABSENCE_CHANCE);
        let is_wholesale = new_share > WHOLESALE_NEW_SHARE
            && (column.role != Role::Measure || roster.turnover.is_closed())
            && missed.map(|old| old.usual).sum::<f64>() > WHOLESALE_MISSED_SHARE;
        Self { column, roster, testimonies, is_wholesale }
    }

    fn across_loads(&self) -> impl Iterator<Item = &'p Testimony<'p>> {
        self.testimonies.iter().filter(|testimony| testimony.is_across_loads)
    }

    /// Whether an old value was expected in this load, so that something may have replaced it.
    fn is_regular(&self, old: &Gone<'_>) -> bool {
        // Among things that come and go, only one that has never been missing is missed.
        let is_missed = old.is_unfailing || self.roster.turnover.values.len() <= SHORT_LIST;
        self.roster.is_census || self.is_wholesale || (old.chance <= REGULAR_ABSENCE_CHANCE && is_missed)
    }

    /// The missing value that a witness knows the new one's rows by, with the evidence.
    fn witnessed(&self, new: &Fresh<'_>) -> Option<(&'p Gone<'a>, Proof)> {
        let Self { column, roster, .. } = *self;
        self.across_loads().find_map(|testimony| {
            let vote = testimony.origin_of(new.text).filter(|vote| {
                vote.is_clear()
                    && (vote.rows >= FEWEST_WITNESSED_ROWS || roster.is_census)
                    && (column.role != Role::Measure || new.chance < WITNESSED_NUMBER_CHANCE)
            })?;
            let old = roster.gone.iter().find(|old| old.text == vote.value && self.is_regular(old))?;
            let fate = testimony.fate_of(old.text).filter(|fate| fate.value == new.text).unwrap_or(vote);
            let rows = testimony.rows_whose(fate.rows, fate.of);
            Some((old, Proof::Witness { shares: shares(column, old, new), rows, is_key: testimony.is_key }))
        })
    }

    /// The pair that a witness proves for a new value, or else its spelling.
    fn proven(&self, new: &Fresh<'a>) -> Option<Pair<'a>> {
        let Self { column, roster, .. } = *self;
        if !(roster.is_census || self.is_wholesale || new.rows >= FEWEST_NEW_ROWS || column.role == Role::Code) {
            return None;
        }
        let is_respelled = |old: &&Gone<'_>| {
            bare(old.text) == bare(new.text) && !bare(new.text).is_empty() && !column.expected.is_numeric()
        };
        let is_established = |old: &&Gone<'_>| {
            self.is_regular(old)
                || (column.role == Role::Code && ESTABLISHED_LOADS.is_exceeded(old.loads, column.recent().len()))
        };
        let respelled = roster.gone.iter().filter(is_respelled).find(is_established);
        let (old, proof) =
            self.witnessed(new).or_else(|| respelled.map(|old| (old, Proof::Shares(shares(column, old, new)))))?;
        Some(Pair { from: old.text, to: new.text, proof, is_respelling: is_respelled(&old), chance: 0.0 })
    }

    /// The new values that the `proven` pairs leave over, and that may be paired by their shares.
    fn unexplained(&self, proven: &[Pair<'_>]) -> Vec<&'p Fresh<'a>> {
        let Self { column, roster, .. } = *self;
        // Where a witness knows what a new value was, no guess from shares may say otherwise.
        let is_witnessed = |new: &Fresh<'_>| {
            let mut votes = self.across_loads().filter_map(|testimony| testimony.origin_of(new.text));
            column.role != Role::Measure
                && !column.is_young()
                && votes.any(|vote| vote.is_clear() && vote.rows >= FEWEST_WITNESSED_ROWS)
        };
        // Where a list is being respelled, a known value in the new spelling has not replaced another one.
        let spellings: HashSet<String> = if proven.iter().filter(|pair| pair.is_respelling).count() < FEWEST_RESPELLINGS
        {
            HashSet::new()
        } else {
            roster.turnover.values.keys().map(|known| bare(known)).collect()
        };
        let is_respelled_throughout = self.is_wholesale
            && spellings.len() > SHORT_LIST
            && RESPELLED_THROUGHOUT.is_exceeded(proven.len(), roster.fresh.len());
        let is_unpaired = |new: &&Fresh<'_>| proven.iter().all(|pair| pair.to != new.text) && !is_witnessed(new);
        let is_stranger = |new: &&Fresh<'_>| {
            spellings.is_empty() || !(is_respelled_throughout || spellings.contains(&bare(new.text)))
        };
        roster.fresh.iter().filter(is_unpaired).filter(is_stranger).collect()
    }

    /// The chance that one value went as the other came by coincidence, if that is small and the shares fit.
    fn chance_as_recode(&self, old: &Gone<'_>, new: &Fresh<'_>, is_new_entity: bool) -> Option<f64> {
        let Self { column, roster, is_wholesale, .. } = *self;
        // Where stages follow one another a newcomer is no surprise, so the absence has to speak for itself.
        let chance = old.chance_in_clusters
            * if column.has_life_cycle() && !new.is_alien { 1.0 } else { new.chance }
            * if new.is_alien { ALIEN_PAIR_FACTOR } else { 1.0 }
            * if is_new_entity { NEW_ENTITY_FACTOR } else { 1.0 };
        let is_exact = roster.is_census
            && (old.usual * column.filled() as f64 - new.rows as f64).abs() <= CENSUS_COUNT_TOLERANCE * new.rows as f64;
        // A young history does not know a long list's rare values, and among many of those some pair fits by luck.
        let tries =
            if column.is_young() && !is_wholesale { roster.gone.len().min(roster.fresh.len()).pow(2) } else { 1 };
        let limit = if column.role == Role::Measure { NUMBER_PAIR_CHANCE } else { CODE_PAIR_CHANCE } / tries as f64;
        let is_unlikely = chance < limit || (is_wholesale && old.chance < WHOLESALE_ABSENCE_CHANCE);
        let is_successor = column.may_leave(&roster.turnover, old.text, old.usual)
            && !new.is_alien
            && (!is_wholesale || column.has_life_cycle());
        let is_recode = has_its_rows(column, old, new)
            && (is_exact || (new.rows >= FEWEST_NEW_ROWS && !is_successor && is_unlikely));
        is_recode.then_some(if is_exact { 0.0 } else { chance * tries as f64 })
    }
}

/// The recodes among the roster's values. `is_new_entity` tells the new values whose witnesses are new as well.
pub fn pairs<'a>(
    column: &ColumnPair<'_>,
    roster: &Roster<'a>,
    testimonies: &[Testimony<'_>],
    is_new_entity: impl Fn(&str) -> bool,
) -> Vec<Pair<'a>> {
    let pairing = Pairing::new(column, roster, testimonies);
    let mut pairs: Vec<Pair<'a>> = roster.fresh.iter().filter_map(|new| pairing.proven(new)).collect();

    let is_unpaired = |old: &&Gone<'_>| pairing.is_regular(old) && pairs.iter().all(|pair| pair.from != old.text);
    let gone: Vec<&Gone<'a>> = roster.gone.iter().filter(is_unpaired).collect();
    let fresh = pairing.unexplained(&pairs);
    let is_new_entity: Vec<bool> = fresh.iter().map(|new| !gone.is_empty() && is_new_entity(new.text)).collect();
    // A candidate is a score, a position in `fresh`, a position in `gone` and a chance.
    let mut candidates: Vec<(f64, usize, usize, f64)> = (0..fresh.len())
        .flat_map(|new| (0..gone.len()).map(move |old| (new, old)))
        .filter_map(|(new, old)| {
            Some((0.0, new, old, pairing.chance_as_recode(gone[old], fresh[new], is_new_entity[new])?))
        })
        .collect();
    if candidates.len() > 1 {
        let kinship = kinship(column, &gone, &fresh);
        for (merit, new, old, _) in &mut candidates {
            *merit = score(column, gone[*old], fresh[*new], kinship[*new][*old]);
        }
        // The largest new code chooses first, since most is known about it.
        candidates.sort_by(|a, b| a.1.cmp(&b.1).then(b.0.total_cmp(&a.0)));
    }
    for (_, new, old, chance) in candidates {
        let (old, new) = (gone[old], fresh[new]);
        if pairs.iter().all(|pair| pair.from != old.text && pair.to != new.text) {
            pairs.push(Pair {
                from: old.text,
                to: new.text,
                proof: Proof::Shares(shares(column, old, new)),
                is_respelling: false,
                chance,
            });
        }
    }
    // Recodes that come together are one act, which all of them prove.
    let joint_chance: f64 = pairs.iter().map(|pair| pair.chance.min(1.0)).product();
    pairs.iter_mut().for_each(|pair| pair.chance = joint_chance);
    pairs
}
