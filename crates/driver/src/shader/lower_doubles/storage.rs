//! The 32-bit types and constants that replace those with doubles.
//!
//! A `double` becomes a `uvec2`. A vector or matrix becomes a structure of `uint` vectors, called
//! chunks, in column-major order. Each chunk has an explicit offset, so the matrix stride and
//! `row_major` do not affect the shape of the type.

use std::sync::Arc;

use vitriol_ir::*;

const DOUBLE_SIZE: u32 = Scalar::Double.byte_size();

/// Whether `ty` is a scalar, vector or matrix of doubles.
pub fn is_double(ty: &Type) -> bool {
    ty.scalar() == Some(Scalar::Double)
}

pub fn contains_double(ty: &Type) -> bool {
    ty.contains(&is_double)
}

/// The number of doubles in a chunk.
#[derive(Clone, Copy, PartialEq)]
pub enum Chunking {
    /// One. Values, private variables and buffers use this.
    PerComponent = 1,
    /// Up to two of one column. An input or output then keeps its locations and components.
    PerLocation = 2,
}

/// The components of a scalar, vector or matrix that one chunk holds.
struct Chunk {
    column: u8,
    rows: std::ops::Range<u8>,
}

impl Chunking {
    pub fn for_storage(storage: Storage) -> Self {
        match storage {
            Storage::Input | Storage::Output => Self::PerLocation,
            _ => Self::PerComponent,
        }
    }

    /// Returns the chunks of the scalar, vector or matrix type `ty`. If there is only one, it
    /// replaces `ty` with no structure around it.
    fn list_chunks(self, ty: &Type) -> Vec<Chunk> {
        let row_count = ty.row_count();
        let list_column_chunks = |column| {
            (0..row_count).step_by(self as usize).map(move |row| Chunk {
                column,
                rows: row..row_count.min(row + self as u8),
            })
        };
        (0..ty.column_count())
            .flat_map(list_column_chunks)
            .collect()
    }

    pub fn lower_type(self, ty: &Type) -> Type {
        self.lower_member_type(ty, &Qualifiers::default())
    }

    /// `qualifiers` has the matrix layout of the innermost structure member that contains `ty`.
    fn lower_member_type(self, ty: &Type, qualifiers: &Qualifiers) -> Type {
        match ty {
            _ if !contains_double(ty) => ty.clone(),
            Type::Array(array) => Type::Array(Arc::new(ArrayType {
                element: self.lower_member_type(&array.element, qualifiers),
                ..**array
            })),
            Type::Struct(structure) => {
                let mut structure = StructType::clone(structure);
                for member in &mut structure.members {
                    member.ty = self.lower_member_type(&member.ty, &member.qualifiers);
                }
                Type::Struct(Arc::new(structure))
            }
            _ => {
                let create_member = |chunk: &Chunk| {
                    let word_count = 2 * chunk.rows.len() as u8;
                    let name = format!("c{}r{}", chunk.column, chunk.rows.start);
                    let mut member = Member::new(name, Type::Vector(Scalar::Uint, word_count));
                    member.qualifiers.offset = Some(get_chunk_offset(chunk, ty, qualifiers));
                    member
                };
                let members: Vec<_> = self.list_chunks(ty).iter().map(create_member).collect();
                match &members[..] {
                    [only] => only.ty.clone(),
                    _ => Type::new_struct(format!("emulated_{ty}"), members),
                }
            }
        }
    }

    /// Converts `constant`, whose type is `ty`, to the type that [`Self::lower_type`] returns.
    pub fn lower_constant(self, constant: &Constant, ty: &Type) -> Constant {
        match constant {
            _ if !contains_double(ty) => constant.clone(),
            Constant::Aggregate(parts) => {
                let lower_part = |(index, part)| self.lower_constant(part, &ty.part_type(index));
                Constant::Aggregate((0..).zip(parts.iter()).map(lower_part).collect())
            }
            Constant::Components(components) => {
                let mut words = components
                    .iter()
                    .flat_map(|component| [0, 32].map(|shift| component.to_bits() >> shift))
                    .map(|bits| Literal::Uint(bits as u32));
                let take_chunk =
                    |chunk: &Chunk| words.by_ref().take(2 * chunk.rows.len()).collect();
                let chunks: Vec<Constant> = self.list_chunks(ty).iter().map(take_chunk).collect();
                match &chunks[..] {
                    [only] => only.clone(),
                    _ => Constant::Aggregate(chunks.into()),
                }
            }
        }
    }
}

/// Returns the byte offset of `chunk` within `ty`. Only a type in a buffer uses it.
fn get_chunk_offset(chunk: &Chunk, ty: &Type, qualifiers: &Qualifiers) -> u32 {
    let column = u32::from(chunk.column);
    let row = u32::from(chunk.rows.start);
    match qualifiers.matrix_stride.filter(|_| ty.is_matrix()) {
        Some(stride) if qualifiers.row_major == Some(true) => row * stride + column * DOUBLE_SIZE,
        Some(stride) => column * stride + row * DOUBLE_SIZE,
        None => (column * u32::from(ty.row_count()) + row) * DOUBLE_SIZE,
    }
}
