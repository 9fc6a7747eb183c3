//! The differences between versions of a contract, for the terminal.

use super::terminal::{Table, Tone};
use crate::contract::{
    diff::{Comparison, Grade},
    evolution::Evolution,
};

fn compatibility(comparison: &Comparison) -> String {
    let [backward, forward, full] =
        [comparison.backward, comparison.forward, comparison.full].map(|holds| if holds { "yes" } else { "no" });
    format!("backward {backward}, forward {forward}, full {full}")
}

fn comparison(comparison: &Comparison) -> String {
    let mut table = Table::new(&["grade", "table", "column", "difference"]);
    for difference in &comparison.differences {
        let [name, column] = [&difference.table, &difference.column].map(|name| name.clone().unwrap_or_default());
        let tone = [Tone::Plain, Tone::Plain, Tone::Wary, Tone::Bad][difference.grade as usize];
        table.row([difference.grade.to_string(), name, column, difference.message.clone()]).tone(0, tone);
    }
    let Comparison { old_version, new_version, required_bump, actual_bump, sufficient, .. } = comparison;
    let bump =
        format!("Version {old_version} to {new_version}: the bump is {actual_bump}, and {required_bump} is needed.");
    let differences = if *required_bump == Grade::None { "No differences.\n".to_owned() } else { table.to_string() };
    format!(
        "{differences}\nCompatible: {}.\n{}\n",
        compatibility(comparison),
        if *sufficient { Tone::Good } else { Tone::Bad }.on(&bump)
    )
}

pub fn evolution(Evolution { overall, comparisons, safe_path }: &Evolution) -> String {
    let mut parts: Vec<String> = comparisons.iter().map(comparison).collect();
    if comparisons.len() > 1 {
        for (part, comparison) in parts.iter_mut().zip(comparisons) {
            *part = format!("{}\n{part}", Tone::Strong.on(&format!("Against version {}", comparison.old_version)));
        }
        let verdict = format!("With all {} earlier versions: {}.", comparisons.len(), compatibility(overall));
        parts.push(Tone::Strong.on(&verdict) + "\n");
    }
    if !safe_path.is_empty() {
        let steps = (1..).zip(safe_path).map(|(number, step)| format!("  {number}. {}\n", Tone::Plain.on(step)));
        parts.push(format!("The safe path for a major change:\n{}", steps.collect::<String>()));
    }
    parts.join("\n")
}

/// A document that is known to be sound.
pub fn as_json(yaml: &str) -> serde_json::Value {
    serde_saphyr::from_str(yaml).unwrap_or_default()
}
