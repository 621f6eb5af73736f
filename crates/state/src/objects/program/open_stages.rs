//! The application's executables that need the stages of another: separable programs, assembly programs, and programs
//! with one stage beside fixed function.
//!
//! Their code depends on the other stages, which only a draw makes certain. Workers compile the likely combinations. A
//! wrong prediction costs idle time only, because the driver finds a combination by its code.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use vitriol_ir::{Module, Stage};
use vitriol_link::{self as link, Executable};
use vitriol_pipe::CombinationCache;

use crate::core::Handle;
use crate::objects::program::compiled::StageSet;
use crate::objects::program::executable::ProgramExecutable;
use crate::objects::program::{PerStage, ProgramObjects};

/// A new executable is paired with one of this many earlier ones.
const MAX_RECENT_COUNT: usize = 16;

/// Generates a fixed-function stage on a worker thread.
pub(crate) type StageGenerator = Box<dyn FnOnce() -> Module + Send>;

struct OpenExecutable {
    cache: Arc<dyn CombinationCache>,
    /// The last combination that was predicted with this executable as its last part.
    predicted_stages: Option<StageSet>,
}

#[derive(Default)]
pub struct OpenStages {
    executables: HashMap<Handle<ProgramExecutable>, OpenExecutable>,
    /// The separable executables that were linked last, newest first.
    recent: VecDeque<Handle<ProgramExecutable>>,
}

impl OpenStages {
    pub fn insert(&mut self, handle: Handle<ProgramExecutable>, cache: Arc<dyn CombinationCache>) {
        let executable = OpenExecutable {
            cache,
            predicted_stages: None,
        };
        self.executables.insert(handle, executable);
    }

    pub fn remove(&mut self, handle: Handle<ProgramExecutable>) {
        if self.executables.remove(&handle).is_some() {
            self.recent.retain(|&other| other != handle);
        }
    }

    /// Returns the last of the application's parts of `key`. A fragment stage has fewer combinations than a vertex stage.
    fn find_owner(&self, key: &StageSet) -> Option<Handle<ProgramExecutable>> {
        let mut parts = key.iter().rev().flatten().copied();
        parts.find(|part| self.executables.contains_key(part))
    }

    /// Returns the cache that the combination `key` belongs to, unless all its stages are generated.
    pub fn find_cache(&self, key: &StageSet) -> Option<&dyn CombinationCache> {
        Some(&*self.executables[&self.find_owner(key)?].cache)
    }
}

/// Returns the stages that `parts` supply. Of two parts with the same stage, the first has priority.
pub(crate) fn collect_stages(
    objects: &ProgramObjects,
    parts: &[Handle<ProgramExecutable>],
) -> StageSet {
    Stage::ALL.map(|stage| {
        let has_stage = |&part: &_| objects.linked[part].reflection.stages.contains(stage);
        parts.iter().copied().find(has_stage)
    })
}

/// Starts compiling the stages of `key`, together with the fixed-function stage of `generator`, if a draw could use them.
pub(crate) fn prewarm_combination(
    objects: &mut ProgramObjects,
    key: StageSet,
    generator: Option<StageGenerator>,
) {
    if key[Stage::TessControl as usize].is_some() && key[Stage::TessEvaluation as usize].is_none() {
        return;
    }
    let open_stages = &mut objects.open_stages;
    let owner = open_stages.find_owner(&key);
    let Some(owner) = owner.and_then(|owner| open_stages.executables.get_mut(&owner)) else {
        return;
    };
    if owner.predicted_stages.replace(key) == Some(key) {
        return;
    }
    let mut sources: PerStage<Option<Arc<Executable>>> =
        key.map(|part| Some(objects.linked[part?].executable.clone()));
    owner.cache.prewarm_program(Box::new(move || {
        if let Some(generate) = generator {
            let module = generate();
            let stage = module.stage;
            sources[stage as usize] = Some(link::link_generated(vec![module]).ok()?.executable);
        }
        link::combine_stages(sources.each_ref().map(Option::as_deref)).ok()
    }));
}

/// Returns whether `producer` begins with a vertex stage, and has all outputs for `consumer`, which is a fragment stage.
fn can_combine(producer: &ProgramExecutable, consumer: &ProgramExecutable) -> bool {
    let producer = &producer.executable;
    let consumer = &consumer.executable;
    let (Some(outputs), Some(inputs)) = (
        producer.last_vertex_stage(),
        consumer.stage(Stage::Fragment),
    ) else {
        return false;
    };
    producer.stage(Stage::Vertex).is_some()
        && outputs.open_outputs
        && inputs.open_inputs
        && link::provides_all_inputs(&outputs.module, &inputs.module)
}

/// Prewarms the new separable executable `handle` with the most recent one that fits it. Returns false if there is none.
pub(crate) fn pair_with_recent(
    objects: &mut ProgramObjects,
    handle: Handle<ProgramExecutable>,
) -> bool {
    let open_stages = &objects.open_stages;
    let new = &objects.linked[handle];
    let partner = open_stages.recent.iter().copied().find(|other| {
        // Otherwise, each vertex stage of a list of pairs would also take the previous pair's fragment stage.
        let is_unpaired = open_stages.executables[other].predicted_stages.is_none();
        let other = &objects.linked[*other];
        can_combine(other, new) || is_unpaired && can_combine(new, other)
    });
    let recent = &mut objects.open_stages.recent;
    recent.truncate(MAX_RECENT_COUNT - 1);
    recent.push_front(handle);
    if let Some(partner) = partner {
        prewarm_combination(objects, collect_stages(objects, &[handle, partner]), None);
    }
    partner.is_some()
}

/// Returns whether one of the recent separable executables has `stage`.
pub(crate) fn has_recent_stage(objects: &ProgramObjects, stage: Stage) -> bool {
    let mut recent = objects.open_stages.recent.iter();
    recent.any(|&other| objects.linked[other].reflection.stages.contains(stage))
}
