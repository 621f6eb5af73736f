//! The encoder, through which a context's components record commands.
//!
//! It owns the open batch, and orders the commands in it. A component declares what a command accesses, and the
//! encoder adds the barriers and layout transitions that follow from that.
//!
//! Draws and dispatches are grouped in passes. A render pass has a prelude, which executes before it and can still
//! grow while draws are added: it takes the pass's one barrier, and the transfers that do not conflict with the pass.
//! The pass is committed when its prelude is closed, which happens at its end, or earlier to let the recording thread
//! start on a long pass.

mod checkpoints;
mod conditional;
mod declare;
mod deferred_writes;
mod depth_prefetch;
mod early_submit;
mod external;
mod pass;
mod pending_loads;
mod scratch;
mod submit;
mod transfer;

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use foldhash::HashMap;
use vitriol_pipe::{Counters, Error, Result};

use super::barrier::Barrier;
use super::batch::Batch;
use super::buffer_tracker::BufferTracker;
use super::image_state::{NO_PASS, PassId};
use super::image_tracker::ImageTracker;
use super::in_flight::InFlightBatches;
use super::{CommandDevice, Dirty};
use crate::device::timeline::Timeline;
use crate::memory::{BufferAllocation, BufferSlice, MemoryHeap, Recyclable, RecycleQueue, Ring};
use crate::pipeline::InternalProgramKey;

pub use checkpoints::Checkpoint;
pub use conditional::Predicate;
pub use declare::{PassConflict, ShaderImage};
pub use pass::{CaptureCounters, RunningQuery};
pub use pending_loads::ClearValues;
pub use submit::FrameSemaphores;
pub use transfer::{Operand, Transfer};

/// A multiple of every texel block's size, and of a cache line.
const STAGING_ALIGNMENT: u64 = 64;
pub const MAX_DEVICE_STAGING_BYTES: usize = 16 << 10;

/// The destination of readback copies. It is queued for reuse only after the wait for its copy.
pub struct ReadbackBuffer(pub BufferAllocation);

impl Recyclable for ReadbackBuffer {
    fn was_idle(&self) -> bool {
        true
    }
}

/// The accesses of one command buffer.
#[derive(Default)]
struct Trackers {
    images: ImageTracker,
    buffers: BufferTracker,
}

type DeferredCommand = Box<dyn FnOnce(&mut Encoder) + Send>;

pub struct Encoder {
    pub device: &'static CommandDevice,
    pub timeline: Arc<Timeline>,
    pub batch: Batch,
    pub dirty: vitriol_pipe::DirtyMask<Dirty>,
    pub counters: Counters,
    pub error: Option<Error>,

    /// Uniforms and streamed vertices.
    pub ring: Ring,
    /// The sources of large copies.
    staging: Ring,
    pub readback: Arc<RecycleQueue<ReadbackBuffer>>,
    depth_prefetch: depth_prefetch::DepthPrefetch,
    checkpoints: checkpoints::Checkpoints,
    scratch: Arc<RecycleQueue<scratch::ScratchBuffer>>,
    /// For each optional internal shader, the estimated time that it saves or could have saved.
    pub avoidable_times: HashMap<InternalProgramKey, Duration>,

    batch_start: Instant,
    /// The size of the attachments that the batch has cleared whole.
    cleared_bytes: u64,
    flush_history: submit::FlushHistory,
    /// The command count at which the batch's size is next checked.
    next_size_check: u32,
    in_flight: Arc<InFlightBatches>,
    external_sync: external::ExternalSync,

    main: Trackers,
    reordered: Trackers,
    pending_loads: pending_loads::PendingLoads,
    pub deferred_writes: deferred_writes::DeferredWrites,
    /// The open render pass, or else the open sequence of dispatches.
    pass_id: PassId,
    pass_count: PassId,
    render_pass: Option<pass::RenderPass>,
    /// The barrier before the open render pass, or before the next dispatch.
    pass_barrier: Barrier,
    running_queries: Vec<RunningQuery>,
    is_conditional: bool,
    capture: Option<CaptureCounters>,
    after_pass: Vec<DeferredCommand>,
}

impl Encoder {
    pub fn new(device: &'static CommandDevice) -> Result<Self> {
        let timeline = Arc::new(Timeline::new(device)?);
        let mut encoder = Self {
            device,
            timeline: timeline.clone(),
            batch: Batch::new(device)?,
            dirty: vitriol_pipe::DirtyMask::all(),
            counters: Counters::default(),
            error: None,
            ring: Ring::new(device, MemoryHeap::Upload)?,
            staging: Ring::new(device, MemoryHeap::Host)?,
            readback: RecycleQueue::new(device),
            depth_prefetch: depth_prefetch::DepthPrefetch::new(device),
            checkpoints: checkpoints::Checkpoints::new(device),
            scratch: RecycleQueue::new(device),
            avoidable_times: HashMap::default(),
            batch_start: Instant::now(),
            cleared_bytes: 0,
            flush_history: Default::default(),
            next_size_check: 0,
            in_flight: InFlightBatches::new(device, timeline),
            external_sync: Default::default(),
            main: Default::default(),
            reordered: Default::default(),
            pending_loads: Default::default(),
            deferred_writes: Default::default(),
            pass_id: NO_PASS,
            pass_count: 0,
            render_pass: None,
            pass_barrier: Barrier::default(),
            running_queries: Vec::new(),
            is_conditional: false,
            capture: None,
            after_pass: Vec::new(),
        };
        encoder.start_batch();
        Ok(encoder)
    }

    /// Stores the error of a command that returns no result, for `take_error`.
    #[inline(always)]
    pub fn record_result(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.set_deferred_error(error);
        }
    }

    #[cold]
    pub fn set_deferred_error(&mut self, error: Error) {
        log::warn!("a command was dropped: {error}");
        self.error.get_or_insert(error);
    }

    /// Copies `bytes` to the upload ring.
    pub fn upload_bytes(&mut self, bytes: &[u8], alignment: u64) -> Result<BufferSlice> {
        let (buffer, offset, destination) =
            self.ring
                .allocate_bytes(bytes.len(), alignment, &self.timeline)?;
        destination.copy_from_slice(bytes);
        Ok(BufferSlice {
            buffer,
            offset,
            size: bytes.len() as u64,
        })
    }

    /// Copies `bytes` to staging memory.
    pub fn stage_bytes(&mut self, bytes: &[u8]) -> Result<BufferSlice> {
        let (buffer, offset, destination) = self.allocate_staging(bytes.len())?;
        destination.copy_from_slice(bytes);
        Ok(BufferSlice {
            buffer,
            offset,
            size: bytes.len() as u64,
        })
    }

    /// Allocates staging memory for the source of a copy. A small copy starts sooner from
    /// device-local memory.
    pub fn allocate_staging(&mut self, size: usize) -> Result<(vk::Buffer, u64, &mut [u8])> {
        let ring = if size <= MAX_DEVICE_STAGING_BYTES {
            &mut self.ring
        } else {
            &mut self.staging
        };
        ring.allocate_bytes(size, STAGING_ALIGNMENT, &self.timeline)
    }
}
