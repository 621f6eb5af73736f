//! `glGetInternalformat*`.

use vitriol_pipe::FormatUses;

use crate::api::external::TILINGS;
use crate::api::get::value::Value;
use crate::api::texture::buffer_texture::validate_buffer_format;
use crate::api::texture::image_definition::validate_format_for_target;
use crate::api::texture::image_unit::is_image_format;
use crate::api::texture::level_query::Component;
use crate::api::texture::{clear, mipmap, sparse};
use crate::context::Context;
use crate::context::texture::allocation::describe_storage;
use crate::core::gl::{self, EnumName, GLenum, GLsizei};
use crate::core::{Feature, GlResult};
use crate::objects::client_format::ClientFormat;
use crate::objects::texture::Image;
use crate::objects::texture::format::ImageFormat;
use crate::objects::texture::format_table::{BaseFormat, InternalFormatKind};
use crate::objects::texture::target::Target;

/// A supported combination of target and internal format. `target` is `None` for `GL_RENDERBUFFER`.
struct Resource<'a> {
    ctx: &'a Context,
    target: Option<Target>,
    format: ImageFormat,
}

impl<'a> Resource<'a> {
    fn new(ctx: &'a Context, target: Option<Target>, name: GLenum) -> Option<Self> {
        let format = match target {
            Some(Target::Buffer) => validate_buffer_format(ctx, name).ok(),
            Some(target) if !target.is_multisample() => ImageFormat::new(ctx, name)
                .and_then(|format| validate_format_for_target(target, format).ok()),
            _ => ImageFormat::from_renderable_enum(ctx, name)
                .ok()
                .filter(|format| format.is_renderable(ctx)),
        };
        format.map(|format| Self {
            ctx,
            target,
            format,
        })
    }

    fn target_matches(&self, predicate: impl FnOnce(Target) -> bool) -> bool {
        self.target.is_some_and(predicate)
    }

    /// Returns the supported sample counts in descending order.
    fn sample_counts(&self) -> impl Iterator<Item = u32> + use<> {
        let counts = if self.target.is_none_or(Target::is_multisample) {
            self.format.get_sample_counts(self.ctx)
        } else {
            0
        };
        (0..u32::BITS)
            .rev()
            .map(|bit| 1 << bit)
            .filter(move |count| counts & count != 0)
    }

    fn max_size(&self) -> [u32; 3] {
        let device = &self.ctx.limits.device;
        let Some(target) = self.target else {
            let extent = device.framebuffer_size.min(device.texture_size);
            return [extent, extent, 0];
        };
        std::array::from_fn(|axis| match target {
            _ if axis >= target.dimensions() => 0,
            _ if axis >= target.spatial_dimensions() => device.texture_layers,
            Target::Buffer => device.texel_buffer_elements,
            _ => target.max_size(self.ctx),
        })
    }

    fn max_texels(&self) -> u64 {
        let samples = if self.target_matches(Target::is_multisample) {
            self.ctx.limits.samples
        } else {
            1
        };
        let faces = if self.target_matches(Target::is_cube) {
            6
        } else {
            1
        };
        let factors = self.max_size().into_iter().chain([samples, faces]);
        factors.map(|factor| u64::from(factor.max(1))).product()
    }

    /// Returns the tilings that the resource supports in a memory object.
    fn get_supported_tilings(&self) -> impl Iterator<Item = GLenum> {
        let target = self.target.filter(|target| *target != Target::Buffer);
        let desc = target.map(|target| {
            describe_storage(
                target,
                &Image::new(
                    self.format,
                    [1, 1, if target == Target::CubeArray { 6 } else { 1 }],
                ),
                1,
            )
        });
        TILINGS
            .into_iter()
            .filter(move |(_, tiling)| {
                desc.is_some_and(|desc| self.ctx.screen.can_import(&desc, *tiling))
            })
            .map(|(name, _)| name)
    }

    fn get_sparse_page_size(&self) -> Option<[u32; 3]> {
        sparse::get_page_size(self.ctx, self.target?, &self.format)
    }

    fn is_renderable(&self) -> bool {
        self.target != Some(Target::Buffer) && self.format.is_renderable(self.ctx)
    }

