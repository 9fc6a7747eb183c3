//! Picking out the numbers that may be counts or sums, from the lines around a table and from a manifest.
//!
//! A number is kept in each way that it can be read. Approval finds out which reading agrees with the rows.

use std::sync::LazyLock;

use hashbrown::HashMap;
use regex::Regex;

use crate::{
    model::wording::{among, name_words},
    profile::{Decimal, Exact, Figure, Place, personal},
    sketch,
};

/// This bounds what a profile keeps. A totals row under a hundred columns stays below it.
const MOST_FIGURES: usize = 600;
/// Fields of fixed width that touch make a run of about this many digits.
const GLUED_DIGITS: std::ops::RangeInclusive<usize> = 8..=40;
/// No file has lost so many rows for each that is left, without its size saying so too.
const FAR_ABOVE: u64 = 100;
const TOTAL_WORDS: &str = "count cnt total totals subtotal grand sum summe gesamt gesamtsumme anzahl totale totaal totaux \
    row rows record records rec recs lines items entries ntries txs transactions bytes hash \
    control ctrl ctl amount debit debits credit credits net balance rowcount recordcount totalrows totalrecords totalcount";
const RECORD_TYPES: &str = "h hd hdr head header fh t tr tl trl tlr trlr trail trailer ftr foot footer ft ff rf sf sc rc bt \
    eof end z zz zzz tot";

/// Numbers between commas, and numbers that may hold commas.
static NUMBERS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"-?[0-9]+(\.[0-9]+)?", r"-?[0-9]([0-9.,']*[0-9])?"].map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

pub fn names_a_total(label: &str) -> bool {
    name_words(label).iter().any(|word| among(word, TOTAL_WORDS))
}

/// The figures of one place, while they are gathered.
pub struct Figures {
    place: Place,
    figures: Vec<Figure>,
    /// For each slot, how often it has turned up and where the sum of its figures stands.
    seen: HashMap<u32, (u32, usize)>,
}

impl Figures {
    pub fn at(place: Place) -> Self {
        Self { place, figures: Vec::new(), seen: HashMap::new() }
    }

    /// A label that recurs, as on a manifest's line for each file, gives each figure and also their sum.
    fn push(&mut self, slot: &str, value: Exact, is_named: bool, is_fragment: bool) {
        let hashed = |text: &str| sketch::hash(text.as_bytes()) as u32;
        let figure =
            Figure { place: self.place, slot: hashed(slot), value, in_every_file: None, is_named, is_fragment };
        let has_room = self.figures.len() < MOST_FIGURES;
        match self.seen.get_mut(&figure.slot) {
            Some((times, sum)) => {
                let sum = &mut self.figures[*sum].value;
                (*times, *sum) = (*times + 1, sum.checked_add(figure.value).unwrap_or_default());
            }
            None if has_room => {
                self.seen.insert(figure.slot, (1, self.figures.len()));
                self.figures.push(figure);
            }
            None => return,
        }
        if has_room && !is_fragment {
            self.figures.push(Figure { slot: hashed(&format!("{slot} {}", self.seen[&figure.slot].0)), ..figure });
        }
    }

    /// Adds a text that is one number, and says whether it is.
    pub fn number(&mut self, slot: &str, text: &str, is_named: bool) -> bool {
        let readings = [Decimal::Point, Decimal::Comma].map(|decimal| Some((decimal, Exact::parse(text, decimal)?)));
        for (decimal, value) in readings.into_iter().flatten().filter(|_| personal::mask(text, true).is_none()) {
            self.push(&format!("{slot} {decimal:?}"), value, is_named, false);
        }
        readings.iter().any(Option::is_some)
    }

    /// Adds the numbers in a text that has words too.
    fn numbers_in(&mut self, slot: &str, text: &str, is_named: bool) {
        for (kind, pattern) in NUMBERS.iter().enumerate() {
            for (at, found) in pattern.find_iter(text).take(MOST_FIGURES).enumerate() {
                self.number(&format!("{slot} {kind} {at}"), found.as_str(), is_named);
            }
        }
    }

