//! Lowers draw parameters in the vertex stage, and point size, clipping and color clamping in the
//! last stage before the rasterizer.

use vitriol_ir::*;
use vitriol_pipe::MAX_CLIP_PLANES;

use super::varyings::{AddedLocations, capture_copy};
use super::{
    KeyFlags, PushConstant, Tables, VariantKey, adjust_input, find_output, lower_clip_distances,
    lower_smooth_lines,
};

pub fn lower_draw_parameters(module: &mut Module) {
    adjust_input(module, BuiltIn::DrawId, |b, id| {
        b.store(id, b.add(id, PushConstant::FirstDrawId.read(b)))
    });
    adjust_input(module, BuiltIn::BaseVertex, |b, base| {
        b.store(
            base,
            b.op(Op::And, &[base, PushConstant::BaseVertexMask.read(b)]),
        );
    });
}

pub fn lower_outputs(module: &mut Module, key: &VariantKey, locations: AddedLocations) {
    if key
        .flags
        .intersects(KeyFlags::REMAP_DEPTH | KeyFlags::DEPTH_OFFSET)
    {
        capture_copy(module, BuiltIn::Position, locations.captured_position);
    }
    let written_size = module
        .find_built_in(BuiltIn::PointSize, Storage::Output)
        .is_some();
    let written_distances = module
        .find_built_in(BuiltIn::ClipDistance, Storage::Output)
        .is_some();
    pass::insert_before_each_vertex(module, |b| {
        if key.flags.contains(KeyFlags::POINT_SIZE) {
            write_point_size(b, written_size);
        }
        if written_distances {
            mask_clip_distances(b);
        } else if key.flags.contains(KeyFlags::USER_CLIP_PLANES) {
            apply_clip_planes(b);
        }
        clamp_colors(b);
        if let Some(position) =
            find_output(b, BuiltIn::Position).filter(|_| key.flags.contains(KeyFlags::REMAP_DEPTH))
        {
            b.store(
                b.index_constant(position, 2),
                b.mul(
                    b.add(b.index_constant(position, 2), b.index_constant(position, 3)),
                    b.float(0.5),
                ),
            );
        }
        if key.flags.contains(KeyFlags::DEPTH_OFFSET) {
            offset_depth(b);
        }
    });
    if key.flags.contains(KeyFlags::FRAGMENT_CLIPPING) {
        lower_clip_distances::lower_outputs(module, locations);
    }
    if key.flags.contains(KeyFlags::SMOOTH_LINES) {
        lower_smooth_lines::write_position(module, locations.line_position);
    }
}

/// GL applies the polygon offset after clipping, so it must not move a vertex out of the view volume.
fn offset_depth(b: &Builder) {
    let Some(position) = find_output(b, BuiltIn::Position) else {
        return;
    };
    let [z, w] = [2, 3].map(|component| b.index_constant(position, component));
    let near = b.mul(PushConstant::NearPlane.read(b), w);
    let clamp_to_volume = |z| b.op(Op::Min, &[b.op(Op::Max, &[z, near]), w]);
    let is_inside = b.op(
        Op::And,
        &[
            b.op(Op::GreaterEqual, &[z, near]),
            b.op(Op::LessEqual, &[z, w]),
        ],
    );
    let offset_z = b.add(z, b.mul(PushConstant::DepthOffset.read(b), w));
    b.store(z, b.select(is_inside, clamp_to_volume(offset_z), offset_z));
}

/// Transform feedback records the value that the shader wrote, so a captured output must not be
/// modified.
fn is_captured(b: &Builder, built_in: BuiltIn) -> bool {
    let module = b.module();
    module
        .find_built_in(built_in, Storage::Output)
        .is_some_and(|id| module.globals[id].qualifiers.xfb_offset.is_some())
}

fn write_point_size(b: &Builder, written: bool) {
    if is_captured(b, BuiltIn::PointSize) {
        return;
    }
    let lvalue = b.built_in(
        BuiltIn::PointSize,
        Storage::Output,
        "gl_PointSize",
        Type::FLOAT,
    );
    let mut size = PushConstant::PointSize.read(b);
    if written {
        let clamped = b.op(
            Op::Clamp,
            &[
                lvalue,
                PushConstant::MinPointSize.read(b),
                PushConstant::MaxPointSize.read(b),
            ],
        );
        size = b.select(
            PushConstant::ProgramPointSize.has_any_bit(b, 1),
            clamped,
            size,
        );
    }
    b.store(lvalue, size);
}

/// Vulkan clips by every distance that is declared, and GL only by those that are enabled.
fn mask_clip_distances(b: &Builder) {
    let Some(distances) =
        find_output(b, BuiltIn::ClipDistance).filter(|_| !is_captured(b, BuiltIn::ClipDistance))
    else {
        return;
    };
    for plane in 0..b.type_of(distances).part_count() {
        let distance = b.index_constant(distances, plane);
        b.store(
            distance,
            b.select(
                PushConstant::ClipEnables.has_any_bit(b, 1 << plane),
                distance,
                b.float(0.0),
            ),
        );
    }
}

fn apply_clip_planes(b: &Builder) {
    let clip_vertex = find_output(b, BuiltIn::ClipVertex);
    let Some(vertex) = clip_vertex.or_else(|| find_output(b, BuiltIn::Position)) else {
        return;
    };
    let cull_distances = find_output(b, BuiltIn::CullDistance)
        .map_or(0, |distances| b.type_of(distances).part_count());
    let planes = (MAX_CLIP_PLANES as u32)
        .saturating_sub(cull_distances)
        .max(1);
    let distances = b.built_in(
        BuiltIn::ClipDistance,
        Storage::Output,
        "gl_ClipDistance",
        Type::array(Type::FLOAT, planes),
    );
    for plane in 0..planes {
        b.store(
            b.index_constant(distances, plane),
            b.dot(
                vertex,
                Tables::get_clip_plane(b, clip_vertex.is_some(), plane),
            ),
        );
    }
}

fn clamp_colors(b: &Builder) {
    use BuiltIn::{BackColor, BackSecondaryColor, FrontColor, FrontSecondaryColor};

    for color in [
        FrontColor,
        BackColor,
        FrontSecondaryColor,
        BackSecondaryColor,
    ]
    .into_iter()
    .filter_map(|color| find_output(b, color))
    {
        b.store(
            color,
            b.select(
                PushConstant::ClampVertexColor.has_any_bit(b, 1),
                b.saturate(color),
                color,
            ),
        );
    }
}
