//! Built-in inputs and outputs. Built-in uniforms are [`crate::StateToken`]s.

use serde::{Deserialize, Serialize};

/// Identifies a built-in input or output. The variable has its GLSL type, inside a per-vertex array if the stage has
/// one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum BuiltIn {
    /// Emitted as Vulkan's `VertexIndex`.
    VertexId,
    /// Emitted as Vulkan's `InstanceIndex` minus `BaseInstance`.
    InstanceId,
    BaseVertex,
    BaseInstance,
    DrawId,
    Position,
    PointSize,
    ClipDistance,
    CullDistance,
    /// `gl_PrimitiveID`, and the geometry stage's input `gl_PrimitiveIDIn`.
    PrimitiveId,
    InvocationId,
    Layer,
    ViewportIndex,
    PatchVertices,
    TessLevelOuter,
    TessLevelInner,
    TessCoord,
    FragCoord,
    FrontFacing,
    PointCoord,
    SampleId,
    SamplePosition,
    /// `gl_SampleMaskIn` as an input, `gl_SampleMask` as an output.
    SampleMask,
    /// Also true after [`crate::Stmt::Demote`].
    HelperInvocation,
    FragDepth,
    FragStencilRef,
    NumWorkGroups,
    WorkGroupId,
    LocalInvocationId,
    GlobalInvocationId,
    LocalInvocationIndex,
    /// `gl_LocalGroupSizeARB`, which the driver replaces with a constant.
    LocalGroupSize,
    /// `gl_ViewID_OVR`, which the driver supplies.
    ViewId,
    /// The whole `gl_LastFragData` array, which the driver fills from the attachments.
    LastFragData,
    NumSubgroups,
    SubgroupId,
    SubgroupSize,
    SubgroupInvocation,
    /// This and the other masks are `uvec4`, as in Vulkan.
    SubgroupEqMask,
    SubgroupGeMask,
    SubgroupGtMask,
    SubgroupLeMask,
    SubgroupLtMask,

    // The remaining built-ins do not exist in Vulkan. They have a location, or are emitted as private variables.
    ClipVertex,
    /// `gl_FrontColor`, and the fragment stage's `gl_Color`.
    FrontColor,
    BackColor,
    /// `gl_FrontSecondaryColor`, and the fragment stage's `gl_SecondaryColor`.
    FrontSecondaryColor,
    BackSecondaryColor,
    /// The whole `gl_TexCoord` array.
    TexCoord,
    FogFragCoord,
    FragColor,
    /// The whole `gl_FragData` array.
    FragData,
    SecondaryFragColor,
    SecondaryFragData,
    /// `gl_BoundingBox`, a hint.
    BoundingBox,
    Attribute(LegacyAttribute),
}

impl BuiltIn {
    /// Whether Vulkan has no such built-in, so that the variable is an ordinary input or output.
    pub fn is_legacy(self) -> bool {
        self >= Self::ClipVertex
    }
}

/// A vertex attribute of the compatibility profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum LegacyAttribute {
    Position,
    Normal,
    Color,
    SecondaryColor,
    FogCoord,
    ColorIndex,
    EdgeFlag,
    PointSize,
    /// Texture coordinate set 0 to 7.
    TexCoord(u8),
}

impl LegacyAttribute {
    /// The position aliases generic attribute 0. The others follow the 16 generic attributes.
    pub const fn location(self) -> u32 {
        match self {
            Self::Position => 0,
            Self::Normal => 16,
            Self::Color => 17,
            Self::SecondaryColor => 18,
            Self::FogCoord => 19,
            Self::ColorIndex => 20,
            Self::EdgeFlag => 21,
            Self::PointSize => 22,
            Self::TexCoord(set) => 24 + set as u32,
        }
    }
}
