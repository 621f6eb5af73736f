//! Expression values, and the evaluation order of operands.
//!
//! IR expressions are evaluated by the statement that uses them, but GLSL evaluates operands from left to right. Each
//! operand is therefore parsed into a separate block. If that block has statements, the preceding operands are first
//! copied to temporaries.

use super::Parser;
use super::conversion::is_unsized;
use crate::diagnostic::{Result, bail, ensure};
use vitriol_ir::{Block, BuiltIn, Constant, Expr, ExprKind, Memory, Stage, Storage, Type};

/// A deeper operand is stored in a temporary, which bounds the recursion depth of later passes.
const MAX_OPERAND_DEPTH: u8 = 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Temporary,
    ReadOnly,
    Writable,
    /// A swizzle with a repeated component, which is not an l-value.
    RepeatedSwizzle,
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    pub expr: Expr,
    pub access: Access,
    pub memory: Memory,
    /// True for a constant expression as GLSL defines it. The IR builder folds more expressions than these.
    pub is_constant: bool,
    /// The depth of the IR expression tree.
    pub depth: u8,
}

impl Value {
    /// Creates the r-value of a non-constant leaf expression.
    pub fn from_temporary(expr: Expr) -> Self {
        Self {
            expr,
            access: Access::Temporary,
            memory: Memory::empty(),
            is_constant: false,
            depth: 0,
        }
    }

    pub fn from_constant(expr: Expr) -> Self {
        Self {
            is_constant: true,
            ..Self::from_temporary(expr)
        }
    }

    /// Creates the result of an operation on `operands` that has no side effects.
    pub fn from_operation(expr: Expr, operands: &[Value]) -> Self {
        Self {
            is_constant: operands.iter().all(|operand| operand.is_constant),
            depth: operands
                .iter()
                .map(|operand| operand.depth)
                .max()
                .unwrap_or(0)
                .saturating_add(1),
            ..Self::from_temporary(expr)
        }
    }
}

/// A parsed operand whose side effects have not been emitted yet.
pub(super) struct Operand {
    pub effects: Block,
    pub value: Value,
}

