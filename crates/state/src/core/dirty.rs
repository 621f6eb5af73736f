//! Dirty bits. Setters store a value and set a bit. Before a draw, the atom of each set bit passes its state to `pipe`.

macro_rules! dirty_bits {
    ($($(#[doc = $doc:literal])* $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum BitIndex { $($name),* }

        bitflags::bitflags! {
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Dirty: u32 {
                $($(#[doc = $doc])* const $name = 1 << BitIndex::$name as u32;)*
            }
        }
    };
}

// Atoms run in this order, and an atom may set the bits of later ones. A failed atom leaves its bit set, so a clear
// bit also means that its state is valid for drawing.
dirty_bits! {
    FRAMEBUFFER,
    /// The most recently bound program is a compute program.
    GRAPHICS,
    /// The textures, environment modes and capabilities that switch between generated shaders.
    FIXED_SELECTOR,
    /// Anything else that the generated fixed-function shaders depend on.
    FIXED_PROGRAM,
    PROGRAM,
    /// Validation that spans state groups, such as which primitive modes may be drawn.
    DRAW_VALIDITY,
    VERTEX_ARRAYS,
    /// Only the formats of some arrays have changed.
    VERTEX_FORMATS,
    CURRENT_ATTRIBUTES,
    TEXTURES,
    /// Only the texture units whose texture or sampler binding has changed.
    REBOUND_TEXTURES,
    IMAGES,
    /// Only the image units whose binding has changed.
    REBOUND_IMAGES,
    UNIFORM_BUFFERS,
    /// Only the binding points whose buffer range has changed.
    REBOUND_UNIFORM_BUFFERS,
    /// Storage and atomic counter buffers.
    STORAGE_BUFFERS,
    TRANSFORM_FEEDBACK,
    /// Viewports, depth ranges and scissors.
    VIEWPORT,
    /// Polygon, line, point, clip and shading state.
    RASTERIZER,
    MULTISAMPLE,
    DEPTH_STENCIL,
    BLEND,
    /// Only the matrices, which change far more often than the other state uniforms.
    MATRICES,
    /// Only the color factor of the generated vertex stage.
    COLOR_FACTOR,
    /// Only the state uniforms that depend on materials.
    MATERIALS,
    /// Anything that a built-in state uniform can read.
    STATE_UNIFORMS,
    /// Uniform buffer 0.
    UNIFORMS,
}

/// A conservative set of changed units or binding points. Indices that are equal modulo 64 share a bit.
#[derive(Clone, Copy, Default)]
pub(crate) struct ChangedBindings(u64);

impl ChangedBindings {
    pub const ALL: Self = Self(!0);

    #[inline]
    pub fn insert(&mut self, index: usize) {
        self.0 |= 1 << (index % 64);
    }

    #[inline]
    pub fn contains(self, index: usize) -> bool {
        self.0 >> (index % 64) & 1 != 0
    }
}

impl Dirty {
    /// The state that a draw reads.
    pub const DRAW: Self = Self::all();
    /// Vertex input: arrays and current attribute values.
    pub const VERTICES: Self = Self::VERTEX_ARRAYS
        .union(Self::VERTEX_FORMATS)
        .union(Self::CURRENT_ATTRIBUTES);
    /// The resources that shaders read.
    pub const RESOURCES: Self = Self::TEXTURES
        .union(Self::IMAGES)
        .union(Self::REBOUND_TEXTURES)
        .union(Self::REBOUND_IMAGES)
        .union(Self::UNIFORM_BUFFERS)
        .union(Self::REBOUND_UNIFORM_BUFFERS)
        .union(Self::STORAGE_BUFFERS)
        .union(Self::UNIFORMS);
    /// The state that depends on the `glClampColor` modes.
    pub const CLAMPING: Self = Self::RASTERIZER
        .union(Self::BLEND)
        .union(Self::STATE_UNIFORMS)
        .union(Self::FIXED_PROGRAM);
    /// The state that depends on raster state or on the draw framebuffer's size and formats.
    pub const RASTER: Self = Self::CLAMPING
        .union(Self::VIEWPORT)
        .union(Self::MULTISAMPLE)
        .union(Self::DEPTH_STENCIL)
        .union(Self::DRAW_VALIDITY);
    /// The state that a compute dispatch reads.
    pub const DISPATCH: Self = Self::RESOURCES
        .union(Self::PROGRAM)
        .union(Self::MATRICES)
        .union(Self::MATERIALS)
        .union(Self::STATE_UNIFORMS);
}
