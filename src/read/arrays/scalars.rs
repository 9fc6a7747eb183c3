//! Arrow's UUIDs and durations, spelled as other formats write them.

use arrow::{
    array::{Array, ArrayRef, AsArray},
    datatypes::{
        DataType, DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType,
        IntervalDayTimeType, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
    },
};

use crate::profile::{hex, time::spell_duration};

/// Sixteen bytes in the usual five groups.
pub fn uuid(bytes: &[u8]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(bytes.get(group).unwrap_or_default())).join("-")
}

/// A duration, or an interval with no months, as hours, minutes and seconds.
pub fn duration(array: &ArrayRef, row: usize) -> Option<String> {
    let in_days = |days: i32| i128::from(days) * 86_400_000_000_000;
    let nanos = match array.data_type() {
        DataType::Duration(TimeUnit::Second) => {
            i128::from(array.as_primitive::<DurationSecondType>().value(row)) * 1_000_000_000
        }
        DataType::Duration(TimeUnit::Millisecond) => {
            i128::from(array.as_primitive::<DurationMillisecondType>().value(row)) * 1_000_000
        }
        DataType::Duration(TimeUnit::Microsecond) => {
            i128::from(array.as_primitive::<DurationMicrosecondType>().value(row)) * 1000
        }
        DataType::Duration(TimeUnit::Nanosecond) => array.as_primitive::<DurationNanosecondType>().value(row).into(),
        DataType::Interval(IntervalUnit::DayTime) => {
            let interval = array.as_primitive::<IntervalDayTimeType>().value(row);
            in_days(interval.days) + i128::from(interval.milliseconds) * 1_000_000
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            let interval = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            (interval.months == 0).then(|| in_days(interval.days) + i128::from(interval.nanoseconds))?
        }
        _ => return None,
    };
    Some(spell_duration(nanos))
}
