//! The commands of sampler objects, and the sampler parameters that textures also have.

use vitriol_pipe::Color;

use crate::api::get::value::{FromScalar, Scalar, Value};
use crate::api::texture::binding::{bind_multiple, validate_unit_index};
use crate::context::{Context, texture};
use crate::core::gl::{self, EnumName, GLenum, GLsizei, GLuint};
use crate::core::{Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::sampler::{Sampler, SamplerState};

/// The `param` or `params` argument of `glTexParameter*` and `glSamplerParameter*`.
#[derive(Clone, Copy, Debug)]
pub struct ParameterValue {
    values: [f64; 4],
    /// The values converted to a border color, or `None` for the scalar commands.
    color: Option<Color>,
}

impl ParameterValue {
    /// Returns the number of values that the vector commands read for `pname`.
    pub fn value_count(pname: GLenum) -> usize {
        if matches!(pname, gl::TEXTURE_BORDER_COLOR | gl::TEXTURE_SWIZZLE_RGBA) {
            4
        } else {
            1
        }
    }

    pub fn from_scalar(value: impl Into<f64>) -> Self {
        Self {
            values: [value.into(); 4],
            color: None,
        }
    }

    fn from_vector<T: Copy + Default + Into<f64>>(
        components: &[T],
        channel: impl Fn(T) -> u32,
    ) -> Self {
        let components: [T; 4] =
            std::array::from_fn(|index| components.get(index).copied().unwrap_or_default());
        Self {
            values: components.map(Into::into),
            color: Some(Color(components.map(channel))),
        }
    }

    pub fn from_floats(values: &[f32]) -> Self {
        Self::from_vector(values, f32::to_bits)
    }

    pub fn from_normalized(values: &[i32]) -> Self {
        Self::from_vector(values, |value| (value as f32 / i32::MAX as f32).to_bits())
    }

    pub fn from_signed(values: &[i32]) -> Self {
        Self::from_vector(values, i32::cast_unsigned)
    }

    pub fn from_unsigned(values: &[u32]) -> Self {
        Self::from_vector(values, |value| value)
    }

    pub(crate) fn to_float(self) -> f32 {
        self.values[0] as f32
    }

    pub(crate) fn to_integers(self) -> [i32; 4] {
        self.values
            .map(|value| i32::from_scalar(Scalar::Float(value)))
    }

    pub(crate) fn is_vector(&self) -> bool {
        self.color.is_some()
    }

    /// Returns the value as an enum. Generates an error for `pname` if `is_allowed` rejects it.
    pub(crate) fn to_enum(
        self,
        pname: GLenum,
        is_allowed: impl Fn(GLenum) -> bool,
    ) -> GlResult<GLenum> {
        let value = self.to_integers()[0] as GLenum;
        ensure!(
            is_allowed(value),
            INVALID_ENUM,
            "invalid param {} for {}",
            EnumName(value),
            EnumName(pname)
        );
        Ok(value)
    }
}

/// Returns true if `pname` is sampler state that the context supports.
pub(crate) fn is_sampler_parameter(ctx: &Context, pname: GLenum) -> bool {
    ctx.has_any(match pname {
        gl::TEXTURE_MIN_FILTER | gl::TEXTURE_MAG_FILTER => features![GL ES],
        gl::TEXTURE_WRAP_S | gl::TEXTURE_WRAP_T | gl::TEXTURE_WRAP_R => features![GL ES],
        gl::TEXTURE_COMPARE_MODE
        | gl::TEXTURE_COMPARE_FUNC
        | gl::TEXTURE_MIN_LOD
        | gl::TEXTURE_MAX_LOD => {
            features![GL ES30]
        }
        gl::TEXTURE_LOD_BIAS => features![GL],
        gl::TEXTURE_BORDER_COLOR => features![GL OES_texture_border_clamp],
        gl::TEXTURE_MAX_ANISOTROPY => features![EXT_texture_filter_anisotropic],
        gl::TEXTURE_SRGB_DECODE_EXT => features![EXT_texture_sRGB_decode],
        gl::TEXTURE_REDUCTION_MODE_ARB => features![ARB_texture_filter_minmax],
        gl::TEXTURE_CUBE_MAP_SEAMLESS => features![ARB_seamless_cubemap_per_texture],
        _ => features![],
    })
}

fn is_wrap_mode(ctx: &Context, mode: GLenum) -> bool {
    ctx.has_any(match mode {
        gl::REPEAT | gl::MIRRORED_REPEAT | gl::CLAMP_TO_EDGE => features![GL ES],
        gl::CLAMP_TO_BORDER => features![GL OES_texture_border_clamp],
        gl::CLAMP => &[Feature::COMPAT],
        gl::MIRROR_CLAMP_TO_EDGE => {
            features![ARB_texture_mirror_clamp_to_edge EXT_texture_mirror_clamp_to_edge]
        }
        _ => features![],
    })
}

impl SamplerState {
    pub(in crate::api) fn set_parameter(
        &mut self,
        ctx: &Context,
        pname: GLenum,
        argument: &ParameterValue,
    ) -> GlResult {
        ensure!(
            is_sampler_parameter(ctx, pname),
            INVALID_ENUM,
            "invalid pname {}",
            EnumName(pname)
        );
        let is_base_filter = |filter| matches!(filter, gl::NEAREST | gl::LINEAR);
        let is_mipmap_filter =
            |filter| (gl::NEAREST_MIPMAP_NEAREST..=gl::LINEAR_MIPMAP_LINEAR).contains(&filter);
        let wrap = || argument.to_enum(pname, |mode| is_wrap_mode(ctx, mode));
        match pname {
            gl::TEXTURE_MIN_FILTER => {
                self.min_filter = argument.to_enum(pname, |filter| {
                    is_base_filter(filter) || is_mipmap_filter(filter)
                })?
            }
            gl::TEXTURE_MAG_FILTER => self.mag_filter = argument.to_enum(pname, is_base_filter)?,
            gl::TEXTURE_WRAP_S => self.wrap[0] = wrap()?,
            gl::TEXTURE_WRAP_T => self.wrap[1] = wrap()?,
            gl::TEXTURE_WRAP_R => self.wrap[2] = wrap()?,
            gl::TEXTURE_COMPARE_MODE => {
                self.compare_mode = argument.to_enum(pname, |mode| {
                    matches!(mode, gl::NONE | gl::COMPARE_REF_TO_TEXTURE)
                })?
            }
            gl::TEXTURE_COMPARE_FUNC => {
                self.compare_function = argument.to_enum(pname, |function| {
                    (gl::NEVER..=gl::ALWAYS).contains(&function)
                })?
            }
            gl::TEXTURE_SRGB_DECODE_EXT => {
                self.srgb_decode = argument.to_enum(pname, |mode| {
                    matches!(mode, gl::DECODE_EXT | gl::SKIP_DECODE_EXT)
                })?
            }
            gl::TEXTURE_REDUCTION_MODE_ARB => {
                self.reduction = argument.to_enum(pname, |mode| {
                    matches!(mode, gl::WEIGHTED_AVERAGE_ARB | gl::MIN | gl::MAX)
                })?
            }
            gl::TEXTURE_CUBE_MAP_SEAMLESS => {
                self.seamless_cube = argument.to_enum(pname, |flag| flag <= 1)? != 0
            }
            gl::TEXTURE_MIN_LOD => self.min_lod = argument.to_float(),
            gl::TEXTURE_MAX_LOD => self.max_lod = argument.to_float(),
            gl::TEXTURE_LOD_BIAS => self.lod_bias = argument.to_float(),
            gl::TEXTURE_MAX_ANISOTROPY => {
                ensure!(
                    argument.to_float() >= 1.0,
                    INVALID_VALUE,
                    "GL_TEXTURE_MAX_ANISOTROPY {} is less than 1",
                    argument.to_float()
                );
                self.max_anisotropy = argument.to_float().min(ctx.limits.device.anisotropy);
            }
            _ => {
                self.border = argument.color.ok_or(error!(
                    INVALID_ENUM,
                    "pname GL_TEXTURE_BORDER_COLOR requires a vector command"
                ))?
            }
        }
        Ok(())
    }

    /// If `is_integer` is true, the border color is returned as unconverted integers.
    pub(in crate::api) fn get_parameter(
        &self,
        ctx: &Context,
        pname: GLenum,
        is_integer: bool,
    ) -> GlResult<Value> {
        ensure!(
            is_sampler_parameter(ctx, pname),
            INVALID_ENUM,
            "invalid pname {}",
            EnumName(pname)
        );
        Ok(match pname {
            gl::TEXTURE_MIN_FILTER => self.min_filter.into(),
            gl::TEXTURE_MAG_FILTER => self.mag_filter.into(),
            gl::TEXTURE_WRAP_S => self.wrap[0].into(),
            gl::TEXTURE_WRAP_T => self.wrap[1].into(),
            gl::TEXTURE_WRAP_R => self.wrap[2].into(),
            gl::TEXTURE_COMPARE_MODE => self.compare_mode.into(),
            gl::TEXTURE_COMPARE_FUNC => self.compare_function.into(),
            gl::TEXTURE_SRGB_DECODE_EXT => self.srgb_decode.into(),
            gl::TEXTURE_REDUCTION_MODE_ARB => self.reduction.into(),
            gl::TEXTURE_CUBE_MAP_SEAMLESS => self.seamless_cube.into(),
            gl::TEXTURE_MIN_LOD => self.min_lod.into(),
            gl::TEXTURE_MAX_LOD => self.max_lod.into(),
            gl::TEXTURE_LOD_BIAS => self.lod_bias.into(),
            gl::TEXTURE_MAX_ANISOTROPY => self.max_anisotropy.into(),
            _ if is_integer => self.border.0.map(Scalar::Bits).into(),
            _ => Value::normalized(self.border.0.map(f32::from_bits)),
        })
    }
}

fn next_sampler_version(shared: &mut Shared) -> u64 {
    shared.texture.last_sampler_version += 1;
    shared.texture.last_sampler_version
}

fn lookup_sampler_object(shared: &Shared, name: GLuint) -> GlResult<Handle<Sampler>> {
    shared.texture.samplers.lookup(name).ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "{} is not the name of a sampler object", name
        )
    })
}

