//! Device storage for textures, renderbuffers and drawables, and texel uploads, downloads and copies.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_format::{Conversion, Format, Layout, Swizzle, Swizzles};
use vitriol_pipe::{
    self as pipe, Aspect, Blit, BlitImage, Filter, Region, TextureDesc, TextureView, ViewDesc,
    ViewUsage,
};

use crate::core::gl::{self, EnumName};
use crate::core::{GlResult, error};
use crate::objects::texture::format::ImageFormat;

/// A `pipe` texture, which any number of images and texture views can share.
#[derive(Debug)]
pub struct Storage {
    pub texture: pipe::Texture,
    pub desc: TextureDesc,
    /// For a sparse texture, the number of levels before the mip tail.
    pub sparse_levels: Option<u32>,
    /// The original blocks of a compressed format that is stored decompressed, by level and layer, for readback.
    compressed_blocks: Mutex<HashMap<[u32; 2], Vec<u8>>>,
    /// The storage is shared with an EGL image or another API, so a respecified image must orphan it.
    is_exported: AtomicBool,
    /// The image that the texels are converted from before a draw samples them.
    pub(crate) yuv_source: OnceLock<Box<pipe::YuvImage>>,
}

impl Storage {
    pub fn new(screen: &dyn pipe::Screen, desc: TextureDesc) -> pipe::Result<Arc<Self>> {
        Ok(Self::from_texture(
            screen.create_texture(&desc)?,
            desc,
            None,
        ))
    }

    /// Creates storage in imported or exportable memory.
    pub(crate) fn new_shared(
        screen: &dyn pipe::Screen,
        desc: TextureDesc,
        memory: pipe::SharedMemory,
    ) -> pipe::Result<Arc<Self>> {
        let storage = Self::from_texture(screen.create_shared_texture(&desc, memory)?, desc, None);
        storage.set_exported();
        Ok(storage)
    }

    pub(crate) fn from_texture(
        texture: pipe::Texture,
        desc: TextureDesc,
        sparse_levels: Option<u32>,
    ) -> Arc<Self> {
        Arc::new(Self {
            texture,
            desc,
            sparse_levels,
            compressed_blocks: Mutex::default(),
            is_exported: AtomicBool::new(false),
            yuv_source: OnceLock::new(),
        })
    }

    /// Returns true for a sparse 3D texture, whose slices Vulkan cannot render to.
    pub fn is_sparse_3d(&self) -> bool {
        self.sparse_levels.is_some() && self.desc.kind == pipe::TextureKind::D3
    }

    pub fn is_exported(&self) -> bool {
        self.is_exported.load(Ordering::Relaxed)
    }

    pub fn set_exported(&self) {
        self.is_exported.store(true, Ordering::Relaxed);
    }
}

/// Consecutive layers of one level of a `Storage`. The `Region` arguments of its methods are relative to its first
/// layer, and their `level` is ignored.
#[derive(Clone, Debug)]
pub struct Surface {
    pub storage: Arc<Storage>,
    pub format: ImageFormat,
    pub level: u32,
    pub layer: u32,
    /// Width, height, and layers or slices.
    pub size: [u32; 3],
}

impl Surface {
    /// Creates a 2D surface with its own storage. `samples` is 0 for a single-sampled surface.
    pub fn new(
        screen: &dyn pipe::Screen,
        format: ImageFormat,
        [width, height]: [u32; 2],
        samples: u32,
    ) -> pipe::Result<Self> {
        let storage = Storage::new(
            screen,
            TextureDesc::new_2d(format.storage, width.max(1), height.max(1), samples.max(1)),
        )?;
        Ok(Self {
            storage,
            format,
            level: 0,
            layer: 0,
            size: [width, height, 1],
        })
    }

    /// Creates a 2D surface in imported or exportable memory.
    pub fn new_shared(
        screen: &dyn pipe::Screen,
        format: ImageFormat,
        [width, height]: [u32; 2],
        memory: pipe::SharedMemory,
    ) -> pipe::Result<Self> {
        let storage = Storage::new_shared(
            screen,
            TextureDesc::new_2d(format.storage, width, height, 1),
            memory,
        )?;
        Ok(Self {
            storage,
            format,
            level: 0,
            layer: 0,
            size: [width, height, 1],
        })
    }

