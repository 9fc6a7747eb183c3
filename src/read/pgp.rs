//! Decrypting with the user's `gpg`, through pipes. The keys stay in their keyring, and no plain text is written.

mod status;

use std::{
    io::{self, Read, Write},
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    fault::Fault,
    stream::{Stream, peek},
    text::decode_document,
};

const PASSPHRASE: &str = "SEMDRIFT_PGP_PASSPHRASE";
const ARMOURS: [&str; 2] = ["-----BEGIN PGP MESSAGE-----", "-----BEGIN PGP SIGNED MESSAGE-----"];
/// Room for the armour's first line in UTF-16, after a greeting or a few blank lines.
const TELLING_BYTES: usize = 512;
/// It asks nobody, fetches no key, and writes no file, whatever gpg.conf says.
const ARGUMENTS: &str = "--batch --no-tty --quiet --no-verbose --pinentry-mode loopback --no-auto-key-retrieve \
    --status-fd 2 --output -";
/// Unlocking a key takes a second. Longer than this, and gpg waits for a lock or an agent that hangs.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const PIPE_BYTES: usize = 64 << 10;
/// A file of endless packets would give endless lines.
const LONGEST_LOG: u64 = 1 << 20;

fn is_armoured(head: &[u8]) -> bool {
    let head = decode_document(&head[..head.len().min(TELLING_BYTES)]);
    // After a quote, it may be a cell of a table.
    let before_quotes = head.split('"').next().unwrap_or_default();
    before_quotes.split(['\n', '\r']).any(|line| ARMOURS.contains(&line.trim()))
}

/// Whether a file starts as an encrypted message does: with a session key for a recipient or a passphrase, perhaps
/// behind a marker. One that is only signed needs gpg as well, and starts with its signature or is packed.
/// See RFC 9580, 4.2 and 10.3. The packet's version is a control character, so no text passes.
pub fn is_encrypted(head: &[u8]) -> bool {
    let (tag, body) = match *head {
        [0xa3, ..] => (8, 1),
        [first @ 0x80..0xc0, ..] if first & 3 < 3 => ((first >> 2) & 15, 1 + (1 << (first & 3))),
        [first @ 0xc0..=0xff, 0..192, ..] => (first & 63, 2),
        [first @ 0xc0..=0xff, 192..224, ..] => (first & 63, 3),
        [first @ 0xc0..=0xff, 255, ..] => (first & 63, 6),
        _ => (0, 0),
    };
    let packet = (tag, head.get(body..).unwrap_or_default());
    matches!(
        packet,
        (1, [3 | 6, ..]) | (3, [4..=6, ..]) | (4, [3 | 6, ..]) | (8, [1..=3, ..]) | (10, [b'P', b'G', b'P', ..])
    ) || is_armoured(head)
}

/// What gpg has decrypted so far. Only its end shows whether that can be believed.
struct Plain<'a> {
    chunks: Receiver<Vec<u8>>,
    chunk: io::Cursor<Vec<u8>>,
    /// gpg is silent because its own input is slow.
    awaits_input: &'a AtomicBool,
    has_ended: bool,
    has_stalled: bool,
}

impl Read for Plain<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 && !self.has_ended {
            if self.has_stalled {
                return Err(io::ErrorKind::TimedOut.into());
            }
            match self.chunks.recv_timeout(LONGEST_SILENCE) {
                Ok(chunk) => self.chunk = io::Cursor::new(chunk),
                Err(RecvTimeoutError::Disconnected) => self.has_ended = true,
                Err(RecvTimeoutError::Timeout) => self.has_stalled = !self.awaits_input.load(Relaxed),
            }
        }
        self.chunk.read(buffer)
    }
}

fn start(has_passphrase: bool) -> Result<Child, Fault> {
    let mut command = Command::new("gpg");
    command.args(ARGUMENTS.split(' ')).args(has_passphrase.then_some("--passphrase-fd=0")).arg("--decrypt");
    command.env_remove(PASSPHRASE).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let cannot =
        |cause| Fault::Setting(format!("it is encrypted with PGP, and gpg cannot be run ({cause}); install GnuPG"));
    command.spawn().map_err(cannot)
}

