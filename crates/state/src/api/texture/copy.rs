//! `glCopyImageSubData`.

use vitriol_pipe::Region;

use crate::api::framebuffer::renderbuffer;
use crate::api::texture::subimage::validate_offset;
use crate::context::Context;
use crate::core::GlResult;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLsizei, GLuint};
use crate::objects::Shared;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;
use crate::transfer::client_image::validate_size;

/// The source or destination arguments. The z offset selects the layer of any array texture, including a 1D array.
#[derive(Clone, Copy, Debug)]
pub struct CopyImageOperand {
    pub name: GLuint,
    pub target: GLenum,
    pub level: GLint,
    pub offset: [GLint; 3],
}

impl CopyImageOperand {
    fn lookup_surface(&self, ctx: &Context, shared: &Shared) -> GlResult<Surface> {
        let is_generated = match self.target {
            gl::RENDERBUFFER => shared.framebuffer.renderbuffers.is_used(self.name),
            _ => shared.texture.textures.is_used(self.name),
        };
        let missing_object_error = || {
            if is_generated {
                error!(
                    INVALID_OPERATION,
                    "object {} of target {} has no images",
                    self.name,
                    EnumName(self.target)
                )
            } else {
                error!(
                    INVALID_VALUE,
                    "{} is not the name of an object of target {}",
                    self.name,
                    EnumName(self.target)
                )
            }
        };
        let missing_level_error = || {
            error!(
                INVALID_VALUE,
                "level {} of object {} does not exist", self.level, self.name
            )
        };
        if self.target == gl::RENDERBUFFER {
            let surface = renderbuffer::get_renderbuffer_surface(shared, self.name)
                .flatten()
                .ok_or_else(missing_object_error)?;
            return Some(surface)
                .filter(|_| self.level == 0)
                .ok_or_else(missing_level_error);
        }
        let target = Target::from_enum(ctx, self.target)
            .filter(|target| !matches!(target, Target::Buffer | Target::External));
        let target = target
            .ok_or_else(|| error!(INVALID_ENUM, "invalid target {}", EnumName(self.target)))?;
        let texture = &shared.texture.textures[shared
            .texture
            .textures
            .lookup(self.name)
            .ok_or_else(missing_object_error)?];
        ensure!(
            texture.target == target,
            INVALID_ENUM,
            "texture {} has target {}, not {}",
            self.name,
            EnumName(texture.target.name()),
            EnumName(self.target)
        );
        let level = u32::try_from(self.level)
            .ok()
            .filter(|level| *level < target.max_levels(ctx))
            .ok_or_else(missing_level_error)?;
        // Completeness here depends only on the levels, not on whether the format is filterable.
        let base = texture.base_level();
        let required_levels = if texture.parameters.sampler.uses_mipmaps() {
            texture.mipmap_levels()
        } else {
            base..=base
        };
        ensure!(
            texture.has_complete_levels(required_levels),
            INVALID_OPERATION,
            "texture {} is incomplete",
            self.name
        );
        texture
            .get_level_surface(level)
            .ok_or_else(missing_level_error)
    }

    /// Validates the region of `size` at `self.offset`. If `allow_partial_block` is true, the last compressed block may
    /// extend past the image edge.
    fn validate_region(
        &self,
        surface: &Surface,
        mut size: [u32; 3],
        allow_partial_block: bool,
    ) -> GlResult<Region> {
        let origin = validate_offset(self.offset)?;
        let requested_size = size;
        let out_of_bounds_error = || {
            error!(
                INVALID_VALUE,
                "offset {:?} + size {:?} exceeds size {:?} of object {}",
                origin,
                requested_size,
                surface.size,
                self.name
            )
        };
        let [block_width, block_height] = surface.format.sized.native.block_extent();
        for (axis, block) in [block_width, block_height, 1].into_iter().enumerate() {
            let available = surface.size[axis]
                .checked_sub(origin[axis])
                .ok_or_else(out_of_bounds_error)?;
            if size[axis]
                > if allow_partial_block {
                    available.next_multiple_of(block)
                } else {
                    available
                }
            {
                return Err(out_of_bounds_error());
            }
            size[axis] = size[axis].min(available);
        }
        let region = Region {
            level: 0,
            origin,
            size,
        };
        ensure!(
            surface.is_block_aligned(&region),
            INVALID_VALUE,
            "offset {:?} and size {:?} are not aligned to the {}x{} compressed blocks",
            origin,
            size,
            block_width,
            block_height
        );
        Ok(region)
    }
}

/// Formats are compatible if they are view compatible, or if a block of one has the size of a texel of the other.
fn are_compatible(first: &ImageFormat, second: &ImageFormat) -> bool {
    let texel_matches_block = |texels: &ImageFormat, blocks: &ImageFormat| {
        let is_uncompressed = !texels.is_compressed() && texels.view_class().is_some();
        is_uncompressed
            && blocks.is_compressed()
            && texels.sized.native.block_bytes() == blocks.sized.native.block_bytes()
    };
    first.is_view_compatible(second)
        || texel_matches_block(first, second)
        || texel_matches_block(second, first)
}

/// `requires_same_format` is true for `NV_copy_image`, which requires identical internal formats.
pub fn copy_image_sub_data(
    ctx: &mut Context,
    shared: &mut Shared,
    source: CopyImageOperand,
    destination: CopyImageOperand,
    size: [GLsizei; 3],
    requires_same_format: bool,
) -> GlResult {
    let from = source.lookup_surface(ctx, shared)?;
    let to = destination.lookup_surface(ctx, shared)?;
    ensure!(
        !requires_same_format || from.format.name == to.format.name,
        INVALID_OPERATION,
        "source internal format {} differs from destination internal format {}",
        EnumName(from.format.name),
        EnumName(to.format.name)
    );
    let region = source.validate_region(&from, validate_size(size)?, false)?;
    let mut size = region.size;
    let blocks = [&from, &to].map(|surface| surface.format.sized.native.block_extent());
    for axis in 0..2 {
        size[axis] = size[axis].div_ceil(blocks[0][axis]) * blocks[1][axis];
    }
    let destination_region = destination.validate_region(&to, size, true)?;
    ensure!(
        are_compatible(&from.format, &to.format),
        INVALID_OPERATION,
        "source internal format {} is incompatible with destination internal format {}",
        EnumName(from.format.name),
        EnumName(to.format.name)
    );
    ensure!(
        from.samples() == to.samples(),
        INVALID_OPERATION,
        "the source has {} samples, but the destination has {}",
        from.samples(),
        to.samples()
    );
    from.copy_to(
        &mut *ctx.pipe,
        &region,
        &to,
        destination_region.origin,
        destination_region.size,
    )
}
