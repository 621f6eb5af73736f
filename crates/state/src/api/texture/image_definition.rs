//! The commands that specify a new image of a mutable texture: `glTexImage*`, `glCompressedTexImage*` and
//! `glCopyTexImage*`.

use vitriol_format::Codec;

use crate::api::es1;
use crate::api::external::MemoryBinding;
use crate::api::texture::image_access::{get_copy_sources, validate_encodable};
use crate::api::texture::reference::{SelectedTexture, TargetKind, TextureRef};
use crate::api::texture::subimage::Subimage;
use crate::api::texture::{es_rules, immutable, mipmap};
use crate::context::Context;
use crate::context::pixel::store::Direction;
use crate::context::texture::allocation::{allocate_surface, fits_in_memory};
use crate::context::texture::on_images_changed;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;
use crate::objects::client_format::ClientFormat;
use crate::objects::texture::Image;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::InternalFormatKind;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;
use crate::transfer::client_image::{ClientImage, validate_size};
use crate::transfer::pixel_memory::{Address, Pixels};

/// Defines `level` of a mutable texture as `image`, with undefined contents. Returns its surface, or `None` if the
/// image is empty.
fn define_image(
    ctx: &mut Context,
    shared: &mut Shared,
    selected: &SelectedTexture,
    level: u32,
    mut image: Image,
) -> GlResult<Option<Surface>> {
    let texture = &mut shared.texture.textures[selected.handle];
    let face = selected.face.unwrap_or(0);
    if !image.size.contains(&0) {
        image.surface = Some(allocate_surface(ctx, texture, face, level, &image)?);
    }
    let surface = image.surface.clone();
    // Applications that stream video respecify an identical image every frame, which must not invalidate cached state.
    if !texture
        .image(face, level)
        .is_some_and(|old| old.is_same_as(&image))
    {
        texture.set_image(face, level, Some(image));
        on_images_changed(ctx, shared);
    }
    Ok(surface)
}

/// Validates that `target` supports `format`, and returns the format with the storage to use for that target.
pub(crate) fn validate_format_for_target(
    target: Target,
    format: ImageFormat,
) -> GlResult<ImageFormat> {
    ensure!(
        target != Target::D3 || format.base().is_color(),
        INVALID_OPERATION,
        "depth or stencil internal format {} is not supported for GL_TEXTURE_3D",
        EnumName(format.name)
    );
    match (format.sized.native.codec(), target) {
        (None, _)
        | (_, Target::D2 | Target::Cube)
        | (Some(Codec::Bc6h | Codec::Bc7), Target::D3) => Ok(format),
        // Vulkan does not require support for 3D images with 2D ASTC blocks.
        (Some(Codec::Astc), Target::D3) => Ok(ImageFormat {
            storage: format.storage.decoded_format(),
            ..format
        }),
        (_, Target::D2Array | Target::CubeArray) if format.name != gl::ETC1_RGB8_OES => Ok(format),
        (_, Target::D2Array | Target::CubeArray | Target::D3) => {
            fail!(
                INVALID_OPERATION,
                "compressed format {} is not supported for target {}",
                EnumName(format.name),
                EnumName(target.name())
            )
        }
        _ => fail!(
            INVALID_ENUM,
            "target {} does not support compressed format {}",
            EnumName(target.name()),
            EnumName(format.name)
        ),
    }
}

/// Validates the size of a new image. If the device cannot hold the image, returns false for a proxy target and
/// generates an error for any other.
pub(crate) fn validate_image_size(
    ctx: &Context,
    selected: &SelectedTexture,
    level: u32,
    image: &Image,
) -> GlResult<bool> {
    let is_in_range = validate_image_extent(ctx, selected, level, image)?;
    let is_allocatable = fits_in_memory(ctx, selected.target, image);
    ensure!(
        is_allocatable || selected.is_proxy,
        OUT_OF_MEMORY,
        "an image of size {:?} and internal format {} exceeds the device's memory",
        image.size,
        EnumName(image.format.name)
    );
    Ok(is_in_range && is_allocatable)
}

