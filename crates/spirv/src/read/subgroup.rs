//! Reads subgroup operations.

use super::{Instruction, Reader, Result};
use crate::table::{self, ScalarClass, lookup_reverse};
use rspirv::spirv::{GroupOperation, Op as Spv, Scope};
use vitriol_ir::*;

const QUAD_DIRECTIONS: [QuadDirection; 3] = [
    QuadDirection::Horizontal,
    QuadDirection::Vertical,
    QuadDirection::Diagonal,
];

/// A subgroup instruction without its operands.
struct Decoded {
    op: SubgroupOp,
    /// The signedness with which the instruction interprets its first operand.
    class: ScalarClass,
    /// The index of the word with the first operand.
    first_operand: usize,
}

impl Reader<'_> {
    fn decode_subgroup_instruction(&self, instruction: &Instruction) -> Result<Option<Decoded>> {
        let decode_range = || {
            GroupOperation::from_u32(instruction.get_word(1)?)
                .and_then(|operation| lookup_reverse(table::GROUP_RANGES, operation))
                .ok_or_else(|| instruction.unsupported_error())
        };
        let opcode = instruction.op;
        let mut class = ScalarClass::Any;
        let (op, first_operand) = if let Some(op) =
            lookup_reverse(table::UNSCOPED_SUBGROUP_OPERATIONS, opcode)
        {
            (op, 0)
        } else if let Some(op) = lookup_reverse(table::SUBGROUP_OPERATIONS, opcode) {
            (op, 1)
        } else if let Some((operator, operand_class)) =
            table::find_operation(table::GROUP_OPERATORS, opcode)
        {
            class = operand_class;
            (SubgroupOp::Arithmetic(operator, decode_range()?), 2)
        } else if opcode == Spv::GroupNonUniformBallotBitCount {
            (SubgroupOp::BallotBitCount(decode_range()?), 2)
        } else if opcode == Spv::GroupNonUniformQuadSwap {
            let index = self.get_constant_index(instruction.get_word(2)?)?;
            let direction = QUAD_DIRECTIONS.get(index as usize);
            (
                SubgroupOp::QuadSwap(*direction.ok_or_else(|| instruction.unsupported_error())?),
                1,
            )
        } else {
            return Ok(None);
        };
        Ok(Some(Decoded {
            op,
            class,
            first_operand,
        }))
    }

    /// Returns `None` if `instruction` is not a subgroup operation.
    pub(super) fn read_subgroup_operation(
        &self,
        instruction: &Instruction,
    ) -> Result<Option<Expr>> {
        let Some(Decoded {
            op,
            class,
            first_operand,
        }) = self.decode_subgroup_instruction(instruction)?
        else {
            return Ok(None);
        };
        if first_operand > 0 {
            let scope = self.get_constant_index(instruction.get_word(0)?)?;
            ensure!(
                scope == Scope::Subgroup as u32,
                "Op{:?} has scope {scope}, expected Subgroup",
                instruction.op
            );
        }
        let mut operands = Operands::new();
        for index in 0..op.operand_count() {
            let operand = self.get_operand(instruction, first_operand + index)?;
            operands.push(match index {
                0 => self.cast_operands(class, &[operand])?[0],
                _ => self.cast_integer(operand, Scalar::Uint)?,
            });
        }
        self.add_operation(Op::Subgroup(op), &operands).map(Some)
    }
}
