//! Finding the table in a file that was made for people: its delimiter, header and end.

use super::{
    limits,
    settings::ReadSettings,
    tokens::{Dialect, Record, Tokens},
};
use crate::{
    model::wording::{among, name_words},
    profile::{DateOrder, Decimal, Parsed, Reading, personal},
};

/// So many rows show a table's width and its kinds of cell, and are quick to split under every delimiter.
const ROWS_SNIFFED: usize = 200;
/// A report's title and parameters take fewer rows than this.
const MOST_TITLE_ROWS: usize = 30;
/// A blank line sets a title apart only if it comes within this many rows.
const TITLE_BLOCK_ROWS: usize = 6;
/// Totals and closing notes take fewer lines than this.
const MOST_CLOSING_LINES: usize = 24;
/// The first row is compared with this many below it, to tell whether it is a header.
const ROWS_COMPARED: usize = 50;
/// A total must reach the sum of this many rows above it, which an ordinary row hardly does.
const ROWS_SUMMED: usize = 40;
/// A delimiter scores the share of rows that it splits evenly. A first row of names adds this much.
const HEADER_BONUS: f64 = 0.2;
/// Cells that still hold another delimiter or a quote take away up to this much.
const LEFTOVER_PENALTY: f64 = 0.5;
/// The logarithm of the width counts just enough to break a tie.
const WIDTH_BONUS: f64 = 0.02;
const TOTAL_WORDS: &str = "total totals grandtotal subtotal sum summe gesamt gesamtsumme totale totaal totaux totalgeral \
    totalgeneral totalrows totalrecords totalcount rowcount recordcount";
const NOTE_WORDS: &str = "generated exported printed created source end page report confidential copyright note notes";

#[derive(Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// The names are empty where there is no header.
    pub names: Vec<String>,
    /// Empty columns to the left of the table, as in a sheet whose table starts at C3.
    pub margin: usize,
    pub headerless: bool,
    pub title_rows: usize,
    /// Where the first row of data starts.
    pub body: usize,
}

#[derive(Debug)]
struct Row {
    cells: Vec<String>,
    start: usize,
    end: usize,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn data_cells(&self) -> usize {
        self.cells.iter().filter(|cell| looks_like_data(cell)).count()
    }
}

fn rows(text: &[u8], dialect: Dialect, is_last: bool) -> Vec<Row> {
    let (mut tokens, mut spans, mut rows) = (Tokens::new(text, dialect, is_last), Vec::new(), Vec::new());
    while rows.len() < ROWS_SNIFFED {
        let start = tokens.position;
        match tokens.record(&mut spans) {
            Record::End | Record::Incomplete => break,
            Record::Unclosed => {}
            Record::Whole => {
                spans.truncate(limits::COLUMNS + 1);
                let row = Row { cells: tokens.strings(&spans), start, end: tokens.position };
                if row.filled() > 0 {
                    rows.push(row);
                }
            }
        }
    }
    rows
}

/// The commonest number of cells, and the share of rows that have it. A width of one
/// counts for less, since titles and notes have it too.
fn usual_width(rows: &[Row]) -> (usize, f64) {
    let count = |width: usize| rows.iter().filter(|row| row.cells.len() == width).count();
    let widths = rows.iter().rev().map(|row| row.cells.len());
    let width = widths.max_by_key(|&width| if width == 1 { count(1) } else { count(width) * 4 }).unwrap_or(1);
    (width, count(width) as f64 / rows.len().max(1) as f64)
}

fn number(cell: &str) -> Option<f64> {
    [Decimal::Point, Decimal::Comma]
        .into_iter()
        .find_map(|decimal| Reading { decimal, ..Reading::default() }.number(cell))
}

fn is_number(cell: &str) -> bool {
    number(cell).is_some()
}

fn looks_like_data(cell: &str) -> bool {
    let parsed = |order| Reading { order, ..Reading::default() }.parse(cell.as_bytes());
    let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
    is_number(cell) || orders.into_iter().any(|order| !matches!(parsed(order), Parsed::Text | Parsed::NullWord))
}

