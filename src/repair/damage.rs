//! What one finding did to one column, or to the header, in some loads.

use std::collections::{BTreeMap, BTreeSet};

use super::{moments::Shift, rescaling::Rescaling, respelling::Respelling};
use crate::{
    contract::Rule,
    model::{ColumnType, Stamp},
    profile::Profile,
    reference::Relation,
};

/// A load's instance and date.
pub type LoadKey = (String, Stamp);

/// The names that a column has had, the likeliest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Names(pub Vec<String>);

impl Names {
    pub fn name(&self) -> &str {
        &self.0[0]
    }

    pub fn position(&self, profile: &Profile) -> Option<usize> {
        self.0.iter().find_map(|name| profile.position(name))
    }
}

#[derive(Clone, Debug)]
pub struct Damage {
    pub change: i64,
    /// The first load that was found to have it. Damage is undone latest first.
    pub since: Stamp,
    pub loads: BTreeSet<LoadKey>,
    pub columns: Vec<Names>,
    /// It is confined to the rows that have one of these values in this column.
    pub segment: Option<(Names, Vec<String>)>,
    /// In a file that repeats its rows, it is confined to those whose event time, in seconds, is later than this.
    pub after: Option<(Names, i64)>,
    /// And to those up to this event time, once the new rows have stopped showing it.
    pub until: Option<i64>,
    pub effect: Effect,
    /// Its column was stored as numbers or booleans, in a format with types.
    pub was_typed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Renamed {
        from: String,
        to: String,
    },
    /// Its columns are in their old order.
    Reordered,
    /// Its two columns traded their cells.
    Traded,
    /// By each delivered code, the one that it stands for.
    Recoded(BTreeMap<String, String>),
    Rescaled(Rescaling),
    Shifted(Shift),
    Respelled(Respelling),
    /// It cannot be undone, and the text says why.
    Lost(Mark, String),
}

/// Which rows show a damage that cannot be undone.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// No test tells them from the others.
    Unknown,
    /// `usual` is the share of rows that were null anyway.
    Null {
        usual: f64,
    },
    Values(Vec<String>),
    /// A stand-in, where values were.
    Placeholder(String),
    Misfit(ColumnType),
    Length(u32),
    Beyond(f64, f64),
    Breaks(Relation),
    Fails(Box<Rule>),
    /// The damage's columns repeat those of an earlier row.
    Repeat,
}

impl Damage {
    /// Why it cannot be undone; none if it can.
    pub fn obstacle(&self) -> Option<&str> {
        if let Effect::Lost(_, why) = &self.effect { Some(why) } else { None }
    }

    /// Whether a test tells its rows from the others.
    pub fn tells_rows(&self) -> bool {
        !matches!(self.effect, Effect::Renamed { .. } | Effect::Reordered | Effect::Lost(Mark::Unknown, _))
    }

    /// Whether undoing it leaves a sound load as it is.
    pub fn spares_sound_cells(&self) -> bool {
        match &self.effect {
            Effect::Renamed { .. } | Effect::Reordered => true,
            Effect::Recoded(codes) => codes.values().all(|old| !codes.contains_key(old)),
            _ => false,
        }
    }

    /// Whether its rows can still be told in a later file that repeats them, which the vendor may have put right.
    pub fn tells_old_rows(&self) -> bool {
        self.until.is_some() && matches!(&self.effect, Effect::Rescaled(rescaling) if rescaling.tells_cells)
    }

    /// Itself, as it is to be undone in one load: a factor may begin or end within it.
    pub fn fitted_to(&self, profile: &Profile) -> Self {
        let mut fitted = self.clone();
        if let Effect::Rescaled(rescaling) = &mut fitted.effect
            && let Some(at) = self.columns[0].position(profile).filter(|_| !self.is_confined())
        {
            rescaling.is_partial = rescaling.is_in_part_of(&profile.columns[at]);
        }
        fitted
    }

    /// Whether only the amounts of some size have it.
    pub fn is_partial(&self) -> bool {
        matches!(&self.effect, Effect::Rescaled(rescaling) if rescaling.is_partial)
    }

    pub fn is_confined(&self) -> bool {
        self.segment.is_some() || self.after.is_some()
    }

    /// Whether undoing it may miss an amount's last place.
    pub fn is_estimate(&self) -> bool {
        matches!(&self.effect, Effect::Rescaled(rescaling) if !rescaling.is_exact)
    }

    /// Damage is undone in this order. A segment goes by the delivered values, so on one day it comes first.
    pub fn turn(&self) -> impl Ord + use<> {
        std::cmp::Reverse((self.since, self.is_confined()))
    }
}
