//! Files that are recognised only so that the error can say what they are.

use crate::{
    profile::SourceFormat,
    read::{
        content::Content,
        fault::Fault,
        format::{Clue, Format},
        sink::Sink,
    },
};

/// A page has one of `PAGE_TAGS` within this many characters.
const PAGE_START: usize = 1000;
const PAGE_TAGS: [&str; 6] = ["<!doctype", "<html", "<head", "<body", "<?xml", "</"];

pub struct Refused {
    test: fn(Clue<'_>) -> bool,
    cause: &'static str,
}

pub const OLD_WORKBOOK: Refused = Refused {
    test: |clue| matches!(clue, Clue::Bytes([0xd0, 0xcf, 0x11, 0xe0, ..])),
    cause: "it is an old .xls or a password-protected workbook; ask for xlsx or CSV",
};

pub const PDF: Refused = Refused {
    test: |clue| matches!(clue, Clue::Bytes([b'%', b'P', b'D', b'F', ..])),
    cause: "it is a PDF document, not a table",
};

pub const OTHER_ARCHIVE: Refused = Refused {
    test: |clue| {
        matches!(
            clue,
            Clue::Bytes([b'B', b'Z', b'h', _, b'1', b'A', ..] | [0xfd, b'7', b'z', ..] | [b'7', b'z', 0xbc, ..])
        )
    },
    cause: "it is packed with bzip2, xz or 7z; gzip, zstd and zip can be read",
};

pub const WEB_PAGE: Refused = Refused {
    test: |clue| matches!(clue, Clue::Text(head) if is_web_page(head)),
    cause: "it is an HTML or XML page, such as a login or error page, not a table",
};

fn is_web_page(head: &str) -> bool {
    let start = head.trim_start().chars().take(PAGE_START).collect::<String>().to_lowercase();
    start.starts_with('<') && PAGE_TAGS.iter().any(|tag| start.contains(tag))
}

impl Format for Refused {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        (self.test)(clue)
    }

    fn read(&self, _: &mut Content<'_>, _: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        Err(Fault::content(self.cause))
    }
}
