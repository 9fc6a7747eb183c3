//! Why a reader gave up, before it is known which file to blame.

use std::{
    cell::Cell,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::limits::PastLimit;
use crate::model::Error;

#[derive(Debug)]
pub enum Fault {
    /// The content is at fault, and so the vendor.
    Content(String),
    /// Our machine is at fault.
    System(io::Error),
    /// A `read` setting is at fault.
    Setting(String),
}

impl Fault {
    pub fn content(cause: impl Into<String>) -> Self {
        Self::Content(cause.into())
    }

    pub fn damaged<E: std::fmt::Display>(format: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::Content(format!("the {format} file is damaged or incomplete ({cause})"))
    }

    /// Makes the error that names the file.
    pub fn blame(self, file: &str) -> Error {
        match self {
            Self::Content(cause) => Error::Unreadable { file: file.to_owned(), cause },
            Self::System(cause) => Error::Io(format!("cannot read {file}: {cause}")),
            Self::Setting(cause) => Error::Invalid(format!("cannot read {file}: {cause}")),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.raw_os_error().is_some() {
            Self::System(error)
        } else if error.get_ref().is_some_and(|cause| cause.is::<PastLimit>()) {
            Self::Content(error.to_string())
        } else {
            Self::Content(format!("it is damaged or incomplete ({error})"))
        }
    }
}

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread will be turned into an error, and so need not be printed.
pub fn panic_is_caught() -> bool {
    DECODING.get()
}

/// Runs another crate's decoder, which may panic on a damaged file.
pub fn decoding<T>(format: &'static str, decode: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    let outer = DECODING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    outcome.unwrap_or_else(|_| Err(Fault::damaged(format)("its parts contradict each other")))
}
