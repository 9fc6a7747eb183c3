//! Splitting delimited text into records, in place, however it is written. `plain_rows` is faster for most.
//!
//! A quote opens a cell only at the cell's start, so `27" monitor` is text. A quote that is never
//! properly closed costs one malformed row: reading goes on at the next line.

use memchr::{memchr, memchr2, memchr3};

use super::plain_rows::unescape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    /// Spaces after the delimiter belong to it.
    pub skips_spaces: bool,
}

impl Dialect {
    pub fn of(delimiter: u8) -> Self {
        Self { delimiter, skips_spaces: false }
    }

    pub fn spelled(self) -> String {
        format!("{}{}", char::from(self.delimiter), if self.skips_spaces { " " } else { "" })
    }
}

/// A cell's place in the text or, past the text's end, in the unescaped copies.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Whole,
    /// One line with a quote that is not closed.
    Unclosed,
    /// The text ends inside the record, and more text follows.
    Incomplete,
    End,
}

pub struct Tokens<'a> {
    text: &'a [u8],
    dialect: Dialect,
    is_last: bool,
    /// The table's width, once known. It tells a cell of several lines from swallowed rows.
    pub width: usize,
    /// The cells of a row that hold numbers or dates, once known.
    pub data_columns: &'a [usize],
    pub position: usize,
    pub unescaped: Vec<u8>,
}

impl<'a> Tokens<'a> {
    /// Unless `is_last`, `text` ends at a line end.
    pub fn new(text: &'a [u8], dialect: Dialect, is_last: bool) -> Self {
        Self { text, dialect, is_last, width: 0, data_columns: &[], position: 0, unescaped: Vec::new() }
    }

    #[inline]
    pub fn cell(&self, span: Span) -> &[u8] {
        match self.text.get(span.start..span.end) {
            Some(cell) => cell,
            None => &self.unescaped[span.start - self.text.len()..span.end - self.text.len()],
        }
    }

    pub fn strings(&self, spans: &[Span]) -> Vec<String> {
        spans.iter().map(|&span| String::from_utf8_lossy(self.cell(span)).into_owned()).collect()
    }

    /// The next delimiter or line end, or the end of the text.
    #[inline]
    fn next_stop(&self, from: usize) -> usize {
        memchr3(self.dialect.delimiter, b'\n', b'\r', &self.text[from..]).map_or(self.text.len(), |stop| from + stop)
    }

    #[inline]
    pub fn record(&mut self, spans: &mut Vec<Span>) -> Record {
        spans.clear();
        let text = self.text;
        if self.position >= text.len() {
            return Record::End;
        }
        let (mut start, mut spans_lines) = (self.position, false);
        let stop = loop {
            if self.dialect.skips_spaces {
                start += text[start..].iter().take_while(|&&byte| byte == b' ').count();
            }
            let (span, stop) = if text.get(start) == Some(&b'"') {
                match self.quoted(start, &mut spans_lines) {
                    Ok(found) => found,
                    Err(Record::Unclosed) => return self.give_up_line(spans),
                    Err(other) => return other,
                }
            } else {
                let stop = self.next_stop(start);
                (Span { start, end: stop }, stop)
            };
            spans.push(span);
            if text.get(stop) != Some(&self.dialect.delimiter) {
                break stop;
            }
            start = stop + 1;
        };
        if spans_lines && self.is_rows_between_stray_quotes(&text[self.position..stop], spans.len()) {
            return self.give_up_line(spans);
        }
        self.end_line(stop);
        Record::Whole
    }

    /// The next line, whatever it holds.
    pub fn line(&mut self) -> Option<Span> {
        let (start, rest) = (self.position, self.text.get(self.position..).filter(|rest| !rest.is_empty())?);
        let end = start + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.end_line(end);
        Some(Span { start, end })
    }

    #[inline]
    fn end_line(&mut self, stop: usize) {
        self.position = (stop + if self.text[stop..].starts_with(b"\r\n") { 2 } else { 1 }).min(self.text.len());
    }

    #[cold]
    fn give_up_line(&mut self, spans: &mut Vec<Span>) -> Record {
        let rest = &self.text[self.position..];
        let stop = self.position + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        spans.clear();
        self.end_line(stop);
        Record::Unclosed
    }

