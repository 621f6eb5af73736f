//! Structural types: cheap to clone, and comparable across modules.

use crate::Qualifiers;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// An identifier. Empty for anything that is unnamed in the source.
pub type Name = Arc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    Int,
    Uint,
    Int64,
    Uint64,
    Float,
    Double,
}

impl Scalar {
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Uint | Self::Int64 | Self::Uint64)
    }

    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::Int | Self::Int64)
    }

    pub const fn is_64_bit(self) -> bool {
        matches!(self, Self::Double | Self::Int64 | Self::Uint64)
    }

    /// The size in a buffer, where a `bool` takes four bytes.
    pub const fn byte_size(self) -> u32 {
        if self.is_64_bit() { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    Rect,
    Buffer,
    /// `samplerExternalOES`, which is sampled like a 2D texture.
    External,
    /// An input attachment: each fragment reads its own texel of a color attachment, at coordinate zero.
    Attachment,
}

impl Dimension {
    /// The number of components in a sampling coordinate, excluding the layer.
    pub const fn coordinate_count(self) -> u8 {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 | Self::Rect | Self::External | Self::Attachment => 2,
            Self::D3 | Self::Cube => 3,
        }
    }
}

/// The shape of a sampler or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageType {
    pub dimension: Dimension,
    /// `Float`, `Int` or `Uint`.
    pub scalar: Scalar,
    pub arrayed: bool,
    pub multisampled: bool,
    pub shadow: bool,
}

impl ImageType {
    /// A floating-point sampler or image type that is not arrayed, multisampled or shadow.
    pub const fn new(dimension: Dimension) -> Self {
        Self {
            dimension,
            scalar: Scalar::Float,
            arrayed: false,
            multisampled: false,
            shadow: false,
        }
    }

    /// The number of components in a sampling coordinate, including the layer.
    pub const fn coordinate_count(self) -> u8 {
        self.dimension.coordinate_count() + self.arrayed as u8
    }

    /// The number of components in an integer texel coordinate. A cube map array's face and layer share one component.
    pub const fn texel_coordinate_count(self) -> u8 {
        if matches!(self.dimension, Dimension::Cube) {
            3
        } else {
            self.coordinate_count()
        }
    }

    /// The number of components that `textureSize` and `imageSize` return.
    pub const fn size_component_count(self) -> u8 {
        self.coordinate_count() - matches!(self.dimension, Dimension::Cube) as u8
    }

    /// Whether GL has a texture type with this combination of properties.
    pub fn is_valid(self) -> bool {
        use Dimension::*;
        (!self.arrayed || matches!(self.dimension, D1 | D2 | Cube))
            && (!self.multisampled || self.dimension == D2 && !self.shadow)
            && (!self.shadow
                || self.scalar == Scalar::Float && !matches!(self.dimension, D3 | Buffer))
    }

    pub const fn has_levels(self) -> bool {
        !self.multisampled && !matches!(self.dimension, Dimension::Rect | Dimension::Buffer)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArrayType {
    pub element: Type,
    /// `None` until the linker sizes the array, and for the runtime-sized array at the end of a storage block.
    pub length: Option<u32>,
    /// The stride in bytes between elements, in a type with an explicit layout.
    pub stride: Option<u32>,
}

/// A structure, or an interface block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StructType {
    /// The structure's name, or the block name (not the instance name).
    #[serde(with = "crate::sharing")]
    pub name: Name,
    pub members: Vec<Member>,
    pub is_block: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    #[serde(with = "crate::sharing")]
    pub name: Name,
    pub ty: Type,
    /// With an explicit layout, `offset` is set. So are `matrix_stride` and `row_major` for matrices and arrays of
    /// matrices.
    pub qualifiers: Qualifiers,
}

impl Member {
    pub fn new(name: impl Into<Name>, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            qualifiers: Qualifiers::default(),
        }
    }
}

