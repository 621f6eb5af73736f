//! The rectangle copy from a read buffer behind `glCopyTex*Image*` and `glCopyPixels`.

use vitriol_pipe::{Aspect, FormatUses, Region};

use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::GLint;
use crate::objects::client_format::PixelClass;
use crate::objects::texture::surface::Surface;
use crate::transfer::convert::{ConversionSteps, Converter};

/// Clips a rectangle to `surface`. Returns the clipped region and its offset within the rectangle.
pub(crate) fn clip_rectangle(
    surface: &Surface,
    corner: [GLint; 2],
    size: [u32; 2],
) -> (Region, [u32; 3]) {
    let mut region = Region {
        level: 0,
        origin: [0; 3],
        size: [1; 3],
    };
    let mut skip = [0; 3];
    for axis in 0..2 {
        let [start, end] = [0, size[axis]].map(|offset| {
            (i64::from(corner[axis]) + i64::from(offset)).clamp(0, surface.size[axis].into())
        });
        region.origin[axis] = start as u32;
        region.size[axis] = (end - start) as u32;
        skip[axis] = (start - i64::from(corner[axis])).clamp(0, size[axis].into()) as u32;
    }
    (region, skip)
}

/// Copies a rectangle of `aspect` from a read buffer, applying pixel transfer operations. If `rows_are_layers` is true,
/// each row is written to its own layer, as for a 1D array texture.
pub(crate) fn copy_rectangle(
    ctx: &mut Context,
    (source, corner, size): (&Surface, [GLint; 2], [u32; 2]),
    (destination, origin): (&Surface, [u32; 3]),
    aspect: Aspect,
    rows_are_layers: bool,
) -> GlResult {
    let (source_region, skip) = clip_rectangle(source, corner, size);
    let mut destination_region = Region {
        level: 0,
        origin,
        size: source_region.size,
    };
    destination_region.origin[0] += skip[0];
    destination_region.origin[1 + usize::from(rows_are_layers)] += skip[1];
    if rows_are_layers {
        destination_region.size.swap(1, 2);
    }
    let format = &destination.format;
    let source_swizzle = source.format.sample_swizzle();
    let steps = ConversionSteps::from_pixel_transfer(
        ctx,
        if format.is_integer() {
            PixelClass::Integer
        } else {
            PixelClass::Color
        },
        aspect,
    );
    // A blit cannot convert between signed and unsigned integers, and its source and destination subresources must
    // differ.
    let can_blit = steps.operations.is_none()
        && (!format.is_integer() || format.numeric() == source.format.numeric());
    let is_distinct = (source.texture(), source.level, source.layer)
        != (
            destination.texture(),
            destination.level,
            destination.layer + origin[2],
        );
    if can_blit
        && is_distinct
        && !format.is_compressed()
        && format
            .get_supported_uses(ctx)
            .contains(FormatUses::ATTACHMENT)
    {
        for layer in (0..destination_region.size[2]).filter(|_| !destination_region.is_empty()) {
            let rows = Region {
                origin: [source_region.origin[0], source_region.origin[1] + layer, 0],
                ..destination_region
            };
            source.blit_to(
                &mut *ctx.pipe,
                &rows,
                destination,
                [
                    destination_region.origin[0],
                    destination_region.origin[1],
                    destination_region.origin[2] + layer,
                ],
                aspect,
                source_swizzle,
            );
        }
        return Ok(());
    }
    let converter = Converter::for_upload(
        source.format.transfer_layout(aspect),
        source_swizzle,
        steps,
        format,
        aspect,
    );
    let mut texels = Vec::new();
    source.read_texels(
        &*ctx.properties.screen,
        &mut *ctx.pipe,
        &source_region,
        aspect,
        &mut |_, read| texels = read.to_vec(),
    )?;
    destination.write_texels(
        &mut *ctx.pipe,
        &destination_region,
        aspect,
        &mut |_, out| converter.convert_pixels(&texels, out),
    )
}
