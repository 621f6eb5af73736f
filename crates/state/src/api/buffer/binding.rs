//! The commands that bind buffers to generic and indexed binding points.

use crate::api::buffer::{find_buffer, find_for_binding};
use crate::api::vertex::array;
use crate::context::buffer::{Target, set_bound};
use crate::context::{Context, transform_feedback};
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::{Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::{Binding, Buffer};

#[inline]
pub fn bind_buffer(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    name: GLuint,
) -> GlResult {
    let target = if target == gl::ELEMENT_ARRAY_BUFFER {
        None
    } else {
        Some(Target::from_gl(ctx, target)?)
    };
    let buffer = find_for_binding(ctx, shared, name)?;
    match target {
        Some(target) => set_bound(ctx, shared, target, buffer),
        None => array::set_element_buffer(ctx, shared, buffer),
    }
    Ok(())
}

/// The properties of a target that has indexed binding points.
struct IndexedTarget {
    target: Target,
    count: usize,
    alignment: u32,
    dependent_state: Dirty,
}

impl IndexedTarget {
    #[inline(always)]
    fn from_gl(ctx: &Context, target: GLenum) -> GlResult<Self> {
        let binding_target = Target::from_gl(ctx, target)?;
        let device = &ctx.limits.device;
        let (count, alignment, dependent_state) = match binding_target {
            Target::Uniform => (
                ctx.buffer.uniform.len(),
                device.uniform_buffer_alignment,
                Dirty::UNIFORM_BUFFERS,
            ),
            Target::ShaderStorage => (
                ctx.buffer.storage.len(),
                device.storage_buffer_alignment,
                Dirty::STORAGE_BUFFERS,
            ),
            Target::AtomicCounter => (ctx.buffer.atomic_counter.len(), 4, Dirty::STORAGE_BUFFERS),
            Target::TransformFeedback => {
                ensure!(
                    !transform_feedback::is_active(ctx),
                    INVALID_OPERATION,
                    "transform feedback is active"
                );
                (
                    device.feedback_buffers as usize,
                    4,
                    Dirty::TRANSFORM_FEEDBACK,
                )
            }
            _ => fail!(
                INVALID_ENUM,
                "target {} has no indexed binding points",
                gl::EnumName(target)
            ),
        };
        Ok(Self {
            target: binding_target,
            count,
            alignment,
            dependent_state,
        })
    }

    #[inline]
    fn validate_range(&self, range: Option<(isize, isize)>) -> GlResult<[u64; 2]> {
        validate_binding_range(
            range,
            self.alignment,
            self.target == Target::TransformFeedback,
        )
    }

    #[inline(always)]
    fn set_binding(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        index: usize,
        new: Option<Handle<Buffer>>,
        range: [u64; 2],
    ) {
        let binding = match self.target {
            Target::Uniform => &mut ctx.buffer.uniform[index],
            Target::ShaderStorage => &mut ctx.buffer.storage[index],
            Target::AtomicCounter => &mut ctx.buffer.atomic_counter[index],
            _ => transform_feedback::binding_mut(&mut ctx.feedback, index),
        };
        if *binding
            != (Binding {
                buffer: new,
                offset: range[0],
                size: range[1],
            })
        {
            binding.set_range(shared, new, range, self.dependent_state);
            if self.target == Target::Uniform {
                ctx.buffer.rebound_uniforms.insert(index);
                ctx.dirty |= Dirty::REBOUND_UNIFORM_BUFFERS;
            } else {
                ctx.dirty |= self.dependent_state;
            }
        }
    }
}

/// Validates the offset and size of an indexed binding. `None` is the whole buffer. `alignment` is a power of two, and
/// also applies to the size if `aligns_size` is set.
#[inline]
pub(crate) fn validate_binding_range(
    range: Option<(isize, isize)>,
    alignment: u32,
    aligns_size: bool,
) -> GlResult<[u64; 2]> {
    let Some((offset, size)) = range else {
        return Ok([0, 0]);
    };
    ensure_non_negative!(offset);
    ensure!(size > 0, INVALID_VALUE, "size {} is not positive", size);
    let is_aligned = |value: isize| value as u32 & (alignment - 1) == 0;
    ensure!(
        is_aligned(offset),
        INVALID_VALUE,
        "offset {} is not a multiple of {}",
        offset,
        alignment
    );
    ensure!(
        !aligns_size || is_aligned(size),
        INVALID_VALUE,
        "size {} is not a multiple of {}",
        size,
        alignment
    );
    Ok([offset as u64, size as u64])
}

/// `glBindBufferBase`, or with an offset and size `glBindBufferRange`.
#[inline(always)]
pub fn bind_buffer_range(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    index: GLuint,
    name: GLuint,
    range: Option<(isize, isize)>,
) -> GlResult {
    // Passing the most frequent target as a constant lets the compiler fold its validation.
    match target {
        gl::UNIFORM_BUFFER => {
            bind_buffer_range_to_target(ctx, shared, gl::UNIFORM_BUFFER, index, name, range)
        }
        _ => bind_buffer_range_to_target(ctx, shared, target, index, name, range),
    }
}

#[inline(always)]
fn bind_buffer_range_to_target(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    index: GLuint,
    name: GLuint,
    range: Option<(isize, isize)>,
) -> GlResult {
    let indexed = IndexedTarget::from_gl(ctx, target)?;
    ensure!(
        (index as usize) < indexed.count,
        INVALID_VALUE,
        "index {} is not below the {} binding count {}",
        index,
        gl::EnumName(target),
        indexed.count
    );
    // When unbinding, any size and a negative offset are accepted.
    let range = indexed.validate_range(range.map(|(offset, size)| {
        if name == 0 {
            (offset.max(0), 4)
        } else {
            (offset, size)
        }
    }))?;
    let buffer = find_for_binding(ctx, shared, name)?;
    indexed.set_binding(ctx, shared, index as usize, buffer, range);
    set_bound(ctx, shared, indexed.target, buffer);
    Ok(())
}

/// `glBindBufferOffsetEXT`: from an offset to the end of the buffer.
pub fn bind_buffer_offset(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    index: GLuint,
    name: GLuint,
    offset: isize,
) -> GlResult {
    ensure!(
        target == gl::TRANSFORM_FEEDBACK_BUFFER,
        INVALID_ENUM,
        "invalid target {}",
        gl::EnumName(target)
    );
    bind_buffer_range(ctx, shared, target, index, name, Some((offset, 4)))?;
    transform_feedback::binding_mut(&mut ctx.feedback, index as usize).size = 0;
    Ok(())
}

/// `glBindBuffersBase` and `glBindBuffersRange`. An invalid entry leaves only its own binding unchanged.
pub fn bind_buffers_range(
    ctx: &mut Context,
    shared: &mut Shared,
    target: GLenum,
    first: GLuint,
    count: GLsizei,
    names: &[GLuint],
    ranges: Option<(&[isize], &[isize])>,
) -> GlResult {
    let indexed = IndexedTarget::from_gl(ctx, target)?;
    ensure_non_negative!(count);
    ensure!(
        (first as usize).saturating_add(count as usize) <= indexed.count,
        INVALID_OPERATION,
        "first {} + count {} exceeds the {} binding count {}",
        first,
        count,
        gl::EnumName(target),
        indexed.count
    );
    let bind = |item: usize| {
        let name = names.get(item).copied().filter(|name| *name != 0);
        let get_item = |values: &[isize]| values.get(item).copied().unwrap_or(0);
        let range = indexed.validate_range(
            name.and(ranges)
                .map(|(offsets, sizes)| (get_item(offsets), get_item(sizes))),
        )?;
        let buffer = name.map(|name| find_buffer(shared, name)).transpose()?;
        indexed.set_binding(ctx, shared, first as usize + item, buffer, range);
        Ok(())
    };
    collect_first_error((0..count as usize).map(bind))
}

/// Runs every step, even after a failure, and returns the first error.
pub(crate) fn collect_first_error(mut steps: impl Iterator<Item = GlResult>) -> GlResult {
    let Some(error) = steps.find_map(Result::err) else {
        return Ok(());
    };
    Err(error.preserve_message_during(|| steps.for_each(drop)))
}
