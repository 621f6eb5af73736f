//! Validates the subimage of a texture level that a command reads or writes.

use vitriol_pipe::{Aspect, Region};

use crate::api::texture::reference::SelectedTexture;
use crate::context::Context;
use crate::core::gl::{GLint, GLsizei};
use crate::core::{GlError, GlResult};
use crate::objects::Shared;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;
use crate::objects::texture::{Image, Texture};
use crate::transfer::client_image::{ClientImage, validate_size};
use crate::transfer::copy_rectangle;

/// The offset and size arguments of a subimage command, in GL coordinates.
pub type SubimageBounds = ([GLint; 3], [GLsizei; 3]);

/// Converts `xoffset`, `yoffset` and `zoffset` to unsigned values. A negative one generates `GL_INVALID_VALUE`.
pub(crate) fn validate_offset(offset: [GLint; 3]) -> GlResult<[u32; 3]> {
    for (axis, value) in ["x", "y", "z"].into_iter().zip(offset) {
        ensure!(
            value >= 0,
            INVALID_VALUE,
            "{} offset {} is negative",
            axis,
            value
        );
    }
    Ok(offset.map(GLint::cast_unsigned))
}

/// A subimage that has been validated against the image size, with border texels removed.
pub(crate) struct Subimage {
    pub format: ImageFormat,
    /// `None` if the image is empty.
    pub surface: Option<Surface>,
    pub region: Region,
    /// The offset and size of `region` within the application's bounds, in GL coordinates.
    pub skip: [u32; 3],
    pub size: [u32; 3],
}

impl SelectedTexture {
    /// Returns the bounds of the whole image, including its border.
    pub(crate) fn get_image_bounds(&self, image: &Image) -> SubimageBounds {
        let borders = image.border_widths(self.target);
        let mut size: [GLsizei; 3] =
            std::array::from_fn(|axis| (image.size[axis] + 2 * borders[axis]) as GLsizei);
        size[2] *= if self.is_whole_cube() { 6 } else { 1 };
        (borders.map(|border| -(border as GLint)), size)
    }

    /// Returns the image that `bounds` refers to. For a whole cube map, this is the first face in `bounds`.
    pub(crate) fn get_first_image<'a>(
        &self,
        texture: &'a Texture,
        level: u32,
        bounds: Option<SubimageBounds>,
    ) -> Option<&'a Image> {
        let first_face = bounds
            .filter(|_| self.is_whole_cube())
            .map_or(0, |(offset, _)| offset[2].clamp(0, 5) as u32);
        texture.image(self.face.unwrap_or(first_face), level)
    }
}

impl Subimage {
    /// Selects the whole image if `bounds` is `None`.
    pub fn new(
        shared: &Shared,
        selected: &SelectedTexture,
        level: u32,
        bounds: Option<SubimageBounds>,
    ) -> GlResult<Self> {
        let texture = &shared.texture.textures[selected.handle];
        let image = selected
            .get_first_image(texture, level, bounds)
            .ok_or_else(|| {
                error!(
                    INVALID_OPERATION,
                    "level {} of the texture has no image", level
                )
            })?;
        let (first, extent) = selected.get_image_bounds(image);
        let (offset, size) = bounds.unwrap_or((first, extent));
        let mut size = validate_size(size)?;
        let mut origin = [0; 3];
        let mut skip = [0; 3];
        for axis in 0..3 {
            let start = i64::from(offset[axis]);
            let end = start + i64::from(size[axis]);
            let is_inside =
                offset[axis] >= first[axis] && end <= i64::from(first[axis] + extent[axis]);
            ensure!(
                is_inside,
                INVALID_VALUE,
                "{} {} + {} {} is outside the image bounds {} to {}",
                ["xoffset", "yoffset", "zoffset"][axis],
                start,
                ["width", "height", "depth"][axis],
                size[axis],
                first[axis],
                first[axis] + extent[axis]
            );
            let [inner_start, inner_end] = [start, end].map(|coordinate| {
                coordinate.clamp(0, (extent[axis] + 2 * first[axis]).into()) as u32
            });
            origin[axis] = inner_start;
            skip[axis] = u32::from(start < 0);
            size[axis] = inner_end - inner_start;
        }
        let mut surface = image.surface.clone();
        if selected.is_whole_cube() && size[2] > 1 {
            surface = Some(texture.get_level_surface(level).ok_or_else(|| {
                error!(INVALID_OPERATION, "level {} is not cube complete", level)
            })?);
        } else if selected.is_whole_cube() {
            origin[2] = 0;
        }
        let region = Region {
            level: 0,
            origin: selected.target.swap_1d_array_axes(origin),
            size: selected.target.swap_1d_array_axes(size),
        };
        Ok(Self {
            format: image.format,
            surface,
            region,
            skip,
            size,
        })
    }

    /// Returns true if each edge of the region is on a compressed block boundary or at the edge of the image.
    pub fn is_block_aligned(&self) -> bool {
        self.surface
            .as_ref()
            .is_none_or(|surface| surface.is_block_aligned(&self.region))
    }

    /// Returns the error for a region that is not block aligned.
    #[cold]
    pub fn create_alignment_error(&self) -> GlError {
        let Region { origin, size, .. } = self.region;
        let [block_width, block_height] = self.format.sized.native.block_extent();
        error!(
            INVALID_OPERATION,
            "offset {:?} and size {:?} are not aligned to the {}x{} compressed blocks",
            origin,
            size,
            block_width,
            block_height
        )
    }

    pub fn upload_pixels(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        pixels: &ClientImage,
    ) -> GlResult {
        let Some(surface) = &self.surface else {
            return Ok(());
        };
        pixels
            .get_subimage(self.skip, self.size)
            .upload_pixels(ctx, shared, surface, &self.region)
    }

    pub fn upload_blocks(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        blocks: &ClientImage,
    ) -> GlResult {
        self.surface.as_ref().map_or(Ok(()), |surface| {
            blocks.upload_blocks(ctx, shared, surface, &self.region)
        })
    }

    /// Copies from the read buffers `sources`. `corner` is the `x` and `y` of the source rectangle, including border
    /// texels.
    pub fn copy_from_read_buffers(
        &self,
        ctx: &mut Context,
        target: Target,
        sources: &[(Aspect, Surface)],
        corner: [GLint; 2],
    ) -> GlResult {
        let Some(surface) = self.surface.as_ref().filter(|_| !self.region.is_empty()) else {
            return Ok(());
        };
        let corner = [0, 1].map(|axis| corner[axis].saturating_add_unsigned(self.skip[axis]));
        sources.iter().try_for_each(|(aspect, source)| {
            let from = (source, corner, [self.size[0], self.size[1]]);
            copy_rectangle::copy_rectangle(
                ctx,
                from,
                (surface, self.region.origin),
                *aspect,
                target == Target::D1Array,
            )
        })
    }
}
