//! Lowers calls to built-in functions to IR, and validates their arguments.

use super::image::ImageFunction;
use super::texture_name::TextureFunction;
use super::{Call, LoweringResult, texture};
use vitriol_ir::*;
use vitriol_options::ShaderOptions;

#[derive(Clone, Copy, Debug)]
pub(super) enum Lowering {
    Op(Op),
    /// Left-folds the arguments with the operation.
    Reduce(Op),
    Bitcast,
    Pure(fn(&Builder, &[Expr]) -> Expr),
    /// Returns the first operation's result, and writes the second's to the last argument.
    Split(Op, Op),
    /// A subgroup operation, which reads values from other invocations.
    Group(SubgroupOp),
    Clock(Clock),
    Interpolate(Op),
    Atomic(AtomicOp),
    Barrier(Barrier),
    Effect(fn(&Call) -> LoweringResult),
    Texture(TextureFunction),
    Image(ImageFunction),
}

impl Lowering {
    pub fn is_constant(self) -> bool {
        matches!(
            self,
            Self::Op(_) | Self::Reduce(_) | Self::Bitcast | Self::Pure(_)
        )
    }

    pub fn lower_call(self, call: &Call) -> LoweringResult {
        let Call { b, arguments, .. } = *call;
        Ok(Some(match self {
            Self::Op(op @ (Op::Sqrt | Op::InverseSqrt))
                if call.language.options.contains(ShaderOptions::ABSOLUTE_SQRT) =>
            {
                b.op(op, &[b.op(Op::Abs, arguments)])
            }
            Self::Op(op) => b.op(op, arguments),
            Self::Reduce(op) => arguments[1..]
                .iter()
                .fold(arguments[0], |left, &right| b.op(op, &[left, right])),
            Self::Bitcast => b.add_expression(ExprKind::Bitcast(arguments[0]), call.result.clone()),
            Self::Pure(build) => build(b, arguments),
            Self::Split(returned, written) => {
                let result = b.new_variable(b.op(returned, &arguments[..1]));
                b.store(arguments[1], b.op(written, &arguments[..1]));
                result
            }
            Self::Group(op) => {
                if op.get_feature() == SubgroupFeatures::CLUSTERED {
                    let size = b.function().constant_index(arguments[1]);
                    check_argument(
                        size.is_some_and(u32::is_power_of_two),
                        "the cluster size must be a constant power of two",
                    )?;
                }
                b.new_variable(b.op(Op::Subgroup(op), arguments))
            }
            Self::Clock(clock) => {
                let time = b.new_temporary(Type::Vector(Scalar::Uint, 2));
                b.push(Stmt::ReadClock(clock, time));
                b.bitcast(time, call.result.scalar().unwrap_or(Scalar::Uint))
            }
            Self::Interpolate(op) => {
                check_interpolant(call)?;
                b.op(op, arguments)
            }
            Self::Atomic(op) => {
                check_atomic_memory(b, arguments[0])?;
                build_atomic(b, op, arguments[0], &arguments[1..])
            }
            Self::Barrier(barrier) => {
                b.push(Stmt::Barrier(barrier));
                return Ok(None);
            }
            Self::Effect(build) => return build(call),
            Self::Texture(form) => texture::lower_texture_call(form, call)?,
            Self::Image(function) => return function.lower_call(call),
        }))
    }
}

pub(super) fn check_argument(condition: bool, message: &str) -> Result<(), String> {
    if condition {
        Ok(())
    } else {
        Err(message.to_owned())
    }
}

/// `data` is `[]`, `[value]` or `[comparator, value]`.
pub(super) fn build_atomic(b: &Builder, op: AtomicOp, lvalue: Expr, data: &[Expr]) -> Expr {
    b.atomic(
        op,
        lvalue,
        data.last().copied(),
        (data.len() == 2).then(|| data[0]),
    )
}

fn get_root_storage(b: &Builder, lvalue: Expr) -> Option<Storage> {
    b.function()
        .root_global(lvalue)
        .map(|global| b.module().globals[global].storage)
}

/// Returns the union of the memory qualifiers of the root global of `lvalue` and of each member in its access chain.
pub(super) fn get_memory_qualifiers(b: &Builder, lvalue: Expr) -> Memory {
    let function = b.function();
    let qualifiers = function
        .access_chain(lvalue)
        .map(|expr| match *function.kind_of(expr) {
            ExprKind::Global(global) => b.module().globals[global].qualifiers.memory,
            ExprKind::Member(base, member) => {
                function.type_of(base).members()[member as usize]
                    .qualifiers
                    .memory
            }
            _ => Memory::empty(),
        });
    qualifiers.collect()
}

