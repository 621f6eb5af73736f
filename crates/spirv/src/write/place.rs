//! Pointers into variables, and loads and stores through them.

use super::emitter::id_operands;
use super::types::Layout;
use super::{Value, Writer};
use rspirv::spirv::{Capability, Op, StorageClass, Word};
use smallvec::SmallVec;
use vitriol_ir::{self as ir, BuiltIn, GlobalId, Scalar, Swizzle, Type};

/// A variable and an access chain into it. The chain ends at a vector: [`Selection`] selects components.
#[derive(Clone)]
pub(super) struct Pointer {
    pub variable: Word,
    pub indices: SmallVec<[Word; 4]>,
    pub ty: Type,
    pub class: StorageClass,
    pub layout: Layout,
    pub global: Option<GlobalId>,
}

impl Pointer {
    pub fn new(variable: Word, class: StorageClass, ty: Type) -> Self {
        Self {
            variable,
            indices: SmallVec::new(),
            ty,
            class,
            layout: Layout::Value,
            global: None,
        }
    }

    /// Appends `index` to the access chain. For a structure, `member` is the constant value of `index`. Otherwise it is
    /// ignored.
    pub fn with_index(mut self, index: Word, member: u32) -> Self {
        self.indices.push(index);
        self.ty = self.ty.part_type(member);
        self
    }
}

/// The components of a vector that a place refers to.
#[derive(Clone)]
pub(super) enum Selection {
    Whole,
    Swizzle(Swizzle),
    /// One component, selected by a dynamic index that is in range.
    Dynamic(Word),
}

#[derive(Clone)]
pub(super) struct Place {
    pub pointer: Pointer,
    pub selection: Selection,
}

impl From<Pointer> for Place {
    fn from(pointer: Pointer) -> Self {
        Self {
            pointer,
            selection: Selection::Whole,
        }
    }
}

impl Writer<'_> {
    pub(super) fn emit_access_chain(&self, pointer: &Pointer) -> Word {
        if pointer.indices.is_empty() {
            return pointer.variable;
        }
        let ty = self
            .emitter
            .pointer_type(pointer.class, self.get_type_id(&pointer.ty, pointer.layout));
        let mut operands = id_operands(&[pointer.variable]);
        operands.extend(id_operands(&pointer.indices));
        self.emitter.emit_with_result(Op::AccessChain, ty, operands)
    }

    /// Returns one pointer for each selected component, or a single pointer if the whole value is selected.
    pub(super) fn component_pointers(
        &self,
        Place { pointer, selection }: Place,
    ) -> SmallVec<[Pointer; 1]> {
        match selection {
            Selection::Swizzle(swizzle) if pointer.ty.is_vector() => swizzle
                .iter()
                .map(|&component| {
                    pointer
                        .clone()
                        .with_index(self.declare_uint(component.into()), 0)
                })
                .collect(),
            Selection::Dynamic(index) => [pointer.with_index(index, 0)].into(),
            _ => [pointer].into(),
        }
    }

    pub(super) fn select_components(&self, value: Value, selection: &Selection) -> Value {
        match selection {
            Selection::Whole => value,
            Selection::Swizzle(swizzle) => self.emit_swizzle(&value, swizzle),
            Selection::Dynamic(index) => self.emit_value(
                Op::VectorExtractDynamic,
                value.ty.part_type(0),
                &[value.id, *index],
            ),
        }
    }

    pub(super) fn emit_load(&self, Place { pointer, selection }: &Place) -> Value {
        let stored = self.emitter.emit_with_result(
            Op::Load,
            self.get_type_id(&pointer.ty, pointer.layout),
            id_operands(&[self.emit_access_chain(pointer)]),
        );
        let id = if pointer.ty.is_opaque() {
            stored
        } else {
            self.convert_layout(stored, &pointer.ty, pointer.layout, Layout::Value)
        };
        let value = Value {
            id,
            ty: pointer.ty.clone(),
        };
        let value = match pointer
            .global
            .filter(|_| pointer.class == StorageClass::Input)
        {
            Some(global) => self.adjust_input(global, value),
            None => value,
        };
        self.select_components(value, selection)
    }

    /// Converts the value of a built-in input from Vulkan's convention to GL's.
    fn adjust_input(&self, global: GlobalId, value: Value) -> Value {
        let integer_centers = self
            .module
            .info
            .frag_coord
            .is_some_and(|layout| layout.pixel_center_integer);
        let bias = match self.module.globals[global].qualifiers.built_in {
            Some(BuiltIn::HelperInvocation) if self.uses_demote => {
                self.emitter
                    .require_capability(Capability::DemoteToHelperInvocation);
                return self.emit_value(Op::IsHelperInvocationEXT, Type::BOOL, &[]);
            }
            Some(BuiltIn::InstanceId) if !self.options.assumes_zero_base_instance => {
                self.emit_value(Op::Load, Type::INT, &[self.get_base_instance_variable()])
            }
            Some(BuiltIn::FragCoord) if integer_centers => {
                let half_pixel = [0.5f32, 0.5, 0.0, 0.0]
                    .into_iter()
                    .map(Into::into)
                    .collect();
                Value {
                    id: self.declare_constant(&half_pixel, &Type::VEC4),
                    ty: Type::VEC4,
                }
            }
            _ => return value,
        };
        self.emit_operation(ir::Op::Sub, &[value, bias])
    }

    /// Stores `value` to `place`. Swizzled components are stored individually, because other invocations may be writing
    /// the remaining ones.
    pub(super) fn emit_store(&self, place: Place, value: &Value) {
        let pointers = self.component_pointers(place);
        for (index, pointer) in (0..).zip(&pointers) {
            let part = if pointers.len() == 1 {
                value.id
            } else {
                self.emit_extract(value, index).id
            };
            let stored = self.convert_layout(part, &pointer.ty, Layout::Value, pointer.layout);
            self.emitter.emit_without_result(
                Op::Store,
                id_operands(&[self.emit_access_chain(pointer), stored]),
            );
        }
    }

    /// Converts the value `id` of type `ty` between the SPIR-V types of two layouts.
    fn convert_layout(&self, id: Word, ty: &Type, from: Layout, to: Layout) -> Word {
        let target = self.get_type_id(ty, to);
        if self.get_type_id(ty, from) == target {
            id
        } else if ty.shape().is_some() {
            let (source, scalar) = if to == Layout::Buffer {
                (Scalar::Bool, Scalar::Uint)
            } else {
                (Scalar::Uint, Scalar::Bool)
            };
            self.emit_convert(
                &Value {
                    id,
                    ty: ty.with_scalar(source),
                },
                scalar,
            )
            .id
        } else if ty.contains(&|part| part.scalar() == Some(Scalar::Bool)) {
            let part = |index| {
                let part = ty.part_type(index);
                self.convert_layout(
                    self.emit_extract_with_type(id, index, self.get_type_id(&part, from)),
                    &part,
                    from,
                    to,
                )
            };
            self.emitter.emit_with_result(
                Op::CompositeConstruct,
                target,
                id_operands(&(0..ty.part_count()).map(part).collect::<Vec<_>>()),
            )
        } else {
            self.emitter
                .emit_with_result(Op::CopyLogical, target, id_operands(&[id]))
        }
    }

    /// Adds a variable to the current function.
    pub(super) fn add_temporary(&self, ty: &Type) -> Pointer {
        Pointer::new(
            self.emitter
                .add_local_variable(self.get_value_type_id(ty), None),
            StorageClass::Function,
            ty.clone(),
        )
    }
}
