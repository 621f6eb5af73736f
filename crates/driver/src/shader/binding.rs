//! A shader resource's stage, kind and slot, and the slots of the driver's own resources.

use ash::vk;
use vitriol_link::ResourceKind;
use vitriol_pipe::{
    MAX_COLOR_ATTACHMENTS, MAX_IMAGES, MAX_SAMPLERS, MAX_STORAGE_BUFFERS, MAX_UNIFORM_BUFFERS,
    Stage,
};

use crate::util::convert;

/// The vertex stage's buffer slot for emulated state that is too large for push constants. Every
/// stage may read it.
const TABLES_SLOT: u32 = MAX_STORAGE_BUFFERS as u32;

const _: () = assert!(MAX_UNIFORM_BUFFERS <= MAX_STORAGE_BUFFERS && MAX_STORAGE_BUFFERS < SLOTS);

/// The first of the fragment stage's sampler slots for attachments that are read as textures.
pub const SAMPLED_ATTACHMENT_SLOT: u32 = MAX_SAMPLERS as u32;

/// The first of the fragment stage's image slots for input attachments.
pub const ATTACHMENT_SLOT: u32 = MAX_IMAGES as u32;

pub const SLOTS: usize = MAX_IMAGES + MAX_COLOR_ATTACHMENTS;

const _: () = assert!(MAX_SAMPLERS + MAX_COLOR_ATTACHMENTS <= SLOTS);

/// One entry of a binding table. Its index in the table is its Vulkan binding number in set 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub stage: Stage,
    pub kind: ResourceKind,
    pub slot: u32,
    pub count: u32,
}

impl Binding {
    /// The binding of [`crate::shader::Tables`], as a uniform buffer or a storage buffer.
    pub fn for_tables(kind: ResourceKind) -> Self {
        Self {
            stage: Stage::Vertex,
            kind,
            slot: TABLES_SLOT,
            count: 1,
        }
    }

    pub fn is_tables(&self) -> bool {
        matches!(
            self.kind,
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer
        ) && self.slot == TABLES_SLOT
    }

    /// The binding through which the fragment stage reads a color attachment.
    pub fn for_fetch_attachment(attachment: u32, sampled: bool) -> Self {
        let (kind, slot) = if sampled {
            (ResourceKind::Sampler, SAMPLED_ATTACHMENT_SLOT + attachment)
        } else {
            (ResourceKind::Image, ATTACHMENT_SLOT + attachment)
        };
        Self {
            stage: Stage::Fragment,
            kind,
            slot,
            count: 1,
        }
    }

    pub fn descriptor_type(&self) -> vk::DescriptorType {
        match self.kind {
            ResourceKind::Image if self.slot >= ATTACHMENT_SLOT => {
                vk::DescriptorType::INPUT_ATTACHMENT
            }
            kind => convert::descriptor_type(kind),
        }
    }
}
