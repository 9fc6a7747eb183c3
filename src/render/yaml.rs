//! YAML, for the contracts that are drafted.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, FlowSeq};

pub fn document(value: &Value) -> String {
    let options = serde_saphyr::ser_options! { compact_list_indent: false };
    serde_saphyr::to_string_with_options(&Styled(value), options).expect("YAML can hold every JSON value")
}

/// Puts every string in quotes, so that no reader takes `NO` or `007` for anything else, and a list
/// of codes on one line.
struct Styled<'a>(&'a Value);

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) => DoubleQuoted(text).serialize(serializer),
            Value::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, Styled(value)))),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                serializer.collect_seq(items.iter().map(Styled))
            }
            Value::Array(items) => FlowSeq(items.iter().map(Styled).collect::<Vec<_>>()).serialize(serializer),
            scalar => scalar.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_are_blocks_and_codes_are_one_line() {
        let contract =
            json!({"schema": [{"name": "NO", "required": true, "arguments": {"validValues": ["012", "on"]}}]});
        let lines = [
            "schema:",
            "  - name: \"NO\"",
            "    required: true",
            "    arguments:",
            "      validValues: [\"012\", \"on\"]",
        ];
        assert_eq!(document(&contract), lines.join("\n") + "\n");
    }

    #[test]
    fn strings_are_read_back_as_the_same_strings() {
        for text in ["1e3", "2024-01-01", "~", "", " a: #b ", "two\nlines\r\n", "\"\\'", "\0\u{85}\u{2028}\u{feff}"] {
            let value = json!({"name": text, "codes": [text, text]});
            assert_eq!(serde_saphyr::from_str::<Value>(&document(&value)).unwrap(), value, "{text:?}");
        }
    }
}
