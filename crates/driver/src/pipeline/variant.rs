//! A program's compiled stages for one key, and the pipelines that are created from them.

use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use ash::vk;
use vitriol_pipe::{Result, Stage};

use super::creation::{Pipeline, PipelineKey};
use super::history::{History, Usage};
use super::linked::LinkedShaders;
use super::stage::{CompiledStage, LazyStage};
use super::{Layout, PipelineDevice, Program};
use crate::device::{ShaderPath, workers};
use crate::shader::VariantKey;
use crate::util::once::OnceMap;

/// Indexed by graphics stage. The handle of an absent stage is null.
pub type ShaderObjects = [vk::ShaderEXT; 5];

/// A pipeline that is usable immediately, and an optimized one that a worker thread may add.
struct PipelinePair {
    unoptimized: Pipeline,
    optimized: OnceLock<Pipeline>,
}

pub struct Variant {
    device: &'static PipelineDevice,
    pub layout: &'static Layout,
    pub key: VariantKey,
    history: Arc<History>,
    objects: OnceLock<ShaderObjects>,
    /// `None` where linking shader objects does not pay.
    linked: Option<Arc<LinkedShaders>>,
    pipelines: OnceMap<PipelineKey, Arc<PipelinePair>>,
    /// The compute pipeline, or the library that holds all the graphics stages.
    shaders: Option<Pipeline>,
    stages: Vec<Arc<LazyStage>>,
}

/// A pointer to a variant that a deferred command can hold without changing a reference count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VariantPointer(NonNull<Variant>);

// SAFETY: the pointer gives only shared access, and `Variant` is `Sync`.
unsafe impl Send for VariantPointer {}

impl VariantPointer {
    #[inline(always)]
    pub fn new(variant: &Variant) -> Self {
        Self(NonNull::from(variant))
    }

    /// # Safety
    ///
    /// The variant is alive for as long as the result is used.
    #[inline(always)]
    pub unsafe fn as_ref(&self) -> &Variant {
        // SAFETY: guaranteed by the caller.
        unsafe { self.0.as_ref() }
    }
}

fn wait_for_stages(stages: &[Arc<LazyStage>]) -> Result<Vec<&CompiledStage>> {
    stages
        .iter()
        .map(|stage| stage.wait_for_compile())
        .collect()
}

impl Variant {
    /// Waits for `stages` only if it creates a compute pipeline or a library from them.
    pub(super) fn new(
        program: &Program,
        key: VariantKey,
        stages: Vec<Arc<LazyStage>>,
    ) -> Result<Self> {
        let Program { device, layout, .. } = *program;
        let shaders = match &stages[..] {
            [only] if only.stage == Stage::Compute => Some(Pipeline::create_compute_pipeline(
                device,
                layout,
                only.wait_for_compile()?,
            )?),
            _ if layout.path == ShaderPath::Libraries => Some(Pipeline::create_shader_library(
                device,
                layout,
                &wait_for_stages(&stages)?,
            )?),
            _ => None,
        };
        let is_linkable = layout.path == ShaderPath::Objects && stages.len() > 1;
        let linked = (is_linkable && device.adapter.tuning.links_shader_objects)
            .then(|| LinkedShaders::new(device, layout, stages.clone()));
        Ok(Self {
            device,
            layout,
            key,
            history: program.history.clone(),
            objects: OnceLock::new(),
            linked,
            pipelines: OnceMap::default(),
            shaders,
            stages,
        })
    }

    #[inline]
    pub fn is_compiled(&self) -> bool {
        self.objects.get().is_some() || self.stages.iter().all(|stage| stage.is_compiled())
    }

    /// Returns the best shader objects so far, after waiting for the compiles of the unlinked ones.
    #[inline]
    pub fn wait_for_shader_objects(&self) -> Result<&ShaderObjects> {
        let linked = self.linked.as_ref().and_then(LinkedShaders::poll_objects);
        if let Some(objects) = linked.or_else(|| self.objects.get()) {
            return Ok(objects);
        }
        let mut objects = ShaderObjects::default();
        wait_for_stages(&self.stages)?
            .into_iter()
            .for_each(|code| objects[code.stage as usize] = code.object);
        Ok(self.objects.get_or_init(|| objects))
    }

    pub fn compute_pipeline(&self) -> vk::Pipeline {
        self.shaders
            .as_ref()
            .map(|pipeline| pipeline.raw)
            .unwrap_or_default()
    }

    pub(super) fn list_pipeline_keys(&self) -> impl Iterator<Item = PipelineKey> + use<> {
        self.pipelines
            .list_entries()
            .into_iter()
            .map(|(key, _)| key)
    }

    /// Returns the best graphics pipeline so far for `key`, and adds this thread's compiles to
    /// `compile_count`. If `preferred` is a pipeline for `key`, it is returned instead of a better one.
    pub fn get_graphics_pipeline(
        self: &Arc<Self>,
        key: &PipelineKey,
        preferred: Option<vk::Pipeline>,
        compile_count: &mut u64,
    ) -> Result<vk::Pipeline> {
        let pipeline_pair = self.pipelines.get_or_try_init(key, || {
            self.history.record_usage(Usage {
                variant: self.key.clone(),
                pipeline: Some(key.clone()),
            });
            let Some(shaders) = &self.shaders else {
                *compile_count += 1;
                let unoptimized = Pipeline::create_monolithic_pipeline(
                    self.device,
                    self.layout,
                    &wait_for_stages(&self.stages)?,
                    key,
                )?;
                return Ok(Arc::new(PipelinePair {
                    unoptimized,
                    optimized: OnceLock::new(),
                }));
            };
            let libraries = [
                shaders.raw,
                self.device
                    .libraries
                    .get_interface_library(self.device, key)?,
            ];
            let unoptimized = Pipeline::link_libraries(self.device, self.layout, libraries, false)?;
            let pipeline_pair = Arc::new(PipelinePair {
                unoptimized,
                optimized: OnceLock::new(),
            });
            // A software device generates its code at the draw, and gains nothing from a second compile.
            if self.device.adapter.tuning.has_gpu_defaults {
                let variant = Arc::downgrade(self);
                let pipeline_pair = Arc::downgrade(&pipeline_pair);
                workers::spawn_idle_job(move |_| {
                    let variant = variant.upgrade()?;
                    let pipeline =
                        Pipeline::link_libraries(variant.device, variant.layout, libraries, true);
                    pipeline_pair.upgrade()?.optimized.set(pipeline.ok()?).ok()
                });
            }
            Ok(pipeline_pair)
        })?;
        let unoptimized = pipeline_pair.unoptimized.raw;
        Ok(match pipeline_pair.optimized.get() {
            Some(optimized) if preferred != Some(unoptimized) => optimized.raw,
            _ => unoptimized,
        })
    }
}
