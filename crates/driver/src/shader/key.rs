//! The key that distinguishes the variants of a program. Each new key costs a compile, so it holds
//! as little state as possible.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use vitriol_ir::{BuiltIn, ExprKind, Global, Module, Primitive, Storage};
use vitriol_link::Executable;
use vitriol_pipe::{AdvancedBlend, Format, LogicOperation, Stage, Swizzle};

use super::{LUMINANCE, SamplerKey};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct KeyFlags: u32 {
        const USER_CLIP_PLANES = 1;
        /// Points may be drawn, so the last vertex stage must write a point size.
        const POINT_SIZE = 1 << 1;
        /// The device clips depth from 0 to w only.
        const REMAP_DEPTH = 1 << 2;
        /// The position includes a part of the polygon offset.
        const DEPTH_OFFSET = 1 << 15;
        const LAST_VERTEX_STAGE = Self::USER_CLIP_PLANES.bits() | Self::POINT_SIZE.bits() | Self::REMAP_DEPTH.bits()
            | Self::DEPTH_OFFSET.bits();

        /// The fragment stage applies the clip distances.
        const FRAGMENT_CLIPPING = 1 << 16;
        /// The fragment stage computes the coverage of antialiased lines.
        const SMOOTH_LINES = 1 << 17;
        /// The flags that add varyings, and so affect the last vertex stage and the fragment stage.
        const ADDS_VARYINGS = Self::INDEXED.bits() | Self::FRAGMENT_CLIPPING.bits() | Self::SMOOTH_LINES.bits();

        const FLAT_SHADE = 1 << 3;
        const TWO_SIDED = 1 << 4;
        const PER_SAMPLE = 1 << 5;
        const ALPHA_TEST = 1 << 6;
        const CLAMP_COLOR = 1 << 7;
        const POLYGON_STIPPLE = 1 << 8;
        const SMOOTH_POINTS = 1 << 9;
        /// The attachments that the shader reads are multisampled.
        const MULTISAMPLED_FETCH = 1 << 10;
        /// Small uniform blocks are read by index.
        const INDEXED = 1 << 11;
        /// The attachments that the shader reads are bound as textures.
        const SAMPLED_FETCH = 1 << 12;
        /// The sampled attachments are read at the fragment's layer.
        const LAYERED_FETCH = 1 << 13;
        /// The draw is recorded once for each sample, which represents the pixel center.
        const CENTER_SAMPLED = 1 << 14;

        /// The framebuffer is flipped, and the fragment stage depends on the direction of y.
        const FLIPPED = 1 << 22;
        /// The fragment stage interpolates at programmable sample locations.
        const SAMPLE_LOCATIONS = 1 << 23;

        const READS_TABLES = Self::USER_CLIP_PLANES.bits() | Self::POLYGON_STIPPLE.bits() | Self::SAMPLE_LOCATIONS.bits();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VariantKey {
    pub flags: KeyFlags,
    /// A bit for each legacy texture coordinate that is replaced by the point sprite coordinate.
    pub sprite_coordinates: u8,
    /// The last location that `gl_FragColor` is copied to.
    pub last_broadcast: u8,
    /// A bit for each color output whose alpha is stored as red.
    pub alpha_to_red: u8,
    /// The patch size, for a program that needs a generated tessellation control stage.
    pub patch_vertices: u8,
    /// The local size, for a compute shader with a variable group size.
    pub group_size: [u16; 3],
    pub advanced_blend: Option<AdvancedBlend>,
    pub logic_operation: Option<LogicOperation>,
    /// The attachments that `logic_operation` applies to, with their formats.
    pub logic_attachments: Vec<(u8, Format)>,
    /// The bound attachments that the shader reads, each with the swizzle from its stored channels.
    pub fetch_attachments: Vec<(u8, [Swizzle; 4])>,
    /// The non-default sampler keys, by stage and sampler slot.
    pub sampler_keys: SmallVec<[(Stage, u8, SamplerKey); 2]>,
}

impl VariantKey {
    /// Derives a key that is valid for `executable` from arbitrary bytes, for fuzzing.
    pub fn from_fuzz_input(
        executable: &Executable,
        [
            low,
            high,
            sprites,
            broadcast,
            red,
            patch,
            sampler_key,
            highest,
        ]: [u8; 8],
    ) -> Self {
        let program_info = ProgramInfo::from_executable(executable);
        let requested_flags =
            KeyFlags::from_bits_truncate(u32::from_le_bytes([low, high, highest, 0]));
        let mut flags = requested_flags & (program_info.flags | KeyFlags::INDEXED);
        flags.set(
            KeyFlags::INDEXED,
            flags.contains(KeyFlags::INDEXED) && !super::find_indexed_blocks(executable).is_empty(),
        );
        let swizzle = (sampler_key & 8 != 0).then_some(LUMINANCE);
        let sampler_key = SamplerKey {
            clamped: sampler_key & 7,
            shadow_swizzle: swizzle,
            fetch_swizzle: swizzle,
            is_cube_as_array: sampler_key & 16 != 0,
            filter: None,
        };
        Self {
            flags,
            sprite_coordinates: if program_info.reads_texture_coordinates {
                sprites
            } else {
                0
            },
            last_broadcast: if program_info.broadcasts_color {
                broadcast % 8
            } else {
                0
            },
            alpha_to_red: red & program_info.outputs,
            patch_vertices: 1 + patch % 32,
            sampler_keys: Stage::ALL
                .into_iter()
                .map(|stage| (stage, 0, sampler_key))
                .collect(),
            ..Self::default()
        }
    }

    /// Returns a bit for each of `logic_attachments`.
    pub fn get_logic_attachment_mask(&self) -> u8 {
        let attachments = self.logic_attachments.iter();
        attachments.fold(0, |mask, (attachment, _)| mask | 1 << attachment)
    }

    /// Returns the key of sampler `slot`, in a key that [`Self::for_stage`] returned.
    pub fn find_sampler_key(&self, slot: u32) -> Option<&SamplerKey> {
        let mut entries = self.sampler_keys.iter();
        entries
            .find(|entry| u32::from(entry.1) == slot)
            .map(|entry| &entry.2)
    }

    /// Returns the part of the key that `stage` depends on, so that variants share their unchanged
    /// stages.
    pub fn for_stage(&self, stage: Stage, executable: &Executable) -> Self {
        let sampler_keys = self
            .sampler_keys
            .iter()
            .copied()
            .filter(|sampler_key| sampler_key.0 == stage)
            .collect();
        let is_last = executable
            .last_vertex_stage()
            .is_some_and(|code| code.module.stage == stage);
        match stage {
            Stage::Fragment => Self {
                flags: self.flags - KeyFlags::LAST_VERTEX_STAGE,
                patch_vertices: 0,
                sampler_keys,
                ..self.clone()
            },
            Stage::Compute => Self {
                group_size: self.group_size,
                sampler_keys,
                ..Self::default()
            },
            Stage::TessControl => Self {
                patch_vertices: self.patch_vertices,
                sampler_keys,
                ..Self::default()
            },
            _ if is_last => Self {
                flags: self.flags & (KeyFlags::LAST_VERTEX_STAGE | KeyFlags::ADDS_VARYINGS),
                sampler_keys,
                ..Self::default()
            },
            _ => Self {
                sampler_keys,
                ..Self::default()
            },
        }
    }
}

/// The class of primitive that reaches the rasterizer, before the polygon mode applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrimitiveClass {
    Points,
    Lines,
    Polygons,
}

