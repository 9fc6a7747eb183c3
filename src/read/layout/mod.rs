//! Finding the table in a file that was printed for people, or for a mainframe.
//!
//! A layout answers two questions, and each answer is fixed by the start of the file.
//!
//! 1. How does a line fall into cells? That is the `Cut`: a delimiter, borders, or fixed columns.
//! 2. What is each line? `header` and `types` find the names, the titles above them and the units below them.
//!    The first rows give the `Usual`. Every later line is held against that: `body` gives its `Role` among
//!    the rows, `breaks` finds the next page or table, and `closing` the totals and the trailer.
//!
//! A line is only left out if it is both unlike the rows and like some furniture. Any other is a row, or a malformed one.

mod alignment;
mod body;
mod borders;
mod breaks;
mod closing;
mod columns;
mod cut;
mod cutting;
mod empty;
mod header;
mod row;
mod types;
mod usual;
mod words;

use body::Repeats;
pub use body::{Piece, Role};
pub use closing::Closing;
use cut::{Cut, line_length};
use cutting::Cutting;
pub use cutting::guess_dialect;
pub use empty::closing_of_empty_report;
pub use row::Row;
use row::{ROWS_SNIFFED, rows, usual_width};
use types::Types;
use usual::Usual;

use super::{settings::ReadSettings, tokens::Dialect};

/// A table has at most this many lines of comment that are kept for the figures in them.
const COMMENTS_KEPT: usize = 30;

#[derive(Debug)]
pub struct Layout {
    pub cut: Cut,
    /// The columns were told from alignment alone.
    pub is_aligned: bool,
    /// The names are empty where there is no header.
    pub names: Vec<String>,
    /// The cells to the left of the table: empty ones, as in a sheet whose table starts at C3, or a record's type.
    pub margin: usize,
    pub headerless: bool,
    /// The titles, comments and header records above the header.
    pub above: Vec<Row>,
    /// Their number, where not all are kept.
    pub title_rows: usize,
    /// The small tables among them.
    pub tables_above: usize,
    pub has_units: bool,
    /// Where the first row of data starts.
    pub body: usize,
    types: Option<Types>,
    /// The header's cells, with the margin; none where there is no header.
    header: Vec<String>,
    usual: Usual,
    repeats: Repeats,
    /// The cells of a plain row; none where every line has to be looked at.
    plain_cells: usize,
    /// The settings say which table to read, so tables are counted from the top.
    picks_table: bool,
    /// The settings say that every line below the header is a row.
    is_plain: bool,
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

impl Layout {
    /// Gives `None` where the text has no row with anything in it.
    pub fn find(Piece { text, is_last }: Piece<'_>, known: Known<'_>) -> Option<Self> {
        let settings = known.settings;
        let announced = announced_dialect(text);
        let mut start = announced.map_or(0, |_| line_length(text));
        let skipped = if known.is_later_table { Some(0) } else { settings.skip_rows };
        for _ in 0..skipped.unwrap_or(0).min(text.len()) {
            start += line_length(&text[start..]);
        }
        let mut comments = if skipped.is_some() { Vec::new() } else { leading_comments(&text[start..]) };
        start += comments.last().map_or(0, |last| last.end);
        let text = &text[start..];
        let Cutting { mut cut, top, is_aligned } = match known.dialect.or(announced) {
            Some(dialect) if known.is_sheet => Cutting::of(Cut::Delimited(dialect)),
            given if settings.plain && settings.widths.is_none() => {
                Cutting::of(Cut::Delimited(given.unwrap_or_else(|| guess_dialect(text, is_last))))
            }
            given => Cutting::find(text, is_last, settings, given),
        };
        let rows = rows(text, &cut, is_last, ROWS_SNIFFED);
        let width = usual_width(&rows).0;
        let typed =
            Types::find(&rows, &settings.usual.names).filter(|_| settings.header != Some(false) && top.is_none());
        let typed = typed.filter(|&(at, _)| !settings.plain && (skipped.is_none() || at == 0));
        let known_header =
            || rows.iter().take(header::MOST_TITLE_ROWS).position(|row| row.has_names(0, &settings.usual.names));
        let mut title_rows = match (&typed, top) {
            _ if skipped.is_some() => 0,
            (Some((at, _)), _) => *at,
            (None, Some((top, _))) => rows.iter().position(|row| row.end > top)?,
            (None, None) => {
                known_header().filter(|_| settings.table.is_none()).unwrap_or_else(|| header::position(&rows, width))
            }
        };
        // Tables count from the top. Unasked, a small one is taken for the summary of a longer one below it.
        let length = |at: usize| rows[at + 1..].iter().take_while(|row| !row.after_gap).count();
        let is_first = |&at: &usize| {
            settings.table.is_some() || (known_header().is_none() && length(at) > length(title_rows).max(2))
        };
        title_rows = header::tables_above(&rows[..title_rows])
            .next()
            .filter(|at| typed.is_none() && is_first(at))
            .unwrap_or(title_rows);
        let (above, (first, below)) = (&rows[..title_rows], rows.get(title_rows..)?.split_first()?);
        let is_data = || match top {
            _ if typed.is_some() || (first.above_ruler && !first.has_data()) => false,
            Some((_, has_header)) => !has_header,
            None => header::is_data(first, below) || (settings.usual.headerless && first.has_data()),
        };
        let headerless = settings.header.map_or_else(is_data, |header| !header);

        // Later pages repeat the titles and the header, which say nothing of the rows.
        let tables_above = header::tables_above(above).count();
        let is_as_full =
            |row: &Row| row.cells.len() == first.cells.len() && row.filled() >= first.filled() && row.has_data();
        let titles = || above.iter().filter(|row| tables_above == 0 && (top.is_some() || !is_as_full(row)));
        let line = |row: &Row| &text[row.start..row.end];
        let of_pages = Repeats::of(titles().map(line), std::iter::empty());
        let is_repeat = |row: &&Row| of_pages.has(line(row)) || (!headerless && row.has_names(0, &first.cells));
        let below: Vec<&Row> = below.iter().filter(|row| !is_repeat(row)).collect();

        let mut names = if headerless { vec![String::new(); width] } else { first.cells.clone() };
        // A delimiter at the end of every line, or a spreadsheet's spare columns, make no column.
        let is_spare = |at: usize| below.iter().all(|row| row.cell(at).is_empty());
        while !headerless && names.len() > 1 && names[names.len() - 1].trim().is_empty() && is_spare(names.len() - 1) {
            names.pop();
        }
        let is_margin = |at: &usize| !headerless && names[*at].trim().is_empty() && is_spare(*at);
        let margin = if typed.is_some() { 1 } else { (0..names.len() - 1).take_while(is_margin).count() };
        let header: Vec<String> = names.iter().filter(|_| !headerless).map(|name| name.trim().to_owned()).collect();
        let types = typed.map(|(_, types)| types);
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
        let usual = Usual::of(studied, margin, first.cells.len());
        let repeated = || titles().chain(units);
        let first_cells = repeated().chain((!headerless).then_some(first)).map(|row| row.cells[0].as_str());
        let title_rows = title_rows + comments.len();
        comments.truncate(COMMENTS_KEPT);
        Some(Self {
            plain_cells: if cut.is_printed() || types.is_some() { usize::MAX } else { first.cells.len() },
            repeats: Repeats::of(repeated().map(line), first_cells),
            body: start + if headerless { first.start } else { last_heading.end + ruler },
            above: comments.into_iter().chain(above.iter().cloned()).collect(),
            names: names.split_off(margin),
            has_units: !units.is_empty(),
            is_plain: settings.plain,
            picks_table: settings.table.is_some(),
            cut,
            is_aligned,
            margin,
            headerless,
            title_rows,
            tables_above,
            types,
            header,
            usual,
        })
    }