    /// Two stray quotes can pair up. It shows in that every line between them is a full row. A record with the right
    /// number of cells is valid, so it is only given up if it would swallow whole rows with the table's own kinds of data.
    #[cold]
    fn is_rows_between_stray_quotes(&self, record: &[u8], cells: usize) -> bool {
        let lines = || record.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        let is_row = |line: &[u8]| {
            let row: Vec<&[u8]> = line.split(|&byte| byte == self.dialect.delimiter).take(self.width + 1).collect();
            let is_data =
                |&at: &usize| row.get(at).is_some_and(|cell| cell.is_empty() || cell.iter().any(u8::is_ascii_digit));
            row.len() == self.width && (cells != self.width || self.data_columns.iter().all(is_data))
        };
        let has_inner_line = lines().count() > 2;
        let could_be = if cells == self.width {
            has_inner_line && !self.data_columns.is_empty()
        } else {
            has_inner_line || self.width > 3
        };
        self.width > 1 && could_be && lines().all(is_row)
    }

    /// The cell that opens at `open`, and the stop that follows it.
    fn quoted(&mut self, open: usize, spans_lines: &mut bool) -> Result<(Span, usize), Record> {
        let text = self.text;
        let (mut close, mut has_escapes) = (open + 1, false);
        loop {
            close +=
                memchr(b'"', &text[close..]).ok_or(if self.is_last { Record::Unclosed } else { Record::Incomplete })?;
            if text.get(close + 1) != Some(&b'"') {
                break;
            }
            (close, has_escapes) = (close + 2, true);
        }
        let has_line_end = memchr2(b'\n', b'\r', &text[open..close]).is_some();
        let stop = self.next_stop(close + 1);
        if !text[close + 1..stop].iter().all(|&byte| byte == b' ') {
            if has_line_end {
                return Err(Record::Unclosed);
            }
            // `"27" monitor` keeps its quotes, and `"the "best" one"` only the inner ones.
            let wrapped = usize::from(text[stop - 1] == b'"');
            return Ok((Span { start: open + wrapped, end: stop - wrapped }, stop));
        }
        *spans_lines |= has_line_end;
        if !has_escapes {
            return Ok((Span { start: open + 1, end: close }, stop));
        }
        let start = text.len() + self.unescaped.len();
        unescape(&text[open + 1..close], &mut self.unescaped);
        Ok((Span { start, end: text.len() + self.unescaped.len() }, stop))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn records(text: &str, width: usize, data_columns: &[usize]) -> Vec<Vec<String>> {
        let mut tokens = Tokens::new(text.as_bytes(), Dialect::of(b','), true);
        (tokens.width, tokens.data_columns) = (width, data_columns);
        let mut spans = Vec::new();
        std::iter::from_fn(|| (tokens.record(&mut spans) != Record::End).then(|| tokens.strings(&spans))).collect()
    }

    #[test]
    fn stray_quotes_swallow_no_rows() {
        assert_eq!(records("27\" monitor,1\nb,2", 2, &[1]), [["27\" monitor", "1"], ["b", "2"]]);
        assert_eq!(records("\"open,1\nb,2\n\"c\",3\n", 2, &[1]), [vec![], vec!["b", "2"], vec!["c", "3"]]);
        assert_eq!(records("\"open,1\nb,2\n27\",3\n", 2, &[1]), [vec![], vec!["b", "2"], vec!["27\"", "3"]]);
    }

    #[test]
    fn a_valid_cell_of_several_lines_is_whole_however_many_commas_it_has() {
        let record = records("1,a,b,\"one\ntwo, three, four, five\nsix, seven, eight, nine\"\n", 4, &[0]);
        assert_eq!(record, [["1", "a", "b", "one\ntwo, three, four, five\nsix, seven, eight, nine"]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn reads_what_the_csv_crate_writes(rows in prop::collection::vec(prop::collection::vec("[a,\" \r\né]{0,40}", 3), 0..12)) {
            let mut writer = csv::Writer::from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            prop_assert_eq!(records(&String::from_utf8(writer.into_inner().unwrap()).unwrap(), 3, &[]), rows);
        }

        #[test]
        fn a_quote_inside_a_cell_is_text_wherever_it_stands(
            rows in prop::collection::vec(prop::collection::vec("(a[a\"]{0,3}|a{0,70})", 2..30), 1..6),
            end in "\n|\r\n|\r",
        ) {
            let lines: Vec<String> = rows.iter().map(|row| row.join(",")).collect();
            prop_assert_eq!(records(&lines.join(&end), 0, &[]), rows);
        }
    }
}
