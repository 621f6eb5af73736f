//! The usage and flags with which an image is created.

use ash::vk::{self, ImageCreateFlags as Flags, ImageUsageFlags as Usage};
use vitriol_pipe::*;

use crate::resource::ResourceDevice;
use crate::util::convert;

pub(super) fn get_attachment_usage(format: Format) -> Usage {
    if format.is_color() {
        Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT
    } else {
        Usage::DEPTH_STENCIL_ATTACHMENT
    }
}

/// Returns the formats that a view of an optimal backing may have: the linear one, and the sRGB one if it exists.
pub(super) fn list_optimal_view_formats(
    device: &ResourceDevice,
    format: Format,
) -> impl Iterator<Item = Format> + use<> {
    let linear = format.to_linear();
    let other = if format == linear {
        linear.to_srgb()
    } else {
        Some(linear)
    };
    let other = other.filter(|&other| !device.format_support(other).uses.is_empty());
    std::iter::once(format).chain(other)
}

/// Describes an image that can be sampled, rendered to and copied. GPUs compress such an image, if it also has a list
/// of its view formats.
pub(super) fn get_optimal_create_info(
    device: &ResourceDevice,
    desc: &TextureDesc,
) -> vk::ImageCreateInfo<'static> {
    let mut info = get_create_info(device, desc, device.format_support(desc.format).uses);
    if list_optimal_view_formats(device, desc.format).count() > 1 {
        info.flags |= Flags::MUTABLE_FORMAT;
    }
    info
}

/// Describes an image that supports every view of a texture.
pub fn get_general_create_info(
    device: &ResourceDevice,
    desc: &TextureDesc,
) -> vk::ImageCreateInfo<'static> {
    // A view may have any format of the same texel size, so the image also gets the usage of the
    // unsigned integer format of that size.
    let integer_format = match desc.format.block_bytes() {
        _ if !desc.format.is_color() || desc.format.is_compressed() => desc.format,
        1 => Format::R8_UINT,
        2 => Format::R16_UINT,
        4 => Format::R32_UINT,
        8 => Format::R32G32_UINT,
        _ => Format::R32G32B32A32_UINT,
    };
    let uses = device.format_support(desc.format).uses | device.format_support(integer_format).uses;
    let mut info = get_create_info(device, desc, uses);
    let supports_storage =
        desc.samples == 1 || device.capabilities.limits.image_sample_counts & desc.samples != 0;
    if uses.contains(FormatUses::STORAGE) && desc.format.is_color() && supports_storage {
        info.usage |= Usage::STORAGE;
    }
    if desc.format.is_color() {
        info.flags |= Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE;
    }
    let has_slice_views = device.adapter.features.slice_views.image2_d_view_of3_d == vk::TRUE;
    if desc.kind == TextureKind::D3 && has_slice_views {
        info.flags |= Flags::TYPE_2D_VIEW_COMPATIBLE_EXT;
    }
    info
}

fn get_create_info(
    device: &ResourceDevice,
    desc: &TextureDesc,
    uses: FormatUses,
) -> vk::ImageCreateInfo<'static> {
    let mut usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED;
    if uses.contains(FormatUses::ATTACHMENT) {
        usage |= get_attachment_usage(desc.format);
    }
    let mut flags = Flags::empty();
    let image_type = match device.get_stored_kind(desc.kind) {
        TextureKind::D1 | TextureKind::D1Array => vk::ImageType::TYPE_1D,
        TextureKind::D3 => {
            flags |= Flags::TYPE_2D_ARRAY_COMPATIBLE;
            vk::ImageType::TYPE_3D
        }
        _ => {
            if desc.layers >= 6 && desc.extent[0] == desc.extent[1] && desc.samples == 1 {
                flags |= Flags::CUBE_COMPATIBLE;
            }
            let has_implicit_resolve = device
                .capabilities
                .features
                .contains(Features::MULTISAMPLED_RENDER_TO_TEXTURE);
            if has_implicit_resolve && desc.samples == 1 && uses.contains(FormatUses::ATTACHMENT) {
                flags |= Flags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT;
            }
            vk::ImageType::TYPE_2D
        }
    };
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(convert::format(desc.format))
        .extent(convert::extent(desc.extent))
        .mip_levels(desc.levels)
        .array_layers(desc.layers)
        .samples(convert::samples(desc.samples))
        .usage(usage)
}

/// Validates `info` against the limits of its format and usage, which may be lower than the general
/// limits that the screen reports.
pub(super) fn check_limits(device: &ResourceDevice, info: &vk::ImageCreateInfo) -> Result<()> {
    let instance = &device.instance.raw;
    let vk::ImageCreateInfo {
        format,
        image_type,
        tiling,
        usage,
        flags,
        extent,
        ..
    } = *info;
    // SAFETY: a query about a device of this instance.
    let properties = unsafe {
        instance.get_physical_device_image_format_properties(
            device.adapter.raw,
            format,
            image_type,
            tiling,
            usage,
            flags,
        )
    };
    let describe_image = || format!("{image_type:?} images of format {format:?}");
    if matches!(properties, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)) {
        return Err(crate::util::unsupported(format!(
            "the device does not support {}",
            describe_image()
        )));
    }
    let properties = device.check(properties)?;
    if !properties.sample_counts.contains(info.samples) {
        let sample_count = info.samples.as_raw();
        return Err(crate::util::unsupported(format!(
            "{} cannot have {sample_count} samples",
            describe_image()
        )));
    }
    Error::check_limit(
        "image width",
        extent.width.into(),
        properties.max_extent.width.into(),
    )?;
    Error::check_limit(
        "image height",
        extent.height.into(),
        properties.max_extent.height.into(),
    )?;
    Error::check_limit(
        "image depth",
        extent.depth.into(),
        properties.max_extent.depth.into(),
    )?;
    Error::check_limit(
        "image level count",
        info.mip_levels.into(),
        properties.max_mip_levels.into(),
    )?;
    Error::check_limit(
        "image layer count",
        info.array_layers.into(),
        properties.max_array_layers.into(),
    )
}
