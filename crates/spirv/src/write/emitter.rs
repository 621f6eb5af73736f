//! Collects instructions, allocates ids, and deduplicates types and constants.

use crate::table::Opcode;
use foldhash::HashMap;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op, StorageClass, Word};
use std::cell::{Cell, RefCell, RefMut};

/// The id of `GLSL.std.450`.
const EXTENDED_SET: Word = 1;

pub(super) fn id_operands(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// A decoration of an id or of one of its members.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Annotation {
    pub member: Option<u32>,
    pub decoration: Decoration,
    pub value: Option<u32>,
}

impl Annotation {
    pub fn new(decoration: Decoration, value: impl Into<Option<u32>>) -> Self {
        Self {
            member: None,
            decoration,
            value: value.into(),
        }
    }
}

/// The key for deduplication. Declarations that differ only in their decorations are distinct types.
type Declaration = (Op, Option<Word>, Vec<Operand>, Vec<Annotation>);

/// Builds a SPIR-V module. Methods take `&self` so that calls can nest.
#[derive(Default)]
pub(super) struct Emitter {
    module: RefCell<dr::Module>,
    last_id: Cell<Word>,
    capabilities: RefCell<Vec<Capability>>,
    declarations: RefCell<HashMap<Declaration, Word>>,
    /// The variables of the current function.
    variables: RefCell<Vec<Instruction>>,
    /// The instructions of the current function, including labels.
    code: RefCell<Vec<Instruction>>,
}

impl Emitter {
    pub fn new() -> Self {
        Self {
            last_id: Cell::new(EXTENDED_SET),
            ..Self::default()
        }
    }

