//! The commands that create, delete and query buffer objects.

pub mod binding;
pub mod data;
pub mod map;

use crate::api::buffer::map::end_mapping;
use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::context::buffer::Target;
use crate::context::{Context, transform_feedback, vertex};
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::limits::ATOMIC_COUNTER_BUFFER_BINDINGS;
use crate::core::{Api, Feature, GlResult, Handle, Table};
use crate::objects::Shared;
use crate::objects::buffer::{Buffer, Mapping};

pub use crate::api::buffer::binding::{
    bind_buffer, bind_buffer_offset, bind_buffer_range, bind_buffers_range,
};
pub use crate::api::buffer::data::{
    buffer_data, buffer_page_commitment, buffer_storage, buffer_storage_mem, buffer_sub_data,
    clear_buffer_sub_data, copy_buffer_sub_data, get_buffer_sub_data, invalidate_buffer_sub_data,
};
pub use crate::api::buffer::map::{
    flush_mapped_buffer_range, get_buffer_pointer, map_buffer, map_buffer_range, unmap_buffer,
};

impl Buffer {
    /// Waits for the GPU if the storage is pinned, because the application may free that memory immediately.
    fn wait_if_pinned(&self, ctx: &mut Context) -> GlResult {
        if self.is_pinned {
            Ok(ctx.pipe.finish()?)
        } else {
            Ok(())
        }
    }

    /// Validates a range against the buffer's size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn validate_range(&self, offset: isize, size: isize) -> GlResult<(u64, u64)> {
        ensure_non_negative!(offset, size);
        ensure!(
            offset as u64 + size as u64 <= self.size,
            INVALID_VALUE,
            "offset {} + size {} exceeds GL_BUFFER_SIZE {}",
            offset,
            size,
            self.size
        );
        Ok((offset as u64, size as u64))
    }

    /// Validates a range that a GL command reads or writes, which must not overlap a non-persistent mapping.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn validate_unmapped_range(&self, offset: isize, size: isize) -> GlResult<(u64, u64)> {
        let (offset, size) = self.validate_range(offset, size)?;
        let overlaps = |mapping: Mapping| {
            offset < mapping.offset + mapping.size && mapping.offset < offset + size
        };
        let is_mapped = self.is_mapped_exclusively() && self.mapping.is_some_and(overlaps);
        ensure!(
            !is_mapped,
            INVALID_OPERATION,
            "the range of offset {} and size {} overlaps the mapped range",
            offset,
            size
        );
        Ok((offset, size))
    }
}

/// A command's buffer: the one bound to a target, or a name for direct state access.
#[derive(Clone, Copy)]
pub enum BufferRef {
    Bound(GLenum),
    Named(GLuint),
}

impl BufferRef {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find_buffer(self, ctx: &Context, shared: &Shared) -> GlResult<Handle<Buffer>> {
        let target = match self {
            Self::Named(name) => return find_buffer(shared, name),
            Self::Bound(target) => target,
        };
        let bound = match target {
            gl::ELEMENT_ARRAY_BUFFER => ctx.vertex.bound_array().elements,
            _ => ctx.buffer.bound(Target::from_gl(ctx, target)?),
        };
        bound.ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "no buffer is bound to target {}",
                gl::EnumName(target)
            )
        })
    }
}

#[inline]
pub fn find_buffer(shared: &Shared, name: GLuint) -> GlResult<Handle<Buffer>> {
    shared.buffer.table.lookup(name).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "{} is not the name of a buffer object", name
        )
    })
}

/// Returns the buffer to bind for `name`, or `None` for zero. The first binding of a name creates the object.
#[inline(always)]
pub(crate) fn find_for_binding(
    ctx: &Context,
    shared: &mut Shared,
    name: GLuint,
) -> GlResult<Option<Handle<Buffer>>> {
    let table = &mut shared.buffer.table;
    match table.lookup(name) {
        None if name != 0 => create_on_first_bind(ctx, table, name).map(Some),
        found => Ok(found),
    }
}

