//! The enums that name GLSL types.

use vitriol_ir::{Dimension, ImageType, Scalar};
use vitriol_link::ValueType;

use crate::core::gl::*;

/// Returns the enums for 1 to 4 components.
#[rustfmt::skip]
fn get_vector_enums(scalar: Scalar) -> [GLenum; 4] {
    match scalar {
        Scalar::Bool => [BOOL, BOOL_VEC2, BOOL_VEC3, BOOL_VEC4],
        Scalar::Int => [INT, INT_VEC2, INT_VEC3, INT_VEC4],
        Scalar::Uint => [UNSIGNED_INT, UNSIGNED_INT_VEC2, UNSIGNED_INT_VEC3, UNSIGNED_INT_VEC4],
        Scalar::Int64 => [INT64_ARB, INT64_VEC2_ARB, INT64_VEC3_ARB, INT64_VEC4_ARB],
        Scalar::Uint64 => [UNSIGNED_INT64_ARB, UNSIGNED_INT64_VEC2_ARB, UNSIGNED_INT64_VEC3_ARB, UNSIGNED_INT64_VEC4_ARB],
        Scalar::Float => [FLOAT, FLOAT_VEC2, FLOAT_VEC3, FLOAT_VEC4],
        Scalar::Double => [DOUBLE, DOUBLE_VEC2, DOUBLE_VEC3, DOUBLE_VEC4],
    }
}

/// Indexed by the column count minus 2, then the row count minus 2.
const FLOAT_MATRICES: [[GLenum; 3]; 3] = [
    [FLOAT_MAT2, FLOAT_MAT2x3, FLOAT_MAT2x4],
    [FLOAT_MAT3x2, FLOAT_MAT3, FLOAT_MAT3x4],
    [FLOAT_MAT4x2, FLOAT_MAT4x3, FLOAT_MAT4],
];

const DOUBLE_MATRICES: [[GLenum; 3]; 3] = [
    [DOUBLE_MAT2, DOUBLE_MAT2x3, DOUBLE_MAT2x4],
    [DOUBLE_MAT3x2, DOUBLE_MAT3, DOUBLE_MAT3x4],
    [DOUBLE_MAT4x2, DOUBLE_MAT4x3, DOUBLE_MAT4],
];

/// Returns the enums of the float, signed, unsigned and shadow samplers for `image`'s target, then its float image.
#[rustfmt::skip]
fn get_opaque_enums(image: ImageType) -> [GLenum; 5] {
    use Dimension::*;
    match (image.dimension, image.arrayed, image.multisampled) {
        (D1, false, _) => [SAMPLER_1D, INT_SAMPLER_1D, UNSIGNED_INT_SAMPLER_1D, SAMPLER_1D_SHADOW, IMAGE_1D],
        (D1, true, _) => [SAMPLER_1D_ARRAY, INT_SAMPLER_1D_ARRAY, UNSIGNED_INT_SAMPLER_1D_ARRAY,
            SAMPLER_1D_ARRAY_SHADOW, IMAGE_1D_ARRAY],
        (D2, false, false) => [SAMPLER_2D, INT_SAMPLER_2D, UNSIGNED_INT_SAMPLER_2D, SAMPLER_2D_SHADOW, IMAGE_2D],
        (D2, true, false) => [SAMPLER_2D_ARRAY, INT_SAMPLER_2D_ARRAY, UNSIGNED_INT_SAMPLER_2D_ARRAY,
            SAMPLER_2D_ARRAY_SHADOW, IMAGE_2D_ARRAY],
        (D2, false, true) => [SAMPLER_2D_MULTISAMPLE, INT_SAMPLER_2D_MULTISAMPLE, UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE,
            NONE, IMAGE_2D_MULTISAMPLE],
        (D2, true, true) => [SAMPLER_2D_MULTISAMPLE_ARRAY, INT_SAMPLER_2D_MULTISAMPLE_ARRAY,
            UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE_ARRAY, NONE, IMAGE_2D_MULTISAMPLE_ARRAY],
        (D3, ..) => [SAMPLER_3D, INT_SAMPLER_3D, UNSIGNED_INT_SAMPLER_3D, NONE, IMAGE_3D],
        (Cube, false, _) => [SAMPLER_CUBE, INT_SAMPLER_CUBE, UNSIGNED_INT_SAMPLER_CUBE, SAMPLER_CUBE_SHADOW, IMAGE_CUBE],
        (Cube, true, _) => [SAMPLER_CUBE_MAP_ARRAY, INT_SAMPLER_CUBE_MAP_ARRAY, UNSIGNED_INT_SAMPLER_CUBE_MAP_ARRAY,
            SAMPLER_CUBE_MAP_ARRAY_SHADOW, IMAGE_CUBE_MAP_ARRAY],
        (Rect, ..) => [SAMPLER_2D_RECT, INT_SAMPLER_2D_RECT, UNSIGNED_INT_SAMPLER_2D_RECT, SAMPLER_2D_RECT_SHADOW,
            IMAGE_2D_RECT],
        (Buffer, ..) => [SAMPLER_BUFFER, INT_SAMPLER_BUFFER, UNSIGNED_INT_SAMPLER_BUFFER, NONE, IMAGE_BUFFER],
        (Attachment, ..) => [NONE; 5],
        (External, ..) => [SAMPLER_EXTERNAL_OES, NONE, NONE, NONE, NONE],
    }
}

pub(crate) fn get_type_enum(ty: ValueType) -> GLenum {
    let get_scalar_index = |image: ImageType| match image.scalar {
        Scalar::Int => 1,
        Scalar::Uint => 2,
        _ => 0,
    };
    match ty {
        ValueType::Numeric {
            scalar,
            columns: 1,
            rows,
        } => get_vector_enums(scalar)[usize::from(rows - 1)],
        ValueType::Numeric {
            scalar,
            columns,
            rows,
        } => {
            let matrices = if scalar == Scalar::Double {
                DOUBLE_MATRICES
            } else {
                FLOAT_MATRICES
            };
            matrices[usize::from(columns - 2)][usize::from(rows - 2)]
        }
        ValueType::Sampler(image) => get_opaque_enums(image)[if image.shadow {
            3
        } else {
            get_scalar_index(image) as usize
        }],
        // The float, signed and unsigned image enums list their targets in the same order.
        ValueType::Image(image) => {
            get_opaque_enums(image)[4] + get_scalar_index(image) * (INT_IMAGE_1D - IMAGE_1D)
        }
        ValueType::AtomicCounter => UNSIGNED_INT_ATOMIC_COUNTER,
        ValueType::None => NONE,
    }
}
