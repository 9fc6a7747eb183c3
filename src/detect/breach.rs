//! A breach of the feed's contract, as a signal. `contract` finds it while the load is read.

use super::{Describe, Signal};
pub use crate::contract::Failure as Evidence;
use crate::{
    contract::{Breach, Period},
    model::{
        Claim, Sentence,
        wording::{count, counted, list, percent, value},
    },
    sketch::stats::ratio,
};

impl From<Breach> for Signal {
    fn from(Breach { rule, column, severity, rows, failure }: Breach) -> Self {
        Self { column, severity, rows, ..Self::of_load(Claim::RuleViolated { rule }, failure) }
    }
}

fn period(months: u32, minutes: i64) -> Period {
    Period { months, rest: chrono::TimeDelta::try_minutes(minutes).unwrap_or_default() }
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let rule = Sentence::new(signal.claim.fields().rule.unwrap_or_default());
        match self {
            Self::RowCount { rows, must } => rule
                .because(format!("the load has {}, and by the contract the number must {must}", counted(*rows, "row"))),
            Self::MissingColumn { rows, promised } => {
                rule.because(format!("the column is missing, so none of {} is {promised}", counted(*rows, "row")))
            }
            Self::Rows { failing, rows, promised, examples, must, in_percent } => {
                let shown = list(examples.iter().map(|text| value(text)), examples.len());
                let such_as = if examples.is_empty() { String::new() } else { format!(", such as {shown}") };
                let (share, measure) =
                    (percent(ratio(*failing, *rows)), if *in_percent { "percentage" } else { "number" });
                rule.because(format!(
                    "{} of {} rows ({share}) are not {promised}{such_as}",
                    count(*failing),
                    count(*rows)
                ))
                .and_any(must.as_ref().map(|must| format!("the {measure} must {must}")))
            }
            Self::Latency { age_minutes, promised_minutes, promised_months } => rule.because(format!(
                "the newest data was {} old on arrival, and {} is promised",
                period(0, *age_minutes),
                period(*promised_months, *promised_minutes)
            )),
            Self::Frequency { gap_minutes, promised_minutes, promised_months, before } => Sentence::new(format!(
                "a load is promised every {}, and this one comes {} after that of {before}",
                period(*promised_months, *promised_minutes),
                period(0, *gap_minutes)
            )),
        }
    }
}
