//! Implements `pipe::Context` for the driver's context.

use std::os::fd::OwnedFd;

use ash::vk::Handle;
use vitriol_link::ResourceKind;
use vitriol_pipe as pipe;
use vitriol_pipe::*;

use crate::command::{Dirty, Encoder};
use crate::context::query::Queries;
use crate::context::textures::{self, Direction, Texels};
use crate::context::{Context, GroupCounts, buffers, handles};
use crate::memory::sparse;
use crate::resource::image::{Image, View, list_aspects};
use crate::resource::{self, buffer};
use crate::{meta, swapchain};

/// Runs a command that needs only the encoder.
#[inline(always)]
fn encode<T>(context: &mut Context, command: impl FnOnce(&mut Encoder) -> T) -> T {
    context.run_command(|context| command(&mut context.encoder))
}

/// Runs a command whose error is deferred.
#[inline(always)]
fn run_deferred(context: &mut Context, command: impl FnOnce(&mut Context) -> Result<()>) {
    let result = context.run_command(command);
    context.encoder.record_result(result);
}

/// Like [`run_deferred`], for a command that may draw, and that the render condition does not apply to.
fn run_unconditional(context: &mut Context, command: impl FnOnce(&mut Context) -> Result<()>) {
    run_deferred(context, |context| context.run_unconditionally(command));
}

/// Runs before `framebuffer` is set, if it has sample locations, or if it or its predecessor is flipped.
#[cold]
fn prepare_framebuffer_parameters(context: &mut Context, framebuffer: &Framebuffer) {
    if *framebuffer == context.state.framebuffer {
        return;
    }
    let encoder = &mut context.encoder;
    encoder.dirty |= Dirty::TABLES;
    let depth = framebuffer.depth_stencil.as_ref();
    let Some(view) = depth.filter(|_| framebuffer.sample_locations.is_some()) else {
        return;
    };
    // Only a general backing accepts other locations. It also has no layout transitions, each of which would need the
    // locations of the last draw.
    let image = &View::of(view).image;
    if !image.get_backing().supports_sample_locations() {
        encoder.record_result(image.promote().map(drop));
        encoder.dirty |= Dirty::PASS;
    }
}

impl pipe::Context for Context {
    fn batch_serial(&self) -> u64 {
        self.epoch
    }

    fn get_counters(&self) -> Counters {
        self.encoder.counters
    }

    fn take_error(&mut self) -> Option<Error> {
        let error = match self.encoder.error {
            Some(_) => self.encoder.error.take(),
            None => Some(self.encoder.timeline.take_failure()?),
        };
        // The failed command may be a binding, so the caller must rebind everything.
        self.epoch += 1;
        error
    }

    fn set_framebuffer(&mut self, framebuffer: &Framebuffer) {
        if framebuffer.is_flipped | self.state.framebuffer.is_flipped
            || framebuffer.sample_locations.is_some()
        {
            prepare_framebuffer_parameters(self, framebuffer);
        }
        self.set_state(
            |state| &mut state.framebuffer,
            framebuffer,
            Dirty::FRAMEBUFFER,
        );
    }

    fn set_viewports(&mut self, viewports: &[Viewport]) {
        if self.state.viewports != viewports {
            viewports.clone_into(&mut self.state.viewports);
            self.encoder.dirty |= Dirty::VIEWPORTS;
        }
    }

    fn set_blend(&mut self, blend: &BlendState) {
        let in_shader = blend
            .advanced
            .or(self.state.blend.advanced)
            .map_or(Dirty::empty(), |_| Dirty::KEY);
        self.set_state(|state| &mut state.blend, blend, Dirty::BLEND | in_shader);
    }

    fn set_depth_stencil(&mut self, depth_stencil: &DepthStencilState) {
        self.set_state(
            |state| &mut state.depth_stencil,
            depth_stencil,
            Dirty::DEPTH_STENCIL,
        );
    }

    fn set_rasterizer(&mut self, rasterizer: &RasterizerState) {
        if self.state.emulates_discard && rasterizer.discard != self.state.rasterizer.discard {
            self.encoder.dirty |= Dirty::VIEWPORTS;
        }
        let keyed = |state: &RasterizerState| (state.polygon_mode, state.depth_zero_to_one);
        let key = if keyed(rasterizer) == keyed(&self.state.rasterizer) {
            Dirty::empty()
        } else {
            Dirty::KEY
        };
        self.set_state(
            |state| &mut state.rasterizer,
            rasterizer,
            Dirty::RASTERIZER | key,
        );
    }