pub fn guess_dialect(text: &[u8], is_last: bool) -> Dialect {
    let score = |dialect: Dialect| {
        let rows = rows(text, dialect, is_last);
        let (width, share) = usual_width(&rows);
        // Under the wrong delimiter, the header stands alone and decimal commas split the rows below.
        let header_fits = rows.iter().find(|row| row.cells.len() > 1).is_some_and(|row| row.data_cells() == 0);
        let cells = || rows.iter().flat_map(|row| &row.cells);
        let leftovers =
            cells().filter(|cell| cell.contains(['\t', ';', '|', '"'])).count() as f64 / cells().count().max(1) as f64;
        if width < 2 {
            0.0
        } else {
            share + f64::from(u8::from(header_fits)) * HEADER_BONUS - leftovers * LEFTOVER_PENALTY
                + (width as f64).ln() * WIDTH_BONUS
        }
    };
    let with_spaces = |delimiter: u8| {
        // Quoted cells may hold the delimiter, so look only at what stands outside quotes.
        let head = &text[..text.len().min(32 << 10)];
        let outside = head.split(|&byte| byte == b'"').step_by(2).filter(|_| delimiter != b'\t');
        let after = outside.flat_map(|part| memchr::memchr_iter(delimiter, part).map(|at| part.get(at + 1)));
        let (spaced, all) = after
            .filter(|next| !matches!(next, Some(b'\r' | b'\n')))
            .fold((0, 0), |(spaced, all), next| (spaced + usize::from(next == Some(&b' ')), all + 1));
        Dialect { delimiter, skips_spaces: all > 0 && spaced * 10 >= all * 9 }
    };
    let present = b"|\t;,".iter().filter(|&&delimiter| memchr::memchr(delimiter, text).is_some());
    let scored = present.map(|&delimiter| with_spaces(delimiter)).map(|dialect| (score(dialect), dialect));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0).map_or(Dialect::of(b','), |best| best.1)
}

fn line_length(text: &[u8]) -> usize {
    match memchr::memchr2(b'\n', b'\r', text) {
        Some(end) => end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 },
        None => text.len(),
    }
}

/// The first row that is about as full as the table is wide, and is not a title above a fuller header.
fn header_position(rows: &[Row], width: usize) -> usize {
    let fullest = rows.iter().filter(|row| row.cells.len() <= width).map(Row::filled).max().unwrap_or(0);
    let is_wide =
        |row: &Row| row.filled() * 2 > fullest || (row.cells.len() == width && width == 2 && row.cells[0].is_empty());
    let candidates = &rows[..rows.len().min(MOST_TITLE_ROWS)];
    let is_title = |at: usize| {
        let below = candidates[at + 1..].iter().find(|row| row.filled() > candidates[at].filled());
        let is_label = candidates[at].cells[0].trim_end().ends_with(':') || candidates[at].cells[0].starts_with('#');
        let set_apart = candidates[at..].windows(2).take(TITLE_BLOCK_ROWS).any(|pair| pair[0].end < pair[1].start);
        let looks_odd = is_label || set_apart || candidates[at].data_cells() > 0;
        // `Period, 1 March, 31 March` may be as wide as the table, whose header then follows a gap.
        let after_gap = candidates[at..].windows(2).take(TITLE_BLOCK_ROWS).find(|pair| pair[0].end < pair[1].start);
        let names_follow = after_gap.is_some_and(|pair| pair[1].data_cells() == 0 && pair[1].filled() >= fullest);
        (candidates[at].data_cells() > 0 && names_follow)
            || (looks_odd && below.is_some_and(|row| row.data_cells() == 0 && row.filled() >= fullest))
            || (is_label && set_apart && candidates[at].filled() <= 2)
    };
    (0..candidates.len()).find(|&at| is_wide(&candidates[at]) && !is_title(at)).unwrap_or(0)
}

/// Whether the first row is more like the rows below it than like their names.
fn is_data(first: &Row, below: &[Row]) -> bool {
    if first.cells.iter().any(|cell| personal::mask(cell, true).is_some()) {
        return true;
    }
    let (mut like, mut unlike, mut recurring) = (0, 0, 0);
    for (at, cell) in first.cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()) {
        let column: Vec<&String> =
            below.iter().take(ROWS_COMPARED).filter_map(|row| row.cells.get(at)).filter(|c| !c.is_empty()).collect();
        if column.iter().filter(|cell| looks_like_data(cell)).count() * 2 > column.len() {
            *(if looks_like_data(cell) { &mut like } else { &mut unlike }) += 1;
        } else if column.contains(&cell) {
            recurring += 1;
        }
    }
    // Years or dates across the top name the columns of a wide table.
    let periods: Vec<f64> = first.cells.iter().filter_map(|cell| Reading::default().position(cell)).collect();
    let steps_evenly = periods.len() >= 2
        && periods.len() < first.cells.len()
        && periods[0] >= 1900.0
        && periods
            .windows(2)
            .all(|pair| pair[1] - pair[0] == 1.0 || (pair[0] > 1e8 && pair[1] > pair[0] && periods.len() > 3));
    let repeats_below = below.iter().any(|row| row.cells == first.cells);
    (like > unlike && !steps_evenly) || (like + unlike == 0 && recurring * 2 > first.filled() && !repeats_below)
}

