//! Draw, dispatch and barrier commands, and the primitive restart and patch parameters.

pub mod compute;
pub mod direct;
pub mod indirect;

use vitriol_pipe::Features;

use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::atoms::patch::bind_patch_state;
use crate::context::Context;
use crate::context::enable::Enable;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLint};

pub use crate::api::draw::compute::{
    BARRIERS, REGION_BARRIERS, dispatch_compute, dispatch_compute_indirect, memory_barrier,
};
pub use crate::api::draw::direct::{
    draw_arrays, draw_elements, multi_draw_arrays, multi_draw_elements, validate_index_range,
};
pub use crate::api::draw::indirect::{IndirectCommands, draw_indirect, draw_transform_feedback};

pub fn patch_parameter_i(ctx: &mut Context, pname: GLenum, value: GLint) -> GlResult {
    ensure!(
        pname == gl::PATCH_VERTICES,
        INVALID_ENUM,
        "invalid pname {}",
        gl::EnumName(pname)
    );
    let max_vertices = ctx.limits.device.patch_vertices;
    ensure!(
        value > 0 && value as u32 <= max_vertices,
        INVALID_VALUE,
        "value {} is outside [1, GL_MAX_PATCH_VERTICES {}]",
        value,
        max_vertices
    );
    ctx.draw.patch.vertices = value as u32;
    bind_patch_state(ctx);
    Ok(())
}

/// Returns the number of values that `glPatchParameterfv` reads for `pname`.
pub fn get_patch_level_count(pname: GLenum) -> usize {
    match pname {
        gl::PATCH_DEFAULT_OUTER_LEVEL => 4,
        gl::PATCH_DEFAULT_INNER_LEVEL => 2,
        _ => 0,
    }
}

pub fn patch_parameter_fv(ctx: &mut Context, pname: GLenum, values: &[f32]) -> GlResult {
    let levels: &mut [f32] = match pname {
        gl::PATCH_DEFAULT_OUTER_LEVEL => &mut ctx.draw.patch.default_outer,
        gl::PATCH_DEFAULT_INNER_LEVEL => &mut ctx.draw.patch.default_inner,
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    levels
        .iter_mut()
        .zip(values)
        .for_each(|(level, value)| *level = *value);
    bind_patch_state(ctx);
    Ok(())
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    PRIMITIVE_RESTART_INDEX [GL31] => Value::bits(ctx.draw.restart.index);
    PRIMITIVE_RESTART_INDEX_NV [NV_primitive_restart] => Value::bits(ctx.draw.restart.index);
    PRIMITIVE_RESTART_FOR_PATCHES_SUPPORTED [ARB_tessellation_shader OES_tessellation_shader] => ctx.draw.device_features.contains(Features::PATCH_RESTART);
    PRIMITIVE_BOUNDING_BOX [ARB_ES3_2_compatibility OES_primitive_bounding_box] => ctx.draw.bounding_box;
    PATCH_VERTICES [ARB_tessellation_shader OES_tessellation_shader] => ctx.draw.patch.vertices;
    PATCH_DEFAULT_OUTER_LEVEL [ARB_tessellation_shader] => ctx.draw.patch.default_outer;
    PATCH_DEFAULT_INNER_LEVEL [ARB_tessellation_shader] => ctx.draw.patch.default_inner;
};

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    PRIMITIVE_RESTART [GL31] => ctx.draw.restart.enabled;
    PRIMITIVE_RESTART_NV [NV_primitive_restart] => ctx.draw.restart.enabled;
    PRIMITIVE_RESTART_FIXED_INDEX [ARB_ES3_compatibility ES30] => ctx.draw.restart.is_fixed_index;
};
