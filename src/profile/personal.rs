//! Recognising personal data, by a column's name and by the look of its values.

use std::sync::LazyLock;

use hashbrown::HashSet;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::cell::Reading;
use crate::{
    model::wording::{among, name_words},
    sketch::{Values, stats::ratio},
};

/// Why a column keeps no values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    FreeText,
    Personal,
}

pub const WITHHELD: &str = "[withheld]";
const MASKS: [&str; 7] = ["[email]", "[phone]", "[card]", "[tax id]", "[account]", "[name]", WITHHELD];

/// The shortest number with a checksum, a Brazilian CPF, has this many digits.
pub const FEWEST_CHECKSUM_DIGITS: usize = 11;
/// Once this share of a column's cells looks personal, the others probably are too.
const PERSONAL_SHARE: f64 = 0.3;
/// With more distinct values to a cell than this, a column is no list of codes.
const VARIED: f64 = 0.5;
/// A varied column is free text once this share of its cells are sentences.
const SENTENCE_SHARE: f64 = 0.5;
/// A column that is named as a note is free text once this share of its cells has several words.
const PHRASE_SHARE: f64 = 0.3;

const PERSONAL_WORDS: &str = "email emails phone telephone telefone telefon telefono tel fax cellphone celular msisdn \
    surname forename firstname lastname fullname username nickname sobrenome apellido vorname nachname prenom \
    ssn cpf nino nif passport iban dob birthdate birthday birth dateofbirth address addr endereco emailaddress \
    phonenumber cardnumber creditcard cardholder password";
const PEOPLE: &str = "first last full given family middle maiden legal display user customer client contact attendee \
    patient employee guest member person buyer holder owner passenger student driver billing shipping recipient \
    sender registrant speaker donor manager author cliente completo";
/// A last word that makes a column about the datum, not the datum itself: `email_opt_in`, `phone_type`.
const QUALIFIERS: &str = "type kind status in out optin flag count verified valid domain country state region city \
    brand consent sent opened bounced clicks rate weight year preference model os";
const NOTE_WORDS: &str = "note notes comment comments remark remarks message feedback memo narrative";

const GIVEN_NAMES: &str = "aaron adam ahmed aisha alan albert alejandro alex alexander ali alice amanda amy ana andre andrea \
    andrew angela anna anne anthony antonio ashley barbara beatriz ben benjamin betty bob brian bruno camila carl carla \
    carlos carmen carol catherine charles chen chloe chris christopher claire daniel david deborah dennis diana diego \
    donald donna dorothy edward elena elizabeth emily emma eric eva fatima fernanda fernando francesca francisco frank \
    gabriel gary george giovanni giulia grace hannah hans helen henry hiroshi ian isabel ivan jack jacob james jan jane \
    janet jason javier jean jeffrey jennifer jessica joao john jonathan jorge jose joseph joshua juan julia juliana \
    julie karen kate katherine kenneth kevin kimberly laura lauren li liam linda lisa lucas lucia luis marco margaret \
    maria marie mark martin mary matthew megan melissa mia michael michelle miguel mohammed muhammad nancy nicholas \
    nicole noah oliver olivia omar pablo patricia patrick paul paula paulo pedro peter pierre priya rachel rafael rahul \
    rebecca richard robert ronald rosa ruth ryan sam samuel sandra sara sarah scott sharon sofia sophie stephanie \
    stephen steven susan thomas timothy tom wei william yuki zoe";
const SURNAMES: &str = "adams ali allen almeida alves anderson baker bianchi brown campbell carter chen clark costa davies \
    davis doe dubois evans fernandez ferreira fischer flores garcia gomez gonzalez green gupta hall harris hernandez \
    hill ivanov jackson johnson jones khan kim king kowalski kumar lee lewis li lima liu lopez martin martinez meyer \
    miller mitchell moore muller murphy nelson nguyen okafor oliveira park patel pereira perez ramirez rivera roberts \
    robinson rodrigues rodriguez rossi sanchez santos sato schmidt schneider scott sharma silva singh smith souza \
    suzuki tanaka taylor thomas thompson torres walker wang weber white williams wilson wong wright young zhang";

static GIVEN: LazyLock<HashSet<&str>> = LazyLock::new(|| GIVEN_NAMES.split_ascii_whitespace().collect());
static FAMILY: LazyLock<HashSet<&str>> = LazyLock::new(|| SURNAMES.split_ascii_whitespace().collect());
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

