//! Draws.

use vitriol_pipe::*;

use super::Context;
use super::buffers::use_range;
use super::indirect::record_indirect_draw;
use super::shading::push_draw_parameters;

impl Context {
    #[inline(always)]
    pub fn draw_ranges(&mut self, draw: &Draw, ranges: &[DrawRange]) {
        let pending_bindings = self.slots.undeclared
            | self.slots.dirty_bindings
            | self.vertices.undeclared
            | self.vertices.overwritten
            | u64::from(self.vertices.dirty);
        // This path calls no function before its last step, so it needs no stack frame.
        if let [range] = ranges
            && pending_bindings == 0
            && self.is_state_recorded(draw)
            && !self.needs_draw_loop
            && self.encoder.batch.main.has_room_for_draw(draw.indexed)
        {
            self.record_draw(draw, range);
            self.encoder.batch.command_count += 1;
            self.encoder.counters.draws += 1;
            self.end_draw(draw);
        } else {
            self.draw_after_changes(draw, ranges);
        }
    }

    #[inline(always)]
    fn is_state_recorded(&self, draw: &Draw) -> bool {
        self.encoder.dirty.is_empty()
            && draw.topology == self.state.assembly.topology
            && draw.primitive_restart == self.state.assembly.primitive_restart
            && self.state.allows_indexing != self.state.has_divisors
    }

    #[inline(always)]
    pub fn end_draw(&mut self, draw: &Draw) {
        if !draw.keeps_batch_open {
            self.submit_if_large();
        }
    }

    #[inline(never)]
    fn draw_after_changes(&mut self, draw: &Draw, ranges: &[DrawRange]) {
        self.encoder.counters.draws += ranges.len() as u64;
        self.record_changes_and_draws(draw, ranges);
        self.end_draw(draw);
    }

    #[inline(always)]
    fn record_changes_and_draws(&mut self, draw: &Draw, ranges: &[DrawRange]) {
        if !self.is_state_recorded(draw) && !self.prepare_draw(draw, !self.state.has_divisors) {
            return;
        }
        if !self.record_bindings() || !self.bind_snapshots(draw, Some(ranges)) {
            return;
        }
        self.encoder.batch.command_count += ranges.len() as u32;
        match ranges {
            _ if self.needs_draw_loop => self.draw_in_loop(draw, ranges),
            [only] => self.record_draw(draw, only),
            _ => ranges
                .iter()
                .for_each(|range| self.record_draw(draw, range)),
        }
    }

    /// Lets the draw see the buffer writes that the pass has deferred. Returns false if the draw must be skipped.
    #[inline(always)]
    fn bind_snapshots(&mut self, draw: &Draw, ranges: Option<&[DrawRange]>) -> bool {
        self.vertices.overwritten == 0 || self.bind_snapshots_or_end_pass(draw, ranges)
    }

    #[inline(never)]
    fn bind_snapshots_or_end_pass(&mut self, draw: &Draw, ranges: Option<&[DrawRange]>) -> bool {
        if self
            .vertices
            .bind_snapshots(&mut self.encoder, &self.state, draw, ranges)
            .is_ok()
        {
            return true;
        }
        self.encoder.end_pass();
        self.record_dirty_state() && self.record_bindings()
    }

    #[inline(never)]
    fn draw_in_loop(&mut self, draw: &Draw, ranges: &[DrawRange]) {
        self.record_for_each_sample(|context| {
            for view in 0..context.state.program_info.views.into() {
                for (draw_id, range) in (draw.first_draw_id..).zip(ranges) {
                    context.push_draw_parameters(draw_id, view, draw);
                    context.record_draw(draw, range);
                }
            }
        });
    }

    fn push_draw_parameters(&mut self, draw_id: u32, view: u32, draw: &Draw) {
        if self.state.program_info.reads_draw_parameters
            && let Some(layout) = self.descriptors.layout
        {
            push_draw_parameters(&mut self.encoder, layout, draw_id, view, draw);
        }
    }

    #[inline(always)]
    fn record_draw(&mut self, draw: &Draw, range: &DrawRange) {
        let first_instance = if self.slots.block_arrays.is_indexed() {
            self.slots.block_arrays.get_first_instance()
        } else {
            draw.first_instance
        };
        let command = if draw.indexed {
            let first = range.first.min(self.vertices.index_count);
            let count = range.count.min(self.vertices.index_count - first);
            [
                count,
                draw.instance_count,
                first,
                range.base_vertex as u32,
                first_instance,
            ]
        } else {
            [
                range.count,
                draw.instance_count,
                range.first,
                first_instance,
                0,
            ]
        };
        self.encoder.batch.main.push_draw(command, draw.indexed);
    }

    pub fn draw_from_buffer(&mut self, draw: &Draw, indirect: &Indirect) -> Result<()> {
        let (range, count) = match *indirect {
            Indirect::Commands {
                buffer,
                offset,
                count,
                max_count,
                ..
            } => {
                let count = count
                    .map(|(buffer, offset)| {
                        self.clamp_indirect_counts(buffer, offset, &[max_count])
                    })
                    .transpose()?;
                (BufferRange::from_offset(buffer, offset), count)
            }
            Indirect::Feedback {
                counters, target, ..
            } => (
                BufferRange::from_offset(counters, u64::from(target) * 4),
                None,
            ),
        };
        let commands = use_range(&mut self.encoder, range, false);
        self.vertices.set_indirect_buffers([Some(commands), count]);
        if self.prepare_draw(draw, false)
            && self.record_bindings()
            && self.bind_snapshots(draw, None)
        {
            self.record_for_each_sample(|context| {
                for view in 0..context.state.program_info.views.into() {
                    context.push_draw_parameters(draw.first_draw_id, view, draw);
                    record_indirect_draw(&mut context.encoder, draw, indirect, commands, count);
                }
            });
        }
        self.vertices.set_indirect_buffers([None; 2]);
        Ok(())
    }
}
