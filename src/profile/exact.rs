//! Decimal numbers that add up with no rounding, for holding a column against the vendor's own total.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    cell::{LONGEST_PARSED, Parsed},
    number::{self, Decimal, Number, Parts},
    runs::Numbers,
    unicode::{FULL_WIDTH_START, narrowed},
};

/// Nine places hold any price or rate, and leave room for ten billion ids of 19 digits.
pub(super) const PLACES: u32 = 9;
const TENS: [u64; PLACES as usize + 1] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// A decimal number with nine places. Arithmetic gives `None` past about 1.7e29.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Exact(i128);

impl Exact {
    pub const ZERO: Self = Self(0);

    /// Reads any spelling of a number, and zero-padded ones such as `-0001998.99`. Further places are rounded.
    pub fn parse(text: &str, decimal: Decimal) -> Option<Self> {
        let narrowed = narrowed(text.as_bytes());
        let text = narrowed.as_deref().unwrap_or(text);
        Self::of(&Parts::padded(text, decimal).or_else(|| Parts::of(text, decimal))?)
    }

    fn of(parts: &Parts<'_>) -> Option<Self> {
        let exponent: i32 = parts.exponent.map_or(Some(0), |exponent| exponent.parse().ok())?;
        // The place of each digit is counted in units, so the digit at -1 decides the rounding.
        let mut place = parts.integer_digits() as i64 + i64::from(exponent) + i64::from(PLACES);
        let mut units = 0_i128;
        for digit in parts.digits() {
            place -= 1;
            units = match place {
                0.. => units.checked_mul(10)?.checked_add(digit.into())?,
                -1 => units.checked_add((digit >= 5).into())?,
                _ => break,
            };
        }
        if units != 0 && place > 0 {
            units = units.checked_mul(10_i128.checked_pow(place.try_into().ok()?)?)?;
        }
        Some(Self(if parts.negative { -units } else { units }))
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::checked(self.0.checked_add(other.0))
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        Self::checked(self.0.checked_sub(other.0))
    }

    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// Multiplies by a power of ten; `None` where a negative power would lose digits.
    pub fn times_ten_to(self, power: i32) -> Option<Self> {
        let factor = 10_i128.checked_pow(power.unsigned_abs())?;
        if power >= 0 {
            Self::checked(self.0.checked_mul(factor))
        } else {
            (self.0 % factor == 0).then_some(Self(self.0 / factor))
        }
    }

    /// Rounds to so many places, with a half going away from zero.
    pub fn rounded(self, places: u32) -> Option<Self> {
        let step = i128::from(TENS[PLACES.saturating_sub(places) as usize]);
        Some(Self(self.0.abs().checked_add(step / 2)? / step * step * self.0.signum()))
    }

    /// The lowest `i128` is left out, so that every value has a negative.
    fn checked(units: Option<i128>) -> Option<Self> {
        units.filter(|&units| units != i128::MIN).map(Self)
    }
}

impl std::ops::Neg for Exact {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl From<u64> for Exact {
    fn from(count: u64) -> Self {
        Self(i128::from(count) * i128::from(TENS[PLACES as usize]))
    }
}

impl From<Exact> for f64 {
    /// The same float that the number's text is read as.
    fn from(exact: Exact) -> Self {
        let one = i128::from(TENS[PLACES as usize]);
        if exact.0.abs() < 1 << Self::MANTISSA_DIGITS {
            exact.0 as Self / one as Self
        } else {
            exact.to_string().parse().unwrap_or(0.0)
        }
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (units, one) = (self.0.unsigned_abs(), u128::from(TENS[PLACES as usize]));
        let sign = if self.0 < 0 { "-" } else { "" };
        let text = format!("{sign}{}.{:0places$}", units / one, units % one, places = PLACES as usize);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl From<Exact> for String {
    fn from(exact: Exact) -> Self {
        exact.to_string()
    }
}

impl TryFrom<String> for Exact {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text, Decimal::Point).ok_or_else(|| format!("{text:?} is not an exact number"))
    }
}

/// The sums of a column's cells above and below zero, as credits and debits are totalled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sums {
    pub positive: Exact,
    /// It is zero or less.
    pub negative: Exact,
}