/// The type of a variable or value.
///
/// `==` compares everything, including qualifiers and layout. Values are assignable between types that are
/// [`Type::same_shape`]: only the layout of the variable that holds a value matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    #[default]
    Void,
    Scalar(Scalar),
    /// Two to four components.
    Vector(Scalar, u8),
    Matrix {
        scalar: Scalar,
        columns: u8,
        rows: u8,
    },
    Array(#[serde(with = "crate::sharing")] Arc<ArrayType>),
    Struct(#[serde(with = "crate::sharing")] Arc<StructType>),
    Sampler(ImageType),
    Image(ImageType),
    AtomicUint,
    /// A subroutine type, by name.
    Subroutine(Name),
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const INT: Self = Self::Scalar(Scalar::Int);
    pub const UINT: Self = Self::Scalar(Scalar::Uint);
    pub const FLOAT: Self = Self::Scalar(Scalar::Float);
    pub const DOUBLE: Self = Self::Scalar(Scalar::Double);
    pub const VEC2: Self = Self::Vector(Scalar::Float, 2);
    pub const VEC3: Self = Self::Vector(Scalar::Float, 3);
    pub const VEC4: Self = Self::Vector(Scalar::Float, 4);
    pub const MAT3: Self = Self::matrix(Scalar::Float, 3, 3);
    pub const MAT4: Self = Self::matrix(Scalar::Float, 4, 4);

    /// A vector, or a scalar if `size` is 1.
    pub const fn vector(scalar: Scalar, size: u8) -> Self {
        if size == 1 {
            Self::Scalar(scalar)
        } else {
            Self::Vector(scalar, size)
        }
    }

    /// A matrix, or a vector or scalar if `columns` is 1.
    pub const fn matrix(scalar: Scalar, columns: u8, rows: u8) -> Self {
        if columns == 1 {
            Self::vector(scalar, rows)
        } else {
            Self::Matrix {
                scalar,
                columns,
                rows,
            }
        }
    }

    /// An array with no layout. `length` is a number, or `None` for an unsized array.
    pub fn array(element: Type, length: impl Into<Option<u32>>) -> Self {
        Self::Array(Arc::new(ArrayType {
            element,
            length: length.into(),
            stride: None,
        }))
    }

    pub fn new_struct(name: impl Into<Name>, members: Vec<Member>) -> Self {
        Self::Struct(Arc::new(StructType {
            name: name.into(),
            members,
            is_block: false,
        }))
    }

    pub fn new_block(name: impl Into<Name>, members: Vec<Member>) -> Self {
        Self::Struct(Arc::new(StructType {
            name: name.into(),
            members,
            is_block: true,
        }))
    }

    /// The component type, columns and rows of a scalar, vector or matrix. A vector is one column.
    pub const fn shape(&self) -> Option<(Scalar, u8, u8)> {
        match *self {
            Self::Scalar(scalar) => Some((scalar, 1, 1)),
            Self::Vector(scalar, size) => Some((scalar, 1, size)),
            Self::Matrix {
                scalar,
                columns,
                rows,
            } => Some((scalar, columns, rows)),
            _ => None,
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        self.shape().map(|shape| shape.0)
    }

    /// The number of columns of a matrix, and 1 for every other type.
    pub fn column_count(&self) -> u8 {
        self.shape().map_or(1, |shape| shape.1)
    }

    /// The size of a vector or the number of rows of a matrix, and 1 for every other type.
    pub fn row_count(&self) -> u8 {
        self.shape().map_or(1, |shape| shape.2)
    }

    /// The same scalar, vector or matrix shape with the component type `scalar`.
    pub fn with_scalar(&self, scalar: Scalar) -> Self {
        Self::matrix(scalar, self.column_count(), self.row_count())
    }

    pub const fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar(_))
    }

    pub const fn is_vector(&self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub const fn is_matrix(&self) -> bool {
        matches!(self, Self::Matrix { .. })
    }

    pub const fn is_array(&self) -> bool {
        matches!(self, Self::Array(_))
    }

    pub const fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Struct(_))
    }

    pub const fn is_opaque(&self) -> bool {
        matches!(
            self,
            Self::Sampler(_) | Self::Image(_) | Self::AtomicUint | Self::Subroutine(_)
        )
    }

    /// Whether this is an interface block, or an array of them.
    pub fn is_block(&self) -> bool {
        self.without_arrays()
            .as_struct()
            .is_some_and(|structure| structure.is_block)
    }

    pub fn as_array(&self) -> Option<&ArrayType> {
        if let Self::Array(array) = self {
            Some(array)
        } else {
            None
        }
    }

    pub fn as_struct(&self) -> Option<&StructType> {
        if let Self::Struct(structure) = self {
            Some(structure)
        } else {
            None
        }
    }

    /// The shape of a sampler or an image.
    pub fn as_image(&self) -> Option<ImageType> {
        if let Self::Sampler(image) | Self::Image(image) = self {
            Some(*image)
        } else {
            None
        }
    }

    /// The members of a structure or block. Empty for every other type.
    pub fn members(&self) -> &[Member] {
        self.as_struct().map_or(&[], |structure| &structure.members)
    }

    /// The result type of indexing: an array's element, a matrix's column or a vector's component.
    pub fn element_type(&self) -> Option<Type> {
        match self {
            Self::Array(array) => Some(array.element.clone()),
            Self::Matrix { scalar, rows, .. } => Some(Self::Vector(*scalar, *rows)),
            Self::Vector(scalar, _) => Some(Self::Scalar(*scalar)),
            _ => None,
        }
    }

    /// The number of array elements, matrix columns or vector components, if it is known.
    pub fn length(&self) -> Option<u32> {
        match self {
            Self::Array(array) => array.length,
            Self::Matrix {
                columns: length, ..
            }
            | Self::Vector(_, length) => Some(u32::from(*length)),
            _ => None,
        }
    }

    /// The number of members or elements.
    pub fn part_count(&self) -> u32 {
        self.length().unwrap_or(self.members().len() as u32)
    }

    /// The type of the member or element at `index`, or `Void` if there is none.
    pub fn part_type(&self, index: u32) -> Type {
        self.element_type()
            .or_else(|| Some(self.members().get(index as usize)?.ty.clone()))
            .unwrap_or_default()
    }

    /// The type with all array dimensions removed.
    pub fn without_arrays(&self) -> &Type {
        self.as_array()
            .map_or(self, |array| array.element.without_arrays())
    }

    /// Wraps `innermost` in the array dimensions of `self`, without strides.
    pub fn with_innermost(&self, innermost: Type) -> Type {
        match self.as_array() {
            Some(array) => Self::array(array.element.with_innermost(innermost), array.length),
            None => innermost,
        }
    }

    /// The product of all array dimensions. An unsized dimension counts as 1.
    pub fn flat_length(&self) -> u32 {
        self.as_array().map_or(1, |array| {
            array
                .length
                .unwrap_or(1)
                .saturating_mul(array.element.flat_length())
        })
    }

    /// Sums `leaf` over every scalar, vector, matrix and opaque value in the type. The sum saturates.
    pub fn sum_leaves(&self, leaf: &impl Fn(&Type) -> u32) -> u32 {
        match self {
            Self::Array(array) => array
                .length
                .unwrap_or(1)
                .saturating_mul(array.element.sum_leaves(leaf)),
            Self::Struct(structure) => structure.members.iter().fold(0, |sum, member| {
                member.ty.sum_leaves(leaf).saturating_add(sum)
            }),
            _ => leaf(self),
        }
    }

    /// The number of scalars in the type. An opaque value counts as one.
    pub fn component_count(&self) -> u32 {
        self.sum_leaves(&|leaf| u32::from(leaf.column_count() * leaf.row_count()))
    }

    /// The number of locations that a varying of this type uses: one per column, or two for a 64-bit column of three or
    /// four components.
    pub fn location_count(&self) -> u32 {
        self.sum_leaves(&|leaf| {
            let wide = leaf.row_count() > 2 && leaf.scalar().is_some_and(Scalar::is_64_bit);
            u32::from(leaf.column_count()) << u32::from(wide)
        })
    }

    /// Whether an input or output of this type can start at component `first_component` of its location.
    pub fn fits_at_component(&self, first_component: u32) -> bool {
        let Some((scalar, 1, size)) = self.without_arrays().shape() else {
            return false;
        };
        let width = scalar.byte_size() / 4;
        first_component.is_multiple_of(width)
            && first_component.saturating_add(width * u32::from(size)) <= 4
    }

    /// Whether `predicate` is true for this type or for any nested element or member type.
    pub fn contains(&self, predicate: &impl Fn(&Type) -> bool) -> bool {
        predicate(self)
            || self
                .as_array()
                .is_some_and(|array| array.element.contains(predicate))
            || self
                .members()
                .iter()
                .any(|member| member.ty.contains(predicate))
    }

    pub fn contains_64_bit(&self) -> bool {
        self.contains(&|part| part.scalar().is_some_and(Scalar::is_64_bit))
    }

    /// The required alignment of the offset of an output that transform feedback captures.
    pub fn xfb_alignment(&self) -> u32 {
        if self.contains_64_bit() { 8 } else { 4 }
    }

    pub fn contains_opaque(&self) -> bool {
        self.contains(&Type::is_opaque)
    }

    /// Equality that ignores structure and member names, qualifiers and layout.
    pub fn same_shape(&self, other: &Type) -> bool {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => {
                a.length == b.length && a.element.same_shape(&b.element)
            }
            (Self::Struct(a), Self::Struct(b)) => {
                Arc::ptr_eq(a, b)
                    || a.members.len() == b.members.len()
                        && a.members
                            .iter()
                            .zip(&b.members)
                            .all(|(a, b)| a.ty.same_shape(&b.ty))
            }
            _ => self == other,
        }
    }
}
