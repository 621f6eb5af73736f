//! Splits assembly program text into tokens.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    /// The value, and whether it was written as an integer.
    Number(f64, bool),
    /// `..`
    Range,
    Symbol(u8),
    End,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    position: usize,
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], position: usize) -> Self {
        Self { text, position }
    }

    /// Returns the next token and its byte offset.
    pub fn next_token(&mut self) -> (Token<'a>, usize) {
        self.skip_whitespace_and_comments();
        let start = self.position;
        let token = match (self.peek_byte(0), self.peek_byte(1)) {
            _ if start == self.text.len() => Token::End,
            (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => self.scan_number(),
            (b'.', b'.') => {
                self.position += 2;
                Token::Range
            }
            (byte, _) if is_identifier_byte(byte) => self.scan_word(),
            (byte, _) => {
                self.position += 1;
                Token::Symbol(byte)
            }
        };
        (token, start)
    }

    fn peek_byte(&self, ahead: usize) -> u8 {
        self.text.get(self.position + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, predicate: impl Fn(u8) -> bool) {
        self.position += self.text[self.position..]
            .iter()
            .take_while(|&&byte| predicate(byte))
            .count();
    }

    fn skip_whitespace_and_comments(&mut self) {
        loop {
            self.skip_while(|byte| byte.is_ascii_whitespace());
            if self.peek_byte(0) != b'#' {
                return;
            }
            self.skip_while(|byte| byte != b'\n' && byte != b'\r');
        }
    }

    fn get_text_from(&self, start: usize) -> &'a str {
        str::from_utf8(&self.text[start..self.position]).unwrap_or_default()
    }

    fn scan_word(&mut self) -> Token<'a> {
        let start = self.position;
        self.skip_while(is_identifier_byte);
        Token::Word(self.get_text_from(start))
    }

    fn scan_number(&mut self) -> Token<'a> {
        // The texture targets 1D, 2D and 3D start with a digit.
        if self.peek_byte(0) != b'.' && self.peek_byte(1) == b'D' {
            return self.scan_word();
        }
        let start = self.position;
        self.skip_while(|byte| byte.is_ascii_digit());
        let integer_end = self.position;
        // In `0..3` and `1.x`, the dot starts the next token.
        let dot_starts_next_token = self.peek_byte(1) == b'.'
            || (is_identifier_byte(self.peek_byte(1))
                && !b"0123456789eE".contains(&self.peek_byte(1)));
        if self.peek_byte(0) == b'.' && !dot_starts_next_token {
            self.position += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        let sign = usize::from(matches!(self.peek_byte(1), b'+' | b'-'));
        if matches!(self.peek_byte(0), b'e' | b'E') && self.peek_byte(1 + sign).is_ascii_digit() {
            self.position += 1 + sign;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        Token::Number(
            self.get_text_from(start).parse().unwrap_or_default(),
            self.position == integer_end,
        )
    }
}
