//! Splits source bytes into preprocessing tokens, and removes comments and line continuations.

use crate::diagnostic::{Location, Result, bail, ensure};
use crate::limit::MAX_TOKEN_LENGTH;
use crate::token::{Punct, Symbols, Token, TokenKind};
use std::borrow::Cow;
use vitriol_options::ShaderOptions;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub(super) struct Scanner<'a> {
    bytes: Cow<'a, [u8]>,
    /// The offsets in `bytes` of removed line continuations, in descending order. Each one increments the line number.
    splices: Vec<usize>,
    /// Whether a removed line continuation ends a `//` comment.
    splice_ends_comment: bool,
    /// The last comment ended at a removed line continuation, which is the next token.
    has_pending_newline: bool,
    position: usize,
    line_start: usize,
    pub source: u32,
    pub line: u32,
}

/// Returns the length of the line break at the start of `bytes`, or 0 if there is none.
fn get_line_break_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'\r', b'\n', ..] | [b'\n', b'\r', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Returns the offset of the first byte at or after `start` that does not satisfy `predicate`.
fn find_end_of_run(bytes: &[u8], start: usize, predicate: impl Fn(u8) -> bool) -> usize {
    start
        + bytes[start..]
            .iter()
            .take_while(|&&byte| predicate(byte))
            .count()
}

fn get_number_length(bytes: &[u8]) -> usize {
    let digits = |start| find_end_of_run(bytes, start, |byte| byte.is_ascii_digit());
    let mut end = digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end..] {
        end += 2;
    }
    find_end_of_run(bytes, end, is_identifier_byte)
}

