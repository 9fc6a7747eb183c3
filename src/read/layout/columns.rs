//! Cutting a line of fixed width into its cells.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use crate::read::tokens::Span;

/// SQL*Plus pads with tabs, for a terminal with these stops.
const TAB_STOP: usize = 8;

/// How the program that padded a line counted its characters. They agree on ASCII.
#[derive(Clone, Copy)]
pub enum Measure {
    Characters,
    /// East Asian characters take two places, as they take two bytes in their legacy encodings.
    Screen,
    Bytes,
}

impl Measure {
    pub fn all_for(text_is_ascii: bool) -> &'static [Self] {
        if text_is_ascii { &[Self::Bytes] } else { &[Self::Characters, Self::Screen, Self::Bytes] }
    }

    fn of(self, c: char) -> usize {
        match self {
            Self::Characters => 1,
            Self::Screen => c.width().unwrap_or(1),
            Self::Bytes => c.len_utf8(),
        }
    }

    /// The runs of a line between its spaces.
    pub fn words(self, line: &str) -> impl Iterator<Item = Word> {
        let (mut place, mut byte) = (0, 0);
        line.split([' ', '\t']).filter_map(move |text| {
            let width: usize = if text.is_ascii() { text.len() } else { text.chars().map(|c| self.of(c)).sum() };
            let word = Word { places: place..place + width, bytes: byte..byte + text.len() };
            let is_tab = line.as_bytes().get(word.bytes.end) == Some(&b'\t');
            (place, byte) =
                ((word.places.end + 1).next_multiple_of(if is_tab { TAB_STOP } else { 1 }), word.bytes.end + 1);
            (!text.is_empty()).then_some(word)
        })
    }
}

#[derive(Clone, Debug)]
pub struct Word {
    pub places: Range<usize>,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Columns {
    /// The widths of `read.widths`. Cells may touch.
    Given(Vec<usize>),
    /// The places that a ruler or the first rows show. Spaces stand between cells.
    Found(Vec<Range<usize>>),
}

impl Columns {
    /// Leaves `spans` empty where the line does not fit.
    pub fn cut(&self, line: &str, spans: &mut Vec<Span>) {
        let mut measures = Measure::all_for(line.is_ascii()).iter().copied();
        match self {
            Self::Given(widths) => {
                let total: usize = widths.iter().sum();
                let fills_line = |measure: &Measure| line.chars().map(|c| measure.of(c)).sum::<usize>() == total;
                let measure = if line.is_ascii() { None } else { measures.find(fills_line) };
                cut_at(line, widths, measure.unwrap_or(Measure::Characters), spans);
            }
            Self::Found(places) => {
                if !measures.any(|measure| sort_words(line, places, measure, spans)) {
                    spans.clear();
                }
            }
        }
    }
}

/// What goes beyond the last width is one more cell, which makes the row malformed.
fn cut_at(line: &str, widths: &[usize], measure: Measure, spans: &mut Vec<Span>) {
    let (mut rest, mut start, mut room) = (line.chars(), 0, 0_isize);
    for &width in widths {
        room += width as isize;
        while room > 0
            && let Some(c) = rest.next()
        {
            room -= measure.of(c) as isize;
        }
        let end = line.len() - rest.as_str().len();
        spans.push(Span { start, end });
        start = end;
    }
    if !rest.as_str().trim().is_empty() {
        spans.push(Span { start, end: line.len() });
    }
}

/// Gives each word to its column, and says whether all found one. Text may run on into the gap to its right, and a
/// number into the gap to its left.
fn sort_words(line: &str, places: &[Range<usize>], measure: Measure, spans: &mut Vec<Span>) -> bool {
    spans.clear();
    spans.resize(places.len(), Span { start: 0, end: 0 });
    let mut at = 0;
    for Word { places: word, bytes } in measure.words(line) {
        while let Some(next) = places.get(at + 1).filter(|next| word.end > next.start) {
            let is_right_aligned = word.end == next.end && word.start > places[at].start;
            if word.start < next.start && word.start <= places[at].end && !is_right_aligned {
                return false;
            }
            at += 1;
        }
        let cell = &mut spans[at];
        *cell = Span { start: if cell.end == 0 { bytes.start } else { cell.start }, end: bytes.end };
    }
    true
}
