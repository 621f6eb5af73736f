//! Generates the GL and EGL bindings from the Khronos registry.

use std::fs::File;
use std::io::{BufWriter, Result};
use std::path::PathBuf;

use gl_generator::{Api, Fallbacks, GlobalGenerator, Profile, Registry};

const GL_EXTENSIONS: &[&str] = &[
    "GL_AMD_pinned_memory",
    "GL_ARB_bindless_texture",
    "GL_ARB_compute_variable_group_size",
    "GL_ARB_fragment_program",
    "GL_ARB_shading_language_include",
    "GL_ARB_sparse_buffer",
    "GL_ARB_sparse_texture",
    "GL_ARB_texture_filter_minmax",
    "GL_ARB_vertex_program",
    "GL_EXT_EGL_image_storage",
    "GL_EXT_debug_marker",
    "GL_EXT_shader_framebuffer_fetch_non_coherent",
    "GL_EXT_texture_compression_s3tc",
    "GL_IBM_rasterpos_clip",
    "GL_KHR_blend_equation_advanced",
    "GL_KHR_parallel_shader_compile",
    "GL_OVR_multiview",
];
const EGL_EXTENSIONS: [&str; 5] = [
    "EGL_KHR_platform_wayland",
    "EGL_KHR_platform_x11",
    "EGL_EXT_device_base",
    "EGL_EXT_platform_device",
    "EGL_MESA_platform_surfaceless",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let output_directory = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let gl = Registry::new(
        Api::Gl,
        (4, 6),
        Profile::Compatibility,
        Fallbacks::None,
        GL_EXTENSIONS,
    );
    let egl = Registry::new(
        Api::Egl,
        (1, 5),
        Profile::Core,
        Fallbacks::None,
        EGL_EXTENSIONS,
    );
    for (registry, name) in [(gl, "gl.rs"), (egl, "egl.rs")] {
        registry.write_bindings(
            GlobalGenerator,
            &mut BufWriter::new(File::create(output_directory.join(name))?),
        )?;
    }
    Ok(())
}
