//! The driver programs that are compiled from sets of linked stages, and the resource bindings that they read.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use vitriol_ir::Stage;
use vitriol_link::{self as link, Executable};
use vitriol_pipe::{self as pipe, Screen};

use crate::core::{GlResult, Handle, Table};
use crate::objects::program::executable::{
    ProgramExecutable, ResourceUsage, UnitBinding, writes_viewport,
};
use crate::objects::program::{PerStage, ProgramObjects, validate};
use crate::objects::vertex_array::input_layout::Inputs;

/// The linked program that supplies each stage.
pub type StageSet = PerStage<Option<Handle<ProgramExecutable>>>;

/// A binding point, and the uniform buffer slots that read it. A block that two stages share is bound once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BlockBinding {
    pub binding: u16,
    pub slots: [Option<pipe::BlockSlot>; 2],
}

/// The units and binding points that a set of stages reads.
#[derive(Default)]
pub struct ResourceBindings {
    pub samplers: Vec<UnitBinding>,
    pub images: Vec<UnitBinding>,
    pub blocks: SmallVec<[BlockBinding; 4]>,
    /// Two samplers of different targets use the same texture unit.
    pub has_unit_conflict: bool,
}

impl ResourceBindings {
    /// Reuses the lists' allocations, because some applications set a sampler's unit before every draw.
    #[inline(never)]
    pub fn rebuild_from(&mut self, linked_programs: &Table<ProgramExecutable>, key: &StageSet) {
        self.samplers.clear();
        self.images.clear();
        self.blocks.clear();
        for (stage, linked) in Stage::ALL
            .into_iter()
            .filter_map(|stage| Some((stage, &linked_programs[key[stage as usize]?])))
        {
            self.samplers.extend(linked.get_sampler_bindings(stage));
            self.images.extend(linked.get_image_bindings(stage));
            let blocks = linked.reflection.per_stage[stage as usize]
                .uniform_blocks
                .iter()
                .zip(1..);
            for (&block, slot) in blocks {
                let slot = Some(pipe::BlockSlot { stage, slot });
                let binding = linked.uniform_bindings[block as usize] as u16;
                let has_room = |entry: &&mut BlockBinding| {
                    entry.binding == binding && entry.slots[1].is_none()
                };
                match self.blocks.iter_mut().find(has_room) {
                    Some(entry) => entry.slots[1] = slot,
                    None => self.blocks.push(BlockBinding {
                        binding,
                        slots: [slot, None],
                    }),
                }
            }
        }
        self.has_unit_conflict = validate::has_unit_conflict(&self.samplers);
    }
}

/// What draw validation derives from a program alone.
pub(crate) struct ProgramDrawInfo {
    /// A bit for each primitive mode that the program accepts.
    pub input_modes: u32,
    /// The modes that it outputs, if it has a geometry or tessellation stage.
    pub output_modes: Option<u32>,
    pub inputs: Inputs,
    /// The `num_views` of a GLSL vertex shader.
    pub view_count: Option<u32>,
}

/// A driver program, with all the data that a program change reads, for cache locality.
pub struct CompiledProgram {
    pub executable: Arc<Executable>,
    pub program: pipe::Program,
    pub key: StageSet,
    pub uses: ResourceUsage,
    pub needs: ProgramRasterInfo,
    pub(crate) draw_info: OnceCell<ProgramDrawInfo>,

    pub resource_bindings: ResourceBindings,
    /// The [`CompiledPrograms::binding_generation`] at which `resource_bindings` was computed.
    pub binding_generation: Option<u64>,
    /// A program pipeline with exactly the stages of `key` has passed validation.
    pub is_valid_pipeline: bool,
}

