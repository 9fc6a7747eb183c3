//! Catches what a loader did to a file: rows lost or added, values nulled, zeros dropped, text cut.
//! Misfires on a loader that filters or cleans on purpose.
//!
//! It compares the file's profile with that of the rows in its table, and needs no history.

use crate::{
    model::{
        ColumnType, Finding, Kind,
        wording::{bare, count, counted},
    },
    profile::{Column, Profile},
};

/// Lost rows take their cells with them, so only what they cannot explain is counted.
fn of_column(file: &Column, table: &Column, lost: u64) -> Vec<Finding> {
    let (name, file_type) = (&file.name, file.column_type());
    let finding = |kind: Kind, cells: u64, what: String| {
        (cells > 0).then(|| {
            Finding::of_column(kind, name, format!("{} of {name} {what}", counted(cells, "value"))).on_rows(cells)
        })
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
    let found = [
        finding(
            Kind::ValuesNulled,
            nulled,
            format!("{} in the file and null in the table", if nulled == 1 { "is" } else { "are" }),
        ),
        finding(Kind::ZerosDropped, unpadded, "had leading zeros in the file and none in the table".to_owned()),
        finding(
            Kind::TextCut,
            cut * u64::from(!only_trimmed),
            format!("ran to {} characters in the file, and stop at {} in the table", file.longest(), table.longest()),
        ),
    ];
    found.into_iter().flatten().collect()
}

pub fn compare(file: &Profile, table: &Profile) -> Vec<Finding> {
    let (lost, added) = (file.rows.saturating_sub(table.rows), table.rows.saturating_sub(file.rows));
    let sizes = format!("the file has {} and the table {}", counted(file.rows, "row"), count(table.rows));
    let of_rows = match (lost, added) {
        (1.., _) => Some(
            Finding::of_load(Kind::RowsLost, format!("{} lost in loading: {sizes}", counted(lost, "row")))
                .on_rows(lost),
        ),
        (_, 1..) => Some(
            Finding::of_load(Kind::RowsAdded, format!("{} too many: {sizes}", counted(added, "row"))).on_rows(added),
        ),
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
