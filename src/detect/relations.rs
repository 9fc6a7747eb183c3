//! Relations between columns that held in every approved load and no longer do.
//! Where one factor or one swap makes them hold again, that is the finding.

use super::{
    pair::{ColumnPair, LoadPair, restarts_history},
    scale::{self, Line},
    swap::{columns_swapped, could_have_traded},
};
use crate::{
    model::{
        Finding, Kind,
        wording::{count, percent},
    },
    reference::{Relation, Renames, Table, Trial},
    sketch::stats::share,
};

pub struct Tried<'a> {
    relation: &'a Relation,
    trial: Trial,
}

impl Tried<'_> {
    fn is_broken(&self) -> bool {
        let is_equation = !matches!(self.relation, Relation::Fixes { .. } | Relation::Order { .. });
        self.trial.broken >= 5 && share(self.trial.broken, self.trial.rows) >= if is_equation { 0.05 } else { 0.15 }
    }
}

/// The learned relations that no review has outdated, each tried on this load.
pub fn tried<'a>(scene: &LoadPair<'a>) -> Vec<Tried<'a>> {
    let reference = scene.reference;
    let is_outdated = |relation: &Relation| {
        reference.settled().any(|mark| match mark.finding.kind {
            Kind::RelationBroken => mark.finding.rule.as_deref() == Some(&relation.to_string()),
            Kind::NullRate | Kind::LevelShifted | Kind::SharesShifted => false,
            kind => {
                mark.holds
                    && restarts_history(kind)
                    && relation
                        .columns()
                        .iter()
                        .any(|column| mark.original_names.iter().any(|original_name| original_name == column))
            }
        })
    };
    // One load may show a relation by chance. An equation that holds to the cent is no chance.
    let is_proven = |relation: &Relation| reference.learned.loads >= 3 || !matches!(relation, Relation::Fixes { .. });
    let standing = reference.learned.relations.iter().filter(|relation| is_proven(relation) && !is_outdated(relation));
    standing.filter_map(|relation| Some(Tried { relation, trial: relation.trial(scene.table())? })).collect()
}

fn view_of<'a, 'b>(views: &'a [ColumnPair<'b>], original_name: &str) -> Option<&'a ColumnPair<'b>> {
    views.iter().find(|view| view.original_name == original_name)
}

/// Two columns whose trading back mends a broken relation and breaks no other.
pub fn swap(scene: &LoadPair<'_>, views: &[ColumnPair<'_>], tried: &[Tried<'_>]) -> Option<Finding> {
    let worst = tried.iter().filter(|tried| tried.is_broken() && tried.trial.broken * 3 > tried.trial.rows);
    let mut suspects: Vec<&str> = worst.flat_map(|tried| tried.relation.columns()).collect();
    suspects.sort_unstable();
    suspects.dedup();
    let pairs = views.iter().enumerate().flat_map(|(at, a)| views[at + 1..].iter().map(move |b| (a, b)));
    let mut pairs = pairs
        .filter(|(a, b)| {
            suspects.contains(&a.original_name) && suspects.contains(&b.original_name) && a.expected == b.expected
        })
        .take(100);
    pairs.find_map(|(a, b)| {
        let mut renames = Renames::default();
        for view in views {
            renames.set(
                view.name,
                if view.original_name == a.original_name {
                    b.original_name
                } else if view.original_name == b.original_name {
                    a.original_name
                } else {
                    view.original_name
                },
            );
        }
        let touched = || {
            tried.iter().filter(|tried| {
                tried
                    .relation
                    .columns()
                    .iter()
                    .any(|&original_name| original_name == a.original_name || original_name == b.original_name)
            })
        };
        let is_mended = |tried: &Tried<'_>| {
            tried
                .relation
                .trial(Table { profile: scene.now, renames: &renames })
                .is_some_and(|t| t.broken * 20 <= t.rows)
        };
        let broken = touched().find(|tried| tried.is_broken())?;
        let (rows, of) = (count(broken.trial.broken as u64), count(broken.trial.rows as u64));
        let evidence = format!(
            "{rows} of {of} sampled rows break \"{}\", which holds again once they are traded back",
            broken.relation
        );
        (touched().all(is_mended) && could_have_traded(a, b)).then(|| columns_swapped(a, b, &evidence))
    })
}

/// The one column whose rescaling explains the broken equations.
pub fn rescaled(scene: &LoadPair<'_>, views: &[ColumnPair<'_>], tried: &[Tried<'_>]) -> Option<Finding> {
    let is_equation = |tried: &&Tried<'_>| {
        matches!(tried.relation, Relation::Sum { .. } | Relation::Product { .. } | Relation::Ratio { .. })
    };
    let broken: Vec<&Tried<'_>> = tried.iter().filter(is_equation).filter(|tried| tried.is_broken()).collect();
    let intact = || tried.iter().filter(is_equation).filter(|tried| tried.trial.holds() && tried.trial.rows >= 5);
    // A sum pins the factor down best, and a ratio worst.
    let first = broken.iter().max_by_key(|tried| tried.relation.columns().len())?;
    let rows = first.relation.rows(scene.table())?;
    let suspects = first.relation.columns().into_iter().enumerate().filter(|(_, original_name)| {
        broken.iter().all(|tried| tried.relation.columns().contains(original_name))
            && intact().all(|tried| !tried.relation.columns().contains(original_name))
    });
    let explained = suspects.filter_map(|(at, original_name)| {
        let view = view_of(views, original_name)?;
        let pairs: Vec<(f64, f64)> = rows
            .iter()
            .map(|row| (first.relation.implied(row, at), row[at]))
            .filter(|pair| pair.0.is_finite())
            .collect();
        let (line, fitting) = Line::through(&pairs, 0.02).filter(|(_, fitting)| fitting * 10 >= pairs.len() * 8)?;
        let evidence = format!(
            "that mends \"{}\" in {} of {} sampled rows",
            first.relation,
            count(fitting as u64),
            count(pairs.len() as u64)
        );
        Some((scale::support(view, line) + if at == 0 { 0.8 } else { 0.0 }, scale::finding(view, line, &evidence)))
    });
    explained.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// What is still broken and not put down to any column in `explained`.
pub fn broken(views: &[ColumnPair<'_>], tried: &[Tried<'_>], explained: &[&str]) -> Vec<Finding> {
    let mut found: Vec<Finding> = Vec::new();
    for Tried { relation, trial } in tried.iter().filter(|tried| {
        tried.is_broken()
            && views
                .iter()
                .all(|view| view.load.reference.learned.loads >= 3 || !matches!(tried.relation, Relation::Order { .. }))
    }) {
        let Some(members) = relation
            .columns()
            .into_iter()
            .map(|original_name| view_of(views, original_name))
            .collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        if members.iter().any(|view| {
            explained.contains(&view.name) || found.iter().any(|known| known.columns().any(|name| name == view.name))
        }) {
            continue;
        }
        let (rows, of, part) = (count(trial.broken as u64), count(trial.rows as u64), share(trial.broken, trial.rows));
        let message = format!(
            "\"{relation}\" held in every approved load, and {rows} of {of} sampled rows ({}) break it",
            percent(part)
        );
        let finding =
            members[0].finding(Kind::RelationBroken, message).on_rows((part * members[0].now.rows() as f64) as u64);
        let related = members[1..].iter().map(|view| view.name.to_owned()).collect();
        found.push(Finding { related, rule: Some(relation.to_string()), ..finding });
    }
    found
}
