//! Seeded, plainly synthetic loads, with faults applied to the text as a vendor's exporter would.

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

use crate::sketch;

#[derive(Clone, Copy)]
pub enum Cells {
    Counter(&'static str),
    Time,
    Person,
    Email,
    /// Codes with their weights.
    Code(&'static [(&'static str, u32)]),
    /// A price for each code of the column at that position.
    PriceOf(usize, &'static [f64]),
    /// Heavy-tailed, around that median.
    Spend(f64),
    TaxOn(usize),
    Sum(usize, usize),
    Number(u32, u32),
    /// One value after another, each from that day of a show on.
    Stage(&'static [(&'static str, u32)]),
    /// A price for each code of the first column at those positions, and each of the second.
    PriceOfBoth(usize, usize, &'static [&'static [f64]]),
    /// The same on every row, and new each day.
    Batch(&'static str),
}

/// What each of a feed's files holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    ItsDay,
    AllSoFar,
    LastDays(u32),
    /// All rows so far of the show that is on sale. Each show is an instance.
    ItsShowSoFar,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Add(&'static str),
    Drop(&'static str),
    Rename(&'static str, &'static str),
    /// Appends a unit to each number.
    Retype(&'static str, &'static str),
    Recode(&'static str, &'static str, &'static str),
    Net(&'static str, f64, f64),
    /// A failed cast blanks the column where another has a value.
    Blank(&'static str, &'static str, &'static str),
    Shift(&'static str, i64),
    /// Minor units where another column has a value.
    Cents(&'static str, &'static str, &'static str),
    /// A rolling file covers this many days.
    Window(u32),
    Resend,
    Cut,
}

pub struct DemoFeed {
    pub name: &'static str,
    pub vendor: &'static str,
    /// On a working day; where files repeat rows, the new ones.
    pub rows: u32,
    pub holds: Holds,
    pub columns: &'static [(&'static str, Cells)],
    pub faults: &'static [(u32, u32, Fault)],
}

/// The first show lasts for January, which is approved, and each later one for a month too.
pub fn show_of(date: NaiveDate) -> String {
    format!("show{:02}", date.month())
}

const TIME_FORMAT: &str = "%Y-%m-%d %H:%M:%S";

fn bell(random: &mut ChaCha8Rng) -> f64 {
    (0..4).map(|_| random.random_range(-0.866..0.866)).sum()
}

impl DemoFeed {
    fn fresh_rows(&self, date: NaiveDate) -> Vec<Vec<String>> {
        let mut random = ChaCha8Rng::seed_from_u64(sketch::hash(format!("{} {date}", self.name).as_bytes()));
        let by_weekday = [1.0, 1.05, 1.05, 1.0, 0.9, 0.55, 0.45][date.weekday().num_days_from_monday() as usize];
        let growth = 1.0 + f64::from(date.ordinal()) / 1500.0;
        let rows = (f64::from(self.rows) * by_weekday * growth * (1.0 + 0.03 * bell(&mut random))) as u32;
        let mut seconds: Vec<i64> = (0..rows).map(|_| (48_000.0 + 9000.0 * bell(&mut random)) as i64).collect();
        seconds.sort_unstable();
        let row = |(number, seconds): (u32, i64)| {
            let (mut cells, mut choices): (Vec<String>, Vec<usize>) = (Vec::new(), Vec::new());
            for &(_, kind) in self.columns {
                let amount = |at: usize| cells[at].parse().unwrap_or(0.0);
                let mut choice = 0;
                let cell = match kind {
                    Cells::Counter(prefix) => format!("{prefix}{:03}{number:04}", date.ordinal()),
                    Cells::Time => {
                        (NaiveDateTime::from(date) + TimeDelta::seconds(seconds)).format(TIME_FORMAT).to_string()
                    }
                    Cells::Person => format!("Sample Person {}", random.random_range(1000..99_999)),
                    Cells::Email => format!("person{}@example.com", random.random_range(1000..99_999)),
                    Cells::Code(codes) => {
                        let mut ticket = random.random_range(0..codes.iter().map(|code| code.1).sum());
                        choice = codes
                            .iter()
                            .position(|code| ticket.checked_sub(code.1).map(|rest| ticket = rest).is_none())
                            .unwrap_or(0);
                        codes[choice].0.to_owned()
                    }
                    Cells::PriceOf(at, prices) => format!("{:.2}", prices[choices[at]]),
                    Cells::PriceOfBoth(a, b, prices) => format!("{:.2}", prices[choices[a]][choices[b]]),
                    Cells::Stage(stages) => {
                        choice = stages.iter().rposition(|stage| stage.1 <= date.day()).unwrap_or(0);
                        stages[choice].0.to_owned()
                    }
                    Cells::Batch(prefix) => format!("{prefix}{}", date.format("%y%m%d")),
                    Cells::Spend(median) => format!("{:.2}", median * (0.8 * bell(&mut random)).exp()),
                    Cells::TaxOn(at) => format!("{:.2}", 0.2 * amount(at)),
                    Cells::Sum(a, b) => format!("{:.2}", amount(a) + amount(b)),
                    Cells::Number(low, high) => {
                        random.random_range(low..=high).min(random.random_range(low..=high)).to_string()
                    }
                };
                cells.push(cell);
                choices.push(choice);
            }
            cells
        };
        (1..).zip(seconds).map(row).collect()
    }

    /// The day's file. `earlier` holds a cumulative feed's rows so far.
    pub fn load(&self, date: NaiveDate, earlier: &mut Vec<Vec<String>>) -> String {
        let faults = || {
            self.faults
                .iter()
                .filter(|&&(first, days, _)| (first..first + days).contains(&date.ordinal()))
                .map(|fault| fault.2)
        };
        let mut rows = self.fresh_rows(if faults().any(|fault| matches!(fault, Fault::Resend)) {
            date - TimeDelta::days(7)
        } else {
            date
        });
        match self.holds {
            Holds::ItsDay => {}
            Holds::LastDays(days) => {
                let window = faults().find_map(|fault| if let Fault::Window(days) = fault { Some(days) } else { None });
                let before = (1..window.unwrap_or(days))
                    .rev()
                    .flat_map(|age| self.fresh_rows(date - TimeDelta::days(age.into())));
                rows.splice(0..0, before);
            }
            Holds::AllSoFar | Holds::ItsShowSoFar => {
                if self.holds == Holds::ItsShowSoFar && date.day() == 1 {
                    earlier.clear();
                }
                earlier.append(&mut rows);
                rows.clone_from(earlier);
            }
        }
        let mut header: Vec<&str> = self.columns.iter().map(|column| column.0).collect();
        for fault in faults() {
            let at = |name: &str| header.iter().position(|known| *known == name).unwrap_or(0);
            let mut rewrite =
                |at: usize, new: &dyn Fn(&[String]) -> String| rows.iter_mut().for_each(|row| row[at] = new(row));
            match fault {
                Fault::Add(name) => {
                    let pick = |row: &[String]| {
                        ["a", "b", "c"]
                            .choose(&mut ChaCha8Rng::seed_from_u64(sketch::hash((row[0].clone() + name).as_bytes())))
                            .copied()
                    };
                    rows.iter_mut()
                        .for_each(|row| row.push(format!("{}_{}", &name[..3], pick(row).unwrap_or_default())));
                    header.push(name);
                }
                Fault::Drop(name) => {
                    let at = at(name);
                    rows.iter_mut().for_each(|row| drop(row.remove(at)));
                    header.remove(at);
                }
                Fault::Rename(old, new) => header.iter_mut().filter(|name| **name == old).for_each(|name| *name = new),
                Fault::Retype(name, unit) => rewrite(at(name), &|row| row[at(name)].clone() + unit),
                Fault::Recode(name, old, new) => rewrite(at(name), &|row| row[at(name)].replace(old, new)),
                Fault::Net(name, factor, offset) => {
                    rewrite(at(name), &|row| format!("{:.2}", row[at(name)].parse().unwrap_or(0.0) * factor + offset))
                }
                Fault::Blank(name, by, value) => {
                    rewrite(at(name), &|row| if row[at(by)] == value { String::new() } else { row[at(name)].clone() })
                }
                Fault::Shift(name, hours) => rewrite(at(name), &|row| {
                    (NaiveDateTime::parse_from_str(&row[at(name)], TIME_FORMAT).unwrap_or_default()
                        + TimeDelta::hours(hours))
                    .format(TIME_FORMAT)
                    .to_string()
                }),
                Fault::Cents(name, by, value) => rewrite(at(name), &|row| match row[at(name)].parse::<f64>() {
                    Ok(amount) if row[at(by)] == value => format!("{:.2}", amount * 100.0),
                    _ => row[at(name)].clone(),
                }),
                Fault::Window(_) => {}
                Fault::Cut => rows.truncate(rows.len() / 2),
                Fault::Resend => rows.reverse(),
            }
        }
        [header.join(",")].into_iter().chain(rows.iter().map(|row| row.join(","))).map(|line| line + "\n").collect()
    }
}
