//! EGL images in dma-bufs: `EGL_EXT_image_dma_buf_import`, its modifiers, and `EGL_MESA_image_dma_buf_export`.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use vitriol_format::{Format, Swizzle};
use vitriol_pipe::{
    self as pipe, Aspect, DmaBuf, Features, FormatUses, Modifier, Plane, Screen, SharedMemory,
    TextureDesc, ViewDesc, ViewUsage, YuvImage,
};
use vitriol_state::gl::{self, GLenum};
use vitriol_state::texture::{ImageFormat, Surface};

use super::enums::*;
use super::yuv::{self, YuvFormat};
use super::{display, image};
use crate::{Attributes, Error, Handle, Result, current, ensure, error, fail};

/// The DRM fourcc codes of RGB images, each with its GL internal format and its storage format.
const FORMATS: [(&[u8; 4], GLenum, Format); 15] = [
    (b"AR24", gl::RGBA8, Format::B8G8R8A8_UNORM),
    (b"XR24", gl::RGB8, Format::B8G8R8A8_UNORM),
    (b"AB24", gl::RGBA8, Format::R8G8B8A8_UNORM),
    (b"XB24", gl::RGB8, Format::R8G8B8A8_UNORM),
    (b"AR30", gl::RGB10_A2, Format::A2R10G10B10_UNORM_PACK32),
    (b"XR30", gl::RGB10, Format::A2R10G10B10_UNORM_PACK32),
    (b"AB30", gl::RGB10_A2, Format::A2B10G10R10_UNORM_PACK32),
    (b"XB30", gl::RGB10, Format::A2B10G10R10_UNORM_PACK32),
    (b"AB4H", gl::RGBA16F, Format::R16G16B16A16_SFLOAT),
    (b"XB4H", gl::RGB16F, Format::R16G16B16A16_SFLOAT),
    (b"RG16", gl::RGB565, Format::R5G6B5_UNORM_PACK16),
    (b"R8  ", gl::R8, Format::R8_UNORM),
    (b"GR88", gl::RG8, Format::R8G8_UNORM),
    (b"R16 ", gl::R16, Format::R16_UNORM),
    (b"GR32", gl::RG16, Format::R16G16_UNORM),
];

/// The attribute names of each plane's file descriptor, offset and pitch.
const PLANES: [[i32; 3]; 4] = [
    [
        DMA_BUF_PLANE0_FD_EXT,
        DMA_BUF_PLANE0_OFFSET_EXT,
        DMA_BUF_PLANE0_PITCH_EXT,
    ],
    [
        DMA_BUF_PLANE1_FD_EXT,
        DMA_BUF_PLANE1_OFFSET_EXT,
        DMA_BUF_PLANE1_PITCH_EXT,
    ],
    [
        DMA_BUF_PLANE2_FD_EXT,
        DMA_BUF_PLANE2_OFFSET_EXT,
        DMA_BUF_PLANE2_PITCH_EXT,
    ],
    [
        DMA_BUF_PLANE3_FD_EXT,
        DMA_BUF_PLANE3_OFFSET_EXT,
        DMA_BUF_PLANE3_PITCH_EXT,
    ],
];

/// `DRM_FORMAT_MOD_INVALID`, an implicit layout, which Vulkan cannot query from the kernel.
const IMPLICIT_MODIFIER: u64 = 0x00ff_ffff_ffff_ffff;

/// The PCI vendor IDs of AMD, Intel and NVIDIA, whose kernel drivers keep the tiling of a buffer as private metadata.
const IMPLICIT_TILING_VENDORS: [u32; 3] = [0x1002, 0x8086, 0x10de];

/// The exporter names of the dma-bufs that a GPU's kernel driver has allocated.
const GPU_EXPORTERS: [&str; 2] = ["drm", "i915"];

