//! Reading the rows of one table of a text, on all cores.
//!
//! Pieces end at line ends, and are split in parallel as if each started a record. Where a piece
//! ends inside a quoted cell or a page break, that is wrong for the next one, which is then split again.

use std::io::Read;

use rayon::prelude::*;

use super::{
    fault::Fault,
    layout::Closing,
    limits,
    pieces::Pieces,
    split::{Split, Splitter, Stop},
};
use crate::profile::Batch;

/// What there was to a table besides its rows.
pub struct TableEnd {
    pub closing: Closing,
    /// The lines among the rows that were left out.
    pub furniture: u64,
    /// The length of its text, up to any totals row or closing note, in the pieces after the first.
    pub later_bytes: usize,
    pub next: Option<NextTable>,
}

pub struct NextTable {
    /// What stands between the table and the next one's header.
    pub between: Vec<u8>,
    /// The text from that header on, as far as it has been taken from the pieces.
    pub head: Vec<u8>,
}

/// Titles and closing notes are never split into records, and the limit holds for them too.
pub fn check_lines(text: &[u8], longest: usize) -> Result<(), Fault> {
    if text.len() > longest && text.split(|byte| b"\r\n".contains(byte)).any(|line| line.len() > longest) {
        return Err(Fault::Content(limits::some_row_too_long()));
    }
    Ok(())
}

/// The pieces that are split together, while the rows of the round before are counted.
struct Round {
    splits: Vec<Split>,
    /// Which of them ends the text.
    last: Option<usize>,
    closing: Closing,
    /// The text from any totals row or closing note on.
    tail: Vec<u8>,
}

impl Round {
    fn of(mut pieces: Vec<Vec<u8>>, is_last: bool, splitter: Splitter<'_>) -> Result<Self, Fault> {
        let last = is_last.then(|| pieces.len() - 1);
        let (mut closing, mut tail) = (Closing::default(), Vec::new());
        if let Some(text) = last.map(|last| &mut pieces[last]) {
            closing = splitter.layout.closing_of_file(text);
            tail = text.split_off(closing.end);
            check_lines(&tail, splitter.longest_row)?;
        }
        let split = |(at, text): (usize, Vec<u8>)| splitter.split(text, Some(at) == last);
        let splits = match pieces.len() {
            1 => pieces.into_iter().enumerate().map(split).collect(),
            _ => pieces.into_par_iter().enumerate().with_max_len(1).map(split).collect(),
        };
        Ok(Self { splits, last, closing, tail })
    }
}

/// The splits that have not been handed on. The last one waits, since it may hold the totals of a table that ends
/// in the next piece.
struct Waiting<F> {
    splits: Vec<Split>,
    take: F,
    rows: u64,
    furniture: u64,
}

impl<F: FnMut(Vec<Batch>)> Waiting<F> {
    fn hand_on(&mut self, kept: usize) {
        let splits = self.splits.drain(..self.splits.len().saturating_sub(kept));
        let batch = |split: Split| {
            (self.rows, self.furniture) = (self.rows + split.batch.rows as u64, self.furniture + split.furniture);
            split.batch
        };
        let batches = splits.map(batch).collect();
        (self.take)(batches);
    }

    /// Splits all of a text, and gives the last split.
    fn split_on(&mut self, splitter: Splitter<'_>, mut found: Split, is_last: bool) -> Split {
        while found.stop == Stop::Full {
            let rest = found.text[found.consumed..].to_vec();
            self.splits.push(found);
            self.hand_on(1);
            found = splitter.split(rest, is_last);
        }
        found
    }
}

/// Gives `take` the rows that start at `head` and go on in `pieces`. `rows_before` numbers them in an error.
pub fn read_rows(
    head: Vec<u8>,
    pieces: &mut Pieces<impl Read + Send>,
    splitter: Splitter<'_>,
    rows_before: u64,
    take: impl FnMut(Vec<Batch>) + Send,
) -> Result<TableEnd, Fault> {
    let Splitter { layout, longest_row, .. } = splitter;
    let mut waiting = Waiting { splits: Vec::new(), take, rows: rows_before, furniture: 0 };
    let mut round = Round::of(vec![head], pieces.finished, splitter)?;
    // `carried` is what a piece left unfinished.
    let (mut carried, mut later_bytes) = (Vec::new(), None);
    loop {
        let Round { splits, last, closing, mut tail } = round;
        let length = splits.iter().map(|split| split.text.len()).sum::<usize>();
        let later_bytes = *later_bytes.insert(later_bytes.map_or(0, |bytes| bytes + length));
        let mut splits = splits.into_iter().enumerate();
        while let Some((at, mut found)) = splits.next() {
            if !carried.is_empty() {
                found = splitter.split([carried.as_slice(), &found.text].concat(), Some(at) == last);
            }
            found = waiting.split_on(splitter, found, Some(at) == last);
            if let Stop::NextTable(header) = found.stop {
                let mut head = found.text[header..].to_vec();
                splits.for_each(|(_, later)| head.extend_from_slice(&later.text));
                head.append(&mut tail);
                let between = found.text[found.consumed..header].to_vec();
                let mut text =
                    waiting.splits.pop().map(|before| before.text[..before.consumed].to_vec()).unwrap_or_default();
                text.extend_from_slice(&found.text[..found.consumed]);
                let closing = layout.closing(&text);
                text.truncate(closing.end);
                let found = waiting.split_on(splitter, splitter.split(text, true), true);
                waiting.splits.push(found);
                waiting.hand_on(0);
                return Ok(TableEnd {
                    closing,
                    furniture: waiting.furniture,
                    later_bytes,
                    next: Some(NextTable { between, head }),
                });
            }
            carried = found.text[found.consumed..].to_vec();
            let meets_long_row = found.stop == Stop::LongRow;
            waiting.splits.push(found);
            if meets_long_row || carried.len() > longest_row {
                let row = waiting.rows + waiting.splits.iter().map(|split| split.batch.rows as u64).sum::<u64>() + 1;
                let or_unclosed = if meets_long_row { "" } else { ", or opens a quote that is never closed" };
                return Err(Fault::Content(limits::row_too_long(row) + or_unclosed));
            }
        }
        if last.is_some() {
            waiting.hand_on(0);
            return Ok(TableEnd { closing, furniture: waiting.furniture, later_bytes, next: None });
        }
        let next = || Round::of(pieces.next_round()?, pieces.finished, splitter);
        round = rayon::join(next, || waiting.hand_on(1)).0?;
    }
}
