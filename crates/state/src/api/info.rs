//! Queries of context information: strings, versions, the error flag, the reset status and counters.

use crate::api::external;
use crate::api::get::Parameter;
use crate::context::{Context, Mode, UnlockedContext};
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::{Api, ContextFlags, Feature, GlResult};

pub use crate::context::info::{get_renderer_string, get_vendor_string, intern_c_string};

/// Returns the total free memory and the largest free block in KiB, for device memory and then auxiliary memory.
fn get_free_memory(ctx: &Context) -> [u64; 4] {
    let free = ctx.screen.get_available_memory() >> 10;
    [free, free, 0, 0]
}

pub static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    VBO_FREE_MEMORY_ATI [ATI_meminfo] => get_free_memory(ctx);
    TEXTURE_FREE_MEMORY_ATI [ATI_meminfo] => get_free_memory(ctx);
    RENDERBUFFER_FREE_MEMORY_ATI [ATI_meminfo] => get_free_memory(ctx);
    GPU_MEMORY_INFO_DEDICATED_VIDMEM_NVX [NVX_gpu_memory_info] => ctx.screen.capabilities().device.memory_bytes >> 10;
    GPU_MEMORY_INFO_TOTAL_AVAILABLE_MEMORY_NVX [NVX_gpu_memory_info] => ctx.screen.capabilities().device.memory_bytes >> 10;
    GPU_MEMORY_INFO_CURRENT_AVAILABLE_VIDMEM_NVX [NVX_gpu_memory_info] => get_free_memory(ctx)[0];
    GPU_MEMORY_INFO_EVICTION_COUNT_NVX [NVX_gpu_memory_info] => 0;
    GPU_MEMORY_INFO_EVICTED_MEMORY_NVX [NVX_gpu_memory_info] => 0;
    NUM_DEVICE_UUIDS_EXT [EXT_memory_object EXT_semaphore] => 1;
    DEVICE_UUID_EXT [EXT_memory_object EXT_semaphore] for 1 => external::uuid_to_value(ctx.screen.capabilities().device.uuid);
    DRIVER_UUID_EXT [EXT_memory_object EXT_semaphore] => external::uuid_to_value(ctx.screen.capabilities().device.driver_uuid);
    MAJOR_VERSION [GL30 ES30] => ctx.version.0;
    MINOR_VERSION [GL30 ES30] => ctx.version.1;
    NUM_EXTENSIONS [GL30 ES30] => ctx.info.extensions.len();
    NUM_SHADING_LANGUAGE_VERSIONS [GL43] => ctx.info.glsl_versions.len();
    NUM_SPIR_V_EXTENSIONS [ARB_spirv_extensions] => ctx.info.spirv_extensions.len();
    CONTEXT_FLAGS [GL30 ES] => ctx.desc.flags.bits();
    CONTEXT_PROFILE_MASK [GL32] => if ctx.api == Api::Core { gl::CONTEXT_CORE_PROFILE_BIT } else { gl::CONTEXT_COMPATIBILITY_PROFILE_BIT };
    CONTEXT_RELEASE_BEHAVIOR [KHR_context_flush_control] => if ctx.desc.flush_on_release { gl::CONTEXT_RELEASE_BEHAVIOR_FLUSH } else { gl::NONE };
    CONTEXT_ROBUST_ACCESS [KHR_robustness] => ctx.desc.flags.contains(ContextFlags::ROBUST_ACCESS);
    RESET_NOTIFICATION_STRATEGY [KHR_robustness] => if ctx.desc.lose_context_on_reset { gl::LOSE_CONTEXT_ON_RESET } else { gl::NO_RESET_NOTIFICATION };
};

pub fn get_string(ctx: &Context, name: GLenum) -> GlResult<*const u8> {
    let string = match name {
        gl::VENDOR => ctx.info.vendor,
        gl::RENDERER => ctx.info.renderer,
        gl::VERSION => ctx.info.version,
        gl::SHADING_LANGUAGE_VERSION => ctx.info.glsl_version,
        gl::EXTENSIONS if ctx.api != Api::Core => ctx.info.all_extensions,
        gl::PROGRAM_ERROR_STRING_ARB if ctx.has(Feature::ARB_vertex_program) => {
            &ctx.fixed.assembly_error.message
        }
        _ => fail!(INVALID_ENUM, "invalid name {}", gl::EnumName(name)),
    };
    Ok(string.as_ptr().cast())
}

pub fn get_string_indexed(ctx: &Context, name: GLenum, index: GLuint) -> GlResult<*const u8> {
    let strings = match name {
        gl::EXTENSIONS => &ctx.info.extensions,
        gl::SHADING_LANGUAGE_VERSION if ctx.has(Feature::GL43) => &ctx.info.glsl_versions,
        gl::SPIR_V_EXTENSIONS if ctx.has(Feature::ARB_spirv_extensions) => {
            &ctx.info.spirv_extensions
        }
        _ => fail!(INVALID_ENUM, "invalid name {}", gl::EnumName(name)),
    };
    Ok(strings
        .get(index as usize)
        .ok_or_else(|| {
            error!(
                INVALID_VALUE,
                "index {} is not below the {} count {}",
                index,
                gl::EnumName(name),
                strings.len()
            )
        })?
        .as_ptr()
        .cast())
}

/// A no-error context reports only `GL_OUT_OF_MEMORY` and `GL_CONTEXT_LOST`.
pub fn get_error(ctx: &mut UnlockedContext) -> GLenum {
    // The driver's deferred error is taken only when the error flag is clear, so that it is not lost.
    if ctx.error == gl::NO_ERROR
        && let Some(error) = ctx.pipe.take_error()
    {
        ctx.record_error("an earlier command", error.into());
    }
    match std::mem::replace(&mut ctx.error, gl::NO_ERROR) {
        code @ (gl::OUT_OF_MEMORY | gl::CONTEXT_LOST) => code,
        _ if ctx.desc.flags.contains(ContextFlags::NO_ERROR) => gl::NO_ERROR,
        code => code,
    }
}

/// A reset is reported once. `GL_NO_ERROR` after that means that the reset is complete.
pub fn get_graphics_reset_status(ctx: &mut Context) -> GLenum {
    if ctx.screen.is_lost() {
        ctx.mode |= Mode::LOST;
    }
    let is_new_reset = ctx.is_lost() && ctx.desc.lose_context_on_reset && !ctx.info.reset_reported;
    ctx.info.reset_reported |= is_new_reset;
    if is_new_reset {
        gl::UNKNOWN_CONTEXT_RESET
    } else {
        gl::NO_ERROR
    }
}

/// `glGetCountersVITRIOL`. Entries of `out` beyond the implemented counters are set to zero.
pub fn get_counters(ctx: &Context, count: GLsizei, out: &mut [u64]) -> GlResult {
    ensure!(count >= 0, INVALID_VALUE, "negative count {}", count);
    let mut counters = ctx.pipe.get_counters().to_array().into_iter();
    out.fill_with(|| counters.next().unwrap_or(0));
    Ok(())
}