    /// The cells of a row, with the margin.
    pub fn width(&self) -> usize {
        self.margin + self.names.len()
    }

    /// Whether each record starts with its type, which is no column.
    pub fn has_types(&self) -> bool {
        self.types.is_some()
    }

    /// The cells of a row that hold numbers or dates.
    pub fn data_columns(&self) -> &[usize] {
        &self.usual.data_columns
    }

    /// Whether it has the table's cells, most of them filled, and data wherever the other rows have.
    fn is_like_row(&self, row: &Row) -> bool {
        let has_data = self.usual.data_columns.iter().any(|&at| !row.cell(at).is_empty());
        row.cells.len() >= self.width().min(self.usual.filled_columns.last().map_or(0, |last| last + 1))
            && (self.width()..row.cells.len()).all(|at| row.cell(at).is_empty())
            && !self.usual.has_words_for_data(row)
            && (has_data || (self.usual.data_columns.is_empty() && row.filled() * 2 > self.names.len()))
    }

    /// Whether a line that starts as a comment does is a row all the same.
    fn could_be_row(&self, row: &Row) -> bool {
        // In a table of words alone, any comment with enough commas fits.
        let is_telling = !self.usual.data_columns.is_empty() || !row.cell(0).starts_with('#');
        self.is_like_row(row) && (is_telling || !self.usual.starts_otherwise(row))
    }

    /// Fixed columns cut a title or a note anywhere. Such a line is taken apart at its own gaps.
    fn loosened(&self, row: Row, line: &[u8]) -> Row {
        if !matches!(self.cut, Cut::Fixed(_)) {
            return row;
        }
        let line = String::from_utf8_lossy(line);
        let is_prose = words::is_note(&line) && !line.trim().contains("  ") && self.usual.starts_otherwise(&row);
        if self.is_like_row(&row) && !words::is_row_count(line.trim()) && !is_prose {
            return row;
        }
        let cells = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        Row { cells: cells.map(str::to_owned).collect(), ..row }
    }
}
