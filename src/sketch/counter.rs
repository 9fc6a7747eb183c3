//! Exact counts of up to `CAP` values, and past that the heavy hitters.

use hashbrown::HashTable;

pub const CAP: usize = 4096;

#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u64,
    count: u64,
    start: u32,
    length: u32,
}

/// Values are told apart by their 64-bit hash, so counting a known one never touches its text.
#[derive(Clone, Debug, Default)]
pub struct Counter {
    entries: HashTable<Entry>,
    text: Vec<u8>,
}

impl Counter {
    /// Adds to a value's count, if it has one.
    #[inline]
    pub fn add(&mut self, hash: u64, count: u64) -> bool {
        let known = self.entries.find_mut(hash, |entry| entry.hash == hash);
        known.map(|entry| entry.count += count).is_some()
    }

    pub fn insert(&mut self, hash: u64, text: &[u8], count: u64) {
        let entry = Entry { hash, count, start: self.text.len() as u32, length: text.len() as u32 };
        self.text.extend_from_slice(text);
        self.entries.insert_unique(hash, entry, |entry| entry.hash);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.entries.iter().map(|entry| (&self.text[entry.start as usize..][..entry.length as usize], entry.count))
    }

    /// Keeps the `most` commonest values and hands over the others, as hash, text and count.
    /// Ties go by hash, so the outcome does not depend on the table's layout.
    pub fn evict_to(&mut self, most: usize, mut evicted: impl FnMut(u64, &[u8], u64)) {
        let mut entries: Vec<Entry> = self.entries.drain().collect();
        entries.sort_unstable_by_key(|entry| (u64::MAX - entry.count, entry.hash));
        let text = std::mem::take(&mut self.text);
        for (rank, entry) in entries.into_iter().enumerate() {
            let value = &text[entry.start as usize..][..entry.length as usize];
            if rank < most {
                self.insert(entry.hash, value, entry.count);
            } else {
                evicted(entry.hash, value, entry.count);
            }
        }
    }
}
