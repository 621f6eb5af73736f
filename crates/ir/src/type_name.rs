//! Formats types with their GLSL names.

use crate::{Dimension, ImageType, Scalar, Type};
use std::fmt;

impl Scalar {
    /// The scalar's GLSL name, and the prefix of its vectors, matrices, samplers and images.
    const fn name_and_prefix(self) -> (&'static str, &'static str) {
        match self {
            Self::Bool => ("bool", "b"),
            Self::Int => ("int", "i"),
            Self::Uint => ("uint", "u"),
            Self::Int64 => ("int64_t", "i64"),
            Self::Uint64 => ("uint64_t", "u64"),
            Self::Float => ("float", ""),
            Self::Double => ("double", "d"),
        }
    }
}

fn write_image_type(f: &mut fmt::Formatter, kind: &str, image: ImageType) -> fmt::Result {
    let dimension = match image.dimension {
        Dimension::D1 => "1D",
        Dimension::D2 => "2D",
        Dimension::D3 => "3D",
        Dimension::Cube => "Cube",
        Dimension::Rect => "2DRect",
        Dimension::Buffer => "Buffer",
        Dimension::External => "ExternalOES",
        Dimension::Attachment => "Attachment",
    };
    write!(f, "{}{kind}{dimension}", image.scalar.name_and_prefix().1)?;
    [
        (image.multisampled, "MS"),
        (image.arrayed, "Array"),
        (image.shadow, "Shadow"),
    ]
    .into_iter()
    .filter(|suffix| suffix.0)
    .try_for_each(|suffix| f.write_str(suffix.1))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => f.write_str(scalar.name_and_prefix().0),
            Self::Vector(scalar, size) => write!(f, "{}vec{size}", scalar.name_and_prefix().1),
            Self::Matrix {
                scalar,
                columns,
                rows,
            } if columns == rows => write!(f, "{}mat{rows}", scalar.name_and_prefix().1),
            Self::Matrix {
                scalar,
                columns,
                rows,
            } => write!(f, "{}mat{columns}x{rows}", scalar.name_and_prefix().1),
            Self::Array(_) => {
                self.without_arrays().fmt(f)?;
                std::iter::successors(self.as_array(), |array| array.element.as_array())
                    .try_for_each(|array| {
                        if let Some(length) = array.length {
                            write!(f, "[{length}]")
                        } else {
                            f.write_str("[]")
                        }
                    })
            }
            Self::Struct(structure) => f.write_str(&structure.name),
            Self::Sampler(image) => write_image_type(f, "sampler", *image),
            Self::Image(image) => write_image_type(f, "image", *image),
            Self::AtomicUint => f.write_str("atomic_uint"),
            Self::Subroutine(name) => f.write_str(name),
        }
    }
}
