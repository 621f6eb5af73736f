//! Resolves the texture argument of a command, which is a binding target or a direct state access name.

use crate::api::texture::binding::{lookup_or_create_texture, lookup_texture, parse_texture_unit};
use crate::context::Context;
use crate::core::gl::{self, EnumName, GLenum, GLint, GLuint};
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::texture::Texture;
use crate::objects::texture::target::Target;

/// The texture argument of a command.
#[derive(Clone, Copy, Debug)]
pub enum TextureRef {
    /// The texture bound to a target of the active unit.
    Bound(GLenum),
    Named(GLuint),
    /// `EXT_direct_state_access`: the texture bound to a unit and target.
    OnUnit(GLenum, GLenum),
    /// `EXT_direct_state_access`: a name and target. The first use of the name creates the object.
    NamedWithTarget(GLuint, GLenum),
}

/// The kinds of `target` enum that a command accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    /// A cube map is selected by `GL_TEXTURE_CUBE_MAP`.
    Object,
    ObjectOrProxy,
    /// A cube map is selected by one of its face targets.
    Image,
    ImageOrProxy,
}

#[derive(Clone, Copy, Debug)]
pub struct SelectedTexture {
    pub handle: Handle<Texture>,
    pub target: Target,
    pub face: Option<u32>,
    pub is_proxy: bool,
}

pub fn is_proxy(ctx: &Context, target: GLenum) -> bool {
    Target::from_proxy_enum(ctx, target).is_some()
}

impl TextureRef {
    /// Returns the texture. Generates an error unless `accepts` returns true for its target.
    pub(crate) fn select_texture(
        self,
        ctx: &mut Context,
        shared: &mut Shared,
        target_kind: TargetKind,
        accepts: impl Fn(Target) -> bool,
    ) -> GlResult<SelectedTexture> {
        let target_enum = match self {
            Self::Named(name) => {
                let handle = lookup_texture(shared, name)?;
                let target = shared.texture.textures[handle].target;
                ensure!(
                    accepts(target),
                    INVALID_OPERATION,
                    "texture {} has target {}, which the command does not accept",
                    name,
                    EnumName(target.name())
                );
                return Ok(SelectedTexture {
                    handle,
                    target,
                    face: None,
                    is_proxy: false,
                });
            }
            Self::Bound(target) | Self::OnUnit(_, target) | Self::NamedWithTarget(_, target) => {
                target
            }
        };
        let accepts_faces = matches!(target_kind, TargetKind::Image | TargetKind::ImageOrProxy);
        let accepts_proxies = matches!(
            target_kind,
            TargetKind::ObjectOrProxy | TargetKind::ImageOrProxy
        );
        let parsed = match Target::from_image_enum(ctx, target_enum) {
            Some((Target::Cube, face)) if face.is_some() != accepts_faces => None,
            Some((target, face)) => Some((target, face, false)),
            None => Target::from_proxy_enum(ctx, target_enum)
                .filter(|_| accepts_proxies)
                .map(|target| (target, None, true)),
        };
        let Some((target, face, is_proxy)) = parsed.filter(|(target, ..)| accepts(*target)) else {
            fail!(INVALID_ENUM, "invalid target {}", EnumName(target_enum));
        };
        let handle = match self {
            Self::NamedWithTarget(name @ 1.., _) if is_proxy => {
                fail!(
                    INVALID_OPERATION,
                    "texture {} is not 0 for proxy target {}",
                    name,
                    EnumName(target_enum)
                )
            }
            _ if is_proxy => *ctx.texture.proxies[target as usize].get_or_insert_with(|| {
                shared
                    .texture
                    .textures
                    .insert(0, Texture::new(target, ctx.properties.api))
            }),
            Self::NamedWithTarget(name, _) => lookup_or_create_texture(ctx, shared, target, name)?
                .unwrap_or(ctx.texture.defaults[target as usize]),
            Self::OnUnit(unit, _) => ctx
                .texture
                .get_bound_texture(parse_texture_unit(ctx, unit)?, target),
            _ => ctx.texture.get_bound_texture(ctx.texture.active, target),
        };
        Ok(SelectedTexture {
            handle,
            target,
            face,
            is_proxy,
        })
    }

    /// Returns the texture of a subimage command with `dimensions` dimensions. A cube map selected by name has three.
    pub(crate) fn select_for_subimage(
        self,
        ctx: &mut Context,
        shared: &mut Shared,
        dimensions: usize,
    ) -> GlResult<SelectedTexture> {
        let is_named = matches!(self, Self::Named(_));
        self.select_texture(ctx, shared, TargetKind::Image, |target| {
            target.supports_pixel_transfer()
                && dimensions
                    == target.dimensions() + usize::from(is_named && target == Target::Cube)
        })
    }

    /// Returns the target kind for image queries, where `EXT_direct_state_access` also accepts a whole cube map.
    pub(crate) fn get_query_target_kind(self) -> TargetKind {
        if matches!(self, Self::NamedWithTarget(_, gl::TEXTURE_CUBE_MAP)) {
            TargetKind::Object
        } else {
            TargetKind::Image
        }
    }
}

impl SelectedTexture {
    pub fn validate_level(&self, ctx: &Context, level: GLint) -> GlResult<u32> {
        ensure!(
            (level as u32) < self.target.max_levels(ctx),
            INVALID_VALUE,
            "level {} is outside the range 0 to {} for target {}",
            level,
            self.target.max_levels(ctx) - 1,
            EnumName(self.target.name())
        );
        Ok(level as u32)
    }

    /// Returns true if the z coordinate selects the faces of a cube map.
    pub fn is_whole_cube(&self) -> bool {
        self.target == Target::Cube && self.face.is_none()
    }
}
