//! The evidence for a change of scale, and its words.

use serde::{Deserialize, Serialize};

use super::Line;
use crate::{
    detect::{Describe, Signal, witness::Witnessed},
    model::{Figure, Sentence, Share, wording::count},
};

/// *That rule* is the claim's factor and offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The rows that a witness knew with another amount, and that the rule fits.
    Witness(Witnessed),
    /// How well the values match the usual ones, as they stand and under the rule.
    Recurrence {
        kept: Share,
        restored: Share,
    },
    /// The share of one segment's new values that are usual ones under the rule.
    SegmentRecurrence {
        explained: Share,
    },
    /// The share of round amounts as they stand, usually, and under the rule.
    Endings {
        kept: Share,
        usual: Share,
        restored: Share,
    },
    /// The step between values.
    Step {
        was: Figure,
        is: Figure,
    },
    /// The lowest and the highest of most values.
    SignFlip {
        was: [Figure; 2],
        is: [Figure; 2],
    },
    /// The median.
    Temperature {
        was: Figure,
        is: Figure,
    },
    FlatPrice {
        was: Figure,
        is: Figure,
    },
    /// The typical value, and how well it is known.
    Level {
        was: Figure,
        is: Figure,
        noise: Share,
    },
    /// The typical value over the latest `loads`, and over those before.
    LastingLevel {
        was: Figure,
        is: Figure,
        loads: usize,
        noise: Share,
    },
    /// The sampled keys whose figures all moved alike, and the most that they have moved together before.
    Keys {
        rows: u64,
        usual: Share,
    },
    /// The sampled rows of one segment, which are on the other side of zero.
    SegmentSign {
        rows: u64,
        is_negative: bool,
    },
    /// The typical value of one segment.
    SegmentLevel {
        was: Figure,
        is: Figure,
    },
}

/// What a claim of a new scale says, whatever its evidence.
pub fn headline(signal: &Signal) -> Sentence {
    let line = Line::of(&signal.claim).unwrap_or(Line::SAME);
    Sentence::new(format!("is now {}", line.spelled()))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        matches!(self, Self::Witness(_) | Self::FlatPrice { .. })
    }

    fn word(&self, signal: &Signal) -> Sentence {
        headline(signal).because(match self {
            Self::Witness(rows) => format!("{rows} is known from before agree"),
            Self::Recurrence { kept, restored } => {
                format!("its values match the usual ones by {kept} as they stand, and by {restored} under that rule")
            }
            Self::SegmentRecurrence { explained } => format!("{explained} of the new values are usual ones under that rule"),
            Self::Endings { kept, usual, restored } => {
                format!("{kept} of its amounts are round, against {usual} usually, and {restored} under that rule")
            }
            Self::Step { was, is } => format!("its values are multiples of {is}, where the step was {was}"),
            Self::SignFlip { was: [usual_low, usual_high], is: [low, high] } => {
                format!("most values run from {low} to {high}, the mirror of the usual {usual_low} to {usual_high}")
            }
            Self::Temperature { was, is } => format!("the median leapt from about {was} to {is}, as between temperature scales"),
            Self::FlatPrice { was, is } => format!("every row has {is}, where every earlier one had {was}"),
            Self::Level { was, is, noise } => format!(
                "every quantile moved by about that factor, and the typical value from {was} to {is}, give or take {noise}"
            ),
            Self::LastingLevel { was, is, loads, noise } => {
                format!("over the last {loads} loads the typical value is {is}, where it was {was}, give or take {noise}")
            }
            Self::Keys { rows, usual } => {
                format!("{} sampled keys moved by about that factor, and a load has never moved them by more than {usual}", count(*rows))
            }
            Self::SegmentSign { rows, is_negative } => {
                let (is, was) = if *is_negative { ("negative", "positive") } else { ("positive", "negative") };
                format!("{} sampled rows are {is}, where such rows were {was}", count(*rows))
            }
            Self::SegmentLevel { was, is } => {
                format!("its typical value went from {was} to {is}, while that of the other rows stayed")
            }
        })
    }
}
