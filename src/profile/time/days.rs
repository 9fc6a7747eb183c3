//! Counting the days from 1970 to a date, for every date in a load.

use std::{ops::Range, sync::LazyLock};

use chrono::NaiveDate;

/// Nearly all dates lie in these years, and their table is small enough to stay in the cache.
const USUAL_YEARS: Range<u32> = 1900..2100;

/// The first day of each month of the usual years.
static MONTH_STARTS: LazyLock<Vec<i32>> = LazyLock::new(|| {
    USUAL_YEARS.flat_map(|year| (1..=12).filter_map(move |month| by_calendar(year, month, 1))).collect()
});

fn by_calendar(year: u32, month: u32, day: u32) -> Option<i32> {
    Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days())
}

/// `None` where there is no such date. Looking the month up saves two calls into chrono for each cell.
#[inline(always)]
pub fn since_1970(year: u32, month: u32, day: u32) -> Option<i64> {
    if USUAL_YEARS.contains(&year)
        && (1..=12).contains(&month)
        && let [start, next, ..] = MONTH_STARTS[((year - USUAL_YEARS.start) * 12 + month - 1) as usize..]
    {
        return (1..=next.abs_diff(start)).contains(&day).then(|| i64::from(start) + i64::from(day) - 1);
    }
    by_calendar(year, month, day).map(i64::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_agrees_with_the_calendar() {
        for year in USUAL_YEARS.start - 1..=USUAL_YEARS.end {
            for (month, day) in (0..=13).flat_map(|month| (0..=32).map(move |day| (month, day))) {
                let expected = by_calendar(year, month, day).map(i64::from);
                assert_eq!(since_1970(year, month, day), expected, "{year}-{month}-{day}");
            }
        }
    }
}
