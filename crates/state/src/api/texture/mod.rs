//! Texture, sampler and image unit commands, and the queries of their bindings.

pub mod binding;
pub mod bindless;
pub mod buffer_texture;
pub mod clear;
pub mod copy;
pub mod egl_image;
pub mod es_rules;
pub mod format_query;
pub mod image_access;
pub mod image_definition;
pub mod image_unit;
pub mod immutable;
pub mod level_query;
pub mod mipmap;
pub mod parameter;
pub mod reference;
pub mod sampler;
pub mod sparse;
pub mod subimage;

use crate::api::es1;
use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::context::Context;
use crate::context::enable::Enable;
use crate::core::Feature;
use crate::core::gl::{self, GLenum, GLuint};
use crate::objects::Shared;
use crate::objects::texture::format_table;
use crate::objects::texture::target::Target;

pub use crate::api::texture::binding::{
    active_texture, are_textures_resident, bind_texture, bind_texture_unit, bind_textures,
    create_textures, delete_textures, gen_textures, parse_texture_unit, prioritize_textures,
};
pub use crate::api::texture::bindless::{
    get_image_handle, get_texture_handle, is_handle_resident, make_handle_non_resident,
    make_handle_resident,
};
pub use crate::api::texture::buffer_texture::tex_buffer;
pub use crate::api::texture::clear::{clear_tex_image, invalidate_tex_image};
pub use crate::api::texture::copy::{CopyImageOperand, copy_image_sub_data};
pub use crate::api::texture::egl_image::{
    ExportError, export_image, export_renderbuffer, import_image,
};
pub use crate::api::texture::format_query::get_internalformat;
pub use crate::api::texture::image_access::{
    compressed_tex_sub_image, copy_tex_sub_image, get_compressed_tex_image, get_tex_image,
    tex_sub_image,
};
pub use crate::api::texture::image_definition::{
    StorageMode, compressed_tex_image, copy_tex_image, pad_to_3d, tex_image, tex_image_multisample,
};
pub use crate::api::texture::image_unit::{bind_image_texture, bind_image_textures};
pub use crate::api::texture::immutable::{tex_storage, texture_view};
pub use crate::api::texture::level_query::get_tex_level_parameter;
pub use crate::api::texture::mipmap::generate_mipmap;
pub use crate::api::texture::parameter::{get_tex_parameter, tex_parameter};
pub use crate::api::texture::reference::{TextureRef, is_proxy};
pub use crate::api::texture::sampler::{
    ParameterValue, bind_sampler, bind_samplers, create_samplers, delete_samplers,
    get_sampler_parameter, set_sampler_parameter,
};
pub use crate::api::texture::sparse::tex_page_commitment;
pub use crate::context::texture::active_unit;
pub use crate::objects::texture::format::ImageFormat;
pub use crate::objects::texture::surface::Surface;

fn get_bound_texture_name(ctx: &Context, shared: &Shared, unit: usize, target: Target) -> GLuint {
    shared
        .texture
        .textures
        .name(ctx.texture.get_bound_texture(unit, target))
}

