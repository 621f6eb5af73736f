//! Shader stages, and the layout qualifiers that apply to a whole stage.

use serde::{Deserialize, Serialize};

/// The stages in pipeline order. `stage as usize` indexes per-stage arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl Stage {
    pub const COUNT: usize = 6;
    pub const ALL: [Self; Self::COUNT] = [
        Self::Vertex,
        Self::TessControl,
        Self::TessEvaluation,
        Self::Geometry,
        Self::Fragment,
        Self::Compute,
    ];

    pub const fn name(self) -> &'static str {
        [
            "vertex",
            "tessellation control",
            "tessellation evaluation",
            "geometry",
            "fragment",
            "compute",
        ][self as usize]
    }
}

/// A set of stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stages(pub u8);

impl Stages {
    pub const VERTEX: Self = Self::from_stage(Stage::Vertex);
    pub const TESS_CONTROL: Self = Self::from_stage(Stage::TessControl);
    pub const TESS_EVALUATION: Self = Self::from_stage(Stage::TessEvaluation);
    pub const GEOMETRY: Self = Self::from_stage(Stage::Geometry);
    pub const FRAGMENT: Self = Self::from_stage(Stage::Fragment);
    pub const COMPUTE: Self = Self::from_stage(Stage::Compute);
    pub const ALL: Self = Self(0x3f);
    pub const GRAPHICS: Self = Self(Self::ALL.0 & !Self::COMPUTE.0);

    pub const fn from_stage(stage: Stage) -> Self {
        Self(1 << stage as u8)
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn contains(self, stage: Stage) -> bool {
        self.0 & Self::from_stage(stage).0 != 0
    }

    pub fn insert(&mut self, stage: Stage) {
        self.0 |= Self::from_stage(stage).0;
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Iterates in pipeline order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Stage> {
        let mut remaining = self.0;
        std::iter::from_fn(move || {
            let stage = Stage::ALL.get(remaining.trailing_zeros() as usize)?;
            remaining &= remaining - 1;
            Some(*stage)
        })
    }
}

impl FromIterator<Stage> for Stages {
    fn from_iter<I: IntoIterator<Item = Stage>>(stages: I) -> Self {
        Self(
            stages
                .into_iter()
                .fold(0, |bits, stage| bits | Self::from_stage(stage).0),
        )
    }
}

/// A geometry stage's input or output primitive, or a tessellation domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Primitive {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
    LineStrip,
    TriangleStrip,
    Quads,
    Isolines,
}

impl Primitive {
    /// The number of vertices in one primitive.
    pub const fn vertex_count(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines | Self::LineStrip | Self::Isolines => 2,
            Self::Triangles | Self::TriangleStrip => 3,
            Self::LinesAdjacency | Self::Quads => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Winding {
    Clockwise,
    CounterClockwise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DepthLayout {
    Any,
    Greater,
    Less,
    Unchanged,
}

/// The `ARB_fragment_shader_interlock` mode: which overlapping fragments execute their critical sections serially.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interlock {
    pub per_sample: bool,
    pub ordered: bool,
}

/// How a fragment shader's `gl_FragCoord` is declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FragCoordLayout {
    pub origin_upper_left: bool,
    pub pixel_center_integer: bool,
}

/// The stage-wide declarations of a shader. `None` means that this compilation unit does not specify the value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StageInfo {
    /// The `#version` number, such as 110 or 320. It is 0 for modules that do not come from GLSL.
    pub version: u16,
    pub es: bool,
    pub compatibility: bool,
    /// The implicit conversions that the linker applies to calls between compilation units.
    pub conversions: crate::overload::Conversions,
    /// Whether `EXT_blend_func_extended` is enabled, which lets the API assign the output locations of an ES shader.
    pub bindable_outputs: bool,
    /// The geometry stage's input primitive, or the tessellation domain.
    pub input_primitive: Option<Primitive>,
    pub output_primitive: Option<Primitive>,
    /// The control stage's `vertices`, or the geometry stage's `max_vertices`.
    pub output_vertices: Option<u32>,
    pub invocations: Option<u32>,
    pub spacing: Option<Spacing>,
    pub winding: Option<Winding>,
    pub point_mode: bool,
    pub local_size: Option<[u32; 3]>,
    /// Whether the local size is specified at dispatch (`ARB_compute_variable_group_size`).
    pub variable_local_size: bool,
    /// The vertex stage's `num_views`.
    pub view_count: Option<u32>,
    /// Whether framebuffer fetch must see the results of earlier draws without a barrier.
    pub coherent_framebuffer_fetch: bool,
    pub interlock: Option<Interlock>,
    /// Set if `gl_FragCoord` is redeclared.
    pub frag_coord: Option<FragCoordLayout>,
    pub early_fragment_tests: bool,
    pub post_depth_coverage: bool,
    pub depth_layout: Option<DepthLayout>,
    /// Bit `n` is set for `blend_support_` followed by [`ADVANCED_BLEND_EQUATIONS`]`[n]`.
    pub advanced_blend: u16,
    /// The stride in bytes of each transform feedback buffer.
    pub xfb_strides: [Option<u32>; 4],
    pub bindless: Bindless,
}

bitflags::bitflags! {
    /// A shader's `ARB_bindless_texture` declarations.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Bindless: u8 {
        /// Until linking, samplers and images are values, and [`crate::ExprKind::Bitcast`] converts them to and from `uvec2`.
        const ENABLED = 1;
        /// This flag and the following ones are the default layout qualifiers that the shader declares for uniforms.
        const BINDLESS_SAMPLER = 2;
        const BOUND_SAMPLER = 4;
        const BINDLESS_IMAGE = 8;
        const BOUND_IMAGE = 16;
    }
}

/// The equations of `KHR_blend_equation_advanced`, as layout qualifiers spell them.
pub const ADVANCED_BLEND_EQUATIONS: [&str; 15] = [
    "multiply",
    "screen",
    "overlay",
    "darken",
    "lighten",
    "colordodge",
    "colorburn",
    "hardlight",
    "softlight",
    "difference",
    "exclusion",
    "hsl_hue",
    "hsl_saturation",
    "hsl_color",
    "hsl_luminosity",
];
