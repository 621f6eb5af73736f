//! An open Vulkan device, and the state that all its contexts share.

mod adapter;
mod capabilities;
mod features;
mod image_types;
mod instance;
mod newer_extensions;
pub mod process;
pub mod timeline;
mod tuning;
mod workarounds;
pub mod workers;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use ash::{ext, khr, vk};
use parking_lot::{Mutex, MutexGuard};
use vitriol_link::ResourceKind;
use vitriol_pipe::{Capabilities, Error, Format, FormatSupport, FormatUses, Result};

use crate::util::unsupported;

pub use adapter::Adapter;
pub use capabilities::get_sample_position;
pub use instance::{DrmNodes, Instance};
pub use newer_extensions::ENABLED_FEEDBACK_LOOP;
pub use tuning::{MergeMode, UBO_ARRAY_RANGE_SIZE};
pub use workarounds::Workarounds;

/// The kind of Vulkan object through which graphics shaders are bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderPath {
    /// Shader objects, with all state dynamic.
    Objects,
    /// Pipeline libraries that are linked at the draw, with all state dynamic.
    Libraries,
    /// Monolithic pipelines, which contain the state that core Vulkan cannot set dynamically.
    Pipelines,
}

impl ShaderPath {
    fn select_for_adapter(adapter: &Adapter) -> Self {
        let features = &adapter.features;
        match (
            features.shader_object.shader_object,
            features.library.graphics_pipeline_library & Self::is_all_dynamic(adapter),
        ) {
            (vk::TRUE, _) => Self::Objects,
            (_, vk::TRUE) => Self::Libraries,
            _ => Self::Pipelines,
        }
    }

    /// Returns whether a monolithic pipeline with the same dynamic state can be bound between draws
    /// of the preferred path.
    fn mixes_with_pipelines(adapter: &Adapter) -> vk::Bool32 {
        let features = &adapter.features;
        let clips = features.dynamic3.extended_dynamic_state3_depth_clip_enable
            | (features.depth_clip.depth_clip_enable ^ vk::TRUE);
        u32::from(Self::select_for_adapter(adapter) != Self::Objects)
            | Self::is_all_dynamic(adapter) & clips
    }

    fn is_all_dynamic(adapter: &Adapter) -> vk::Bool32 {
        let features = &adapter.features;
        let dynamic2 = &features.dynamic2;
        let dynamic3 = &features.dynamic3;
        let dynamic_if = |used: vk::Bool32, dynamic: vk::Bool32| dynamic | (used ^ vk::TRUE);
        features.vertex_input.vertex_input_dynamic_state
            & dynamic2.extended_dynamic_state2_logic_op
            & dynamic2.extended_dynamic_state2_patch_control_points
            & dynamic3.extended_dynamic_state3_depth_clamp_enable
            & dynamic3.extended_dynamic_state3_polygon_mode
            & dynamic3.extended_dynamic_state3_rasterization_samples
            & dynamic3.extended_dynamic_state3_sample_mask
            & dynamic3.extended_dynamic_state3_alpha_to_coverage_enable
            & dynamic3.extended_dynamic_state3_logic_op_enable
            & dynamic3.extended_dynamic_state3_color_blend_enable
            & dynamic3.extended_dynamic_state3_color_blend_equation
            & dynamic3.extended_dynamic_state3_color_write_mask
            & dynamic_if(
                features.core.alpha_to_one,
                dynamic3.extended_dynamic_state3_alpha_to_one_enable,
            )
            & dynamic_if(
                features.provoking.provoking_vertex_last,
                dynamic3.extended_dynamic_state3_provoking_vertex_mode,
            )
            & dynamic_if(
                features.clip_control.depth_clip_control,
                dynamic3.extended_dynamic_state3_depth_clip_negative_one_to_one,
            )
            & dynamic_if(
                adapter.has_extension(ext::line_rasterization::NAME).into(),
                dynamic3.extended_dynamic_state3_line_rasterization_mode,
            )
            & dynamic_if(
                adapter.has_line_stipple_state().into(),
                dynamic3.extended_dynamic_state3_line_stipple_enable,
            )
    }
}

/// The operations of the command layer's queue that the earlier layers need for synchronization.
pub trait JobQueue: Send + Sync {
    /// Executes all pending jobs on the calling thread.
    fn execute_pending_jobs(&self);

    /// Executes all pending jobs, and returns exclusive access to the Vulkan queue.
    fn lock(&self) -> MutexGuard<'_, vk::Queue>;

