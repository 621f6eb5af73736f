//! Texture objects and their images.
//!
//! Each image is backed by a `Storage`. Images can be specified in any order and size, so the images of one texture
//! can be in different storages. They are consolidated into one when the texture is first used as a whole.

pub(crate) mod bindless;
pub(crate) mod format;
pub(crate) mod format_table;
pub(crate) mod sampling;
pub(crate) mod surface;
pub(crate) mod target;

use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;
use vitriol_format::{Format, Swizzle, Swizzles};
use vitriol_pipe::{Aspect, BufferRange, Tiling};

use crate::core::gl::{self, GLenum};
use crate::core::{Api, ContextProperties, Dirty, Handle, Table, Versioned};
use crate::objects::Shared;
use crate::objects::buffer::{self, Buffer};
use crate::objects::sampler::{Sampler, SamplerState};
use crate::objects::texture::bindless::HandleTable;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::BaseFormat;
use crate::objects::texture::sampling::{CachedBinding, CachedImageView};
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;

#[derive(Default)]
pub struct TextureObjects {
    pub textures: Table<Texture>,
    pub samplers: Table<Sampler>,
    /// The most recent version number assigned to a sampler object.
    pub(crate) last_sampler_version: u64,
    pub(crate) handles: HandleTable,
}

/// Drops a reference, and destroys the texture if it was the last.
#[inline]
pub(crate) fn release_texture(shared: &mut Shared, handle: Handle<Texture>) {
    if !shared.texture.textures.release_unless_last(handle) {
        destroy_texture(shared, handle);
    }
}

#[cold]
fn destroy_texture(shared: &mut Shared, handle: Handle<Texture>) {
    if let Some(mut texture) = shared.texture.textures.release(handle) {
        shared.texture.handles.remove_texture_handles(&texture);
        buffer::set_reference(
            shared,
            &mut texture.buffer_range.buffer,
            None,
            Dirty::empty(),
        );
    }
}

/// Stores `new` in `slot`, retaining it and releasing the previous texture. Returns true if `slot` changed.
#[inline]
pub(crate) fn set_reference(
    shared: &mut Shared,
    slot: &mut Option<Handle<Texture>>,
    new: Option<Handle<Texture>>,
) -> bool {
    if *slot == new {
        return false;
    }
    if let Some(new) = new {
        shared.texture.textures.retain(new);
    }
    if let Some(old) = std::mem::replace(slot, new) {
        release_texture(shared, old);
    }
    true
}

impl TextureBufferRange {
    /// Returns the buffer range that shaders can access, rounded down to whole texels of `format`.
    #[inline]
    pub(crate) fn get_buffer_range<'a>(
        &self,
        properties: &ContextProperties,
        shared: &'a Shared,
        format: Format,
    ) -> Option<BufferRange<'a>> {
        let bytes = u64::from(format.block_bytes());
        let max_size = u64::from(properties.limits.device.texel_buffer_elements) * bytes;
        let range = shared.buffer.table[self.buffer?]
            .get_clamped_range(self.offset, self.size.unwrap_or(max_size).min(max_size))?;
        (range.size >= bytes).then_some(BufferRange {
            size: range.size - range.size % bytes,
            ..range
        })
    }
}

/// One level, or one face of a level of a cube map.
#[derive(Clone, Debug)]
pub struct Image {
    pub format: ImageFormat,
    /// The size in GL coordinates, excluding the border.
    pub size: [u32; 3],
    /// The border width. Border texels are accepted and discarded.
    pub border: u32,
    /// 0 unless multisampled.
    pub samples: u32,
    pub fixed_sample_locations: bool,
    /// `None` for empty images and proxy images.
    pub surface: Option<Surface>,
}

impl Image {
    pub fn new(format: ImageFormat, size: [u32; 3]) -> Self {
        Self {
            format,
            size,
            border: 0,
            samples: 0,
            fixed_sample_locations: true,
            surface: None,
        }
    }

    /// Returns the border width along each axis. The layer axis has no border.
    pub(crate) fn border_widths(&self, target: Target) -> [u32; 3] {
        std::array::from_fn(|axis| {
            if axis < target.spatial_dimensions() {
                self.border
            } else {
                0
            }
        })
    }

