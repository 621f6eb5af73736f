//! `Dirty::FIXED_PROGRAM`: selects or generates the shaders for the stages that no GLSL program provides.

use glam::{Mat4, Vec3};
use vitriol_ir::{AssemblyStage, MAX_TEXTURE_COORDS, Stage};
use vitriol_legacy::fixed::{FragmentKey, TexCoordKey, UnitKey, VertexFlags, VertexKey};
use vitriol_legacy::{ati, pixel_rectangle};

use crate::atoms::fixed_selector::{build_selector, get_sampled_texture};
use crate::context::fixed_function::shadow_fallback::ShadowUnits;
use crate::context::fixed_function::stages::{
    GeneratedStages, RectangleStages, RequiredOutputs, StageSelector,
};
use crate::context::fixed_function::{self, arb_program};
use crate::context::{Context, program, select_feedback};
use crate::core::{Dirty, Feature, GlResult, Handle, gl};
use crate::objects::program::executable::ProgramExecutable;
use crate::objects::{Shared, vertex_array};

const MAX_RECENT_SELECTIONS: usize = 16;

pub(crate) fn build_vertex_key(ctx: &Context, outputs: RequiredOutputs) -> VertexKey {
    let fixed = &ctx.fixed;
    let lighting = &fixed.lighting;
    let mut key = VertexKey {
        flags: outputs.flags,
        fog: outputs.fog.then(|| fixed.fog.get_coordinate_source()),
        ..VertexKey::default()
    };
    key.flags.set(
        VertexFlags::POINT_ATTENUATION,
        fixed.point.attenuation != Vec3::X,
    );
    key.flags.set(
        VertexFlags::POINT_SIZE_ATTRIBUTE,
        ctx.vertex.bound_array().get_array_attribute_mask() >> vertex_array::POINT_SIZE & 1 != 0,
    );
    let mut reads_normal = lighting.enabled;
    for set in (0..MAX_TEXTURE_COORDS).filter(|&set| outputs.tex_coords[set]) {
        let generated = fixed.generators[set]
            .each_ref()
            .map(|generator| generator.get_enabled_mode());
        reads_normal |= generated != [None; 4];
        key.tex_coords[set] = Some(TexCoordKey {
            generated,
            transformed: fixed.matrices.texture[set].top != Mat4::IDENTITY,
        });
    }
    if reads_normal {
        key.flags.set(VertexFlags::NORMALIZE, fixed.normalize);
        key.flags.set(
            VertexFlags::RESCALE_NORMAL,
            fixed.rescale_normal && !fixed.normalize,
        );
    }
    if lighting.enabled {
        key.flags.insert(VertexFlags::LIGHTING);
        key.flags.set(VertexFlags::TWO_SIDED, lighting.two_sided);
        key.flags
            .set(VertexFlags::LOCAL_VIEWER, lighting.local_viewer);
        key.flags.set(
            VertexFlags::SEPARATE_SPECULAR,
            lighting.color_control == gl::SEPARATE_SPECULAR_COLOR,
        );
        key.lights = fixed.lights.each_ref().map(|light| light.get_key_flags());
        key.color_material = lighting.get_tracked_materials();
        key.vertex_material = fixed.vertex_materials;
    }
    key
}

fn build_unit_key(ctx: &Context, shared: &Shared, unit: usize) -> Option<UnitKey> {
    let (texture, base_format) = get_sampled_texture(ctx, shared, unit)?;
    let [rgb, alpha] = ctx.fixed.units[unit].get_combiners(unit as u8, base_format);
    Some(UnitKey {
        texture,
        rgb,
        alpha,
    })
}

