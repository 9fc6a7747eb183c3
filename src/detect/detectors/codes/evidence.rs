//! The evidence for a code that was replaced, appeared or vanished, and its words.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{Describe, Signal, witness::Witnessed},
    model::{
        Sentence, Share,
        wording::{count, counted, value},
    },
};

/// A `forerunner` is an earlier code that the history counts as the old one, since its recode was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Recoded {
        proof: Proof,
        forerunner: Option<String>,
        /// It only changes case or punctuation, as do all the recodes of a list that is too long to name them.
        is_of_respelled_list: bool,
    },
    Appeared {
        rows: u64,
        share: Share,
        known_values: usize,
        earlier_loads: usize,
        origin: Option<Origin>,
    },
    /// It came in on a few rows at a time.
    CreptIn {
        share: Share,
    },
    /// The new values cannot be shown.
    Withheld,
    Vanished {
        usual: Share,
        loads: usize,
        expected_rows: u64,
        forerunner: Option<String>,
    },
}

/// Why the new code is taken for the old one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Shares(Shares),
    /// A witness knows the new code's rows by the old one.
    Witness {
        shares: Shares,
        rows: Witnessed,
        is_key: bool,
    },
    /// A witness finds the old code's rows under a code that the column already had.
    Merged(Witnessed),
    /// The loads since the old code was last seen have `filled` cells, and the new code has `share` of them.
    Takeover {
        usual: Share,
        loads: usize,
        filled: u64,
        share: Share,
    },
}

/// The old code's share in the `loads` that had it, of `recent_loads`, and the new code's share now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shares {
    pub usual: Share,
    pub loads: usize,
    pub recent_loads: usize,
    pub now: Share,
}

/// The code that a witness knows a new value's rows by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub rows: Witnessed,
    pub code: String,
    pub is_across_loads: bool,
}

impl Shares {
    fn word(&self, headline: Sentence, old: &str, new: &str) -> Sentence {
        let Self { usual, loads, recent_loads, now } = *self;
        let presence =
            if loads == recent_loads && loads > 1 { format!("all {loads} loads") } else { counted(loads, "load") };
        headline
            .because(format!("{old} was {usual} of rows in {presence} and is gone"))
            .and(format!("{new} is new at {now}"))
    }
}

impl Proof {
    fn word(&self, old: &str, new: &str) -> Sentence {
        let headline = Sentence::new(format!("{old} became {new}"));
        match self {
            Self::Shares(shares) => shares.word(headline, old, new),
            Self::Witness { shares, rows, is_key } => {
                let had = if *is_key { "had" } else { "went with" };
                shares.word(headline, old, new).and(format!("{rows} {had} {old} now have {new}"))
            }
            Self::Merged(rows) => headline.because(format!("it is gone, and {rows} had it now have {new}")),
            Self::Takeover { usual, loads, filled, share } => {
                let (loads, filled) = (counted(*loads, "load"), count(*filled));
                headline
                    .because(format!("{old} was {usual} of rows in {loads} and is on none of the last {filled}"))
                    .and(format!("{new} has {share} of those"))
            }
        }
    }
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        matches!(self, Self::Recoded { proof: Proof::Witness { .. } | Proof::Merged(_), .. })
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let (from, to) = signal.claim.sides();
        let (old, new) = (value(&from), value(&to));
        let with_forerunner = |sentence: Sentence, forerunner: &Option<String>| match forerunner {
            Some(earlier) => sentence.aside(format!("the history counts the earlier {} as {old}", value(earlier))),
            None => sentence,
        };
        match self {
            Self::Recoded { proof, forerunner, .. } => with_forerunner(proof.word(&old, &new), forerunner),
            Self::Appeared { rows, share, known_values, earlier_loads, origin } => {
                let list =
                    format!("{} in {}", counted(*known_values, "value"), counted(*earlier_loads, "earlier load"));
                let origin = origin.as_ref().map(|Origin { rows, code, is_across_loads }| {
                    let had = if *is_across_loads { "had" } else { "elsewhere has" };
                    format!("{rows} {had} {} are among them", value(code))
                });
                Sentence::new(format!("{new} is new, on {} ({share}), beside {list}", counted(*rows, "row")))
                    .and_any(origin)
            }
            Self::CreptIn { share } => {
                Sentence::new(format!("{new} is not in the approved list, and has grown to {share} of rows"))
            }
            Self::Withheld => Sentence::new("new values look personal, so none of this load's are kept"),
            Self::Vanished { usual, loads, expected_rows, forerunner } => {
                let (loads, rows) = (counted(*loads, "load"), count(*expected_rows));
                let evidence = format!("it was {usual} of rows in {loads}, so about {rows} were expected");
                with_forerunner(Sentence::new(format!("{old} is gone")).because(evidence), forerunner)
            }
        }
    }
}
