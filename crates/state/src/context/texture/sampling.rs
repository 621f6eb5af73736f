//! Creates and caches the view and sampler that a texture unit binds.

use vitriol_format::{Format, Numeric, Swizzle};
use vitriol_ir::ImageType;
use vitriol_pipe::{
    Aspect, CompareFunction, Filter, SamplerDesc, TextureDesc, ViewDesc, ViewUsage,
};

use crate::context::Context;
use crate::context::texture::allocation::consolidate_levels;
use crate::core::gl::{self, GLenum};
use crate::core::{Api, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::sampler::SamplerState;
use crate::objects::texture::Texture;
use crate::objects::texture::sampling::{
    Binding, BindingKey, CachedBinding, MAX_CACHED_VIEWS, SamplerClass, describe_sampled_view,
    describe_sampler,
};
use crate::objects::texture::target::Target;

/// The fallback textures that are sampled instead of an incomplete texture, indexed by target, sampler class
/// and `SamplerDesc::seamless_cube`, on which all elements of a sampler array must agree.
#[derive(Default)]
pub(crate) struct FallbackTextures(pub(crate) [[[Option<Binding>; 2]; 4]; Target::COUNT]);

/// Returns the binding for an incomplete texture: one opaque black texel, which fails every depth comparison.
fn get_fallback_binding(
    ctx: &mut Context,
    target: Target,
    class: SamplerClass,
) -> GlResult<Binding> {
    let seamless_cube = !target.is_cube() || ctx.texture.seamless_cube;
    if let Some(binding) = &ctx.texture.fallback_textures.0[target as usize][class as usize]
        [usize::from(seamless_cube)]
    {
        return Ok(binding.clone());
    }
    let (format, aspect) = match class {
        SamplerClass::Float => (Format::R8G8B8A8_UNORM, Aspect::Color),
        SamplerClass::Signed => (Format::R8G8B8A8_SINT, Aspect::Color),
        SamplerClass::Unsigned => (Format::R8G8B8A8_UINT, Aspect::Color),
        SamplerClass::Shadow => (Format::D16_UNORM, Aspect::Depth),
    };
    let counts = ctx.screen.get_format_support(format).sample_counts & !1;
    let samples = if target.is_multisample() && counts != 0 {
        1 << counts.trailing_zeros()
    } else {
        1
    };
    let kind = target.kind();
    let layers = if target.is_cube() { 6 } else { 1 };
    let texture = ctx.screen.create_texture(&TextureDesc {
        kind,
        layers,
        ..TextureDesc::new_2d(format, 1, 1, samples)
    })?;
    let swizzle = [Swizzle::R, Swizzle::R, Swizzle::R, Swizzle::One];
    let view = ViewDesc {
        kind,
        layers,
        swizzle,
        ..ViewDesc::single_layer(ViewUsage::Sampled(aspect), format, 0, 0)
    };
    let compare = (class == SamplerClass::Shadow).then_some(CompareFunction::Never);
    let sampler = SamplerDesc {
        compare,
        seamless_cube,
        ..SamplerDesc::default()
    };
    let binding = (
        ctx.screen.create_view(&texture, &view)?,
        ctx.screen.create_sampler(&sampler)?,
    );
    Ok(
        ctx.texture.fallback_textures.0[target as usize][class as usize]
            [usize::from(seamless_cube)]
        .insert(binding)
        .clone(),
    )
}

fn get_sampler_state<'a>(
    ctx: &Context,
    shared: &'a Shared,
    unit: usize,
    texture: &'a Texture,
) -> &'a SamplerState {
    ctx.texture.units[unit]
        .sampler
        .map_or(&texture.parameters.sampler, |handle| {
            &shared.texture.samplers[handle].state
        })
}

/// Converts the YUV image of the external texture that is bound to `unit`, if it has one.
#[cold]
pub(crate) fn convert_external_texture(ctx: &mut Context, shared: &Shared, unit: usize) {
    let texture = &shared.texture.textures[ctx.texture.get_bound_texture(unit, Target::External)];
    if let Some(surface) = texture
        .base_image()
        .and_then(|image| image.surface.as_ref())
        && let Some(source) = surface.storage.yuv_source.get()
    {
        let chroma_filter = match get_sampler_state(ctx, shared, unit, texture).mag_filter {
            gl::LINEAR => Filter::Linear,
            _ => Filter::Nearest,
        };
        ctx.pipe
            .convert_yuv(source, surface.texture(), chroma_filter);
    }
}

#[inline]
fn get_sampler_version(ctx: &Context, shared: &Shared, unit: usize) -> u64 {
    ctx.texture.units[unit]
        .sampler
        .map_or(0, |handle| shared.texture.samplers[handle].version)
}

