//! `EXT_shader_clock` and `EXT_shader_realtime_clock`.

use super::dispatch_and_read;
use crate::harness::*;

/// The shader reads `clock`, which has type `uvec2`, before and after a loop. The unit of time is undefined.
fn expect_clock_advances(header: &str, clock: &str) {
    let source = format!(
        "{header}
        layout(local_size_x = 1) in;
        layout(std430, binding = 0) coherent buffer Results {{ uvec2 start, end; uint counter; }};
        void main() {{
            start = {clock};
            for (int index = 0; index < 20000; index++) atomicAdd(counter, 1u);
            end = {clock};
        }}"
    );
    link_program(&[(gl::COMPUTE_SHADER, &source)]).unwrap();
    let words = dispatch_and_read(5);
    let [start, end] = [0, 2]
        .map(|index| u64::from(words[index] as u32) | u64::from(words[index + 1] as u32) << 32);
    assert_eq!(words[4], 20000);
    assert!(
        start != 0 && start <= end,
        "{clock}: {start} and then {end}"
    );
}

#[test]
fn es_clocks_do_not_decrease() {
    let _gl = create_test_context(Api::Es(3, 1));
    let create_header =
        |name| format!("#version 310 es\n#extension GL_EXT_shader_{name} : require");
    expect_clock_advances(&create_header("clock"), "clock2x32EXT()");
    expect_clock_advances(&create_header("realtime_clock"), "clockRealtime2x32EXT()");
    let source = "#version 310 es\nvoid main() { gl_Position.xy = vec2(clock2x32EXT()); }";
    assert!(compile_shader(gl::VERTEX_SHADER, source).is_err());
}

#[test]
fn realtime_clock_has_64_bit_form() {
    let _gl = create_test_context(Api::Core(4, 5));
    let header = "#version 450\n#extension GL_EXT_shader_realtime_clock : require
        #extension GL_ARB_gpu_shader_int64 : require";
    expect_clock_advances(header, "unpackUint2x32(clockRealtimeEXT())");
}
