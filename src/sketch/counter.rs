//! Exact counts of up to `CAP` values, and past that the heavy hitters.
//!
//! This is the hottest lookup of a profile. Unlike a general hash map, it can count without a
//! branch, so that the processor overlaps the cache misses of many cells.

use std::mem::take;

use super::warm;

/// A column with up to this many distinct values is counted exactly.
pub const CAP: usize = 4096;
/// The most hashes that `count_known` takes at once.
pub const BLOCK: usize = 1024;
/// With this many slots to a value, seven values in eight stand in their first.
const SLOTS_A_VALUE: usize = 4;
const FEWEST_SLOTS: usize = 512;
/// Entry 0 stands for a free slot, and the next two count the hashes that no value has.
const FIRST_VALUE: usize = 3;
/// This bit of a slot says that a value which belongs there had to go further.
const CROWDED: u16 = 1 << 15;
/// A counter is cut down before it is further past the cap than this, since a wide table has thousands of full ones.
const MOST_PAST_CAP: usize = 128;
/// From this many values on, it takes all its memory in one step. Doubling would leave holes in the heap.
const LIKELY_TO_FILL: usize = 160;

/// Values are told apart by their 64-bit hash, so counting a known one never touches its text.
#[derive(Clone, Debug)]
pub struct Counter {
    /// Each slot holds the number of an entry. Collisions go to the next free slot.
    slots: Vec<u16>,
    hashes: Vec<u64>,
    counts: Vec<u32>,
    /// What is too much for `counts`. It stays empty for the first billions of cells.
    carried: Vec<u64>,
    /// No entry of `counts` is higher.
    most_counted: u32,
    lengths: Vec<u16>,
    text: Vec<u8>,
    /// The entries that there were when `count_known` last looked.
    entries_looked_at: u16,
    /// With this, a full counter has half as many slots, and is somewhat slower.
    pub spares_memory: bool,
}

impl Default for Counter {
    fn default() -> Self {
        let mut counter = Self {
            slots: vec![0; FEWEST_SLOTS],
            hashes: vec![0, 0, 1],
            counts: vec![0; FIRST_VALUE],
            carried: Vec::new(),
            most_counted: 0,
            lengths: vec![0; FIRST_VALUE],
            text: Vec::new(),
            entries_looked_at: 0,
            spares_memory: false,
        };
        counter.place_from(1);
        counter
    }
}

/// Makes room for `full` items at once, or for a sixteenth more where that is not enough.
#[cold]
fn make_room<T>(items: &mut Vec<T>, full: usize) {
    // A vector that grows stays in the heap of the thread that made it, where no worker could use its memory later.
    let mut larger = Vec::with_capacity(full.max(items.len() + items.len() / 16));
    larger.append(items);
    *items = larger;
}

impl Counter {
    /// Fetches the table into the cache from end to end, which is quicker than waiting for it cell by cell.
    pub fn warm(&self) {
        warm(&self.slots);
        warm(&self.hashes);
        warm(&self.counts);
    }

