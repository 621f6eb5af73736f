//! Settings that affect performance but never results. Their defaults differ between GPUs and
//! software devices.

use std::ops::RangeInclusive;

use ash::vk;
use vitriol_options::Options;
use vitriol_pipe::DeviceKind;

use super::adapter::{Adapter, Features};
use super::workers;

/// The size of the range that is bound for an indexed block. The size of every Vulkan buffer that
/// the driver allocates is a multiple of it.
pub const UBO_ARRAY_RANGE_SIZE: u64 = 1 << 16;

/// With fewer cores, the recording thread would take CPU time from the application.
const MIN_CORES_FOR_THREAD: usize = 4;

/// These drivers treat every image layout alike.
const GENERAL_LAYOUT_DRIVERS: [vk::DriverId; 2] =
    [vk::DriverId::NVIDIA_PROPRIETARY, vk::DriverId::MESA_NVK];

/// These drivers expand the commands of an indirect draw with a shader.
const SLOW_INDIRECT_DRIVERS: [vk::DriverId; 1] = [vk::DriverId::INTEL_OPEN_SOURCE_MESA];

const NVIDIA_VENDOR_ID: u32 = 0x10de;
/// The H100 and the H200 run graphics on two of their processing clusters, and compute shaders on all.
const HOPPER_DEVICE_IDS: RangeInclusive<u32> = 0x2300..=0x237f;

const TILER_DRIVERS: [vk::DriverId; 9] = [
    vk::DriverId::ARM_PROPRIETARY,
    vk::DriverId::IMAGINATION_OPEN_SOURCE_MESA,
    vk::DriverId::IMAGINATION_PROPRIETARY,
    vk::DriverId::MESA_AGXV,
    vk::DriverId::MESA_PANVK,
    vk::DriverId::MESA_TURNIP,
    vk::DriverId::MESA_V3DV,
    vk::DriverId::MOLTENVK,
    vk::DriverId::QUALCOMM_PROPRIETARY,
];

/// When consecutive draws are merged into one indirect draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMode {
    Never,
    /// Merges draws with no command between them, and draws of programs that draw many times in a
    /// row.
    WhenBusy,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The device is a GPU, or `VITRIOL_DEFAULTS=gpu` is set. A software device gains nothing from spinning in a wait
    /// or from linking a pipeline a second time with optimization.
    pub has_gpu_defaults: bool,
    pub uses_recording_thread: bool,
    pub merging: MergeMode,
    /// A batch is submitted before it is full or flushed, while the context regularly waits for all of its work.
    pub submits_early_after_stalls: bool,
    /// A batch is submitted after every few commands.
    pub always_submits_early: bool,
    /// Merged draws with the same instances use `VK_EXT_multi_draw` in place of an indirect draw.
    pub prefers_multi_draw: bool,
    /// False if the general image layout costs the device nothing.
    pub uses_optimal_layouts: bool,
    /// False if the device handles a feedback loop that is not declared.
    pub may_need_feedback_loop_state: bool,
    /// The GPU renders in tiles, so each render pass loads and stores its attachments.
    pub is_tiler: bool,
    /// Busy programs get linked shader objects. RADV needs them to optimize across stages and to cull in the vertex stage.
    pub links_shader_objects: bool,
}

impl Tuning {
    pub fn new(
        kind: DeviceKind,
        driver: vk::DriverId,
        features: &Features,
        limits: &vk::PhysicalDeviceLimits,
        options: &Options,
    ) -> Self {
        let is_gpu = kind != DeviceKind::Cpu;
        let forces_gpu_defaults = options.forces_gpu_defaults;
        let has_gpu_defaults = is_gpu || forces_gpu_defaults;
        // A software device needs the cores itself.
        let uses_recording_thread = options.uses_recording_thread.unwrap_or_else(|| {
            forces_gpu_defaults || is_gpu && workers::get_core_count() >= MIN_CORES_FOR_THREAD
        });
        // A merged draw is an indirect draw that passes the indices of its uniform blocks in its first instance.
        let can_merge = u64::from(limits.max_uniform_buffer_range) >= UBO_ARRAY_RANGE_SIZE
            && features.core.multi_draw_indirect == vk::TRUE
            && features.v11.shader_draw_parameters == vk::TRUE;
        let merging = match options.merges_draws {
            _ if !can_merge => MergeMode::Never,
            Some(true) => MergeMode::Always,
            Some(false) => MergeMode::Never,
            _ if has_gpu_defaults => MergeMode::WhenBusy,
            // A software device pays more for the indexed reads than it saves in recording.
            _ => MergeMode::Never,
        };
        let is_tiler = TILER_DRIVERS.contains(&driver);
        let may_distinguish_layouts = has_gpu_defaults && !GENERAL_LAYOUT_DRIVERS.contains(&driver);
        Self {
            has_gpu_defaults,
            uses_recording_thread,
            merging,
            prefers_multi_draw: merging != MergeMode::Never
                && features.multi_draw.multi_draw == vk::TRUE
                && SLOW_INDIRECT_DRIVERS.contains(&driver),
            uses_optimal_layouts: may_distinguish_layouts && !features.has_unified_layouts(),
            may_need_feedback_loop_state: may_distinguish_layouts,
            is_tiler,
            // A tiler would store and load the attachments of each pass that a submission splits.
            submits_early_after_stalls: is_gpu && !is_tiler && options.submits_early.is_none(),
            always_submits_early: options.submits_early == Some(true),
            links_shader_objects: driver == vk::DriverId::MESA_RADV,
        }
    }
}

impl Adapter {
    /// Returns true if the graphics pipeline writes pixels much more slowly than a compute shader does, and has no fast clear.
    pub fn has_slow_graphics_pipeline(&self) -> bool {
        self.info.vendor_id == NVIDIA_VENDOR_ID && HOPPER_DEVICE_IDS.contains(&self.info.device_id)
    }
}
