//! Combines separately linked stages: separable programs, and fixed-function stages with GLSL
//! stages.

use std::sync::Arc;

use vitriol_ir::Stage;

use crate::error::Result;
use crate::varying::{Linkage, connect_stages};
use crate::{Executable, Stages};

/// Takes each stage from the executable at its index in `sources`, and connects the interfaces that
/// are still open. An input without a matching output reads zeros. Resource slots and the layout of
/// uniform buffer 0 are unchanged.
pub fn combine_stages(sources: [Option<&Executable>; Stage::COUNT]) -> Result<Executable> {
    let mut combined = Executable {
        varying_locations: u32::MAX,
        ..Executable::default()
    };
    for stage in Stages::GRAPHICS.iter() {
        let Some(source) = sources[stage as usize].filter(|source| source.stage(stage).is_some())
        else {
            continue;
        };
        combined.stages[stage as usize] = source.stages[stage as usize].clone();
        combined.varying_locations = combined.varying_locations.min(source.varying_locations);
        if stage == Stage::Vertex {
            combined.vertex_inputs = source.vertex_inputs.clone();
        }
        if stage == Stage::Fragment {
            combined.fragment_outputs = source.fragment_outputs.clone();
        } else {
            combined.feedback_strides = source.feedback_strides;
            combined.feedback_streams = source.feedback_streams;
        }
    }

    let mut stages: Vec<_> = combined.stages.iter_mut().flatten().collect();
    for index in (0..stages.len()).rev() {
        let Some((producer, later)) = stages[index..].split_first_mut() else {
            continue;
        };
        let consumer = later.first_mut();
        if producer.open_outputs
            || consumer
                .as_ref()
                .is_some_and(|consumer| consumer.open_inputs)
        {
            let producer = Arc::make_mut(producer);
            let mut consumer = consumer.map(|consumer| Arc::make_mut(consumer));
            connect_stages(
                &mut producer.module,
                consumer.as_mut().map(|code| &mut code.module),
                combined.varying_locations,
                &[],
                Linkage::SeparatePrograms,
            )?;
            producer.open_outputs = false;
            consumer
                .into_iter()
                .for_each(|consumer| consumer.open_inputs = false);
        }
    }
    Ok(combined)
}
