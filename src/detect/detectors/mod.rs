//! The registry. A detector is one file here, named for the fault that it finds, and one line in `registry!`.

mod categories_swapped;
mod codes;
mod column_names;
mod column_redefined;
mod columns_reordered;
mod columns_swapped;
mod control_total;
mod dialect_changed;
mod doubled;
mod duplicates;
mod entity_renamed;
mod format_changed;
mod frozen;
mod history_restated;
mod level_shifted;
mod malformed_rows;
mod nothing_new;
mod null_rate;
mod period_missing;
mod placeholder;
mod range_exceeded;
mod relation_broken;
mod relation_rescaled;
mod resent;
mod restamped;
mod row_cap;
mod scale;
mod shares_shifted;
mod text_truncated;
mod time_shifted;
mod type_changed;
mod unparseable;
mod volume;
mod window_changed;

use serde::{Deserialize, Serialize};

use super::{
    AllColumns, ColumnPair, Describe, Detector, LoadPair, Signal, arrival, breach, link, loader, recorded, respelling,
};
use crate::model::Sentence;

/// Makes each stage's list of detectors, and `AnyEvidence` from each module's `Evidence`.
macro_rules! registry {
    (
        $($(#[$doc:meta])* $stage:ident: $subject:ident { $($module:ident::$detector:ident,)* })*
        ; $($other_module:ident as $other:ident),*
    ) => {
        $($(#[$doc])* pub const $stage: &[&dyn for<'a> Detector<$subject<'a>>] = &[$(&$module::$detector),*];)*
        registry!(@evidence $($($module as $detector,)*)* $($other_module as $other,)*);
    };
    (@evidence $($module:ident as $name:ident,)*) => {
        /// The evidence of any signal. It is stored under its detector's name, so that name never changes.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum AnyEvidence {
            $($name($module::Evidence),)*
        }

        impl Describe for AnyEvidence {
            fn word(&self, signal: &Signal) -> Sentence {
                match self { $(Self::$name(evidence) => evidence.word(signal),)* }
            }

            fn is_exact(&self) -> bool {
                match self { $(Self::$name(evidence) => evidence.is_exact(),)* }
            }

            fn quoted_columns(&self) -> Vec<&str> {
                match self { $(Self::$name(evidence) => evidence.quoted_columns(),)* }
            }
        }

        $(impl From<$module::Evidence> for AnyEvidence {
            fn from(evidence: $module::Evidence) -> Self {
                Self::$name(evidence)
            }
        })*
    };
}

// Within a stage, the detector that is listed first has the first say in what it explains.
registry! {
    /// The file as a whole, before any cell is looked at.
    FILE: LoadPair {
        resent::Resent,
        restamped::Restamped,
        frozen::Frozen,
        column_names::ColumnNames,
        columns_reordered::ColumnsReordered,
        dialect_changed::DialectChanged,
        doubled::Doubled,
    }
    /// One column against its own history.
    COLUMN: ColumnPair {
        type_changed::TypeChanged,
        text_truncated::TextTruncated,
        format_changed::FormatChanged,
        scale::Scale,
        time_shifted::TimeShifted,
        categories_swapped::CategoriesSwapped,
        placeholder::Placeholder,
        unparseable::Unparseable,
        codes::Codes,
        entity_renamed::EntityRenamed,
        null_rate::NullRate,
        history_restated::HistoryRestated,
        level_shifted::LevelShifted,
        range_exceeded::RangeExceeded,
        shares_shifted::SharesShifted,
    }
    /// What other columns show of a column. Its signals are tied to episodes with the column's own.
    ACROSS_COLUMNS: AllColumns {
        columns_swapped::ColumnsSwapped,
        relation_rescaled::RelationRescaled,
        column_redefined::ColumnRedefined,
    }
    /// The whole load, given all that its columns show.
    WHOLE_LOAD: AllColumns {
        control_total::ControlTotal,
        relation_broken::RelationBroken,
        row_cap::RowCap,
        window_changed::WindowChanged,
        nothing_new::NothingNew,
        volume::Volume,
        period_missing::PeriodMissing,
        malformed_rows::MalformedRows,
        duplicates::Duplicates,
    }
    // No detector proposes these signals.
    ; arrival as Arrival, breach as Breach, link as Link, loader as Loader, recorded as Recorded, respelling as Respelling
}
