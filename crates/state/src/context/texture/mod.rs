//! Texture units, resident handles, and the dirty bits that texture changes set.

pub(crate) mod allocation;
pub(crate) mod image_unit;
pub(crate) mod sampling;

use crate::context::Context;
use crate::context::texture::image_unit::ImageUnit;
use crate::context::texture::sampling::FallbackTextures;
use crate::core::{Api, ChangedBindings, ContextProperties, Dirty, Handle};
use crate::objects::Shared;
use crate::objects::sampler::Sampler;
use crate::objects::texture::bindless::release_objects;
use crate::objects::texture::target::Target;
use crate::objects::texture::{Texture, release_texture};

#[derive(Clone, Copy, Default)]
pub(crate) struct TextureUnit {
    /// Indexed by target. `None` is the default texture.
    pub(crate) textures: [Option<Handle<Texture>>; Target::COUNT],
    pub(crate) sampler: Option<Handle<Sampler>>,
}

pub struct TextureState {
    pub(crate) active: usize,
    pub(crate) units: Vec<TextureUnit>,
    /// One more than the highest unit that has ever had a texture bound.
    pub(crate) used_unit_count: usize,
    pub(crate) image_units: Vec<ImageUnit>,
    pub(crate) defaults: [Handle<Texture>; Target::COUNT],
    pub(crate) proxies: [Option<Handle<Texture>>; Target::COUNT],
    fallback_textures: FallbackTextures,
    pub(crate) resident: ResidentHandles,
    pub(crate) seamless_cube: bool,
    /// The dirty bits of the state that depends on the bound textures.
    pub(crate) dependent_state: Dirty,
    pub(crate) rebound: ChangedBindings,
    pub(crate) rebound_images: ChangedBindings,
}

impl TextureState {
    pub fn new(properties: &ContextProperties, shared: &mut Shared) -> Self {
        let is_compatible = properties.api == Api::Compatibility;
        Self {
            active: 0,
            units: vec![TextureUnit::default(); properties.limits.texture_units as usize],
            used_unit_count: 0,
            image_units: vec![
                ImageUnit::new_unbound(properties.api);
                properties.limits.image_units as usize
            ],
            defaults: Target::ALL.map(|target| {
                shared
                    .texture
                    .textures
                    .insert(0, Texture::new(target, properties.api))
            }),
            proxies: [None; Target::COUNT],
            fallback_textures: FallbackTextures::default(),
            resident: ResidentHandles::default(),
            seamless_cube: properties.api == Api::Es,
            rebound: ChangedBindings::default(),
            rebound_images: ChangedBindings::default(),
            dependent_state: if is_compatible {
                Dirty::TEXTURES | Dirty::FIXED_SELECTOR
            } else {
                Dirty::TEXTURES
            },
        }
    }

    #[inline]
    pub(crate) fn get_bound_texture(&self, unit: usize, target: Target) -> Handle<Texture> {
        self.units[unit].textures[target as usize].unwrap_or(self.defaults[target as usize])
    }
}

pub fn active_unit(ctx: &Context) -> usize {
    ctx.texture.active
}

/// Marks the state that depends on the texture and sampler bindings of `unit` as dirty.
#[inline]
pub(crate) fn mark_unit_dirty(ctx: &mut Context, unit: usize) {
    ctx.texture.rebound.insert(unit);
    ctx.dirty |= Dirty::REBOUND_TEXTURES;
    let is_enabled = ctx
        .fixed
        .enabled_targets
        .get(unit)
        .is_some_and(|targets| *targets != 0);
    if is_enabled || ctx.fixed.stages.shadow_units.contains(unit) {
        ctx.dirty |= Dirty::FIXED_SELECTOR;
    }
}

/// Invalidates the cached views of a texture after a change to its parameters.
pub(crate) fn on_parameters_changed(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Texture>,
) {
    shared.texture.textures[handle].invalidate_cached_views();
    ctx.mark_shared_dirty(shared, ctx.texture.dependent_state | Dirty::IMAGES);
}

/// Marks dependent state as dirty after an image of any texture is replaced or moved.
pub(crate) fn on_images_changed(ctx: &mut Context, shared: &mut Shared) {
    ctx.mark_shared_dirty(
        shared,
        ctx.texture.dependent_state | Dirty::IMAGES | Dirty::FRAMEBUFFER,
    );
}

/// Drops the references that a context holds on shared objects, when the context is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    release_resident_handles(ctx, shared);
    let state = &ctx.texture;
    let bound = state
        .units
        .iter()
        .flat_map(|unit| unit.textures)
        .chain(state.image_units.iter().map(|unit| unit.texture));
    for handle in bound.chain(state.proxies).flatten().chain(state.defaults) {
        release_texture(shared, handle);
    }
    for handle in state.units.iter().filter_map(|unit| unit.sampler) {
        shared.texture.samplers.release(handle);
    }
}

/// The handles that are resident in a context. Each holds a reference to its texture and sampler.
#[derive(Default)]
pub(crate) struct ResidentHandles {
    pub(crate) handles: foldhash::HashSet<u64>,
    /// The batch in which the handles were last bound.
    pub(crate) batch: Option<u64>,
}

fn release_resident_handles(ctx: &mut Context, shared: &mut Shared) {
    ctx.texture
        .resident
        .handles
        .drain()
        .for_each(|handle| release_objects(shared, handle));
}
