//! Vendors' announcements, and whether one covers a change.

use std::fmt;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

/// A notice covers a change that comes within this many days of its effective date.
const LEEWAY_DAYS: i64 = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub id: i64,
    pub feed: String,
    /// `*` stands for every column, and for the file as a whole.
    pub columns: Vec<String>,
    pub received: NaiveDate,
    pub effective: NaiveDate,
    pub by: String,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub withdrawn_by: Option<String>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Declared {
    Undeclared,
    ShortNotice,
    #[serde(rename = "declared")]
    InTime,
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["undeclared", "short notice", "declared"][*self as usize])
    }
}

impl Declared {
    /// `columns` holds, for each of a change's columns, the names that it has had.
    /// Also gives the notice of the column that was told of last.
    pub fn of<'a>(
        columns: &[Vec<&str>],
        date: NaiveDate,
        notices: &'a [Notice],
        notice_days: i64,
    ) -> (Self, Option<&'a Notice>) {
        let earliest_for = |names: &Vec<&str>| {
            let covers = |notice: &&Notice| {
                notice.withdrawn_by.is_none()
                    && (notice.effective - date).num_days().abs() <= LEEWAY_DAYS
                    && notice.columns.iter().any(|column| column == "*" || names.contains(&column.as_str()))
            };
            notices.iter().filter(covers).min_by_key(|notice| notice.received)
        };
        let each: Option<Vec<&Notice>> = columns.iter().map(earliest_for).collect();
        let notice = each.into_iter().flatten().max_by_key(|notice| notice.received);
        let declared = match notice.map(|notice| (date - notice.received).num_days()) {
            Some(days) if days >= notice_days => Self::InTime,
            Some(1..) => Self::ShortNotice,
            _ => Self::Undeclared,
        };
        (declared, notice)
    }
}
