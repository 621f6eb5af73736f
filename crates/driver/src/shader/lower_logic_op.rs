//! Logic operations on a device without `logicOp`, in a fragment shader that reads the attachments.

use std::sync::Arc;

use vitriol_format::Numeric;
use vitriol_ir::*;
use vitriol_link::Executable;
use vitriol_pipe::{Format, LogicOperation};

use crate::util::iterate_set_bits;

/// Returns a copy of `executable` that has bindings for reading the attachments in `attachment_mask`.
pub fn add_attachment_reads(executable: &Executable, attachment_mask: u8) -> Executable {
    let mut executable = executable.clone();
    if let Some(fragment) = &mut executable.stages[Stage::Fragment as usize] {
        let module = &mut Arc::make_mut(fragment).module;
        module.info.coherent_framebuffer_fetch = true;
        for attachment in iterate_set_bits(attachment_mask.into()) {
            // The variable is unused. Only its qualifiers matter, which request the binding.
            let qualifiers = Qualifiers {
                location: Some(attachment as u32),
                framebuffer_fetch: true,
                ..Qualifiers::default()
            };
            let request = Global::new("", Type::FLOAT, Storage::Private);
            module.globals.push(request.with_qualifiers(qualifiers));
        }
    }
    executable
}

/// Returns the shader type for an attachment of `format`, or `None` if logic operations do not
/// apply to it.
pub fn get_logic_op_scalar(format: Format) -> Option<Scalar> {
    match format.numeric() {
        Numeric::Unorm | Numeric::Snorm => Some(Scalar::Float),
        Numeric::Uint => Some(Scalar::Uint),
        Numeric::Sint => Some(Scalar::Int),
        _ => None,
    }
}

/// Combines the output `color` with `destination`. Both have the channel order of `format`.
pub fn apply_operation(
    b: &Builder,
    color: Expr,
    destination: Expr,
    format: Format,
    operation: LogicOperation,
) {
    let channels = (0..b.type_of(color).row_count().into()).zip(format.channel_bits());
    for (index, bits) in channels.filter(|&(_, bits)| bits > 0) {
        let channel = Channel {
            b,
            bits,
            numeric: format.numeric(),
        };
        let output = b.index_constant(color, index);
        let result = combine_bits(
            b,
            channel.encode_value(output),
            channel.encode_value(b.index_constant(destination, index)),
            operation,
        );
        b.store(output, channel.decode_bits(result));
    }
}

/// Converts between shader values and the stored bits of one channel.
struct Channel<'a, 'm> {
    b: &'a Builder<'m>,
    bits: u32,
    numeric: Numeric,
}

impl Channel<'_, '_> {
    /// Returns the stored integer that represents 1.0 in a normalized channel.
    fn get_scale(&self) -> Expr {
        let magnitude_bits = self.bits - u32::from(self.numeric.is_signed());
        self.b.float(((1u64 << magnitude_bits) - 1) as f32)
    }

    fn encode_value(&self, value: Expr) -> Expr {
        let b = self.b;
        if self.numeric.is_integer() {
            return b.bitcast(value, Scalar::Int);
        }
        let min_value = b.float(if self.numeric.is_signed() { -1.0 } else { 0.0 });
        let clamped = b.op(Op::Clamp, &[value, min_value, b.float(1.0)]);
        let rounded = b.op(Op::RoundEven, &[b.mul(clamped, self.get_scale())]);
        b.convert(rounded, Scalar::Int)
    }

    fn decode_bits(&self, bits: Expr) -> Expr {
        let b = self.b;
        let bits = if self.numeric.is_signed() {
            bits
        } else {
            b.bitcast(bits, Scalar::Uint)
        };
        let value = b.op(
            Op::BitfieldExtract,
            &[bits, b.int(0), b.int(self.bits.cast_signed())],
        );
        if self.numeric.is_integer() {
            return value;
        }
        b.div(b.convert(value, Scalar::Float), self.get_scale())
    }
}

fn combine_bits(b: &Builder, source: Expr, destination: Expr, operation: LogicOperation) -> Expr {
    let and = |left, right| b.op(Op::And, &[left, right]);
    let or = |left, right| b.op(Op::Or, &[left, right]);
    let xor = |left, right| b.op(Op::Xor, &[left, right]);
    match operation {
        LogicOperation::Clear => b.int(0),
        LogicOperation::And => and(source, destination),
        LogicOperation::AndReverse => and(source, b.not(destination)),
        LogicOperation::Copy => source,
        LogicOperation::AndInverted => and(b.not(source), destination),
        LogicOperation::NoOp => destination,
        LogicOperation::Xor => xor(source, destination),
        LogicOperation::Or => or(source, destination),
        LogicOperation::Nor => b.not(or(source, destination)),
        LogicOperation::Equivalent => b.not(xor(source, destination)),
        LogicOperation::Invert => b.not(destination),
        LogicOperation::OrReverse => or(source, b.not(destination)),
        LogicOperation::CopyInverted => b.not(source),
        LogicOperation::OrInverted => or(b.not(source), destination),
        LogicOperation::Nand => b.not(and(source, destination)),
        LogicOperation::Set => b.int(-1),
    }
}
