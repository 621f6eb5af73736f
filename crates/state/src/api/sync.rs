//! Fence sync objects (`ARB_sync`).

use std::time::Duration;

use vitriol_pipe::Fence;

use crate::api::get::Parameter;
use crate::context::UnlockedContext;
use crate::core::gl::{self, GLbitfield, GLenum, GLint, GLsizei, GLsync, GLuint, GLuint64};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    MAX_SERVER_WAIT_TIMEOUT [ARB_sync ES30] => i64::MAX;
};

pub fn find_sync(shared: &Shared, sync: GLsync) -> GlResult<Handle<Fence>> {
    let handle = GLuint::try_from(sync)
        .ok()
        .and_then(|name| shared.sync.table.lookup(name));
    handle.ok_or_else(|| error!(INVALID_VALUE, "{:#x} is not a sync object", sync))
}

pub fn fence_sync(
    ctx: &mut UnlockedContext,
    condition: GLenum,
    flags: GLbitfield,
) -> GlResult<GLsync> {
    ensure!(
        condition == gl::SYNC_GPU_COMMANDS_COMPLETE,
        INVALID_ENUM,
        "invalid condition {}",
        gl::EnumName(condition)
    );
    ensure!(flags == 0, INVALID_VALUE, "flags {:#x} is not 0", flags);
    // Applications often omit the flush before another context waits, and the waiting context cannot flush this one.
    let fence = if ctx.is_unshared() {
        ctx.pipe.create_deferred_fence()
    } else {
        ctx.pipe.flush_with_fence()
    };
    Ok(ctx.with_shared(|_, shared| shared.sync.table.create_named(fence).0) as GLsync)
}

pub fn delete_sync(shared: &mut Shared, sync: GLsync) -> GlResult {
    if sync != 0 {
        let handle = find_sync(shared, sync)?;
        shared.sync.table.release(handle);
    }
    Ok(())
}

/// Returns a new reference to the fence, flushing it if needed. A wait then needs no lock and survives `glDeleteSync`.
fn get_flushed_fence(ctx: &mut UnlockedContext, sync: GLsync) -> GlResult<Fence> {
    let fence = ctx.with_shared(|_, shared| {
        find_sync(shared, sync).map(|handle| shared.sync.table[handle].clone())
    })?;
    if !fence.is_submitted() {
        ctx.pipe.flush();
    }
    Ok(fence)
}

/// Every query of a fence flushes it, so `GL_SYNC_FLUSH_COMMANDS_BIT` has no further effect.
pub fn client_wait_sync(
    ctx: &mut UnlockedContext,
    sync: GLsync,
    flags: GLbitfield,
    timeout: GLuint64,
) -> GlResult<GLenum> {
    ensure!(
        flags & !gl::SYNC_FLUSH_COMMANDS_BIT == 0,
        INVALID_VALUE,
        "flags {:#x} has bits other than GL_SYNC_FLUSH_COMMANDS_BIT",
        flags
    );
    let fence = get_flushed_fence(ctx, sync)?;
    Ok(if fence.wait(Duration::ZERO)? {
        gl::ALREADY_SIGNALED
    } else if timeout > 0 && fence.wait(Duration::from_nanos(timeout))? {
        gl::CONDITION_SATISFIED
    } else {
        gl::TIMEOUT_EXPIRED
    })
}

/// Only validates: the driver already orders all later work after a fence.
pub fn wait_sync(shared: &Shared, sync: GLsync, flags: GLbitfield, timeout: GLuint64) -> GlResult {
    find_sync(shared, sync)?;
    ensure!(flags == 0, INVALID_VALUE, "flags {:#x} is not 0", flags);
    ensure!(
        timeout == gl::TIMEOUT_IGNORED,
        INVALID_VALUE,
        "timeout {} is not GL_TIMEOUT_IGNORED",
        timeout
    );
    Ok(())
}

/// Returns the number of values written to `out`.
pub fn get_sync_parameter(
    ctx: &mut UnlockedContext,
    sync: GLsync,
    pname: GLenum,
    count: GLsizei,
    out: &mut [GLint],
) -> GlResult<GLsizei> {
    let value = if ctx.is_lost() {
        ensure!(
            pname == gl::SYNC_STATUS,
            CONTEXT_LOST,
            "the context was lost"
        );
        gl::SIGNALED
    } else {
        let fence = get_flushed_fence(ctx, sync)?;
        ensure_non_negative!(count);
        match pname {
            gl::OBJECT_TYPE => gl::SYNC_FENCE,
            gl::SYNC_CONDITION => gl::SYNC_GPU_COMMANDS_COMPLETE,
            gl::SYNC_FLAGS => 0,
            gl::SYNC_STATUS if fence.wait(Duration::ZERO)? => gl::SIGNALED,
            gl::SYNC_STATUS => gl::UNSIGNALED,
            _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
        }
    };
    let Some(first) = out.first_mut() else {
        return Ok(0);
    };
    *first = value as GLint;
    Ok(1)
}
