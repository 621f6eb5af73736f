//! Windows, pixmaps and pbuffers.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use parking_lot::{Condvar, Mutex};
use vitriol_state::gl::GLenum;
use vitriol_state::window_system;
use vitriol_state::{self as state, Drawable, texture};

use crate::config::Config;
use crate::current;
use crate::device::Gpu;
use crate::handle::{self, Handle};
use crate::present::{Presenter, Target};
use crate::x11::{RefreshTarget, RowOrder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Window,
    Pixmap,
    Pbuffer,
}

/// The number of refreshes after which a swapchain has displayed all the frames in its queue.
const SWAPCHAIN_LATENCY: i64 = 5;

/// The state of a frame for `EGL_KHR_partial_update`, which requires a buffer age query before the frame's single
/// damage region.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FrameState {
    Begun,
    AgeQueried,
    DamageSet,
}

pub struct Surface {
    pub handle: Handle,
    pub kind: Kind,
    pub config: Config,
    pub drawable: Arc<Drawable>,
    /// `None` for a pbuffer.
    pub presenter: Option<Arc<Presenter>>,
    /// The native window or pixmap that the application passed.
    pub native: usize,
    /// Attribute values that the frontend stores for queries, by name.
    pub attributes: Mutex<BTreeMap<i32, i32>>,
    /// Whether the surface is bound to a texture.
    pub is_texture: AtomicBool,
    pub frame: Mutex<FrameState>,
    size_at_last_swap: Mutex<Option<[u32; 2]>>,
    swap_count: Mutex<i64>,
    swapped: Condvar,
    first_bound: Once,
    pub gpu: Arc<Gpu>,
}

impl Surface {
    pub fn new_pbuffer(gpu: &Arc<Gpu>, config: Config, size: [u32; 2]) -> Self {
        Self {
            handle: handle::allocate_handle(),
            kind: Kind::Pbuffer,
            config,
            gpu: gpu.clone(),
            drawable: Drawable::new(config.get_drawable_config(), size, None),
            presenter: None,
            native: 0,
            attributes: Mutex::default(),
            is_texture: AtomicBool::new(false),
            frame: Mutex::new(FrameState::Begun),
            size_at_last_swap: Mutex::new(None),
            swap_count: Mutex::new(0),
            swapped: Condvar::new(),
            first_bound: Once::new(),
        }
    }

    /// Creates a window or pixmap surface. A pixmap is the front buffer of its surface.
    pub fn new_native(
        gpu: &Arc<Gpu>,
        config: Config,
        kind: Kind,
        native: usize,
        target: Target,
    ) -> Self {
        let presenter = Presenter::new(gpu, &config, target);
        let window: Arc<dyn state::Window> = presenter.clone();
        let mut buffers = config.get_drawable_config();
        buffers.double_buffered &= kind == Kind::Window;
        let drawable = Drawable::new(buffers, window.size(), Some(window));
        Self {
            kind,
            drawable,
            presenter: Some(presenter),
            native,
            ..Self::new_pbuffer(gpu, config, [0, 0])
        }
    }

    /// Queries the size from the window system. A current surface's buffers are resized too, so that later rendering
    /// matches the reported size.
    pub fn query_size(&self) -> [u32; 2] {
        let is_current = current::get_binding()
            .is_some_and(|binding| binding.surfaces().any(|bound| bound.handle == self.handle));
        if is_current {
            current::with_gl(|gl| window_system::update_drawable_size(gl, &self.drawable));
        }
        self.presenter
            .as_deref()
            .filter(|_| !is_current)
            .map_or_else(|| self.drawable.size(), state::Window::size)
    }

    pub fn is_lost(&self) -> bool {
        self.presenter
            .as_ref()
            .is_some_and(|presenter| presenter.is_lost())
    }

    /// Unlike [`Surface::is_lost`], this queries the window system.
    pub fn is_alive(&self) -> bool {
        self.query_size();
        self.kind != Kind::Window || !self.is_lost()
    }

    pub fn get_attribute(&self, name: i32) -> Option<i32> {
        self.attributes.lock().get(&name).copied()
    }

    /// Swaps the buffers and returns the swap count. A single-buffered surface is only flushed, and returns 0.
    pub fn swap_buffers(&self) -> i64 {
        if !self.config.double_buffered || self.kind == Kind::Pixmap {
            current::with_gl(window_system::flush);
            return 0;
        }
        *self.frame.lock() = FrameState::Begun;
        *self.size_at_last_swap.lock() = Some(self.drawable.size());
        current::with_any_gl(&self.gpu, |gl| {
            window_system::swap_buffers(gl, &self.drawable)
        });
        let mut swaps = self.swap_count.lock();
        *swaps += 1;
        self.swapped.notify_all();
        *swaps
    }

