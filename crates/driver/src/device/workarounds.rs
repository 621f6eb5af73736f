//! Bugs of Vulkan drivers, by driver ID. Each flag names the bug, and the code that tests it avoids the bug.

use ash::vk::DriverId;
use vitriol_options::Options;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Workarounds: u32 {
        /// After `vkCmdDrawIndirectCount`, its count buffer also limits the command buffer's plain indirect draws.
        const DRAW_COUNT_PERSISTS = 1;
        /// An input attachment reads layer 0, whichever layer is drawn to.
        const INPUT_ATTACHMENT_IGNORES_LAYER = 1 << 1;
        /// A copy or a resolve of one aspect of a depth-stencil image writes both.
        const COPY_IGNORES_ASPECT = 1 << 2;
        /// A restart index in a list of patches resets `gl_PrimitiveID`.
        const PATCH_RESTART_RESETS_PRIMITIVE_ID = 1 << 3;
        /// In the child of a process with an instance, `vkCreateInstance` fails, and both processes hang afterwards.
        const FORKED_INSTANCE_HANGS = 1 << 4;
        /// A failed import closes its file descriptor, which the caller should still own.
        const FAILED_IMPORT_CLOSES_FD = 1 << 5;
    }
}

const BY_DRIVER: &[(DriverId, Workarounds)] = &[
    (
        DriverId::MESA_LLVMPIPE,
        Workarounds::DRAW_COUNT_PERSISTS
            .union(Workarounds::INPUT_ATTACHMENT_IGNORES_LAYER)
            .union(Workarounds::COPY_IGNORES_ASPECT)
            .union(Workarounds::FAILED_IMPORT_CLOSES_FD)
            .union(Workarounds::PATCH_RESTART_RESETS_PRIMITIVE_ID),
    ),
    (
        DriverId::NVIDIA_PROPRIETARY,
        Workarounds::FORKED_INSTANCE_HANGS,
    ),
];

impl Workarounds {
    /// Includes the workarounds of the drivers that `VITRIOL_WORKAROUNDS` names.
    pub fn for_driver(driver: DriverId, options: &Options) -> Self {
        let is_requested = |id: &DriverId| {
            let mut names = options.workaround_drivers.iter();
            names.any(|name| *name == format!("{id:?}"))
        };
        BY_DRIVER
            .iter()
            .filter(|(id, _)| *id == driver || is_requested(id))
            .map(|(_, workarounds)| *workarounds)
            .collect()
    }
}
