//! Query objects and performance monitors.

use vitriol_pipe::{self as pipe, QueryKind};

use crate::core::GlResult;
use crate::core::gl::GLenum;

pub struct Query {
    pub(crate) target: GLenum,
    /// The driver's query, created on first use. The result of a query that was never used is zero.
    pub(crate) pipe_query: Option<(QueryKind, pipe::Query)>,
    pub(crate) result: Option<u64>,
    pub(crate) active: bool,
}

impl Query {
    pub(crate) fn new(target: GLenum) -> Self {
        Self {
            target,
            pipe_query: None,
            result: Some(0),
            active: false,
        }
    }

    /// Discards the previous result, and returns a driver query of `kind`.
    pub(crate) fn reset_result(
        &mut self,
        pipe: &mut dyn pipe::Context,
        kind: QueryKind,
    ) -> &pipe::Query {
        self.result = None;
        self.pipe_query.take_if(|(old, _)| *old != kind);
        &self
            .pipe_query
            .get_or_insert_with(|| (kind, pipe.create_query(kind)))
            .1
    }

    /// Returns the driver's query, if its result has not been read.
    pub(crate) fn get_pending_query(&self) -> Option<&pipe::Query> {
        let (_, query) = self.pipe_query.as_ref()?;
        self.result.is_none().then_some(query)
    }

    pub(crate) fn get_result(
        &mut self,
        pipe: &mut dyn pipe::Context,
        wait: bool,
    ) -> GlResult<Option<u64>> {
        if let (None, Some((_, pipe_query))) = (self.result, &self.pipe_query) {
            self.result = pipe.get_query_result(pipe_query, wait)?;
        }
        Ok(self.result)
    }
}

/// The counter names. A counter's id is its index.
pub const COUNTERS: [&str; vitriol_pipe::Counters::COUNT] = vitriol_pipe::Counters::NAMES;

pub(crate) type CounterValues = [u64; COUNTERS.len()];

#[derive(Default)]
pub struct Monitor {
    pub(crate) selected: [bool; COUNTERS.len()],
    /// The counter values at `glBeginPerfMonitorAMD`, while the monitor is active.
    pub(crate) start: Option<CounterValues>,
    pub(crate) result: Option<CounterValues>,
}
