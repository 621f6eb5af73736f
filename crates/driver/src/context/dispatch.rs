//! Dispatches, and the one that clamps the counts which indirect commands read from buffers. GL accepts any count, but
//! one above its limit can hang a GPU.

use std::time::Duration;

use ash::vk;
use vitriol_link::ResourceKind;
use vitriol_pipe as pipe;
use vitriol_pipe::{BufferRange, Result, Stage, TextureView, ViewUsage};

use super::Context;
use super::buffers::use_range;
use super::descriptors::record_compute_descriptors;
use super::prepare::describe_conflict;
use crate::command::{BufferAccess, CommandDevice, Encoder};
use crate::memory::BufferSlice;
use crate::pipeline::{self, InternalProgramKey, build_program};
use crate::resource::buffer::Buffer;
use crate::resource::image::View;
use crate::shader::{SamplerKey, VariantKey};
use crate::util::{clone_driver_object, unsupported};

const CLAMP_SHADER: ComputeShader = ComputeShader {
    key: InternalProgramKey::ClampCounts,
    source: include_str!("counts.comp"),
};
/// The bindings of an internal program, in the order of its blocks.
const SLOTS: [(ResourceKind, u32); 3] = [
    (ResourceKind::StorageBuffer, 0),
    (ResourceKind::StorageBuffer, 1),
    (ResourceKind::UniformBuffer, 1),
];

/// An optional shader starts to compile once it could have saved a context this much time.
const TIME_BEFORE_COMPILE: Duration = Duration::from_millis(2);
/// It is used from this time on, so a program that would gain little never waits for the compiler.
const TIME_BEFORE_USE: Duration = Duration::from_millis(10);

/// An internal compute shader. It has one uniform block, up to two storage buffers, and at most one sampler or image.
#[derive(Clone, Copy)]
pub struct ComputeShader {
    pub key: InternalProgramKey,
    pub source: &'static str,
}

impl ComputeShader {
    pub fn get_program(self, device: &'static CommandDevice) -> Result<pipe::Program> {
        device.internal_programs.get_or_try_init(&self.key, || {
            build_program(device, "#version 430", &[(Stage::Compute, self.source)])
        })
    }

    /// Counts a command that this optional shader would speed up by `saved_time`. Returns true if the command should use it.
    pub fn count_use(self, encoder: &mut Encoder, saved_time: Duration) -> Result<bool> {
        let total = encoder.avoidable_times.entry(self.key).or_default();
        let earlier_time = *total;
        let time = earlier_time.saturating_add(saved_time);
        *total = time;
        if earlier_time < TIME_BEFORE_COMPILE && time >= TIME_BEFORE_COMPILE {
            let program = self.get_program(encoder.device)?;
            clone_driver_object::<pipeline::Program>(&program.0).compile_in_background();
        }
        Ok(time >= TIME_BEFORE_USE)
    }
}

/// The number of work groups in each dimension.
#[derive(Clone, Copy)]
pub enum GroupCounts {
    Direct([u32; 3]),
    Indirect(BufferSlice),
}

impl Context {
    /// `counts` must be within the device's limits.
    pub fn record_dispatch(&mut self, counts: GroupCounts) -> Result<()> {
        let predicate = if self.queries.paused {
            None
        } else {
            self.prepare_predicate()?
        };
        let encoder = &mut self.encoder;
        let program = self
            .programs
            .compute_program()
            .ok_or_else(|| unsupported("no compute program is bound"))?;
        let mut key = VariantKey::default();
        if program.program_info.has_variable_group_size {
            key.group_size = self.group_size;
        }
        self.shading
            .add_sampler_keys(&mut key, &program.program_info);
        let layout = program.layout;
        let pipeline = self
            .programs
            .compute_pipeline(&key, &mut encoder.counters.compiles)?;

        if encoder.begin_dispatch() {
            self.handles.mark_all_undeclared();
        }
        self.slots
            .declare_bindings(encoder, layout, u64::MAX)
            .map_err(describe_conflict)?;
        if layout.heap.is_some() {
            self.handles
                .declare_resources(encoder, Stage::Compute)
                .map_err(describe_conflict)?;
        }
        if let GroupCounts::Indirect(slice) = counts {
            encoder
                .declare_buffer(BufferAccess::read(slice))
                .map_err(describe_conflict)?;
        }
        encoder.record_pass_barrier();

        if std::mem::replace(&mut self.emitted.compute_pipeline, pipeline) != pipeline {
            // SAFETY: the batch keeps the pipeline's program alive.
            unsafe {
                record!(
                    encoder,
                    raw.cmd_bind_pipeline(vk::PipelineBindPoint::COMPUTE, pipeline)
                )
            };
        }
        record_compute_descriptors(encoder, &self.slots, layout)?;
        let resumed = self.queries.resume_queries(encoder);
        encoder.begin_conditional_rendering(predicate);
        // SAFETY: the pipeline and the descriptors are bound, and the counts are within the limits.
        unsafe {
            match counts {
                GroupCounts::Direct([x, y, z]) => record!(encoder, raw.cmd_dispatch(x, y, z)),
                GroupCounts::Indirect(slice) => record!(
                    encoder,
                    raw.cmd_dispatch_indirect(slice.buffer, slice.offset)
                ),
            }
        }
        encoder.end_conditional_rendering();
        encoder.end_queries();
        resumed
    }

