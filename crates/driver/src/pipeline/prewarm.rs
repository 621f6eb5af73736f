//! Compiles, in idle jobs, the programs and variants that draws are expected to need.
//!
//! A program that a draw creates is found by the digest of its code, so the draw takes over whatever a worker has
//! compiled. Until then a [`Dependents`] object owns it: that of one of its separately linked stages, or else that of the
//! device's first program. Jobs hold weak references, and end when their object is deleted.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use vitriol_cache::Cache;
use vitriol_link::{Digest, Executable};
use vitriol_pipe::{self as pipe, Result, Stage};

use super::history::{self, History, MAX_DEPENDENTS, Usage};
use super::{PipelineDevice, Program};
use crate::device::workers::{self, JobActivity};

/// The programs of a device that are identified by their code.
#[derive(Default)]
pub struct SharedPrograms {
    by_digest: Mutex<HashMap<Digest, Weak<Program>>>,
    /// The dependents of the device's first program: fixed-function, emulation and internal programs.
    generated: Mutex<Option<Arc<Dependents>>>,
}

impl SharedPrograms {
    /// Drops the prewarmed programs that no application stage owns, which ends their jobs. Later programs are still
    /// recorded.
    pub fn release_generated(&self) {
        if let Some(generated) = &mut *self.generated.lock() {
            *generated = Dependents::new(generated.device, generated.history.clone());
        }
    }
}

/// Returns the owner of generated programs. If there is none yet, its record is that of `history`.
fn get_generated_dependents(
    device: &'static PipelineDevice,
    history: &Arc<History>,
) -> Arc<Dependents> {
    let mut generated = device.shared_programs.generated.lock();
    generated
        .get_or_insert_with(|| Dependents::start_prewarm(device, history.clone()))
        .clone()
}

fn get_shared_program(
    device: &'static PipelineDevice,
    executable: Arc<Executable>,
    digest: Digest,
) -> Result<Arc<Program>> {
    let history = History::new(device, executable.clone(), Some(digest));
    let created = Program::with_history(device, executable, history)?;
    let mut programs = device.shared_programs.by_digest.lock();
    if let Some(program) = programs.get(&digest).and_then(Weak::upgrade) {
        return Ok(program);
    }
    if programs.len() == programs.capacity() {
        programs.retain(|_, program| program.strong_count() > 0);
    }
    programs.insert(digest, Arc::downgrade(&created));
    Ok(created)
}

/// Compiles `usage`, one stage at a time.
fn prewarm_usage(program: &Weak<Program>, usage: &Usage, activity: &mut JobActivity) -> Option<()> {
    let get_program = || {
        let logic_mask = usage.variant.get_logic_attachment_mask();
        program.upgrade()?.select_for_logic_op(logic_mask).ok()
    };
    let stages: Vec<Stage> = program.upgrade()?.iterate_stages().collect();
    for stage in stages {
        activity.yield_to_normal_jobs()?;
        let stage = get_program()?.get_stage(stage, &usage.variant, |_| ());
        stage.compile_and_store().ok()?;
    }
    activity.yield_to_normal_jobs()?;
    let variant = get_program()?.get_variant(&usage.variant, &mut 0).ok()?;
    if let Some(key) = &usage.pipeline {
        variant.get_graphics_pipeline(key, None, &mut 0).ok()?;
    }
    Some(())
}

fn prewarm_recorded_usages(program: &Weak<Program>, activity: &mut JobActivity) -> Option<()> {
    let history = program.upgrade()?.history.clone();
    let mut usages = history.load_initial_record().usages.iter();
    usages.try_for_each(|usage| prewarm_usage(program, usage, activity))
}

impl Program {
    /// Creates a program that the application has linked. Workers compile its default variant, and then those that it
    /// used in earlier runs.
    pub fn create_linked(
        device: &'static PipelineDevice,
        executable: Arc<Executable>,
    ) -> Result<Arc<Self>> {
        let program = Self::new(device, executable)?;
        program.is_precompiled.store(true, Ordering::Relaxed);
        program.compile_in_background();
        program.start_prewarm();
        get_generated_dependents(device, &program.history);
        Ok(program)
    }

