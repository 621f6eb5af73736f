//! Rejects a stage that exceeds SPIR-V's limits, or that would exhaust a Vulkan driver's resources
//! after inlining.

use std::sync::Arc;

use foldhash::HashSet;
use vitriol_ir::limit::*;
use vitriol_ir::{
    Callee, Constant, Expr, ExprKind, Function, Handle, Module, Op, Stmt, Storage, Type, pass,
};

use crate::error::{Result, check_limit};

/// The size of a function with its calls inlined.
#[derive(Clone, Copy, Default)]
struct InlinedSize {
    statement_count: u32,
    operation_count: u32,
    control_depth: u32,
    call_depth: u32,
}

/// Checks the inlined size of `module` against the limits. Branches are flattened first if control
/// flow nests too deeply.
pub fn check_complexity(module: &mut Module) -> Result {
    let mut main = measure_module(module)?;
    if main.control_depth > MAX_CONTROL_DEPTH {
        pass::flatten_branches(module);
        main = measure_module(module)?;
    }
    let stage = module.stage.name();
    check_limit(
        MAX_CALL_DEPTH,
        main.call_depth,
        format_args!("levels of calls in the {stage} stage"),
    )?;
    check_limit(
        MAX_CONTROL_DEPTH,
        main.control_depth,
        format_args!("levels of control flow in the {stage} stage"),
    )
}

fn measure_module(module: &Module) -> Result<InlinedSize> {
    let mut counter = SizeCounter {
        stage: module.stage.name(),
        function_sizes: vec![InlinedSize::default(); module.functions.len()],
        current: InlinedSize::default(),
        constants: HashSet::default(),
        array_scalar_count: 0,
    };
    for global in module
        .globals
        .iter()
        .filter(|global| global.storage == Storage::Private)
    {
        counter.count_variable(&global.ty)?;
        global
            .initializer
            .iter()
            .try_for_each(|_| counter.check_value_size(&global.ty).map(drop))?;
    }
    for id in pass::call_order(module).unwrap_or_default() {
        counter.function_sizes[id.index()] = counter.measure_function(&module.functions[id])?;
    }
    let quantity = format_args!(
        "global variables and constant arrays in the {} stage",
        counter.stage
    );
    check_limit(
        MAX_GLOBALS,
        module.globals.len() + counter.constants.len(),
        quantity,
    )?;
    Ok(module.main.map_or_else(InlinedSize::default, |main| {
        counter.function_sizes[main.index()]
    }))
}

struct SizeCounter {
    stage: &'static str,
    /// Indexed by function. Callees are measured before their callers.
    function_sizes: Vec<InlinedSize>,
    current: InlinedSize,
    /// The addresses of the constant arrays and structures that were already counted.
    constants: HashSet<usize>,
    array_scalar_count: u32,
}

impl SizeCounter {
    fn measure_function(&mut self, function: &Function) -> Result<InlinedSize> {
        check_limit(
            MAX_PARAMETERS,
            function.parameters.len(),
            format_args!("parameters of `{}`", function.name),
        )?;
        self.measure_block(function, &function.body, 0)?;
        let mut is_counted = vec![false; function.locals.len()];
        for expr in function.reachable_expressions() {
            let kind = function.kind_of(expr);
            let ty = function.type_of(expr);
            match kind {
                ExprKind::Local(local) => {
                    if !is_counted[local.index()] {
                        is_counted[local.index()] = true;
                        self.count_variable(ty)?;
                    }
                }
                ExprKind::Constant(Constant::Aggregate(parts)) => {
                    let is_new = self.constants.insert(Arc::as_ptr(parts).addr());
                    if is_new {
                        self.check_value_size(ty)?;
                        self.count_variable(ty)?;
                    }
                }
                ExprKind::Global(_) | ExprKind::Constant(_) => {}
                ExprKind::Member(..) | ExprKind::Swizzle(..) | ExprKind::Op(Op::ArrayLength, _) => {
                }
                ExprKind::Index(..) => self.add_counts(0, 1)?,
                _ => {
                    self.add_counts(0, 1)?;
                    self.check_value_size(ty)?;
                    kind.operands()
                        .into_iter()
                        .try_for_each(|operand| self.count_whole_value(function, operand))?;
                }
            }
        }
        Ok(std::mem::take(&mut self.current))
    }

    fn measure_block(&mut self, function: &Function, block: &[Stmt], depth: u32) -> Result {
        self.current.control_depth = self.current.control_depth.max(depth);
        for stmt in block {
            self.measure_statement(function, stmt, depth)?;
            for inner in stmt.child_blocks() {
                self.measure_block(function, inner, depth + 1)?;
            }
        }
        Ok(())
    }

    fn measure_statement(&mut self, function: &Function, stmt: &Stmt, depth: u32) -> Result {
        match stmt {
            Stmt::Switch { cases, .. } => {
                check_limit(MAX_CASES, cases.len(), format_args!("cases in a switch"))?;
                self.add_counts(0, cases.len() as u32)?;
            }
            Stmt::Call {
                callee: Callee::Function(callee),
                arguments,
                ..
            } => {
                let callee = self.function_sizes[callee.index()];
                self.current.control_depth =
                    self.current.control_depth.max(depth + callee.control_depth);
                self.current.call_depth = self.current.call_depth.max(1 + callee.call_depth);
                self.add_counts(
                    callee.statement_count + arguments.len() as u32,
                    callee.operation_count,
                )?;
            }
            _ => {}
        }
        stmt.expressions()
            .into_iter()
            .try_for_each(|expr| self.count_whole_value(function, expr))?;
        self.add_counts(1, 0)
    }

    fn add_counts(&mut self, statement_count: u32, operation_count: u32) -> Result {
        self.current.statement_count += statement_count;
        self.current.operation_count += operation_count;
        ensure!(
            self.current
                .statement_count
                .max(self.current.operation_count)
                <= MAX_OPERATIONS,
            "the {} stage has more than {MAX_OPERATIONS} statements or operations, with its calls inlined",
            self.stage
        );
        Ok(())
    }

    /// Checks and returns the scalar count of an array or structure value. Returns zero for other
    /// types.
    fn check_value_size(&self, ty: &Type) -> Result<u32> {
        let scalars = if ty.is_aggregate() {
            ty.component_count()
        } else {
            0
        };
        check_limit(
            MAX_VALUE_SCALARS,
            scalars,
            format_args!("scalars in a `{ty}` that is constant or used as a whole"),
        )?;
        Ok(scalars)
    }

    fn count_whole_value(&mut self, function: &Function, value: Expr) -> Result {
        self.add_counts(0, self.check_value_size(function.type_of(value))?)
    }

    fn count_variable(&mut self, ty: &Type) -> Result {
        if ty.contains(&Type::is_array) {
            self.array_scalar_count = self.array_scalar_count.saturating_add(ty.component_count());
        }
        check_limit(
            MAX_ARRAY_SCALARS,
            self.array_scalar_count,
            format_args!("scalars in the arrays of the {} stage", self.stage),
        )
    }
}