#[derive(Clone, Copy)]
enum DmaBufFormat {
    Rgb(ImageFormat),
    Yuv(&'static YuvFormat),
}

fn can_import(screen: &dyn Screen, storage: Format) -> bool {
    screen
        .capabilities()
        .features
        .contains(Features::DMA_BUF_IMPORT)
        && screen
            .get_format_support(storage)
            .uses
            .contains(FormatUses::SAMPLED)
}

fn list_rgb_formats(screen: &dyn Screen) -> impl Iterator<Item = (i32, ImageFormat)> {
    let supported = FORMATS
        .into_iter()
        .filter(move |&(_, _, storage)| can_import(screen, storage));
    supported.map(|(code, name, storage)| {
        (
            i32::from_le_bytes(*code),
            ImageFormat {
                storage,
                ..ImageFormat::from_sized_enum(screen, name)
            },
        )
    })
}

fn list_formats(screen: &dyn Screen) -> impl Iterator<Item = (i32, DmaBufFormat)> {
    let yuv_formats = yuv::FORMATS
        .iter()
        .filter(move |format| {
            format
                .components
                .iter()
                .all(|component| can_import(screen, component.format))
        })
        .map(|format| (format.get_fourcc(), DmaBufFormat::Yuv(format)));
    list_rgb_formats(screen)
        .map(|(code, format)| (code, DmaBufFormat::Rgb(format)))
        .chain(yuv_formats)
}

/// Returns the modifiers with which each plane of `format` can be imported as an image of its own.
fn list_yuv_modifiers(screen: &dyn Screen, format: &YuvFormat) -> Vec<Modifier> {
    let [luma, chroma, _] = format.components.map(|component| {
        let modifiers = screen.get_dma_buf_modifiers(component.format).into_iter();
        Vec::from_iter(
            modifiers
                .filter(|modifier| modifier.planes == 1)
                .map(|modifier| modifier.code),
        )
    });
    luma.into_iter()
        .filter(|code| chroma.contains(code))
        .filter(|&code| code == Modifier::LINEAR || !format.has_aliased_plane())
        .map(|code| Modifier {
            code,
            planes: format.get_plane_count(),
            is_renderable: false,
        })
        .collect()
}

/// Returns the format of the fourcc `code` and its modifiers, or `None` if it has no modifiers.
fn find_format(screen: &dyn Screen, code: i32) -> Option<(DmaBufFormat, Vec<Modifier>)> {
    let (_, format) = list_formats(screen).find(|(candidate, _)| *candidate == code)?;
    let modifiers = match format {
        DmaBufFormat::Rgb(format) => screen.get_dma_buf_modifiers(format.storage),
        DmaBufFormat::Yuv(format) => list_yuv_modifiers(screen, format),
    };
    (!modifiers.is_empty()).then_some((format, modifiers))
}

pub fn query_formats(display: Handle) -> Result<Vec<i32>> {
    let display_state = display::get_state(display)?;
    let screen = &*display_state.get_gpu()?.get_screen();
    Ok(list_formats(screen)
        .map(|(code, _)| code)
        .filter(|&code| find_format(screen, code).is_some())
        .collect())
}

pub fn query_modifiers(display: Handle, code: i32) -> Result<Vec<Modifier>> {
    let display_state = display::get_state(display)?;
    let screen = display_state.get_gpu()?.get_screen();
    Ok(find_format(&*screen, code)
        .ok_or_else(|| error!(BAD_PARAMETER, "unsupported format {code:#010x}"))?
        .1)
}

/// The color hints apply only to YUV formats, but are validated for all.
fn validate_attribute(name: i32, value: i32) -> Result {
    let is_valid = match name {
        YUV_COLOR_SPACE_HINT_EXT => {
            matches!(value, ITU_REC601_EXT | ITU_REC709_EXT | ITU_REC2020_EXT)
        }
        SAMPLE_RANGE_HINT_EXT => matches!(value, YUV_FULL_RANGE_EXT | YUV_NARROW_RANGE_EXT),
        YUV_CHROMA_HORIZONTAL_SITING_HINT_EXT | YUV_CHROMA_VERTICAL_SITING_HINT_EXT => {
            matches!(value, YUV_CHROMA_SITING_0_EXT | YUV_CHROMA_SITING_0_5_EXT)
        }
        WIDTH | HEIGHT | IMAGE_PRESERVED | LINUX_DRM_FOURCC_EXT => true,
        DMA_BUF_PLANE0_MODIFIER_LO_EXT..=DMA_BUF_PLANE3_MODIFIER_HI_EXT => true,
        _ if PLANES.as_flattened().contains(&name) => true,
        _ => fail!(BAD_PARAMETER, "invalid attribute {}", EnumName(name)),
    };
    ensure!(
        is_valid,
        BAD_ATTRIBUTE,
        "invalid value {} for {}",
        EnumName(value),
        EnumName(name)
    );
    Ok(())
}

/// Returns true if `file`, which came without a modifier, is known to be linear. Only a GPU's driver tiles a buffer
/// implicitly; cameras, video decoders, DMA heaps and udmabuf do not.
fn is_implicitly_linear(screen: &dyn Screen, file: &File) -> bool {
    if !IMPLICIT_TILING_VENDORS.contains(&screen.capabilities().device.vendor_id) {
        return true;
    }
    let path = format!("/proc/self/fdinfo/{}", file.as_raw_fd());
    std::fs::read_to_string(path).is_ok_and(|text| {
        let mut exporters = text
            .lines()
            .filter_map(|line| line.strip_prefix("exp_name:"));
        !exporters.any(|exporter| GPU_EXPORTERS.contains(&exporter.trim()))
    })
}

/// Returns the modifier, which must be the same for all planes, or `None` if it is implicit.
fn parse_modifier(get_attribute: impl Fn(i32) -> Option<i32>) -> Result<Option<u64>> {
    let mut codes = Vec::new();
    for low in (DMA_BUF_PLANE0_MODIFIER_LO_EXT..DMA_BUF_PLANE3_MODIFIER_HI_EXT).step_by(2) {
        match [low, low + 1].map(|name| get_attribute(name).map(|half| u64::from(half as u32))) {
            [Some(low), Some(high)] => codes.push(high << 32 | low),
            [None, None] => {}
            _ => fail!(
                BAD_PARAMETER,
                "only one of {} and {} is specified",
                EnumName(low),
                EnumName(low + 1)
            ),
        }
    }
    codes.dedup();
    match codes[..] {
        [] | [IMPLICIT_MODIFIER] => Ok(None),
        [code] => Ok(Some(code)),
        _ => fail!(
            BAD_PARAMETER,
            "the planes have different modifiers {codes:x?}"
        ),
    }
}

/// Duplicates `descriptor`, because the application keeps ownership of it.
fn duplicate_fd(descriptor: i32) -> Result<File> {
    // SAFETY: the call takes any number, and the descriptor that it returns has no other owner.
    let file = unsafe {
        let copy = libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3);
        (copy >= 0).then(|| File::from_raw_fd(copy))
    };
    file.ok_or_else(|| error!(BAD_ACCESS, "cannot duplicate file descriptor {descriptor}"))
}

