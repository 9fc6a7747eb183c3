//! Numbers as people spell them: decimal commas, groups, currency signs, accounting negatives, debits and credits.

use serde::{Deserialize, Serialize};

use crate::model::wording::among;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decimal {
    #[default]
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl Decimal {
    pub fn mark(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    /// A number that a program wrote with a point, with this mark in its place; `None` where nothing changes.
    pub fn respell(self, number: &[u8]) -> Option<Vec<u8>> {
        let point = number.iter().position(|&byte| byte == b'.').filter(|_| self != Self::Point)?;
        Some([&number[..point], &[self.mark()], &number[point + 1..]].concat())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// It is spelled with no decimal mark and no exponent.
    pub whole: bool,
    /// The spelling with its digits left out, such as `$9,999.9`.
    pub form: u128,
    /// The digits behind the mark, where `value` holds every digit.
    pub(super) places: Option<u8>,
}

impl Number {
    /// Its digits as a whole number, and how many of them stand behind the mark.
    #[inline(always)]
    pub(super) fn digits(self) -> Option<(u64, u32)> {
        // With so few digits, the two roundings together are off by less than a half.
        self.places.map(|places| ((self.value.abs() * POWERS[usize::from(places)] + 0.5) as i64 as u64, places.into()))
    }
}

/// A float holds any number of this many digits.
pub(super) const FLOAT_DIGITS: usize = 15;
/// More digits before the mark make a code. The largest id of 64 bits has this many.
const MOST_WHOLE_DIGITS: usize = 20;
pub(super) const POWERS: [f64; 16] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const SIGNS: [&str; 14] = ["US$", "R$", "A$", "C$", "$", "€", "£", "¥", "₹", "₩", "₽", "CHF", "kr", "zł"];
const CODES: &str = "USD EUR GBP JPY CNY CAD AUD NZD SEK NOK DKK PLN CZK HUF BRL MXN INR ZAR SGD HKD KRW TRY AED";
const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];

#[inline(always)]
pub(super) fn plain_form(is_whole: bool, decimal: Decimal) -> u128 {
    if is_whole { b'9'.into() } else { u32::from_be_bytes([0, b'9', decimal.mark(), b'9']).into() }
}

/// Parses the common case, with no allocation: a sign, up to 15 digits and one decimal mark.
#[inline(always)]
pub fn parse_plain(text: &[u8], decimal: Decimal) -> Option<Number> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if digits.is_empty()
        || digits.len() > FLOAT_DIGITS
        || (digits[0] == b'0' && digits.get(1).is_some_and(u8::is_ascii_digit))
    {
        return None;
    }
    let (mut mantissa, mut mark) = (0_i64, None);
    for (at, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            mantissa = mantissa * 10 + i64::from(byte - b'0');
        } else if byte == decimal.mark() && mark.is_none() && digits.len() > 1 {
            mark = Some(at);
        } else {
            return None;
        }
    }
    let mantissa = if digits.len() < text.len() { -mantissa } else { mantissa } as f64;
    Some(match mark {
        None => Number { value: mantissa, whole: true, form: plain_form(true, decimal), places: Some(0) },
        Some(at) => Number {
            value: mantissa / POWERS[digits.len() - 1 - at],
            whole: false,
            form: plain_form(false, decimal),
            places: Some((digits.len() - 1 - at) as u8),
        },
    })
}

pub fn parse(text: &[u8], decimal: Decimal) -> Option<Number> {
    parse_plain(text, decimal).or_else(|| Parts::of(str::from_utf8(text).ok()?, decimal)?.number(decimal))
}

/// `DR` or `CR` beside an amount, as ledgers mark debits and credits.
#[derive(Clone, Copy, Debug)]
struct Side {
    is_debit: bool,
    stands_first: bool,
    /// A space stands between it and the amount.
    is_apart: bool,
}

/// The forms of a whole number with nothing but a side, before and behind. A code may look the same.
pub(super) const SIDE_FIRST: &str = "CR 9";
pub(super) const SIDE_LAST: &str = "9 CR";

/// Whether two letters are those of a debit; `None` where they name no side.
#[inline(always)]
pub(super) fn is_debit(letters: [u8; 2]) -> Option<bool> {
    match letters {
        [b'D' | b'd', b'R' | b'r'] => Some(true),
        [b'C' | b'c', b'R' | b'r'] => Some(false),
        _ => None,
    }
}

/// A number taken apart, with its digits still as they were written.
#[derive(Debug, Default)]
pub(super) struct Parts<'a> {
    pub negative: bool,
    /// The currency or the percent sign on either side.
    before: &'a str,
    after: &'a str,
    side: Option<Side>,
    integer: &'a str,
    /// The mark between the groups of `integer`.
    group: Option<char>,
    fraction: Option<&'a str>,
    pub exponent: Option<&'a str>,
}