/// Returns `text` up to its terminating NUL. A NUL inside a terminated comment does not end the text.
pub fn truncate_at_terminator(text: &[u8]) -> &[u8] {
    if !text.contains(&0) {
        return text;
    }
    let mut position = 0;
    loop {
        let comment_end = |end: &dyn Fn(&[u8]) -> bool| {
            (position + 2..text.len()).find(|&offset| end(&text[offset..]))
        };
        let end = match text[position..] {
            [] | [0, ..] => return &text[..position],
            [b'/', b'/', ..] => comment_end(&|rest| get_line_break_length(rest) > 0),
            [b'/', b'*', ..] => {
                comment_end(&|rest| rest.starts_with(b"*/")).map(|offset| offset + 2)
            }
            _ => Some(position + 1),
        };
        let Some(end) = end else {
            return &text[..find_end_of_run(text, position, |byte| byte != 0)];
        };
        position = end;
    }
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a [u8], options: ShaderOptions) -> Self {
        let mut splices = Vec::new();
        let mut bytes = Cow::Borrowed(source);
        if source.contains(&b'\\') {
            let mut joined = Vec::with_capacity(source.len());
            let mut rest = source;
            while let [byte, after @ ..] = rest {
                let skipped = if *byte == b'\\' {
                    get_line_break_length(after)
                } else {
                    0
                };
                match skipped {
                    0 => joined.push(*byte),
                    _ => splices.push(joined.len()),
                }
                rest = &after[skipped..];
            }
            splices.reverse();
            bytes = Cow::Owned(joined);
        }
        Self {
            bytes,
            splices,
            splice_ends_comment: options.contains(ShaderOptions::END_COMMENTS_AT_LINE_END),
            has_pending_newline: false,
            position: 0,
            line_start: 0,
            source: 0,
            line: 1,
        }
    }

    fn update_location(&mut self) -> Location {
        while let Some(splice) = self.splices.pop_if(|splice| *splice <= self.position) {
            self.line = self.line.wrapping_add(1);
            self.line_start = self.line_start.max(splice);
        }
        Location {
            source: self.source,
            line: self.line,
            column: (self.position - self.line_start + 1) as u32,
        }
    }

    fn consume_line_break(&mut self) {
        self.position += get_line_break_length(&self.bytes[self.position..]);
        self.line = self.line.wrapping_add(1);
        self.line_start = self.position;
    }

    /// Byte order marks and NULs are whitespace: sources loaded from files contain the former, and string lengths that
    /// include the terminator add the latter.
    fn skip_whitespace(&mut self) -> Result<()> {
        loop {
            match &self.bytes[self.position..] {
                [b' ' | b'\t' | 0x0B | 0x0C | 0, ..] => self.position += 1,
                [b'/', b'/', ..] => {
                    self.skip_line_comment();
                    return Ok(());
                }
                [b'/', b'*', ..] => self.skip_block_comment()?,
                rest @ [0xEF, ..] if rest.starts_with(BYTE_ORDER_MARK) => {
                    self.position += BYTE_ORDER_MARK.len()
                }
                _ => return Ok(()),
            }
        }
    }

    fn skip_line_comment(&mut self) {
        self.position += 2;
        let later_splice_count = self
            .splices
            .partition_point(|&splice| splice >= self.position);
        let next_splice = self.splices[..later_splice_count]
            .last()
            .copied()
            .filter(|_| self.splice_ends_comment);
        let searched_bytes = &self.bytes[..next_splice.unwrap_or(self.bytes.len())];
        self.position = find_end_of_run(searched_bytes, self.position, |byte| {
            !b"\r\n".contains(&byte)
        });
        self.has_pending_newline = next_splice == Some(self.position);
    }

    fn skip_block_comment(&mut self) -> Result<()> {
        let start = self.update_location();
        self.position += 2;
        loop {
            match self.bytes[self.position..] {
                [] => bail!(start, "unterminated comment"),
                [b'*', b'/', ..] => {
                    self.position += 2;
                    return Ok(());
                }
                [b'\r' | b'\n', ..] => self.consume_line_break(),
                _ => self.position += 1,
            }
        }
    }

    /// Scans a quoted path, or a path in angle brackets if `allows_angles` is true. Returns `None` if no path follows.
    pub fn scan_path(
        &mut self,
        symbols: &mut Symbols,
        allows_angles: bool,
    ) -> Result<Option<Token>> {
        let start = find_end_of_run(&self.bytes, self.position, |byte| {
            byte == b' ' || byte == b'\t'
        });
        let close = match self.bytes.get(start) {
            Some(b'"') => b'"',
            Some(b'<') if allows_angles => b'>',
            _ => return Ok(None),
        };
        let end = find_end_of_run(&self.bytes, start + 1, |byte| {
            ![close, b'\r', b'\n'].contains(&byte)
        });
        if self.bytes.get(end) != Some(&close) {
            return Ok(None);
        }
        let location = self.update_location();
        ensure!(
            end - start < MAX_TOKEN_LENGTH,
            location,
            "a path is longer than {MAX_TOKEN_LENGTH} characters"
        );
        self.position = end + 1;
        let text = symbols.intern(&String::from_utf8_lossy(&self.bytes[start..=end]));
        Ok(Some(Token {
            follows_space: true,
            ..Token::new(TokenKind::Path(text), location)
        }))
    }

    pub fn next_token(&mut self, symbols: &mut Symbols) -> Result<Token> {
        let start = self.position;
        self.skip_whitespace()?;
        let follows_space = self.position != start;
        let location = self.update_location();
        let rest = &self.bytes[self.position..];
        let mut intern = |length: usize| {
            ensure!(
                length <= MAX_TOKEN_LENGTH,
                location,
                "a token is longer than {MAX_TOKEN_LENGTH} characters"
            );
            Ok(symbols.intern(&String::from_utf8_lossy(&rest[..length])))
        };
        let has_pending_newline = std::mem::take(&mut self.has_pending_newline);
        let (kind, length) = match *rest {
            _ if has_pending_newline => (TokenKind::Newline, 0),
            [] => (TokenKind::End, 0),
            [b'\r' | b'\n', ..] => {
                self.consume_line_break();
                (TokenKind::Newline, 0)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let length = get_number_length(rest);
                (TokenKind::Number(intern(length)?), length)
            }
            [first, ..] if is_identifier_byte(first) => {
                let length = find_end_of_run(rest, 0, is_identifier_byte);
                (TokenKind::Identifier(intern(length)?), length)
            }
            [first, ..] => match Punct::from_prefix(rest) {
                Some(punct) => (TokenKind::Punct(punct), punct.text().len()),
                None => (TokenKind::Other(first), 1),
            },
        };
        self.position += length;
        Ok(Token {
            follows_space,
            ..Token::new(kind, location)
        })
    }
}
