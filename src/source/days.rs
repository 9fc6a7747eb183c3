//! The days for which a query that takes the date is run.

use chrono::Days;

use crate::{model::Stamp, source::Search};

/// A day that was missed or failed is asked for this long. Further back, a table may have dropped its rows,
/// and the day would be recorded as empty.
const DAYS_CAUGHT_UP: Days = Days::new(31);

/// The finished days since an instance's first load. One that has none starts with yesterday, since the days
/// before it existed would be recorded as empty too.
pub fn to_ask_for(instance: &str, search: &Search<'_>) -> Vec<Stamp> {
    let today = search.today.date();
    let before = |days| today.checked_sub_days(days).unwrap_or(today);
    let yesterday = before(Days::new(1));
    let first = search.recorded_from.map_or(yesterday, |earliest| {
        let mut days = earliest.date().iter_days().take_while(|&day| day <= today);
        let was_asked_for = |day: Stamp| !(search.is_wanted)(instance, day) || (search.has_failed)(instance, day);
        days.find(|&day| was_asked_for(day.into())).unwrap_or(yesterday.max(earliest.date()))
    });
    first.max(before(DAYS_CAUGHT_UP)).iter_days().take_while(|&day| day < today).map(Stamp::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The days without a load that are asked for on 10 March, of an instance with loads on `recorded`.
    fn asked(feed_from: Option<&str>, recorded: &[&str]) -> Vec<String> {
        let is_wanted = |_: &str, day: Stamp| !recorded.contains(&day.to_string().as_str());
        let search = Search {
            now: chrono::DateTime::UNIX_EPOCH,
            recorded_to: None,
            zone: chrono_tz::UTC,
            today: "2026-03-10".parse().unwrap(),
            recorded_from: feed_from.map(|day| day.parse().unwrap()),
            instances: &[],
            is_wanted: &is_wanted,
            has_failed: &|_, _| false,
            listings: &Default::default(),
        };
        to_ask_for("", &search).into_iter().filter(|&day| is_wanted("", day)).map(|day| day.to_string()).collect()
    }

    #[test]
    fn a_gap_is_asked_for_and_the_time_before_the_first_load_is_not() {
        assert_eq!(asked(None, &[]), ["2026-03-09"]);
        assert_eq!(asked(Some("2026-03-01"), &[]), ["2026-03-09"]);
        assert_eq!(asked(Some("2026-03-01"), &["2026-03-06", "2026-03-08"]), ["2026-03-07", "2026-03-09"]);
        assert_eq!(asked(Some("2026-03-10"), &["2026-03-10"]), [""; 0]);
        assert_eq!(asked(Some("2020-01-01"), &["2020-01-01"]).len(), 31);
    }
}
