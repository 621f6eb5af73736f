//! The commands of query objects.

pub mod condition;
pub mod monitor;

use vitriol_pipe::{BufferRange, QueryKind, QueryValue};

use crate::api::get::Parameter;
use crate::context::buffer::{self, Target};
use crate::context::query::end_active_query;
use crate::context::query_target::QuerySlot;
use crate::context::{Context, UnlockedContext};
use crate::core::gl::{self, GLenum, GLint, GLintptr, GLsizei, GLuint};
use crate::core::{Api, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::Buffer;
use crate::objects::query::Query;

pub use crate::api::query::condition::{begin_conditional_render, end_conditional_render};

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    TIMESTAMP [ARB_timer_query EXT_disjoint_timer_query] => ctx.pipe.get_timestamp()?;
    GPU_DISJOINT_EXT [EXT_disjoint_timer_query] => false;
};

pub fn gen_queries(ctx: &mut Context, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.query.table.generate_names(names);
    Ok(())
}

pub fn create_queries(
    ctx: &mut Context,
    target: GLenum,
    n: GLsizei,
    names: &mut [GLuint],
) -> GlResult {
    if target != gl::TIMESTAMP {
        QuerySlot::from_target(ctx, target, 0)?;
    }
    ensure_non_negative!(n);
    ctx.query.table.create_objects(names, || Query::new(target));
    Ok(())
}

/// Deleting an active query ends it.
pub fn delete_queries(ctx: &mut Context, n: GLsizei, names: &[GLuint]) -> GlResult {
    ensure_non_negative!(n);
    for &name in names {
        if let Some(handle) = ctx.query.table.remove_name(name) {
            if let Some(slot) = ctx
                .query
                .active
                .iter()
                .position(|active| *active == Some(handle))
            {
                end_active_query(ctx, slot);
            }
            ctx.query.table.release(handle);
        }
    }
    Ok(())
}

/// Returns the inactive query that `name` identifies, creating it with `target` if needed.
fn find_or_create_inactive(
    ctx: &mut Context,
    name: GLuint,
    target: GLenum,
) -> GlResult<Handle<Query>> {
    let table = &mut ctx.query.table;
    let is_valid_name =
        name != 0 && (table.is_used(name) || ctx.properties.api == Api::Compatibility);
    ensure!(
        is_valid_name,
        INVALID_OPERATION,
        "id {} is not a name returned by glGenQueries",
        name
    );
    let handle = table
        .lookup(name)
        .unwrap_or_else(|| table.insert(name, Query::new(target)));
    ensure!(
        !table[handle].active,
        INVALID_OPERATION,
        "query {} is active",
        name
    );
    ensure!(
        table[handle].target == target,
        INVALID_OPERATION,
        "query {} has target {}, not {}",
        name,
        gl::EnumName(table[handle].target),
        gl::EnumName(target)
    );
    Ok(handle)
}

pub fn begin_query(ctx: &mut Context, target: GLenum, index: GLuint, name: GLuint) -> GlResult {
    let slot = QuerySlot::from_target(ctx, target, index)?;
    ensure!(
        ctx.query.active[slot.index].is_none(),
        INVALID_OPERATION,
        "a query is already active for target {} at index {}",
        gl::EnumName(target),
        index
    );
    let handle = find_or_create_inactive(ctx, name, target)?;
    ctx.query.active[slot.index] = Some(handle);
    let query = &mut ctx.query.table[handle];
    query.active = true;
    let pipe_query = query.reset_result(&mut *ctx.pipe, slot.kind);
    ctx.pipe.begin_query(pipe_query);
    Ok(())
}

fn get_active_query(ctx: &Context, slot: QuerySlot, target: GLenum) -> Option<Handle<Query>> {
    ctx.query.active[slot.index].filter(|&handle| ctx.query.table[handle].target == target)
}

pub fn end_query(ctx: &mut Context, target: GLenum, index: GLuint) -> GlResult {
    let slot = QuerySlot::from_target(ctx, target, index)?;
    ensure!(
        get_active_query(ctx, slot, target).is_some(),
        INVALID_OPERATION,
        "no query is active for target {} at index {}",
        gl::EnumName(target),
        index
    );
    end_active_query(ctx, slot.index);
    Ok(())
}

pub fn query_counter(ctx: &mut Context, name: GLuint, target: GLenum) -> GlResult {
    ensure!(
        target == gl::TIMESTAMP,
        INVALID_ENUM,
        "invalid target {}",
        gl::EnumName(target)
    );
    let handle = find_or_create_inactive(ctx, name, target)?;
    let pipe_query = ctx.query.table[handle].reset_result(&mut *ctx.pipe, QueryKind::Timestamp);
    ctx.pipe.end_query(pipe_query);
    Ok(())
}

pub fn get_query_parameter(
    ctx: &Context,
    target: GLenum,
    index: GLuint,
    pname: GLenum,
) -> GlResult<GLint> {
    let has_timer_queries =
        ctx.has_any(&[Feature::ARB_timer_query, Feature::EXT_disjoint_timer_query]);
    let (kind, current) = if target == gl::TIMESTAMP && has_timer_queries {
        ensure!(
            index == 0,
            INVALID_VALUE,
            "index {} is not 0 for target GL_TIMESTAMP",
            index
        );
        (QueryKind::Timestamp, None)
    } else {
        let slot = QuerySlot::from_target(ctx, target, index)?;
        (slot.kind, get_active_query(ctx, slot, target))
    };
    Ok(match (pname, kind) {
        (gl::CURRENT_QUERY, _) => ctx.query.table.name_or_zero(current) as GLint,
        _ if pname != gl::QUERY_COUNTER_BITS || ctx.is_es() && !has_timer_queries => {
            fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname))
        }
        (_, QueryKind::Timestamp | QueryKind::TimeElapsed) => {
            ctx.limits.device.timestamp_bits as GLint
        }
        (_, QueryKind::AnySamplesPassed | QueryKind::FeedbackOverflow(_)) => 1,
        _ => 64,
    })
}

