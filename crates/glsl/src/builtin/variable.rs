//! The built-in inputs and outputs.

use crate::extension::Extensions as E;
use crate::feature::{self, COMPATIBILITY, SUBGROUP_BALLOT, SUBGROUP_BASIC, any};
use crate::language::{Availability, Language, NEVER};
use crate::options::Limits;
use vitriol_ir::Precision::{High, Low, Medium};
use vitriol_ir::{
    BuiltIn as B, LegacyAttribute, Member, Precision, Qualifiers, Scalar, Stage, Stages, Storage,
    Type,
};

#[derive(Clone, Copy)]
enum ArraySize {
    NotArray,
    /// Implicitly sized by a redeclaration or by constant indices.
    Unsized,
    Fixed(u32),
    DrawBuffers,
    DualSourceDrawBuffers,
}

/// A built-in variable in a set of stages. A name has several entries if its declaration differs between stages.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub name: &'static str,
    pub storage: Storage,
    pub built_in: B,
    shape: Shape,
    length: ArraySize,
    precision: Precision,
    availability: Availability,
}

type Shape = (Scalar, u8);
const BOOL: Shape = (Scalar::Bool, 1);
const INT: Shape = (Scalar::Int, 1);
const UINT: Shape = (Scalar::Uint, 1);
const UVEC3: Shape = (Scalar::Uint, 3);
const UVEC4: Shape = (Scalar::Uint, 4);
const FLOAT: Shape = (Scalar::Float, 1);
const VEC2: Shape = (Scalar::Float, 2);
const VEC3: Shape = (Scalar::Float, 3);
const VEC4: Shape = (Scalar::Float, 4);

const fn input(
    name: &'static str,
    shape: Shape,
    built_in: B,
    availability: Availability,
) -> Variable {
    Variable {
        name,
        storage: Storage::Input,
        built_in,
        shape,
        length: ArraySize::NotArray,
        precision: High,
        availability,
    }
}

const fn output(
    name: &'static str,
    shape: Shape,
    built_in: B,
    availability: Availability,
) -> Variable {
    Variable {
        storage: Storage::Output,
        ..input(name, shape, built_in, availability)
    }
}

const fn attribute(name: &'static str, shape: Shape, attribute: LegacyAttribute) -> Variable {
    input(
        name,
        shape,
        B::Attribute(attribute),
        COMPATIBILITY.only_in(VERTEX),
    )
}

impl Variable {
    const fn with_array_size(self, length: ArraySize) -> Self {
        Self { length, ..self }
    }

