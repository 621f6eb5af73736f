//! Writes functions and structured control flow.

use super::emitter::id_operands;
use super::expression::FunctionWriter;
use super::{Value, Writer};
use crate::table;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    Capability, FunctionControl, LoopControl, MemorySemantics, Op as Spv, Scope, SelectionControl,
    StorageClass, Word,
};
use vitriol_ir::*;

/// The target labels of `Break` and `Continue`.
#[derive(Clone, Copy, Default)]
struct JumpTargets {
    merge: Word,
    continuing: Word,
}

/// Writes one function. Each parameter is a pointer to a temporary that the caller allocates.
pub(super) fn write_function(writer: &Writer, id: FunctionId) {
    let function = &writer.module.functions[id];
    let out = &writer.emitter;
    let function_writer = FunctionWriter::new(writer, function);
    let mut signature = vec![writer.get_value_type_id(&function.result)];
    let mut parameters = Vec::new();
    for (parameter, ty) in function.parameters.iter().zip(function.parameter_types()) {
        if ty.contains_opaque() {
            writer.record_error(format!(
                "function `{}` has an opaque parameter",
                function.name
            ));
        }
        let variable = out.allocate_id();
        let pointer = out.pointer_type(StorageClass::Function, writer.get_value_type_id(ty));
        function_writer.locals.borrow_mut()[parameter.local.index()] = Some(variable);
        signature.push(pointer);
        parameters.push(Instruction::new(
            Spv::FunctionParameter,
            Some(pointer),
            Some(variable),
            Vec::new(),
        ));
    }
    if function_writer.write_block(&function.body, JumpTargets::default()) {
        function_writer.emit_return(None);
    }
    let operands = vec![
        FunctionControl::NONE.into(),
        Operand::IdRef(out.declare_type(Spv::TypeFunction, id_operands(&signature))),
    ];
    let result = writer.functions[id.index()];
    writer.set_debug_name(result, &function.name);
    out.end_function(
        Instruction::new(Spv::Function, Some(signature[0]), Some(result), operands),
        parameters,
    );
}

