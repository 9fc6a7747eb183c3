//! YAML, for the contracts that are drafted.

use serde_json::Value;

pub fn document(value: &Value) -> String {
    let mut yaml = String::new();
    write_yaml(value, 0, &mut yaml);
    format!("{}\n", yaml.trim())
}

/// Every string goes in JSON's quotes, which YAML reads, so that no reader takes `NO` or `007` for anything else.
fn write_yaml(value: &Value, indent: usize, yaml: &mut String) {
    let margin = format!("\n{}", " ".repeat(indent));
    match value {
        Value::Object(members) => {
            for (position, (key, member)) in members.iter().enumerate() {
                let follows_dash = position == 0 && yaml.ends_with('-');
                *yaml += &format!("{}{key}:", if follows_dash { " " } else { &margin });
                write_yaml(member, indent + 2, yaml);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for item in items {
                *yaml += &format!("{margin}-");
                write_yaml(item, indent + 2, yaml);
            }
        }
        scalar => {
            let is_unprintable =
                |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
            yaml.push(' ');
            yaml.extend(
                scalar
                    .to_string()
                    .chars()
                    .map(|c| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }),
            );
        }
    }
}