/// The planes of a YUV image, which an export returns instead of its RGB conversion.
pub(super) struct YuvPlanes {
    fourcc: i32,
    textures: Vec<pipe::Texture>,
}

/// The attribute list of an import.
struct ImportRequest<'a> {
    screen: &'a dyn Screen,
    attributes: &'a Attributes,
}

fn convert_import_error(cause: pipe::Error, [width, height]: [u32; 2]) -> Error {
    match cause {
        pipe::Error::OutOfMemory => error!(BAD_ALLOC, "out of memory for a {width}x{height} image"),
        _ => error!(
            BAD_ACCESS,
            "cannot import a {width}x{height} plane of the dma-buf"
        )
        .with_cause(cause),
    }
}

impl ImportRequest<'_> {
    fn get_attribute(&self, name: i32) -> Option<i32> {
        self.attributes
            .iter()
            .rev()
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1 as i32)
    }

    fn require_attribute(&self, name: i32) -> Result<i32> {
        self.get_attribute(name)
            .ok_or_else(|| error!(BAD_PARAMETER, "attribute {} is missing", EnumName(name)))
    }

    /// Returns the memory of an image with `format` and `size`, whose planes have the attribute names `plane_names`.
    fn parse_planes(
        &self,
        plane_names: &[[i32; 3]],
        format: Format,
        size: [u32; 2],
    ) -> Result<DmaBuf> {
        let get_inode = |file: &File| {
            file.metadata()
                .ok()
                .map(|metadata| (metadata.dev(), metadata.ino()))
        };
        let [first_name, ..] = plane_names[0];
        let file = duplicate_fd(self.require_attribute(first_name)?)?;
        let explicit_code = parse_modifier(|name| self.get_attribute(name))?;
        ensure!(
            explicit_code.is_some() || is_implicitly_linear(self.screen, &file),
            BAD_MATCH,
            "{} may be tiled by the GPU's kernel driver, so it needs an explicit modifier",
            EnumName(first_name)
        );
        let mut planes = Vec::new();
        for &[descriptor_name, offset_name, pitch_name] in plane_names {
            let offset = self.require_attribute(offset_name)?;
            let pitch = self.require_attribute(pitch_name)?;
            ensure!(
                offset >= 0,
                BAD_ACCESS,
                "{} {offset} is negative",
                EnumName(offset_name)
            );
            ensure!(
                pitch > 0,
                BAD_ACCESS,
                "{} {pitch} is not positive",
                EnumName(pitch_name)
            );
            let descriptor = self.require_attribute(descriptor_name)?;
            ensure!(
                get_inode(&duplicate_fd(descriptor)?) == get_inode(&file),
                BAD_ACCESS,
                "{} {descriptor} is not the file of plane 0",
                EnumName(descriptor_name)
            );
            planes.push(Plane {
                offset: offset as u64,
                pitch: pitch as u64,
            });
        }
        let Plane { offset, pitch } = planes[0];
        let file_size = (&file).seek(SeekFrom::End(0));
        let file_size = file_size.map_err(|cause| {
            error!(BAD_ACCESS, "{} is not a dma-buf", EnumName(first_name)).with_cause(cause)
        })?;
        let modifier = explicit_code.unwrap_or(Modifier::LINEAR);
        if modifier == Modifier::LINEAR {
            let row_size = format.image_bytes([size[0], 1, 1]);
            ensure!(
                pitch >= row_size,
                BAD_ACCESS,
                "pitch {pitch} is less than the row size {row_size}"
            );
            let image_size = pitch * u64::from(size[1] - 1) + row_size;
            ensure!(
                offset + image_size <= file_size,
                BAD_ACCESS,
                "offset {offset} + image size {image_size} exceeds the dma-buf size {file_size}"
            );
        }
        Ok(DmaBuf {
            file: file.into(),
            modifier,
            planes,
        })
    }

    fn import_plane(&self, index: usize, format: Format, size: [u32; 2]) -> Result<pipe::Texture> {
        let source = self.parse_planes(&PLANES[index..=index], format, size)?;
        self.screen
            .create_shared_texture(
                &TextureDesc::new_2d(format, size[0], size[1], 1),
                SharedMemory::DmaBuf(&source),
            )
            .map_err(|cause| convert_import_error(cause, size))
    }

    fn import_yuv_image(
        &self,
        format: &YuvFormat,
        size: [u32; 2],
    ) -> Result<(Surface, Option<YuvPlanes>)> {
        let [y, u, v] = format.components;
        let chroma_size = [0, 1].map(|axis| size[axis].div_ceil(format.subsampling[axis]));
        let mut textures = vec![self.import_plane(0, y.format, size)?];
        for index in 1..format.get_plane_count() {
            textures.push(self.import_plane(index, u.format, chroma_size)?);
        }
        let chroma_alias = format
            .has_aliased_plane()
            .then(|| self.import_plane(0, u.format, chroma_size))
            .transpose()?;
        let create_view = |component: yuv::Component| {
            let texture = match &chroma_alias {
                Some(alias) if component.format != y.format => alias,
                _ => &textures[component.plane],
            };
            let desc = ViewDesc {
                swizzle: [
                    component.channel,
                    Swizzle::Zero,
                    Swizzle::Zero,
                    format.alpha,
                ],
                ..ViewDesc::single_layer(ViewUsage::Sampled(Aspect::Color), component.format, 0, 0)
            };
            self.screen
                .create_view(texture, &desc)
                .map_err(|cause| convert_import_error(cause, size))
        };
        let source = YuvImage {
            luma: create_view(y)?,
            chroma: [create_view(u)?, create_view(v)?],
            subsampling: format.subsampling,
            is_cosited: [
                YUV_CHROMA_HORIZONTAL_SITING_HINT_EXT,
                YUV_CHROMA_VERTICAL_SITING_HINT_EXT,
            ]
            .map(|name| self.get_attribute(name) == Some(YUV_CHROMA_SITING_0_EXT)),
            rgb_matrix: format.compute_rgb_matrix(
                self.get_attribute(YUV_COLOR_SPACE_HINT_EXT),
                self.get_attribute(SAMPLE_RANGE_HINT_EXT),
            ),
        };
        let rgb_format = match format.bit_depth {
            8 => gl::RGBA8,
            10 => gl::RGB10_A2,
            _ => gl::RGBA16F,
        };
        let rgb_format = ImageFormat::from_sized_enum(self.screen, rgb_format);
        let surface = Surface::from_yuv(self.screen, rgb_format, size, source)
            .map_err(|cause| convert_import_error(cause, size))?;
        Ok((
            surface,
            Some(YuvPlanes {
                fourcc: format.get_fourcc(),
                textures,
            }),
        ))
    }
}