impl CompiledProgram {
    pub fn new(
        program: pipe::Program,
        linked_programs: &Table<ProgramExecutable>,
        key: StageSet,
        executable: Arc<Executable>,
    ) -> Self {
        let blend_modes = executable
            .stage(Stage::Fragment)
            .map_or(0, |code| code.module.info.advanced_blend);
        Self {
            program,
            key,
            uses: ResourceUsage::from_stages(
                &key.map(|part| part.map(|part| &linked_programs[part])),
            ),
            needs: ProgramRasterInfo {
                writes_viewport_index: writes_viewport(&executable),
                advanced_blend_modes: blend_modes.into(),
            },
            draw_info: OnceCell::new(),
            resource_bindings: ResourceBindings::default(),
            binding_generation: None,
            is_valid_pipeline: false,
            executable,
        }
    }
}

/// The driver program that a program pipeline selected, and the state for which it did.
#[derive(Clone, Copy)]
pub struct PipelineProgram {
    pub compiled: Handle<CompiledProgram>,
    /// The value of [`CompiledPrograms::link_generation`].
    pub link_generation: u64,
    /// The stages that the fixed-function code had selected.
    pub fixed_stages: [Option<Handle<ProgramExecutable>>; 2],
}

#[derive(Default)]
pub struct CompiledPrograms {
    pub table: Table<CompiledProgram>,
    /// Incremented by each change to any program's sampler units, image units or block bindings.
    pub binding_generation: u64,
    /// Incremented whenever a link succeeds or an executable is destroyed.
    pub link_generation: u64,
    /// Programs that combine separately linked stages. An entry is removed when any of its stages is destroyed.
    combinations: HashMap<StageSet, Handle<CompiledProgram>>,
}

impl CompiledPrograms {
    #[inline]
    pub fn find_combination(&self, key: &StageSet) -> Option<Handle<CompiledProgram>> {
        self.combinations.get(key).copied()
    }

    pub fn remove_combination(&mut self, key: &StageSet) {
        if let Some(compiled) = self.combinations.remove(key) {
            self.table.release(compiled);
        }
    }
}

/// Finds or creates the driver program for `key`. `first` is the linked program of its first stage.
#[inline]
pub(crate) fn find_or_compile(
    screen: &dyn Screen,
    objects: &mut ProgramObjects,
    key: &StageSet,
    first: Handle<ProgramExecutable>,
) -> GlResult<Handle<CompiledProgram>> {
    let monolithic = objects.linked[first]
        .compiled
        .filter(|_| key.iter().flatten().all(|part| *part == first));
    match monolithic.or_else(|| objects.compiled.find_combination(key)) {
        Some(compiled) => Ok(compiled),
        None => combine_stages(screen, objects, key),
    }
}

#[cold]
fn combine_stages(
    screen: &dyn Screen,
    objects: &mut ProgramObjects,
    key: &StageSet,
) -> GlResult<Handle<CompiledProgram>> {
    let executable =
        link::combine_stages(key.map(|part| part.map(|part| &*objects.linked[part].executable)))
            .map_err(|error| {
                error!(INVALID_OPERATION, "the active stages cannot be combined").with_cause(error)
            })?;
    let executable = Arc::new(executable);
    let program = match objects.open_stages.find_cache(key) {
        Some(cache) => cache.get_or_create_program(executable.clone())?,
        None => screen.create_program(executable.clone())?,
    };
    let compiled = objects.compiled.table.insert(
        0,
        CompiledProgram::new(program, &objects.linked, *key, executable),
    );
    objects.compiled.combinations.insert(*key, compiled);
    for &part in key.iter().flatten() {
        // Remove stale keys before the list grows, so that it stays bounded for a long-lived stage.
        let keys = &mut objects.linked[part].combinations;
        if keys.len() == keys.capacity() {
            keys.retain(|key| objects.compiled.combinations.contains_key(key));
        }
        keys.push(*key);
    }
    Ok(compiled)
}

/// The properties of the current program that raster state depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProgramRasterInfo {
    pub writes_viewport_index: bool,
    /// One bit for each `pipe::AdvancedBlend` that the fragment shader declares.
    pub advanced_blend_modes: u32,
}
