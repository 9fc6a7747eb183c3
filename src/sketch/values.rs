//! Strings packed into one allocation, so that a stored profile decodes at copying speed.

use serde::{Deserialize, Serialize};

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

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, at: usize) -> &str {
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        &self.text[start as usize..self.ends[at] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|at| self.get(at))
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
        let mut pairs: Vec<_> = pairs.into_iter().filter(|(_, count)| *count > 0).collect();
        pairs.sort_unstable_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        let mut values = Self::default();
        for equal in pairs.chunk_by(|a, b| a.0.as_ref() == b.0.as_ref()) {
            values.texts.push(equal[0].0.as_ref());
            values.counts.push(equal.iter().map(|(_, count)| count).sum());
        }
        values
    }
}