    fn set_multisample(&mut self, multisample: &MultisampleState) {
        let dirty = Dirty::MULTISAMPLE | Dirty::RASTERIZER | Dirty::KEY | Dirty::PUSH_CONSTANTS;
        self.set_state(|state| &mut state.multisample, multisample, dirty);
    }

    fn set_shading(&mut self, shading: &ShadingState) {
        // These two values may change with each draw, and no variant depends on them.
        let with_new_values = ShadingState {
            alpha_reference: shading.alpha_reference,
            point_size: shading.point_size,
            ..self.state.shading
        };
        let mut dirty = Dirty::PUSH_CONSTANTS;
        dirty.set(Dirty::KEY | Dirty::TABLES, with_new_values != *shading);
        self.set_state(|state| &mut state.shading, shading, dirty);
    }

    fn set_clip_planes(&mut self, planes: &ClipPlanes) {
        self.set_state(|state| &mut state.clip_planes, planes, Dirty::TABLES);
    }

    fn set_polygon_stipple(&mut self, rows: &[u32; 32]) {
        self.set_state(|state| &mut state.polygon_stipple, rows, Dirty::TABLES);
    }

    fn set_group_size(&mut self, size: [u32; 3]) {
        self.group_size = size.map(|side| side as u16);
    }

    fn set_patch(&mut self, patch: &PatchState) {
        self.set_state(
            |state| &mut state.patch,
            patch,
            Dirty::ASSEMBLY | Dirty::KEY | Dirty::PUSH_CONSTANTS,
        );
    }

    fn set_vertex_layout(&mut self, attributes: &[VertexAttribute], steps: &[VertexStep]) {
        if self.state.attributes[..] != *attributes || self.state.steps[..] != *steps {
            attributes.clone_into(&mut self.state.attributes);
            steps.clone_into(&mut self.state.steps);
            self.state.has_divisors = steps.iter().any(|step| step.divisor != 0);
            self.encoder.dirty |= Dirty::VERTEX_LAYOUT;
        }
    }

    fn bind_program(&mut self, program: &Program) {
        self.bind_any_program(program);
    }

    fn bind_uniforms(&mut self, stage: Stage, bytes: &[u8]) {
        self.slots
            .bind_default_block(&mut self.encoder, stage, [bytes]);
    }

    fn bind_uniform_parts(&mut self, stage: Stage, parts: [&[u8]; 3]) {
        self.slots
            .bind_default_block(&mut self.encoder, stage, parts);
    }

    fn bind_uniform_bytes(&mut self, stage: Stage, slot: u32, bytes: &[u8]) {
        let result = self
            .slots
            .upload_uniforms(&mut self.encoder, stage, slot, &[bytes]);
        self.encoder.record_result(result);
    }

    fn bind_uniform_buffer(&mut self, slots: [Option<BlockSlot>; 2], range: Option<BufferRange>) {
        self.slots
            .bind_uniform_block(&mut self.encoder, slots, range);
    }

    fn bind_storage_buffer(&mut self, stage: Stage, slot: u32, range: Option<BufferRange>) {
        self.slots
            .bind_storage_block(&mut self.encoder, stage, slot, range);
    }

    fn bind_texture(&mut self, stage: Stage, slot: u32, texture: Option<(&TextureView, &Sampler)>) {
        self.slots
            .bind_sampled_image(&mut self.encoder, &mut self.shading, stage, slot, texture);
    }

    fn bind_texel_buffer(
        &mut self,
        stage: Stage,
        slot: u32,
        texels: Option<(BufferRange, Format)>,
        swizzle: [Swizzle; 4],
    ) {
        let fetch_swizzle = Some(swizzle).filter(|swizzle| *swizzle != Swizzle::IDENTITY);
        if self.shading.set_sampler_key(
            stage,
            slot,
            crate::shader::SamplerKey {
                fetch_swizzle,
                ..Default::default()
            },
        ) {
            self.encoder.dirty |= Dirty::KEY;
        }
        self.slots.bind_texel_view(
            &mut self.encoder,
            stage,
            ResourceKind::SamplerBuffer,
            slot,
            texels,
        );
    }

    fn bind_image(&mut self, stage: Stage, slot: u32, view: Option<&TextureView>) {
        self.slots
            .bind_storage_image(&mut self.encoder, stage, slot, view);
    }

