//! Programs, and their variants for different state.

mod bindings;
mod cached;
mod creation;
mod history;
mod internal;
mod linked;
mod prewarm;
mod stage;
mod variant;

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_link::Executable;
use vitriol_pipe::{Result, Stage, Swizzle};

use crate::device::{ShaderPath, workers};
use crate::resource::ResourceDevice;
use crate::shader::{
    IndexedBlocks, KeyFlags, ProgramInfo, VariantKey, add_attachment_reads, find_indexed_blocks,
};
use crate::util::once::{OnceMap, TryOnceLock};
use history::{History, HistoryStore, Usage};
use stage::LazyStage;

pub use bindings::*;
pub use creation::{
    ExtendedState, Libraries, PipelineKey, get_used_slot_mask, iterate_vertex_bindings,
};
pub use internal::{InternalProgramKey, InternalPrograms, build_program};
pub use prewarm::{Dependents, SharedPrograms};
pub use stage::{stage_spirv, variant_spirv};
pub use variant::{ShaderObjects, Variant, VariantPointer};

pub struct Program {
    device: &'static PipelineDevice,
    pub executable: Arc<Executable>,
    pub layout: &'static Layout,
    pub program_info: ProgramInfo,
    history: Arc<History>,
    /// The link has started the default variant, as it will in every run, so the history omits it.
    is_precompiled: AtomicBool,
    indexed_blocks: OnceLock<IndexedBlocks>,
    /// The program has drawn often enough in a row to get variants with indexed blocks.
    merged: AtomicBool,
    selection_count: AtomicU32,
    /// The variant for the default GL state.
    default_variant: TryOnceLock<Arc<Variant>>,
    other_variants: OnceMap<VariantKey, Arc<Variant>>,
    stages: Mutex<HashMap<(Stage, VariantKey), Arc<LazyStage>>>,
    /// The programs that emulate logic operations, by their mask of attachments.
    logic_op_programs: OnceMap<u8, Arc<Program>>,
    /// The program that has this one among its `logic_op_programs`.
    original: Weak<Program>,
}

impl Program {
    fn new(device: &'static PipelineDevice, executable: Arc<Executable>) -> Result<Arc<Self>> {
        let history = History::new(device, executable.clone(), None);
        Self::with_history(device, executable, history)
    }

    fn with_history(
        device: &'static PipelineDevice,
        executable: Arc<Executable>,
        history: Arc<History>,
    ) -> Result<Arc<Self>> {
        Self::with_original(device, executable, history, Weak::new())
    }

    fn with_original(
        device: &'static PipelineDevice,
        executable: Arc<Executable>,
        history: Arc<History>,
        original: Weak<Self>,
    ) -> Result<Arc<Self>> {
        let layout = Layout::get_or_create(device, &executable)?;
        let program_info = ProgramInfo::from_executable(&executable);
        Ok(Arc::new(Self {
            device,
            executable,
            layout,
            program_info,
            history,
            is_precompiled: AtomicBool::new(false),
            indexed_blocks: OnceLock::new(),
            merged: AtomicBool::new(false),
            selection_count: AtomicU32::new(0),
            default_variant: TryOnceLock::default(),
            other_variants: OnceMap::default(),
            stages: Mutex::default(),
            logic_op_programs: OnceMap::default(),
            original,
        }))
    }

    /// Returns the form of this program that can apply a logic operation to the attachments in
    /// `attachment_mask`. For an empty mask, that is the application's program.
    pub fn select_for_logic_op(self: &Arc<Self>, attachment_mask: u8) -> Result<Arc<Self>> {
        let original = self.original.upgrade().unwrap_or_else(|| self.clone());
        if attachment_mask == 0 {
            return Ok(original);
        }
        original
            .logic_op_programs
            .get_or_try_init(&attachment_mask, || {
                let executable = add_attachment_reads(&original.executable, attachment_mask);
                Self::with_original(
                    self.device,
                    Arc::new(executable),
                    original.history.clone(),
                    Arc::downgrade(&original),
                )
            })
    }

    pub fn is_compute(&self) -> bool {
        self.executable.stage(Stage::Compute).is_some()
    }

    fn build_default_key(&self) -> VariantKey {
        let mut key = VariantKey {
            patch_vertices: if self.program_info.needs_control_stage {
                3
            } else {
                0
            },
            ..VariantKey::default()
        };
        key.flags = self.program_info.generic_key_flags;
        if self.program_info.fetched & 1 != 0 {
            key.fetch_attachments.push((0, Swizzle::IDENTITY));
            key.flags
                .set(KeyFlags::SAMPLED_FETCH, self.layout.samples_attachments);
        }
        let has_clip_control =
            self.device.adapter.features.clip_control.depth_clip_control == vk::TRUE;
        key.flags.set(
            KeyFlags::REMAP_DEPTH,
            !has_clip_control && !self.is_compute(),
        );
        let has_clip_distance = self.device.adapter.features.core.shader_clip_distance == vk::TRUE;
        key.flags.set(
            KeyFlags::FRAGMENT_CLIPPING,
            self.program_info.writes_clip_distance && !has_clip_distance,
        );
        key
    }

    /// Starts compiling the default variant on worker threads, with its stages in parallel.
    pub fn compile_in_background(self: &Arc<Self>) {
        self.start_stages(&self.build_default_key(), &mut 0);
        let program = Arc::downgrade(self);
        workers::spawn_job(move || {
            drop(
                program
                    .upgrade()
                    .map(|program| program.get_variant(&program.build_default_key(), &mut 0)),
            )
        });
    }

