//! The table of kinds. `Kind`, `Claim`, `explain` and docs/findings.md are all made from it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    ColumnType, Error, Figure,
    claim::{Aspect, Direction, Fields, FromCells, purge_field, share_field},
    suggestion,
};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Logged.
    Info,
    /// Alerts, and the load may go on.
    Warn,
    /// Alerts, and the load should be held.
    Stop,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["info", "warn", "stop"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Shape,
    Meaning,
    Delivery,
    Observation,
    Loader,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["shape", "meaning", "delivery", "observation", "loader"][*self as usize])
    }
}

macro_rules! kinds {
    ($(
        $kind:ident $({ $($field:ident: $type:ty),* })?,
        $name:literal, $class:ident, $severity:ident, $meaning:literal, $advice:literal;
    )*) => {
        /// What a finding says happened: its kind, with that kind's own fields.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum Claim {
            $($kind $({ $($field: $type),* })?,)*
        }

        impl Claim {
            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind { .. } => Kind::$kind,)* }
            }

            pub fn fields(&self) -> Fields<'_> {
                let mut fields = Fields::default();
                match self {
                    $(Self::$kind $({ $($field),* })? => { $($(share_field!(fields, $field, $field);)*)? })*
                }
                fields
            }

            /// Forgets the values that were taken from cells.
            pub fn purge(&mut self) {
                match self {
                    $(Self::$kind $({ $($field),* })? => { $($(purge_field!($field, $field);)*)? })*
                }
            }
        }

        /// The way in which a load differs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $meaning] $kind,)*
        }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            pub(crate) fn class(self) -> Class {
                match self { $(Self::$kind => Class::$class,)* }
            }

            pub(crate) fn default_severity(self) -> Severity {
                match self { $(Self::$kind => Severity::$severity,)* }
            }

            pub(crate) fn meaning(self) -> &'static str {
                match self { $(Self::$kind => $meaning,)* }
            }

            pub(crate) fn advice(self) -> &'static str {
                match self { $(Self::$kind => $advice,)* }
            }
        }
    };
}

