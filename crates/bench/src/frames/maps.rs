//! Map renderers.

use super::support::*;

/// Each tile writes its number to the stencil buffer. Each style layer then draws its bucket of
/// each tile, clipped by that number. Every tenth layer has labels, which are not clipped.
pub fn create_vector_map_scene(scale: usize) -> Scene {
    const TILE_COUNT: usize = 24;
    const TILE_SIZE: f32 = 216.0;
    let target = Target::new(WINDOW);
    let fill_program = Program::for_sprites("parameters");
    let line_program =
        Program::for_sprites("parameters * vec4(1.0, 1.0, 1.0, 1.0 - abs(2.0 * uv.y - 1.0))");
    let label_program =
        Program::for_sprites("vec4(parameters.rgb, smoothstep(0.3, 0.7, texture(image0, uv).r))");
    let atlases = [0; TILE_COUNT].map(|_| create_glyph_atlas());
    let is_label_layer = |layer: usize| layer % 10 == 9;
    let create_bucket = |bucket: usize| {
        let layer = bucket / TILE_COUNT;
        let origins =
            (0..12).map(|feature| hash_to_point(12 * bucket + feature, [TILE_SIZE as i32; 2]));
        let size = [vec2(14.0, 14.0), vec2(60.0, 3.0)][layer % 2];
        let sprites =
            if is_label_layer(layer) {
                Vec::from_iter(
                    origins
                        .take(2)
                        .flat_map(|origin| generate_text(origin, 8, bucket)),
                )
            } else {
                Vec::from_iter(origins.map(|origin| {
                    Rectangle::new(origin, size).to_sprite(Rectangle::UNIT, [255; 4])
                }))
            };
        upload_sprites(&sprites, gl::STATIC_DRAW)
    };
    let buckets = Vec::from_iter((0..40 * scale * TILE_COUNT).map(create_bucket));
    let extent = Rectangle::new(Vec2::ZERO, Vec2::splat(TILE_SIZE));
    let mask = upload_sprites(
        &[extent.to_sprite(Rectangle::UNIT, [255; 4])],
        gl::STATIC_DRAW,
    );
    // SAFETY: the commands take no pointer.
    target.create_scene(move |frame| unsafe {
        let matrices: [Mat4; TILE_COUNT] = std::array::from_fn(|tile| {
            let origin = Rectangle::from_cell(tile, 6, extent.size).origin - (frame % 16) as f32;
            target.get_pixel_projection() * Mat4::from_translation(origin.extend(0.0))
        });
        gl::StencilMask(0xff);
        target.bind_and_clear();
        gl::Enable(gl::STENCIL_TEST);
        gl::StencilOp(gl::KEEP, gl::KEEP, gl::REPLACE);
        set_color_writes(false);
        fill_program.bind();
        for (&matrix, number) in matrices.iter().zip(1..) {
            gl::StencilFunc(gl::ALWAYS, number, 0xff);
            fill_program.matrix.set(matrix);
            mask.draw();
        }
        set_color_writes(true);
        gl::StencilMask(0);
        enable_alpha_blending();
        for (layer, buckets) in buckets.chunks(TILE_COUNT).enumerate() {
            let has_labels = is_label_layer(layer);
            let program = if has_labels {
                label_program
            } else {
                [fill_program, line_program][layer % 2]
            };
            program.bind();
            program.parameters.set(get_float_color(5 * layer));
            set_enabled(gl::STENCIL_TEST, !has_labels);
            gl::DepthRangef(1.0 / (2 + layer) as f32, 1.0 / (2 + layer) as f32);
            for (tile, bucket) in buckets.iter().enumerate() {
                if has_labels {
                    bind_texture(0, atlases[tile]);
                } else {
                    gl::StencilFunc(gl::EQUAL, tile as i32 + 1, 0xff);
                }
                program.matrix.set(matrices[tile]);
                bucket.draw();
            }
        }
    })
}