    /// Creates a 2D surface that holds the RGB conversion of `source`. Only an external texture can use it.
    pub fn from_yuv(
        screen: &dyn pipe::Screen,
        format: ImageFormat,
        size: [u32; 2],
        source: pipe::YuvImage,
    ) -> pipe::Result<Self> {
        let surface = Self::new(screen, format, size, 0)?;
        surface.storage.yuv_source.get_or_init(|| source.into());
        Ok(surface)
    }

    pub(crate) fn is_yuv(&self) -> bool {
        self.storage.yuv_source.get().is_some()
    }

    pub fn texture(&self) -> &pipe::Texture {
        &self.storage.texture
    }

    /// 0 unless multisampled.
    pub fn samples(&self) -> u32 {
        self.storage.desc.samples & !1
    }

    /// Returns the region that covers the whole surface.
    pub fn full_region(&self) -> Region {
        Region {
            level: 0,
            origin: [0; 3],
            size: self.size,
        }
    }

    /// Returns the surface of `count` layers that start at layer `first`.
    pub fn select_layers(&self, first: u32, count: u32) -> Self {
        Self {
            layer: self.layer + first,
            size: [self.size[0], self.size[1], count],
            ..self.clone()
        }
    }

    /// Returns true if each edge of `region` is on a compressed block boundary or at the edge of the surface.
    pub fn is_block_aligned(&self, region: &Region) -> bool {
        self.format
            .sized
            .native
            .block_extent()
            .into_iter()
            .enumerate()
            .all(|(axis, block)| {
                let end = region.origin[axis] + region.size[axis];
                region.origin[axis].is_multiple_of(block)
                    && (end.is_multiple_of(block) || end == self.size[axis])
            })
    }

    /// Converts a region of the surface to a region of its `pipe` texture.
    pub fn to_texture_region(
        &self,
        &Region {
            origin: [x, y, z],
            size,
            ..
        }: &Region,
    ) -> Region {
        Region {
            level: self.level,
            origin: [x, y, self.layer + z],
            size,
        }
    }

