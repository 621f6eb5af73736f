//! 2D games, which stream sprites through vertex buffers.

use super::support::*;

pub fn create_buffer_overwrite_scene(scale: usize) -> Scene {
    const DRAW_COUNT: usize = 256;
    let target = Target::new([512; 2]);
    let program = Program::for_sprites("parameters");
    program.matrix.set(target.get_pixel_projection());
    create_empty_vertex_array();
    create_bound_buffer(gl::ARRAY_BUFFER, &vec![0u8; 1 << 20], gl::DYNAMIC_DRAW);
    set_attribute::<Vec2>(0, 2, gl::FLOAT, 0);
    let scene = target.create_scene(move |frame| {
        target.bind_and_clear();
        for index in 0..DRAW_COUNT * scale {
            let rectangle = Rectangle::from_cell(index % DRAW_COUNT, 16, Vec2::splat(32.0));
            update_buffer(gl::ARRAY_BUFFER, 0, &rectangle.get_corners());
            program.parameters.set(get_float_color(index + frame));
            // SAFETY: the buffer holds four vertices.
            unsafe { gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4) };
        }
    });
    scene.with_operations(DRAW_COUNT)
}

/// Like the batchers of libGDX and MonoGame, each flush respecifies the vertex buffer and sets the
/// attribute pointers again.
pub fn create_sprite_batch_scene(scale: usize) -> Scene {
    const MAX_BATCH_SIZE: usize = 39;
    let target = Target::new(WINDOW);
    let program = Program::for_sprites("tint * texture(image0, uv)");
    let textures = create_material_textures(24, 64);
    let sprites = precompute_frames(|frame| {
        Vec::from_iter((0..6000 * scale).map(|index| {
            let origin = hash_to_point(index, WINDOW) + 5.0 * frame as f32;
            Rectangle::new(origin, Vec2::splat(24.0)).to_sprite(Rectangle::UNIT, get_color(index))
        }))
    });
    create_empty_vertex_array();
    create_bound_buffer(
        gl::ELEMENT_ARRAY_BUFFER,
        &generate_quad_indices(MAX_BATCH_SIZE),
        gl::STATIC_DRAW,
    );
    let vertex_buffer = generate_name(gl::GenBuffers);
    // SAFETY: each draw uses the sprites that were uploaded for it.
    target.create_scene(move |frame| unsafe {
        target.bind_and_clear();
        program.bind();
        program.matrix.set(target.get_pixel_projection());
        let mut remaining = &sprites[frame][..];
        let mut batch_index = 0;
        while !remaining.is_empty() {
            let size = 1 + hash_index(batch_index, 0) % MAX_BATCH_SIZE;
            let batch;
            (batch, remaining) = remaining.split_at(size.min(remaining.len()));
            bind_texture(0, textures[batch_index % textures.len()]);
            gl::Enable(gl::BLEND);
            let is_additive = batch_index % 16 == 15;
            gl::BlendFunc(
                gl::SRC_ALPHA,
                if is_additive {
                    gl::ONE
                } else {
                    gl::ONE_MINUS_SRC_ALPHA
                },
            );
            gl::BindBuffer(gl::ARRAY_BUFFER, vertex_buffer);
            set_buffer_data(gl::ARRAY_BUFFER, batch, gl::DYNAMIC_DRAW);
            SpriteVertex::set_attribute_pointers(0);
            draw_triangles(0, 6 * batch.len());
            batch_index += 1;
        }
    })
}

