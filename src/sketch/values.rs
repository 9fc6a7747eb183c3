//! Strings packed into one allocation, so that a stored profile decodes at copying speed.

use serde::{Deserialize, Serialize};

/// So much of a text fits into a key of 16 bytes, beside its position.
const SORTED_BYTES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "(String, Vec<u32>)", try_from = "(String, Vec<u32>)")]
pub struct Texts {
    text: String,
    ends: Vec<u32>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len() as u32);
    }

    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> &str {
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        &self.text[start as usize..self.ends[at] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end as usize)..end as usize])
    }
}

// The stored form has lengths, since they compress far better than offsets.
impl From<Texts> for (String, Vec<u32>) {
    fn from(Texts { text, mut ends }: Texts) -> Self {
        for at in (1..ends.len()).rev() {
            ends[at] -= ends[at - 1];
        }
        (text, ends)
    }
}

impl TryFrom<(String, Vec<u32>)> for Texts {
    type Error = &'static str;

    fn try_from((text, mut ends): (String, Vec<u32>)) -> Result<Self, Self::Error> {
        let mut end = 0_u32;
        for length in &mut ends {
            end = end.saturating_add(*length);
            if !text.is_char_boundary(end as usize) {
                return Err("a value lies outside its text");
            }
            *length = end;
        }
        Ok(Self { text, ends })
    }
}

/// Values with their counts, sorted by text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Values {
    texts: Texts,
    counts: Vec<u64>,
}

impl Values {
    pub fn len(&self) -> usize {
        self.counts.len().min(self.texts.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.texts.iter().zip(self.counts.iter().copied())
    }

    /// The first value that does not sort before `text`.
    fn at_or_after(&self, text: &str) -> Option<(&str, u64)> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = usize::midpoint(low, high);
            if self.texts.get(middle) < text { low = middle + 1 } else { high = middle }
        }
        (low < self.len()).then(|| (self.texts.get(low), self.counts[low]))
    }

    pub fn count(&self, text: &str) -> u64 {
        self.at_or_after(text).filter(|found| found.0 == text).map_or(0, |found| found.1)
    }

    pub fn has_start(&self, start: &str) -> bool {
        self.at_or_after(start).is_some_and(|found| found.0.starts_with(start))
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn commonest_first(&self) -> Vec<(&str, u64)> {
        let mut values: Vec<_> = self.iter().collect();
        values.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        values
    }

    /// Each value of `self` with its count here and its count in `other`.
    pub fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a str, u64, u64)> {
        let mut theirs = other.iter().peekable();
        self.iter().map(move |(text, count)| {
            while theirs.next_if(|&(their, _)| their < text).is_some() {}
            (text, count, theirs.next_if(|&(their, _)| their == text).map_or(0, |(_, count)| count))
        })
    }
}

/// Sorts, and adds up the counts of equal texts.
impl<T: AsRef<str>> FromIterator<(T, u64)> for Values {
    fn from_iter<I: IntoIterator<Item = (T, u64)>>(pairs: I) -> Self {
        let pairs: Vec<_> = pairs.into_iter().filter(|(_, count)| *count > 0).collect();
        let text_at = |at: usize| pairs[at].0.as_ref();
        // Integers sort several times as fast as text. Each holds a text's start, and below that its position.
        let key = |at: usize| {
            let (mut key, text) = ([0; 16], text_at(at).as_bytes());
            key[..SORTED_BYTES].iter_mut().zip(text).for_each(|(slot, &byte)| *slot = byte);
            u128::from_be_bytes(key) | at as u128
        };
        let (mut keys, position) = ((0..pairs.len()).map(key).collect::<Vec<_>>(), |key: &u128| *key as u32 as usize);
        keys.sort_unstable();
        let mut values = Self::default();
        values.texts.text.reserve_exact((0..pairs.len()).map(|at| text_at(at).len()).sum());
        values.texts.ends.reserve_exact(pairs.len());
        values.counts.reserve_exact(pairs.len());
        for alike in keys.chunk_by_mut(|a, b| a >> u32::BITS == b >> u32::BITS) {
            alike.sort_unstable_by_key(|key| text_at(position(key)));
            for equal in alike.chunk_by(|a, b| text_at(position(a)) == text_at(position(b))) {
                values.texts.push(text_at(position(&equal[0])));
                values.counts.push(equal.iter().map(|key| pairs[position(key)].1).sum());
            }
        }
        values
    }
}