    /// Copies the rectangle with `corners` from the back buffer to the front buffer, and flushes.
    pub fn copy_sub_buffer(&self, corners: [i32; 4]) {
        if !self.drawable.config.double_buffered {
            current::with_gl(window_system::flush);
            return;
        }
        current::with_any_gl(&self.gpu, |gl| {
            let last_frame = self
                .drawable
                .lacks_last_frame()
                .then(|| self.read_window(gl))
                .flatten();
            window_system::copy_sub_buffer(gl, &self.drawable, corners, last_frame.as_ref());
        });
    }

    /// Returns the frame that an X window displays. A swap does not keep a copy of it until a front buffer is in use.
    fn read_window(&self, gl: &mut state::UnlockedContext) -> Option<texture::Surface> {
        let presenter = self.presenter.as_ref()?;
        if presenter.has_swapchain() {
            gl.pipe.finish().ok()?;
            if let Some([_, count, _]) = self.wait_for_sync_values(RefreshTarget::default()) {
                self.wait_for_sync_values(RefreshTarget {
                    target: (count + SWAPCHAIN_LATENCY) as u64,
                    ..RefreshTarget::default()
                });
            }
        }
        self.read_native_drawable(gl, self.drawable.config.color, RowOrder::BottomFirst)
            .ok()
    }

    pub fn wait_for_swaps(&self, count: i64) {
        self.swapped
            .wait_while(&mut self.swap_count.lock(), |swaps| *swaps < count);
    }

    /// Waits for a refresh of an X window's monitor. Returns its time and count, and the swap count (UST, MSC and SBC).
    pub fn wait_for_sync_values(&self, refresh_target: RefreshTarget) -> Option<[i64; 3]> {
        let presenter = self
            .presenter
            .as_ref()
            .filter(|_| self.kind == Kind::Window)?;
        let connection = presenter
            .with_x11(|target| Ok(target.connection.clone()))
            .ok()?;
        let refresh = connection
            .clock
            .as_ref()?
            .wait_for_refresh(self.native as u32, refresh_target)?;
        Some([
            refresh.time as i64,
            refresh.count as i64,
            *self.swap_count.lock(),
        ])
    }

    /// Copies a pixmap to a new texture image, top row first. Rendering to a pixmap while it is bound is undefined.
    pub fn create_pixmap_texture(
        &self,
        gl: &mut state::UnlockedContext,
        format: GLenum,
    ) -> vitriol_pipe::Result<texture::Surface> {
        window_system::flush(gl);
        self.read_native_drawable(gl, format, RowOrder::TopFirst)
    }

    fn read_native_drawable(
        &self,
        gl: &mut state::UnlockedContext,
        format: GLenum,
        order: RowOrder,
    ) -> vitriol_pipe::Result<texture::Surface> {
        let format = texture::ImageFormat::from_sized_enum(&*gl.screen, format);
        let image = texture::Surface::new(&*gl.screen, format, self.drawable.size(), 0)?;
        let presenter = self
            .presenter
            .as_ref()
            .ok_or(vitriol_pipe::Error::SurfaceLost)?;
        presenter
            .load_pixmap(&mut *gl.pipe, &image, order)
            .map(|()| image)
    }

    /// The back buffer keeps its contents through a swap, until the window is resized.
    pub fn get_buffer_age(&self) -> i32 {
        let size = self.query_size();
        i32::from(self.kind == Kind::Window && *self.size_at_last_swap.lock() == Some(size))
    }

    pub fn on_bind(&self, gl: &mut state::UnlockedContext) {
        self.first_bound.call_once(|| self.load_pixmap(gl));
    }

    /// Replaces a pixmap surface's color buffer with the pixmap's contents on the X server.
    pub fn load_pixmap(&self, gl: &mut state::UnlockedContext) {
        if let Some(presenter) = self
            .presenter
            .as_ref()
            .filter(|_| self.kind == Kind::Pixmap)
        {
            let image = window_system::get_drawable_surface(gl, &self.drawable, true);
            if let Err(error) = image.and_then(|image| {
                presenter.load_pixmap(&mut *gl.pipe, &image, RowOrder::BottomFirst)
            }) {
                log::warn!("cannot read a pixmap: {error}");
            }
        }
    }
}