/// Facts about a linked program, which determine the state that affects its variants and draws.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProgramInfo {
    pub flags: KeyFlags,
    /// The flags that the generic variant always has, so that enabling their state causes no
    /// compile.
    pub generic_key_flags: KeyFlags,
    pub reads_texture_coordinates: bool,
    pub broadcasts_color: bool,
    /// A bit for each stage of the program.
    pub stages: u8,
    pub needs_control_stage: bool,
    pub has_variable_group_size: bool,
    pub has_advanced_blend: bool,
    /// A bit for each attachment that the shader reads with framebuffer fetch.
    pub fetched: u8,
    pub fetches_coherently: bool,
    pub writes_clip_distance: bool,
    /// The program can draw to layers other than the first.
    pub writes_layer: bool,
    /// The number of multiview layers that each draw renders to.
    pub views: u8,
    /// The program uses multiview, or reads the draw ID, base vertex or primitive ID, so each draw
    /// needs its own push constants.
    pub reads_draw_parameters: bool,
    /// A bit for each color output.
    pub outputs: u8,
    /// `None` if the draw's topology determines the primitive class.
    pub primitive_class: Option<PrimitiveClass>,
    /// For each stage, a bit for each sampler slot.
    pub samplers: [u32; Stage::COUNT],
    /// The slots whose shadow lookups return four components.
    pub depth_mode_samplers: [u32; Stage::COUNT],
}

