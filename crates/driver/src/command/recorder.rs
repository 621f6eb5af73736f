//! Executes streams into one batch's command buffers, and submits those.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;
use vitriol_pipe::{Error, Result, Stage};

use super::image_acquire::{EarlierStates, acquire_images};
use super::image_tracker::TrackedImage;
use super::stream::{DataArena, DrawCommand};
use super::{IndirectDraws, Stream};
use crate::device::MergeMode;
use crate::device::timeline::Timeline;
use crate::memory::{BufferAllocation, MemoryHeap};
use crate::pipeline::{PipelineDevice, ShaderObjects};
use crate::util::convert;

/// The minimum number of draws to merge. An indirect draw costs the GPU as much time as this many
/// direct draws cost the CPU.
const MIN_MERGED_DRAW_COUNT: usize = 8;
/// The capacity for the merged draw commands of one batch. Further draws are recorded individually.
const MERGED_DRAW_BUFFER_BYTES: u64 = 512 << 10;

/// The parameters for submitting a batch.
pub struct Submission {
    /// Executes before the main command buffer.
    pub reordered: Stream,
    pub reordered_images: Vec<TrackedImage>,
    pub main_images: Vec<TrackedImage>,
    pub timeline: Arc<Timeline>,
    pub serial: u64,
    pub waits: SmallVec<[SemaphoreOperation; 1]>,
    pub signals: SmallVec<[SemaphoreOperation; 1]>,
}

/// A wait for a semaphore, or a signal of one.
#[derive(Clone, Copy)]
pub struct SemaphoreOperation {
    pub semaphore: vk::Semaphore,
    /// A binary semaphore ignores it.
    pub value: u64,
    pub stages: vk::PipelineStageFlags2,
}

impl SemaphoreOperation {
    pub fn new(semaphore: vk::Semaphore, value: u64) -> Self {
        Self {
            semaphore,
            value,
            stages: vk::PipelineStageFlags2::ALL_COMMANDS,
        }
    }

    fn to_vulkan(self) -> vk::SemaphoreSubmitInfo<'static> {
        vk::SemaphoreSubmitInfo::default()
            .semaphore(self.semaphore)
            .value(self.value)
            .stage_mask(self.stages)
    }
}

/// The state that persists from one stream of a batch to the next.
#[derive(Default)]
struct RecordingState {
    /// The result of beginning the main command buffer. `None` until it is begun.
    begin_result: Option<Result<()>>,
    /// The main command buffer has commands, so those that must precede them need another one.
    has_commands: bool,
    objects: Option<ShaderObjects>,
    /// The shaders could not be compiled, so draws are dropped.
    has_shader_error: bool,
    /// The first error for which draws were dropped.
    shader_error: Option<Error>,
    merged_bytes: usize,
}

pub struct Recorder {
    device: &'static PipelineDevice,
    pool: vk::CommandPool,
    init_commands: vk::CommandBuffer,
    main: vk::CommandBuffer,
    merged: Option<BufferAllocation>,
    /// These keep the images of the submitted batch alive.
    images: [Vec<TrackedImage>; 2],
    earlier_states: EarlierStates,
    recording: RecordingState,
}

/// The argument of each command in a stream: the command buffer to record into, and the stream's
/// data.
pub struct CommandExecutor<'a> {
    pub device: &'static PipelineDevice,
    pub commands: vk::CommandBuffer,
    pub data: DataArena<'a>,
    pub(super) indexed: bool,
    preludes: &'a Stream,
    /// The offset in words of the next prelude.
    prelude_offset: usize,
    pub(super) is_prelude_complete: bool,
    recorder: &'a mut Recorder,
}

impl Recorder {
    pub fn new(device: &'static PipelineDevice) -> Result<Self> {
        let info =
            vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
        // SAFETY: the device has this queue family.
        let pool = device.check(unsafe { device.raw.create_command_pool(&info, None) })?;
        let mut recorder = Self {
            device,
            pool,
            init_commands: vk::CommandBuffer::null(),
            main: vk::CommandBuffer::null(),
            merged: None,
            images: Default::default(),
            earlier_states: EarlierStates::default(),
            recording: RecordingState::default(),
        };
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(2);
        // SAFETY: the pool is alive.
        let buffers = device.check(unsafe { device.raw.allocate_command_buffers(&info) })?;
        recorder.init_commands = buffers[0];
        recorder.main = buffers[1];
        Ok(recorder)
    }

