//! A feed of orders as it should be, and each thing that a vendor does to it that can be undone.

use std::ops::Range;

use chrono::{NaiveDateTime, TimeDelta};
use rand::RngExt;

use crate::{
    export::{Export, bell, pick},
    site::{FEED, Site, date},
};

pub const APPROVED: u32 = 21;
pub const BAD_DAYS: Range<u32> = 21..24;
/// The last day is sound again, and so must be left alone.
pub const DAYS: Range<u32> = 19..25;

pub fn orders(day: u32) -> Export {
    let header = "id,ordered_at,product,amount,currency,channel,ships_on,zip,origin,gate,seats,email,remark";
    Export::of(header, day, 300 + day as usize % 7, |random, at| {
        let second = (50_000.0 + 7000.0 * bell(random)).clamp(0.0, 86_399.0) as u32;
        let product = pick(random, "FULL FULL FULL FULL DAY DAY STUDENT VIP COMP");
        let prices =
            [("FULL", "495.00"), ("DAY", "195.03"), ("STUDENT", "49.99"), ("VIP", "1295.17"), ("COMP", "0.00")];
        vec![
            format!("B{day:03}{at:05}"),
            format!("{} {:02}:{:02}:{:02}", date(day), second / 3600, second / 60 % 60, second % 60),
            product.clone(),
            prices.iter().find(|price| price.0 == product).unwrap().1.to_owned(),
            pick(random, "GBP GBP EUR"),
            pick(random, "web web web web web mobile mobile o'desk"),
            date(day + random.random_range(1..30)),
            format!("0{}", random.random_range(1000..9999)),
            pick(random, "north south east"),
            pick(random, "G1 G2 G3 G4"),
            pick(random, "1 1 1 2 3"),
            format!("person{}@example.com", random.random_range(0..99_999)),
            ["", "", "a, b", "say \"hi\"", "=1+1", "two\nlines"][random.random_range(0..6)].to_owned(),
        ]
    })
}

/// Changes one column on the rows that have a value in another.
pub fn within(export: Export, (by, value): (&str, &str), column: &str, change: impl Fn(f64) -> f64) -> Export {
    let (by, at) = (export.at(by), export.at(column));
    export.edit_rows(|rows| {
        for row in rows.iter_mut().filter(|row| row[by] == value) {
            row[at] = format!("{:.2}", change(row[at].parse().unwrap()));
        }
    })
}

pub fn net_of_fee(export: Export) -> Export {
    export.edit("amount", |_, cell| match cell.parse::<f64>().unwrap() {
        0.0 => cell.to_owned(),
        gross => format!("{:.2}", gross * 0.971 - 0.3),
    })
}

pub fn in_cents(export: Export) -> Export {
    export.edit("amount", |_, cell| format!("{:.0}", cell.parse::<f64>().unwrap() * 100.0))
}

pub fn later(export: Export, hours: i64) -> Export {
    let moved = |cell: &str| NaiveDateTime::parse_from_str(cell, "%F %T").unwrap() + TimeDelta::hours(hours);
    export.edit("ordered_at", |_, cell| moved(cell).to_string())
}

fn reordered(mut export: Export) -> Export {
    export.rows.iter_mut().chain([&mut export.header]).for_each(|row| row[2..7].rotate_left(2));
    export
}

pub type Fault = fn(Export) -> Export;

pub struct Case {
    pub name: &'static str,
    pub kind: &'static str,
    pub fault: Fault,
}

const fn case(name: &'static str, kind: &'static str, fault: Fault) -> Case {
    Case { name, kind, fault }
}

pub const CASES: [Case; 16] = [
    case("rename", "column_renamed", |export| export.rename("channel", "sales \"channel\"")),
    case("reorder", "columns_reordered", reordered),
    case("recodes", "category_recoded", |export| {
        export.recode("channel", "o'desk", "front\\desk's").recode("channel", "mobile", "app")
    }),
    case("codes swapped", "categories_swapped", |export| {
        export.recode("channel", "web", "?").recode("channel", "o'desk", "web").recode("channel", "?", "o'desk")
    }),
    case("columns swapped", "columns_swapped", |export| export.swap("origin", "gate")),
    case("fee", "scale_changed", net_of_fee),
    case("tax taken off", "scale_changed", |export| export.rescale("amount", 1.0 / 1.2, 0.0)),
    case("cents", "scale_changed", |export| {
        export.edit("amount", |_, cell| if cell == "0.00" { cell.to_owned() } else { cell.replace('.', "") })
    }),
    case("one currency", "scale_changed", |export| {
        within(export, ("currency", "EUR"), "amount", |amount| amount * 100.0)
    }),
    case("one channel", "scale_changed", |export| {
        within(export, ("channel", "mobile"), "amount", |amount| amount * 0.8)
    }),
    case("time", "time_shifted", |export| later(export, 5)),
    case("dates", "format_changed", |export| {
        export.edit("ships_on", |_, cell| format!("{}/{}/{}", &cell[8..], &cell[5..7], &cell[..4]))
    }),
    case("times", "format_changed", |export| export.edit("ordered_at", |_, cell| cell.replace(' ', "T") + "Z")),
    case("decimal comma", "format_changed", |export| export.edit("amount", |_, cell| cell.replace('.', ","))),
    case("currency sign", "format_changed", |export| export.edit("amount", |_, cell| format!("${cell}"))),
    case("zeros", "type_changed", |export| export.edit("zip", |_, cell| cell[1..].to_owned())),
];

impl Case {
    pub fn delivered(&self, day: u32) -> Export {
        if BAD_DAYS.contains(&day) { (self.fault)(orders(day)) } else { orders(day) }
    }

    /// A site that has lived through it, and the id of its one change.
    pub fn site(&self) -> (Site, i64) {
        let site = Site::approved(FEED, APPROVED, orders);
        (APPROVED..DAYS.end).for_each(|day| site.deliver(day, &self.delivered(day)));
        site.pass(DAYS.end - 1);
        let mut changes = site.changes();
        changes.retain(|change| change["class"] != "observation");
        let kinds: Vec<_> = changes.iter().map(|change| &change["kind"]).collect();
        assert_eq!(kinds, [self.kind], "{}: {changes:?}", self.name);
        (site, changes[0]["id"].as_i64().unwrap())
    }

    /// The date and the id of each row that is not as it should be.
    pub fn affected(&self) -> Vec<[String; 2]> {
        let of_day = |day: u32| {
            let (truth, delivered) = (orders(day), self.delivered(day));
            let is_other_header = truth.header != delivered.header;
            let pairs = truth.rows.into_iter().zip(delivered.rows).filter(move |(a, b)| is_other_header || a != b);
            pairs.map(move |(row, _)| [date(day), row[0].clone()])
        };
        BAD_DAYS.flat_map(of_day).collect()
    }
}

pub fn table(csv: &str) -> Export {
    let mut lines = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes()).into_records();
    let cells = |line: csv::Result<csv::StringRecord>| line.unwrap().iter().map(str::to_owned).collect();
    Export { header: cells(lines.next().unwrap()), rows: lines.map(cells).collect() }
}
