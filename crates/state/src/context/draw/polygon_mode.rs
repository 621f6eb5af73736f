//! The state of polygon mode emulation, which `draw::unfilled` implements.

use std::sync::Arc;

use vitriol_legacy::polygon_mode::PolygonModeKey;
use vitriol_legacy::replay::{PARAMETER_VECTOR_COUNT, PrimitiveWords, VertexLayout};
use vitriol_link::Executable;
use vitriol_pipe::{self as pipe, CullMode, PolygonMode, RasterizerState};

use crate::context::draw::derived_programs::DerivedProgramCache;

#[derive(Default)]
pub struct PolygonModeEmulation {
    /// The mask of primitive modes that may need emulation.
    pub modes: u32,
    /// True if neither face is culled and their polygon modes differ.
    pub faces_differ: bool,
    /// The mask of primitive modes that the device cannot rasterize in the current state.
    pub cpu_modes: u32,
    pub(crate) programs: DerivedProgramCache<PolygonModeKey, pipe::Program>,
    pub(crate) replay: Replay,
}

/// Returns the front and back polygon modes, with `None` for a culled face.
pub(crate) fn get_visible_modes(rasterizer: &RasterizerState) -> [Option<PolygonMode>; 2] {
    let [front, back] = rasterizer.polygon_mode;
    let is_visible = |face| rasterizer.cull != face && rasterizer.cull != CullMode::Both;
    [
        is_visible(CullMode::Front).then_some(front),
        is_visible(CullMode::Back).then_some(back),
    ]
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum CaptureAttempt {
    #[default]
    First,
    /// The capture buffer was too small, and nothing has been rasterized.
    Overflowed,
    Repeated,
}

#[derive(Default)]
pub struct Replay {
    pub(crate) programs: DerivedProgramCache<ReplayKind, Option<ReplayPrograms>>,
    /// The programs that capture to a texture, by instance stride.
    pub(crate) texture_programs: DerivedProgramCache<u32, pipe::Program>,
    /// The estimated size in bytes of the output of a geometry or tessellation stage.
    pub(crate) estimated_size: u64,
    pub(crate) attempt: CaptureAttempt,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReplayKind {
    Plain,
    /// The generated geometry stage draws stippled edges.
    Stippled,
    /// The CPU assembles the primitives.
    Cpu,
}

/// The stipple and coverage parameters of a replayed vertex.
pub(crate) type VertexParameters = [[f32; 4]; PARAMETER_VECTOR_COUNT as usize];

pub struct ReplayPrograms {
    pub layout: VertexLayout,
    /// The application's vertex processing, with all outputs captured and no fragment stage.
    /// `None` without transform feedback.
    pub capture: Option<pipe::Program>,
    /// For smooth and for flat shading.
    pub primitive_words: [PrimitiveWords; 2],
    /// The application's fragment stage, after a vertex stage that reads captured vertices.
    pub replay: pipe::Program,
    pub replay_executable: Arc<Executable>,
    /// `replay_executable` with line stipple emulation, if requested. Only used with the generated
    /// geometry stage.
    pub stippled_executable: Option<Executable>,
}