    pub fn module(&self) -> RefMut<'_, dr::Module> {
        self.module.borrow_mut()
    }

    pub fn allocate_id(&self) -> Word {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub fn require_capability(&self, capability: Capability) {
        let mut capabilities = self.capabilities.borrow_mut();
        if !capabilities.contains(&capability) {
            capabilities.push(capability);
        }
    }

    pub fn add_annotation(
        &self,
        target: Word,
        Annotation {
            member,
            decoration,
            value,
        }: Annotation,
    ) {
        let mut operands = id_operands(&[target]);
        operands.extend(
            member
                .map(Operand::from)
                .into_iter()
                .chain([decoration.into()])
                .chain(value.map(Operand::from)),
        );
        let op = if member.is_some() {
            Op::MemberDecorate
        } else {
            Op::Decorate
        };
        self.module()
            .annotations
            .push(Instruction::new(op, None, None, operands));
    }

    pub fn add_debug_name(&self, target: Word, name: &str) {
        self.module().debug_names.push(Instruction::new(
            Op::Name,
            None,
            None,
            vec![Operand::IdRef(target), name.into()],
        ));
    }

    /// Adds a new type, constant or variable at module scope.
    pub fn add_definition(
        &self,
        op: Op,
        ty: Option<Word>,
        operands: Vec<Operand>,
        annotations: &[Annotation],
    ) -> Word {
        let id = self.allocate_id();
        self.module()
            .types_global_values
            .push(Instruction::new(op, ty, Some(id), operands));
        annotations
            .iter()
            .for_each(|&annotation| self.add_annotation(id, annotation));
        id
    }

    /// Returns the id of a type or constant, which is added on first use.
    pub fn get_or_declare(
        &self,
        op: Op,
        ty: Option<Word>,
        operands: Vec<Operand>,
        annotations: Vec<Annotation>,
    ) -> Word {
        let mut declarations = self.declarations.borrow_mut();
        let entry = declarations.entry((op, ty, operands, annotations));
        *entry.or_insert_with_key(|key| self.add_definition(op, ty, key.2.clone(), &key.3))
    }

    pub fn declare_type(&self, op: Op, operands: Vec<Operand>) -> Word {
        self.get_or_declare(op, None, operands, Vec::new())
    }

    pub fn pointer_type(&self, class: StorageClass, pointee: Word) -> Word {
        self.declare_type(Op::TypePointer, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn add_local_variable(&self, ty: Word, initializer: Option<Word>) -> Word {
        let id = self.allocate_id();
        let pointer = self.pointer_type(StorageClass::Function, ty);
        let operands = [StorageClass::Function.into()]
            .into_iter()
            .chain(initializer.map(Operand::IdRef))
            .collect();
        self.variables.borrow_mut().push(Instruction::new(
            Op::Variable,
            Some(pointer),
            Some(id),
            operands,
        ));
        id
    }

    /// Adds an instruction with no result to the current function.
    pub fn emit_without_result(&self, op: Op, operands: Vec<Operand>) {
        self.code
            .borrow_mut()
            .push(Instruction::new(op, None, None, operands));
    }

    pub fn emit_with_result(&self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.allocate_id();
        self.code
            .borrow_mut()
            .push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn emit_opcode(&self, opcode: Opcode, ty: Word, operands: &[Word]) -> Word {
        match opcode {
            Opcode::Core(op) => self.emit_with_result(op, ty, id_operands(operands)),
            Opcode::Extended(op) => {
                let prefix = [
                    Operand::IdRef(EXTENDED_SET),
                    Operand::LiteralExtInstInteger(op as u32),
                ];
                self.emit_with_result(
                    Op::ExtInst,
                    ty,
                    prefix.into_iter().chain(id_operands(operands)).collect(),
                )
            }
        }
    }

    pub fn emit_label(&self, id: Word) {
        self.code
            .borrow_mut()
            .push(Instruction::new(Op::Label, None, Some(id), Vec::new()));
    }

    /// Finishes a function with the variables and instructions that were added since the previous function.
    pub fn end_function(&self, definition: Instruction, parameters: Vec<Instruction>) {
        let mut instructions = self.variables.take();
        instructions.append(&mut self.code.borrow_mut());
        let label = Some(Instruction::new(
            Op::Label,
            None,
            Some(self.allocate_id()),
            Vec::new(),
        ));
        let end = Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new()));
        let blocks = vec![dr::Block {
            label,
            instructions,
        }];
        self.module().functions.push(dr::Function {
            def: Some(definition),
            end,
            parameters,
            blocks,
        });
    }

    pub fn assemble(self) -> Vec<Word> {
        let mut module = self.module.into_inner();
        let without_result = |op, operands| Instruction::new(op, None, None, operands);
        for capability in self.capabilities.into_inner() {
            module
                .capabilities
                .push(without_result(Op::Capability, vec![capability.into()]));
            let extension = match capability {
                Capability::StencilExportEXT => "SPV_EXT_shader_stencil_export",
                Capability::DemoteToHelperInvocation => "SPV_EXT_demote_to_helper_invocation",
                Capability::AtomicFloat32AddEXT => "SPV_EXT_shader_atomic_float_add",
                Capability::ShaderClockKHR => "SPV_KHR_shader_clock",
                Capability::FragmentShaderPixelInterlockEXT
                | Capability::FragmentShaderSampleInterlockEXT => {
                    "SPV_EXT_fragment_shader_interlock"
                }
                Capability::SampleMaskPostDepthCoverage => "SPV_KHR_post_depth_coverage",
                _ => continue,
            };
            module
                .extensions
                .push(without_result(Op::Extension, vec![extension.into()]));
        }
        let import = Instruction::new(
            Op::ExtInstImport,
            None,
            Some(EXTENDED_SET),
            vec!["GLSL.std.450".into()],
        );
        module.ext_inst_imports.push(import);
        module.memory_model = Some(without_result(
            Op::MemoryModel,
            vec![AddressingModel::Logical.into(), MemoryModel::GLSL450.into()],
        ));
        let mut header = dr::ModuleHeader::new(self.last_id.get() + 1);
        header.set_version(1, 5);
        module.header = Some(header);
        module.assemble()
    }
}
