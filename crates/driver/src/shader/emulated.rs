//! The values that the emulation passes read: push constants, and a buffer for state that is too
//! large for them.

use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use vitriol_ir::*;
use vitriol_link::ResourceKind;
use vitriol_pipe::{MAX_CLIP_PLANES, SampleLocations};

use super::{Binding, KeyFlags};

const PUSH_CONSTANTS_NAME: &str = "gl_VitriolPushed";
const TABLES_NAME: &str = "gl_VitriolTables";
const FETCH_ATTACHMENT_NAME: &str = "gl_VitriolDestination";

macro_rules! push_constants {
    ($($(#[$doc:meta])* $name:ident: $scalar:ident,)*) => {
        /// One word of the push constants.
        #[derive(Clone, Copy, Debug)]
        pub enum PushConstant { $($(#[$doc])* $name,)* }

        const PUSH_CONSTANTS: &[(PushConstant, Scalar)] = &[$((PushConstant::$name, Scalar::$scalar)),*];
    };
}

push_constants! {
    FirstDrawId: Int,
    /// All ones in an indexed draw. Otherwise GL's base vertex is zero, and Vulkan's is the first vertex.
    BaseVertexMask: Int,
    PrimitiveShift: Int,
    View: Uint,
    PointSize: Float,
    ProgramPointSize: Uint,
    MinPointSize: Float,
    MaxPointSize: Float,
    ClipEnables: Uint,
    ClampVertexColor: Uint,
    /// Bit 0 passes less, bit 1 equal and bit 2 greater.
    AlphaTest: Uint,
    AlphaReference: Float,
    ClampTestedAlpha: Uint,
    FramebufferHeight: Float,
    FlipPointCoord: Uint,
    /// All ones when multisampling is disabled, where GL ignores a shader's sample mask.
    ForcedSampleMask: Int,
    OuterLevel0: Float,
    OuterLevel1: Float,
    OuterLevel2: Float,
    OuterLevel3: Float,
    InnerLevel0: Float,
    InnerLevel1: Float,
    /// The part of the polygon offset that the last vertex stage adds, in normalized device coordinates.
    DepthOffset: Float,
    /// The normalized depth of the near plane in Vulkan: 0 or -1.
    NearPlane: Float,
    /// This word and the following ones are set only for emulated smooth lines.
    LineWidth: Float,
    ViewportScaleX: Float,
    ViewportScaleY: Float,
    ViewportCenterX: Float,
    ViewportCenterY: Float,
}

pub type PushConstants = [u32; PUSH_CONSTANTS.len()];

pub const PUSH_CONSTANT_BYTES: u32 = size_of::<PushConstants>() as u32;
const _: () = assert!(PUSH_CONSTANT_BYTES <= 128);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tables {
    /// A disabled plane is all zeros, and clips nothing.
    pub eye_planes: [[f32; 4]; MAX_CLIP_PLANES],
    pub clip_planes: [[f32; 4]; MAX_CLIP_PLANES],
    pub stipple: [u32; 32],
    /// The grid's width, its height, the sample count and padding, then the offsets of [`SampleLocations`] as bytes.
    pub sample_locations: [u32; 4 + SampleLocations::MAX_COUNT / 2],
}

fn declare_global(b: &Builder, name: &str, storage: Storage, ty: impl FnOnce() -> Type) -> Expr {
    let existing = b.module().globals.find(|global| &*global.name == name);
    b.global(existing.unwrap_or_else(|| b.add_global(Global::new(name, ty(), storage))))
}

fn create_member(name: &str, ty: Type, offset: usize) -> Member {
    Member {
        qualifiers: Qualifiers {
            offset: Some(offset as u32),
            ..Qualifiers::default()
        },
        ..Member::new(name, ty)
    }
}

impl PushConstant {
    pub fn read(self, b: &Builder) -> Expr {
        self.read_nth(b, 0)
    }

    /// Reads the word that comes `step` words after this one.
    pub fn read_nth(self, b: &Builder, step: u32) -> Expr {
        let member = |&(word, scalar): &(PushConstant, Scalar)| {
            create_member(
                &format!("{word:?}"),
                Type::Scalar(scalar),
                word as usize * 4,
            )
        };
        let block = || {
            Type::new_block(
                PUSH_CONSTANTS_NAME,
                PUSH_CONSTANTS.iter().map(member).collect(),
            )
        };
        b.member(
            declare_global(b, PUSH_CONSTANTS_NAME, Storage::PushConstant, block),
            self as u32 + step,
        )
    }

    /// Returns whether the word has any of `bits` set.
    pub fn has_any_bit(self, b: &Builder, bits: u32) -> Expr {
        b.op(
            Op::NotEqual,
            &[b.op(Op::And, &[self.read(b), b.uint(bits)]), b.uint(0)],
        )
    }
}

impl Tables {
    fn get_member(b: &Builder, member: u32) -> Expr {
        let vectors = |scalar, length| {
            Type::Array(Arc::new(ArrayType {
                element: Type::Vector(scalar, 4),
                length: Some(length),
                stride: Some(16),
            }))
        };
        let rows = |scalar| vectors(scalar, 8);
        let members = || {
            vec![
                create_member(
                    "eye_planes",
                    rows(Scalar::Float),
                    offset_of!(Self, eye_planes),
                ),
                create_member(
                    "clip_planes",
                    rows(Scalar::Float),
                    offset_of!(Self, clip_planes),
                ),
                create_member("stipple", rows(Scalar::Uint), offset_of!(Self, stipple)),
                create_member(
                    "sample_locations",
                    vectors(Scalar::Uint, 1 + SampleLocations::MAX_COUNT as u32 / 8),
                    offset_of!(Self, sample_locations),
                ),
            ]
        };
        b.member(
            declare_global(b, TABLES_NAME, Storage::Uniform, || {
                Type::new_block(TABLES_NAME, members())
            }),
            member,
        )
    }

    pub fn get_clip_plane(b: &Builder, in_eye_space: bool, plane: u32) -> Expr {
        b.index_constant(Self::get_member(b, u32::from(!in_eye_space)), plane)
    }

    pub fn pack_sample_locations(
        locations: Option<&SampleLocations>,
        sample_count: u32,
    ) -> [u32; 4 + SampleLocations::MAX_COUNT / 2] {
        let mut words = [0; _];
        if let Some(SampleLocations { grid, offsets }) = locations {
            words[..3].copy_from_slice(&[grid[0].into(), grid[1].into(), sample_count]);
            bytemuck::cast_slice_mut(&mut words[4..]).copy_from_slice(offsets);
        }
        words
    }

    /// Returns the offset from the pixel center, as a `vec2`, of `sample` in `pixel`. Both are signed integers.
    pub fn get_sample_offset(b: &Builder, pixel: Expr, sample: Expr) -> Expr {
        let table = Self::get_member(b, 3);
        let header = b.convert(b.index_constant(table, 0), Scalar::Int);
        let [width, sample_count] = [0, 2].map(|component| b.index_constant(header, component));
        let cell = b.op(Op::Mod, &[pixel, b.truncate(header, 2)]);
        let cell_index = b.add(
            b.mul(b.index_constant(cell, 1), width),
            b.index_constant(cell, 0),
        );
        let index = b.add(b.mul(cell_index, sample_count), sample);
        let extract =
            |value, offset, count| b.op(Op::BitfieldExtract, &[value, offset, b.int(count)]);
        let vector = b.index(
            table,
            b.add(b.op(Op::ShiftRight, &[index, b.int(3)]), b.int(1)),
        );
        let word = b.index(vector, extract(b.convert(index, Scalar::Uint), b.int(1), 2));
        let first_bit = b.mul(b.op(Op::And, &[index, b.int(1)]), b.int(16));
        let steps = [0, 8].map(|bit| extract(word, b.add(first_bit, b.int(bit)), 8));
        let steps = b.convert(b.construct_vector(&steps), Scalar::Float);
        b.sub(
            b.div(steps, b.float(SampleLocations::STEP_COUNT)),
            b.float(0.5),
        )
    }

    /// `row` is an `int` below 32.
    pub fn stipple_row(b: &Builder, row: Expr) -> Expr {
        let rows = b.index(
            Self::get_member(b, 2),
            b.op(Op::ShiftRight, &[row, b.int(2)]),
        );
        b.index(rows, b.op(Op::And, &[row, b.int(3)]))
    }
}

/// Declares a color attachment for reading: an input attachment, or a sampler for the array of its
/// layers.
pub fn declare_fetch_attachment(
    b: &Builder,
    attachment: u32,
    scalar: Scalar,
    flags: KeyFlags,
) -> Expr {
    let multisampled = flags.contains(KeyFlags::MULTISAMPLED_FETCH);
    let image = ImageType {
        scalar,
        multisampled,
        ..ImageType::new(Dimension::Attachment)
    };
    let ty = if flags.contains(KeyFlags::SAMPLED_FETCH) {
        Type::Sampler(ImageType {
            dimension: Dimension::D2,
            arrayed: true,
            ..image
        })
    } else {
        Type::Image(image)
    };
    let qualifiers = Qualifiers {
        index: Some(attachment),
        ..Qualifiers::default()
    };
    let existing = b
        .module()
        .globals
        .find(|global| &*global.name == FETCH_ATTACHMENT_NAME && global.qualifiers == qualifiers);
    b.global(existing.unwrap_or_else(|| {
        b.add_global(
            Global::new(FETCH_ATTACHMENT_NAME, ty, Storage::Uniform).with_qualifiers(qualifiers),
        )
    }))
}

/// Lists the driver's own resources that `module` declares.
pub fn list_driver_resources(module: &Module) -> Vec<(GlobalId, Binding)> {
    let binding = |global: &Global| match &*global.name {
        TABLES_NAME => Some(Binding::for_tables(ResourceKind::UniformBuffer)),
        FETCH_ATTACHMENT_NAME => Some(Binding::for_fetch_attachment(
            global.qualifiers.index?,
            matches!(global.ty, Type::Sampler(_)),
        )),
        _ => None,
    };
    module
        .globals
        .iter_with_handles()
        .filter_map(|(id, global)| Some((id, binding(global)?)))
        .collect()
}