    fn begin_command_buffer(&self, commands: vk::CommandBuffer) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer's pool was reset, and only this recorder uses it.
        self.device
            .check(unsafe { self.device.raw.begin_command_buffer(commands, &info) })
    }

    fn execute(&mut self, stream: &Stream, preludes: &Stream, commands: vk::CommandBuffer) {
        let mut executor = CommandExecutor {
            device: self.device,
            commands,
            data: stream.data(),
            indexed: false,
            preludes,
            prelude_offset: 0,
            is_prelude_complete: false,
            recorder: self,
        };
        stream.execute(0, &mut executor);
    }

    /// Starts a new batch, unless one is started. The recorder's previous batch must have finished.
    fn begin_main(&mut self) -> Result<()> {
        if let Some(result) = &self.recording.begin_result {
            return result.clone();
        }
        // SAFETY: the GPU has finished with the pool's buffers.
        let reset = unsafe {
            self.device
                .raw
                .reset_command_pool(self.pool, Default::default())
        };
        let result = (self.device.check(reset)).and_then(|()| self.begin_command_buffer(self.main));
        self.recording.begin_result.insert(result).clone()
    }

    /// Starts a batch that has no stream yet. After a failure, the first stream tries again.
    pub(super) fn begin_early(&mut self) {
        if !self.device.is_lost() && self.begin_main().is_err() {
            self.recording.begin_result = None;
        }
    }

    /// Appends `stream` to the batch.
    pub(super) fn record_stream(&mut self, stream: &Stream, preludes: &Stream) {
        if self.begin_main().is_ok() {
            self.recording.has_commands = true;
            self.execute(stream, preludes, self.main);
        }
    }

    /// Submits the batch, which ends with `stream`, and takes its images. If memory runs out, only this batch is dropped.
    pub(super) fn submit_batch(
        &mut self,
        queue: vk::Queue,
        is_idle: bool,
        submission: &mut Submission,
        stream: &Stream,
        preludes: &Stream,
    ) {
        self.images = [
            std::mem::take(&mut submission.reordered_images),
            std::mem::take(&mut submission.main_images),
        ];
        let init_commands = self
            .begin_main()
            .and_then(|()| self.record_init_commands(is_idle, &submission.reordered));
        let buffers = init_commands.and_then(|init_commands| {
            self.execute(stream, preludes, self.main);
            let buffers = init_commands.into_iter().chain([self.main]);
            buffers
                .map(|commands| self.end_command_buffer(commands))
                .collect::<Result<SmallVec<[_; 2]>>>()
        });
        let shader_error = std::mem::take(&mut self.recording).shader_error;
        let timeline = &submission.timeline;
        match buffers.and_then(|buffers| self.submit_to_queue(queue, submission, &buffers)) {
            Ok(()) => {
                if let Some(error) = shader_error {
                    timeline.record_failure(error);
                }
            }
            Err(Error::OutOfMemory) => {
                log::warn!("a batch was dropped: out of memory");
                std::mem::take(&mut self.earlier_states).restore();
                timeline.mark_dropped(submission.serial);
                // Other users may wait for the batch's semaphores, so those are still signaled.
                if self.submit_to_queue(queue, submission, &[]).is_err() {
                    timeline.skip_batch(submission.serial);
                }
            }
            Err(error) => self
                .device
                .mark_lost(&format!("cannot submit a batch: {error}")),
        }
    }

    /// Releases the resources of a finished batch.
    pub fn release_resources(&mut self) {
        self.images = Default::default();
        self.earlier_states = EarlierStates::default();
    }

    /// Records the commands that precede the main ones, and returns their command buffer unless it is the main one.
    ///
    /// An initial barrier orders the batch after all earlier work. It costs a GPU microseconds, so it is omitted if
    /// `is_idle` is true and no other commands precede the main ones.
    fn record_init_commands(
        &mut self,
        is_idle: bool,
        reordered: &Stream,
    ) -> Result<Option<vk::CommandBuffer>> {
        let mut acquisitions = [Stream::default(), Stream::default()];
        let [before_reordered, before_main] = &mut acquisitions;
        let [reordered_images, main_images] = &self.images;
        let earlier_states = &mut self.earlier_states;
        if !reordered.is_empty() {
            acquire_images(before_reordered, reordered_images, true, earlier_states);
        }
        let follows_work = !is_idle || !reordered.is_empty();
        acquire_images(before_main, main_images, follows_work, earlier_states);
        if before_main.is_empty() {
            return Ok(None);
        }
        let separate = self.recording.has_commands.then_some(self.init_commands);
        if let Some(commands) = separate {
            self.begin_command_buffer(commands)?;
        }
        for stream in [&*before_reordered, reordered, &*before_main] {
            self.execute(stream, &Stream::default(), separate.unwrap_or(self.main));
        }
        Ok(separate)
    }

    fn end_command_buffer(
        &self,
        commands: vk::CommandBuffer,
    ) -> Result<vk::CommandBufferSubmitInfo<'static>> {
        // SAFETY: the buffer is begun.
        let result = unsafe { self.device.raw.end_command_buffer(commands) };
        self.device.check(result)?;
        Ok(vk::CommandBufferSubmitInfo::default().command_buffer(commands))
    }

    fn submit_to_queue(
        &self,
        queue: vk::Queue,
        submission: &Submission,
        buffers: &[vk::CommandBufferSubmitInfo],
    ) -> Result<()> {
        let device = self.device;
        let completion = SemaphoreOperation::new(submission.timeline.semaphore, submission.serial);
        let waits: SmallVec<[_; 1]> = submission
            .waits
            .iter()
            .map(|wait| wait.to_vulkan())
            .collect();
        let signals = submission.signals.iter().chain([&completion]);
        let signals: SmallVec<[_; 2]> = signals.map(|signal| signal.to_vulkan()).collect();
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&waits)
            .command_buffer_infos(buffers)
            .signal_semaphore_infos(&signals);
        // SAFETY: the command buffers are ended, and the caller has exclusive access to the queue.
        let submit =
            || device.check(unsafe { device.raw.queue_submit2(queue, &[info], vk::Fence::null()) });
        match submit() {
            // A failed submission changes no state, and earlier batches release their memory as
            // they finish.
            Err(Error::OutOfMemory) => {
                // SAFETY: as above.
                let _ = unsafe { device.raw.queue_wait_idle(queue) };
                submit()?
            }
            result => result?,
        }
        device.on_queue_submit();
        Ok(())
    }

    /// Copies `draws` to the indirect buffer. Returns `None` if they cannot be merged.
    fn merge_draws(&mut self, draws: &[DrawCommand], indexed: bool) -> Option<IndirectDraws> {
        let adapter = self.device.adapter;
        let count = draws.len() as u32;
        if adapter.tuning.merging == MergeMode::Never
            || count > adapter.properties.core.limits.max_draw_indirect_count
            || adapter.features.core.draw_indirect_first_instance == vk::FALSE
        {
            return None;
        }
        if self.merged.is_none() {
            self.merged =
                BufferAllocation::new(self.device, MemoryHeap::Upload, MERGED_DRAW_BUFFER_BYTES)
                    .ok();
        }
        let allocation = self.merged.as_mut()?;
        let start = self.recording.merged_bytes;
        let bytes = bytemuck::cast_slice(draws);
        allocation.bytes_mut()[..MERGED_DRAW_BUFFER_BYTES as usize]
            .get_mut(start..start + bytes.len())?
            .copy_from_slice(bytes);
        self.recording.merged_bytes = (start + bytes.len()).next_multiple_of(64);
        let stride = size_of::<DrawCommand>() as u32;
        Some(IndirectDraws {
            buffer: allocation.raw,
            offset: start as u64,
            count,
            stride,
            indexed,
        })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // SAFETY: the context waits for its batches before it drops them.
        unsafe { self.device.raw.destroy_command_pool(self.pool, None) };
    }
}

