//! Text in any encoding, handed on as pieces of UTF-8 that end at a line end.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Fault, limits};

const PIECE_BYTES: usize = 512 << 10;
/// The last piece is at least this long, so that it holds any totals row and closing notes.
const HELD_BACK: usize = 8 << 10;

/// The encoding that must be decoded as a stream. UTF-8 and Windows-1252 are told apart later,
/// piece by piece, since the first byte that decides may be the file's last.
pub fn streamed_encoding(head: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(head) {
        return Some(encoding).filter(|&encoding| encoding != UTF_8);
    }
    let zeros_at = |parity: usize| head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros_at(0), zeros_at(1)) {
        (even, odd) if odd * 4 > head.len() && even * 10 < odd => return Some(UTF_16LE),
        (even, odd) if even * 4 > head.len() && odd * 10 < even => return Some(UTF_16BE),
        _ => {}
    }
    // Western text has a few accents. Only a script that is mostly high bytes is worth a guess.
    let invalid: usize = head.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let high_runs = head.windows(3).filter(|run| run.iter().all(|byte| !byte.is_ascii())).count();
    (invalid > 16 && high_runs * 4 > invalid).then(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(head, false);
        detector.guess(None, Utf8Detection::Deny)
    })
}

pub fn decoded<'a>(stream: impl Read + Send + 'a, encoding: Option<&'static Encoding>) -> Box<dyn Read + Send + 'a> {
    let mut builder = DecodeReaderBytesBuilder::new();
    Box::new(builder.encoding(encoding).utf8_passthru(true).strip_bom(true).build(stream))
}

/// What the pieces have shown of an encoding that was not known at the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    #[default]
    Ascii,
    Utf8,
    Windows1252,
}

/// Reads the bytes that are not UTF-8 as Windows-1252, so that a file which mixes both loses nothing.
pub fn into_utf8(bytes: Vec<u8>) -> (Vec<u8>, Seen) {
    if bytes.is_ascii() {
        return (bytes, Seen::Ascii);
    }
    if simdutf8::basic::from_utf8(&bytes).is_ok() {
        return (bytes, Seen::Utf8);
    }
    let mut text = String::with_capacity(bytes.len() + bytes.len() / 8);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    (text.into_bytes(), Seen::Windows1252)
}

pub struct Pieces<R> {
    stream: R,
    rest: Vec<u8>,
    piece_bytes: usize,
    pub finished: bool,
}

impl<R: Read> Pieces<R> {
    pub fn new(stream: R) -> Self {
        Self { stream, rest: Vec::new(), piece_bytes: PIECE_BYTES, finished: false }
    }

    /// A column is counted a piece at a time, which only pays with some hundreds of rows in it.
    pub fn suit_width(&mut self, columns: usize) {
        self.piece_bytes = (columns * 3000).clamp(PIECE_BYTES, 6 * PIECE_BYTES);
    }

    /// `rows` is the number read so far, for the message about a row that never ends.
    pub fn next(&mut self, rows: u64) -> Result<Vec<u8>, Fault> {
        let mut piece = std::mem::take(&mut self.rest);
        loop {
            let (known, wanted) = (piece.len(), self.piece_bytes.max(piece.len() / 2));
            // The spare room takes the unescaped cells without a move.
            piece.reserve(wanted + wanted / 8);
            self.stream.by_ref().take(wanted as u64).read_to_end(&mut piece)?;
            if piece.len() < known + wanted {
                self.finished = true;
                if piece.last() == Some(&0x1a) {
                    piece.pop();
                }
                return Ok(piece);
            }
            let searched = &piece[..piece.len() - HELD_BACK];
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', searched) {
                self.rest = piece.split_off(end + if piece[end..].starts_with(b"\r\n") { 2 } else { 1 });
                return Ok(piece);
            }
            if searched.len() > limits::ROW_BYTES {
                return Err(Fault::Content(limits::row_too_long(rows + 1)));
            }
        }
    }
}

/// Up to `most` bytes from the start of a stream, and the whole stream again.
pub fn peek<'a>(mut stream: impl Read + Send + 'a, most: u64) -> io::Result<(Vec<u8>, Box<dyn Read + Send + 'a>)> {
    let mut head = Vec::with_capacity(most as usize);
    stream.by_ref().take(most).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(stream))))
}
