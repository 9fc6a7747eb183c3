//! Turning bytes into UTF-8. No other file guesses an encoding or falls back on one.
//!
//! `encoding_rs_io` strips the byte order mark and decodes, and `chardetng` names legacy encodings.
//! `Text` adds what they lack: it knows UTF-16 that has no mark, it reads stray bytes in UTF-8 as
//! Windows-1252, and it can say afterwards which encoding it met.

use std::{
    borrow::Cow,
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::stream::{HEAD_BYTES, Stream, peek};

/// With fewer bytes that are not UTF-8, the detector has too little to go on.
const FEWEST_BYTES_TO_DETECT: usize = 17;
/// A character of UTF-8 has at most this many bytes after its first.
const MOST_CONTINUATION_BYTES: usize = 3;

/// Reads bytes in any encoding as valid UTF-8.
pub struct Text<'a> {
    decoded: BufReader<Stream<'a>>,
    /// The encoding of the whole stream, where the setting or the first bytes decide it.
    encoding: Option<&'static Encoding>,
    has_byte_order_mark: bool,
    /// Text that did not go straight into the caller's buffer, and is handed out next.
    repaired: VecDeque<u8>,
    /// This and the two offsets below count the bytes that are handed out.
    position: usize,
    first_non_ascii: Option<usize>,
    first_stray: Option<usize>,
}

impl<'a> Text<'a> {
    /// `head` is the start of `stream`. The start of the text is returned too, for telling formats
    /// apart; stray bytes stand in it as they came.
    pub fn open(stream: Stream<'a>, head: &[u8], configured: Option<&'static Encoding>) -> io::Result<(Vec<u8>, Self)> {
        let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
        let encoding = configured.or_else(|| marked.or_else(|| guess(head)).filter(|&found| found != UTF_8));
        let mut builder = DecodeReaderBytesBuilder::new();
        let decoded = builder.encoding(encoding).utf8_passthru(true).strip_bom(true).build(stream);
        let (head, decoded) = peek(decoded, HEAD_BYTES)?;
        let text = Self {
            decoded: BufReader::new(decoded),
            encoding,
            has_byte_order_mark: marked.is_some(),
            repaired: VecDeque::new(),
            position: 0,
            first_non_ascii: None,
            first_stray: None,
        };
        Ok((head, text))
    }

    /// The encoding that the first `length` bytes of the text showed; none if they were plain ASCII.
    pub fn encoding_within(&self, length: usize) -> Option<&'static Encoding> {
        let is_within = |offset: Option<usize>| offset.is_some_and(|offset| offset < length);
        self.encoding
            .or(is_within(self.first_stray).then_some(WINDOWS_1252))
            .or((self.has_byte_order_mark || is_within(self.first_non_ascii)).then_some(UTF_8))
    }

    /// Leaves valid UTF-8 where it is and gives its length. What follows it goes to `repaired`.
    fn check(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let ascii = Encoding::ascii_valid_up_to(bytes);
        if ascii < bytes.len() {
            self.first_non_ascii.get_or_insert(self.position + ascii);
        }
        let Err(error) = simdutf8::compat::from_utf8(&bytes[ascii..]) else { return Ok(bytes.len()) };
        let valid = ascii + error.valid_up_to();
        let mut rest = bytes[valid..].to_vec();
        self.finish_character(&mut rest)?;
        let mut repaired = String::with_capacity(rest.len() + rest.len() / 8);
        for chunk in rest.utf8_chunks() {
            repaired.push_str(chunk.valid());
            if !chunk.invalid().is_empty() {
                self.first_stray.get_or_insert(self.position + valid + repaired.len());
                repaired.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
            }
        }
        self.repaired = repaired.into_bytes().into();
        Ok(valid)
    }

    /// A read may end inside a character, whose first bytes must not be taken for stray ones.
    fn finish_character(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let most = bytes.len() + MOST_CONTINUATION_BYTES;
        while bytes.len() < most {
            match self.decoded.fill_buf() {
                Ok(&[continuation @ 0x80..=0xbf, ..]) => {
                    bytes.push(continuation);
                    self.decoded.consume(1);
                }
                Ok(_) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = 0;
        if self.repaired.is_empty() {
            let read = self.decoded.read(buffer)?;
            length = self.check(&buffer[..read])?;
        }
        length += self.repaired.read(&mut buffer[length..])?;
        self.position += length;
        Ok(length)
    }
}

/// The encoding of text that has no byte order mark, unless it is UTF-8 or Windows-1252. The first
/// byte that tells those two apart may be the file's last.
fn guess(head: &[u8]) -> Option<&'static Encoding> {
    // In UTF-16, digits, delimiters and Latin letters all have a zero byte on the same side.
    let zeros_at = |parity: usize| head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros_at(0), zeros_at(1)) {
        (even, odd) if odd * 4 > head.len() && even * 10 < odd => return Some(UTF_16LE),
        (even, odd) if even * 4 > head.len() && odd * 10 < even => return Some(UTF_16BE),
        _ => {}
    }
    // The detector may misjudge the few accents of Western text, so it is only asked about runs of high bytes.
    let invalid: usize = head.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let high_runs = head.windows(3).filter(|run| run.iter().all(|byte| !byte.is_ascii())).count();
    (invalid >= FEWEST_BYTES_TO_DETECT && high_runs * 4 > invalid).then(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(head, false);
        detector.guess(None, Utf8Detection::Deny)
    })
}

