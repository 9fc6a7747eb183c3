//! A load's control file: its figures, and its checksums held against the load's files.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::Digest;

use super::{
    fault::Fault,
    figures, pgp,
    stream::{HEAD_BYTES, peek},
    text::decode_document,
};
use crate::{
    model::{Error, Result},
    profile::{Checksums, MAGIC, Stated, hex},
};

/// A manifest with a line for each of ten thousand parts is shorter than this.
const LONGEST: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Algorithm {
    Crc32,
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

/// Each algorithm with the bytes of its checksum, by which it is known.
const ALGORITHMS: [(Algorithm, usize); 5] = [
    (Algorithm::Sha256, 32),
    (Algorithm::Md5, 16),
    (Algorithm::Sha1, 20),
    (Algorithm::Sha512, 64),
    (Algorithm::Crc32, 4),
];

fn feed(file: &mut dyn Read, mut update: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let read @ 1.. = file.read(&mut buffer)? {
        update(&buffer[..read]);
    }
    Ok(())
}

fn digest<D: Digest>(file: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut hasher = D::new();
    feed(file, |bytes| hasher.update(bytes)).map(|()| hasher.finalize().to_vec())
}

impl Algorithm {
    fn checksum(self, file: &mut dyn Read) -> io::Result<Vec<u8>> {
        match self {
            Self::Md5 => digest::<md5::Md5>(file),
            Self::Sha1 => digest::<sha1::Sha1>(file),
            Self::Sha256 => digest::<sha2::Sha256>(file),
            Self::Sha512 => digest::<sha2::Sha512>(file),
            Self::Crc32 => {
                let mut hasher = crc32fast::Hasher::new();
                feed(file, |bytes| hasher.update(bytes)).map(|()| hasher.finalize().to_be_bytes().to_vec())
            }
        }
    }
}

/// A vendor takes the checksum of an encrypted file either before or after encrypting it.
fn starts_encrypted(file: &Path) -> io::Result<bool> {
    Ok(pgp::is_encrypted(&peek(File::open(file)?, HEAD_BYTES)?.0))
}

/// Whether the manifest has every file's checksum, in hexadecimal or Base64, by any one algorithm.
fn checksums(manifest: &str, files: &[&Path]) -> std::result::Result<Checksums, Fault> {
    let tokens = || manifest.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    let words = || manifest.split(|c: char| !c.is_ascii_alphanumeric());
    let (lower_case, mut outcome) = (manifest.to_ascii_lowercase(), Checksums::Absent);
    for (algorithm, bytes) in ALGORITHMS {
        let is_hexadecimal = |word: &str| word.len() == 2 * bytes && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        // Eight digits are more often a date.
        let is_offered = match algorithm {
            Algorithm::Crc32 => lower_case.contains("crc") && words().any(is_hexadecimal),
            _ => words().any(is_hexadecimal) || tokens().any(|token| token.len() == (4 * bytes).div_ceil(3)),
        };
        if !is_offered {
            continue;
        }
        let mut listed = 0;
        let is_listed =
            |sum: Vec<u8>| lower_case.contains(&hex(&sum)) || manifest.contains(&BASE64_STANDARD.encode(&sum));
        for file in files {
            let of_plain = || pgp::decrypting(File::open(file)?, |plain| Ok(algorithm.checksum(plain)?));
            if !(is_listed(algorithm.checksum(&mut File::open(file)?)?)
                || (starts_encrypted(file)? && is_listed(of_plain()?)))
            {
                break;
            }
            listed += 1;
        }
        if listed == files.len() {
            return Ok(Checksums::Agree);
        }
        outcome = Checksums::Differ;
    }
    Ok(outcome)
}

/// The size of encrypted files varies from one encryption to the next, so it only counts where the manifest has it.
fn size_meant(delivered: u64, files: &[&Path], manifest: &str) -> std::result::Result<u64, Fault> {
    let is_stated = manifest.split(|c: char| !c.is_ascii_digit()).any(|number| number.parse() == Ok(delivered));
    if is_stated || !starts_encrypted(files[0])? {
        return Ok(delivered);
    }
    files.iter().map(|file| pgp::with_plain(File::open(file)?, |plain| Ok(io::copy(plain, &mut io::sink())?))).sum()
}

/// Adds what a manifest says to what the load's `files` say themselves.
pub fn read_manifest(manifest: &Path, files: &[&Path], stated: &mut Stated) -> Result<()> {
    let mut bytes = Vec::new();
    let file = File::open(manifest).map_err(Error::io("read", manifest))?;
    let read = pgp::with_plain(file, |plain| Ok(plain.take(LONGEST).read_to_end(&mut bytes)?));
    read.map_err(|fault| fault.blame("the manifest"))?;
    let text = decode_document(&bytes);
    stated.figures.extend(figures::of_manifest(&text));
    stated.has_manifest = true;
    let mut size = 0;
    for &file in files {
        let opened = File::open(file).and_then(|file| Ok((file.metadata()?.len(), peek(file, MAGIC.len() as u64)?.0)));
        match opened.map_err(Error::io("read", file))? {
            // The manifest speaks of the vendor's files, and not of a profile that was made from them.
            (_, head) if head == MAGIC => return Ok(()),
            (bytes, _) => size += bytes,
        }
    }
    if let Some(first) = files.first() {
        let blame = |fault: Fault| fault.blame(&first.display().to_string());
        stated.bytes = Some(size_meant(size, files, &text).map_err(blame)?);
        stated.checksums = Some(checksums(&text, files).map_err(blame)?);
    }
    Ok(())
}
