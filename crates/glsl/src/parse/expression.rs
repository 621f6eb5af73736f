//! The expression grammar. These functions are recursive, so they delegate semantic checks and IR generation to keep
//! their stack frames small.

use super::Parser;
use super::scope::{Declaration, Variable};
use super::value::{Access, Value};
use crate::diagnostic::{Result, bail, ensure};
use crate::keyword::Keyword;
use crate::limit::MAX_TERMS;
use crate::token::{Punct, Symbol, TokenKind};
use vitriol_ir::{Expr, GlobalId, Scalar, Storage};

/// Returns the binary operator of a compound assignment operator.
fn get_compound_operator(punct: Punct) -> Option<Punct> {
    Some(match punct {
        Punct::PlusAssign => Punct::Plus,
        Punct::MinusAssign => Punct::Minus,
        Punct::StarAssign => Punct::Star,
        Punct::SlashAssign => Punct::Slash,
        Punct::PercentAssign => Punct::Percent,
        Punct::ShiftLeftAssign => Punct::ShiftLeft,
        Punct::ShiftRightAssign => Punct::ShiftRight,
        Punct::AndAssign => Punct::And,
        Punct::OrAssign => Punct::Or,
        Punct::XorAssign => Punct::Xor,
        _ => return None,
    })
}

