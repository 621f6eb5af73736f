//! Opaque handles to the driver's objects.
//!
//! Dropping the last handle frees an object once the GPU has finished using it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::{BufferRange, Format};

macro_rules! impl_debug_as_type_name {
    ($name:ident) => {
        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(stringify!($name))
            }
        }
    };
}

macro_rules! shared_handles {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name(pub Arc<dyn Any + Send + Sync>);

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                Arc::ptr_eq(&self.0, &other.0)
            }
        }

        impl Eq for $name {}

        impl_debug_as_type_name!($name);
    )*};
}

macro_rules! owned_handles {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        pub struct $name(pub Box<dyn Any + Send>);

        impl_debug_as_type_name!($name);
    )*};
}

shared_handles! {
    /// An image with all its levels and layers. Any context of its screen may use it.
    Texture,
    /// A subresource range and format of a texture, for sampling, image load/store or rendering.
    TextureView,
    Sampler,
    /// A complete set of stages, or a compute shader.
    Program,
    /// A binary semaphore imported from another API.
    Semaphore,
}

owned_handles! {
    /// A buffer. Not `Sync`: the owner's lock protects the driver's storage and batch usage
    /// tracking.
    Buffer,
    /// A query, usable only with the context that created it.
    Query,
    Swapchain,
}

/// The resource that a [`ShaderHandle`] refers to.
#[derive(Clone, Copy)]
pub enum HandleTarget<'a> {
    /// A sampled texture, or a shader image if the sampler is `None`.
    View(&'a TextureView, Option<&'a Sampler>),
    Texels {
        range: BufferRange<'a>,
        format: Format,
        is_image: bool,
    },
}

/// A bindless texture or image handle, valid in every context.
#[derive(Clone)]
pub struct ShaderHandle {
    /// The descriptor heap index, never zero. Textures, images, and the buffer forms of both have
    /// separate index spaces.
    pub index: u32,
    pub object: Arc<dyn Any + Send + Sync>,
}
