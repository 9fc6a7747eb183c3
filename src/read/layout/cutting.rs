//! Telling how a text is cut: by borders, by a ruler, by a delimiter or by alignment.

use super::{
    alignment::{self, Aligned},
    borders::Borders,
    columns::Columns,
    cut::{Cut, Line, line_length, lines},
    row::{ROWS_SNIFFED, Row, rows, usual_width},
};
use crate::read::{settings::ReadSettings, tokens::Dialect};

/// A delimiter scores the share of rows that it splits evenly. A first row of names adds this much.
const HEADER_BONUS: f64 = 0.2;
/// Cells that still hold another delimiter or a quote take away up to this much.
const LEFTOVER_PENALTY: f64 = 0.5;
/// The logarithm of the width counts just enough to break a tie.
const WIDTH_BONUS: f64 = 0.02;

pub struct Cutting {
    pub cut: Cut,
    /// Where the header or the first row starts, and whether it is a header, if finding the columns showed that.
    pub top: Option<(usize, bool)>,
    /// The columns were told from alignment alone.
    pub is_aligned: bool,
}

impl Cutting {
    pub fn of(cut: Cut) -> Self {
        Self { cut, top: None, is_aligned: false }
    }

    fn fixed(Aligned { places, top, has_header }: Aligned, is_aligned: bool) -> Self {
        Self { cut: Cut::Fixed(Columns::Found(places)), top: Some((top, has_header)), is_aligned }
    }

    /// `given` is the delimiter that the settings or a `sep=` line name.
    pub fn find(text: &[u8], is_last: bool, settings: &ReadSettings, given: Option<Dialect>) -> Self {
        if let Some(widths) = &settings.widths {
            return Self::of(Cut::Fixed(Columns::Given(widths.clone())));
        }
        let lines: Vec<Line<'_>> = lines(text).take(ROWS_SNIFFED).collect();
        let may_have_bars = given.is_none_or(|dialect| dialect.delimiter == b'|');
        let bordered = may_have_bars.then(|| Borders::find(&lines)).flatten();
        let bordered = bordered.map(|(top, borders)| (top, Self::of(Cut::Bordered(borders))));
        let ruled = || {
            given
                .is_none()
                .then(|| alignment::by_ruler(&lines))
                .flatten()
                .map(|ruled| (ruled.top, Self::fixed(ruled, false)))
        };
        let unruled = |end: usize, is_last: bool| match given {
            Some(dialect) => Self::of(Cut::Delimited(dialect)),
            None => {
                Self::unruled(&text[..end], &lines[..lines.partition_point(|line| line.start < end)], is_last, settings)
            }
        };
        // A ruler in a quoted cell is text.
        let is_quoted =
            |top: usize| memchr::memchr_iter(b'"', &text[..top + line_length(&text[top..])]).count() % 2 == 1;
        match bordered.or_else(ruled).filter(|(top, _)| !is_quoted(*top)) {
            // The ruler may be that of a second table.
            Some((top, ruled)) => {
                Some(unruled(top, true)).filter(|first| first.has_table(&text[..top])).unwrap_or(ruled)
            }
            None => unruled(text.len(), is_last),
        }
    }

    fn unruled(text: &[u8], lines: &[Line<'_>], is_last: bool, settings: &ReadSettings) -> Self {
        let delimited = Cut::Delimited(guess_dialect(text, is_last));
        let rows = rows(text, &delimited, is_last, ROWS_SNIFFED);
        let width = usual_width(&rows).0;
        let aligned =
            may_be_aligned(&rows, width).then(|| alignment::by_alignment(lines, settings.header == Some(false)));
        let has_whole_header = |aligned: &Aligned| {
            aligned.has_header && rows.iter().any(|row| row.start == aligned.top && row.cells.len() == 1)
        };
        let aligned = aligned.flatten().filter(|aligned| aligned.places.len() > width || has_whole_header(aligned));
        aligned.map_or(Self::of(delimited), |aligned| Self::fixed(aligned, true))
    }

    /// Whether a text, cut in this way, has a header with rows under it that are more than labels and their values.
    fn has_table(&self, text: &[u8]) -> bool {
        let is_row = |row: &Row, names: &Row| row.has_data() && row.cells.len() == names.cells.len();
        let is_table = |rows: &[Row]| {
            rows[0].is_names() && rows[0].filled() > 2 && rows[1..].iter().all(|row| is_row(row, &rows[0]))
        };
        rows(text, &self.cut, true, ROWS_SNIFFED).windows(3).any(is_table)
    }
}

/// Commas in amounts and names split aligned text too. Its cells then hold padding, and no header has as many.
fn may_be_aligned(rows: &[Row], width: usize) -> bool {
    let is_padded = |row: &Row| row.filled_cells().any(|cell| cell.contains("  "));
    let header = rows.windows(2).find(|pair| pair.iter().all(|row| row.cells.len() == width)).map(|pair| &pair[0]);
    let has_header = || header.is_some_and(|row| row.is_names() && !is_padded(row));
    let parts_words = |row: &Row| {
        row.cells.windows(2).any(|pair| !pair[0].ends_with(char::is_numeric) || !pair[1].starts_with(char::is_numeric))
    };
    let is_even = rows.iter().all(|row| row.cells.len() == width && parts_words(row));
    width == 1 || (rows.iter().filter(|row| is_padded(row)).count() * 2 > rows.len() && !has_header() && !is_even)
}

pub fn guess_dialect(text: &[u8], is_last: bool) -> Dialect {
    let score = |dialect: Dialect| {
        let rows = rows(text, &Cut::Delimited(dialect), is_last, ROWS_SNIFFED);
        let (width, share) = usual_width(&rows);
        // Under the wrong delimiter, the header stands alone and decimal commas split the rows below.
        let header_fits =
            rows.iter().find(|row| row.cells.len() > 1 && !row.is_comment).is_some_and(|row| !row.has_data());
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