pub(crate) fn build_fragment_key(ctx: &Context, shared: &Shared, is_lit: bool) -> FragmentKey {
    let window = ctx.fixed.stages.rectangle_stages;
    let image = window.and_then(|stages| stages.image);
    if window.is_some_and(|stages| stages.bypasses_fragment_processing) {
        return FragmentKey {
            image,
            ..FragmentKey::default()
        };
    }
    let mut units = [None; MAX_TEXTURE_COORDS];
    for (unit, key) in units.iter_mut().enumerate() {
        if ctx.fixed.enabled_targets[unit] != 0 {
            *key = build_unit_key(ctx, shared, unit);
        }
    }
    let fog = &ctx.fixed.fog;
    let lighting = &ctx.fixed.lighting;
    FragmentKey {
        units,
        // Lighting enables color sum implicitly, but outputs a secondary color only with
        // `GL_SEPARATE_SPECULAR_COLOR`.
        color_sum: if is_lit {
            lighting.color_control == gl::SEPARATE_SPECULAR_COLOR
        } else {
            fog.color_sum
        },
        fog: fog.get_equation(),
        unclamped: !fixed_function::is_fragment_color_clamped(ctx),
        image,
    }
}

fn get_required_outputs(
    ctx: &mut Context,
    shared: &Shared,
    fragment: Handle<ProgramExecutable>,
) -> RequiredOutputs {
    let consumer = ctx
        .fixed
        .stages
        .consumer
        .filter(|consumer| consumer.0 == fragment)
        .unwrap_or_else(|| {
            let code = shared.program.linked[fragment]
                .executable
                .stage(Stage::Fragment);
            (
                fragment,
                code.map_or(RequiredOutputs::ALL, |code| {
                    RequiredOutputs::from_fragment_module(&code.module)
                }),
            )
        });
    ctx.fixed.stages.consumer.insert(consumer).1
}

/// Returns the application's GLSL shader or assembly program for `stage`.
fn get_user_stage(
    ctx: &Context,
    shared: &Shared,
    stage: AssemblyStage,
) -> GlResult<Option<Handle<ProgramExecutable>>> {
    match program::get_application_stage(
        ctx,
        shared,
        if stage == AssemblyStage::Vertex {
            Stage::Vertex
        } else {
            Stage::Fragment
        },
    ) {
        None => Ok(arb_program::get_enabled_program(ctx, shared, stage)?.map(|loaded| loaded.1)),
        user => Ok(user),
    }
}

/// Like [`get_user_stage`] for the fragment stage, but includes `ATI_fragment_shader` and shadow
/// fallback variants.
pub(crate) fn get_user_fragment_stage(
    ctx: &mut Context,
    shared: &mut Shared,
) -> GlResult<Option<Handle<ProgramExecutable>>> {
    let user_stage = get_user_stage(ctx, shared, AssemblyStage::Fragment)?;
    let units = ShadowUnits::from_current_state(ctx, shared);
    ctx.fixed.stages.shadow_units = units;
    if units.needs_variant()
        && let Some((program, linked)) =
            arb_program::get_enabled_program(ctx, shared, AssemblyStage::Fragment)?
        && user_stage == Some(*linked)
    {
        let program = program.clone();
        let cache = &mut ctx.fixed.stages.shadow_fallbacks;
        return cache
            .get_or_compile(shared, &(user_stage, units), || {
                units.compile_variant(program)
            })
            .map(Some);
    }
    if user_stage.is_some() {
        return Ok(user_stage);
    }
    let Some((program, definition)) = ctx.fixed.ati.get_active_shader(shared).cloned() else {
        return Ok(None);
    };
    let targets =
        std::array::from_fn(|unit| Some(build_unit_key(ctx, shared, unit)?.texture.target));
    let environment = ati::Environment {
        targets,
        fog: ctx.fixed.fog.get_equation(),
    };
    ctx.fixed
        .stages
        .ati
        .get_or_compile(shared, &(definition, environment), || {
            program.to_module(&environment)
        })
        .map(Some)
}

pub(crate) fn update_program(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if !ctx.has(Feature::COMPAT) {
        return Ok(());
    }
    ctx.fixed.stages.recent.clear();
    select_stages(ctx, shared, build_selector(ctx, shared))
}

#[inline]
pub(crate) fn use_stages(ctx: &mut Context, selected: GeneratedStages) {
    let stages = &mut ctx.fixed.stages;
    stages.selector = selected.selector;
    if std::mem::replace(&mut stages.vertex_flags, selected.vertex_flags) != selected.vertex_flags {
        ctx.dirty |= Dirty::RASTERIZER;
    }
    program::set_fixed_stages(ctx, Some(selected.vertex), Some(selected.fragment));
}