    fn supports_image_load_store(&self) -> bool {
        let has_images =
            self.ctx.has(Feature::ARB_shader_image_load_store) && self.target.is_some();
        has_images
            && self.format.kind == InternalFormatKind::Exact
            && is_image_format(self.ctx, self.format.sized)
    }

    /// Returns whether the capability `pname` is supported, or `None` if `pname` is not a support level query.
    fn supports_capability(&self, pname: GLenum) -> Option<bool> {
        use Target::*;
        let ctx = self.ctx;
        let format = &self.format;
        let is_texture = self.target.is_some();
        let can_gather = ctx.has(Feature::ARB_texture_gather)
            && self.target_matches(|target| {
                matches!(target, D2 | D2Array | Cube | CubeArray | Rectangle)
            });
        let can_generate =
            self.target_matches(Target::has_mipmaps) && mipmap::can_generate_mipmaps(ctx, format);
        Some(match pname {
            gl::FRAMEBUFFER_RENDERABLE | gl::READ_PIXELS => self.is_renderable(),
            gl::FRAMEBUFFER_RENDERABLE_LAYERED => {
                self.is_renderable() && self.target_matches(Target::is_layered)
            }
            gl::FRAMEBUFFER_BLEND => {
                self.is_renderable() && format.get_supported_uses(ctx).contains(FormatUses::BLENDED)
            }
            gl::MANUAL_GENERATE_MIPMAP => can_generate,
            gl::AUTO_GENERATE_MIPMAP => can_generate && ctx.has(Feature::COMPAT),
            gl::SRGB_READ | gl::SRGB_DECODE_ARB => format.is_srgb() && is_texture,
            gl::SRGB_WRITE => format.is_srgb() && self.is_renderable(),
            gl::FILTER => {
                self.target_matches(Target::supports_pixel_transfer)
                    && !format.is_integer()
                    && format.base() != BaseFormat::Stencil
            }
            gl::VERTEX_TEXTURE | gl::FRAGMENT_TEXTURE => is_texture,
            gl::TESS_CONTROL_TEXTURE | gl::TESS_EVALUATION_TEXTURE => {
                is_texture && ctx.has(Feature::ARB_tessellation_shader)
            }
            gl::GEOMETRY_TEXTURE => is_texture && ctx.has(Feature::GL32),
            gl::COMPUTE_TEXTURE => is_texture && ctx.has(Feature::ARB_compute_shader),
            gl::TEXTURE_SHADOW => {
                self.target_matches(Target::supports_pixel_transfer) && format.base().has_depth()
            }
            gl::TEXTURE_GATHER => can_gather,
            gl::TEXTURE_GATHER_SHADOW => can_gather && format.base().has_depth(),
            gl::SHADER_IMAGE_LOAD | gl::SHADER_IMAGE_STORE => self.supports_image_load_store(),
            gl::SHADER_IMAGE_ATOMIC => {
                self.supports_image_load_store() && matches!(format.name, gl::R32I | gl::R32UI)
            }
            gl::SIMULTANEOUS_TEXTURE_AND_DEPTH_TEST
                ..=gl::SIMULTANEOUS_TEXTURE_AND_STENCIL_WRITE => false,
            gl::CLEAR_BUFFER => self.target == Some(Buffer),
            gl::CLEAR_TEXTURE => {
                self.target_matches(|target| target != Buffer) && clear::is_clearable(format)
            }
            gl::TEXTURE_VIEW => self.target_matches(|target| target != Buffer) && format.is_sized(),
            _ => return None,
        })
    }

    fn image_class(&self) -> GLenum {
        let native = self.format.sized.native;
        match (native.channel_count(), native.channel_bits()[0]) {
            (_, 11) => gl::IMAGE_CLASS_11_11_10,
            (_, 10) => gl::IMAGE_CLASS_10_10_10_2,
            // The class enums are consecutive, from 4 x 32 bits down to 1 x 8 bits.
            (channels, bits) => {
                gl::IMAGE_CLASS_4_X_32 + 3 * (32 / bits).ilog2() + (4 / channels).ilog2()
            }
        }
    }

