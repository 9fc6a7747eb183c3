//! A stream whose start can be read twice.

use std::io::{self, Read, Seek, Write};

use rand::{Rng, SeedableRng, rngs::ChaCha20Rng};
use tempfile::SpooledTempFile;

use super::fault::Fault;

/// Beyond this, what has been read waits in a temporary file.
const KEPT_IN_MEMORY: usize = 48 << 20;
const PAD_BYTES: usize = 4096;

/// Enciphers under a key that only this process has. What is kept may be a decrypted file, which no disk is to see.
struct Cipher {
    generator: ChaCha20Rng,
    pad: Box<[u8; PAD_BYTES]>,
    used: usize,
}

impl Cipher {
    fn under(key: [u8; 32]) -> Self {
        Self { generator: ChaCha20Rng::from_seed(key), pad: Box::new([0; PAD_BYTES]), used: PAD_BYTES }
    }

    fn apply(&mut self, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            if self.used == PAD_BYTES {
                self.generator.fill_bytes(&mut self.pad[..]);
                self.used = 0;
            }
            let (now, later) = bytes.split_at_mut(bytes.len().min(PAD_BYTES - self.used));
            now.iter_mut().zip(&self.pad[self.used..]).for_each(|(byte, pad)| *byte ^= pad);
            (self.used, bytes) = (self.used + now.len(), later);
        }
    }
}

struct Deciphered(SpooledTempFile, Cipher);

impl Read for Deciphered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| self.1.apply(&mut buffer[..read]))
    }
}

pub struct Replay<R> {
    stream: R,
    kept: SpooledTempFile,
    key: [u8; 32],
    cipher: Cipher,
    /// A parser may hide the error that it met, so it is kept for the second reading.
    failure: Option<io::Error>,
}

impl<R: Read> Replay<R> {
    pub fn new(stream: R) -> Result<Self, Fault> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|cause| Fault::System(io::Error::other(cause.to_string())))?;
        Ok(Self { stream, kept: SpooledTempFile::new(KEPT_IN_MEMORY), key, cipher: Cipher::under(key), failure: None })
    }

    /// The whole stream, from its start.
    pub fn again(mut self) -> Result<impl Read, Fault> {
        self.failure.map_or(Ok(()), Err)?;
        self.kept.rewind()?;
        Ok(Deciphered(self.kept, Cipher::under(self.key)).chain(self.stream))
    }

    fn keep(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut enciphered = bytes.to_vec();
        self.cipher.apply(&mut enciphered);
        self.kept.write_all(&enciphered)
    }
}

impl<R: Read> Read for Replay<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stream.read(buffer).and_then(|read| self.keep(&buffer[..read]).map(|()| read));
        read.map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            kind => {
                self.failure = Some(error);
                kind.into()
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_is_not_the_text_and_gives_it_back() {
        let text = "a secret row\n".repeat(1000);
        let mut replay = Replay::new(text.as_bytes()).unwrap();
        [1, 4098, 3].into_iter().for_each(|length| replay.read_exact(&mut vec![0; length]).unwrap());
        let mut kept = Vec::new();
        replay.kept.rewind().and_then(|()| replay.kept.read_to_end(&mut kept)).unwrap();
        assert!(kept.len() == 4102 && !String::from_utf8_lossy(&kept).contains("secret"));
        assert_eq!(io::read_to_string(replay.again().unwrap()).unwrap(), text);
    }
}
