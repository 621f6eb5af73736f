//! Queries. A GL query is the sum of several Vulkan queries, because a Vulkan query cannot span
//! render passes.

mod condition;
mod copy;
mod reduction;

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use vitriol_pipe as pipe;
use vitriol_pipe::{Features, QueryKind, Result, Statistic};

use super::Context;
use crate::command::{CommandDevice, Dirty, Encoder, PassId, RunningQuery};
use reduction::Reduction;

const QUERIES_PER_POOL: u32 = 128;
const STATISTICS: usize = Statistic::ComputeInvocations as usize + 1;

/// The results of one Vulkan query. No query type has more values.
type SegmentValues = [u64; STATISTICS];

/// What one Vulkan query counts. Only one query of each kind may be active, so GL queries share
/// them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Samples,
    Statistics,
    /// Primitives written and primitives needed, for one vertex stream.
    Feedback(u32),
    Generated(u32),
    Time,
}

impl Counter {
    fn list_for_kind(kind: QueryKind, device: &CommandDevice) -> Vec<Self> {
        let features = &device.adapter.features.generated;
        let has_generated = |stream| {
            features.primitives_generated_query == vk::TRUE
                && (stream == 0
                    || features.primitives_generated_query_with_non_zero_streams == vk::TRUE)
        };
        match kind {
            QueryKind::SamplesPassed | QueryKind::AnySamplesPassed => vec![Self::Samples],
            QueryKind::TimeElapsed | QueryKind::Timestamp => Vec::new(),
            QueryKind::PrimitivesGenerated(stream) if has_generated(stream) => {
                vec![Self::Generated(stream)]
            }
            QueryKind::PrimitivesGenerated(0)
                if device
                    .capabilities
                    .features
                    .contains(Features::PIPELINE_STATISTICS) =>
            {
                vec![Self::Statistics]
            }
            QueryKind::PrimitivesGenerated(stream)
            | QueryKind::PrimitivesWritten(stream)
            | QueryKind::FeedbackOverflow(Some(stream)) => {
                vec![Self::Feedback(stream)]
            }
            QueryKind::FeedbackOverflow(None) => (0..device.capabilities.limits.vertex_streams)
                .map(Self::Feedback)
                .collect(),
            QueryKind::Statistic(_) => vec![Self::Statistics],
        }
    }

    fn query_type(self) -> vk::QueryType {
        match self {
            Self::Samples => vk::QueryType::OCCLUSION,
            Self::Statistics => vk::QueryType::PIPELINE_STATISTICS,
            Self::Feedback(_) => vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT,
            Self::Generated(_) => vk::QueryType::PRIMITIVES_GENERATED_EXT,
            Self::Time => vk::QueryType::TIMESTAMP,
        }
    }
}

/// A query pool, each query of which is used once.
struct QueryPool {
    device: &'static CommandDevice,
    raw: vk::QueryPool,
}

impl QueryPool {
    fn new(device: &'static CommandDevice, query_type: vk::QueryType) -> Result<Self> {
        let mut info = vk::QueryPoolCreateInfo::default()
            .query_type(query_type)
            .query_count(QUERIES_PER_POOL);
        if query_type == vk::QueryType::PIPELINE_STATISTICS {
            info.pipeline_statistics =
                vk::QueryPipelineStatisticFlags::from_raw((1 << STATISTICS) - 1);
        }
        // SAFETY: the screen exposes only the query types that the device supports.
        let raw = device.check(unsafe { device.raw.create_query_pool(&info, None) })?;
        // SAFETY: nothing uses the pool yet.
        unsafe { device.raw.reset_query_pool(raw, 0, QUERIES_PER_POOL) };
        Ok(Self { device, raw })
    }
}

impl Drop for QueryPool {
    fn drop(&mut self) {
        // SAFETY: each batch that used the pool held a reference until it had finished.
        unsafe { self.device.raw.destroy_query_pool(self.raw, None) };
    }
}

/// One Vulkan query.
#[derive(Clone)]
struct Segment {
    counter: Counter,
    pool: Arc<QueryPool>,
    index: u32,
    /// The batch that contains the query.
    serial: u64,
    /// The render pass that contains the query.
    pass: Option<PassId>,
}

