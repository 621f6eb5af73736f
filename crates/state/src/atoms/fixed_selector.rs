//! `Dirty::FIXED_SELECTOR`: switches between recently used generated stages, without building their keys.

use vitriol_ir::{AssemblyStage, MAX_TEXTURE_COORDS};
use vitriol_legacy::{TextureTarget, TextureUse};

use crate::atoms::fixed_program;
use crate::context::Context;
use crate::context::fixed_function::arb_program;
use crate::context::fixed_function::shadow_fallback::ShadowUnits;
use crate::context::fixed_function::stages::{SampledTexture, StageSelector};
use crate::context::fixed_function::texenv;
use crate::context::texture::sampling;
use crate::core::gl::{self, GLenum};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;

impl ShadowUnits {
    /// Returns the units of the enabled assembly fragment program, for the currently bound
    /// textures.
    #[inline]
    pub(in crate::atoms) fn from_current_state(ctx: &Context, shared: &Shared) -> Self {
        let mut units = Self::default();
        let Ok(Some((program, _))) =
            arb_program::get_enabled_program(ctx, shared, AssemblyStage::Fragment)
        else {
            return units;
        };
        for (&unit, lookup) in program.textures.iter().filter(|(_, lookup)| lookup.shadow) {
            let unit = usize::from(unit);
            let sampled = sampling::get_fixed_function_format(
                ctx,
                shared,
                unit,
                get_target_enum(lookup.target),
            );
            units.sampled_mask |= Self::get_bit(unit);
            if sampled.is_some_and(|(_, compares_depth)| !compares_depth) {
                units.fallback_mask |= Self::get_bit(unit);
            }
        }
        units
    }
}

/// The texture targets that can be enabled, indexed by their bit in a unit's mask. The highest bit
/// takes precedence.
const TARGETS: [(GLenum, TextureTarget); 5] = [
    (gl::TEXTURE_1D, TextureTarget::D1),
    (gl::TEXTURE_2D, TextureTarget::D2),
    (gl::TEXTURE_RECTANGLE, TextureTarget::Rectangle),
    (gl::TEXTURE_3D, TextureTarget::D3),
    (gl::TEXTURE_CUBE_MAP, TextureTarget::Cube),
];

fn get_target_enum(target: TextureTarget) -> GLenum {
    TARGETS
        .iter()
        .find(|entry| entry.1 == target)
        .map_or(gl::NONE, |entry| entry.0)
}

/// Returns `None` unless a target of `unit` is enabled and its texture is complete.
#[inline]
pub(crate) fn get_sampled_texture(ctx: &Context, shared: &Shared, unit: usize) -> SampledTexture {
    let (target_enum, target) = TARGETS[ctx.fixed.enabled_targets[unit].checked_ilog2()? as usize];
    let (base_format, shadow) =
        sampling::get_fixed_function_format(ctx, shared, unit, target_enum)?;
    Some((
        TextureUse {
            target,
            shadow: shadow && target != TextureTarget::Cube,
        },
        base_format,
    ))
}

/// Must cover all state that sets this dirty bit.
#[inline(always)]
pub(crate) fn build_selector(ctx: &Context, shared: &Shared) -> StageSelector {
    let fixed = &ctx.fixed;
    let lighting = &fixed.lighting;
    let append_flag = |bits: u32, flag: bool| bits << 1 | u32::from(flag);
    let flags = [
        lighting.enabled,
        lighting.color_material,
        fixed.normalize,
        fixed.rescale_normal,
        fixed.fog.enabled,
    ];
    let mut enables = 0;
    if lighting.enabled {
        let lights = fixed.lights.iter().map(|light| light.enabled);
        enables = lights.fold(0, append_flag);
    }
    let mut units = 0;
    for unit in (0..MAX_TEXTURE_COORDS).filter(|&unit| fixed.enabled_targets[unit] != 0) {
        let Some((texture, base_format)) = get_sampled_texture(ctx, shared, unit) else {
            continue;
        };
        let mode = texenv::MODES
            .iter()
            .position(|&mode| mode == fixed.units[unit].mode);
        // Base formats differ in their low byte, which is never zero.
        let bits = u32::from(base_format as u8)
            | (texture.target as u32) << 8
            | u32::from(texture.shadow) << 12
            | (mode.unwrap_or(0) as u32) << 13;
        units |= u128::from(bits) << (16 * unit);
    }
    StageSelector {
        enables: flags.into_iter().fold(enables, append_flag),
        units,
    }
}

pub(crate) fn update_selector(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    if ShadowUnits::from_current_state(ctx, shared) != ctx.fixed.stages.shadow_units {
        ctx.dirty |= Dirty::FIXED_PROGRAM;
    }
    if ctx.dirty.contains(Dirty::FIXED_PROGRAM) {
        return Ok(());
    }
    let selector = build_selector(ctx, shared);
    if selector == ctx.fixed.stages.selector {
        return Ok(());
    }
    // A full shader cache releases its shaders.
    let is_alive = |handle| shared.program.linked.get(handle).is_some();
    let mut recent = ctx.fixed.stages.recent.iter();
    match recent.find(|stages| stages.selector == selector) {
        Some(&stages) if is_alive(stages.vertex) && is_alive(stages.fragment) => {
            fixed_program::use_stages(ctx, stages);
            Ok(())
        }
        _ => fixed_program::select_stages(ctx, shared, selector),
    }
}
