//! Splitting delimited text into records, in place.
//!
//! A quote opens a cell only at the cell's start, so `27" monitor` is text. A quote that is never
//! properly closed costs one malformed row: reading goes on at the next line.

use memchr::{memchr, memchr2};
use wide::u8x16;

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
    /// One bit for each delimiter or line end in the 64 bytes from `block`.
    stops: u64,
    /// One bit for each quote or line end in those bytes. Before the next of them, every stop is a delimiter.
    quotes_and_ends: u64,
    block: usize,
}

impl<'a> Tokens<'a> {
    /// Unless `is_last`, `text` ends at a line end.
    pub fn new(text: &'a [u8], dialect: Dialect, is_last: bool) -> Self {
        let mut tokens = Self {
            text,
            dialect,
            is_last,
            width: 0,
            data_columns: &[],
            position: 0,
            unescaped: Vec::new(),
            stops: 0,
            quotes_and_ends: 0,
            block: 0,
        };
        tokens.scan(0);
        tokens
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

    #[inline(always)]
    fn scan(&mut self, from: usize) {
        let rest = &self.text[from.min(self.text.len())..];
        let mut padded = [b'\n'; 64];
        let block = rest.first_chunk::<64>().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let [delimiter, quote, feed, back] = [self.dialect.delimiter, b'"', b'\n', b'\r'].map(u8x16::splat);
        (self.block, self.stops, self.quotes_and_ends) = (from, 0, 0);
        for (lane, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::from_array(*bytes);
            let ends = bytes.simd_eq(feed) | bytes.simd_eq(back);
            self.stops |= u64::from((ends | bytes.simd_eq(delimiter)).to_bitmask()) << (16 * lane);
            self.quotes_and_ends |= u64::from((ends | bytes.simd_eq(quote)).to_bitmask()) << (16 * lane);
        }
    }

    /// The bits of `quotes_and_ends` from a place in the text on.
    #[inline]
    fn quotes_and_ends_from(&self, from: usize) -> u64 {
        self.quotes_and_ends & u64::MAX.unbounded_shl(from.saturating_sub(self.block).min(64) as u32)
    }

    /// Takes the cells that end before the next quote or line end, and gives the start of the one that follows.
    /// Most cells are of this kind, and their text need not be looked at.
    #[inline]
    fn plain_cells(&mut self, mut start: usize, spans: &mut Vec<Span>) -> usize {
        let mut ahead = self.quotes_and_ends_from(start);
        loop {
            let before = ahead.wrapping_sub(1) & !ahead;
            let (block, mut delimiters) = (self.block, self.stops & before);
            spans.extend((0..delimiters.count_ones()).map(|_| {
                let end = block + delimiters.trailing_zeros() as usize;
                delimiters &= delimiters - 1;
                Span { start: std::mem::replace(&mut start, end + 1), end }
            }));
            if ahead != 0 {
                self.stops &= !before;
                return start;
            }
            self.scan(block + 64);
            ahead = self.quotes_and_ends;
        }
    }

    /// The next delimiter or line end, or the end of the text.
    #[inline]
    fn next_stop(&mut self) -> usize {
        while self.stops == 0 {
            self.scan(self.block + 64);
        }
        let stop = self.block + self.stops.trailing_zeros() as usize;
        self.stops &= self.stops - 1;
        stop
    }

    #[inline]
    fn seek(&mut self, to: usize) {
        match to.checked_sub(self.block) {
            Some(offset @ 0..64) => self.stops &= u64::MAX << offset,
            _ => self.scan(to),
        }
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
            } else if text.get(start) != Some(&b'"') {
                start = self.plain_cells(start, spans);
            }
            let (span, stop) = if text.get(start) == Some(&b'"') {
                match self.quoted(start, &mut spans_lines) {
                    Ok(found) => found,
                    Err(Record::Unclosed) => return self.give_up_line(spans),
                    Err(other) => return other,
                }
            } else {
                let stop = self.next_stop();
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

    /// Passes over whole lines.
    pub fn go_on_at(&mut self, position: usize) {
        self.position = position;
        self.scan(position);
    }

    #[inline]
    fn end_line(&mut self, stop: usize) {
        self.position = (stop + if self.text[stop..].starts_with(b"\r\n") { 2 } else { 1 }).min(self.text.len());
        self.seek(self.position);
    }

    #[cold]
    fn give_up_line(&mut self, spans: &mut Vec<Span>) -> Record {
        let rest = &self.text[self.position..];
        let stop = self.position + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        spans.clear();
        self.scan(stop);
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
    #[inline]
    fn quoted(&mut self, open: usize, spans_lines: &mut bool) -> Result<(Span, usize), Record> {
        // Most quoted cells are short, and hold no quote and no line end.
        let ahead = self.quotes_and_ends_from(open + 1);
        let close = self.block + ahead.trailing_zeros() as usize;
        if ahead != 0 && self.text.get(close..close + 2) == Some(&[b'"', self.dialect.delimiter]) {
            self.seek(close + 2);
            return Ok((Span { start: open + 1, end: close }, close + 1));
        }
        self.any_quoted(open, spans_lines)
    }

    /// Like `quoted`, without the shortcut.
    fn any_quoted(&mut self, open: usize, spans_lines: &mut bool) -> Result<(Span, usize), Record> {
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
        self.seek(close + 1);
        let stop = self.next_stop();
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
        let mut bytes = text[open + 1..close].iter().copied();
        while let Some(byte) = bytes.next() {
            if byte == b'"' {
                bytes.next();
            }
            self.unescaped.push(byte);
        }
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
