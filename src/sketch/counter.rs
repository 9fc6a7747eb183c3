//! Exact counts of up to `CAP` values, and past that the heavy hitters.
//!
//! This is the hottest lookup of a profile. Unlike a general hash map, it can count without a
//! branch, so that the processor overlaps the cache misses of many cells.

use std::mem::take;

/// A column with up to this many distinct values is counted exactly.
pub const CAP: usize = 4096;
/// The most hashes that `count_known` takes at once.
pub const BLOCK: usize = 1024;
/// With this many slots to a value, seven values in eight stand in their first.
const SLOTS_A_VALUE: usize = 4;
const FEWEST_SLOTS: usize = 512;
/// Entry 0 stands for a free slot, and the next two count the hashes that no value has.
const FIRST_VALUE: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u64,
    count: u64,
}

/// Values are told apart by their 64-bit hash, so counting a known one never touches its text.
#[derive(Clone, Debug)]
pub struct Counter {
    /// Each slot holds the number of an entry. Collisions go to the next free slot.
    slots: Vec<u16>,
    entries: Vec<Entry>,
    /// Where each entry's text ends.
    ends: Vec<u32>,
    text: Vec<u8>,
}

impl Default for Counter {
    fn default() -> Self {
        Self::with_slots(FEWEST_SLOTS)
    }
}

impl Counter {
    fn with_slots(slots: usize) -> Self {
        let entries = [0, 0, 1].map(|hash| Entry { hash, count: 0 }).into();
        let mut counter = Self { slots: vec![0; slots], entries, ends: vec![0; FIRST_VALUE], text: Vec::new() };
        counter.place_from(1);
        counter
    }

    /// Counts the hashes that stand in their first slot, and leaves the positions of the others in
    /// `missed`. Some of those may be known too, which `add` tells. Gives the number of
    /// blank and of absent cells, whose hashes are 0 and 1.
    #[inline]
    pub fn count_known(&mut self, hashes: impl Iterator<Item = u64>, missed: &mut Vec<u16>) -> [u64; 2] {
        let (slots, entries) = (self.slots.as_slice(), self.entries.as_mut_slice());
        let (mut positions, mut misses) = ([0_u16; BLOCK], 0);
        for (position, hash) in hashes.enumerate() {
            let entry = &mut entries[usize::from(slots[hash as usize & (slots.len() - 1)])];
            // These are sums, since the compiler turns a choice between two values back into a branch.
            entry.count += u64::from(entry.hash == hash);
            positions[misses % BLOCK] = position as u16;
            misses += usize::from(entry.hash != hash);
        }
        missed.clear();
        missed.extend_from_slice(&positions[..misses]);
        [take(&mut entries[1].count), take(&mut entries[2].count)]
    }

    /// The slot that holds the hash, or the free one where it belongs.
    #[inline(always)]
    fn slot_of(&self, hash: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot] != 0 && self.entries[usize::from(self.slots[slot])].hash != hash {
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn place_from(&mut self, first: usize) {
        for at in first..self.entries.len() {
            let slot = self.slot_of(self.entries[at].hash);
            self.slots[slot] = at as u16;
        }
    }

    /// Adds to a value's count, if it has one.
    #[inline(always)]
    pub fn add(&mut self, hash: u64, count: u64) -> bool {
        let at = usize::from(self.slots[self.slot_of(hash)]);
        if at != 0 {
            self.entries[at].count += count;
        }
        at != 0
    }

    /// Adds an unknown value. The caller evicts long before an entry's number outgrows a slot's 16 bits.
    pub fn insert(&mut self, hash: u64, text: &[u8], count: u64) {
        self.text.extend_from_slice(text);
        self.ends.push(self.text.len() as u32);
        self.entries.push(Entry { hash, count });
        if self.len().min(CAP) * SLOTS_A_VALUE > self.slots.len() {
            self.slots = vec![0; self.slots.len() * 2];
            self.place_from(1);
        } else {
            self.place_from(self.entries.len() - 1);
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len() - FIRST_VALUE
    }

    fn text_at(&self, at: usize) -> &[u8] {
        &self.text[self.ends[at - 1] as usize..self.ends[at] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        (FIRST_VALUE..self.entries.len()).map(|at| (self.text_at(at), self.entries[at].count))
    }

    /// Keeps the `most` commonest values and hands over the others, as hash, text and count. Ties go by hash.
    pub fn evict_to(&mut self, most: usize, mut evicted: impl FnMut(u64, &[u8], u64)) {
        if self.len() <= most {
            return;
        }
        let old = std::mem::replace(self, Self::with_slots(self.slots.len()));
        let rank = |entry: &Entry| (u64::MAX - entry.count, entry.hash);
        let first_evicted =
            *old.entries[FIRST_VALUE..].iter().map(rank).collect::<Vec<_>>().select_nth_unstable(most).1;
        for (at, entry) in old.entries.iter().enumerate().skip(FIRST_VALUE) {
            if rank(entry) < first_evicted {
                self.insert(entry.hash, old.text_at(at), entry.count);
            } else {
                evicted(entry.hash, old.text_at(at), entry.count);
            }
        }
    }
}
