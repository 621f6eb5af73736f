//! Parses statements and emits their control flow.

use super::Parser;
use super::value::{Operand, Value};
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::keyword::Keyword;
use crate::token::{Punct, TokenKind};
use foldhash::HashSet;
use vitriol_ir::{Block, Case, Expr, Stage, Stmt, Type};
use vitriol_options::ShaderOptions;

/// The maximum number of `else if` arms that nest in the IR. A longer chain is split into consecutive groups.
const MAX_NESTED_ARMS: usize = 16;
/// Above this control flow depth each arm forms its own group, which limits the nesting depth of the IR.
const MAX_DEPTH_FOR_NESTED_ARMS: u32 = 8;

/// One `if` of an `else if` chain.
struct Arm {
    condition: Operand,
    body: Block,
}

impl Parser<'_> {
    /// Parses statements up to and including `}`, in the current scope.
    pub(super) fn parse_statement_list(&mut self) -> Result<()> {
        while !self.eat(Punct::RightBrace) {
            self.parse_statement()?;
        }
        Ok(())
    }

    fn parse_statement(&mut self) -> Result<()> {
        self.parse_nested(|parser| match parser.peek_keyword() {
            Some(Keyword::If) => parser.parse_control_flow(Self::parse_if_statement),
            Some(Keyword::Switch) => parser.parse_control_flow(Self::parse_switch_statement),
            Some(Keyword::For) => parser.parse_control_flow(Self::parse_for_statement),
            Some(Keyword::While) => parser.parse_control_flow(Self::parse_while_statement),
            Some(Keyword::Do) => parser.parse_control_flow(Self::parse_do_statement),
            Some(
                keyword @ (Keyword::Break
                | Keyword::Continue
                | Keyword::Return
                | Keyword::Discard
                | Keyword::Demote),
            ) => parser.parse_jump_statement(keyword),
            _ if parser.next_is(Punct::LeftBrace) => {
                parser.advance();
                parser.parse_in_new_scope(Self::parse_statement_list)
            }
            _ => parser.parse_simple_statement(),
        })
    }

    pub(super) fn parse_in_new_scope<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push_scope();
        let result = parse(self);
        self.scopes.pop_scope();
        result
    }

    fn parse_into_block(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        self.b.begin_block();
        parse(self)?;
        Ok(self.b.end_block())
    }

    /// Consumes the keyword of a control flow statement, and calls `parse` in a new scope.
    fn parse_control_flow(&mut self, parse: fn(&mut Self) -> Result<()>) -> Result<()> {
        self.advance();
        self.body.control_flow_depth += 1;
        self.parse_in_new_scope(parse)?;
        self.body.control_flow_depth -= 1;
        Ok(())
    }

    fn parse_simple_statement(&mut self) -> Result<()> {
        if self.starts_declaration() {
            return self.parse_declaration();
        } else if !self.next_is(Punct::Semicolon) {
            self.parse_discarded_expression()?;
        }
        self.expect(Punct::Semicolon)
    }

    fn starts_declaration(&self) -> bool {
        use Keyword::{DefaultPrecision, Layout, Precision, Qualifier, Struct};
        if self.peek_type().is_none() {
            return matches!(
                self.peek_keyword(),
                Some(Qualifier(_) | Precision(_) | DefaultPrecision | Layout | Struct)
            );
        }
        // A type starts a constructor if `(` follows its dimensions.
        let mut depth = 0usize;
        let token_after_dimensions = self.tokens[self.position + 1..].iter().find(|token| {
            let is_outside = depth == 0 && !token.is_punct(Punct::LeftBracket);
            depth = (depth + usize::from(token.is_punct(Punct::LeftBracket)))
                .saturating_sub(token.is_punct(Punct::RightBracket).into());
            is_outside
        });
        !token_after_dimensions.is_some_and(|token| token.is_punct(Punct::LeftParen))
    }

    fn parse_parenthesized(&mut self) -> Result<Value> {
        self.expect(Punct::LeftParen)?;
        let value = self.parse_expression()?;
        self.expect(Punct::RightParen)?;
        self.read_value(value)
    }

    fn parse_condition(&mut self) -> Result<Value> {
        let value = self.parse_parenthesized()?;
        self.convert_to_bool(value, "the condition")
    }

    fn parse_branch(&mut self) -> Result<Block> {
        // The braces of a branch do not count as an additional nesting level.
        let parse = if self.eat(Punct::LeftBrace) {
            Self::parse_statement_list
        } else {
            Self::parse_statement
        };
        self.parse_into_block(|parser| parser.parse_in_new_scope(parse))
    }

    fn parse_if_statement(&mut self) -> Result<()> {
        let mut arms = Vec::new();
        let else_block = loop {
            arms.push(Arm {
                condition: self.parse_operand(Self::parse_condition)?,
                body: self.parse_branch()?,
            });
            if !self.eat_keyword(Keyword::Else) {
                break Block::new();
            } else if !self.eat_keyword(Keyword::If) {
                break self.parse_branch()?;
            }
        };
        self.emit_arms(arms, else_block);
        Ok(())
    }

    fn emit_arms(&self, mut arms: Vec<Arm>, mut else_block: Block) {
        let b = &self.b;
        let nest = |reject,
                    Arm {
                        condition: Operand { mut effects, value },
                        body,
                    }| {
            effects.push(Stmt::If {
                condition: value.expr,
                accept: body,
                reject,
            });
            effects
        };
        // Each group sets `is_unmatched` if none of its conditions is true, which enables the next group.
        let mut later_groups = Vec::new();
        let group_size = if self.body.control_flow_depth > MAX_DEPTH_FOR_NESTED_ARMS {
            1
        } else {
            MAX_NESTED_ARMS
        };
        if arms.len() > group_size {
            let is_unmatched = b.new_variable(b.bool(false));
            let set = |value| Stmt::Store {
                place: is_unmatched,
                value: b.bool(value),
            };
            while arms.len() > group_size {
                let mut accept = arms
                    .drain(arms.len() - group_size..)
                    .rev()
                    .fold(else_block, nest);
                accept.insert(0, set(false));
                later_groups.push(Stmt::If {
                    condition: is_unmatched,
                    accept,
                    reject: Block::new(),
                });
                else_block = vec![set(true)];
            }
        }
        b.extend(arms.into_iter().rev().fold(else_block, nest));
        b.extend(later_groups.into_iter().rev());
    }

    fn parse_switch_statement(&mut self) -> Result<()> {
        let selector = self.parse_parenthesized()?;
        let ty = self.type_of(selector);
        ensure!(
            matches!(ty, Type::INT | Type::UINT),
            self.location,
            "a switch expression must have type `int` or `uint`, not `{ty}`"
        );
        self.expect(Punct::LeftBrace)?;
        let mut cases = Vec::new();
        let mut labels = HashSet::default();
        self.body.switch_depth += 1;
        while !self.eat(Punct::RightBrace) {
            let value = self.parse_case_label(&ty, &mut labels)?;
            cases.push(Case {
                value,
                body: self.parse_into_block(Self::parse_case_body)?,
            });
        }
        self.body.switch_depth -= 1;
        self.b.push(Stmt::Switch {
            selector: selector.expr,
            cases,
        });
        Ok(())
    }

    fn parse_case_label(
        &mut self,
        selector: &Type,
        labels: &mut HashSet<Option<u32>>,
    ) -> Result<Option<u32>> {
        let label = if self.eat_keyword(Keyword::Case) {
            let value = self.parse_expression()?;
            let Some(label) = self.get_constant_integer(value) else {
                bail!(
                    self.location,
                    "a case label must be a constant integer expression"
                )
            };
            let is_comparable = self
                .find_common_type(self.type_of(value), selector.clone())
                .is_some();
            ensure!(
                is_comparable,
                self.location,
                "the type of the case label {label} does not match the switch type `{selector}`"
            );
            Some(label as u32)
        } else if self.eat_keyword(Keyword::Default) {
            None
        } else {
            return Err(self.create_syntax_error("`case` or `default`"));
        };
        if !labels.insert(label) {
            match label {
                Some(value) if *selector == Type::INT => {
                    bail!(self.location, "duplicate case label {}", value as i32)
                }
                Some(value) => bail!(self.location, "duplicate case label {value}"),
                None => bail!(self.location, "duplicate `default` label"),
            }
        }
        self.expect(Punct::Colon)?;
        ensure!(
            !self.next_is(Punct::RightBrace),
            self.location,
            "the last label of a switch must be followed by a statement"
        );
        Ok(label)
    }

    fn parse_case_body(&mut self) -> Result<()> {
        while !self.next_is(Punct::RightBrace)
            && !matches!(self.peek_keyword(), Some(Keyword::Case | Keyword::Default))
        {
            self.parse_statement()?;
        }
        Ok(())
    }

    /// Parses the condition of `for` or `while`, which can declare a variable, and emits a break for when it is false.
    fn parse_loop_condition(&mut self) -> Result<()> {
        let value = if self.starts_declaration() {
            self.parse_condition_declaration()?
        } else {
            self.parse_expression()?
        };
        let condition = self
            .b
            .not(self.convert_to_bool(value, "the condition")?.expr);
        self.b.if_then(condition, || self.b.push(Stmt::Break));
        Ok(())
    }

    /// Parses a loop body. The body of `for` and `while` shares the scope of the declarations in the loop header.
    fn parse_loop_body(&mut self) -> Result<()> {
        self.body.loop_depth += 1;
        let shares_scope =
            self.language.is_version_at_least(130, 100) && self.next_is(Punct::LeftBrace);
        if shares_scope {
            self.advance();
            self.parse_statement_list()
        } else {
            self.parse_statement()
        }?;
        self.body.loop_depth -= 1;
        Ok(())
    }

    fn emit_loop(&self, continuing: Block, break_if: Option<Expr>) {
        let body = self.b.end_block();
        self.b.push(Stmt::Loop {
            body,
            continuing,
            break_if,
        });
    }

    fn parse_for_statement(&mut self) -> Result<()> {
        let continuing = self.parse_for_header()?;
        self.parse_loop_body()
            .map(|()| self.emit_loop(continuing, None))
    }

    /// Parses the header of `for` and returns the code of its loop expression. The IR block of the body stays open.
    fn parse_for_header(&mut self) -> Result<Block> {
        self.expect(Punct::LeftParen)?;
        self.parse_simple_statement()?;
        self.b.begin_block();
        if !self.next_is(Punct::Semicolon) {
            self.parse_loop_condition()?;
        }
        self.expect(Punct::Semicolon)?;
        let continuing = match self.peek() {
            TokenKind::Punct(Punct::RightParen) => Block::new(),
            _ => self.parse_into_block(Self::parse_discarded_expression)?,
        };
        self.expect(Punct::RightParen).map(|()| continuing)
    }

    fn parse_while_statement(&mut self) -> Result<()> {
        self.expect(Punct::LeftParen)?;
        self.b.begin_block();
        self.parse_loop_condition()?;
        self.expect(Punct::RightParen)?;
        self.parse_loop_body()
            .map(|()| self.emit_loop(Block::new(), None))
    }

    fn parse_do_statement(&mut self) -> Result<()> {
        self.b.begin_block();
        self.parse_in_new_scope(Self::parse_loop_body)?;
        if !self.eat_keyword(Keyword::While) {
            return Err(self.create_syntax_error("`while`"));
        }
        let Operand { effects, value } = self.parse_operand(Self::parse_condition)?;
        self.emit_loop(effects, Some(self.b.not(value.expr)));
        self.expect(Punct::Semicolon)
    }

    fn parse_jump_statement(&mut self, keyword: Keyword) -> Result<()> {
        self.advance();
        let stmt = match keyword {
            Keyword::Break => {
                ensure!(
                    self.body.loop_depth + self.body.switch_depth > 0,
                    self.location,
                    "`break` must be inside a loop or switch"
                );
                Stmt::Break
            }
            Keyword::Continue => {
                ensure!(
                    self.body.loop_depth > 0,
                    self.location,
                    "`continue` must be inside a loop"
                );
                Stmt::Continue
            }
            Keyword::Discard | Keyword::Demote => {
                ensure!(
                    self.language.stage == Stage::Fragment,
                    self.location,
                    "`{}` is only allowed in a fragment shader",
                    if keyword == Keyword::Discard {
                        "discard"
                    } else {
                        "demote"
                    }
                );
                // A demoted invocation keeps running, so it would never leave a loop that only `discard` ends.
                let keeps_derivatives = self
                    .has_option(ShaderOptions::KEEP_DERIVATIVES_AFTER_DISCARD)
                    && self.body.loop_depth == 0;
                if keyword == Keyword::Discard && !keeps_derivatives {
                    Stmt::Discard
                } else {
                    Stmt::Demote
                }
            }
            _ => Stmt::Return(self.parse_return_value()?),
        };
        self.b.push(stmt);
        self.expect(Punct::Semicolon)
    }

    fn parse_return_value(&mut self) -> Result<Option<Expr>> {
        self.body.has_returned = true;
        let result = self.b.function().result.clone();
        if self.next_is(Punct::Semicolon) {
            ensure!(
                result == Type::Void,
                self.location,
                "the function `{}` must return a value of type `{result}`",
                self.b.function().name
            );
            return Ok(None);
        }
        ensure!(
            result != Type::Void,
            self.location,
            "the void function `{}` cannot return a value",
            self.b.function().name
        );
        let value = self.parse_expression()?;
        let converted = self.convert_implicitly(value, &result, "the return value")?;
        if self.type_of(value).scalar() != result.scalar() && !self.language.es {
            self.require_feature(
                feature::SHADING_LANGUAGE_420PACK,
                "implicit conversion of a return value",
            )?;
        }
        Ok(Some(converted.expr))
    }
}