/// The text of a configuration or a contract. An editor saves a file in one encoding, so without a
/// byte order mark it is all UTF-8 or else all Windows-1252.
pub fn decode_document(bytes: &[u8]) -> Cow<'_, str> {
    if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }.decode(bytes).0
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn open<'a>(bytes: &'a [u8], configured: Option<&'static Encoding>) -> Text<'a> {
        Text::open(Box::new(bytes), bytes, configured).unwrap().1
    }

    fn read(bytes: &[u8]) -> (String, Option<&'static Encoding>) {
        let mut text = open(bytes, None);
        let whole = io::read_to_string(&mut text).unwrap();
        let encoding = text.encoding_within(whole.len());
        (whole, encoding)
    }

    #[test]
    fn each_encoding_is_read_and_named() {
        let western = "id,city\n1,Köln\n";
        let marked = format!("\u{feff}{western}");
        let utf_16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        let (japanese, russian) = ("1,東京都の請求書です\n".repeat(20), "1,Москва и область\n".repeat(20));
        for (bytes, text, encoding) in [
            (b"id\n".to_vec(), "id\n", None),
            (b"\xef\xbb\xbfid\n".to_vec(), "id\n", Some(UTF_8)),
            (western.into(), western, Some(UTF_8)),
            (utf_16(&marked, u16::to_le_bytes), western, Some(UTF_16LE)),
            (utf_16(&marked, u16::to_be_bytes), western, Some(UTF_16BE)),
            (utf_16(western, u16::to_le_bytes), western, Some(UTF_16LE)),
            (utf_16(western, u16::to_be_bytes), western, Some(UTF_16BE)),
            (WINDOWS_1252.encode(western).0.into(), western, Some(WINDOWS_1252)),
            (b"K\xc3\xb6ln,K\xf6ln,\xc3".to_vec(), "Köln,Köln,Ã", Some(WINDOWS_1252)),
            (SHIFT_JIS.encode(&japanese).0.into(), &japanese, Some(SHIFT_JIS)),
            (WINDOWS_1251.encode(&russian).0.into(), &russian, Some(WINDOWS_1251)),
        ] {
            assert_eq!(read(&bytes), (text.to_owned(), encoding));
        }
    }

    #[test]
    fn a_configured_encoding_has_no_fallback() {
        assert_eq!(io::read_to_string(open(b"K\xf6ln", Some(UTF_8))).unwrap(), "K\u{fffd}ln");
    }

    #[test]
    fn a_late_byte_decides_only_from_where_it_stands() {
        let bytes = [&vec![b'a'; 100_000][..], b"\xc3\xb6\xf6"].concat();
        let mut text = open(&bytes, None);
        assert!(io::read_to_string(&mut text).unwrap().ends_with("aöö"));
        let encodings = [100_000, 100_002, 100_003].map(|length| text.encoding_within(length));
        assert_eq!(encodings, [None, Some(UTF_8), Some(WINDOWS_1252)]);
    }

    #[test]
    fn a_document_has_one_encoding() {
        assert_eq!(decode_document(b"\xdf\x93 \xf6"), "ß“ ö");
        assert_eq!(decode_document(b"\xff\xfe\xf6\0"), "ö");
        assert_eq!(decode_document("\u{feff}ö".as_bytes()), "ö");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn the_size_of_a_read_changes_nothing(
            parts in prop::collection::vec(("[aö€😀]{0,4}", prop::collection::vec(0x80..=0xff_u8, 0..3)), 0..8),
            size in 1..9_usize,
        ) {
            let mut bytes = b"id,".to_vec();
            parts.iter().for_each(|(valid, stray)| bytes.extend(valid.bytes().chain(stray.iter().copied())));
            let (mut text, mut buffer, mut found) = (open(&bytes, None), vec![0; size], Vec::new());
            while let length @ 1.. = text.read(&mut buffer).unwrap() {
                found.extend_from_slice(&buffer[..length]);
            }
            let expected: String = bytes
                .utf8_chunks()
                .flat_map(|chunk| [chunk.valid().into(), WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0])
                .collect();
            prop_assert_eq!(String::from_utf8(found).unwrap(), expected);
        }
    }
}
