//! Passes a validated draw to `pipe`, or to the emulation that replaces it.

use vitriol_pipe::{self as pipe, DrawRange};

use crate::context::{Context, select_feedback};
use crate::core::GlResult;
use crate::draw::{capture, unfilled};
use crate::objects::Shared;

/// Submits a non-indirect draw. All state must be bound.
#[inline(always)]
pub(crate) fn submit_draw(
    ctx: &mut Context,
    shared: &mut Shared,
    draw: &pipe::Draw,
    ranges: &[DrawRange],
) -> GlResult {
    if select_feedback::is_active(ctx) {
        return capture::capture_draw(ctx, shared, draw, ranges, &[], None);
    }
    if ctx.fixed.polygon_mode_emulation.faces_differ {
        return unfilled::draw_with_mode_per_face(ctx, shared, draw, ranges);
    }
    ctx.pipe.draw(draw, ranges);
    Ok(())
}