fn check_atomic_memory(b: &Builder, lvalue: Expr) -> Result<(), String> {
    let in_memory = matches!(
        get_root_storage(b, lvalue),
        Some(Storage::Buffer | Storage::Shared)
    );
    check_argument(
        in_memory || b.type_of(lvalue) == Type::AtomicUint,
        "the first argument must be a buffer or shared variable",
    )?;
    let restricted =
        get_memory_qualifiers(b, lvalue).intersects(Memory::READ_ONLY | Memory::WRITE_ONLY);
    check_argument(
        !restricted,
        "the first argument cannot be `readonly` or `writeonly`",
    )
}

fn check_interpolant(call: &Call) -> Result<(), String> {
    let b = call.b;
    let lvalue = call.arguments[0];
    check_argument(
        get_root_storage(b, lvalue) == Some(Storage::Input),
        "the interpolant must be a shader input",
    )?;
    let function = b.function();
    function
        .access_chain(lvalue)
        .try_for_each(|expr| match *function.kind_of(expr) {
            ExprKind::Swizzle(..) => check_argument(
                call.language.is_version_at_least(440, crate::NEVER),
                "the interpolant cannot have a swizzle",
            ),
            ExprKind::Member(base, _) => check_argument(
                !call.language.es || function.type_of(base).is_block(),
                "the interpolant cannot be a structure member",
            ),
            _ => Ok(()),
        })
}

pub(super) fn lower_select(b: &Builder, arguments: &[Expr]) -> Expr {
    b.select(arguments[2], arguments[1], arguments[0])
}

pub(super) fn lower_median(b: &Builder, arguments: &[Expr]) -> Expr {
    let [low, high] = [Op::Min, Op::Max].map(|op| b.op(op, &arguments[..2]));
    b.op(Op::Max, &[low, b.op(Op::Min, &[high, arguments[2]])])
}

pub(super) fn lower_zero(call: &Call) -> LoweringResult {
    Ok(Some(call.b.zero(call.result.clone())))
}

pub(super) fn lower_add_carry(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    let sum = b.new_variable(b.add(arguments[0], arguments[1]));
    b.store(
        arguments[2],
        b.convert(b.op(Op::Less, &[sum, arguments[0]]), Scalar::Uint),
    );
    Ok(Some(sum))
}

pub(super) fn lower_sub_borrow(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    let difference = b.new_variable(b.sub(arguments[0], arguments[1]));
    b.store(
        arguments[2],
        b.convert(b.op(Op::Less, &arguments[..2]), Scalar::Uint),
    );
    Ok(Some(difference))
}

pub(super) fn lower_mul_extended(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    let low = b.snapshot(b.mul(arguments[0], arguments[1]));
    b.store(arguments[2], b.op(Op::MulHigh, &arguments[..2]));
    b.store(arguments[3], low);
    Ok(None)
}

/// Returns the vertex stream argument, or 0 if there is none. The linker validates its range.
fn get_stream_index(call: &Call) -> Result<u32, String> {
    let Some(&stream) = call.arguments.first() else {
        return Ok(0);
    };
    let constant = call
        .b
        .constant_value(stream)
        .and_then(|constant| constant.as_scalar());
    Ok(constant
        .ok_or("the stream must be a constant expression")?
        .to_bits() as u32)
}

pub(super) fn lower_emit_vertex(call: &Call) -> LoweringResult {
    call.b.push(Stmt::EmitVertex {
        stream: get_stream_index(call)?,
    });
    Ok(None)
}

pub(super) fn lower_end_primitive(call: &Call) -> LoweringResult {
    call.b.push(Stmt::EndPrimitive {
        stream: get_stream_index(call)?,
    });
    Ok(None)
}

pub(super) fn lower_counter_increment(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    Ok(Some(build_atomic(
        b,
        AtomicOp::Add,
        arguments[0],
        &[b.uint(1)],
    )))
}

/// Unlike the other atomic functions, `atomicCounterDecrement` returns the new value.
pub(super) fn lower_counter_decrement(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    Ok(Some(b.sub(
        build_atomic(b, AtomicOp::Sub, arguments[0], &[b.uint(1)]),
        b.uint(1),
    )))
}

pub(super) fn lower_ballot(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    Ok(Some(b.new_variable(b.bitcast(
        b.truncate(b.op(Op::Subgroup(SubgroupOp::Ballot), arguments), 2),
        Scalar::Uint64,
    ))))
}

pub(super) fn lower_helper_invocation(&Call { b, .. }: &Call) -> LoweringResult {
    Ok(Some(b.new_variable(b.built_in(
        BuiltIn::HelperInvocation,
        Storage::Input,
        "gl_HelperInvocation",
        Type::BOOL,
    ))))
}

/// The residency code of a sparse lookup is 1 if the texels are resident, and otherwise 0.
pub(super) fn create_residency_code(b: &Builder, lookup: Texture) -> Expr {
    b.new_variable(b.convert(b.texture(lookup), Scalar::Int))
}

pub(super) fn lower_texels_resident(&Call { b, arguments, .. }: &Call) -> LoweringResult {
    Ok(Some(b.convert(arguments[0], Scalar::Bool)))
}
