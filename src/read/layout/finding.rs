//! Working out the layout from the start of a text: the cut, the header, and what stands above and under it.

use super::{
    Layout, Piece,
    body::Repeats,
    cut::{self, Cut, line_length},
    cutting::{Cutting, guess_dialect},
    header,
    row::{ROWS_SNIFFED, Row, rows, usual_width},
    types::Types,
    usual::{self, Usual},
    words,
};
use crate::read::{settings::ReadSettings, tokens::Dialect};

/// A table has at most this many lines of comment that are kept for the figures in them.
const COMMENTS_KEPT: usize = 30;

/// What the caller knows of a text.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub settings: &'a ReadSettings,
    pub dialect: Option<Dialect>,
    /// The text was spelled out from a sheet, so it is delimited whatever its cells hold.
    pub is_sheet: bool,
    /// It starts at the header of a later table, so `skip_rows` is spent.
    pub is_later_table: bool,
}

impl Known<'_> {
    /// The lines above the header, where they need not be guessed.
    fn skip_rows(&self) -> Option<usize> {
        if self.is_later_table { Some(0) } else { self.settings.skip_rows }
    }

    fn cutting(&self, Piece { text, is_last }: Piece<'_>, announced: Option<Dialect>) -> Cutting {
        match self.dialect.or(announced) {
            Some(dialect) if self.is_sheet => Cutting::of(Cut::Delimited(dialect)),
            given if self.settings.plain && self.settings.widths.is_none() => {
                Cutting::of(Cut::Delimited(given.unwrap_or_else(|| guess_dialect(text, is_last))))
            }
            given => Cutting::find(text, is_last, self.settings, given),
        }
    }
}

/// What is passed over before any line is cut: a `sep=` line, `skip_rows` and comments.
struct Preamble {
    end: usize,
    announced: Option<Dialect>,
    comments: Vec<Row>,
}

impl Preamble {
    fn of(text: &[u8], skip_rows: Option<usize>) -> Self {
        let announced = announced_dialect(text);
        let mut end = announced.map_or(0, |_| line_length(text));
        for _ in 0..skip_rows.unwrap_or(0).min(text.len()) {
            end += line_length(&text[end..]);
        }
        let comments = if skip_rows.is_some() { Vec::new() } else { leading_comments(&text[end..]) };
        Self { end: end + comments.last().map_or(0, |last| last.end), announced, comments }
    }
}

/// The delimiter that a first line such as `sep=;` names.
fn announced_dialect(text: &[u8]) -> Option<Dialect> {
    let first_line = text[..line_length(text)].trim_ascii_start();
    match first_line.strip_prefix(b"\"").unwrap_or(first_line) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter @ (b'\t' | b' '..=b'~'), rest @ ..]
            if *delimiter != b'"' && !rest.iter().any(u8::is_ascii_alphanumeric) =>
        {
            Some(Dialect::of(*delimiter))
        }
        _ => None,
    }
}

/// The comments at the top, however many. The last one is left, since it may be the header.
fn leading_comments(text: &[u8]) -> Vec<Row> {
    let lines = cut::lines(text).filter(|line| !line.text.is_empty());
    let comments: Vec<_> = lines.take_while(|line| words::is_comment(line.text.as_bytes())).collect();
    let as_row = |pair: &[cut::Line<'_>]| Row {
        cells: vec![pair[0].text.to_owned()],
        start: pair[0].start,
        end: pair[1].start,
        is_comment: true,
        ..Row::default()
    };
    comments.windows(2).map(as_row).collect()
}

/// The table's first line.
struct Top {
    /// Its place among the rows.
    at: usize,
    /// It is a row of data.
    headerless: bool,
    types: Option<Types>,
}

impl Top {
    /// `aligned` is where finding the columns showed it to be, and whether it is a header.
    fn find(rows: &[Row], aligned: Option<(usize, bool)>, known: Known<'_>) -> Option<Self> {
        let (settings, is_given) = (known.settings, known.skip_rows().is_some());
        let may_have_types = settings.header != Some(false) && aligned.is_none() && !settings.plain;
        let typed =
            Types::find(rows, &settings.usual.names).filter(|&(at, _)| may_have_types && (!is_given || at == 0));
        let at = match &typed {
            _ if is_given => 0,
            Some((at, _)) => *at,
            None => Self::guess(rows, aligned, settings)?,
        };
        let (first, below) = rows.get(at..)?.split_first()?;
        let is_data = || match aligned {
            _ if typed.is_some() || (first.above_ruler && !first.has_data()) => false,
            Some((_, has_header)) => !has_header,
            None => header::is_data(first, below) || (settings.usual.headerless && first.has_data()),
        };
        let headerless = settings.header.map_or_else(is_data, |header| !header);
        Some(Self { at, headerless, types: typed.map(|(_, types)| types) })
    }

