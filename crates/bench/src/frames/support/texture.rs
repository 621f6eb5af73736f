//! 2D textures and generated texel data.

use super::*;

/// An internal format, and the client layout of its texels.
#[derive(Clone, Copy)]
pub struct Format {
    pub internal: u32,
    pub layout: u32,
    pub data_type: u32,
    pub texel_size: usize,
}

impl Format {
    pub const fn new(internal: u32, layout: u32, data_type: u32, texel_size: usize) -> Self {
        Self {
            internal,
            layout,
            data_type,
            texel_size,
        }
    }
}

pub const R8: Format = Format::new(gl::R8, gl::RED, gl::UNSIGNED_BYTE, 1);
pub const RGBA8: Format = Format::new(gl::RGBA8, gl::RGBA, gl::UNSIGNED_BYTE, 4);
pub const RGBA16F: Format = Format::new(gl::RGBA16F, gl::RGBA, gl::HALF_FLOAT, 8);
pub const DEPTH24: Format = Format::new(
    gl::DEPTH_COMPONENT24,
    gl::DEPTH_COMPONENT,
    gl::UNSIGNED_INT,
    4,
);

/// Sets a parameter of the bound 2D texture.
pub fn set_texture_parameter(name: u32, value: u32) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::TexParameteri(gl::TEXTURE_2D, name, value as i32) };
}

pub fn set_texture_sampling(filter: u32, wrap: u32) {
    set_texture_parameter(gl::TEXTURE_MIN_FILTER, filter);
    set_texture_parameter(gl::TEXTURE_MAG_FILTER, filter);
    set_texture_parameter(gl::TEXTURE_WRAP_S, wrap);
    set_texture_parameter(gl::TEXTURE_WRAP_T, wrap);
}

pub fn bind_texture(unit: u32, texture: u32) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ActiveTexture(gl::TEXTURE0 + unit);
        gl::BindTexture(gl::TEXTURE_2D, texture);
    }
}

/// Binds `textures` to consecutive units from 0.
pub fn bind_textures(textures: &[u32]) {
    for (&texture, unit) in textures.iter().zip(0..) {
        bind_texture(unit, texture);
    }
}

/// Creates a texture with linear filtering and undefined contents.
pub fn create_texture([width, height]: [i32; 2], format: Format) -> u32 {
    let texture = generate_name(gl::GenTextures);
    let Format {
        internal,
        layout,
        data_type,
        ..
    } = format;
    // SAFETY: the data pointer may be null.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, texture);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            internal as i32,
            width,
            height,
            0,
            layout,
            data_type,
            null(),
        );
    }
    set_texture_sampling(gl::LINEAR, gl::CLAMP_TO_EDGE);
    texture
}

/// Calls `glTexSubImage2D` on the bound texture. The pixel unpack state must be the default.
pub fn update_texture<T: Copy>(
    [x, y]: [i32; 2],
    [width, height]: [i32; 2],
    format: Format,
    texels: &[T],
) {
    let row_size = (width as usize * format.texel_size).next_multiple_of(4);
    assert!(size_of_val(texels) >= row_size * height as usize);
    let pointer = texels.as_ptr().cast();
    // SAFETY: `texels` holds the whole rectangle.
    unsafe {
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            x,
            y,
            width,
            height,
            format.layout,
            format.data_type,
            pointer,
        )
    };
}

/// Returns texels that fade between two colors chosen by `seed`, with an alpha that falls to 0
/// outside a disc.
pub fn generate_texels([width, height]: [i32; 2], seed: usize) -> Vec<[u8; 4]> {
    let [inner, outer] = [0, 1].map(|stream| get_float_color(hash_index(seed, stream)));
    let size = vec2(width as f32, height as f32);
    let get_texel = |index: i32| {
        let point = (vec2((index % width) as f32, (index / width) as f32) + 0.5) / size;
        let radius = (point * 2.0 - 1.0).length_squared().min(1.0);
        let color = inner.lerp(outer, radius).with_w(3.0 - 3.0 * radius) * 255.0;
        color.to_array().map(|channel| channel as u8)
    };
    (0..width * height).map(get_texel).collect()
}

/// Creates a repeating, mipmapped texture of [`generate_texels`].
pub fn create_material_texture(size: i32, seed: usize) -> u32 {
    let texture = create_texture([size; 2], RGBA8);
    update_texture([0; 2], [size; 2], RGBA8, &generate_texels([size; 2], seed));
    set_texture_sampling(gl::LINEAR, gl::REPEAT);
    set_texture_parameter(gl::TEXTURE_MIN_FILTER, gl::LINEAR_MIPMAP_LINEAR);
    // SAFETY: the command takes no pointer.
    unsafe { gl::GenerateMipmap(gl::TEXTURE_2D) };
    texture
}

pub fn create_material_textures(count: usize, size: i32) -> Vec<u32> {
    (0..count)
        .map(|seed| create_material_texture(size, seed))
        .collect()
}

/// The width and height of a glyph atlas, in glyphs.
const ATLAS_COLUMNS: usize = 16;
/// The width and height of a glyph, in texels.
pub const GLYPH_SIZE: usize = 16;

/// Returns the coverage of one glyph: a pseudorandom pattern of 4×4 squares.
pub fn generate_glyph(glyph: usize) -> [u8; GLYPH_SIZE * GLYPH_SIZE] {
    let bits = hash_index(glyph, 0);
    std::array::from_fn(|index| {
        let bit = index % GLYPH_SIZE / 4 + index / GLYPH_SIZE / 4 * 4;
        // Glyph 0 is solid, for untextured shapes.
        if glyph == 0 || bits >> bit & 1 != 0 {
            255
        } else {
            0
        }
    })
}

/// Uploads `glyph` to its cell of the bound glyph atlas.
pub fn upload_glyph(glyph: usize) {
    let origin =
        [glyph % ATLAS_COLUMNS, glyph / ATLAS_COLUMNS].map(|cell| (cell * GLYPH_SIZE) as i32);
    update_texture(origin, [GLYPH_SIZE as i32; 2], R8, &generate_glyph(glyph));
}

/// Creates an R8 texture of 256 glyphs.
pub fn create_glyph_atlas() -> u32 {
    let texture = create_texture([(ATLAS_COLUMNS * GLYPH_SIZE) as i32; 2], R8);
    (0..ATLAS_COLUMNS.pow(2)).for_each(upload_glyph);
    texture
}

/// Returns the texture coordinates of `glyph`, modulo the glyph count.
pub fn get_glyph_rectangle(glyph: usize) -> Rectangle {
    let cell = vec2(
        (glyph % ATLAS_COLUMNS) as f32,
        (glyph / ATLAS_COLUMNS % ATLAS_COLUMNS) as f32,
    );
    let step = 1.0 / ATLAS_COLUMNS as f32;
    Rectangle::new((cell + 0.05) * step, Vec2::splat(0.9 * step))
}
