//! Streams of bytes, and looking at their start without using it up.

use std::io::{self, Read};

/// Formats and encodings are told from this many bytes at the start.
pub const HEAD_BYTES: u64 = 64 << 10;

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Gives up to `most` bytes from the start of a stream, and the whole stream again.
pub fn peek<'a>(mut stream: impl Read + Send + 'a, most: u64) -> io::Result<(Vec<u8>, Stream<'a>)> {
    let mut head = Vec::with_capacity(most as usize);
    stream.by_ref().take(most).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(stream))))
}
