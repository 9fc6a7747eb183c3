//! Listing a table's loads, and reading one load's rows into a profile.

use std::pin::Pin;

use chrono::NaiveDate;
use chrono_tz::Tz;
use futures_util::{FutureExt, TryStreamExt};
use tokio_postgres::{
    Column, Row, RowStream, Statement,
    types::{ToSql, Type},
};

use super::{
    Postgres,
    cells::Spelling,
    connect::{cause_of, failed},
    session::{Session, with_session},
    sql,
};
use crate::{
    model::{Error, Result, Stamp},
    profile::{Profile, SourceFormat},
    read::{Fault, Job, RowWriter, limits::row_too_long},
};

const DATE_AND_INSTANCE: [Type; 2] = [Type::DATE, Type::TEXT];
/// What an error calls a load that has no file.
const RESULT: &str = "the query's result";

fn garbled(error: tokio_postgres::Error) -> Error {
    failed(cause_of(&error))
}

/// The rows of a statement, as they arrive.
struct Rows<'a> {
    session: &'a Session<'a>,
    stream: Pin<Box<RowStream>>,
}

impl<'a> Rows<'a> {
    fn of(session: &'a Session<'a>, statement: &Statement, parameters: &[&dyn ToSql]) -> Result<Self> {
        let stream = session.wait(session.client.query_raw(statement, parameters.iter().copied()))?;
        Ok(Self { session, stream: Box::pin(stream) })
    }

    fn fetch(&mut self) -> Result<Option<Row>> {
        // Most rows have arrived with an earlier one, and need no timer.
        match self.stream.try_next().now_or_never() {
            Some(row) => row.map_err(garbled),
            None => self.session.wait(self.stream.try_next()),
        }
    }
}

pub fn read(source: &Postgres, instance: &str, stamp: Stamp, zone: Tz, job: Job<'_>) -> Result<Profile> {
    with_session(source, zone, |session| {
        let query = sql::rows_of_load(&source.database);
        let described = session.wait(session.client.prepare_typed(&query, &DATE_AND_INSTANCE))?;
        let columns = described.columns();
        let decimal = job.settings.decimal.unwrap_or_default();
        let spellings: Vec<Spelling> = columns.iter().map(|column| Spelling::of(column.type_(), decimal)).collect();
        let as_text = sql::as_text(&query, &spellings.iter().map(|spelling| spelling.cast()).collect::<Vec<_>>());
        let statement = session.wait(session.client.prepare_typed(&as_text, &DATE_AND_INSTANCE))?;
        let names: Vec<&str> = columns.iter().map(Column::name).collect();
        let json: Vec<usize> = (0..columns.len()).filter(|&at| spellings[at] == Spelling::Json).collect();
        job.profile(|sink| {
            sink.header_with_json(&names, &json).map_err(|fault| fault.blame(RESULT))?;
            let (mut writer, mut count) = (RowWriter::default(), 0_u64);
            // A function locks its tables only after the snapshot is taken, and may have waited out a reload.
            // The locks are held by now, so an empty result is only believed the second time.
            for _ in 0..2 {
                let mut rows = Rows::of(session, &statement, &[&stamp.date(), &instance])?;
                while let Some(row) = rows.fetch()? {
                    count += 1;
                    if !row.try_get::<_, bool>(columns.len()).map_err(garbled)? {
                        return Err(Fault::Content(row_too_long(count)).blame(RESULT));
                    }
                    for (at, spelling) in spellings.iter().enumerate() {
                        spelling.write(&row, at, decimal, &mut writer).map_err(garbled)?;
                    }
                    writer.end_row(false, sink);
                }
                if count > 0 {
                    break;
                }
            }
            writer.flush(sink);
            sink.end_table();
            Ok(SourceFormat::named("postgres"))
        })
    })
}

/// The instances and days that a query for a table's loads gives.
pub fn loads(source: &Postgres, query: &str, today: Stamp, zone: Tz) -> Result<Vec<(String, Stamp)>> {
    with_session(source, zone, |session| {
        let statement = session.wait(session.client.prepare_typed(query, &[Type::DATE]))?;
        let (mut rows, mut loads) = (Rows::of(session, &statement, &[&today.date()])?, Vec::new());
        while let Some(row) = rows.fetch()? {
            let day: NaiveDate = row.try_get(1).map_err(garbled)?;
            loads.push((row.try_get(0).map_err(garbled)?, day.into()));
        }
        Ok(loads)
    })
}

/// Fails where no load could be read now: the server is silent, a table is locked, or the query is wrong.
pub fn try_query(source: &Postgres, zone: Tz) -> Result<()> {
    let query = sql::rows_of_load(&source.database);
    with_session(source, zone, |session| {
        session.wait(session.client.prepare_typed(&query, &DATE_AND_INSTANCE)).map(drop)
    })
}
