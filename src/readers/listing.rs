//! Each column's readers, and the columns that have none.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::Serialize;

use super::{
    found::{Readership, Sort, Source, Unparsed},
    usage::{Filter, Usage},
};

/// A quarterly report runs once in this time.
pub const UNREAD_DAYS: i64 = 90;
/// Logs with no more days than this between them are one, since a long weekend may have no query.
const LONGEST_PAUSE_DAYS: i64 = 4;

/// One reader of a column.
#[derive(Clone, Debug, Serialize)]
pub struct Reader {
    pub name: String,
    pub kind: Sort,
    /// The literals that it compares the column with.
    pub filters_on: Vec<String>,
    /// It leaves out any code that it does not name.
    pub closed_list: bool,
    /// The day of its latest run in a log.
    pub last_read: Option<NaiveDate>,
    pub owner: Option<String>,
    pub at: Option<String>,
    /// The view or model through which it reads the column.
    pub via: Option<String>,
    /// Its filters stand in that view or model, or further up.
    pub inherits_filters: bool,
}

impl Reader {
    /// `telling` are the filters that matter here.
    pub(super) fn of(source: &Source, usage: &Usage, telling: &[&Filter]) -> Self {
        let literals: BTreeSet<&str> = usage.filters.iter().filter_map(Filter::text).collect();
        Self {
            name: source.name.clone(),
            kind: source.sort,
            filters_on: literals.into_iter().map(str::to_owned).collect(),
            closed_list: usage.filters.iter().any(|filter| filter.list.is_some()),
            last_read: source.last_read,
            owner: source.owner.clone(),
            at: source.at.clone(),
            via: usage.via.clone(),
            inherits_filters: !telling.is_empty() && telling.iter().all(|filter| filter.is_inherited),
        }
    }
}

/// Those whose own text has to change come first, and of logged queries the latest.
pub(super) fn sort(readers: &mut [Reader]) {
    readers.sort_by_key(|reader| (reader.inherits_filters, reader.kind, std::cmp::Reverse(reader.last_read)));
}

#[derive(Serialize)]
pub struct ColumnReaders {
    pub column: String,
    pub last_read: Option<NaiveDate>,
    /// `unread`, where the feed's key of that name could list it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggest: Option<&'static str>,
    pub readers: Vec<Reader>,
}

#[derive(Serialize)]
pub struct FeedReaders {
    pub feed: String,
    pub tables: Vec<String>,
    pub columns: Vec<ColumnReaders>,
    pub unparsed: Vec<Unparsed>,
    /// How many days the logs with times cover.
    pub days_logged: i64,
    pub errors: Vec<String>,
}

impl Readership {
    /// The days that the logs cover after a date, or in all.
    pub fn days_logged_after(&self, date: Option<NaiveDate>) -> i64 {
        let mut spans = self.logged_days.clone();
        spans.sort_unstable();
        let (mut days, mut counted_to) = (0, None::<NaiveDate>);
        for (first, last) in spans {
            let goes_on = counted_to.filter(|end| (first - *end).num_days() <= LONGEST_PAUSE_DAYS + 1);
            let before = goes_on.or(first.pred_opt()).max(date).unwrap_or(first);
            days += (last - before).num_days().max(0);
            counted_to = counted_to.max(Some(last));
        }
        days
    }

    /// Whether a column has gone unread under all of its names, and nothing that could have read it was passed over.
    pub fn is_unread(&self, names: &BTreeSet<String>) -> bool {
        let readers =
            || self.sources.values().filter(|source| names.iter().any(|name| source.uses.0.contains_key(name)));
        let last_read = readers().filter_map(|source| source.last_read).max();
        (self.errors.is_empty() && self.unparsed_of_table() == 0)
            && !readers().any(|source| source.is_undated)
            && self.days_logged_after(last_read) >= UNREAD_DAYS
    }

    pub fn of_column(&self, column: &str, is_unread: bool) -> ColumnReaders {
        let reader = |source: &Source| {
            source
                .uses
                .0
                .get(column)
                .filter(|usage| !usage.is_guessed)
                .map(|usage| Reader::of(source, usage, &Vec::from_iter(&usage.filters)))
        };
        let mut readers: Vec<Reader> = self.sources.values().filter_map(reader).collect();
        sort(&mut readers);
        let last_read = readers.iter().filter_map(|reader| reader.last_read).max();
        ColumnReaders { column: column.to_owned(), last_read, suggest: is_unread.then_some("unread"), readers }
    }

    pub fn listing(self, feed: &str, tables: &[String], columns: Vec<ColumnReaders>) -> FeedReaders {
        let (days_logged, mut unparsed) = (self.days_logged_after(None), self.unparsed);
        unparsed.sort_by_key(|statement| !statement.names_table);
        FeedReaders {
            feed: feed.to_owned(),
            tables: tables.to_vec(),
            columns,
            unparsed,
            days_logged,
            errors: self.errors,
        }
    }
}