    fn bind_image_buffer(
        &mut self,
        stage: Stage,
        slot: u32,
        texels: Option<(BufferRange, Format)>,
    ) {
        self.slots.bind_texel_view(
            &mut self.encoder,
            stage,
            ResourceKind::ImageBuffer,
            slot,
            texels,
        );
    }

    fn create_handle(&mut self, target: HandleTarget) -> Result<ShaderHandle> {
        handles::create_bindless_handle(&mut self.encoder, target)
    }

    fn bind_handle(&mut self, handle: &ShaderHandle, texels: Option<BufferRange>) {
        let result = self.handles.bind_handle(&mut self.encoder, handle, texels);
        self.encoder.record_result(result);
        // Handles have no binding of their own, so the last bit makes the next draw declare them.
        self.slots.undeclared |= 1 << 63;
    }

    fn bind_vertex_buffer(&mut self, slot: u32, source: Option<BufferSource>) {
        self.vertices.bind_vertices(&mut self.encoder, slot, source);
    }

    fn bind_index_buffer(&mut self, source: BufferSource, index_type: IndexType) {
        self.vertices
            .bind_indices(&mut self.encoder, source, index_type);
    }

    fn bind_feedback(&mut self, feedback: Option<&Feedback>) {
        self.feedback.bind_targets(&mut self.encoder, feedback);
    }

    fn allocate_stream(
        &mut self,
        size: usize,
        alignment: usize,
    ) -> Result<(StreamRange, &mut [u8])> {
        self.encoder.counters.bytes_uploaded += size as u64;
        let (buffer, offset, _) =
            self.encoder
                .ring
                .allocate_bytes(size, alignment as u64, &self.encoder.timeline)?;
        let chunk = self.encoder.ring.chunk_bytes();
        let range = StreamRange {
            chunk: buffer.as_raw(),
            offset,
            size: size as u64,
            chunk_size: chunk.len() as u64,
        };
        Ok((range, &mut chunk[offset as usize..][..size]))
    }

    fn draw(&mut self, draw: &Draw, ranges: &[DrawRange]) {
        self.draw_ranges(draw, ranges);
    }

    fn draw_indirect(&mut self, draw: &Draw, indirect: &Indirect) {
        self.encoder.counters.draws += 1;
        let result = self.draw_from_buffer(draw, indirect);
        self.encoder.record_result(result);
        self.end_draw(draw);
    }

    fn dispatch(&mut self, groups: [u32; 3]) {
        run_deferred(self, |context| {
            context.record_dispatch(GroupCounts::Direct(groups))
        });
    }

    fn dispatch_indirect(&mut self, buffer: &Buffer, offset: u64) {
        run_deferred(self, |context| {
            let limits = &context
                .encoder
                .device
                .capabilities
                .limits
                .compute_group_count;
            let counts = context.clamp_indirect_counts(buffer, offset, limits)?;
            context.record_dispatch(GroupCounts::Indirect(counts))
        });
    }

    fn clear(&mut self, clear: &Clear) {
        let command = |context: &mut Context| meta::clear_framebuffer(context, clear);
        if clear.ignores_condition {
            run_unconditional(self, command)
        } else {
            run_deferred(self, command)
        }
    }

    fn blit(&mut self, blit: &Blit) {
        run_unconditional(self, |context| meta::blit_images(context, blit));
    }

    fn memory_barrier(&mut self) {
        self.encoder.end_pass();
    }

    fn invalidate_attachment(&mut self, view: &TextureView, aspect: Aspect) {
        let result = self.encoder.invalidate_view(View::of(view), aspect);
        self.encoder.record_result(result);
    }

    fn create_buffer(&mut self, desc: &BufferDesc, data: Option<&[u8]>) -> Result<Buffer> {
        // The new buffer may replace one that cannot be freed until the batch has finished.
        buffers::create_buffer_with_data(&mut self.encoder, desc, data)
            .inspect(|_| self.encoder.batch.retained_bytes += desc.size)
    }

    fn write_buffer(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        data: &[u8],
    ) -> Result<StorageReplaced> {
        let buffer = &mut buffer::Buffer::of(buffer);
        let replaced = buffers::write_bytes(&mut self.encoder, buffer, offset, data, false)?;
        self.submit_if_large();
        Ok(replaced)
    }

    fn invalidate_buffer(&mut self, buffer: &Buffer) -> Result<StorageReplaced> {
        buffers::discard_contents(&mut self.encoder, &mut buffer::Buffer::of(buffer))
    }