/// An integer type for query results. A result that exceeds the type's range saturates.
pub trait ResultType: bytemuck::Pod + TryFrom<u64> {
    const MAX: Self;
    const MAX_AS_U64: u64;
}

macro_rules! result_types {
    ($($type:ty),*) => { $(impl ResultType for $type {
        const MAX: Self = Self::MAX;
        const MAX_AS_U64: u64 = Self::MAX as u64;
    })* };
}

result_types!(i32, u32, i64, u64);

/// Returns `None` if `GL_QUERY_RESULT_NO_WAIT` finds no result, in which case nothing is written.
fn get_object_parameter<T: ResultType>(
    ctx: &mut Context,
    id: GLuint,
    pname: GLenum,
) -> GlResult<Option<T>> {
    let has_no_wait = ctx.has(Feature::ARB_query_buffer_object);
    let handle = ctx.query.table.lookup(id).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "id {} is not the name of a query object", id
        )
    })?;
    let query = &mut ctx.query.table[handle];
    let pipe = &mut *ctx.pipe;
    ensure!(!query.active, INVALID_OPERATION, "query {} is active", id);
    let value = match pname {
        gl::QUERY_RESULT => query.get_result(pipe, true)?,
        gl::QUERY_RESULT_NO_WAIT if has_no_wait => query.get_result(pipe, false)?,
        gl::QUERY_RESULT_AVAILABLE => Some(query.get_result(pipe, false)?.is_some().into()),
        gl::QUERY_TARGET if ctx.properties.api != Api::Es => Some(query.target.into()),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    };
    Ok(value.map(|value| T::try_from(value).unwrap_or(T::MAX)))
}

/// Returns the value to write at `pointer`. If a query buffer is bound, writes it at offset `pointer` there instead.
pub fn get_query_object<T: ResultType>(
    ctx: &mut UnlockedContext,
    id: GLuint,
    pname: GLenum,
    pointer: *mut T,
) -> GlResult<Option<T>> {
    if ctx.is_lost() {
        // An application that polls for availability must not loop forever.
        ensure!(
            pname == gl::QUERY_RESULT_AVAILABLE,
            CONTEXT_LOST,
            "the context was lost"
        );
        return Ok(T::try_from(1).ok());
    }
    match ctx.buffer.bound(Target::Query) {
        None => get_object_parameter(ctx, id, pname),
        Some(buffer) => {
            ctx.with_shared(|ctx, shared| {
                get_query_buffer_object::<T>(ctx, shared, id, buffer, pname, pointer as GLintptr)
            })?;
            Ok(None)
        }
    }
}

/// Makes the GPU write `pname` of a query that has not finished. Returns false in any other case, including errors in
/// `id` and `pname`.
fn copy_pending_value<T: ResultType>(
    ctx: &mut Context,
    id: GLuint,
    pname: GLenum,
    destination: BufferRange,
) -> GlResult<bool> {
    let result = QueryValue::Result {
        max_value: T::MAX_AS_U64,
    };
    // The GPU executes commands in order, so the result is always available to it.
    let value = match pname {
        gl::QUERY_RESULT => result,
        gl::QUERY_RESULT_NO_WAIT if ctx.has(Feature::ARB_query_buffer_object) => result,
        gl::QUERY_RESULT_AVAILABLE => QueryValue::Availability,
        _ => return Ok(false),
    };
    let table = &ctx.query.table;
    let query = table.lookup(id).map(|handle| &table[handle]);
    match query
        .filter(|query| !query.active)
        .and_then(Query::get_pending_query)
    {
        Some(query) => Ok(ctx.pipe.copy_query_result(query, value, destination)?),
        None => Ok(false),
    }
}

pub fn get_query_buffer_object<T: ResultType>(
    ctx: &mut Context,
    shared: &mut Shared,
    id: GLuint,
    handle: Handle<Buffer>,
    pname: GLenum,
    offset: GLintptr,
) -> GlResult {
    ensure_non_negative!(offset);
    let offset = offset as u64;
    let buffer = &shared.buffer.table[handle];
    ensure!(
        offset + size_of::<T>() as u64 <= buffer.size,
        INVALID_OPERATION,
        "offset {} + result size {} exceeds GL_BUFFER_SIZE {}",
        offset,
        size_of::<T>(),
        buffer.size
    );
    ensure!(
        !buffer.is_mapped_exclusively(),
        INVALID_OPERATION,
        "the query buffer is mapped"
    );
    let is_copied = match buffer.get_clamped_range(offset, size_of::<T>() as u64) {
        Some(destination) => copy_pending_value::<T>(ctx, id, pname, destination)?,
        None => false,
    };
    if is_copied {
        shared.buffer.table[handle].shadow_copy.discard();
        return Ok(());
    }
    match get_object_parameter::<T>(ctx, id, pname)? {
        Some(value) => buffer::write_range(ctx, shared, handle, offset, bytemuck::bytes_of(&value)),
        None => Ok(()),
    }
}
