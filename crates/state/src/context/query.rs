//! Active queries and the conditional rendering state.

use vitriol_pipe as pipe;

use crate::context::Context;
use crate::context::query_target::SLOT_COUNT;
use crate::core::{GlResult, Handle, Table};
use crate::objects::query::{Monitor, Query};

/// The state of active conditional rendering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Condition {
    Met,
    NotMet,
    /// The GPU evaluates the condition. `wait` is false in the `GL_QUERY_NO_WAIT` modes.
    Pending {
        wait: bool,
    },
}

impl Condition {
    pub(crate) fn from_result(is_met: bool) -> Self {
        if is_met { Self::Met } else { Self::NotMet }
    }
}

pub struct QueryState {
    pub table: Table<Query>,
    pub(crate) monitors: Table<Monitor>,
    pub(crate) active: [Option<Handle<Query>>; SLOT_COUNT],
    pub(crate) condition: Option<Condition>,
}

impl Default for QueryState {
    fn default() -> Self {
        Self {
            table: Table::default(),
            monitors: Table::default(),
            active: [None; _],
            condition: None,
        }
    }
}

impl QueryState {
    pub fn is_any_active(&self) -> bool {
        self.active.iter().any(Option::is_some)
    }

    /// Returns whether a command that the GPU cannot skip is executed. This may wait for the query.
    pub(crate) fn evaluate_condition(&self, pipe: &mut dyn pipe::Context) -> GlResult<bool> {
        Ok(match self.condition {
            Some(Condition::Pending { wait }) => pipe.get_render_condition(wait)?.unwrap_or(true),
            condition => condition != Some(Condition::NotMet),
        })
    }
}

pub(crate) fn release_context(ctx: &mut Context) {
    (0..SLOT_COUNT).for_each(|slot| end_active_query(ctx, slot));
}

pub(crate) fn end_active_query(ctx: &mut Context, slot: usize) {
    let Some(handle) = ctx.query.active[slot].take() else {
        return;
    };
    let query = &mut ctx.query.table[handle];
    query.active = false;
    if let Some((_, pipe_query)) = &query.pipe_query {
        ctx.pipe.end_query(pipe_query);
    }
}

/// Whether draws, clears and dispatches are passed to the driver, which may still skip them.
#[inline]
pub(crate) fn is_render_condition_met(ctx: &Context) -> bool {
    ctx.query.condition != Some(Condition::NotMet)
}