/// Like [`validate_image_size`], but without the memory limit.
pub(crate) fn validate_image_extent(
    ctx: &Context,
    selected: &SelectedTexture,
    level: u32,
    image: &Image,
) -> GlResult<bool> {
    let target = selected.target;
    let size = image.size;
    let is_cube = target.is_cube();
    ensure!(
        !is_cube || size[0] == size[1],
        INVALID_VALUE,
        "cube map width {} differs from height {}",
        size[0],
        size[1]
    );
    ensure!(
        target != Target::CubeArray || size[2].is_multiple_of(6),
        INVALID_VALUE,
        "cube map array depth {} is not a multiple of 6",
        size[2]
    );
    for (axis, parameter) in ["width", "height", "depth"].into_iter().enumerate() {
        let is_spatial = axis < target.spatial_dimensions();
        let limit = if is_spatial {
            target.max_size(ctx) >> level
        } else {
            ctx.limits.device.texture_layers
        };
        if size[axis] > limit {
            ensure!(
                selected.is_proxy,
                INVALID_VALUE,
                "{} {} exceeds the maximum {} for level {} of target {}",
                parameter,
                size[axis],
                limit,
                level,
                EnumName(target.name())
            );
            return Ok(false);
        }
    }
    Ok(true)
}

/// The validated arguments that all image specification commands share.
struct ImageRequest {
    selected: SelectedTexture,
    level: u32,
    /// The size including the border.
    size: [u32; 3],
    border: u32,
}

impl ImageRequest {
    fn new<const N: usize>(
        ctx: &mut Context,
        shared: &mut Shared,
        which: TextureRef,
        target_kind: TargetKind,
        level: GLint,
        size: [GLsizei; N],
        border: GLint,
    ) -> GlResult<Self> {
        let selected = which.select_texture(ctx, shared, target_kind, |target| {
            target.supports_pixel_transfer() && target.dimensions() == N
        })?;
        let level = selected.validate_level(ctx, level)?;
        let size = validate_size(pad_to_3d(size, 1))?;
        let allows_border = ctx.has(Feature::COMPAT) && selected.target != Target::Rectangle;
        ensure!(
            border == 0 || border == 1 && allows_border,
            INVALID_VALUE,
            "border {} is not {}",
            border,
            if allows_border { "0 or 1" } else { "0" }
        );
        Ok(Self {
            selected,
            level,
            size,
            border: border as u32,
        })
    }

    /// Validates the request against `format`, and returns the image to define. For a proxy target, updates the proxy
    /// image and returns `None`.
    fn validate_image(
        &self,
        ctx: &Context,
        shared: &mut Shared,
        format: ImageFormat,
    ) -> GlResult<Option<Image>> {
        let target = self.selected.target;
        let format = validate_format_for_target(target, format)?;
        ensure!(
            self.border == 0 || !format.is_compressed(),
            INVALID_OPERATION,
            "border {} is not 0 for compressed format {}",
            self.border,
            EnumName(format.name)
        );
        let mut image = Image {
            border: self.border,
            ..Image::new(format, self.size)
        };
        for extent in &mut image.size[..target.spatial_dimensions()] {
            *extent = extent.checked_sub(2 * self.border).ok_or_else(|| {
                error!(
                    INVALID_VALUE,
                    "size {:?} is less than twice the border {}", self.size, self.border
                )
            })?;
        }
        validate_or_set_proxy(ctx, shared, &self.selected, self.level, image)
    }

