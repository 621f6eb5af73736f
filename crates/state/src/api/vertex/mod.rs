//! Vertex array commands, and the attribute groups of vertex state.

pub mod array;
pub mod pointer;
pub mod query;

use crate::compat::immediate::restore_current;
use crate::context::Context;
use crate::context::attrib_stack::AttribFrame;
use crate::context::buffer::{self, Target};
use crate::context::draw::PrimitiveRestart;
use crate::core::{Dirty, Handle, gl};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::vertex_array::VertexArray;

pub use crate::api::vertex::array::{
    VertexArrayRef, bind_vertex_array, bind_vertex_buffer, bind_vertex_buffers,
    create_vertex_arrays, delete_vertex_arrays, enable_vertex_attrib_array, gen_vertex_arrays,
    vertex_array_element_buffer, vertex_attrib_binding, vertex_attrib_divisor,
    vertex_attrib_format, vertex_binding_divisor,
};
pub use crate::api::vertex::pointer::{
    client_active_texture, enable_client_state, interleaved_arrays, lock_arrays,
    set_legacy_pointer, unlock_arrays, vertex_attrib_pointer,
};
pub use crate::api::vertex::query::{
    get_legacy_pointer, get_vertex_array, get_vertex_array_indexed, get_vertex_array_indexed64,
    get_vertex_attrib, get_vertex_attrib_pointer, get_vertex_attrib_ui64,
};
pub use crate::objects::vertex_array::format::{AttribConversion, AttribFormat};
pub use crate::objects::vertex_array::{
    COLOR, COLOR_INDEX, EDGE_FLAG, FOG_COORD, NORMAL, SECONDARY_COLOR, TEX_COORD,
};

pub(crate) fn push_attrib(ctx: &mut Context, _shared: &mut Shared, frame: &mut AttribFrame) {
    if frame.has_any_group(gl::CURRENT_BIT) {
        frame.save_value(&ctx.vertex.current, |ctx, _, saved| {
            restore_current(ctx, saved)
        });
    }
}

/// Gives the `CLIENT_VERTEX_ARRAY_BIT` group its initial values.
pub(crate) fn reset_client_state(ctx: &mut Context, shared: &mut Shared) {
    std::mem::take(&mut ctx.vertex.arrays[ctx.vertex.bound]).release_buffers(shared);
    buffer::set_bound(ctx, shared, Target::Array, None);
    ctx.vertex.client_texture = 0;
    ctx.draw.restart = Default::default();
    ctx.dirty |= Dirty::VERTEX_ARRAYS | Dirty::DRAW_VALIDITY;
}

/// The state in `GL_CLIENT_VERTEX_ARRAY_BIT`.
struct SavedArrays {
    bound: Handle<VertexArray>,
    /// Holds references to its buffers.
    array: VertexArray,
    array_buffer: Option<Handle<Buffer>>,
    client_texture: u32,
    restart: PrimitiveRestart,
}

pub(crate) fn push_client_attrib(ctx: &mut Context, shared: &mut Shared, frame: &mut AttribFrame) {
    if !frame.has_any_group(gl::CLIENT_VERTEX_ARRAY_BIT) {
        return;
    }
    let create = || SavedArrays {
        bound: ctx.vertex.bound,
        array: VertexArray::default(),
        array_buffer: None,
        client_texture: 0,
        restart: PrimitiveRestart::default(),
    };
    let saved = frame.add_value(create, restore_arrays);
    saved.bound = ctx.vertex.bound;
    copy_arrays(&mut saved.array, ctx.vertex.bound_array());
    saved.array_buffer = ctx.buffer.bound(Target::Array);
    saved.client_texture = ctx.vertex.client_texture;
    saved.restart = ctx.draw.restart;
    for handle in saved.array.buffer_slots().filter_map(|slot| *slot) {
        shared.buffer.table.retain(handle);
    }
}

/// Copies the GL state of `source`, without counting references to its buffers.
fn copy_arrays(destination: &mut VertexArray, source: &VertexArray) {
    destination.elements = source.elements;
    destination.enabled = source.enabled;
    destination.attributes = source.attributes;
    destination.bindings = source.bindings;
    destination.plan.is_valid = false;
}

fn restore_arrays(ctx: &mut Context, shared: &mut Shared, saved: &mut SavedArrays) {
    // An object that was deleted since the push is not restored.
    if ctx.vertex.arrays.get(saved.bound).is_some() {
        ctx.vertex.bound = saved.bound;
        let array = &mut ctx.vertex.arrays[saved.bound];
        array.release_buffers(shared);
        copy_arrays(array, &saved.array);
    } else {
        saved.array.release_buffers(shared);
    }
    let array_buffer = saved
        .array_buffer
        .filter(|handle| shared.buffer.table.is_named(*handle));
    buffer::set_bound(ctx, shared, Target::Array, array_buffer);
    ctx.vertex.client_texture = saved.client_texture;
    ctx.draw.restart = saved.restart;
    ctx.dirty |= Dirty::VERTEX_ARRAYS;
}
