//! Copies images to and from an X window or pixmap.

use std::sync::Arc;

use vitriol_format::{Conversion, Swizzle};
use vitriol_pipe::{self as pipe, Aspect, Region, Texture, TextureDesc};
use x11rb::connection::{Connection as _, RequestConnection};
use x11rb::errors::ReplyError;
use x11rb::protocol::shm::ConnectionExt as _;
use x11rb::protocol::xproto::{ConnectionExt, CreateGCAux, ImageFormat, WindowClass};

use super::shared_memory::SharedMemory;
use super::{Connection, Visual};

/// The staging memory for an image in the server's format.
enum Staging {
    Shared(SharedMemory),
    Private(Vec<u8>),
}

impl Staging {
    fn as_bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Shared(memory) => memory.as_bytes_mut(),
            Self::Private(bytes) => bytes,
        }
    }
}

/// Framebuffers have their bottom row first, and textures made from pixmaps their top row.
#[derive(Clone, Copy)]
pub enum RowOrder {
    BottomFirst,
    TopFirst,
}

impl RowOrder {
    /// Visits each row of a texture with its row of an X image.
    fn for_each_row_pair<T, X>(
        self,
        texture: impl Iterator<Item = T>,
        image: impl DoubleEndedIterator<Item = X>,
        visit: impl Fn(T, X),
    ) {
        match self {
            Self::BottomFirst => texture.zip(image.rev()).for_each(|(a, b)| visit(a, b)),
            Self::TopFirst => texture.zip(image).for_each(|(a, b)| visit(a, b)),
        }
    }
}

pub struct Target {
    pub connection: Arc<Connection>,
    pub drawable: u32,
    pub is_window: bool,
    /// For a pixmap, some visual of its depth.
    pub visual: Visual,
    initial_size: [u32; 2],
    gc: u32,
    staging: Staging,
}

impl Target {
    /// Returns `None` unless `drawable` is a window or pixmap with a supported pixel format.
    pub fn new(connection: &Arc<Connection>, drawable: u32) -> Option<Self> {
        let xcb = (!connection.is_closed()).then_some(&connection.xcb)?;
        let geometry_cookie = xcb.get_geometry(drawable).ok()?;
        let window_cookie = xcb.get_window_attributes(drawable).ok()?;
        let window = window_cookie.reply().ok();
        let geometry = geometry_cookie.reply().ok()?;
        if window
            .as_ref()
            .is_some_and(|window| window.class == WindowClass::INPUT_ONLY)
        {
            return None;
        }
        let screen = xcb
            .setup()
            .roots
            .iter()
            .position(|screen| screen.root == geometry.root)?;
        let candidates = connection
            .get_visuals(screen)
            .filter(|visual| visual.depth == geometry.depth);
        let visual = candidates.min_by_key(|visual| {
            window
                .as_ref()
                .is_some_and(|window| window.visual != visual.id)
        })?;
        let gc = connection.generate_id()?;
        xcb.create_gc(gc, drawable, &CreateGCAux::new().graphics_exposures(0))
            .ok()?
            .ignore_error();
        Some(Self {
            connection: connection.clone(),
            drawable,
            is_window: window.is_some(),
            visual,
            initial_size: [geometry.width, geometry.height].map(u32::from),
            gc,
            staging: Staging::Private(Vec::new()),
        })
    }

    /// Returns `None` if the window is destroyed.
    pub fn query_size(&self) -> Option<[u32; 2]> {
        if !self.is_window {
            return Some(self.initial_size);
        }
        let geometry = self
            .connection
            .xcb
            .get_geometry(self.drawable)
            .ok()?
            .reply()
            .ok()?;
        Some([geometry.width, geometry.height].map(u32::from))
    }

    /// Waits until the server has processed the application's requests, which the swapchain's requests must not
    /// overtake.
    pub fn prepare_swapchain_present(&self) -> pipe::Result<()> {
        if let Some(private) = self.connection.get_private_connection() {
            private.discard_errors();
        }
        self.query_size().map(drop).ok_or(pipe::Error::SurfaceLost)
    }

    /// Returns the unpadded size and the stride of a row of a ZPixmap image, in bytes.
    fn get_row_layout(&self, width: u32) -> (usize, usize) {
        let row_size = (width * self.visual.format.block_bytes()) as usize;
        (row_size, row_size.next_multiple_of(4))
    }

    /// Reads a texture back and puts it in the drawable, top row first.
    pub fn present_by_copy(
        &mut self,
        pipe: &mut dyn pipe::Context,
        texture: &Texture,
        desc: &TextureDesc,
    ) -> pipe::Result<()> {
        let mut result = Ok(());
        let region = Region {
            level: 0,
            origin: [0; 3],
            size: desc.extent,
        };
        pipe.read_texture(texture, &region, Aspect::Color, &mut |texels| {
            result = self.write_pixels(texels, desc, RowOrder::BottomFirst)
        })?;
        result
    }

