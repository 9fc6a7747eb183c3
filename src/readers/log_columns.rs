//! Where each sort of query log has its statements, their times and their users.

use chrono::{DateTime, Datelike, NaiveDate};

use super::statement::Dialect;
use crate::{
    model::wording::bare,
    profile::{Batch, DateOrder, Observer, Parsed, Spelling},
};

/// PostgreSQL's csvlog has no header. It has had this many columns since version 9, and adds new ones at the end.
const CSVLOG_WIDTH: usize = 23;
/// The column in which PostgreSQL's server writes statements, among much else.
const SERVER_MESSAGE: &str = "message";
/// A header is looked for in this many rows, since an export may have titles above it.
const ROWS_SEARCHED: u64 = 20;
/// Seconds since 1970 stay below this until the year 5000. A larger number counts in a smaller unit.
const MOST_SECONDS: f64 = 1e11;

/// A day outside these years stands for none.
const YEARS: std::ops::Range<i32> = 2000..2200;

/// One row of a log.
pub struct Entry<'a> {
    /// From 1, without the header.
    pub row: u64,
    pub text: &'a str,
    pub dialect: Dialect,
    pub user: &'a str,
    pub time: &'a str,
    /// PostgreSQL's note of a prepared statement's parameters.
    pub detail: &'a str,
}

impl Entry<'_> {
    /// As the log spells it, in whatever zone that is.
    pub fn day(&self) -> Option<NaiveDate> {
        let time = self.time.trim();
        let since_1970 = || {
            let units = std::iter::successors(time.parse::<f64>().ok().filter(|time| time.is_finite()), |time| {
                Some(time / 1000.0)
            });
            units.into_iter().find(|time| *time < MOST_SECONDS).map(|seconds| seconds as i64)
        };
        // A date such as 01/03/2026 counts as none, since the wrong order would stretch the log over months.
        let spelled = || {
            let mut readings = [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().filter_map(|order| {
                let parsed = Spelling { decimal: None, order: Some(order) }.reading().parse(time.as_bytes());
                if let Parsed::Moment(moment) = parsed { Some(moment.seconds) } else { None }
            });
            readings.next().filter(|first| readings.all(|other| other == *first))
        };
        let iso =
            time.get(..10).and_then(|day| day.parse().ok()).or_else(|| NaiveDate::parse_from_str(time, "%Y%m%d").ok());
        let day = iso.or_else(|| Some(DateTime::from_timestamp(since_1970().or_else(spelled)?, 0)?.date_naive()));
        day.filter(|day| YEARS.contains(&day.year()))
    }
}

#[derive(Clone, Copy)]
struct Columns {
    text: usize,
    /// The text is a message of PostgreSQL's server, which may or may not be a statement.
    is_message: bool,
    dialect: Dialect,
    user: Option<usize>,
    time: Option<usize>,
    detail: Option<usize>,
}

const CSVLOG: Columns =
    Columns { text: 13, is_message: true, dialect: Dialect::Postgres, user: Some(1), time: Some(0), detail: Some(14) };

impl Columns {
    fn of_header(names: &[&str]) -> Option<Self> {
        let names: Vec<String> = names.iter().map(|name| bare(name)).collect();
        let find = |wanted: &str| wanted.split(' ').find_map(|wanted| names.iter().position(|name| name == wanted));
        let message = find(SERVER_MESSAGE).filter(|_| find("errorseverity").is_some());
        let dialect = match () {
            () if find("querytext").is_some() => Dialect::Snowflake,
            () if find("creationtime useremail jobid").is_some() => Dialect::BigQuery,
            () => Dialect::Postgres,
        };
        Some(Self {
            text: message.or_else(|| find("querytext query"))?,
            is_message: message.is_some(),
            dialect,
            user: find("username useremail user rolname usename"),
            time: find("starttime creationtime logtime timestamp querystarttime endtime"),
            detail: find("detail"),
        })
    }
}

/// The statement in `statement: …`, `execute NAME: …` or `duration: 1.2 ms  statement: …`.
fn statement_in(message: &str) -> Option<&str> {
    let timed =
        message.strip_prefix("duration: ").and_then(|rest| rest.split_once(" ms")).map(|parts| parts.1.trim_start());
    let (what, text) = timed.unwrap_or(message).split_once(": ")?;
    (what == "statement" || what.starts_with("execute ")).then_some(text)
}

/// Hands a log's statements on, a batch at a time.
pub struct Entries<F> {
    take: F,
    columns: Option<Columns>,
    rows: u64,
    /// The rows that had too few or too many cells.
    pub malformed: u64,
}

impl<F> Entries<F> {
    pub fn new(take: F) -> Self {
        Self { take, columns: None, rows: 0, malformed: 0 }
    }

    pub fn is_a_log(&self) -> bool {
        self.columns.is_some() || self.rows == 0
    }
}

impl<F: FnMut(&[Entry<'_>]) + Send> Observer for Entries<F> {
    fn observe(&mut self, names: &[String], batch: &Batch) {
        let cell = |row: usize, at: Option<usize>| {
            let column = at.and_then(|at| batch.columns.get(at));
            column.and_then(|column| str::from_utf8(column.text_of(column.cells[row])).ok()).unwrap_or("")
        };
        // Records of JSON may bring more fields as they go.
        self.columns = Columns::of_header(&Vec::from_iter(names.iter().map(String::as_str))).or(self.columns);
        self.malformed += batch.malformed;
        let mut entries = Vec::with_capacity(batch.rows);
        for row in 0..batch.rows {
            if self.columns.is_none() && self.rows < ROWS_SEARCHED {
                let cells: Vec<&str> = (0..names.len()).map(|at| cell(row, Some(at))).collect();
                if cells.len() >= CSVLOG_WIDTH && cells[0].get(..10).is_some_and(|day| day.parse::<NaiveDate>().is_ok())
                {
                    self.columns = Some(CSVLOG);
                } else if let Some(columns) = Columns::of_header(&cells) {
                    (self.columns, self.rows) = (Some(columns), 0);
                    continue;
                }
            }
            self.rows += 1;
            let Some(Columns { text, is_message, dialect, user, time, detail }) = self.columns else { continue };
            let [text, user, time, detail] = [Some(text), user, time, detail].map(|at| cell(row, at));
            let text = if is_message { statement_in(text) } else { Some(text) };
            entries.extend(text.map(|text| Entry { row: self.rows, text, dialect, user, time, detail }));
        }
        (self.take)(&entries);
    }
}
