//! Web browsers: a vector graphics canvas and a page compositor.

use super::support::*;

/// Returns a triangle fan whose outline is a concave star of radius 1, in sprite vertices.
fn generate_star(point_count: usize) -> Vec<SpriteVertex> {
    let get_vertex = |index: usize| {
        let angle = index as f32 * std::f32::consts::PI / point_count as f32;
        let position = Vec2::from_angle(angle) * [1.0, 0.5][index % 2];
        SpriteVertex {
            position,
            coordinates: position,
            color: [255; 4],
        }
    };
    (0..2 * point_count).map(get_vertex).collect()
}

/// All vertices are uploaded at the start of the flush. A path is filled by writing its winding
/// numbers to the stencil buffer and covering its bounds. A shadow is blurred in two passes.
pub fn create_canvas_scene(scale: usize) -> Scene {
    const STAR_POINTS: usize = 12;
    let canvas = Target::multisampled(WINDOW);
    let window = Target::with_color(WINDOW, RGBA8);
    let scratch = [0; 2].map(|_| Target::with_color([64; 2], RGBA8));
    let [solid, gradient, image, text] = [
        "parameters",
        "mix(parameters, parameters.bgra, uv.x)",
        "texture(image0, uv)",
        GLYPH_COLOR,
    ]
    .map(Program::for_sprites);
    let blur = Program::for_fullscreen(BLUR_STATEMENTS);
    let atlas = create_glyph_atlas();
    let images = create_material_textures(16, 64);
    let star = generate_star(STAR_POINTS);
    let bounds =
        Rectangle::new(Vec2::NEG_ONE, Vec2::splat(2.0)).to_sprite(Rectangle::UNIT, [255; 4]);
    let mut vertices = Vec::new();
    let offsets = Vec::from_iter((0..600 * scale).map(|index| {
        let offset = size_of_val(&vertices[..]);
        if index % 4 == 3 {
            vertices.extend(generate_text(Vec2::ZERO, 12, index).flatten());
        } else {
            vertices.extend(bounds);
        }
        if index % 4 == 0 {
            vertices.extend(&star);
        }
        offset
    }));
    create_empty_vertex_array();
    create_bound_buffer(
        gl::ELEMENT_ARRAY_BUFFER,
        &generate_quad_indices(12),
        gl::STATIC_DRAW,
    );
    create_bound_buffer(gl::ARRAY_BUFFER, &vertices, gl::DYNAMIC_DRAW);
    // SAFETY: each draw uses the vertices that were appended for it.
    window.create_scene(move |frame| unsafe {
        write_mapped_range(
            gl::ARRAY_BUFFER,
            0,
            &vertices,
            gl::MAP_INVALIDATE_BUFFER_BIT,
        );
        canvas.bind_and_clear();
        enable_alpha_blending();
        for (index, &offset) in offsets.iter().enumerate() {
            let origin = hash_to_point(index, WINDOW) + (frame % 8) as f32;
            let use_program = |program: Program, size: f32| {
                program.bind();
                program.matrix.set(
                    canvas.get_pixel_projection()
                        * Rectangle::new(origin, Vec2::splat(size)).to_matrix(),
                );
                program.parameters.set(get_float_color(index));
            };
            SpriteVertex::set_attribute_pointers(offset);
            let mut texture = images[index % images.len()];
            if index % 100 == 2 {
                gl::Disable(gl::BLEND);
                blur.bind();
                for (target, axis) in scratch.iter().zip(Vec4::AXES) {
                    target.bind();
                    bind_texture(0, texture);
                    blur.parameters.set(axis / 64.0);
                    draw_fullscreen_triangle();
                    texture = target.texture;
                }
                canvas.bind();
                gl::Enable(gl::BLEND);
            }
            match index % 4 {
                0 => {
                    use_program(solid, 24.0);
                    gl::Enable(gl::STENCIL_TEST);
                    set_color_writes(false);
                    gl::StencilFunc(gl::ALWAYS, 0, 0xff);
                    gl::StencilOpSeparate(gl::FRONT, gl::KEEP, gl::KEEP, gl::INCR_WRAP);
                    gl::StencilOpSeparate(gl::BACK, gl::KEEP, gl::KEEP, gl::DECR_WRAP);
                    gl::DrawArrays(gl::TRIANGLE_FAN, 4, 2 * STAR_POINTS as i32);
                    set_color_writes(true);
                    gl::StencilFunc(gl::NOTEQUAL, 0, 0xff);
                    gl::StencilOp(gl::ZERO, gl::ZERO, gl::ZERO);
                    draw_triangles(0, 6);
                    gl::Disable(gl::STENCIL_TEST);
                }
                1 => {
                    use_program(gradient, 20.0);
                    gl::Enable(gl::SCISSOR_TEST);
                    Rectangle::new(origin - 20.0, vec2(40.0, 24.0)).set_scissor();
                    draw_triangles(0, 6);
                    gl::Disable(gl::SCISSOR_TEST);
                }
                2 => {
                    use_program(image, 16.0);
                    bind_texture(0, texture);
                    draw_triangles(0, 6);
                }
                _ => {
                    use_program(text, 1.0);
                    bind_texture(0, atlas);
                    draw_triangles(0, 6 * 12);
                }
            }
        }
        canvas.blit_to(window, gl::COLOR_BUFFER_BIT);
    })
}

