//! Validates variables against the rules that a GLSL compiler guarantees by construction and that Vulkan relies on.

use super::Result;
use foldhash::HashSet;
use vitriol_ir::layout::{LayoutRule, align_up, compute_block_layout};
use vitriol_ir::*;

pub(super) fn check_variables(module: &Module) -> Result<()> {
    let mut built_ins = HashSet::default();
    for global in module.globals.iter() {
        let Global {
            qualifiers,
            ty,
            storage,
            ..
        } = global;
        let is_interface = matches!(global.storage, Storage::Input | Storage::Output);
        let may_be_initialized = matches!(
            global.storage,
            Storage::Private | Storage::Output | Storage::Uniform
        );
        ensure!(
            global.initializer.is_none() || may_be_initialized && !ty.is_block(),
            "a {storage:?} variable of type `{ty}` cannot have an initializer"
        );
        if let Some(built_in) = qualifiers.built_in {
            ensure!(
                is_interface,
                "the built-in {built_in:?} has {storage:?} storage, expected Input or Output"
            );
        }
        let is_shared = global.storage == Storage::Shared && global.used;
        ensure!(
            !is_shared || module.stage == Stage::Compute,
            "a {} shader cannot use Workgroup storage",
            module.stage.name()
        );
        match global.storage {
            Storage::Input | Storage::Output => {
                check_interface(global, module.stage, &mut built_ins)?
            }
            Storage::Uniform | Storage::Buffer => check_resource(global)?,
            _ => ensure!(
                is_value_type(ty) && !ty.is_block(),
                "a variable cannot have type `{ty}`"
            ),
        }
    }
    for function in module.functions.iter() {
        let result = &function.result;
        ensure!(
            *result == Type::Void || is_value_type(result),
            "a function cannot return `{result}`"
        );
        let parameters: HashSet<_> = function
            .parameters
            .iter()
            .map(|parameter| parameter.local)
            .collect();
        for (id, Local { ty, .. }) in function.locals.iter_with_handles() {
            let is_allowed = is_value_type(ty)
                || parameters.contains(&id) && is_sized(ty) && ty.contains_opaque();
            ensure!(is_allowed, "a value cannot have type `{ty}`");
        }
    }
    Ok(())
}

fn is_sized(ty: &Type) -> bool {
    !ty.contains(&|part| part.is_array() && part.length().is_none())
}

fn is_value_type(ty: &Type) -> bool {
    *ty != Type::Void && is_sized(ty) && !ty.contains_opaque()
}

fn has_nested_block(ty: &Type) -> bool {
    ty.without_arrays()
        .members()
        .iter()
        .any(|member| member.ty.contains(&Type::is_block))
}

fn check_resource(global: &Global) -> Result<()> {
    let ty = &global.ty;
    ensure!(
        !has_nested_block(ty),
        "a block cannot be a member of a structure"
    );
    if !ty.is_block() {
        let is_allowed = global.storage == Storage::Uniform && *ty != Type::Void && is_sized(ty);
        ensure!(is_allowed, "a uniform or buffer cannot have type `{ty}`");
        check_format(ty, &global.qualifiers)?;
        return check_layout(
            &LayoutRule::Std430.lay_out(ty, false, None).ty,
            &Qualifiers::default(),
        );
    }
    let members = ty.without_arrays().members();
    for (Member { ty, .. }, number) in members.iter().zip(1..) {
        let may_be_unsized =
            global.storage == Storage::Buffer && number == members.len() && ty.is_array();
        ensure!(
            is_value_type(&if may_be_unsized {
                ty.part_type(0)
            } else {
                ty.clone()
            }),
            "a block cannot have a member of type `{ty}`"
        );
    }
    ensure!(
        is_sized(&ty.with_innermost(Type::BOOL)),
        "an array of blocks must have a size"
    );
    check_layout(
        compute_block_layout(global).ty.without_arrays(),
        &Qualifiers::default(),
    )
}

fn check_format(ty: &Type, qualifiers: &Qualifiers) -> Result<()> {
    if let (Type::Image(image), Some(format)) = (ty.without_arrays(), qualifiers.format) {
        ensure!(
            format.scalar() == image.scalar,
            "`{ty}` cannot have the format `{}`",
            format.name()
        );
    }
    ty.without_arrays()
        .members()
        .iter()
        .try_for_each(|member| check_format(&member.ty, &member.qualifiers))
}

