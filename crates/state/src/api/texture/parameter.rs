//! `glTexParameter*` and `glGetTexParameter*`.

use vitriol_format::Swizzle;

use crate::api::external::TILINGS;
use crate::api::get::value::Value;
use crate::api::raster::tables;
use crate::api::texture::reference::{TargetKind, TextureRef};
use crate::api::texture::sampler::{ParameterValue, is_sampler_parameter};
use crate::api::texture::sparse;
use crate::context::Context;
use crate::context::texture::on_parameters_changed;
use crate::core::gl::{self, EnumName, GLenum};
use crate::core::{Dirty, Feature, GlResult};
use crate::objects::Shared;
use crate::objects::texture::TextureParameters;
use crate::objects::texture::target::Target;

/// Indexed by [`Swizzle`].
const SWIZZLES: [(GLenum, Swizzle); 6] = [
    (gl::RED, Swizzle::R),
    (gl::GREEN, Swizzle::G),
    (gl::BLUE, Swizzle::B),
    (gl::ALPHA, Swizzle::A),
    (gl::ZERO, Swizzle::Zero),
    (gl::ONE, Swizzle::One),
];

fn parse_swizzle(value: i32) -> GlResult<Swizzle> {
    let found = SWIZZLES
        .into_iter()
        .find(|(name, _)| *name == value as GLenum);
    found.map(|(_, swizzle)| swizzle).ok_or_else(|| {
        error!(
            INVALID_ENUM,
            "invalid swizzle value {}",
            EnumName(value as GLenum)
        )
    })
}

/// Validates that the context supports `pname` as a texture parameter that is not sampler state.
fn validate_pname(ctx: &Context, pname: GLenum) -> GlResult {
    let exists = ctx.has_any(match pname {
        gl::TEXTURE_BASE_LEVEL
        | gl::TEXTURE_MAX_LEVEL
        | gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A => {
            features![GL ES30]
        }
        gl::TEXTURE_SWIZZLE_RGBA => features![GL],
        gl::DEPTH_TEXTURE_MODE
        | gl::GENERATE_MIPMAP
        | gl::TEXTURE_PRIORITY
        | gl::TEXTURE_RESIDENT => features![COMPAT],
        gl::DEPTH_STENCIL_TEXTURE_MODE => features![ARB_stencil_texturing ES31],
        gl::TEXTURE_IMMUTABLE_FORMAT => features![ARB_texture_storage EXT_texture_storage],
        gl::TEXTURE_IMMUTABLE_LEVELS => features![ARB_texture_view ES30],
        gl::TEXTURE_VIEW_MIN_LEVEL..=gl::TEXTURE_VIEW_NUM_LAYERS => {
            features![ARB_texture_view OES_texture_view]
        }
        gl::IMAGE_FORMAT_COMPATIBILITY_TYPE => features![ARB_shader_image_load_store ES31],
        gl::TEXTURE_SPARSE_ARB | gl::VIRTUAL_PAGE_SIZE_INDEX_ARB | gl::NUM_SPARSE_LEVELS_ARB => {
            features![ARB_sparse_texture]
        }
        gl::TEXTURE_TILING_EXT => features![EXT_memory_object],
        gl::TEXTURE_TARGET => features![ARB_direct_state_access],
        gl::REQUIRED_TEXTURE_IMAGE_UNITS_OES => features![OES_EGL_image_external],
        _ => features![],
    });
    ensure!(exists, INVALID_ENUM, "invalid pname {}", EnumName(pname));
    Ok(())
}