/// Only a failure to read is an error. If gpg stops listening, its status says why.
fn feed(mut input: impl Read, mut gpg: impl Write, awaits_input: &AtomicBool) -> io::Result<()> {
    let mut buffer = vec![0; PIPE_BYTES];
    loop {
        awaits_input.store(true, Relaxed);
        let read = input.read(&mut buffer);
        awaits_input.store(false, Relaxed);
        match read {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(length @ 1..) if gpg.write_all(&buffer[..length]).is_ok() => {}
            end => return end.map(drop),
        }
    }
}

/// Hands the plain text to `read`. What comes of that only counts if gpg finds the whole message sound.
pub fn decrypting<T>(
    encrypted: impl Read + Send,
    read: impl FnOnce(&mut (dyn Read + Send)) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let (head, mut encrypted) = peek(encrypted, TELLING_BYTES as u64)?;
    if is_armoured(&head) {
        encrypted = Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(encrypted));
    }
    // gpg reads the passphrase as the first line of its input, which keeps it out of the list of processes.
    let passphrase = std::env::var(PASSPHRASE).ok().and_then(|text| Some(format!("{}\n", text.lines().next()?)));
    let mut gpg = start(passphrase.is_some())?;
    let input: Stream<'_> = Box::new(io::Cursor::new(passphrase.unwrap_or_default()).chain(encrypted));
    let pipes = gpg.stdin.take().zip(gpg.stdout.take()).zip(gpg.stderr.take());
    let ((stdin, mut stdout), mut stderr) = pipes.expect("all three are piped");
    let ((sender, chunks), awaits_input) = (mpsc::sync_channel(4), AtomicBool::new(false));
    thread::spawn(move || {
        let mut buffer = vec![0; PIPE_BYTES];
        while let Ok(length @ 1..) = stdout.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    let log = thread::spawn(move || {
        let mut log = Vec::new();
        stderr
            .by_ref()
            .take(LONGEST_LOG)
            .read_to_end(&mut log)
            .and_then(|_| io::copy(&mut stderr, &mut io::sink()))
            .map(|_| log)
    });
    thread::scope(|scope| {
        let feeder = scope.spawn(|| feed(input, stdin, &awaits_input));
        let mut plain = Plain {
            chunks,
            chunk: Default::default(),
            awaits_input: &awaits_input,
            has_ended: false,
            has_stalled: false,
        };
        let outcome = read(&mut plain).and_then(|value| Ok(io::copy(&mut plain, &mut io::sink()).map(|_| value)?));
        if !plain.has_ended {
            let _ = gpg.kill();
        }
        let exit = gpg.wait().map_err(Fault::System)?;
        feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        if plain.has_stalled {
            return Err(Fault::Setting(format!(
                "gpg gave nothing for {} seconds; does its agent hang?",
                LONGEST_SILENCE.as_secs()
            )));
        } else if plain.has_ended {
            let log = log.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            status::judge(&String::from_utf8_lossy(&log), exit.code())?;
        }
        outcome
    })
}

/// The same for a stream that may not be encrypted at all.
pub fn with_plain<T>(
    stream: impl Read + Send,
    read: impl FnOnce(&mut (dyn Read + Send)) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let (head, mut stream) = peek(stream, TELLING_BYTES as u64)?;
    if is_encrypted(&head) { decrypting(stream, read) } else { read(&mut stream) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_told_from_text_that_starts_with_the_same_byte() {
        let messages: [&[u8]; 6] = [
            b"\x84\x5e\x03",
            b"\x85\x01\x8c\x03",
            b"\xc1\xc0\x4c\x03",
            b"\x8c\x0d\x04\x09",
            b"\xa8\x03PGP",
            b"\r\n-----BEGIN PGP MESSAGE-----\r\n",
        ];
        assert!(messages.into_iter().all(is_encrypted));
        let others: [&[u8]; 7] = [
            b"id,note\n1,\"\n-----BEGIN PGP MESSAGE-----\n",
            "Änderung,Betrag".as_bytes(),
            b"\xc1rea;Valor",
            b"\x84Name\x93",
            b"\x85",
            b"",
            b"-----BEGIN PGP PUBLIC KEY BLOCK-----",
        ];
        assert!(!others.into_iter().any(is_encrypted));
    }
}
