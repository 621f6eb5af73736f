//! The framebuffer completeness rules, and the types that cache their result.

use vitriol_format::Swizzles;
use vitriol_pipe::{self as pipe, Aspect, MAX_COLOR_ATTACHMENTS};

use crate::core::gl::{self, GLenum};
use crate::core::{ContextProperties, Feature, GlResult};
use crate::objects::Shared;
use crate::objects::framebuffer::{
    ATTACHMENT_POINT_COUNT, Attachment, DEPTH, Framebuffer, Renderbuffer, STENCIL,
};
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;

/// One color attachment of the `pipe` framebuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorTarget {
    /// The draw buffer whose blend state and write mask apply. Both buffers of `GL_FRONT_AND_BACK` use draw buffer 0.
    pub draw_buffer: usize,
    pub integer: bool,
    /// Maps the stored channels to RGBA.
    pub swizzle: Swizzles,
    pub(crate) point: usize,
}

/// The properties of a framebuffer that other state depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FramebufferInfo {
    pub size: [u32; 2],
    /// 0 unless multisampled.
    pub samples: u32,
    /// 0 unless multiview.
    pub views: u32,
    pub has_depth: bool,
    pub has_stencil: bool,
    pub colors: [Option<ColorTarget>; MAX_COLOR_ATTACHMENTS],
    /// One more than the index of the last used entry of `colors`.
    pub color_count: usize,
    /// One more than the index of the last draw buffer that is not `GL_NONE`.
    pub draw_buffers: usize,
    /// True if no color buffer has a floating-point format.
    pub fixed_point: bool,
    /// True if every color buffer has an unsigned normalized format.
    pub unsigned_normalized: bool,
}

impl FramebufferInfo {
    /// Returns true if draw buffer 0 has an integer format. GL then skips the alpha test and alpha to coverage.
    pub fn is_first_color_buffer_integer(&self) -> bool {
        self.colors[0].is_some_and(|color| color.integer)
    }
}

/// The inputs of [`DerivedState`] that can change without a command on the framebuffer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct DerivedStateKey {
    /// The drawable's generation, or the share group's image generation for a framebuffer object.
    pub generation: u64,
    /// `GL_FRAMEBUFFER_SRGB`.
    pub srgb: bool,
}

/// The cached completeness status and derived state of a framebuffer.
#[derive(Default)]
pub(crate) struct DerivedState {
    pub(crate) cache_key: Option<DerivedStateKey>,
    pub status: GLenum,
    /// Indexed by attachment point. The color buffers of a drawable are present only if selected for drawing or
    /// reading.
    pub surfaces: [Option<Surface>; ATTACHMENT_POINT_COUNT],
    pub info: FramebufferInfo,
    pub read_point: Option<usize>,
    pub draws_to_front: bool,
    /// The device's limit on framebuffer layers.
    pub(crate) max_layers: u32,
    pub target: pipe::Framebuffer,
}

impl DerivedState {
    /// Returns an additional framebuffer for each attachment that has more layers than `target`. Draws affect only the
    /// layers common to all attachments, but a clear affects every layer of each attachment.
    pub fn get_extra_layer_framebuffers(&self) -> impl Iterator<Item = pipe::Framebuffer> {
        let counts = self
            .surfaces
            .iter()
            .flatten()
            .map(|surface| surface.size[2].min(self.max_layers));
        counts
            .filter(|layers| *layers > self.target.layers)
            .map(|layers| {
                let has_all_layers = |point: usize| {
                    self.surfaces[point]
                        .as_ref()
                        .is_some_and(|surface| surface.size[2] >= layers)
                };
                let mut target = pipe::Framebuffer {
                    layers,
                    ..self.target.clone()
                };
                for (view, color) in target.colors.iter_mut().zip(self.info.colors) {
                    view.take_if(|_| !color.is_some_and(|color| has_all_layers(color.point)));
                }
                target
                    .depth_stencil
                    .take_if(|_| !has_all_layers(DEPTH) && !has_all_layers(STENCIL));
                target
            })
    }

    /// The sample count of the attached images, which is 0 for implicitly resolved attachments.
    pub fn stored_samples(&self) -> u32 {
        self.surfaces
            .iter()
            .flatten()
            .next()
            .map_or(self.info.samples, Surface::samples)
    }

    pub fn validate_single_view(&self) -> GlResult {
        ensure!(
            self.info.views <= 1,
            INVALID_FRAMEBUFFER_OPERATION,
            "the read framebuffer has {} views, but at most 1 is allowed",
            self.info.views
        );
        Ok(())
    }

    /// Returns the surface that reads of `aspect` use.
    pub fn get_source_surface(&self, aspect: Aspect) -> Option<&Surface> {
        let point = match aspect {
            Aspect::Color => self.read_point?,
            Aspect::Depth => DEPTH,
            Aspect::Stencil => STENCIL,
        };
        self.surfaces[point].as_ref()
    }
}

/// The properties that must match across all attachments of a complete framebuffer.
#[derive(Clone, Copy)]
struct AttachmentProperties {
    fixed_sample_locations: bool,
    layered_target: Option<Target>,
    views: u32,
    implicit_samples: u32,
}

