//! Declares global variables and their decorations.

use super::Writer;
use super::emitter::Annotation;
use super::place::Pointer;
use super::types::Layout;
use crate::table::{self, lookup_forward};
use rspirv::dr::Operand;
use rspirv::spirv::{self, Capability, Decoration, Op, StorageClass, Word};
use vitriol_ir::{
    BuiltIn, Dimension, Global, GlobalId, Handle, Interpolation, Memory, Qualifiers, Sampling,
    Scalar, SlotKind, Stage, Storage, Type,
};

/// A global's qualifiers, and those of its members if it is a block.
fn all_qualifiers(global: &Global) -> impl Iterator<Item = &Qualifiers> {
    let members = if global.ty.is_block() {
        global.ty.without_arrays().members()
    } else {
        &[]
    };
    [&global.qualifiers]
        .into_iter()
        .chain(members.iter().map(|member| &member.qualifiers))
}

pub(super) fn is_captured(global: &Global) -> bool {
    global.storage == Storage::Output
        && all_qualifiers(global).any(|qualifiers| qualifiers.xfb_offset.is_some())
}

/// A location takes precedence, so that a built-in can be passed as an ordinary varying.
fn vulkan_built_in(qualifiers: &Qualifiers) -> Option<spirv::BuiltIn> {
    lookup_forward(
        table::BUILT_INS,
        qualifiers
            .built_in
            .filter(|_| qualifiers.location.is_none())?,
    )
}

fn has_location(global: &Global) -> bool {
    all_qualifiers(global).any(|qualifiers| qualifiers.location.is_some())
}

fn is_interface(global: &Global) -> bool {
    matches!(global.storage, Storage::Input | Storage::Output)
        && (has_location(global)
            || all_qualifiers(global).any(|qualifiers| vulkan_built_in(qualifiers).is_some()))
}

pub(super) fn memory_annotations(memory: Memory) -> impl Iterator<Item = Annotation> {
    let memory = if memory.contains(Memory::VOLATILE) {
        memory | Memory::COHERENT
    } else {
        memory
    };
    table::MEMORY
        .iter()
        .filter(move |entry| memory.contains(entry.0))
        .map(|entry| Annotation::new(entry.1, None))
}

