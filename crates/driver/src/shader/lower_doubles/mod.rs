//! Replaces doubles by 32-bit integers, for devices without `shaderFloat64`.
//!
//! Each variable gets a type with the same memory layout or locations (`storage`). Each operation
//! becomes scalar calls to functions that are written in GLSL (`library`). A call is a statement,
//! so the calls for an expression are inserted before every statement that evaluates it.

mod library;
mod linear_algebra;
mod operation;
mod storage;
mod value;
mod varying;

use foldhash::HashMap;
use vitriol_ir::*;

use library::Imports;
use operation::Emitter;
use storage::{Chunking, contains_double, is_double};
use value::Value;
use varying::{SplitVaryings, split_varyings};

/// Does not change a module that has no doubles.
pub fn lower(module: &mut Module) {
    if !module.uses_type(&is_double) {
        return;
    }
    let dependents: Vec<_> = module.functions.iter().map(find_dependents).collect();
    let split_varyings = split_varyings(module);
    lower_declarations(module);
    let imports = Imports::default();
    pass::rewrite_statements(module, |b, stmt| {
        let mut lowering = StatementLowering {
            emitter: Emitter {
                b,
                imports: &imports,
            },
            depends_on_double: &dependents[b.function_id().index()],
            split_varyings: &split_varyings,
            values: HashMap::default(),
        };
        lowering.lower_statement(stmt);
    });
    for function in module.functions.iter_mut() {
        function.compact_expressions();
    }
}

/// Returns, for each expression, whether its type or that of a transitive operand has a double.
fn find_dependents(function: &Function) -> Vec<bool> {
    let mut depends_on_double = vec![false; function.expressions.len()];
    for expr in function.reachable_expressions() {
        let operands = function.kind_of(expr).operands();
        depends_on_double[expr.index()] = contains_double(function.type_of(expr))
            || operands
                .iter()
                .any(|operand| depends_on_double[operand.index()]);
    }
    depends_on_double
}

/// Lowers the types of variables and function results. Expressions keep their original types.
fn lower_declarations(module: &mut Module) {
    for global in module.globals.iter_mut() {
        let chunking = Chunking::for_storage(global.storage);
        if let Some(initializer) = &mut global.initializer {
            *initializer = chunking.lower_constant(initializer, &global.ty);
        }
        global.ty = chunking.lower_type(&global.ty);
    }
    for function in module.functions.iter_mut() {
        function.result = Chunking::PerComponent.lower_type(&function.result);
        for local in function.locals.iter_mut() {
            local.ty = Chunking::PerComponent.lower_type(&local.ty);
        }
    }
}

/// Lowers one statement, excluding its nested statements.
struct StatementLowering<'a, 'm> {
    emitter: Emitter<'a, 'm>,
    /// Indexed by the function's original expressions.
    depends_on_double: &'a [bool],
    split_varyings: &'a SplitVaryings,
    /// The expressions that this statement has already evaluated.
    values: HashMap<Expr, Value>,
}

impl StatementLowering<'_, '_> {
    fn lower_statement(&mut self, mut stmt: Stmt) {
        let b = self.emitter.b;
        match &mut stmt {
            Stmt::Store { place, value } if contains_double(&b.type_of(*place)) => {
                let place = self.evaluate_expression(*place);
                let mut value = self.evaluate_expression(*value);
                if place.as_whole().is_none() && !place.ty.is_scalar() {
                    value = value.create_snapshot(b);
                }
                return place.store_value(b, &value);
            }
            Stmt::Call {
                callee: Callee::Function(callee),
                arguments,
                result,
            } => return self.lower_call(*callee, arguments, *result),
            Stmt::Loop {
                continuing,
                break_if: Some(condition),
                ..
            } => continuing.extend(b.build_block(|| self.replace_expression(condition))),
            _ => stmt.for_each_expression_mut(|expr| self.replace_expression(expr)),
        }
        b.push(stmt);
    }

    /// A lowered place may be several expressions, so the callee writes doubles to temporaries.
    fn lower_call(&mut self, callee: FunctionId, arguments: &[Expr], result: Option<Expr>) {
        let b = self.emitter.b;
        let parameters = b.module().functions[callee].parameters.clone();
        let mut copy_backs = Vec::new();
        let mut lower_operand = |operand, direction| {
            let value = self.evaluate_expression(operand);
            if direction == Direction::In || !contains_double(&value.ty) {
                return value.to_expression(b);
            }
            let temporary = b.new_temporary(Chunking::PerComponent.lower_type(&value.ty));
            if direction == Direction::InOut {
                b.store(temporary, value.to_expression(b));
            }
            copy_backs.push((value, temporary));
            temporary
        };
        let arguments = arguments
            .iter()
            .zip(parameters)
            .map(|(&argument, parameter)| lower_operand(argument, parameter.direction))
            .collect();
        let result = result.map(|place| lower_operand(place, Direction::Out));
        b.push(Stmt::Call {
            callee: Callee::Function(callee),
            arguments,
            result,
        });
        for (place, temporary) in copy_backs {
            place.store_value(b, &Value::from_expression(b, temporary, place.ty.clone()));
        }
    }

