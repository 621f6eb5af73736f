//! Image units, through which shaders load and store texels.

use vitriol_pipe::{Aspect, BufferRange, Format, TextureKind, TextureView, ViewDesc, ViewUsage};

use crate::context::Context;
use crate::core::gl::{self, GLenum};
use crate::core::{Api, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::texture::Texture;
use crate::objects::texture::format_table::{self, SizedFormat};
use crate::objects::texture::sampling::{
    CachedImageView, ImageViewKey, MAX_CACHED_VIEWS, describe_sampled_view,
};
use crate::objects::texture::surface::Surface;
use crate::objects::texture::target::Target;

#[derive(Clone, Copy)]
pub(crate) struct ImageUnit {
    pub texture: Option<Handle<Texture>>,
    pub level: u32,
    pub layered: bool,
    pub layer: u32,
    pub access: GLenum,
    pub format: &'static SizedFormat,
}

impl ImageUnit {
    pub fn new_unbound(api: Api) -> Self {
        let format =
            format_table::get_sized_format(if api == Api::Es { gl::R32UI } else { gl::R8 });
        Self {
            texture: None,
            level: 0,
            layered: false,
            layer: 0,
            access: gl::READ_ONLY,
            format,
        }
    }

    /// Image formats are compatible by size (`GL_IMAGE_FORMAT_COMPATIBILITY_BY_SIZE`).
    fn is_format_compatible(&self, format: &SizedFormat) -> bool {
        format.is_image_format() && format.native.block_bytes() == self.format.native.block_bytes()
    }

    pub fn get_texel_buffer<'a>(
        &self,
        ctx: &Context,
        shared: &'a Shared,
    ) -> Option<(BufferRange<'a>, Format)> {
        let texels = &shared.texture.textures[self.texture?].buffer_range;
        texels
            .format
            .filter(|format| self.is_format_compatible(format.sized))?;
        Some((
            texels.get_buffer_range(ctx, shared, self.format.native)?,
            self.format.native,
        ))
    }

    pub fn get_or_create_view<'a>(
        &self,
        ctx: &Context,
        shared: &'a mut Shared,
        declared: Target,
    ) -> GlResult<Option<&'a TextureView>> {
        let Some(texture) = self
            .texture
            .map(|handle| &mut shared.texture.textures[handle])
        else {
            return Ok(None);
        };
        let layer = (!self.layered).then_some(self.layer);
        let key = ImageViewKey {
            level: self.level,
            layer,
            format: self.format.name,
            declared,
        };
        let cache_index = texture
            .cached_image_views
            .iter()
            .position(|cached| cached.key == key);
        if cache_index.is_none() {
            let described = describe_view(ctx, texture, self, declared);
            let view = described
                .map(|(surface, view)| ctx.screen.create_view(surface.texture(), &view))
                .transpose()?;
            texture.cached_image_views.truncate(MAX_CACHED_VIEWS - 1);
            texture
                .cached_image_views
                .insert(0, CachedImageView { key, view });
        }
        Ok(texture.cached_image_views[cache_index.unwrap_or(0)]
            .view
            .as_ref())
    }
}

/// Describes the view of `unit` for an image uniform of target `declared`. Returns `None` if the binding is invalid.
fn describe_view(
    ctx: &Context,
    texture: &Texture,
    unit: &ImageUnit,
    declared: Target,
) -> Option<(Surface, ViewDesc)> {
    // Filters do not apply to images, so only the levels have to be complete.
    let levels = if unit.level == texture.base_level() {
        unit.level..=unit.level
    } else {
        texture.mipmap_levels()
    };
    if !levels.contains(&unit.level) || !texture.has_complete_levels(levels) {
        return None;
    }
    let layer = Some(unit.layer).filter(|_| texture.target.is_layered() && !unit.layered);
    let mut surface = texture
        .get_attachment_surface(unit.level, layer)
        .filter(|surface| unit.is_format_compatible(surface.format.sized))?;
    let stored = surface.storage.desc;
    let is_1d = |kind| matches!(kind, TextureKind::D1 | TextureKind::D1Array);
    let is_kind_compatible = match declared.kind() {
        TextureKind::D3 => stored.kind == TextureKind::D3,
        TextureKind::D2Array if stored.kind == TextureKind::D3 => false,
        TextureKind::Cube | TextureKind::CubeArray => layer.is_none() && texture.target.is_cube(),
        kind => is_1d(kind) == is_1d(stored.kind),
    };
    if !is_kind_compatible
        || declared.is_multisample() != (stored.samples > 1)
        || surface.samples() > ctx.limits.image_samples
    {
        return None;
    }
    if !declared.is_array() {
        surface.size[2] = declared.face_count();
    }
    let view = describe_sampled_view(&surface, declared.kind(), Aspect::Color, 1);
    Some((
        surface,
        ViewDesc {
            usage: ViewUsage::Storage,
            format: unit.format.native,
            ..view
        },
    ))
}