impl Layout {
    /// Gives `None` where the text has no row with anything in it.
    pub fn find(text: &[u8], is_last: bool, settings: &ReadSettings, mut dialect: Option<Dialect>) -> Option<Self> {
        let mut start = 0;
        let first_line = text[..line_length(text)].trim_ascii_start();
        let first_line = first_line.strip_prefix(b"\"").unwrap_or(first_line);
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter @ (b'\t' | b' '..=b'~'), rest @ ..] = first_line
            && *delimiter != b'"'
            && !rest.iter().any(u8::is_ascii_alphanumeric)
        {
            dialect = dialect.or(Some(Dialect::of(*delimiter)));
            start = line_length(text);
        }
        for _ in 0..settings.skip_rows.unwrap_or(0).min(text.len()) {
            start += line_length(&text[start..]);
        }
        let text = &text[start..];
        let dialect = dialect.unwrap_or_else(|| guess_dialect(text, is_last));
        let rows = rows(text, dialect, is_last);
        let width = usual_width(&rows).0;
        let title_rows = if settings.skip_rows.is_some() { 0 } else { header_position(&rows, width) };
        let (first, below) = rows.get(title_rows..)?.split_first()?;
        let headerless = settings.header.map_or_else(
            || is_data(first, below) || (settings.usually_headerless && first.data_cells() > 0),
            |header| !header,
        );
        let mut names = if headerless { vec![String::new(); width] } else { first.cells.clone() };
        // A delimiter at the end of every line, or a spreadsheet's spare columns, make no column.
        let is_spare = |at: usize| below.iter().all(|row| row.cells.get(at).is_none_or(|cell| cell.trim().is_empty()));
        while !headerless && names.len() > 1 && names[names.len() - 1].trim().is_empty() && is_spare(names.len() - 1) {
            names.pop();
        }
        let is_margin = |at: &usize| !headerless && names[*at].trim().is_empty() && is_spare(*at);
        let margin = (0..names.len() - 1).take_while(is_margin).count();
        Some(Self {
            dialect,
            names: names.split_off(margin),
            margin,
            headerless,
            title_rows,
            body: start + if headerless { first.start } else { first.end },
        })
    }

    /// Whether a row with no label is a total: it lacks the first cell, which the rows above it all
    /// have, and each of its numbers is at least their sum.
    fn sums_rows_above(&self, total: &Row, text: &[u8]) -> bool {
        let lines = text.rsplit(|byte| b"\r\n".contains(byte)).take(ROWS_SUMMED);
        let above: Vec<Row> = lines.filter_map(|line| rows(line, self.dialect, true).pop()).collect();
        let sums = |(at, cell): (usize, &String)| {
            let parts: Vec<f64> = above.iter().filter_map(|row| number(row.cells.get(at)?)).collect();
            number(cell).is_none_or(|total| {
                parts.len() >= 2 && total != 0.0 && total.abs() >= 0.999 * parts.iter().sum::<f64>().abs()
            })
        };
        let has_label = |row: &Row| row.cells.get(self.margin).is_some_and(|cell| !cell.trim().is_empty());
        !has_label(total) && above.iter().all(has_label) && total.cells.iter().enumerate().all(sums)
    }

    /// Where the table ends in the file's last piece: before any totals row and closing notes.
    pub fn end_of_table(&self, text: &[u8]) -> usize {
        let is_end = |byte: &u8| b"\r\n".contains(byte);
        let is_blank =
            |line: &[u8]| line.iter().all(|byte| byte.is_ascii_whitespace() || *byte == self.dialect.delimiter);
        let (mut end, mut scanned, mut notes_only) = (text.len(), text.len(), false);
        for _ in 0..MOST_CLOSING_LINES {
            let body = text[..scanned].strip_suffix(b"\n").unwrap_or(&text[..scanned]);
            let body = body.strip_suffix(b"\r").unwrap_or(body);
            let start = body.iter().rposition(is_end).map_or(0, |at| at + 1);
            let line = &body[start..];
            if scanned == 0 || self.names.len() < 2 || memchr::memchr_iter(b'"', line).count() % 2 == 1 {
                break;
            }
            scanned = start;
            let Some(row) = rows(line, self.dialect, true).pop().filter(|_| !is_blank(line)) else {
                // Single cells that stand below a blank line are notes, whatever they say.
                end = if notes_only { start } else { end };
                continue;
            };
            let mut filled = row.cells.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty());
            let label = filled.next().unwrap_or_default();
            let words = name_words(label);
            let is_total = filled.all(is_number)
                && (among(&words.concat(), TOTAL_WORDS)
                    || (is_number(label) && self.sums_rows_above(&row, &text[..start])));
            let is_lone = row.filled() == 1 && !looks_like_data(label);
            let says_note =
                words.first().is_some_and(|word| among(word, NOTE_WORDS) || among(word, "rows row records"));
            if is_total || (is_lone && (says_note || label.starts_with('#'))) {
                end = start;
            } else if is_lone {
                notes_only = true;
            } else {
                break;
            }
        }
        end
    }
}