/// Checks that offsets and strides are aligned as in `std430`, and that members and elements do not overlap.
fn check_layout(ty: &Type, qualifiers: &Qualifiers) -> Result<()> {
    let layout_of = |ty, qualifiers: &Qualifiers| {
        LayoutRule::Std430.lay_out(
            ty,
            qualifiers.row_major == Some(true),
            qualifiers.matrix_stride,
        )
    };
    let (stride, min_stride, alignment) = match ty {
        Type::Array(array) => {
            check_layout(&array.element, qualifiers)?;
            let element = layout_of(&array.element, qualifiers);
            (array.stride, element.size, element.alignment)
        }
        Type::Matrix { .. } => {
            let alignment = layout_of(ty, qualifiers).alignment;
            (qualifiers.matrix_stride, alignment, alignment)
        }
        _ => (None, 0, 1),
    };
    if let Some(stride) = stride {
        ensure!(
            stride >= min_stride,
            "stride {stride} of `{ty}` is less than the minimum {min_stride}"
        );
        ensure!(
            stride.is_multiple_of(alignment),
            "stride {stride} of `{ty}` is not aligned to {alignment} bytes"
        );
    }

    let mut members: Vec<_> = ty.members().iter().collect();
    members.sort_by_key(|member| member.qualifiers.offset);
    let mut end = 0;
    for Member { ty, qualifiers, .. } in members {
        check_layout(ty, qualifiers)?;
        let offset = qualifiers.offset.unwrap_or(0);
        let member = layout_of(ty, qualifiers);
        ensure!(
            offset >= end,
            "the member at offset {offset} overlaps the previous member, which ends at {end}"
        );
        ensure!(
            offset.is_multiple_of(member.alignment),
            "the member at offset {offset} is not aligned to {} bytes",
            member.alignment
        );
        end = match ty {
            Type::Array(array) if array.length.is_none() => u32::MAX,
            Type::Scalar(_) | Type::Vector(..) => offset.saturating_add(member.size),
            _ => align_up(offset.saturating_add(member.size), member.alignment),
        };
        ensure!(
            offset < end && end != u32::MAX || !is_sized(ty),
            "the member at offset {offset} exceeds the maximum block size"
        );
    }
    Ok(())
}

fn check_interface(
    global: &Global,
    stage: Stage,
    declared_built_ins: &mut HashSet<(BuiltIn, Storage)>,
) -> Result<()> {
    let mut ty = &global.ty;
    let storage = global.storage;
    ensure!(
        is_value_type(ty) && !has_nested_block(ty),
        "an input or output cannot have type `{ty}`"
    );
    if global.is_per_vertex(stage) {
        ensure!(
            ty.is_array(),
            "a per-vertex input or output must be an array, found `{ty}`"
        );
        ty = ty.as_array().map_or(ty, |array| &array.element);
    }
    let members = if ty.is_block() {
        ty.without_arrays().members()
    } else {
        &[]
    };
    let is_api_interface = matches!(
        (stage, storage),
        (Stage::Vertex, Storage::Input) | (Stage::Fragment, Storage::Output)
    );
    let allows_patch = matches!(
        (stage, storage),
        (Stage::TessControl, Storage::Output) | (Stage::TessEvaluation, Storage::Input)
    );
    let variable = (ty, &global.qualifiers);
    for (part, qualifiers) in members
        .iter()
        .map(|member| (&member.ty, &member.qualifiers))
        .chain([variable])
    {
        ensure!(
            !qualifiers.patch || allows_patch,
            "a {} shader {storage:?} cannot be decorated Patch",
            stage.name()
        );
        let is_color_output =
            is_api_interface && storage == Storage::Output && qualifiers.built_in.is_none();
        if let Some(index) = qualifiers.index {
            ensure!(
                index == 0 || index == 1 && is_color_output,
                "invalid Index {index}: expected 0, or 1 for a fragment color output"
            );
        }
        if let Some(built_in) = qualifiers.built_in {
            let has_no_location_or_array = qualifiers.location.or(qualifiers.component).is_none()
                && (members.is_empty() || !ty.is_array());
            let is_allowed = has_no_location_or_array
                && is_built_in_available(stage, storage, built_in)
                && is_built_in_type(built_in, part);
            let has_matching_arrayness = !global.ty.is_block()
                || Global::new("", Type::Void, storage)
                    .with_qualifiers(qualifiers.clone())
                    .is_per_vertex(stage)
                    == global.is_per_vertex(stage);
            ensure!(
                is_allowed && has_matching_arrayness,
                "the built-in {built_in:?} cannot be declared as this `{part}` {storage:?} of a {} shader",
                stage.name()
            );
            let is_new = declared_built_ins.insert((built_in, storage));
            ensure!(is_new, "the built-in {built_in:?} is declared twice");
        } else if !part.is_block() {
            let inner = part.without_arrays();
            let is_allowed = match (stage, is_api_interface) {
                (Stage::Compute, _) => false,
                (Stage::Fragment, true) => {
                    members.is_empty()
                        && !inner.is_aggregate()
                        && !inner.is_matrix()
                        && !inner.contains_64_bit()
                }
                (_, true) => members.is_empty() && !inner.is_aggregate(),
                _ => true,
            };
            ensure!(
                is_allowed && !part.contains(&|part| part.scalar() == Some(Scalar::Bool)),
                "a {} shader {storage:?} cannot have type `{part}`",
                stage.name()
            );
            if let Some(component) = qualifiers.component {
                ensure!(
                    part.fits_at_component(component),
                    "invalid Component {component} for type `{part}`"
                );
            }
        }
    }
    Ok(())
}

