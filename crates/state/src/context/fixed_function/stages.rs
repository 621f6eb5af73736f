//! The caches of generated shaders, and the state for which they were last selected.

use std::hash::Hash;

use foldhash::HashMap;
use vitriol_ir::{BuiltIn, MAX_TEXTURE_COORDS, Module, Storage};
use vitriol_legacy::fixed::{FragmentKey, VertexFlags, VertexKey};
use vitriol_legacy::pixel_rectangle::ImageKind;
use vitriol_legacy::{TextureUse, ati};

use crate::context::fixed_function::shadow_fallback::ShadowUnits;
use crate::core::gl::GLenum;
use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::executable::{self, ProgramExecutable};

/// A cache is cleared when it reaches this many shaders.
const MAX_CACHED_SHADERS: usize = 1024;

/// Generated shaders by key.
#[derive(Default)]
pub(crate) struct ShaderCache<K> {
    last: Option<(K, Handle<ProgramExecutable>)>,
    all: HashMap<K, Handle<ProgramExecutable>>,
}

impl<K: Copy + Eq + Hash> ShaderCache<K> {
    pub(crate) fn get_or_compile(
        &mut self,
        shared: &mut Shared,
        key: &K,
        compile: impl FnOnce() -> Module,
    ) -> GlResult<Handle<ProgramExecutable>> {
        if let Some((last, linked)) = &self.last
            && last == key
        {
            return Ok(*linked);
        }
        let linked = match self.all.get(key) {
            Some(&linked) => linked,
            None => {
                let linked = executable::link_generated_stage(shared, compile())?;
                if self.all.len() == MAX_CACHED_SHADERS {
                    self.clear(shared);
                }
                *self.all.entry(*key).or_insert(linked)
            }
        };
        self.last = Some((*key, linked));
        Ok(linked)
    }

    fn clear(&mut self, shared: &mut Shared) {
        self.all
            .drain()
            .for_each(|(_, linked)| executable::release_generated_stage(shared, linked));
    }
}

/// The stages that replace the application's while a bitmap or pixel rectangle is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RectangleStages {
    /// `None` unless fragment processing is fixed function, or is bypassed.
    pub image: Option<ImageKind>,
    /// The fragment stage only reads the color or the image. Otherwise, only the vertex stage is replaced.
    pub bypasses_fragment_processing: bool,
}

/// How a unit's texture is sampled, and its base format.
pub(crate) type SampledTexture = Option<(TextureUse, GLenum)>;

/// The part of the shader keys' state that applications switch between draws, in a form that is quick to compare.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct StageSelector {
    pub enables: u32,
    /// 16 bits for each texture unit.
    pub units: u128,
}

/// The generated stages of one [`StageSelector`].
#[derive(Clone, Copy)]
pub(crate) struct GeneratedStages {
    pub selector: StageSelector,
    pub vertex: Handle<ProgramExecutable>,
    pub fragment: Handle<ProgramExecutable>,
    pub vertex_flags: VertexFlags,
}

#[derive(Default)]
pub struct StageSelection {
    /// The value for which the stages were last selected.
    pub(crate) selector: StageSelector,
    /// The selections since `Dirty::FIXED_PROGRAM` was last set.
    pub(crate) recent: Vec<GeneratedStages>,
    pub vertex_is_fixed: bool,
    pub(crate) vertex_is_glsl: bool,
    /// The vertex stage is generated from a [`VertexKey`].
    pub(crate) has_generated_vertex_stage: bool,
    /// No stage is the application's.
    pub(crate) has_only_generated_stages: bool,
    /// The value of `StateToken::ColorFactor`, if it is not all ones.
    pub(crate) color_factor: Option<[u32; 4]>,
    pub rectangle_stages: Option<RectangleStages>,
    /// The flags of the fixed-function vertex stage that affect rasterizer state.
    pub(crate) vertex_flags: VertexFlags,
    pub(crate) vertex: ShaderCache<VertexKey>,
    pub(crate) fragment: ShaderCache<FragmentKey>,
    pub(crate) rectangle_vertex: ShaderCache<Option<ImageKind>>,
    pub(crate) capture_fragment: ShaderCache<()>,
    /// Keyed by the shader's definition ID.
    pub(crate) ati: ShaderCache<(u64, ati::Environment)>,
    /// The value for which the fragment stage was last selected.
    pub shadow_units: ShadowUnits,
    /// Variants of assembly fragment programs, keyed by the original program.
    pub(crate) shadow_fallbacks: ShaderCache<(Option<Handle<ProgramExecutable>>, ShadowUnits)>,
    /// The last application fragment stage that followed the fixed-function vertex stage, and the
    /// outputs it reads.
    pub(crate) consumer: Option<(Handle<ProgramExecutable>, RequiredOutputs)>,
}

impl StageSelection {
    pub fn release(&mut self, shared: &mut Shared) {
        self.vertex.clear(shared);
        self.fragment.clear(shared);
        self.rectangle_vertex.clear(shared);
        self.capture_fragment.clear(shared);
        self.ati.clear(shared);
        self.shadow_fallbacks.clear(shared);
    }
}

/// The optional outputs of the vertex stage that the next stage reads.
#[derive(Clone, Copy, Default)]
pub struct RequiredOutputs {
    pub(crate) flags: VertexFlags,
    pub(crate) fog: bool,
    pub(crate) tex_coords: [bool; MAX_TEXTURE_COORDS],
}

impl RequiredOutputs {
    pub const ALL: Self = Self {
        flags: VertexFlags::SECONDARY_COLOR.union(VertexFlags::CLIP_VERTEX),
        fog: true,
        tex_coords: [true; MAX_TEXTURE_COORDS],
    };

    pub(crate) fn from_fragment_key(key: &FragmentKey) -> Self {
        let flags = if key.color_sum {
            VertexFlags::SECONDARY_COLOR
        } else {
            VertexFlags::empty()
        };
        Self {
            flags,
            fog: key.fog.is_some(),
            tex_coords: std::array::from_fn(|unit| key.units[unit].is_some()),
        }
    }

    pub(crate) fn from_fragment_module(module: &Module) -> Self {
        let input = |built_in| module.find_built_in(built_in, Storage::Input);
        let sets =
            input(BuiltIn::TexCoord).map_or(0, |global| module.globals[global].ty.flat_length());
        Self {
            flags: input(BuiltIn::FrontSecondaryColor)
                .map_or(VertexFlags::empty(), |_| VertexFlags::SECONDARY_COLOR),
            fog: input(BuiltIn::FogFragCoord).is_some(),
            tex_coords: std::array::from_fn(|set| set < sets as usize),
        }
    }
}
