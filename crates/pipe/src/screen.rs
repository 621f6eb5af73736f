//! The device interface, which creates the objects that are not owned by a context.

use std::ffi::c_void;
use std::os::fd::OwnedFd;
use std::ptr::NonNull;
use std::sync::Arc;

use vitriol_link::Executable;

use crate::*;

/// A connection to a display server.
#[derive(Clone, Copy, Debug)]
pub enum NativeDisplay {
    Xcb {
        connection: *mut c_void,
        visual_id: u32,
    },
    Wayland {
        display: *mut c_void,
    },
}

/// A window to present to. The window and its connection must outlive the swapchain.
#[derive(Clone, Copy, Debug)]
pub enum NativeWindow {
    Xcb {
        connection: *mut c_void,
        window: u32,
    },
    Wayland {
        display: *mut c_void,
        surface: *mut c_void,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PresentMode {
    Immediate,
    /// Waits for the vertical blank. On Wayland it only prevents tearing, and the caller paces the frames.
    Vsync,
    /// Like `Vsync`, but a frame that has missed its vertical blank may tear, if the window supports that.
    AdaptiveVsync,
}

/// The programs that combine one separately linked executable with others. Dropping it frees those that are unused.
pub trait CombinationCache: Send + Sync {
    /// Like [`Screen::create_program`], for a combination that includes this cache's executable.
    fn get_or_create_program(&self, executable: Arc<Executable>) -> Result<Program>;

    /// Compiles the result of `combine` for the default state, when the worker threads have nothing else to do.
    fn prewarm_program(&self, combine: Box<dyn FnOnce() -> Option<Executable> + Send>);
}

pub trait Screen: Send + Sync {
    fn capabilities(&self) -> &Capabilities;

    /// Returns the device's support for `format`. Results are cached.
    fn get_format_support(&self, format: Format) -> FormatSupport;

    /// Returns the position within the pixel of sample `index`. `samples` must be a supported
    /// sample count.
    fn get_sample_position(&self, samples: u32, index: u32) -> [f32; 2];

    fn create_context(&self) -> Result<Box<dyn Context>>;

    fn create_texture(&self, desc: &TextureDesc) -> Result<Texture>;

    /// Returns the page size in texels, or `None` if `kind` and `format` do not support sparse
    /// textures. A multisampled texture has one page size for all sample counts.
    fn get_sparse_page_size(
        &self,
        kind: TextureKind,
        format: Format,
        is_multisampled: bool,
    ) -> Option<[u32; 3]>;

    /// Returns a texture without memory (see [`Context::commit_texture`]), and the number of levels
    /// before its mip tail. A sparse 3D texture is not renderable.
    fn create_sparse_texture(&self, desc: &TextureDesc) -> Result<(Texture, u32)>;

    /// Creates a buffer without memory (see [`Context::commit_buffer`]).
    fn create_sparse_buffer(&self, size: u64) -> Result<Buffer>;

    /// Creates a persistent buffer in the application's `memory`.
    ///
    /// # Safety
    ///
    /// `memory` stays valid for reads and writes until the buffer is dropped and its commands have finished.
    #[expect(unsafe_code)]
    unsafe fn create_host_buffer(&self, memory: NonNull<[u8]>) -> Result<Buffer>;

    /// Fails with `Unsupported` if `memory` is incompatible with `desc`.
    fn create_shared_texture(&self, desc: &TextureDesc, memory: SharedMemory) -> Result<Texture>;

    /// Returns whether a texture with `desc` and `tiling` can be created in external memory.
    fn can_import(&self, desc: &TextureDesc, tiling: Tiling) -> bool;

    /// Returns the modifiers with which a dma-buf of `format` can be imported.
    fn get_dma_buf_modifiers(&self, format: Format) -> Vec<Modifier>;

    /// Creates a buffer in external memory. The contents may be modified externally, and the buffer
    /// cannot be mapped.
    fn import_buffer(&self, memory: &ExternalMemory, offset: u64, size: u64) -> Result<Buffer>;

    fn import_semaphore(&self, file: OwnedFd, kind: SemaphoreKind) -> Result<Semaphore>;

    /// Returns whether Linux sync files can be imported and exported.
    fn supports_sync_files(&self) -> bool;

    /// Returns a semaphore that can be waited for once. The screen must support sync files.
    fn import_sync_file(&self, file: OwnedFd) -> Result<Semaphore>;

    /// The view keeps `texture` alive. Requesting the same view again is cheap, but not free.
    fn create_view(&self, texture: &Texture, desc: &ViewDesc) -> Result<TextureView>;

    /// Equal descriptions share one sampler.
    fn create_sampler(&self, desc: &SamplerDesc) -> Result<Sampler>;

    /// Returns the program for code that a draw has generated. Draws compile what no worker has prewarmed, which is
    /// counted in [`crate::Counters::compiles`].
    fn create_program(&self, executable: Arc<Executable>) -> Result<Program>;

    /// Creates a program that the application has linked, and starts compiling it on worker threads.
    fn create_linked_program(&self, executable: Arc<Executable>) -> Result<Program>;

    /// Starts prewarming the programs that `executable`, which is not connected, was combined into in earlier runs.
    fn create_combination_cache(&self, executable: Arc<Executable>) -> Arc<dyn CombinationCache>;

    /// Returns whether the first draw with `program` would not wait for a compile.
    fn is_program_ready(&self, program: &Program) -> bool;

    /// Runs `job` on the compiler threads. The job may never run, so the caller must be able to do
    /// the same work on demand.
    fn run_in_background(&self, job: Box<dyn FnOnce() + Send>);

    /// Fails with `Unsupported` if the device cannot present to `window`. If `opaque` is false, the
    /// compositor treats the image's alpha as premultiplied.
    fn create_swapchain(&self, window: NativeWindow, opaque: bool) -> Result<Swapchain>;

    /// Returns an estimate of the device-local memory, in bytes, that this process can still
    /// allocate.
    fn get_available_memory(&self) -> u64;

    fn is_lost(&self) -> bool;

    /// Returns whether the process is running its exit handlers, when the Vulkan driver may already
    /// have freed its state. Callers should then skip work that nothing waits for.
    fn is_exiting(&self) -> bool;
}