    fn read_buffer(&mut self, buffer: &Buffer, offset: u64, data: &mut [u8]) -> Result<()> {
        let buffer = &mut buffer::Buffer::of(buffer);
        encode(self, |encoder| {
            buffers::read_bytes(encoder, buffer, offset, data)
        })
    }

    fn commit_buffer(&mut self, range: BufferRange, committed: bool) -> Result<()> {
        self.flush();
        let buffer = buffer::Buffer::of(range.buffer);
        sparse::commit_bytes(
            buffer.storage().slice.allocation(),
            buffer.clamp_range(range.offset, range.size),
            committed,
        )
    }

    fn commit_texture(
        &mut self,
        texture: &Texture,
        region: &Region,
        committed: bool,
    ) -> Result<()> {
        self.flush();
        resource::sparse::commit_texels(&Image::of(texture), region, committed)
    }

    fn copy_buffer(&mut self, source: BufferRange, destination: &Buffer, offset: u64) {
        encode(self, |encoder| {
            buffers::copy_bytes(encoder, source, destination, offset)
        });
    }

    fn map_buffer(&mut self, range: BufferRange, flags: MapFlags) -> Result<Mapping> {
        encode(self, |encoder| buffers::map_range(encoder, range, flags))
    }

    fn flush_mapped_range(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        size: u64,
    ) -> Result<StorageReplaced> {
        let buffer = &mut *buffer::Buffer::of(buffer);
        let Some(mapped) = buffer.mapped.take_if(|mapped| mapped.staged.is_some()) else {
            return Ok(StorageReplaced(false));
        };
        let result = encode(self, |encoder| {
            buffers::write_back(encoder, buffer, &mapped, offset, size)
        });
        buffer.mapped = Some(mapped);
        result
    }

    fn unmap_buffer(&mut self, buffer: &Buffer) -> Result<StorageReplaced> {
        let buffer = &mut *buffer::Buffer::of(buffer);
        let mapped = buffer.mapped.take().filter(|mapped| {
            mapped.staged.is_some() && !mapped.flags.contains(MapFlags::FLUSH_EXPLICIT)
        });
        let Some(mapped) = mapped else {
            return Ok(StorageReplaced(false));
        };
        encode(self, |encoder| {
            buffers::write_back(
                encoder,
                buffer,
                &mapped,
                0,
                mapped.range.end - mapped.range.start,
            )
        })
    }