    const fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

const VERTEX: Stages = Stages::VERTEX;
const CONTROL: Stages = Stages::TESS_CONTROL;
const EVALUATION: Stages = Stages::TESS_EVALUATION;
const TESSELLATION: Stages = CONTROL.union(EVALUATION);
const GEOMETRY: Stages = Stages::GEOMETRY;
const FRAGMENT: Stages = Stages::FRAGMENT;

const ALWAYS: Availability = Availability::ALWAYS;
const IN_FRAGMENT: Availability = ALWAYS.only_in(FRAGMENT);
const IN_COMPUTE: Availability = ALWAYS.only_in(Stages::COMPUTE);
const LEGACY_FRAGMENT: Availability = COMPATIBILITY.only_in(FRAGMENT);
const LEGACY_OUTPUT: Availability = IN_FRAGMENT.removed_in(420, 300);
const SECONDARY_OUTPUT: Availability = feature::DUAL_SOURCE_ES
    .only_in(FRAGMENT)
    .removed_in(NEVER, 300);
const PER_SAMPLE: Availability = feature::SAMPLE_VARIABLES.only_in(FRAGMENT);
const SAMPLE_MASK_IN: Availability =
    since(400, 320, FRAGMENT).or(any!(ARB_GPU_SHADER5, OES_SAMPLE_VARIABLES));
const DRAW_PARAMETERS: Availability = since(460, NEVER, VERTEX);
const DRAW_PARAMETERS_ARB: Availability = from_extensions(E::ARB_SHADER_DRAW_PARAMETERS, VERTEX);
const BALLOT: Availability = Availability::from_extensions(E::ARB_SHADER_BALLOT);
const VIEWPORT_LAYER_ARRAY: Availability =
    from_extensions(E::ARB_SHADER_VIEWPORT_LAYER_ARRAY, VERTEX.union(EVALUATION));
const FRAGMENT_LAYER: Availability =
    since(430, 320, FRAGMENT).or(any!(ARB_FRAGMENT_LAYER_VIEWPORT, OES_GEOMETRY_SHADER));
const FRAGMENT_VIEWPORT: Availability =
    since(430, NEVER, FRAGMENT).or(any!(ARB_FRAGMENT_LAYER_VIEWPORT, OES_VIEWPORT_ARRAY));
const BOUNDING_BOX: Availability = from_extensions(E::OES_PRIMITIVE_BOUNDING_BOX, CONTROL);

const fn since(desktop: u16, es: u16, stages: Stages) -> Availability {
    Availability::since(desktop, es).only_in(stages)
}

const fn from_extensions(extensions: E, stages: Stages) -> Availability {
    Availability::from_extensions(extensions).only_in(stages)
}

/// The members of `gl_PerVertex`, in every stage before the rasterizer.
const PER_VERTEX: &[Variable] = &[
    output("gl_Position", VEC4, B::Position, ALWAYS),
    output("gl_PointSize", FLOAT, B::PointSize, ALWAYS.only_in(VERTEX)),
    output(
        "gl_PointSize",
        FLOAT,
        B::PointSize,
        since(110, NEVER, TESSELLATION).or(E::OES_TESSELLATION_POINT_SIZE),
    ),
    output(
        "gl_PointSize",
        FLOAT,
        B::PointSize,
        since(110, NEVER, GEOMETRY).or(E::OES_GEOMETRY_POINT_SIZE),
    ),
    output(
        "gl_ClipDistance",
        FLOAT,
        B::ClipDistance,
        feature::CLIP_DISTANCE,
    )
    .with_array_size(ArraySize::Unsized),
    output(
        "gl_CullDistance",
        FLOAT,
        B::CullDistance,
        feature::CULL_DISTANCE,
    )
    .with_array_size(ArraySize::Unsized),
    output("gl_ClipVertex", VEC4, B::ClipVertex, COMPATIBILITY),
    output("gl_FrontColor", VEC4, B::FrontColor, COMPATIBILITY),
    output("gl_BackColor", VEC4, B::BackColor, COMPATIBILITY),
    output(
        "gl_FrontSecondaryColor",
        VEC4,
        B::FrontSecondaryColor,
        COMPATIBILITY,
    ),
    output(
        "gl_BackSecondaryColor",
        VEC4,
        B::BackSecondaryColor,
        COMPATIBILITY,
    ),
    output("gl_TexCoord", VEC4, B::TexCoord, COMPATIBILITY).with_array_size(ArraySize::Unsized),
    output("gl_FogFragCoord", FLOAT, B::FogFragCoord, COMPATIBILITY),
];

/// The members of `gl_PerFragment`.
const PER_FRAGMENT: &[Variable] = &[
    input("gl_FogFragCoord", FLOAT, B::FogFragCoord, LEGACY_FRAGMENT),
    input("gl_TexCoord", VEC4, B::TexCoord, LEGACY_FRAGMENT).with_array_size(ArraySize::Unsized),
    input("gl_Color", VEC4, B::FrontColor, LEGACY_FRAGMENT),
    input(
        "gl_SecondaryColor",
        VEC4,
        B::FrontSecondaryColor,
        LEGACY_FRAGMENT,
    ),
];

/// The built-in variables that are not block members.
const NON_BLOCK_VARIABLES: &[Variable] = &[
    attribute("gl_Vertex", VEC4, LegacyAttribute::Position),
    attribute("gl_Normal", VEC3, LegacyAttribute::Normal),
    attribute("gl_Color", VEC4, LegacyAttribute::Color),
    attribute("gl_SecondaryColor", VEC4, LegacyAttribute::SecondaryColor),
    attribute("gl_FogCoord", FLOAT, LegacyAttribute::FogCoord),
    attribute("gl_MultiTexCoord0", VEC4, LegacyAttribute::TexCoord(0)),
    attribute("gl_MultiTexCoord1", VEC4, LegacyAttribute::TexCoord(1)),
    attribute("gl_MultiTexCoord2", VEC4, LegacyAttribute::TexCoord(2)),
    attribute("gl_MultiTexCoord3", VEC4, LegacyAttribute::TexCoord(3)),
    attribute("gl_MultiTexCoord4", VEC4, LegacyAttribute::TexCoord(4)),
    attribute("gl_MultiTexCoord5", VEC4, LegacyAttribute::TexCoord(5)),
    attribute("gl_MultiTexCoord6", VEC4, LegacyAttribute::TexCoord(6)),
    attribute("gl_MultiTexCoord7", VEC4, LegacyAttribute::TexCoord(7)),
    input(
        "gl_VertexID",
        INT,
        B::VertexId,
        feature::INTEGERS.only_in(VERTEX),
    ),
    input(
        "gl_InstanceID",
        INT,
        B::InstanceId,
        since(140, 300, VERTEX).or(any!(EXT_GPU_SHADER4, ARB_DRAW_INSTANCED)),
    ),
    input(
        "gl_InstanceIDARB",
        INT,
        B::InstanceId,
        from_extensions(E::ARB_DRAW_INSTANCED, VERTEX),
    ),
    input(
        "gl_InstanceIDEXT",
        INT,
        B::InstanceId,
        from_extensions(E::EXT_DRAW_INSTANCED, VERTEX),
    ),
    input("gl_BaseVertex", INT, B::BaseVertex, DRAW_PARAMETERS),
    input("gl_BaseInstance", INT, B::BaseInstance, DRAW_PARAMETERS),
    input("gl_DrawID", INT, B::DrawId, DRAW_PARAMETERS),
    input("gl_BaseVertexARB", INT, B::BaseVertex, DRAW_PARAMETERS_ARB),
    input(
        "gl_BaseInstanceARB",
        INT,
        B::BaseInstance,
        DRAW_PARAMETERS_ARB,
    ),
    input("gl_DrawIDARB", INT, B::DrawId, DRAW_PARAMETERS_ARB),
    output("gl_Layer", INT, B::Layer, VIEWPORT_LAYER_ARRAY),
    output(
        "gl_Layer",
        INT,
        B::Layer,
        from_extensions(E::AMD_VERTEX_SHADER_LAYER, VERTEX),
    ),
    output(
        "gl_ViewportIndex",
        INT,
        B::ViewportIndex,
        VIEWPORT_LAYER_ARRAY,
    ),
    output(
        "gl_ViewportIndex",
        INT,
        B::ViewportIndex,
        from_extensions(E::AMD_VERTEX_SHADER_VIEWPORT_INDEX, VERTEX),
    ),
    input(
        "gl_ViewID_OVR",
        UINT,
        B::ViewId,
        feature::MULTIVIEW.only_in(VERTEX.union(FRAGMENT)),
    )
    .with_precision(Medium),
    //
    input(
        "gl_PatchVerticesIn",
        INT,
        B::PatchVertices,
        ALWAYS.only_in(TESSELLATION),
    ),
    input(
        "gl_PrimitiveID",
        INT,
        B::PrimitiveId,
        ALWAYS.only_in(TESSELLATION),
    ),
    input(
        "gl_InvocationID",
        INT,
        B::InvocationId,
        ALWAYS.only_in(CONTROL),
    ),
    output(
        "gl_TessLevelOuter",
        FLOAT,
        B::TessLevelOuter,
        ALWAYS.only_in(CONTROL),
    )
    .with_array_size(ArraySize::Fixed(4)),
    output(
        "gl_TessLevelInner",
        FLOAT,
        B::TessLevelInner,
        ALWAYS.only_in(CONTROL),
    )
    .with_array_size(ArraySize::Fixed(2)),
    output(
        "gl_BoundingBox",
        VEC4,
        B::BoundingBox,
        since(NEVER, 320, CONTROL),
    )
    .with_array_size(ArraySize::Fixed(2)),
    output("gl_BoundingBoxOES", VEC4, B::BoundingBox, BOUNDING_BOX)
        .with_array_size(ArraySize::Fixed(2)),
    output("gl_BoundingBoxEXT", VEC4, B::BoundingBox, BOUNDING_BOX)
        .with_array_size(ArraySize::Fixed(2)),
    output(
        "gl_BoundingBoxARB",
        VEC4,
        B::BoundingBox,
        from_extensions(E::ARB_ES3_2_COMPATIBILITY, CONTROL),
    )
    .with_array_size(ArraySize::Fixed(2)),
    input(
        "gl_TessCoord",
        VEC3,
        B::TessCoord,
        ALWAYS.only_in(EVALUATION),
    ),
    input(
        "gl_TessLevelOuter",
        FLOAT,
        B::TessLevelOuter,
        ALWAYS.only_in(EVALUATION),
    )
    .with_array_size(ArraySize::Fixed(4)),
    input(
        "gl_TessLevelInner",
        FLOAT,
        B::TessLevelInner,
        ALWAYS.only_in(EVALUATION),
    )
    .with_array_size(ArraySize::Fixed(2)),
    //
    input(
        "gl_PrimitiveIDIn",
        INT,
        B::PrimitiveId,
        ALWAYS.only_in(GEOMETRY),
    ),
    input(
        "gl_InvocationID",
        INT,
        B::InvocationId,
        feature::GEOMETRY_INVOCATIONS,
    ),
    output(
        "gl_PrimitiveID",
        INT,
        B::PrimitiveId,
        ALWAYS.only_in(GEOMETRY),
    ),
    output("gl_Layer", INT, B::Layer, ALWAYS.only_in(GEOMETRY)),
    output(
        "gl_ViewportIndex",
        INT,
        B::ViewportIndex,
        feature::VIEWPORT_ARRAY.only_in(GEOMETRY),
    ),
    //
    input("gl_FragCoord", VEC4, B::FragCoord, IN_FRAGMENT),
    input("gl_FrontFacing", BOOL, B::FrontFacing, IN_FRAGMENT),
    input("gl_PointCoord", VEC2, B::PointCoord, IN_FRAGMENT).with_precision(Medium),
    input(
        "gl_ClipDistance",
        FLOAT,
        B::ClipDistance,
        feature::CLIP_DISTANCE.only_in(FRAGMENT),
    )
    .with_array_size(ArraySize::Unsized),
    input(
        "gl_CullDistance",
        FLOAT,
        B::CullDistance,
        feature::CULL_DISTANCE.only_in(FRAGMENT),
    )
    .with_array_size(ArraySize::Unsized),
    input(
        "gl_PrimitiveID",
        INT,
        B::PrimitiveId,
        feature::GEOMETRY.or(E::EXT_GPU_SHADER4).only_in(FRAGMENT),
    ),
    input("gl_Layer", INT, B::Layer, FRAGMENT_LAYER),
    input("gl_ViewportIndex", INT, B::ViewportIndex, FRAGMENT_VIEWPORT),
    input("gl_SampleID", INT, B::SampleId, PER_SAMPLE).with_precision(Low),
    input("gl_SamplePosition", VEC2, B::SamplePosition, PER_SAMPLE).with_precision(Medium),
    input("gl_SampleMaskIn", INT, B::SampleMask, SAMPLE_MASK_IN)
        .with_array_size(ArraySize::Fixed(1)),
    input(
        "gl_HelperInvocation",
        BOOL,
        B::HelperInvocation,
        since(450, 310, FRAGMENT).or(E::ARB_ES3_1_COMPATIBILITY),
    ),
    input(
        "gl_LastFragData",
        VEC4,
        B::LastFragData,
        feature::FRAMEBUFFER_FETCH.removed_in(130, 300),
    )
    .with_array_size(ArraySize::DrawBuffers)
    .with_precision(Medium),
    output("gl_SampleMask", INT, B::SampleMask, PER_SAMPLE).with_array_size(ArraySize::Fixed(1)),
    output("gl_FragColor", VEC4, B::FragColor, LEGACY_OUTPUT).with_precision(Medium),
    output("gl_FragData", VEC4, B::FragData, LEGACY_OUTPUT)
        .with_array_size(ArraySize::DrawBuffers)
        .with_precision(Medium),
    output(
        "gl_SecondaryFragColorEXT",
        VEC4,
        B::SecondaryFragColor,
        SECONDARY_OUTPUT,
    )
    .with_precision(Medium),
    output(
        "gl_SecondaryFragDataEXT",
        VEC4,
        B::SecondaryFragData,
        SECONDARY_OUTPUT,
    )
    .with_array_size(ArraySize::DualSourceDrawBuffers)
    .with_precision(Medium),
    output(
        "gl_FragDepth",
        FLOAT,
        B::FragDepth,
        since(110, 300, FRAGMENT),
    ),
    output(
        "gl_FragDepthEXT",
        FLOAT,
        B::FragDepth,
        from_extensions(E::EXT_FRAG_DEPTH, FRAGMENT),
    ),
    output(
        "gl_FragStencilRefARB",
        INT,
        B::FragStencilRef,
        from_extensions(E::ARB_SHADER_STENCIL_EXPORT, FRAGMENT),
    ),
    output(
        "gl_FragStencilRefAMD",
        INT,
        B::FragStencilRef,
        from_extensions(E::AMD_SHADER_STENCIL_EXPORT, FRAGMENT),
    ),
    //
    input("gl_NumWorkGroups", UVEC3, B::NumWorkGroups, IN_COMPUTE),
    input(
        "gl_LocalGroupSizeARB",
        UVEC3,
        B::LocalGroupSize,
        feature::VARIABLE_GROUP_SIZE,
    ),
    input("gl_WorkGroupID", UVEC3, B::WorkGroupId, IN_COMPUTE),
    input(
        "gl_LocalInvocationID",
        UVEC3,
        B::LocalInvocationId,
        IN_COMPUTE,
    ),
    input(
        "gl_GlobalInvocationID",
        UVEC3,
        B::GlobalInvocationId,
        IN_COMPUTE,
    ),
    input(
        "gl_LocalInvocationIndex",
        UINT,
        B::LocalInvocationIndex,
        IN_COMPUTE,
    ),
    //
    input("gl_SubGroupSizeARB", UINT, B::SubgroupSize, BALLOT),
    input(
        "gl_SubGroupInvocationARB",
        UINT,
        B::SubgroupInvocation,
        BALLOT,
    ),
    input("gl_SubGroupEqMaskARB", UVEC4, B::SubgroupEqMask, BALLOT),
    input("gl_SubGroupGeMaskARB", UVEC4, B::SubgroupGeMask, BALLOT),
    input("gl_SubGroupGtMaskARB", UVEC4, B::SubgroupGtMask, BALLOT),
    input("gl_SubGroupLeMaskARB", UVEC4, B::SubgroupLeMask, BALLOT),
    input("gl_SubGroupLtMaskARB", UVEC4, B::SubgroupLtMask, BALLOT),
    input(
        "gl_NumSubgroups",
        UINT,
        B::NumSubgroups,
        SUBGROUP_BASIC.only_in(Stages::COMPUTE),
    ),
    input(
        "gl_SubgroupID",
        UINT,
        B::SubgroupId,
        SUBGROUP_BASIC.only_in(Stages::COMPUTE),
    ),
    input("gl_SubgroupSize", UINT, B::SubgroupSize, SUBGROUP_BASIC).with_precision(Medium),
    input(
        "gl_SubgroupInvocationID",
        UINT,
        B::SubgroupInvocation,
        SUBGROUP_BASIC,
    )
    .with_precision(Medium),
    input(
        "gl_SubgroupEqMask",
        UVEC4,
        B::SubgroupEqMask,
        SUBGROUP_BALLOT,
    ),
    input(
        "gl_SubgroupGeMask",
        UVEC4,
        B::SubgroupGeMask,
        SUBGROUP_BALLOT,
    ),
    input(
        "gl_SubgroupGtMask",
        UVEC4,
        B::SubgroupGtMask,
        SUBGROUP_BALLOT,
    ),
    input(
        "gl_SubgroupLeMask",
        UVEC4,
        B::SubgroupLeMask,
        SUBGROUP_BALLOT,
    ),
    input(
        "gl_SubgroupLtMask",
        UVEC4,
        B::SubgroupLtMask,
        SUBGROUP_BALLOT,
    ),
];

/// A stage's built-in input or output block.
pub(crate) struct Block {
    pub name: &'static str,
    /// The instance name of a per-vertex block array. The members of a block without one are in the global scope.
    pub instance: Option<&'static str>,
    members: &'static [Variable],
}

impl Block {
    pub fn for_interface(stage: Stage, storage: Storage) -> Option<Self> {
        let per_vertex = |instance| {
            Some(Self {
                name: "gl_PerVertex",
                instance,
                members: PER_VERTEX,
            })
        };
        match (stage, storage) {
            (Stage::Compute, _)
            | (Stage::Vertex, Storage::Input)
            | (Stage::Fragment, Storage::Output) => None,
            (Stage::Fragment, Storage::Input) => Some(Self {
                name: "gl_PerFragment",
                instance: None,
                members: PER_FRAGMENT,
            }),
            (_, Storage::Input) => per_vertex(Some("gl_in")),
            (Stage::TessControl, Storage::Output) => per_vertex(Some("gl_out")),
            (_, Storage::Output) => per_vertex(None),
            _ => None,
        }
    }

