//! `Dirty::BLEND`: blending, logic operations and color write masks.

use vitriol_pipe::{
    self as pipe, BlendEquation, BlendFactor, ColorMask, MAX_COLOR_ATTACHMENTS, Swizzle,
    TargetBlend,
};

use crate::context::Context;
use crate::context::framebuffer::get_storage_color_mask;
use crate::context::raster::enums::advanced_name;
use crate::core::{GlResult, gl};
use crate::objects::Shared;
use crate::objects::framebuffer::completeness::ColorTarget;

pub(crate) fn is_dual_source(factor: BlendFactor) -> bool {
    factor as u8 >= BlendFactor::Src1Color as u8
}

/// Adapts the blend state to an emulated format, so that the result matches the format that the
/// application requested. `swizzle` maps the stored channels to GL's.
fn adapt_to_emulated_format(mut target: TargetBlend, swizzle: [Swizzle; 4]) -> TargetBlend {
    use BlendFactor::*;
    let rewrite = |equation: BlendEquation, factor: fn(BlendFactor) -> BlendFactor| BlendEquation {
        source: factor(equation.source),
        destination: factor(equation.destination),
        ..equation
    };
    target.write_mask = get_storage_color_mask(target.write_mask, swizzle);
    target.color = match swizzle {
        [.., Swizzle::One] => rewrite(target.color, |factor| match factor {
            DstAlpha => One,
            OneMinusDstAlpha | SrcAlphaSaturate => Zero,
            other => other,
        }),
        // Intensity formats store both color and alpha in red.
        [Swizzle::R, .., Swizzle::R] => rewrite(target.color, |factor| match factor {
            DstAlpha => DstColor,
            OneMinusDstAlpha => OneMinusDstColor,
            other => other,
        }),
        // Alpha formats store alpha in red.
        [.., Swizzle::R] => rewrite(target.alpha, |factor| match factor {
            DstAlpha => DstColor,
            OneMinusDstAlpha => OneMinusDstColor,
            SrcAlpha => SrcColor,
            OneMinusSrcAlpha => OneMinusSrcColor,
            ConstantColor => ConstantAlpha,
            OneMinusConstantColor => OneMinusConstantAlpha,
            SrcAlphaSaturate => One,
            other => other,
        }),
        _ => target.color,
    };
    target
}

/// Returns the color write mask of each attachment of the `pipe` framebuffer.
pub(crate) fn get_attachment_write_masks(ctx: &Context) -> [ColorMask; MAX_COLOR_ATTACHMENTS] {
    let mask = |attachment: ColorTarget| {
        get_storage_color_mask(
            ctx.raster.color.targets[attachment.draw_buffer].write_mask,
            attachment.swizzle,
        )
    };
    ctx.framebuffer
        .draw_info
        .colors
        .map(|attachment| attachment.map_or(ColorMask::all(), mask))
}

pub(crate) fn update_blend(ctx: &mut Context, _shared: &mut Shared) -> GlResult {
    let color = &ctx.raster.color;
    let info = &ctx.framebuffer.draw_info;
    let mut state = pipe::BlendState {
        logic: color.logic_enabled.then_some(color.logic),
        constant: color.constant,
        ..Default::default()
    };
    let has_multiple_draw_buffers = info.draw_buffers > 1;
    for (slot, attachment) in info.colors[..info.color_count].iter().enumerate() {
        let Some(attachment) = attachment else {
            continue;
        };
        let mut target = color.targets[attachment.draw_buffer];
        if target.enabled {
            let factors = [
                target.color.source,
                target.color.destination,
                target.alpha.source,
                target.alpha.destination,
            ];
            let dual_source = factors.into_iter().any(is_dual_source);
            ensure!(
                !(dual_source && has_multiple_draw_buffers),
                INVALID_OPERATION,
                "dual-source blending allows 1 draw buffer, but {} are active",
                info.draw_buffers
            );
            if let Some(advanced) = color.advanced[attachment.draw_buffer] {
                ensure!(
                    !has_multiple_draw_buffers,
                    INVALID_OPERATION,
                    "advanced blending allows 1 draw buffer, but {} are active",
                    info.draw_buffers
                );
                ensure!(
                    slot == 0,
                    INVALID_OPERATION,
                    "advanced blending needs color output 0, not {}",
                    slot
                );
                let declared = ctx.raster.program.advanced_blend_modes >> advanced as u32 & 1 != 0;
                ensure!(
                    declared,
                    INVALID_OPERATION,
                    "the fragment shader has no blend_support qualifier for equation {}",
                    gl::EnumName(advanced_name(advanced))
                );
                state.advanced = Some(advanced);
            }
        }
        target.enabled &= !attachment.integer && !color.logic_enabled;
        if !target.enabled {
            target = TargetBlend {
                write_mask: target.write_mask,
                ..Default::default()
            };
        }
        state.targets[slot] = match attachment.swizzle {
            Swizzle::IDENTITY => target,
            swizzle => adapt_to_emulated_format(target, swizzle),
        };
    }
    ctx.pipe.set_blend(&state);
    Ok(())
}

#[cfg(test)]
mod tests {
    use vitriol_pipe::BlendFactor::*;
    use vitriol_pipe::Swizzle as S;

    use super::*;

    #[test]
    fn emulated_formats_remap_blend_factors_and_write_mask() {
        let equation = |source, destination| BlendEquation {
            source,
            destination,
            ..Default::default()
        };
        let color = equation(DstAlpha, OneMinusDstAlpha);
        let alpha = equation(ConstantColor, DstAlpha);
        let target = TargetBlend {
            enabled: true,
            color,
            alpha,
            write_mask: ColorMask::A,
        };

        let rgb = adapt_to_emulated_format(target, [S::R, S::G, S::B, S::One]);
        assert_eq!(
            (rgb.color, rgb.write_mask),
            (equation(One, Zero), ColorMask::empty())
        );
        let alpha_in_red = adapt_to_emulated_format(target, [S::Zero, S::Zero, S::Zero, S::R]);
        assert_eq!(
            (alpha_in_red.color, alpha_in_red.write_mask),
            (equation(ConstantAlpha, DstColor), ColorMask::all())
        );
    }
}
