//! Writing a file again in its own format, with some cells mended and everything else as it was.

mod delimited;
mod json;
mod parquet;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{fault::Fault, pgp, settings::ReadSettings};
use crate::{profile::Profile, repair::Mender};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Text on its way out, in the encoding that it came in.
struct Output<'a> {
    out: &'a mut (dyn Write + Send),
    encoding: &'static Encoding,
}

impl Output<'_> {
    /// These two are not decoded at all, since a file may mix them. Their delimiters and digits are those of ASCII.
    fn is_raw(&self) -> bool {
        [UTF_8, WINDOWS_1252].contains(&self.encoding)
    }

    /// New text, as it has to stand among the bytes that were read.
    fn spell<'t>(&self, text: &'t str) -> std::borrow::Cow<'t, [u8]> {
        match self.encoding.encode(text) {
            (bytes, _, false) if self.is_raw() => bytes,
            _ => text.as_bytes().into(),
        }
    }

    /// `text` ends at the end of a character.
    fn write(&mut self, text: &[u8]) -> io::Result<()> {
        if self.is_raw() {
            return self.out.write_all(text);
        }
        let text = String::from_utf8_lossy(text);
        let units = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>().into();
        self.out.write_all(&match self.encoding {
            encoding if encoding == UTF_16LE => units(u16::to_le_bytes),
            encoding if encoding == UTF_16BE => units(u16::to_be_bytes),
            encoding => encoding.encode(&text).0,
        })
    }
}

/// Writes the file of a profile to `out`, decrypted and unpacked, with its damage undone. It gives false, and has written nothing,
/// where the format is none that can be written again.
pub fn rewrite(
    path: &Path,
    (profile, settings): (&Profile, &ReadSettings),
    mender: &mut Mender<'_>,
    out: &mut (dyn Write + Send),
) -> Result<bool, Fault> {
    let (source, mut file) = (&profile.source, File::open(path)?);
    if source.format != "parquet" || source.compression.is_some() {
        return pgp::with_plain(file, |plain| rewrite_text(plain, (profile, settings), mender, out));
    }
    if source.is_encrypted {
        let mut copy = tempfile::tempfile()?;
        pgp::with_plain(file, |plain| Ok(io::copy(plain, &mut copy)?))?;
        file = copy;
    }
    // A thread that has just profiled the file can use that memory again, and this one cannot.
    rayon::scope(|_| parquet::rewrite(file, profile, mender, out))
}

fn rewrite_text(
    file: impl Read,
    (profile, settings): (&Profile, &ReadSettings),
    mender: &mut Mender<'_>,
    out: &mut (dyn Write + Send),
) -> Result<bool, Fault> {
    let source = &profile.source;
    let bytes: Box<dyn Read> = match (source.format.as_str(), source.compression.as_deref()) {
        ("csv" | "json" | "jsonl", None) => Box::new(file),
        ("csv" | "json" | "jsonl", Some("gzip")) => Box::new(flate2::read::MultiGzDecoder::new(file)),
        ("csv" | "json" | "jsonl", Some("zstd")) => Box::new(zstd::Decoder::new(file)?),
        _ => return Ok(false),
    };
    let encoding = source.encoding.as_ref().and_then(|name| Encoding::for_label(name.as_bytes())).unwrap_or(UTF_8);
    let mut output = Output { out, encoding };
    let decoding = Some(encoding).filter(|_| !output.is_raw());
    let mut bytes = BufReader::new(bytes);
    // It was encrypted first and packed afterwards.
    if pgp::is_encrypted(bytes.fill_buf()?) {
        return Ok(false);
    }
    // The decoder swallows the mark.
    if decoding.is_some() && Encoding::for_bom(bytes.fill_buf()?).is_some() {
        output.write(BYTE_ORDER_MARK)?;
    }
    let text = BufReader::new(DecodeReaderBytesBuilder::new().encoding(decoding).bom_sniffing(false).build(bytes));
    match source.format.as_str() {
        "csv" => delimited::rewrite(text, profile, settings, mender, &mut output),
        _ => json::rewrite(text, profile, mender, &mut output).map(|()| true),
    }
}
