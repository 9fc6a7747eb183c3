//! Catches what a loader did to a file: rows lost or added, values nulled, zeros dropped, text cut.
//! Misfires on a loader that filters or cleans on purpose.
//!
//! It compares the file's profile with that of the rows in its table, and needs no history.

use serde::{Deserialize, Serialize};

use super::{Describe, Signal};
use crate::{
    model::{
        Claim, ColumnType, Sentence,
        wording::{bare, count, counted},
    },
    profile::{Column, Profile},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Rows { in_file: u64, in_table: u64 },
    Nulled { cells: u64 },
    Unpadded { cells: u64 },
    Cut { cells: u64, longest_in_file: u32, longest_in_table: u32 },
}

/// Lost rows take their cells with them, so only what they cannot explain is counted.
fn of_column(file: &Column, table: &Column, lost: u64) -> Vec<Signal> {
    let (name, file_type) = (&file.name, file.column_type());
    let signal = |claim: Claim, cells: u64, evidence: Evidence| {
        (cells > 0).then(|| Signal::of_column(name, claim, evidence).on_rows(cells))
    };
    // A loader may well read NULL or N/A as null, so only plain values count as nulled.
    let nulled = file.tally.classes.filled().saturating_sub(table.tally.classes.filled() + lost);
    let unpadded = file.tally.classes.padded.saturating_sub(table.tally.classes.padded + lost + nulled);
    let is_text = file_type == ColumnType::String && table.stored_as_text.is_some_and(|cells| cells > 0);
    let cut =
        if is_text { file.cells_longer_than(table.longest()).saturating_sub(lost + nulled + unpadded) } else { 0 };
    // A value that only lost its surrounding spaces was not cut.
    let only_trimmed =
        file.complete && file.values.iter().all(|(text, _)| text.trim().chars().count() <= table.longest() as usize);
    let (longest_in_file, longest_in_table) = (file.longest(), table.longest());
    let found = [
        signal(Claim::ValuesNulled, nulled, Evidence::Nulled { cells: nulled }),
        signal(Claim::ZerosDropped, unpadded, Evidence::Unpadded { cells: unpadded }),
        signal(Claim::TextCut, cut, Evidence::Cut { cells: cut, longest_in_file, longest_in_table })
            .filter(|_| !only_trimmed),
    ];
    found.into_iter().flatten().collect()
}

pub fn compare(file: &Profile, table: &Profile) -> Vec<Signal> {
    let (lost, added) = (file.rows.saturating_sub(table.rows), table.rows.saturating_sub(file.rows));
    let sizes = Evidence::Rows { in_file: file.rows, in_table: table.rows };
    let of_rows = match (lost, added) {
        (1.., _) => Some(Signal::of_load(Claim::RowsLost, sizes).on_rows(lost)),
        (_, 1..) => Some(Signal::of_load(Claim::RowsAdded, sizes).on_rows(added)),
        _ => None,
    };
    // Loaders fold case and turn spaces into underscores.
    let loaded = |column: &Column| {
        table
            .column(&column.name)
            .or_else(|| table.columns.iter().find(|other| bare(&other.name) == bare(&column.name)))
    };
    let of_columns = file.columns.iter().filter_map(|column| Some(of_column(column, loaded(column)?, lost)));
    of_rows.into_iter().chain(of_columns.flatten()).collect()
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let of_column = |cells: u64, what: &str| {
            Sentence::new(format!("{} of {} {what}", counted(cells, "value"), signal.column.as_deref().unwrap_or("")))
        };
        match *self {
            Self::Rows { in_file, in_table } => {
                let how = if in_file > in_table { "lost in loading" } else { "too many" };
                Sentence::new(format!("{} {how}", counted(in_file.abs_diff(in_table), "row"))).because(format!(
                    "the file has {} and the table {}",
                    counted(in_file, "row"),
                    count(in_table)
                ))
            }
            Self::Nulled { cells: 1 } => of_column(1, "is in the file and null in the table"),
            Self::Nulled { cells } => of_column(cells, "are in the file and null in the table"),
            Self::Unpadded { cells } => of_column(cells, "had leading zeros in the file and none in the table"),
            Self::Cut { cells, longest_in_file, longest_in_table } => of_column(
                cells,
                &format!(
                    "ran to {longest_in_file} characters in the file, and stop at {longest_in_table} in the table"
                ),
            ),
        }
    }
}

#[cfg(test)]
mod tests;