    /// Returns the source or destination of a blit without sRGB conversion.
    pub fn blit_image(&self, layer: u32, corners: [i32; 4]) -> BlitImage<'_> {
        let format = self.format.storage.to_linear();
        BlitImage {
            texture: self.texture(),
            format,
            level: self.level,
            layer: self.layer + layer,
            corners,
        }
    }

    /// Blits one layer of `region` to `origin` in `to`, converting the format. `swizzle` maps the source channels to
    /// RGBA.
    pub fn blit_to(
        &self,
        pipe: &mut dyn pipe::Context,
        region: &Region,
        to: &Self,
        origin: [u32; 3],
        aspect: Aspect,
        swizzle: Swizzles,
    ) {
        let corners = |[x, y, _]: [u32; 3]| {
            [x, y, x + region.size[0], y + region.size[1]].map(|coordinate| coordinate as i32)
        };
        pipe.blit(&Blit {
            source: self.blit_image(region.origin[2], corners(region.origin)),
            destination: to.blit_image(origin[2], corners(origin)),
            aspect,
            swizzle: Swizzle::compose(swizzle, to.format.store_swizzle()),
            filter: Filter::Nearest,
            scissor: None,
        });
    }

    /// Creates a view of the first layer, swizzled to the RGBA value that GL defines for the format.
    pub fn create_sampled_view(
        &self,
        screen: &dyn pipe::Screen,
        aspect: Aspect,
    ) -> pipe::Result<TextureView> {
        let single = ViewDesc::single_layer(
            ViewUsage::Sampled(aspect),
            self.format.storage.to_linear(),
            self.level,
            self.layer,
        );
        screen.create_view(
            self.texture(),
            &ViewDesc {
                swizzle: self.format.sample_swizzle(),
                ..single
            },
        )
    }

    /// Uploads `region`. `fill` writes the texels, tightly packed in the layout that it is passed. For a compressed
    /// surface, `region` must be block aligned.
    pub fn write_texels(
        &self,
        pipe: &mut dyn pipe::Context,
        region: &Region,
        aspect: Aspect,
        fill: &mut dyn FnMut(Layout, &mut [u8]),
    ) -> GlResult {
        let layout = self.format.transfer_layout(aspect);
        let native = self.format.sized.native;
        if region.is_empty() {
            return Ok(());
        }
        if !native.is_compressed() {
            return Ok(pipe.write_texture(
                self.texture(),
                &self.to_texture_region(region),
                aspect,
                &mut |out| fill(layout, out),
            )?);
        }
        ensure!(
            native.can_encode(),
            INVALID_OPERATION,
            "internal format {} accepts only precompressed data",
            EnumName(self.format.name)
        );
        let mut pixels = allocate_zeroed_image(native.decoded_format(), region.size)?;
        let mut blocks = allocate_zeroed_image(native, region.size)?;
        fill(layout, &mut pixels);
        for (pixels, blocks) in
            split_layers(&pixels, region).zip(split_layers_mut(&mut blocks, region))
        {
            native.encode_image(pixels, [region.size[0], region.size[1]], blocks);
        }
        self.write_blocks(pipe, region, &blocks)
    }

    /// Downloads `region`, and calls `consume` with the layout and the tightly packed texels.
    pub fn read_texels(
        &self,
        screen: &dyn pipe::Screen,
        pipe: &mut dyn pipe::Context,
        region: &Region,
        aspect: Aspect,
        consume: &mut dyn FnMut(Layout, &[u8]),
    ) -> GlResult {
        let layout = self.format.transfer_layout(aspect);
        let storage = self.format.storage;
        if region.is_empty() {
            return Ok(());
        }
        if !storage.is_compressed() {
            return Ok(pipe.read_texture(
                self.texture(),
                &self.to_texture_region(region),
                aspect,
                &mut |data| consume(layout, data),
            )?);
        }
        // Decompress on the GPU, so that the texels are exactly those that shaders sample.
        let rgba32f = ImageFormat::from_sized_enum(screen, gl::RGBA32F);
        let decoded = Self::new(screen, rgba32f, [region.size[0], region.size[1]], 0)?;
        let conversion =
            Conversion::new(rgba32f.transfer_layout(aspect), Swizzle::IDENTITY, layout);
        let mut texels = allocate_zeroed_image(storage.decoded_format(), region.size)?;
        for (out, layer) in split_layers_mut(&mut texels, region).zip(region.origin[2]..) {
            let slice = Region {
                origin: [region.origin[0], region.origin[1], layer],
                ..*region
            };
            self.blit_to(pipe, &slice, &decoded, [0; 3], aspect, Swizzle::IDENTITY);
            decoded.read_texels(
                screen,
                pipe,
                &decoded.full_region(),
                aspect,
                &mut |_, floats| conversion.convert_pixels(floats, out),
            )?;
        }
        consume(layout, &texels);
        Ok(())
    }

    /// Returns the format of the data that [`Self::write_blocks`] and [`Self::read_blocks`] transfer without
    /// conversion.
    pub fn block_format(&self) -> Format {
        if self.format.is_stored_decompressed() {
            self.format.sized.native
        } else {
            self.format.storage
        }
    }

    pub fn write_blocks(
        &self,
        pipe: &mut dyn pipe::Context,
        region: &Region,
        blocks: &[u8],
    ) -> GlResult {
        if region.is_empty() {
            return Ok(());
        }
        let format = self.block_format();
        let texture_region = self.to_texture_region(region);
        if !self.format.is_stored_decompressed() {
            return Ok(pipe.write_texture(
                self.texture(),
                &texture_region,
                Aspect::Color,
                &mut |out| out.copy_from_slice(blocks),
            )?);
        }
        pipe.write_texture(self.texture(), &texture_region, Aspect::Color, &mut |out| {
            for (blocks, pixels) in split_layers(blocks, region).zip(split_layers_mut(out, region))
            {
                format.decode_image(blocks, [region.size[0], region.size[1]], pixels);
            }
        })?;
        let mut saved = self.storage.compressed_blocks.lock();
        let layer_bytes = format.image_bytes([self.size[0], self.size[1], 1]) as usize;
        for (blocks, layer) in split_layers(blocks, region).zip(texture_region.origin[2]..) {
            let saved = match saved.entry([self.level, layer]) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(error::allocate_zeroed(layer_bytes)?),
            };
            for_each_row(format, self.size[0], region, |layer_range, region_range| {
                saved[layer_range].copy_from_slice(&blocks[region_range])
            });
        }
        Ok(())
    }

    pub fn read_blocks(&self, pipe: &mut dyn pipe::Context, region: &Region) -> GlResult<Vec<u8>> {
        let format = self.block_format();
        let texture_region = self.to_texture_region(region);
        let mut blocks = allocate_zeroed_image(format, region.size)?;
        if region.is_empty() {
            return Ok(blocks);
        }
        if !self.format.is_stored_decompressed() {
            pipe.read_texture(
                self.texture(),
                &texture_region,
                Aspect::Color,
                &mut |data| blocks.copy_from_slice(data),
            )?;
            return Ok(blocks);
        }
        let saved = self.storage.compressed_blocks.lock();
        for (blocks, layer) in split_layers_mut(&mut blocks, region).zip(texture_region.origin[2]..)
        {
            if let Some(saved) = saved.get(&[self.level, layer]) {
                for_each_row(format, self.size[0], region, |layer_range, region_range| {
                    blocks[region_range].copy_from_slice(&saved[layer_range])
                });
            }
        }
        Ok(blocks)
    }

    /// Copies `region`, without conversion, to a surface with the same block size in bytes. `origin` and `size` give
    /// the destination region.
    pub fn copy_to(
        &self,
        pipe: &mut dyn pipe::Context,
        region: &Region,
        to: &Self,
        origin: [u32; 3],
        size: [u32; 3],
    ) -> GlResult {
        let destination_region = Region {
            level: 0,
            origin,
            size,
        };
        if self.format.is_stored_decompressed() || to.format.is_stored_decompressed() {
            let blocks = self.read_blocks(pipe, region)?;
            return to.write_blocks(pipe, &destination_region, &blocks);
        }
        if !region.is_empty() {
            pipe.copy_texture(
                self.texture(),
                &self.to_texture_region(region),
                to.texture(),
                to.level,
                to.to_texture_region(&destination_region).origin,
            );
        }
        Ok(())
    }
}

