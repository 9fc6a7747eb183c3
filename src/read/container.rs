//! Unpacking gzip, zstd, zip and PGP, and handing what is inside to the format that recognises it.

use std::{
    fs::File,
    io::{BufReader, Read},
};

use zip::ZipArchive;

use super::{
    content::Content,
    fault::Fault,
    format::Clue,
    formats,
    limits::{self, Expansion},
    pgp,
    scratch::is_scratch_file,
    sink::Sink,
};
use crate::profile::SourceFormat;

/// Text has at most one control character in this many bytes. Random bytes have one in twelve.
const BYTES_A_CONTROL: usize = 50;

pub struct Opener<'a, 'b> {
    pub sink: &'a mut Sink<'b>,
    pub expansion: Expansion,
    /// The number of archives around what is being read.
    pub depth: usize,
}

impl Opener<'_, '_> {
    pub fn read(&mut self, mut content: Content<'_>) -> Result<SourceFormat, Fault> {
        if pgp::is_encrypted(content.head()) {
            let source = pgp::decrypting(content, |plain| self.read_inner(plain))?;
            return Ok(SourceFormat { is_encrypted: true, ..source });
        }
        if let Some(format) = formats::recognise(Clue::Bytes(content.head())) {
            return format.read(&mut content, self.sink);
        }
        match content.head() {
            [] => Err(Fault::content("it is empty")),
            [0x1f, 0x8b, ..] => self.unpack("gzip", flate2::read::MultiGzDecoder::new(content)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                self.unpack("zstd", zstd::Decoder::new(content)?)
            }
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => self.read_zip(content),
            _ => self.read_text(content),
        }
    }

    fn unpack(&mut self, compression: &str, stream: impl Read + Send) -> Result<SourceFormat, Fault> {
        Ok(SourceFormat { compression: Some(compression.to_owned()), ..self.read_inner(stream)? })
    }

    fn read_inner(&mut self, stream: impl Read + Send) -> Result<SourceFormat, Fault> {
        if self.depth == limits::ARCHIVE_DEPTH {
            return Err(Fault::Content(format!(
                "its archives are nested deeper than the limit of {}",
                limits::ARCHIVE_DEPTH
            )));
        }
        self.depth += 1;
        let source = self.read(Content::new(self.expansion.limited(stream), None, self.expansion.clone())?)?;
        self.depth -= 1;
        Ok(source)
    }

    /// An archive that is no format of its own holds the parts of one load.
    fn read_zip(&mut self, mut content: Content<'_>) -> Result<SourceFormat, Fault> {
        let damaged = Fault::damaged("zip or xlsx");
        let mut archive = ZipArchive::new(BufReader::new(File::open(content.file()?)?)).map_err(&damaged)?;
        if archive.len() > limits::ARCHIVE_FILES {
            return Err(Fault::Content(format!("it holds more files than the limit of {}", limits::ARCHIVE_FILES)));
        }
        let name_at = |at: usize| archive.name_for_index(at).and_then(Result::ok).unwrap_or_default().into_owned();
        let names: Vec<String> = (0..archive.len()).map(name_at).collect();
        if let Some(format) = formats::recognise(Clue::ZipEntries(&names)) {
            return format.read(&mut content, self.sink);
        }
        let mut entries: Vec<(String, usize)> =
            names.into_iter().zip(0..).filter(|(name, _)| could_be_table(name)).collect();
        entries.sort();
        let mut source = None;
        for (name, at) in entries {
            let part = self.unpack("zip", archive.by_index(at).map_err(&damaged)?).map_err(|fault| match fault {
                Fault::Content(cause) => Fault::Content(format!("{name} in the archive: {cause}")),
                other => other,
            })?;
            SourceFormat::join(&mut source, part);
        }
        source.ok_or_else(|| Fault::content("the zip archive holds no table"))
    }

    fn read_text(&mut self, content: Content<'_>) -> Result<SourceFormat, Fault> {
        let settings = self.sink.settings;
        let encoding = settings.text_encoding().map_err(Fault::Setting)?.or(formats::declared_encoding(content.head()));
        let mut text = content.into_text(encoding)?;
        let controls = text.head().iter().filter(|&&byte| byte < 9 || (14..26).contains(&byte)).count();
        let delimiter_is_control = settings.delimiter.as_deref().is_some_and(|delimiter| delimiter < "\t");
        if (controls * BYTES_A_CONTROL <= text.head().len() || delimiter_is_control)
            && let Some(format) = formats::recognise(Clue::Text(&String::from_utf8_lossy(text.head())))
        {
            return format.read(&mut text, self.sink);
        }
        Err(Fault::content("it is binary data in no format that semdrift reads; if it is text, set read.encoding"))
    }
}

fn could_be_table(entry: &str) -> bool {
    let file = entry.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_paperwork = ["readme", "license", "manifest"].iter().any(|word| file.starts_with(word));
    !entry.starts_with("__MACOSX/") && !is_scratch_file(&file) && !is_paperwork
}