fn is_built_in_available(stage: Stage, storage: Storage, built_in: BuiltIn) -> bool {
    use {BuiltIn::*, Stage::*};
    let is_input = storage == Storage::Input;
    let (read_by, written_by): (&[Stage], &[Stage]) = match built_in {
        VertexId | InstanceId | BaseVertex | BaseInstance | DrawId => (&[Vertex], &[]),
        Position | PointSize => (&Stage::ALL[1..4], &Stage::ALL[..4]),
        ClipDistance | CullDistance => (&Stage::ALL[1..5], &Stage::ALL[..4]),
        PrimitiveId => (&Stage::ALL[1..5], &[Geometry]),
        InvocationId => (&[TessControl, Geometry], &[]),
        Layer | ViewportIndex => (&[Fragment], &[Vertex, TessEvaluation, Geometry]),
        PatchVertices => (&[TessControl, TessEvaluation], &[]),
        TessLevelOuter | TessLevelInner => (&[TessEvaluation], &[TessControl]),
        TessCoord => (&[TessEvaluation], &[]),
        FragCoord | FrontFacing | PointCoord | SampleId | SamplePosition | HelperInvocation => {
            (&[Fragment], &[])
        }
        SampleMask => (&[Fragment], &[Fragment]),
        FragDepth | FragStencilRef => (&[], &[Fragment]),
        NumWorkGroups | WorkGroupId | LocalInvocationId | GlobalInvocationId
        | LocalInvocationIndex | NumSubgroups | SubgroupId => (&[Compute], &[]),
        _ => (&Stage::ALL, &[]),
    };
    if is_input { read_by } else { written_by }.contains(&stage)
}

/// Whether `ty` is a valid type for `built_in`. Integers may be signed or unsigned.
fn is_built_in_type(built_in: BuiltIn, ty: &Type) -> bool {
    use BuiltIn::*;
    let expected = match built_in {
        Position | FragCoord => Type::VEC4,
        PointSize | FragDepth => Type::FLOAT,
        ClipDistance | CullDistance => {
            Type::array(Type::FLOAT, ty.length().filter(|&length| length <= 32))
        }
        TessLevelOuter => Type::array(Type::FLOAT, 4),
        TessLevelInner => Type::array(Type::FLOAT, 2),
        TessCoord => Type::VEC3,
        PointCoord | SamplePosition => Type::VEC2,
        FrontFacing | HelperInvocation => Type::BOOL,
        SampleMask => Type::array(Type::INT, ty.length().filter(|&length| length <= 2)),
        NumWorkGroups | WorkGroupId | LocalInvocationId | GlobalInvocationId => {
            Type::Vector(Scalar::Int, 3)
        }
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            Type::Vector(Scalar::Int, 4)
        }
        _ => Type::INT,
    };
    let inner = ty.without_arrays();
    let signed = if inner.scalar() == Some(Scalar::Uint) {
        inner.with_scalar(Scalar::Int)
    } else {
        inner.clone()
    };
    ty.with_innermost(signed) == expected
}
