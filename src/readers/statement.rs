//! From SQL text to statements, each with its literals set apart from its shape.

use std::io::Write;

use sqlparser::{
    ast,
    dialect::{self as dialects, Dialect as Grammar},
    keywords::Keyword,
    parser::Parser,
    tokenizer::{Location, Token, TokenWithSpan, Tokenizer},
};

use crate::sketch::hash;

/// A statement's tree can be as deep as it has keywords and operators, and the stack has room for this many.
const MOST_OPERATORS: usize = 30_000;
/// Generated SQL nests deeper than the parser's own limit of 50.
const DEEPEST: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Postgres,
    Snowflake,
    BigQuery,
    Generic,
    DuckDb,
    Redshift,
    Databricks,
    SqlServer,
    MySql,
}

impl Dialect {
    pub const ALL: [Self; 9] = [
        Self::Postgres,
        Self::Snowflake,
        Self::BigQuery,
        Self::Generic,
        Self::DuckDb,
        Self::Redshift,
        Self::Databricks,
        Self::SqlServer,
        Self::MySql,
    ];

    fn grammar(self) -> &'static dyn Grammar {
        match self {
            Self::Postgres => &dialects::PostgreSqlDialect {},
            Self::Snowflake => &dialects::SnowflakeDialect,
            Self::BigQuery => &dialects::BigQueryDialect,
            Self::Generic => &dialects::GenericDialect,
            Self::DuckDb => &dialects::DuckDbDialect,
            Self::Redshift => &dialects::RedshiftSqlDialect {},
            Self::Databricks => &dialects::DatabricksDialect,
            Self::SqlServer => &dialects::MsSqlDialect {},
            Self::MySql => &dialects::MySqlDialect {},
        }
    }
}

pub struct Statement {
    pub dialect: Dialect,
    tokens: Vec<TokenWithSpan>,
    /// Where each literal and parameter starts.
    pub slots: Vec<Location>,
    /// The text of each; none for a parameter whose value is not known.
    pub literals: Vec<Option<String>>,
    /// The same for statements that differ only in literals, case, spaces and comments.
    pub shape: u64,
    /// The same, whatever the lengths of their lists.
    pub family: u64,
    pub line: u64,
    /// Its text could not be cut into tokens to its end.
    pub is_broken: bool,
}

fn literal_of(token: &Token) -> Option<&String> {
    match token {
        Token::Number(text, _)
        | Token::SingleQuotedString(text)
        | Token::DoubleQuotedString(text)
        | Token::TripleSingleQuotedString(text)
        | Token::TripleDoubleQuotedString(text)
        | Token::SingleQuotedRawStringLiteral(text)
        | Token::DoubleQuotedRawStringLiteral(text)
        | Token::NationalStringLiteral(text)
        | Token::EscapedStringLiteral(text)
        | Token::UnicodeStringLiteral(text)
        | Token::HexStringLiteral(text) => Some(text),
        Token::DollarQuotedString(quoted) => Some(&quoted.value),
        _ => None,
    }
}

/// The values in PostgreSQL's `parameters: $1 = 'COMP', $2 = NULL`, each with its name.
pub fn parameters(detail: &str) -> Vec<(String, String)> {
    let mut tokens = Tokenizer::new(Dialect::Postgres.grammar(), detail).tokenize().unwrap_or_default();
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let bound = |tokens: &[Token]| match tokens {
        [Token::Placeholder(name), Token::Eq, value] => Some((name.clone(), literal_of(value)?.clone())),
        _ => None,
    };
    tokens.windows(3).filter_map(bound).collect()
}

impl Statement {
    /// None where it has only spaces and comments.
    fn of(
        mut tokens: Vec<TokenWithSpan>,
        dialect: Dialect,
        parameters: &[(String, String)],
        is_broken: bool,
    ) -> Option<Self> {
        let (mut shape, mut family, mut slots, mut literals) =
            (vec![dialect as u8], Vec::new(), Vec::new(), Vec::new());
        let mut line = None;
        for TokenWithSpan { token, span } in
            tokens.iter_mut().filter(|token| !matches!(token.token, Token::Whitespace(_)))
        {
            line = line.or(Some(span.start.line));
            let literal = match &*token {
                Token::Placeholder(name) => {
                    let value = parameters.iter().find(|known| known.0 == *name).map(|known| known.1.clone());
                    // `pg_stat_statements` writes `interval $1`, which only parses with a literal there.
                    *token = Token::SingleQuotedString(String::new());
                    Some(value)
                }
                other => literal_of(other).map(|text| Some(text.clone())),
            };
            let start = shape.len();
            match (literal, &*token) {
                (Some(literal), token) => {
                    slots.push(span.start);
                    literals.push(literal);
                    shape.extend(if matches!(token, Token::Number(..)) { b"0 " } else { b"' " });
                    family.truncate(family.strip_suffix(b"? , ").unwrap_or(&family).len());
                    family.extend(b"? ");
                    continue;
                }
                (None, Token::Word(word)) => {
                    shape.extend(word.quote_style.map(|_| b'"'));
                    shape.extend(word.value.bytes().map(|byte| byte.to_ascii_lowercase()));
                }
                (None, other) => drop(write!(shape, "{other}")),
            }
            shape.push(b' ');
            family.extend(&shape[start..]);
        }
        shape.push(is_broken.into());
        let line = line.or(is_broken.then(|| tokens.last().map_or(1, |token| token.span.end.line)))?;
        Some(Self { dialect, tokens, slots, literals, shape: hash(&shape), family: hash(&family), line, is_broken })
    }

    /// The statements of some text. Each is parsed by itself, so that one that fails hides no other.
    pub fn split(text: &str, dialect: Dialect, parameters: &[(String, String)]) -> Vec<Self> {
        let mut tokens = Vec::with_capacity(text.len() / 2);
        let mut is_broken =
            Tokenizer::new(dialect.grammar(), text).tokenize_with_location_into_buf(&mut tokens).is_err();
        let mut statements = Vec::new();
        while let Some(end) = tokens.iter().rposition(|token| token.token == Token::SemiColon) {
            statements.extend(Self::of(tokens.split_off(end + 1), dialect, parameters, std::mem::take(&mut is_broken)));
            tokens.pop();
        }
        statements.extend(Self::of(tokens, dialect, parameters, is_broken));
        statements.reverse();
        statements
    }

    /// Its words and literals.
    pub fn words(&self) -> String {
        let word = |token: &'_ TokenWithSpan| match &token.token {
            Token::Word(word) => Some(format!("{} ", word.value)),
            other => literal_of(other).map(|text| format!("{text} ")),
        };
        self.tokens.iter().filter_map(word).collect()
    }

    /// None where it does not parse. The parser's message is dropped, since it quotes the text.
    /// It may turn out to be several, as scripts often leave the semicolons out.
    pub fn parse(&self) -> Option<Vec<ast::Statement>> {
        let is_operator = |token: &&TokenWithSpan| match &token.token {
            Token::Word(word) => word.keyword != Keyword::NoKeyword,
            Token::Whitespace(_) | Token::Comma | Token::Period | Token::LParen | Token::RParen => false,
            other => literal_of(other).is_none(),
        };
        if self.is_broken || self.tokens.iter().filter(is_operator).count() > MOST_OPERATORS {
            return None;
        }
        let parser = Parser::new(self.dialect.grammar()).with_recursion_limit(DEEPEST);
        let mut parser = parser.with_tokens_with_locations(self.tokens.clone());
        std::iter::from_fn(|| (parser.peek_token_ref().token != Token::EOF).then(|| parser.parse_statement().ok()))
            .collect()
    }
}
