//! Sampler and image uniforms that shaders read as handles (`ARB_bindless_texture`).

use vitriol_link::Location;

use crate::api::program::uniform;
use crate::context::Context;
use crate::core::gl::{GLint, GLuint};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

/// `glUniformHandle*` and `glProgramUniformHandle*`.
pub fn uniform_handle(
    ctx: &mut Context,
    shared: &mut Shared,
    program: Option<GLuint>,
    location: GLint,
    count: i32,
    handles: &[u64],
) -> GlResult {
    let linked = uniform::get_target_program(ctx, shared, program)?;
    let linked = &mut shared.program.linked[linked];
    ensure_non_negative!(count);
    let (Some(Some(slot)), Some(Location::Uniform { index, .. })) = (
        linked.slots.get(location as usize),
        linked.reflection.locations.get(location as usize),
    ) else {
        return linked.validate_ignored_location(location);
    };
    let is_bindless = linked
        .reflection
        .bindless_uniforms
        .binary_search(index)
        .is_ok();
    ensure!(
        is_bindless,
        INVALID_OPERATION,
        "the uniform at location {} is not a bindless sampler or image",
        location
    );
    ensure!(
        count <= 1 || slot.is_array,
        INVALID_OPERATION,
        "count {} exceeds 1 for the non-array uniform at location {}",
        count,
        location
    );
    linked
        .handles
        .extend((slot.storage..slot.storage + slot.elements).zip(handles.iter().copied()));
    ctx.dirty |= Dirty::TEXTURES;
    Ok(())
}
