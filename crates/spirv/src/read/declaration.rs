//! Reads types, constants and global variables.

use super::{Instruction, Item, Reader, Result};
use crate::table::{self, lookup_reverse};
use rspirv::spirv::{self, Decoration, Op as Spv, StorageClass, Word};
use std::sync::Arc;
use vitriol_ir::limit::*;
use vitriol_ir::*;

/// The maximum total of scalars in all constants. One short instruction can create many.
const MAX_CONSTANT_SCALARS: u64 = 1 << 21;

/// The depth and size of a type.
#[derive(Clone, Copy)]
pub(super) struct TypeSize {
    depth: u32,
    /// The number of leaf members, with each array's element counted once. Traversing the type takes time proportional
    /// to this.
    pub members: u64,
    scalars: u64,
}

impl Reader<'_> {
    pub(super) fn read_declaration(&mut self, instruction: &Instruction) -> Result<()> {
        let item = match instruction.op {
            Spv::Line | Spv::NoLine | Spv::ExtInst | Spv::TypeFunction => return Ok(()),
            Spv::Variable => match self.read_global_variable(instruction)? {
                Some(item) => item,
                None => return Ok(()),
            },
            _ if instruction.ty == 0 => self.declare_type(instruction)?,
            _ => Item::Constant(
                self.read_constant(instruction)?,
                self.get_type(instruction.ty)?,
            ),
        };
        self.items.insert(instruction.id, item);
        Ok(())
    }

    fn get_image_format(&self, id: Word) -> Option<ImageFormat> {
        if let Some(Item::Type { format, .. }) = self.items.get(&id) {
            *format
        } else {
            None
        }
    }

    pub(super) fn get_type_size(&self, id: Word) -> TypeSize {
        self.type_sizes.get(&id).copied().unwrap_or(TypeSize {
            depth: 0,
            members: 1,
            scalars: 1,
        })
    }

    /// Records and checks the depth and size of type `id`, which contains each of `parts` `count` times.
    fn record_type_size(&mut self, id: Word, parts: &[Word], count: u32) -> Result<()> {
        ensure!(
            parts.iter().all(|part| !matches!(
                self.items.get(part),
                Some(Item::Type { ty: Type::Void, .. })
            )),
            "type %{id} contains `void`"
        );
        let depth = parts
            .iter()
            .map(|&part| self.get_type_size(part).depth + 1)
            .max()
            .unwrap_or(0);
        let members = parts
            .iter()
            .map(|&part| self.get_type_size(part).members)
            .sum();
        let scalars = parts
            .iter()
            .map(|&part| self.get_type_size(part).scalars)
            .sum::<u64>()
            * u64::from(count);
        ensure!(
            depth <= MAX_TYPE_DEPTH,
            "a type nests deeper than {MAX_TYPE_DEPTH} levels: %{id} has {depth}"
        );
        ensure!(
            parts.len() <= MAX_MEMBERS,
            "a structure has more than {MAX_MEMBERS} members: %{id} has {}",
            parts.len()
        );
        ensure!(
            members <= MAX_TYPE_MEMBERS.into(),
            "a type has more than {MAX_TYPE_MEMBERS} members in all: %{id} has {members}"
        );
        ensure!(
            scalars <= MAX_TYPE_SCALARS.into(),
            "a type has more than {MAX_TYPE_SCALARS} scalars: %{id} has {scalars}"
        );
        ensure!(scalars > 0, "type %{id} is empty");
        self.type_sizes.insert(
            id,
            TypeSize {
                depth,
                members,
                scalars,
            },
        );
        Ok(())
    }

    fn declare_type(&mut self, instruction: &Instruction) -> Result<Item> {
        let id = instruction.id;
        let decorated = |decoration| self.decorations.get(id, decoration);
        let stride = decorated(Decoration::ArrayStride);
        let is_buffer_block = decorated(Decoration::BufferBlock).is_some();
        let is_block = is_buffer_block || decorated(Decoration::Block).is_some();
        // The id of the wrapped type, from which the image format and `BufferBlock` are inherited.
        let mut inner = 0;
        let mut format = None;
        let ty = match (instruction.op, &instruction.words[..]) {
            (Spv::TypeVoid, _) => Type::Void,
            (Spv::TypeBool, _) => Type::BOOL,
            (Spv::TypeInt, [32, signed]) => Type::Scalar(if *signed == 0 {
                Scalar::Uint
            } else {
                Scalar::Int
            }),
            (Spv::TypeInt, [64, signed]) => Type::Scalar(if *signed == 0 {
                Scalar::Uint64
            } else {
                Scalar::Int64
            }),
            (Spv::TypeFloat, [32]) => Type::FLOAT,
            (Spv::TypeFloat, [64]) => Type::DOUBLE,
            (Spv::TypeVector | Spv::TypeMatrix, &[part, count @ 2..=4]) => {
                match self.get_type(part)? {
                    Type::Scalar(scalar) => Type::Vector(scalar, count as u8),
                    Type::Vector(scalar, rows) if scalar.is_float() => {
                        Type::matrix(scalar, count as u8, rows)
                    }
                    _ => return Err(instruction.unsupported_error()),
                }
            }
            (Spv::TypeArray | Spv::TypeRuntimeArray, &[element, ref length @ ..]) => {
                let length = length
                    .first()
                    .map(|&length| self.get_constant_index(length))
                    .transpose()?;
                self.record_type_size(id, &[element], length.unwrap_or(1))?;
                inner = element;
                Type::Array(Arc::new(ArrayType {
                    element: self.get_type(element)?,
                    length,
                    stride,
                }))
            }
            (Spv::TypeStruct, members) => {
                self.record_type_size(id, members, 1)?;
                let member = |(index, &ty): (u32, &Word)| {
                    let qualifiers = Qualifiers {
                        format: self.get_image_format(ty),
                        ..self.decorations.get_qualifiers((id, Some(index)))
                    };
                    Ok(Member {
                        qualifiers,
                        ..Member::new("", self.get_type(ty)?)
                    })
                };
                let members = (0..).zip(members).map(member).collect::<Result<_>>()?;
                Type::Struct(Arc::new(StructType {
                    name: "".into(),
                    members,
                    is_block,
                }))
            }
            (
                Spv::TypeImage,
                &[
                    component,
                    dimension,
                    depth,
                    arrayed,
                    multisampled,
                    sampled,
                    declared,
                    ..,
                ],
            ) => {
                let dimension = spirv::Dim::from_u32(dimension)
                    .and_then(|dimension| lookup_reverse(table::DIMENSIONS, dimension));
                let scalar = self
                    .get_type(component)?
                    .scalar()
                    .filter(|&scalar| scalar != Scalar::Bool && !scalar.is_64_bit());
                let (dimension, scalar) = dimension
                    .zip(scalar)
                    .ok_or_else(|| instruction.unsupported_error())?;
                let [shadow, arrayed, multisampled] =
                    [depth, arrayed, multisampled].map(|flag| flag == 1);
                let image = ImageType {
                    dimension,
                    scalar,
                    arrayed,
                    multisampled,
                    shadow,
                };
                ensure!(
                    image.is_valid(),
                    "invalid image type `{}`",
                    Type::Sampler(image)
                );
                format = spirv::ImageFormat::from_u32(declared)
                    .and_then(|format| lookup_reverse(table::IMAGE_FORMATS, format));
                if sampled == 2 {
                    Type::Image(image)
                } else {
                    Type::Sampler(image)
                }
            }
            (Spv::TypeSampledImage, &[wrapped]) | (Spv::TypePointer, &[_, wrapped]) => {
                inner = wrapped;
                self.type_sizes.insert(id, self.get_type_size(wrapped));
                let ty = self.get_type(wrapped)?;
                let is_atomic_counter = instruction.words.len() == 2
                    && instruction.words[0] == StorageClass::AtomicCounter as u32;
                if is_atomic_counter {
                    ty.with_innermost(Type::AtomicUint)
                } else {
                    ty
                }
            }
            _ => return Err(instruction.unsupported_error()),
        };
        if is_buffer_block || self.buffer_blocks.contains(&inner) {
            self.buffer_blocks.insert(id);
        }
        Ok(Item::Type {
            ty,
            format: format.or(self.get_image_format(inner)),
            is_pointer: instruction.op == Spv::TypePointer,
        })
    }

    pub(super) fn create_zero_constant(&self, ty: Word) -> Result<Constant> {
        self.count_constant_scalars(ty)?;
        Ok(Constant::zero(&self.get_type(ty)?))
    }

    fn count_constant_scalars(&self, ty: Word) -> Result<()> {
        self.constant_scalars
            .update(|total| total + self.get_type_size(ty).scalars);
        let is_within_limit = self.constant_scalars.get() <= MAX_CONSTANT_SCALARS;
        ensure!(
            is_within_limit,
            "the constants have more than {MAX_CONSTANT_SCALARS} scalars"
        );
        Ok(())
    }

    fn read_constant(&mut self, instruction: &Instruction) -> Result<Constant> {
        self.count_constant_scalars(instruction.ty)?;
        let ty = self.get_type(instruction.ty)?;
        let spec_id = self.decorations.get(instruction.id, Decoration::SpecId);
        let specialized = spec_id.and_then(|spec_id| self.specializations.get(&spec_id));
        let literal = |default: u64| {
            let bits = specialized.map_or(default, |&value| value.into());
            ExprKind::Constant(Literal::from_bits(ty.scalar().unwrap_or(Scalar::Bool), bits).into())
        };
        let kind = match instruction.op {
            Spv::ConstantTrue | Spv::SpecConstantTrue => literal(1),
            Spv::ConstantFalse | Spv::SpecConstantFalse => literal(0),
            Spv::Constant | Spv::SpecConstant => literal(
                instruction
                    .words
                    .iter()
                    .rfold(0, |bits, &word| bits << 32 | u64::from(word)),
            ),
            Spv::ConstantNull | Spv::Undef => {
                ExprKind::Constant(self.create_zero_constant(instruction.ty)?)
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                ExprKind::Construct(self.get_operands_from(instruction, 0)?)
            }
            Spv::SpecConstantOp => {
                let op = Spv::from_u32(instruction.get_word(0)?)
                    .ok_or_else(|| instruction.unsupported_error())?;
                let operation = Instruction {
                    op,
                    words: instruction.words_from(1).to_vec(),
                    ..*instruction
                };
                self.b.kind_of(self.read_operation(&operation)?)
            }
            _ => return Err(instruction.unsupported_error()),
        };
        let constant = self
            .b
            .constant_value(self.add_checked_expression(kind, ty)?)
            .ok_or_else(|| instruction.unsupported_error())?;
        if self.decorations.get(instruction.id, Decoration::BuiltIn)
            == Some(spirv::BuiltIn::WorkgroupSize as u32)
        {
            let size: Vec<u32> = constant
                .components()
                .iter()
                .map(|component| component.to_bits() as u32)
                .collect();
            self.b.module_mut().info.local_size = size.try_into().ok();
        }
        Ok(constant)
    }

    /// Reads a global variable. Returns `None` for an input or output of another entry point.
    fn read_global_variable(&mut self, instruction: &Instruction) -> Result<Option<Item>> {
        let storage = match StorageClass::from_u32(instruction.get_word(0)?) {
            Some(StorageClass::Input | StorageClass::Output)
                if !self.interface.contains(&instruction.id) =>
            {
                return Ok(None);
            }
            Some(StorageClass::Input) => Storage::Input,
            Some(StorageClass::Output) => Storage::Output,
            Some(StorageClass::Uniform) if self.buffer_blocks.contains(&instruction.ty) => {
                Storage::Buffer
            }
            Some(StorageClass::StorageBuffer) => Storage::Buffer,
            Some(
                StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::AtomicCounter,
            ) => Storage::Uniform,
            Some(StorageClass::Workgroup) => Storage::Shared,
            Some(StorageClass::Private) => Storage::Private,
            _ => return Err(instruction.unsupported_error()),
        };
        let qualifiers = Qualifiers {
            format: self.get_image_format(instruction.ty),
            ..self.decorations.get_qualifiers((instruction.id, None))
        };
        let mut global =
            Global::new("", self.get_type(instruction.ty)?, storage).with_qualifiers(qualifiers);
        if let Some(&initializer) = instruction.words.get(1) {
            let value = self.add_checked_expression(
                self.b.kind_of(self.get_value(initializer)?),
                global.ty.clone(),
            )?;
            global.initializer = self.b.constant_value(value);
        }
        if matches!(storage, Storage::Input | Storage::Output) {
            self.resolve_interface(&mut global);
            let members = global.ty.members();
            if members
                .iter()
                .any(|member| member.qualifiers.built_in.is_some())
            {
                let member_to_global = |member: &Member| {
                    Global::new("", member.ty.clone(), storage)
                        .with_qualifiers(member.qualifiers.clone())
                };
                return Ok(Some(Item::BuiltIns(
                    members
                        .iter()
                        .map(|member| self.b.add_global(member_to_global(member)))
                        .collect(),
                )));
            }
        }
        Ok(Some(Item::Global(self.b.add_global(global))))
    }

    /// Copies inherited qualifiers from a block to its members, and converts `Offset` decorations to transform feedback
    /// offsets.
    fn resolve_interface(&self, global: &mut Global) {
        let captures = self.has_xfb_mode && global.storage == Storage::Output;
        let resolve = |qualifiers: &mut Qualifiers| {
            qualifiers.xfb_buffer = qualifiers.xfb_buffer.filter(|_| captures);
            qualifiers.xfb_offset = qualifiers.offset.take().filter(|_| captures);
            let strides = &mut self.b.module_mut().info.xfb_strides;
            let stride = qualifiers.align.take();
            if let Some(slot) = qualifiers
                .xfb_buffer
                .and_then(|buffer| strides.get_mut(buffer as usize))
            {
                *slot = stride.or(*slot);
            }
        };
        let outer = &mut global.qualifiers;
        resolve(outer);
        let Some(block) = global
            .ty
            .without_arrays()
            .as_struct()
            .filter(|structure| structure.is_block)
        else {
            return;
        };
        let mut members = block.members.clone();
        outer.patch |= members.iter().all(|member| member.qualifiers.patch);
        for Member { qualifiers, .. } in &mut members {
            qualifiers.xfb_buffer = qualifiers.xfb_buffer.or(outer.xfb_buffer);
            qualifiers.stream = qualifiers.stream.or(outer.stream);
            qualifiers.interpolation = qualifiers.interpolation.or(outer.interpolation);
            qualifiers.patch = outer.patch;
            qualifiers.invariant |= outer.invariant;
            if qualifiers.sampling == Sampling::Center {
                qualifiers.sampling = outer.sampling;
            }
            resolve(qualifiers);
        }
        let name = if members
            .iter()
            .any(|member| member.qualifiers.built_in.is_some())
        {
            "gl_PerVertex"
        } else {
            ""
        };
        global.ty = global.ty.with_innermost(Type::new_block(name, members));
    }
}
