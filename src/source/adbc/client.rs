//! Listing a table's loads, and reading one load's rows into a profile.

use arrow::util::display::array_value_to_string;
use chrono::NaiveDate;
use chrono_tz::Tz;

use super::{Dialect, Warehouse, session::Rows};
use crate::{
    model::{Error, Result, Stamp},
    profile::{Profile, SourceFormat},
    read::{Fault, Job, Slicer},
    source::database::FIRST_DAY,
};

/// What an error calls a load that has no file.
const RESULT: &str = "the query's result";

pub fn read(warehouse: &Warehouse, query: String, zone: Tz, job: Job<'_>) -> Result<Profile> {
    let (mut rows, columns) = Rows::of(warehouse, query, zone)?;
    let blame = |fault: Fault| fault.blame(RESULT);
    job.profile(|sink| {
        let mut slicer = Slicer::new("Arrow", columns.fields().clone(), sink).map_err(blame)?;
        let is_spelled = |field: &arrow::datatypes::FieldRef| {
            warehouse.dialect == Dialect::Sqlite
                || field.metadata().get("ADBC:postgresql:typname").is_some_and(|name| name == "numeric")
        };
        slicer.spelled_by_source = columns.fields().iter().map(is_spelled).collect();
        while let Some(batch) = rows.next()? {
            slicer.fill(batch.columns().to_vec()).map_err(blame)?;
            while let Some(batch) = slicer.next().map_err(blame)? {
                sink.rows(vec![batch]);
            }
        }
        sink.end_table();
        Ok(SourceFormat::named("adbc"))
    })
}

/// The instances and finished days that a query for a table's loads gives.
pub fn loads(warehouse: &Warehouse, query: String, today: Stamp, zone: Tz) -> Result<Vec<(String, Stamp)>> {
    let ((mut rows, _), mut found) = (Rows::of(warehouse, query, zone)?, Vec::new());
    while let Some(batch) = rows.next()? {
        for row in 0..batch.num_rows() {
            let cell =
                |at: usize| array_value_to_string(batch.column(at), row).map_err(|cause| Error::Io(cause.to_string()));
            found.push((cell(0)?, cell(1)?));
        }
    }
    // Only this spelling sorts as the days do, which the query for a load's rows relies on.
    let day_in = |text: &str| {
        let text = text.get(..FIRST_DAY.len()).filter(|&text| text >= FIRST_DAY)?;
        text.parse::<NaiveDate>().ok().filter(|day| day.to_string() == text)
    };
    let mut loads: Vec<(String, Stamp)> =
        found.iter().filter_map(|(instance, day)| Some((instance.clone(), day_in(day)?.into()))).collect();
    if let Some(column) = &warehouse.database.date_column {
        if loads.is_empty() && !found.is_empty() {
            return Err(Error::invalid(format!(
                "the date_column {column:?} holds no dates such as 2026-03-10; use a query"
            )));
        }
        loads.retain(|&(_, day)| day < today);
    }
    Ok(loads)
}