pub(super) fn import_image(
    screen: &dyn Screen,
    attributes: &Attributes,
) -> Result<(Surface, Option<YuvPlanes>)> {
    attributes
        .iter()
        .try_for_each(|&(name, value)| validate_attribute(name, value as i32))?;
    let request = ImportRequest { screen, attributes };
    let size = [
        request.require_attribute(WIDTH)?,
        request.require_attribute(HEIGHT)?,
    ];
    let max_size = screen.capabilities().limits.texture_size as i32;
    for (name, value) in ["EGL_WIDTH", "EGL_HEIGHT"].into_iter().zip(size) {
        ensure!(
            (1..=max_size).contains(&value),
            BAD_PARAMETER,
            "{name} {value} is not between 1 and {max_size}"
        );
    }
    let size = size.map(|side| side as u32);
    let fourcc = request.require_attribute(LINUX_DRM_FOURCC_EXT)?;
    let (format, modifiers) = find_format(screen, fourcc).ok_or_else(|| {
        error!(
            BAD_MATCH,
            "unsupported EGL_LINUX_DRM_FOURCC_EXT {fourcc:#010x}"
        )
    })?;
    let code = parse_modifier(|name| request.get_attribute(name))?.unwrap_or(Modifier::LINEAR);
    let Some(modifier) = modifiers.iter().find(|supported| supported.code == code) else {
        fail!(
            BAD_MATCH,
            "unsupported modifier {code:#x} for format {fourcc:#010x}"
        );
    };
    let (used, unused) = PLANES.split_at(modifier.planes);
    if let Some(&name) = unused
        .as_flattened()
        .iter()
        .find(|&&name| request.get_attribute(name).is_some())
    {
        fail!(
            BAD_ATTRIBUTE,
            "attribute {} exceeds the format's plane count {}",
            EnumName(name),
            modifier.planes
        );
    }
    match format {
        DmaBufFormat::Rgb(format) => {
            let source = request.parse_planes(used, format.storage, size)?;
            Surface::new_shared(screen, format, size, SharedMemory::DmaBuf(&source))
                .map(|surface| (surface, None))
                .map_err(|cause| convert_import_error(cause, size))
        }
        DmaBufFormat::Yuv(format) => request.import_yuv_image(format, size),
    }
}

