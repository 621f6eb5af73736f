//! Checks a draw's primitive mode against the masks that the draw validity atom computed.

use vitriol_ir::{BuiltIn, Storage};

use crate::context::draw::primitive::{self, mode_bit};
use crate::context::{Context, transform_feedback};
use crate::core::gl::{self, GLenum};
use crate::core::{GlError, GlResult};
use crate::objects::Shared;

/// Returns true if a stage reads `gl_PrimitiveID` or `gl_PrimitiveIDIn`. `Dirty::DRAW_VALIDITY`
/// must be clear.
#[inline]
pub(crate) fn reads_primitive_id(ctx: &mut Context, shared: &Shared) -> bool {
    *ctx.draw.reads_primitive_id.get_or_insert_with(|| {
        let executable = ctx.program.get_executable(&shared.program);
        let mut stages = executable
            .into_iter()
            .flat_map(|executable| executable.stages.iter().flatten());
        stages.any(|code| {
            code.module
                .find_built_in(BuiltIn::PrimitiveId, Storage::Input)
                .is_some()
        })
    })
}

/// Checks that the API defines `mode`.
#[inline]
pub(crate) fn validate_mode_enum(ctx: &Context, mode: GLenum) -> GlResult {
    ensure!(
        ctx.draw.api_modes & mode_bit(mode) != 0,
        INVALID_ENUM,
        "invalid mode {}",
        gl::EnumName(mode)
    );
    Ok(())
}

/// Checks the mask `modes` against the state as of the last `update_validity`.
#[inline]
pub(crate) fn validate_modes(ctx: &Context, modes: u32) -> GlResult {
    let invalid_modes = modes & !ctx.draw.valid_modes;
    if invalid_modes == 0 {
        Ok(())
    } else {
        Err(invalid_mode_error(ctx, invalid_modes.trailing_zeros()))
    }
}

/// Returns the error that explains why `mode` cannot be drawn in the current state.
#[cold]
#[inline(never)]
fn invalid_mode_error(ctx: &Context, mode: GLenum) -> GlError {
    let name = primitive::get_mode_name(mode);
    if ctx.draw.program_modes & mode_bit(mode) == 0 {
        return error!(
            INVALID_OPERATION,
            "mode {} is incompatible with the active shader stages", name
        );
    }
    match transform_feedback::captured_mode(ctx) {
        _ if !ctx.draw.is_multiview_compatible => error!(
            INVALID_OPERATION,
            "the program or transform feedback is incompatible with a view count of {}",
            ctx.framebuffer.draw_info.views.max(1)
        ),
        Some(captured) => error!(
            INVALID_OPERATION,
            "primitives from mode {} do not match transform feedback mode {}",
            name,
            primitive::get_mode_name(captured)
        ),
        None => error!(
            INVALID_OPERATION,
            "mode {} is not supported by this context", name
        ),
    }
}