    pub fn iter_members(
        &self,
        language: Language,
    ) -> impl Iterator<Item = &'static Variable> + use<> {
        self.members
            .iter()
            .filter(move |member| language.has_feature(member.availability))
    }
}

impl Variable {
    /// Returns the global variable called `name`, and whether it is a member of a built-in block.
    pub fn find_by_name(name: &str, language: &Language) -> Option<(&'static Self, bool)> {
        let blocks = [Storage::Output, Storage::Input]
            .into_iter()
            .filter_map(|storage| Block::for_interface(language.stage, storage));
        let members = blocks
            .filter(|block| block.instance.is_none())
            .flat_map(|block| block.members);
        let mut variables = members
            .map(|entry| (entry, true))
            .chain(NON_BLOCK_VARIABLES.iter().map(|entry| (entry, false)));
        variables.find(|(entry, _)| entry.name == name && language.has_feature(entry.availability))
    }

    pub fn to_declaration(self, language: &Language, limits: &Limits) -> Member {
        let element = Type::vector(self.shape.0, self.shape.1);
        let ty = match self.length {
            ArraySize::NotArray => element,
            ArraySize::Unsized => Type::array(element, None),
            ArraySize::Fixed(length) => Type::array(element, length),
            ArraySize::DrawBuffers => Type::array(element, limits.draw_buffers),
            ArraySize::DualSourceDrawBuffers => {
                Type::array(element, limits.dual_source_draw_buffers)
            }
        };
        let qualifiers = Qualifiers {
            built_in: Some(self.built_in),
            precision: (language.es && self.shape != BOOL).then_some(self.precision),
            patch: matches!(
                self.built_in,
                B::TessLevelOuter | B::TessLevelInner | B::BoundingBox
            ),
            ..Qualifiers::default()
        };
        Member {
            name: self.name.into(),
            ty,
            qualifiers,
        }
    }
}

/// Returns the maximum size of an implicitly sized built-in array.
pub(crate) fn get_max_array_size(built_in: B, limits: &Limits) -> Option<u32> {
    match built_in {
        B::ClipDistance => Some(limits.clip_planes),
        B::CullDistance => Some(limits.cull_distances),
        B::TexCoord => Some(limits.texture_coords),
        _ => None,
    }
}