impl CommandExecutor<'_> {
    /// Executes the next prelude, which ends by beginning its render pass.
    pub(super) fn execute_prelude(&mut self) {
        let preludes = self.preludes;
        let data = std::mem::replace(&mut self.data, preludes.data());
        self.prelude_offset = preludes.execute(self.prelude_offset, self);
        self.is_prelude_complete = false;
        self.data = data;
    }

    pub(super) fn end_prelude(&mut self) {
        self.is_prelude_complete = true;
    }

    #[inline]
    pub fn can_draw(&self) -> bool {
        !self.recorder.recording.has_shader_error
    }

    /// Records consecutive draws, as one multi-draw or indirect draw if there are at least
    /// `MIN_MERGED_DRAW_COUNT`.
    #[inline]
    pub(super) fn record_draws(&mut self, draws: &[DrawCommand]) {
        if !self.can_draw() {
            return;
        }
        if draws.len() >= MIN_MERGED_DRAW_COUNT {
            if self.device.adapter.tuning.prefers_multi_draw && self.try_record_multi_draw(draws) {
                return;
            }
            if let Some(merged) = self.recorder.merge_draws(draws, self.indexed) {
                return self.record_indirect_draws(merged);
            }
        }
        for &[count, instances, first, fourth, fifth] in draws {
            // SAFETY: the earlier commands set all the state that a draw needs.
            unsafe {
                if self.indexed {
                    self.device.raw.cmd_draw_indexed(
                        self.commands,
                        count,
                        instances,
                        first,
                        fourth as i32,
                        fifth,
                    )
                } else {
                    self.device
                        .raw
                        .cmd_draw(self.commands, count, instances, first, fourth)
                }
            }
        }
    }

    pub(super) fn record_indirect_draws(
        &self,
        IndirectDraws {
            buffer,
            offset,
            count,
            stride,
            indexed,
        }: IndirectDraws,
    ) {
        // SAFETY: as for `record_draws`, and the batch keeps the buffer alive.
        unsafe {
            match indexed {
                _ if !self.can_draw() => {}
                true => self.device.raw.cmd_draw_indexed_indirect(
                    self.commands,
                    buffer,
                    offset,
                    count,
                    stride,
                ),
                false => {
                    self.device
                        .raw
                        .cmd_draw_indirect(self.commands, buffer, offset, count, stride)
                }
            }
        }
    }

    /// Binds a graphics pipeline, which replaces any bound shader objects.
    pub fn bind_pipeline(&mut self, pipeline: vk::Pipeline) {
        let recording = &mut self.recorder.recording;
        recording.objects = None;
        recording.has_shader_error = false;
        // SAFETY: the batch keeps the pipeline's program alive.
        unsafe {
            self.device.raw.cmd_bind_pipeline(
                self.commands,
                vk::PipelineBindPoint::GRAPHICS,
                pipeline,
            )
        };
    }

    /// Binds the stages that differ from the bound ones. If `objects` is an error, draws are
    /// dropped until the next successful bind.
    pub fn bind_shaders(&mut self, objects: Result<&ShaderObjects>) {
        let recording = &mut self.recorder.recording;
        recording.has_shader_error = objects.is_err();
        let objects = match objects {
            Ok(objects) => *objects,
            Err(error) => {
                log::warn!("draws were dropped: {error}");
                recording.shader_error.get_or_insert(error);
                return;
            }
        };
        let last = recording.objects.replace(objects);
        let mut stages = [vk::ShaderStageFlags::empty(); 5];
        let mut changed = objects;
        let mut count = 0;
        for (index, object) in objects.into_iter().enumerate() {
            if last.is_none_or(|last| last[index] != object) {
                stages[count] = convert::stage(Stage::ALL[index]);
                changed[count] = object;
                count += 1;
            }
        }
        if count > 0 {
            // SAFETY: the batch keeps the objects alive.
            unsafe {
                self.device.dynamic.cmd_bind_shaders(
                    self.commands,
                    &stages[..count],
                    &changed[..count],
                )
            };
        }
    }
}