impl TextureParameters {
    fn set_parameter(
        &mut self,
        ctx: &Context,
        target: Target,
        pname: GLenum,
        argument: &ParameterValue,
    ) -> GlResult {
        validate_pname(ctx, pname)?;
        let integers = argument.to_integers();
        let non_negative_value = || {
            u32::try_from(integers[0]).map_err(|_| {
                error!(
                    INVALID_VALUE,
                    "param {} for {} is negative",
                    integers[0],
                    EnumName(pname)
                )
            })
        };
        match pname {
            gl::TEXTURE_BASE_LEVEL => {
                ensure!(
                    target.has_mipmaps() || non_negative_value()? == 0,
                    INVALID_OPERATION,
                    "GL_TEXTURE_BASE_LEVEL {} is not 0 for target {}",
                    integers[0],
                    EnumName(target.name())
                );
                self.base_level = non_negative_value()?;
            }
            gl::TEXTURE_MAX_LEVEL => self.max_level = non_negative_value()?,
            gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A => {
                self.swizzle[(pname - gl::TEXTURE_SWIZZLE_R) as usize] = parse_swizzle(integers[0])?
            }
            gl::TEXTURE_SWIZZLE_RGBA if argument.is_vector() => {
                for (slot, value) in self.swizzle.iter_mut().zip(integers) {
                    *slot = parse_swizzle(value)?;
                }
            }
            gl::DEPTH_TEXTURE_MODE => {
                self.depth_mode = argument.to_enum(pname, |mode| {
                    matches!(mode, gl::RED | gl::LUMINANCE | gl::INTENSITY | gl::ALPHA)
                })?
            }
            gl::DEPTH_STENCIL_TEXTURE_MODE => {
                self.depth_stencil_mode = argument.to_enum(pname, |mode| {
                    matches!(mode, gl::DEPTH_COMPONENT | gl::STENCIL_INDEX)
                })?
            }
            gl::GENERATE_MIPMAP => self.generate_mipmap = argument.to_float() != 0.0,
            gl::TEXTURE_PRIORITY => self.priority = argument.to_float().clamp(0.0, 1.0),
            gl::TEXTURE_TILING_EXT => {
                let found = TILINGS
                    .into_iter()
                    .find(|(name, _)| *name == integers[0] as GLenum);
                self.tiling = found
                    .ok_or_else(|| {
                        error!(
                            INVALID_ENUM,
                            "invalid param {} for GL_TEXTURE_TILING_EXT",
                            EnumName(integers[0] as GLenum)
                        )
                    })?
                    .1;
            }
            gl::TEXTURE_SPARSE_ARB => {
                self.sparse = argument.to_float() != 0.0;
                ensure!(
                    !self.sparse || sparse::is_sparse_target(ctx, target),
                    INVALID_VALUE,
                    "textures of target {} cannot be sparse",
                    EnumName(target.name())
                );
            }
            gl::VIRTUAL_PAGE_SIZE_INDEX_ARB => self.page_size_index = non_negative_value()?,
            _ => fail!(
                INVALID_ENUM,
                "pname {} is read-only or requires a vector command",
                EnumName(pname)
            ),
        }
        Ok(())
    }

    fn set_sampler_parameter(
        &mut self,
        ctx: &Context,
        target: Target,
        pname: GLenum,
        argument: &ParameterValue,
    ) -> GlResult {
        self.sampler.set_parameter(ctx, pname, argument)?;
        let allows_wrap = |mode: &GLenum| match target {
            Target::Rectangle => {
                matches!(*mode, gl::CLAMP | gl::CLAMP_TO_EDGE | gl::CLAMP_TO_BORDER)
            }
            _ => *mode == gl::CLAMP_TO_EDGE,
        };
        let is_allowed = target.has_mipmaps()
            || !self.sampler.uses_mipmaps() && self.sampler.wrap.iter().all(allows_wrap);
        ensure!(
            is_allowed,
            INVALID_ENUM,
            "invalid param {} for {} with target {}",
            EnumName(argument.to_integers()[0] as GLenum),
            EnumName(pname),
            EnumName(target.name())
        );
        Ok(())
    }
}

pub fn tex_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    pname: GLenum,
    argument: ParameterValue,
) -> GlResult {
    let selected = which.select_texture(ctx, shared, TargetKind::Object, |target| {
        target != Target::Buffer
    })?;
    let texture = &mut shared.texture.textures[selected.handle];
    texture.validate_no_handles()?;
    let mut parameters = *texture.parameters;
    if !is_sampler_parameter(ctx, pname) {
        parameters.set_parameter(ctx, selected.target, pname, &argument)?;
        let affects_storage = matches!(
            pname,
            gl::TEXTURE_TILING_EXT | gl::TEXTURE_SPARSE_ARB | gl::VIRTUAL_PAGE_SIZE_INDEX_ARB
        );
        ensure!(
            !affects_storage || !texture.is_immutable(),
            INVALID_OPERATION,
            "pname {} cannot be set on a texture with immutable storage",
            EnumName(pname)
        );
    } else if !selected.target.is_multisample() {
        parameters.set_sampler_parameter(ctx, selected.target, pname, &argument)?;
    } else if matches!(which, TextureRef::Named(_)) {
        fail!(
            INVALID_OPERATION,
            "pname {} is sampler state, which multisample target {} lacks",
            EnumName(pname),
            EnumName(selected.target.name())
        );
    } else {
        fail!(
            INVALID_ENUM,
            "pname {} is sampler state, which multisample target {} lacks",
            EnumName(pname),
            EnumName(selected.target.name())
        );
    }
    if let Some(last) = texture.view.levels.checked_sub(1) {
        match pname {
            gl::TEXTURE_BASE_LEVEL => parameters.base_level = parameters.base_level.min(last),
            gl::TEXTURE_MAX_LEVEL => {
                parameters.max_level = parameters.max_level.max(parameters.base_level).min(last)
            }
            _ => {}
        }
    }
    if *texture.parameters != parameters {
        *texture.parameters = parameters;
        // Framebuffer attachment completeness depends on the base and maximum levels.
        if matches!(pname, gl::TEXTURE_BASE_LEVEL | gl::TEXTURE_MAX_LEVEL) {
            ctx.mark_shared_dirty(shared, Dirty::FRAMEBUFFER);
        }
        on_parameters_changed(ctx, shared, selected.handle);
    }
    Ok(())
}

