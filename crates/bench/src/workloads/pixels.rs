//! Workloads for texture uploads, readbacks and framebuffer switches.

use vitriol_client::{self as client, gl};

use crate::scene::{
    PALETTE, QuadProgram, SIZE, SQUARE, Scene, create_cell_matrices, create_float_palette,
    draw_square, get_palette_index,
};

const PASS_SIZE: u32 = 64;

fn get_channel_count(format: u32) -> usize {
    if format == gl::RGB { 3 } else { 4 }
}

pub fn create_upload_scene(grid_size: usize, size: i32, format: u32) -> Scene {
    // Each image is uploaded whole, but only its middle row is verified, so only a band around that
    // row changes color.
    let row_bytes = size as usize * get_channel_count(format);
    let channel_count = get_channel_count(format);
    let mut image = vec![128u8; row_bytes * size as usize];
    let band = size as usize / 256 + 1;
    let middle = (size as usize / 2 - band) * row_bytes..(size as usize / 2 + band + 1) * row_bytes;
    let bands = PALETTE.map(|color| color[..channel_count].repeat(middle.len() / channel_count));
    let quad_program = QuadProgram::new("texture2D(base, uv)");
    client::create_vertex_array(&SQUARE);
    client::create_solid_texture(1, [0; 4]);
    // SAFETY: `image` holds the whole rectangle, in rows whose length is a multiple of four.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            format as i32,
            size,
            size,
            0,
            format,
            gl::UNSIGNED_BYTE,
            std::ptr::null(),
        );
        Scene::from_cell_callback(grid_size, move |_, matrix, palette_index| {
            image[middle.clone()].copy_from_slice(&bands[palette_index]);
            gl::TexSubImage2D(
                gl::TEXTURE_2D,
                0,
                0,
                0,
                size,
                size,
                format,
                gl::UNSIGNED_BYTE,
                image.as_ptr().cast(),
            );
            quad_program.set_matrix(matrix);
            draw_square();
        })
    }
}

/// Simulates a glyph cache: each cell is uploaded to its own region of one texture, and drawn from
/// it immediately.
pub fn create_atlas_scene(grid_size: usize) -> Scene {
    let cell_size = SIZE as usize / grid_size;
    let glyphs = PALETTE.map(|color| vec![color; cell_size * cell_size]);
    let quad_program = QuadProgram::new(&format!("texture2D(base, gl_FragCoord.xy / {SIZE}.0)"));
    client::create_vertex_array(&SQUARE);
    client::create_solid_texture(SIZE, [0; 4]);
    Scene::from_cell_callback(grid_size, move |cell, matrix, palette_index| {
        update_texture_square(
            [
                cell % grid_size * cell_size,
                cell / grid_size * cell_size,
                cell_size,
            ],
            &glyphs[palette_index],
        );
        quad_program.set_matrix(matrix);
        draw_square();
    })
}

/// Updates the region `[x, y, size]` of the bound texture.
fn update_texture_square(square: [usize; 3], texels: &[[u8; 4]]) {
    let [x, y, size] = square.map(|value| value as i32);
    assert_eq!(texels.len(), square[2].pow(2));
    // SAFETY: `texels` holds the whole square.
    unsafe {
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            x,
            y,
            size,
            size,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            texels.as_ptr().cast(),
        )
    };
}

pub fn create_mipmaps_scene(grid_size: usize) -> Scene {
    const IMAGE_SIZE: usize = 256;
    let images = PALETTE.map(|color| vec![color; IMAGE_SIZE * IMAGE_SIZE]);
    let quad_program = QuadProgram::new("texture2D(base, uv)");
    client::create_vertex_array(&SQUARE);
    client::create_solid_texture(IMAGE_SIZE as u32, [0; 4]);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::TexParameteri(
            gl::TEXTURE_2D,
            gl::TEXTURE_MIN_FILTER,
            gl::LINEAR_MIPMAP_LINEAR as i32,
        );
        Scene::from_cell_callback(grid_size, move |_, matrix, palette_index| {
            update_texture_square([0, 0, IMAGE_SIZE], &images[palette_index]);
            gl::GenerateMipmap(gl::TEXTURE_2D);
            quad_program.set_matrix(matrix);
            draw_square();
        })
    }
}