fn get_output_primitive_class(module: &Module) -> Option<PrimitiveClass> {
    let info = &module.info;
    match (module.stage, info.output_primitive, info.input_primitive) {
        (Stage::Geometry, Some(Primitive::Points), _) => Some(PrimitiveClass::Points),
        (Stage::TessEvaluation, ..) if info.point_mode => Some(PrimitiveClass::Points),
        (Stage::Geometry, Some(Primitive::LineStrip), _)
        | (Stage::TessEvaluation, _, Some(Primitive::Isolines)) => Some(PrimitiveClass::Lines),
        (Stage::Geometry | Stage::TessEvaluation, ..) => Some(PrimitiveClass::Polygons),
        _ => None,
    }
}

/// Returns a bit for each attachment that a fragment shader reads with framebuffer fetch.
fn get_fetched_attachment_mask(module: &Module) -> u8 {
    let bits = |global: &Global| match (global.qualifiers.built_in, global.qualifiers.location) {
        (Some(BuiltIn::LastFragData), _) => (1u32 << global.ty.flat_length().min(u8::BITS)) - 1,
        (_, Some(location)) if global.qualifiers.framebuffer_fetch => {
            ((1 << global.ty.flat_length().min(u8::BITS)) - 1) << location
        }
        _ => 0,
    };
    module
        .globals
        .iter()
        .fold(0, |all, global| all | bits(global) as u8)
}

/// Returns a bit for each attachment that is read by framebuffer fetch or by an advanced blend
/// equation.
pub fn get_read_attachment_mask(module: &Module) -> u8 {
    get_fetched_attachment_mask(module) | u8::from(module.info.advanced_blend != 0)
}

pub fn writes_layer(executable: &Executable) -> bool {
    executable.last_vertex_stage().is_some_and(|code| {
        code.module
            .find_built_in(BuiltIn::Layer, Storage::Output)
            .is_some()
            || code.module.info.view_count > Some(1)
    })
}

/// Whether the last vertex stage's outputs leave `count` locations after the position, as Vulkan counts.
fn has_free_locations(executable: &Executable, count: u32) -> bool {
    let Some(code) = executable.last_vertex_stage() else {
        return false;
    };
    super::count_locations(&code.module, Storage::Output) + count < executable.varying_locations
}

