//! A contract's regular expressions. The standard writes them in ECMA-262, and they run on `regex`, in linear time.

use std::{iter::Peekable, str::Chars};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// Enough for some hundred repeats of a class such as `\p{L}`.
const MOST_COMPILED_BYTES: usize = 32 << 20;
const SPACE: &str = r"\t\n\x0B\x0C\r\x{FEFF}\x{2028}\x{2029}\p{Zs}";
const ALL: &str = r"\x00-\x{10FFFF}";

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub source: String,
    /// The error says why a valid pattern cannot be run.
    pub regex: Result<Regex, &'static str>,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    /// What `regex` takes as it stands keeps that crate's meaning, since contracts in use rely on it.
    fn try_from(source: String) -> Result<Self, String> {
        let compile = |translated: String| RegexBuilder::new(&translated).size_limit(MOST_COMPILED_BYTES).build();
        let regex = match Regex::new(&source).map(Ok).or_else(|_| translate(&source).map(compile)) {
            Ok(Ok(regex)) => Ok(regex),
            Ok(Err(regex::Error::Syntax(cause))) => {
                return Err(format!("the pattern is not valid: {}", cause.lines().last().unwrap_or("")));
            }
            Ok(Err(_)) => Err("its repeats make it too large"),
            Err(why) => Err(why),
        };
        Ok(Self { source, regex })
    }
}

/// What an escape or a character stands for.
enum Atom {
    Character(char),
    /// A class, in the syntax of `regex`.
    Class(String),
}

impl Atom {
    fn spelled(self) -> String {
        match self {
            Self::Character(character) => format!(r"\x{{{:X}}}", u32::from(character)),
            Self::Class(class) => class,
        }
    }
}

#[derive(Clone)]
struct Source<'a>(Peekable<Chars<'a>>);

type Translated<T> = Result<T, &'static str>;

const LOOKS_AROUND: &str = "it needs look-around or back-references";
const FOREIGN: &str = "it has syntax that means different things in different engines";

