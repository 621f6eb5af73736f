//! Reflection data of a linked program, for GL's queries and `glUniform*`.
//!
//! Names are those that the program interface queries report, so array names end in `[0]`. SPIR-V
//! programs have empty names, so all cross-references are indices.

use crate::leaf::Leaf;
use serde::{Deserialize, Serialize};
use vitriol_ir::{Global, HandleType, ImageType, Scalar, Stage, Stages, Type};

/// The type of a resource, without array dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ValueType {
    /// A scalar has one column and one row, and a vector one column.
    Numeric {
        scalar: Scalar,
        columns: u8,
        rows: u8,
    },
    Sampler(ImageType),
    Image(ImageType),
    AtomicCounter,
    /// Transform feedback's `gl_SkipComponents` and `gl_NextBuffer`.
    None,
}

impl ValueType {
    /// Converts the innermost element type of `ty`.
    pub fn from_type(ty: &Type) -> Self {
        match (ty.without_arrays(), ty.without_arrays().shape()) {
            (_, Some((scalar, columns, rows))) => Self::Numeric {
                scalar,
                columns,
                rows,
            },
            (Type::Sampler(image), _) => Self::Sampler(*image),
            (Type::Image(image), _) => Self::Image(*image),
            (Type::AtomicUint, _) => Self::AtomicCounter,
            _ => Self::None,
        }
    }

    /// Returns the declared type of `leaf`. For a lowered bindless handle, this is its sampler or
    /// image type.
    pub(crate) fn from_leaf(leaf: &Leaf) -> Self {
        match leaf.qualifiers.handle {
            Some(HandleType {
                image,
                is_image: true,
            }) => Self::Image(image),
            Some(HandleType { image, .. }) => Self::Sampler(image),
            None => Self::from_type(leaf.ty),
        }
    }