#[cold]
fn create_on_first_bind(
    ctx: &Context,
    table: &mut Table<Buffer>,
    name: GLuint,
) -> GlResult<Handle<Buffer>> {
    ensure!(
        ctx.api != Api::Core || table.is_used(name),
        INVALID_OPERATION,
        "buffer {} is not a name returned by glGenBuffers",
        name
    );
    Ok(table.insert(name, Buffer::default()))
}

pub fn gen_buffers(shared: &mut Shared, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    shared.buffer.table.generate_names(names);
    Ok(())
}

pub fn create_buffers(shared: &mut Shared, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    shared.buffer.table.create_objects(names, Buffer::default);
    Ok(())
}

/// Removes a deleted buffer from the context's binding points and bound containers. The search ends once only the
/// reference of its name is left.
fn unbind_buffer(ctx: &mut Context, shared: &mut Shared, handle: Handle<Buffer>) {
    let table = &mut shared.buffer.table;
    if table.has_one_reference(handle) {
        return;
    }
    let slots = vertex::buffer_slots(&mut ctx.vertex)
        .chain(ctx.buffer.binding_slots_mut())
        .chain(transform_feedback::buffer_slots(&mut ctx.feedback));
    for slot in slots.filter(|slot| **slot == Some(handle)) {
        table.rebind(slot, None);
        if table.has_one_reference(handle) {
            return;
        }
    }
}

/// A deleted buffer is unbound from this context, and from its bound vertex array and transform feedback objects.
pub fn delete_buffers(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        let Some(handle) = shared.buffer.table.remove_name(name) else {
            continue;
        };
        end_mapping(ctx, shared, handle)?;
        shared.buffer.table[handle].wait_if_pinned(ctx)?;
        ctx.dirty |= shared.buffer.table[handle].dependent_state;
        unbind_buffer(ctx, shared, handle);
        shared.buffer.table.release(handle);
    }
    Ok(())
}

pub fn get_buffer_parameter(
    ctx: &Context,
    shared: &Shared,
    buffer_ref: BufferRef,
    pname: GLenum,
) -> GlResult<Value> {
    let buffer = &shared.buffer.table[buffer_ref.find_buffer(ctx, shared)?];
    let mapping = buffer.mapping.unwrap_or_default();
    let has_map_range = ctx.has_any(&[Feature::GL, Feature::ES30, Feature::EXT_map_buffer_range]);
    let has_buffer_storage =
        ctx.has_any(&[Feature::ARB_buffer_storage, Feature::EXT_buffer_storage]);
    Ok(match pname {
        gl::BUFFER_SIZE => buffer.size.into(),
        gl::BUFFER_USAGE => buffer.usage.into(),
        gl::BUFFER_ACCESS if ctx.is_es() => gl::WRITE_ONLY.into(),
        gl::BUFFER_ACCESS => match mapping.access & (gl::MAP_READ_BIT | gl::MAP_WRITE_BIT) {
            gl::MAP_READ_BIT => gl::READ_ONLY.into(),
            gl::MAP_WRITE_BIT => gl::WRITE_ONLY.into(),
            _ => gl::READ_WRITE.into(),
        },
        gl::BUFFER_MAPPED => buffer.mapping.is_some().into(),
        gl::BUFFER_ACCESS_FLAGS if has_map_range => mapping.access.into(),
        gl::BUFFER_MAP_OFFSET if has_map_range => mapping.offset.into(),
        gl::BUFFER_MAP_LENGTH if has_map_range => mapping.size.into(),
        gl::BUFFER_IMMUTABLE_STORAGE if has_buffer_storage => buffer.immutable.into(),
        gl::BUFFER_STORAGE_FLAGS if has_buffer_storage => buffer.flags.into(),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    })
}

