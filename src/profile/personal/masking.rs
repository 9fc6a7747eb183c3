//! Putting a mask in place of a single personal value, in whatever column it turns up.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Likeness, Probes, accounts, births,
    heading::{Heading, KEY},
    names, network, phones, streets,
};
use crate::{
    profile::{Decimal, Reading, number, time},
    sketch::{SampleColumn, Values},
};

pub const WITHHELD: &str = "[withheld]";
const MASKS: [&str; 10] =
    ["[email]", "[phone]", "[card]", "[tax id]", "[account]", "[name]", "[address]", "[ip]", "[birth date]", WITHHELD];
/// A date of birth has at least this many digits.
const FEWEST_DATE_DIGITS: usize = 6;

static SPELLED_NUMBERS: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
    let pattern = |pattern: &str| Regex::new(&format!(r"(^|[[:^alnum:]])({pattern})($|[[:^alnum:]])")).ok();
    [
        ("[tax id]", r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}|[0-9]{3}-[0-9]{2}-[0-9]{4}"),
        (
            "[phone]",
            r"\+[0-9]([ ()-]{0,2}[0-9]){8,14}|\(?[0-9]{3}(\) ?|[ .-])[0-9]{3}[.-][0-9]{4}|\([0-9]{2,5}\) ?[0-9]{3,5}[ -]?[0-9]{4}|0[0-9]{2,4} [0-9]{3,4} ?[0-9]{3,4}",
        ),
        ("[account]", r"[A-Z]{2}[0-9]{2}( ?[A-Z0-9]{4}){3,7}( ?[A-Z0-9]{1,3})?"),
    ]
    .map(|(mask, source)| (mask, pattern(source).expect("the pattern is valid")))
});

pub fn is_mask(text: &str) -> bool {
    text.starts_with('[') && MASKS.contains(&text)
}

/// The mask for a text that is personal wherever it stands, even in a header. `bare_digits` is as in [`Masking`].
pub fn mask(text: &str, bare_digits: bool) -> Option<&'static str> {
    Masking { bare_digits, ..Masking::default() }.mask(text)
}

/// Which of the kinds that other things resemble are masked in a column. The unmistakable ones always are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Masking {
    /// Digits that pass a checksum. In a column of long ids, one in ten does by chance.
    bare_digits: bool,
    /// The same, inside longer text.
    digits_in_text: bool,
    national_phones: bool,
    ipv4: bool,
    ipv6: bool,
    /// Streets and the rarer names, after which halls, stations and firms are named too.
    names_and_streets: bool,
    /// The column will keep no values whatever they are, so none needs looking at.
    is_needless: bool,
}

impl Masking {
    /// For a value whose column is not known yet.
    pub const ALL: Self = Self {
        bare_digits: true,
        digits_in_text: true,
        national_phones: true,
        ipv4: true,
        ipv6: true,
        names_and_streets: true,
        is_needless: false,
    };

    /// `configured` is the column's `personal`. False vouches for the column, not for an email address that strays in.
    pub fn of(name: &str, configured: Option<bool>, values: &Values) -> Self {
        if configured == Some(false) {
            return Self::default();
        }
        let (heading, probes) = (Heading::of(name), Probes::of(values));
        let runs = probes.iter().flat_map(|text| text.as_bytes().split(|byte| !byte.is_ascii_digit()));
        Self {
            bare_digits: !accounts::holds_long_ids(values.iter().map(|value| value.0.as_bytes())),
            digits_in_text: !accounts::holds_long_ids(runs),
            national_phones: heading.suggests_phones() || !(heading.has(KEY) || heading.is_of_things()),
            ipv4: !network::holds_dotted_numbers(&heading, &probes),
            ipv6: true,
            names_and_streets: !heading.is_of_things(),
            is_needless: configured == Some(true) || heading.is_personal(),
        }
    }