    fn get_parameter(&self, pname: GLenum) -> u32 {
        use Component::*;
        let format = &self.format;
        let native = format.sized.native;
        let components = [
            Channel(0),
            Channel(1),
            Channel(2),
            Channel(3),
            Depth,
            Stencil,
            SharedExponent,
        ];
        let (pixel_format, pixel_type) = ClientFormat::get_preferred_format_and_type(format.sized);
        let is_image = self.supports_image_load_store();
        let is_compressed = format.is_compressed();
        let accepts_pixels = self.target_matches(Target::supports_pixel_transfer);
        match pname {
            gl::INTERNALFORMAT_SUPPORTED => gl::TRUE,
            gl::INTERNALFORMAT_PREFERRED => format.name,
            gl::NUM_SAMPLE_COUNTS => self.sample_counts().count() as u32,
            gl::INTERNALFORMAT_RED_SIZE..=gl::INTERNALFORMAT_SHARED_SIZE => {
                components[(pname - gl::INTERNALFORMAT_RED_SIZE) as usize].get_bit_size(format)
            }
            gl::INTERNALFORMAT_RED_TYPE..=gl::INTERNALFORMAT_STENCIL_TYPE => {
                components[(pname - gl::INTERNALFORMAT_RED_TYPE) as usize].data_type(format)
            }
            gl::MAX_WIDTH..=gl::MAX_DEPTH => self.max_size()[(pname - gl::MAX_WIDTH) as usize],
            gl::MAX_LAYERS if self.target_matches(Target::is_array) => {
                self.ctx.limits.device.texture_layers
            }
            gl::COLOR_COMPONENTS => format.base().is_color().into(),
            gl::DEPTH_COMPONENTS => format.base().has_depth().into(),
            gl::STENCIL_COMPONENTS => format.base().has_stencil().into(),
            gl::COLOR_RENDERABLE => (self.is_renderable() && format.base().is_color()).into(),
            gl::DEPTH_RENDERABLE => (self.is_renderable() && format.base().has_depth()).into(),
            gl::STENCIL_RENDERABLE => (self.is_renderable() && format.base().has_stencil()).into(),
            gl::READ_PIXELS_FORMAT if self.is_renderable() => pixel_format,
            gl::READ_PIXELS_TYPE if self.is_renderable() => pixel_type,
            gl::TEXTURE_IMAGE_FORMAT | gl::GET_TEXTURE_IMAGE_FORMAT if accepts_pixels => {
                pixel_format
            }
            gl::TEXTURE_IMAGE_TYPE | gl::GET_TEXTURE_IMAGE_TYPE if accepts_pixels => pixel_type,
            gl::TEXTURE_REDUCTION_MODE_ARB => (accepts_pixels
                && format
                    .get_supported_uses(self.ctx)
                    .contains(FormatUses::MIN_MAX_FILTERED))
            .into(),
            gl::NUM_TILING_TYPES_EXT => self.get_supported_tilings().count() as u32,
            gl::NUM_VIRTUAL_PAGE_SIZES_ARB => self.get_sparse_page_size().is_some().into(),
            gl::VIRTUAL_PAGE_SIZE_X_ARB..=gl::VIRTUAL_PAGE_SIZE_Z_ARB => {
                self.get_sparse_page_size().map_or(0, |page| {
                    page[(pname - gl::VIRTUAL_PAGE_SIZE_X_ARB) as usize]
                })
            }
            gl::MIPMAP => self.target_matches(Target::has_mipmaps).into(),
            gl::COLOR_ENCODING if format.is_srgb() => gl::SRGB,
            gl::COLOR_ENCODING if format.base().is_color() => gl::LINEAR,
            gl::IMAGE_TEXEL_SIZE if is_image => native.block_bytes() * 8,
            gl::IMAGE_COMPATIBILITY_CLASS if is_image => self.image_class(),
            gl::IMAGE_PIXEL_FORMAT if is_image => pixel_format,
            gl::IMAGE_PIXEL_TYPE if is_image => pixel_type,
            gl::IMAGE_FORMAT_COMPATIBILITY_TYPE
                if self.ctx.has(Feature::ARB_shader_image_load_store)
                    && self.target_matches(|target| target != Target::Buffer) =>
            {
                gl::IMAGE_FORMAT_COMPATIBILITY_BY_SIZE
            }
            gl::TEXTURE_COMPRESSED => is_compressed.into(),
            gl::TEXTURE_COMPRESSED_BLOCK_WIDTH if is_compressed => native.block_extent()[0],
            gl::TEXTURE_COMPRESSED_BLOCK_HEIGHT if is_compressed => native.block_extent()[1],
            gl::TEXTURE_COMPRESSED_BLOCK_SIZE if is_compressed => native.block_bytes(),
            gl::VIEW_COMPATIBILITY_CLASS
                if self.supports_capability(gl::TEXTURE_VIEW) == Some(true) =>
            {
                format.view_class().unwrap_or(gl::NONE)
            }
            _ if self.supports_capability(pname) == Some(true) => gl::FULL_SUPPORT,
            _ => gl::NONE,
        }
    }
}