/// Primitive data is in a floating-point texture that the vertex shader reads, and is uploaded
/// through a pixel buffer. Half of the cached tiles are redrawn in instanced batches, and all are
/// composited.
pub fn create_page_scene(scale: usize) -> Scene {
    const TILE_SIZE: [i32; 2] = [320, 240];
    const DATA_SIZE: [i32; 2] = [1024, 8];
    const BATCH_COUNT: usize = 20;
    const BATCH_SIZE: usize = 24;
    let window = Target::with_color(WINDOW, RGBA8);
    let tiles = Vec::from_iter((0..12 * scale).map(|_| Target::new(TILE_SIZE)));
    let vertex = INSTANCE_VERTEX_SHADER
        .replace(
            "uniform mat4 matrix;",
            "uniform mat4 matrix; uniform sampler2D image1;",
        )
        .replace(
            "tint = color;",
            "tint = texelFetch(image1, ivec2(color.rg * vec2(1023.0, 7.0)), 0);",
        );
    let programs = [
        "tint",
        "tint * texture(image0, uv).r",
        GLYPH_COLOR,
        "tint * (0.5 + 0.5 * uv.x)",
    ]
    .map(|color| Program::for_quads(&vertex, color));
    let composite = Program::for_quads(INSTANCE_VERTEX_SHADER, "texture(image0, uv)");
    composite.matrix.set(window.get_pixel_projection());
    let atlas = create_glyph_atlas();
    let data_texture = create_texture(DATA_SIZE, Format::new(gl::RGBA32F, gl::RGBA, gl::FLOAT, 16));
    set_texture_sampling(gl::NEAREST, gl::CLAMP_TO_EDGE);
    let data = precompute_frames(|frame| {
        Vec::from_iter(
            (0..(DATA_SIZE[0] * DATA_SIZE[1]) as usize)
                .map(|index| get_float_color(index + 5 * frame)),
        )
    });
    let mut uploads = StreamBuffer::new(gl::PIXEL_UNPACK_BUFFER, 1 << 20);
    let instances =
        Vec::from_iter(
            (0..tiles.len() * BATCH_COUNT * BATCH_SIZE).map(|index| QuadInstance {
                destination: Rectangle::new(hash_to_point(index, TILE_SIZE), vec2(10.0, 12.0)),
                source: get_glyph_rectangle(index),
                color: get_color(index / BATCH_SIZE),
            }),
        );
    create_empty_vertex_array();
    create_bound_buffer(gl::ARRAY_BUFFER, &instances[..1], gl::STREAM_DRAW);
    QuadInstance::set_attribute_pointers(0);
    // SAFETY: the pixel buffer holds the whole texture, and each draw uses the instances that were
    // uploaded for it.
    window.create_scene(move |frame| unsafe {
        let draw_instances = |instances: &[QuadInstance]| {
            set_buffer_data(gl::ARRAY_BUFFER, instances, gl::STREAM_DRAW);
            gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, instances.len() as i32);
        };
        let offset = uploads.append(&data[frame], 256);
        bind_textures(&[atlas, data_texture]);
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            0,
            0,
            DATA_SIZE[0],
            DATA_SIZE[1],
            gl::RGBA,
            gl::FLOAT,
            offset as _,
        );
        gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
        gl::Enable(gl::DEPTH_TEST);
        gl::DepthFunc(gl::LEQUAL);
        let contents = tiles.iter().zip(instances.chunks(BATCH_COUNT * BATCH_SIZE));
        for (tile, instances) in contents.skip(frame % 2).step_by(2) {
            gl::DepthMask(gl::TRUE);
            tile.bind_and_clear();
            gl::Disable(gl::BLEND);
            for (index, batch) in instances.chunks(BATCH_SIZE).enumerate() {
                if index == 4 {
                    gl::DepthMask(gl::FALSE);
                    enable_alpha_blending();
                }
                let program = programs[index % programs.len()];
                program.bind();
                program.matrix.set(tile.get_pixel_projection());
                draw_instances(batch);
            }
            gl::InvalidateFramebuffer(gl::FRAMEBUFFER, 1, &gl::DEPTH_STENCIL_ATTACHMENT);
        }
        disable_all(&[gl::DEPTH_TEST, gl::BLEND]);
        window.bind_and_clear();
        composite.bind();
        for (index, tile) in tiles.iter().enumerate() {
            bind_texture(0, tile.texture);
            let destination = Rectangle::from_cell(index % 12, 4, vec2(320.0, 240.0));
            draw_instances(&[QuadInstance {
                destination,
                source: Rectangle::UNIT,
                color: [255; 4],
            }]);
        }
    })
}
