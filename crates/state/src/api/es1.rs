//! Fixed-function features specific to OpenGL ES 1.1: fixed-point arguments and paletted textures.

use crate::api::fixed_function::arguments::ParameterValue;
use crate::api::get::value::{FromScalar, Value};
use crate::api::texture::image_definition;
use crate::api::texture::reference::TextureRef;
use crate::compat::scalar_argument::ScalarArgument;
use crate::context::Context;
use crate::context::pixel::store::{ImageSpan, PixelStore};
use crate::core::gl::{self, GLenum, GLfixed, GLint, GLsizei};
use crate::core::{Feature, GlResult, error};
use crate::objects::Shared;
use crate::transfer::pixel_memory::{Address, PixelMemory, Pixels};

const FIXED_POINT_ONE: f64 = 65536.0;

pub fn fixed_to_float(value: GLfixed) -> f32 {
    (f64::from(value) / FIXED_POINT_ONE) as f32
}

/// Returns true if the value of `pname` is an enum or a boolean, which fixed-point commands do not
/// scale.
fn is_symbolic(pname: GLenum) -> bool {
    matches!(
        pname,
        gl::FOG_MODE | gl::LIGHT_MODEL_TWO_SIDE | gl::TEXTURE_ENV_MODE | gl::COORD_REPLACE | gl::GENERATE_MIPMAP
            | gl::COMBINE_RGB | gl::COMBINE_ALPHA | gl::SRC0_RGB..=gl::OPERAND2_ALPHA
            | gl::TEXTURE_MAG_FILTER..=gl::TEXTURE_WRAP_T
    )
}

/// Converts the fixed-point `values` of `pname` to floats.
pub fn convert_fixed_params(pname: GLenum, values: &[GLfixed]) -> Vec<f32> {
    values
        .iter()
        .map(|&value| {
            if is_symbolic(pname) {
                value.to_float()
            } else {
                fixed_to_float(value)
            }
        })
        .collect()
}

pub fn parse_fixed_parameter(pname: GLenum, values: &[GLfixed]) -> GlResult<ParameterValue> {
    ParameterValue::new(pname, &convert_fixed_params(pname, values))
}

/// Converts the result of a query of `pname` to fixed point.
pub fn convert_query_to_fixed(pname: GLenum, value: Value) -> impl Iterator<Item = GLfixed> {
    let scale = if is_symbolic(pname) || pname == gl::COMPRESSED_TEXTURE_FORMATS {
        1.0
    } else {
        FIXED_POINT_ONE
    };
    value
        .0
        .into_iter()
        .map(move |scalar| (f64::from_scalar(scalar) * scale).round() as GLfixed)
}

/// In ES 1.1, `glTexImage2D` has no sized formats, and `internal_format` must equal `format`.
pub(crate) fn validate_es1_internal_format(
    ctx: &Context,
    internal_format: GLenum,
    format: GLenum,
) -> GlResult {
    if ctx.has(Feature::ES11) {
        let is_valid = matches!(
            internal_format,
            gl::ALPHA..=gl::LUMINANCE_ALPHA | gl::BGRA | gl::DEPTH_STENCIL
        );
        ensure!(
            is_valid,
            INVALID_VALUE,
            "invalid internalformat {}",
            gl::EnumName(internal_format)
        );
        ensure!(
            internal_format == format,
            INVALID_OPERATION,
            "format {} differs from internalformat {}",
            gl::EnumName(format),
            gl::EnumName(internal_format)
        );
    }
    Ok(())
}

pub(crate) const PALETTED_FORMATS: std::ops::RangeInclusive<GLenum> =
    gl::PALETTE4_RGB8_OES..=gl::PALETTE8_RGB5_A1_OES;

/// The format, type and byte size of a palette entry, in the order of the `GL_PALETTE*_OES` enums.
const PALETTE_ENTRY_FORMATS: [(GLenum, GLenum, usize); 5] = [
    (gl::RGB, gl::UNSIGNED_BYTE, 3),
    (gl::RGBA, gl::UNSIGNED_BYTE, 4),
    (gl::RGB, gl::UNSIGNED_SHORT_5_6_5, 2),
    (gl::RGBA, gl::UNSIGNED_SHORT_4_4_4_4, 2),
    (gl::RGBA, gl::UNSIGNED_SHORT_5_5_5_1, 2),
];