// Each entry: the claim, its name in JSON, its class, its usual severity, what it means, and what to do.
// Claims are stored, so a field that is added later has to be an `Option`.
kinds! {
    ColumnAdded,
        "column_added", Shape, Info,
        "A column that the baseline lacks.",
        "Usually harmless. With `strict_shape` it stops, since a positional or `select *` loader breaks. Accept it to make the column part of the baseline.";
    ColumnsReordered { from: Vec<String>, to: Vec<String> },
        "columns_reordered", Shape, Info,
        "The same columns, in another order.",
        "Harmless to a loader that goes by name. With `strict_shape` it stops.";
    ColumnDropped { original_name: String },
        "column_dropped", Shape, Stop,
        "A column of the baseline is gone.",
        "Find out who reads it. It only logs where the column is listed in `unread`, or its contract declares no consumer.";
    ColumnRenamed { original_name: String, from: String, to: String },
        "column_renamed", Shape, Stop,
        "A column is gone, and a new one holds the same kind of content.",
        "Update the loader, then accept. The column keeps its history under the new name.";
    TypeChanged { from: ColumnType, to: ColumnType },
        "type_changed", Shape, Stop,
        "Nearly all of a column's cells are of another type, such as numbers that became text.",
        "Check what the loader's cast does to them: many turn such cells into nulls without a word.";
    DialectChanged { aspect: Aspect, from: String, to: String },
        "dialect_changed", Shape, Info,
        "The separator or the encoding changed.",
        "semdrift reads the file either way. Check that the loader does too.";
    CategoryRecoded { from: FromCells<String>, to: FromCells<String> },
        "category_recoded", Meaning, Stop,
        "A code is gone and another has taken its rows: COMP became CX.",
        "Every filter and join on the old code now misses rows. Map the new code and accept, or reject and have the vendor restore it.";
    CategoryAppeared { to: FromCells<String> },
        "category_appeared", Meaning, Warn,
        "A code that the approved list lacks, on more rows than this column's newcomers have had.",
        "Ask what it means, and check the `else` branch of whatever reads the column.";
    CategoryVanished { from: FromCells<String> },
        "category_vanished", Meaning, Warn,
        "A code that every load had is missing, and chance does not explain it.",
        "It may have been folded into another code, or its rows filtered out of the export.";
    CategoriesSwapped { from: FromCells<String>, to: FromCells<String> },
        "categories_swapped", Meaning, Stop,
        "Two codes traded meanings: each now has the rows that the other had.",
        "Hold the load. Every count by this column is wrong while each value is still valid.";
    ColumnsSwapped,
        "columns_swapped", Meaning, Stop,
        "Two columns traded contents under an unchanged header.",
        "Hold the load and ask for a corrected file.";
    ScaleChanged { factor: Figure, offset: Figure, direction: Direction },
        "scale_changed", Meaning, Stop,
        "Amounts are now factor x the old amount + offset: another unit, or gross become net.",
        "Hold the load, since every sum is off by that factor. Convert and accept, or reject.";
    RelationBroken { rule: String },
        "relation_broken", Meaning, Warn,
        "Something that held between columns in every approved load no longer does: a sum, a product, an order, or one value for each value of another column.",
        "One of the columns changed meaning. The message gives the relation and how many rows break it.";
    NullRate { direction: Direction },
        "null_rate", Meaning, Warn,
        "A column is null far more often than its history and its companion columns explain, or its usual nulls are gone.",
        "Look for a failed cast or join upstream. It stops from 40 points more.";
    Unparseable { direction: Direction },
        "unparseable", Meaning, Warn,
        "Some cells stopped fitting the column's type.",
        "A permissive loader turns these into nulls. It stops from 40 points more.";
    Placeholder { to: FromCells<String> },
        "placeholder", Meaning, Warn,
        "A stand-in such as -999, 0 or Unknown has taken the place of values.",
        "Treat it as null: it skews averages and passes every not-null check.";
    FormatChanged { from: FromCells<String>, to: FromCells<String> },
        "format_changed", Meaning, Stop,
        "Values are spelled another way: the order of a date, the decimal mark, padding or the pattern of an id.",
        "Check the loader's parser and every join on the column.";
    TextTruncated { from: FromCells<u32>, to: FromCells<u32> },
        "text_truncated", Meaning, Warn,
        "Text stops at a new maximum length, with values piled up at it.",
        "A field upstream became narrower. What was cut can only come from the vendor.";
    TimeShifted { hours: Figure, direction: Direction },
        "time_shifted", Meaning, Stop,
        "Timestamps moved by a fixed number of hours, as when local time becomes UTC.",
        "Rows near midnight now fall on another day. One hour is not reported on the days when clocks change.";
    RuleViolated { rule: String },
        "rule_violated", Meaning, Stop,
        "The load breaks a rule of the feed's contract.",
        "The message gives the rule, the number of rows and examples. The severity is the rule's own.";
    Volume { direction: Option<Direction> },
        "volume", Delivery, Warn,
        "Far fewer or more rows than this kind of day has, a file that stops early, or a cumulative export that shrank.",
        "Ask for the whole file. If the day really was unusual, dismiss it, and it joins the history.";
    Late,
        "late", Delivery, Warn,
        "No load has arrived by its due time and grace, or the feed has fallen silent.",
        "Ask the vendor. Time during which semdrift could not look is never counted.";
    MalformedRows,
        "malformed_rows", Delivery, Warn,
        "Rows have too few or too many cells, an unclosed quote, or do not parse.",
        "Check whether the loader drops such rows or shifts their cells.";
    Resent,
        "resent", Delivery, Stop,
        "The rows of an earlier load, in any order, from a feed that normally changes.",
        "Do not load it: it counts an old day twice and loses this one. Ask for the right file.";
    Duplicates,
        "duplicates", Delivery, Stop,
        "Rows or keys repeat far more than they did.",
        "The export ran twice, or a join fanned out. Do not load it as it is.";
    Unreadable,
        "unreadable", Delivery, Stop,
        "The file holds no table: it is empty, damaged, incomplete, a login page, or past a limit.",
        "Ask for the file again. Checking the corrected file under the same date replaces this one.";
    LevelShifted { direction: Direction },
        "level_shifted", Observation, Info,
        "A measure's typical value moved well outside its history, or crept far from the baseline, with no factor to explain it.",
        "It may be the real world. It warns when extreme, and counts in the tally only once accepted or rejected.";
    SharesShifted,
        "shares_shifted", Observation, Info,
        "The mix of a column's codes moved well outside its history.",
        "It may be the real world. It warns when extreme, and counts in the tally only once accepted or rejected.";
    RangeExceeded { direction: Direction },
        "range_exceeded", Observation, Info,
        "Values lie far outside all that the column has held.",
        "Look at the rows. It warns when many values do, and counts in the tally only once accepted or rejected.";
    RowsLost,
        "rows_lost", Loader, Stop,
        "The loaded table has fewer rows than the file.",
        "Look in the loader's reject log. Never counted against the vendor.";
    RowsAdded,
        "rows_added", Loader, Stop,
        "The loaded table has more rows than the file.",
        "The file may have been loaded twice. Never counted against the vendor.";
    ValuesNulled,
        "values_nulled", Loader, Stop,
        "Values that the file has are null in the loaded table.",
        "A cast in the loader failed without a word. Never counted against the vendor.";
    TextCut,
        "text_cut", Loader, Warn,
        "Text is shorter in the loaded table than in the file.",
        "Widen the table's column and load again. Never counted against the vendor.";
    ZerosDropped,
        "zeros_dropped", Loader, Warn,
        "Codes lost their leading zeros on the way into the table.",
        "Load the column as text. Never counted against the vendor.";
    Stale,
        "stale", Delivery, Warn,
        "The file is new and its content is not: it has no new rows, its figures are frozen, or old rows are stamped anew.",
        "Ask whether the job behind the export still runs. It stops where the rows are provably the old ones.";
    PeriodMissing { from: FromCells<String>, to: FromCells<String> },
        "period_missing", Delivery, Warn,
        "Days that earlier files held, or that always have rows, are absent.",
        "A loader that replaces the table loses those days. Ask for a file that has them.";
    RowCap { to: u64 },
        "row_cap", Delivery, Warn,
        "The export stops at a limit such as 500, 2,000 or 1,048,575 rows.",
        "Ask the vendor to page the export or lift the limit, and for the rows that were cut. It stops on a repeat.";
    WindowChanged { from: u64, to: u64 },
        "window_changed", Meaning, Warn,
        "A rolling export covers another number of days.",
        "Every total over the whole file now means another span. Accept it to make the new span normal.";
    HistoryRestated,
        "history_restated", Meaning, Warn,
        "Numbers that were already delivered for the same keys were rewritten, beyond the feed's habit.",
        "Reports on the earlier loads no longer agree with the vendor. Ask which figures are right.";
    ColumnRedefined,
        "column_redefined", Meaning, Warn,
        "A column moved by no single factor, and its old values live on in a new column.",
        "Read the new column to keep the old meaning, and accept.";
    LinkBroken { rule: String },
        "link_broken", Meaning, Warn,
        "Values of a linked column are missing from the other feed, beyond their habit.",
        "Joins between the two feeds lose those rows. Find out which of them has new keys, or has left rows out.";
    ControlTotal,
        "control_total", Delivery, Stop,
        "A count, sum or checksum in the trailer or manifest disagrees with the rows, or the trailer has gone missing.",
        "The vendor's own figures say that the file is not whole. Do not load it, and ask for it again.";
    Reported,
        "reported", Meaning, Warn,
        "A change that a person found by other means, and put on record with `changes add`.",
        "It counts as confirmed. Dismiss it to take it out of the tally.";
}

impl Kind {
    /// Whether the finding states a fact about names or values, as opposed to a measurement.
    /// Only such a fact can be tolerated for good, or recognised in another instance months later.
    pub(crate) fn is_about_names(self) -> bool {
        self.class() == Class::Shape || self.is_about_codes() || self == Self::FormatChanged
    }

    /// The kind whose configured severity this one takes where it has none of its own.
    pub(crate) fn displaces(self) -> Option<Self> {
        match self {
            Self::RowCap | Self::PeriodMissing | Self::WindowChanged => Some(Self::Volume),
            Self::Stale => Some(Self::Resent),
            _ => None,
        }
    }

    /// Whether it says that a code came, went or was replaced.
    pub(crate) fn is_about_codes(self) -> bool {
        matches!(self, Self::CategoryRecoded | Self::CategoryAppeared | Self::CategoryVanished)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            let hint = suggestion(name, Self::ALL.iter().map(|kind| kind.name()));
            Error::invalid(format!("no kind of finding is called {name:?}{hint}"))
        })
    }
}
