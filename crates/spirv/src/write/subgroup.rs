//! Writes subgroup operations.

use super::emitter::id_operands;
use super::{Value, Writer};
use crate::table::{self, lookup_forward};
use rspirv::dr::Operand;
use rspirv::spirv::{Op as Spv, Scope};
use vitriol_ir::{SubgroupOp, Type};

impl Writer<'_> {
    pub(super) fn emit_subgroup_operation(
        &self,
        op: SubgroupOp,
        ty: Type,
        values: &[Value],
    ) -> Value {
        if let Some(capability) = lookup_forward(table::SUBGROUP_CAPABILITIES, op.get_feature()) {
            self.emitter.require_capability(capability);
        }
        let mut operands = id_operands(&[self.declare_uint(Scope::Subgroup as u32)]);
        if let SubgroupOp::Arithmetic(_, range) | SubgroupOp::BallotBitCount(range) = op {
            operands.extend(lookup_forward(table::GROUP_RANGES, range).map(Operand::from));
        }
        operands.extend(values.iter().map(|value| Operand::IdRef(value.id)));
        let opcode = match op {
            SubgroupOp::Arithmetic(operator, _) => {
                table::find_instruction(table::GROUP_OPERATORS, operator, values[0].scalar())
            }
            SubgroupOp::BallotBitCount(_) => Some(Spv::GroupNonUniformBallotBitCount),
            SubgroupOp::QuadSwap(direction) => {
                operands.push(Operand::IdRef(self.declare_uint(direction as u32)));
                Some(Spv::GroupNonUniformQuadSwap)
            }
            _ => lookup_forward(table::SUBGROUP_OPERATIONS, op),
        };
        let id = match opcode {
            Some(opcode) => {
                self.emitter
                    .emit_with_result(opcode, self.get_value_type_id(&ty), operands)
            }
            None => self.record_error(format!("{op:?} does not accept operands of type `{ty}`")),
        };
        Value { id, ty }
    }
}
