//! Binds a variant's shader objects, or its pipeline for the current state.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use vitriol_pipe::*;

use super::GraphicsState;
use super::dynamic_state::EmittedState;
use crate::command::Encoder;
use crate::device::ShaderPath;
use crate::pipeline::{PipelineKey, Variant, VariantPointer};
use crate::resource::image::View;
use crate::util::convert;

/// Returns the topology that represents the class of `topology` in a pipeline key.
pub fn get_topology_class(topology: Topology) -> Topology {
    match topology {
        Topology::Points | Topology::Patches => topology,
        Topology::Lines
        | Topology::LineStrip
        | Topology::LinesAdjacency
        | Topology::LineStripAdjacency => Topology::Lines,
        _ => Topology::Triangles,
    }
}

/// Returns true if the recording thread waits for shader compiles instead of this thread. That would stall any other
/// context.
fn defers_compiles(encoder: &Encoder) -> bool {
    let device = encoder.device;
    device.queue.is_threaded() && device.contexts.load(Ordering::Relaxed) == 1
}

/// Shaders cannot change while transform feedback is active.
fn end_pass_if_capturing(encoder: &mut Encoder) {
    if encoder.is_capturing() {
        encoder.end_pass();
    }
}

impl EmittedState {
    pub fn record_shaders(
        &mut self,
        encoder: &mut Encoder,
        state: &GraphicsState,
        variant: &Arc<Variant>,
    ) -> Result<()> {
        if variant.layout.path == ShaderPath::Objects {
            if !variant.is_compiled() && !defers_compiles(encoder) {
                variant.wait_for_shader_objects()?;
            }
            let pointer = VariantPointer::new(variant);
            if self.variant.replace(pointer) != Some(pointer) {
                end_pass_if_capturing(encoder);
                encoder.batch.main.push(move |executor| {
                    // SAFETY: the batch keeps the program alive, and that keeps its variants.
                    let variant = unsafe { pointer.as_ref() };
                    executor.bind_shaders(variant.wait_for_shader_objects());
                });
            }
            return Ok(());
        }
        let format = |view: &TextureView| View::of(view).desc.format;
        let key = PipelineKey {
            reads_attachments: variant.layout.reads_attachments,
            topology: get_topology_class(state.assembly.topology),
            colors: state
                .color_attachments()
                .iter()
                .map(|view| {
                    view.as_ref()
                        .map(format)
                        .map(convert::format)
                        .unwrap_or_default()
                })
                .collect(),
            depth_stencil: state.framebuffer.depth_stencil.as_ref().map(format),
            state: if encoder.device.path == ShaderPath::Pipelines {
                self.extended.clone()
            } else {
                Default::default()
            },
        };
        // An optimized pipeline is not worth the end of a capturing pass.
        let preferred = encoder.is_capturing().then_some(self.pipeline);
        let pipeline =
            variant.get_graphics_pipeline(&key, preferred, &mut encoder.counters.compiles)?;
        if std::mem::replace(&mut self.pipeline, pipeline) != pipeline {
            end_pass_if_capturing(encoder);
            encoder
                .batch
                .main
                .push(move |executor| executor.bind_pipeline(pipeline));
        }
        Ok(())
    }
}
