//! Conditional rendering. The GPU evaluates the condition, unless it is already known or the device cannot.

use crate::context::Context;
use crate::context::query::Condition;
use crate::core::gl::{self, GLenum, GLuint};
use crate::core::{Feature, GlResult};

pub fn begin_conditional_render(ctx: &mut Context, name: GLuint, mode: GLenum) -> GlResult {
    ensure!(
        ctx.query.condition.is_none(),
        INVALID_OPERATION,
        "conditional rendering is already active"
    );
    let handle = ctx.query.table.lookup(name).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "id {} is not the name of a query object", name
        )
    })?;
    let (wait, inverted) = match mode {
        gl::QUERY_WAIT | gl::QUERY_BY_REGION_WAIT => (true, false),
        gl::QUERY_NO_WAIT | gl::QUERY_BY_REGION_NO_WAIT => (false, false),
        _ if !ctx.has(Feature::ARB_conditional_render_inverted) => {
            fail!(INVALID_ENUM, "invalid mode {}", gl::EnumName(mode))
        }
        gl::QUERY_WAIT_INVERTED | gl::QUERY_BY_REGION_WAIT_INVERTED => (true, true),
        gl::QUERY_NO_WAIT_INVERTED | gl::QUERY_BY_REGION_NO_WAIT_INVERTED => (false, true),
        _ => fail!(INVALID_ENUM, "invalid mode {}", gl::EnumName(mode)),
    };
    // Without these, the CPU counts or emulates the vertices that a draw captures.
    let allows_pending = ctx.has_any(&[
        Feature::EXT_transform_feedback,
        Feature::OES_geometry_shader,
    ]);
    let query = &mut ctx.query.table[handle];
    let is_condition = matches!(
        query.target,
        gl::SAMPLES_PASSED
            | gl::ANY_SAMPLES_PASSED
            | gl::ANY_SAMPLES_PASSED_CONSERVATIVE
            | gl::TRANSFORM_FEEDBACK_OVERFLOW
            | gl::TRANSFORM_FEEDBACK_STREAM_OVERFLOW
    );
    ensure!(
        is_condition,
        INVALID_OPERATION,
        "query {} has target {}, which cannot be a condition",
        name,
        gl::EnumName(query.target)
    );
    ensure!(!query.active, INVALID_OPERATION, "query {} is active", name);
    let is_pending = match query.get_pending_query() {
        Some(pending) if allows_pending => ctx.pipe.begin_render_condition(pending, inverted),
        _ => false,
    };
    ctx.query.condition = Some(if is_pending {
        Condition::Pending { wait }
    } else {
        let result = query.get_result(&mut *ctx.pipe, wait)?;
        Condition::from_result(result.is_none_or(|result| (result != 0) != inverted))
    });
    Ok(())
}

pub fn end_conditional_render(ctx: &mut Context) -> GlResult {
    ensure!(
        ctx.query.condition.is_some(),
        INVALID_OPERATION,
        "conditional rendering is not active"
    );
    ctx.query.condition = None;
    ctx.pipe.end_render_condition();
    Ok(())
}
