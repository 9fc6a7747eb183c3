//! The `read` table of a feed: each key overrides one guess or limit.

use chrono::{
    NaiveDate,
    format::{Item, StrftimeItems},
};
use encoding_rs::Encoding;
use serde::Deserialize;

use super::{limits, tokens::Dialect};
use crate::profile::{DateOrder, Decimal, Reading, Spelling};

#[derive(Clone, Debug, Default, Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadSettings {
    pub header: Option<bool>,
    pub skip_rows: Option<usize>,
    pub delimiter: Option<String>,
    pub encoding: Option<String>,
    pub decimal: Option<Decimal>,
    pub date_format: Option<String>,
    pub sheet: Option<String>,
    /// What a file may unpack to, however small it is. Unset, it stays out of the signatures that stores keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unpacked_mib: Option<u64>,
    /// Where the records of a JSON or XML document stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<String>,
    /// Which of a file's tables to read, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub widths: Option<Vec<usize>>,
    /// Every line below the header is a row, whatever it looks like.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plain: bool,
    #[serde(skip)]
    pub usual: UsualReading,
}

/// How the feed's earlier loads were laid out. It decides where a file with few rows or none cannot.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, serde::Serialize)]
pub struct UsualReading {
    pub headerless: bool,
    pub names: Vec<String>,
    pub records: Option<String>,
}

impl ReadSettings {
    pub fn validate(&self) -> Result<(), String> {
        self.dialect()?;
        self.text_encoding()?;
        if self.table.is_some_and(|table| !(1..=limits::TABLES).contains(&table)) {
            return Err(format!("table counts a file's tables from 1, up to {}", limits::TABLES));
        }
        if let Some(widths) = &self.widths {
            let is_width = |width: &usize| (1..=limits::ROW_BYTES).contains(width);
            if !(1..=limits::COLUMNS).contains(&widths.len()) || !widths.iter().all(is_width) {
                return Err("widths gives each column's number of characters, such as [10, 8, 30]".to_owned());
            } else if self.delimiter.is_some() {
                return Err("a file has widths or a delimiter, not both".to_owned());
            }
        }
        match &self.date_format {
            Some(format) if self.spelled_date().is_none() || !format.contains('%') => {
                Err(format!("date_format {format:?} is not a strftime pattern; write one such as \"%d/%m/%Y\""))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn dialect(&self) -> Result<Option<Dialect>, String> {
        let parse = |text: &String| match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Dialect::of(b'\t')),
            [delimiter] | [delimiter, b' '] if delimiter.is_ascii() && !b"\"\r\n".contains(delimiter) => {
                Ok(Dialect { skips_spaces: text.len() == 2, ..Dialect::of(*delimiter) })
            }
            _ => Err(format!("delimiter {text:?} is not one ASCII character, \"tab\" or \", \"")),
        };
        self.delimiter.as_ref().map(parse).transpose()
    }

    pub(super) fn text_encoding(&self) -> Result<Option<&'static Encoding>, String> {
        let parse = |label: &String| {
            let spellings = [label.clone(), label.replace('-', ""), label.replace("-sig", "")];
            let known = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
            known.ok_or_else(|| {
                format!("encoding {label:?} is unknown; try \"utf-8\", \"utf-16le\" or \"windows-1252\"")
            })
        };
        self.encoding.as_ref().map(parse).transpose()
    }

    pub fn spelling(&self) -> Spelling {
        let order = self.date_format.as_ref().and_then(|format| {
            let format = format.replace("%-", "%");
            let (day, month) = (format.find("%d").or(format.find("%e"))?, format.find("%m")?);
            Some(if day < month { DateOrder::DayFirst } else { DateOrder::MonthFirst })
        });
        Spelling { decimal: self.decimal, order }
    }

    fn spelled_date(&self) -> Option<String> {
        let items: Vec<Item<'_>> = StrftimeItems::new(self.date_format.as_ref()?).parse().ok()?;
        let moment = NaiveDate::from_ymd_opt(2026, 11, 25)?.and_hms_opt(13, 14, 15)?.and_utc();
        let mut spelled = String::new();
        moment.format_with_items(items.iter()).write_to(&mut spelled).ok()?;
        Some(spelled)
    }

    /// The date format, if it is one that the profiler would not recognise by itself.
    pub fn unusual_date_format(&self) -> Option<&str> {
        let reading: Reading = self.spelling().reading();
        let is_usual = matches!(reading.parse(self.spelled_date()?.as_bytes()), crate::profile::Parsed::Moment(_));
        self.date_format.as_deref().filter(|_| !is_usual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unset_settings_are_written_as_the_signatures_in_stores_have_them() {
        assert_eq!(
            serde_json::to_string(&ReadSettings::default()).unwrap(),
            r#"{"header":null,"skip_rows":null,"delimiter":null,"encoding":null,"decimal":null,"date_format":null,"sheet":null}"#
        );
    }
}