    /// Waits for the last batch that was submitted to Vulkan. Returns false if `timeout` expires first.
    fn wait_for_last_batch(&self, timeout: Duration) -> bool;

    /// Executes all pending jobs and waits until the queue is idle. From now on, callers execute their own jobs.
    fn shut_down(&self, device: &Device, timeout: Duration);
}

/// A logical device. It outlives its objects (see `OpenDevice`), so they refer to it without
/// reference counting.
pub struct Device {
    pub instance: &'static Instance,
    pub adapter: &'static Adapter,
    pub raw: ash::Device,
    /// Shader objects, and the dynamic state of every extension that they subsume.
    pub dynamic: ext::shader_object::Device,
    pub push: khr::push_descriptor::Device,
    pub feedback: ext::transform_feedback::Device,
    pub lines: ext::line_rasterization::Device,
    pub depth_bias: ext::depth_bias_control::Device,
    pub sample_locations: ext::sample_locations::Device,
    pub feedback_loop: ext::attachment_feedback_loop_dynamic_state::Device,
    pub multi_draw: ext::multi_draw::Device,
    pub conditional: ext::conditional_rendering::Device,
    pub maintenance5: khr::maintenance5::Device,
    pub swapchain: khr::swapchain::Device,
    /// A second queue of the same family, on which a present may wait for the display without stalling submissions.
    pub present_queue: Option<Mutex<vk::Queue>>,
    pub path: ShaderPath,
    pub has_line_modes: bool,
    /// False if 1D textures are 2D images with one row.
    pub uses_1d_images: bool,
    pub has_line_stipple_state: bool,
    /// The kind of buffer that holds the shader passes' `Tables`.
    pub tables_kind: ResourceKind,
    pub capabilities: Capabilities,
    /// The number of live contexts.
    pub contexts: AtomicUsize,
    formats: [OnceLock<FormatSupport>; Format::COUNT],
    job_queue: OnceLock<&'static dyn JobQueue>,
    lost: AtomicBool,
    first_submit: Once,
}

