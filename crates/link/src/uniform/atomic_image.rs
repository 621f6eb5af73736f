//! Sets the format of images used in atomic operations, for which Vulkan requires a declared 32-bit
//! format.

use vitriol_ir::{ExprKind, ImageFormat, Memory, Module, Scalar, Stmt, walk_statements};

fn get_atomic_format(scalar: Scalar) -> ImageFormat {
    match scalar {
        Scalar::Int => ImageFormat::R32i,
        Scalar::Uint => ImageFormat::R32ui,
        _ => ImageFormat::R32f,
    }
}

/// Declares the 32-bit format on each image that an atomic operation accesses. In GL, atomics on
/// any other format are undefined.
pub fn declare_formats(module: &mut Module) {
    for function in module.functions.iter() {
        walk_statements(&function.body, &mut |stmt| {
            if let Stmt::Atomic { place, .. } = *stmt
                && let ExprKind::Texel { .. } = function.kind_of(place)
                && let Some(image) = function.root_global(place)
            {
                let qualifiers = &mut module.globals[image].qualifiers;
                qualifiers.format = function.type_of(place).scalar().map(get_atomic_format);
                qualifiers.memory -= Memory::READ_ONLY | Memory::WRITE_ONLY;
            }
        });
    }
}
