//! Converts values of the pipe interface to their Vulkan equivalents.

use ash::vk;
use vitriol_link::ResourceKind;
use vitriol_pipe::*;

macro_rules! format_table {
    ($($name:ident)*) => {
        const FORMATS: [vk::Format; Format::COUNT] = [$(vk::Format::$name),*];
    };
}
vitriol_format::for_all_formats!(format_table);

#[inline]
pub fn format(format: Format) -> vk::Format {
    FORMATS[format as usize]
}

/// Defines conversions for enums whose variants have Vulkan's numeric values.
macro_rules! same_order {
    ($($function:ident: $from:ident => $to:ident, $last:ident = $vulkan_last:ident;)*) => {$(
        const _: () = assert!($from::$last as i32 == vk::$to::$vulkan_last.as_raw());

        #[inline]
        pub fn $function(value: $from) -> vk::$to {
            vk::$to::from_raw(value as i32)
        }
    )*};
}

same_order! {
    compare: CompareFunction => CompareOp, Always = ALWAYS;
    blend_factor: BlendFactor => BlendFactor, OneMinusSrc1Alpha = ONE_MINUS_SRC1_ALPHA;
    blend_operation: BlendOperation => BlendOp, Max = MAX;
    logic_operation: LogicOperation => LogicOp, Set = SET;
    stencil_operation: StencilOperation => StencilOp, DecrementWrap = DECREMENT_AND_WRAP;
    polygon_mode: PolygonMode => PolygonMode, Point = POINT;
    topology: Topology => PrimitiveTopology, Patches = PATCH_LIST;
    filter: Filter => Filter, Linear = LINEAR;
}

pub fn cull(cull: CullMode) -> vk::CullModeFlags {
    vk::CullModeFlags::from_raw(cull as u32)
}

pub fn color_mask(mask: ColorMask) -> vk::ColorComponentFlags {
    vk::ColorComponentFlags::from_raw(mask.bits().into())
}

pub fn samples(count: u32) -> vk::SampleCountFlags {
    vk::SampleCountFlags::from_raw(count.max(1))
}

pub fn stage(stage: Stage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(1 << stage as u32)
}

#[inline]
pub fn index_type(index_type: IndexType) -> vk::IndexType {
    [
        vk::IndexType::UINT8_EXT,
        vk::IndexType::UINT16,
        vk::IndexType::UINT32,
    ][index_type as usize]
}

pub fn aspect(aspect: Aspect) -> vk::ImageAspectFlags {
    [
        vk::ImageAspectFlags::COLOR,
        vk::ImageAspectFlags::DEPTH,
        vk::ImageAspectFlags::STENCIL,
    ][aspect as usize]
}

/// Returns all aspects of `format`.
pub fn aspects(format: Format) -> vk::ImageAspectFlags {
    let presence = [
        (Aspect::Color, format.is_color()),
        (Aspect::Depth, format.has_depth()),
        (Aspect::Stencil, format.has_stencil()),
    ];
    presence
        .into_iter()
        .filter(|part| part.1)
        .fold(vk::ImageAspectFlags::empty(), |all, part| {
            all | aspect(part.0)
        })
}

pub fn swizzle(swizzle: [Swizzle; 4]) -> vk::ComponentMapping {
    use vk::ComponentSwizzle as Source;
    let [r, g, b, a] = Swizzle::apply(
        swizzle,
        [Source::R, Source::G, Source::B, Source::A],
        Source::ZERO,
        Source::ONE,
    );
    vk::ComponentMapping { r, g, b, a }
}

pub fn rect(rect: Rect) -> vk::Rect2D {
    let offset = if rect.is_empty() {
        vk::Offset2D::default()
    } else {
        vk::Offset2D {
            x: rect.x,
            y: rect.y,
        }
    };
    vk::Rect2D {
        offset,
        extent: vk::Extent2D {
            width: rect.width,
            height: rect.height,
        },
    }
}

pub fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

pub fn descriptor_type(kind: ResourceKind) -> vk::DescriptorType {
    match kind {
        ResourceKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        ResourceKind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        ResourceKind::Sampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        ResourceKind::SamplerBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        ResourceKind::Image => vk::DescriptorType::STORAGE_IMAGE,
        ResourceKind::ImageBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    }
}

/// Vulkan requires a depth from 0 to 1, and `f32::clamp` would keep a NaN.
pub fn clamp_depth(depth: f32) -> f32 {
    if depth > 0.0 { depth.min(1.0) } else { 0.0 }
}
