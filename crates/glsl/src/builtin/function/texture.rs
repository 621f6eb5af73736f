//! The parameter lists of the texture functions, and the lowering of their arguments to a [`Texture`].

use super::lower::{self, Lowering, check_argument};
use super::texture_name::{
    FULL_GATHER, LodMode, Offsets, Suffix, TextureFunction, VARIABLE_GATHER,
};
use super::{Call, Overload, Parameter};
use crate::{Extensions, Language};
use smallvec::SmallVec;
use vitriol_ir::*;
use vitriol_options::ShaderOptions;

/// The meaning of a parameter after the sampler.
#[derive(Clone, Copy, PartialEq)]
enum ParameterRole {
    Coordinate,
    Reference,
    Lod,
    Sample,
    GradientX,
    GradientY,
    Offset,
    MinLod,
    /// The output of a sparse lookup.
    Texel,
    Bias,
    Component,
}

/// Returns the parameters after the sampler, with the smallest coordinate type. A trailing `Bias` or `Component` is
/// optional.
fn get_parameters(
    function: TextureFunction,
    image: ImageType,
    language: &Language,
) -> SmallVec<[(ParameterRole, Type); 6]> {
    let floats = |size| Type::vector(Scalar::Float, size);
    let size = image.coordinate_count();
    let axes = image.dimension.coordinate_count();
    let mut parameter_list = SmallVec::new();
    let mut add = |present: bool, role, ty| parameter_list.extend(present.then_some((role, ty)));
    match function.op {
        TextureOp::Sample => {
            let packed =
                if image.shadow { size.max(2) + 1 } else { size } + u8::from(function.projective);
            add(true, ParameterRole::Coordinate, floats(packed.min(4)));
            add(packed > 4, ParameterRole::Reference, Type::FLOAT);
            add(
                function.lod_mode == LodMode::Lod,
                ParameterRole::Lod,
                Type::FLOAT,
            );
            add(
                function.lod_mode == LodMode::Grad,
                ParameterRole::GradientX,
                floats(axes),
            );
            add(
                function.lod_mode == LodMode::Grad,
                ParameterRole::GradientY,
                floats(axes),
            );
        }
        TextureOp::Gather(_) => {
            add(true, ParameterRole::Coordinate, floats(size));
            add(image.shadow, ParameterRole::Reference, Type::FLOAT);
        }
        TextureOp::Fetch => {
            add(
                true,
                ParameterRole::Coordinate,
                Type::vector(Scalar::Int, size),
            );
            add(image.has_levels(), ParameterRole::Lod, Type::INT);
            add(image.multisampled, ParameterRole::Sample, Type::INT);
        }
        TextureOp::QueryLod => add(true, ParameterRole::Coordinate, floats(axes)),
        TextureOp::Size => add(image.has_levels(), ParameterRole::Lod, Type::INT),
        TextureOp::Levels | TextureOp::Samples | TextureOp::ImageResidency => {}
    }
    match function.offsets {
        Offsets::None => {}
        Offsets::One => add(true, ParameterRole::Offset, Type::vector(Scalar::Int, axes)),
        Offsets::Four => add(
            true,
            ParameterRole::Offset,
            Type::array(Type::vector(Scalar::Int, axes), 4),
        ),
    }
    add(function.clamps_lod, ParameterRole::MinLod, Type::FLOAT);
    add(
        function.is_sparse,
        ParameterRole::Texel,
        function.op.result_type(image, image.shadow),
    );
    let has_implicit_lod = function.op == TextureOp::Sample
        && function.lod_mode == LodMode::Implicit
        && (language.stage == Stage::Fragment
            || language
                .options
                .contains(ShaderOptions::ALLOW_VERTEX_TEXTURE_BIAS));
    let layered_shadow = image.shadow && image.arrayed && axes > 1;
    let allows_bias = image.has_levels()
        && (!layered_shadow
            || language
                .extensions
                .contains(Extensions::EXT_TEXTURE_SHADOW_LOD))
        && (function.sampler.is_none()
            || image.dimension != Dimension::External && function.suffix == Suffix::None);
    add(
        has_implicit_lod && allows_bias,
        ParameterRole::Bias,
        Type::FLOAT,
    );
    let selects_component =
        function.op == TextureOp::Gather(0) && function.sampler.is_none() && !image.shadow;
    add(
        selects_component && (function.is_sparse || language.has_feature(FULL_GATHER)),
        ParameterRole::Component,
        Type::INT,
    );
    parameter_list
}