    fn replace_expression(&mut self, expr: &mut Expr) {
        if self.depends_on_double[expr.index()] {
            *expr = self
                .evaluate_expression(*expr)
                .to_expression(self.emitter.b);
        }
    }

    /// Lowers `root` after its operands. Expressions can be very deep, so this does not recurse.
    fn evaluate_expression(&mut self, root: Expr) -> Value {
        let b = self.emitter.b;
        let mut stack = vec![root];
        while let Some(&expr) = stack.last() {
            if self.values.contains_key(&expr) {
                stack.pop();
            } else if !self.depends_on_double[expr.index()] {
                let value = Value::from_expression(b, expr, b.type_of(expr));
                self.values.insert(expr, value);
            } else {
                let mut missing_operands = b.kind_of(expr).operands();
                missing_operands.retain(|operand| !self.values.contains_key(operand));
                if missing_operands.is_empty() {
                    self.values.insert(expr, self.lower_expression(expr));
                }
                stack.extend(missing_operands.into_iter().rev());
            }
        }
        self.values[&root].clone()
    }

    /// Lowers `expr`, whose operands are in `self.values`.
    fn lower_expression(&self, expr: Expr) -> Value {
        let emitter = &self.emitter;
        let b = emitter.b;
        let ty = b.type_of(expr);
        let mut kind = b.kind_of(expr);
        let operands: Vec<_> = kind
            .operands()
            .iter()
            .map(|operand| self.values[operand].clone())
            .collect();
        let is_double_operation =
            is_double(&ty) || operands.iter().any(|value| is_double(&value.ty));
        match (&kind, &operands[..]) {
            (ExprKind::Constant(constant), _) => {
                let chunking = Chunking::PerComponent;
                let lowered = b.constant(
                    chunking.lower_constant(constant, &ty),
                    chunking.lower_type(&ty),
                );
                Value::from_expression(b, lowered, ty)
            }
            (ExprKind::Global(global), _) if self.split_varyings.contains_key(global) => {
                let variables = self.split_varyings[global].iter().map(|&id| b.global(id));
                Value::from_locations(b, variables.collect(), ty)
            }
            (ExprKind::Global(global), _) => {
                let chunking = Chunking::for_storage(b.module().globals[*global].storage);
                Value::from_stored(b, b.global(*global), ty, chunking)
            }
            (ExprKind::Local(local), _) => Value::from_expression(b, b.local(*local), ty),
            (ExprKind::Member(_, member), [base]) => base.get_part(b, *member),
            (ExprKind::Index(..), [base, index]) if contains_double(&base.ty) => {
                base.get_element(b, snapshot_index(b, index.to_expression(b)))
            }
            (ExprKind::Swizzle(_, swizzle), [base]) if is_double(&ty) => {
                base.select_components(swizzle, ty)
            }
            (ExprKind::Construct(_), parts) if is_double(&ty) => {
                let components: Vec<_> = parts
                    .iter()
                    .flat_map(|part| part.get_components(b))
                    .collect();
                Value::from_components(b, &components, ty)
            }
            (ExprKind::Convert(_), [value]) if is_double_operation => {
                emitter.emit_conversion(value, ty)
            }
            (ExprKind::Bitcast(_), [value]) if is_double_operation => {
                emitter.emit_bitcast(value, ty)
            }
            (ExprKind::Op(Op::AllEqual, _), [left, right]) => {
                Value::from_expression(b, emitter.emit_all_equal(left, right), ty)
            }
            (ExprKind::Op(op, _), _) if is_double_operation => {
                emitter.emit_operation(*op, &operands, ty)
            }
            _ => {
                kind.for_each_operand_mut(|operand| {
                    *operand = self.values[operand].to_expression(b)
                });
                let mut lowered = b.add_expression(kind, Chunking::PerComponent.lower_type(&ty));
                if contains_double(&ty) {
                    // Each use of a part would otherwise evaluate the whole aggregate again.
                    lowered = b.snapshot(lowered);
                }
                Value::from_expression(b, lowered, ty)
            }
        }
    }
}

/// Returns the current value of `index`. An input is not copied: it cannot change, and a
/// tessellation control shader must index its outputs with `gl_InvocationID` itself.
fn snapshot_index(b: &Builder, index: Expr) -> Expr {
    let is_input = matches!(b.kind_of(index), ExprKind::Global(global) if b.module().globals[global].storage == Storage::Input);
    if is_input { index } else { b.snapshot(index) }
}
