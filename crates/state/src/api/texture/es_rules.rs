//! The combinations of `format`, `type` and internal format that OpenGL ES allows for uploads and copies.

use vitriol_format::Numeric;

use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::{self, EnumName, GLenum};
use crate::objects::client_format::{ClientFormat, PixelClass};
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{self, BaseFormat, InternalFormatKind, SizedFormat};

/// Returns the format and type, with the enums of ES 2.0 extensions replaced by their ES 3.0 equivalents.
fn normalize_format_and_type(client: &ClientFormat) -> (GLenum, GLenum) {
    let format = match client.format {
        gl::SRGB => gl::RGB,
        gl::SRGB_ALPHA => gl::RGBA,
        format => format,
    };
    (
        format,
        if client.type_ == gl::HALF_FLOAT_OES {
            gl::HALF_FLOAT
        } else {
            client.type_
        },
    )
}

/// Returns the format and type that `sized` accepts without conversion.
fn get_native_format_and_type(sized: &SizedFormat) -> (GLenum, GLenum) {
    let (format, type_) = ClientFormat::get_preferred_format_and_type(sized);
    (
        if sized.name == gl::RGB10 {
            gl::RGB
        } else {
            format
        },
        type_,
    )
}

fn accepts_client_format(sized: &SizedFormat, client: &ClientFormat) -> bool {
    let (format, type_) = normalize_format_and_type(client);
    let (native_format, native_type) = get_native_format_and_type(sized);
    let is_convertible = match type_ {
        gl::UNSIGNED_BYTE => matches!(sized.name, gl::RGBA4 | gl::RGB5_A1 | gl::RGB565),
        gl::UNSIGNED_INT_2_10_10_10_REV => sized.name == gl::RGB5_A1,
        gl::UNSIGNED_INT => sized.name == gl::DEPTH_COMPONENT16,
        gl::HALF_FLOAT => sized.native.numeric() == Numeric::Ufloat,
        gl::FLOAT => sized.native.numeric().is_float(),
        _ => false,
    };
    // `MESA_bgra` allows the BGR and BGRA component orders for GL_RGB8 and GL_RGBA8.
    let is_reversed = type_ == gl::UNSIGNED_BYTE
        && matches!(
            (format, sized.name),
            (gl::BGR, gl::RGB8) | (gl::BGRA, gl::RGBA8)
        );
    // A compressed format accepts any color format and type.
    let is_compressible = sized.native.is_compressed() && client.content == PixelClass::Color;
    is_compressible
        || is_reversed
        || format == native_format && (type_ == native_type || is_convertible)
}

/// Returns the effective internal format of an unsized internal format for `client`.
fn get_effective_format(
    unsized_format: &ImageFormat,
    client: &ClientFormat,
) -> Option<&'static SizedFormat> {
    let is_reversed = matches!(
        (unsized_format.name, client.format),
        (gl::RGB, gl::BGR) | (gl::RGBA, gl::BGRA)
    );
    if unsized_format.is_srgb() || is_reversed {
        return Some(unsized_format.sized).filter(|sized| accepts_client_format(sized, client));
    }
    let is_norm16 = client.type_ == gl::UNSIGNED_SHORT && unsized_format.base().is_color();
    let can_be_unsized = !is_norm16
        && !matches!(client.type_, gl::BYTE | gl::SHORT)
        && unsized_format.name == client.format;
    format_table::SIZED_FORMATS.iter().find(|sized| {
        can_be_unsized
            && get_native_format_and_type(sized) == normalize_format_and_type(client)
            && !sized.native.is_compressed()
    })
}

/// Validates `client` against `format`, and returns the effective format of the image.
pub(crate) fn validate_es_format_combination(
    ctx: &Context,
    format: ImageFormat,
    client: &ClientFormat,
) -> GlResult<ImageFormat> {
    let sized = match format.kind {
        InternalFormatKind::Unsized => get_effective_format(&format, client),
        _ => Some(format.sized).filter(|sized| accepts_client_format(sized, client)),
    };
    let sized = sized.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "format {} with type {} is incompatible with internal format {}",
            EnumName(client.format),
            EnumName(client.type_),
            EnumName(format.name)
        )
    })?;
    Ok(format.with_sized(&*ctx.screen, sized))
}

/// Validates a copy from a color buffer. If `is_new` is true (`glCopyTexImage*`), the component sizes of a sized
/// `destination` must equal those of `source`.
pub(crate) fn validate_es_copy_formats(
    source: &ImageFormat,
    destination: &ImageFormat,
    is_new: bool,
) -> GlResult {
    let source_bits = source.color_bits();
    let destination_bits = destination.color_bits();
    let has_channels =
        (0..4).all(|channel| destination_bits[channel] == 0 || source_bits[channel] > 0);
    let has_same_type = source.component_type() == destination.component_type()
        && source.is_srgb() == destination.is_srgb();
    let is_copyable = destination.sized.name != gl::RGB9_E5 && !destination.is_compressed();
    ensure!(
        destination.base().is_color() && is_copyable,
        INVALID_OPERATION,
        "internal format {} cannot be the destination of a copy",
        EnumName(destination.name)
    );
    ensure!(
        has_channels,
        INVALID_OPERATION,
        "read buffer format {} lacks a component of internal format {}",
        EnumName(source.name),
        EnumName(destination.name)
    );
    ensure!(
        has_same_type,
        INVALID_OPERATION,
        "read buffer format {} and internal format {} differ in component type or color encoding",
        EnumName(source.name),
        EnumName(destination.name)
    );
    let has_precision = match destination.kind {
        InternalFormatKind::Unsized => source_bits.iter().all(|bits| *bits <= 8),
        _ => {
            destination.base() == BaseFormat::Alpha
                || (0..4).all(|channel| {
                    destination_bits[channel] == 0
                        || destination_bits[channel] == source_bits[channel]
                })
        }
    };
    ensure!(
        !is_new || has_precision,
        INVALID_OPERATION,
        "read buffer format {} and internal format {} differ in component sizes",
        EnumName(source.name),
        EnumName(destination.name)
    );
    Ok(())
}