impl<'a> Parts<'a> {
    /// Takes apart a number with groups, brackets, a currency or an exponent.
    pub fn of(text: &'a str, decimal: Decimal) -> Option<Self> {
        let mut parts = Self::default();
        let mut body = text.trim();
        // A sign or brackets may stand outside or inside the currency sign.
        for _ in 0..2 {
            if !matches!(body.as_bytes(), [b'0'..=b'9', .., b'0'..=b'9']) {
                body = parts.without_side(body);
                body = parts.without_sign(body);
                body = parts.without_currency(body);
            }
        }
        // A plus before many digits is a telephone number.
        if let Some(rest) = body.strip_prefix('+').filter(|rest| rest.len() < 8 || rest.contains(['.', ','])) {
            body = rest;
        }
        (body, parts.exponent) = body.split_once(['e', 'E']).map_or((body, None), |(m, e)| (m, Some(e)));
        parts.take_digits(body, decimal)?;
        parts.group = group_mark(parts.integer)?;
        parts.sign_by_side()?;
        // `12E3` is far more often a code than a number.
        let is_exponent = |text: &str| {
            let digits = text.strip_prefix(['+', '-']).or(parts.fraction.and(Some(text)));
            digits.is_some_and(|digits| !digits.is_empty() && all_digits(digits))
        };
        (parts.exponent.is_none_or(is_exponent) && parts.integer_digits() <= MOST_WHOLE_DIGITS).then_some(parts)
    }

    /// Takes apart any count of digits with at most a sign and a mark, as in a field of fixed width.
    pub fn padded(text: &'a str, decimal: Decimal) -> Option<Self> {
        let mut parts = Self::default();
        let text = parts.without_side(text.trim());
        let body = text.strip_prefix('+').or(text.strip_suffix('+')).unwrap_or_else(|| parts.without_sign(text));
        parts.take_digits(body, decimal)?;
        parts.sign_by_side()?;
        all_digits(parts.integer).then_some(parts)
    }