fn create_binding(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Texture>,
    mut state: SamplerState,
    key: BindingKey,
) -> GlResult<CachedBinding> {
    let texture = &shared.texture.textures[handle];
    let target = texture.target;
    let sampled = texture
        .base_image()
        .map(|image| (image.format, texture.sampled_aspect(&image.format)));
    let is_integer = sampled.is_some_and(|(format, _)| format.is_integer());
    if is_integer && vitriol_options::get_options().allow_integer_texture_filter {
        state.set_nearest_filters();
    }
    let levels = texture.get_complete_levels(ctx, &state);
    let is_complete = levels.is_some();
    let view_format =
        sampled.and_then(|(format, aspect)| key.class.view_format(ctx, format.storage, aspect));
    let binding = match (levels, sampled, view_format) {
        (Some(levels), Some((format, aspect)), Some(view_format)) => {
            let mut swizzle = texture.view_swizzle(ctx, &format);
            // Only the compatibility profile has shadow lookups that return more than red. Elsewhere, use the luminance
            // swizzle, which is the fastest in Vulkan drivers.
            if key.class == SamplerClass::Shadow
                && ctx.api != Api::Compatibility
                && swizzle[0] == Swizzle::R
            {
                swizzle = [Swizzle::R, Swizzle::R, Swizzle::R, Swizzle::One];
            }
            let base = consolidate_levels(ctx, shared, handle, levels.clone())?;
            let mut view = ViewDesc {
                swizzle,
                format: view_format,
                ..describe_sampled_view(&base, target.kind(), aspect, levels.count() as u32)
            };
            if state.srgb_decode == gl::SKIP_DECODE_EXT && !key.is_fetched {
                view.format = view.format.to_linear();
            }
            let sampler = SamplerDesc {
                view_swizzle: Some(swizzle),
                ..describe_sampler(ctx, target, &state, &key, &format, aspect)
            };
            (
                ctx.screen.create_view(base.texture(), &view)?,
                ctx.screen.create_sampler(&sampler)?,
            )
        }
        _ => get_fallback_binding(ctx, target, key.class)?,
    };
    Ok(CachedBinding {
        key,
        binding,
        is_complete,
    })
}

/// Creates the binding for `key`, and inserts it at the front of the texture's cache.
#[cold]
pub(crate) fn cache_binding(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: usize,
    handle: Handle<Texture>,
    key: BindingKey,
) -> GlResult {
    let state = *get_sampler_state(ctx, shared, unit, &shared.texture.textures[handle]);
    let new = create_binding(ctx, shared, handle, state, key)?;
    let cache = &mut shared.texture.textures[handle].cached_bindings;
    cache.truncate(MAX_CACHED_VIEWS - 1);
    cache.insert(0, new);
    Ok(())
}

#[inline]
pub(crate) fn get_binding_key(
    ctx: &Context,
    shared: &Shared,
    unit: usize,
    class: SamplerClass,
) -> BindingKey {
    BindingKey {
        sampler_version: get_sampler_version(ctx, shared, unit),
        lod_bias: ctx
            .fixed
            .units
            .get(unit)
            .map_or(0, |unit| unit.lod_bias.to_bits()),
        class,
        seamless_cube: ctx.texture.seamless_cube,
        is_fetched: false,
    }
}

pub(crate) fn get_unit_binding(
    ctx: &mut Context,
    shared: &mut Shared,
    unit: usize,
    image: ImageType,
) -> GlResult<Binding> {
    let handle = ctx
        .texture
        .get_bound_texture(unit, Target::from_image_type(image));
    let key = get_binding_key(ctx, shared, unit, SamplerClass::from_image_type(image));
    let cache_index = shared.texture.textures[handle]
        .cached_bindings
        .iter()
        .position(|cached| cached.key == key);
    if cache_index.is_none() {
        cache_binding(ctx, shared, unit, handle, key)?;
    }
    Ok(
        shared.texture.textures[handle].cached_bindings[cache_index.unwrap_or(0)]
            .binding
            .clone(),
    )
}

/// Creates the binding of a bindless handle. The sampler class comes from the texture format, because no shader is
/// known. Texture unit and context state have no effect.
pub(crate) fn create_bindless_binding(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Texture>,
    state: &SamplerState,
) -> GlResult<Binding> {
    let texture = &shared.texture.textures[handle];
    let class = match texture.base_image().map(|image| {
        (
            texture.sampled_aspect(&image.format),
            image.format.numeric(),
        )
    }) {
        Some((Aspect::Depth, _)) if state.compare_mode != gl::NONE => SamplerClass::Shadow,
        Some((Aspect::Stencil, _) | (Aspect::Color, Numeric::Uint)) => SamplerClass::Unsigned,
        Some((Aspect::Color, Numeric::Sint)) => SamplerClass::Signed,
        _ => SamplerClass::Float,
    };
    let key = BindingKey {
        sampler_version: 0,
        lod_bias: 0,
        class,
        seamless_cube: false,
        is_fetched: false,
    };
    Ok(create_binding(ctx, shared, handle, *state, key)?.binding)
}

/// Returns the base format that the texture on `unit` is sampled as, and whether depth comparison is enabled. Returns
/// `None` if the texture is incomplete.
pub(crate) fn get_fixed_function_format(
    ctx: &Context,
    shared: &Shared,
    unit: usize,
    target: GLenum,
) -> Option<(GLenum, bool)> {
    let texture = &shared.texture.textures[ctx
        .texture
        .get_bound_texture(unit, Target::from_enum(ctx, target)?)];
    let state = get_sampler_state(ctx, shared, unit, texture);
    let format = &texture.base_image()?.format;
    let version = get_sampler_version(ctx, shared, unit);
    if !texture
        .cached_bindings
        .iter()
        .any(|cached| cached.key.sampler_version == version && cached.is_complete)
    {
        texture.get_complete_levels(ctx, state)?;
    }
    Some(match texture.sampled_aspect(format) {
        Aspect::Color => (format.base() as GLenum, false),
        Aspect::Depth => (
            texture.depth_mode(ctx, format),
            state.compare_mode != gl::NONE,
        ),
        Aspect::Stencil => (gl::RED, false),
    })
}
