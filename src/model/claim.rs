//! What claims have in common. `Claim` itself comes from the table of kinds, with each kind's own fields.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Claim, ColumnType, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    pub fn of(difference: f64) -> Self {
        if difference > 0.0 { Self::Up } else { Self::Down }
    }
}

/// The part of a file's dialect that changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Separator,
    Encoding,
}

/// Something that was taken from a column's cells. It is gone once the column has been marked personal.
pub type FromCells<T> = Option<T>;

/// The fields that several kinds have, for the code that treats all kinds alike.
/// A claim's field shows here, and in the public `Finding`, by having one of these names.
#[derive(Debug, Default)]
pub struct Fields<'a> {
    pub from: Option<Cow<'a, str>>,
    pub to: Option<Cow<'a, str>>,
    pub factor: Option<f64>,
    pub offset: Option<f64>,
    pub hours: Option<f64>,
    pub rule: Option<&'a str>,
    pub direction: Option<Direction>,
    /// The column's name in the baseline, where the load no longer has the name that the finding goes by.
    pub original_name: Option<&'a str>,
}

/// Copies one of a claim's fields into `Fields`, if that has a place for it.
macro_rules! share_field {
    ($fields:ident, from, $value:ident) => {
        $fields.from = $crate::model::claim::Side::text($value)
    };
    ($fields:ident, to, $value:ident) => {
        $fields.to = $crate::model::claim::Side::text($value)
    };
    ($fields:ident, factor, $value:ident) => {
        $fields.factor = Some($value.0)
    };
    ($fields:ident, offset, $value:ident) => {
        $fields.offset = Some($value.0)
    };
    ($fields:ident, hours, $value:ident) => {
        $fields.hours = Some($value.0)
    };
    ($fields:ident, rule, $value:ident) => {
        $fields.rule = Some($value.as_str())
    };
    ($fields:ident, direction, $value:ident) => {
        $fields.direction = Option::from(*$value)
    };
    ($fields:ident, original_name, $value:ident) => {
        $fields.original_name = Some($value.as_str())
    };
    ($fields:ident, $other:ident, $value:ident) => {
        let _ = $value;
    };
}
pub(super) use share_field;

/// What may stand on the `from` or the `to` side of a claim.
pub trait Side {
    fn text(&self) -> Option<Cow<'_, str>>;

    /// Forgets what was taken from cells.
    fn purge(&mut self) {}
}

impl Side for String {
    fn text(&self) -> Option<Cow<'_, str>> {
        Some(self.into())
    }
}

impl Side for u32 {
    fn text(&self) -> Option<Cow<'_, str>> {
        Some(self.to_string().into())
    }
}

impl Side for u64 {
    fn text(&self) -> Option<Cow<'_, str>> {
        Some(self.to_string().into())
    }
}

impl Side for ColumnType {
    fn text(&self) -> Option<Cow<'_, str>> {
        Some(self.to_string().into())
    }
}

/// An order of columns.
impl Side for Vec<String> {
    fn text(&self) -> Option<Cow<'_, str>> {
        Some(self.join("|").into())
    }
}

impl<T: Side> Side for FromCells<T> {
    fn text(&self) -> Option<Cow<'_, str>> {
        self.as_ref()?.text()
    }

    fn purge(&mut self) {
        *self = None;
    }
}

/// Purges one of a claim's fields, if it is a side.
macro_rules! purge_field {
    (from, $value:ident) => {
        $crate::model::claim::Side::purge($value)
    };
    (to, $value:ident) => {
        $crate::model::claim::Side::purge($value)
    };
    ($other:ident, $value:ident) => {
        let _ = $value;
    };
}
pub(super) use purge_field;

impl Claim {
    /// The old value, name, type or format.
    pub fn was(&self) -> Option<Cow<'_, str>> {
        self.fields().from
    }

    /// The new value, name, type or format.
    pub fn became(&self) -> Option<Cow<'_, str>> {
        self.fields().to
    }

    /// The old and the new side as text. A side that the claim lacks is empty.
    pub fn sides(&self) -> (Cow<'_, str>, Cow<'_, str>) {
        let Fields { from, to, .. } = self.fields();
        (from.unwrap_or_default(), to.unwrap_or_default())
    }

    pub fn direction(&self) -> Option<Direction> {
        self.fields().direction
    }

    /// Whether both start from the same value, or both end in the same one.
    pub fn shares_a_value(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.fields(), other.fields());
        (ours.from.is_some() && ours.from == theirs.from) || (ours.to.is_some() && ours.to == theirs.to)
    }

    /// Whether this is what the first hours of `later`, in the same column, would look like.
    pub fn foreshadows(&self, later: &Self) -> bool {
        match (self, later) {
            (Self::CategoryAppeared { to }, Self::CategoryRecoded { to: later, .. }) => to == later,
            (Self::CategoryVanished { from }, Self::CategoryRecoded { from: later, .. }) => from == later,
            (Self::Volume { direction }, Self::RowCap { .. }) => *direction == Some(Direction::Down),
            _ => matches!(
                (self.kind(), later.kind()),
                (Kind::RelationBroken | Kind::RangeExceeded | Kind::LevelShifted, Kind::ScaleChanged)
            ),
        }
    }
}