impl Writer<'_> {
    /// Declares the inputs and outputs that have an effect even if the code never uses them. Other globals are declared
    /// on first use.
    pub(super) fn declare_interface(&self) {
        for (id, global) in self
            .module
            .globals
            .iter_with_handles()
            .filter(|entry| is_interface(entry.1))
        {
            let is_required = match global.qualifiers.built_in {
                Some(BuiltIn::Position) => global.storage == Storage::Output,
                // Static use of these built-ins enables per-sample shading.
                Some(BuiltIn::SampleId | BuiltIn::SamplePosition) => global.used,
                _ => has_location(global),
            };
            if is_required || is_captured(global) {
                self.get_global_pointer(id);
            }
        }
    }

    pub(super) fn get_global_pointer(&self, id: GlobalId) -> Pointer {
        if let Some(pointer) = &self.globals.borrow()[id.index()] {
            return pointer.clone();
        }
        let global = &self.module.globals[id];
        let qualifiers = &global.qualifiers;
        let mut annotations = Vec::new();
        let (class, layout) = match (global.storage, global.resource_kind()) {
            (_, Some(kind)) => {
                annotations.extend(self.binding_annotations(id));
                if global
                    .ty
                    .as_image()
                    .is_some_and(|image| image.dimension == Dimension::Attachment)
                {
                    annotations.push(Annotation::new(
                        Decoration::InputAttachmentIndex,
                        qualifiers.index.unwrap_or(0),
                    ));
                }
                if matches!(kind, SlotKind::StorageBuffer | SlotKind::Image) {
                    annotations.extend(memory_annotations(qualifiers.memory));
                }
                match kind {
                    SlotKind::UniformBuffer => (StorageClass::Uniform, Layout::Buffer),
                    SlotKind::StorageBuffer => (StorageClass::StorageBuffer, Layout::Buffer),
                    SlotKind::Sampler => (StorageClass::UniformConstant, Layout::Value),
                    // GL converts stored texels to the image unit's format, regardless of the declared format.
                    SlotKind::Image => {
                        let format = qualifiers
                            .format
                            .filter(|_| !qualifiers.memory.contains(Memory::WRITE_ONLY));
                        (StorageClass::UniformConstant, Layout::Image(format))
                    }
                }
            }
            (Storage::Input | Storage::Output, _) if is_interface(global) => {
                annotations = self.interface_annotations(id, qualifiers, &global.ty);
                annotations.extend(self.stream_annotations(global));
                let class = if global.storage == Storage::Input {
                    StorageClass::Input
                } else {
                    StorageClass::Output
                };
                (class, Layout::Interface(id))
            }
            (Storage::Uniform, _) => {
                self.record_error(format!("the uniform `{}` is not in a block", global.name));
                (StorageClass::Private, Layout::Value)
            }
            (Storage::Shared, _) => (StorageClass::Workgroup, Layout::Value),
            (Storage::PushConstant, _) => (StorageClass::PushConstant, Layout::Buffer),
            _ => (StorageClass::Private, Layout::Value),
        };
        let initializer = match (&global.initializer, class) {
            (Some(value), StorageClass::Private | StorageClass::Output) => {
                Some(self.declare_constant(value, &global.ty))
            }
            (None, StorageClass::Private) => self.default_value(&global.ty),
            _ => None,
        };
        let variable = self.add_module_variable(
            class,
            self.get_type_id(&global.ty, layout),
            initializer,
            &annotations,
        );
        self.set_debug_name(variable, &global.name);
        let pointer = Pointer {
            global: Some(id),
            layout,
            ..Pointer::new(variable, class, global.ty.clone())
        };
        self.globals.borrow_mut()[id.index()] = Some(pointer.clone());
        pointer
    }

    /// Returns the implicit initializer for `ty`. GL leaves uninitialized variables undefined, but many shaders rely on
    /// zero. Arrays are not zeroed, because that is too expensive.
    pub(super) fn default_value(&self, ty: &Type) -> Option<Word> {
        let is_cleared =
            ty.shape().is_some() || ty.as_struct().is_some() && !ty.contains(&Type::is_array);
        is_cleared.then(|| self.declare_null_constant(ty))
    }

    pub(super) fn set_debug_name(&self, id: Word, name: &str) {
        if self.options.debug_names && !name.is_empty() {
            self.emitter.add_debug_name(id, name);
        }
    }

    pub(super) fn add_module_variable(
        &self,
        class: StorageClass,
        ty: Word,
        initializer: Option<Word>,
        annotations: &[Annotation],
    ) -> Word {
        let operands = [class.into()]
            .into_iter()
            .chain(initializer.map(Operand::IdRef))
            .collect();
        let variable = self.emitter.add_definition(
            Op::Variable,
            Some(self.emitter.pointer_type(class, ty)),
            operands,
            annotations,
        );
        self.interface.borrow_mut().push(variable);
        variable
    }

    pub(super) fn get_base_instance_variable(&self) -> Word {
        if let Some(global) = self
            .module
            .find_built_in(BuiltIn::BaseInstance, Storage::Input)
        {
            return self.get_global_pointer(global).variable;
        }
        *self.base_instance.get_or_init(|| {
            self.emitter.require_capability(Capability::DrawParameters);
            let annotation =
                Annotation::new(Decoration::BuiltIn, spirv::BuiltIn::BaseInstance as u32);
            self.add_module_variable(
                StorageClass::Input,
                self.get_value_type_id(&Type::INT),
                None,
                &[annotation],
            )
        })
    }

    fn binding_annotations(&self, id: GlobalId) -> Vec<Annotation> {
        let Some(binding) = self
            .options
            .bindings
            .iter()
            .find(|binding| binding.global == id)
        else {
            self.record_error(format!("`{}` has no binding", self.module.globals[id].name));
            return Vec::new();
        };
        vec![
            Annotation::new(Decoration::DescriptorSet, binding.set),
            Annotation::new(Decoration::Binding, binding.binding),
        ]
    }

    /// Returns the decorations of an input or output, or of one of its members.
    pub(super) fn interface_annotations(
        &self,
        id: GlobalId,
        qualifiers: &Qualifiers,
        ty: &Type,
    ) -> Vec<Annotation> {
        let global = &self.module.globals[id];
        let stage = self.module.stage;
        let is_input = global.storage == Storage::Input;
        let built_in = vulkan_built_in(qualifiers);
        if let Some(built_in) = qualifiers.built_in.filter(|_| built_in.is_some()) {
            self.require_built_in(built_in, is_input);
        }
        let members_have_locations = ty.is_block()
            && all_qualifiers(global)
                .skip(1)
                .all(|member| member.location.is_some());
        let values = [
            (
                Decoration::BuiltIn,
                built_in.map(|built_in| built_in as u32),
            ),
            (
                Decoration::Location,
                qualifiers.location.filter(|_| !members_have_locations),
            ),
            (
                Decoration::Component,
                qualifiers.component.filter(|&component| component > 0),
            ),
            (
                Decoration::Index,
                qualifiers.index.filter(|&index| index > 0),
            ),
            (
                Decoration::Offset,
                qualifiers
                    .xfb_offset
                    .filter(|_| !is_input && !ty.is_block()),
            ),
        ];
        let is_tess_level = matches!(
            qualifiers.built_in,
            Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner)
        );
        let mut flags = vec![
            (qualifiers.patch || is_tess_level).then_some(Decoration::Patch),
            (qualifiers.invariant && !is_input && stage != Stage::Fragment)
                .then_some(Decoration::Invariant),
        ];
        // Only the fragment stage's qualifiers determine how a varying is interpolated.
        if is_input && stage == Stage::Fragment && !ty.is_block() {
            let requires_flat = ty.contains(&|part| {
                part.scalar()
                    .is_some_and(|scalar| scalar.is_integer() || scalar == Scalar::Double)
            });
            let declared = qualifiers
                .interpolation
                .or(global.qualifiers.interpolation)
                .filter(|_| built_in.is_none());
            let interpolation = if requires_flat {
                Some(Interpolation::Flat)
            } else {
                declared
            };
            flags
                .push(interpolation.and_then(|interpolation| {
                    lookup_forward(table::INTERPOLATIONS, interpolation)
                }));
            flags.push(
                lookup_forward(table::SAMPLINGS, qualifiers.sampling)
                    .filter(|_| built_in.is_none()),
            );
            if qualifiers.sampling == Sampling::Sample {
                self.emitter
                    .require_capability(Capability::SampleRateShading);
            }
        }
        let values = values
            .into_iter()
            .filter(|entry| entry.1.is_some())
            .map(|entry| Annotation::new(entry.0, entry.1));
        values
            .chain(
                flags
                    .into_iter()
                    .flatten()
                    .map(|flag| Annotation::new(flag, None)),
            )
            .collect()
    }

    /// Returns the vertex stream and transform feedback decorations of an output.
    fn stream_annotations(&self, global: &Global) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        if is_captured(global) {
            let buffer = all_qualifiers(global)
                .find_map(|qualifiers| qualifiers.xfb_buffer)
                .unwrap_or(0);
            let stride = self
                .module
                .info
                .xfb_strides
                .get(buffer as usize)
                .copied()
                .flatten()
                .unwrap_or(0);
            annotations.push(Annotation::new(Decoration::XfbBuffer, buffer));
            annotations.push(Annotation::new(Decoration::XfbStride, stride));
        }
        let stream = all_qualifiers(global)
            .find_map(|qualifiers| qualifiers.stream)
            .unwrap_or(0);
        if stream > 0 && global.storage == Storage::Output {
            self.emitter.require_capability(Capability::GeometryStreams);
            annotations.push(Annotation::new(Decoration::Stream, stream));
        }
        annotations
    }

    fn require_built_in(&self, built_in: BuiltIn, is_input: bool) {
        let stage_capability = match (built_in, self.module.stage) {
            (BuiltIn::PointSize, Stage::Geometry) => Some(Capability::GeometryPointSize),
            (BuiltIn::PointSize, Stage::TessControl | Stage::TessEvaluation) => {
                Some(Capability::TessellationPointSize)
            }
            (BuiltIn::PrimitiveId | BuiltIn::Layer, Stage::Fragment) => Some(Capability::Geometry),
            (_, Stage::Geometry) => None,
            (BuiltIn::Layer, _) => Some(Capability::ShaderLayer),
            (BuiltIn::ViewportIndex, _) if !is_input => Some(Capability::ShaderViewportIndex),
            _ => None,
        };
        let common_capability = lookup_forward(table::BUILT_IN_CAPABILITIES, built_in);
        common_capability
            .into_iter()
            .chain(stage_capability)
            .for_each(|capability| self.emitter.require_capability(capability));
    }
}
