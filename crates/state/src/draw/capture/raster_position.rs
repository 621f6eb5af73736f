//! Clips a processed vertex, and stores it as the current raster position.

use glam::Vec4;
use vitriol_ir::LegacyAttribute;
use vitriol_legacy::Varying;

use crate::context::fixed_function::{RasterPosition, saturate};
use crate::context::select_feedback::{self, DepthRange};
use crate::context::{Context, raster};
use crate::draw::capture::clipping::ViewTransform;

/// Clips the outputs of vertex processing and stores them as the raster position.
pub(crate) fn set_from_vertex_outputs(
    ctx: &mut Context,
    output: impl Fn(&Context, Varying) -> Option<Vec4>,
) {
    let view = ViewTransform::new(ctx);
    // `IBM_rasterpos_clip` disables the first four planes, which bound x and y.
    let planes = &view.planes[if ctx.fixed.unclipped_position { 4 } else { 0 }..];
    let inside = |position: &Vec4| {
        position.w > 0.0 && planes.iter().all(|plane| plane.dot(*position) >= 0.0)
    };
    match output(ctx, Varying::Position).filter(inside) {
        Some(position) => store_raster_position(ctx, view.to_window(position), output),
        None => ctx.fixed.position.valid = false,
    }
}

/// Values for which `output` returns `None` are taken from the current attributes.
pub(crate) fn store_raster_position(
    ctx: &mut Context,
    window: Vec4,
    output: impl Fn(&Context, Varying) -> Option<Vec4>,
) {
    let get = |varying, attribute: LegacyAttribute| {
        output(ctx, varying)
            .unwrap_or_else(|| ctx.vertex.current.get_floats(attribute.location()).into())
    };
    let is_clamped = raster::is_clamping_enabled(ctx, ctx.raster.clamp.vertex);
    let clamp = |color| if is_clamped { saturate(color) } else { color };
    ctx.fixed.position = RasterPosition {
        valid: true,
        window,
        distance: get(Varying::FogCoord, LegacyAttribute::FogCoord).x,
        color: clamp(get(Varying::COLOR, LegacyAttribute::Color)),
        secondary_color: clamp(get(
            Varying::SECONDARY_COLOR,
            LegacyAttribute::SecondaryColor,
        )),
        tex_coords: std::array::from_fn(|set| {
            get(
                Varying::TexCoord(set as u8),
                LegacyAttribute::TexCoord(set as u8),
            )
        }),
    };
    let depth_range = DepthRange::from_depth(window.z);
    select_feedback::write_after_draws(ctx, move |writer| writer.record_hit(depth_range));
}
