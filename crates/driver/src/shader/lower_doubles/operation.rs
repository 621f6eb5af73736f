//! Lowers the operations, conversions and bitcasts that have a double operand or result.

use vitriol_ir::*;

use super::library::Imports;
use super::storage::contains_double;
use super::value::{Value, split_word_pairs};

/// Appends the calls that compute double operations.
pub struct Emitter<'a, 'm> {
    pub b: &'a Builder<'m>,
    pub imports: &'a Imports,
}

/// Returns the library function for one component of the component-wise operation `op`.
fn get_function_name(op: Op) -> &'static str {
    match op {
        Op::Negate => "negate_f64",
        Op::Add => "add_f64",
        Op::Sub => "subtract_f64",
        Op::Mul | Op::MatrixCompMult => "multiply_f64",
        Op::Div => "divide_f64",
        Op::Mod => "mod_f64",
        Op::Fma => "fma_f64",
        Op::Sqrt => "sqrt_f64",
        Op::InverseSqrt => "inverse_sqrt_f64",
        Op::Abs => "abs_f64",
        Op::Sign => "sign_f64",
        Op::Floor => "floor_f64",
        Op::Ceil => "ceil_f64",
        Op::Trunc => "trunc_f64",
        Op::Round | Op::RoundEven => "round_even_f64",
        Op::Fract => "fract_f64",
        Op::Min => "min_f64",
        Op::Max => "max_f64",
        Op::Clamp => "clamp_f64",
        Op::Mix => "mix_f64",
        Op::Step => "step_f64",
        Op::SmoothStep => "smoothstep_f64",
        Op::Ldexp => "ldexp_f64",
        Op::ModfFraction => "get_modf_fraction",
        Op::FrexpSignificand => "get_frexp_significand",
        Op::FrexpExponent => "get_frexp_exponent",
        Op::Less => "is_less",
        Op::LessEqual => "is_less_equal",
        Op::Greater => "is_greater",
        Op::GreaterEqual => "is_greater_equal",
        Op::Equal => "is_equal",
        Op::NotEqual => "is_not_equal",
        Op::IsNan => "is_nan",
        Op::IsInf => "is_infinite",
        _ => unreachable!("the IR validator rejects {op:?} on doubles"),
    }
}

impl Emitter<'_, '_> {
    /// Applies the component-wise operation `op` to scalars.
    pub fn emit_scalar(&self, op: Op, operands: &[Expr]) -> Expr {
        let b = self.b;
        let call = |arguments| {
            self.imports
                .call_function(b, get_function_name(op), arguments)
        };
        match op {
            Op::Select => b.snapshot(b.op(op, operands)),
            Op::Ldexp => call(&[operands[0], b.convert(operands[1], Scalar::Int)]),
            _ => call(operands),
        }
    }

    /// Applies `op` to each component. An operand with one component is broadcast.
    pub fn emit_component_wise(&self, op: Op, operands: &[&[Expr]]) -> Vec<Expr> {
        let count = operands.iter().map(|operand| operand.len()).max();
        let emit_component = |index: usize| {
            let scalars = operands
                .iter()
                .map(|operand| operand[index % operand.len()]);
            self.emit_scalar(op, &Vec::from_iter(scalars))
        };
        (0..count.unwrap_or(0)).map(emit_component).collect()
    }

    /// Lowers `op`, whose operands are scalars, vectors or matrices. `ty` is its result type.
    pub fn emit_operation(&self, op: Op, operands: &[Value], ty: Type) -> Value {
        let b = self.b;
        let types: Vec<_> = operands.iter().map(|value| value.ty.clone()).collect();
        let components: Vec<_> = operands
            .iter()
            .map(|value| value.get_components(b))
            .collect();
        let components: Vec<_> = components.iter().map(Vec::as_slice).collect();
        let result = match op {
            Op::Subgroup(op) => self.emit_subgroup_operation(op, &components),
            _ if op.is_component_wise(&types) => self.emit_component_wise(op, &components),
            _ => self.emit_linear_algebra(op, &components, &types[0]),
        };
        Value::from_components(b, &result, ty)
    }

    /// `operands` has the components of each operand.
    fn emit_subgroup_operation(&self, op: SubgroupOp, operands: &[&[Expr]]) -> Vec<Expr> {
        let b = self.b;
        let index = operands.get(1).map(|operand| operand[0]);
        let apply_to_encoding = |op, encoding| {
            let operands = Vec::from_iter([encoding].into_iter().chain(index));
            b.snapshot(b.op(Op::Subgroup(op), &operands))
        };
        let results = operands[0].iter().map(|&value| match op {
            SubgroupOp::Arithmetic(operator, range) => {
                self.emit_reduction(operator, range, value, index)
            }
            // Encodings cannot be compared, because of NaNs and signed zeros.
            SubgroupOp::VoteEqual => {
                let first = apply_to_encoding(SubgroupOp::ReadFirstInvocation, value);
                apply_to_encoding(
                    SubgroupOp::VoteAll,
                    self.emit_scalar(Op::Equal, &[value, first]),
                )
            }
            _ => apply_to_encoding(op, value),
        });
        match op {
            SubgroupOp::VoteEqual => vec![self.emit_conjunction(results)],
            _ => results.collect(),
        }
    }