impl Source<'_> {
    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.0.clone().take(text.len()).eq(text.chars());
        if is_next {
            self.0.nth(text.len() - 1);
        }
        is_next
    }

    fn until(&mut self, end: char) -> String {
        self.0.by_ref().take_while(|&character| character != end).collect()
    }

    fn hex(&mut self, digits: usize) -> Translated<u32> {
        u32::from_str_radix(&self.0.by_ref().take(digits).collect::<String>(), 16).map_err(|_| FOREIGN)
    }

    /// What follows `\u`. A character beyond the basic plane is written as its two halves.
    fn code_point(&mut self) -> Translated<char> {
        if self.eat("{") {
            return u32::from_str_radix(&self.until('}'), 16).ok().and_then(char::from_u32).ok_or(FOREIGN);
        }
        let mut halves = vec![self.hex(4)? as u16];
        if char::from_u32(halves[0].into()).is_none() && self.eat(r"\u") {
            halves.push(self.hex(4)? as u16);
        }
        char::decode_utf16(halves).next().and_then(Result::ok).ok_or("it matches half of a character")
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Translated<Atom> {
        // `regex` says what is wrong with a backslash at the end.
        let Some(letter) = self.0.next() else { return Ok(Atom::Class(r"\".to_owned())) };
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let class = |members: &str| Ok(Atom::Class(format!("[{negation}{members}]")));
        Ok(Atom::Character(match letter {
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("0-9A-Za-z_"),
            's' | 'S' => return class(SPACE),
            'p' | 'P' if self.eat("{") => return Ok(Atom::Class(format!(r"\{letter}{{{}}}", self.until('}')))),
            'b' => '\x08',
            't' => '\t',
            'n' => '\n',
            'v' => '\x0B',
            'f' => '\x0C',
            'r' => '\r',
            '0' if !self.0.peek().is_some_and(char::is_ascii_digit) => '\0',
            'c' => char::from(self.0.next_if(char::is_ascii_alphabetic).ok_or(FOREIGN)? as u8 % 32),
            'x' => char::from(self.hex(2)? as u8),
            'u' => self.code_point()?,
            '1'..='9' | 'k' => return Err(LOOKS_AROUND),
            other if other.is_ascii_alphanumeric() => return Err(FOREIGN),
            other => other,
        }))
    }

    fn member(&mut self) -> Translated<Option<Atom>> {
        match self.0.next() {
            Some('\\') => self.escape().map(Some),
            Some('[') if self.0.peek() == Some(&':') => Err(FOREIGN),
            other => Ok(other.map(Atom::Character)),
        }
    }

    /// What follows a `[`. A dash beside a class such as `\w` is itself.
    fn class(&mut self) -> Translated<String> {
        let (is_negated, mut members) = (self.eat("^"), String::new());
        while !self.eat("]") {
            let Some(first) = self.member()? else { return Ok("[".to_owned()) };
            let has_dash = !self.clone().eat("-]") && self.eat("-");
            let last = if has_dash { self.member()? } else { None };
            let is_range = matches!((&first, &last), (Atom::Character(_), Some(Atom::Character(_))));
            members += &first.spelled();
            members.extend(last.map(|last| format!("{}{}", if is_range { "-" } else { r"\-" }, last.spelled())));
        }
        let negation = if is_negated == members.is_empty() { "" } else { "^" };
        Ok(format!("[{negation}{}]", if members.is_empty() { ALL } else { &members }))
    }

    /// What follows a `{`, which is itself unless it opens a count.
    fn count(&mut self) -> String {
        let mut ahead = self.clone();
        let inner: String = std::iter::from_fn(|| ahead.0.next_if(|c| c.is_ascii_digit() || *c == ',')).collect();
        if inner.starts_with(|c: char| c.is_ascii_digit()) && inner.matches(',').count() <= 1 && ahead.eat("}") {
            *self = ahead;
            return format!("{{{inner}}}");
        }
        r"\{".to_owned()
    }

    /// What follows a `(`.
    fn group(&mut self) -> Translated<&'static str> {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.eat(start)) {
            return Err(LOOKS_AROUND);
        } else if self.eat("?<") {
            self.until('>');
            return Ok("(");
        }
        let opening = ["(?:", "(?i:", "(?i)"].into_iter().find(|opening| self.eat(&opening[1..]));
        opening.or((self.0.peek() != Some(&'?')).then_some("(")).ok_or(FOREIGN)
    }
}

/// A pattern of ECMA-262, with its annex for web browsers, in the syntax of `regex`.
fn translate(pattern: &str) -> Translated<String> {
    let (mut source, mut translated) = (Source(pattern.chars().peekable()), String::new());
    while let Some(character) = source.0.next() {
        match character {
            '\\' if source.eat("b") => translated += r"(?-u:\b)",
            '\\' if source.eat("B") => translated += r"(?-u:\B)",
            '\\' => translated += &source.escape()?.spelled(),
            '.' => translated += r"[^\n\r\x{2028}\x{2029}]",
            '[' => translated += &source.class()?,
            '{' => translated += &source.count(),
            '(' => translated += source.group()?,
            ')' | '^' | '$' | '|' | '*' | '+' | '?' => translated.push(character),
            other => translated += &Atom::Character(other).spelled(),
        }
    }
    Ok(translated)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiled(source: &str) -> Result<Regex, &'static str> {
        Pattern::try_from(source.to_owned()).unwrap().regex
    }

    #[test]
    fn what_only_ecma_262_allows_means_what_it_does_there() {
        for (source, good, bad) in [
            (r"^\w{1,255}$", "a_9", "é"),
            (r"^[\w-\.]+$", "a-b.c", "a,b"),
            (r"^[\w-.]+@([\w-]+\.)+[\w-]{2,4}$", "a.b@c.de", "a@b"),
            (r"^[.-\d]+$", "1-2.", "/"),
            (r"^[^]$", "\n", "ab"),
            (r"^a[]?$", "a", "ab"),
            (r"^[[\]&&]+[^]$", "[&]x", "ax"),
            (r"^{\d+}$", "{12}", "{١}"),
            (r"^a{,2}\cJ\0[\b]$", "a{,2}\n\0\x08", "aa\n\0\x08"),
            (r"^\uD83D\uDE00\/.$", "😀/é", "😀/\r"),
            (r"^(?<$a>\bx\B.)\s\S$", "xy\u{feff}z", "x- z"),
            (r"^\p{L}{1,255}$", "Zoë", "Z1"),
            (r"(?i)^\w{1,255}x$", "aX", "a"),
        ] {
            let regex = compiled(source).unwrap();
            assert!(Regex::new(source).is_err() && regex.is_match(good) && !regex.is_match(bad), "{source}");
        }
    }

    #[test]
    fn what_regex_takes_keeps_its_meaning() {
        assert!(compiled(r"^\w{1,20}$").unwrap().is_match("é"));
        assert!(compiled(r"\A[[:alpha:]&&[^b]]\z").unwrap().is_match("a"));
    }

    #[test]
    fn the_rest_is_valid_and_not_run_or_else_refused() {
        for source in [r"(?=a)b", r"(?<!a)b", r"(a)\1", r"\k<a>", r"\Qa\E", r"(?>a)", r"\uD83D", r"(.{999}){999}"] {
            assert!(compiled(source).is_err(), "{source}");
        }
        for source in ["(", "[a", "[z-a]", "*a", "a{2,1}", "a\\"] {
            assert!(Pattern::try_from(source.to_owned()).is_err(), "{source}");
        }
    }
}
