//! Mending delimited text in place. Titles, quotes, line ends and every cell that is not mended keep their bytes.

use std::{
    borrow::Cow,
    io::{BufRead, Read},
    ops::Range,
};

use super::{BYTE_ORDER_MARK, Output};
use crate::{
    profile::Profile,
    read::{
        decode_document,
        fault::Fault,
        layout::{Known, Layout, Piece, Role},
        limits,
        pieces::{END_OF_FILE, Pieces},
        settings::ReadSettings,
        tokens::{Dialect, Record, Span, Tokens},
    },
    repair::Mender,
};

/// One line of cells, and where each stands in the text, with its quotes.
struct Line<'a> {
    text: &'a [u8],
    range: Range<usize>,
    places: Vec<Range<usize>>,
}

impl Line<'_> {
    fn find_places(&mut self, tokens: &Tokens<'_>, spans: &[Span], dialect: Dialect) {
        let (text, mut start) = (self.text, self.range.start);
        self.places.clear();
        for &span in spans {
            start += text[start..].iter().take_while(|&&byte| dialect.skips_spaces && byte == b' ').count();
            let end = match tokens.cell(span) {
                // A cell with quotes in it has been copied, and had each of them twice.
                cell if span.end > text.len() => start + cell.len() + memchr::memchr_iter(b'"', cell).count() + 2,
                _ => span.end + usize::from(span.start > start),
            };
            self.places.push(start..end);
            start = memchr::memchr(dialect.delimiter, &text[end..self.range.end]).map_or(end, |gap| end + gap + 1);
        }
    }

    fn raw(&self, at: usize) -> &[u8] {
        &self.text[self.places[at].clone()]
    }
}

struct Table<'a, 'b> {
    layout: &'a Layout,
    dialect: Dialect,
    mender: &'a mut Mender<'b>,
    profile: &'a Profile,
    /// It is the table that is read, and not one above it.
    is_wanted: bool,
    has_met_header: bool,
}

impl Table<'_, '_> {
    fn needs_quotes(&self, cell: &[u8]) -> bool {
        cell.iter().any(|byte| [self.dialect.delimiter, b'"', b'\r', b'\n'].contains(byte))
    }

    /// New text for a cell. It is quoted where it has to be, or where the line quotes what need not be.
    fn spell(&self, text: &str, line: &Line<'_>, at: usize, output: &Output<'_>) -> Vec<u8> {
        let (cell, is_quoted) = (output.spell(text), |at: usize| line.raw(at).starts_with(b"\""));
        let inner = line.raw(at).get(1..line.raw(at).len().saturating_sub(1)).unwrap_or_default();
        let by_habit = is_quoted(at) && (!self.needs_quotes(inner) || (0..line.places.len()).all(is_quoted));
        if !by_habit && !self.needs_quotes(&cell) {
            return cell.into_owned();
        }
        let doubled = cell.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
        [b'"'].into_iter().chain(doubled).chain([b'"']).collect()
    }

    /// The new bytes of a row's cells, each with its place in the line.
    fn of_row(
        &mut self,
        line: &Line<'_>,
        tokens: &Tokens<'_>,
        spans: &[Span],
        output: &Output<'_>,
    ) -> Vec<(usize, Vec<u8>)> {
        let margin = self.layout.margin;
        let cell = |at: usize| {
            let bytes = spans.get(margin + at).map_or(&b""[..], |&span| tokens.cell(span));
            if bytes.trim_ascii().is_empty() {
                "".into()
            } else {
                str::from_utf8(bytes).map_or_else(|_| decode_document(bytes), Cow::from)
            }
        };
        let mut row = vec![Cow::Borrowed(""); self.layout.names.len()];
        self.mender.used.iter().for_each(|&at| row[at] = cell(at));
        if !self.mender.mend(&mut row) {
            return Vec::new();
        }
        let changed = self.mender.used.iter().copied().filter(|&at| margin + at < spans.len() && row[at] != cell(at));
        let bytes = |at: usize| match self.mender.partner_of(at) {
            partner if margin + partner < spans.len() && row[at] == cell(partner) => {
                line.raw(margin + partner).to_vec()
            }
            _ => self.spell(&row[at], line, margin + at, output),
        };
        changed.map(|at| (margin + at, bytes(at))).collect()
    }

