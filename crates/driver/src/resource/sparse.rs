//! Sparse images, whose pages are committed by level and texel position.

use std::sync::Arc;

use ash::vk;
use vitriol_pipe::{Format, Region, Result, TextureDesc, TextureKind};

use super::ResourceDevice;
use super::image::{Image, get_general_create_info};
use crate::memory::sparse::{Page, PageBinding, Pages, check_address_space, create_opaque_binds};
use crate::util::{convert, unsupported};

fn get_sparse_create_info(
    device: &ResourceDevice,
    desc: &TextureDesc,
) -> vk::ImageCreateInfo<'static> {
    use vk::ImageCreateFlags as Flags;

    let info = get_general_create_info(device, desc);
    let allowed_flags =
        info.flags & (Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::CUBE_COMPATIBLE);
    info.flags(allowed_flags | Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY)
}

/// Returns the page size in texels. For multisampled images, it is a multiple of the page size of each sample count.
pub fn get_page_size(
    device: &ResourceDevice,
    kind: TextureKind,
    format: Format,
    is_multisampled: bool,
) -> Option<[u32; 3]> {
    if !is_multisampled {
        return query_page_size(device, kind, format, 1);
    }
    let mut common_size = None;
    let sample_counts = device.format_support(format).sample_counts & !1;
    for exponent in crate::util::iterate_set_bits(sample_counts.into()) {
        let size = query_page_size(device, kind, format, 1 << exponent)?;
        let previous: [u32; 3] = common_size.unwrap_or(size);
        common_size = Some([0, 1, 2].map(|axis| size[axis].max(previous[axis])));
    }
    common_size
}

/// Only color formats that need no metadata aspect are supported.
fn query_page_size(
    device: &ResourceDevice,
    kind: TextureKind,
    format: Format,
    samples: u32,
) -> Option<[u32; 3]> {
    let info = get_sparse_create_info(
        device,
        &TextureDesc {
            kind,
            samples,
            ..TextureDesc::new_2d(format, 1, 1, 1)
        },
    );
    let vk::ImageCreateInfo {
        format,
        image_type,
        samples,
        tiling,
        ..
    } = info;
    // The query does not accept the extended usage that only views of other formats have.
    let usage = vk::ImageUsageFlags::SAMPLED;
    // SAFETY: a query about a device of this instance.
    let properties = unsafe {
        let instance = &device.instance.raw;
        let adapter = device.adapter.raw;
        instance.get_physical_device_sparse_image_format_properties(
            adapter, format, image_type, samples, usage, tiling,
        )
    };
    let [only] = properties[..] else { return None };
    let vk::Extent3D {
        width,
        height,
        depth,
    } = only.image_granularity;
    (only.aspect_mask == vk::ImageAspectFlags::COLOR).then_some([width, height, depth])
}

/// Returns the image, and the number of levels before its mip tail.
pub fn create_image(
    device: &'static ResourceDevice,
    desc: &TextureDesc,
) -> Result<(Arc<Image>, u32)> {
    let bytes = desc.format.image_bytes(desc.level_size(0));
    check_address_space(device, bytes.saturating_mul(desc.samples.into()))?;
    let mut image = Image::create_unbound(device, desc, &get_sparse_create_info(device, desc))?;
    let raw = image.get_backing().raw;
    // SAFETY: the image is alive.
    let (requirements, layouts) = unsafe {
        (
            device.raw.get_image_memory_requirements(raw),
            device.raw.get_image_sparse_memory_requirements(raw),
        )
    };
    let [layout] = layouts[..] else {
        return Err(unsupported("the sparse image needs metadata"));
    };
    image.pages = Some(Pages::new(device, requirements, layout));
    Ok((
        Arc::new(image),
        layout.image_mip_tail_first_lod.min(desc.levels),
    ))
}

pub fn commit_texels(image: &Image, region: &Region, should_commit: bool) -> Result<()> {
    let pages = image
        .pages
        .as_ref()
        .ok_or_else(|| unsupported("the texture is not sparse"))?;
    let layout = &pages.layout;
    let &Region {
        level,
        origin,
        size,
    } = region;
    if level >= layout.image_mip_tail_first_lod {
        let is_single = layout
            .format_properties
            .flags
            .contains(vk::SparseImageFormatFlags::SINGLE_MIPTAIL);
        let layers = if is_single || image.desc.kind == TextureKind::D3 {
            0..1
        } else {
            origin[2]..origin[2] + size[2]
        };
        let tail =
            |layer| layout.image_mip_tail_offset + u64::from(layer) * layout.image_mip_tail_stride;
        return pages.commit_pages(
            layers.map(|layer| Page::Bytes(tail(layer), layout.image_mip_tail_size)),
            should_commit,
            |bindings| {
                let binds = create_opaque_binds(bindings);
                let images = [vk::SparseImageOpaqueMemoryBindInfo::default()
                    .image(image.get_backing().raw)
                    .binds(&binds)];
                pages.submit_bindings(vk::BindSparseInfo::default().image_opaque_binds(&images))
            },
        );
    }
    let vk::Extent3D {
        width,
        height,
        depth,
    } = layout.format_properties.image_granularity;
    let step = [width, height, depth];
    let level_size = image.desc.level_size(level);
    let axis_offsets =
        |axis: usize| (origin[axis]..origin[axis] + size[axis]).step_by(step[axis] as usize);
    let corners = axis_offsets(2)
        .flat_map(|z| axis_offsets(1).flat_map(move |y| axis_offsets(0).map(move |x| [x, y, z])));
    pages.commit_pages(
        corners.map(|corner| Page::Texels(level, corner)),
        should_commit,
        |bindings| {
            let bind = |&(page, memory, memory_offset): &PageBinding| {
                let Page::Texels(_, origin) = page else {
                    return None;
                };
                let size = [0, 1, 2].map(|axis| step[axis].min(level_size[axis] - origin[axis]));
                let aspect_mask = convert::aspects(image.desc.format);
                let (layers, offset, extent) = image.get_subresource_region(
                    &Region {
                        level,
                        origin,
                        size,
                    },
                    aspect_mask,
                );
                let subresource = vk::ImageSubresource {
                    aspect_mask,
                    mip_level: level,
                    array_layer: layers.base_array_layer,
                };
                Some(vk::SparseImageMemoryBind {
                    subresource,
                    offset,
                    extent,
                    memory,
                    memory_offset,
                    ..Default::default()
                })
            };
            let binds: Vec<_> = bindings.iter().filter_map(bind).collect();
            let images = [vk::SparseImageMemoryBindInfo::default()
                .image(image.get_backing().raw)
                .binds(&binds)];
            pages.submit_bindings(vk::BindSparseInfo::default().image_binds(&images))
        },
    )
}
