//! Rows as every reader hands them over: text, column by column, each cell hashed once.

use bytes::Bytes;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use hashbrown::HashMap;

use crate::sketch;

/// These two stand in place of a hash, for an empty cell and for one that its row lacks.
pub const BLANK: u64 = 0;
pub const ABSENT: u64 = 1;
/// A short cell is looked at in this many bytes at once: a vector, and the byte after it.
pub const WINDOW: usize = 33;
/// So many cells are hashed together, one for each bit of a mask.
pub const HASHED_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub hash: u64,
    start: u32,
    length: u32,
}

impl Cell {
    pub const BLANK: Self = Self { hash: BLANK, start: 0, length: 0 };
    pub const ABSENT: Self = Self { hash: ABSENT, start: 0, length: 0 };

    /// The cell whose `text` stands at `start` in its column's buffer.
    #[inline(always)]
    pub fn new(text: &[u8], start: usize) -> Self {
        match text.first() {
            Some(first) if *first > b' ' || !text.trim_ascii().is_empty() => {
                Self { hash: sketch::hash(text), start: start as u32, length: text.len() as u32 }
            }
            _ => Self::BLANK,
        }
    }

    /// The same, to be given its hash by `hash_all`. An empty one has no place, so it fits any buffer, as `BLANK` does.
    #[inline(always)]
    pub fn unhashed(start: u32, length: u32) -> Self {
        Self { hash: BLANK, start: start * u32::from(length > 0), length }
    }

    /// Hashes cells whose text is in `text` or, past its end, in `more`.
    #[inline(never)]
    pub fn hash_all(cells: &mut [Self], text: &[u8], more: &[u8]) {
        dispatch!(Level::new(), simd => {
            for cells in cells.chunks_mut(HASHED_AT_ONCE) {
                let mut lengths = [0; HASHED_AT_ONCE];
                lengths.iter_mut().zip(&*cells).for_each(|(length, cell)| *length = cell.length.min(0xff) as u8);
                let lengths = u8x64::from_slice(simd, &lengths);
                // The hash has a way for each of these lengths. Going by them saves the processor a guess for each cell.
                Self::hash_chosen::<1, 3>(cells, lengths, text, more);
                Self::hash_chosen::<4, 8>(cells, lengths, text, more);
                Self::hash_chosen::<9, 16>(cells, lengths, text, more);
                Self::hash_chosen::<17, { u32::MAX }>(cells, lengths, text, more);
            }
        });
    }

    #[inline(always)]
    fn hash_chosen<const SHORTEST: u32, const LONGEST: u32>(
        cells: &mut [Self],
        lengths: u8x64<impl Simd>,
        text: &[u8],
        more: &[u8],
    ) {
        let mut chosen = (lengths - SHORTEST as u8).simd_le(LONGEST as u8 - SHORTEST as u8).to_bitmask();
        while let Some(cell) = cells.get_mut(chosen.trailing_zeros() as usize).filter(|_| chosen != 0) {
            let (start, length) = (cell.start as usize, cell.length.clamp(SHORTEST, LONGEST) as usize);
            let own = text.get(start..start + length).unwrap_or_else(|| &more[start - text.len()..][..length]);
            *cell = Self::new(own, start);
            chosen &= chosen - 1;
        }
    }

    pub fn len(self) -> usize {
        self.length as usize
    }

    pub fn is_filled(self) -> bool {
        self.hash > ABSENT
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cells {
    /// Each cell's text is UTF-8. The columns of a delimited file share one buffer.
    pub text: Bytes,
    pub cells: Vec<Cell>,
    /// In a format with types, how many of the cells are stored as strings.
    pub stored_as_text: Option<u64>,
}

impl Cells {
    /// Fetches the cells' text into the cache all at once, where reading it cell by cell would wait for each.
    pub fn warm(&self, cells: &[Cell]) {
        let text: &[u8] = &self.text;
        let byte = |at: u32| text.get(at as usize).copied().unwrap_or(0);
        std::hint::black_box(
            cells.iter().fold(0, |any, cell| any | byte(cell.start) | byte(cell.start + WINDOW as u32)),
        );
    }

    #[inline]
    pub fn text_of(&self, cell: Cell) -> &[u8] {
        &self.text[cell.start as usize..][..cell.length as usize]
    }

    /// Gives other text to the cells for which `change` has some. A value that repeats is changed and stored once.
    pub fn rewrite(&mut self, change: impl Fn(&[u8]) -> Option<Vec<u8>>) {
        if !self.cells.iter().any(|&cell| cell.is_filled() && change(self.text_of(cell)).is_some()) {
            return;
        }
        let (mut text, mut known) = (Vec::new(), HashMap::new());
        let rewritten = |&cell: &Cell| {
            let write = || {
                let (old, start) = (self.text_of(cell), text.len());
                text.extend_from_slice(change(old).as_deref().unwrap_or(old));
                Cell::new(&text[start..], start)
            };
            if cell.is_filled() { *known.entry(cell.hash).or_insert_with(write) } else { cell }
        };
        self.cells = self.cells.iter().map(rewritten).collect();
        self.text = text.into();
    }

    /// A fixed number of bytes from the cell's start, which may reach into the cells that follow.
    #[inline]
    pub fn window_at(&self, cell: Cell) -> Option<&[u8; WINDOW]> {
        self.text[cell.start as usize..].first_chunk()
    }
}

/// Cells that are written one by one, for readers that have to spell their values out.
#[derive(Clone, Debug, Default)]
pub struct CellWriter {
    text: Vec<u8>,
    cells: Vec<Cell>,
    stored_as_text: u64,
}

impl CellWriter {
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.cells.push(Cell::unhashed(self.text.len() as u32, text.len() as u32));
        self.text.extend_from_slice(text);
    }

    /// Adds a value that its format stores as a string.
    pub fn push_string(&mut self, text: &[u8]) {
        self.push(text);
        self.stored_as_text += u64::from(!text.trim_ascii().is_empty());
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn pad_to(&mut self, rows: usize) {
        self.cells.resize(rows, Cell::ABSENT);
    }

    pub fn take(&mut self, has_types: bool) -> Cells {
        let Self { text, mut cells, stored_as_text } = std::mem::take(self);
        Cell::hash_all(&mut cells, &text, &[]);
        Cells { text: text.into(), cells, stored_as_text: has_types.then_some(stored_as_text) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub rows: usize,
    pub malformed: u64,
    /// There is one for each name that the profiler has been given, and each is `rows` long.
    pub columns: Vec<Cells>,
}
