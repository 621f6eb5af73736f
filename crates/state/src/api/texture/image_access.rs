//! The commands that write or read part of an existing image: `glTexSubImage*`, its compressed and copy forms, and
//! `glGetTexImage`.

use smallvec::SmallVec;
use vitriol_pipe::Aspect;

use crate::api::texture::image_definition::{
    pad_to_3d, validate_compressed_format, validate_format_for_target,
};
use crate::api::texture::reference::{SelectedTexture, TextureRef};
use crate::api::texture::subimage::{Subimage, SubimageBounds};
use crate::api::texture::{es_rules, mipmap};
use crate::context::pixel::store::Direction;
use crate::context::{Context, framebuffer};
use crate::core::GlResult;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei};
use crate::objects::Shared;
use crate::objects::client_format::ClientFormat;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::InternalFormatKind;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;
use crate::transfer::client_image::{ClientImage, ImageDimensions, validate_size};
use crate::transfer::convert::ConversionSteps;
use crate::transfer::pixel_memory::{Address, Pixels};

/// Validates that uncompressed pixels can be converted to `format`.
pub(crate) fn validate_encodable(format: &ImageFormat) -> GlResult {
    let is_encodable = !format.is_compressed() || format.sized.native.can_encode();
    ensure!(
        is_encodable,
        INVALID_OPERATION,
        "internal format {} accepts only precompressed data",
        EnumName(format.name)
    );
    Ok(())
}

/// Returns the read buffer for each aspect of `format`. `is_new` is true for `glCopyTexImage*`.
pub(crate) fn get_copy_sources(
    ctx: &mut Context,
    shared: &mut Shared,
    format: &ImageFormat,
    is_new: bool,
) -> GlResult<SmallVec<[(Aspect, Surface); 2]>> {
    let mut sources = SmallVec::new();
    for &aspect in format.aspects() {
        let source = framebuffer::get_read_surface(ctx, shared, aspect)?;
        if ctx.is_es() {
            es_rules::validate_es_copy_formats(&source.format, format, is_new)?;
        }
        ensure!(
            source.format.is_integer() == format.is_integer(),
            INVALID_OPERATION,
            "read buffer format {} and internal format {} must both be integer or both non-integer",
            EnumName(source.format.name),
            EnumName(format.name)
        );
        sources.push((aspect, source));
    }
    validate_encodable(format)?;
    Ok(sources)
}

/// Validates the destination of a subimage command with `dimensions` dimensions. Returns the texture, level and
/// subimage.
fn validate_written_subimage(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    dimensions: usize,
    level: GLint,
    bounds: SubimageBounds,
) -> GlResult<(SelectedTexture, u32, Subimage)> {
    let selected = which.select_for_subimage(ctx, shared, dimensions)?;
    let level = selected.validate_level(ctx, level)?;
    validate_size(bounds.1)?;
    let subimage = Subimage::new(shared, &selected, level, Some(bounds))?;
    if !subimage.is_block_aligned() {
        return Err(subimage.create_alignment_error());
    }
    Ok((selected, level, subimage))
}

fn validate_cube_complete(shared: &Shared, selected: &SelectedTexture, level: u32) -> GlResult {
    let is_complete = !selected.is_whole_cube()
        || shared.texture.textures[selected.handle].has_complete_levels(level..=level);
    ensure!(
        is_complete,
        INVALID_OPERATION,
        "level {} is not cube complete",
        level
    );
    Ok(())
}

pub fn tex_sub_image<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    (offset, size): ([GLint; N], [GLsizei; N]),
    pixels: Pixels,
) -> GlResult {
    let client = ClientFormat::new(ctx, pixels.format, pixels.type_)?;
    let size = pad_to_3d(size, 1);
    let (selected, level, subimage) =
        validate_written_subimage(ctx, shared, which, N, level, (pad_to_3d(offset, 0), size))?;
    validate_cube_complete(shared, &selected, level)?;
    if ctx.is_es() {
        es_rules::validate_es_format_combination(ctx, subimage.format, &client)?;
    }
    ensure!(
        client.can_unpack_to(&subimage.format),
        INVALID_OPERATION,
        "format {} is incompatible with internal format {}",
        EnumName(pixels.format),
        EnumName(subimage.format.name)
    );
    validate_encodable(&subimage.format)?;
    let pixels = ClientImage::new(
        ctx,
        shared,
        Direction::Unpack,
        (N, validate_size(size)?),
        client,
        pixels.address,
    )?;
    subimage.upload_pixels(ctx, shared, &pixels)?;
    mipmap::auto_generate_mipmaps(ctx, shared, &selected, level)
}