    /// Takes off `Dr`, `CR.` or `(Dr)`.
    fn without_side(&mut self, body: &'a str) -> &'a str {
        let (letters, before, after) = match *body.as_bytes() {
            _ if self.side.is_some() => return body,
            [a, b, b'.', ..] if is_debit([a, b]).is_some() => ([a, b], 3, 0),
            [a, b, ..] if is_debit([a, b]).is_some() => ([a, b], 2, 0),
            [.., b'(', a, b, b')'] => ([a, b], 0, 4),
            [.., a, b, b'.'] => ([a, b], 0, 3),
            [.., a, b] => ([a, b], 0, 2),
            _ => return body,
        };
        let Some(is_debit) = is_debit(letters) else { return body };
        let amount = &body[before..body.len() - after];
        self.side = Some(Side { is_debit, stands_first: before > 0, is_apart: amount.trim().len() < amount.len() });
        amount.trim()
    }

    /// Makes a debit negative. It fails for a code such as `CR1001` or `DR-12`, and for a credit with a minus.
    fn sign_by_side(&mut self) -> Option<()> {
        let Some(side) = self.side else { return Some(()) };
        let is_bare =
            self.fraction.is_none() && self.group.is_none() && self.before.is_empty() && self.after.is_empty();
        let is_code = side.stands_first && (self.negative || (is_bare && !side.is_apart));
        let is_valid = !is_code && self.exponent.is_none() && (side.is_debit || !self.negative);
        self.negative = side.is_debit;
        is_valid.then_some(())
    }

    fn without_sign(&mut self, body: &'a str) -> &'a str {
        let unsigned = body
            .strip_prefix('(')
            .and_then(|inner| inner.strip_suffix(')'))
            .or_else(|| body.strip_prefix(['-', '−']))
            .or_else(|| body.strip_suffix('-'));
        let Some(unsigned) = unsigned.filter(|_| !self.negative) else { return body };
        self.negative = true;
        unsigned.trim()
    }

    fn without_currency(&mut self, mut body: &'a str) -> &'a str {
        if !self.before.is_empty() || !self.after.is_empty() {
            return body;
        }
        if let Some((code, amount)) = body.split_once(' ').filter(|parts| among(parts.0, CODES)) {
            (self.before, body) = (code, amount.trim_start());
        } else if let Some((amount, code)) = body.rsplit_once(' ').filter(|parts| among(parts.1, CODES)) {
            (self.after, body) = (code, amount.trim_end());
        } else if let Some(sign) = SIGNS.iter().find(|sign| body.starts_with(**sign)) {
            (self.before, body) = (sign, body[sign.len()..].trim_start());
        } else if let Some(sign) = SIGNS.iter().chain(&["%"]).find(|sign| body.ends_with(**sign)) {
            (self.after, body) = (sign, body[..body.len() - sign.len()].trim_end());
        }
        body
    }

    fn take_digits(&mut self, body: &'a str, decimal: Decimal) -> Option<()> {
        let halves = body.split_once(char::from(decimal.mark()));
        (self.integer, self.fraction) = halves.map_or((body, None), |(integer, fraction)| (integer, Some(fraction)));
        let fraction = self.fraction.unwrap_or("");
        (self.integer.len() + fraction.len() > 0 && all_digits(fraction)).then_some(())
    }

    pub fn integer_digits(&self) -> usize {
        self.integer.bytes().filter(u8::is_ascii_digit).count()
    }

    /// The values of the digits on both sides of the mark.
    pub fn digits(&self) -> impl Iterator<Item = u8> {
        self.integer.bytes().filter(u8::is_ascii_digit).chain(self.fraction.unwrap_or("").bytes()).map(|d| d - b'0')
    }

    fn number(&self, decimal: Decimal) -> Option<Number> {
        let fraction = self.fraction.unwrap_or("");
        let is_short = self.exponent.is_none() && self.integer_digits() + fraction.len() <= FLOAT_DIGITS;
        let size: f64 = if is_short {
            self.digits().fold(0_i64, |sum, digit| sum * 10 + i64::from(digit)) as f64 / POWERS[fraction.len()]
        } else {
            let digits: String = self.integer.chars().filter(char::is_ascii_digit).collect();
            ["0", &digits, ".", fraction, "0e", self.exponent.unwrap_or("0")].concat().parse().ok()?
        };
        let whole = self.fraction.is_none() && self.exponent.is_none();
        let groups = self.group.map(|group| [if group.is_ascii() { group as u8 } else { b' ' }, b'9', b'9', b'9']);
        let decimals = (!whole).then_some([decimal.mark(), b'9']);
        // Debits and credits have one form, since their shares are a matter of the day.
        let (first, last) =
            self.side.map_or(("", ""), |side| if side.stands_first { ("CR ", "") } else { ("", " CR") });
        let symbols = first.bytes().chain(self.before.bytes()).chain([b'9']).chain(groups.into_iter().flatten());
        let symbols = symbols.chain(decimals.into_iter().flatten()).chain(self.after.bytes()).chain(last.bytes());
        // Squares of larger values overflow the moments.
        (size < 1e140).then(|| Number {
            value: if self.negative { 0.0 - size } else { size },
            whole,
            form: symbols.fold(0, |form, symbol| form << 8 | u128::from(symbol)),
            places: is_short.then_some(fraction.len() as u8),
        })
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// If this is the whole part of a number: the mark between its groups of thousands (or lakhs), where it has groups.
fn group_mark(integer: &str) -> Option<Option<char>> {
    if integer.len() > 1 && integer.starts_with('0') {
        return None;
    }
    let Some(mark) = integer.chars().find(|c| !c.is_ascii_digit()) else { return Some(None) };
    let mut groups = integer.split(mark);
    let (first, last) = (groups.next()?, groups.next_back()?);
    let are_all = |width: usize| groups.clone().all(|group| group.len() == width);
    let is_valid = GROUP_MARKS.contains(&mark)
        && (are_all(3) || (mark == ',' && are_all(2)))
        && (1..=3).contains(&first.len())
        && last.len() == 3
        && integer.split(mark).all(all_digits);
    is_valid.then_some(Some(mark))
}

#[cfg(test)]
mod tests {
    use super::{Decimal::*, *};

    #[test]
    fn spellings_give_their_value() {
        for (text, decimal, value) in [
            ("-12.50", Point, Some(-12.5)),
            ("1,234.5", Point, Some(1234.5)),
            ("1.234,5 €", Comma, Some(1234.5)),
            ("1\u{202f}234,5", Comma, Some(1234.5)),
            ("12,34,567", Point, Some(1_234_567.0)),
            ("($1,200.00)", Point, Some(-1200.0)),
            ("-1.234,50 EUR", Comma, Some(-1234.5)),
            ("USD 12.00", Point, Some(12.0)),
            ("USD100", Point, None),
            ("12 PCS", Point, None),
            ("$-3", Point, Some(-3.0)),
            ("45.10-", Point, Some(-45.1)),
            ("1.5E+3", Point, Some(1500.0)),
            ("129.65 DR", Point, Some(-129.65)),
            ("1.234,50cr", Comma, Some(1234.5)),
            ("Dr. $1,200", Point, Some(-1200.0)),
            ("DR12.50", Point, Some(-12.5)),
            ("EUR 12.50 Dr.", Point, Some(-12.5)),
            ("12.50 DR EUR", Point, Some(-12.5)),
            ("1,200.00(Dr)", Point, Some(-1200.0)),
            ("Dr 500", Point, Some(-500.0)),
            ("-5.00 CR", Point, None),
            ("CR1001", Point, None),
            ("DR-12", Point, None),
            ("12 Oak Dr", Point, None),
            ("Dr.", Point, None),
            (" 7 ", Point, Some(7.0)),
            ("0870", Point, None),
            ("12E3", Point, None),
            ("1,5", Point, None),
            ("+4915112345678", Point, None),
            ("1e+999", Point, None),
            (".", Point, None),
            ("-", Point, None),
        ] {
            assert_eq!(parse(text.as_bytes(), decimal).map(|number| number.value), value, "{text}");
        }
    }
}
