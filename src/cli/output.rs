//! Writing to a file or to stdout. A file takes its name only once it is whole, and a closed pipe is no error.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use crate::{
    app::App,
    model::{Error, Result},
};

const BUFFER_BYTES: usize = 256 << 10;

/// Stdout, which notes that its reader has had enough.
#[derive(Default)]
struct Pipe {
    is_closed: bool,
}

impl Pipe {
    fn note<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.note(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.note(io::stdout().flush())
    }
}

fn buffered<T>(
    out: impl Write + Send,
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    let value = write(&mut out)?;
    out.flush().map(|()| value).map_err(Error::io("write", path))
}

/// Gives what `write` gives; none where the reader of stdout went away first.
pub fn stream_to<T>(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<Option<T>> {
    let Some(path) = path else {
        let mut pipe = Pipe::default();
        let outcome = buffered(&mut pipe, Path::new("the output"), write);
        return if pipe.is_closed { Ok(None) } else { outcome.map(Some) };
    };
    let (known, failed) = (std::fs::metadata(path).ok(), Error::io("write", path));
    if known.as_ref().is_some_and(|known| !known.is_file()) {
        return buffered(std::fs::File::create(path).map_err(failed)?, path, write).map(Some);
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(
        known.map_or_else(|| std::os::unix::fs::PermissionsExt::from_mode(0o666), |known| known.permissions()),
    );
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = builder.tempfile_in(folder).map_err(&failed)?;
    let value = buffered(draft.as_file_mut(), path, write)?;
    draft.persist(path).map(|_| Some(value)).map_err(|error| failed(error.error))
}

/// Refuses an output that would take the place of the store or of a vendor's file. A new one that a pass finds would be
/// taken for the vendor's correction, and the change would leave the tally.
pub fn spare_inputs(app: &App, out: &Path) -> Result<()> {
    let (config, there) = (app.config(), out.canonicalize().ok());
    let addresses = [std::path::absolute(out).ok(), there.clone()];
    let mut layouts = config.feeds.iter().flat_map(|feed| feed.source.layouts());
    let is_a_feeds =
        layouts.any(|layout| addresses.iter().flatten().any(|path| layout.matches_address(&path.to_string_lossy())));
    if there.is_some() && (is_a_feeds || there == config.store.canonicalize().ok()) {
        let what = if is_a_feeds { "a vendor's file" } else { "the store" };
        return Err(Error::invalid(format!("--out would replace {}, which is {what}", out.display())));
    } else if is_a_feeds {
        tracing::warn!(
            "{} follows a feed's path, so a pass will take it for the vendor's own; keep it elsewhere",
            out.display()
        );
    }
    Ok(())
}

pub fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    stream_to(Some(path), |out| out.write_all(content).map_err(Error::io("write", path))).map(drop)
}
