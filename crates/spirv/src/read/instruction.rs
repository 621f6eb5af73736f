//! Reads the instructions of a basic block that access memory or have side effects.

use super::{Instruction, Item, Reader, Result};
use crate::table;
use rspirv::spirv::{Decoration, GlslStd450Op, MemorySemantics, Op as Spv, Scope};
use vitriol_ir::*;

/// The maximum length of an access chain, counted from its variable.
const MAX_ACCESS_CHAIN_LENGTH: usize = 64;

impl Reader<'_> {
    pub(super) fn read_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let value = match instruction.op {
            Spv::Variable => {
                let place = self.b.new_temporary(self.get_type(instruction.ty)?);
                self.get_operands_from(instruction, 1)?
                    .into_iter()
                    .for_each(|initializer| self.b.store(place, initializer));
                place
            }
            Spv::AccessChain | Spv::InBoundsAccessChain => self.read_access_chain(instruction)?,
            Spv::CopyObject | Spv::CopyLogical | Spv::Image => self.get_operand(instruction, 0)?,
            Spv::ImageTexelPointer => {
                self.read_texel_place(instruction, Some(self.get_operand(instruction, 2)?))?
            }
            Spv::ReadClockKHR => {
                let time = self.b.new_temporary(Type::Vector(Scalar::Uint, 2));
                self.b.push(Stmt::ReadClock(Clock::Subgroup, time));
                self.add_checked_expression(
                    ExprKind::Bitcast(time),
                    self.get_type(instruction.ty)?,
                )?
            }
            Spv::Phi => self.b.new_variable(self.get_value(instruction.id)?),
            Spv::Load => self.b.snapshot(self.get_operand(instruction, 0)?),
            Spv::FunctionCall => {
                let callee = self.get_or_declare_function(instruction.get_word(0)?)?;
                let arguments = self.get_operands_from(instruction, 1)?;
                let Some(result) = self.b.call(callee, &arguments) else {
                    return Ok(());
                };
                result
            }
            // Instructions of other extended sets are debug information.
            Spv::ExtInst if instruction.get_word(0).ok() != self.extended_set => return Ok(()),
            Spv::ExtInst
                if matches!(
                    GlslStd450Op::from_u32(instruction.get_word(1)?),
                    Some(GlslStd450Op::Modf | GlslStd450Op::Frexp)
                ) =>
            {
                let [returned, written] = self.read_modf_or_frexp(instruction)?;
                let place = self.get_operand(instruction, 3)?;
                self.b.store(
                    place,
                    self.cast_integer_to_type(written, &self.b.type_of(place))?,
                );
                self.b.snapshot(returned)
            }
            Spv::AtomicStore => return self.read_atomic(instruction).map(drop),
            _ if instruction.id == 0 => return self.read_side_effect(instruction),
            op if is_atomic(op) => self.read_atomic(instruction)?,
            _ => {
                let value = self.b.snapshot(self.read_operation(instruction)?);
                if let ExprKind::Local(local) = self.b.kind_of(value) {
                    let precise = self
                        .decorations
                        .get(instruction.id, Decoration::NoContraction)
                        .is_some();
                    self.b.function_mut().locals[local].precise = precise;
                }
                value
            }
        };
        self.values.insert(instruction.id, value);
        Ok(())
    }

    fn read_access_chain(&self, instruction: &Instruction) -> Result<Expr> {
        let mut place = None;
        let mut indices = instruction.words_from(1);
        if let Some(Item::BuiltIns(members)) = self.items.get(&instruction.get_word(0)?) {
            let member = members.get(self.get_constant_index(instruction.get_word(1)?)? as usize);
            place = Some(
                self.b
                    .global(*member.ok_or_else(|| instruction.unsupported_error())?),
            );
            indices = &indices[1..];
        }
        let base = place.map_or_else(|| self.get_operand(instruction, 0), Ok)?;
        if self.b.function().access_chain(base).count() + indices.len() > MAX_ACCESS_CHAIN_LENGTH {
            return Err(instruction.unsupported_error());
        }
        indices
            .iter()
            .try_fold(base, |place, &index| match self.b.type_of(place) {
                Type::Struct(_) => self.extract_part(place, self.get_constant_index(index)?),
                ty => self.add_checked_expression(
                    ExprKind::Index(
                        place,
                        self.cast_integer(self.get_value(index)?, Scalar::Int)?,
                    ),
                    ty.part_type(0),
                ),
            })
    }

    /// Reads an instruction that has no result id.
    fn read_side_effect(&self, instruction: &Instruction) -> Result<()> {
        let stream = || {
            instruction
                .words
                .first()
                .map_or(Ok(0), |&stream| self.get_constant_index(stream))
        };
        let has_subgroup_scope = || {
            Ok::<_, super::ReadError>(
                self.get_constant_index(instruction.get_word(0)?)? == Scope::Subgroup as u32,
            )
        };
        let is_compute = self.b.module().stage == Stage::Compute;
        self.b.push(match instruction.op {
            Spv::Nop | Spv::Line | Spv::NoLine | Spv::SelectionMerge | Spv::LoopMerge => {
                return Ok(());
            }
            Spv::Store | Spv::CopyMemory => Stmt::Store {
                place: self.get_operand(instruction, 0)?,
                value: self.get_operand(instruction, 1)?,
            },
            Spv::DemoteToHelperInvocation => Stmt::Demote,
            Spv::ImageWrite => self.read_image_write(instruction)?,
            Spv::EmitVertex | Spv::EmitStreamVertex => Stmt::EmitVertex { stream: stream()? },
            Spv::EndPrimitive | Spv::EndStreamPrimitive => Stmt::EndPrimitive { stream: stream()? },
            Spv::MemoryBarrier if has_subgroup_scope()? => Stmt::Barrier(Barrier::SubgroupMemory),
            Spv::MemoryBarrier
                if is_compute
                    && self.get_constant_index(instruction.get_word(0)?)?
                        == Scope::Workgroup as u32 =>
            {
                Stmt::Barrier(Barrier::Group)
            }
            Spv::MemoryBarrier => Stmt::Barrier(Barrier::Memory),
            Spv::ControlBarrier if has_subgroup_scope()? => {
                // The memory scope may be wider than the execution scope.
                let memory_scope = self.get_constant_index(instruction.get_word(1)?)?;
                let is_wider = memory_scope < Scope::Subgroup as u32;
                self.b
                    .extend(is_wider.then_some(Stmt::Barrier(Barrier::Memory)));
                Stmt::Barrier(Barrier::SubgroupControl)
            }
            Spv::ControlBarrier => {
                let semantics = MemorySemantics::from_bits_retain(
                    self.get_constant_index(instruction.get_word(2)?)?,
                );
                let device_memory = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
                self.b.extend(
                    semantics
                        .intersects(device_memory)
                        .then_some(Stmt::Barrier(Barrier::Memory)),
                );
                Stmt::Barrier(Barrier::Control)
            }
            _ => return Err(instruction.unsupported_error()),
        });
        Ok(())
    }

    fn read_atomic(&self, instruction: &Instruction) -> Result<Expr> {
        let place = self.get_operand(instruction, 0)?;
        let scalar = self.b.type_of(place).scalar().unwrap_or(Scalar::Uint);
        let operand = |index| {
            self.cast_integer(self.get_operand(instruction, index)?, scalar)
                .map(Some)
        };
        let one = Some(self.b.literal(Literal::Int(1).convert_to(scalar)));
        let (op, value, compare) = match instruction.op {
            Spv::AtomicLoad => (AtomicOp::Load, None, None),
            Spv::AtomicIIncrement => (AtomicOp::Add, one, None),
            Spv::AtomicIDecrement => (AtomicOp::Sub, one, None),
            Spv::AtomicStore => (AtomicOp::Exchange, operand(3)?, None),
            Spv::AtomicCompareExchange => (AtomicOp::CompareExchange, operand(4)?, operand(5)?),
            op => (
                table::find_operation(table::ATOMICS, op)
                    .ok_or_else(|| instruction.unsupported_error())?
                    .0,
                operand(3)?,
                None,
            ),
        };
        Ok(self.b.atomic(op, place, value, compare))
    }
}

fn is_atomic(op: Spv) -> bool {
    matches!(op, Spv::AtomicIIncrement | Spv::AtomicIDecrement)
        || table::find_operation(table::ATOMICS, op).is_some()
}
