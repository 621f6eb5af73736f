//! Presents frames through a swapchain, or by copy if no swapchain can be created.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::{Mutex, MutexGuard};
use vitriol_pipe::{self as pipe, Aspect, NativeWindow, PresentMode, Region, Texture, TextureDesc};
use vitriol_state::texture::Surface;

use crate::config::Config;
use crate::device::Gpu;
use crate::opaque_copy::create_opaque_copy;
use crate::{wayland, x11};

/// The maximum swap interval, in refresh periods.
pub const SWAP_INTERVAL_LIMIT: u32 = 4;

pub enum Target {
    X11(x11::Target),
    Wayland(wayland::Window),
}

enum PresentPath {
    /// Nothing has been presented yet. A swapchain takes exclusive use of its window, so it is created lazily.
    Undecided,
    Swapchain(pipe::Swapchain, Arc<dyn pipe::Screen>),
    Copy,
    /// Copies, because swapchain creation failed. The cause may be temporary, so creation is tried again each time
    /// `frame_count` doubles.
    CopyAfterFailure {
        frame_count: u64,
    },
}

/// The swapchain is dropped before its window.
struct Output {
    path: PresentPath,
    /// Until the first swap, front-buffer presents do not wait for vertical blank. Afterwards they keep the swap
    /// interval's present mode, because each change of mode recreates the swapchain.
    has_swapped: bool,
    target: Target,
}

pub struct Presenter {
    opaque: bool,
    max_size: u32,
    /// Negative if a swap that has missed its refresh may tear.
    interval: AtomicI32,
    last_size: Mutex<[u32; 2]>,
    /// `None` after the window or its connection is destroyed.
    output: Mutex<Option<Output>>,
    gpu: Arc<Gpu>,
}

impl Presenter {
    pub fn new(gpu: &Arc<Gpu>, config: &Config, target: Target) -> Arc<Self> {
        Arc::new_cyclic(|this| {
            match &target {
                Target::X11(target) => target.connection.register_presenter(this.clone()),
                Target::Wayland(window) => window.register_presenter(this.clone()),
            }
            Self {
                gpu: gpu.clone(),
                opaque: config.is_opaque(),
                max_size: config.max_size as u32,
                interval: AtomicI32::new(1),
                last_size: Mutex::new([1, 1]),
                output: Mutex::new(Some(Output {
                    path: PresentPath::Undecided,
                    has_swapped: false,
                    target,
                })),
            }
        })
    }

    /// Releases a window or connection that is about to be destroyed. Rendering continues, but is not presented.
    pub fn detach(&self) {
        *self.output.lock() = None;
    }

    pub fn is_lost(&self) -> bool {
        self.output.lock().is_none()
    }

    /// Returns the swap interval in effect: the application's, unless `VITRIOL_VSYNC` overrides it.
    pub fn interval(&self) -> u32 {
        let requested = self.interval.load(Ordering::Relaxed).unsigned_abs();
        match vitriol_options::get_options().vsync {
            Some(true) => requested.max(1),
            Some(false) => 0,
            None => requested,
        }
    }

    pub fn late_swaps_tear(&self) -> bool {
        self.interval.load(Ordering::Relaxed) < 0 && vitriol_options::get_options().vsync.is_none()
    }

    pub fn set_interval(&self, interval: i32) {
        let limit = SWAP_INTERVAL_LIMIT as i32;
        self.interval
            .store(interval.clamp(-limit, limit), Ordering::Relaxed);
    }

    pub fn has_swapchain(&self) -> bool {
        matches!(
            *self.output.lock(),
            Some(Output {
                path: PresentPath::Swapchain(..),
                ..
            })
        )
    }

    /// Runs `work` on the X drawable. Fails with `SurfaceLost` if the drawable or its connection is destroyed.
    pub fn with_x11<R>(
        &self,
        work: impl FnOnce(&mut x11::Target) -> pipe::Result<R>,
    ) -> pipe::Result<R> {
        match &mut *self.output.lock() {
            Some(Output {
                target: Target::X11(target),
                ..
            }) => work(target),
            _ => Err(pipe::Error::SurfaceLost),
        }
    }

    /// Fills a texture with the contents of the X drawable.
    pub fn load_pixmap(
        &self,
        pipe: &mut dyn pipe::Context,
        image: &Surface,
        order: x11::RowOrder,
    ) -> pipe::Result<()> {
        let desc = &image.storage.desc;
        let texels = self.with_x11(|target| target.read_pixels(desc, order))?;
        let region = Region {
            size: desc.extent,
            ..Region::default()
        };
        pipe.write_texture(
            image.texture(),
            &region,
            Aspect::Color,
            &mut |destination| destination.copy_from_slice(&texels),
        )
    }

    fn create_swapchain(&self, target: &Target) -> pipe::Result<PresentPath> {
        let window = match target {
            Target::Wayland(window) => window.get_native_window(),
            Target::X11(target) => {
                let private = target.connection.get_private_connection().ok_or_else(|| {
                    pipe::Error::Unsupported(
                        "a second connection to the X server cannot be opened".into(),
                    )
                })?;
                target.connection.sync();
                NativeWindow::Xcb {
                    connection: private.as_raw(),
                    window: target.drawable,
                }
            }
        };
        let screen = self.gpu.get_screen();
        let swapchain = screen.create_swapchain(window, self.opaque)?;
        Ok(PresentPath::Swapchain(swapchain, screen))
    }

