//! Token lookahead and consumption for the parser.

use super::Parser;
use crate::diagnostic::{Error, Result, bail, error};
use crate::keyword::{IdentifierClass, Keyword};
use crate::token::{Punct, Symbol, Token, TokenKind};

/// ESSL 3.00, section 3.8.
const MAX_ES_NAME_LENGTH: usize = 1024;

impl Parser<'_> {
    pub(super) fn peek(&self) -> TokenKind {
        self.tokens[self.position].kind
    }

    pub(super) fn peek_ahead(&self, distance: usize) -> TokenKind {
        self.tokens
            .get(self.position + distance)
            .map_or(TokenKind::End, |token| token.kind)
    }

    pub(super) fn peek_identifier(&self) -> Option<(Symbol, &IdentifierClass)> {
        let TokenKind::Identifier(symbol) = self.peek() else {
            return None;
        };
        Some((symbol, &self.identifier_classes[symbol.index()]))
    }

    pub(super) fn peek_keyword(&self) -> Option<Keyword> {
        if let (_, IdentifierClass::Keyword(keyword)) = self.peek_identifier()? {
            Some(*keyword)
        } else {
            None
        }
    }

    pub(super) fn peek_name(&self) -> Option<Symbol> {
        if let (symbol, IdentifierClass::Name) = self.peek_identifier()? {
            Some(symbol)
        } else {
            None
        }
    }

    pub(super) fn next_is(&self, punct: Punct) -> bool {
        self.tokens[self.position].is_punct(punct)
    }

    /// Consumes the next token, which must not be [`TokenKind::End`].
    pub(super) fn advance(&mut self) {
        self.location = self.tokens[self.position].location;
        self.position += 1;
    }

    pub(super) fn eat(&mut self, punct: Punct) -> bool {
        let is_match = self.next_is(punct);
        if is_match {
            self.advance();
        }
        is_match
    }

    pub(super) fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let is_match = self.peek_keyword() == Some(keyword);
        if is_match {
            self.advance();
        }
        is_match
    }

    pub(super) fn expect(&mut self, punct: Punct) -> Result<()> {
        if self.eat(punct) {
            Ok(())
        } else {
            Err(self.create_syntax_error(&format!("`{punct}`")))
        }
    }

    /// Parses one or more comma-separated items, and the `)` that follows them.
    pub(super) fn parse_list_until_right_paren<T>(
        &mut self,
        mut parse_item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(parse_item(self)?);
            if !self.eat(Punct::Comma) {
                break;
            }
        }
        self.expect(Punct::RightParen)?;
        Ok(items)
    }

    pub(super) fn expect_name(&mut self) -> Result<Symbol> {
        let name = self
            .peek_name()
            .ok_or_else(|| self.create_syntax_error("an identifier"))?;
        self.advance();
        Ok(name)
    }

    /// Consumes the identifier of a declaration, and checks that it is not reserved.
    pub(super) fn expect_new_name(&mut self) -> Result<Symbol> {
        let name = self.expect_name()?;
        self.check_not_reserved(name)?;
        Ok(name)
    }

    pub(super) fn check_not_reserved(&mut self, name: Symbol) -> Result<()> {
        let text = &self.symbols[name];
        if self.language.es && text.len() > MAX_ES_NAME_LENGTH {
            bail!(
                self.location,
                "an identifier of {} characters is longer than the maximum of {MAX_ES_NAME_LENGTH}",
                text.len()
            );
        } else if text.starts_with("gl_") {
            bail!(
                self.location,
                "the name `{text}` starts with the reserved prefix `gl_`"
            );
        } else if text.contains("__") {
            self.log.add_warning(
                self.location,
                format_args!("the identifier `{text}` contains the reserved sequence `__`"),
            );
        }
        Ok(())
    }

    /// Creates the syntax error for finding the next token instead of `expected`.
    #[cold]
    pub(super) fn create_syntax_error(&self, expected: &str) -> Error {
        let Token { kind, location, .. } = self.tokens[self.position];
        let text = kind.to_text(&self.symbols);
        match self.peek_identifier() {
            Some((_, IdentifierClass::Reserved)) => {
                error!(location, "`{text}` is a reserved word in {}", self.language)
            }
            _ if kind == TokenKind::End => error!(
                location,
                "syntax error: expected {expected} before the {text}"
            ),
            _ => error!(location, "syntax error: expected {expected}, not `{text}`"),
        }
    }
}