impl Attachment {
    fn get_surface_and_properties(
        self,
        properties: &ContextProperties,
        shared: &Shared,
    ) -> Option<(Surface, AttachmentProperties)> {
        match self {
            Self::Renderbuffer(handle) => {
                let Renderbuffer {
                    ref surface,
                    implicit_samples,
                } = shared.framebuffer.renderbuffers[handle];
                Some((
                    surface.clone()?,
                    AttachmentProperties {
                        fixed_sample_locations: true,
                        layered_target: None,
                        views: 0,
                        implicit_samples,
                    },
                ))
            }
            Self::Texture {
                handle,
                level,
                layer,
                views,
                implicit_samples,
            } => {
                let texture = &shared.texture.textures[handle];
                // In ES, a level above the base level of a mutable texture is attachment complete only if the texture
                // is mipmap complete.
                let needs_mipmap_completeness =
                    properties.is_es() && !texture.is_immutable() && level > texture.base_level();
                if needs_mipmap_completeness
                    && !texture.has_complete_levels(texture.mipmap_levels())
                {
                    return None;
                }
                let surface = texture.get_attachment_surface(level, layer)?;
                let target = texture.target;
                let surface = match layer.filter(|_| views > 1) {
                    Some(first) => texture
                        .get_attachment_surface(level, Some(first + views - 1))
                        .and(Some(surface.select_layers(0, views)))?,
                    None => surface,
                };
                let implicit_samples = surface
                    .format
                    .validate_samples(properties, implicit_samples as i32)
                    .ok()?;
                let fixed_locations =
                    !target.is_multisample() || texture.image(0, level)?.fixed_sample_locations;
                let layered = (layer.is_none() && target.is_layered()).then_some(target);
                Some((
                    surface,
                    AttachmentProperties {
                        fixed_sample_locations: fixed_locations,
                        layered_target: layered,
                        views,
                        implicit_samples,
                    },
                ))
            }
        }
    }
}

fn is_attachment_complete(properties: &ContextProperties, point: usize, surface: &Surface) -> bool {
    let base = surface.format.base();
    let has_required_aspect = match point {
        DEPTH => base.has_depth(),
        STENCIL => base.has_stencil(),
        _ => base.is_color(),
    };
    has_required_aspect && !surface.size.contains(&0) && surface.format.is_renderable(properties)
}

pub(crate) fn is_same_image(a: &Surface, b: &Surface) -> bool {
    a.texture() == b.texture() && (a.level, a.layer) == (b.level, b.layer)
}

/// Returns the completeness status of a framebuffer object. Fills in `surfaces`, and the sample and view counts of
/// `info`.
pub(crate) fn check_completeness(
    properties: &ContextProperties,
    shared: &Shared,
    framebuffer: &Framebuffer,
    surfaces: &mut [Option<Surface>],
    info: &mut FramebufferInfo,
) -> GLenum {
    let mut complete_attachments = smallvec::SmallVec::<[_; ATTACHMENT_POINT_COUNT]>::new();
    for (point, attachment) in framebuffer.attachments.iter().enumerate() {
        if let Some((surface, properties)) = attachment
            .and_then(|attachment| attachment.get_surface_and_properties(properties, shared))
            .filter(|(surface, _)| is_attachment_complete(properties, point, surface))
        {
            complete_attachments.push((point, surface.samples(), surface.size, properties));
            info.samples = surface.samples().max(properties.implicit_samples);
            info.views = properties.views;
            surfaces[point] = Some(surface);
        }
    }
    if complete_attachments.len() < framebuffer.attachments.iter().flatten().count() {
        return gl::FRAMEBUFFER_INCOMPLETE_ATTACHMENT;
    }
    let Some(&(_, samples, size, first)) = complete_attachments.first() else {
        let has_size = framebuffer.defaults.width > 0 && framebuffer.defaults.height > 0;
        return if has_size {
            gl::FRAMEBUFFER_COMPLETE
        } else {
            gl::FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT
        };
    };
    let sizes_may_differ = properties.has_any(&[Feature::GL, Feature::ES30]);
    for &(point, other_samples, other_size, properties) in &complete_attachments {
        if (other_samples, properties.implicit_samples) != (samples, first.implicit_samples)
            || properties.fixed_sample_locations != first.fixed_sample_locations
        {
            return gl::FRAMEBUFFER_INCOMPLETE_MULTISAMPLE;
        } else if properties.layered_target.is_some() != first.layered_target.is_some()
            || point < DEPTH && properties.layered_target != first.layered_target
        {
            return gl::FRAMEBUFFER_INCOMPLETE_LAYER_TARGETS;
        } else if properties.views != first.views {
            return gl::FRAMEBUFFER_INCOMPLETE_VIEW_TARGETS_OVR;
        } else if !sizes_may_differ && other_size != size {
            return gl::FRAMEBUFFER_INCOMPLETE_DIMENSIONS;
        }
    }
    // `GL_MAX_FRAMEBUFFER_LAYERS` may promise more layers than the device can draw to.
    let limits = &properties.limits;
    let unsupported_layer_counts = limits.device.framebuffer_layers + 1..=limits.framebuffer_layers;
    let layer_count = surfaces
        .iter()
        .flatten()
        .map(|surface| surface.size[2])
        .min();
    match (&surfaces[DEPTH], &surfaces[STENCIL]) {
        _ if layer_count.is_some_and(|count| unsupported_layer_counts.contains(&count)) => {
            gl::FRAMEBUFFER_UNSUPPORTED
        }
        _ if surfaces
            .iter()
            .flatten()
            .any(|surface| surface.storage.is_sparse_3d()) =>
        {
            gl::FRAMEBUFFER_UNSUPPORTED
        }
        (Some(depth), Some(stencil)) if !is_same_image(depth, stencil) => {
            gl::FRAMEBUFFER_UNSUPPORTED
        }
        _ => gl::FRAMEBUFFER_COMPLETE,
    }
}
