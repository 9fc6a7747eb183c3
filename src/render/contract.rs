//! The differences between two versions of a contract, for the terminal.

use super::terminal::{Table, Tone};
use crate::contract::diff::{Comparison, Grade};

pub fn comparison(comparison: &Comparison) -> String {
    let mut table = Table::new(&["grade", "table", "column", "difference"]);
    for difference in &comparison.differences {
        let [name, column] = [&difference.table, &difference.column].map(|name| name.clone().unwrap_or_default());
        let tone = [Tone::Plain, Tone::Plain, Tone::Wary, Tone::Bad][difference.grade as usize];
        table.row([difference.grade.to_string(), name, column, difference.message.clone()]).tone(0, tone);
    }
    let Comparison { old_version, new_version, required_bump, actual_bump, sufficient, .. } = comparison;
    let [backward, forward, full] =
        [comparison.backward, comparison.forward, comparison.full].map(|holds| if holds { "yes" } else { "no" });
    let bump =
        format!("Version {old_version} to {new_version}: the bump is {actual_bump}, and {required_bump} is needed.");
    let differences = if *required_bump == Grade::None { "No differences.\n".to_owned() } else { table.to_string() };
    format!(
        "{differences}\nCompatible: backward {backward}, forward {forward}, full {full}.\n{}\n",
        if *sufficient { Tone::Good } else { Tone::Bad }.on(&bump)
    )
}
