//! Doubles on a device without `shaderFloat64`, where the driver emulates them with 32-bit integers.

mod arithmetic;
mod interfaces;

use crate::harness::*;

/// A device with no 64-bit type in shaders.
const EMULATED: Settings = &[(
    MOCK_DEVICE,
    "shaderFloat64=0,shaderInt64=0,shaderBufferInt64Atomics=0,shaderSharedInt64Atomics=0",
)];

fn create_context() -> Context {
    Context::new(Api::Core(4, 6), SIZE, None).unwrap()
}

/// Binds a new buffer with `data` at `index` of `target`.
fn bind_new_buffer<T: Copy>(target: u32, index: u32, data: &[T]) {
    let buffer = create_bound_buffer(target, data, gl::DYNAMIC_READ);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindBufferBase(target, index, buffer) };
}

/// Returns the first `count` doubles of the buffer that is bound to `target`.
fn read_doubles(target: u32, count: usize) -> Vec<f64> {
    let mut values = vec![0.0; count];
    // SAFETY: `values` is passed with its size.
    unsafe {
        gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        gl::GetBufferSubData(target, 0, 8 * count as isize, values.as_mut_ptr().cast());
    }
    expect_error(gl::NO_ERROR);
    values
}

/// Dispatches the current program, and returns the `result_count` doubles of storage buffer 0.
fn dispatch_compute(group_count: usize, result_count: usize) -> Vec<f64> {
    bind_new_buffer(gl::SHADER_STORAGE_BUFFER, 0, &vec![0f64; result_count]);
    // SAFETY: the command takes no pointer.
    unsafe { gl::DispatchCompute(group_count as u32, 1, 1) };
    read_doubles(gl::SHADER_STORAGE_BUFFER, result_count)
}

fn use_compute_program(source: &str) -> u32 {
    link_shaders(&[create_glsl_shader(gl::COMPUTE_SHADER, source.as_bytes())]).unwrap()
}

#[test]
fn device_without_int64_keeps_bindless_handles_and_hides_integer_extensions() {
    run_in_subprocess(&[EMULATED], || {
        let _context = Context::new(Api::Compatibility(4, 6), SIZE, None).unwrap();
        let extensions = get_string(gl::EXTENSIONS);
        for name in ["int64", "GL_ARB_shader_ballot", "GL_ARB_shader_clock"] {
            assert!(!extensions.contains(name), "{name} is advertised");
        }
        let texture = create_solid_texture(1, GREEN);
        let program = link_fragment(
            b"#version 460
            #extension GL_ARB_bindless_texture : require
            layout(bindless_sampler) uniform sampler2D image;
            out vec4 color;
            void main() { color = texture(sampler2D(uvec2(image)), vec2(0.5)); }",
        );
        let location = get_uniform_location(program.unwrap(), "image");
        // SAFETY: these are the commands' types.
        unsafe {
            let handle = call!(glGetTextureHandleARB(texture => u32) -> u64);
            call!(glMakeTextureHandleResidentARB(handle => u64));
            call!(glUniformHandleui64ARB(location => i32, handle => u64));
        }
        draw_square();
        expect_color(GREEN);
    });
}

#[test]
fn device_without_int64_rejects_spirv_with_int64_and_accepts_folded_literals() {
    run_in_subprocess(&[EMULATED], || {
        let _context = create_context();
        link_fragment(
            b"#version 460\nout vec4 color; void main() { color = vec4(0l, 1ul, 0, 1); }",
        )
        .unwrap();
        draw_square();
        expect_color(GREEN);

        let source = "#version 450
            #extension GL_ARB_gpu_shader_int64 : require
            layout(local_size_x = 1) in;
            layout(binding = 0) buffer Block { int64_t value; };
            void main() { value++; }";
        let log = link_shaders(&[compile_with_glslang(
            gl::COMPUTE_SHADER,
            "comp",
            source,
            &[],
            &[],
        )])
        .unwrap_err();
        assert!(log.contains("64-bit integers"), "{log}");
    });
}