/// Sums while they are being counted: the sizes above and below zero. A size that is not known stays at its maximum.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Summer([u128; 2]);

impl Summer {
    const UNKNOWN: u128 = u128::MAX;

    #[inline(always)]
    pub fn observe(&mut self, text: &[u8], parsed: Parsed, decimal: Decimal, count: u64) {
        match parsed {
            Parsed::Number(number) => self.add_number(text, number, decimal, count),
            Parsed::Padded | Parsed::Text => self.observe_text(text, decimal, count),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn observe_run(&mut self, numbers: &Numbers) {
        let (mut sizes, mut negative) = (0, 0);
        for (&units, &places) in numbers.units[..numbers.len()].iter().zip(&numbers.places) {
            let size =
                u128::from(units.unsigned_abs()) * u128::from(TENS[(PLACES as usize).saturating_sub(places.into())]);
            (sizes, negative) = (sizes + size, negative + if units < 0 { size } else { 0 });
        }
        self.add_units(false, sizes - negative, 1);
        self.add_units(true, negative, 1);
    }

    /// Zero-padded amounts are codes or text to a tally, and count here.
    #[inline(always)]
    pub fn observe_text(&mut self, text: &[u8], decimal: Decimal, count: u64) {
        if matches!(text, [b'0' | b'+' | b'-' | b' ' | FULL_WIDTH_START, ..]) && text.len() <= LONGEST_PARSED {
            self.add_padded(text, decimal, count);
        }
    }

    #[inline(never)]
    fn add_padded(&mut self, text: &[u8], decimal: Decimal, count: u64) {
        let narrowed = narrowed(text);
        let text = narrowed.as_ref().map_or(text, String::as_bytes);
        let unpadded = &text[text.iter().take_while(|&&byte| byte == b'0').count()..];
        if let Some(number) = number::parse_plain(unpadded, decimal).filter(|_| unpadded[0].is_ascii_digit()) {
            self.add_number(unpadded, number, decimal, count);
        } else if let Some(parts) = str::from_utf8(text).ok().and_then(|text| Parts::padded(text, decimal)) {
            self.add(Exact::of(&parts), count);
        }
    }

    #[inline(always)]
    fn add_number(&mut self, text: &[u8], number: Number, decimal: Decimal, count: u64) {
        match number.digits().filter(|&(_, places)| places <= PLACES) {
            Some((digits, places)) => {
                let units = u128::from(digits) * u128::from(TENS[(PLACES - places) as usize]);
                self.add_units(number.value < 0.0, units, count);
            }
            None => self.add_spelled(text, decimal, count),
        }
    }

    #[inline(never)]
    fn add_spelled(&mut self, text: &[u8], decimal: Decimal, count: u64) {
        self.add(str::from_utf8(text).ok().and_then(|text| Exact::parse(text, decimal)), count);
    }

    fn add(&mut self, exact: Option<Exact>, count: u64) {
        match exact {
            Some(Exact(units)) => self.add_units(units < 0, units.unsigned_abs(), count),
            None => self.0 = [Self::UNKNOWN; 2],
        }
    }

    #[inline(always)]
    fn add_units(&mut self, is_negative: bool, units: u128, count: u64) {
        let size = &mut self.0[usize::from(is_negative)];
        *size = size.saturating_add(units.saturating_mul(count.into()));
    }

    pub fn absorb(&mut self, sums: Option<Sums>) {
        self.add(sums.map(|sums| sums.positive), 1);
        self.add(sums.map(|sums| sums.negative), 1);
    }

    pub fn finish(self) -> Option<Sums> {
        let [positive, negative] = self.0.map(|size| i128::try_from(size).ok().map(Exact));
        Some(Sums { positive: positive?, negative: -negative? })
    }
}

#[cfg(test)]
mod tests {
    use super::{Decimal::*, *};
    use crate::profile::{Batch, CellWriter, Options, Profile, Profiler, SourceFormat, Withheld, merge};

    fn exact(text: &str) -> Exact {
        Exact::parse(text, Point).unwrap()
    }

    fn profile_of(cells: &[String]) -> Profile {
        let (mut profiler, mut writer) = (Profiler::new(Options::default(), None), CellWriter::default());
        profiler.add_column("amount");
        cells.iter().for_each(|cell| writer.push(cell.as_bytes()));
        profiler.observe(&[Batch { rows: cells.len(), malformed: 0, columns: vec![writer.take(false)] }]);
        profiler.finish(SourceFormat::named("csv")).unwrap()
    }

    #[test]
    fn spellings_keep_every_digit() {
        for (text, decimal, plain) in [
            ("000012", Point, Some("12")),
            ("-0001998.99", Point, Some("-1998.99")),
            ("0001998.99DR", Point, Some("-1998.99")),
            ("－００１２．５", Point, Some("-12.5")),
            ("+000123", Point, Some("123")),
            ("0001998,90-", Comma, Some("-1998.9")),
            ("($1,200.05)", Point, Some("-1200.05")),
            ("1.234,5 €", Comma, Some("1234.5")),
            ("9223372036854775807", Point, Some("9223372036854775807")),
            ("1.5E+3", Point, Some("1500")),
            ("5e-10", Point, Some("0.000000001")),
            ("0.30000000000000004", Point, Some("0.3")),
            ("-0.00", Point, Some("0")),
            ("1e+30", Point, None),
            ("0171 555 123", Point, None),
            ("", Point, None),
        ] {
            assert_eq!(Exact::parse(text, decimal).map(String::from).as_deref(), plain, "{text}");
        }
    }

    #[test]
    fn arithmetic_is_exact_or_unknown() {
        assert_eq!(exact("0.1").checked_add(exact("0.2")), Some(exact("0.3")));
        assert_eq!(exact("-12.345").rounded(2), Some(exact("-12.35")));
        assert_eq!(exact("12.34").times_ten_to(2), Some(Exact::from(1234)));
        assert_eq!(exact("0.000000001").times_ten_to(-1), None);
        assert_eq!(exact("1e+29").checked_sub(exact("-1e+29")), None);
        assert_eq!(Exact::try_from(exact("-1.7e+29").to_string()), Ok(exact("-1.7e+29")));
    }

    #[test]
    fn a_column_is_summed_exactly_past_the_cap_and_under_merging() {
        let cents = |row: i64| (row * 7_919 % 1_000_003 + 1) * if row % 3 == 0 { -1 } else { 1 } * 999_983;
        let spell = |row: i64| {
            let (sign, size) = (if cents(row) < 0 { "-" } else { "" }, cents(row).abs());
            match row % 4 {
                0 => format!("{sign}{:012}.{:02}", size / 100, size % 100),
                1 => format!("{sign}${}.{:02}", size / 100, size % 100),
                2 => format!("{sign}{size}e-2"),
                _ => format!("{sign}{}.{:02}", size / 100, size % 100),
            }
        };
        let cells: Vec<String> = (0..20_000).map(spell).collect();
        let sum = |sign| {
            Exact((0..20_000).map(cents).filter(|c| c.signum() == sign).map(i128::from).sum::<i128>() * 10_000_000)
        };
        let expected = Some(Sums { positive: sum(1), negative: sum(-1) });
        assert_eq!(profile_of(&cells).columns[0].exact_sums(), expected);

        let stored = |cells| Profile::decode(&profile_of(cells).encode()).unwrap();
        let (few, mut many) = (stored(&cells[..100]), stored(&cells[100..]));
        let merged = |many: &Profile| merge(&[("a".into(), &few), ("b".into(), many)]).unwrap().columns[0].exact_sums();
        assert_eq!(merged(&many), expected);
        many.columns[0].sums = None;
        assert_eq!(merged(&many), None);
    }

    #[test]
    fn long_ids_are_summed_and_withheld_columns_are_not() {
        let mut profile =
            profile_of(&(0..5_000).map(|row| (9_000_000_000_000_000_000_u64 + row).to_string()).collect::<Vec<_>>());
        assert_eq!(profile.columns[0].exact_sums().unwrap().positive.to_string(), "45000000000000012497500");
        profile.withhold(0, Withheld::Personal);
        assert_eq!(profile.columns[0].exact_sums(), None);
    }
}
