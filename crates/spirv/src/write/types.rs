//! Declares types and constants.

use super::emitter::{Annotation, id_operands};
use super::{Value, Writer};
use crate::table::{self, lookup_forward};
use rspirv::dr::Operand;
use rspirv::spirv::{self, Capability, Decoration, Op, Word};
use std::sync::Arc;
use vitriol_ir::{
    Constant, Dimension, GlobalId, ImageFormat, ImageType, Literal, Member, Scalar, StructType,
    Type,
};

/// The use of a type. One IR type maps to a different SPIR-V type in each layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Layout {
    /// Values, and variables that are visible only to shaders. Types of the same shape share one SPIR-V type.
    Value,
    /// With offsets and strides, and a `uint` for each `bool`.
    Buffer,
    /// The type of this input or output block, whose members carry its interface decorations.
    Interface(GlobalId),
    Image(Option<ImageFormat>),
}

/// The key of the type cache. Aggregates are keyed by address, because hashing one takes time proportional to its size.
/// The cache holds a reference to each, so its address is not reused.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum TypeKey {
    Leaf(Type, Layout),
    Aggregate(usize, Layout),
}

impl Writer<'_> {
    pub(super) fn get_value_type_id(&self, ty: &Type) -> Word {
        self.get_type_id(ty, Layout::Value)
    }

    pub(super) fn get_type_id(&self, ty: &Type, layout: Layout) -> Word {
        let key = match ty {
            Type::Array(array) => TypeKey::Aggregate(Arc::as_ptr(array).addr(), layout),
            Type::Struct(structure) => TypeKey::Aggregate(Arc::as_ptr(structure).addr(), layout),
            _ => TypeKey::Leaf(ty.clone(), layout),
        };
        if let Some(entry) = self.types.borrow().get(&key) {
            return entry.0;
        }
        let id = self.declare_type(ty, layout);
        self.types.borrow_mut().insert(key, (id, ty.clone()));
        id
    }

    fn declare_type(&self, ty: &Type, layout: Layout) -> Word {
        let element = || Operand::IdRef(self.get_type_id(&ty.part_type(0), layout));
        match ty {
            Type::Void => self.emitter.declare_type(Op::TypeVoid, Vec::new()),
            Type::Scalar(Scalar::Bool) if layout == Layout::Buffer => {
                self.get_value_type_id(&Type::UINT)
            }
            Type::Scalar(scalar) => self.declare_scalar_type(*scalar),
            Type::Vector(_, size) => self
                .emitter
                .declare_type(Op::TypeVector, vec![element(), u32::from(*size).into()]),
            Type::Matrix { columns, .. } => self
                .emitter
                .declare_type(Op::TypeMatrix, vec![element(), u32::from(*columns).into()]),
            Type::Array(array) => {
                let stride = array
                    .stride
                    .filter(|_| layout == Layout::Buffer && !ty.is_block());
                let annotations =
                    stride.map(|stride| Annotation::new(Decoration::ArrayStride, stride));
                let (op, operands) = match array.length {
                    None if stride.is_some() => (Op::TypeRuntimeArray, vec![element()]),
                    length => (
                        Op::TypeArray,
                        vec![
                            element(),
                            Operand::IdRef(self.declare_uint(length.unwrap_or(1))),
                        ],
                    ),
                };
                self.emitter
                    .get_or_declare(op, None, operands, annotations.into_iter().collect())
            }
            Type::Struct(structure) => self.declare_struct_type(structure, layout),
            Type::Sampler(image) if image.dimension == Dimension::Buffer => {
                self.declare_image_type(*image, None)
            }
            Type::Sampler(image) => self.emitter.declare_type(
                Op::TypeSampledImage,
                id_operands(&[self.declare_image_type(*image, None)]),
            ),
            Type::Image(image) => self.declare_image_type(
                *image,
                Some(if let Layout::Image(format) = layout {
                    format
                } else {
                    None
                }),
            ),
            Type::AtomicUint | Type::Subroutine(_) => {
                self.record_error(format!("`{ty}` is not lowered"))
            }
        }
    }

    fn declare_scalar_type(&self, scalar: Scalar) -> Word {
        if scalar.is_64_bit() {
            self.emitter.require_capability(if scalar.is_float() {
                Capability::Float64
            } else {
                Capability::Int64
            });
        }
        let width = Operand::from(scalar.byte_size() * 8);
        match scalar {
            Scalar::Bool => self.emitter.declare_type(Op::TypeBool, Vec::new()),
            Scalar::Float | Scalar::Double => self.emitter.declare_type(Op::TypeFloat, vec![width]),
            _ => self.emitter.declare_type(
                Op::TypeInt,
                vec![width, u32::from(scalar.is_signed_integer()).into()],
            ),
        }
    }

    fn declare_struct_type(&self, structure: &StructType, layout: Layout) -> Word {
        let layout = if layout == Layout::Buffer || structure.is_block {
            layout
        } else {
            Layout::Value
        };
        let mut annotations = Vec::new();
        if structure.is_block && layout != Layout::Value {
            annotations.push(Annotation::new(Decoration::Block, None));
        }
        for (index, member) in (0..).zip(&structure.members) {
            let member_annotations = match layout {
                Layout::Buffer => buffer_annotations(member, structure.is_block),
                Layout::Interface(global) => {
                    self.interface_annotations(global, &member.qualifiers, &member.ty)
                }
                Layout::Value | Layout::Image(_) => continue,
            };
            annotations.extend(member_annotations.into_iter().map(|annotation| Annotation {
                member: Some(index),
                ..annotation
            }));
        }
        let members = structure
            .members
            .iter()
            .map(|member| Operand::IdRef(self.get_type_id(&member.ty, layout)))
            .collect();
        self.emitter
            .get_or_declare(Op::TypeStruct, None, members, annotations)
    }

    /// `storage` holds the optional format of a storage image, and is `None` for a sampled image.
    pub(super) fn declare_image_type(
        &self,
        image: ImageType,
        storage: Option<Option<ImageFormat>>,
    ) -> Word {
        let dimension = if matches!(image.dimension, Dimension::Rect | Dimension::External) {
            Dimension::D2
        } else {
            image.dimension
        };
        let is_storage_image = storage.is_some();
        let format = storage.flatten();
        let requirements = [
            (
                dimension == Dimension::D1,
                Capability::Sampled1D,
                Capability::Image1D,
            ),
            (
                dimension == Dimension::Buffer,
                Capability::SampledBuffer,
                Capability::ImageBuffer,
            ),
            (
                dimension == Dimension::Cube && image.arrayed,
                Capability::SampledCubeArray,
                Capability::ImageCubeArray,
            ),
            (
                dimension == Dimension::Attachment,
                Capability::Shader,
                Capability::InputAttachment,
            ),
            (
                image.multisampled && dimension == Dimension::D2,
                Capability::Shader,
                Capability::StorageImageMultisample,
            ),
            (
                image.multisampled && image.arrayed,
                Capability::Shader,
                Capability::ImageMSArray,
            ),
            (
                format.is_some(),
                Capability::Shader,
                Capability::StorageImageExtendedFormats,
            ),
        ];
        for (_, for_sampling, for_storage) in
            requirements.into_iter().filter(|requirement| requirement.0)
        {
            self.emitter.require_capability(if is_storage_image {
                for_storage
            } else {
                for_sampling
            });
        }
        let mut operands = id_operands(&[self.declare_scalar_type(image.scalar)]);
        operands.extend(lookup_forward(table::DIMENSIONS, dimension).map(Operand::from));
        let flags = [image.shadow, image.arrayed, image.multisampled].map(u32::from);
        operands.extend(
            flags
                .into_iter()
                .chain([1 + u32::from(is_storage_image)])
                .map(Operand::from),
        );
        let format = format.and_then(|format| lookup_forward(table::IMAGE_FORMATS, format));
        operands.push(format.unwrap_or(spirv::ImageFormat::Unknown).into());
        self.emitter.declare_type(Op::TypeImage, operands)
    }

    pub(super) fn declare_literal(&self, literal: Literal) -> Word {
        let (op, operands) = match literal {
            Literal::Bool(true) => (Op::ConstantTrue, Vec::new()),
            Literal::Bool(false) => (Op::ConstantFalse, Vec::new()),
            _ if literal.scalar().is_64_bit() => {
                (Op::Constant, vec![Operand::LiteralBit64(literal.to_bits())])
            }
            _ => (
                Op::Constant,
                vec![Operand::LiteralBit32(literal.to_bits() as u32)],
            ),
        };
        self.emitter.get_or_declare(
            op,
            Some(self.get_value_type_id(&Type::Scalar(literal.scalar()))),
            operands,
            Vec::new(),
        )
    }

    pub(super) fn declare_uint(&self, value: u32) -> Word {
        self.declare_literal(value.into())
    }

    pub(super) fn declare_constant(&self, constant: &Constant, ty: &Type) -> Word {
        if let Some(literal) = constant.as_scalar() {
            return self.declare_literal(literal);
        }
        let Constant::Aggregate(parts) = constant else {
            return self.declare_composite_constant(constant, ty);
        };
        let key = (Arc::as_ptr(parts).addr(), self.get_value_type_id(ty));
        let cached = self.aggregates.borrow().get(&key).copied();
        let id = cached.unwrap_or_else(|| self.declare_composite_constant(constant, ty));
        self.aggregates.borrow_mut().insert(key, id);
        id
    }

    fn declare_composite_constant(&self, constant: &Constant, ty: &Type) -> Word {
        let part = |index| {
            Some(Operand::IdRef(self.declare_constant(
                &constant.get_part(ty, index)?,
                &ty.part_type(index),
            )))
        };
        let parts = (0..ty.part_count()).filter_map(part).collect();
        self.emitter.get_or_declare(
            Op::ConstantComposite,
            Some(self.get_value_type_id(ty)),
            parts,
            Vec::new(),
        )
    }

    /// Declares a scalar or vector constant with `value` in each component.
    pub(super) fn splat_constant(&self, value: impl Into<Literal>, ty: &Type) -> Value {
        let literal = value
            .into()
            .convert_to(ty.scalar().unwrap_or(Scalar::Float));
        let constant = std::iter::repeat_n(literal, ty.row_count().into()).collect();
        Value {
            id: self.declare_constant(&constant, ty),
            ty: ty.clone(),
        }
    }

    pub(super) fn declare_null_constant(&self, ty: &Type) -> Word {
        self.emitter.get_or_declare(
            Op::ConstantNull,
            Some(self.get_value_type_id(ty)),
            Vec::new(),
            Vec::new(),
        )
    }
}

fn buffer_annotations(member: &Member, in_block: bool) -> Vec<Annotation> {
    let qualifiers = &member.qualifiers;
    let mut annotations = vec![Annotation::new(
        Decoration::Offset,
        qualifiers.offset.unwrap_or(0),
    )];
    if member.ty.without_arrays().is_matrix() {
        let order = if qualifiers.row_major == Some(true) {
            Decoration::RowMajor
        } else {
            Decoration::ColMajor
        };
        annotations.push(Annotation::new(order, None));
        annotations.push(Annotation::new(
            Decoration::MatrixStride,
            qualifiers.matrix_stride.unwrap_or(16),
        ));
    }
    if in_block {
        annotations.extend(super::variable::memory_annotations(
            qualifiers.memory - vitriol_ir::Memory::RESTRICT,
        ));
    }
    annotations
}
