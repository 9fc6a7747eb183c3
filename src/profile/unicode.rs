//! Text that Unicode can write in two ways: accents apart from their letters, and full-width digits.

use std::borrow::Cow;

use rayon::prelude::*;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::batch::{Batch, Cells};

/// Longer text is no code in either spelling, and a dictionary can put one such value on every row.
const LONGEST_COMPOSED: usize = 1024;
/// A buffer with more bytes than this for each cell may be mostly other rows' text, so its cells are looked at singly.
const SWEPT_BYTES_A_CELL: usize = 64;
/// So many bytes are tested together, which the processor does in a few steps.
const LANE_BYTES: usize = 1024;
/// Every full-width character starts with this byte in UTF-8.
pub(super) const FULL_WIDTH_START: u8 = 0xef;
/// `！` to `～` lie this far above their ASCII twins.
const FULL_WIDTH_OFFSET: u32 = 0xfee0;

/// Whether some byte starts a character that may join the one before it: an accent of Latin, Greek, Cyrillic or
/// Arabic, an Indic vowel sign, a part of a Hangul syllable, or the voicing mark of a kana.
fn may_have_marks(text: &[u8]) -> bool {
    let in_lane = |lane: &[u8]| {
        // The highest byte is the cheaper test, and rules out ASCII and the Western letters.
        lane.iter().fold(0, |highest, &byte| byte.max(highest)) >= 0xcc
            && lane.iter().fold(false, |any, byte| any | matches!(byte, 0xcc | 0xcd | 0xd9 | 0xe0 | 0xe1 | 0xe3))
    };
    text.chunks(LANE_BYTES).any(in_lane)
}

/// The text with each accent joined to its letter, as a profile keeps codes and names.
pub fn composed(text: &str) -> Cow<'_, str> {
    let is_apart = text.len() <= LONGEST_COMPOSED && may_have_marks(text.as_bytes()) && !is_nfc(text);
    if is_apart { text.nfc().collect() } else { text.into() }
}

impl Batch {
    /// Composes the accents of its cells, so that both spellings are one value, one key and one row.
    pub fn compose_accents(&mut self) {
        let compose = |text: &[u8]| {
            let is_possible = text.len() <= LONGEST_COMPOSED && may_have_marks(text);
            match composed(is_possible.then(|| simdutf8::basic::from_utf8(text).ok())??) {
                Cow::Owned(text) => Some(text.into_bytes()),
                Cow::Borrowed(_) => None,
            }
        };
        let share_text = |a: &Cells, b: &Cells| std::ptr::eq::<[u8]>(&*a.text, &*b.text);
        let rows = self.rows;
        let is_suspect = |columns: &&mut [Cells]| {
            columns[0].text.len() > SWEPT_BYTES_A_CELL * rows * columns.len() || may_have_marks(&columns[0].text)
        };
        let suspects: Vec<&mut Cells> = self.columns.chunk_by_mut(share_text).filter(is_suspect).flatten().collect();
        suspects.into_par_iter().for_each(|cells| cells.rewrite(compose));
    }
}

/// The text in ASCII, if it has full-width digits or signs.
pub(super) fn narrowed(text: &[u8]) -> Option<String> {
    memchr::memchr(FULL_WIDTH_START, text)?;
    let narrow = |c: char| match c {
        '！'..='～' => char::from_u32(u32::from(c) - FULL_WIDTH_OFFSET).unwrap_or(c),
        '\u{3000}' => ' ',
        '￡' => '£',
        '￥' => '¥',
        '￦' => '₩',
        other => other,
    };
    let narrowed: String = str::from_utf8(text).ok()?.chars().map(narrow).collect();
    (narrowed.len() < text.len()).then_some(narrowed)
}