    /// Returns true if the images are indistinguishable to queries and shaders.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let describe = |image: &Self| {
            let storage = image
                .surface
                .as_ref()
                .map(|surface| Arc::as_ptr(&surface.storage));
            (
                image.format.name,
                image.format,
                image.size,
                image.border,
                image.fixed_sample_locations,
                storage,
            )
        };
        describe(self) == describe(other)
    }

    /// Returns true if this image has the format, border and size that mipmap completeness requires `levels` levels
    /// below `base`.
    pub fn is_mipmap_of(&self, base: &Self, target: Target, levels: u32) -> bool {
        self.format == base.format
            && self.border == base.border
            && self.size == target.minify(base.size, levels)
    }
}

/// The state set by `glTexParameter*`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureParameters {
    pub sampler: SamplerState,
    pub base_level: u32,
    pub max_level: u32,
    pub swizzle: Swizzles,
    pub depth_mode: GLenum,
    pub depth_stencil_mode: GLenum,
    pub generate_mipmap: bool,
    pub priority: f32,
    /// The tiling of storage in a memory object.
    pub tiling: Tiling,
    pub sparse: bool,
    pub page_size_index: u32,
}

/// The buffer range and format of a buffer texture.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureBufferRange {
    pub buffer: Option<Handle<Buffer>>,
    pub format: Option<ImageFormat>,
    pub offset: u64,
    /// `None` selects the whole buffer, and follows changes to its size.
    pub size: Option<u64>,
}

/// The levels and layers of the original texture that an immutable texture or view covers.
#[derive(Clone, Copy, Debug, Default)]
pub struct ViewRange {
    pub first_level: u32,
    pub levels: u32,
    pub first_layer: u32,
    pub layers: u32,
}

pub struct Texture {
    /// The most recently created view and sampler bindings, newest first. Any change to the texture clears them.
    pub(crate) cached_bindings: SmallVec<[CachedBinding; 1]>,
    pub(crate) cached_image_views: Vec<CachedImageView>,
    pub target: Target,
    /// `GL_TEXTURE_IMMUTABLE_LEVELS`, which is 0 for a mutable texture.
    pub immutable_levels: u32,
    pub view: ViewRange,
    pub parameters: Versioned<TextureParameters>,
    pub buffer_range: TextureBufferRange,
    /// The texture's only image was imported from the window system.
    pub(crate) is_imported: bool,
    /// The bindless texture and image handles that refer to this texture.
    pub(crate) handles: Vec<u64>,
    /// Indexed by `level * face_count + face`.
    images: Vec<Option<Image>>,
}

impl Texture {
    pub fn new(target: Target, api: Api) -> Self {
        let mut sampler = SamplerState::default();
        if !target.has_mipmaps() {
            let filter = if target.is_multisample() {
                gl::NEAREST
            } else {
                gl::LINEAR
            };
            sampler.min_filter = filter;
            sampler.mag_filter = filter;
            sampler.wrap = [gl::CLAMP_TO_EDGE; 3];
        }
        let parameters = TextureParameters {
            sampler,
            base_level: 0,
            max_level: 1000,
            swizzle: Swizzle::IDENTITY,
            depth_mode: if api == Api::Core {
                gl::RED
            } else {
                gl::LUMINANCE
            },
            depth_stencil_mode: gl::DEPTH_COMPONENT,
            generate_mipmap: false,
            priority: 1.0,
            tiling: Tiling::Optimal,
            sparse: false,
            page_size_index: 0,
        };
        Self {
            cached_bindings: SmallVec::new(),
            cached_image_views: Vec::new(),
            target,
            immutable_levels: 0,
            view: ViewRange::default(),
            parameters: Versioned::new(parameters),
            buffer_range: TextureBufferRange::default(),
            is_imported: false,
            handles: Vec::new(),
            images: Vec::new(),
        }
    }

    pub fn is_immutable(&self) -> bool {
        self.immutable_levels > 0
    }

