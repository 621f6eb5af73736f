//! Access chains (member and index operations rooted at a global), and analyses of how globals are
//! used.

use smallvec::SmallVec;
use vitriol_ir::{
    Builder, Expr, ExprKind, Function, GlobalId, Handle, Module, Scalar, Type, pass,
    walk_statements,
};

#[derive(Clone, Copy)]
pub enum AccessStep {
    Member(u32),
    Index(Expr),
}

pub struct AccessChain {
    pub global: GlobalId,
    /// The steps in order, starting at the global.
    pub steps: SmallVec<[AccessStep; 4]>,
}

impl AccessChain {
    /// Returns `None` if `expr` is not an access chain rooted at a global.
    pub fn from_expr(function: &Function, mut expr: Expr) -> Option<Self> {
        let mut steps = SmallVec::new();
        loop {
            let (base, step) = match *function.kind_of(expr) {
                ExprKind::Member(base, member) => (base, AccessStep::Member(member)),
                ExprKind::Index(base, index) => (base, AccessStep::Index(index)),
                ExprKind::Global(global) => {
                    steps.reverse();
                    return Some(Self { global, steps });
                }
                _ => return None,
            };
            steps.push(step);
            expr = base;
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = Expr> {
        self.steps.iter().filter_map(|step| {
            if let AccessStep::Index(index) = step {
                Some(*index)
            } else {
                None
            }
        })
    }

    pub fn members(&self) -> impl Iterator<Item = u32> {
        self.steps.iter().filter_map(|step| {
            if let AccessStep::Member(member) = step {
                Some(*member)
            } else {
                None
            }
        })
    }

    /// Applies the chain's index steps, without its member steps, to `global`.
    pub fn apply_indices(&self, b: &Builder, global: GlobalId) -> Expr {
        self.indices()
            .fold(b.global(global), |base, index| b.index(base, index))
    }

    /// Builds the flattened `uint` index of the element that the chain selects in an array of
    /// arrays.
    pub fn build_flat_index(&self, b: &Builder) -> Expr {
        let mut ty = b.module().globals[self.global].ty.clone();
        self.indices().fold(b.uint(0), |sum, index| {
            ty = ty.part_type(0);
            b.add(
                sum,
                b.mul(b.convert(index, Scalar::Uint), b.uint(ty.flat_length())),
            )
        })
    }
}

/// Replaces each access chain for which `replace` returns an expression. Inner chains are visited
/// first.
pub fn rewrite_accesses(
    module: &mut Module,
    mut replace: impl FnMut(&Builder, &AccessChain, Expr) -> Option<Expr>,
) {
    pass::rewrite_expressions(module, |b, expr| {
        let access = AccessChain::from_expr(&b.function(), expr)?;
        replace(b, &access, expr)
    });
}

/// The set of globals that a module reads or writes.
pub struct ReferencedGlobals(Vec<bool>);

impl ReferencedGlobals {
    pub fn new(module: &Module) -> Self {
        Self(
            pass::global_usage(module)
                .iter()
                .map(|usage| usage.read || usage.written)
                .collect(),
        )
    }

    pub fn contains(&self, global: GlobalId) -> bool {
        self.0.get(global.index()) == Some(&true)
    }
}

/// Returns the scalars and vectors inside `lvalue`, in order. A matrix yields its columns.
pub fn flatten_to_vectors(b: &Builder, lvalue: Expr) -> Vec<Expr> {
    match b.type_of(lvalue) {
        Type::Scalar(_) | Type::Vector(..) => vec![lvalue],
        ty => (0..ty.part_count())
            .flat_map(|part| flatten_to_vectors(b, b.index_constant(lvalue, part)))
            .collect(),
    }
}

/// The constant indices that a module applies to the outermost dimension of each global.
pub struct ConstantIndices(Vec<Option<Vec<u32>>>);

impl ConstantIndices {
    pub fn new(module: &Module) -> Self {
        let mut indices = vec![Some(Vec::new()); module.globals.len()];
        for function in module.functions.iter() {
            let mut record_use = |base, index: Option<u32>| {
                if let ExprKind::Global(global) = function.kind_of(base) {
                    match (&mut indices[global.index()], index) {
                        (Some(recorded), Some(index)) => recorded.push(index),
                        (recorded, _) => *recorded = None,
                    }
                }
            };
            walk_statements(&function.body, &mut |stmt| {
                stmt.expressions()
                    .into_iter()
                    .for_each(|operand| record_use(operand, None))
            });
            for expr in function.reachable_expressions() {
                match *function.kind_of(expr) {
                    ExprKind::Index(base, index) => {
                        record_use(base, function.constant_index(index));
                        record_use(index, None);
                    }
                    ref other => other
                        .operands()
                        .into_iter()
                        .for_each(|operand| record_use(operand, None)),
                }
            }
        }
        Self(indices)
    }

    /// Returns the constant indices applied to `global`, or `None` if it is indexed dynamically or
    /// used as a whole.
    pub fn get(&self, global: GlobalId) -> Option<&[u32]> {
        self.0.get(global.index())?.as_deref()
    }
}