pub(super) fn add_overloads(
    function: TextureFunction,
    image: ImageType,
    language: &Language,
    overloads: &mut Vec<Overload>,
) {
    if !function.accepts_sampler(image, language) {
        return;
    }
    let parameter_list = get_parameters(function, image, language);
    let returns_comparison =
        image.shadow && (function.sampler.is_none() || function.suffix == Suffix::Ext);
    let first = overloads.len();
    let create_parameter = |(role, ty): &(ParameterRole, Type)| match role {
        ParameterRole::Texel => Parameter::new_output(ty.clone()),
        _ => ty.clone().into(),
    };
    overloads.push(Overload {
        parameters: [Type::Sampler(image).into()]
            .into_iter()
            .chain(parameter_list.iter().map(create_parameter))
            .collect(),
        result: if function.is_sparse {
            Type::INT
        } else {
            function.op.result_type(image, returns_comparison)
        },
        constant: false,
        lowering: Lowering::Texture(function),
    });
    if parameter_list
        .last()
        .is_some_and(|last| matches!(last.0, ParameterRole::Bias | ParameterRole::Component))
    {
        overloads.push(overloads[first].clone());
        overloads[first].parameters.pop();
    }
    // A projective coordinate can also be a `vec4`, whose middle components are unused.
    if function.projective && parameter_list[0].1 != Type::VEC4 {
        let end = overloads.len();
        overloads.extend_from_within(first..);
        overloads[end..]
            .iter_mut()
            .for_each(|overload| overload.parameters[1].ty = Type::VEC4);
    }
}

/// `textureSamplesIdenticalEXT` is a hint that may return false for any texel. Vulkan has no equivalent query, so it
/// always returns false.
pub(super) fn create_samples_identical_overload(
    image: ImageType,
    language: &Language,
) -> Option<Overload> {
    (image.multisampled
        && language
            .extensions
            .contains(Extensions::EXT_SHADER_SAMPLES_IDENTICAL))
    .then(|| Overload {
        parameters: [
            Type::Sampler(image),
            Type::vector(Scalar::Int, image.coordinate_count()),
        ]
        .into_iter()
        .map(Parameter::from)
        .collect(),
        result: Type::BOOL,
        constant: false,
        lowering: Lowering::Effect(lower::lower_zero),
    })
}

pub(super) fn lower_texture_call(function: TextureFunction, call: &Call) -> Result<Expr, String> {
    let Call { b, arguments, .. } = *call;
    let image = b
        .type_of(arguments[0])
        .as_image()
        .ok_or("the first argument must be a sampler")?;
    let parameter_list = get_parameters(function, image, call.language);
    let argument = |role| {
        arguments
            .get(1 + parameter_list.iter().position(|entry| entry.0 == role)?)
            .copied()
    };
    let mut texture = Texture {
        reference: argument(ParameterRole::Reference),
        bias: argument(ParameterRole::Bias),
        lod: argument(ParameterRole::Lod),
        gradients: argument(ParameterRole::GradientX)
            .zip(argument(ParameterRole::GradientY))
            .map(Into::into),
        min_lod: argument(ParameterRole::MinLod),
        offset: argument(ParameterRole::Offset),
        sample: argument(ParameterRole::Sample),
        depth_mode: function.op == TextureOp::Sample && image.shadow && call.result.is_vector(),
        ..Texture::new(
            function.op,
            arguments[0],
            argument(ParameterRole::Coordinate),
        )
    };
    if call.language.stage != Stage::Fragment && texture.bias.is_some() {
        // Without derivatives, the level of detail before the bias is 0.
        texture.lod = texture.bias.take();
    }
    if let (TextureOp::Sample, Some(packed)) = (function.op, texture.coordinate) {
        let size = image.coordinate_count();
        texture.coordinate = Some(b.truncate(packed, size));
        texture.projector = function
            .projective
            .then(|| b.index_constant(packed, u32::from(b.type_of(packed).row_count()) - 1));
        texture.reference = texture.reference.or_else(|| {
            image
                .shadow
                .then(|| b.index_constant(packed, size.max(2).into()))
        });
    }
    if let Some(component) = argument(ParameterRole::Component) {
        let component = b
            .function()
            .constant_index(component)
            .filter(|&component| component < 4);
        texture.op = TextureOp::Gather(
            component.ok_or("the component must be a constant from 0 to 3")? as u8,
        );
    }
    if let Some(offset) = texture.offset {
        check_offset(function, call, offset)?;
    }
    let Some(output) = argument(ParameterRole::Texel) else {
        return Ok(b.texture(texture));
    };
    let select_result = |result| Texture {
        sparse: Some(result),
        ..texture.clone()
    };
    let code = lower::create_residency_code(b, select_result(SparseResult::Residency));
    b.store(output, b.texture(select_result(SparseResult::Texel)));
    Ok(code)
}

fn check_offset(function: TextureFunction, call: &Call, offset: Expr) -> Result<(), String> {
    let is_gather = function.op == TextureOp::Gather(0);
    let Some(offset) = call.b.constant_value(offset) else {
        let allows_non_constant = is_gather
            && function.offsets == Offsets::One
            && call.language.has_feature(VARIABLE_GATHER);
        return check_argument(
            allows_non_constant,
            "the offset must be a constant expression",
        );
    };
    // An out-of-range offset has undefined results for `textureGather*`, and is an error for the other functions.
    let [min, max] = call.limits.texel_offset;
    let is_out_of_range = |value: &i128| !(min.into()..=max.into()).contains(value);
    match offset
        .flatten()
        .iter()
        .map(|value| value.to_i128())
        .find(is_out_of_range)
    {
        Some(value) if !is_gather => Err(format!(
            "the texel offset {value} is outside the range [{min}, {max}]"
        )),
        _ => Ok(()),
    }
}