/// Simulates shadow maps: each cell is drawn to its own framebuffer, and a final pass samples them
/// all.
pub fn create_passes_scene(grid_size: usize) -> Scene {
    let target = client::get_integer(gl::FRAMEBUFFER_BINDING) as u32;
    let fill_program = QuadProgram::new("tint");
    let composite_program = QuadProgram::new("texture2D(base, uv)");
    let fullscreen_matrix = create_cell_matrices(1)[0];
    let matrices = create_cell_matrices(grid_size);
    let palette = create_float_palette();
    let textures: Vec<_> = matrices
        .iter()
        .map(|_| client::create_solid_texture(PASS_SIZE, [0; 4]))
        .collect();
    let framebuffers: Vec<_> = textures
        .iter()
        .copied()
        .map(client::create_framebuffer)
        .collect();
    client::create_vertex_array(&SQUARE);
    // SAFETY: the commands take no pointer.
    Scene::from_frame_callback(grid_size, grid_size * grid_size, move |frame| unsafe {
        gl::UseProgram(fill_program.program);
        for (cell, &framebuffer) in framebuffers.iter().enumerate() {
            bind_render_target(framebuffer, PASS_SIZE);
            gl::Clear(gl::COLOR_BUFFER_BIT);
            fill_program.draw_quad(&fullscreen_matrix, &palette[get_palette_index(cell, frame)]);
        }
        bind_render_target(target, SIZE);
        gl::UseProgram(composite_program.program);
        for (matrix, &texture) in matrices.iter().zip(&textures) {
            gl::BindTexture(gl::TEXTURE_2D, texture);
            composite_program.set_matrix(matrix);
            draw_square();
        }
    })
}

fn bind_render_target(framebuffer: u32, size: u32) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
        gl::Viewport(0, 0, size as i32, size as i32);
    }
}

pub fn create_readback_scene(grid_size: usize, format: u32) -> Scene {
    let quad_program = QuadProgram::new("tint");
    let palette = create_float_palette();
    let size = SIZE as usize / grid_size;
    let mut pixels = vec![0u8; size * size * get_channel_count(format)];
    client::create_vertex_array(&SQUARE);
    Scene::from_cell_callback(grid_size, move |cell, matrix, palette_index| {
        quad_program.draw_quad(matrix, &palette[palette_index]);
        let [x, y, size] =
            [cell % grid_size * size, cell / grid_size * size, size].map(|value| value as i32);
        // SAFETY: `pixels` holds the whole rectangle, in rows whose length is a multiple of four.
        unsafe {
            gl::ReadPixels(
                x,
                y,
                size,
                size,
                format,
                gl::UNSIGNED_BYTE,
                pixels.as_mut_ptr().cast(),
            )
        };
        let last = pixels.len() - get_channel_count(format);
        assert_eq!(
            pixels[last..][..3],
            PALETTE[palette_index][..3],
            "wrong pixels were read back"
        );
    })
}

/// Ping-pongs a small image between two framebuffers. Each pass copies the image and colors one
/// more cell.
pub fn create_framebuffers_scene(grid_size: usize) -> Scene {
    let target = client::get_integer(gl::FRAMEBUFFER_BINDING) as u32;
    // The alpha of `tint` holds the index of the cell to color.
    let quad_program = QuadProgram::new(&format!(
        "dot(floor(uv * {grid_size}.0), vec2(1.0, {grid_size}.0)) == tint.a ? vec4(tint.rgb, 1.0) : texture2D(base, uv)"
    ));
    let fullscreen_matrix = create_cell_matrices(1)[0];
    let palette = create_float_palette();
    let cell_count = grid_size * grid_size;
    let textures = [(); 2].map(|()| client::create_solid_texture(PASS_SIZE, [0; 4]));
    let framebuffers = textures.map(client::create_framebuffer);
    client::create_vertex_array(&SQUARE);
    Scene::from_frame_callback(grid_size, cell_count, move |frame| {
        for cell in 0..cell_count {
            let (framebuffer, size) = if cell + 1 == cell_count {
                (target, SIZE)
            } else {
                (framebuffers[cell % 2], PASS_SIZE)
            };
            bind_render_target(framebuffer, size);
            // SAFETY: the command takes no pointer.
            unsafe { gl::BindTexture(gl::TEXTURE_2D, textures[1 - cell % 2]) };
            let [red, green, blue, _] = palette[get_palette_index(cell, frame)];
            quad_program.draw_quad(&fullscreen_matrix, &[red, green, blue, cell as f32]);
        }
    })
}