fn get_bound_name(ctx: &Context, shared: &Shared, target: Target) -> GLuint {
    shared.buffer.table.name_or_zero(ctx.buffer.bound(target))
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    ARRAY_BUFFER_BINDING [GL ES] => get_bound_name(ctx, shared, Target::Array);
    ATOMIC_COUNTER_BUFFER_BINDING [ARB_shader_atomic_counters ES31] => get_bound_name(ctx, shared, Target::AtomicCounter);
    COPY_READ_BUFFER_BINDING [ARB_copy_buffer ES30] => get_bound_name(ctx, shared, Target::CopyRead);
    COPY_WRITE_BUFFER_BINDING [ARB_copy_buffer ES30] => get_bound_name(ctx, shared, Target::CopyWrite);
    DISPATCH_INDIRECT_BUFFER_BINDING [ARB_compute_shader ES31] => get_bound_name(ctx, shared, Target::DispatchIndirect);
    DRAW_INDIRECT_BUFFER_BINDING [ARB_draw_indirect ES31] => get_bound_name(ctx, shared, Target::DrawIndirect);
    PARAMETER_BUFFER_BINDING [ARB_indirect_parameters] => get_bound_name(ctx, shared, Target::Parameter);
    PIXEL_PACK_BUFFER_BINDING [GL ES30] => get_bound_name(ctx, shared, Target::PixelPack);
    PIXEL_UNPACK_BUFFER_BINDING [GL ES30] => get_bound_name(ctx, shared, Target::PixelUnpack);
    QUERY_BUFFER_BINDING [ARB_query_buffer_object] => get_bound_name(ctx, shared, Target::Query);
    SHADER_STORAGE_BUFFER_BINDING [ARB_shader_storage_buffer_object ES31] => get_bound_name(ctx, shared, Target::ShaderStorage);
    TEXTURE_BUFFER_BINDING [ARB_texture_buffer_object OES_texture_buffer] => get_bound_name(ctx, shared, Target::Texture);
    TRANSFORM_FEEDBACK_BUFFER_BINDING [EXT_transform_feedback ES30] => get_bound_name(ctx, shared, Target::TransformFeedback);
    UNIFORM_BUFFER_BINDING [ARB_uniform_buffer_object ES30] => get_bound_name(ctx, shared, Target::Uniform);

    UNIFORM_BUFFER_BINDING [ARB_uniform_buffer_object ES30] for ctx.buffer.uniform.len() => ctx.buffer.uniform[index].get_buffer_name(shared);
    UNIFORM_BUFFER_START [ARB_uniform_buffer_object ES30] for ctx.buffer.uniform.len() => ctx.buffer.uniform[index].get_queried_offset();
    UNIFORM_BUFFER_SIZE [ARB_uniform_buffer_object ES30] for ctx.buffer.uniform.len() => ctx.buffer.uniform[index].get_queried_size();
    SHADER_STORAGE_BUFFER_BINDING [ARB_shader_storage_buffer_object ES31] for ctx.buffer.storage.len() => ctx.buffer.storage[index].get_buffer_name(shared);
    SHADER_STORAGE_BUFFER_START [ARB_shader_storage_buffer_object ES31] for ctx.buffer.storage.len() => ctx.buffer.storage[index].get_queried_offset();
    SHADER_STORAGE_BUFFER_SIZE [ARB_shader_storage_buffer_object ES31] for ctx.buffer.storage.len() => ctx.buffer.storage[index].get_queried_size();
    ATOMIC_COUNTER_BUFFER_BINDING [ARB_shader_atomic_counters ES31] for ATOMIC_COUNTER_BUFFER_BINDINGS => ctx.buffer.atomic_counter[index].get_buffer_name(shared);
    ATOMIC_COUNTER_BUFFER_START [ARB_shader_atomic_counters ES31] for ATOMIC_COUNTER_BUFFER_BINDINGS => ctx.buffer.atomic_counter[index].get_queried_offset();
    ATOMIC_COUNTER_BUFFER_SIZE [ARB_shader_atomic_counters ES31] for ATOMIC_COUNTER_BUFFER_BINDINGS => ctx.buffer.atomic_counter[index].get_queried_size();
};
