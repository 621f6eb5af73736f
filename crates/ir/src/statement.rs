//! Statements: structured control flow and all side effects.

use crate::{Expr, FunctionId, Operands};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stmt {
    /// Writes a value to a place of the same shape. A swizzled place must not repeat a component.
    Store {
        place: Expr,
        value: Expr,
    },
    If {
        condition: Expr,
        accept: Block,
        reject: Block,
    },
    /// Repeatedly executes `body`, then `continuing`, and then exits if `break_if` is true. `Continue` branches to
    /// `continuing`, which must contain no jump out of the block.
    Loop {
        body: Block,
        continuing: Block,
        break_if: Option<Expr>,
    },
    /// Each case falls through to the next unless it jumps.
    Switch {
        selector: Expr,
        cases: Vec<Case>,
    },
    /// Exits the innermost loop or switch.
    Break,
    Continue,
    Return(Option<Expr>),
    Discard,
    /// Discards the fragment, but continues as a helper invocation so that derivatives stay defined.
    Demote,
    /// Arguments have exactly their parameters' shapes. Arguments for `out` and `inout` parameters are places: their
    /// indices are evaluated before the call, and they are written after it from left to right, before `result`.
    Call {
        callee: Callee,
        arguments: Operands,
        result: Option<Expr>,
    },
    /// Operates on a place in a storage block or shared variable, an `atomic_uint` or a texel, and writes the old value
    /// to `result`.
    Atomic {
        op: AtomicOp,
        place: Expr,
        value: Option<Expr>,
        compare: Option<Expr>,
        result: Expr,
    },
    Barrier(Barrier),
    EmitVertex {
        stream: u32,
    },
    EndPrimitive {
        stream: u32,
    },
    /// Writes a shader clock to a `uvec2` place.
    ReadClock(Clock, Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clock {
    /// Comparable only within a subgroup.
    Subgroup,
    /// Comparable between all invocations on the device.
    Device,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// The bits of the `int` or `uint` label, or `None` for `default`.
    pub value: Option<u32>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Callee {
    Function(FunctionId),
    /// A subroutine uniform, or an element of an array of them. The linker turns the call into a switch.
    Subroutine(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    /// Takes no `value`.
    Load,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    /// The only operation that takes `compare`.
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Barrier {
    /// `barrier()`.
    Control,
    /// `memoryBarrier()`.
    Memory,
    /// `memoryBarrierBuffer()` and `memoryBarrierAtomicCounter()`.
    Buffer,
    Image,
    Shared,
    /// `groupMemoryBarrier()`.
    Group,
    /// `beginInvocationInterlockARB()`.
    BeginInterlock,
    EndInterlock,
    /// `subgroupBarrier()`.
    SubgroupControl,
    /// `subgroupMemoryBarrier()`.
    SubgroupMemory,
    SubgroupBuffer,
    SubgroupImage,
    SubgroupShared,
}

impl Barrier {
    pub fn has_subgroup_scope(self) -> bool {
        use Barrier::*;
        matches!(
            self,
            SubgroupControl | SubgroupMemory | SubgroupBuffer | SubgroupImage | SubgroupShared
        )
    }
}

/// The body of both expression visitors, which differ only in mutability.
macro_rules! visit_expressions {
    ($stmt:expr, $visit:ident) => {
        match $stmt {
            Stmt::Store { place, value } => [place, value].into_iter().for_each($visit),
            Stmt::If {
                condition: operand, ..
            }
            | Stmt::Switch {
                selector: operand, ..
            }
            | Stmt::ReadClock(_, operand) => $visit(operand),
            Stmt::Loop {
                break_if: optional, ..
            }
            | Stmt::Return(optional) => optional.into_iter().for_each($visit),
            Stmt::Call {
                callee,
                arguments,
                result,
            } => {
                let selector = if let Callee::Subroutine(selector) = callee {
                    Some(selector)
                } else {
                    None
                };
                selector
                    .into_iter()
                    .chain(arguments)
                    .chain(result)
                    .for_each($visit)
            }
            Stmt::Atomic {
                op: _,
                place,
                value,
                compare,
                result,
            } => [place, result]
                .into_iter()
                .chain(value)
                .chain(compare)
                .for_each($visit),
            Stmt::Break | Stmt::Continue | Stmt::Discard | Stmt::Demote => {}
            Stmt::Barrier(_) | Stmt::EmitVertex { .. } | Stmt::EndPrimitive { .. } => {}
        }
    };
}

impl Stmt {
    /// The values and places that this statement refers to directly, excluding those of nested statements.
    pub fn expressions(&self) -> Operands {
        let mut expressions = Operands::new();
        let mut visit = |expr: &Expr| expressions.push(*expr);
        visit_expressions!(self, visit);
        expressions
    }

    pub fn for_each_expression_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        visit_expressions!(self, visit);
    }

    /// The directly nested blocks.
    pub fn child_blocks(&self) -> SmallVec<[&Block; 2]> {
        match self {
            Self::If {
                accept: a,
                reject: b,
                ..
            }
            | Self::Loop {
                body: a,
                continuing: b,
                ..
            } => [a, b].into(),
            Self::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            _ => SmallVec::new(),
        }
    }

    pub fn child_blocks_mut(&mut self) -> SmallVec<[&mut Block; 2]> {
        match self {
            Self::If {
                accept: a,
                reject: b,
                ..
            }
            | Self::Loop {
                body: a,
                continuing: b,
                ..
            } => [a, b].into(),
            Self::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
            _ => SmallVec::new(),
        }
    }

    /// Whether this statement is a jump, which makes the rest of its block unreachable.
    pub fn is_jump(&self) -> bool {
        matches!(
            self,
            Self::Break | Self::Continue | Self::Return(_) | Self::Discard
        )
    }
}

/// Visits every statement of `block` at any depth, in pre-order.
pub fn walk_statements<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.child_blocks()
            .into_iter()
            .for_each(|inner| walk_statements(inner, visit));
    }
}

pub fn walk_statements_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.child_blocks_mut()
            .into_iter()
            .for_each(|inner| walk_statements_mut(inner, visit));
    }
}
