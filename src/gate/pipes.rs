//! The two ends of the stream. No byte is read before it is asked for, and no record counts as passed unless it was written.

use std::{
    io::{self, Write},
    ops::Range,
};

pub use input::Input;

#[cfg(unix)]
mod input {
    use std::{
        fs::File,
        io::{self, Read, Seek},
        os::fd::AsFd,
        time::Duration,
    };

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    /// Stdin without the standard library's buffer.
    pub struct Input(File);

    impl Input {
        pub fn stdin() -> io::Result<Self> {
            Ok(Self(io::stdin().as_fd().try_clone_to_owned()?.into()))
        }

        /// None if nothing came in time, and 0 at the end.
        pub fn read(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
            let ready = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Timespec::try_from(patience).ok().as_ref());
            match ready.map_err(io::Error::from).and_then(|ready| (ready > 0).then(|| self.0.read(buffer)).transpose())
            {
                Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => {
                    Ok(None)
                }
                outcome => outcome,
            }
        }

        /// Whether the last bytes could be left for the next reader, as those of a file can.
        pub fn give_back(&mut self, bytes: usize) -> bool {
            self.0.metadata().is_ok_and(|file| file.is_file()) && self.0.seek_relative(-(bytes as i64)).is_ok()
        }
    }
}

/// Without `poll`, a thread waits for the input. What it reads as the gate stops is lost.
#[cfg(not(unix))]
mod input {
    use std::{
        io::{self, Read},
        sync::mpsc::{self, Receiver, Sender},
        time::Duration,
    };

    pub struct Input {
        wanted: Sender<usize>,
        pieces: Receiver<io::Result<Vec<u8>>>,
        is_waiting: bool,
        piece: io::Cursor<Vec<u8>>,
    }

    impl Input {
        pub fn stdin() -> io::Result<Self> {
            let ((wanted, sizes), (sender, pieces)) = (mpsc::channel(), mpsc::channel());
            let read = |size: usize| {
                let mut piece = vec![0; size];
                io::stdin().read(&mut piece).map(|bytes| piece[..bytes].to_vec())
            };
            std::thread::spawn(move || sizes.iter().all(|size| sender.send(read(size)).is_ok()));
            Ok(Self { wanted, pieces, is_waiting: false, piece: io::Cursor::default() })
        }

        pub fn read(&mut self, buffer: &mut [u8], patience: Duration) -> io::Result<Option<usize>> {
            if self.piece.position() == self.piece.get_ref().len() as u64 {
                if !std::mem::replace(&mut self.is_waiting, true) {
                    self.wanted.send(buffer.len()).map_err(io::Error::other)?;
                }
                let Ok(piece) = self.pieces.recv_timeout(patience) else { return Ok(None) };
                (self.piece, self.is_waiting) = (io::Cursor::new(piece?), false);
            }
            self.piece.read(buffer).map(Some)
        }

        pub fn give_back(&mut self, _bytes: usize) -> bool {
            false
        }
    }
}

pub struct Output {
    sink: Box<dyn Write>,
    buffer: Vec<u8>,
    /// Where each record stands in the buffer.
    records: Vec<Range<usize>>,
}

/// The records that a failed write left.
pub struct Unwritten {
    pub cause: io::Error,
    pub records: u64,
    pub bytes: Vec<u8>,
}

impl Output {
    pub fn stdout() -> io::Result<Self> {
        // The standard library's buffer would take bytes that it then fails to write.
        #[cfg(unix)]
        let sink = std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
        #[cfg(not(unix))]
        let sink = io::stdout();
        Ok(Self { sink: Box::new(sink), buffer: Vec::new(), records: Vec::new() })
    }

    /// Adds what is no record, such as a header.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    pub fn push_record(&mut self, record: &[u8]) {
        self.records.push(self.buffer.len()..self.buffer.len() + record.len());
        self.push(record);
    }

    pub fn flush(&mut self) -> Result<(), Unwritten> {
        let (mut written, mut outcome) = (0, Ok(()));
        while written < self.buffer.len() && outcome.is_ok() {
            match self.sink.write(&self.buffer[written..]) {
                Ok(0) => outcome = Err(io::ErrorKind::WriteZero.into()),
                Ok(bytes) => written += bytes,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => outcome = Err(error),
            }
        }
        let outcome = outcome.and_then(|()| self.sink.flush()).map_err(|cause| {
            let left = &self.records[self.records.partition_point(|record| record.end <= written)..];
            let bytes = left.first().map(|first| self.buffer[first.start..].to_vec()).unwrap_or_default();
            Unwritten { cause, records: left.len() as u64, bytes }
        });
        self.buffer.clear();
        self.records.clear();
        outcome
    }
}