    /// The same for a line that is no row: a header gets its old names, and a total its new sum.
    fn of_other_line(
        &self,
        line: &Line<'_>,
        cells: &[String],
        is_header: bool,
        output: &Output<'_>,
    ) -> Vec<(usize, Vec<u8>)> {
        let spelled = |(at, text): (usize, String)| (at, self.spell(&text, line, at, output));
        if is_header {
            let renamed = self.mender.header.iter().filter(|(at, name)| self.profile.columns[*at].name != *name);
            return renamed.map(|(at, name)| (self.layout.margin + at, name.clone())).map(spelled).collect();
        }
        cells
            .iter()
            .enumerate()
            .filter_map(|(at, cell)| Some((at, self.mender.mended_total(cell)?)))
            .map(spelled)
            .collect()
    }

    fn write_line(&self, line: &Line<'_>, edits: &[(usize, Vec<u8>)], is_in_columns: bool, out: &mut Vec<u8>) {
        let (mut written, margin) = (line.range.start, self.layout.margin);
        for (at, place) in line.places.iter().enumerate() {
            let moved = at.checked_sub(margin).and_then(|at| self.mender.header.get(at)).filter(|_| is_in_columns);
            let from = moved.map_or(at, |column| margin + column.0);
            out.extend_from_slice(&line.text[written..place.start]);
            out.extend_from_slice(edits.iter().find(|edit| edit.0 == from).map_or(line.raw(from), |edit| &edit.1));
            written = place.end;
        }
        out.extend_from_slice(&line.text[written..line.range.end]);
    }

    /// Writes the lines of a piece. Those outside the rows are titles, the header or totals. Gives how far it got, and
    /// whether another table starts there.
    fn write(&mut self, piece: Piece<'_>, has_rows: bool, output: &mut Output<'_>) -> Result<(usize, bool), Fault> {
        let (layout, text, is_reordered) = (self.layout, piece.text, self.mender.is_reordered());
        let mut tokens = Tokens::new(text, self.dialect, piece.is_last);
        (tokens.width, tokens.data_columns) = (layout.width(), layout.data_columns());
        let (mut spans, mut out, mut rows_from) = (Vec::new(), Vec::with_capacity(text.len()), 0);
        let mut line = Line { text, range: 0..0, places: Vec::new() };
        let end = loop {
            let start = tokens.position;
            if matches!(tokens.record(&mut spans), Record::End | Record::Incomplete) {
                break (start, false);
            }
            let is_blank = |span: &Span| tokens.cell(*span).trim_ascii().is_empty();
            let is_sound = spans.get(layout.width()..).is_some_and(|beyond| beyond.iter().all(is_blank));
            let is_plain = spans.first().is_some_and(|&first| layout.is_plainly_row(spans.len(), tokens.cell(first)));
            let role = match is_plain && !spans.iter().all(is_blank) {
                _ if !has_rows || start < rows_from => Role::Furniture,
                true => Role::Row,
                false => layout.role(piece, start, &tokens, &spans, is_sound),
            };
            match role {
                Role::Undecided => break (start, false),
                Role::NextTable(header) => {
                    out.extend_from_slice(&text[start..header]);
                    break (header, true);
                }
                Role::Break { to, .. } => rows_from = to,
                _ => {}
            }
            line.range = start..tokens.position;
            line.find_places(&tokens, &spans, self.dialect);
            let (edits, is_in_columns) = match role {
                _ if !self.is_wanted => (Vec::new(), false),
                // The cells of a long row have shifted, so none is known to be the one that was changed.
                Role::Row if is_sound || spans.len() < layout.width() => {
                    (self.of_row(&line, &tokens, &spans, output), is_sound)
                }
                Role::Row | Role::Stranger => (self.of_row(&line, &tokens, &[], output), false),
                _ => {
                    let cells = tokens.strings(&spans);
                    let is_name =
                        |(cell, name): (&String, &String)| cell.trim_start_matches('\u{feff}').trim() == name.trim();
                    let is_header =
                        is_sound && !layout.headerless && cells[layout.margin..].iter().zip(&layout.names).all(is_name);
                    self.has_met_header |= is_header;
                    let is_title = !self.has_met_header || spans.iter().filter(|span| !is_blank(span)).count() < 2;
                    (self.of_other_line(&line, &cells, is_header, output), is_sound && (is_header || !is_title))
                }
            };
            match edits.is_empty() && !(is_reordered && is_in_columns) {
                true => out.extend_from_slice(&text[line.range.clone()]),
                false => self.write_line(&line, &edits, is_in_columns, &mut out),
            }
        };
        output.write(&out)?;
        Ok(end)
    }

