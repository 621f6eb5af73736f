//! A minimal OpenGL client, which uses the driver that the system's `libEGL.so.1` or `libGL.so.1`
//! selects.
//!
//! The helpers act on the calling thread's current [`Context`].

mod context;
mod objects;
mod window;

pub use context::{Api, Context, get_display, get_proc_address};
pub use objects::*;
pub use window::{Window, WindowSystem};

/// OpenGL 4.6 with the compatibility profile. OpenGL ES uses the same commands.
#[allow(
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    static_mut_refs,
    unsafe_op_in_unsafe_fn,
    unused
)]
pub mod gl {
    include!(concat!(env!("OUT_DIR"), "/gl.rs"));
}

/// EGL 1.5.
#[allow(
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    non_camel_case_types,
    static_mut_refs,
    unsafe_op_in_unsafe_fn,
    unused
)]
pub mod egl {
    pub type khronos_utime_nanoseconds_t = u64;
    pub type khronos_uint64_t = u64;
    pub type khronos_ssize_t = isize;
    pub type EGLint = i32;
    pub type EGLNativeDisplayType = *const std::ffi::c_void;
    pub type EGLNativePixmapType = usize;
    pub type EGLNativeWindowType = usize;
    pub type NativeDisplayType = EGLNativeDisplayType;
    pub type NativePixmapType = EGLNativePixmapType;
    pub type NativeWindowType = EGLNativeWindowType;
    include!(concat!(env!("OUT_DIR"), "/egl.rs"));
}
