//! Validates a merged stage: required layout qualifiers, output rules and limits.

use vitriol_ir::{
    BuiltIn, Global, Module, Primitive, Spacing, Stage, StageInfo, Stmt, Storage, Winding,
    walk_statements,
};

use crate::Limits;
use crate::declaration::get_external_name;
use crate::error::{Result, check_limit};
use vitriol_ir::layout::{LayoutRule, align_up};

fn is_per_vertex_member(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(built_in, Position | PointSize | ClipDistance | CullDistance)
        || (ClipVertex..=FogFragCoord).contains(&built_in)
}

pub fn uses_per_vertex(module: &Module, storage: Storage) -> bool {
    module
        .globals
        .iter()
        .filter(|global| global.storage == storage)
        .any(|global| {
            global.qualifiers.built_in.is_some_and(is_per_vertex_member)
                || &**get_external_name(global) == "gl_PerVertex"
        })
}

/// Returns the sorted members of `gl_PerVertex`, if `module` redeclares that block.
pub fn get_redeclared_per_vertex_members(
    module: &Module,
    storage: Storage,
) -> Option<Vec<BuiltIn>> {
    let mut members = Vec::new();
    let mut is_block = false;
    for global in module
        .globals
        .iter()
        .filter(|global| global.redeclared && global.storage == storage)
    {
        if &**get_external_name(global) == "gl_PerVertex" {
            members.extend(
                global
                    .ty
                    .without_arrays()
                    .members()
                    .iter()
                    .filter_map(|member| member.qualifiers.built_in),
            );
            is_block = true;
        } else {
            members.extend(
                global
                    .qualifiers
                    .built_in
                    .filter(|built_in| is_per_vertex_member(*built_in)),
            );
            // The other members can also be redeclared outside the block.
            is_block |= matches!(
                global.qualifiers.built_in,
                Some(BuiltIn::Position | BuiltIn::PointSize)
            );
        }
    }
    members.sort();
    is_block.then_some(members)
}

fn find_written_output(module: &Module, built_in: BuiltIn) -> Option<&Global> {
    module
        .find_built_in(built_in, Storage::Output)
        .map(|id| &module.globals[id])
        .filter(|global| global.assigned)
}

/// Returns whether the layout qualifiers are within `limits`. Only SPIR-V can fail here, because
/// the GLSL compiler has already reported a more precise error.
fn has_valid_layout(stage: Stage, info: &StageInfo, limits: &Limits) -> bool {
    let in_range =
        |count: Option<u32>, limit| count.is_none_or(|count| (1..=limit).contains(&count));
    let is_domain = |primitive| matches!(primitive, Primitive::Quads | Primitive::Isolines);
    match stage {
        Stage::TessControl => in_range(info.output_vertices, limits.patch_vertices),
        Stage::TessEvaluation => info
            .input_primitive
            .is_some_and(|primitive| is_domain(primitive) || primitive == Primitive::Triangles),
        Stage::Geometry => {
            !info.input_primitive.is_some_and(is_domain)
                && info.output_vertices <= Some(limits.geometry_vertices)
                && in_range(info.invocations, limits.geometry_invocations)
        }
        Stage::Compute => info.local_size.is_none_or(|size| {
            let mut dimensions =
                size.into_iter()
                    .zip([limits.group_width, limits.group_height, limits.group_depth]);
            dimensions.all(|(dimension, limit)| in_range(Some(dimension), limit))
                && size.into_iter().fold(1, u32::saturating_mul) <= limits.group_invocations
        }),
        Stage::Vertex | Stage::Fragment => true,
    }
}

/// Validates `module`, and sets omitted layout qualifiers to their defaults.
pub fn validate_stage(module: &mut Module, limits: &Limits) -> Result {
    let stage = module.stage;
    let info = &mut module.info;
    let required: &[(bool, &str)] = match stage {
        Stage::TessControl => &[(info.output_vertices.is_some(), "`vertices`")],
        Stage::TessEvaluation => &[(info.input_primitive.is_some(), "primitive mode")],
        Stage::Geometry => &[
            (info.input_primitive.is_some(), "input primitive"),
            (info.output_primitive.is_some(), "output primitive"),
            (info.output_vertices.is_some(), "`max_vertices`"),
        ],
        Stage::Compute => &[(
            info.local_size.is_some() || info.variable_local_size,
            "local size",
        )],
        Stage::Vertex | Stage::Fragment => &[],
    };
    if let Some((_, qualifier_name)) = required.iter().find(|layout| !layout.0) {
        fail!(
            "the {} stage does not declare its {qualifier_name}",
            stage.name()
        );
    }
    ensure!(
        has_valid_layout(stage, info, limits),
        "a layout qualifier of the {} stage is invalid or exceeds its limit",
        stage.name()
    );
    match stage {
        Stage::TessEvaluation => {
            info.spacing.get_or_insert(Spacing::Equal);
            info.winding.get_or_insert(Winding::CounterClockwise);
        }
        Stage::Geometry => {
            info.invocations.get_or_insert(1);
            check_streams(module, limits)?;
        }
        Stage::Fragment => check_color_outputs(module)?,
        Stage::Compute => check_shared_memory(module, limits)?,
        Stage::Vertex | Stage::TessControl => {}
    }
    check_clipping(module, limits)
}

