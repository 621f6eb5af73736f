//! The command stream of one GL context.

use std::os::fd::OwnedFd;

use crate::*;

/// Records commands into batches, which the GPU executes in order.
///
/// **State** (`set_*`) persists until it is set again. A redundant call costs one comparison.
///
/// **Bindings** (`bind_*`) and stream allocations are valid only while [`Context::batch_serial`] is
/// unchanged, which keeps reference counting out of the draw path. `set_*`, `bind_*`,
/// `allocate_stream` and `create_buffer` never change the serial, a draw or dispatch changes it
/// only after being recorded, and any other command may change it. A caller therefore issues all
/// other commands that a draw needs first, then compares the serial, rebinds stale bindings, and
/// draws. Every slot that the program reads must be bound. A slot bound to `None` reads zeros.
///
/// The driver synchronizes all commands, except for the two hazards that GL leaves to
/// [`Context::memory_barrier`]. Commands without a return value defer their errors to
/// [`Context::take_error`].
pub trait Context: Send {
    fn batch_serial(&self) -> u64;
    fn get_counters(&self) -> Counters;
    fn take_error(&mut self) -> Option<Error>;

    fn set_framebuffer(&mut self, framebuffer: &Framebuffer);
    /// `viewports` has at least one entry, and more only if the program writes `gl_ViewportIndex`.
    fn set_viewports(&mut self, viewports: &[Viewport]);
    fn set_blend(&mut self, state: &BlendState);
    fn set_depth_stencil(&mut self, state: &DepthStencilState);
    fn set_rasterizer(&mut self, state: &RasterizerState);
    fn set_multisample(&mut self, state: &MultisampleState);
    fn set_shading(&mut self, state: &ShadingState);
    fn set_clip_planes(&mut self, planes: &ClipPlanes);
    /// Bit `x` of row `y` covers the pixels at (`x`, `y`) modulo 32.
    fn set_polygon_stipple(&mut self, rows: &[u32; 32]);
    /// Sets the work group size for compute programs with a variable local size.
    fn set_group_size(&mut self, size: [u32; 3]);
    fn set_patch(&mut self, state: &PatchState);
    /// `attributes` has one entry for each location that the program reads; `steps` is indexed by vertex buffer slot.
    fn set_vertex_layout(&mut self, attributes: &[VertexAttribute], steps: &[VertexStep]);

    /// Graphics and compute programs have separate binding points. Resource bindings persist when
    /// the program changes.
    fn bind_program(&mut self, program: &Program);
    /// Copies `bytes` into the batch, and binds them as uniform buffer 0.
    fn bind_uniforms(&mut self, stage: Stage, bytes: &[u8]);
    /// Like [`Context::bind_uniforms`], for the concatenation of `parts`.
    fn bind_uniform_parts(&mut self, stage: Stage, parts: [&[u8]; 3]);
    /// Like [`Context::bind_uniforms`], for a `slot` other than 0.
    fn bind_uniform_bytes(&mut self, stage: Stage, slot: u32, bytes: &[u8]);
    fn bind_uniform_buffer(&mut self, slots: [Option<BlockSlot>; 2], range: Option<BufferRange>);
    fn bind_storage_buffer(&mut self, stage: Stage, slot: u32, range: Option<BufferRange>);
    /// The view's kind and numeric class must match the shader's declaration.
    fn bind_texture(&mut self, stage: Stage, slot: u32, texture: Option<(&TextureView, &Sampler)>);
    /// Binds a texel buffer to a sampler slot.
    fn bind_texel_buffer(
        &mut self,
        stage: Stage,
        slot: u32,
        texels: Option<(BufferRange, Format)>,
        swizzle: [Swizzle; 4],
    );
    fn bind_image(&mut self, stage: Stage, slot: u32, view: Option<&TextureView>);
    /// Binds a texel buffer to an image slot.
    fn bind_image_buffer(&mut self, stage: Stage, slot: u32, texels: Option<(BufferRange, Format)>);
    /// Creates a bindless handle. Equal targets may share a handle. The storage of a buffer that
    /// has had a handle is never replaced.
    fn create_handle(&mut self, target: HandleTarget) -> Result<ShaderHandle>;
    /// Makes `handle` accessible to shaders. For a buffer handle, `texels` is its range.
    fn bind_handle(&mut self, handle: &ShaderHandle, texels: Option<BufferRange>);
    fn bind_vertex_buffer(&mut self, slot: u32, source: Option<BufferSource>);
    /// The offset of `source` must be a multiple of the index size.
    fn bind_index_buffer(&mut self, source: BufferSource, index_type: IndexType);
    /// While `feedback` is bound, draws capture the program's transform feedback outputs.
    fn bind_feedback(&mut self, feedback: Option<&Feedback>);

