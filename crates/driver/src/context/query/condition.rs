//! Conditional rendering on the GPU.
//!
//! The first conditional command of each batch writes the query's result to a predicate in the upload ring. That
//! happens before the open render pass, unless the query counted in that pass or needs a reduction.

use std::sync::Arc;

use ash::vk;
use vitriol_pipe as pipe;
use vitriol_pipe::Result;

use super::copy::{allocate_scratch, copy_segments};
use super::{Counter, QUERIES_PER_POOL, Queries, Query, Segment, get_shared_query};
use crate::command::{Dirty, Encoder, Operand, Predicate};
use crate::context::Context;
use crate::memory::BufferSlice;

const PREDICATE_BYTES: u64 = size_of::<u32>() as u64;

pub struct RenderCondition {
    /// A copy, because the application may delete the query or begin it again.
    query: Query,
    is_inverted: bool,
    is_suspended: bool,
    predicate: Option<Predicate>,
    /// The batch that `predicate` is valid in.
    predicate_serial: u64,
}

/// The results of consecutive occlusion queries, as 32-bit predicates.
pub struct CopiedPredicates {
    first: Segment,
    slice: BufferSlice,
}

impl CopiedPredicates {
    fn find_predicate(&self, segment: &Segment) -> Option<BufferSlice> {
        let offset = u64::from(segment.index.checked_sub(self.first.index)?) * PREDICATE_BYTES;
        let is_copied = segment.serial == self.first.serial
            && Arc::ptr_eq(&segment.pool, &self.first.pool)
            && offset < self.slice.size;
        is_copied.then_some(BufferSlice {
            offset: self.slice.offset + offset,
            size: PREDICATE_BYTES,
            ..self.slice
        })
    }
}

impl Queries {
    /// Returns the predicate for an occlusion query of the open batch. The queries after it are probably the next
    /// conditions, so one command copies all that have ended.
    fn copy_predicates(&mut self, encoder: &mut Encoder, segment: &Segment) -> Result<BufferSlice> {
        let copied = self.predicates.as_ref();
        if let Some(predicate) = copied.and_then(|copied| copied.find_predicate(segment)) {
            return Ok(predicate);
        }
        if segment.pass == encoder.get_render_pass_id() {
            encoder.end_pass();
        }
        let is_same_pool = |pool| Arc::ptr_eq(pool, &segment.pool);
        let end = match &self.first_of_pass {
            Some(first)
                if first.pass == encoder.get_render_pass_id() && is_same_pool(&first.pool) =>
            {
                first.index
            }
            _ => (self.pools.iter())
                .find(|(_, pool, _)| is_same_pool(pool))
                .map_or(QUERIES_PER_POOL, |(.., next)| *next),
        };
        let count = end - segment.index;
        let slice = allocate_scratch(encoder, count as usize * PREDICATE_BYTES as usize)?;
        let stream = encoder
            .begin_transfer(Operand::Untracked, Operand::Untracked)
            .stream;
        // SAFETY: the queries ended before the transfer, and the batch keeps their pool and the destination alive.
        unsafe {
            record!(in stream, raw.cmd_copy_query_pool_results(
                segment.pool.raw,
                segment.index,
                count,
                slice.buffer,
                slice.offset,
                PREDICATE_BYTES,
                vk::QueryResultFlags::WAIT
            ))
        };
        encoder.add_predicate_dependency();
        let first = segment.clone();
        self.predicates = Some(CopiedPredicates { first, slice });
        Ok(BufferSlice {
            size: PREDICATE_BYTES,
            ..slice
        })
    }
}

impl Context {
    /// Returns false and changes nothing if the query has finished, or if the device cannot evaluate conditions.
    pub fn begin_condition(&mut self, handle: &pipe::Query, is_inverted: bool) -> bool {
        let query = get_shared_query(handle).lock();
        let features = &self.encoder.device.adapter.features.conditional;
        if features.conditional_rendering == vk::FALSE
            || self.encoder.timeline.is_completed(query.serial)
        {
            return false;
        }
        self.queries.condition = Some(RenderCondition {
            query: query.clone(),
            is_inverted,
            is_suspended: false,
            predicate: None,
            predicate_serial: 0,
        });
        self.encoder.dirty |= Dirty::QUERIES;
        true
    }

    pub fn end_condition(&mut self) {
        self.queries.condition = None;
        self.encoder.end_conditional_rendering();
    }

    /// Returns whether conditional commands are executed, or `None` if that is unknown and `wait` is false.
    pub fn read_condition(&mut self, wait: bool) -> Result<Option<bool>> {
        let Some(condition) = &self.queries.condition else {
            return Ok(Some(true));
        };
        let result = condition.query.read_result(&mut self.encoder, wait)?;
        Ok(result.map(|result| (result != 0) != condition.is_inverted))
    }

    /// Calls `command`, whose draws and clears are executed whatever the condition is.
    pub fn run_unconditionally<T>(&mut self, command: impl FnOnce(&mut Self) -> T) -> T {
        self.set_condition_suspended(true);
        let result = command(self);
        self.set_condition_suspended(false);
        result
    }

    fn set_condition_suspended(&mut self, is_suspended: bool) {
        if let Some(condition) = &mut self.queries.condition {
            condition.is_suspended = is_suspended;
            self.encoder.end_conditional_rendering();
            self.encoder.dirty |= Dirty::QUERIES;
        }
    }

    /// Returns the predicate of the next command, if that is conditional. This may end the pass.
    #[inline]
    pub fn prepare_predicate(&mut self) -> Result<Option<Predicate>> {
        match &self.queries.condition {
            Some(condition) if !condition.is_suspended => {
                if condition.predicate_serial == self.encoder.batch.serial {
                    return Ok(condition.predicate);
                }
                self.update_predicate()
            }
            _ => Ok(None),
        }
    }

    #[inline(never)]
    fn update_predicate(&mut self) -> Result<Option<Predicate>> {
        let Some(mut condition) = self.queries.condition.take() else {
            return Ok(None);
        };
        let predicate = self
            .write_predicate(&condition.query)
            .map(|slice| Predicate {
                slice,
                is_inverted: condition.is_inverted,
            });
        if let Ok(predicate) = predicate {
            condition.predicate = Some(predicate);
            condition.predicate_serial = self.encoder.batch.serial;
        }
        self.queries.condition = Some(condition);
        predicate.map(Some)
    }

    fn write_predicate(&mut self, query: &Query) -> Result<BufferSlice> {
        let slice = match &query.segments[..] {
            [] => return allocate_scratch(&mut self.encoder, size_of::<u32>()),
            [segment] if segment.counter == Counter::Samples => {
                if segment.serial == self.encoder.batch.serial {
                    return self.queries.copy_predicates(&mut self.encoder, segment);
                }
                let encoder = &mut self.encoder;
                let slice = allocate_scratch(encoder, size_of::<u32>())?;
                let flags = vk::QueryResultFlags::empty();
                copy_segments(encoder, &query.segments, slice, Operand::Untracked, flags);
                slice
            }
            _ => self.reduce_on_device(query, 1)?,
        };
        self.encoder.add_predicate_dependency();
        Ok(slice)
    }
}