    /// Defines the image, and calls `fill` to write its contents unless it is empty.
    fn define_and_fill(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        image: Image,
        fill: impl FnOnce(&mut Context, &mut Shared, &Subimage) -> GlResult,
    ) -> GlResult {
        let target = self.selected.target;
        let format = image.format;
        let size = image.size;
        let skip = image.border_widths(target);
        if let Some(surface) = define_image(ctx, shared, &self.selected, self.level, image)? {
            fill(
                ctx,
                shared,
                &Subimage {
                    format,
                    region: surface.full_region(),
                    surface: Some(surface),
                    skip,
                    size,
                },
            )?;
        }
        mipmap::auto_generate_mipmaps(ctx, shared, &self.selected, self.level)
    }
}

/// Extends `N` coordinates to three, by appending `padding`.
pub fn pad_to_3d<T: Copy, const N: usize>(coordinates: [T; N], padding: T) -> [T; 3] {
    std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(padding))
}

/// Validates that the texture can be given `image`, and returns it. For a proxy target, sets the proxy image, or clears
/// it if the size is unsupported, and returns `None`.
fn validate_or_set_proxy(
    ctx: &Context,
    shared: &mut Shared,
    selected: &SelectedTexture,
    level: u32,
    image: Image,
) -> GlResult<Option<Image>> {
    let texture = &mut shared.texture.textures[selected.handle];
    ensure!(
        !texture.is_immutable(),
        INVALID_OPERATION,
        "the texture has immutable storage"
    );
    texture.validate_no_handles()?;
    let is_supported = validate_image_size(ctx, selected, level, &image)?;
    if selected.is_proxy {
        texture.set_image(0, level, is_supported.then_some(image));
        return Ok(None);
    }
    Ok(Some(image))
}

pub fn tex_image<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    internal_format: GLint,
    size: [GLsizei; N],
    border: GLint,
    pixels: Pixels,
) -> GlResult {
    let request = ImageRequest::new(
        ctx,
        shared,
        which,
        TargetKind::ImageOrProxy,
        level,
        size,
        border,
    )?;
    es1::validate_es1_internal_format(ctx, internal_format as GLenum, pixels.format)?;
    let client = ClientFormat::new(ctx, pixels.format, pixels.type_)?;
    let mut format = ImageFormat::new(ctx, internal_format as GLenum).ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "invalid internalformat {}",
            EnumName(internal_format as GLenum)
        )
    })?;
    if ctx.is_es() {
        ensure!(
            validate_encodable(&format).is_ok(),
            INVALID_VALUE,
            "internalformat {} accepts only precompressed data",
            EnumName(format.name)
        );
        format = es_rules::validate_es_format_combination(ctx, format, &client)?;
    }
    ensure!(
        client.can_unpack_to(&format),
        INVALID_OPERATION,
        "format {} is incompatible with internalformat {}",
        EnumName(pixels.format),
        EnumName(format.name)
    );
    let Some(image) = request.validate_image(ctx, shared, format)? else {
        return Ok(());
    };
    let pixels = ClientImage::new(
        ctx,
        shared,
        Direction::Unpack,
        (N, request.size),
        client,
        pixels.address,
    )?;
    validate_encodable(&format)?;
    request.define_and_fill(ctx, shared, image, |ctx, shared, part| {
        part.upload_pixels(ctx, shared, &pixels)
    })
}

/// Validates that `name` is a specific compressed format.
pub(crate) fn validate_compressed_format(ctx: &Context, name: GLenum) -> GlResult<ImageFormat> {
    ImageFormat::new(ctx, name)
        .filter(ImageFormat::is_compressed)
        .ok_or_else(|| {
            error!(
                INVALID_ENUM,
                "{} is not a specific compressed format",
                EnumName(name)
            )
        })
}

