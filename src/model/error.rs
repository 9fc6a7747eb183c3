//! Errors that name the cause and, where there is one, the fix.

use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a job could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The content of a file is not a table. To `check`, this is the vendor's fault.
    #[error("cannot read {file}: {cause}")]
    #[non_exhaustive]
    Unreadable {
        /// The file's name.
        file: String,
        /// What is wrong with it. It never quotes a cell.
        cause: String,
    },
    /// A setting or an argument is wrong.
    #[error("{0}")]
    Invalid(String),
    /// A file, folder or server could not be reached.
    #[error("{0}")]
    Io(String),
    /// The store could not be read or written.
    #[error("{0}")]
    Store(String),
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    /// For `map_err`: `fs::read(path).map_err(Error::io("read", path))`.
    pub(crate) fn io<'a>(verb: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Self + 'a {
        move |cause| Self::Io(format!("cannot {verb} {}: {cause}", path.display()))
    }
}

/// The choice that is spelled most like `word`.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |choice: &str| strsim::jaro_winkler(&word.to_lowercase(), &choice.to_lowercase());
    choices.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// `; try "amount"`, or nothing where there is no choice.
pub fn suggestion<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, choices).map_or_else(String::new, |choice| format!("; try {choice:?}"))
}
