//! The number formats that change what a cell says: percentages, padded codes and durations.
//!
//! Such a cell is spelled as Excel shows it, but with no digit rounded away. Groups and currencies are left out.

use crate::{model::wording::rounded, profile::Decimal};

/// Excel shows this many digits of a number; the rest is the noise of binary fractions.
const SHOWN_DIGITS: usize = 15;
/// Excel allows no longer format, and a cell is spelled at its format's length.
const LONGEST_CODE: usize = 255;
/// The seconds of an hour, a minute and a second, by their letters.
const UNITS: [(char, u64); 3] = [('h', 3600), ('m', 60), ('s', 1)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    /// It has a meaning in a format, as `0` and `%` do.
    Symbol(char),
    Literal(char),
    /// `[hh]`: the unit that does not roll over, and its least digits.
    Elapsed(char, usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum NumberFormat {
    #[default]
    Plain,
    /// With at least so many decimal places.
    Percent(usize),
    /// Zeros that stand for digits, and the text between them: `00000` or `000-0000`.
    Padded(Vec<Token>),
    /// The positions in `UNITS` of the first and the last unit shown, and the least digits of the first.
    Duration { first: usize, last: usize, digits: usize },
}

/// The first section of a format, which is that of positive numbers, without its colours and spacing.
fn tokens(code: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), code.chars().take(LONGEST_CODE));
    while let Some(c) = rest.next() {
        match c {
            ';' => break,
            '"' => tokens.extend(rest.by_ref().take_while(|&c| c != '"').map(Token::Literal)),
            '\\' => tokens.extend(rest.next().map(Token::Literal)),
            '_' | '*' => drop(rest.next()),
            '[' => {
                let inner: Vec<char> =
                    rest.by_ref().take_while(|&c| c != ']').map(|c| c.to_ascii_lowercase()).collect();
                let unit = UNITS.iter().find(|unit| !inner.is_empty() && inner.iter().all(|&c| c == unit.0));
                tokens.extend(unit.map(|unit| Token::Elapsed(unit.0, inner.len())));
            }
            '-' | ' ' | '(' | ')' | '+' | ':' => tokens.push(Token::Literal(c)),
            _ => tokens.push(Token::Symbol(c.to_ascii_lowercase())),
        }
    }
    tokens
}

impl NumberFormat {
    pub fn parse(code: &str) -> Self {
        const ZERO: Token = Token::Symbol('0');
        let tokens = tokens(code);
        let elapsed = tokens.iter().find_map(|token| match *token {
            Token::Elapsed(letter, digits) => Some((UNITS.iter().position(|unit| unit.0 == letter)?, digits)),
            _ => None,
        });
        if let Some((first, digits)) = elapsed {
            let last = UNITS.iter().rposition(|unit| tokens.contains(&Token::Symbol(unit.0))).unwrap_or(first);
            return Self::Duration { first, last: last.max(first), digits };
        }
        if tokens.contains(&Token::Symbol('%')) {
            let fraction = tokens.iter().skip_while(|&&token| token != Token::Symbol('.')).skip(1);
            return Self::Percent(fraction.take_while(|&&token| token == ZERO).count());
        }
        let is_mask = tokens.iter().all(|token| matches!(*token, ZERO | Token::Literal(_)));
        if is_mask && tokens.iter().filter(|&&token| token == ZERO).count() > 1 {
            Self::Padded(tokens)
        } else {
            Self::Plain
        }
    }

    pub fn spell(&self, number: f64, decimal: Decimal) -> String {
        let text = match self {
            Self::Percent(places) if number.is_finite() => percent(number, *places),
            Self::Padded(mask) if number.fract() == 0.0 => return padded(number, mask),
            Self::Duration { first, last, digits } if number.is_finite() => duration(number, *first, *last, *digits),
            _ if number.fract() == 0.0 => number.to_string(),
            _ => rounded(number, SHOWN_DIGITS).to_string(),
        };
        if decimal == Decimal::Comma { text.replace('.', ",") } else { text }
    }
}

fn percent(number: f64, places: usize) -> String {
    let digits = rounded(number * 100.0, SHOWN_DIGITS).to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let point = if places + fraction.len() > 0 { "." } else { "" };
    format!("{whole}{point}{fraction:0<places$}%")
}

/// Digits that the mask has no room for stand at its first zero.
fn padded(number: f64, mask: &[Token]) -> String {
    let zeros = mask.iter().filter(|token| matches!(token, Token::Symbol(_))).count();
    let digits = format!("{:0zeros$}", number.abs());
    let (mut text, mut taken, mut upto) = (if number < 0.0 { "-" } else { "" }.to_owned(), 0, digits.len() - zeros);
    for token in mask {
        if let Token::Literal(c) = *token {
            text.push(c);
        } else {
            upto += 1;
            text.push_str(&digits[std::mem::replace(&mut taken, upto)..upto]);
        }
    }
    text.trim().to_owned()
}

/// Smaller units than the format's last are shown where they are not zero.
fn duration(days: f64, first: usize, last: usize, digits: usize) -> String {
    let millis = (days.abs() * 86_400_000.0).round() as u64;
    let (sign, seconds) = (if days < 0.0 && millis > 0 { "-" } else { "" }, millis / 1000);
    let mut text = format!("{sign}{:0digits$}", seconds / UNITS[first].1);
    for at in (first + 1..UNITS.len()).filter(|&at| at <= last || !millis.is_multiple_of(UNITS[at - 1].1 * 1000)) {
        text += &format!(":{:02}", seconds / UNITS[at].1 % 60);
    }
    if !millis.is_multiple_of(1000) {
        text += format!(".{:03}", millis % 1000).trim_end_matches('0');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_spelled_as_shown_and_keeps_its_digits() {
        for (code, number, text) in [
            ("General", 0.1 + 0.2, "0.3"),
            ("#,##0.00 \"€\"", 1234.5, "1234.5"),
            ("0%", 0.07, "7%"),
            ("0%", 0.125, "12.5%"),
            ("0.00%;[Red]-0.00%", -0.125, "-12.50%"),
            ("0.0\"%\"", 12.5, "12.5"),
            ("00000", 870.0, "00870"),
            ("00000", 8.5, "8.5"),
            ("000\\-00", 1_234_567.0, "12345-67"),
            ("\"INV-\"0000", 12.0, "INV-0012"),
            ("[h]:mm:ss", 1.5, "36:00:00"),
            ("[h]:mm:ss", -0.0625, "-1:30:00"),
            ("[hh]:mm", 0.0625, "01:30"),
            ("[h]:mm", 61.5 / 86_400.0, "0:01:01.5"),
            ("[mm]:ss", 0.0625, "90:00"),
        ] {
            assert_eq!(NumberFormat::parse(code).spell(number, Decimal::Point), text, "{code}");
        }
    }
}
