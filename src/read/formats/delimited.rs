//! Tables in text: delimited, bordered or of fixed width, with whatever is printed around them.

use std::io::Read;

use crate::{
    model::wording::counted,
    profile::{DateOrder, Decimal, Place, SourceFormat, Spelling, Stated},
    read::{
        content::Content,
        fault::Fault,
        figures,
        format::{Clue, Format},
        layout::{Known, Layout, Piece, Row, closing_of_empty_report},
        limits,
        pieces::Pieces,
        settings::ReadSettings,
        sink::Sink,
        split::Splitter,
        table::{NextTable, TableEnd, check_lines, read_rows},
        tokens::Dialect,
    },
};

/// A sheet's rows are measured as it is spelled out. Quoting makes them no longer than this.
const LONGEST_SPELLED_ROW: usize = 2 * limits::ROW_BYTES + 3 * limits::COLUMNS;
/// A table of up to this many lines below the one that is read may be its summary, with counts and sums.
const MOST_LINES_OF_A_SUMMARY: usize = 8;
/// A later table's layout is told from at least this much of its text.
const HEAD_BYTES: usize = 256 << 10;

pub struct Delimited;

impl Format for Delimited {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::Text(_))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        let (mut source, length) = read_table(&mut *content, None, sink)?;
        content.note_encoding(length, &mut source);
        Ok(source)
    }
}

/// Reads a table from UTF-8. It also gives the length of the text that counts as the table's: the
/// whole first piece, and the others up to any totals row or closing note.
///
/// `spreadsheet` is the dialect of text made from a sheet, whose rows leave out their empty ends.
pub fn read_table(
    text: impl Read + Send,
    spreadsheet: Option<Dialect>,
    sink: &mut Sink<'_>,
) -> Result<(SourceFormat, usize), Fault> {
    let (settings, is_sheet) = (sink.settings, spreadsheet.is_some());
    let longest_row = if is_sheet { LONGEST_SPELLED_ROW } else { limits::ROW_BYTES };
    let mut pieces = Pieces::new(text, longest_row);
    let (mut head, mut number) = (pieces.next()?, 1);
    let mut length = head.len();
    let dialect = spreadsheet.or(settings.dialect().map_err(Fault::Setting)?);
    if let Some((lines, has_trailer)) =
        closing_of_empty_report(&head, &settings.usual.names).filter(|_| !settings.plain)
    {
        let figures = figures::of_lines(Place::Below, lines.iter().map(|row| row.cells.as_slice()), 0);
        let stated = Stated { figures, has_trailer, ..Stated::default() };
        return Ok((SourceFormat { stated, ..SourceFormat::named("csv") }, length));
    }
    let layout = loop {
        let known = Known { settings, dialect, is_sheet, is_later_table: number > 1 };
        let layout = Layout::find(Piece { text: &head, is_last: pieces.finished }, known)
            .ok_or_else(|| Fault::content("it has no header and no rows"))?;
        check_lines(&head[..layout.body], longest_row)?;
        head.drain(..layout.body);
        let Some(wanted) = settings.table.filter(|&wanted| wanted > number) else { break layout };
        let passed =
            read_rows(head, &mut pieces, Splitter { layout: &layout, pads_rows: is_sheet, longest_row }, 0, drop)?;
        let missing = || format!("it has {}, and read.table asks for table {wanted}", counted(number, "table"));
        head = passed.next.ok_or_else(|| Fault::Content(missing()))?.head;
        if head.len() < HEAD_BYTES && !pieces.finished {
            head.extend(pieces.next()?);
        }
        (number, length) = (number + 1, length + passed.later_bytes);
    };
    let is_sentence = layout.names.len() == 1 && layout.names[0].matches(' ').count() >= 2;
    if pieces.finished && is_sentence && head.trim_ascii().is_empty() {
        return Err(Fault::content("it holds one line of text, not a table"));
    }
    let dialect = layout.cut.dialect();
    if dialect.is_some_and(|dialect| dialect.delimiter == b';') {
        sink.profiler.expect(Spelling { decimal: Some(Decimal::Comma), order: Some(DateOrder::DayFirst) });
    }
    sink.header(&layout.names)?;
    pieces.suit_width(layout.names.len());
    let splitter = Splitter { layout: &layout, pads_rows: is_sheet, longest_row };
    let mut end = read_rows(head, &mut pieces, splitter, sink.rows, |batches| sink.rows(batches))?;
    let notes = notes(&layout, &end, settings);
    if let Some(next) = end.next.take() {
        let below = below_other_tables(&layout, next, &mut pieces)?;
        end.closing.has_trailer |= below.1;
        end.closing.lines.extend(below.0);
    }
    let source = SourceFormat {
        delimiter: dialect.map(Dialect::spelled),
        headerless: layout.headerless,
        notes,
        stated: stated(&layout, &end, sink.rows),
        ..SourceFormat::named(if dialect.is_some() { "csv" } else { "fixed_width" })
    };
    Ok((source, length + end.later_bytes))
}