/// Also implements `glGenSamplers`, because generated sampler names behave as objects.
pub fn create_samplers(shared: &mut Shared, count: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(count);
    names.fill_with(|| {
        let sampler = Sampler {
            state: SamplerState::default(),
            version: next_sampler_version(shared),
            has_handle: false,
        };
        shared.texture.samplers.create_named(sampler).0
    });
    Ok(())
}

pub fn delete_samplers(
    ctx: &mut Context,
    shared: &mut Shared,
    count: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(count);
    for &name in names {
        let Some(handle) = shared.texture.samplers.remove_name(name) else {
            continue;
        };

        let samplers = &mut shared.texture.samplers;
        for unit in ctx
            .texture
            .units
            .iter_mut()
            .filter(|unit| unit.sampler == Some(handle))
        {
            samplers.rebind(&mut unit.sampler, None);
            ctx.dirty |= ctx.texture.dependent_state;
        }
        samplers.release(handle);
    }
    Ok(())
}

#[inline]
pub fn bind_sampler(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: GLuint,
    name: GLuint,
) -> GlResult {
    let index = validate_unit_index(ctx, unit)?;
    let unit = &mut ctx.texture.units[index];
    let sampler = if name == 0 {
        None
    } else {
        Some(lookup_sampler_object(shared, name)?)
    };
    if unit.sampler != sampler {
        shared.texture.samplers.rebind(&mut unit.sampler, sampler);
        texture::mark_unit_dirty(ctx, index);
    }
    Ok(())
}

