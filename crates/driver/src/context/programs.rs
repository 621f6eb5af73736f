//! The programs that the batch has bound, each with the variants that it has drawn with.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use vitriol_pipe as pipe;
use vitriol_pipe::Result;

use super::GraphicsState;
use super::shading::ShaderEmulation;
use crate::command::{Dirty, Encoder};
use crate::device::MergeMode;
use crate::pipeline::{Program, Variant};
use crate::shader::{KeyFlags, VariantKey};

/// After this many consecutive draws with new uniforms, a program gets a variant that reads them by
/// index.
const MERGE_THRESHOLD: u32 = 48;
/// After this many variant selections, usually one for each batch, a program gets a specialized
/// variant.
const SPECIALIZE_THRESHOLD: u32 = 6;

struct BoundProgram {
    program: Arc<Program>,
    /// The variants that the batch has used. The first is current.
    variants: SmallVec<[Arc<Variant>; 2]>,
    /// The value of `BoundPrograms::key_generation` when the current variant was selected.
    key_generation: u64,
}

impl BoundProgram {
    fn find_variant(&self, key: &VariantKey) -> Option<usize> {
        self.variants.iter().position(|variant| variant.key == *key)
    }

    /// Makes the variant for `key` current. Returns true if the current variant changed.
    fn select_variant(&mut self, key: &VariantKey, compile_count: &mut u64) -> Result<bool> {
        let cached_index = self.find_variant(key);
        match cached_index {
            Some(index) => self.variants.swap(0, index),
            None => self
                .variants
                .insert(0, self.program.get_variant(key, compile_count)?),
        }
        Ok(cached_index != Some(0))
    }
}

/// Switching between the programs of one batch changes no reference count and builds no key.
#[derive(Default)]
pub struct BoundPrograms {
    bound: Vec<BoundProgram>,
    /// Maps a program's address to its index in `bound`.
    indices_by_address: HashMap<usize, usize>,
    graphics: Option<usize>,
    pub compute: Option<usize>,
    /// Incremented when the state that variant keys depend on changes.
    key_generation: u64,
    /// The number of draws of the current program that had to write a descriptor.
    descriptor_write_count: u32,
}

impl BoundPrograms {
    pub fn clear(&mut self) {
        self.bound.clear();
        self.indices_by_address.clear();
        self.graphics = None;
        self.compute = None;
    }

    #[inline]
    pub fn graphics_program(&self) -> Option<&Program> {
        Some(&self.bound[self.graphics?].program)
    }

    pub fn graphics_handle(&self) -> Option<&Arc<Program>> {
        Some(&self.bound[self.graphics?].program)
    }

    pub fn compute_program(&self) -> Option<&Program> {
        Some(&self.bound[self.compute?].program)
    }

    pub fn compute_pipeline(
        &mut self,
        key: &VariantKey,
        compile_count: &mut u64,
    ) -> Result<ash::vk::Pipeline> {
        let bound = &mut self.bound[self
            .compute
            .ok_or_else(|| crate::util::unsupported("no compute program is bound"))?];
        bound.select_variant(key, compile_count)?;
        Ok(bound.variants[0].compute_pipeline())
    }

    #[inline]
    pub fn current_variant(&self) -> Option<&Arc<Variant>> {
        self.bound[self.graphics?].variants.first()
    }

    /// Returns the program if it has replaced the graphics program.
    #[inline]
    pub fn bind_program(
        &mut self,
        encoder: &mut Encoder,
        handle: &pipe::Program,
    ) -> Option<&Program> {
        let address = Arc::as_ptr(&handle.0).addr();
        let index = *self.indices_by_address.entry(address).or_insert_with(|| {
            encoder.batch.tracked_resources.push(handle.0.clone());
            self.bound.push(BoundProgram {
                program: crate::util::clone_driver_object(&handle.0),
                variants: SmallVec::new(),
                key_generation: 0,
            });
            self.bound.len() - 1
        });
        let program = &*self.bound[index].program;
        if program.is_compute() {
            self.compute = Some(index);
            return None;
        }
        if self.graphics.replace(index) == Some(index) {
            return None;
        }
        self.descriptor_write_count = 0;
        Some(program)
    }

    /// Selects the graphics variant if `KEY` or `PROGRAM` is dirty. Returns true if it differs from the last draw's.
    #[inline(always)]
    pub fn update_variant(
        &mut self,
        encoder: &mut Encoder,
        state: &GraphicsState,
        shading: &ShaderEmulation,
    ) -> Result<bool> {
        self.key_generation += u64::from(encoder.dirty.contains(Dirty::KEY));
        let index = self
            .graphics
            .ok_or_else(|| crate::util::unsupported("no program is bound"))?;
        let bound = &self.bound[index];
        let mut is_new = encoder.dirty.contains(Dirty::PROGRAM);
        if bound.key_generation != self.key_generation || bound.variants.is_empty() {
            let key = shading.build_variant_key(encoder.device, state, bound.program.layout);
            is_new |= self.choose_variant(encoder, index, key, state.allows_indexing)?;
        }
        Ok(is_new)
    }

    /// Selects the variant for `key`. Returns true if the current variant changed.
    fn choose_variant(
        &mut self,
        encoder: &mut Encoder,
        index: usize,
        mut key: VariantKey,
        allows_indexing: bool,
    ) -> Result<bool> {
        let bound = &mut self.bound[index];
        let program = &bound.program;
        let merging = encoder.device.adapter.tuning.merging;
        let mut specialized_key = key.clone();
        let should_index =
            allows_indexing && (program.is_merging_enabled() || merging == MergeMode::Always);
        specialized_key.flags.set(
            KeyFlags::INDEXED,
            should_index && !program.indexed_blocks().is_empty(),
        );
        // The generic variant is valid for more states. The specialized variant is only faster, so
        // no draw waits for it.
        key.flags |= program.program_info.generic_key_flags;
        // A change of shaders would end a capturing pass.
        let is_worth_compiling = || {
            !encoder.is_capturing()
                && (program.count_selection() >= SPECIALIZE_THRESHOLD
                    || specialized_key.flags.contains(KeyFlags::INDEXED))
        };
        let uses_specialized = specialized_key != key
            && match merging {
                MergeMode::Never => false,
                MergeMode::WhenBusy => {
                    bound.find_variant(&specialized_key).is_some()
                        || is_worth_compiling() && program.poll_or_start_variant(&specialized_key)
                }
                MergeMode::Always => true,
            };
        let is_new = bound.select_variant(
            if uses_specialized {
                &specialized_key
            } else {
                &key
            },
            &mut encoder.counters.compiles,
        )?;
        bound.key_generation = self.key_generation;
        Ok(is_new)
    }

    /// Counts a draw that had to write descriptors, which indexed blocks could avoid.
    #[inline(always)]
    pub fn count_towards_merging(&mut self, encoder: &mut Encoder) {
        self.descriptor_write_count = self.descriptor_write_count.wrapping_add(1);
        if self.descriptor_write_count == MERGE_THRESHOLD
            && encoder.device.adapter.tuning.merging == MergeMode::WhenBusy
        {
            self.graphics_program()
                .into_iter()
                .for_each(Program::enable_merging);
            encoder.dirty |= Dirty::KEY;
        }
    }
}
