//! Memory layouts: OpenGL 4.6 section 7.6.2.2, and GLSL's `offset` and `align`.

use std::sync::Arc;

use crate::{ArrayType, Global, Member, Packing, Scalar, StructType, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LayoutRule {
    Std140,
    Std430,
    /// Every scalar, vector and column starts at a multiple of 16 bytes.
    Padded,
}

/// The memory layout of a type.
pub struct TypeLayout {
    /// The type with all offsets and strides set. Opaque types are replaced by `uint`.
    pub ty: Type,
    /// The size in bytes, saturated. An unsized array counts as one element.
    pub size: u32,
    pub alignment: u32,
    /// Set for a matrix or an array of matrices.
    pub matrix_stride: Option<u32>,
}

/// Rounds `offset` up to a multiple of `alignment`. The result saturates.
pub fn align_up(offset: u32, alignment: u32) -> u32 {
    offset
        .checked_next_multiple_of(alignment)
        .unwrap_or(u32::MAX)
}

/// Returns the size in bytes of `count` items. If the stride is explicit, `last_item_size` is the size of one item, and
/// no padding follows the last item.
fn strided_size(count: u32, stride: u32, last_item_size: Option<u32>) -> u32 {
    stride
        .saturating_mul(count.saturating_sub(1))
        .saturating_add(last_item_size.unwrap_or(stride))
}

/// Computes the layout of a uniform or storage block, or of an array of blocks. The size is that of one block.
pub fn compute_block_layout(global: &Global) -> TypeLayout {
    // `shared` and `packed` may use any layout that does not depend on the shader's code.
    let rule = if global.qualifiers.packing == Some(Packing::Std430) {
        LayoutRule::Std430
    } else {
        LayoutRule::Std140
    };
    let block = rule.lay_out(
        global.ty.without_arrays(),
        global.qualifiers.row_major == Some(true),
        None,
    );
    TypeLayout {
        ty: global.ty.with_innermost(block.ty),
        size: align_up(block.size, 16),
        ..block
    }
}

impl LayoutRule {
    /// Computes the layout of `ty`. Offsets and strides that `ty` already has, from a layout qualifier or from SPIR-V,
    /// are preserved.
    pub fn lay_out(self, ty: &Type, row_major: bool, matrix_stride: Option<u32>) -> TypeLayout {
        match ty {
            Type::Array(array) => {
                let element = self.lay_out(&array.element, row_major, matrix_stride);
                let alignment = self.aggregate_alignment(element.alignment);
                let stride = array.stride.unwrap_or(align_up(element.size, alignment));
                let laid_out = ArrayType {
                    element: element.ty,
                    length: array.length,
                    stride: Some(stride),
                };
                let size = strided_size(
                    array.length.unwrap_or(1),
                    stride,
                    array.stride.map(|_| element.size),
                );
                TypeLayout {
                    ty: Type::Array(Arc::new(laid_out)),
                    size,
                    alignment,
                    ..element
                }
            }
            Type::Struct(structure) => self.lay_out_struct(structure, row_major),
            &Type::Matrix {
                scalar,
                columns,
                rows,
            } => {
                let (count, length) = if row_major {
                    (rows, columns)
                } else {
                    (columns, rows)
                };
                let alignment = self.aggregate_alignment(self.vector_alignment(scalar, length));
                let stride = matrix_stride.unwrap_or(alignment);
                TypeLayout {
                    ty: ty.clone(),
                    size: strided_size(
                        count.into(),
                        stride,
                        matrix_stride.map(|_| scalar.byte_size() * u32::from(length)),
                    ),
                    alignment,
                    matrix_stride: Some(stride),
                }
            }
            _ => {
                let scalar = ty.scalar().unwrap_or(Scalar::Uint);
                let rows = ty.row_count();
                let size = scalar.byte_size() * u32::from(rows);
                let alignment = self.vector_alignment(scalar, rows);
                TypeLayout {
                    ty: Type::vector(scalar, rows),
                    size,
                    alignment,
                    matrix_stride: None,
                }
            }
        }
    }

    fn lay_out_struct(self, structure: &StructType, row_major: bool) -> TypeLayout {
        let mut next_offset = 0;
        let mut end = 0;
        let mut alignment = self.aggregate_alignment(4);
        let mut members = Vec::with_capacity(structure.members.len());
        for member in &structure.members {
            let mut qualifiers = member.qualifiers.clone();
            let row_major = qualifiers.row_major.unwrap_or(row_major);
            let member_layout = self.lay_out(&member.ty, row_major, qualifiers.matrix_stride);
            let offset = qualifiers
                .offset
                .unwrap_or(align_up(next_offset, member_layout.alignment));
            let offset = align_up(offset, qualifiers.align.unwrap_or(1));
            next_offset = offset.saturating_add(member_layout.size);
            end = end.max(next_offset);
            alignment = alignment.max(member_layout.alignment);
            qualifiers.offset = Some(offset);
            qualifiers.matrix_stride = member_layout.matrix_stride;
            qualifiers.row_major = member_layout.matrix_stride.map(|_| row_major);
            members.push(Member {
                name: member.name.clone(),
                ty: member_layout.ty,
                qualifiers,
            });
        }
        let laid_out = StructType {
            name: structure.name.clone(),
            members,
            is_block: structure.is_block,
        };
        let size = if structure.is_block {
            end
        } else {
            align_up(end, alignment)
        };
        TypeLayout {
            ty: Type::Struct(Arc::new(laid_out)),
            size,
            alignment,
            matrix_stride: None,
        }
    }

    fn vector_alignment(self, scalar: Scalar, length: u8) -> u32 {
        let natural = scalar.byte_size() * u32::from(length).next_power_of_two();
        if self == Self::Padded {
            natural.max(16)
        } else {
            natural
        }
    }

    fn aggregate_alignment(self, inner_alignment: u32) -> u32 {
        if self == Self::Std430 {
            inner_alignment
        } else {
            inner_alignment.max(16)
        }
    }
}
