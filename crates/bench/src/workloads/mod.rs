//! The table of workloads.

mod buffers;
mod deferred_results;
mod fixed_function;
mod pixels;
mod shaders;
mod state_changes;

use buffers::StreamingMethod;
use shaders::{AfterDraw, Salt};
use state_changes::{AccessMode, StateChange};
use vitriol_client::gl;

use crate::scene::Scene;

#[derive(Clone, Copy, PartialEq)]
pub enum WorkloadSet {
    /// Whole frames, in the shape of real programs' frames.
    Frames,
    /// One workload for each common source of CPU cost in applications.
    Core,
    /// Other sizes and API variants of the core workloads.
    Wide,
    /// Not CPU-bound rates, and therefore excluded from the means.
    Other,
}

impl WorkloadSet {
    pub fn name(self) -> &'static str {
        match self {
            Self::Frames => "frames",
            Self::Core => "core",
            Self::Wide => "wide",
            Self::Other => "other",
        }
    }
}

/// The quantity that a workload reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    /// Thousands of operations per second, including GPU completion.
    Rate,
    /// Like `Rate`, with each frame presented to a window.
    PresentRate,
    /// Milliseconds from loading the driver to the end of the first frame.
    FirstFrame,
    /// The peak resident memory of the process in mebibytes, after the first frame.
    PeakMemory,
}

impl Metric {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Rate | Self::PresentRate => "",
            Self::FirstFrame => " ms",
            Self::PeakMemory => " MiB",
        }
    }

    /// Converts `value` to a score for which higher is better.
    pub fn to_score(self, value: f64) -> f64 {
        if matches!(self, Self::Rate | Self::PresentRate) {
            value
        } else {
            value.recip()
        }
    }
}

pub struct Workload {
    pub metric: Metric,
    pub name: &'static str,
    pub set: WorkloadSet,
    /// The minimum `GL_VERSION`, followed by ` core` if the workload uses the core profile.
    pub version: &'static str,
    pub operation: &'static str,
    /// Takes the factor by which a workload of the `frames` set multiplies its size.
    pub prepare: fn(usize) -> Scene,
}

/// Returns all workloads, in the order of the report.
pub fn list_workloads() -> impl Iterator<Item = &'static Workload> {
    crate::frames::WORKLOADS.iter().chain(WORKLOADS)
}

macro_rules! workloads {
    ($($set:ident $metric:ident $name:literal $version:literal $operation:literal => $scene:expr,)*) => {
        const WORKLOADS: &[Workload] = &[
            $(Workload {
                metric: Metric::$metric,
                name: $name,
                set: WorkloadSet::$set,
                version: $version,
                operation: $operation,
                prepare: |_| $scene,
            },)*
        ];
    };
}

