//! Implements `pipe::Screen` for a device.

mod context;
mod open_device;

use std::os::fd::OwnedFd;
use std::ptr::NonNull;
use std::sync::Arc;

use vitriol_link::Executable;
use vitriol_pipe as pipe;
use vitriol_pipe::*;

use crate::command::CommandDevice;
use crate::device::get_sample_position;
use crate::memory::{host, sparse};
use crate::resource::image::Image;
use crate::resource::{self, buffer, external, sampler};
use crate::{pipeline, swapchain};

pub use open_device::OpenDevice;

pub struct Screen(pub &'static CommandDevice);

impl pipe::Screen for Screen {
    fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    fn get_format_support(&self, format: Format) -> FormatSupport {
        self.0.format_support(format)
    }

    fn get_sample_position(&self, samples: u32, index: u32) -> [f32; 2] {
        get_sample_position(samples, index)
    }

    fn create_context(&self) -> Result<Box<dyn Context>> {
        Ok(Box::new(crate::context::Context::new(self.0)?))
    }

    fn create_texture(&self, desc: &TextureDesc) -> Result<Texture> {
        Ok(Texture(Image::new(self.0, desc)?))
    }

    fn get_sparse_page_size(
        &self,
        kind: TextureKind,
        format: Format,
        is_multisampled: bool,
    ) -> Option<[u32; 3]> {
        resource::sparse::get_page_size(self.0, kind, format, is_multisampled)
    }

    fn create_sparse_texture(&self, desc: &TextureDesc) -> Result<(Texture, u32)> {
        resource::sparse::create_image(self.0, desc).map(|(image, levels)| (Texture(image), levels))
    }

    fn create_sparse_buffer(&self, size: u64) -> Result<Buffer> {
        Ok(
            buffer::Buffer::from_fixed_storage(self.0, sparse::create_buffer(self.0, size)?, size)
                .into_handle(),
        )
    }

    unsafe fn create_host_buffer(&self, memory: NonNull<[u8]>) -> Result<Buffer> {
        // SAFETY: guaranteed by the caller.
        let slice = unsafe { host::import_host_memory(self.0, memory) }?;
        Ok(buffer::Buffer::from_fixed_storage(self.0, slice, memory.len() as u64).into_handle())
    }

    fn create_shared_texture(&self, desc: &TextureDesc, memory: SharedMemory) -> Result<Texture> {
        Ok(Texture(Image::create_external(self.0, desc, memory)?))
    }

    fn can_import(&self, desc: &TextureDesc, tiling: Tiling) -> bool {
        external::can_import(self.0, desc, tiling)
    }

    fn get_dma_buf_modifiers(&self, format: Format) -> Vec<Modifier> {
        external::list_importable_modifiers(self.0, format)
    }

    fn import_buffer(&self, memory: &ExternalMemory, offset: u64, size: u64) -> Result<Buffer> {
        Ok(buffer::Buffer::from_fixed_storage(
            self.0,
            crate::memory::external::import_buffer(self.0, memory, offset, size)?,
            size,
        )
        .into_handle())
    }

    fn import_semaphore(&self, file: OwnedFd, kind: SemaphoreKind) -> Result<Semaphore> {
        Ok(Semaphore(Arc::new(external::Semaphore::import_fd(
            self.0, file, kind,
        )?)))
    }

    fn supports_sync_files(&self) -> bool {
        external::supports_sync_files(self.0)
    }

    fn import_sync_file(&self, file: OwnedFd) -> Result<Semaphore> {
        Ok(Semaphore(Arc::new(external::Semaphore::import_sync_file(
            self.0, file,
        )?)))
    }

    fn create_view(&self, texture: &Texture, desc: &ViewDesc) -> Result<TextureView> {
        Image::of(texture).get_view(desc)
    }

    fn create_sampler(&self, desc: &SamplerDesc) -> Result<Sampler> {
        Ok(Sampler(sampler::Sampler::get_or_create(self.0, desc)?))
    }

    fn create_program(&self, executable: Arc<Executable>) -> Result<Program> {
        Ok(Program(pipeline::Program::get_or_create_generated(
            self.0, executable,
        )?))
    }

    fn create_linked_program(&self, executable: Arc<Executable>) -> Result<Program> {
        Ok(Program(pipeline::Program::create_linked(
            self.0, executable,
        )?))
    }

    fn create_combination_cache(&self, executable: Arc<Executable>) -> Arc<dyn CombinationCache> {
        pipeline::Dependents::for_open_stages(self.0, executable)
    }

    fn is_program_ready(&self, program: &Program) -> bool {
        crate::util::get_driver_object::<pipeline::Program>(&*program.0).is_ready()
            || !crate::device::workers::can_run_jobs()
    }

    fn run_in_background(&self, job: Box<dyn FnOnce() + Send>) {
        crate::device::workers::spawn_job(job);
    }

    fn create_swapchain(&self, window: NativeWindow, opaque: bool) -> Result<Swapchain> {
        Ok(Swapchain(Box::new(swapchain::Swapchain::new(
            self.0, window, opaque,
        )?)))
    }

    fn get_available_memory(&self) -> u64 {
        self.0.available_memory()
    }

    fn is_exiting(&self) -> bool {
        crate::device::process::is_exiting()
    }

    fn is_lost(&self) -> bool {
        self.0.is_lost()
    }
}
