//! The `frames` set: whole frames in the shape of real programs' frames, with one module for each
//! kind of program. Each function takes `scale`, the factor by which it multiplies its work.

mod browsers;
mod cad;
mod classic_games;
mod emulators;
mod engines;
mod games_2d;
mod image_editors;
mod maps;
mod pixel_operations;
mod plotting;
mod simulators;
mod support;
mod toolkits;
mod video;

use crate::workloads::{Metric, Workload, WorkloadSet};

macro_rules! frames {
    ($($name:literal $version:literal $operation:literal => $prepare:expr,)*) => {
        pub const WORKLOADS: &[Workload] = &[
            $(Workload {
                metric: Metric::Rate,
                name: $name,
                set: WorkloadSet::Frames,
                version: $version,
                operation: $operation,
                prepare: $prepare,
            },)*
        ];
    };
}

frames! {
    "pick" "3.0" "a GL_SELECT pick among 1,024 named rectangles" => cad::create_pick_scene,
    "bitmap-text" "3.0" "an 8×13 glBitmap glyph from a display list, in strings of 24" => pixel_operations::create_bitmap_text_scene,
    "bones" "3.3" "change a matrix and draw, with a 4 KiB bone array that changes every eighth draw" => engines::create_bones_scene,
    "buffer-overwrite" "3.3" "overwrite the first 32 bytes of a 1 MiB vertex buffer, draw" => games_2d::create_buffer_overwrite_scene,
    "multisample-read" "3.3" "a 128×128 multisampled frame: resolve, read color and then depth" => simulators::create_multisample_read_scene,
    "simulator-large" "3.0" "a frame like MuJoCo's: 1,000 bodies with shadows at 640×480, with read-back" => |scale| simulators::create_rigid_body_scene(1000 * scale, [640, 480]),
    "simulator-small" "3.0" "the same with 20 bodies at 128×128" => |scale| simulators::create_rigid_body_scene(20 * scale, [128, 128]),
    "occlusion" "3.3" "an occlusion query, then a draw conditional on it" => engines::create_occlusion_scene,
    "outlines" "3.0" "glPushAttrib, a lit quad and its outline from client arrays, glPopAttrib" => cad::create_outlines_scene,
    "deferred" "3.3 core" "a deferred frame at 1280×720: shadow map, G-buffer, lighting, bloom" => engines::create_deferred_scene,
    "material-quads" "3.0" "glMaterialfv, and an immediate-mode quad" => cad::create_material_quads_scene,
    "attribute-stack" "3.0" "glPushAttrib(GL_ALL_ATTRIB_BITS) around an immediate-mode quad" => cad::create_attribute_stack_scene,
    "draw-depth-stencil" "3.0" "glDrawPixels of 256×256 depth values, and of stencil values" => pixel_operations::create_draw_depth_stencil_scene,
    "copy-depth" "3.0" "glCopyPixels of 256×256 depth values" => pixel_operations::create_copy_depth_scene,
    "arena" "3.0" "a frame like Quake 3's: 600 lightmapped and blended batches from client arrays" => classic_games::create_arena_scene,
    "voxels" "3.3 core" "a voxel world: 900 chunks in two layers, 4 of them rebuilt" => classic_games::create_voxel_scene,
    "sprites" "3.3 core" "a sprite batcher: 6,000 sprites, flushed at each of 300 texture changes" => games_2d::create_sprite_batch_scene,
    "forward" "3.3 core" "a forward renderer: 1,000 objects in a depth and a color pass, with uniform buffers" => engines::create_forward_scene,
    "immediate-gui" "3.3 core" "a frame like Dear ImGui's: 12 windows of scissored text, with state saved and restored" => toolkits::create_immediate_gui_scene,
    "video-planes" "3.3 core" "a 1080p video frame: three YUV planes through pixel buffers, scaled, with subtitles" => video::create_player_scene,
    "direct3d" "3.3" "a Direct3D 9 frame as Wine issues it: 1,500 draws with constant arrays, sampler objects and mapped buffers" => emulators::create_direct3d_scene,
    "console" "3.3 core" "a console emulator: 1,200 small streamed draws with state changes, 12 framebuffer copies, 6 new textures" => emulators::create_console_scene,
    "map-tiles" "OpenGL ES 3.0" "a vector map: 24 tiles with stencil masks, in 40 layers" => maps::create_vector_map_scene,
    "plots" "3.0" "16 live plots of 4 curves and markers, with glGetError after each step" => plotting::create_live_plots_scene,
    "terminal" "3.3 core" "a terminal: 160×60 instanced cells with dual-source blending, and 8 new glyphs" => toolkits::create_terminal_scene,
    "scene-graph" "3.3 core" "a frame like Qt Quick's: 300 batches with uniform buffers, clips and 4 layers" => toolkits::create_scene_graph_scene,
    "particles" "3.3 core" "60 emitters of 256 particles, each moved by transform feedback and drawn instanced" => engines::create_particles_scene,
    "canvas" "3.3 core" "a frame like Skia's: 600 stenciled paths, gradients, images and text runs, multisampled, with 6 blurs" => browsers::create_canvas_scene,
    "web-page" "4.3 core" "a frame like WebRender's: 6 of 12 cached tiles redrawn in 20 instanced batches each" => browsers::create_page_scene,
    "widgets" "3.3 core" "a frame like GTK 4's: 800 nodes with rounded clips, and 6 temporary framebuffers" => toolkits::create_widgets_scene,
    "depth-peeling" "3.3 core" "a frame like VTK's: 200 translucent actors in 4 layers, with a wait for a query after each" => plotting::create_depth_peeling_scene,
    "assembly" "3.0" "a CAD view: 500 clipped parts with faces and edges, 25 of them labeled" => cad::create_assembly_scene,
    "dataset" "3.3 core" "a 256×256 image from a script: upload an object, draw 25, read back, delete it" => simulators::create_dataset_scene,
    "compositor" "3.3" "a desktop: 10 windows with 15 damaged rectangles uploaded, drawn in 4 scissored regions" => video::create_compositor_scene,
    "platformer" "3.3 core" "a frame like SuperTux's: 109 draws that look up locations and respecify two buffers" => games_2d::create_platformer_scene,
    "immediate-sprites" "3.0" "a 2D game: 350 immediate-mode sprites and text, with blending switched around each" => games_2d::create_immediate_sprites_scene,
    "billboards" "3.0" "a frame like Neverball's: 100 lit meshes with a texture combiner, and 200 billboards" => classic_games::create_billboards_scene,
    "cascades" "3.3 core" "a frame like Godot 3's: 300 objects in 4 shadow cascades and 2 passes, glow, and 120 glyphs" => engines::create_cascades_scene,
    "gpu-culling" "4.5 core" "4,096 objects from a persistent ring, culled in 32 dispatches and drawn indirectly" => engines::create_gpu_culling_scene,
    "paint" "3.3 core" "a painting program: 100 brush dabs that each copy from the canvas, and 6 layers" => image_editors::create_paint_scene,
    "camera-batch" "3.3 core" "32 cameras of 64×64 with 30 objects each, read through one pixel buffer" => simulators::create_camera_batch_scene,
}
