//! `Dirty::DRAW_VALIDITY`: the primitive modes that the current state allows, and those that need emulation.

use vitriol_ir::{Global, Interpolation, Stage, StageInfo, Storage};
use vitriol_legacy::fixed::MaterialSet;
use vitriol_link::Executable;
use vitriol_pipe::{Features, PolygonMode};

use crate::atoms::rasterizer;
use crate::context::draw::polygon_mode::get_visible_modes;
use crate::context::draw::primitive::{
    self, IndexLowering, LINES, LINES_ADJACENCY, PATCHES, POINTS, POLYGONS, TRIANGLES,
    TRIANGLES_ADJACENCY, mode_bit,
};
use crate::context::vertex::FIRST_MATERIAL_SLOT;
use crate::context::{Context, transform_feedback};
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, Feature, GlResult};
use crate::objects::Shared;
use crate::objects::program::compiled::ProgramDrawInfo;
use crate::objects::vertex_array::input_layout::Input;

/// Returns the modes that a program accepts, and those that it outputs if it has a geometry or
/// tessellation stage.
fn get_program_modes(executable: &Executable) -> (u32, Option<u32>) {
    let info = |stage| executable.stage(stage).map(|code| &code.module.info);
    let input = |info: &StageInfo| info.input_primitive.map_or(0, primitive::get_input_modes);
    let tessellated =
        info(Stage::TessEvaluation).map(|info| if info.point_mode { POINTS } else { input(info) });
    let geometry = info(Stage::Geometry);
    let input_modes = match (tessellated, geometry.map(input)) {
        (Some(output_modes), Some(geometry_input)) if output_modes != geometry_input => 0,
        (Some(_), _) => PATCHES,
        _ if info(Stage::TessControl).is_some() => 0,
        (None, geometry_input) => geometry_input.unwrap_or(!PATCHES),
    };
    (
        input_modes,
        geometry
            .and_then(|info| info.output_primitive)
            .map(primitive::get_input_modes)
            .or(tessellated),
    )
}

/// Returns the modes that may be drawn while transform feedback is active with primitive mode
/// `captured`.
fn get_feedback_modes(ctx: &Context, captured: GLenum, output_modes: Option<u32>) -> u32 {
    match (output_modes, captured) {
        (Some(output_modes), _) if output_modes & mode_bit(captured) == 0 => 0,
        (Some(_), _) => !0,
        _ if transform_feedback::needs_overflow_check(ctx) => mode_bit(captured),
        (_, gl::POINTS) => POINTS,
        (_, gl::LINES) => LINES | LINES_ADJACENCY,
        _ => TRIANGLES | TRIANGLES_ADJACENCY | POLYGONS,
    }
}

/// Returns true if flat shading needs the last vertex convention and the device lacks it. Transform
/// feedback must preserve the vertex order, so it disables the emulation.
fn needs_provoking_vertex_emulation(ctx: &Context, executable: &Executable) -> bool {
    let is_flat = |global: &Global| {
        global.storage == Storage::Input
            && global.qualifiers.interpolation == Some(Interpolation::Flat)
    };
    let has_flat_inputs = || {
        executable
            .stage(Stage::Fragment)
            .is_some_and(|code| code.module.globals.iter().any(is_flat))
    };
    !ctx.draw
        .device_features
        .contains(Features::PROVOKING_VERTEX_LAST)
        && ctx.raster.provoking_vertex == gl::LAST_VERTEX_CONVENTION
        && !transform_feedback::is_capturing(ctx)
        && (ctx.fixed.lighting.shade_model == gl::FLAT || has_flat_inputs())
}

/// `OVR_multiview`: the vertex shader's `num_views` must match the framebuffer, and a multiview
/// framebuffer excludes geometry and tessellation stages and transform feedback.
fn is_multiview_compatible(ctx: &Context, info: &ProgramDrawInfo) -> bool {
    let views = ctx.framebuffer.draw_info.views;
    let allows_multiview =
        || info.output_modes.is_none() && transform_feedback::captured_mode(ctx).is_none();
    info.view_count.is_none_or(|count| count == views.max(1)) && (views == 0 || allows_multiview())
}