pub fn compressed_tex_sub_image<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    (offset, size): ([GLint; N], [GLsizei; N]),
    format: GLenum,
    (image_size, address): (GLsizei, Address),
) -> GlResult {
    let target = which.select_for_subimage(ctx, shared, N)?.target;
    let is_generic = ImageFormat::new(ctx, format)
        .is_some_and(|format| format.kind == InternalFormatKind::GenericCompressed);
    ensure!(
        !is_generic,
        INVALID_ENUM,
        "format {} is a generic compressed format",
        EnumName(format)
    );
    let format = validate_compressed_format(ctx, format)
        .map_err(|error| error.with_code(gl::INVALID_OPERATION))?;
    let is_named = matches!(which, TextureRef::Named(_));
    ensure!(
        !is_named || target != Target::Rectangle,
        INVALID_OPERATION,
        "GL_TEXTURE_RECTANGLE does not support compressed format {}",
        EnumName(format.name)
    );
    validate_format_for_target(target, format)?;
    let size = pad_to_3d(size, 1);
    let native = format.sized.native;
    let blocks = ClientImage::new_compressed(
        ctx,
        shared,
        Direction::Unpack,
        (N, validate_size(size)?),
        native,
        (address, Some(image_size)),
    )?;
    let (selected, level, subimage) =
        validate_written_subimage(ctx, shared, which, N, level, (pad_to_3d(offset, 0), size))?;
    validate_cube_complete(shared, &selected, level)?;
    ensure!(
        format == subimage.format,
        INVALID_OPERATION,
        "format {} does not match internal format {}",
        EnumName(format.name),
        EnumName(subimage.format.name)
    );
    subimage.upload_blocks(ctx, shared, &blocks)?;
    mipmap::auto_generate_mipmaps(ctx, shared, &selected, level)
}

/// `glCopyTexSubImage*`.
pub fn copy_tex_sub_image<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    (offset, size): ([GLint; N], [GLsizei; 2]),
    corner: [GLint; 2],
) -> GlResult {
    let (selected, level, subimage) = validate_written_subimage(
        ctx,
        shared,
        which,
        N,
        level,
        (pad_to_3d(offset, 0), pad_to_3d(size, 1)),
    )?;
    let sources = get_copy_sources(ctx, shared, &subimage.format, false)?;
    subimage.copy_from_read_buffers(ctx, selected.target, &sources, corner)?;
    mipmap::auto_generate_mipmaps(ctx, shared, &selected, level)
}

/// Validates the source of an image query. Returns the subimage and its dimensions in client memory, or `None` if the
/// level has no image.
fn validate_read_subimage(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    bounds: Option<SubimageBounds>,
) -> GlResult<Option<(Subimage, ImageDimensions)>> {
    let selected = which.select_texture(
        ctx,
        shared,
        which.get_query_target_kind(),
        Target::supports_pixel_transfer,
    )?;
    let level = selected.validate_level(ctx, level)?;
    let Some(image) =
        selected.get_first_image(&shared.texture.textures[selected.handle], level, bounds)
    else {
        ensure!(
            bounds.is_some() || !selected.is_whole_cube(),
            INVALID_OPERATION,
            "cube map level {} is missing a face",
            level
        );
        if let Some((offset, size)) = bounds {
            ensure!(
                offset == [0; 3] && size == [0; 3],
                INVALID_VALUE,
                "offset {:?} + size {:?} exceeds level {}, which has no image",
                offset,
                size,
                level
            );
        }
        return Ok(None);
    };
    let size = validate_size(bounds.unwrap_or(selected.get_image_bounds(image)).1)?;
    let dimensions = if selected.is_whole_cube() {
        3
    } else {
        selected.target.dimensions()
    };
    Ok(Some((
        Subimage::new(shared, &selected, level, bounds)?,
        (dimensions, size),
    )))
}

/// Reads the whole image if `bounds` is `None`.
pub fn get_tex_image(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    bounds: Option<SubimageBounds>,
    pixels: Pixels,
) -> GlResult {
    let validated = validate_read_subimage(ctx, shared, which, level, bounds)?;
    let client = ClientFormat::new(ctx, pixels.format, pixels.type_)?;
    ensure!(
        client.format != gl::COLOR_INDEX,
        INVALID_ENUM,
        "invalid format GL_COLOR_INDEX"
    );
    let Some((subimage, dimensions)) = validated else {
        return Ok(());
    };
    ensure!(
        client.can_pack_from(&subimage.format),
        INVALID_OPERATION,
        "format {} is incompatible with internal format {}",
        EnumName(pixels.format),
        EnumName(subimage.format.name)
    );
    let pixels = ClientImage::new(
        ctx,
        shared,
        Direction::Pack,
        dimensions,
        client,
        pixels.address,
    )?
    .get_subimage(subimage.skip, subimage.size);
    let Some(surface) = &subimage.surface else {
        return Ok(());
    };
    client.aspects().iter().try_for_each(|&aspect| {
        pixels.download_pixels(
            ctx,
            shared,
            surface,
            &subimage.region,
            aspect,
            ConversionSteps::default(),
        )
    })
}

pub fn get_compressed_tex_image(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    bounds: Option<SubimageBounds>,
    address: Address,
) -> GlResult {
    let validated = validate_read_subimage(ctx, shared, which, level, bounds)?
        .filter(|(subimage, _)| subimage.format.is_compressed());
    let (subimage, dimensions) = validated.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "level {} is not a compressed image", level
        )
    })?;
    if !subimage.is_block_aligned() {
        return Err(subimage
            .create_alignment_error()
            .with_code(gl::INVALID_VALUE));
    }
    let blocks = ClientImage::new_compressed(
        ctx,
        shared,
        Direction::Pack,
        dimensions,
        subimage.format.sized.native,
        (address, None),
    )?;
    subimage.surface.as_ref().map_or(Ok(()), |surface| {
        blocks.download_blocks(ctx, shared, surface, &subimage.region)
    })
}
