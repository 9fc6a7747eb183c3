//! Reports that have no rows, and so show no layout.

use super::{cut::lines, row::Row, usual::leading_letters, words};

/// A header record, the names, a ruler and a trailer or two are all that an empty report has.
const MOST_LINES: usize = 8;
/// Nor is it longer than this.
const MOST_BYTES: usize = 64 << 10;

/// The closing lines of a whole text that says it has no rows, and whether they are trailer records.
/// `usual_names` are the columns of the feed's earlier loads.
pub fn closing_of_empty_report(text: &[u8], usual_names: &[String]) -> Option<(Vec<Row>, bool)> {
    let filled = lines(text).map(|line| line.text.trim()).filter(|line| !line.is_empty());
    let filled: Vec<&str> = filled.take(if text.len() > MOST_BYTES { 0 } else { MOST_LINES + 1 }).collect();
    let has_type = |line: &str, is_type: fn(&str) -> bool| {
        let letters = leading_letters(line.trim_start_matches('"'));
        is_type(letters) && !letters.contains(char::is_lowercase) && line.contains(char::is_numeric)
    };
    let is_trailer = |line: &&str| has_type(line, words::is_trailer_type);
    let says_so = |line: &&str| {
        ["no rows", "empty set", "no data found"].iter().any(|start| line.to_lowercase().starts_with(start))
    };
    let is_heading = |line: &&str| {
        let names = usual_names.iter().flat_map(|name| name.split_whitespace());
        has_type(line, words::is_header_type) || words::is_ruler(line.as_bytes()) || line.split_whitespace().eq(names)
    };
    let (headings, closing) = filled.split_at(filled.iter().take_while(|line| is_heading(line)).count());
    let has_trailer = !headings.is_empty() && closing.iter().all(is_trailer);
    let cells = |line: &&str| line.split([',', ';', '|', '\t']).map(|cell| cell.trim_matches('"').to_owned()).collect();
    (filled.len() <= MOST_LINES && !closing.is_empty() && (has_trailer || closing.iter().all(says_so)))
        .then(|| (closing.iter().map(|line| Row { cells: cells(line), ..Row::default() }).collect(), has_trailer))
}