    /// Returns a copy of the words at `offset`, each clamped to its entry in `limits`. The CPU
    /// clamps them if it can read the buffer.
    pub fn clamp_indirect_counts(
        &mut self,
        buffer: &pipe::Buffer,
        offset: u64,
        limits: &[u32],
    ) -> Result<BufferSlice> {
        let mut words = [0u32; 3];
        let size = size_of_val(limits);
        let is_cpu_readable = Buffer::of(buffer).is_readable();
        if is_cpu_readable {
            Buffer::of(buffer).read_cached(offset, &mut bytemuck::bytes_of_mut(&mut words)[..size]);
        }
        words
            .iter_mut()
            .zip(limits)
            .for_each(|(word, &limit)| *word = limit.min(*word));
        let alignment = u64::from(
            self.encoder
                .device
                .capabilities
                .limits
                .storage_buffer_alignment,
        )
        .max(4);
        let clamped = self
            .encoder
            .upload_bytes(bytemuck::bytes_of(&words), alignment)?;
        if !is_cpu_readable {
            let misalignment = offset % alignment;
            let source = use_range(
                &mut self.encoder,
                BufferRange {
                    buffer,
                    offset: offset - misalignment,
                    size: misalignment + size as u64,
                },
                false,
            );
            let mut parameters = [0, 0, 0, misalignment as u32 / 4];
            parameters[..limits.len()].copy_from_slice(limits);
            self.dispatch_internal_groups(
                CLAMP_SHADER,
                [source, clamped],
                bytemuck::bytes_of(&parameters),
                1,
            )?;
        }
        Ok(clamped)
    }

    /// Runs `group_count` work groups of `shader`, whose blocks are the two `buffers` and `parameters`. Restores the
    /// caller's compute bindings, since a dispatch may follow.
    pub(super) fn dispatch_internal_groups(
        &mut self,
        shader: ComputeShader,
        buffers: [BufferSlice; 2],
        parameters: &[u8],
        group_count: u32,
    ) -> Result<()> {
        self.dispatch_internal(shader, &buffers, parameters, [group_count, 1, 1])
    }

    /// Like [`Context::dispatch_internal_groups`], for a shader that samples or stores to `view`. Invalidates the caller's
    /// bindings.
    pub fn dispatch_with_image(
        &mut self,
        shader: ComputeShader,
        view: &TextureView,
        buffers: &[BufferSlice],
        parameters: &[u8],
        group_counts: [u32; 3],
    ) -> Result<()> {
        let view = View::of(view);
        let tracked = self.encoder.track_view(view)?;
        let (kind, sampler) = match view.desc.usage {
            ViewUsage::Storage => (ResourceKind::Image, vk::Sampler::null()),
            _ => (ResourceKind::Sampler, self.slots.default_sampler.raw),
        };
        self.epoch += 1;
        (self.shading).set_sampler_key(Stage::Compute, 0, SamplerKey::default());
        (self.slots).set_image(Stage::Compute, kind, 0, Some(tracked), sampler);
        // The accesses of earlier dispatches in an open sequence would not be ordered before this one.
        self.encoder.end_pass();
        let result = self.dispatch_internal(shader, buffers, parameters, group_counts);
        (self.slots).set_image(Stage::Compute, kind, 0, None, sampler);
        result
    }

    fn dispatch_internal(
        &mut self,
        shader: ComputeShader,
        buffers: &[BufferSlice],
        parameters: &[u8],
        group_counts: [u32; 3],
    ) -> Result<()> {
        let program = shader.get_program(self.encoder.device)?;
        let saved_program = self.programs.compute;
        let bound = SLOTS.map(|(kind, slot)| self.slots.get_buffer(Stage::Compute, kind, slot));
        self.slots
            .upload_uniforms(&mut self.encoder, Stage::Compute, SLOTS[2].1, &[parameters])?;
        self.bind_compute_buffers(buffers);
        self.bind_any_program(&program);
        let was_paused = std::mem::replace(&mut self.queries.paused, true);
        let result = self.record_dispatch(GroupCounts::Direct(group_counts));
        self.encoder.end_pass();
        self.programs.compute = saved_program;
        self.queries.paused = was_paused;
        self.bind_compute_buffers(&bound);
        result
    }

    fn bind_compute_buffers(&mut self, slices: &[BufferSlice]) {
        for ((kind, slot), &slice) in SLOTS.into_iter().zip(slices) {
            self.slots
                .set_tracked_buffer(Stage::Compute, kind, slot, slice);
        }
    }
}