pub fn bind_samplers(
    ctx: &mut Context,
    shared: &mut Shared,
    first: GLuint,
    count: GLsizei,
    names: &[GLuint],
) -> GlResult {
    bind_multiple(
        first,
        count,
        ctx.texture.units.len(),
        names,
        |unit, name| bind_sampler(ctx, shared, unit, name),
    )
}

pub fn set_sampler_parameter(
    ctx: &mut Context,
    shared: &mut Shared,
    sampler: GLuint,
    pname: GLenum,
    argument: ParameterValue,
) -> GlResult {
    let handle = lookup_sampler_object(shared, sampler)?;
    ensure!(
        !shared.texture.samplers[handle].has_handle,
        INVALID_OPERATION,
        "sampler {} is immutable because a bindless handle refers to it",
        sampler
    );
    let mut state = shared.texture.samplers[handle].state;
    state.set_parameter(ctx, pname, &argument)?;
    if state != shared.texture.samplers[handle].state {
        shared.texture.samplers[handle] = Sampler {
            state,
            version: next_sampler_version(shared),
            has_handle: false,
        };
        ctx.mark_shared_dirty(shared, ctx.texture.dependent_state);
    }
    Ok(())
}

pub fn get_sampler_parameter(
    ctx: &Context,
    shared: &Shared,
    sampler: GLuint,
    pname: GLenum,
    is_integer: bool,
) -> GlResult<Value> {
    shared.texture.samplers[lookup_sampler_object(shared, sampler)?]
        .state
        .get_parameter(ctx, pname, is_integer)
}