    fn fragments_in(&mut self, slot: &str, text: &str) {
        let runs = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).enumerate();
        for (at, run) in runs.filter(|(_, run)| GLUED_DIGITS.contains(&run.len()) && run.contains("00")) {
            let starts = (2..run.len()).map(|length| (format!("{slot} {at} first {length}"), &run[..length]));
            let ends = (2..run.len()).map(|length| (format!("{slot} {at} last {length}"), &run[run.len() - length..]));
            for (slot, digits) in starts.chain(ends).filter(|(_, digits)| digits.starts_with('0')) {
                Exact::parse(digits, Decimal::Point).into_iter().for_each(|value| self.push(&slot, value, false, true));
            }
        }
    }

    pub fn finish(self) -> Vec<Figure> {
        self.figures
    }
}

/// The figures in the titles or the closing lines of a table. A line that has a label, and none of a count or a sum,
/// is passed over, since its numbers may be an account's or a person's. So is a whole number in a title that is far above `rows`.
pub fn of_lines<'a>(place: Place, lines: impl DoubleEndedIterator<Item = &'a [String]>, rows: u64) -> Vec<Figure> {
    let mut figures = Figures::at(place);
    // The grand total stands last, under any number of subtotals.
    for cells in lines.rev() {
        let line = cells.join(" ");
        let label = name_words(&line).into_iter().next().unwrap_or_default();
        let is_record = among(&label, RECORD_TYPES);
        let is_named = names_a_total(&line) || (is_record && place == Place::Below);
        let is_marked =
            cells.first().is_some_and(|first| first.trim().len() <= 3 && !first.contains(char::is_lowercase));
        if !(is_named || is_record || (place == Place::Below && (label.is_empty() || is_marked))) {
            continue;
        }
        // One row is a `row`, and two are `rows`.
        let label = label.trim_end_matches('s');
        for (at, cell) in cells.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let slot = format!("{label} {at}");
            let is_no_count = |word: &str| word.parse::<u64>().is_ok_and(|number| number / FAR_ABOVE > rows);
            if place == Place::Above && cell.split(|c: char| !c.is_ascii_digit() && c != '.').any(is_no_count) {
                continue;
            }
            if !figures.number(&slot, cell, is_named) && (cell.contains("00") || personal::mask(cell, false).is_none())
            {
                figures.numbers_in(&slot, cell, is_named);
            }
            if place == Place::Below && cells.iter().filter(|cell| !cell.is_empty()).count() == 1 {
                figures.fragments_in(&slot, cell);
            }
        }
    }
    figures.finish()
}

/// The figures in a manifest of any syntax. Each goes by the word before it, which is its key where there are keys.
pub fn of_manifest(text: &str) -> Vec<Figure> {
    let mut figures = Figures::at(Place::Manifest);
    for line in text.lines() {
        let (mut key, mut at) = ("", 0);
        for token in line.split(|c: char| c.is_whitespace() || "|;=:\"{}[]<>()".contains(c)) {
            // A comma may part fields, or be part of a number.
            let is_numbers = token.contains(char::is_numeric) && !token.contains(char::is_alphabetic);
            if is_numbers {
                figures.number(&format!("{key} {at} whole"), token.trim_matches(','), true);
            }
            for field in token.split(',').filter(|field| !field.is_empty()) {
                if !field.contains(char::is_numeric) {
                    (key, at) = (field, 0);
                } else {
                    let is_trailer = field.trim_start_matches(char::is_alphabetic).starts_with("00");
                    let digits = if is_trailer { field.trim_start_matches(char::is_alphabetic) } else { field };
                    figures.number(&format!("{key} {at}"), digits, true);
                    at += 1;
                }
            }
        }
    }
    figures.finish()
}