#[cold]
fn create_draw_info(executable: &Executable) -> ProgramDrawInfo {
    let (input_modes, output_modes) = get_program_modes(executable);
    let glsl_info = executable
        .stage(Stage::Vertex)
        .map(|code| &code.module.info)
        .filter(|info| info.version != 0);
    ProgramDrawInfo {
        input_modes,
        output_modes,
        inputs: executable.vertex_inputs.iter().map(Input::new).collect(),
        view_count: glsl_info.map(|info| info.view_count.unwrap_or(1)),
    }
}

pub(crate) fn update_validity(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let compiled = (ctx.program.graphics_program)
        .and_then(|program| shared.program.compiled.table.get(program));
    let executable = compiled.map(|compiled| &*compiled.executable);
    let info = compiled.map(|compiled| {
        (compiled.draw_info).get_or_init(|| create_draw_info(&compiled.executable))
    });
    let mut valid = info.map_or(!PATCHES, |info| info.input_modes);
    let output_modes = info.and_then(|info| info.output_modes);
    ctx.draw.program_modes = valid;
    if let Some(captured) = transform_feedback::captured_mode(ctx) {
        valid &= get_feedback_modes(ctx, captured, output_modes);
    }
    ctx.draw.is_multiview_compatible = info.is_none_or(|info| is_multiview_compatible(ctx, info));
    if !ctx.draw.is_multiview_compatible {
        valid = 0;
    }
    let has_fast_path = executable.is_some() && !transform_feedback::needs_overflow_check(ctx);
    if set_inputs(ctx, info.map_or(&[], |info| &info.inputs)) {
        ctx.dirty |= Dirty::VERTEX_ARRAYS;
        ctx.immediate.emitted.invalidate_vertices();
    }
    ctx.draw.rotates_vertices =
        executable.is_some_and(|executable| needs_provoking_vertex_emulation(ctx, executable));
    let native_modes = IndexLowering::new(ctx).get_native_modes();
    let state = &mut ctx.draw;
    state.has_program = executable.is_some();
    state.reads_vertex_number = None;
    state.valid_modes = valid & state.api_modes;
    state.fast_path_modes = if has_fast_path {
        state.valid_modes & native_modes
    } else {
        0
    };
    state.reads_primitive_id = None;
    update_emulation(ctx, shared);
    ctx.fixed.polygon_mode_emulation.cpu_modes = get_cpu_modes(ctx, output_modes);
    ctx.draw.fast_path_modes &= !ctx.fixed.polygon_mode_emulation.cpu_modes;
    if ctx.fixed.polygon_mode_emulation.faces_differ {
        // Polygons are replayed one range at a time, with a count that the CPU knows.
        ctx.draw.fast_path_modes &= if output_modes.is_some() {
            0
        } else {
            POINTS | LINES | LINES_ADJACENCY
        };
    }
    Ok(())
}

/// Returns true if the device cannot rasterize primitives of `primitive_size` vertices in the current
/// state, or cannot capture them for selection or feedback. `has_polygon_list` is true if some of their
/// edges are not drawn.
pub(crate) fn needs_cpu_assembly(
    ctx: &Context,
    primitive_size: usize,
    has_polygon_list: bool,
) -> bool {
    let lacks = |feature| !ctx.draw.device_features.contains(feature);
    let rasterizer = rasterizer::get_rasterizer_state(ctx);
    let emulates_lines = rasterizer.line_stipple.is_some() && lacks(Features::LINE_STIPPLE)
        || (rasterizer.line_width > 1.0 || rasterizer.line_smooth) && lacks(Features::WIDE_LINES);
    let modes = get_visible_modes(&rasterizer);
    let has_mode = |mode| modes.contains(&Some(mode));
    let is_unfilled = has_mode(PolygonMode::Line) || has_mode(PolygonMode::Point);
    let faces_differ = matches!(modes, [Some(front), Some(back)] if front != back);
    let lacks_adjacency = has_polygon_list && !ctx.has(Feature::GL32);
    let emulates_polygons = lacks(Features::UNFILLED_POLYGONS)
        || lacks_adjacency
        || has_mode(PolygonMode::Line) && emulates_lines
        || faces_differ && lacks(Features::TRANSFORM_FEEDBACK);
    match primitive_size {
        _ if ctx.fixed.render.mode != gl::RENDER => {
            lacks(Features::TRANSFORM_FEEDBACK) || lacks_adjacency
        }
        2 => emulates_lines,
        3 => is_unfilled && emulates_polygons,
        _ => false,
    }
}

