//! Video players and compositors, which move whole images in each frame.

use super::support::*;

/// Returns 8-bit samples of diagonal bands that move with `frame`.
fn generate_plane([width, height]: [i32; 2], frame: usize) -> Vec<u8> {
    let get_sample =
        |index: i32| 64 + ((index % width + index / width) / 4 + 24 * frame as i32) as u8 % 128;
    (0..width * height).map(get_sample).collect()
}

struct Plane {
    size: [i32; 2],
    texture: u32,
    pixel_buffers: [u32; 3],
    samples: FrameCycle<Vec<u8>>,
}

/// Converts YUV to RGB at the video's size, scales it to the window, and blends subtitles.
pub fn create_player_scene(scale: usize) -> Scene {
    const VIDEO_SIZE: [i32; 2] = [1920, 1080];
    let converted = Target::with_color(VIDEO_SIZE, RGBA16F);
    let target = Target::with_color(WINDOW, RGBA8);
    let planes = [1, 2, 2].map(|subsampling| {
        let size = VIDEO_SIZE.map(|length| length / subsampling);
        let texture = create_texture(size, R8);
        let pixel_buffers = [0; 3].map(|_| {
            create_empty_buffer(
                gl::COPY_WRITE_BUFFER,
                (size[0] * size[1]) as usize,
                gl::STREAM_DRAW,
            )
        });
        Plane {
            size,
            texture,
            pixel_buffers,
            samples: precompute_frames(|frame| generate_plane(size, frame)),
        }
    });
    let convert_program = Program::for_fullscreen(
        "float y = texture(image0, uv).r, u = texture(image1, uv).r - 0.5, v = 0.5 - texture(image2, uv).r;
        result = vec4(y + 1.575 * v, y - 0.187 * u - 0.468 * v, y + 1.856 * u, 1.0);",
    );
    let scale_program = Program::for_fullscreen("result = texture(image0, uv);");
    let text_program = Program::for_sprites("tint * texture(image0, uv).r");
    text_program.matrix.set(target.get_pixel_projection());
    let atlas = create_glyph_atlas();
    let subtitles =
        precompute_frames(|frame| Vec::from_iter(generate_text(vec2(400.0, 40.0), 60, frame)));
    upload_sprites(&subtitles[0], gl::STREAM_DRAW);
    // SAFETY: each pixel buffer holds its whole plane, and the vertex buffer holds 60 sprites.
    target.create_scene(move |frame| unsafe {
        for image in frame * scale..(frame + 1) * scale {
            for (plane, unit) in planes.iter().zip(0..) {
                let [width, height] = plane.size;
                gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, plane.pixel_buffers[image % 3]);
                write_mapped_range(
                    gl::PIXEL_UNPACK_BUFFER,
                    0,
                    &plane.samples[image],
                    gl::MAP_INVALIDATE_BUFFER_BIT,
                );
                bind_texture(unit, plane.texture);
                gl::TexSubImage2D(
                    gl::TEXTURE_2D,
                    0,
                    0,
                    0,
                    width,
                    height,
                    gl::RED,
                    gl::UNSIGNED_BYTE,
                    null(),
                );
            }
            gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
            converted.bind();
            convert_program.bind();
            draw_fullscreen_triangle();
            target.bind();
            scale_program.bind();
            bind_texture(0, converted.texture);
            draw_fullscreen_triangle();
            text_program.bind();
            bind_texture(0, atlas);
            set_buffer_data(gl::ARRAY_BUFFER, &subtitles[image], gl::STREAM_DRAW);
            enable_alpha_blending();
            draw_triangles(0, 6 * 60);
            gl::Disable(gl::BLEND);
        }
    })
}

/// Each window uploads damaged rectangles from its client's BGRA memory, and is drawn once for each
/// damaged rectangle of the screen, from client arrays. A fence limits the frames in flight to one.
pub fn create_compositor_scene(scale: usize) -> Scene {
    const SURFACE_SIZE: [i32; 2] = [400, 300];
    const DAMAGE_SIZE: [i32; 2] = [200, 48];
    let target = Target::with_color(WINDOW, RGBA8);
    let program = Program::for_sprites("vec4(texture(image0, uv).rgb, parameters.a)");
    target.bind_and_clear();
    let contents = precompute_frames(|frame| generate_texels(SURFACE_SIZE, frame));
    let surfaces = Vec::from_iter((0..10 * scale).map(|seed| {
        let texture = create_texture(SURFACE_SIZE, RGBA8);
        update_texture(
            [0; 2],
            SURFACE_SIZE,
            RGBA8,
            &generate_texels(SURFACE_SIZE, seed),
        );
        texture
    }));
    let corners = Rectangle::UNIT.get_corners();
    let mut fence = null();
    // SAFETY: each damaged rectangle lies inside `contents`, and `corners` holds the four vertices.
    target.create_scene(move |frame| unsafe {
        gl::PixelStorei(gl::UNPACK_ROW_LENGTH, SURFACE_SIZE[0]);
        for &texture in surfaces.iter().step_by(2) {
            bind_texture(0, texture);
            for [x, y] in [[20, 30], [150, 120], [60, 240]] {
                let [width, height] = DAMAGE_SIZE;
                gl::PixelStorei(gl::UNPACK_SKIP_PIXELS, x);
                gl::PixelStorei(gl::UNPACK_SKIP_ROWS, y);
                gl::TexSubImage2D(
                    gl::TEXTURE_2D,
                    0,
                    x,
                    y,
                    width,
                    height,
                    gl::BGRA,
                    gl::UNSIGNED_BYTE,
                    contents[frame].as_ptr().cast(),
                );
            }
        }
        for name in [
            gl::UNPACK_ROW_LENGTH,
            gl::UNPACK_SKIP_PIXELS,
            gl::UNPACK_SKIP_ROWS,
        ] {
            gl::PixelStorei(name, 0);
        }
        let damage = [0, 2, 4, 5].map(|index| Rectangle::from_cell(index, 3, vec2(426.0, 360.0)));
        target.bind();
        gl::Enable(gl::SCISSOR_TEST);
        for rectangle in damage {
            rectangle.set_scissor();
            gl::Clear(gl::COLOR_BUFFER_BIT);
        }
        for (index, &texture) in surfaces.iter().enumerate() {
            let area = Rectangle::new(hash_to_point(index, [880, 420]), vec2(400.0, 300.0));
            for rectangle in damage {
                rectangle.set_scissor();
                enable_alpha_blending();
                bind_texture(0, texture);
                set_texture_parameter(gl::TEXTURE_MIN_FILTER, gl::LINEAR);
                program.bind();
                program
                    .matrix
                    .set(target.get_pixel_projection() * area.to_matrix());
                program.parameters.set(Vec4::splat(0.9));
                for attribute in 0..2 {
                    gl::VertexAttribPointer(
                        attribute,
                        2,
                        gl::FLOAT,
                        gl::FALSE,
                        0,
                        corners.as_ptr().cast(),
                    );
                    gl::EnableVertexAttribArray(attribute);
                }
                gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
                (0..2).for_each(|attribute| gl::DisableVertexAttribArray(attribute));
                bind_texture(0, 0);
            }
        }
        gl::Disable(gl::SCISSOR_TEST);
        replace_fence(&mut fence);
    })
}