fn check_streams(module: &Module, limits: &Limits) -> Result {
    let mut max_stream = 0;
    for function in module.functions.iter() {
        walk_statements(&function.body, &mut |stmt| {
            if let Stmt::EmitVertex { stream } | Stmt::EndPrimitive { stream } = stmt {
                max_stream = max_stream.max(*stream);
            }
        });
    }
    ensure!(
        max_stream < limits.vertex_streams.max(1),
        "vertex stream {max_stream} must be less than GL_MAX_VERTEX_STREAMS ({})",
        limits.vertex_streams.max(1)
    );
    let outputs_points = module.info.output_primitive == Some(Primitive::Points);
    ensure!(
        max_stream == 0 || outputs_points,
        "emitting to vertex stream {max_stream} requires the `points` output primitive"
    );
    Ok(())
}

fn check_color_outputs(module: &Module) -> Result {
    use BuiltIn::*;
    let writes = |built_ins: [BuiltIn; 2]| {
        built_ins
            .into_iter()
            .any(|built_in| find_written_output(module, built_in).is_some())
    };
    let is_user_output =
        |global: &Global| global.storage == Storage::Output && global.qualifiers.built_in.is_none();
    let output_kinds = [
        writes([FragColor, SecondaryFragColor]),
        writes([FragData, SecondaryFragData]),
        module
            .globals
            .iter()
            .any(|global| is_user_output(global) && global.assigned),
    ];
    let count = output_kinds
        .into_iter()
        .filter(|is_written| *is_written)
        .count();
    ensure!(
        count <= 1,
        "the fragment stage writes more than one of `gl_FragColor`, `gl_FragData` and user-defined outputs"
    );
    Ok(())
}

fn check_shared_memory(module: &Module, limits: &Limits) -> Result {
    let shared = module
        .globals
        .iter()
        .filter(|global| global.storage == Storage::Shared && global.used);
    let size = shared.fold(0, |size, global| {
        let variable = LayoutRule::Std430.lay_out(&global.ty, false, None);
        align_up(size, variable.alignment).saturating_add(variable.size)
    });
    check_limit(
        limits.shared_memory_size,
        size,
        format_args!("bytes of shared variables"),
    )
}

fn check_clipping(module: &Module, limits: &Limits) -> Result {
    let stage = module.stage.name();
    let distances = [BuiltIn::ClipDistance, BuiltIn::CullDistance]
        .map(|built_in| find_written_output(module, built_in));
    let count = |global: &&Global| {
        global
            .ty
            .length()
            .unwrap_or(global.max_index.map_or(0, |index| index + 1))
    };
    let total: u32 = distances.iter().flatten().map(count).sum();
    let has_conflict = find_written_output(module, BuiltIn::ClipVertex).is_some()
        && distances.iter().any(Option::is_some);
    ensure!(
        !has_conflict,
        "the {stage} stage writes both `gl_ClipVertex` and clip or cull distances"
    );
    check_limit(
        limits.clip_and_cull_distances,
        total,
        format_args!("clip and cull distances in the {stage} stage"),
    )
}

/// Checks the total output components of one geometry invocation. Call it after unused outputs are
/// removed.
pub fn check_output_size(module: &Module, limits: &Limits) -> Result {
    let Some(vertices) = module
        .info
        .output_vertices
        .filter(|_| module.stage == Stage::Geometry)
    else {
        return Ok(());
    };
    let outputs = module
        .globals
        .iter()
        .filter(|global| global.storage == Storage::Output && global.qualifiers.built_in.is_none());
    let components = outputs.fold(0, |sum, global| {
        crate::leaf::count_words(&global.ty).saturating_add(sum)
    });
    let quantity = format_args!("output components in one geometry invocation");
    check_limit(
        limits.geometry_total_components,
        components.saturating_mul(vertices),
        quantity,
    )
}