pub fn compressed_tex_image<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    internal_format: GLenum,
    size: [GLsizei; N],
    border: GLint,
    (image_size, address): (GLsizei, Address),
) -> GlResult {
    if let (true, &[width, height]) = (es1::is_paletted(ctx, internal_format), &size[..]) {
        return es1::compressed_tex_image_paletted(
            ctx,
            shared,
            which,
            level,
            internal_format,
            [width, height],
            border,
            (image_size, address),
        );
    }
    let request = ImageRequest::new(
        ctx,
        shared,
        which,
        TargetKind::ImageOrProxy,
        level,
        size,
        border,
    )?;
    let format = validate_compressed_format(ctx, internal_format)?;
    ensure!(
        image_size >= 0,
        INVALID_VALUE,
        "imageSize {} is negative",
        image_size
    );
    let Some(image) = request.validate_image(ctx, shared, format)? else {
        return Ok(());
    };
    let native = format.sized.native;
    let blocks = ClientImage::new_compressed(
        ctx,
        shared,
        Direction::Unpack,
        (N, request.size),
        native,
        (address, Some(image_size)),
    )?;
    request.define_and_fill(ctx, shared, image, |ctx, shared, part| {
        part.upload_blocks(ctx, shared, &blocks)
    })
}

/// `glCopyTexImage*`.
pub fn copy_tex_image<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    internal_format: GLenum,
    corner: [GLint; 2],
    size: [GLsizei; N],
    border: GLint,
) -> GlResult {
    let request = ImageRequest::new(ctx, shared, which, TargetKind::Image, level, size, border)?;
    // Unlike `glTexImage*`, this command does not accept the component counts 1 to 4.
    let format = ImageFormat::new(ctx, internal_format)
        .filter(|format| format.kind != InternalFormatKind::Unsized || format.name > 4);
    let format = format.ok_or_else(|| {
        error!(
            INVALID_ENUM,
            "invalid internalformat {}",
            EnumName(internal_format)
        )
    })?;
    let Some(image) = request.validate_image(ctx, shared, format)? else {
        return Ok(());
    };
    let sources = get_copy_sources(ctx, shared, &format, true)?;
    let target = request.selected.target;
    request.define_and_fill(ctx, shared, image, |ctx, _, part| {
        part.copy_from_read_buffers(ctx, target, &sources, corner)
    })
}

pub enum StorageMode {
    Mutable,
    /// With the memory object that backs the storage, if there is one.
    Immutable(Option<MemoryBinding>),
}

/// `glTexImage*Multisample` and `glTexStorage*Multisample`.
pub fn tex_image_multisample<const N: usize>(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    samples: GLsizei,
    internal_format: GLenum,
    size: [GLsizei; N],
    fixed_locations: bool,
    storage_mode: StorageMode,
) -> GlResult {
    let selected = which.select_texture(ctx, shared, TargetKind::ObjectOrProxy, |target| {
        target.is_multisample() && target.dimensions() == N
    })?;
    ensure!(
        samples > 0,
        INVALID_VALUE,
        "samples {} is not positive",
        samples
    );
    let format = ImageFormat::from_renderable_enum(ctx, internal_format)?;
    ensure!(
        matches!(storage_mode, StorageMode::Mutable) || format.kind != InternalFormatKind::Unsized,
        INVALID_ENUM,
        "internalformat {} is not a sized internal format",
        EnumName(internal_format)
    );
    let size = validate_size(pad_to_3d(size, 1))?;
    let samples = match format.validate_samples(ctx, samples) {
        Err(_) if selected.is_proxy => {
            shared.texture.textures[selected.handle].clear_images();
            return Ok(());
        }
        checked => checked?.max(1),
    };
    let image = Image {
        samples,
        fixed_sample_locations: fixed_locations,
        ..Image::new(format, size)
    };
    if let StorageMode::Immutable(memory_binding) = storage_mode {
        return immutable::allocate_immutable_storage(
            ctx,
            shared,
            &selected,
            image,
            1,
            memory_binding,
        );
    }
    if let Some(image) = validate_or_set_proxy(ctx, shared, &selected, 0, image)? {
        define_image(ctx, shared, &selected, 0, image)?;
    }
    Ok(())
}
