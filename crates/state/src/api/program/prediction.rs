//! Predicts from the current state which fixed-function stage a new program will be drawn with.

use std::sync::Arc;

use vitriol_ir::Stage;

use crate::atoms::fixed_program;
use crate::context::Context;
use crate::context::fixed_function::stages::RequiredOutputs;
use crate::core::{Feature, Handle};
use crate::objects::Shared;
use crate::objects::program::executable::ProgramExecutable;
use crate::objects::program::open_stages::{self, StageGenerator};

/// Starts compiling `handle` with the fixed-function stage that it lacks. Without fixed function, a program that has no
/// fragment stage is complete.
pub(crate) fn prewarm_with_fixed_function(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<ProgramExecutable>,
) {
    let executable = Arc::clone(&shared.program.linked[handle].executable);
    let has_vertex = executable.stage(Stage::Vertex).is_some();
    let generator: Option<StageGenerator> = match executable.stage(Stage::Fragment) {
        None if has_vertex && !ctx.has(Feature::COMPAT) => None,
        None if has_vertex => {
            let key = fixed_program::build_fragment_key(ctx, shared, false);
            Some(Box::new(move || key.to_module()))
        }
        Some(fragment) if fragment.open_inputs && ctx.has(Feature::COMPAT) => {
            let outputs = RequiredOutputs::from_fragment_module(&fragment.module);
            let key = fixed_program::build_vertex_key(ctx, outputs);
            Some(Box::new(move || key.to_module()))
        }
        _ => return,
    };
    let key = open_stages::collect_stages(&shared.program, &[handle]);
    open_stages::prewarm_combination(&mut shared.program, key, generator);
}

/// Starts compiling the new assembly program `handle` with another that fits it, or else with fixed function.
pub(crate) fn prewarm_assembly_program(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<ProgramExecutable>,
) {
    let objects = &mut shared.program;
    let executable = objects.linked[handle].executable.clone();
    let is_vertex = executable.stage(Stage::Vertex).is_some();
    let cache = ctx.screen.create_combination_cache(executable);
    objects.open_stages.insert(handle, cache);
    let is_paired = open_stages::pair_with_recent(objects, handle);
    // An application that has fragment programs is likely to load one for this vertex program next.
    let expects_fragment_program =
        is_vertex && open_stages::has_recent_stage(objects, Stage::Fragment);
    if !is_paired && !expects_fragment_program {
        prewarm_with_fixed_function(ctx, shared, handle);
    }
}
