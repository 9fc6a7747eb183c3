//! One small table, and the pieces from which the tests print it in many ways.

use serde_json::{Value, json};

pub const NAMES: [&str; 5] = ["doc", "posted", "site name", "units", "net"];

pub struct Ledger(pub Vec<[String; 5]>);

pub fn money(cents: i64) -> String {
    format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100)
}

impl Ledger {
    pub fn of(rows: usize) -> Self {
        Self::on(0, rows)
    }

    pub fn on(day: u32, rows: usize) -> Self {
        let row = |at: usize| {
            let n = at + day as usize * 1009;
            let site = ["Bad Ems", "Kiel", "São Paulo", "Ulm", "La Paz"][n * 7 % 5];
            let cents = (n * 48_271 % 130_003) as i64 - 20_000;
            [
                format!("K{}", 500_000 + n),
                crate::site::date(day),
                site.to_owned(),
                (n * 13 % 120 + 1).to_string(),
                money(cents),
            ]
        };
        Self((0..rows).map(row).collect())
    }

    pub fn cents(&self) -> i64 {
        self.0.iter().map(|row| row[4].replace('.', "").parse::<i64>().unwrap()).sum()
    }

    pub fn total(&self) -> String {
        money(self.cents())
    }

    /// The rows as `line` prints each.
    pub fn rows(&self, line: impl Fn([&str; 5]) -> String) -> String {
        self.0.iter().map(|row| line(row.each_ref().map(String::as_str)) + "\n").collect()
    }

    pub fn table(&self, line: impl Fn([&str; 5]) -> String) -> String {
        line(NAMES) + "\n" + &self.rows(line)
    }

    pub fn csv(&self) -> String {
        self.table(commas)
    }

    /// Pages of five rows, each as `page` prints it from its number and its rows.
    pub fn pages(&self, page: impl Fn(usize, &Self) -> String) -> String {
        self.0.chunks(5).enumerate().map(|(at, rows)| page(at + 1, &Self(rows.to_vec()))).collect()
    }

    pub fn json(&self) -> String {
        let record = |[doc, posted, site, units, net]: [&str; 5]| {
            format!(r#"{{"doc":"{doc}","posted":"{posted}","site name":"{site}","units":{units},"net":{net}}},"#)
        };
        format!("[{}]", self.rows(record).replace('\n', "").trim_end_matches(','))
    }

    /// XML names have no spaces, so the third column is a named field.
    pub fn xml(&self, row: &str) -> String {
        self.rows(|[doc, posted, site, units, net]| {
            format!(r#"<{row} doc="{doc}"><posted>{posted}</posted><field name="site name">{site}</field><units>{units}</units><net>{net}</net></{row}>"#)
        })
    }
}

pub fn commas(cells: [&str; 5]) -> String {
    cells.join(",")
}

pub fn bars(cells: [&str; 5]) -> String {
    cells.join("|")
}

/// Text to the left and numbers to the right.
pub fn padded([doc, posted, site, units, net]: [&str; 5], between: &str) -> String {
    [format!("{doc:8}"), format!("{posted:10}"), format!("{site:12}"), format!("{units:>5}"), format!("{net:>10}")]
        .join(between)
}

pub fn ruler(dash: &str, between: &str) -> String {
    [8, 10, 12, 5, 10].map(|width| dash.repeat(width)).join(between)
}

/// All of a profile that must not depend on how the table was printed.
pub fn gist(profile: &Value) -> Value {
    json!([profile["rows"], profile["malformed_rows"], profile["shape_hash"], profile["columns"]])
}
