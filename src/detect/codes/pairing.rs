//! Which new code took the place of which old one.

use hashbrown::{HashMap, HashSet};

use super::roster::{Fresh, Gone, Roster};
use crate::{
    detect::{pair::ColumnPair, witness::Testimony},
    model::{
        Role,
        wording::{bare, counted, percent, value},
    },
    sketch::stats::{latest, ratio},
};

pub struct Pair<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub evidence: String,
    pub is_respelling: bool,
}

fn by_shares(view: &ColumnPair<'_>, old: &Gone<'_>, new: &Fresh<'_>) -> String {
    let loads = view.series(|_| Some(())).len();
    let presence =
        if old.loads == loads && loads > 1 { format!("all {loads} loads") } else { counted(old.loads, "load") };
    let (was, is) = (percent(old.usual), percent(ratio(new.rows, view.filled())));
    format!("{} was {was} of rows in {presence} and is gone; {} is new at {is}", value(old.text), value(new.text))
}

/// Whether the new value has about as many rows as the old one might have had.
fn has_its_rows(view: &ColumnPair<'_>, old: &Gone<'_>, new: &Fresh<'_>) -> bool {
    let (rows, filled) = (new.rows as f64, view.filled() as f64);
    let slack = if view.is_young() { 3.0 } else { 2.0 };
    rows + 2.0 * rows.sqrt() >= old.range.0 * filled / slack && rows - 2.0 * rows.sqrt() <= old.range.1 * filled * slack
}

/// For each old and new code, how much likelier the new one's rows are among the old one's than
/// among all rows, to go by every other column of the sample.
fn kinship(view: &ColumnPair<'_>, gone: &[&Gone<'_>], fresh: &[&Fresh<'_>]) -> Vec<Vec<f64>> {
    let mut kinship = vec![vec![0.0; gone.len()]; fresh.len()];
    let table = view.load.table();
    let Some(ours) = table.cells(view.original_name).filter(|_| !view.is_gain && gone.len() * fresh.len() > 1) else {
        return kinship;
    };
    let new_of = ours.map(|text| fresh.iter().position(|new| new.text == text));
    let others = view
        .load
        .reference
        .learned
        .columns
        .iter()
        .filter(|c| c.name != view.original_name && matches!(c.role, Role::Code | Role::Entity | Role::Measure));
    for other in others.take(40) {
        let Some(cells) = table.cells(&other.name) else { continue };
        let (mut seen_with, mut rows_of): (HashMap<&str, Vec<f64>>, _) = (HashMap::new(), vec![0.0; gone.len() + 1]);
        for earlier in latest(&view.past, 4).iter().map(|seen| seen.table()) {
            let Some((codes, theirs)) = earlier.cells(view.original_name).zip(earlier.cells(&other.name)) else {
                continue;
            };
            for (old, text) in
                codes.map(|text| gone.iter().position(|old| old.text == text)).into_iter().zip(theirs.iter())
            {
                let counts = seen_with.entry(text).or_insert_with(|| vec![0.0; gone.len() + 1]);
                for at in old.into_iter().chain([gone.len()]) {
                    counts[at] += 1.0;
                    rows_of[at] += 1.0;
                }
            }
        }
        for (new, counts) in
            new_of.iter().zip(cells.iter()).filter_map(|(new, text)| Some(((*new)?, seen_with.get(text)?)))
        {
            let overall = counts[gone.len()] / rows_of[gone.len()];
            for old in (0..gone.len()).filter(|&old| rows_of[old] > 0.0) {
                kinship[new][old] += (0.2 + 0.8 * counts[old] / rows_of[old] / overall).ln();
            }
        }
    }
    for (scores, new) in kinship.iter_mut().zip(0..) {
        let rows = new_of.iter().filter(|of| **of == Some(new)).count().max(1) as f64;
        scores.iter_mut().for_each(|score| *score /= rows.sqrt());
    }
    kinship
}

