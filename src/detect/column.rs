//! All detectors of one column, folded so that one cause gives one finding.

use super::{clock, codes, format, nulls, observation, pair::ColumnPair, placeholder, scale, swap, types};
use crate::model::{ColumnType, Finding, Kind, Role, Severity, Skipped, wording::counted};

/// What became of the filled cells. The first explanation that fits hides those that follow from it.
fn of_values(view: &ColumnPair<'_>, has_new_nulls: bool, skipped: &mut Vec<Skipped>) -> Vec<Finding> {
    let misfit = types::detect(view);
    if let Some(changed) = misfit.as_ref().filter(|finding| finding.kind == Kind::TypeChanged) {
        return with_new_type(view, changed);
    }
    if let Some(cut) = format::truncation(view) {
        return vec![cut];
    }
    let respelled = format::detect(view);
    let is_padding = |finding: &Finding| [&finding.from, &finding.to].iter().any(|form| form.as_deref() == Some("09"));
    if let Some(respelled) =
        respelled.as_ref().filter(|finding| view.expected != ColumnType::String || is_padding(finding))
    {
        // Every new format of a code list is a set of recodes too; a stand-in such as 00000 is neither.
        return vec![
            placeholder::detect(view)
                .filter(|stand_in| stand_in.rows >= respelled.rows && respelled.rows.is_some())
                .unwrap_or_else(|| respelled.clone()),
        ];
    }
    if let Some(found) = scale::detect(view).or_else(|| clock::shift(view)).or_else(|| swap::codes(view)) {
        return [found].into_iter().chain(misfit).collect();
    }

    let codes = codes::detect(view);
    if codes.unjudged > 0 {
        let values = counted(codes.unjudged, "new value");
        skipped.push(Skipped::new(
            Some(view.name),
            format!("{values} on too few rows to tell from this column's usual newcomers"),
        ));
    }
    if let Some(stand_in) = placeholder::detect(view) {
        let lost_codes =
            codes.recoded.len() + codes.others.iter().filter(|finding| finding.kind == Kind::CategoryVanished).count();
        let is_one_code = view.role != Role::Measure
            && lost_codes == 1
            && codes.recoded.first().is_some_and(|recode| recode.to == stand_in.to);
        return if is_one_code { codes.recoded } else { vec![stand_in] };
    }
    match respelled {
        Some(respelled) if codes.recoded.is_empty() || codes.is_long_list_respelled => {
            vec![respelled]
        }
        _ => {
            let is_explained = |finding: &Finding| match finding.kind {
                Kind::CategoryVanished => has_new_nulls || misfit.is_some(),
                _ => misfit.is_some(),
            };
            let others = codes.others.into_iter().filter(|finding| !is_explained(finding)).collect::<Vec<_>>();
            let misfit = misfit.filter(|_| codes.recoded.is_empty());
            codes.recoded.into_iter().chain(others).chain(misfit).collect()
        }
    }
}

/// Cents that became dollars are a change of scale, and `1` that became `A` is a recode as well.
fn with_new_type(view: &ColumnPair<'_>, changed: &Finding) -> Vec<Finding> {
    if let Some(rescaled) = scale::detect(view) {
        return vec![rescaled];
    }
    // `42 years`, `#42` and `0042` are the old values in a new dress, whichever way their shares would pair them.
    let is_dressed_up = |text: &str| {
        let inner = text.trim_matches(|c: char| !c.is_ascii_digit()).replace(',', "");
        inner.parse().is_ok_and(|number| view.recent().iter().any(|seen| seen.column.count_of_number(number) > 0))
    };
    let dressed_up: u64 = view.now.values.iter().filter(|value| is_dressed_up(value.0)).map(|value| value.1).sum();
    let is_other_code = |recode: &Finding| {
        let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
        recode.from.iter().zip(&recode.to).all(|(from, to)| {
            !(from.contains(to.as_str()) && digits(from).trim_start_matches('0') == digits(to).trim_start_matches('0'))
        })
    };
    let is_possible = view.expected != ColumnType::Boolean && dressed_up * 10 < view.now.values.total() * 8;
    let recodes = if is_possible { codes::detect(view).recoded } else { Vec::new() };
    let is_recoded = recodes.iter().filter(|recode| is_other_code(recode)).count() * 2 > recodes.len();
    [changed.clone()].into_iter().chain(recodes.into_iter().filter(|_| is_recoded)).collect()
}

fn of_view(view: &ColumnPair<'_>, skipped: &mut Vec<Skipped>) -> Vec<Finding> {
    let nulls = nulls::detect(view);
    let has_values = view.filled() > 0 && view.expected != ColumnType::Empty;
    let mut found = if has_values { of_values(view, nulls.is_some(), skipped) } else { Vec::new() };
    // Nulls that were filled with a default, or spelled out, are that finding's doing.
    let is_explained = |nulls: &Finding| nulls.direction == Some(crate::model::Direction::Down) && !found.is_empty();
    found.extend(nulls.filter(|nulls| !is_explained(nulls)).into_iter().collect::<Vec<_>>());
    if found.is_empty() && has_values {
        found.extend(observation::detect(view));
    }
    found
}

/// In a cumulative export old rows hide what happens to new ones, so those are judged apart too.
pub fn detect(view: &ColumnPair<'_>, skipped: &mut Vec<Skipped>) -> Vec<Finding> {
    if view.past.is_empty() {
        return Vec::new();
    }
    let mut found = of_view(view, skipped);
    if let Some(gains) = view.gains().filter(|_| found.iter().all(|finding| finding.severity < Severity::Stop)) {
        let mut on_new_rows = of_view(&gains, &mut Vec::new());
        // Whether a code is new is a fact about the whole export, and few new rows make a noisy mix.
        on_new_rows.retain(|finding| finding.kind != Kind::CategoryAppeared && finding.severity > Severity::Info);
        let is_cause = |finding: &Finding| finding.severity == Severity::Stop;
        found.retain(|whole| {
            whole.severity > Severity::Info
                && !on_new_rows.iter().any(|new| {
                    new.kind == whole.kind
                        || (is_cause(new) && (new.to == whole.to || new.kind != Kind::CategoryRecoded))
                })
                || on_new_rows.is_empty()
        });
        found.extend(on_new_rows);
    }
    found
}