/// `GL_COMPRESSED_TEXTURE_FORMATS`. Desktop GL lists only the formats that are suitable for general-purpose use.
fn get_compressed_texture_formats(ctx: &Context) -> impl Iterator<Item = GLenum> {
    let is_general_purpose = |name| {
        matches!(
            name,
            gl::COMPRESSED_RGB_S3TC_DXT1_EXT
                | gl::COMPRESSED_RGBA_S3TC_DXT3_EXT
                | gl::COMPRESSED_RGBA_S3TC_DXT5_EXT
        ) || (gl::COMPRESSED_R11_EAC..=gl::COMPRESSED_SRGB8_ALPHA8_ETC2_EAC).contains(&name)
    };
    let supported = format_table::SIZED_FORMATS
        .iter()
        .filter(|sized| sized.native.is_compressed() && ctx.has_any(sized.features));
    let is_listed = move |&name: &GLenum| {
        if ctx.has(Feature::ES11) {
            matches!(
                name,
                gl::COMPRESSED_RGB_S3TC_DXT1_EXT
                    | gl::COMPRESSED_RGBA_S3TC_DXT1_EXT
                    | gl::ETC1_RGB8_OES
            )
        } else {
            ctx.is_es() || is_general_purpose(name)
        }
    };
    let paletted = es1::PALETTED_FORMATS.filter(|&name| es1::is_paletted(ctx, name));
    supported
        .map(|sized| sized.name)
        .filter(is_listed)
        .chain(paletted)
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    ACTIVE_TEXTURE [GL ES] => gl::TEXTURE0 + ctx.texture.active as u32;
    TEXTURE_BINDING_1D [GL] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D1);
    TEXTURE_BINDING_2D [GL ES] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D2);
    TEXTURE_BINDING_3D [GL OES_texture_3D] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D3);
    TEXTURE_BINDING_CUBE_MAP [GL ES] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::Cube);
    TEXTURE_BINDING_RECTANGLE [GL] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::Rectangle);
    TEXTURE_BINDING_1D_ARRAY [GL] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D1Array);
    TEXTURE_BINDING_2D_ARRAY [GL ES30] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D2Array);
    TEXTURE_BINDING_CUBE_MAP_ARRAY [ARB_texture_cube_map_array OES_texture_cube_map_array] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::CubeArray);
    TEXTURE_BINDING_BUFFER [ARB_texture_buffer_object OES_texture_buffer] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::Buffer);
    TEXTURE_BINDING_2D_MULTISAMPLE [ARB_texture_multisample ES31] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D2Multisample);
    TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY [ARB_texture_multisample OES_texture_storage_multisample_2d_array] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::D2MultisampleArray);
    TEXTURE_BINDING_EXTERNAL_OES [OES_EGL_image_external] => get_bound_texture_name(ctx, shared, ctx.texture.active, Target::External);
    TEXTURE_BINDING_1D [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D1);
    TEXTURE_BINDING_2D [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D2);
    TEXTURE_BINDING_3D [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D3);
    TEXTURE_BINDING_CUBE_MAP [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::Cube);
    TEXTURE_BINDING_RECTANGLE [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::Rectangle);
    TEXTURE_BINDING_1D_ARRAY [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D1Array);
    TEXTURE_BINDING_2D_ARRAY [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D2Array);
    TEXTURE_BINDING_CUBE_MAP_ARRAY [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::CubeArray);
    TEXTURE_BINDING_BUFFER [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::Buffer);
    TEXTURE_BINDING_2D_MULTISAMPLE [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D2Multisample);
    TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY [GL] for ctx.texture.units.len() => get_bound_texture_name(ctx, shared, index, Target::D2MultisampleArray);
    IMAGE_BINDING_NAME [ARB_shader_image_load_store ES31] for ctx.limits.image_units => shared.texture.textures.name_or_zero(ctx.texture.image_units[index].texture);
    IMAGE_BINDING_LEVEL [ARB_shader_image_load_store ES31] for ctx.limits.image_units => ctx.texture.image_units[index].level;
    IMAGE_BINDING_LAYERED [ARB_shader_image_load_store ES31] for ctx.limits.image_units => ctx.texture.image_units[index].layered;
    IMAGE_BINDING_LAYER [ARB_shader_image_load_store ES31] for ctx.limits.image_units => ctx.texture.image_units[index].layer;
    IMAGE_BINDING_ACCESS [ARB_shader_image_load_store ES31] for ctx.limits.image_units => ctx.texture.image_units[index].access;
    IMAGE_BINDING_FORMAT [ARB_shader_image_load_store ES31] for ctx.limits.image_units => ctx.texture.image_units[index].format.name;
    SAMPLER_BINDING [ARB_sampler_objects ES30] => shared.texture.samplers.name_or_zero(ctx.texture.units[ctx.texture.active].sampler);
    SAMPLER_BINDING [GL] for ctx.texture.units.len() => shared.texture.samplers.name_or_zero(ctx.texture.units[index].sampler);
    TEXTURE_BUFFER_DATA_STORE_BINDING [ARB_texture_buffer_object] => get_tex_level_parameter(ctx, shared, TextureRef::Bound(gl::TEXTURE_BUFFER), 0, gl::TEXTURE_BUFFER_DATA_STORE_BINDING)?;
    TEXTURE_BUFFER_FORMAT_ARB [ARB_texture_buffer_object] => get_tex_level_parameter(ctx, shared, TextureRef::Bound(gl::TEXTURE_BUFFER), 0, gl::TEXTURE_INTERNAL_FORMAT)?;
    NUM_COMPRESSED_TEXTURE_FORMATS [GL ES] => get_compressed_texture_formats(ctx).count();
    COMPRESSED_TEXTURE_FORMATS [GL ES] => get_compressed_texture_formats(ctx).collect::<Value>();
};

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    TEXTURE_CUBE_MAP_SEAMLESS [ARB_seamless_cube_map] => ctx.texture.seamless_cube, TEXTURES;
};
