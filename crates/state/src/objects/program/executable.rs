//! The result of one link, with the uniform values and block bindings that the application has set since.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use vitriol_ir::{BuiltIn, ImageType, Module, Scalar, Stage, Storage};
use vitriol_link::{
    self as link, Executable, LinkedProgram, Location, OpaqueSlot, Reflection, Stages,
    UniformStorage, ValueType,
};
use vitriol_pipe as pipe;

use crate::core::{GlResult, Handle};
use crate::objects::Shared;
use crate::objects::program::compiled::{CompiledProgram, StageSet};
use crate::objects::program::{PerStage, ProgramObjects};
use crate::objects::texture::sampling::SamplerClass;
use crate::objects::texture::target::Target;

/// A sampler or image slot of a stage, and the unit that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnitBinding {
    pub stage: Stage,
    pub slot: u32,
    pub unit: u32,
    pub image: ImageType,
    /// `target` and `class` follow from `image`. Each texture binding reads them.
    pub(crate) target: Target,
    pub(crate) class: SamplerClass,
    pub has_binding: bool,
    pub is_fetched: bool,
}

/// Which stages read each kind of resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct ResourceUsage {
    pub default_block: Stages,
    /// The stages whose large uniform arrays are in a buffer of their own.
    pub arrays: Stages,
    /// The stages whose uniform buffer 0 contains per-context data.
    pub context_uniforms: Stages,
    pub state: Stages,
    pub subroutines: Stages,

    pub storage_buffers: Stages,
    pub handles: Stages,
}

impl ResourceUsage {
    pub fn from_stages(sources: &PerStage<Option<&ProgramExecutable>>) -> Self {
        let mut uses = Self::default();
        for stage in Stage::ALL {
            let Some(ProgramExecutable {
                executable,
                reflection,
                ..
            }) = sources[stage as usize]
            else {
                continue;
            };
            let Some(code) = executable.stage(stage) else {
                continue;
            };
            let block = &code.default_block;
            let resources = &reflection.per_stage[stage as usize];
            let kinds = [
                (&mut uses.default_block, block.size > 0),
                (&mut uses.arrays, block.arrays_size > 0),
                (
                    &mut uses.handles,
                    !code.heaps.is_empty() || !resources.handles.is_empty(),
                ),
                (&mut uses.context_uniforms, block.size > block.uniforms_size),
                (&mut uses.state, !block.state.is_empty()),
                (&mut uses.subroutines, block.subroutine_words > 0),
                (
                    &mut uses.storage_buffers,
                    resources.storage_blocks.len() + resources.counter_buffers.len() > 0,
                ),
            ];
            for (stages, is_used) in kinds {
                if is_used {
                    stages.insert(stage);
                }
            }
        }
        uses
    }
}

pub(crate) fn writes_viewport(executable: &Executable) -> bool {
    let last = executable.last_vertex_stage();
    last.is_some_and(|code| {
        code.module
            .find_built_in(BuiltIn::ViewportIndex, Storage::Output)
            .is_some()
    })
}

/// The position of a uniform in one stage's uniform buffer 0, in words of [`ProgramExecutable::words`].
#[derive(Clone, Copy)]
pub(crate) struct BlockPosition {
    pub start: u32,
    /// From one column to the next, across array elements too.
    pub stride: u32,
}

/// A numeric type, packed so that one comparison matches a setter with a uniform. The default matches no setter.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SetterType(u16);

impl SetterType {
    #[inline(always)]
    pub fn from_shape(scalar: Scalar, columns: u8, rows: u8) -> Self {
        Self((scalar as u16) << 8 | u16::from(columns) << 4 | u16::from(rows))
    }
}

/// The data that `glUniform*` needs for one location.
#[derive(Clone)]
pub(crate) struct UniformSlot {
    pub ty: ValueType,
    pub setter_type: SetterType,
    pub is_array: bool,
    /// The stages that have the uniform in buffer 0.
    pub stages: Stages,
    /// The stages that have it in their array buffer.
    pub array_stages: Stages,
    /// The number of array elements from this location to the end of the array.
    pub elements: u32,
    /// The offset of the tightly packed value in [`ProgramExecutable::words`]. That is in a stage's block if possible.
    pub storage: u32,
    /// The value's other positions.
    pub copies: Box<[BlockPosition]>,
}