/// Reads to the end of the file, since damage shows there. Gives the lines that may hold the table's counts and
/// sums, and whether a trailer is among them.
fn below_other_tables(
    layout: &Layout,
    NextTable { between, head: mut last }: NextTable,
    pieces: &mut Pieces<impl Read>,
) -> Result<(Vec<Row>, bool), Fault> {
    let mut lines = layout.summary(&between, MOST_LINES_OF_A_SUMMARY);
    let summary = layout.summary(&last, MOST_LINES_OF_A_SUMMARY);
    while !pieces.finished {
        last = pieces.next()?;
    }
    let trailer = layout.file_trailer(&last);
    let has_trailer = !trailer.is_empty();
    lines.extend(if summary.is_empty() { trailer } else { summary });
    Ok((lines, has_trailer))
}

fn stated(layout: &Layout, end: &TableEnd, rows: u64) -> Stated {
    let above = figures::of_lines(Place::Above, layout.above.iter().map(|row| row.cells.as_slice()), rows);
    let below = figures::of_lines(Place::Below, end.closing.lines.iter().map(|row| row.cells.as_slice()), rows);
    let headings = layout.title_rows + usize::from(!layout.headerless) + usize::from(layout.has_units);
    Stated {
        figures: [above, below].concat(),
        other_lines: (headings + end.closing.lines.len()) as u64 + end.furniture,
        has_trailer: end.closing.has_trailer,
        ..Stated::default()
    }
}

/// What was left out or guessed, each with the key that decides it.
fn notes(layout: &Layout, end: &TableEnd, settings: &ReadSettings) -> Vec<String> {
    let (above, among) = (counted(layout.title_rows, "row"), counted(end.furniture, "line"));
    let is_closed =
        end.closing.lines.iter().flat_map(Row::filled_cells).any(|cell| cell.contains(char::is_alphanumeric));
    let table = layout.tables_above + 1;
    let notes = [
        (layout.title_rows > 0, format!("{above} above the header left out; set read.skip_rows to decide")),
        (
            layout.headerless && settings.header.is_none(),
            "the first row looks like data, so columns are numbered; set read.header to decide".to_owned(),
        ),
        (
            layout.names.len() == 1 && layout.names[0].trim().contains("  ") && settings.widths.is_none(),
            "the text has no delimiter, and is read as one column; if it is of fixed width, set read.widths".to_owned(),
        ),
        (layout.is_aligned, "the columns were told from their alignment; set read.widths to decide".to_owned()),
        (
            layout.has_types(),
            "the first cell of each line is taken for its record's type, and for no column; set read.plain to decide"
                .to_owned(),
        ),
        (layout.has_units, "a row of units under the header left out; set read.plain to decide".to_owned()),
        (
            end.furniture > 0,
            format!("{among} among the rows left out, such as titles, rulers or comments; set read.plain to decide"),
        ),
        (is_closed, "a totals row or closing note below the table left out; set read.plain to decide".to_owned()),
        (
            (end.next.is_some() || table > 1) && settings.table.is_none(),
            format!("the file holds several tables, and table {table} is read; set read.table to decide"),
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}
