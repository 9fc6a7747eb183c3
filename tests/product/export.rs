//! Seeded exports, and the edits that vendors make to them.

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

use crate::site::date;

pub type Random = ChaCha8Rng;

#[derive(Clone, Debug)]
pub struct Export {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// One of the words; repeat a word to make it commoner.
pub fn pick(random: &mut Random, words: &str) -> String {
    (*words.split(' ').collect::<Vec<_>>().choose(random).unwrap()).to_owned()
}

pub fn bell(random: &mut Random) -> f64 {
    (0..12).map(|_| random.random_range(-0.5..0.5)).sum()
}

impl Export {
    pub fn of(header: &str, day: u32, rows: usize, mut row: impl FnMut(&mut Random, usize) -> Vec<String>) -> Self {
        let mut random = Random::seed_from_u64(day.into());
        Self {
            header: header.split(',').map(str::to_owned).collect(),
            rows: (0..rows).map(|at| row(&mut random, at)).collect(),
        }
    }

    pub fn small(day: u32) -> Self {
        Self::sized(day, 200 + day as usize % 5)
    }

    pub fn sized(day: u32, rows: usize) -> Self {
        Self::of("id,reg_type,amount,channel", day, rows, |random, at| {
            vec![
                format!("B{day:03}{at:05}"),
                pick(random, "FULL FULL FULL DAY DAY COMP"),
                pick(random, "495.00 495.00 195.00 95.00 49.99"),
                pick(random, "web web mobile desk"),
            ]
        })
    }

    /// A registration export of 34 columns.
    pub fn registrations(day: u32) -> Self {
        let extras: Vec<String> = (1..=22).map(|n| format!("q{n}")).collect();
        let header = format!(
            "badge_id,created_at,first_name,email,reg_type,amount,channel,company,age,promo,zip,notes,{}",
            extras.join(",")
        );
        let rows = 600 + day as usize * 7 % 40;
        Self::of(&header, day, rows, |random, at| {
            let second = (50_000.0 + 9000.0 * bell(random)).clamp(0.0, 86_399.0) as u32;
            let mut row = vec![
                format!("B{day:03}{at:05}"),
                format!("{} {:02}:{:02}:{:02}", date(day), second / 3600, second / 60 % 60, second % 60),
                pick(random, "Zebulon Quillon Ysolde Thaddeus Ximena"),
                format!("person{}@example.com", random.random_range(0..99_999)),
                if random.random_bool(0.04) {
                    "COMP".to_owned()
                } else {
                    pick(random, "FULL FULL FULL DAY DAY STUDENT")
                },
                pick(random, "495.00 495.00 495.00 195.00 195.00 95.00 1295.00"),
                pick(random, "web web web mobile mobile desk"),
                format!("Company number {}", random.random_range(0..3000)),
                format!("{:.0}", 42.0 + 8.0 * bell(random)),
                pick(random, "   EARLY"),
                format!("0{}", random.random_range(1000..9999)),
                if random.random_bool(0.1) {
                    format!("please call the desk about booth {}", random.random_range(0..9999))
                } else {
                    String::new()
                },
            ];
            row.extend((0..22).map(|question| pick(random, ["yes no no", "1 2 3 4 5", "A B B C D E"][question % 3])));
            row
        })
    }

    pub fn at(&self, column: &str) -> usize {
        self.header.iter().position(|name| name == column).unwrap()
    }

    /// `change` is given the row's number and the cell.
    pub fn edit(mut self, column: &str, mut change: impl FnMut(usize, &str) -> String) -> Self {
        let at = self.at(column);
        self.rows.iter_mut().enumerate().for_each(|(number, row)| row[at] = change(number, &row[at]));
        self
    }

    pub fn recode(self, column: &str, old: &str, new: &str) -> Self {
        self.edit(column, |_, cell| if cell == old { new } else { cell }.to_owned())
    }

    pub fn rescale(self, column: &str, factor: f64, offset: f64) -> Self {
        self.edit(column, |_, cell| format!("{:.2}", cell.parse::<f64>().unwrap() * factor + offset))
    }

    pub fn set_every(self, column: &str, nth: usize, value: &str) -> Self {
        self.edit(column, |number, cell| if number % nth == 0 { value } else { cell }.to_owned())
    }

    pub fn rename(mut self, old: &str, new: &str) -> Self {
        let at = self.at(old);
        new.clone_into(&mut self.header[at]);
        self
    }

    pub fn with(mut self, column: &str, value: &str) -> Self {
        self.header.push(column.to_owned());
        self.rows.iter_mut().for_each(|row| row.push(value.to_owned()));
        self
    }

    pub fn without(mut self, column: &str) -> Self {
        let at = self.at(column);
        self.rows.iter_mut().chain([&mut self.header]).for_each(|row| drop(row.remove(at)));
        self
    }

    pub fn swap(mut self, a: &str, b: &str) -> Self {
        let (a, b) = (self.at(a), self.at(b));
        self.rows.iter_mut().for_each(|row| row.swap(a, b));
        self
    }

    pub fn edit_rows(mut self, change: impl FnOnce(&mut Vec<Vec<String>>)) -> Self {
        change(&mut self.rows);
        self
    }

    pub fn csv(&self) -> Vec<u8> {
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        [&self.header].into_iter().chain(&self.rows).for_each(|row| writer.write_record(row).unwrap());
        writer.into_inner().unwrap()
    }
}
