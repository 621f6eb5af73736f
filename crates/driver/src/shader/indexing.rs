//! Selects the uniform blocks that a program reads by index, so that draws which differ only in
//! those blocks can be merged.
//!
//! Such a block is bound as a range that holds an array of its copies. A draw passes the index of
//! each copy in a bit field of its first instance, so no Vulkan command is needed between the
//! draws.

use smallvec::SmallVec;
use vitriol_ir::{BuiltIn, GlobalId, Module, Qualifiers, Storage, Type};
use vitriol_link::{Executable, Resource, ResourceKind, StageCode};
use vitriol_pipe::{BlockSlot, Stage};

use crate::device::UBO_ARRAY_RANGE_SIZE;

pub const INDEX_BITS: u32 = 10;
/// The number of bit fields in the first instance.
pub const MAX_INDEXED_BLOCKS: usize = 3;
const MIN_STRIDE: u64 = UBO_ARRAY_RANGE_SIZE >> INDEX_BITS;
const MAX_STRIDE: u64 = 1024;
/// An indexed read costs an instruction and a direct read is free, which would slow down a longer
/// fragment shader.
const MAX_FRAGMENT_EXPRESSIONS: usize = 400;
/// The indices reach the fragment stage in a varying, so a location must be free.
const MAX_VARYING_LOCATIONS: u32 = 14;

/// Returns the array stride for a block of `block_bytes`, or `None` if the block is too large to be
/// indexed.
#[inline]
pub fn get_array_stride(block_bytes: u64) -> Option<u64> {
    (block_bytes <= MAX_STRIDE).then(|| block_bytes.max(MIN_STRIDE).next_power_of_two())
}

#[derive(Clone, Copy, Debug)]
pub struct IndexedBlock {
    pub stage: Stage,
    pub slot: u32,
    pub global: GlobalId,
    pub bytes: u64,
    pub stride: u64,
}

impl IndexedBlock {
    #[inline]
    pub fn get_slot(&self) -> BlockSlot {
        BlockSlot {
            stage: self.stage,
            slot: self.slot as u8,
        }
    }
}

/// The indexed blocks of a program, in the order of their bit fields.
pub type IndexedBlocks = SmallVec<[IndexedBlock; MAX_INDEXED_BLOCKS]>;

/// Returns the size of a type with explicit layout, without trailing padding.
fn get_explicit_size(ty: &Type, qualifiers: &Qualifiers) -> u64 {
    let vectors = if qualifiers.row_major == Some(true) {
        ty.row_count()
    } else {
        ty.column_count()
    };
    match ty {
        Type::Struct(structure) => structure
            .members
            .iter()
            .map(|member| {
                u64::from(member.qualifiers.offset.unwrap_or(0))
                    + get_explicit_size(&member.ty, &member.qualifiers)
            })
            .fold(0, u64::max),
        Type::Array(array) => {
            u64::from(array.stride.unwrap_or(0)) * u64::from(array.length.unwrap_or(u32::MAX))
        }
        Type::Matrix { .. } => {
            u64::from(qualifiers.matrix_stride.unwrap_or(0)) * u64::from(vectors)
        }
        _ => u64::from(ty.component_count() * ty.scalar().map_or(4, |scalar| scalar.byte_size())),
    }
}

/// One more than the last location that the module's inputs or outputs use.
pub fn count_locations(module: &Module, storage: Storage) -> u32 {
    let varyings = module
        .globals
        .iter()
        .filter(|global| global.storage == storage);
    varyings
        .filter_map(|global| Some(global.qualifiers.location? + global.ty.location_count()))
        .max()
        .unwrap_or(0)
}

/// Returns the first location that neither the last vertex stage's outputs nor the fragment inputs
/// use.
pub fn find_free_location(executable: &Executable) -> u32 {
    let end = |code: Option<&StageCode>, storage| {
        code.map_or(0, |code| count_locations(&code.module, storage))
    };
    let output_end = end(executable.last_vertex_stage(), Storage::Output);
    output_end.max(end(executable.stage(Stage::Fragment), Storage::Input))
}

pub fn find_indexed_blocks(executable: &Executable) -> IndexedBlocks {
    let reads_draw_parameters = |module: &Module| {
        [BuiltIn::BaseInstance, BuiltIn::BaseVertex, BuiltIn::DrawId]
            .into_iter()
            .any(|built_in| module.find_built_in(built_in, Storage::Input).is_some())
    };
    let Some(vertex) = executable
        .last_vertex_stage()
        .filter(|code| code.module.stage == Stage::Vertex && !reads_draw_parameters(&code.module))
    else {
        return IndexedBlocks::new();
    };
    let is_short = |code: &&StageCode| {
        code.module
            .functions
            .iter()
            .map(|function| function.reachable_expressions().len())
            .sum::<usize>()
            <= MAX_FRAGMENT_EXPRESSIONS
    };
    let fragment = executable
        .stage(Stage::Fragment)
        .filter(is_short)
        .filter(|_| find_free_location(executable) < MAX_VARYING_LOCATIONS);
    let block = |(code, resource): (&StageCode, &Resource)| {
        let global = &code.module.globals[resource.global];
        let is_single = resource.kind == ResourceKind::UniformBuffer && !global.ty.is_array();
        let bytes = is_single.then(|| get_explicit_size(&global.ty, &global.qualifiers))?;
        Some(IndexedBlock {
            stage: code.module.stage,
            slot: resource.slot,
            global: resource.global,
            bytes,
            stride: get_array_stride(bytes)?,
        })
    };
    let resources = [vertex]
        .into_iter()
        .chain(fragment)
        .flat_map(|code| code.resources.iter().map(move |resource| (code, resource)));
    let mut blocks: IndexedBlocks = resources.filter_map(block).collect();
    // The default uniform block is the most likely to change with each draw.
    blocks.sort_by_key(|block| block.slot != 0);
    blocks.truncate(MAX_INDEXED_BLOCKS);
    blocks
}