/// `is_integer` is true for `glGetTexParameterI*`, which returns the border color as unconverted integers.
pub fn get_tex_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    pname: GLenum,
    is_integer: bool,
) -> GlResult<Value> {
    let selected = which.select_texture(ctx, shared, TargetKind::Object, |target| {
        target != Target::Buffer
    })?;
    let texture = &shared.texture.textures[selected.handle];
    let parameters = &texture.parameters;
    if pname == gl::TEXTURE_BORDER_COLOR && !is_integer && ctx.has(Feature::COMPAT) {
        return Ok(tables::query_clamped_color(
            parameters.sampler.border.0.map(f32::from_bits),
            ctx,
            shared,
        ));
    }
    if is_sampler_parameter(ctx, pname) {
        return parameters.sampler.get_parameter(ctx, pname, is_integer);
    }
    validate_pname(ctx, pname)?;
    let swizzles = parameters
        .swizzle
        .map(|swizzle| SWIZZLES[swizzle as usize].0);
    Ok(match pname {
        gl::TEXTURE_BASE_LEVEL => parameters.base_level.into(),
        gl::TEXTURE_MAX_LEVEL => parameters.max_level.into(),
        gl::TEXTURE_SWIZZLE_R..=gl::TEXTURE_SWIZZLE_A => {
            swizzles[(pname - gl::TEXTURE_SWIZZLE_R) as usize].into()
        }
        gl::TEXTURE_SWIZZLE_RGBA => swizzles.into(),
        gl::DEPTH_TEXTURE_MODE => parameters.depth_mode.into(),
        gl::DEPTH_STENCIL_TEXTURE_MODE => parameters.depth_stencil_mode.into(),
        gl::GENERATE_MIPMAP => parameters.generate_mipmap.into(),
        gl::TEXTURE_PRIORITY => Value::normalized([parameters.priority]),
        gl::TEXTURE_IMMUTABLE_FORMAT => texture.is_immutable().into(),
        gl::TEXTURE_IMMUTABLE_LEVELS => texture.immutable_levels.into(),
        gl::TEXTURE_VIEW_MIN_LEVEL => texture.view.first_level.into(),
        gl::TEXTURE_VIEW_NUM_LEVELS => texture.view.levels.into(),
        gl::TEXTURE_VIEW_MIN_LAYER => texture.view.first_layer.into(),
        gl::TEXTURE_VIEW_NUM_LAYERS => texture.view.layers.into(),
        gl::IMAGE_FORMAT_COMPATIBILITY_TYPE => gl::IMAGE_FORMAT_COMPATIBILITY_BY_SIZE.into(),
        gl::TEXTURE_TILING_EXT => TILINGS[parameters.tiling as usize].0.into(),
        gl::TEXTURE_SPARSE_ARB => parameters.sparse.into(),
        gl::VIRTUAL_PAGE_SIZE_INDEX_ARB => parameters.page_size_index.into(),
        gl::NUM_SPARSE_LEVELS_ARB => texture.sparse_levels().into(),
        gl::TEXTURE_TARGET => texture.target.name().into(),
        // GL_TEXTURE_RESIDENT is always true, and GL_REQUIRED_TEXTURE_IMAGE_UNITS_OES is always 1.
        _ => 1.into(),
    })
}
