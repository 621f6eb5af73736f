//! EGL 1.5.

pub mod blob_cache;
pub mod config;
pub mod context;
pub mod debug;
pub mod device;
pub mod display;
pub mod dma_buf;
pub mod image;
mod pixmap_image;
pub mod surface;
pub mod sync;
mod yuv;

/// The enums, without `EGL_`.
pub mod enums {
    include!(concat!(env!("OUT_DIR"), "/egl.rs"));

    /// Displays an enum for a message: `EGL_WIDTH (0x3057)`, or only the number if it has no name.
    pub struct EnumName(pub i32);

    impl std::fmt::Display for EnumName {
        fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            crate::error::write_enum_name(
                formatter,
                include_str!(concat!(env!("OUT_DIR"), "/egl_names.txt")),
                self.0,
            )
        }
    }

    // These are newer than the registry file.
    pub const PLATFORM_XCB_EXT: i32 = 0x31DC;
    pub const PLATFORM_XCB_SCREEN_EXT: i32 = 0x31DE;
    pub const RENDERER_EXT: i32 = 0x335F;
    pub const PRESENT_OPAQUE_EXT: i32 = 0x31DF;
    pub const DRM_RENDER_NODE_FILE_EXT: i32 = 0x3377;
    pub const DEVICE_UUID_EXT: i32 = 0x335C;
    pub const DRIVER_UUID_EXT: i32 = 0x335D;
    pub const DRIVER_NAME_EXT: i32 = 0x335E;
    pub const DEVICE_TYPE_EXT: i32 = 0x3590;
    pub const DEVICE_TYPE_OTHER_EXT: i32 = 0x3591;
    pub const DEVICE_TYPE_INTEGRATED_GPU_EXT: i32 = 0x3592;
    pub const DEVICE_TYPE_DISCRETE_GPU_EXT: i32 = 0x3593;
    pub const DEVICE_TYPE_CPU_EXT: i32 = 0x3594;
    pub const UNKNOWN: i32 = -1;
    pub const NO_NATIVE_FENCE_FD_ANDROID: i32 = -1;
}