/// `is_new_entity` tells the new values whose witnesses are new as well.
pub fn pairs<'a>(
    view: &ColumnPair<'_>,
    roster: &Roster<'a>,
    testimonies: &[Testimony<'_>],
    is_new_entity: impl Fn(&str) -> bool,
) -> Vec<Pair<'a>> {
    let replaced: f64 = roster.fresh.iter().map(|new| ratio(new.rows, view.filled())).sum();
    let is_wholesale = replaced > 0.9
        && (view.role != Role::Measure || roster.turnover.is_closed())
        && roster.gone.iter().filter(|old| old.chance < 0.05).map(|old| old.usual).sum::<f64>() > 0.3;
    let is_regular = |old: &Gone<'_>| {
        // Among things that come and go, only one that has never been missing is missed.
        let is_missed = old.is_unfailing || roster.turnover.values.len() <= super::SHORT_LIST;
        roster.is_census || is_wholesale || (old.chance <= 0.06 && is_missed)
    };
    let mut pairs: Vec<Pair<'a>> = Vec::new();
    for new in
        roster.fresh.iter().filter(|new| roster.is_census || is_wholesale || new.rows >= 3 || view.role == Role::Code)
    {
        let witnessed = testimonies.iter().filter(|testimony| testimony.is_across_loads).find_map(|testimony| {
            let vote = testimony.origin_of(new.text).filter(|vote| {
                vote.is_clear()
                    && (vote.rows >= 3 || roster.is_census)
                    && (view.role != Role::Measure || new.chance < 0.01)
            })?;
            let old = roster.gone.iter().find(|old| old.text == vote.value && is_regular(old))?;
            let fate = testimony.fate_of(old.text).filter(|fate| fate.value == new.text).unwrap_or(vote);
            let proof = format!(
                "{} {} {} now have {}",
                testimony.rows_whose(fate.rows, fate.of),
                if testimony.is_key { "had" } else { "went with" },
                value(old.text),
                value(new.text)
            );
            Some((old, format!("{}; {proof}", by_shares(view, old, new))))
        });
        let is_respelled = |old: &&Gone<'_>| {
            bare(old.text) == bare(new.text) && !bare(new.text).is_empty() && !view.expected.is_numeric()
        };
        let is_established =
            |old: &&Gone<'_>| is_regular(old) || (view.role == Role::Code && old.loads * 2 > view.recent().len());
        let respelled = roster.gone.iter().filter(is_respelled).find(is_established);
        if let Some((old, evidence)) = witnessed.or_else(|| respelled.map(|old| (old, by_shares(view, old, new)))) {
            pairs.push(Pair { from: old.text, to: new.text, evidence, is_respelling: is_respelled(&old) });
        }
    }

    let gone: Vec<&Gone<'a>> =
        roster.gone.iter().filter(|old| is_regular(old) && pairs.iter().all(|pair| pair.from != old.text)).collect();
    // Where a witness knows what a new value was, no guess from shares may say otherwise.
    let is_witnessed = |new: &Fresh<'_>| {
        let votes = testimonies
            .iter()
            .filter(|testimony| testimony.is_across_loads)
            .filter_map(|testimony| testimony.origin_of(new.text));
        view.role != Role::Measure
            && !view.is_young()
            && votes.into_iter().any(|vote| vote.is_clear() && vote.rows >= 3)
    };
    // Nor where a list is being respelled, and the new value is a known one in the new spelling.
    let spellings: HashSet<String> = match pairs.iter().filter(|pair| pair.is_respelling).count() {
        0 | 1 => HashSet::new(),
        _ => roster.turnover.values.keys().map(|known| bare(known)).collect(),
    };
    let is_respelled_throughout =
        is_wholesale && spellings.len() > super::SHORT_LIST && pairs.len() * 2 > roster.fresh.len();
    let is_unpaired = |new: &&Fresh<'_>| pairs.iter().all(|pair| pair.to != new.text) && !is_witnessed(new);
    let is_stranger =
        |new: &&Fresh<'_>| spellings.is_empty() || !(is_respelled_throughout || spellings.contains(&bare(new.text)));
    let fresh: Vec<&Fresh<'a>> = roster.fresh.iter().filter(is_unpaired).filter(is_stranger).collect();
    let is_telling = |old: &Gone<'_>, new: &Fresh<'_>| {
        let chance = old.chance
            * new.chance
            * if new.is_alien { 0.1 } else { 1.0 }
            * if is_new_entity(new.text) { 100.0 } else { 1.0 };
        let is_exact =
            roster.is_census && (old.usual * view.filled() as f64 - new.rows as f64).abs() <= 0.1 * new.rows as f64;
        // A young history does not know a long list's rare values, and among many of those some pair looks telling.
        let tries = if view.is_young() && !is_wholesale { roster.gone.len().min(roster.fresh.len()).pow(2) } else { 1 };
        let limit = if view.role == Role::Measure { 2e-5 } else { 2e-4 } / tries as f64;
        let is_successor = roster.turnover.is_churn(old.usual) && !new.is_alien && !is_wholesale;
        has_its_rows(view, old, new)
            && (is_exact || (new.rows >= 3 && !is_successor && (chance < limit || (is_wholesale && old.chance < 0.2))))
    };
    let mut candidates: Vec<(f64, usize, usize)> = (0..fresh.len())
        .flat_map(|new| (0..gone.len()).map(move |old| (0.0, new, old)))
        .filter(|c| is_telling(gone[c.2], fresh[c.1]))
        .collect();
    if candidates.len() > 1 {
        let kinship = kinship(view, &gone, &fresh);
        for (score, new, old) in &mut candidates {
            let (rows, expected) = (fresh[*new].rows as f64, gone[*old].usual * view.filled() as f64);
            let spread =
                (0.01 + 1.0 / rows + ((gone[*old].range.1 - gone[*old].range.0) / gone[*old].usual / 4.0).powi(2))
                    .sqrt();
            let likeness = strsim::normalized_levenshtein(&bare(gone[*old].text), &bare(fresh[*new].text));
            let surprise = -gone[*old].chance.max(1e-4).ln();
            *score = kinship[*new][*old] - (((rows / expected).ln() / spread).powi(2) / 2.0).min(20.0)
                + 4.0 * likeness
                + surprise / 2.0;
        }
        // The largest new code chooses first, since most is known about it.
        candidates.sort_by(|a, b| a.1.cmp(&b.1).then(b.0.total_cmp(&a.0)));
    }
    for (_, new, old) in candidates {
        let (old, new) = (gone[old], fresh[new]);
        if pairs.iter().all(|pair| pair.from != old.text && pair.to != new.text) {
            pairs.push(Pair {
                from: old.text,
                to: new.text,
                evidence: by_shares(view, old, new),
                is_respelling: false,
            });
        }
    }
    pairs
}