#[derive(Default)]
pub struct ProgramExecutable {
    pub executable: Arc<Executable>,
    pub reflection: Reflection,
    /// Indexed by uniform location.
    pub(crate) slots: Vec<Option<UniformSlot>>,
    /// The uniforms' storage, and then each stage's part of buffer 0 and its array buffer, as its shader reads them.
    pub(crate) words: Vec<u32>,
    pub(crate) blocks: PerStage<Range<usize>>,
    /// The bindless handles that sampler and image uniforms hold in place of units, keyed by storage offset.
    pub(crate) handles: HashMap<u32, u64>,
    pub(crate) uniform_bindings: Vec<u32>,
    pub(crate) storage_bindings: Vec<u32>,
    /// The program object has been linked again, successfully or not.
    pub(crate) is_superseded: bool,

    /// The driver program, if the linked stages can run without stages from another program.
    pub(crate) compiled: Option<Handle<CompiledProgram>>,
    /// The program has a vertex stage, and both or neither of the tessellation stages.
    pub(crate) has_complete_graphics_stages: bool,
    /// The stage combinations that include this program.
    pub(crate) combinations: Vec<StageSet>,
    /// Uniform indices by name, without a trailing `[0]`.
    uniform_names: OnceCell<HashMap<Box<[u8]>, u32>>,
}

/// Returns the words per column and the column count of `ty`.
fn get_column_shape(ty: ValueType) -> (usize, usize) {
    let columns = if let ValueType::Numeric { columns, .. } = ty {
        columns.into()
    } else {
        1
    };
    (ty.word_count() as usize / columns, columns)
}

impl ProgramExecutable {
    fn new(
        LinkedProgram {
            executable,
            reflection,
        }: LinkedProgram,
    ) -> Self {
        let mut words = reflection.storage.clone();
        let mut blocks = PerStage::<Range<usize>>::default();
        let mut block_positions =
            vec![SmallVec::<[BlockPosition; 2]>::new(); reflection.uniforms.len()];
        let mut array_stages = vec![Stages::default(); reflection.uniforms.len()];
        for stage in reflection.stages.iter() {
            let base = words.len();
            let [uniforms_size, arrays_size] = executable.stage(stage).map_or([0; 2], |code| {
                [
                    code.default_block.uniforms_size,
                    code.default_block.arrays_size,
                ]
            });
            words.resize(base + (uniforms_size + arrays_size) as usize / 4, 0);
            blocks[stage as usize] = base..base + uniforms_size as usize / 4;
            for parameters in reflection.per_stage[stage as usize]
                .parameters
                .chunk_by(|a, b| a.uniform == b.uniform)
            {
                let uniform = &reflection.uniforms[parameters[0].uniform as usize];
                let UniformStorage::DefaultBlock { storage, .. } = uniform.storage else {
                    continue;
                };
                let mut source_offset = storage as usize;
                for parameter in parameters {
                    let end = source_offset + parameter.components as usize;
                    words.copy_within(source_offset..end, base + parameter.offset as usize / 4);
                    source_offset = end;
                }
                let first = parameters[0].offset;
                if first >= uniforms_size {
                    array_stages[parameters[0].uniform as usize].insert(stage);
                }
                let next_column = parameters.get(get_column_shape(uniform.ty).0.div_ceil(4));
                let stride =
                    next_column.map_or(uniform.ty.word_count(), |next| (next.offset - first) / 4);
                block_positions[parameters[0].uniform as usize].push(BlockPosition {
                    start: base as u32 + first / 4,
                    stride,
                });
            }
        }

        let slot = |location: &Location| {
            let &Location::Uniform { index, element } = location else {
                return None;
            };
            let uniform = &reflection.uniforms[index as usize];
            let UniformStorage::DefaultBlock { storage, .. } = uniform.storage else {
                return None;
            };
            let (column_words, column_count) = get_column_shape(uniform.ty);
            let mut copies = block_positions[index as usize].clone();
            for position in &mut copies {
                position.start += element * column_count as u32 * position.stride;
            }
            let packed =
                (copies.iter()).position(|position| position.stride as usize == column_words);
            let storage = match packed {
                Some(position) => copies.remove(position).start,
                None => storage + element * uniform.ty.word_count(),
            };
            let array_stages = array_stages[index as usize];
            Some(UniformSlot {
                ty: uniform.ty,
                setter_type: match uniform.ty {
                    ValueType::Numeric {
                        scalar,
                        columns,
                        rows,
                    } => SetterType::from_shape(scalar, columns, rows),
                    _ => SetterType::default(),
                },
                is_array: uniform.array_size.is_some(),
                stages: Stages(uniform.stages.0 & !array_stages.0),
                array_stages,
                elements: uniform.element_count() - element,
                storage,
                copies: copies.into_boxed_slice(),
            })
        };
        Self {
            is_superseded: false,
            slots: reflection.locations.iter().map(slot).collect(),
            uniform_bindings: reflection
                .uniform_blocks
                .iter()
                .map(|block| block.binding)
                .collect(),
            storage_bindings: reflection
                .storage_blocks
                .iter()
                .map(|block| block.binding)
                .collect(),
            executable,
            reflection,
            words,
            blocks,
            handles: HashMap::default(),
            compiled: None,
            has_complete_graphics_stages: false,
            combinations: Vec::new(),
            uniform_names: OnceCell::new(),
        }
    }