    pub fn image(&self, face: u32, level: u32) -> Option<&Image> {
        self.images
            .get(level as usize * self.target.face_count() as usize + face as usize)?
            .as_ref()
    }

    /// Iterates over the defined images and their levels.
    pub fn images(&self) -> impl Iterator<Item = (u32, &Image)> {
        (0..)
            .zip(&self.images)
            .filter_map(|(index, image)| Some((index / self.target.face_count(), image.as_ref()?)))
    }

    pub(crate) fn set_image(&mut self, face: u32, level: u32, image: Option<Image>) {
        let index = (level * self.target.face_count() + face) as usize;
        if index >= self.images.len() {
            self.images.resize(index + 1, None);
        }
        self.images[index] = image;
        self.on_images_replaced();
    }

    pub(crate) fn clear_images(&mut self) {
        self.images.clear();
        self.on_images_replaced();
    }

    fn on_images_replaced(&mut self) {
        self.is_imported = false;
        self.invalidate_cached_views();
    }

    pub(crate) fn invalidate_cached_views(&mut self) {
        self.cached_bindings.clear();
        self.cached_image_views.clear();
    }

    /// Returns the effective base level, which is clamped to the levels of an immutable texture.
    pub fn base_level(&self) -> u32 {
        self.parameters
            .base_level
            .min(self.view.levels.wrapping_sub(1))
    }

    pub fn base_image(&self) -> Option<&Image> {
        self.image(0, self.base_level())
    }

    /// Returns the levels that a mipmap filter samples. The range is empty if the maximum level is less than the base
    /// level.
    pub fn mipmap_levels(&self) -> RangeInclusive<u32> {
        let base = self.base_level();
        let chain_length = self
            .base_image()
            .map_or(1, |image| self.target.get_mipmap_level_count(image.size));
        let max_level = match self.view.levels {
            0 => self.parameters.max_level,
            levels => self.parameters.max_level.clamp(base, levels - 1),
        };
        base..=max_level.min(base.saturating_add(chain_length - 1))
    }

    /// Returns true if every face of `levels` is defined, and the images form a consistent mipmap chain.
    pub fn has_complete_levels(&self, levels: RangeInclusive<u32>) -> bool {
        let first = *levels.start();
        let Some(base) = self.image(0, first).filter(|image| image.surface.is_some()) else {
            return false;
        };
        let is_consistent = |face, level| {
            self.image(face, level)
                .is_some_and(|image| image.is_mipmap_of(base, self.target, level - first))
        };
        !levels.is_empty()
            && levels
                .into_iter()
                .all(|level| (0..self.target.face_count()).all(|face| is_consistent(face, level)))
    }

    /// Returns all layers or faces of `level`. The faces of a cube complete level always share one storage.
    pub fn get_level_surface(&self, level: u32) -> Option<Surface> {
        let surface = self
            .image(0, level)
            .filter(|_| self.has_complete_levels(level..=level))?
            .surface
            .as_ref()?;
        Some(surface.select_layers(0, surface.size[2] * self.target.face_count()))
    }

    /// Returns the surface of a framebuffer attachment: one face, slice or layer, or the whole level if `layer` is
    /// `None`. A result of `None` means that the attachment is incomplete.
    pub fn get_attachment_surface(&self, level: u32, layer: Option<u32>) -> Option<Surface> {
        match layer {
            None => self.get_level_surface(level),
            Some(face) if self.target == Target::Cube => self
                .image(face, level)
                .filter(|_| face < 6)?
                .surface
                .clone(),
            Some(layer) => {
                let surface = self.image(0, level)?.surface.as_ref()?;
                (layer < surface.size[2]).then(|| surface.select_layers(layer, 1))
            }
        }
    }

    /// Returns the aspect that shaders sample from an image of `format`.
    pub fn sampled_aspect(&self, format: &ImageFormat) -> Aspect {
        match format.base() {
            BaseFormat::DepthStencil if self.parameters.depth_stencil_mode == gl::STENCIL_INDEX => {
                Aspect::Stencil
            }
            _ => format.aspects()[0],
        }
    }
}
