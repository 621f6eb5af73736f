//! Token lookahead, consumption and error locations for the assembly parser.

use super::ParseError;
use super::lexer::{Lexer, Token};

pub type ParseResult<T> = Result<T, ParseError>;

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a [u8],
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    pub offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], start: usize) -> Self {
        let mut lexer = Lexer::new(text, start);
        let (token, offset) = lexer.next_token();
        Self {
            text,
            lexer,
            token,
            offset,
        }
    }

    pub fn error_at<T>(&self, offset: usize, message: impl Into<String>) -> ParseResult<T> {
        let before = &self.text[..offset];
        let lone_carriage_returns = (0..offset)
            .filter(|&index| before[index] == b'\r' && self.text.get(index + 1) != Some(&b'\n'));
        Err(ParseError {
            offset,
            line: 1
                + before.iter().filter(|&&byte| byte == b'\n').count()
                + lone_carriage_returns.count(),
            column: 1 + before
                .iter()
                .rev()
                .take_while(|byte| !b"\r\n".contains(byte))
                .count(),
            message: message.into(),
        })
    }

    pub fn error_at_token<T>(&self, message: impl Into<String>) -> ParseResult<T> {
        self.error_at(self.offset, message)
    }

    pub fn advance(&mut self) {
        (self.token, self.offset) = self.lexer.next_token();
    }

    pub fn eat_token(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, symbol: u8) -> bool {
        self.eat_token(Token::Symbol(symbol))
    }

    pub fn expect(&mut self, symbol: u8) -> ParseResult<()> {
        if self.eat(symbol) {
            Ok(())
        } else {
            self.error_at_token(format!("expected '{}'", symbol as char))
        }
    }

    /// Consumes an optional sign, and returns true if it is `-`.
    pub fn parse_sign(&mut self) -> bool {
        if self.eat(b'+') {
            false
        } else {
            self.eat(b'-')
        }
    }

    /// Consumes a word for which `lookup` returns a value. `expected` describes the word in the error message.
    pub fn parse_word<T>(
        &mut self,
        expected: &str,
        lookup: impl FnOnce(&'a str) -> Option<T>,
    ) -> ParseResult<T> {
        if let Token::Word(word) = self.token
            && let Some(value) = lookup(word)
        {
            self.advance();
            return Ok(value);
        }
        self.error_at_token(format!("expected {expected}"))
    }

    /// Consumes `.name` if `name` is in `choices`, and returns its value.
    pub fn parse_optional_member<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        if self.token != Token::Symbol(b'.') {
            return None;
        }
        let (next, _) = self.lexer.clone().next_token();
        let &(_, value) = choices.iter().find(|(name, _)| next == Token::Word(name))?;
        self.advance();
        self.advance();
        Some(value)
    }

    pub fn eat_member(&mut self, name: &str) -> bool {
        self.parse_optional_member(&[(name, ())]).is_some()
    }

    pub fn parse_member<T: Copy>(&mut self, choices: &[(&str, T)]) -> ParseResult<T> {
        self.parse_optional_member(choices)
            .map(Ok)
            .unwrap_or_else(|| {
                let names: Vec<_> = choices.iter().map(|(name, _)| format!(".{name}")).collect();
                self.error_at_token(format!("expected {}", names.join(" or ")))
            })
    }

    /// Parses an integer that is less than `limit`.
    pub fn parse_integer(&mut self, limit: u32) -> ParseResult<u32> {
        match self.token {
            Token::Number(value, true) if value < f64::from(limit) => {
                self.advance();
                Ok(value as u32)
            }
            Token::Number(value, _) => {
                self.error_at_token(format!("expected an integer below {limit}, found {value}"))
            }
            _ => self.error_at_token(format!("expected an integer below {limit}")),
        }
    }

    pub fn parse_signed_float(&mut self) -> ParseResult<f32> {
        let negative = self.parse_sign();
        let Token::Number(value, _) = self.token else {
            return self.error_at_token("expected a number");
        };
        self.advance();
        let value = (value as f32).min(f32::MAX);
        Ok(if negative { -value } else { value })
    }

    /// Parses `[index]`.
    pub fn parse_index(&mut self, limit: usize) -> ParseResult<u8> {
        self.expect(b'[')?;
        let index = self.parse_integer(limit as u32)?;
        self.expect(b']')?;
        Ok(index as u8)
    }

    /// Parses `[index]`, or returns 0 if there is none.
    pub fn parse_optional_index(&mut self, limit: usize) -> ParseResult<u8> {
        if self.token == Token::Symbol(b'[') {
            self.parse_index(limit)
        } else {
            Ok(0)
        }
    }

    /// Parses `[index]`, or `[first..last]` if `allows_multiple` is true.
    pub fn parse_index_range(
        &mut self,
        limit: u32,
        allows_multiple: bool,
    ) -> ParseResult<std::ops::RangeInclusive<u32>> {
        self.expect(b'[')?;
        let first = self.parse_integer(limit)?;
        let last = if allows_multiple && self.token == Token::Range {
            self.advance();
            self.parse_integer(limit)?
        } else {
            first
        };
        if last < first {
            return self.error_at_token(format!(
                "invalid range {first}..{last}: the first index exceeds the last"
            ));
        }
        self.expect(b']')?;
        Ok(first..=last)
    }
}
