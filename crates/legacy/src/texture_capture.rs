//! Shaders that capture the outputs of a vertex stage in a texture, on a device without transform feedback.
//!
//! Each vertex of each instance is a point at its own texel of a `uvec4` target. One pass captures one vector of every
//! vertex: the viewport of pass `n` is [`ROW_LENGTH`] by [`MAX_ROWS`], and starts at column `n * ROW_LENGTH`.

use vitriol_ir::*;

use crate::replay::VertexLayout;

pub const ROW_LENGTH: u32 = 256;
/// Every Vulkan device supports viewports and framebuffers of this size.
pub const MAX_ROWS: u32 = 4096;

/// Replaces the outputs of `vertex` by their words, and its position by the texel with the index
/// `gl_VertexID % instance_stride + gl_InstanceID * instance_stride`. `instance_stride` is a power of two.
pub fn lower_vertex_stage(vertex: &mut Module, layout: &VertexLayout, instance_stride: u32) {
    layout.lower_outputs_to_words(vertex);
    pass::append_to_main(vertex, |b| {
        let read_id = |built_in, name| {
            b.bitcast(
                b.built_in(built_in, Storage::Input, name, Type::INT),
                Scalar::Uint,
            )
        };
        let index = b.add(
            b.op(
                Op::And,
                &[
                    read_id(BuiltIn::VertexId, "gl_VertexID"),
                    b.uint(instance_stride - 1),
                ],
            ),
            b.mul(
                read_id(BuiltIn::InstanceId, "gl_InstanceID"),
                b.uint(instance_stride),
            ),
        );
        let texel = [Op::Mod, Op::Div].map(|op| b.op(op, &[index, b.uint(ROW_LENGTH)]));
        let center = b.add(
            b.convert(b.construct_vector(&texel), Scalar::Float),
            b.float(0.5),
        );
        let scale = b.float_vector(&[ROW_LENGTH, MAX_ROWS].map(|size| 2.0 / size as f32));
        let normalized = b.sub(b.mul(center, scale), b.float(1.0));
        b.store(
            b.built_in(
                BuiltIn::Position,
                Storage::Output,
                "gl_Position",
                Type::VEC4,
            ),
            b.construct_vector(&[normalized, b.float_vector(&[0.5, 1.0])]),
        );
    });
}

/// Creates the fragment stage that writes the vector of the current pass. `vertex` is already lowered.
pub fn create_fragment_stage(vertex: &Module) -> Module {
    let mut module = Module::new(Stage::Fragment);
    let b = Builder::new_main(&mut module);
    let qualifiers = Qualifiers {
        location: Some(0),
        ..Qualifiers::default()
    };
    let output = Global::new("vector", Type::vector(Scalar::Uint, 4), Storage::Output);
    let output = b.global(b.add_global(output.with_qualifiers(qualifiers)));
    b.store(output, b.zero(b.type_of(output)));
    let frag_coord = b.built_in(
        BuiltIn::FragCoord,
        Storage::Input,
        "gl_FragCoord",
        Type::VEC4,
    );
    let pass_index = b.div(
        b.convert(b.index_constant(frag_coord, 0), Scalar::Uint),
        b.uint(ROW_LENGTH),
    );
    for global in vertex.globals.iter() {
        let (Storage::Output, Some(location)) = (global.storage, global.qualifiers.location) else {
            continue;
        };
        let input = b.global(b.add_global(Global {
            storage: Storage::Input,
            ..global.clone()
        }));
        b.if_then(b.op(Op::Equal, &[pass_index, b.uint(location)]), || {
            b.store(b.truncate(output, global.ty.row_count()), input)
        });
    }
    module
}
