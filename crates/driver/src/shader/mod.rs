//! IR passes that emulate the GL state which Vulkan does not have.

mod binding;
mod emulated;
mod filter_lookup;
mod indexing;
mod initialize_outputs;
mod key;
mod lower_1d_images;
mod lower_advanced_blend;
mod lower_border_color;
mod lower_clip_distances;
mod lower_cube_seams;
mod lower_doubles;
mod lower_emitted_outputs;
mod lower_fetch;
mod lower_fragment_inputs;
mod lower_fragment_outputs;
mod lower_framebuffer_parameters;
mod lower_indexed_blocks;
mod lower_linear_filter;
mod lower_logic_op;
mod lower_output_stores;
mod lower_sampler_state;
mod lower_smooth_lines;
mod lower_to_limits;
mod lower_vertex;
mod pass_through;
mod sampler_key;
#[cfg(test)]
mod snapshot_tests;
mod varyings;

use vitriol_ir::{
    Builder, BuiltIn, Dimension, Expr, Global, GlobalId, Memory, Module, Storage, Type, pass,
};
use vitriol_link::Executable;
use vitriol_pipe::Stage;

pub use binding::*;
pub use emulated::{PUSH_CONSTANT_BYTES, PushConstant, PushConstants, Tables};
pub use indexing::*;
pub use key::*;
pub use lower_logic_op::{add_attachment_reads, get_logic_op_scalar};
pub use lower_to_limits::{ShaderLimits, lower as lower_to_limits};
pub use sampler_key::*;

pub struct Lowered {
    pub module: Module,
    /// The resources that the passes added. The program's own keep their ids.
    pub resources: Vec<(GlobalId, Binding)>,
}

/// Returns `stage` of `executable`, lowered for `key`.
pub fn lower_stage(executable: &Executable, stage: Stage, key: &VariantKey) -> Option<Lowered> {
    let mut module = match executable.stage(stage) {
        Some(code) => code.module.clone(),
        None if stage == Stage::TessControl => pass_through::create_control_stage(
            &executable.stage(Stage::TessEvaluation)?.module,
            key.patch_vertices.into(),
        ),
        None => return None,
    };
    initialize_outputs::lower(&mut module, &executable.fragment_outputs);
    let locations = varyings::AddedLocations::new(executable, key.flags);
    lower_sampler_state::lower(&mut module, key);
    if stage == Stage::TessControl {
        lower_output_stores::lower(&mut module);
    }
    lower_views(&mut module);
    if stage == Stage::Compute {
        set_group_size(&mut module, key);
    }
    if stage == Stage::Geometry {
        lower_emitted_outputs::lower(&mut module);
    }
    if stage == Stage::Vertex {
        lower_vertex::lower_draw_parameters(&mut module);
    }
    if executable
        .last_vertex_stage()
        .is_some_and(|code| code.module.stage == stage)
    {
        lower_vertex::lower_outputs(&mut module, key, locations);
    }
    if stage == Stage::Fragment {
        if key.flags.contains(KeyFlags::FLIPPED) {
            lower_framebuffer_parameters::flip_operations(&mut module);
        }
        lower_fragment_inputs::lower(&mut module, key);
        if key.flags.contains(KeyFlags::SAMPLE_LOCATIONS) {
            lower_framebuffer_parameters::lower_sample_interpolation(&mut module);
        }
        lower_fetch::lower(&mut module, key);
        if key.flags.contains(KeyFlags::FRAGMENT_CLIPPING) {
            lower_clip_distances::lower_inputs(&mut module, locations.clip_distances);
        }
        let line_coverage = key
            .flags
            .contains(KeyFlags::SMOOTH_LINES)
            .then(|| lower_smooth_lines::declare_coverage(&mut module, locations.line_position));
        lower_fragment_outputs::lower(&mut module, key, line_coverage);
        make_interlocked_memory_coherent(&mut module);
    }
    let mut resources = emulated::list_driver_resources(&module);
    if key.flags.contains(KeyFlags::INDEXED) {
        resources.extend(lower_indexed_blocks::lower(&mut module, executable));
    }
    Some(Lowered { module, resources })
}

/// Each view is a separate draw, which renders to the layer with the view's index.
fn lower_views(module: &mut Module) {
    if let Some(input) = module.find_built_in(BuiltIn::ViewId, Storage::Input) {
        pass::replace_global(module, input, |b| PushConstant::View.read(b));
    }
    if module.info.view_count.is_some_and(|views| views > 1) {
        pass::append_to_main(module, |b| {
            let layer = b.built_in(BuiltIn::Layer, Storage::Output, "gl_Layer", Type::INT);
            b.store(
                layer,
                b.convert(PushConstant::View.read(b), vitriol_ir::Scalar::Int),
            );
        });
    }
}

/// An interlock orders only the accesses to `coherent` variables, and existing shaders omit that
/// qualifier.
fn make_interlocked_memory_coherent(module: &mut Module) {
    if module.info.interlock.is_none() {
        return;
    }
    for global in module.globals.iter_mut() {
        let is_image = matches!(global.ty.without_arrays(), Type::Image(image) if image.dimension != Dimension::Attachment);
        if is_image || global.storage == Storage::Buffer {
            global.qualifiers.memory |= Memory::COHERENT;
        }
    }
}

/// Vulkan requires the local size at compile time.
fn set_group_size(module: &mut Module, key: &VariantKey) {
    let size = *module
        .info
        .local_size
        .get_or_insert(key.group_size.map(|side| side.max(1).into()));
    if let Some(input) = module.find_built_in(BuiltIn::LocalGroupSize, Storage::Input) {
        pass::replace_global(module, input, |b| {
            b.construct_vector(&size.map(|side| b.uint(side)))
        });
    }
}

/// Redirects reads of a built-in input to a copy that `adjust` modifies. Later passes still see the
/// original input.
fn adjust_input(module: &mut Module, built_in: BuiltIn, adjust: impl FnOnce(&Builder, Expr)) {
    let Some(input) = module.find_built_in(built_in, Storage::Input) else {
        return;
    };
    let ty = module.globals[input].ty.clone();
    let copy = module.globals.push(Global::new("", ty, Storage::Private));
    pass::replace_global(module, input, |b| b.global(copy));
    pass::prepend_to_main(module, |b| {
        b.store(b.global(copy), b.global(input));
        adjust(b, b.global(copy));
    });
}

fn find_output(b: &Builder, built_in: BuiltIn) -> Option<Expr> {
    let global = b.module().find_built_in(built_in, Storage::Output)?;
    Some(b.global(global))
}

fn frag_coord(b: &Builder) -> Expr {
    b.built_in(
        BuiltIn::FragCoord,
        Storage::Input,
        "gl_FragCoord",
        Type::VEC4,
    )
}

fn point_coord(b: &Builder) -> Expr {
    b.built_in(
        BuiltIn::PointCoord,
        Storage::Input,
        "gl_PointCoord",
        Type::VEC2,
    )
}

fn sample_id(b: &Builder) -> Expr {
    b.built_in(BuiltIn::SampleId, Storage::Input, "gl_SampleID", Type::INT)
}

/// Returns the pixel's integer coordinates, for any position of `gl_FragCoord` within the pixel.
fn get_pixel_coord(b: &Builder) -> Expr {
    b.convert(b.truncate(frag_coord(b), 2), vitriol_ir::Scalar::Int)
}