    pub fn mask(self, text: &str) -> Option<&'static str> {
        let bytes = text.as_bytes();
        let count = |test: fn(&u8) -> bool| bytes.iter().filter(|byte| test(byte)).count();
        let digits = count(u8::is_ascii_digit);
        if digits == bytes.len() {
            return accounts::checksummed(bytes).filter(|_| self.bare_digits);
        }
        // Most values are plain numbers and times.
        if number::parse_plain(bytes, Decimal::Point).is_some() || time::parse_iso(bytes).is_some() {
            return None;
        }
        if network::has_email(bytes) {
            return Some("[email]");
        }
        if digits == 0 {
            return names::is_full_name(text, self.names_and_streets).then_some("[name]");
        }
        if (self.ipv4 && count(|&byte| byte == b'.') > 2 && network::has_ipv4(text))
            || (self.ipv6 && has_ipv6_colons(bytes) && network::has_ipv6(text))
        {
            return Some("[ip]");
        }
        let (is_long, is_spaced) = (digits >= *phones::DIGITS.start(), bytes.contains(&b' '));
        if !(is_long || is_spaced) || Reading::default().position(text).is_some() {
            return None;
        }
        let is_street = || self.names_and_streets && is_spaced && streets::likeness(text) == Likeness::Sure;
        let is_birth_date = || digits >= FEWEST_DATE_DIGITS && births::has_birth_date(text);
        (is_long.then(|| self.mask_of_long_number(text, digits)).flatten())
            .or_else(|| is_street().then_some("[address]"))
            .or_else(|| is_birth_date().then_some("[birth date]"))
    }

    fn mask_of_long_number(self, text: &str, digits: usize) -> Option<&'static str> {
        if accounts::has_iban(text) {
            return Some("[account]");
        }
        let by_pattern = || {
            let found = SPELLED_NUMBERS.iter().find(|(_, pattern)| pattern.is_match(text))?.0;
            (found != "[account]" || accounts::has_iban_checksum(text)).then_some(found)
        };
        (accounts::spaced_digits(text))
            .or_else(|| accounts::has_card(text, self.digits_in_text).then_some("[card]"))
            .or_else(|| (digits > *phones::DIGITS.start()).then(by_pattern).flatten())
            .or_else(|| phones::has_phone(text, self.national_phones).then_some("[phone]"))
    }

    /// The values with their masks, unless none needs one.
    pub fn values(self, values: &Values) -> Option<Values> {
        if self.is_needless {
            return None;
        }
        let first = values.iter().position(|(text, _)| self.mask(text).is_some())?;
        let masked = |(at, (text, rows))| (if at < first { text } else { self.mask(text).unwrap_or(text) }, rows);
        Some(values.iter().enumerate().map(masked).collect())
    }

    pub fn cells(self, sampled: SampleColumn) -> SampleColumn {
        if sampled.texts.iter().all(|text| self.mask(text).is_none()) {
            return sampled;
        }
        sampled.map(|text| self.mask(text).unwrap_or(text)).into_iter().collect()
    }
}

/// A time of day has two colons or three, and an address has seven or two in a row.
fn has_ipv6_colons(text: &[u8]) -> bool {
    let mut colons = memchr::memchr_iter(b':', text).enumerate();
    colons.any(|(earlier, at)| earlier == 6 || text.get(at + 1) == Some(&b':'))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn personal_values_are_masked() {
        for (expected, texts) in [
            ("[email]", "write to a.b@example.com|/u?to=a.b%40example.com&x=1|a%2540example%2Eorg"),
            ("[card]", "4111 1111 1111 1111|paid with 4111111111111111|4111-1111-1111-1111|pan=4111111111111111;x"),
            ("[card]", "ref 12 4111 1111 1111 1111 12/27|amex 3782-822463-10005 ok|VISA4111111111111111"),
            ("[tax id]", "529.982.247-25|52998224725"),
            ("[phone]", "+44 20 7946 0958|(212) 555-0142|06 12 34 56 78|0171/2345678|030 12345678|Tel. 612345678"),
            ("[phone]", "8 (912) 345-67-89|070-123 45 67|ring 044 668 18 00 first|01.42.68.53.00"),
            ("[account]", "GB82 WEST 1234 5698 7654 32|Miete DE89370400440532013000 Mai|iban:nl91abna0417164300"),
            ("[account]", "to BE68 5390 0754 7034 RENT 2026|IBANDE89370400440532013000"),
            ("[name]", "Maria Silva|Schäfer, Jürgen|Agnieszka Wiśniewska|Иванов Сергей Петрович|Nagy László"),
            ("[address]", "12 High Street|Hauptstraße 5a, Bonn|3 bis rue des Lilas|Via Roma, 12|ул. Ленина, д. 5"),
            ("[ip]", "81.2.69.142|from 192.168.0.7:443|2001:db8::1|[2a02:8108:0:1:2:3:4:5]:80|src:fe80::1"),
            ("[birth date]", "DOB: 1984-02-29|geb. 29.02.1984"),
        ] {
            texts.split('|').for_each(|text| assert_eq!(Masking::ALL.mask(text), Some(expected), "{text}"));
        }
    }

    #[test]
    fn what_only_resembles_them_is_not() {
        let texts = "Victoria Station|2026-03-10 10:00:00+01:00|42.35103167|10 @ 4.50|9223372036854775807|\
            TX-4111111111111111|at 0.4111111111111111|DE89370400440532013001|1.2.3.4|Chrome/120.0.0.0|v55.3.1.2|\
            03 12 25 33 41|01.02.2026 1030|0-306-40615-2|02134-1234|00:1a:2b:3c:4d:5e:6f:70|std::abs 2|2 TB Hard Drive|\
            W 52 St & 11 Ave|Stellplatz 12|Boarding Gate 12|sent via relay 2|Richmond, Virginia|Müller GmbH|San Martino";
        texts.split('|').for_each(|text| assert_eq!(Masking::ALL.mask(text), None, "{text}"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn any_text_gets_a_known_mask_or_none(text in "([0-9]{1,5}|[ .,:/()+%@\u{a0}é王-]{1,2}|DE|rue|Str|tel|dob|Jan){0,14}") {
            prop_assert!(Masking::ALL.mask(&text).is_none_or(is_mask));
        }
    }
}