impl Parser<'_> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.b.type_of(value.expr)
    }

    pub(super) fn create_void_value(&self) -> Value {
        Value::from_temporary(self.b.zero(Type::Void))
    }

    /// Returns the value of `value` if it is a constant expression.
    pub(super) fn get_constant(&self, value: Value) -> Option<Constant> {
        value
            .is_constant
            .then(|| self.b.constant_value(value.expr))?
    }

    /// Returns the value of `value` if it is a constant `int` or `uint` expression.
    pub(super) fn get_constant_integer(&self, value: Value) -> Option<i64> {
        let literal = self.get_constant(value)?.as_scalar()?;
        matches!(self.type_of(value), Type::INT | Type::UINT).then(|| literal.to_i128() as i64)
    }

    pub(super) fn parse_operand(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Operand> {
        self.b.begin_block();
        let value = parse(self)?;
        Ok(Operand {
            effects: self.b.end_block(),
            value,
        })
    }

    /// Emits the side effects of `operand`. Returns the value of `earlier` before them, and the value of `operand`.
    pub(super) fn sequence_operands(&self, earlier: Value, operand: Operand) -> (Value, Value) {
        let earlier = if operand.effects.is_empty() {
            earlier
        } else {
            self.snapshot_value(earlier)
        };
        self.b.extend(operand.effects);
        (earlier, operand.value)
    }

    /// Like [`Self::sequence_operands`], but the earlier operand remains an l-value.
    pub(super) fn sequence_after_lvalue(&self, lvalue: Value, operand: Operand) -> (Value, Value) {
        let lvalue = if operand.effects.is_empty() {
            lvalue
        } else {
            self.snapshot_indices(lvalue)
        };
        self.b.extend(operand.effects);
        (lvalue, operand.value)
    }

    pub(super) fn snapshot_value(&self, value: Value) -> Value {
        match self.type_of(value) {
            ty if is_unsized(&ty) || ty.is_block() => value,
            _ => Value {
                expr: self.snapshot_expression(value.expr),
                depth: 0,
                ..value
            },
        }
    }

    /// Captures the current value of `expr`. A bindless handle is copied unless it is in a uniform, which cannot change.
    pub(super) fn snapshot_expression(&self, expr: Expr) -> Expr {
        let ty = self.b.type_of(expr);
        let is_handle = ty.contains_opaque()
            && !self.is_opaque(&ty)
            && self.get_root_storage(Value::from_temporary(expr)) != Some(Storage::Uniform);
        if is_handle {
            self.b.new_variable(expr)
        } else {
            self.b.snapshot(expr)
        }
    }

    /// Captures the current indices of an l-value, or the current value of an r-value.
    pub(super) fn snapshot_indices(&self, value: Value) -> Value {
        let is_lvalue = self.b.function().is_place(value.expr);
        if is_lvalue {
            Value {
                expr: self.b.snapshot_indices(value.expr),
                ..value
            }
        } else {
            self.snapshot_value(value)
        }
    }

    /// Returns an expression for `value` that is cheap to evaluate more than once.
    pub(super) fn make_reusable(&self, value: Value) -> Expr {
        if value.depth == 0 {
            value.expr
        } else {
            self.b.snapshot(value.expr)
        }
    }

    /// Checks that `value` can be read as a whole, and limits its expression depth.
    pub(super) fn read_value(&self, value: Value) -> Result<Value> {
        let ty = self.type_of(value);
        self.visit_type(&ty)?;
        ensure!(
            ty != Type::Void,
            self.location,
            "a void expression has no value"
        );
        ensure!(
            !is_unsized(&ty),
            self.location,
            "the unsized array `{}` can only be indexed",
            self.get_root_name(value)
        );
        ensure!(
            !ty.is_block(),
            self.location,
            "the block `{ty}` cannot be used as a value; select one of its members"
        );
        let is_readable = !value.memory.contains(Memory::WRITE_ONLY) || ty.contains_opaque();
        ensure!(
            is_readable,
            self.location,
            "`{}` is writeonly and cannot be read",
            self.get_root_name(value)
        );
        Ok(self.limit_depth(value))
    }

    pub(super) fn limit_depth(&self, value: Value) -> Value {
        if value.depth > MAX_OPERAND_DEPTH {
            self.snapshot_value(value)
        } else {
            value
        }
    }

    /// Checks that `lvalue` is writable, and marks its root global as assigned.
    pub(super) fn check_and_mark_write(&self, lvalue: Value) -> Result<()> {
        let ty = self.type_of(lvalue);
        self.visit_type(&ty)?;
        match lvalue.access {
            Access::Temporary => bail!(self.location, "the assigned expression is not an l-value"),
            Access::RepeatedSwizzle => bail!(
                self.location,
                "a swizzle that repeats a component is not an l-value"
            ),
            Access::Writable
                if !lvalue.memory.contains(Memory::READ_ONLY) || ty.contains_opaque() => {}
            Access::ReadOnly if self.can_write_input(lvalue) => {}
            _ => bail!(
                self.location,
                "`{}` is read-only",
                self.get_root_name(lvalue)
            ),
        }
        let is_assignable = !self.is_opaque(&ty) && !ty.is_block() && !is_unsized(&ty);
        ensure!(
            is_assignable,
            self.location,
            "a value of type `{ty}` is not assignable"
        );
        let Some(id) = self.b.function().root_global(lvalue.expr) else {
            return Ok(());
        };
        self.b.module_mut().globals[id].assigned = true;
        let module = self.b.module();
        let global = &module.globals[id];
        if module.stage == Stage::TessControl
            && global.storage == Storage::Output
            && global.is_per_vertex(module.stage)
        {
            let is_own_vertex = self.is_indexed_by_invocation(lvalue.expr);
            ensure!(
                is_own_vertex,
                self.location,
                "the per-vertex output `{}` can only be written at the index `gl_InvocationID`",
                global.name
            );
        }
        Ok(())
    }

    fn is_indexed_by_invocation(&self, lvalue: Expr) -> bool {
        let module = self.b.module();
        let function = self.b.function();
        std::iter::successors(Some(lvalue), |&expr| function.kind_of(expr).base()).any(|expr| {
            let ExprKind::Index(base, index) = *function.kind_of(expr) else {
                return false;
            };
            let (ExprKind::Global(_), ExprKind::Global(index)) =
                (function.kind_of(base), function.kind_of(index))
            else {
                return false;
            };
            module.globals[*index].qualifiers.built_in == Some(BuiltIn::InvocationId)
        })
    }

    /// Returns the name of the root variable of `value`, for diagnostics.
    pub(super) fn get_root_name(&self, value: Value) -> String {
        let module = self.b.module();
        let function = self.b.function();
        match *function.kind_of(function.root_expression(value.expr)) {
            ExprKind::Global(id) if module.globals[id].name.is_empty() => {
                module.globals[id].ty.to_string()
            }
            ExprKind::Global(id) => module.globals[id].name.to_string(),
            ExprKind::Local(id) => function.locals[id].name.to_string(),
            _ => "const".into(),
        }
    }
}