    /// Counts the hashes that stand in their first slot, and gives the positions of the others, for `add_missed`.
    /// It also gives the number of blank and of absent cells, whose hashes are 0 and 1.
    #[inline(always)]
    pub fn count_known<'a>(
        &mut self,
        hashes: impl Iterator<Item = u64>,
        missed: &'a mut [u16; BLOCK],
    ) -> (&'a [u16], [u64; 2]) {
        self.expect(BLOCK as u32);
        let (slots, known, mut found) = (self.slots.as_slice(), self.hashes.as_slice(), [0_u16; BLOCK]);
        let (mut misses, mut hits, mask) = (0, 0, slots.len() - 1);
        for (position, hash) in hashes.enumerate() {
            let entry = slots[hash as usize & mask] & !CROWDED;
            // These are sums, since the compiler turns a choice between two values back into a branch.
            let is_hit = usize::from(known[usize::from(entry)] == hash);
            (found[hits % BLOCK], missed[misses % BLOCK]) = (entry, position as u16);
            (hits, misses) = (hits + is_hit, misses + 1 - is_hit);
        }
        let counts = self.counts.as_mut_slice();
        found[..hits].iter().for_each(|&entry| counts[usize::from(entry)] += 1);
        self.entries_looked_at = known.len() as u16;
        (&missed[..misses], [take(&mut counts[1]), take(&mut counts[2])].map(u64::from))
    }

    /// Counts a hash that `count_known` has just missed, if it is known after all. Its first slot mostly shows that it is not.
    #[inline(always)]
    pub fn add_missed(&mut self, hash: u64) -> bool {
        if self.slots[hash as usize & (self.slots.len() - 1)] < self.entries_looked_at {
            return false;
        }
        let entry = self.entry_of(hash);
        self.counts[entry] += u32::from(entry != 0);
        entry != 0
    }

    /// Sees to it that so many more cells overflow no count.
    #[inline(always)]
    fn expect(&mut self, cells: u32) {
        self.most_counted = self.most_counted.checked_add(cells).unwrap_or_else(|| {
            self.carry();
            cells
        });
    }

    #[cold]
    fn carry(&mut self) {
        self.carried.resize(self.counts.len(), 0);
        self.carried.iter_mut().zip(&mut self.counts).for_each(|(sum, count)| *sum += u64::from(take(count)));
    }

    /// It is 0 for a hash that is not known.
    #[inline(always)]
    fn entry_of(&self, hash: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        loop {
            let entry = usize::from(self.slots[slot] & !CROWDED);
            if entry == 0 || self.hashes[entry] == hash {
                return entry;
            }
            slot = (slot + 1) & mask;
        }
    }

    fn place_from(&mut self, first: usize) {
        let mask = self.slots.len() - 1;
        for (entry, &hash) in self.hashes.iter().enumerate().skip(first) {
            let mut slot = hash as usize & mask;
            if self.slots[slot] != 0 {
                self.slots[slot] |= CROWDED;
                while self.slots[slot] != 0 {
                    slot = (slot + 1) & mask;
                }
            }
            self.slots[slot] = entry as u16;
        }
    }

    /// Counts a value any number of times, known or not.
    pub fn add(&mut self, hash: u64, text: &[u8], count: u64) {
        if self.entry_of(hash) == 0 {
            self.insert(hash, text);
            self.counts.last_mut().into_iter().for_each(|first| *first = 0);
        }
        let entry = self.entry_of(hash);
        self.carried.resize(self.counts.len(), 0);
        self.carried[entry] += count;
    }

    /// Adds the first cell of an unknown value. The caller evicts long before an entry's number outgrows a slot.
    pub fn insert(&mut self, hash: u64, text: &[u8]) {
        let text = &text[..text.len().min(u16::MAX.into())];
        if self.len() >= LIKELY_TO_FILL {
            let full = FIRST_VALUE + CAP + MOST_PAST_CAP;
            if self.text.capacity() - self.text.len() < text.len() {
                // Later values may be a little longer.
                let bytes = self.text.len() * (full + MOST_PAST_CAP / 2) / self.len();
                make_room(&mut self.text, bytes);
            }
            if self.hashes.len() == self.hashes.capacity() {
                make_room(&mut self.lengths, full);
                make_room(&mut self.hashes, full);
                make_room(&mut self.counts, full);
            }
        }
        self.text.extend_from_slice(text);
        self.lengths.push(text.len() as u16);
        self.hashes.push(hash);
        self.counts.push(1);
        let most_slots = (CAP * SLOTS_A_VALUE) >> u8::from(self.spares_memory);
        if most_slots.min(self.len() * SLOTS_A_VALUE) > self.slots.len() {
            self.slots = vec![0; most_slots.min(self.slots.len() * SLOTS_A_VALUE)];
            self.place_from(1);
            // Values may have changed places.
            self.entries_looked_at = 0;
        } else {
            self.place_from(self.hashes.len() - 1);
        }
    }

    pub fn len(&self) -> usize {
        self.hashes.len() - FIRST_VALUE
    }

    /// How many new values it takes before it has to be cut down.
    pub fn room(&self) -> usize {
        CAP.saturating_sub(self.len()) + MOST_PAST_CAP
    }

    fn count_at(&self, entry: usize) -> u64 {
        u64::from(self.counts[entry]) + self.carried.get(entry).unwrap_or(&0)
    }

    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.hashes[FIRST_VALUE..].iter().copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let mut rest = self.text.as_slice();
        (FIRST_VALUE..self.hashes.len()).map(move |entry| {
            let text;
            (text, rest) = rest.split_at(self.lengths[entry].into());
            (text, self.count_at(entry))
        })
    }

    /// Keeps the `most` commonest values and hands over the others, as hash, text and count. Ties go by hash.
    pub fn evict_to(&mut self, most: usize, mut evicted: impl FnMut(u64, &[u8], u64)) {
        if self.len() <= most {
            return;
        }
        let rank = |counter: &Self, entry: usize| {
            u128::from(!counter.count_at(entry)) << 64 | u128::from(counter.hashes[entry])
        };
        let mut ranks: Vec<u128> = (FIRST_VALUE..self.hashes.len()).map(|entry| rank(self, entry)).collect();
        let first_evicted = *ranks.select_nth_unstable(most).1;
        let (mut kept, mut kept_bytes, mut start) = (FIRST_VALUE, 0, 0);
        for entry in FIRST_VALUE..self.hashes.len() {
            let (length, count) = (usize::from(self.lengths[entry]), self.count_at(entry));
            if rank(self, entry) < first_evicted {
                self.text.copy_within(start..start + length, kept_bytes);
                self.hashes[kept] = self.hashes[entry];
                self.lengths[kept] = self.lengths[entry];
                self.counts[kept] = self.counts[entry];
                if let Some(carried) = self.carried.get_mut(kept) {
                    *carried = count - u64::from(self.counts[kept]);
                }
                (kept, kept_bytes) = (kept + 1, kept_bytes + length);
            } else {
                evicted(self.hashes[entry], &self.text[start..start + length], count);
            }
            start += length;
        }
        self.text.truncate(kept_bytes);
        self.hashes.truncate(kept);
        self.lengths.truncate(kept);
        self.counts.truncate(kept);
        self.carried.truncate(kept);
        self.slots.fill(0);
        self.place_from(1);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::sketch::{hash, mix};

    fn count_all(counter: &mut Counter, texts: &[String]) {
        for block in texts.chunks(BLOCK) {
            let hashes: Vec<u64> = block.iter().map(|text| hash(text.as_bytes())).collect();
            for &at in counter.count_known(hashes.iter().copied(), &mut [0; BLOCK]).0 {
                if !counter.add_missed(hashes[usize::from(at)]) {
                    counter.insert(hashes[usize::from(at)], block[usize::from(at)].as_bytes());
                }
            }
        }
    }

    #[test]
    fn counts_are_exact_through_growth_eviction_and_the_carry() {
        let texts: Vec<String> = (0..30_000).map(|row| (mix(row) % (1 + mix(!row) % 5000)).to_string()).collect();
        let (mut counter, mut found) = (Counter::default(), BTreeMap::<Vec<u8>, u64>::new());
        counter.most_counted = u32::MAX - 10_000;
        for part in texts.chunks(6000) {
            count_all(&mut counter, part);
            assert_eq!(
                counter.iter().map(|value| value.0).collect::<std::collections::BTreeSet<_>>().len(),
                counter.len()
            );
            counter.evict_to(1000, |_, text, count| *found.entry(text.to_vec()).or_default() += count);
        }
        counter.add(hash(b"0"), b"0", 1 << 40);
        counter.iter().for_each(|(text, count)| *found.entry(text.to_vec()).or_default() += count);
        let mut expected = BTreeMap::from([(b"0".to_vec(), 1 << 40)]);
        texts.iter().for_each(|text| *expected.entry(text.clone().into_bytes()).or_default() += 1);
        assert_eq!(found, expected);
    }
}