fn is_query2_pname(pname: GLenum) -> bool {
    matches!(
        pname,
        gl::INTERNALFORMAT_SUPPORTED..=gl::IMAGE_PIXEL_TYPE
            | gl::SIMULTANEOUS_TEXTURE_AND_DEPTH_TEST..=gl::SIMULTANEOUS_TEXTURE_AND_STENCIL_WRITE
            | gl::TEXTURE_COMPRESSED_BLOCK_WIDTH..=gl::VIEW_COMPATIBILITY_CLASS
            | gl::IMAGE_FORMAT_COMPATIBILITY_TYPE
            | gl::TEXTURE_COMPRESSED
            | gl::CLEAR_TEXTURE
    )
}

/// With `ARB_internalformat_query2`, any target and format is accepted, and an unsupported combination returns zero.
pub fn get_internalformat(
    ctx: &Context,
    target: GLenum,
    internal_format: GLenum,
    pname: GLenum,
    count: GLsizei,
) -> GlResult<Value> {
    let is_query2 = ctx.has(Feature::ARB_internalformat_query2);
    let is_tiling = matches!(pname, gl::NUM_TILING_TYPES_EXT | gl::TILING_TYPES_EXT)
        && ctx.has(Feature::EXT_memory_object);
    let texture_target = if is_query2 {
        Target::ALL
            .into_iter()
            .find(|candidate| candidate.name() == target && *candidate != Target::External)
    } else {
        Target::from_enum(ctx, target).filter(|target| is_tiling || target.is_multisample())
    };
    ensure!(
        texture_target.is_some() || target == gl::RENDERBUFFER,
        INVALID_ENUM,
        "invalid target {}",
        EnumName(target)
    );
    let is_valid_pname = match pname {
        gl::SAMPLES | gl::NUM_SAMPLE_COUNTS => true,
        gl::TEXTURE_REDUCTION_MODE_ARB => ctx.has(Feature::ARB_texture_filter_minmax),
        gl::NUM_VIRTUAL_PAGE_SIZES_ARB
        | gl::VIRTUAL_PAGE_SIZE_X_ARB..=gl::VIRTUAL_PAGE_SIZE_Z_ARB => {
            ctx.has(Feature::ARB_sparse_texture)
        }
        _ => is_tiling || is_query2 && is_query2_pname(pname),
    };
    ensure!(
        is_valid_pname,
        INVALID_ENUM,
        "invalid pname {}",
        EnumName(pname)
    );
    ensure_non_negative!(count);
    let is_target_supported =
        target == gl::RENDERBUFFER || Target::from_enum(ctx, target).is_some();
    // ES counts the unsized RGB and RGBA as renderable.
    let is_unsized_color = ctx.is_es() && matches!(internal_format, gl::RGB | gl::RGBA);
    let internal_format = if is_unsized_color {
        gl::RGBA8
    } else {
        internal_format
    };
    let resource =
        Resource::new(ctx, texture_target, internal_format).filter(|_| is_target_supported);
    ensure!(
        is_query2 || resource.is_some(),
        INVALID_ENUM,
        "internalformat {} is not color-, depth- or stencil-renderable",
        EnumName(internal_format)
    );
    Ok(match (pname, resource) {
        (gl::SAMPLES, resource) => resource.iter().flat_map(Resource::sample_counts).collect(),
        (gl::TILING_TYPES_EXT, resource) => resource
            .iter()
            .flat_map(Resource::get_supported_tilings)
            .collect(),
        (gl::MAX_COMBINED_DIMENSIONS, Some(resource)) => resource.max_texels().into(),
        (_, resource) => resource
            .map_or(0, |resource| resource.get_parameter(pname))
            .into(),
    })
}