pub(crate) fn is_paletted(ctx: &Context, format: GLenum) -> bool {
    ctx.has(Feature::OES_compressed_paletted_texture) && PALETTED_FORMATS.contains(&format)
}

/// Looks up `count` indices of `bits` bits each in `palette`. With 4-bit indices, the high nibble
/// comes first.
fn expand_palette_indices(
    palette: &[u8],
    entry_bytes: usize,
    indices: &[u8],
    bits: usize,
    count: usize,
) -> Vec<u8> {
    let index = |texel: usize| {
        usize::from(if bits == 8 {
            indices[texel]
        } else {
            indices[texel / 2] >> (4 - texel % 2 * 4) & 15
        })
    };
    (0..count)
        .flat_map(|texel| &palette[index(texel) * entry_bytes..][..entry_bytes])
        .copied()
        .collect()
}

/// `glCompressedTexImage2D` of a paletted format. The data holds the palette, then levels 0 to
/// `-level`.
pub(crate) fn compressed_tex_image_paletted(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    format: GLenum,
    size: [GLsizei; 2],
    border: GLint,
    (image_size, address): (GLsizei, Address),
) -> GlResult {
    let max_size = ctx.limits.device.texture_size as GLsizei;
    ensure!(border == 0, INVALID_VALUE, "border {} is not 0", border);
    for (parameter_name, value) in [("width", size[0]), ("height", size[1])] {
        ensure!(
            (0..=max_size).contains(&value),
            INVALID_VALUE,
            "{} {} is outside [0, GL_MAX_TEXTURE_SIZE {}]",
            parameter_name,
            value,
            max_size
        );
    }
    let last_level = size[0].max(size[1]).max(1).ilog2() as GLint;
    ensure!(
        (-last_level..=0).contains(&level),
        INVALID_VALUE,
        "level {} is outside [{}, 0]",
        level,
        -last_level
    );
    let format_index = (format - gl::PALETTE4_RGB8_OES) as usize;
    let (format, type_, entry_bytes) =
        PALETTE_ENTRY_FORMATS[format_index % PALETTE_ENTRY_FORMATS.len()];
    let bits = if format_index < PALETTE_ENTRY_FORMATS.len() {
        4
    } else {
        8
    };
    let sizes = (0..=-level).map(|level| size.map(|side| (side >> level).max(side.min(1))));
    let texel_count = |[width, height]: [GLsizei; 2]| width as usize * height as usize;
    let index_bytes = |size| (texel_count(size) * bits).div_ceil(8);
    let expected_size = (entry_bytes << bits) + sizes.clone().map(index_bytes).sum::<usize>();
    ensure!(
        usize::try_from(image_size) == Ok(expected_size),
        INVALID_VALUE,
        "imageSize {} differs from the expected size {}",
        image_size,
        expected_size
    );

    let memory = PixelMemory::from_client_memory(address, expected_size)?;
    let span = ImageSpan {
        start: 0,
        first_bit: 0,
        row_bytes: expected_size,
        row_stride: expected_size,
        image_stride: expected_size,
        row_count: 1,
        image_count: 1,
    };
    let data = if memory.is_null() {
        error::allocate_zeroed(expected_size)?.into()
    } else {
        memory.read_span(ctx, shared, &span)?
    };
    let (palette, mut indices) = data.split_at(entry_bytes << bits);
    let saved_unpack = std::mem::replace(&mut ctx.pixel.unpack, PixelStore::TIGHTLY_PACKED);
    let result = (0..).zip(sizes).try_for_each(|(level, size)| {
        let level_indices = indices.split_off(..index_bytes(size)).unwrap_or_default();
        let expanded =
            expand_palette_indices(palette, entry_bytes, level_indices, bits, texel_count(size));
        // SAFETY: `expanded` holds the whole image, tightly packed, and outlives the call.
        let pixels = unsafe { Pixels::new(format, type_, expanded.as_ptr().cast()) };
        image_definition::tex_image(ctx, shared, which, level, format as GLint, size, 0, pixels)
    });
    ctx.pixel.unpack = saved_unpack;
    result
}
