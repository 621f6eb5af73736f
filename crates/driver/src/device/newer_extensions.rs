//! Structures of the Vulkan extensions that are newer than ash's bindings.

use std::ffi::{CStr, c_void};

use ash::vk;

pub const LEGACY_VERTEX_ATTRIBUTES: &CStr = c"VK_EXT_legacy_vertex_attributes";
pub const UNIFIED_IMAGE_LAYOUTS: &CStr = c"VK_KHR_unified_image_layouts";

macro_rules! feature_structures {
    ($($name:ident = $structure_type:literal { $($feature:ident),* })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            s_type: vk::StructureType,
            pub p_next: *mut c_void,
            $(pub $feature: vk::Bool32,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    s_type: vk::StructureType::from_raw($structure_type),
                    p_next: std::ptr::null_mut(),
                    $($feature: vk::FALSE,)*
                }
            }
        }

        // SAFETY: the type has the layout of the Vulkan structure of that name, which extends this one.
        unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for $name {}
        // SAFETY: `p_next` is followed only by the call that the chain was made for.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}
    )*};
}

feature_structures! {
    PhysicalDeviceLegacyVertexAttributesFeaturesEXT = 1_000_495_000 { legacy_vertex_attributes }
    PhysicalDeviceUnifiedImageLayoutsFeaturesKHR = 1_000_527_000 { unified_image_layouts, unified_image_layouts_video }
}

/// `VkAttachmentFeedbackLoopInfoEXT`, as the end of a chain.
#[repr(C)]
pub struct AttachmentFeedbackLoopInfo {
    s_type: vk::StructureType,
    p_next: Option<&'static ()>,
    feedback_loop_enable: vk::Bool32,
}

/// Extends `VkRenderingAttachmentInfo`, on a device with unified image layouts.
pub static ENABLED_FEEDBACK_LOOP: AttachmentFeedbackLoopInfo = AttachmentFeedbackLoopInfo {
    s_type: vk::StructureType::from_raw(1_000_527_001),
    p_next: None,
    feedback_loop_enable: vk::TRUE,
};