fn find_fourcc(screen: &dyn Screen, format: ImageFormat) -> Option<i32> {
    let (code, _) = list_rgb_formats(screen).find(|(_, candidate)| {
        (candidate.base(), candidate.storage) == (format.base(), format.storage.to_linear())
    })?;
    Some(code)
}

pub struct ExportedPlane {
    /// `None` for an auxiliary plane, which is in the file of the plane before it.
    pub file: Option<OwnedFd>,
    pub modifier: u64,
    pub layout: Plane,
}

/// Returns the fourcc code of an image's format, and its planes.
pub fn export_image(display: Handle, handle: Handle) -> Result<(i32, Vec<ExportedPlane>)> {
    display::get_state(display)?;
    let image = image::get_image(display, handle)?;
    let format = image.surface.format;
    let (code, textures) = match &image.yuv_planes {
        Some(planes) => (Some(planes.fourcc), &planes.textures[..]),
        None => (
            find_fourcc(&*image.screen, format),
            std::slice::from_ref(image.surface.texture()),
        ),
    };
    let code = code.ok_or_else(|| {
        error!(
            BAD_MATCH,
            "format {:?} of image {handle:#x} has no fourcc code", format.storage
        )
    })?;
    let mut planes = Vec::new();
    for texture in textures {
        let exported = current::with_any_gl(&image.gpu, |gl| {
            std::sync::Arc::ptr_eq(&gl.screen, &image.screen)
                .then(|| gl.pipe.export_texture(texture))
        });
        let exported = exported
            .flatten()
            .ok_or_else(|| error!(BAD_ACCESS, "the device of image {handle:#x} is lost"))?;
        let dma_buf = exported.map_err(|cause| {
            error!(
                BAD_MATCH,
                "image {handle:#x} is not a dma-buf, a renderbuffer or a 2D texture with one level"
            )
            .with_cause(cause)
        })?;
        let mut file = Some(dma_buf.file);
        planes.extend(dma_buf.planes.into_iter().map(|layout| ExportedPlane {
            file: file.take(),
            modifier: dma_buf.modifier,
            layout,
        }));
    }
    Ok((code, planes))
}