    pub fn indexed_blocks(&self) -> &IndexedBlocks {
        self.indexed_blocks.get_or_init(|| {
            // Bindings from index 63 on share a dirty bit, which indexing cannot use.
            if self.layout.table.len() < 64 {
                find_indexed_blocks(&self.executable)
            } else {
                IndexedBlocks::new()
            }
        })
    }

    pub fn is_merging_enabled(&self) -> bool {
        self.merged.load(Ordering::Relaxed)
    }

    pub fn enable_merging(&self) {
        self.merged.store(true, Ordering::Relaxed);
    }

    /// Counts one variant selection, and returns the previous count.
    pub fn count_selection(&self) -> u32 {
        self.selection_count.fetch_add(1, Ordering::Relaxed)
    }

    /// Returns true if the variant for `key` is compiled. The first request starts its compile on a
    /// worker thread.
    pub fn poll_or_start_variant(self: &Arc<Self>, key: &VariantKey) -> bool {
        if let Some(is_compiled) = self
            .other_variants
            .test_or_reserve(key, |variant| variant.is_compiled())
        {
            return is_compiled;
        }
        let program = Arc::downgrade(self);
        let key = key.clone();
        workers::spawn_job(move || {
            drop(
                program
                    .upgrade()
                    .map(|program| program.compile_with_pipelines(&key)),
            )
        });
        false
    }

    /// Compiles the variant for `key`, and publishes it only once it has the monolithic pipelines of the other variants. A
    /// draw that switches to it then compiles nothing.
    fn compile_with_pipelines(&self, key: &VariantKey) -> Result<Arc<Variant>> {
        self.other_variants.get_or_try_init(key, || {
            let variant = self.compile_variant(key, &mut 0)?;
            if self.layout.path == ShaderPath::Pipelines {
                let others = self.other_variants.list_entries();
                let others = others.iter().map(|(_, other)| other);
                let others = others.chain(self.default_variant.get());
                for pipeline_key in others.flat_map(|other| other.list_pipeline_keys()) {
                    variant.get_graphics_pipeline(&pipeline_key, None, &mut 0)?;
                }
            }
            Ok(variant)
        })
    }

    pub fn is_ready(&self) -> bool {
        self.default_variant.was_attempted()
            && self
                .start_stages(&self.build_default_key(), &mut 0)
                .iter()
                .all(|stage| stage.is_completed())
    }

    /// Returns the variant for `key`, and adds the number of compiles that this call started to
    /// `compile_count`.
    pub fn get_variant(&self, key: &VariantKey, compile_count: &mut u64) -> Result<Arc<Variant>> {
        let create = || self.compile_variant(key, compile_count);
        if *key == self.build_default_key() {
            self.default_variant.get_or_try_init(create).cloned()
        } else {
            self.other_variants.get_or_try_init(key, create)
        }
    }

    fn compile_variant(&self, key: &VariantKey, compile_count: &mut u64) -> Result<Arc<Variant>> {
        let stages = self.start_stages(key, compile_count);
        *compile_count += u64::from(self.is_compute() || self.layout.path == ShaderPath::Libraries);
        if !self.is_precompiled.load(Ordering::Relaxed) || *key != self.build_default_key() {
            self.history.record_usage(Usage {
                variant: key.clone(),
                pipeline: None,
            });
        }
        Variant::new(self, key.clone(), stages).map(Arc::new)
    }

    fn iterate_stages(&self) -> impl Iterator<Item = Stage> {
        Stage::ALL.into_iter().filter(|&stage| {
            self.executable.stage(stage).is_some()
                || stage == Stage::TessControl && self.program_info.needs_control_stage
        })
    }

    /// Returns `stage` of the variant for `key`. Calls `on_create` if no other variant has it.
    fn get_stage(
        &self,
        stage: Stage,
        key: &VariantKey,
        on_create: impl FnOnce(&Arc<LazyStage>),
    ) -> Arc<LazyStage> {
        let mut known_stages = self.stages.lock();
        let entry = known_stages.entry((stage, key.for_stage(stage, &self.executable)));
        let create = |(_, key): &(Stage, VariantKey)| {
            let created = LazyStage::new(self, stage, key.clone());
            on_create(&created);
            created
        };
        entry.or_insert_with_key(create).clone()
    }

    /// Returns the stages for `key`, and starts compiling those that no other variant has.
    fn start_stages(&self, key: &VariantKey, compile_count: &mut u64) -> Vec<Arc<LazyStage>> {
        let start = |stage| {
            self.get_stage(stage, key, |created| {
                *compile_count += 1;
                created.start_compile();
            })
        };
        self.iterate_stages().map(start).collect()
    }
}

/// A device with its caches of layouts, pipeline libraries and internal programs.
pub struct PipelineDevice {
    pub base: ResourceDevice,
    pub layouts: Layouts,
    pub libraries: Libraries,
    pub internal_programs: InternalPrograms,
    pub shared_programs: SharedPrograms,
    histories: HistoryStore,
}

impl Deref for PipelineDevice {
    type Target = ResourceDevice;

    #[inline(always)]
    fn deref(&self) -> &ResourceDevice {
        &self.base
    }
}

impl PipelineDevice {
    pub fn new(base: ResourceDevice) -> Self {
        Self {
            layouts: Layouts::default(),
            libraries: Libraries::default(),
            internal_programs: InternalPrograms::default(),
            shared_programs: SharedPrograms::default(),
            histories: HistoryStore::new(&base),
            base,
        }
    }
}