impl ProgramInfo {
    pub fn from_executable(executable: &Executable) -> Self {
        let has = |stage, storage, built_in| {
            executable
                .stage(stage)
                .is_some_and(|code| code.module.find_built_in(built_in, storage).is_some())
        };
        let reads = |built_in| has(Stage::Fragment, Storage::Input, built_in);
        let fragment = executable.stage(Stage::Fragment).map(|code| &code.module);
        let last = executable.last_vertex_stage().map(|code| &code.module);
        let has_tables = executable
            .stages
            .iter()
            .flatten()
            .any(|code| !code.module.info.es);
        let primitive_class = last.and_then(get_output_primitive_class);

        let mut flags = KeyFlags::REMAP_DEPTH;
        flags.set(
            KeyFlags::POINT_SIZE,
            last.is_some() && primitive_class != Some(PrimitiveClass::Lines),
        );
        let writes_clip_distance = last.is_some_and(|module| {
            module
                .find_built_in(BuiltIn::ClipDistance, Storage::Output)
                .is_some()
        });
        flags.set(
            KeyFlags::USER_CLIP_PLANES,
            has_tables && !writes_clip_distance,
        );
        flags.set(
            KeyFlags::DEPTH_OFFSET | KeyFlags::FRAGMENT_CLIPPING,
            last.is_some(),
        );
        flags.set(
            KeyFlags::SMOOTH_LINES,
            fragment.is_some() && has_free_locations(executable, 1),
        );
        flags.set(
            KeyFlags::FLAT_SHADE,
            reads(BuiltIn::FrontColor) || reads(BuiltIn::FrontSecondaryColor),
        );
        flags.set(
            KeyFlags::TWO_SIDED,
            reads(BuiltIn::BackColor) || reads(BuiltIn::BackSecondaryColor),
        );
        flags.set(KeyFlags::CENTER_SAMPLED, fragment.is_some());
        flags.set(KeyFlags::POLYGON_STIPPLE, has_tables && fragment.is_some());
        flags.set(
            KeyFlags::PER_SAMPLE
                | KeyFlags::ALPHA_TEST
                | KeyFlags::CLAMP_COLOR
                | KeyFlags::SMOOTH_POINTS,
            fragment.is_some(),
        );
        flags.set(
            KeyFlags::FLIPPED,
            reads(BuiltIn::FragCoord) || reads(BuiltIn::SamplePosition),
        );
        flags |= fragment.map_or(
            KeyFlags::empty(),
            super::lower_framebuffer_parameters::find_operation_flags,
        );
        let has_advanced_blend = fragment.is_some_and(|module| module.info.advanced_blend != 0);
        let views = last.and_then(|module| module.info.view_count).unwrap_or(1) as u8;

        let is_legacy = |module: &Module| {
            !module.info.es && (module.info.version < 140 || module.info.compatibility)
        };
        let broadcasts_color = has(Stage::Fragment, Storage::Output, BuiltIn::FragColor);
        let outputs = executable
            .fragment_outputs
            .iter()
            .fold(0u32, |bits, output| bits | 1 << output.location);
        let mut program_info = Self {
            flags,
            generic_key_flags: if fragment.is_some_and(is_legacy) {
                KeyFlags::ALPHA_TEST
            } else {
                KeyFlags::empty()
            },
            reads_texture_coordinates: reads(BuiltIn::TexCoord),
            broadcasts_color,
            has_variable_group_size: executable
                .stage(Stage::Compute)
                .is_some_and(|code| code.module.info.variable_local_size),
            stages: executable
                .stages
                .iter()
                .flatten()
                .map(|code| 1 << code.module.stage as u8)
                .sum(),
            needs_control_stage: executable.stage(Stage::TessEvaluation).is_some()
                && executable.stage(Stage::TessControl).is_none(),
            has_advanced_blend,
            fetched: fragment.map_or(0, get_fetched_attachment_mask),
            fetches_coherently: fragment
                .is_some_and(|module| module.info.coherent_framebuffer_fetch),
            writes_clip_distance,
            writes_layer: writes_layer(executable),
            views,
            reads_draw_parameters: [BuiltIn::DrawId, BuiltIn::BaseVertex, BuiltIn::ViewId]
                .into_iter()
                .any(|built_in| has(Stage::Vertex, Storage::Input, built_in))
                || views > 1
                || reads(BuiltIn::ViewId)
                || has_tables && reads(BuiltIn::PrimitiveId),
            outputs: if broadcasts_color {
                u8::MAX
            } else {
                outputs as u8
            },
            primitive_class,
            ..Self::default()
        };
        program_info.generic_key_flags.set(
            KeyFlags::POINT_SIZE,
            has_free_locations(executable, 1)
                && primitive_class
                    .is_none_or(|primitive_class| primitive_class == PrimitiveClass::Points),
        );
        executable
            .stages
            .iter()
            .flatten()
            .for_each(|code| program_info.scan_texture_operations(&code.module));
        program_info
    }

    fn scan_texture_operations(&mut self, module: &Module) {
        for function in module.functions.iter() {
            for node in function.expressions.iter() {
                let ExprKind::Texture(texture) = &node.kind else {
                    continue;
                };
                let Some(global) = function
                    .root_global(texture.sampler)
                    .and_then(|id| module.globals.get(id.0 as usize))
                else {
                    continue;
                };
                let slots = global.slot.map_or(0, |slot| {
                    ((1u64 << global.ty.flat_length().min(32)) - 1) << slot
                }) as u32;
                self.samplers[module.stage as usize] |= slots;
                if texture.depth_mode {
                    self.depth_mode_samplers[module.stage as usize] |= slots;
                }
            }
        }
    }
}
