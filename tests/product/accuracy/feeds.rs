//! Made-up feeds whose sizes, shares and levels differ from day to day, as those of real ones do.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};

use crate::{
    export::{Export, Random, bell, pick},
    site::date,
};

pub struct Feed {
    pub name: &'static str,
    /// The new rows of a day, before noise.
    rows: fn(u32) -> f64,
    /// The standard deviation, as a logarithm, of a day's size and of each code's share.
    noise: f64,
    amount: fn(&mut Random) -> f64,
    pub holds: Holds,
}

/// What each file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    ItsDay,
    LastDays(usize),
    AllSoFar,
    MonthSoFar,
    /// The same things every day, each with a weight that moves.
    EveryEntity,
}

pub const FEEDS: [Feed; 9] = [
    Feed { name: "steady", rows: |_| 400.0, noise: 0.05, amount: list_price, holds: Holds::ItsDay },
    Feed {
        name: "weekly",
        rows: |day| [420.0, 380.0, 360.0, 380.0, 300.0, 110.0, 70.0][day as usize % 7],
        noise: 0.15,
        amount: basket,
        holds: Holds::ItsDay,
    },
    Feed {
        name: "growing",
        rows: |day| 120.0 * 1.015_f64.powf(day.into()),
        noise: 0.1,
        amount: metered,
        holds: Holds::ItsDay,
    },
    Feed { name: "small", rows: |_| 35.0, noise: 0.2, amount: list_price, holds: Holds::ItsDay },
    Feed { name: "rolling", rows: |_| 100.0, noise: 0.1, amount: list_price, holds: Holds::LastDays(3) },
    Feed { name: "cumulative", rows: |_| 60.0, noise: 0.15, amount: basket, holds: Holds::AllSoFar },
    Feed { name: "fortnight", rows: |_| 90.0, noise: 0.1, amount: basket, holds: Holds::LastDays(14) },
    Feed { name: "month to date", rows: |_| 70.0, noise: 0.1, amount: list_price, holds: Holds::MonthSoFar },
    Feed { name: "register", rows: |_| 300.0, noise: 0.1, amount: basket, holds: Holds::EveryEntity },
];

/// A feed with the new rows of each of its days.
pub struct Life {
    days: Vec<Export>,
    holds: Holds,
}

const PLANS: [(&str, f64); 5] = [("BASIC", 46.0), ("PLUS", 27.0), ("TEAM", 15.0), ("TRIAL", 9.0), ("STAFF", 3.0)];
const DEPOTS: [(&str, f64); 4] = [("north", 50.0), ("south", 25.0), ("east", 15.0), ("west", 10.0)];

fn list_price(random: &mut Random) -> f64 {
    pick(random, "9.99 9.99 9.99 19.99 19.99 24.50 49 120").parse().unwrap()
}

fn basket(random: &mut Random) -> f64 {
    (0..random.random_range(1..4)).map(|_| list_price(random)).sum()
}

/// These amounts hardly recur and have no round endings, which makes a factor hard to see.
fn metered(random: &mut Random) -> f64 {
    (4.0 + 0.5 * bell(random)).exp()
}

impl Feed {
    pub fn life(&self, days: u32) -> Life {
        let of_day = |day| if self.holds == Holds::EveryEntity { self.entities(day) } else { self.new_rows(day) };
        Life { days: (0..days).map(of_day).collect(), holds: self.holds }
    }

    fn entities(&self, day: u32) -> Export {
        let mut random = Random::seed_from_u64(day.into());
        let mut moved =
            |kilos: f64| format!("{:.2}", kilos * (1.0 + 0.001 * f64::from(day) + 0.02 * bell(&mut random)));
        self.new_rows(0).edit("weight", |_, cell| cell.parse().map_or(String::new(), &mut moved))
    }

    /// The rows that are new on a day, in order of time.
    fn new_rows(&self, day: u32) -> Export {
        let seed = self.name.bytes().map(u32::from).sum::<u32>() * 1000 + day;
        let mut of_day = Random::seed_from_u64(u64::from(seed) << 32);
        let mut wobble = |times: f64| (times * self.noise * bell(&mut of_day)).exp();
        let rows = ((self.rows)(day) * wobble(1.0)) as usize;
        let plans = PLANS.map(|(code, share)| (code, share * wobble(1.0)));
        let depots = DEPOTS.map(|(code, share)| (code, share * wobble(1.0)));
        let (usual_weight, unweighed) = (8.0 * wobble(0.4), 0.03 * wobble(3.0));
        let busiest_second = 48_000.0 * wobble(0.1);
        let load = Export::of("id,placed_at,plan,depot,amount,weight,item,customer", seed, rows, |random, _| {
            let second = (busiest_second + 10_000.0 * bell(random)).clamp(0.0, 86_399.0) as u32;
            let weight = format!("{:.2}", usual_weight * (0.4 * bell(random)).exp());
            let item = ["red blue silver turquoise", "oak steel bamboo porcelain", "mug lamp bookcase candlestick"];
            vec![
                String::new(),
                format!("{} {:02}:{:02}:{:02}", date(day), second / 3600, second / 60 % 60, second % 60),
                plans.choose_weighted(random, |plan| plan.1).unwrap().0.to_owned(),
                depots.choose_weighted(random, |depot| depot.1).unwrap().0.to_owned(),
                format!("{:.2}", (self.amount)(random)),
                if random.random_bool(unweighed) { String::new() } else { weight },
                item.map(|words| pick(random, words)).join(" "),
                // A few customers order daily, and most seldom.
                format!("C{:04.0}", 3000_f64.powf(random.random_range(0.0..1.0))),
            ]
        });
        load.edit_rows(|rows| rows.sort()).edit("id", |row, _| format!("R{day:03}{row:04}"))
    }
}

impl Life {
    /// A day's file, with its new rows edited and the repeated ones as they were.
    pub fn file_with(&self, day: u32, edit: fn(Export) -> Export) -> Export {
        let days_repeated = match self.holds {
            Holds::ItsDay | Holds::EveryEntity => 0,
            Holds::LastDays(days) => days - 1,
            Holds::AllSoFar => usize::MAX,
            Holds::MonthSoFar => date(day)[8..].parse::<usize>().unwrap() - 1,
        };
        let day = day as usize;
        let repeated = self.days[day.saturating_sub(days_repeated)..day].iter().flat_map(|day| day.rows.clone());
        edit(self.days[day].clone()).edit_rows(|rows| drop(rows.splice(0..0, repeated)))
    }

    pub fn file(&self, day: u32) -> Export {
        self.file_with(day, |new_rows| new_rows)
    }
}
