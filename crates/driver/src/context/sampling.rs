//! Binds textures, images and texel buffers.

use std::sync::Arc;

use ash::vk;
use vitriol_link::ResourceKind;
use vitriol_pipe as pipe;
use vitriol_pipe::{BufferRange, Format, Result, Stage, TextureView};

use super::buffers::use_range;
use super::shading::ShaderEmulation;
use super::slots::Slots;
use crate::command::{Dirty, Encoder, TrackedView};
use crate::memory::BufferSlice;
use crate::resource::descriptor_heap::DescriptorHeap;
use crate::resource::image::View;
use crate::resource::sampler::{PinnedSampler, Sampler};
use crate::shader::SamplerKey;

/// Keeps a sampler pinned until the batch has finished.
#[inline(never)]
fn track_sampler(encoder: &mut Encoder, handle: &pipe::Sampler) -> Result<()> {
    let sampler = crate::util::clone_driver_object::<Sampler>(&handle.0);
    if !encoder.batch.is_resource_used(&sampler) {
        let pinned = pin_sampler(encoder, &sampler)?;
        encoder.batch.samplers.push(pinned);
    }
    encoder
        .batch
        .track_resource(&sampler.batch_usage, || sampler.clone());
    Ok(())
}

/// Pins a sampler for the batch, which is submitted after the current command if it has pinned too many.
pub fn pin_sampler(encoder: &mut Encoder, sampler: &Arc<Sampler>) -> Result<PinnedSampler> {
    let pinned = sampler.pin()?;
    encoder.batch.sampler_pin_count += 1;
    if sampler.requires_submit(encoder.batch.sampler_pin_count) && !encoder.exceeds_memory_limit() {
        encoder.request_submit();
        DescriptorHeap::unpin_unused_samplers(encoder.device);
    }
    Ok(pinned)
}

/// Updates the slot's sampler key with the state that the shader must emulate, and returns the
/// view to bind.
#[inline(never)]
fn update_sampler_key(
    encoder: &mut Encoder,
    shading: &mut ShaderEmulation,
    stage: Stage,
    slot: u32,
    view: &View,
    sampler: &Sampler,
) -> Result<TrackedView> {
    let sampler_key = SamplerKey::new(sampler, &view.desc);
    if shading.set_sampler_key(stage, slot, sampler_key) {
        encoder.dirty |= Dirty::KEY;
    }
    match sampler_key.get_replacement_view(&view.desc) {
        Some(desc) => encoder.track_view(View::of(&view.image.get_view(&desc)?)),
        None => encoder.track_view(view),
    }
}

impl Slots {
    /// If this fails, the slot is unbound.
    #[inline(always)]
    pub fn bind_sampled_image(
        &mut self,
        encoder: &mut Encoder,
        shading: &mut ShaderEmulation,
        stage: Stage,
        slot: u32,
        texture: Option<(&TextureView, &pipe::Sampler)>,
    ) {
        let Some((view, handle)) = texture else {
            return self.unbind_sampled_image(stage, slot);
        };
        let view = View::of(view);
        let sampler = crate::util::get_driver_object::<Sampler>(&*handle.0);
        if encoder.batch.has_tracked(&sampler.batch_usage)
            && !sampler.affects_shaders
            && !shading.is_sampler_emulated(stage, slot)
            && let Some((image, declared)) = encoder.find_declared_view(view, stage)
        {
            let view = TrackedView {
                image,
                raw: declared.raw,
                desc: view.desc,
            };
            return self.set_declared_image(stage, slot, view, declared.layout, sampler.raw());
        }
        self.bind_undeclared_image(encoder, shading, stage, slot, view, handle);
    }

    #[inline(never)]
    fn bind_undeclared_image(
        &mut self,
        encoder: &mut Encoder,
        shading: &mut ShaderEmulation,
        stage: Stage,
        slot: u32,
        view: &View,
        handle: &pipe::Sampler,
    ) {
        let sampler = crate::util::get_driver_object::<Sampler>(&*handle.0);
        if !encoder.batch.has_tracked(&sampler.batch_usage)
            && let Err(error) = track_sampler(encoder, handle)
        {
            encoder.set_deferred_error(error);
            return self.unbind_sampled_image(stage, slot);
        }
        let view = if sampler.affects_shaders || shading.is_sampler_emulated(stage, slot) {
            update_sampler_key(encoder, shading, stage, slot, view, sampler)
        } else {
            encoder.track_view(view)
        };
        let view = view.map_err(|error| encoder.set_deferred_error(error)).ok();
        self.set_image(stage, ResourceKind::Sampler, slot, view, sampler.raw());
    }

    #[inline]
    fn unbind_sampled_image(&mut self, stage: Stage, slot: u32) {
        self.set_image(
            stage,
            ResourceKind::Sampler,
            slot,
            None,
            self.default_sampler.raw,
        );
    }

    pub fn bind_storage_image(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
        slot: u32,
        view: Option<&TextureView>,
    ) {
        let view = view.and_then(|view| {
            let tracked = encoder.track_view(View::of(view));
            tracked
                .map_err(|error| encoder.set_deferred_error(error))
                .ok()
        });
        self.set_image(stage, ResourceKind::Image, slot, view, vk::Sampler::null());
    }

    pub fn bind_texel_view(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
        kind: ResourceKind,
        slot: u32,
        texels: Option<(BufferRange, Format)>,
    ) {
        let mut view = vk::BufferView::null();
        let mut slice = BufferSlice::NULL;
        if let Some((range, format)) = texels {
            slice = use_range(encoder, range, kind == ResourceKind::ImageBuffer);
            let texel_bytes = u64::from(format.block_bytes());
            let count = (slice.size / texel_bytes).min(
                encoder
                    .device
                    .capabilities
                    .limits
                    .texel_buffer_elements
                    .into(),
            );
            if count > 0 {
                let size = count * texel_bytes;
                let result = encoder
                    .batch
                    .get_texel_view(slice.buffer, slice.offset, size, format);
                view = result
                    .map_err(|error| encoder.set_deferred_error(error))
                    .unwrap_or_default();
            }
        }
        self.set_texels(stage, kind, slot, view, slice.or_null());
    }
}
