//! Vendors' announcements, and whether one covers a change.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::model::Kind;

/// A notice covers a change that comes within this many days of its effective date.
const LEEWAY_DAYS: i64 = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub id: i64,
    pub feed: String,
    /// `*` stands for every column, and for the file as a whole.
    pub columns: Vec<String>,
    /// It covers this change and no other, whatever its date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<i64>,
    /// It covers only changes of this kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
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

/// One column of a change, as a notice may speak of it.
pub struct Subject<'a> {
    pub change: i64,
    pub kind: Kind,
    /// The names that the column has had, the finding's own first. There is none for the file as a whole.
    pub names: Vec<&'a str>,
}

/// A notice, and the columns of one change that it covers.
#[derive(Clone, Debug, Serialize)]
pub struct Cover {
    pub notice: i64,
    pub columns: Vec<String>,
    /// It was tied to this change or to its kind, and so is not about something else in the same column.
    pub tied: bool,
}

impl Notice {
    /// `changes` are the ids that the subject's change goes by.
    fn covers(&self, subject: &Subject<'_>, changes: [i64; 2], date: NaiveDate) -> bool {
        let is_near = || (self.effective - date).num_days().abs() <= LEEWAY_DAYS;
        self.withdrawn_by.is_none()
            && self.change.map_or_else(is_near, |change| changes.contains(&change))
            && self.kind.is_none_or(|kind| kind == subject.kind)
            && self.columns.iter().any(|column| column == "*" || subject.names.contains(&column.as_str()))
    }
}

/// What the notices say of one change.
pub struct Announced<'a> {
    pub declared: Declared,
    /// That of the column that was told of last, if all were.
    pub notice: Option<&'a Notice>,
    pub covers: Vec<Cover>,
}

impl<'a> Announced<'a> {
    pub fn of(change: i64, subjects: &[Subject<'_>], date: NaiveDate, notices: &'a [Notice], notice_days: i64) -> Self {
        let earliest_for = |subject: &Subject<'_>| {
            let covering = notices.iter().filter(|notice| notice.covers(subject, [change, subject.change], date));
            covering.min_by_key(|notice| notice.received)
        };
        let each: Vec<Option<&Notice>> = subjects.iter().map(earliest_for).collect();
        let mut covered: BTreeMap<i64, (&Notice, BTreeSet<&str>)> = BTreeMap::new();
        for (notice, subject) in each.iter().zip(subjects).filter_map(|(notice, subject)| Some(((*notice)?, subject))) {
            covered.entry(notice.id).or_insert((notice, BTreeSet::new())).1.extend(subject.names.first());
        }
        let cover = |(notice, columns): (&Notice, BTreeSet<&str>)| Cover {
            notice: notice.id,
            columns: columns.into_iter().map(str::to_owned).collect(),
            tied: notice.change.is_some() || notice.kind.is_some(),
        };
        let all: Option<Vec<&Notice>> = each.into_iter().collect();
        let notice = all.into_iter().flatten().max_by_key(|notice| notice.received);
        let declared = match notice.map(|notice| (date - notice.received).num_days()) {
            Some(days) if days >= notice_days => Declared::InTime,
            Some(1..) => Declared::ShortNotice,
            _ => Declared::Undeclared,
        };
        Self { declared, notice, covers: covered.into_values().map(cover).collect() }
    }
}
