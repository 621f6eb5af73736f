//! Framebuffer and renderbuffer objects.
//!
//! A default framebuffer is an unnamed `Framebuffer` with a drawable instead of attachments. The completeness status
//! and derived state of a framebuffer are cached until an image or an attachment changes.

pub(crate) mod completeness;
pub(crate) mod drawable;
pub(crate) mod sample_locations;

use std::sync::Arc;

use vitriol_pipe::MAX_COLOR_ATTACHMENTS;

use crate::core::gl::{self, GLenum};
use crate::core::{Handle, Table};
use crate::objects::Shared;
use crate::objects::framebuffer::completeness::DerivedState;
use crate::objects::framebuffer::drawable::Drawable;
use crate::objects::framebuffer::sample_locations::ProgrammableLocations;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::{self, Texture};

/// Attachment point indices. Depth and stencil follow the color attachments, and the front and back buffers of a
/// drawable use the first two color indices.
pub(crate) const DEPTH: usize = MAX_COLOR_ATTACHMENTS;

pub(crate) const STENCIL: usize = DEPTH + 1;

pub(crate) const ATTACHMENT_POINT_COUNT: usize = STENCIL + 1;

pub(crate) const FRONT: usize = 0;

pub(crate) const BACK: usize = 1;

/// An attached image. The attachment holds a reference to its renderbuffer or texture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attachment {
    Renderbuffer(Handle<Renderbuffer>),
    /// `layer` is a face, slice or layer. `None` attaches the whole level.
    Texture {
        handle: Handle<Texture>,
        level: u32,
        layer: Option<u32>,
        /// The number of views, which use consecutive layers starting at `layer`. 0 unless the attachment is multiview.
        views: u32,
        /// If above 0, rendering is multisampled and implicitly resolved into the texture.
        implicit_samples: u32,
    },
}

/// The `GL_FRAMEBUFFER_DEFAULT_*` parameters, which apply to a framebuffer with no attachments.
#[derive(Clone, Copy, Default)]
pub(crate) struct DefaultParameters {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) layers: u32,
    pub(crate) samples: u32,
    pub(crate) fixed_sample_locations: u32,
}

#[derive(Default)]
pub struct Framebuffer {
    pub(crate) is_default: bool,
    pub(crate) drawable: Option<Arc<Drawable>>,
    pub(crate) attachments: [Option<Attachment>; ATTACHMENT_POINT_COUNT],
    pub(crate) draw_buffers: [GLenum; MAX_COLOR_ATTACHMENTS],
    pub(crate) read_buffer: GLenum,
    pub(crate) defaults: DefaultParameters,
    /// `GL_FRAMEBUFFER_FLIP_Y_MESA`.
    pub(crate) is_flipped: bool,
    pub(crate) sample_locations: ProgrammableLocations,
    pub(crate) derived: DerivedState,
}

impl Framebuffer {
    pub(crate) fn new() -> Self {
        let mut framebuffer = Self::default();
        framebuffer.select_buffer(gl::COLOR_ATTACHMENT0);
        framebuffer
    }

    /// Makes `buffer` the read buffer and the only draw buffer.
    pub(crate) fn select_buffer(&mut self, buffer: GLenum) {
        self.draw_buffers.fill(gl::NONE);
        self.draw_buffers[0] = buffer;
        self.read_buffer = buffer;
    }

    pub(crate) fn set_attachment(
        &mut self,
        shared: &mut Shared,
        point: usize,
        new: Option<Attachment>,
    ) {
        match new {
            Some(Attachment::Renderbuffer(handle)) => {
                shared.framebuffer.renderbuffers.retain(handle)
            }
            Some(Attachment::Texture { handle, .. }) => shared.texture.textures.retain(handle),
            None => {}
        }
        match std::mem::replace(&mut self.attachments[point], new) {
            Some(Attachment::Renderbuffer(handle)) => {
                drop(shared.framebuffer.renderbuffers.release(handle))
            }
            Some(Attachment::Texture { handle, .. }) => texture::release_texture(shared, handle),
            None => {}
        }
    }

    pub(crate) fn detach_all(&mut self, shared: &mut Shared) {
        (0..ATTACHMENT_POINT_COUNT).for_each(|point| self.set_attachment(shared, point, None));
    }
}

#[derive(Default)]
pub struct RenderbufferObjects {
    pub renderbuffers: Table<Renderbuffer>,
    /// Incremented when a texture or renderbuffer image changes.
    pub(crate) image_generation: u64,
}

#[derive(Default)]
pub struct Renderbuffer {
    /// `None` until storage is allocated.
    pub surface: Option<Surface>,
    /// If above 0, rendering is multisampled and implicitly resolved into `surface`.
    pub(crate) implicit_samples: u32,
}