impl Segment {
    /// Returns the query's values. A query in a dropped batch never gets a result, and counts as
    /// zero.
    fn read_results(&self, may_be_dropped: bool) -> Result<SegmentValues> {
        let device = self.pool.device;
        let mut values = [[0; STATISTICS]];
        let wait = if may_be_dropped {
            vk::QueryResultFlags::empty()
        } else {
            vk::QueryResultFlags::WAIT
        };
        let flags = vk::QueryResultFlags::TYPE_64 | wait;
        // SAFETY: the query's batch has finished, and no query type returns more values than this.
        match unsafe {
            device
                .raw
                .get_query_pool_results(self.pool.raw, self.index, &mut values, flags)
        } {
            Err(vk::Result::NOT_READY) => Ok([0; STATISTICS]),
            result => device.check(result).map(|()| values[0]),
        }
    }
}

#[derive(Clone)]
struct Query {
    kind: QueryKind,
    counters: Vec<Counter>,
    segments: Vec<Segment>,
    /// The batch in which the query ended.
    serial: u64,
}

impl Query {
    /// Returns true if the query would count nothing, or be invalid, with Vulkan's rasterizer discard.
    fn needs_rasterization(&self, device: &CommandDevice) -> bool {
        let features = &device.adapter.features.generated;
        match (self.kind, &self.counters[..]) {
            (_, [Counter::Generated(_)]) => {
                features.primitives_generated_query_with_rasterizer_discard == vk::FALSE
            }
            (QueryKind::PrimitivesGenerated(_), [Counter::Statistics]) => true,
            _ => false,
        }
    }

    /// Submits the query's batch if necessary. Returns `None` if it has not finished and `wait` is false.
    fn read_result(&self, encoder: &mut Encoder, wait: bool) -> Result<Option<u64>> {
        if !wait && self.serial == encoder.batch.serial {
            encoder.submit_batch(None);
        }
        if !wait && !encoder.timeline.is_completed(self.serial) {
            return Ok(None);
        }
        encoder.wait_for_batch(self.serial)?;
        let read_segment =
            |segment: &Segment| segment.read_results(segment.serial <= encoder.timeline.dropped());
        let segments: Vec<_> = self
            .segments
            .iter()
            .map(read_segment)
            .collect::<Result<_>>()?;
        Ok(Some(
            Reduction::new(self, encoder.device, u64::MAX).apply(&segments),
        ))
    }
}

type SharedQuery = Arc<Mutex<Query>>;

fn get_shared_query(handle: &pipe::Query) -> &SharedQuery {
    crate::util::get_driver_object(&*handle.0)
}

#[derive(Default)]
pub struct Queries {
    active: Vec<SharedQuery>,
    /// The segments that were begun last. The encoder knows whether they have ended.
    running: Vec<Segment>,
    /// For each query type, the current pool and the index of its next free query.
    pools: Vec<(vk::QueryType, Arc<QueryPool>, u32)>,
    /// True during the driver's internal draws, which are not counted.
    pub paused: bool,
    pub only_samples: bool,
    condition: Option<condition::RenderCondition>,
    /// The first occlusion query of the last render pass that had one.
    first_of_pass: Option<Segment>,
    predicates: Option<condition::CopiedPredicates>,
}

impl Queries {
    pub fn create_query(device: &CommandDevice, kind: QueryKind) -> pipe::Query {
        let query = Query {
            kind,
            counters: Counter::list_for_kind(kind, device),
            segments: Vec::new(),
            serial: 0,
        };
        pipe::Query(Box::new(Arc::new(Mutex::new(query))))
    }

    fn allocate_segment(&mut self, encoder: &mut Encoder, counter: Counter) -> Result<Segment> {
        let pools = &mut self.pools;
        let query_type = counter.query_type();
        pools.retain(|(.., next)| *next < QUERIES_PER_POOL);
        let position = match pools.iter().position(|pool| pool.0 == query_type) {
            Some(position) => position,
            None => {
                pools.push((
                    query_type,
                    Arc::new(QueryPool::new(encoder.device, query_type)?),
                    0,
                ));
                pools.len() - 1
            }
        };
        let (_, pool, next) = &mut pools[position];
        *next += 1;
        encoder.batch.tracked_resources.push(pool.clone());
        encoder.batch.command_count += 1;
        let segment = Segment {
            counter,
            pool: pool.clone(),
            index: *next - 1,
            serial: encoder.batch.serial,
            pass: encoder.get_render_pass_id(),
        };
        let is_in_same_pass =
            |first: &Segment| first.serial == segment.serial && first.pass == segment.pass;
        if counter == Counter::Samples && !self.first_of_pass.as_ref().is_some_and(is_in_same_pass)
        {
            self.first_of_pass = Some(segment.clone());
        }
        Ok(segment)
    }