/// The mask for a value that looks personal. `bare_digits` is false in a column of long ids,
/// where one in ten passes a checksum by chance.
pub fn mask(text: &str, bare_digits: bool) -> Option<&'static str> {
    let bytes = text.as_bytes();
    if has_email(bytes) {
        return Some("[email]");
    }
    match bytes.iter().filter(|byte| byte.is_ascii_digit()).count() {
        0 => return is_full_name(text).then_some("[name]"),
        1..=8 => return None,
        _ => {}
    }
    if bytes.iter().all(u8::is_ascii_digit) {
        return checksummed(bytes).filter(|_| bare_digits);
    }
    if Reading::default().position(text).is_some() {
        return None;
    }
    // Only digits that stand alone or in groups are checked, and not those inside a code such as `TX4111…`.
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != ' ' && c != '-');
    let apart = runs.filter(|run| run.contains(' ') || (run.len() == text.len() && run.matches('-').count() == 3));
    let mut digit_runs = apart.map(|run| run.bytes().filter(u8::is_ascii_digit).collect::<Vec<u8>>());
    digit_runs.find_map(|digits| checksummed(&digits)).or_else(|| {
        let found = SPELLED_NUMBERS.iter().find(|(_, pattern)| pattern.is_match(text))?.0;
        (found != "[account]" || has_iban_checksum(text)).then_some(found)
    })
}

fn has_email(text: &[u8]) -> bool {
    memchr::memchr_iter(b'@', text).any(|at| {
        let domain = text[at + 1..].split(u8::is_ascii_whitespace).next().unwrap_or_default();
        at > 0
            && !text[at - 1].is_ascii_whitespace()
            && domain.windows(2).any(|w| w[0] == b'.' && w[1].is_ascii_alphabetic())
    })
}

/// The mask for digits that pass the checksum of a payment card (Luhn) or of a Brazilian CPF.
#[inline]
pub fn checksummed(digits: &[u8]) -> Option<&'static str> {
    let digit = |at: usize| u32::from(digits[at].wrapping_sub(b'0'));
    match (digits.len(), digits.first()?) {
        (16, b'2'..=b'6') | (14 | 15, b'3') | (13, b'4') => {
            let doubled = |d: u32| d * 2 - if d > 4 { 9 } else { 0 };
            let weigh = |at: usize| if (digits.len() - at).is_multiple_of(2) { doubled(digit(at)) } else { digit(at) };
            (0..digits.len()).map(weigh).sum::<u32>().is_multiple_of(10).then_some("[card]")
        }
        (11, first) => {
            let check = |n: usize| (0..n).map(|at| digit(at) * (n + 1 - at) as u32).sum::<u32>() * 10 % 11 % 10;
            (check(9) == digit(9) && check(10) == digit(10) && digits.iter().any(|d| d != first)).then_some("[tax id]")
        }
        _ => None,
    }
}

fn has_iban_checksum(text: &str) -> bool {
    let symbols: Vec<u32> = text.chars().filter_map(|c| c.to_digit(36)).collect();
    let (head, tail) = symbols.split_at(4.min(symbols.len()));
    tail.iter().chain(head).fold(0, |rest, &symbol| (rest * if symbol > 9 { 100 } else { 10 } + symbol) % 97) == 1
}

/// Whether the column holds long ids: many have the length of a card or tax number, and few its checksum.
pub fn holds_long_ids<'a>(values: impl Iterator<Item = &'a [u8]>) -> bool {
    let long = values.filter(|text| text.len() >= FEWEST_CHECKSUM_DIGITS && text.iter().all(u8::is_ascii_digit));
    let (all, passing) =
        long.fold((0, 0), |(all, passing), text| (all + 1, passing + u32::from(checksummed(text).is_some())));
    all >= 8 && passing * 3 < all
}

/// The first and last word, where the text could be somebody's name.
fn name_parts(text: &str) -> Option<(String, String)> {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
    let fold = |word: &str| {
        if word.is_ascii() { word.to_ascii_lowercase() } else { deunicode::deunicode(word).to_lowercase() }
    };
    let first = words.next().filter(|_| text.len() <= 48)?;
    let last = words.next_back().unwrap_or("");
    (words.count() <= 2).then(|| (fold(first), fold(last)))
}

fn is_full_name(text: &str) -> bool {
    text.contains(' ')
        && name_parts(text).is_some_and(|(first, last)| {
            let (given, family) = if text.contains(',') { (last, first) } else { (first, last) };
            GIVEN.contains(given.as_str()) && FAMILY.contains(family.as_str())
        })
}