    fn guess(rows: &[Row], aligned: Option<(usize, bool)>, settings: &ReadSettings) -> Option<usize> {
        let usual_header =
            rows.iter().take(header::MOST_TITLE_ROWS).position(|row| row.has_names(0, &settings.usual.names));
        let found = match (aligned, usual_header) {
            (Some((start, _)), _) => rows.iter().position(|row| row.end > start)?,
            (None, Some(at)) if settings.table.is_none() => at,
            (None, _) => header::position(rows, usual_width(rows).0),
        };
        // Tables count from the top. Unasked, a small one is taken for the summary of a longer one below it.
        let length = |at: usize| rows[at + 1..].iter().take_while(|row| !row.after_gap).count();
        let is_first =
            |&at: &usize| settings.table.is_some() || (usual_header.is_none() && length(at) > length(found).max(2));
        Some(header::tables_above(&rows[..found]).next().filter(is_first).unwrap_or(found))
    }
}

/// A header's cells without the spare ones at its end, and the number of spare ones at its start.
/// A delimiter at the end of every line, or a spreadsheet's empty columns, make no column.
fn names_and_margin(header: &Row, below: &[&Row]) -> (Vec<String>, usize) {
    // SAP puts the stars of a total into the margin.
    let is_starred = |row: &Row| words::is_stars(row.cell(0)) && row.filled() < header.filled();
    let is_spare = |&at: &usize| {
        header.cell(at).is_empty() && below.iter().all(|row| row.cell(at).is_empty() || (at == 0 && is_starred(row)))
    };
    let width = header.cells.len() - (1..header.cells.len()).rev().take_while(is_spare).count();
    (header.cells[..width].to_vec(), (0..width - 1).take_while(is_spare).count())
}

impl Layout {
    /// Gives `None` where the text has no row with anything in it.
    pub fn find(Piece { text, is_last }: Piece<'_>, known: Known<'_>) -> Option<Self> {
        let settings = known.settings;
        let Preamble { end: start, announced, comments } = Preamble::of(text, known.skip_rows());
        let text = &text[start..];
        let Cutting { mut cut, top: aligned, is_aligned } = known.cutting(Piece { text, is_last }, announced);
        let rows = rows(text, &cut, is_last, ROWS_SNIFFED);
        let Top { at, headerless, types } = Top::find(&rows, aligned, known)?;
        let (above, first, below) = (&rows[..at], &rows[at], &rows[at + 1..]);

        // Later pages repeat the titles and the header, which say nothing of the rows.
        let tables_above = header::tables_above(above).count();
        let is_as_full =
            |row: &Row| row.cells.len() == first.cells.len() && row.filled() >= first.filled() && row.has_data();
        let titles = || above.iter().filter(|row| tables_above == 0 && (aligned.is_some() || !is_as_full(row)));
        let line = |row: &Row| &text[row.start..row.end];
        let of_pages = Repeats::of(titles().map(line), std::iter::empty());
        let is_repeat = |row: &&Row| of_pages.has(line(row)) || (!headerless && row.has_names(0, &first.cells));
        let below: Vec<&Row> = below.iter().filter(|row| !is_repeat(row)).collect();

        let (mut names, spare) =
            if headerless { (vec![String::new(); usual_width(&rows).0], 0) } else { names_and_margin(first, &below) };
        let margin = if types.is_some() { 1 } else { spare };
        let header: Vec<String> = names.iter().filter(|_| !headerless).map(|name| name.trim().to_owned()).collect();

        let is_of_table = |row: &&Row| types.as_ref().is_none_or(|types| Some(row.cell(0)) == types.of_rows.as_deref());
        let studied = headerless.then_some(first).into_iter().chain(below).filter(is_of_table);
        let studied: Vec<Row> = studied.take(2 * usual::ROWS_STUDIED).cloned().collect();
        let has_heading = !headerless && !settings.plain;
        let (units, studied) =
            studied.split_at(if has_heading { header::unit_rows(&studied, margin, first.cells.len()) } else { 0 });
        let last_heading = units.last().unwrap_or(first);
        if let Cut::Delimited(dialect) = cut
            && has_heading
            && (first.above_ruler || last_heading.above_ruler)
        {
            cut = Cut::Padded(dialect);
        }
        let ruler = if has_heading && last_heading.above_ruler { line_length(&text[last_heading.end..]) } else { 0 };
        let repeated = || titles().chain(units);
        let first_cells = repeated().chain((!headerless).then_some(first)).map(|row| row.cells[0].as_str());
        Some(Self {
            plain_cells: if cut.is_printed() || types.is_some() { usize::MAX } else { first.cells.len() },
            repeats: Repeats::of(repeated().map(line), first_cells),
            usual: Usual::of(studied, margin, first.cells.len()),
            body: start + if headerless { first.start } else { last_heading.end + ruler },
            title_rows: at + comments.len(),
            above: comments.into_iter().take(COMMENTS_KEPT).chain(above.iter().cloned()).collect(),
            names: names.split_off(margin),
            has_units: !units.is_empty(),
            is_plain: settings.plain,
            picks_table: settings.table.is_some(),
            cut,
            is_aligned,
            margin,
            headerless,
            tables_above,
            types,
            header,
        })
    }
}
