//! Cutting text into pieces that end at a line end, so that they can be split side by side.

use std::io::Read;

use super::{fault::Fault, limits};

/// A piece of this size stays in a core's cache while it is split.
const PIECE_BYTES: usize = 512 << 10;
/// The last piece is at least this long, so that it holds any totals row and closing notes.
const HELD_BACK: usize = 8 << 10;
/// A column is counted a piece at a time, which only pays with some hundreds of its cells in the piece.
const BYTES_A_COLUMN: usize = 3000;
/// This bounds the text in memory on a machine with many cores.
const MOST_PIECES_AT_ONCE: usize = 16;
/// Pieces with long rows are long too, so a round also ends at this many bytes.
const MOST_BYTES_AT_ONCE: usize = 2 * limits::ROW_BYTES;
/// DOS programs end a file with this byte.
pub const END_OF_FILE: u8 = 0x1a;

pub struct Pieces<R> {
    stream: R,
    rest: Vec<u8>,
    piece_bytes: usize,
    longest_line: usize,
    pub finished: bool,
    /// The text ended in `END_OF_FILE`, which no piece has.
    pub has_end_mark: bool,
}

impl<R: Read> Pieces<R> {
    /// `longest_line` bounds the memory. A piece may still hold a somewhat longer one, so the caller measures its rows.
    pub fn new(stream: R, longest_line: usize) -> Self {
        Self { stream, rest: Vec::new(), piece_bytes: PIECE_BYTES, longest_line, finished: false, has_end_mark: false }
    }

    /// Gives a wide table longer pieces.
    pub fn suit_width(&mut self, columns: usize) {
        self.piece_bytes = (columns * BYTES_A_COLUMN).clamp(PIECE_BYTES, 6 * PIECE_BYTES);
    }

    /// The pieces to split side by side. There are none after the last.
    pub fn next_round(&mut self) -> Result<Vec<Vec<u8>>, Fault> {
        let (mut round, most) = (Vec::new(), (2 * rayon::current_num_threads()).min(MOST_PIECES_AT_ONCE));
        while round.len() < most && round.iter().map(Vec::len).sum::<usize>() < MOST_BYTES_AT_ONCE && !self.finished {
            round.push(self.next()?);
        }
        Ok(round)
    }

    pub fn next(&mut self) -> Result<Vec<u8>, Fault> {
        let mut piece = std::mem::take(&mut self.rest);
        loop {
            let (known, wanted) = (piece.len(), self.piece_bytes.max(piece.len() / 2));
            // The spare room lets the unescaped cells be appended without copying the piece.
            piece.reserve(wanted + wanted / 8);
            self.stream.by_ref().take(wanted as u64).read_to_end(&mut piece)?;
            if piece.len() < known + wanted {
                self.finished = true;
                self.has_end_mark = piece.pop_if(|last| *last == END_OF_FILE).is_some();
                return Ok(piece);
            }
            let searched = &piece[..piece.len() - HELD_BACK];
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', searched) {
                self.rest = piece.split_off(end + if piece[end..].starts_with(b"\r\n") { 2 } else { 1 });
                return Ok(piece);
            }
            if searched.len() > self.longest_line {
                return Err(Fault::Content(limits::some_row_too_long()));
            }
        }
    }
}
