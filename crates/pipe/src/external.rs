//! Memory and semaphores that are shared with other APIs and processes.

use std::os::fd::OwnedFd;

use crate::{Texture, TextureView};

/// An allocation that Vulkan exported from the same device and driver.
#[derive(Debug)]
pub struct ExternalMemory {
    pub file: OwnedFd,
    pub size: u64,
    /// Whether this is a dedicated allocation for one image or buffer.
    pub dedicated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    Optimal,
    Linear,
}

/// The byte offset and row pitch of one image plane in a dma-buf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plane {
    pub offset: u64,
    pub pitch: u64,
}

/// An image in a dma-buf. The first row in memory is row 0 of the texture.
#[derive(Debug)]
pub struct DmaBuf {
    pub file: OwnedFd,
    pub modifier: u64,
    /// The pixel plane, followed by the modifier's auxiliary planes.
    pub planes: Vec<Plane>,
}

/// An image with luma and chroma components. Each is the red channel of a view.
#[derive(Debug)]
pub struct YuvImage {
    /// Its alpha channel is the image's alpha.
    pub luma: TextureView,
    pub chroma: [TextureView; 2],
    /// The width and height of the pixels that share a chroma sample.
    pub subsampling: [u32; 2],
    /// For each axis, whether a chroma sample is at the first of its pixels instead of between them.
    pub is_cosited: [bool; 2],
    /// The rows of the matrix that maps (Y, U, V, 1) to red, green and blue.
    pub rgb_matrix: [[f32; 4]; 3],
}

/// A DRM format modifier, and the device's support for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modifier {
    pub code: u64,
    pub planes: usize,
    pub is_renderable: bool,
}

impl Modifier {
    /// `DRM_FORMAT_MOD_LINEAR`.
    pub const LINEAR: u64 = 0;
}

/// The memory of a texture that is shared with another API or process. A shared texture may not
/// support every use of its format, and creating a view for an unsupported use fails.
#[derive(Clone, Copy, Debug)]
pub enum SharedMemory<'a> {
    Imported {
        memory: &'a ExternalMemory,
        offset: u64,
        tiling: Tiling,
    },
    DmaBuf(&'a DmaBuf),
    /// A new allocation for `Context::export_texture`. The texture supports every use of its
    /// format.
    Exportable,
}

/// The layout in which the external API releases or acquires a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageLayout {
    Undefined,
    General,
    ColorAttachment,
    DepthStencilAttachment,
    DepthStencilReadOnly,
    DepthReadOnlyStencilAttachment,
    DepthAttachmentStencilReadOnly,
    ShaderReadOnly,
    TransferSource,
    TransferDestination,
}

/// A texture whose ownership is transferred with a semaphore. Textures without shared memory are
/// ignored.
pub type TextureTransfer = (Texture, ImageLayout);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SemaphoreKind {
    #[default]
    Binary,
    /// A counter, whose waits and signals have a value.
    Timeline,
}