/// Selects the stages for the current state, whose selector is `selector`.
pub(crate) fn select_stages(
    ctx: &mut Context,
    shared: &mut Shared,
    selector: StageSelector,
) -> GlResult {
    let window = ctx.fixed.stages.rectangle_stages;
    let user_vertex = get_user_stage(ctx, shared, AssemblyStage::Vertex)?;
    let user_fragment = match window {
        Some(stages) if stages.bypasses_fragment_processing => None,
        _ => get_user_fragment_stage(ctx, shared)?,
    };
    let (fragment, generated_outputs) = match user_fragment {
        Some(stage) => (stage, None),
        None if select_feedback::captures_varyings(ctx) => (
            ctx.fixed.stages.capture_fragment.get_or_compile(
                shared,
                &(),
                vitriol_legacy::fixed::create_varying_consumer,
            )?,
            Some(RequiredOutputs::ALL),
        ),
        None => {
            let key = build_fragment_key(
                ctx,
                shared,
                user_vertex.is_none() && ctx.fixed.lighting.enabled,
            );
            (
                ctx.fixed
                    .stages
                    .fragment
                    .get_or_compile(shared, &key, || key.to_module())?,
                Some(RequiredOutputs::from_fragment_key(&key)),
            )
        }
    };
    let mut flags = VertexFlags::empty();
    let vertex = if let Some(RectangleStages { image, .. }) = window {
        ctx.fixed
            .stages
            .rectangle_vertex
            .get_or_compile(shared, &image, || {
                pixel_rectangle::create_vertex_stage(image)
            })?
    } else if let Some(stage) = user_vertex {
        stage
    } else {
        let intermediate_stages = [Stage::TessEvaluation, Stage::Geometry]
            .map(|stage| program::get_application_stage(ctx, shared, stage));
        let outputs = match intermediate_stages {
            [None, None] => {
                generated_outputs.unwrap_or_else(|| get_required_outputs(ctx, shared, fragment))
            }
            _ => RequiredOutputs::ALL,
        };
        let key = build_vertex_key(ctx, outputs);
        flags = key.flags & (VertexFlags::TWO_SIDED | VertexFlags::WRITES_POINT_SIZE);
        ctx.fixed
            .stages
            .vertex
            .get_or_compile(shared, &key, || key.to_module())?
    };
    let vertex_is_fixed = user_vertex.is_none();
    let vertex_is_glsl = program::has_stage(ctx, shared, Stage::Vertex);
    let stages = &mut ctx.fixed.stages;
    if stages.vertex_is_fixed != vertex_is_fixed || stages.vertex_is_glsl != vertex_is_glsl {
        stages.vertex_is_fixed = vertex_is_fixed;
        stages.vertex_is_glsl = vertex_is_glsl;
        ctx.dirty |= Dirty::RASTERIZER;
    }
    // Generated stages read the tracked color from an attribute. All other stages read it from the
    // material uniforms.
    let has_stage = |stage| program::has_stage(ctx, shared, stage);
    let has_user_stage = user_vertex.or(user_fragment).is_some()
        || has_stage(Stage::TessEvaluation)
        || has_stage(Stage::Geometry);
    ctx.fixed.tracks_color = ctx.fixed.lighting.color_material && has_user_stage;
    let stages = &mut ctx.fixed.stages;
    stages.has_only_generated_stages = !has_user_stage;
    let is_generated = vertex_is_fixed && window.is_none();
    if std::mem::replace(&mut stages.has_generated_vertex_stage, is_generated) != is_generated {
        ctx.dirty |= Dirty::CURRENT_ATTRIBUTES;
    }
    let selected = GeneratedStages {
        selector,
        vertex,
        fragment,
        vertex_flags: flags,
    };
    if !has_user_stage {
        if stages.recent.len() == MAX_RECENT_SELECTIONS {
            stages.recent.remove(0);
        }
        stages.recent.push(selected);
    }
    use_stages(ctx, selected);
    Ok(())
}
