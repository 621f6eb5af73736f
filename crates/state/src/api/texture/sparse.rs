//! `ARB_sparse_texture` and `ARB_sparse_texture2`: immutable textures whose memory is committed page by page.

use std::sync::Arc;

use vitriol_pipe::Region;

use crate::api::texture::reference::{TargetKind, TextureRef};
use crate::api::texture::subimage::validate_offset;
use crate::context::Context;
use crate::context::texture::allocation;
use crate::core::gl::{EnumName, GLint, GLsizei};
use crate::core::{Feature, GlResult};
use crate::objects::Shared;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::surface::Storage;
use crate::objects::texture::target::Target;
use crate::objects::texture::{Image, Texture};
use crate::transfer::client_image::validate_size;

pub(crate) fn is_sparse_target(ctx: &Context, target: Target) -> bool {
    use Target::*;
    matches!(target, D2 | D2Array | Cube | CubeArray | D3 | Rectangle)
        || target.is_multisample() && ctx.has(Feature::ARB_sparse_texture2)
}

/// Returns the only virtual page size of `format`, or `None` if the format cannot be sparse.
pub(crate) fn get_page_size(
    ctx: &Context,
    target: Target,
    format: &ImageFormat,
) -> Option<[u32; 3]> {
    (is_sparse_target(ctx, target) && !format.is_stored_decompressed()).then(|| {
        ctx.screen
            .get_sparse_page_size(target.kind(), format.storage, target.is_multisample())
    })?
}

pub(crate) fn create_sparse_storage(
    ctx: &Context,
    texture: &Texture,
    first: &Image,
    levels: u32,
) -> GlResult<Arc<Storage>> {
    let target = texture.target;
    let page = get_page_size(ctx, target, &first.format)
        .filter(|_| texture.parameters.page_size_index == 0);
    let page = page.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "internal format {} has no page size for GL_VIRTUAL_PAGE_SIZE_INDEX_ARB {}",
            EnumName(first.format.name),
            texture.parameters.page_size_index
        )
    })?;
    let is_page_aligned = (0..3).all(|axis| first.size[axis].is_multiple_of(page[axis]));
    ensure!(
        is_page_aligned || ctx.has(Feature::ARB_sparse_texture2),
        INVALID_VALUE,
        "size {:?} is not a multiple of the virtual page size {:?}",
        first.size,
        page
    );
    let desc = allocation::describe_storage(target, first, levels);
    let (texture, sparse_levels) = ctx.screen.create_sparse_texture(&desc)?;
    Ok(Storage::from_texture(texture, desc, Some(sparse_levels)))
}

impl Texture {
    /// Returns `GL_NUM_SPARSE_LEVELS_ARB`, the number of levels before the mip tail.
    pub(in crate::api) fn sparse_levels(&self) -> u32 {
        let levels = self
            .get_level_surface(0)
            .and_then(|first| first.storage.sparse_levels?.checked_sub(first.level));
        levels.unwrap_or(0).min(self.view.levels)
    }
}

/// `glTexPageCommitmentARB`.
pub fn tex_page_commitment(
    ctx: &mut Context,
    shared: &mut Shared,
    which: TextureRef,
    level: GLint,
    offset: [GLint; 3],
    size: [GLsizei; 3],
    committed: bool,
) -> GlResult {
    let selected = which.select_texture(ctx, shared, TargetKind::Object, |_| true)?;
    let texture = &shared.texture.textures[selected.handle];
    ensure!(
        texture.is_immutable(),
        INVALID_OPERATION,
        "the texture does not have immutable storage"
    );
    ensure!(
        texture.parameters.sparse,
        INVALID_OPERATION,
        "GL_TEXTURE_SPARSE_ARB of the texture is GL_FALSE"
    );
    let surface = u32::try_from(level)
        .ok()
        .and_then(|level| texture.get_level_surface(level));
    let surface = surface.ok_or_else(|| {
        error!(
            INVALID_VALUE,
            "level {} is outside the range 0 to {}",
            level,
            texture.view.levels - 1
        )
    })?;
    let desc = &surface.storage.desc;
    let page = ctx
        .screen
        .get_sparse_page_size(desc.kind, desc.format, desc.samples > 1)
        .filter(|_| surface.storage.sparse_levels.is_some());
    let page = page.ok_or(error!(
        INVALID_OPERATION,
        "the storage of the texture is not sparse"
    ))?;
    let region = Region {
        level: 0,
        origin: validate_offset(offset)?,
        size: validate_size(size)?,
    };
    let ends = [0, 1, 2].map(|axis| region.origin[axis] + region.size[axis]);
    ensure!(
        (0..3).all(|axis| ends[axis] <= surface.size[axis]),
        INVALID_OPERATION,
        "offset {:?} + size {:?} exceeds the level size {:?}",
        offset,
        size,
        surface.size
    );
    let starts_on_page = (0..3).all(|axis| region.origin[axis].is_multiple_of(page[axis]));
    ensure!(
        starts_on_page,
        INVALID_VALUE,
        "offset {:?} is not a multiple of the virtual page size {:?}",
        offset,
        page
    );
    let ends_on_page = (0..3)
        .all(|axis| ends[axis].is_multiple_of(page[axis]) || ends[axis] == surface.size[axis]);
    ensure!(
        ends_on_page,
        INVALID_OPERATION,
        "offset {:?} + size {:?} ends neither on a boundary of the {:?} pages nor at the level's edge",
        offset,
        size,
        page
    );
    if !region.is_empty() {
        ctx.pipe.commit_texture(
            surface.texture(),
            &surface.to_texture_region(&region),
            committed,
        )?;
    }
    Ok(())
}
