//! The words and marks by which a report's furniture is known.

use crate::model::wording::{among, name_words};

const TOTALS: &str = "total totals grandtotal subtotal sum summe gesamt gesamtsumme totale totaal totaux totalgeral \
    totalgeneral totalrows totalrecords totalcount rowcount recordcount";
/// A longer label that starts with one of these may be a total's, or a firm's name.
const TOTAL_STARTS: &str = "total totals grand subtotal sum summe gesamt zwischensumme totale totaal totaux carried \
    brought ubertrag count record records number control";
/// A label that ends in one of these is a total's, as `Page total` and `Leeds total` are.
const TOTAL_ENDS: &str = "total totals subtotal summe gesamt";
/// The other words of a label that is surely a total's.
const OF_TOTALS: &str = "of for all the amount amounts net gross row rows lines items value forward page";
const NOTES: &str = "generated exported printed created source end page report confidential copyright note notes \
    rows row records record completion elapsed time continued seite";
const PAGES: &str = "page seite pagina blatt";
/// The types of record that stand before the rows, and of those that close them.
const HEADER_TYPES: &str = "H HD HDR HEAD HEADER FH RH SH BH FHDR BOF 0 00 000 01";
const TRAILER_TYPES: &str = "T TR TL TRL TLR TRLR TRAIL TRAILER FTR FOOT FOOTER FT FF RF SF BT EOF END Z ZZ ZZZ CTL CTRL \
    CONTROL TOT SUM CNT COUNT 9 90 99 999 9999";
/// Of those, the ones that are no country, state or label too.
const SURE_TRAILER_TYPES: &str = "TRL TLR TRLR TRAILER FTR FOOTER EOF";
/// The types of record that hold the column names, and of those that hold a row.
const NAMES_TYPES: &str = "H HD HDR HEAD HEADER CH TH C COL COLS COLUMNS COLHDR F FLD FIELDS I N NAMES";
const ROW_TYPES: &str = "D DT DTL DET DETAIL DATA SB B R ROW REC RECORD L LINE";
/// Units, and the types that some programs print in their place.
const UNITS: &str = "pcs pc pce ea each stk st qty units unit kg g t lb m cm mm km l ml s ms min h hrs days pct percent \
    eur usd gbp chf jpy cad aud text string char varchar name code id date datetime timestamp iso int integer number \
    decimal double bigint boolean";
/// What people write where a value is missing. It is no unit.
const EXCUSES: &str = "tbd tba tbc unknown none pending missing error void free na nan null";

pub fn is_total(label: &str) -> bool {
    among(&name_words(label).concat(), TOTALS)
}

pub fn starts_as_total(label: &str) -> bool {
    is_total(label) || name_words(label).first().is_some_and(|word| among(word, TOTAL_STARTS))
}

/// Such as `Total amount`, `Total for Leeds` or `Page total`, and not `Total Energies`.
pub fn is_worded_as_total(label: &str) -> bool {
    let is_known = |word: &String| [TOTALS, TOTAL_STARTS, OF_TOTALS].iter().any(|words| among(word, words));
    let words = name_words(label);
    let is_plain = words.iter().all(is_known) && (words.len() > 1 || is_total(label));
    let names_a_group = words.len() > 1 && is_total(&words[0]) && words[1] == "for";
    (starts_as_total(label) && (label.contains(':') || is_plain || names_a_group))
        || (words.len() > 1 && among(&words[words.len() - 1], TOTAL_ENDS))
}

/// SAP marks a total with a star for each level.
pub fn is_stars(label: &str) -> bool {
    label.starts_with('*') && (label.trim_matches('*').is_empty() || is_total(label))
}

pub fn is_note(text: &str) -> bool {
    name_words(text).first().is_some_and(|word| among(word, NOTES)) || text.starts_with('#') || text.starts_with("**")
}

/// Such as `(12 rows affected)` or `3 records selected.`
pub fn is_row_count(text: &str) -> bool {
    let after_number = text.trim_start_matches('(').strip_prefix(|c: char| c.is_ascii_digit());
    after_number.is_some_and(|rest| name_words(rest).first().is_some_and(|word| among(word, "row rows record records")))
}

/// Such as `Page 2 of 7`.
pub fn names_a_page(text: &str) -> bool {
    let words = name_words(text);
    words.iter().any(|word| word == "continued" || (among(word, PAGES) && text.contains(char::is_numeric)))
}

pub fn is_header_type(cell: &str) -> bool {
    among(&cell.to_ascii_uppercase(), HEADER_TYPES)
}

pub fn is_trailer_type(cell: &str) -> bool {
    among(&cell.to_ascii_uppercase(), TRAILER_TYPES)
}

pub fn is_sure_trailer_type(cell: &str) -> bool {
    among(&cell.to_ascii_uppercase(), SURE_TRAILER_TYPES)
}

pub fn is_names_type(cell: &str) -> bool {
    among(&cell.to_ascii_uppercase(), NAMES_TYPES)
}

pub fn is_row_type(cell: &str) -> bool {
    among(&cell.to_ascii_uppercase(), ROW_TYPES)
}

/// Such as `[kg]`, `(EUR)`, `%` or a dash, which no value looks like.
pub fn is_written_as_unit(cell: &str) -> bool {
    let is_bracketed = cell.starts_with(['[', '(', '<']) && cell.ends_with([']', ')', '>']);
    is_bracketed || !cell.contains(char::is_alphanumeric) || is_known_unit(cell)
}

/// Such as `pcs` or `[EUR]`, and not a mark such as `..` or `[x]` that stands for a withheld number.
pub fn is_known_unit(cell: &str) -> bool {
    // An RDB file gives each column's width and type, as in `14s`.
    let is_width = cell.strip_suffix(['s', 'd', 'n']).is_some_and(|width| width.parse::<u8>().is_ok());
    is_width || among(&cell.trim_matches(['[', ']', '(', ')']).to_ascii_lowercase(), UNITS)
}

pub fn is_excuse(cell: &str) -> bool {
    cell.starts_with(['#', '?', '-']) || among(&name_words(cell).concat(), EXCUSES)
}

/// A line that starts as comments do in scripts. `#1001` is an order's number.
pub fn is_comment(line: &[u8]) -> bool {
    match line {
        [b'#' | b'%', b' ' | b'\r' | b'\n', ..] | [b'#'] | [b'#', b'#' | b'!', ..] => true,
        [b'/', b'/' | b'*', b' ', ..] | [b'-', b'-', b' ', ..] => !is_ruler(line),
        _ => false,
    }
}

/// A line of dashes or the like, with whatever joins them.
pub fn is_ruler(line: &[u8]) -> bool {
    /// One or two dashes stand for a missing value.
    const SHORTEST_RULE: usize = 3;
    let is_rule = |c: char| matches!(c, '-' | '=' | '_' | '`' | '─' | '━' | '═');
    let is_joint = |c: char| c.is_control() || "+|:,;\" ".contains(c) || ('\u{2500}'..='\u{257f}').contains(&c);
    if line.iter().any(u8::is_ascii_alphanumeric) {
        return false;
    }
    let line = String::from_utf8_lossy(line);
    line.chars().all(|c| is_rule(c) || is_joint(c))
        && line.split(|c| !is_rule(c)).any(|run| run.chars().count() >= SHORTEST_RULE)
}
