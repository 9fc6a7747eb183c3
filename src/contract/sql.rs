//! A table's rules as CHECK constraints.

use super::{Logical, Rule, Table, Test};
use crate::model::wording::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Postgres,
    Delta,
}

impl Engine {
    fn name(self, name: &str) -> String {
        match self {
            Self::Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
            Self::Delta => format!("`{}`", name.replace('`', "``")),
        }
    }

    /// An escape string means the same whatever `standard_conforming_strings` is.
    fn text(self, text: &str) -> String {
        let escaped = text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\0', "");
        match self {
            Self::Postgres => format!("{}'{}'", if escaped == text { "" } else { "E" }, escaped.replace('\'', "''")),
            Self::Delta => format!("'{}'", escaped.replace('\'', "\\'").replace('$', "\\u0024")),
        }
    }

    fn condition(self, rule: &Rule) -> Option<String> {
        let column = self.name(rule.column.as_ref().filter(|_| rule.is_of_each_row())?);
        let is_numeric = matches!(rule.cell_type.logical, Some(Logical::Number | Logical::Integer));
        let literal = |text: &str| {
            text.parse::<f64>()
                .ok()
                .filter(|n| is_numeric && n.is_finite())
                .map_or_else(|| self.text(text), |_| text.to_owned())
        };
        let set = |values: &std::collections::BTreeSet<String>| {
            values.iter().map(|text| literal(text)).collect::<Vec<_>>().join(", ")
        };
        let condition = match &rule.test {
            Test::Required => return Some(format!("{column} IS NOT NULL")),
            Test::Missing(missing) if missing.is_empty() => return Some(format!("{column} IS NOT NULL")),
            Test::Missing(missing) => {
                return Some(format!("{column} IS NOT NULL AND {column} NOT IN ({})", set(missing)));
            }
            Test::Minimum(bound) => {
                format!("{column} {} {}", if bound.is_exclusive { ">" } else { ">=" }, literal(&bound.spelled))
            }
            Test::Maximum(bound) => {
                format!("{column} {} {}", if bound.is_exclusive { "<" } else { "<=" }, literal(&bound.spelled))
            }
            Test::MinLength(least) => format!("char_length({column}) >= {least}"),
            Test::MaxLength(most) => format!("char_length({column}) <= {most}"),
            Test::Pattern(pattern) => format!(
                "{column} {} {}",
                if self == Self::Postgres { "~" } else { "RLIKE" },
                self.text(&pattern.source)
            ),
            Test::OneOf(valid) if !valid.is_empty() => format!("{column} IN ({})", set(valid)),
            _ => return None,
        };
        // Delta Lake refuses a row for which the condition is null, and PostgreSQL lets it in.
        Some(if self == Self::Delta { format!("{column} IS NULL OR {condition}") } else { condition })
    }

    pub fn constraints(self, table: &Table) -> String {
        let mut statements = String::new();
        for (number, rule) in (1..).zip(table.rules.iter().filter(|rule| rule.test != Test::Type)) {
            let about = format!("{} {}", rule.column.as_deref().unwrap_or(&table.name), rule.name);
            let plain: String = about
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' })
                .take(48)
                .collect();
            statements += &match self.condition(rule) {
                Some(condition) => format!(
                    "ALTER TABLE {} ADD CONSTRAINT c{number}_{plain} CHECK ({condition});\n",
                    self.name(&table.name)
                ),
                None => format!("-- No CHECK can say this: {}\n", printable(&about).replace('$', "")),
            };
        }
        statements
    }
}