/// Allocates zeroed host memory for a tightly packed image.
pub(crate) fn allocate_zeroed_image(format: Format, size: [u32; 3]) -> GlResult<Vec<u8>> {
    let length = usize::try_from(format.image_bytes(size)).unwrap_or(usize::MAX);
    error::allocate_zeroed(length)
}

fn split_layers<'a>(data: &'a [u8], region: &Region) -> std::slice::Chunks<'a, u8> {
    data.chunks(data.len() / region.size[2] as usize)
}

fn split_layers_mut<'a>(data: &'a mut [u8], region: &Region) -> std::slice::ChunksMut<'a, u8> {
    data.chunks_mut(data.len() / region.size[2] as usize)
}

type ByteRange = std::ops::Range<usize>;

/// Calls `visit` for each block row of `region`, with its byte range in a whole layer of `width` texels and its byte
/// range in the tightly packed region.
fn for_each_row(
    format: Format,
    width: u32,
    region: &Region,
    mut visit: impl FnMut(ByteRange, ByteRange),
) {
    let row_bytes = |width| format.image_bytes([width, 1, 1]) as usize;
    let block_height = format.block_extent()[1];
    let length = row_bytes(region.size[0]);
    for row in 0..region.size[1].div_ceil(block_height) as usize {
        let start = ((region.origin[1] / block_height) as usize + row) * row_bytes(width)
            + row_bytes(region.origin[0]);
        visit(start..start + length, row * length..(row + 1) * length);
    }
}
