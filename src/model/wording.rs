//! Numbers and values as a sentence spells them.

use std::borrow::Cow;

/// `1,204`.
pub fn count(n: u64) -> String {
    let digits = n.to_string();
    let mut grouped = String::new();
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `18,240.55`, for a sum that is not negative.
pub fn amount(sum: f64) -> String {
    let text = format!("{sum:.2}");
    match text.split_once('.').and_then(|(whole, cents)| Some((whole.parse().ok()?, cents))) {
        Some((whole, cents)) => format!("{}.{cents}", count(whole)),
        None => number(sum),
    }
}

/// `1 load`, `28 loads`.
pub fn counted(n: impl TryInto<u64>, noun: &str) -> String {
    let n = n.try_into().unwrap_or(0);
    format!("{} {noun}{}", count(n), if n == 1 { "" } else { "s" })
}

/// `63%`, `4.1%`, `0.03%`.
pub fn percent(share: f64) -> String {
    let points = share * 100.0;
    let decimals = match points.abs() {
        p if p == 0.0 || p >= 100.0 => 0,
        p if p > 99.5 => 2,
        p if p >= 9.95 => 0,
        p if p >= 0.095 => 1,
        _ => 2,
    };
    format!("{points:.decimals$}%")
}

/// Rounded to `digits` significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Six significant digits, or all of a whole number.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-6..1e15).contains(&size) => format!("{:e}", rounded(value, 6)),
        size if size >= 1e6 => format!("{value:.0}"),
        _ => rounded(value, 6).to_string(),
    }
}

/// A cell's text, in quotes where it would not stand out from the sentence.
pub fn value(text: &str) -> Cow<'_, str> {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    if plain { text.into() } else { format!("\"{text}\"").into() }
}

/// `a, b, c and 4 more`.
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if items.len() > most {
        let more = items.len() - most;
        items.truncate(most);
        items.push(format!("{more} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Text that cannot steer a terminal or start a new header line: controls are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// At most `most` characters, the last an ellipsis where some were cut.
pub fn clipped(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// The lower-case words of a column name, split at punctuation, digits and camel case.
pub fn name_words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in deunicode::deunicode(name).chars() {
        if !c.is_alphabetic() || (after_lower && c.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphabetic()) {
            word.push(c.to_ascii_lowercase());
        }
        after_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether `word` is in a space-separated `vocabulary`.
pub fn among(word: &str, vocabulary: &str) -> bool {
    vocabulary.split_ascii_whitespace().any(|known| known == word)
}

/// The letters and digits of `text`, without case or accents.
pub fn bare(text: &str) -> String {
    deunicode::deunicode(text).chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_a_person_writes_them() {
        assert_eq!(count(1_204_000), "1,204,000");
        assert_eq!([percent(0.634), percent(0.041), percent(0.9991)], ["63%", "4.1%", "99.91%"]);
        assert_eq!([number(0.833_333_33), number(-0.0), number(1295.0)], ["0.833333", "0", "1295"]);
        assert_eq!(list(["a", "b", "c", "d"], 2), "a, b and 2 more");
        assert_eq!(name_words("billingAddress_2"), ["billing", "address"]);
        assert_eq!(printable("a\x1b[2J\n"), "a\\u{1b}[2J\\n");
    }
}