    /// Allocates `size` bytes for vertex or index data, at a multiple of `alignment`, which need
    /// not be a power of two. Reading the returned slice is very slow.
    fn allocate_stream(
        &mut self,
        size: usize,
        alignment: usize,
    ) -> Result<(StreamRange, &mut [u8])>;

    fn draw(&mut self, draw: &Draw, ranges: &[DrawRange]);
    fn draw_indirect(&mut self, draw: &Draw, indirect: &Indirect);
    fn dispatch(&mut self, groups: [u32; 3]);
    fn dispatch_indirect(&mut self, buffer: &Buffer, offset: u64);
    fn clear(&mut self, clear: &Clear);
    fn blit(&mut self, blit: &Blit);
    /// Makes earlier shader stores, and earlier drawing to the bound framebuffer, visible to later shaders.
    fn memory_barrier(&mut self);
    /// Makes the contents of one aspect of an attachment view undefined.
    fn invalidate_attachment(&mut self, view: &TextureView, aspect: Aspect);

    /// If `data` is `None`, the buffer is zero-initialized.
    fn create_buffer(&mut self, desc: &BufferDesc, data: Option<&[u8]>) -> Result<Buffer>;
    /// Never waits for the GPU.
    fn write_buffer(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        data: &[u8],
    ) -> Result<StorageReplaced>;
    /// Discards the contents of `buffer`, so that writes need not wait for earlier reads.
    fn invalidate_buffer(&mut self, buffer: &Buffer) -> Result<StorageReplaced>;
    /// Waits only if the GPU may have written `buffer`, or the CPU has no fast access to its
    /// contents.
    fn read_buffer(&mut self, buffer: &Buffer, offset: u64, data: &mut [u8]) -> Result<()>;
    /// The source and destination ranges must not overlap.
    fn copy_buffer(&mut self, source: BufferRange, destination: &Buffer, offset: u64);
    /// A buffer has one mapping at a time.
    fn map_buffer(&mut self, range: BufferRange, flags: MapFlags) -> Result<Mapping>;
    /// `offset` is relative to the start of the mapping.
    fn flush_mapped_range(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        size: u64,
    ) -> Result<StorageReplaced>;
    fn unmap_buffer(&mut self, buffer: &Buffer) -> Result<StorageReplaced>;
    /// Commits or decommits the pages of a sparse buffer that overlap `range`.
    fn commit_buffer(&mut self, range: BufferRange, committed: bool) -> Result<()>;
    /// Commits or decommits pages of a sparse texture. A `region` in the mip tail selects the whole
    /// tail of its layers.
    fn commit_texture(&mut self, texture: &Texture, region: &Region, committed: bool)
    -> Result<()>;