    /// Selects the path for the next frame. On Wayland, which has no copy path, success implies a swapchain.
    fn update_present_path(&self, path: &mut PresentPath, target: &Target) -> pipe::Result<()> {
        if matches!(path, PresentPath::Swapchain(_, screen) if screen.is_lost()) {
            *path = PresentPath::Undecided;
        }
        match (&mut *path, target) {
            (PresentPath::Swapchain(..) | PresentPath::Copy, _) => {}
            (PresentPath::CopyAfterFailure { frame_count }, _) => {
                *frame_count += 1;
                if frame_count.is_power_of_two()
                    && let Ok(swapchain) = self.create_swapchain(target)
                {
                    *path = swapchain;
                }
            }
            (PresentPath::Undecided, Target::X11(target))
                if !target.is_window || self.prefers_copy() =>
            {
                *path = PresentPath::Copy;
            }
            (PresentPath::Undecided, Target::X11(_)) => {
                *path = self.create_swapchain(target).unwrap_or_else(|error| {
                    log::info!("presenting by copy, since no swapchain can be created: {error}");
                    PresentPath::CopyAfterFailure { frame_count: 1 }
                });
            }
            (PresentPath::Undecided, Target::Wayland(_)) => match self.create_swapchain(target) {
                Ok(swapchain) => *path = swapchain,
                // The next frame tries again.
                Err(pipe::Error::OutOfMemory) => return Err(pipe::Error::OutOfMemory),
                Err(error) => {
                    log::error!(
                        "{} cannot present to this Wayland compositor: {error}",
                        self.gpu.info().name
                    );
                    return Err(pipe::Error::SurfaceLost);
                }
            },
        }
        Ok(())
    }

    fn present_frame(
        &self,
        Output { path, target, .. }: &mut Output,
        pipe: &mut dyn pipe::Context,
        texture: &Texture,
        desc: &TextureDesc,
        interval: u32,
    ) -> pipe::Result<()> {
        self.update_present_path(path, target)?;
        let shows_alpha =
            matches!(target, Target::X11(target) if target.is_window && target.visual.depth == 32);
        let opaque_copy = (self.opaque && shows_alpha)
            .then(|| create_opaque_copy(&*self.gpu.get_screen(), pipe, texture, desc))
            .transpose()?;
        let texture = opaque_copy.as_ref().unwrap_or(texture);
        let mode = match interval {
            0 => PresentMode::Immediate,
            _ if self.late_swaps_tear() => PresentMode::AdaptiveVsync,
            _ => PresentMode::Vsync,
        };
        match (path, target) {
            (PresentPath::Swapchain(swapchain, _), Target::X11(target)) => {
                target.prepare_swapchain_present()?;
                pipe.present(swapchain, texture, mode)
            }
            (PresentPath::Swapchain(swapchain, _), Target::Wayland(window)) => {
                window.set_attached_size([desc.extent[0], desc.extent[1]]);
                if interval > 0 {
                    window.pacer.request_callback();
                }
                // With no commit, the callback would never be signaled.
                pipe.present(swapchain, texture, mode)
                    .inspect_err(|_| window.pacer.cancel_callback())
            }
            (_, Target::X11(target)) => target.present_by_copy(pipe, texture, desc),
            (_, Target::Wayland(_)) => Err(pipe::Error::SurfaceLost),
        }
    }

    /// A CPU device's swapchain makes the same copy to the X server, after one of its own.
    fn prefers_copy(&self) -> bool {
        match vitriol_options::get_options().present_method {
            Some(method) => method == vitriol_options::PresentMethod::Copy,
            None => !self.gpu.get_screen().capabilities().has_gpu_defaults,
        }
    }
}

/// Waits until a Wayland compositor asks for the next frame. `output` is unlocked between polls.
fn wait_for_frame_callback(
    output: &mut MutexGuard<Option<Output>>,
    pipe: &mut dyn pipe::Context,
) -> pipe::Result<()> {
    while let Some(Output {
        target: Target::Wayland(window),
        ..
    }) = &mut **output
        && window.pacer.is_pending()
    {
        // Other contexts may be waiting for this one's commands.
        pipe.flush();
        window.pacer.dispatch_events()?;
        MutexGuard::unlocked_fair(output, || ());
    }
    Ok(())
}

impl vitriol_state::Window for Presenter {
    fn size(&self) -> [u32; 2] {
        let mut output = self.output.lock();
        let size = output.as_ref().and_then(|output| match &output.target {
            Target::X11(target) => target.query_size(),
            Target::Wayland(window) => Some(window.size()),
        });
        let mut last_size = self.last_size.lock();
        match size {
            Some(size) => *last_size = size.map(|side| side.clamp(1, self.max_size)),
            None => *output = None,
        }
        *last_size
    }

    fn present(
        &self,
        pipe: &mut dyn pipe::Context,
        texture: &Texture,
        desc: &TextureDesc,
        is_swap: bool,
    ) {
        let mut guard = self.output.lock();
        let Some(Output { has_swapped, .. }) = &mut *guard else {
            return;
        };
        *has_swapped |= is_swap;
        let interval = if is_swap {
            self.interval()
        } else {
            self.interval().min((*has_swapped).into())
        };
        // An interval above 1 presents the image again for each additional refresh.
        let result = (0..interval.max(1)).try_for_each(|repetition| {
            if interval > 0 {
                wait_for_frame_callback(&mut guard, pipe)?;
            }
            match &mut *guard {
                Some(Output {
                    path: PresentPath::Copy | PresentPath::CopyAfterFailure { .. },
                    ..
                }) if repetition > 0 => Ok(()),
                Some(output) => self.present_frame(output, pipe, texture, desc, interval),
                None => Ok(()),
            }
        });
        if let Err(error) = result {
            log::warn!("cannot present: {error}");
            guard.take_if(|_| error == pipe::Error::SurfaceLost);
        }
    }
}