impl FunctionWriter<'_> {
    /// Writes the statements of `write_block`. Returns whether control reaches the end of the block.
    fn write_block(&self, block: &[Stmt], targets: JumpTargets) -> bool {
        block.iter().all(|stmt| {
            self.invalidate_values();
            self.write_statement(stmt, targets);
            !stmt.is_jump()
        })
    }

    fn emit_branch(&self, target: Word) {
        self.emitter
            .emit_without_result(Spv::Branch, id_operands(&[target]));
    }

    fn write_labeled_block(&self, label: Word, block: &[Stmt], targets: JumpTargets, next: Word) {
        self.emitter.emit_label(label);
        if self.write_block(block, targets) {
            self.emit_branch(next);
        }
    }

    fn emit_selection_merge(&self, merge: Word) {
        self.emitter.emit_without_result(
            Spv::SelectionMerge,
            vec![Operand::IdRef(merge), SelectionControl::NONE.into()],
        );
    }

    fn emit_return(&self, value: Option<Expr>) {
        match (value, &self.function.result) {
            (_, Type::Void) => self.emitter.emit_without_result(Spv::Return, Vec::new()),
            (Some(value), _) => self.emitter.emit_without_result(
                Spv::ReturnValue,
                id_operands(&[self.evaluate_value(value).id]),
            ),
            (None, ty) => self.emitter.emit_without_result(
                Spv::ReturnValue,
                id_operands(&[self.declare_null_constant(ty)]),
            ),
        }
    }

    fn write_statement(&self, stmt: &Stmt, targets: JumpTargets) {
        match stmt {
            Stmt::Store { place, value } => {
                self.write_assignment(*place, &self.evaluate_value(*value))
            }
            Stmt::If {
                condition,
                accept,
                reject,
            } => {
                let condition = self.evaluate_value(*condition).id;
                let [merge, if_true, if_false] = [(); 3].map(|()| self.emitter.allocate_id());
                self.emit_selection_merge(merge);
                let otherwise = if reject.is_empty() { merge } else { if_false };
                self.emitter.emit_without_result(
                    Spv::BranchConditional,
                    id_operands(&[condition, if_true, otherwise]),
                );
                self.write_labeled_block(if_true, accept, targets, merge);
                if !reject.is_empty() {
                    self.write_labeled_block(if_false, reject, targets, merge);
                }
                self.emitter.emit_label(merge);
            }
            Stmt::Loop {
                body,
                continuing,
                break_if,
            } => self.write_loop(body, continuing, *break_if),
            Stmt::Switch { selector, cases } => self.write_switch(*selector, cases, targets),
            Stmt::Break => self.emit_branch(targets.merge),
            Stmt::Continue => self.emit_branch(targets.continuing),
            Stmt::Return(value) => self.emit_return(*value),
            Stmt::Demote => {
                self.emitter
                    .require_capability(Capability::DemoteToHelperInvocation);
                self.emitter
                    .emit_without_result(Spv::DemoteToHelperInvocation, Vec::new());
            }
            Stmt::Discard => self.emitter.emit_without_result(Spv::Kill, Vec::new()),
            Stmt::Call {
                callee: Callee::Function(callee),
                arguments,
                result,
            } => self.write_call(*callee, arguments, *result),
            Stmt::Call { .. } => _ = self.record_error("a subroutine call is not lowered".into()),
            Stmt::Atomic {
                op,
                place,
                value,
                compare,
                result,
            } => {
                self.write_assignment(*result, &self.write_atomic(*op, *place, *value, *compare));
            }
            Stmt::Barrier(barrier) => self.write_barrier(*barrier),
            Stmt::EmitVertex { stream } => {
                self.write_stream_instruction(Spv::EmitVertex, Spv::EmitStreamVertex, *stream)
            }
            Stmt::EndPrimitive { stream } => {
                self.write_stream_instruction(Spv::EndPrimitive, Spv::EndStreamPrimitive, *stream)
            }
            Stmt::ReadClock(clock, place) => {
                self.emitter.require_capability(Capability::ShaderClockKHR);
                let scope = self.declare_uint(match clock {
                    Clock::Subgroup => Scope::Subgroup,
                    Clock::Device => Scope::Device,
                } as u32);
                self.write_assignment(
                    *place,
                    &self.emit_value(Spv::ReadClockKHR, Type::Vector(Scalar::Uint, 2), &[scope]),
                );
            }
        }
    }

    fn write_assignment(&self, place: Expr, value: &Value) {
        match *self.function.kind_of(place) {
            ExprKind::Texel {
                image,
                coordinate,
                sample,
            } => self.emit_image_write(image, coordinate, sample, value),
            _ => self.emit_store(self.evaluate_place(place), value),
        }
    }

    fn write_loop(&self, body: &[Stmt], continuing: &[Stmt], break_if: Option<Expr>) {
        let [header, start, next, merge] = [(); 4].map(|()| self.emitter.allocate_id());
        let targets = JumpTargets {
            merge,
            continuing: next,
        };
        self.emit_branch(header);
        self.emitter.emit_label(header);
        self.emitter.emit_without_result(
            Spv::LoopMerge,
            vec![
                Operand::IdRef(merge),
                Operand::IdRef(next),
                LoopControl::NONE.into(),
            ],
        );
        self.emit_branch(start);
        self.write_labeled_block(start, body, targets, next);
        self.emitter.emit_label(next);
        self.write_block(continuing, targets);
        self.invalidate_values();
        match break_if {
            Some(condition) => self.emitter.emit_without_result(
                Spv::BranchConditional,
                id_operands(&[self.evaluate_value(condition).id, merge, header]),
            ),
            None => self.emit_branch(header),
        }
        self.emitter.emit_label(merge);
    }

    fn write_switch(&self, selector: Expr, cases: &[Case], targets: JumpTargets) {
        let selector = self.evaluate_value(selector).id;
        let merge = self.emitter.allocate_id();
        // An empty case shares the label of the next case.
        let mut labels = vec![merge; cases.len() + 1];
        for (index, case) in cases.iter().enumerate().rev() {
            labels[index] = if case.body.is_empty() {
                labels[index + 1]
            } else {
                self.emitter.allocate_id()
            };
        }
        let default = cases
            .iter()
            .position(|case| case.value.is_none())
            .map_or(merge, |index| labels[index]);
        let mut operands = id_operands(&[selector, default]);
        for (case, &label) in cases.iter().zip(&labels) {
            operands.extend(
                case.value
                    .into_iter()
                    .flat_map(|value| [value.into(), Operand::IdRef(label)]),
            );
        }
        self.emit_selection_merge(merge);
        self.emitter.emit_without_result(Spv::Switch, operands);
        for (case, labels) in cases
            .iter()
            .zip(labels.windows(2))
            .filter(|entry| !entry.0.body.is_empty())
        {
            self.write_labeled_block(
                labels[0],
                &case.body,
                JumpTargets { merge, ..targets },
                labels[1],
            );
        }
        self.emitter.emit_label(merge);
    }

    fn write_call(&self, id: FunctionId, arguments: &[Expr], result: Option<Expr>) {
        let callee = &self.module.functions[id];
        let mut operands = vec![self.functions[id.index()]];
        let mut written = Vec::new();
        for (parameter, &argument) in callee.parameters.iter().zip(arguments) {
            let ty = &callee.locals[parameter.local].ty;
            let copy = self.add_temporary(ty);
            operands.push(copy.variable);
            if parameter.direction != Direction::Out {
                self.emit_store(copy.clone().into(), &self.evaluate_value(argument));
            } else if let Some(id) = self.default_value(ty) {
                self.emit_store(copy.clone().into(), &Value { id, ty: ty.clone() });
            }
            if parameter.direction != Direction::In {
                written.push((self.evaluate_place(argument), copy));
            }
        }
        let result = result.map(|result| self.evaluate_place(result));
        let returned = self.emit_value(Spv::FunctionCall, callee.result.clone(), &operands);
        written
            .into_iter()
            .for_each(|(place, copy)| self.emit_store(place, &self.emit_load(&copy.into())));
        if let Some(result) = result {
            self.emit_store(result, &returned);
        }
    }

    fn write_atomic(
        &self,
        op: AtomicOp,
        place: Expr,
        value: Option<Expr>,
        compare: Option<Expr>,
    ) -> Value {
        let scalar = self
            .function
            .type_of(place)
            .scalar()
            .unwrap_or(Scalar::Uint);
        let address = match *self.function.kind_of(place) {
            ExprKind::Texel {
                image,
                coordinate,
                sample,
            } => self.emit_texel_pointer(image, coordinate, sample),
            _ => self.emit_access_chain(&self.component_pointers(self.evaluate_place(place))[0]),
        };
        let relaxed = self.declare_uint(MemorySemantics::RELAXED.bits());
        let mut operands = vec![address, self.declare_uint(Scope::Device as u32), relaxed];
        operands.extend(compare.map(|_| relaxed));
        operands.extend(
            value
                .into_iter()
                .chain(compare)
                .map(|operand| self.evaluate_value(operand).id),
        );
        match (op, scalar) {
            (AtomicOp::Add, Scalar::Float) => self
                .emitter
                .require_capability(Capability::AtomicFloat32AddEXT),
            (_, Scalar::Int64 | Scalar::Uint64) => {
                self.emitter.require_capability(Capability::Int64Atomics)
            }
            _ => {}
        }
        match table::find_instruction(table::ATOMICS, op, scalar) {
            Some(opcode) => self.emit_value(opcode, Type::Scalar(scalar), &operands),
            None => Value {
                id: self.record_error(format!(
                    "atomic {op:?} does not accept operands of type {scalar:?}"
                )),
                ty: Type::Scalar(scalar),
            },
        }
    }

    fn write_barrier(&self, barrier: Barrier) {
        use MemorySemantics as M;
        let all_memory = M::UNIFORM_MEMORY | M::WORKGROUP_MEMORY | M::IMAGE_MEMORY;
        let (scope, memory) = match barrier {
            // In a tessellation control shader, the barrier orders output accesses without any memory semantics.
            Barrier::Control if self.module.stage == Stage::TessControl => {
                (Scope::Invocation, M::empty())
            }
            Barrier::Control => (Scope::Workgroup, M::WORKGROUP_MEMORY),
            Barrier::Memory => (Scope::Device, all_memory),
            Barrier::Buffer => (Scope::Device, M::UNIFORM_MEMORY),
            Barrier::Image => (Scope::Device, M::IMAGE_MEMORY),
            Barrier::Shared => (Scope::Device, M::WORKGROUP_MEMORY),
            Barrier::Group => (Scope::Workgroup, all_memory),
            Barrier::SubgroupControl | Barrier::SubgroupMemory => (Scope::Subgroup, all_memory),
            Barrier::SubgroupBuffer => (Scope::Subgroup, M::UNIFORM_MEMORY),
            Barrier::SubgroupImage => (Scope::Subgroup, M::IMAGE_MEMORY),
            Barrier::SubgroupShared => (Scope::Subgroup, M::WORKGROUP_MEMORY),
            Barrier::BeginInterlock => {
                return self
                    .emitter
                    .emit_without_result(Spv::BeginInvocationInterlockEXT, Vec::new());
            }
            Barrier::EndInterlock => {
                return self
                    .emitter
                    .emit_without_result(Spv::EndInvocationInterlockEXT, Vec::new());
            }
        };
        let semantics = if memory.is_empty() {
            memory
        } else {
            memory | M::ACQUIRE_RELEASE
        };
        let execution_scope = if barrier.has_subgroup_scope() {
            self.emitter.require_capability(Capability::GroupNonUniform);
            Scope::Subgroup
        } else {
            Scope::Workgroup
        };
        let operands = [execution_scope as u32, scope as u32, semantics.bits()]
            .map(|value| self.declare_uint(value));
        match barrier {
            Barrier::Control | Barrier::SubgroupControl => self
                .emitter
                .emit_without_result(Spv::ControlBarrier, id_operands(&operands)),
            _ => self
                .emitter
                .emit_without_result(Spv::MemoryBarrier, id_operands(&operands[1..])),
        }
    }

    fn write_stream_instruction(&self, default_stream_op: Spv, multi_stream_op: Spv, stream: u32) {
        if self.uses_streams {
            self.emitter.require_capability(Capability::GeometryStreams);
            self.emitter
                .emit_without_result(multi_stream_op, id_operands(&[self.declare_uint(stream)]));
        } else {
            self.emitter
                .emit_without_result(default_stream_op, Vec::new());
        }
    }
}