    /// Returns the number of 32-bit words in one tightly packed value. A sampler or image stores
    /// its unit in one word.
    pub fn word_count(self) -> u32 {
        match self {
            Self::Numeric {
                scalar,
                columns,
                rows,
            } => u32::from(columns * rows) * scalar.byte_size() / 4,
            Self::Sampler(_) | Self::Image(_) => 1,
            Self::AtomicCounter | Self::None => 0,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reflection {
    pub stages: Stages,
    pub separable: bool,
    pub es: bool,
    /// Default-block uniforms, atomic counters and the members of uniform blocks.
    pub uniforms: Vec<Uniform>,
    /// Indexed by uniform location.
    pub locations: Vec<Location>,
    /// The sorted indices of the uniforms that accept bindless handles.
    pub bindless_uniforms: Vec<u32>,
    /// The initial values of all default-block uniforms, tightly packed. Booleans are 0 or 1.
    pub storage: Vec<u32>,
    /// Each element of a block array has its own entry.
    pub uniform_blocks: Vec<Block>,
    pub storage_blocks: Vec<Block>,
    pub buffer_variables: Vec<Uniform>,
    pub counter_buffers: Vec<Block>,
    /// The inputs of the first stage.
    pub inputs: Vec<Variable>,
    /// The outputs of the last stage.
    pub outputs: Vec<Variable>,
    pub feedback_varyings: Vec<FeedbackVarying>,
    pub separate_feedback: bool,
    /// Indexed by `Stage as usize`.
    pub per_stage: [StageReflection; 6],
}

/// A uniform or buffer variable of a basic type, or an array of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Uniform {
    pub name: String,
    pub ty: ValueType,
    /// `None` for a non-array, and zero for a runtime-sized array.
    pub array_size: Option<u32>,
    pub stages: Stages,
    pub storage: UniformStorage,
}

impl Uniform {
    pub fn element_count(&self) -> u32 {
        self.array_size.unwrap_or(1)
    }
}

/// Where the value of a uniform is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum UniformStorage {
    /// `storage` is the index of the uniform's first word in [`Reflection::storage`].
    DefaultBlock {
        location: Option<u32>,
        storage: u32,
    },
    /// Built-in state, which belongs to the context.
    BuiltInState,
    Block(BlockMember),
    /// `buffer` indexes [`Reflection::counter_buffers`].
    AtomicCounter {
        buffer: u32,
        offset: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockMember {
    /// The block index. For a block array, the index of its first element.
    pub block: u32,
    pub offset: u32,
    pub array_stride: u32,
    pub matrix_stride: u32,
    pub row_major: bool,
    pub top_level_array_size: u32,
    pub top_level_array_stride: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    Unused,
    /// The explicit location of an inactive uniform. Writes to it are ignored.
    Inactive,
    Uniform {
        index: u32,
        element: u32,
    },
}

/// A uniform block, storage block or atomic counter buffer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    /// The binding at link time. The application may later change the binding of a uniform or
    /// storage block.
    pub binding: u32,
    pub size: u32,
    /// The indices of the block's uniforms or buffer variables.
    pub members: Vec<u32>,
    pub stages: Stages,
}

/// An input or output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub ty: ValueType,
    pub array_size: Option<u32>,
    pub location: Option<u32>,
    /// The number of locations between consecutive array elements.
    pub location_stride: u32,
    pub component: u32,
    pub index: u32,
    pub patch: bool,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeedbackVarying {
    pub name: String,
    pub ty: ValueType,
    pub size: u32,
    pub buffer: u32,
    pub offset: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageReflection {
    pub parameters: Vec<Parameter>,
    /// Indexed by sampler slot.
    pub samplers: Vec<OpaqueSlot>,
    /// Indexed by image slot.
    pub images: Vec<OpaqueSlot>,
    /// The samplers and images that the stage reads as handles.
    pub handles: Vec<HandleSlot>,
    /// The block index for each uniform buffer slot, starting at slot 1.
    pub uniform_blocks: Vec<u32>,
    /// The block index for each storage buffer slot.
    pub storage_blocks: Vec<u32>,
    /// The counter buffers, whose storage buffer slots follow those of the blocks.
    pub counter_buffers: Vec<u32>,
    pub subroutines: Vec<Subroutine>,
    pub subroutine_uniforms: Vec<SubroutineUniform>,
    /// The declarations of the inputs and outputs that interface with other programs, for pipeline
    /// validation.
    pub open_interface: Vec<Global>,
}

impl StageReflection {
    /// Returns the highest subroutine uniform location plus one.
    pub fn subroutine_location_count(&self) -> u32 {
        self.subroutine_uniforms
            .iter()
            .map(|uniform| uniform.locations().end)
            .max()
            .unwrap_or(0)
    }
}

/// An entry of a stage's parameter list: an array element or matrix column of a default-block
/// uniform. A value larger than 16 bytes has two entries. The entries of one uniform are
/// consecutive and in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Indexes [`Reflection::uniforms`].
    pub uniform: u32,
    /// The index of the first uniform of the enclosing top-level variable.
    pub top_level_uniform: u32,
    /// The size in 32-bit words.
    pub components: u32,
    /// The byte offset in uniform buffer 0. Offsets from its `uniforms_size` on are in the array buffer.
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpaqueSlot {
    /// The word of [`Reflection::storage`] that holds the unit.
    pub storage: u32,
    pub image: ImageType,
    /// The declaration has a `binding` qualifier.
    pub has_binding: bool,
    /// The stage reads the sampler with `texelFetch`, which decodes sRGB regardless of the sampler
    /// state.
    pub is_fetched: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subroutine {
    pub name: String,
    pub index: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubroutineUniform {
    pub name: String,
    pub array_size: Option<u32>,
    pub location: u32,
    /// The indices of the subroutines that this uniform can select.
    pub compatible: Vec<u32>,
}

impl SubroutineUniform {
    pub fn locations(&self) -> std::ops::Range<u32> {
        self.location..self.location + self.array_size.unwrap_or(1)
    }
}

impl Reflection {
    /// Returns every resource name.
    pub(crate) fn names_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let uniforms = self
            .uniforms
            .iter_mut()
            .chain(&mut self.buffer_variables)
            .map(|uniform| &mut uniform.name);
        let blocks = self
            .uniform_blocks
            .iter_mut()
            .chain(&mut self.storage_blocks)
            .map(|block| &mut block.name);
        let variables = self
            .inputs
            .iter_mut()
            .chain(&mut self.outputs)
            .map(|variable| &mut variable.name);
        uniforms.chain(blocks).chain(variables).chain(
            self.feedback_varyings
                .iter_mut()
                .map(|varying| &mut varying.name),
        )
    }
}

/// A default-block sampler or image that is stored as a 64-bit handle in uniform buffer 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandleSlot {
    /// The word of [`Reflection::storage`] that holds the unit.
    pub storage: u32,
    /// The byte offset in uniform buffer 0.
    pub offset: u32,
    pub ty: HandleType,
}