// The first argument is the grid size. A second number is a mesh size in quads, an image size, or
// an object count.
workloads! {
    Core Rate "uniforms" "2.1" "set a matrix and a color, draw" => state_changes::create_uniforms_scene(64),
    Core Rate "materials" "2.1" "change vertex array, two textures and uniforms, draw" => state_changes::create_materials_scene(64, AccessMode::Bound),
    Core Rate "programs" "2.1" "change program, blending, textures and uniforms, draw" => state_changes::create_programs_scene(64),
    Core Rate "block-range" "3.3" "bind a block range, draw" => buffers::create_block_range_scene(64),
    Core Rate "block-update" "3.3" "rewrite a small uniform buffer, draw" => buffers::create_block_update_scene(64, 1, AccessMode::Bound),
    Core Rate "stream-orphan" "2.1" "orphan and refill a vertex buffer, draw" => buffers::create_streaming_scene(32, 2, StreamingMethod::Orphan),
    Core Rate "immediate" "2.1" "push a matrix, lit immediate-mode quad" => fixed_function::create_immediate_scene(64, 1),
    Core Rate "list" "2.1" "push a matrix, lit quad from a display list" => fixed_function::create_display_list_scene(64, 1),
    Core Rate "texture-update" "2.1" "update 16×16 texels, draw with them" => pixels::create_upload_scene(16, 16, gl::RGBA),
    Core Rate "upload-rgb" "2.1" "upload 1024×1024 RGB, draw" => pixels::create_upload_scene(2, 1024, gl::RGB),
    Core Rate "framebuffers" "2.1" "switch framebuffer, draw from the last one" => pixels::create_framebuffers_scene(8),
    Core Rate "read-rgb" "2.1" "draw, read back 512×512 RGB" => pixels::create_readback_scene(1, gl::RGB),
    Core Rate "compile" "3.3" "compile, link and first draw of a lit material" => shaders::create_compile_scene(1, Salt::New, AfterDraw::Delete),
    Wide Rate "block-update-large" "3.3" "rewrite a 10 KiB uniform buffer, draw" => buffers::create_block_update_scene(16, 128, AccessMode::Bound),
    Wide Rate "stream-orphan-large" "2.1" "orphan and refill 288 KiB of vertices, draw" => buffers::create_streaming_scene(4, 64, StreamingMethod::Orphan),
    Wide Rate "stream-subdata" "2.1" "overwrite a vertex buffer in use, draw" => buffers::create_streaming_scene(32, 2, StreamingMethod::SubData),
    Wide Rate "stream-subdata-large" "2.1" "overwrite 288 KiB of vertices in use, draw" => buffers::create_streaming_scene(4, 64, StreamingMethod::SubData),
    Wide Rate "stream-mapped" "3.0" "map the next range of a ring, fill, draw" => buffers::create_streaming_scene(32, 2, StreamingMethod::Mapped),
    Wide Rate "stream-mapped-large" "3.0" "map 288 KiB of a ring, fill, draw" => buffers::create_streaming_scene(4, 64, StreamingMethod::Mapped),
    Wide Rate "stream-persistent" "4.4" "write to a fenced persistent ring, draw" => buffers::create_streaming_scene(32, 2, StreamingMethod::Persistent),
    Wide Rate "stream-persistent-large" "4.4" "write 288 KiB to a persistent ring, draw" => buffers::create_streaming_scene(4, 64, StreamingMethod::Persistent),
    Wide Rate "immediate-large" "2.1" "1,024 lit immediate-mode quads" => fixed_function::create_immediate_scene(4, 32),
    Wide Rate "list-large" "2.1" "1,024 lit quads from a display list" => fixed_function::create_display_list_scene(8, 32),
    Wide Rate "client-arrays" "2.1" "draw 2 triangles from client memory" => fixed_function::create_client_arrays_scene(64, 1),
    Wide Rate "client-arrays-large" "2.1" "draw 8,192 triangles from client memory" => fixed_function::create_client_arrays_scene(4, 64),
    Wide Rate "upload-rgba" "2.1" "upload 1024×1024 RGBA, draw" => pixels::create_upload_scene(2, 1024, gl::RGBA),
    Wide Rate "read-rgba" "2.1" "draw, read back 512×512 RGBA" => pixels::create_readback_scene(1, gl::RGBA),
    Wide Rate "read-small" "2.1" "draw, read back 32×32 RGBA" => pixels::create_readback_scene(16, gl::RGBA),
    Wide Rate "instances" "3.3" "draw 16 instances" => shaders::create_instanced_scene(64, 16),
    Wide Rate "instances-large" "3.3" "draw 4,096 instances" => shaders::create_instanced_scene(128, 4096),
    Wide Rate "indirect" "4.3" "one indirect draw" => shaders::create_indirect_scene(64, 1),
    Wide Rate "indirect-large" "4.3" "1,024 indirect draws in one call" => shaders::create_indirect_scene(64, 1024),
    Wide Rate "compute" "4.3" "set uniforms, dispatch one work group" => shaders::create_compute_scene(32),
    Wide Rate "compute-large" "4.3" "dispatch 1,024 work groups" => shaders::create_compute_scene(2),
    Wide Rate "draws" "2.1" "draw, with no change" => state_changes::create_draw_ranges_scene(64, false),
    Wide Rate "draws-indexed" "2.1" "draw with indices, with no change" => state_changes::create_draw_ranges_scene(64, true),
    Wide Rate "change-texture" "2.1" "change one texture and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::Texture),
    Wide Rate "change-array" "3.0" "change vertex array and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::VertexArray),
    Wide Rate "change-pointer" "2.1" "change a vertex buffer and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::Pointer),
    Wide Rate "change-blend" "2.1" "change blending and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::Blend),
    Wide Rate "change-scissor" "2.1" "change the scissor and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::Scissor),
    Wide Rate "change-program" "2.1" "change program and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::Program),
    Wide Rate "materials-direct" "4.5" "materials, by direct state access" => state_changes::create_materials_scene(64, AccessMode::Direct),
    Wide Rate "block-update-direct" "4.5" "block-update, by direct state access" => buffers::create_block_update_scene(64, 1, AccessMode::Direct),
    Wide Rate "uniforms-es" "OpenGL ES 3.0" "uniforms, in OpenGL ES" => state_changes::create_uniforms_scene(64),
    Wide Rate "materials-es" "OpenGL ES 3.0" "materials, in OpenGL ES" => state_changes::create_materials_scene(64, AccessMode::Bound),
    Wide Rate "texture-update-es" "OpenGL ES 3.0" "texture-update, in OpenGL ES" => pixels::create_upload_scene(16, 16, gl::RGBA),
    Wide Rate "texture-update-rgb" "2.1" "update 16×16 RGB texels, draw with them" => pixels::create_upload_scene(16, 16, gl::RGB),
    Wide Rate "read-small-rgb" "2.1" "draw, read back 32×32 RGB" => pixels::create_readback_scene(16, gl::RGB),
    Wide Rate "read-buffer" "3.0" "draw, read 128×128 into a pixel buffer, map it a frame later" => deferred_results::create_pixel_buffer_scene(4),
    Wide Rate "queries" "2.1" "draw in an occlusion query, read it a frame later" => deferred_results::create_queries_scene(16),
    Wide Rate "fences" "3.2" "draw, set a fence, wait for it a frame later" => deferred_results::create_fences_scene(8),
    Wide Rate "uniforms-large" "2.1" "uniforms, with 65,536 draws in a frame" => state_changes::create_uniforms_scene(256),
    Wide Rate "objects" "3.0" "draw one of 256 objects, each with its own buffer and texture" => state_changes::create_objects_scene(16),
    Wide Rate "objects-large" "3.0" "draw one of 4,096 such objects" => state_changes::create_objects_scene(64),
    Wide Rate "change-raster" "2.1" "change culling, polygon offset and uniforms, draw" => state_changes::create_single_change_scene(64, StateChange::Raster),
    Wide Rate "atlas-update" "2.1" "update 32×32 texels of a 512×512 atlas, draw with them" => pixels::create_atlas_scene(16),
    Wide Rate "mipmaps" "3.0" "upload 256×256 RGBA, generate mipmaps, draw" => pixels::create_mipmaps_scene(4),
    Wide Rate "passes" "3.0" "clear and draw a small image of its own, and show it later" => pixels::create_passes_scene(8),
    Wide Rate "conditions" "3.0" "draw in an occlusion query, and later draw if it passed" => deferred_results::create_conditional_render_scene(16),
    Wide Rate "compile-finish" "3.3" "compile, and wait for the first draw to finish" => shaders::create_compile_scene(1, Salt::New, AfterDraw::Finish),
    Other Rate "compile-again" "3.3" "compile, with the program in the disk cache" => shaders::create_compile_scene(1, Salt::Same, AfterDraw::Delete),
    Other PresentRate "present" "3.0" "show a 1920×1080 frame; needs --system" => state_changes::create_uniforms_scene(8),
    Other FirstFrame "first-frame" "2.1" "start, and finish a small frame" => state_changes::create_uniforms_scene(8),
    Other FirstFrame "load-new" "3.3" "start, and draw with 100 new programs" => shaders::create_compile_scene(10, Salt::New, AfterDraw::Delete),
    Other FirstFrame "load-again" "3.3" "start, and draw with 100 programs of an earlier run" => shaders::create_compile_scene(10, Salt::Same, AfterDraw::Delete),
    Other PeakMemory "memory" "3.3" "keep 1,024 linked programs" => shaders::create_compile_scene(32, Salt::New, AfterDraw::Keep),
    Other Rate "fractal" "3.3" "a shader-bound frame" => shaders::create_fractal_scene(),
}