fn holds_names(values: &Values) -> bool {
    let is_name = |text: &str| {
        text == "[name]"
            || text.len() > 2
                && name_parts(text).is_some_and(|(first, last)| {
                    GIVEN.contains(first.as_str())
                        || FAMILY.contains(if last.is_empty() { &first } else { &last }.as_str())
                })
    };
    // Different names have become one mask, so it counts as several values.
    let weight = |(text, rows): (&str, u64)| if text == "[name]" { rows.min(4) } else { 1 };
    let probes = || values.iter().step_by(values.len() / 64 + 1);
    let names: u64 = probes().filter(|value| is_name(value.0)).map(weight).sum();
    names >= 4 && names * 3 >= probes().map(weight).sum()
}

/// Whether the name alone marks a column as personal.
pub fn has_personal_name(name: &str) -> bool {
    let words = name_words(name);
    let has = |vocabulary: &str| words.iter().any(|word| among(word, vocabulary));
    let Some(last) = words.last() else { return false };
    if words.len() > 1 && (among(last, QUALIFIERS) || among(&words[0], "has is n num")) {
        return false;
    }
    let numbered = has("number no num nr id");
    has(PERSONAL_WORDS)
        || (has("name nome nombre") && has(PEOPLE))
        || (numbered && has("card tax national social mobile cell licence license") && words.len() <= 3)
        || matches!(words.join(" ").as_str(), "e mail" | "mail" | "ip" | "street" | "credit card")
}

/// Whether a cell of JSON, such as a list of passengers, has a member with a personal name.
fn has_personal_member(text: &str) -> bool {
    let names = text.match_indices("\":").filter_map(|(end, _)| text[..end].rsplit('"').next());
    text.starts_with(['[', '{']) && names.into_iter().any(has_personal_name)
}

/// Why a column's values may not be kept, if they may not. `values` are already masked.
pub fn reason_to_withhold(name: &str, values: &Values, filled: u64, distinct: u64, is_text: bool) -> Option<Withheld> {
    let kept = values.total();
    let share_of = |test: &dyn Fn(&str) -> bool| ratio(values.iter().filter(|v| test(v.0)).map(|v| v.1).sum(), kept);
    let words = name_words(name);
    let variety = ratio(distinct, filled);
    // A bare `name` may be a station's or a product's, but those repeat.
    let vaguely_named = matches!(words.as_slice(), [word] if among(word, "name nome nombre mobile contact customer"));
    if has_personal_name(name)
        || share_of(&is_mask) >= PERSONAL_SHARE
        || values.iter().any(|(text, _)| has_personal_member(text))
        || (is_text && ((vaguely_named && variety > VARIED && distinct > 1) || holds_names(values)))
    {
        return Some(Withheld::Personal);
    }
    let is_note = words.iter().any(|word| among(word, NOTE_WORDS)) && !words.iter().any(|w| among(w, "type code id"));
    let is_sentence = |text: &str| text.len() >= 30 && text.matches(' ').count() >= 4 && !text.starts_with(['{', '[']);
    let is_prose =
        kept * 2 < filled && values.len() < 64 || (variety > VARIED && share_of(&is_sentence) >= SENTENCE_SHARE);
    (is_text && (is_prose || is_note && share_of(&|text| text.contains(' ')) >= PHRASE_SHARE))
        .then_some(Withheld::FreeText)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn personal_values_are_masked_and_others_are_not() {
        for (text, expected) in [
            ("write to a.b@example.com", Some("[email]")),
            ("4111 1111 1111 1111", Some("[card]")),
            ("paid with 4111111111111111", Some("[card]")),
            ("4111-1111-1111-1111", Some("[card]")),
            ("529.982.247-25", Some("[tax id]")),
            ("52998224725", Some("[tax id]")),
            ("+44 20 7946 0958", Some("[phone]")),
            ("(212) 555-0142", Some("[phone]")),
            ("GB82 WEST 1234 5698 7654 32", Some("[account]")),
            ("Maria Silva", Some("[name]")),
            ("Victoria Station", None),
            ("2026-03-10 10:00:00+01:00", None),
            ("42.35103167", None),
            ("10 @ 4.50", None),
            ("9223372036854775807", None),
        ] {
            assert_eq!(mask(text, true), expected, "{text}");
        }
    }

    #[test]
    fn names_mark_columns() {
        for name in ["Email", "attendee_name", "billingAddress", "card_number", "CPF", "date_of_birth"] {
            assert!(has_personal_name(name), "{name}");
        }
        for name in ["email_opt_in", "station_name", "card_type", "tax", "hotel"] {
            assert!(!has_personal_name(name), "{name}");
        }
    }
}