    pub fn start_query(&mut self, encoder: &mut Encoder, handle: &pipe::Query) -> Result<()> {
        let shared = get_shared_query(handle);
        let mut query = shared.lock();
        query.segments.clear();
        if query.counters.is_empty() {
            return self.write_timestamp(encoder, &mut query);
        }
        encoder.end_queries();
        // Also removes the queries that were deleted while active, for which this is the last
        // reference.
        self.active
            .retain(|active| Arc::strong_count(active) > 1 && !Arc::ptr_eq(active, shared));
        self.active.push(shared.clone());
        Ok(())
    }

    pub fn stop_query(&mut self, encoder: &mut Encoder, handle: &pipe::Query) -> Result<()> {
        let shared = get_shared_query(handle);
        let mut query = shared.lock();
        if query.kind == QueryKind::Timestamp {
            query.segments.clear();
        }
        if query.counters.is_empty() {
            return self.write_timestamp(encoder, &mut query);
        }
        encoder.end_queries();
        self.active.retain(|active| !Arc::ptr_eq(active, shared));
        // Even if the query counted nothing, its result is not available before those of earlier
        // queries.
        query.serial = encoder.last_serial();
        Ok(())
    }

    fn write_timestamp(&mut self, encoder: &mut Encoder, query: &mut Query) -> Result<()> {
        encoder.flush_all_pending_loads();
        let segment = self.allocate_segment(encoder, Counter::Time)?;
        // SAFETY: the query is unused since its reset, and the batch keeps its pool alive.
        unsafe {
            record!(
                encoder,
                raw.cmd_write_timestamp(
                    vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                    segment.pool.raw,
                    segment.index
                )
            )
        };
        query.segments.push(segment);
        query.serial = encoder.batch.serial;
        Ok(())
    }

    /// Starts a Vulkan query for each counter that an active query needs. Outside a pass, only statistics count.
    pub fn resume_queries(&mut self, encoder: &mut Encoder) -> Result<()> {
        if self.paused || encoder.has_running_queries() {
            return Ok(());
        }
        self.running.clear();
        for index in 0..self.active.len() {
            let shared = self.active[index].clone();
            let query = &mut *shared.lock();
            for &counter in &query.counters {
                let is_counted = counter == Counter::Samples || !self.only_samples;
                if is_counted && (encoder.has_render_pass() || counter == Counter::Statistics) {
                    query
                        .segments
                        .push(self.get_or_begin_segment(encoder, counter)?);
                }
            }
        }
        Ok(())
    }

    fn get_or_begin_segment(&mut self, encoder: &mut Encoder, counter: Counter) -> Result<Segment> {
        if let Some(segment) = self
            .running
            .iter()
            .find(|segment| segment.counter == counter)
        {
            return Ok(segment.clone());
        }
        let segment = self.allocate_segment(encoder, counter)?;
        let query = RunningQuery {
            pool: segment.pool.raw,
            index: segment.index,
            vertex_stream: match counter {
                Counter::Feedback(stream) | Counter::Generated(stream) => Some(stream),
                _ => None,
            },
        };
        let flags = match counter {
            Counter::Samples => vk::QueryControlFlags::PRECISE,
            _ => vk::QueryControlFlags::empty(),
        };
        encoder.begin_query(query, flags);
        self.running.push(segment.clone());
        Ok(segment)
    }

    pub fn read_query(
        &mut self,
        encoder: &mut Encoder,
        handle: &pipe::Query,
        wait: bool,
    ) -> Result<Option<u64>> {
        get_shared_query(handle).lock().read_result(encoder, wait)
    }

    pub fn read_clock(&mut self, encoder: &mut Encoder) -> Result<u64> {
        let query = Self::create_query(encoder.device, QueryKind::Timestamp);
        self.stop_query(encoder, &query)?;
        Ok(self.read_query(encoder, &query, true)?.unwrap_or(0))
    }
}

impl Context {
    /// Must be called when a query has begun or ended.
    pub fn update_discard_emulation(&mut self) {
        let mut active = self.queries.active.iter();
        let is_needed = active.any(|query| query.lock().needs_rasterization(self.encoder.device));
        let dirty = Dirty::RASTERIZER | Dirty::VIEWPORTS;
        self.set_state(|state| &mut state.emulates_discard, &is_needed, dirty);
    }
}
