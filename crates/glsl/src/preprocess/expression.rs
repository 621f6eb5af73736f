//! Evaluation of the integer expressions in `#if` and `#line`.

use crate::diagnostic::{Location, Result, bail, ensure, error};
use crate::limit::MAX_NESTING;
use crate::token::{Punct, Symbols, Token, TokenKind, parse_integer};

pub(super) struct Evaluator<'a> {
    /// The remaining macro-expanded tokens.
    pub tokens: &'a [Token],
    pub symbols: &'a Symbols,
    pub location: Location,
    /// An undefined identifier evaluates to 0 in GLSL, and is an error in ESSL.
    pub allows_undefined: bool,
}

impl Evaluator<'_> {
    pub fn evaluate_expression(&mut self) -> Result<i64> {
        self.evaluate_binary(0, true, 0)
    }

    fn next_token(&mut self) -> TokenKind {
        self.tokens
            .split_off_first()
            .map_or(TokenKind::Newline, |token| token.kind)
    }

    /// Evaluates operators with a precedence above `min_precedence`. `is_evaluated` is false in an operand that `&&` or
    /// `||` short-circuits, where only syntax errors are reported.
    fn evaluate_binary(
        &mut self,
        min_precedence: u8,
        is_evaluated: bool,
        depth: usize,
    ) -> Result<i64> {
        let mut left = self.evaluate_unary(is_evaluated, depth)?;
        while let [
            Token {
                kind: TokenKind::Punct(operator),
                ..
            },
            ..,
        ] = *self.tokens
            && let Some(precedence) = operator
                .get_binary_precedence()
                .filter(|&precedence| precedence > min_precedence)
        {
            self.next_token();
            let is_skipped =
                (operator == Punct::AndAnd && left == 0) || (operator == Punct::OrOr && left != 0);
            let right = self.evaluate_binary(precedence, is_evaluated && !is_skipped, depth + 1)?;
            left = match operator {
                Punct::OrOr => (left != 0 || right != 0).into(),
                Punct::AndAnd => (left != 0 && right != 0).into(),
                Punct::Or => left | right,
                Punct::Xor => left ^ right,
                Punct::And => left & right,
                Punct::Equal => (left == right).into(),
                Punct::NotEqual => (left != right).into(),
                Punct::Less => (left < right).into(),
                Punct::Greater => (left > right).into(),
                Punct::LessEqual => (left <= right).into(),
                Punct::GreaterEqual => (left >= right).into(),
                Punct::ShiftLeft => left.wrapping_shl(right as u32),
                Punct::ShiftRight => left.wrapping_shr(right as u32),
                Punct::Plus => left.wrapping_add(right),
                Punct::Minus => left.wrapping_sub(right),
                Punct::Star => left.wrapping_mul(right),
                Punct::Slash | Punct::Percent if right == 0 => {
                    ensure!(
                        !is_evaluated,
                        self.location,
                        "division by zero in a preprocessor expression"
                    );
                    0
                }
                Punct::Slash => left.wrapping_div(right),
                Punct::Percent => left.wrapping_rem(right),
                _ => bail!(
                    self.location,
                    "the operator `{operator}` is not allowed in a preprocessor expression"
                ),
            };
        }
        Ok(left)
    }

    fn evaluate_unary(&mut self, is_evaluated: bool, depth: usize) -> Result<i64> {
        ensure!(
            depth <= MAX_NESTING,
            self.location,
            "an expression nests deeper than {MAX_NESTING} levels"
        );
        Ok(match self.next_token() {
            TokenKind::Punct(Punct::Plus) => self.evaluate_unary(is_evaluated, depth + 1)?,
            TokenKind::Punct(Punct::Minus) => {
                self.evaluate_unary(is_evaluated, depth + 1)?.wrapping_neg()
            }
            TokenKind::Punct(Punct::Tilde) => !self.evaluate_unary(is_evaluated, depth + 1)?,
            TokenKind::Punct(Punct::Bang) => {
                (self.evaluate_unary(is_evaluated, depth + 1)? == 0).into()
            }
            TokenKind::Punct(Punct::LeftParen) => {
                let value = self.evaluate_binary(0, is_evaluated, depth + 1)?;
                ensure!(
                    self.next_token() == TokenKind::Punct(Punct::RightParen),
                    self.location,
                    "missing `)` in a preprocessor expression"
                );
                value
            }
            TokenKind::Number(symbol) => {
                let text = &self.symbols[symbol];
                let value = parse_integer(text.strip_suffix(['u', 'U']).unwrap_or(text));
                value.map_err(|_| error!(self.location, "`{text}` is not a valid integer"))? as i64
            }
            TokenKind::Identifier(name) => {
                let name = &self.symbols[name];
                ensure!(
                    self.allows_undefined || !is_evaluated,
                    self.location,
                    "the macro `{name}` is not defined"
                );
                0
            }
            other => bail!(
                self.location,
                "unexpected `{}` in a preprocessor expression",
                other.to_text(self.symbols)
            ),
        })
    }
}
