//! The driver's view of a linked program: IR with all locations and slots assigned.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vitriol_ir::{GlobalId, ImageType, Module, Scalar, Stage, StateToken};

pub const MAX_FEEDBACK_BUFFERS: usize = 4;

/// A set of graphics stages, or a compute shader. The driver receives only
/// [connected](Self::is_connected) executables.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Executable {
    /// Indexed by `Stage as usize`.
    pub stages: [Option<Arc<StageCode>>; 6],
    /// One entry per location that the vertex stage reads, sorted by location.
    pub vertex_inputs: Vec<VertexInput>,
    /// One entry per location and index that the fragment stage writes. `gl_FragColor` has location
    /// 0.
    pub fragment_outputs: Vec<FragmentOutput>,
    /// The stride in bytes of each transform feedback buffer, or zero if nothing is captured to it.
    pub feedback_strides: [u32; MAX_FEEDBACK_BUFFERS],
    /// The vertex stream that each transform feedback buffer captures.
    pub feedback_streams: [u32; MAX_FEEDBACK_BUFFERS],
    /// The number of locations that [`crate::combine_stages`] may use between two stages.
    pub varying_locations: u32,
}

impl Executable {
    pub fn stage(&self, stage: Stage) -> Option<&StageCode> {
        self.stages[stage as usize].as_deref()
    }

    /// Returns the last pre-rasterization stage that can output vertices.
    pub fn last_vertex_stage(&self) -> Option<&StageCode> {
        [Stage::Geometry, Stage::TessEvaluation, Stage::Vertex]
            .into_iter()
            .find_map(|stage| self.stage(stage))
    }

    /// Returns whether all stage interfaces match as Vulkan requires. If not, call
    /// [`crate::combine_stages`].
    pub fn is_connected(&self) -> bool {
        self.stages
            .iter()
            .flatten()
            .all(|code| !code.open_inputs && !code.open_outputs)
    }

    pub fn uses_handles(&self) -> bool {
        self.stages
            .iter()
            .flatten()
            .any(|code| !code.heaps.is_empty())
    }

    /// Returns a bitmask of the attributes that the vertex stage reads.
    pub fn attribute_mask(&self) -> u32 {
        self.vertex_inputs
            .iter()
            .fold(0, |mask, input| mask | 1 << input.attribute)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageCode {
    pub module: Module,
    pub default_block: DefaultBlock,
    /// The number of application uniform blocks, as linked. They use uniform buffer slots 1 and up.
    pub uniform_block_count: u32,
    /// The number of uniform buffer slots after lowering. Slot 0 is counted whenever a later slot
    /// is used, even if it is empty.
    pub uniform_buffer_count: u32,
    /// The resources in declaration order, except that uniform buffer 0 is first.
    pub resources: Vec<Resource>,
    /// The globals for the driver's descriptor heaps, which bindless handles index. Heaps have no
    /// slots.
    pub heaps: Vec<Resource>,
    /// The previous stage is in another program, so only explicit input locations are assigned.
    pub open_inputs: bool,
    /// The next stage is in another program, so only explicit output locations are assigned.
    pub open_outputs: bool,
}

impl StageCode {
    /// Returns the uniform buffer slot of the array buffer, which follows the application's blocks.
    pub fn get_array_slot(&self) -> u32 {
        self.uniform_block_count + 1
    }
}

/// The layout of uniform buffer 0, in three sections: the program's uniforms, context-supplied
/// words, and built-in state. The size of each section is a multiple of 16 bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DefaultBlock {
    /// The total size in bytes, or zero if the stage has no uniform buffer 0.
    pub size: u32,
    pub uniforms_size: u32,
    /// The size of the array buffer, or zero if there is none. It holds the large arrays that would keep buffer 0 from
    /// being small, so that a change of another uniform does not copy them.
    pub arrays_size: u32,
    /// One word per subroutine uniform location, which holds the index of the selected function.
    pub subroutine_words: u32,
    /// One word per atomic counter buffer, which holds the distance in words from the start of the
    /// bound range to the GL offset.
    pub counter_words: u32,
    /// The built-in state, one `vec4` per token.
    pub state: Vec<StateToken>,
}

impl DefaultBlock {
    /// Returns the size in bytes of the context-supplied section.
    pub fn context_size(&self) -> u32 {
        ((self.subroutine_words + self.counter_words) * 4).next_multiple_of(16)
    }
}

/// A global that needs a descriptor. Arrays are one-dimensional and occupy consecutive slots.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub global: GlobalId,
    pub kind: ResourceKind,
    pub slot: u32,
    pub count: u32,
    /// The image type, for samplers and images.
    pub image: Option<ImageType>,
}

/// Texel buffers share the slots of samplers or of images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ResourceKind {
    UniformBuffer,
    StorageBuffer,
    Sampler,
    SamplerBuffer,
    Image,
    ImageBuffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VertexInput {
    pub location: u32,
    /// The GL attribute index. Equals `location`, except for the upper half of a `dvec3` or
    /// `dvec4`.
    pub attribute: u32,
    /// The byte offset within the attribute: 16 for an upper half, otherwise 0.
    pub offset: u32,
    /// The shader reads a 64-bit type as `uint` words.
    pub scalar: Scalar,
    /// The number of 32-bit words, up to the last declared component.
    pub components: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FragmentOutput {
    pub location: u32,
    /// 1 for the second source of dual-source blending.
    pub index: u32,
    pub scalar: Scalar,
}