impl Device {
    /// Each queue costs start-up time, so only a device that `has_windows` gets one for presenting.
    pub fn new(
        instance: &'static Instance,
        adapter: &'static Adapter,
        has_windows: bool,
    ) -> Result<Self> {
        let name = &adapter.info.name;
        if !adapter.info.missing.is_empty() {
            return Err(unsupported(format!(
                "{name} lacks {}",
                adapter.info.missing.join(", ")
            )));
        }
        let has_surfaces = instance.extensions.contains(&khr::surface::NAME);
        let enabled_extensions = adapter
            .extensions
            .iter()
            .filter(|&&name| has_surfaces || name != khr::swapchain::NAME);
        let extensions: Vec<_> = enabled_extensions.map(|name| name.as_ptr()).collect();
        let mut features = adapter.features;
        let features = features.build_chain(&adapter.extensions);
        let has_present_queue = has_windows
            && adapter.queue_count > 1
            && !instance::implicit_layers::requires_single_queue();
        let priorities: &[f32] = if has_present_queue { &[0.5; 2] } else { &[0.5] };
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(priorities)];
        // vkBasalt always sets `pEnabledFeatures`, which must not be combined with `VkPhysicalDeviceFeatures2`.
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features.features);
        info.p_next = features.p_next;
        // SAFETY: the device supports these features, extensions and queue.
        let raw = unsafe { instance.raw.create_device(adapter.raw, &info, None) }
            .map_err(|error| unsupported(format!("cannot open {name}: {error}")))?;
        let path = ShaderPath::select_for_adapter(adapter);
        log::info!(
            "opened {name} with shader path {path:?} and the extensions {:?}",
            adapter.extensions
        );
        Ok(Self {
            instance,
            adapter,
            dynamic: ext::shader_object::Device::new(&instance.raw, &raw),
            push: khr::push_descriptor::Device::new(&instance.raw, &raw),
            feedback: ext::transform_feedback::Device::new(&instance.raw, &raw),
            lines: ext::line_rasterization::Device::new(&instance.raw, &raw),
            depth_bias: ext::depth_bias_control::Device::new(&instance.raw, &raw),
            sample_locations: ext::sample_locations::Device::new(&instance.raw, &raw),
            feedback_loop: ext::attachment_feedback_loop_dynamic_state::Device::new(
                &instance.raw,
                &raw,
            ),
            multi_draw: ext::multi_draw::Device::new(&instance.raw, &raw),
            conditional: ext::conditional_rendering::Device::new(&instance.raw, &raw),
            maintenance5: khr::maintenance5::Device::new(&instance.raw, &raw),
            swapchain: khr::swapchain::Device::new(&instance.raw, &raw),
            present_queue: has_present_queue.then(|| {
                // SAFETY: the device was created with this queue.
                Mutex::new(unsafe { raw.get_device_queue(adapter.queue_family, 1) })
            }),
            path,
            tables_kind: capabilities::choose_tables_kind(adapter),
            has_line_modes: adapter.has_extension(ext::line_rasterization::NAME),
            has_line_stipple_state: adapter.has_line_stipple_state(),
            capabilities: capabilities::query_capabilities(instance, adapter),
            uses_1d_images: image_types::supports_1d_depth_images(&instance.raw, adapter),
            job_queue: OnceLock::new(),
            contexts: AtomicUsize::new(0),
            formats: [const { OnceLock::new() }; Format::COUNT],
            lost: AtomicBool::new(false),
            first_submit: Once::new(),
            raw,
        })
    }

    /// Returns the free device-local memory in bytes. Without `VK_EXT_memory_budget` the usage is
    /// unknown, and the result is the heap size.
    pub fn available_memory(&self) -> u64 {
        if !self.adapter.extensions.contains(&ext::memory_budget::NAME) {
            return self.adapter.info.memory_bytes;
        }
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the adapter belongs to the instance, and has the extension of the chained structure.
        unsafe {
            self.instance
                .raw
                .get_physical_device_memory_properties2(self.adapter.raw, &mut properties)
        };
        let heaps = self
            .adapter
            .memory
            .memory_heaps_as_slice()
            .iter()
            .zip(budget.heap_budget.iter().zip(budget.heap_usage));
        let local =
            heaps.filter(|(heap, _)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        local
            .map(|(_, (budget, used))| budget.saturating_sub(used))
            .max()
            .unwrap_or(0)
    }

    /// Returns true if a pass declares an image that it both renders to and samples. Otherwise the image could stay
    /// compressed, which corrupts it.
    pub fn declares_feedback_loops(&self) -> bool {
        let features = &self.adapter.features.feedback_loop_state;
        features.attachment_feedback_loop_dynamic_state == vk::TRUE
    }

    pub fn format_support(&self, format: Format) -> FormatSupport {
        let probe = || capabilities::query_format_support(&self.instance.raw, self.adapter, format);
        *self.formats[format as usize].get_or_init(probe)
    }

    pub fn format_supports(&self, format: Format, uses: FormatUses) -> bool {
        self.format_support(format).uses.contains(uses)
    }

    /// Connects the command layer's queue. Must be called before any object is created from the device.
    pub fn set_job_queue(&self, queue: &'static dyn JobQueue) {
        self.job_queue.get_or_init(|| queue);
    }

    pub fn job_queue(&self) -> &'static dyn JobQueue {
        *self
            .job_queue
            .get()
            .expect("the job queue is set when the device is opened")
    }

    /// Submits all pending jobs, and returns exclusive access to the queue that presents.
    pub fn lock_present_queue(&self) -> MutexGuard<'_, vk::Queue> {
        let Some(present_queue) = &self.present_queue else {
            return self.job_queue().lock();
        };
        // The signal of a binary semaphore must be submitted before a wait for it.
        self.job_queue().execute_pending_jobs();
        present_queue.lock()
    }

    pub fn is_lost(&self) -> bool {
        self.lost.load(Ordering::Relaxed)
    }

    /// Translates the result of a Vulkan call, and records a device loss.
    pub fn check<T>(&self, result: ash::prelude::VkResult<T>) -> Result<T> {
        result.map_err(|error| match error {
            vk::Result::ERROR_DEVICE_LOST => {
                self.mark_lost("Vulkan reports a lost device");
                Error::DeviceLost
            }
            vk::Result::ERROR_SURFACE_LOST_KHR => Error::SurfaceLost,
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_OUT_OF_POOL_MEMORY
            | vk::Result::ERROR_FRAGMENTED_POOL
            | vk::Result::ERROR_FRAGMENTATION
            | vk::Result::ERROR_TOO_MANY_OBJECTS => Error::OutOfMemory,
            other => unsupported(other.to_string()),
        })
    }

    pub fn mark_lost(&self, reason: &str) {
        if !self.lost.swap(true, Ordering::Relaxed) {
            log::error!("{reason}");
        }
    }

    /// Registers the exit handler again after the first submission. Exit handlers run in reverse
    /// order, and drivers and layers register theirs on first use.
    pub fn on_queue_submit(&self) {
        self.first_submit.call_once(process::register_exit_handler);
    }
}
