//! Rows as every reader hands them over: text, column by column, each cell hashed once.

use bytes::Bytes;
use hashbrown::HashMap;

use crate::sketch;

/// These two stand in place of a hash, for an empty cell and for one that its row lacks.
pub const BLANK: u64 = 0;
pub const ABSENT: u64 = 1;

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

    pub fn is_filled(self) -> bool {
        self.hash > ABSENT
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cells {
    /// The text is UTF-8. The columns of a delimited file share one buffer.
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
        std::hint::black_box(cells.iter().fold(0, |any, cell| any | byte(cell.start) | byte(cell.start + cell.length)));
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
    pub fn window_at<const BYTES: usize>(&self, cell: Cell) -> Option<&[u8; BYTES]> {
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
        self.cells.push(Cell::new(text, self.text.len()));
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
        let Self { text, cells, stored_as_text } = std::mem::take(self);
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
