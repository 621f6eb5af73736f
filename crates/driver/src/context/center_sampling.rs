//! Draws to a multisampled framebuffer with `GL_MULTISAMPLE` disabled.
//!
//! GL then decides coverage at the pixel center, and covers every sample or none. Vulkan has no such mode, and with
//! `VK_EXT_sample_locations` depth values are undefined after the locations change. So the draw is recorded once for
//! each sample, with the other samples masked and the viewport moved to put the pixel center on that sample.

use super::Context;
use super::emulation::LineRasterization;
use crate::command::Dirty;

impl Context {
    /// Calls `record_draw` once for each sample if the draw needs center sampling, and otherwise once.
    pub(super) fn record_for_each_sample(&mut self, record_draw: impl Fn(&mut Self)) {
        if !self.state.is_center_sampled()
            || self.state.rasterizer.discard
            || self.draws_center_sampled_lines()
        {
            return record_draw(self);
        }
        self.record_for_sample(0, &record_draw);
        // Only the first sample's draw is captured, and counted by queries other than occlusion queries.
        let feedback = self.feedback.replace_targets(&mut self.encoder, None);
        self.encoder.end_queries();
        let only_samples = std::mem::replace(&mut self.queries.only_samples, true);
        for sample in 1..self.state.framebuffer.samples {
            self.record_for_sample(sample, &record_draw);
        }
        self.encoder.end_queries();
        self.queries.only_samples = only_samples;
        self.feedback.replace_targets(&mut self.encoder, feedback);
        self.isolate_sample(None);
    }

    fn record_for_sample(&mut self, sample: u32, record_draw: &impl Fn(&mut Self)) {
        self.isolate_sample(Some(sample));
        if self.record_dirty_state() && self.record_bindings() {
            record_draw(self);
        }
    }

    fn isolate_sample(&mut self, sample: Option<u32>) {
        self.state.isolated_sample = sample;
        self.encoder.dirty |= Dirty::VIEWPORTS | Dirty::MULTISAMPLE;
    }

    /// Vulkan's Bresenham and smooth lines already cover all the samples of a pixel.
    fn draws_center_sampled_lines(&self) -> bool {
        self.state.draws_lines()
            && LineRasterization::new(self.encoder.device, &self.state)
                .mode
                .is_some()
    }
}