    /// Returns the program for code that a draw has generated.
    pub fn get_or_create_generated(
        device: &'static PipelineDevice,
        executable: Arc<Executable>,
    ) -> Result<Arc<Self>> {
        let digest = executable.compute_digest();
        let program = get_shared_program(device, executable, digest)?;
        get_generated_dependents(device, &program.history).record_use(&program);
        Ok(program)
    }

    fn start_prewarm(self: &Arc<Self>) {
        if Cache::active_store().is_some() {
            let program = Arc::downgrade(self);
            workers::spawn_idle_job(move |activity| prewarm_recorded_usages(&program, activity));
        }
    }
}

/// The programs that are expected to be drawn with once an executable exists.
pub struct Dependents {
    device: &'static PipelineDevice,
    history: Arc<History>,
    this: Weak<Self>,
    /// The oldest is first.
    prewarmed: Mutex<VecDeque<Arc<Program>>>,
}

impl Dependents {
    /// Returns the dependents of an executable whose stages need those of another.
    pub fn for_open_stages(
        device: &'static PipelineDevice,
        executable: Arc<Executable>,
    ) -> Arc<Self> {
        Self::start_prewarm(device, History::new(device, executable, None))
    }

    fn new(device: &'static PipelineDevice, history: Arc<History>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            device,
            history,
            this: this.clone(),
            prewarmed: Mutex::default(),
        })
    }

    fn start_prewarm(device: &'static PipelineDevice, history: Arc<History>) -> Arc<Self> {
        let dependents = Self::new(device, history);
        if Cache::active_store().is_some() {
            let this = dependents.this.clone();
            workers::spawn_idle_job(move |_| {
                this.upgrade()?.prewarm_recorded_dependents();
                Some(())
            });
        }
        dependents
    }

    fn prewarm_recorded_dependents(&self) {
        for &digest in &self.history.load_initial_record().dependents {
            let this = self.this.clone();
            workers::spawn_idle_job(move |activity| {
                let executable = history::load_executable(this.upgrade()?.device, &digest)?;
                let program = this.upgrade()?.retain_program(executable, digest)?;
                prewarm_recorded_usages(&program, activity)
            });
        }
    }

    fn retain_program(&self, executable: Arc<Executable>, digest: Digest) -> Option<Weak<Program>> {
        let program = get_shared_program(self.device, executable, digest).ok()?;
        let weak = Arc::downgrade(&program);
        let mut prewarmed = self.prewarmed.lock();
        prewarmed.retain(|other| !Arc::ptr_eq(other, &program));
        if prewarmed.len() == MAX_DEPENDENTS {
            prewarmed.pop_front();
        }
        prewarmed.push_back(program);
        Some(weak)
    }

    /// Records that a draw needs `program`, which may have been used with other variants before.
    fn record_use(&self, program: &Arc<Program>) {
        self.history.record_dependent(program.history.clone());
        program.start_prewarm();
    }
}

impl pipe::CombinationCache for Dependents {
    fn get_or_create_program(&self, executable: Arc<Executable>) -> Result<pipe::Program> {
        let digest = executable.compute_digest();
        let program = get_shared_program(self.device, executable, digest)?;
        get_generated_dependents(self.device, &program.history);
        self.record_use(&program);
        Ok(pipe::Program(program))
    }

    fn prewarm_program(&self, combine: Box<dyn FnOnce() -> Option<Executable> + Send>) {
        let this = self.this.clone();
        workers::spawn_idle_job(move |activity| {
            let program = {
                let dependents = this.upgrade()?;
                let executable = Arc::new(combine()?);
                let digest = executable.compute_digest();
                dependents.retain_program(executable, digest)?
            };
            let usage = Usage {
                variant: program.upgrade()?.build_default_key(),
                pipeline: None,
            };
            prewarm_usage(&program, &usage, activity)
        });
    }
}