/// Returns the primitive modes whose draws are assembled on the CPU.
fn get_cpu_modes(ctx: &Context, output_modes: Option<u32>) -> u32 {
    const NATIVE_FEATURES: Features = Features::LINE_STIPPLE
        .union(Features::WIDE_LINES)
        .union(Features::UNFILLED_POLYGONS)
        .union(Features::TRANSFORM_FEEDBACK);
    if ctx.draw.device_features.contains(NATIVE_FEATURES) {
        return 0;
    }
    let if_needed = |modes, primitive_size| {
        if needs_cpu_assembly(ctx, primitive_size, false) {
            modes
        } else {
            0
        }
    };
    let rasterized_modes = if_needed(POINTS, 1)
        | if_needed(LINES | LINES_ADJACENCY, 2)
        | if_needed(TRIANGLES | TRIANGLES_ADJACENCY | POLYGONS, 3);
    match output_modes {
        Some(output_modes) if output_modes & rasterized_modes != 0 => !0,
        Some(_) => 0,
        None => rasterized_modes,
    }
}

fn update_emulation(ctx: &mut Context, shared: &Shared) {
    ctx.fixed.polygon_mode_emulation.modes = 0;
    ctx.fixed.polygon_mode_emulation.faces_differ = false;
    let is_feedback = ctx.fixed.render.mode == gl::FEEDBACK;
    if ctx.raster.polygon.modes == [PolygonMode::Fill; 2] && !is_feedback
        || !ctx.has(Feature::COMPAT)
    {
        return;
    }
    let modes = get_visible_modes(&rasterizer::get_rasterizer_state(ctx));
    let last = ctx
        .program
        .get_executable(&shared.program)
        .and_then(Executable::last_vertex_stage);
    let ends_with_vertex_stage = last.is_some_and(|code| code.module.stage == Stage::Vertex);
    let is_unfilled = modes
        .iter()
        .flatten()
        .any(|&mode| mode != PolygonMode::Fill);
    if ends_with_vertex_stage && (is_feedback || is_unfilled && ctx.fixed.render.mode == gl::RENDER)
    {
        ctx.fixed.polygon_mode_emulation.modes = POLYGONS | mode_bit(gl::TRIANGLES);
    }
    ctx.fixed.polygon_mode_emulation.faces_differ =
        matches!(modes, [Some(front), Some(back)] if front != back);
}

/// Stores the program's vertex inputs, and returns whether they changed.
fn set_inputs(ctx: &mut Context, inputs: &[Input]) -> bool {
    let material_locations = match ctx.fixed.stages.has_generated_vertex_stage {
        true => MaterialSet::ATTRIBUTE_LOCATIONS,
        false => 0..0,
    };
    let inputs = inputs.iter().map(|&(mut input)| {
        let location = u32::from(input.attribute);
        if material_locations.contains(&location) {
            input.attribute =
                (FIRST_MATERIAL_SLOT as u32 + location - material_locations.start) as u8;
        }
        input
    });
    let changed = !inputs.clone().eq(ctx.vertex.inputs.iter().copied());
    if changed {
        ctx.vertex.inputs.clear();
        inputs.for_each(|input| ctx.vertex.inputs.push(input));
    }
    changed
}
