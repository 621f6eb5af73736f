//! Linked shader objects, which a worker thread creates for a variant that is bound often. Some
//! drivers optimize across stages only if the stages are created together.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use ash::vk;
use vitriol_pipe::Result;

use super::stage::LazyStage;
use super::{Layout, PipelineDevice, ShaderObjects};
use crate::device::workers;

/// The number of binds after which a variant is linked. Each batch that draws with it binds it.
const LINK_THRESHOLD: u32 = 16;

pub struct LinkedShaders {
    device: &'static PipelineDevice,
    layout: &'static Layout,
    stages: Vec<Arc<LazyStage>>,
    bind_count: AtomicU32,
    objects: OnceLock<ShaderObjects>,
}

impl LinkedShaders {
    pub fn new(
        device: &'static PipelineDevice,
        layout: &'static Layout,
        stages: Vec<Arc<LazyStage>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            device,
            layout,
            stages,
            bind_count: AtomicU32::new(0),
            objects: OnceLock::new(),
        })
    }

    /// Counts a bind, and returns the linked objects once they exist.
    pub fn poll_objects(self: &Arc<Self>) -> Option<&ShaderObjects> {
        let objects = self.objects.get();
        if objects.is_some() {
            return objects;
        }
        if self.bind_count.fetch_add(1, Ordering::Relaxed) == LINK_THRESHOLD {
            let weak = Arc::downgrade(self);
            workers::spawn_job(move || {
                if let Some(Err(error)) = weak.upgrade().map(|linked| linked.create_objects()) {
                    log::warn!(
                        "linking shader objects failed, so the unlinked ones stay in use: {error}"
                    );
                }
            });
        }
        None
    }

    fn create_objects(&self) -> Result<()> {
        let code = self
            .stages
            .iter()
            .map(|stage| stage.generate_code())
            .collect::<Result<Vec<_>>>()?;
        let sets = self.layout.list_set_layouts();
        let infos: Vec<_> = (self.stages.iter().zip(&code))
            .map(|(stage, words)| {
                stage
                    .describe_object(words, &sets)
                    .flags(vk::ShaderCreateFlagsEXT::LINK_STAGE)
            })
            .collect();
        // SAFETY: the code is valid SPIR-V for the layout, and each stage names the next.
        let result = unsafe { self.device.dynamic.create_shaders(&infos, None) };
        let created = self.device.check(result.map_err(|(created, error)| {
            self.destroy_objects(&created);
            error
        }))?;
        let mut objects = ShaderObjects::default();
        for (stage, object) in self.stages.iter().zip(created) {
            objects[stage.stage as usize] = object;
        }
        if let Err(objects) = self.objects.set(objects) {
            self.destroy_objects(&objects);
        }
        Ok(())
    }

    fn destroy_objects(&self, objects: &[vk::ShaderEXT]) {
        for &object in objects
            .iter()
            .filter(|&&object| object != vk::ShaderEXT::null())
        {
            // SAFETY: each batch that bound the object held its program until it had finished.
            unsafe { self.device.dynamic.destroy_shader(object, None) };
        }
    }
}

impl Drop for LinkedShaders {
    fn drop(&mut self) {
        if let Some(objects) = self.objects.get() {
            self.destroy_objects(objects);
        }
    }
}