/// Each draw looks up its locations by name, respecifies one buffer for each attribute, and checks
/// for errors. A light map is drawn first, and multiplied over the level.
pub fn create_platformer_scene(scale: usize) -> Scene {
    const SIZE: [i32; 2] = [640, 480];
    let target = Target::with_color(SIZE, RGBA8);
    let light_map = Target::with_color([128, 96], RGBA8);
    let program =
        Program::for_sprites("tint * texture(image0, uv + parameters.xy) * texture(image1, uv).a");
    program.matrix.set(target.get_pixel_projection());
    let white = vitriol_client::create_solid_texture(1, [255; 4]);
    let textures = create_material_textures(30, 32);
    let buffers = [0; 2].map(|_| generate_name(gl::GenBuffers));
    let to_triangles =
        |rectangle: Rectangle| [0, 1, 2, 0, 2, 3].map(|corner| rectangle.get_corners()[corner]);
    let create_batch = |rectangles: &[Rectangle]| {
        [
            Vec::from_iter(rectangles.iter().copied().flat_map(to_triangles)),
            to_triangles(Rectangle::UNIT).repeat(rectangles.len()),
        ]
    };
    let batches = Vec::from_iter((0..108 * scale).map(|batch| {
        let tile_count = if batch % 3 == 0 {
            1 + hash_index(batch, 0) % 40
        } else {
            1
        };
        let tiles = (0..tile_count)
            .map(|tile| Rectangle::new(hash_to_point(40 * batch + tile, SIZE), Vec2::splat(32.0)));
        create_batch(&Vec::from_iter(tiles))
    }));
    let screen = create_batch(&[Rectangle::new(Vec2::ZERO, vec2(640.0, 480.0))]);
    create_empty_vertex_array();
    // SAFETY: each name is a C string, and each draw uses the vertices that were uploaded for it.
    target.create_scene(move |frame| unsafe {
        let draw_batch = |batch: &[Vec<Vec2>; 2], texture: u32, [source, destination]: [u32; 2]| {
            gl::BlendFunc(source, destination);
            check_error();
            bind_textures(&[texture, white]);
            check_error();
            Uniform(gl::GetUniformLocation(program.name, c"parameters".as_ptr()))
                .set(Vec4::X * 0.002 * (frame % 8) as f32);
            check_error();
            for (index, name) in [c"position", c"coordinates"].iter().enumerate() {
                gl::BindBuffer(gl::ARRAY_BUFFER, buffers[index]);
                check_error();
                set_buffer_data(gl::ARRAY_BUFFER, &batch[index], gl::DYNAMIC_DRAW);
                check_error();
                set_attribute::<Vec2>(
                    gl::GetAttribLocation(program.name, name.as_ptr()) as u32,
                    2,
                    gl::FLOAT,
                    0,
                );
                check_error();
            }
            let color = gl::GetAttribLocation(program.name, c"color".as_ptr()) as u32;
            gl::VertexAttrib4f(color, 1.0, 1.0, 1.0, 1.0);
            gl::DisableVertexAttribArray(color);
            check_error();
            gl::DrawArrays(gl::TRIANGLES, 0, batch[0].len() as i32);
            check_error();
        };
        gl::Enable(gl::BLEND);
        gl::ClearColor(0.6, 0.6, 0.7, 1.0);
        let (lights, tiles) = batches.split_at(8);
        light_map.bind_and_clear();
        for batch in lights {
            draw_batch(batch, textures[0], [gl::SRC_ALPHA, gl::ONE]);
        }
        target.bind_and_clear();
        for (index, batch) in tiles.iter().enumerate() {
            draw_batch(
                batch,
                textures[(index + frame) % textures.len()],
                [gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA],
            );
        }
        draw_batch(&screen, light_map.texture, [gl::DST_COLOR, gl::ZERO]);
    })
}

/// Issues `sprites` in immediate mode, with a color and coordinates for each vertex.
fn emit_sprites(mode: u32, sprites: &[Sprite]) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::Begin(mode);
        for vertex in sprites.as_flattened() {
            let [red, green, blue, alpha] = vertex.color;
            gl::Color4ub(red, green, blue, alpha);
            gl::TexCoord2f(vertex.coordinates.x, vertex.coordinates.y);
            gl::Vertex2f(vertex.position.x, vertex.position.y);
        }
        gl::End();
    }
}

/// Sprites and text are in immediate mode, with blending switched around each. The level is drawn a
/// second time as a scissored map.
pub fn create_immediate_sprites_scene(scale: usize) -> Scene {
    const SIZE: [i32; 2] = [640, 480];
    let target = Target::new(SIZE);
    let textures = create_material_textures(20, 64);
    let sprites = Vec::from_iter((0..300 * scale).map(|index| {
        Rectangle::new(hash_to_point(index, SIZE), Vec2::splat(30.0))
            .to_sprite(Rectangle::UNIT, get_color(index))
    }));
    let text = Vec::from_iter(
        (0..8).map(|line| Vec::from_iter(generate_text(vec2(8.0, 14.0 * line as f32), 15, line))),
    );
    set_enabled(gl::TEXTURE_2D, true);
    // SAFETY: the commands take no pointer.
    target.create_scene(move |frame| unsafe {
        let draw_blended = |mode: u32, sprites: &[Sprite], texture: usize| {
            gl::BindTexture(gl::TEXTURE_2D, textures[texture % textures.len()]);
            enable_alpha_blending();
            emit_sprites(mode, sprites);
            gl::Disable(gl::BLEND);
        };
        let draw_level = |step: usize| {
            for (index, sprite) in sprites.chunks(1).step_by(step).enumerate() {
                draw_blended(gl::POLYGON, sprite, index / 2);
            }
        };
        target.bind_and_clear();
        load_matrices(target.get_pixel_projection(), Mat4::IDENTITY);
        gl::Translatef(-2.0 * (frame % 16) as f32, 0.0, 0.0);
        draw_level(1);
        gl::LoadIdentity();
        for (index, line) in text.iter().enumerate() {
            draw_blended(gl::QUADS, line, index);
        }
        let map = Rectangle::new(vec2(480.0, 0.0), vec2(160.0, 120.0));
        map.set_viewport();
        map.set_scissor();
        gl::Enable(gl::SCISSOR_TEST);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        draw_level(6);
        gl::Disable(gl::SCISSOR_TEST);
    })
}
