//! Fixed-function state, as plain data.

use serde::{Deserialize, Serialize};

use crate::{Format, MAX_CLIP_PLANES, MAX_COLOR_ATTACHMENTS, Swizzle, TextureView};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CompareFunction {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    #[default]
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlendFactor {
    #[default]
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlendOperation {
    #[default]
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// The equations of `KHR_blend_equation_advanced`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AdvancedBlend {
    Multiply,
    Screen,
    Overlay,
    Darken,
    Lighten,
    ColorDodge,
    ColorBurn,
    HardLight,
    SoftLight,
    Difference,
    Exclusion,
    Hue,
    Saturation,
    Color,
    Luminosity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LogicOperation {
    Clear,
    And,
    AndReverse,
    Copy,
    AndInverted,
    NoOp,
    Xor,
    Or,
    Nor,
    Equivalent,
    Invert,
    OrReverse,
    CopyInverted,
    OrInverted,
    Nand,
    Set,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlendEquation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub operation: BlendOperation,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ColorMask: u8 {
        const R = 1;
        const G = 1 << 1;
        const B = 1 << 2;
        const A = 1 << 3;
    }
}

impl Default for ColorMask {
    fn default() -> Self {
        Self::all()
    }
}

/// Blending for one color attachment. The driver ignores `enabled` where the format cannot blend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TargetBlend {
    pub enabled: bool,
    pub color: BlendEquation,
    pub alpha: BlendEquation,
    pub write_mask: ColorMask,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlendState {
    pub targets: [TargetBlend; MAX_COLOR_ATTACHMENTS],
    /// Overrides the blend equations of target 0, if that target has blending enabled.
    pub advanced: Option<AdvancedBlend>,
    pub logic: Option<LogicOperation>,
    pub constant: [f32; 4],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum StencilOperation {
    #[default]
    Keep,
    Zero,
    Replace,
    IncrementClamp,
    DecrementClamp,
    Invert,
    IncrementWrap,
    DecrementWrap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StencilFace {
    pub compare: CompareFunction,
    pub fail: StencilOperation,
    pub depth_fail: StencilOperation,
    pub pass: StencilOperation,
    pub reference: u8,
    pub compare_mask: u8,
    pub write_mask: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthStencilState {
    /// `None` disables both the depth test and depth writes.
    pub depth_test: Option<CompareFunction>,
    pub depth_write: bool,
    /// The front and back face state, or `None` if the stencil test is disabled.
    pub stencil: Option<[StencilFace; 2]>,
    /// The minimum and maximum stored depth that pass, or `None` if the depth bounds test is disabled.
    pub depth_bounds: Option<[f32; 2]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PolygonMode {
    #[default]
    Fill,
    Line,
    Point,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CullMode {
    #[default]
    None,
    Front,
    Back,
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// Indexed by polygon mode: fill, line, point.
    pub enabled: [bool; 3],
    pub units: f32,
    pub factor: f32,
    pub clamp: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineStipple {
    pub factor: u16,
    pub pattern: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RasterizerState {
    pub discard: bool,
    pub cull: CullMode,
    /// Whether counter-clockwise polygons are front-facing, in window coordinates with y up.
    pub front_counter_clockwise: bool,
    /// The front and back modes. The back mode applies only while front faces are culled.
    pub polygon_mode: [PolygonMode; 2],
    pub depth_bias: DepthBias,
    pub depth_clamp: bool,
    /// Whether the clip-space depth range is [0, w] rather than [-w, w].
    pub depth_zero_to_one: bool,
    pub provoking_vertex_last: bool,
    pub line_width: f32,
    pub line_smooth: bool,
    pub line_stipple: Option<LineStipple>,
}

impl Default for RasterizerState {
    fn default() -> Self {
        Self {
            discard: false,
            cull: CullMode::None,
            front_counter_clockwise: true,
            polygon_mode: Default::default(),
            depth_bias: DepthBias::default(),
            depth_clamp: false,
            depth_zero_to_one: false,
            provoking_vertex_last: true,
            line_width: 1.0,
            line_smooth: false,
            line_stipple: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultisampleState {
    /// If false, the other fields have no effect.
    pub enabled: bool,
    pub sample_mask: u32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// The fragment shader runs once for each sample.
    pub sample_shading: bool,
}

impl Default for MultisampleState {
    fn default() -> Self {
        Self {
            enabled: true,
            sample_mask: !0,
            alpha_to_coverage: false,
            alpha_to_one: false,
            sample_shading: false,
        }
    }
}

/// State that the driver emulates in shaders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShadingState {
    /// Tests the alpha of color output 0 against `alpha_reference`.
    pub alpha_test: CompareFunction,
    pub alpha_reference: f32,
    /// A bitmask of the enabled clip distances or user clip planes.
    pub clip_enables: u8,
    /// The size of points, unless the shader writes one and `program_point_size` is set.
    pub point_size: f32,
    pub program_point_size: bool,
    /// The minimum and maximum point size.
    pub point_size_range: [f32; 2],
    pub point_smooth: bool,
    /// A bitmask of the legacy texture coordinates that are replaced by the point sprite
    /// coordinate.
    pub sprite_coordinates: u8,
    /// A sprite's t coordinate is 0 at its top, in window coordinates with y up.
    pub sprite_origin_upper_left: bool,
    /// The legacy color varyings are not interpolated.
    pub flat_shade: bool,
    /// Back faces use the legacy back colors.
    pub two_sided_color: bool,
    pub clamp_vertex_color: bool,
    pub clamp_fragment_color: bool,
    pub polygon_stipple: bool,
}

impl Default for ShadingState {
    fn default() -> Self {
        Self {
            alpha_test: CompareFunction::Always,
            alpha_reference: 0.0,
            clip_enables: 0,
            point_size: 1.0,
            program_point_size: false,
            point_size_range: [0.0, f32::MAX],
            point_smooth: false,
            sprite_coordinates: 0,
            sprite_origin_upper_left: true,
            flat_shade: false,
            two_sided_color: false,
            clamp_vertex_color: false,
            clamp_fragment_color: false,
            polygon_stipple: false,
        }
    }
}

/// User clip planes, for a last vertex stage that writes no clip distances.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClipPlanes {
    /// Tested against the clip vertex, if the stage writes one.
    pub eye: [[f32; 4]; MAX_CLIP_PLANES],
    /// The same planes in clip space, tested against the position otherwise.
    pub clip: [[f32; 4]; MAX_CLIP_PLANES],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PatchState {
    pub vertices: u32,
    /// The tessellation levels for a program without a control stage.
    pub default_outer: [f32; 4],
    pub default_inner: [f32; 2],
}

impl Default for PatchState {
    fn default() -> Self {
        Self {
            vertices: 3,
            default_outer: [1.0; 4],
            default_inner: [1.0; 2],
        }
    }
}

/// A rectangle of pixels, which may extend beyond the framebuffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    pub fn from_size(width: u32, height: u32) -> Self {
        Self {
            x: 0,
            y: 0,
            width,
            height,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.width == 0 || self.height == 0
    }

    /// Mirrors the rectangle vertically within an image of `height` rows.
    fn flip_vertically(self, height: u32) -> Self {
        let y = i64::from(height) - i64::from(self.y) - i64::from(self.height);
        // Rows outside the range of `i32` are outside every image.
        let start = y.clamp(0, i32::MAX.into());
        Self {
            y: start as i32,
            height: (y + i64::from(self.height) - start).max(0) as u32,
            ..self
        }
    }

    pub fn intersect(self, other: Self) -> Self {
        let intersect_axis = |a: i32, a_size: u32, b: i32, b_size: u32| {
            let start = a.max(b);
            let end = (i64::from(a) + i64::from(a_size)).min(i64::from(b) + i64::from(b_size));
            (start, (end - i64::from(start)).max(0) as u32)
        };
        let (x, width) = intersect_axis(self.x, self.width, other.x, other.width);
        let (y, height) = intersect_axis(self.y, self.height, other.y, other.height);
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

/// A viewport and its scissor. A negative `height` flips the image vertically, and `y` is then the
/// upper edge.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub near: f32,
    pub far: f32,
    pub scissor: Option<Rect>,
}

/// The positions of the samples in a grid of pixels that tiles the framebuffer's images from their row 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleLocations {
    /// One pixel, or the size in [`Limits::sample_location_grids`](crate::Limits::sample_location_grids).
    pub grid: [u8; 2],
    /// The x and y offsets within the pixel, in `Self::SUBPIXEL_BITS` bits of fraction, by row, column and sample.
    pub offsets: [[u8; 2]; Self::MAX_COUNT],
}

impl SampleLocations {
    pub const MAX_COUNT: usize = 32;
    pub const SUBPIXEL_BITS: u32 = 4;
    /// The number of offsets in the width of a pixel.
    pub const STEP_COUNT: f32 = (1 << Self::SUBPIXEL_BITS) as f32;
}

/// The render targets. Every view has `ViewUsage::Attachment`, and is at least `width` by `height`
/// by `layers`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Framebuffer {
    /// Indexed by fragment output location.
    pub colors: [Option<TextureView>; MAX_COLOR_ATTACHMENTS],
    pub depth_stencil: Option<TextureView>,
    /// `depth_stencil` stores floats in place of a 24-bit format, whose unit the polygon offset has.
    pub emulates_fixed_point_depth: bool,
    /// For each color attachment with an emulated format, the swizzle from storage channels to
    /// shader channels.
    pub swizzles: [Option<[Swizzle; 4]>; MAX_COLOR_ATTACHMENTS],
    pub width: u32,
    pub height: u32,
    pub layers: u32,
    /// 1 unless multisampled.
    pub samples: u32,
    /// The window coordinates of draws start at row `height - 1` of the images. Clears and blits address image rows.
    pub is_flipped: bool,
    /// Replaces the standard locations while multisampling is enabled.
    pub sample_locations: Option<std::sync::Arc<SampleLocations>>,
}

impl Framebuffer {
    /// Converts a rectangle from window coordinates to image rows.
    #[inline]
    pub fn orient_rect(&self, rect: Rect) -> Rect {
        if self.is_flipped {
            rect.flip_vertically(self.height)
        } else {
            rect
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VertexAttribute {
    /// A three- or four-component 64-bit format also occupies the next location.
    pub location: u8,
    /// The vertex buffer slot.
    pub buffer: u8,
    pub format: Format,
    pub offset: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VertexStep {
    /// The byte stride. With 0, every vertex reads the same element.
    pub stride: u32,
    /// The instance divisor. With 0, the attribute advances per vertex.
    pub divisor: u32,
}