    /// `fill` writes all the region's texels, tightly packed. Never waits for the GPU.
    fn write_texture(
        &mut self,
        texture: &Texture,
        region: &Region,
        aspect: Aspect,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<()>;
    /// Waits for the GPU, then passes the tightly packed texels of a single-sampled texture to
    /// `consume`.
    fn read_texture(
        &mut self,
        texture: &Texture,
        region: &Region,
        aspect: Aspect,
        consume: &mut dyn FnMut(&[u8]),
    ) -> Result<()>;
    /// Converts `source` on the GPU and writes it to the texture. Returns false and does nothing if the CPU must convert
    /// the pixels, or does so sooner. Both give the same texels.
    fn unpack_pixels(&mut self, transfer: PixelTransfer, source: PixelSource) -> Result<bool>;
    /// Like `unpack_pixels`, from the texture to `destination`.
    fn pack_pixels(
        &mut self,
        transfer: PixelTransfer,
        destination: PixelDestination,
    ) -> Result<bool>;
    fn copy_buffer_to_texture(
        &mut self,
        buffer: &Buffer,
        layout: &BufferLayout,
        destination: &Texture,
        region: &Region,
        aspect: Aspect,
    );
    fn copy_texture_to_buffer(
        &mut self,
        source: &Texture,
        region: &Region,
        aspect: Aspect,
        buffer: &Buffer,
        layout: &BufferLayout,
    );
    /// Copies raw texel blocks between textures with the same block size and sample count. `region`
    /// is in source texels.
    fn copy_texture(
        &mut self,
        source: &Texture,
        region: &Region,
        destination: &Texture,
        level: u32,
        origin: [u32; 3],
    );
    /// Generates each level of the sampled `view` from the preceding level.
    fn generate_mipmaps(&mut self, view: &TextureView);

    fn create_query(&mut self, kind: QueryKind) -> Query;
    /// Clears and blits are not counted.
    fn begin_query(&mut self, query: &Query);
    fn end_query(&mut self, query: &Query);
    /// While `enabled` is false, queries count only samples. Used when emulation draws primitives a
    /// second time.
    fn set_primitive_counting(&mut self, enabled: bool);
    /// While `enabled` is false, queries count nothing. Used for draws that the application does not see.
    fn set_query_counting(&mut self, enabled: bool);
    /// Submits the query's batch if necessary. Returns `None` if the result is not available and
    /// `wait` is false.
    fn get_query_result(&mut self, query: &Query, wait: bool) -> Result<Option<u64>>;
    /// Makes the GPU write `value` of `query` to the 4 or 8 bytes of `destination`, after all earlier commands. Returns
    /// false and writes nothing if `get_query_result` would not wait.
    fn copy_query_result(
        &mut self,
        query: &Query,
        value: QueryValue,
        destination: BufferRange,
    ) -> Result<bool>;
    /// Makes the GPU skip draws, dispatches and clears if the result of `query` is zero, or with `is_inverted` if it is
    /// not. Returns false and changes nothing if the device cannot, or if `get_query_result` would not wait.
    fn begin_render_condition(&mut self, query: &Query, is_inverted: bool) -> bool;
    fn end_render_condition(&mut self);
    /// Like `get_query_result`, but returns whether conditional commands are executed.
    fn get_render_condition(&mut self, wait: bool) -> Result<Option<bool>>;
    /// Returns the current GPU time in nanoseconds.
    fn get_timestamp(&mut self) -> Result<u64>;

    /// Submits the recorded commands. Later submissions from any context execute after them.
    fn flush(&mut self);
    /// Flushes if the batch holds a large amount of memory. Call it after commands that cannot end
    /// the batch themselves.
    fn flush_if_large(&mut self);
    /// Flushes, and returns a fence that signals when all previous commands have completed.
    fn flush_with_fence(&mut self) -> Fence;
    /// Returns a fence for all previous commands, and flushes unless a flush was just done. Flush
    /// before waiting on the fence.
    fn create_deferred_fence(&mut self) -> Fence;
    /// Flushes, and waits for all commands to complete.
    fn finish(&mut self) -> Result<()>;
    /// Makes later commands wait for `semaphore`, and acquires `textures` in the given layouts. A
    /// binary semaphore ignores `value`.
    fn wait_semaphore(&mut self, semaphore: &Semaphore, value: u64, textures: &[TextureTransfer]);
    /// Releases `textures` in the given layouts, flushes, and signals `semaphore` after all
    /// previous commands.
    fn signal_semaphore(&mut self, semaphore: &Semaphore, value: u64, textures: &[TextureTransfer]);
    /// Flushes, and exports a texture that was created as [exportable](SharedMemory::Exportable).
    fn export_texture(&mut self, texture: &Texture) -> Result<DmaBuf>;
    /// Flushes, and returns a sync file that signals after all previous commands, or `None` if they have completed.
    /// The screen must support sync files.
    fn export_sync_file(&mut self) -> Result<Option<OwnedFd>>;
    /// Replaces `destination` with `source` in RGB, unless the batch has already used `destination`. A conversion reads
    /// `source` when its batch executes, so a second one would have the same input.
    fn convert_yuv(&mut self, source: &YuvImage, destination: &Texture, chroma_filter: Filter);
    /// Presents a single-sampled texture with its last row at the top, and flushes. On error, nothing is presented.
    fn present(
        &mut self,
        swapchain: &mut Swapchain,
        texture: &Texture,
        mode: PresentMode,
    ) -> Result<()>;
}