    /// Returns the index of the uniform that is named `name` or `name[0]`.
    pub(crate) fn find_uniform_by_name(&self, name: &[u8]) -> Option<u32> {
        let names = self.uniform_names.get_or_init(|| {
            let stems = self
                .reflection
                .uniforms
                .iter()
                .map(|uniform| uniform.name.strip_suffix("[0]").unwrap_or(&uniform.name));
            stems.map(|stem| stem.as_bytes().into()).zip(0..).collect()
        });
        names.get(name).copied()
    }

    #[inline]
    fn get_unit_bindings<'a>(
        &'a self,
        stage: Stage,
        slots: &'a [OpaqueSlot],
    ) -> impl Iterator<Item = UnitBinding> + 'a {
        let unit_use = move |(opaque, slot): (&OpaqueSlot, u32)| UnitBinding {
            stage,
            slot,
            unit: self.words[opaque.storage as usize],
            image: opaque.image,
            target: Target::from_image_type(opaque.image),
            class: SamplerClass::from_image_type(opaque.image),
            has_binding: opaque.has_binding,
            is_fetched: opaque.is_fetched,
        };
        slots.iter().zip(0..).map(unit_use)
    }

    #[inline]
    pub(crate) fn get_sampler_bindings(&self, stage: Stage) -> impl Iterator<Item = UnitBinding> {
        self.get_unit_bindings(stage, &self.reflection.per_stage[stage as usize].samplers)
    }

    #[inline]
    pub(crate) fn get_image_bindings(&self, stage: Stage) -> impl Iterator<Item = UnitBinding> {
        self.get_unit_bindings(stage, &self.reflection.per_stage[stage as usize].images)
    }
}

/// Adds a linked program with one reference. `monolithic` is its driver program, if it needs no other stage.
pub(crate) fn insert_linked(
    objects: &mut ProgramObjects,
    program: LinkedProgram,
    monolithic: Option<pipe::Program>,
) -> Handle<ProgramExecutable> {
    let stages = program.reflection.stages;
    let executable = program.executable.clone();
    let handle = objects.linked.insert(0, ProgramExecutable::new(program));
    if let Some(program) = monolithic {
        let key = Stage::ALL.map(|stage| stages.contains(stage).then_some(handle));
        let compiled = CompiledProgram::new(program, &objects.linked, key, executable);
        let linked = &mut objects.linked[handle];
        linked.compiled = Some(objects.compiled.table.insert(0, compiled));
        linked.has_complete_graphics_stages = stages.contains(Stage::Vertex)
            && stages.contains(Stage::TessControl) == stages.contains(Stage::TessEvaluation);
    }
    handle
}

pub(crate) fn release_linked(objects: &mut ProgramObjects, linked: Handle<ProgramExecutable>) {
    let Some(destroyed) = objects.linked.release(linked) else {
        return;
    };
    objects.open_stages.remove(linked);
    objects.compiled.link_generation += 1;
    if let Some(compiled) = destroyed.compiled {
        objects.compiled.table.release(compiled);
    }
    destroyed
        .combinations
        .iter()
        .for_each(|key| objects.compiled.remove_combination(key));
}

/// Links one generated stage, which is combined with other stages at draw time.
pub(crate) fn link_generated_stage(
    shared: &mut Shared,
    module: Module,
) -> GlResult<Handle<ProgramExecutable>> {
    let program = link::link_generated(vec![module]).map_err(|error| {
        error!(INVALID_OPERATION, "a generated shader failed to link").with_cause(error)
    })?;
    Ok(shared
        .program
        .linked
        .insert(0, ProgramExecutable::new(program)))
}

pub(crate) fn release_generated_stage(shared: &mut Shared, linked: Handle<ProgramExecutable>) {
    release_linked(&mut shared.program, linked);
}
