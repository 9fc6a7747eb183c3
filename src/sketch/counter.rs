//! Exact counts of up to `CAP` values, and past that the heavy hitters.
//!
//! This is the hottest lookup of a profile. Unlike a general hash map, it can count without a
//! branch, so that the processor overlaps the cache misses of many cells.

use std::{hint::select_unpredictable, mem::take};

pub const CAP: usize = 4096;
/// The most hashes that `count_known` takes at once.
pub const BLOCK: usize = 1024;
/// With this many slots to a value, seven values in eight stand in their first.
const SLOTS_A_VALUE: usize = 4;
const FEWEST_SLOTS: usize = 512;
/// Entry 0 takes the misses, and the next two the hashes that no value has.
const FIRST_VALUE: usize = 3;

/// Values are told apart by their 64-bit hash, so counting a known one never touches its text.
#[derive(Clone, Debug)]
pub struct Counter {
    /// Entries, by linear probing. Zero is a free slot.
    slots: Vec<u16>,
    hashes: Vec<u64>,
    counts: Vec<u64>,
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
        let (hashes, counts, ends) = (vec![0; FIRST_VALUE], vec![0; FIRST_VALUE], vec![0; FIRST_VALUE]);
        Self { slots: vec![0; slots], hashes, counts, ends, text: Vec::new() }
    }

    /// Counts the hashes that stand in their first slot, and leaves the positions of the others in
    /// `missed`. Some of those may be known too, which `add` tells. Gives how many were 0 and 1.
    #[inline]
    pub fn count_known(&mut self, hashes: impl ExactSizeIterator<Item = u64>, missed: &mut Vec<u16>) -> [u64; 2] {
        let (slots, known, counts) = (self.slots.as_slice(), self.hashes.as_slice(), self.counts.as_mut_slice());
        let mut found = [0_u16; BLOCK];
        let found = &mut found[..hashes.len()];
        for (entry, hash) in found.iter_mut().zip(hashes) {
            let at = slots[hash as usize & (slots.len() - 1)];
            let at = select_unpredictable(known[usize::from(at)] == hash, at, 0);
            *entry = select_unpredictable(hash < 2, (hash as u16).wrapping_add(1), at);
        }
        found.iter().for_each(|&entry| counts[usize::from(entry)] += 1);
        let misses = take(&mut counts[0]) as usize;
        missed.resize(misses + 1, 0);
        if misses > 0 {
            let (positions, mut next) = (missed.as_mut_slice(), 0);
            for (position, &entry) in (0..).zip(&*found) {
                positions[next] = position;
                next += usize::from(entry == 0);
            }
        }
        missed.pop();
        [take(&mut counts[1]), take(&mut counts[2])]
    }

    /// The slot that holds the hash, or the free one where it belongs.
    #[inline(always)]
    fn slot_of(&self, hash: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot] != 0 && self.hashes[usize::from(self.slots[slot])] != hash {
            slot = (slot + 1) & mask;
        }
        slot
    }

    /// Adds to a value's count, if it has one.
    #[inline(always)]
    pub fn add(&mut self, hash: u64, count: u64) -> bool {
        let at = usize::from(self.slots[self.slot_of(hash)]);
        if at != 0 {
            self.counts[at] += count;
        }
        at != 0
    }

    /// The caller evicts long before an entry's number outgrows a slot.
    pub fn insert(&mut self, hash: u64, text: &[u8], count: u64) {
        self.text.extend_from_slice(text);
        self.ends.push(self.text.len() as u32);
        self.hashes.push(hash);
        self.counts.push(count);
        let mut first_unplaced = self.hashes.len() - 1;
        if self.len().min(CAP) * SLOTS_A_VALUE > self.slots.len() {
            (self.slots, first_unplaced) = (vec![0; self.slots.len() * 2], FIRST_VALUE);
        }
        for at in first_unplaced..self.hashes.len() {
            let slot = self.slot_of(self.hashes[at]);
            self.slots[slot] = at as u16;
        }
    }

    pub fn len(&self) -> usize {
        self.hashes.len() - FIRST_VALUE
    }

    fn text_at(&self, at: usize) -> &[u8] {
        &self.text[self.ends[at - 1] as usize..self.ends[at] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        (FIRST_VALUE..self.hashes.len()).map(|at| (self.text_at(at), self.counts[at]))
    }

    /// Keeps the `most` commonest values and hands over the others, as hash, text and count. Ties go by hash.
    pub fn evict_to(&mut self, most: usize, mut evicted: impl FnMut(u64, &[u8], u64)) {
        if self.len() <= most {
            return;
        }
        let old = std::mem::replace(self, Self::with_slots(self.slots.len()));
        let (entries, rank) = (FIRST_VALUE..old.hashes.len(), |at: usize| (u64::MAX - old.counts[at], old.hashes[at]));
        let first_evicted = *entries.clone().map(rank).collect::<Vec<_>>().select_nth_unstable(most).1;
        for at in entries {
            if rank(at) < first_evicted {
                self.insert(old.hashes[at], old.text_at(at), old.counts[at]);
            } else {
                evicted(old.hashes[at], old.text_at(at), old.counts[at]);
            }
        }
    }
}
