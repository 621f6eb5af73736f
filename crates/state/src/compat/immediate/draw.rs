//! Draws the primitive runs of immediate mode and display lists.

use vitriol_pipe::{self as pipe, BufferSource, DrawRange, IndexType, Topology};

use crate::atoms::{color_factor, index_buffer, streamed_arrays, update_state};
use crate::context::draw::polygon_list::PolygonList;
use crate::context::draw::positions::PositionArray;
use crate::context::draw::primitive::{IndexLowering, get_primitive_shift, get_topology, mode_bit};
use crate::context::immediate::vertex_store::{PrimitiveRuns, VertexLayout};
use crate::context::{Context, query};
use crate::core::scratch::free_if_oversized;
use crate::core::{Dirty, GlResult};
use crate::draw::unfilled::{PolygonSources, face_order};
use crate::draw::{submit, unfilled, validate};
use crate::objects::Shared;
use crate::objects::vertex_array::COLOR;

impl PrimitiveRuns {
    /// Validates all state except the vertex inputs. Returns false if the draw is to be skipped.
    #[inline(always)]
    pub(in crate::compat) fn validate_draw(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        layout: &VertexLayout,
    ) -> GlResult<bool> {
        color_factor::select_color_source(ctx, layout.sizes[COLOR as usize] != 0);
        ctx.dirty |= Dirty::VERTEX_ARRAYS;
        update_state(ctx, shared, Dirty::DRAW - Dirty::VERTICES)?;
        validate::validate_modes(ctx, self.modes)?;
        Ok(ctx.draw.has_program && query::is_render_condition_met(ctx))
    }

    /// Returns true if the runs must be drawn as a [`PolygonList`].
    #[inline(always)]
    pub(in crate::compat) fn needs_polygon_list(
        &self,
        ctx: &Context,
        flags_vary: impl FnOnce() -> bool,
    ) -> bool {
        unfilled::needs_emulation(ctx, self.modes, flags_vary)
            || face_order::is_applicable(ctx, self.modes)
    }

    /// Appends the runs to `polygons`. `flags` are their edge flags, or empty if all use the current edge flag.
    pub(in crate::compat) fn append_polygons(
        &self,
        ctx: &Context,
        flags: &[bool],
        polygons: &mut PolygonList,
    ) {
        let current = unfilled::get_current_edge_flag(ctx);
        for run in &self.runs {
            let vertex = |index| {
                (
                    run.first + index,
                    *flags.get((run.first + index) as usize).unwrap_or(&current),
                )
            };
            polygons.append(
                run.mode,
                IndexLowering::new(ctx).is_last_vertex_provoking,
                run.count,
                vertex,
            );
        }
    }

    /// Returns the draw for the result of [`Self::append_polygons`].
    pub(in crate::compat) fn get_polygon_draw(&self) -> pipe::Draw {
        pipe::Draw {
            primitive_shift: get_primitive_shift(self.modes),
            ..pipe::Draw::new(Topology::Triangles)
        }
    }

    /// Draws the bound vertices, with line or polygon mode emulation if they need it. `get_flags` returns their edge
    /// flags, or an empty vector if all use the current edge flag.
    #[inline(always)]
    pub(in crate::compat) fn draw_vertices<'a>(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        first_vertex: u32,
        get_flags: impl Fn() -> Vec<bool>,
        get_positions: impl FnOnce() -> PositionArray<'a>,
    ) -> GlResult {
        if self.needs_polygon_list(ctx, || get_flags().contains(&false)) {
            self.draw_polygons(ctx, shared, first_vertex, &get_flags(), get_positions())
        } else if unfilled::is_drawn_on_cpu(ctx, self.modes) {
            self.draw_on_cpu(ctx, shared, first_vertex)
        } else {
            self.draw_on_device(ctx, shared, first_vertex)
        }
    }

    #[inline(never)]
    fn draw_polygons(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        first_vertex: u32,
        flags: &[bool],
        positions: PositionArray,
    ) -> GlResult {
        let mut scratch = ctx.draw.scratch.take().unwrap_or_default();
        let polygons = &mut scratch.polygons;
        polygons.clear();
        self.append_polygons(ctx, flags, polygons);
        if !polygons.indices.is_empty() {
            let first = index_buffer::stream_indices(
                ctx,
                bytemuck::cast_slice(&polygons.indices),
                IndexType::U32,
            )?;
            let range = DrawRange {
                first,
                count: polygons.indices.len() as u32,
                base_vertex: first_vertex as i32,
            };
            let sources = PolygonSources {
                positions: Some(positions),
                bound_edges: None,
            };
            let draw = self.get_polygon_draw();
            unfilled::draw_polygon_list(ctx, shared, &draw, range, polygons, sources)?;
        }
        scratch.free_oversized();
        ctx.draw.scratch = Some(scratch);
        Ok(())
    }

    #[cold]
    fn draw_on_cpu(&self, ctx: &mut Context, shared: &mut Shared, first_vertex: u32) -> GlResult {
        let mut indices = Vec::new();
        let (draw, mut range) = self.lower_to_draw(IndexLowering::new(ctx), &mut indices);
        if range.count == 0 {
            return Ok(());
        }
        if draw.indexed {
            range.first =
                index_buffer::stream_indices(ctx, bytemuck::cast_slice(&indices), IndexType::U32)?;
            range.base_vertex = first_vertex as i32;
        } else {
            range.first += first_vertex;
        }
        unfilled::draw_on_cpu(ctx, shared, &draw, range, &indices, None)
    }

    /// Draws the bound vertices starting at `first_vertex`, with streamed indices if necessary.
    #[inline(always)]
    fn draw_on_device(
        &self,
        ctx: &mut Context,
        shared: &mut Shared,
        first_vertex: u32,
    ) -> GlResult {
        let single_run = if let [run] = self.runs[..] {
            Some((run, IndexLowering::new(ctx), ctx.validated_batch_serial))
        } else {
            None
        };
        if let Some((run, ..)) = single_run
            .filter(|(run, lowering, _)| mode_bit(run.mode) & lowering.get_native_modes() != 0)
        {
            let range = DrawRange {
                first: first_vertex + run.first,
                count: run.count,
                base_vertex: 0,
            };
            return submit::submit_draw(
                ctx,
                shared,
                &pipe::Draw::new(get_topology(run.mode)),
                &[range],
            );
        }
        if single_run.is_none() || single_run != ctx.immediate.emitted.indexed {
            self.stream_indices(ctx)?;
            ctx.immediate.emitted.indexed = single_run;
        }
        let Some((chunk, draw, range)) = ctx.immediate.emitted.indices else {
            return Ok(());
        };
        index_buffer::bind_generated_indices(ctx, BufferSource::Stream(chunk));
        submit::submit_draw(
            ctx,
            shared,
            &draw,
            &[DrawRange {
                base_vertex: first_vertex as i32,
                ..range
            }],
        )
    }

    #[inline(never)]
    fn stream_indices(&self, ctx: &mut Context) -> GlResult {
        let lowering = IndexLowering::new(ctx);
        let sent = &mut ctx.immediate.emitted;
        let (draw, range) = self.lower_to_draw(lowering, &mut sent.scratch);
        sent.indexed = None;
        sent.indices = None;
        if range.count > 0 {
            let (chunk, first) = streamed_arrays::stream_elements(
                &mut *ctx.pipe,
                bytemuck::cast_slice(&sent.scratch),
                4,
            )?;
            sent.indices = Some((chunk, draw, DrawRange { first, ..range }));
            free_if_oversized(&mut sent.scratch);
        }
        Ok(())
    }
}
