//! Bindless handles, through which shaders access textures and images without slots.

use std::sync::Arc;

use vitriol_link::ResourceKind;
use vitriol_pipe::{BufferRange, HandleTarget, Result, ShaderHandle, Stage, TextureView};

use super::buffers::use_range;
use super::sampling::pin_sampler;
use super::slots::get_image_scope;
use crate::command::{BufferAccess, Encoder, PassConflict, ShaderImage, TrackedView};
use crate::resource::buffer::Buffer;
use crate::resource::descriptor_heap::{DescriptorHeap, HeapEntry, HeapTarget};
use crate::resource::image::View;
use crate::resource::sampler::Sampler;

/// A handle's descriptor is written once, so its image must have its final backing and one layout.
fn track_handle_view(encoder: &mut Encoder, view: &TextureView) -> Result<TrackedView> {
    let view = View::of(view);
    encoder.track_promoted_image(&view.image)?;
    encoder.track_view(view)
}

pub fn create_bindless_handle(encoder: &mut Encoder, target: HandleTarget) -> Result<ShaderHandle> {
    let (key, view, sampler) = match target {
        HandleTarget::View(view, sampler) => {
            let raw = track_handle_view(encoder, view)?.raw;
            encoder.acquire_whole_image(&View::of(view).image);
            let sampler =
                sampler.map(|sampler| crate::util::clone_driver_object::<Sampler>(&sampler.0));
            let kind = if sampler.is_some() {
                ResourceKind::Sampler
            } else {
                ResourceKind::Image
            };
            let sampler_address = sampler
                .as_ref()
                .map_or(0, |sampler| Arc::as_ptr(sampler).addr());
            (
                (kind, HeapTarget::Image(raw, sampler_address)),
                Some(view.clone()),
                sampler,
            )
        }
        HandleTarget::Texels {
            range,
            format,
            is_image,
        } => {
            Buffer::of(range.buffer).pinned = true;
            let kind = if is_image {
                ResourceKind::ImageBuffer
            } else {
                ResourceKind::SamplerBuffer
            };
            (
                (
                    kind,
                    HeapTarget::Texels(use_range(encoder, range, false), format),
                ),
                None,
                None,
            )
        }
    };
    let entry = DescriptorHeap::get_or_create(encoder.device)?.get_or_create_entry(
        encoder.device,
        key,
        view,
        sampler,
    )?;
    // Applications use handles that they did not make resident, so the descriptor is written
    // now unless samplers are near their limit.
    if let Some(sampler) = entry
        .sampler
        .as_ref()
        .filter(|sampler| !sampler.is_near_limit())
    {
        entry.write_sampler(sampler.pin()?);
    }
    Ok(ShaderHandle {
        index: entry.index,
        object: entry,
    })
}

/// Keeps a heap entry alive, and its descriptor written, until the batch has finished.
fn track_heap_entry(encoder: &mut Encoder, entry: &Arc<HeapEntry>) -> Result<()> {
    if let Some(sampler) = entry
        .sampler
        .as_ref()
        .filter(|_| !encoder.batch.is_resource_used(entry))
    {
        let pinned = match entry.get_pinned_sampler() {
            Some(pinned) => pinned,
            None => entry.write_sampler(pin_sampler(encoder, sampler)?),
        };
        encoder.batch.tracked_resources.push(pinned);
    }
    encoder
        .batch
        .track_resource(&entry.batch_usage, || entry.clone());
    Ok(())
}

enum Resident {
    Image(TrackedView, ResourceKind),
    Texels(BufferAccess),
}

/// The resources of the handles that the batch has bound.
#[derive(Default)]
pub struct ResidentHandles {
    resources: Vec<Resident>,
    /// The number of leading `resources` that the open pass has declared.
    declared_count: usize,
}

impl ResidentHandles {
    pub fn bind_handle(
        &mut self,
        encoder: &mut Encoder,
        handle: &ShaderHandle,
        texels: Option<BufferRange>,
    ) -> Result<()> {
        let entry = crate::util::get_driver_object::<HeapEntry>(&*handle.object);
        let is_write = entry.kind == ResourceKind::ImageBuffer;
        let slice = texels.map(|range| use_range(encoder, range, is_write));
        if encoder.batch.has_tracked(&entry.batch_usage) {
            return Ok(());
        }
        if let Some(view) = &entry.view {
            let view = track_handle_view(encoder, view)?;
            self.resources.push(Resident::Image(view, entry.kind));
        }
        let access = slice.map(|slice| BufferAccess { slice, is_write });
        self.resources.extend(access.map(Resident::Texels));
        track_heap_entry(encoder, &crate::util::clone_driver_object(&handle.object))
    }

    pub fn mark_all_undeclared(&mut self) {
        self.declared_count = 0;
    }

    /// Declares the resources for a pass whose shaders are of the same kind as `stage`.
    pub fn declare_resources(
        &mut self,
        encoder: &mut Encoder,
        stage: Stage,
    ) -> std::result::Result<(), PassConflict> {
        for resource in &self.resources[self.declared_count..] {
            match resource {
                Resident::Image(view, kind) => {
                    _ = encoder.declare_image(view, get_image_scope(stage, *kind))?
                }
                Resident::Texels(access) => encoder.declare_buffer(*access)?,
            }
        }
        self.declared_count = self.resources.len();
        Ok(())
    }

    pub fn list_images(&self) -> impl Iterator<Item = ShaderImage> {
        self.resources
            .iter()
            .filter_map(|resource| match *resource {
                Resident::Image(view, kind) => Some(ShaderImage {
                    view,
                    scope: get_image_scope(Stage::Fragment, kind),
                }),
                Resident::Texels(_) => None,
            })
    }
}
