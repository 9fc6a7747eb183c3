//! Spelling a number as a column used to: its mark, groups, signs and places.

use std::collections::BTreeSet;

use crate::profile::{Decimal, Exact, Reading};

/// Groups have three digits.
const GROUP_DIGITS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NumberStyle {
    pub decimal: Decimal,
    pub group: Option<char>,
    /// What stands before and after the digits.
    pub positive: [String; 2],
    negative: [String; 2],
    /// The numbers of places that the column had.
    places: BTreeSet<usize>,
}

/// What stands before the digits, the whole part, the fraction, and what stands after. None with an exponent.
fn parts(text: &str, decimal: Decimal) -> Option<[&str; 4]> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (first, end) = (text.find(is_digit)?, text.rfind(is_digit)? + 1);
    let start = text[..first].strip_suffix(char::from(decimal.mark())).map_or(first, str::len);
    let body = Some(&text[start..end]).filter(|body| !body.contains(['e', 'E']))?;
    let (whole, fraction) = body.split_once(char::from(decimal.mark())).unwrap_or((body, ""));
    Some([&text[..start], whole, fraction, &text[end..]])
}

impl NumberStyle {
    /// `examples` come commonest first. None where none is a number.
    pub fn of<'a>(examples: impl IntoIterator<Item = &'a str>, reading: Reading) -> Option<Self> {
        let (mut style, mut signs) = (Self { decimal: reading.decimal, ..Self::default() }, [None, None]);
        for text in examples {
            let Some((value, [before, whole, fraction, after])) =
                reading.number(text).zip(parts(text, reading.decimal))
            else {
                continue;
            };
            signs[usize::from(value < 0.0)].get_or_insert([before, after]);
            style.group = style.group.or(whole.chars().find(|c| !c.is_ascii_digit()));
            style.places.insert(fraction.len());
        }
        let [positive, negative] = signs.map(|signs| signs.map(|signs| signs.map(str::to_owned)));
        let unsigned = |signs: [String; 2]| signs.map(|sign| sign.replace(['-', '−', '(', ')'], ""));
        style.positive = positive.or(negative.clone().map(unsigned))?;
        style.negative = negative.unwrap_or_else(|| [format!("-{}", style.positive[0]), style.positive[1].clone()]);
        Some(style)
    }

    pub fn most_places(&self) -> usize {
        self.places.last().copied().unwrap_or(0)
    }

    /// Whether a database reads it as a number as it stands.
    pub fn is_plain(&self) -> bool {
        self.decimal == Decimal::Point && self.group.is_none() && self.positive == [""; 2] && self.negative == ["-", ""]
    }

    fn spell_digits(&self, is_negative: bool, whole: &str, fraction: &str) -> String {
        let fraction = fraction.trim_end_matches('0');
        let places = self.places.range(fraction.len()..).next().copied().unwrap_or(fraction.len());
        let [before, after] = if is_negative { &self.negative } else { &self.positive };
        let (mut text, digits) = (before.clone(), whole.bytes().filter(u8::is_ascii_digit).count());
        for (at, digit) in whole.chars().filter(char::is_ascii_digit).enumerate() {
            text.extend(self.group.filter(|_| at > 0 && (digits - at).is_multiple_of(GROUP_DIGITS)));
            text.push(digit);
        }
        text.extend((digits == 0).then_some('0'));
        if places > 0 {
            text.push(char::from(self.decimal.mark()));
            text.extend(fraction.chars().chain(std::iter::repeat('0')).take(places));
        }
        text + after
    }

    pub fn spell(&self, number: Exact) -> String {
        let digits = number.abs().to_string();
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        self.spell_digits(number < Exact::ZERO, whole, fraction)
    }

    /// The same digits in this style. None where the text is no number.
    pub fn respell(&self, text: &str, reading: Reading) -> Option<String> {
        let ([_, whole, fraction, _], value) = parts(text, reading.decimal).zip(reading.number(text))?;
        Some(self.spell_digits(value < 0.0, whole, fraction))
    }
}