    fn emit_reduction(
        &self,
        operator: GroupOperator,
        range: GroupRange,
        value: Expr,
        cluster_size: Option<Expr>,
    ) -> Expr {
        let b = self.b;
        let invocation = b.built_in(
            BuiltIn::SubgroupInvocation,
            Storage::Input,
            "gl_SubgroupInvocationID",
            Type::UINT,
        );
        let invocation = b.convert(invocation, Scalar::Uint);
        let [start, end] = match (range, cluster_size) {
            (_, Some(size)) => {
                let start = b.sub(invocation, b.op(Op::Mod, &[invocation, size]));
                [start, b.add(start, size)]
            }
            (GroupRange::InclusiveScan, _) => [b.uint(0), b.add(invocation, b.uint(1))],
            (GroupRange::ExclusiveScan, _) => [b.uint(0), invocation],
            _ => [b.uint(0), b.uint(u32::MAX)],
        };
        let arguments = [b.int(operator as i32), value, start, end];
        self.imports.call_function(b, "reduce_subgroup", &arguments)
    }

    /// Compares values of any type. Encodings cannot be compared, because of NaNs and signed zeros.
    pub fn emit_all_equal(&self, left: &Value, right: &Value) -> Expr {
        let b = self.b;
        let operands = [left, right];
        if !contains_double(&left.ty) {
            b.op(Op::AllEqual, &operands.map(|value| value.to_expression(b)))
        } else if left.ty.is_scalar() {
            self.emit_scalar(Op::Equal, &operands.map(|value| value.to_expression(b)))
        } else {
            self.emit_conjunction((0..left.ty.part_count()).map(|index| {
                self.emit_all_equal(&left.get_part(b, index), &right.get_part(b, index))
            }))
        }
    }

    fn emit_conjunction(&self, conditions: impl Iterator<Item = Expr>) -> Expr {
        conditions
            .reduce(|all, next| self.b.op(Op::And, &[all, next]))
            .unwrap_or_else(|| self.b.bool(true))
    }

    /// Converts `value` to `ty`. At least one of the two has double components.
    pub fn emit_conversion(&self, value: &Value, ty: Type) -> Value {
        use Scalar::*;
        let b = self.b;
        let call = |name, argument| self.imports.call_function(b, name, &[argument]);
        let source = value.ty.scalar().unwrap_or(Double);
        let target = ty.scalar().unwrap_or(Double);
        let convert = |component| match (source, target) {
            (Bool, _) => call("convert_from_bool", component),
            (Int, _) => call("convert_from_int", component),
            (Uint, _) => call("convert_from_uint", component),
            (Int64, _) => call("convert_from_int64", b.bitcast(component, Uint)),
            (Uint64, _) => call("convert_from_uint64", b.bitcast(component, Uint)),
            (Float, _) => call("convert_from_float", component),
            (Double, Bool) => call("convert_to_bool", component),
            (Double, Int | Uint) => b.bitcast(call("convert_to_int", component), target),
            (Double, Int64 | Uint64) => b.bitcast(call("convert_to_int64", component), target),
            (Double, Float) => call("convert_to_float", component),
            (Double, Double) => component,
        };
        let components: Vec<_> = value.get_components(b).into_iter().map(convert).collect();
        Value::from_components(b, &components, ty)
    }

    /// Reinterprets `value` as `ty`. At least one of the two has double components.
    pub fn emit_bitcast(&self, value: &Value, ty: Type) -> Value {
        let b = self.b;
        let cast_each = |parts: Vec<Expr>, scalar| {
            Vec::from_iter(parts.into_iter().map(|part| b.bitcast(part, scalar)))
        };
        let word_pairs = if value.ty.contains_64_bit() {
            cast_each(value.get_components(b), Scalar::Uint)
        } else {
            let words = b.snapshot(b.bitcast(value.to_expression(b), Scalar::Uint));
            split_word_pairs(b, words)
        };
        match ty.scalar() {
            Some(Scalar::Double) | None => Value::from_components(b, &word_pairs, ty),
            Some(scalar) => {
                Value::from_expression(b, b.construct_vector(&cast_each(word_pairs, scalar)), ty)
            }
        }
    }
}