    /// Replaces the drawable's pixels with those of a texture.
    pub fn write_pixels(
        &mut self,
        texels: &[u8],
        desc: &TextureDesc,
        order: RowOrder,
    ) -> pipe::Result<()> {
        let [width, height, _] = desc.extent;
        let (row_size, stride) = self.get_row_layout(width);
        let size = stride * height as usize;
        if self.staging.as_bytes_mut().len() < size {
            let shared = SharedMemory::new(&self.connection, size);
            self.staging = shared.map_or_else(|| Staging::Private(vec![0; size]), Staging::Shared);
        }
        let conversion = Conversion::new(
            desc.format.layout(),
            Swizzle::IDENTITY,
            self.visual.format.layout(),
        );
        let rows = texels.chunks_exact((width * desc.format.block_bytes()) as usize);
        let image = self.staging.as_bytes_mut()[..size].chunks_exact_mut(stride);
        order.for_each_row_pair(rows, image, |from, to| {
            conversion.convert_pixels(from, &mut to[..row_size])
        });
        self.put_image(width as u16, height as u16, stride)
            .map_err(|_| pipe::Error::SurfaceLost)
    }

    /// Sends the staging memory, and waits until the server has read it, so that it can be reused.
    fn put_image(&self, width: u16, height: u16, stride: usize) -> Result<(), ReplyError> {
        let xcb = &self.connection.xcb;
        let format = ImageFormat::Z_PIXMAP;
        let Self {
            drawable,
            gc,
            visual: Visual { depth, .. },
            ..
        } = *self;
        match &self.staging {
            Staging::Shared(memory) => {
                let format = format.into();
                let segment = memory.segment;
                xcb.shm_put_image(
                    drawable, gc, width, height, 0, 0, width, height, 0, 0, depth, format, false,
                    segment, 0,
                )?
                .check()
            }
            Staging::Private(bytes) => {
                const REQUEST_HEADER_SIZE: usize = 32;
                let rows_per_request =
                    ((xcb.maximum_request_bytes() - REQUEST_HEADER_SIZE) / stride).max(1);
                for (index, rows) in bytes[..stride * usize::from(height)]
                    .chunks(rows_per_request * stride)
                    .enumerate()
                {
                    let top = (index * rows_per_request) as i16;
                    let row_count = (rows.len() / stride) as u16;
                    xcb.put_image(
                        format, drawable, gc, width, row_count, 0, top, 0, depth, rows,
                    )?
                    .check()?;
                }
                Ok(())
            }
        }
    }

    /// Returns the drawable's pixels in the server's format. `GetImage` fails for a window that extends past the screen,
    /// so a window is read through a pixmap.
    fn get_image(&self, width: u16, height: u16) -> Option<Vec<u8>> {
        let xcb = &self.connection.xcb;
        let request_image = |drawable| {
            xcb.get_image(ImageFormat::Z_PIXMAP, drawable, 0, 0, width, height, !0)
                .ok()
        };
        if !self.is_window {
            return Some(request_image(self.drawable)?.reply().ok()?.data);
        }
        let pixmap = self.connection.generate_id()?;
        xcb.create_pixmap(self.visual.depth, pixmap, self.drawable, width, height)
            .ok()?
            .ignore_error();
        xcb.copy_area(self.drawable, pixmap, self.gc, 0, 0, 0, 0, width, height)
            .ok()?
            .ignore_error();
        let cookie = request_image(pixmap)?;
        xcb.free_pixmap(pixmap).ok()?.ignore_error();
        Some(cookie.reply().ok()?.data)
    }

    /// Reads the drawable's pixels and converts them to the format of `desc`.
    pub fn read_pixels(&self, desc: &TextureDesc, order: RowOrder) -> pipe::Result<Vec<u8>> {
        let [width, height, _] = desc.extent;
        let image = self
            .get_image(width as u16, height as u16)
            .ok_or(pipe::Error::SurfaceLost)?;
        let mut swizzles = Swizzle::IDENTITY;
        if self.visual.depth != 32 {
            swizzles[3] = Swizzle::One;
        }
        let conversion =
            Conversion::new(self.visual.format.layout(), swizzles, desc.format.layout());
        let (row_size, stride) = self.get_row_layout(width);
        let mut texels = vec![0; desc.format.image_bytes(desc.extent) as usize];
        let rows = texels.chunks_exact_mut((width * desc.format.block_bytes()) as usize);
        order.for_each_row_pair(rows, image.chunks_exact(stride), |to, from| {
            conversion.convert_pixels(&from[..row_size], to)
        });
        Ok(texels)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if let Ok(cookie) = self.connection.xcb.free_gc(self.gc) {
            cookie.ignore_error();
        }
    }
}
