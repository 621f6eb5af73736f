//! Draws whose ranges the command passes, and the choice between the fast path and the slow path.

use vitriol_pipe::{self as pipe, DrawRange, IndexType};

use crate::atoms::index_buffer::try_bind_index_buffer;
use crate::atoms::update_state;
use crate::context::draw::get_max_index;
use crate::context::draw::primitive::{get_topology, mode_bit};
use crate::context::{Context, Mode, query};
use crate::core::gl::{self, GLenum, GLint, GLsizei, GLuint};
use crate::core::{DataPointer, Dirty, GlResult};
use crate::draw::cached_indices::try_draw_cached;
use crate::draw::capture::selection;
use crate::draw::submit::submit_draw;
use crate::draw::validate::validate_mode_enum;
use crate::draw::{slow_path, unfilled};
use crate::objects::{Shared, vertex_array};

/// The parameters common to all draws of one command.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DrawInfo {
    pub mode: GLenum,
    pub index_type: Option<IndexType>,
    pub instance_count: u32,
    pub first_instance: u32,
}

/// The vertex or index range of one draw.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SubDraw {
    /// The first vertex, or the offset or address of the first index.
    pub start: DataPointer,
    pub count: u32,
    pub base_vertex: i32,
}

/// `instancecount` and `baseinstance`, or `None` for a non-instanced command.
pub type Instances = Option<(GLsizei, GLuint)>;

impl DrawInfo {
    #[inline(always)]
    pub(crate) fn new(
        ctx: &Context,
        mode: GLenum,
        type_: Option<GLenum>,
        instances: Instances,
    ) -> GlResult<Self> {
        validate_mode_enum(ctx, mode)?;
        let index_type = match type_ {
            None => None,
            Some(gl::UNSIGNED_BYTE) => Some(IndexType::U8),
            Some(gl::UNSIGNED_SHORT) => Some(IndexType::U16),
            Some(gl::UNSIGNED_INT) => Some(IndexType::U32),
            Some(type_) => fail!(INVALID_ENUM, "invalid type {}", gl::EnumName(type_)),
        };
        let is_instanced_in_list = instances.is_some() && ctx.mode.contains(Mode::COMPILING);
        ensure!(
            !is_instanced_in_list,
            INVALID_OPERATION,
            "instanced draws cannot be compiled into a display list"
        );
        let (instancecount, first_instance) = instances.unwrap_or((1, 0));
        ensure_non_negative!(instancecount);
        Ok(Self {
            mode,
            index_type,
            instance_count: instancecount as u32,
            first_instance,
        })
    }

    #[inline]
    pub(crate) fn to_pipe(self, indexed: bool, restart: bool) -> pipe::Draw {
        let Self {
            instance_count: instances,
            first_instance,
            ..
        } = self;
        pipe::Draw {
            indexed,
            primitive_restart: restart,
            instance_count: instances,
            first_instance,
            ..pipe::Draw::new(get_topology(self.mode))
        }
    }

    #[inline]
    pub(crate) fn needs_polygon_mode_emulation(self, ctx: &Context) -> bool {
        unfilled::needs_emulation(ctx, mode_bit(self.mode), || {
            ctx.vertex.bound_array().get_array_attribute_mask() >> vertex_array::EDGE_FLAG & 1 != 0
        })
    }

    /// Returns the `pipe` draw and binds the index buffer, or returns `None` if the draw needs the
    /// slow path. The state must be validated.
    #[inline(always)]
    pub(crate) fn prepare_fast_path(
        self,
        ctx: &mut Context,
        shared: &Shared,
    ) -> GlResult<Option<pipe::Draw>> {
        if ctx.draw.fast_path_modes & mode_bit(self.mode) == 0
            || ctx.draw.streams_arrays
            || self.needs_polygon_mode_emulation(ctx)
        {
            return Ok(None);
        }
        let Some(index_type) = self.index_type else {
            return Ok(Some(self.to_pipe(false, false)));
        };
        let restart = ctx.draw.restart.get_restart_index(index_type);
        if restart.is_some_and(|index| {
            index != get_max_index(index_type)
                || ctx.draw.restarting_modes & mode_bit(self.mode) == 0
        }) {
            return Ok(None);
        }
        let Some(buffer) = ctx.vertex.bound_array().elements else {
            return Ok(None);
        };
        let is_bound = ctx
            .draw
            .bound_indices
            .is_some_and(|bound| bound.buffer == buffer && bound.index_type == index_type);
        let is_usable = if is_bound {
            true
        } else {
            try_bind_index_buffer(ctx, shared, buffer, index_type)?
        };
        Ok(is_usable.then(|| self.to_pipe(true, restart.is_some())))
    }
}

impl SubDraw {
    #[inline]
    pub(crate) fn from_arrays(first: GLint, count: GLsizei) -> GlResult<Self> {
        ensure_non_negative!(first, count);
        Ok(Self {
            start: DataPointer::from_offset(first as usize),
            count: count as u32,
            base_vertex: 0,
        })
    }

    #[inline]
    pub(crate) fn from_elements(
        count: GLsizei,
        start: DataPointer,
        base_vertex: GLint,
    ) -> GlResult<Self> {
        ensure_non_negative!(count);
        Ok(Self {
            start,
            count: count as u32,
            base_vertex,
        })
    }

    /// Returns the range for the fast path, clamped to the bound index buffer, or `None` if the
    /// index offset is misaligned.
    #[inline(always)]
    pub(crate) fn to_pipe(self, ctx: &Context, indexed: bool) -> Option<DrawRange> {
        let Self {
            start,
            count,
            base_vertex,
        } = self;
        let start = start.offset();
        let Some(bound) = ctx.draw.bound_indices.filter(|_| indexed) else {
            return Some(DrawRange {
                first: start as u32,
                count,
                base_vertex,
            });
        };
        let first = (start >> bound.index_type as u32).min(bound.count as usize) as u32;
        let aligned = start as u32 & (bound.index_type.size() - 1) == 0;
        aligned.then(|| DrawRange {
            first,
            count: count.min(bound.count - first),
            base_vertex,
        })
    }
}

/// Validates the state, and executes `parts` on the fast path if they all qualify.
#[inline]
pub(crate) fn draw_multiple(
    ctx: &mut Context,
    shared: &mut Shared,
    request: DrawInfo,
    parts: &[SubDraw],
) -> GlResult {
    if ctx.mode.contains(Mode::SELECTING) {
        let is_selected = selection::try_select_arrays(ctx, shared, request, parts)?;
        if is_selected {
            return Ok(());
        }
    }
    update_state(ctx, shared, Dirty::DRAW)?;
    if !query::is_render_condition_met(ctx) {
        return Ok(());
    }
    let Some(draw) = request.prepare_fast_path(ctx, shared)? else {
        if let [part] = *parts {
            let is_drawn = try_draw_cached(ctx, shared, request, part)?;
            if is_drawn {
                return Ok(());
            }
        }
        return slow_path::draw_slow_path(ctx, shared, request, parts, 0);
    };
    let mut ranges = std::mem::take(&mut ctx.draw.ranges);
    ranges.clear();
    ranges.extend(
        parts
            .iter()
            .map_while(|part| part.to_pipe(ctx, draw.indexed)),
    );
    let result = match ranges.len() == parts.len() {
        true if draw.instance_count == 0 || ranges.iter().all(|range| range.count == 0) => Ok(()),
        true => submit_draw(ctx, shared, &draw, &ranges),
        false => slow_path::draw_slow_path(ctx, shared, request, parts, 0),
    };
    ctx.draw.ranges = ranges;
    result
}
