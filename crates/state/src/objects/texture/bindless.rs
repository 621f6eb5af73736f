//! The share group's table of texture and image handles (`ARB_bindless_texture`).

use foldhash::HashMap;
use vitriol_pipe::ShaderHandle;

use crate::core::Handle;
use crate::core::gl::GLenum;
use crate::objects::Shared;
use crate::objects::sampler::Sampler;
use crate::objects::texture::{Texture, release_texture};

/// How shaders access the texture through a handle.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HandleUsage {
    Sampled(Option<Handle<Sampler>>),
    Image {
        level: u32,
        layered: bool,
        layer: u32,
        format: GLenum,
    },
}

pub(crate) struct HandleRecord {
    pub(crate) texture: Handle<Texture>,
    pub(crate) usage: HandleUsage,
    /// `None` if the handle has no valid view, in which case reads return zero.
    pub(crate) target: Option<ShaderHandle>,
}

/// The handles of a share group.
#[derive(Default)]
pub(crate) struct HandleTable {
    pub(crate) records: HashMap<u64, HandleRecord>,
    pub(crate) created_count: u32,
}

impl HandleTable {
    /// Removes the handles of a destroyed texture.
    pub fn remove_texture_handles(&mut self, texture: &Texture) {
        texture
            .handles
            .iter()
            .for_each(|handle| drop(self.records.remove(handle)));
    }
}

pub(crate) fn release_objects(shared: &mut Shared, handle: u64) {
    let HandleRecord { texture, usage, .. } = shared.texture.handles.records[&handle];
    if let HandleUsage::Sampled(Some(sampler)) = usage {
        shared.texture.samplers.release(sampler);
    }
    release_texture(shared, texture);
}