    fn write_texture(
        &mut self,
        texture: &Texture,
        region: &Region,
        aspect: Aspect,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<()> {
        let image = &Image::of(texture);
        let destination = Texels {
            image,
            region,
            aspect,
        };
        self.run_command(|context| {
            let is_ghosted =
                context
                    .ghost_images
                    .upload_texels(&mut context.encoder, destination, fill)?;
            if is_ghosted {
                context.slots.undeclared = u64::MAX;
            }
            Ok(())
        })
    }

    fn read_texture(
        &mut self,
        texture: &Texture,
        region: &Region,
        aspect: Aspect,
        consume: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let image = &Image::of(texture);
        let source = Texels {
            image,
            region,
            aspect,
        };
        encode(self, |encoder| {
            textures::download_texels(encoder, source, consume)
        })
    }

    fn unpack_pixels(&mut self, transfer: PixelTransfer, source: PixelSource) -> Result<bool> {
        self.run_command(|context| context.upload_pixels(transfer, source))
    }

    fn pack_pixels(
        &mut self,
        transfer: PixelTransfer,
        destination: PixelDestination,
    ) -> Result<bool> {
        self.run_command(|context| context.download_pixels(transfer, destination))
    }

    fn copy_buffer_to_texture(
        &mut self,
        buffer: &Buffer,
        layout: &BufferLayout,
        to: &Texture,
        region: &Region,
        aspect: Aspect,
    ) {
        let image = &Image::of(to);
        let texels = Texels {
            image,
            region,
            aspect,
        };
        encode(self, |encoder| {
            textures::copy_with_buffer(encoder, Direction::ToTexture, texels, buffer, layout)
        });
    }

    fn copy_texture_to_buffer(
        &mut self,
        from: &Texture,
        region: &Region,
        aspect: Aspect,
        buffer: &Buffer,
        layout: &BufferLayout,
    ) {
        let image = &Image::of(from);
        let texels = Texels {
            image,
            region,
            aspect,
        };
        encode(self, |encoder| {
            textures::copy_with_buffer(encoder, Direction::ToBuffer, texels, buffer, layout)
        });
    }

    fn copy_texture(
        &mut self,
        source: &Texture,
        region: &Region,
        destination: &Texture,
        level: u32,
        origin: [u32; 3],
    ) {
        let image = &Image::of(source);
        let to = &Image::of(destination);
        run_deferred(self, |context| {
            // A depth format may be stored with stencil in only one of the textures.
            let is_shared =
                |aspect: &Aspect| *aspect != Aspect::Stencil || to.desc.format.has_stencil();
            list_aspects(image.desc.format)
                .filter(is_shared)
                .try_for_each(|aspect| {
                    let source = Texels {
                        image,
                        region,
                        aspect,
                    };
                    textures::copy_texels(&mut context.encoder, source, to, level, origin)
                })
        });
    }

    fn generate_mipmaps(&mut self, view: &TextureView) {
        run_unconditional(self, |context| meta::generate_mip_levels(context, view));
    }

    fn create_query(&mut self, kind: QueryKind) -> Query {
        Queries::create_query(self.encoder.device, kind)
    }

    fn begin_query(&mut self, query: &Query) {
        let result = self.queries.start_query(&mut self.encoder, query);
        self.encoder.record_result(result);
        self.update_discard_emulation();
    }

    fn set_query_counting(&mut self, enabled: bool) {
        self.encoder.end_queries();
        self.queries.paused = !enabled;
    }

    fn set_primitive_counting(&mut self, counted: bool) {
        self.encoder.end_queries();
        self.queries.only_samples = !counted;
    }

    fn end_query(&mut self, query: &Query) {
        run_deferred(self, |context| {
            context.queries.stop_query(&mut context.encoder, query)
        });
        self.update_discard_emulation();
    }

    fn get_query_result(&mut self, query: &Query, wait: bool) -> Result<Option<u64>> {
        self.run_command(|context| {
            context
                .queries
                .read_query(&mut context.encoder, query, wait)
        })
    }

    fn copy_query_result(
        &mut self,
        query: &Query,
        value: QueryValue,
        destination: BufferRange,
    ) -> Result<bool> {
        self.run_command(|context| context.copy_query_value(query, value, destination))
    }

    fn begin_render_condition(&mut self, query: &Query, is_inverted: bool) -> bool {
        self.begin_condition(query, is_inverted)
    }

    fn end_render_condition(&mut self) {
        self.end_condition();
    }

    fn get_render_condition(&mut self, wait: bool) -> Result<Option<bool>> {
        self.run_command(|context| context.read_condition(wait))
    }

    fn get_timestamp(&mut self) -> Result<u64> {
        self.run_command(|context| context.queries.read_clock(&mut context.encoder))
    }

    fn flush(&mut self) {
        encode(self, Encoder::submit_if_not_empty);
    }

    fn flush_if_large(&mut self) {
        self.submit_if_large();
    }

    fn flush_with_fence(&mut self) -> Fence {
        self.flush();
        self.encoder.create_fence()
    }

    fn create_deferred_fence(&mut self) -> Fence {
        encode(self, Encoder::submit_unless_recent);
        self.encoder.create_fence()
    }

    fn wait_semaphore(&mut self, semaphore: &Semaphore, value: u64, textures: &[TextureTransfer]) {
        encode(self, |encoder| {
            encoder.wait_for_semaphore(semaphore, value, textures)
        });
    }

    fn signal_semaphore(
        &mut self,
        semaphore: &Semaphore,
        value: u64,
        textures: &[TextureTransfer],
    ) {
        encode(self, |encoder| {
            encoder.submit_with_signal(semaphore, value, textures)
        });
    }

    fn export_texture(&mut self, texture: &Texture) -> Result<DmaBuf> {
        encode(self, |encoder| encoder.export_image(texture))
    }

    fn export_sync_file(&mut self) -> Result<Option<OwnedFd>> {
        encode(self, Encoder::submit_with_sync_file)
    }

    fn convert_yuv(&mut self, source: &YuvImage, destination: &Texture, chroma_filter: Filter) {
        let image = Image::of(destination);
        if self
            .encoder
            .is_region_unused(&image, &image.get_level_region(0))
        {
            run_unconditional(self, |context| {
                meta::convert_yuv(context, source, &image, chroma_filter)
            });
        }
    }

    fn finish(&mut self) -> Result<()> {
        encode(self, Encoder::wait_for_all_batches)
    }

    fn present(
        &mut self,
        swapchain: &mut Swapchain,
        texture: &Texture,
        mode: PresentMode,
    ) -> Result<()> {
        encode(self, |encoder| {
            swapchain::present::present_texture(encoder, swapchain, texture, mode)
        })
    }
}