    /// Writes the table that `text` starts with. Gives what is left of the text once another table starts.
    fn write_all(
        &mut self,
        mut text: Vec<u8>,
        pieces: &mut Pieces<impl Read>,
        output: &mut Output<'_>,
    ) -> Result<Option<Vec<u8>>, Fault> {
        self.write(Piece { text: &text[..self.layout.body], is_last: true }, false, output)?;
        text.drain(..self.layout.body);
        loop {
            let is_last = pieces.finished;
            let rows_end = if is_last { self.layout.closing_of_file(&text).end } else { text.len() };
            let (written, is_over) = self.write(Piece { text: &text[..rows_end], is_last }, true, output)?;
            text.drain(..written);
            if is_over {
                return Ok(Some(text));
            } else if is_last {
                return self.write(Piece { text: &text, is_last }, false, output).map(|_| None);
            }
            text.extend(pieces.next()?);
        }
    }
}

pub fn rewrite(
    mut input: impl BufRead,
    profile: &Profile,
    settings: &ReadSettings,
    mender: &mut Mender<'_>,
    output: &mut Output<'_>,
) -> Result<bool, Fault> {
    let mut mark = if input.fill_buf()?.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { b"" };
    input.consume(mark.len());
    let (mut pieces, given) = (Pieces::new(input, limits::ROW_BYTES), settings.dialect().map_err(Fault::Setting)?);
    let (mut left, wanted) = (Some(pieces.next()?), settings.table.unwrap_or(1));
    for number in 1..=wanted {
        let Some(text) = left.take() else { break };
        let known = Known { settings, dialect: given, is_sheet: false, is_later_table: number > 1 };
        let layout = Layout::find(Piece { text: &text, is_last: pieces.finished }, known);
        let fits = |layout: &Layout| {
            !layout.cut.is_printed() && (number < wanted || layout.names.len() == profile.columns.len())
        };
        let Some((layout, dialect)) =
            layout.filter(fits).and_then(|layout| layout.cut.dialect().map(|dialect| (layout, dialect)))
        else {
            return if number == 1 {
                Ok(false)
            } else {
                Err(Fault::content("its tables are laid out in several ways"))
            };
        };
        output.write(std::mem::take(&mut mark))?;
        let mut table =
            Table { layout: &layout, dialect, mender, profile, is_wanted: number == wanted, has_met_header: false };
        left = table.write_all(text, &mut pieces, output)?;
        let is_renamed = table.mender.header.iter().any(|(at, name)| profile.columns[*at].name != *name);
        if table.is_wanted && is_renamed && !table.has_met_header {
            return Err(Fault::content("its names do not stand in one line"));
        }
    }
    output.write(&left.unwrap_or_default())?;
    while !pieces.finished {
        output.write(&pieces.next()?)?;
    }
    output.write(if pieces.has_end_mark { &[END_OF_FILE] } else { &[] })?;
    Ok(true)
}