impl Parser<'_> {
    /// Parses an expression whose result is unused.
    pub(super) fn parse_discarded_expression(&mut self) -> Result<()> {
        loop {
            self.discarded_expression_start = self.position;
            self.parse_assignment()?;
            if !self.eat(Punct::Comma) {
                return Ok(());
            }
        }
    }

    /// Returns true if the result of the expression from token index `start` to the current token is unused.
    fn is_discarded(&self, start: usize) -> bool {
        let is_at_end = matches!(
            self.peek(),
            TokenKind::Punct(Punct::Semicolon | Punct::RightParen | Punct::Comma)
        );
        start == self.discarded_expression_start && is_at_end
    }

    pub(super) fn parse_expression(&mut self) -> Result<Value> {
        let mut value = self.parse_assignment()?;
        while self.eat(Punct::Comma) {
            let may_be_constant = value.is_constant && !self.language.is_version_at_least(120, 300);
            value = self.parse_assignment()?;
            value.access = Access::Temporary;
            value.is_constant &= may_be_constant;
        }
        Ok(value)
    }

    pub(super) fn parse_assignment(&mut self) -> Result<Value> {
        let start = self.position;
        let value = self.parse_conditional()?;
        match self.peek() {
            TokenKind::Punct(punct)
                if punct == Punct::Assign || get_compound_operator(punct).is_some() =>
            {
                self.parse_assignment_tail(value, get_compound_operator(punct), start)
            }
            _ => Ok(value),
        }
    }

    fn parse_assignment_tail(
        &mut self,
        lvalue: Value,
        operator: Option<Punct>,
        start: usize,
    ) -> Result<Value> {
        self.advance();
        let location = self.location;
        if operator.is_none() && self.is_copyable_block(lvalue) {
            return self.parse_block_assignment(lvalue);
        }
        self.check_and_mark_write(lvalue)?;
        let source = self.parse_nested(|parser| parser.parse_operand(Self::parse_assignment))?;
        self.location = location;
        self.build_assignment(lvalue, operator, source, self.is_discarded(start))
    }

    pub(super) fn parse_conditional(&mut self) -> Result<Value> {
        let value = self.parse_binary()?;
        if self.eat(Punct::Question) {
            self.parse_nested(|parser| parser.parse_conditional_tail(value))
        } else {
            Ok(value)
        }
    }

    fn parse_conditional_tail(&mut self, condition: Value) -> Result<Value> {
        let location = self.location;
        let condition = self.convert_to_bool(condition, "the condition of `?:`")?;
        let if_true = self.parse_operand(Self::parse_expression)?;
        self.expect(Punct::Colon)?;
        let if_false = self.parse_operand(Self::parse_assignment)?;
        self.location = location;
        self.build_conditional(condition, if_true, if_false)
    }

    /// Parses binary operators by precedence with an explicit stack. Each pending operator has an open IR block for its
    /// right operand.
    fn parse_binary(&mut self) -> Result<Value> {
        let mut pending_operators = Vec::new();
        let mut term_count = 0;
        loop {
            let value = self.parse_unary()?;
            term_count += usize::from(term_count > 0 || !value.is_constant);
            ensure!(
                term_count <= MAX_TERMS,
                self.location,
                "an expression has more than {MAX_TERMS} terms"
            );
            if let Some(result) = self.reduce_and_shift_operator(&mut pending_operators, value)? {
                return Ok(result);
            }
        }
    }

    fn parse_unary(&mut self) -> Result<Value> {
        use Punct::{Bang, Decrement, Increment, Minus, Plus, Tilde};
        match self.peek() {
            TokenKind::Punct(operator @ (Plus | Minus | Bang | Tilde | Increment | Decrement)) => {
                self.parse_prefix(operator)
            }
            _ => self.parse_postfix(),
        }
    }

    fn parse_prefix(&mut self, operator: Punct) -> Result<Value> {
        let start = self.position;
        self.advance();
        let operand = self.parse_nested(Self::parse_unary)?;
        self.location = self.tokens[start].location;
        match operator {
            Punct::Increment | Punct::Decrement => self.build_increment_or_decrement(
                operand,
                operator,
                false,
                self.is_discarded(start),
            ),
            _ => self.build_unary_operation(operator, operand),
        }
    }

    fn parse_postfix(&mut self) -> Result<Value> {
        let start = self.position;
        let mut value = self.parse_nested(Self::parse_primary)?;
        loop {
            value = match self.peek() {
                TokenKind::Punct(Punct::LeftBracket) => {
                    self.parse_nested(|parser| parser.parse_subscript(value))
                }
                TokenKind::Punct(Punct::LeftParen) => {
                    self.parse_nested(|parser| parser.parse_subroutine_call(value))
                }
                TokenKind::Punct(Punct::Dot) => self.parse_field_selection(value),
                TokenKind::Punct(operator @ (Punct::Increment | Punct::Decrement)) => {
                    self.advance();
                    self.build_increment_or_decrement(
                        value,
                        operator,
                        true,
                        self.is_discarded(start),
                    )
                }
                _ => return Ok(value),
            }?;
        }
    }

    fn parse_primary(&mut self) -> Result<Value> {
        if self.eat(Punct::LeftParen) {
            let value = self.parse_expression()?;
            self.expect(Punct::RightParen).map(|()| value)
        } else if self.peek_type().is_some() {
            self.parse_constructor()
        } else if let Some(name) = self.peek_callee() {
            self.parse_function_call(name)
        } else {
            self.parse_literal_or_variable()
        }
    }

    /// Parses a primary expression that consists of one token.
    fn parse_literal_or_variable(&mut self) -> Result<Value> {
        let literal = if let TokenKind::Number(symbol) = self.peek() {
            self.advance();
            self.parse_number(symbol)?
        } else if let Some(Keyword::Bool(value)) = self.peek_keyword() {
            self.advance();
            value.into()
        } else {
            let name = self
                .peek_name()
                .ok_or_else(|| self.create_syntax_error("an expression"))?;
            self.advance();
            let variable = self.find_variable(name)?;
            return Ok(self.use_variable(variable));
        };
        Ok(Value::from_constant(self.b.literal(literal)))
    }

    pub(super) fn find_variable(&mut self, name: Symbol) -> Result<Variable> {
        match self.scopes.find_declaration(name) {
            Some(Declaration::Variable(variable)) => Ok(variable.clone()),
            Some(_) => bail!(self.location, "`{}` is not a variable", &self.symbols[name]),
            None => self.resolve_built_in_variable(self.symbols[name].to_owned()),
        }
    }

    pub(super) fn use_variable(&mut self, variable: Variable) -> Value {
        let access = |is_writable| {
            if is_writable {
                Access::Writable
            } else {
                Access::ReadOnly
            }
        };
        let use_global = |id: GlobalId, expr: Expr| {
            let global = &mut self.b.module_mut().globals[id];
            global.used = true;
            let is_writable =
                !global.constant && !matches!(global.storage, Storage::Input | Storage::Uniform);
            Value {
                access: access(is_writable),
                memory: global.qualifiers.memory,
                ..Value::from_temporary(expr)
            }
        };
        match variable {
            Variable::Constant(value, ty) => Value {
                access: Access::ReadOnly,
                ..Value::from_constant(self.b.constant(value, ty))
            },
            Variable::Global(id) => use_global(id, self.b.global(id)),
            Variable::NarrowMask(id) => {
                let mask = use_global(id, self.b.global(id));
                let low_words = self.b.truncate(mask.expr, 2);
                Value::from_operation(self.b.bitcast(low_words, Scalar::Uint64), &[mask])
            }
            Variable::Member(id, member) => {
                self.select_member(use_global(id, self.b.global(id)), member)
            }
            Variable::Local {
                id,
                is_read_only,
                memory,
            } => {
                self.body.used_locals.insert(id);
                Value {
                    access: access(!is_read_only),
                    memory,
                    ..Value::from_temporary(self.b.local(id))
                }
            }
        }
    }
}
