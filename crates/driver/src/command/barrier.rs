//! Pipeline barriers, and the stages and accesses that they order.

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stages};
use smallvec::SmallVec;

use super::Stream;

/// The stage and access masks of one side of a dependency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub stages: Stages,
    pub access: Access,
}

const WRITES: Access = Access::from_raw(
    Access::MEMORY_WRITE.as_raw()
        | Access::TRANSFER_WRITE.as_raw()
        | Access::SHADER_STORAGE_WRITE.as_raw()
        | Access::COLOR_ATTACHMENT_WRITE.as_raw()
        | Access::DEPTH_STENCIL_ATTACHMENT_WRITE.as_raw(),
);

macro_rules! scopes {
    ($($name:ident = $($stage:ident)|+, $($access:ident)|+;)*) => {$(
        pub const $name: Self = Self {
            stages: Stages::from_raw($(Stages::$stage.as_raw())|+),
            access: Access::from_raw($(Access::$access.as_raw())|+),
        };
    )*};
}

impl Scope {
    scopes! {
        NONE = NONE, NONE;
        ALL = ALL_COMMANDS, MEMORY_READ | MEMORY_WRITE;
        ALL_WRITES = ALL_COMMANDS, MEMORY_WRITE;
        HOST_READ = HOST, HOST_READ;
        TRANSFER_READ = ALL_TRANSFER, TRANSFER_READ;
        TRANSFER_WRITE = ALL_TRANSFER, TRANSFER_WRITE;
        COLOR_ATTACHMENT = COLOR_ATTACHMENT_OUTPUT, COLOR_ATTACHMENT_READ | COLOR_ATTACHMENT_WRITE;
        DEPTH_ATTACHMENT = EARLY_FRAGMENT_TESTS | LATE_FRAGMENT_TESTS,
            DEPTH_STENCIL_ATTACHMENT_READ | DEPTH_STENCIL_ATTACHMENT_WRITE;
        READ_ONLY_DEPTH_ATTACHMENT = EARLY_FRAGMENT_TESTS | LATE_FRAGMENT_TESTS, DEPTH_STENCIL_ATTACHMENT_READ;
        INPUT_ATTACHMENT = FRAGMENT_SHADER, INPUT_ATTACHMENT_READ;
        GRAPHICS_SAMPLED = PRE_RASTERIZATION_SHADERS | FRAGMENT_SHADER, SHADER_SAMPLED_READ;
        GRAPHICS_STORAGE = PRE_RASTERIZATION_SHADERS | FRAGMENT_SHADER, SHADER_STORAGE_READ | SHADER_STORAGE_WRITE;
        COMPUTE_SAMPLED = COMPUTE_SHADER, SHADER_SAMPLED_READ;
        COMPUTE_STORAGE = COMPUTE_SHADER, SHADER_STORAGE_READ | SHADER_STORAGE_WRITE;
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            stages: self.stages | other.stages,
            access: self.access | other.access,
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.stages.contains(other.stages) && self.access.contains(other.access)
    }

    pub fn is_write(self) -> bool {
        self.access.intersects(WRITES)
    }

    pub fn is_attachment(self) -> bool {
        self.stages
            .intersects(Stages::COLOR_ATTACHMENT_OUTPUT | Stages::LATE_FRAGMENT_TESTS)
    }

    /// Returns the source scope that follows these accesses. Reads need only an execution dependency.
    pub fn to_source(self) -> Self {
        Self {
            access: self.access & WRITES,
            ..self
        }
    }
}

pub type ImageBarrier = vk::ImageMemoryBarrier2<'static>;

pub fn create_layout_transition(
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    old_layout: vk::ImageLayout,
    new_layout: vk::ImageLayout,
) -> ImageBarrier {
    let transition = ImageBarrier::default()
        .old_layout(old_layout)
        .new_layout(new_layout)
        .image(image)
        .subresource_range(range);
    with_scopes(transition, Scope::ALL_WRITES, Scope::ALL)
}

pub fn with_scopes(transition: ImageBarrier, source: Scope, destination: Scope) -> ImageBarrier {
    transition
        .src_stage_mask(source.stages)
        .src_access_mask(source.access)
        .dst_stage_mask(destination.stages)
        .dst_access_mask(destination.access)
}

/// The dependencies and layout transitions of one `vkCmdPipelineBarrier2`.
#[derive(Default)]
pub struct Barrier {
    pub source: Scope,
    pub destination: Scope,
    pub transitions: SmallVec<[ImageBarrier; 2]>,
}

impl Barrier {
    /// Returns a barrier that orders all earlier work on the queue before `destination`.
    pub fn after_all_work(destination: Scope) -> Self {
        Self {
            source: Scope::ALL_WRITES,
            destination,
            transitions: SmallVec::new(),
        }
    }

    pub fn add_dependency(&mut self, source: Scope, destination: Scope) {
        self.source = self.source.union(source);
        self.destination = self.destination.union(destination);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.destination == Scope::NONE && self.transitions.is_empty()
    }

    /// Records the barrier and empties it. Returns false if there was nothing to record.
    #[inline]
    pub fn record(&mut self, stream: &mut Stream) -> bool {
        if self.is_empty() {
            return false;
        }
        let source = std::mem::take(&mut self.source);
        let destination = std::mem::take(&mut self.destination);
        let transitions = stream.push_data(&self.transitions);
        self.transitions.clear();
        stream.push(move |executor| {
            let dependency = [vk::MemoryBarrier2::default()
                .src_stage_mask(source.stages)
                .src_access_mask(source.access)
                .dst_stage_mask(destination.stages)
                .dst_access_mask(destination.access)];
            let dependency_count = usize::from(destination != Scope::NONE);
            // SAFETY: the data reference belongs to this stream, and the batch keeps the images alive.
            unsafe {
                let info = vk::DependencyInfo::default()
                    .memory_barriers(&dependency[..dependency_count])
                    .image_memory_barriers(executor.data.get(transitions));
                executor
                    .device
                    .raw
                    .cmd_pipeline_barrier2(executor.commands, &info)
            }
        });
        true
    }
}
