//! Telling formats apart by their content, and unpacking gzip, zstd and zip.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use tempfile::NamedTempFile;
use zip::ZipArchive;

use super::{
    Fault, Sink, delimited, ipc, json,
    limits::{self, Expansion},
    parquet,
    text::{self, Seen},
    xlsx,
};
use crate::profile::Source;

const HEAD_BYTES: u64 = 64 << 10;

pub struct Opener<'a, 'b> {
    pub sink: &'a mut Sink<'b>,
    pub expansion: Expansion,
    pub depth: usize,
}

/// Runs `read` on the stream's own file, or on a temporary copy where it has none.
fn seekable<T>(
    mut stream: impl Read,
    path: Option<&Path>,
    read: impl FnOnce(&Path) -> Result<T, Fault>,
) -> Result<T, Fault> {
    if let Some(path) = path {
        return read(path);
    }
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut stream, &mut copy)?;
    read(copy.path())
}

impl Opener<'_, '_> {
    /// `path` is given where the stream is the whole of a file that can be opened again.
    pub fn read(&mut self, stream: Box<dyn Read + Send + '_>, path: Option<&Path>) -> Result<Source, Fault> {
        let (head, stream) = text::peek(stream, HEAD_BYTES)?;
        let refuse = |cause: &str| Err(Fault::content(cause));
        match head.as_slice() {
            [] => refuse("it is empty"),
            [0x1f, 0x8b, ..] => self.unpack("gzip", flate2::read::MultiGzDecoder::new(stream)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                self.unpack("zstd", zstd::Decoder::new(stream)?)
            }
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => seekable(stream, path, |path| self.read_zip(path)),
            [b'P', b'A', b'R', b'1', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_graphic) => {
                seekable(stream, path, |path| parquet::read(path, self.sink))
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => {
                seekable(stream, path, |path| ipc::read_file(path, self.sink))
            }
            [0xff, 0xff, 0xff, 0xff, ..] => ipc::read_stream(stream, self.sink),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                refuse("it is an old .xls or a password-protected workbook; ask for xlsx or CSV")
            }
            [b'%', b'P', b'D', b'F', ..] => refuse("it is a PDF document, not a table"),
            [b'B', b'Z', b'h', _, b'1', b'A', ..] | [0xfd, b'7', b'z', ..] | [b'7', b'z', 0xbc, ..] => {
                refuse("it is packed with bzip2, xz or 7z; gzip, zstd and zip can be read")
            }
            _ => self.read_text(&head, stream),
        }
    }

    fn unpack(&mut self, compression: &str, stream: impl Read + Send) -> Result<Source, Fault> {
        if self.depth == limits::ARCHIVE_DEPTH {
            return Err(Fault::Content(format!(
                "its archives are nested deeper than the limit of {}",
                limits::ARCHIVE_DEPTH
            )));
        }
        self.depth += 1;
        let source = self.read(Box::new(self.expansion.guard(stream)), None)?;
        self.depth -= 1;
        Ok(Source { compression: Some(compression.to_owned()), ..source })
    }

    fn read_zip(&mut self, path: &Path) -> Result<Source, Fault> {
        let damaged = Fault::damaged("zip or xlsx");
        let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).map_err(&damaged)?;
        if archive.len() > limits::ARCHIVE_FILES {
            return Err(Fault::Content(format!("it holds more files than the limit of {}", limits::ARCHIVE_FILES)));
        }
        let name_at = |at: usize| archive.name_for_index(at).and_then(Result::ok).unwrap_or_default().into_owned();
        let mut entries: Vec<(String, usize)> = (0..archive.len()).map(|at| (name_at(at), at)).collect();
        if entries.iter().any(|(name, _)| name == "xl/workbook.xml") {
            // An entry's stated size may be false, so each is measured before the workbook is opened.
            let mut held = 0;
            for (name, at) in entries {
                let bytes =
                    io::copy(&mut self.expansion.guard(archive.by_index(at).map_err(&damaged)?), &mut io::sink())?;
                held += if name.starts_with("xl/worksheets/") { 0 } else { bytes };
                if held > limits::WORKBOOK_TABLE_BYTES {
                    let limit = limits::WORKBOOK_TABLE_BYTES >> 20;
                    return Err(Fault::Content(format!(
                        "its strings and styles are larger than the limit of {limit} MiB"
                    )));
                }
            }
            return xlsx::read(path, self.sink);
        }
        entries.retain(|(name, _)| {
            let file = name.rsplit('/').next().unwrap_or_default().to_lowercase();
            let is_paperwork = ["readme", "license", "manifest"].iter().any(|word| file.starts_with(word));
            !name.starts_with("__MACOSX/") && !super::is_scratch_file(&file) && !is_paperwork
        });
        entries.sort();
        let mut source = Err(Fault::content("the zip archive holds no table"));
        for (name, at) in entries {
            let part = self.unpack("zip", archive.by_index(at).map_err(&damaged)?).map_err(|fault| match fault {
                Fault::Content(cause) => Fault::Content(format!("{name} in the archive: {cause}")),
                other => other,
            })?;
            source = source.or(Ok(part));
        }
        source
    }

    fn read_text(&mut self, head: &[u8], stream: Box<dyn Read + Send + '_>) -> Result<Source, Fault> {
        let configured = self.sink.settings.text_encoding().map_err(Fault::Setting)?;
        let encoding = configured.or_else(|| text::streamed_encoding(head));
        let has_mark = head.starts_with("\u{feff}".as_bytes());
        let stream = if encoding.is_some() || has_mark { text::decoded(stream, encoding) } else { stream };
        let (head, stream) = text::peek(stream, HEAD_BYTES)?;
        let controls = head.iter().filter(|&&byte| byte < 9 || (14..26).contains(&byte)).count();
        let is_own_delimiter =
            self.sink.settings.delimiter.as_ref().is_some_and(|text| text.as_bytes() < b"\t".as_slice());
        if controls * 50 > head.len() && !is_own_delimiter {
            return Err(Fault::content(
                "it is binary data in no format that semdrift reads; if it is text, set read.encoding",
            ));
        }
        let head = String::from_utf8_lossy(&head);
        let start = head.trim_start().chars().take(1000).collect::<String>().to_lowercase();
        if start.starts_with('<')
            && ["<!doctype", "<html", "<head", "<body", "<?xml", "</"].iter().any(|tag| start.contains(tag))
        {
            return Err(Fault::content("it is an HTML or XML page, such as a login or error page, not a table"));
        }
        if json::looks_like_json(&head) {
            return json::read(stream, &head, self.sink);
        }
        let (source, seen) = delimited::read(stream, None, self.sink)?;
        let name = match (encoding, seen) {
            (Some(encoding), _) => encoding.name().to_lowercase(),
            (None, Seen::Windows1252) => "windows-1252".to_owned(),
            (None, _) => "utf-8".to_owned(),
        };
        Ok(Source { encoding: Some(name), ascii: encoding.is_none() && seen == Seen::Ascii && !has_mark, ..source })
    }
}
