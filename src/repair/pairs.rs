//! The same amounts as they would have been and as they were delivered, for the picture of a factor.

use std::borrow::Cow;

use super::{
    damage::{Damage, Effect},
    mender::Step,
};
use crate::profile::{Profile, Reading};

/// One amount both ways, and the weight of its rows among the others.
pub type Pair = ([f64; 2], u64);

/// The amounts of one load that a factor has touched. There are none where its profile cannot tell which those are.
pub fn rescaled_pairs(damage: &Damage, profile: &Profile) -> Vec<Pair> {
    let (damage, sample) = (damage.fitted_to(profile), profile.sample());
    let readings: Vec<Reading> = profile.columns.iter().map(|column| column.reading).collect();
    let (Effect::Rescaled(rescaling), Some(mut step)) = (&damage.effect, Step::new(&damage, profile, &readings, None))
    else {
        return Vec::new();
    };
    let column = &profile.columns[step.at[0]];
    let pair = |(delivered, rows): (f64, u64)| Some(([rescaling.undo(delivered)?.into(), delivered], rows));
    if !damage.is_confined() {
        let all = if column.complete {
            column.numbers().to_vec()
        } else {
            column.quantiles.iter().map(|&point| (point, 1)).collect()
        };
        return all.into_iter().filter_map(pair).collect();
    }
    let (used, mut row) = (Vec::from_iter(step.used()), vec![Cow::Borrowed(""); profile.columns.len()]);
    let sampled = |number: usize| {
        used.iter().for_each(|&at| row[at] = sample.columns[at].text(number).into());
        let delivered = column.reading.number(&row[step.at[0]])?;
        step.touches(&row).then_some((delivered, 1))
    };
    (0..sample.len()).filter_map(sampled).filter_map(pair).collect()
}
