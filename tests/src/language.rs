//! Run-time behavior of GLSL and its extensions.

mod shader_tolerance;
mod unwritten_outputs;

use crate::harness::*;

const VERTEX: &str = "#version 460\nin vec4 position; void main() { gl_Position = position; }";
const GREEN: [u8; 4] = [0, 255, 0, 255];

fn use_fragment_program(declarations: &str, body: &str) -> u32 {
    create_program(
        VERTEX,
        &format!("#version 460\n{declarations}\nout vec4 result; void main() {{ {body} }}"),
    )
}

/// Runs `body`, which must declare `ivec4 bytes`, and compares that with `expected`.
#[track_caller]
fn expect_bytes(declarations: &str, body: &str, expected: [u8; 4]) {
    use_fragment_program(
        declarations,
        &format!("{body}; result = vec4(bytes) / 255.0;"),
    );
    draw_square();
    expect_color(expected);
}

#[test]
fn operands_are_evaluated_once_from_left_to_right() {
    let _gl = create_test_context(Api::Core(4, 6));
    let counter = "int n = 10; int next() { return n += 10; } int pick(int a, int b) { return a; }";
    expect_bytes(
        counter,
        "ivec4 bytes = ivec4(n, n + next(), pick(n, next()), n++ + n)",
        [10, 30, 20, 61],
    );
    let body = "int a[3] = int[](0, 0, 0), i = 0; a[i] = (i = 2) * 10; a[--i] += 50; ivec4 bytes = ivec4(a[0], a[1], a[2], i * 9)";
    expect_bytes("", body, [20, 50, 0, 9]);
    let body = "bool b = n < 0 && next() > 0 || next() > 0 || next() > 0; ivec4 bytes = ivec4(b ? n : next())";
    expect_bytes(counter, body, [20; 4]);
}

#[test]
fn long_else_if_chain_executes_one_branch() {
    let _gl = create_test_context(Api::Core(4, 6));
    let chain: String = (1..=50)
        .map(|arm| format!("if (x <= {arm}) sum += {arm}; else "))
        .collect();
    let function = format!("int arm(int x) {{ int sum = 0; {chain} sum += 200; return sum; }}");
    expect_bytes(
        &function,
        "ivec4 bytes = ivec4(arm(2), arm(19), arm(50), arm(51))",
        [2, 19, 50, 200],
    );
}

#[test]
fn include_directive_reads_named_string() {
    let _gl = create_test_context(Api::Core(4, 6));
    let name = c"/colors/green";
    let text = c"const ivec4 green = ivec4(0, 255, 0, 255);";
    // SAFETY: both strings end in NUL.
    unsafe { gl::NamedStringARB(gl::SHADER_INCLUDE_ARB, -1, name.as_ptr(), -1, text.as_ptr()) };
    let header = "#extension GL_ARB_shading_language_include : require\n#include \"/colors/green\"";
    expect_bytes(header, "ivec4 bytes = green", GREEN);
}

#[test]
fn bindless_sampler_uses_handle_or_texture_unit() {
    let _gl = create_test_context(Api::Core(4, 6));
    let declarations = "#extension GL_ARB_bindless_texture : require\nlayout(bindless_sampler) uniform sampler2D image;";
    let program = use_fragment_program(
        declarations,
        "sampler2D copy = sampler2D(uvec2(image)); result = texture(copy, vec2(0.5));",
    );
    let by_handle = create_solid_texture(1, GREEN);
    let on_unit = create_solid_texture(1, [0, 0, 255, 255]);
    // SAFETY: the commands take no pointers.
    unsafe {
        let handle = gl::GetTextureHandleARB(by_handle);
        gl::MakeTextureHandleResidentARB(handle);
        gl::UniformHandleui64ARB(get_uniform_location(program, "image"), handle);
        draw_square();
        expect_color(GREEN);

        gl::TextureParameteri(by_handle, gl::TEXTURE_BASE_LEVEL, 1);
        expect_error(gl::INVALID_OPERATION);

        gl::BindTextureUnit(3, on_unit);
        gl::Uniform1i(get_uniform_location(program, "image"), 3);
    }
    draw_square();
    expect_color([0, 0, 255, 255]);
}

#[test]
fn variable_group_size_is_set_per_dispatch() {
    let _gl = create_test_context(Api::Core(4, 6));
    let source = "#version 460\n#extension GL_ARB_compute_variable_group_size : require
        layout(local_size_variable) in; layout(binding = 0) buffer Sums { uint invocations, widths; };
        void main() { atomicAdd(invocations, 1u); atomicAdd(widths, gl_LocalGroupSizeARB.x); }";
    let mut sums = [0u32; 2];
    let storage = create_bound_buffer(gl::SHADER_STORAGE_BUFFER, &sums, gl::DYNAMIC_READ);
    // SAFETY: `sums` has the size that is read.
    unsafe {
        gl::UseProgram(link_program(&[(gl::COMPUTE_SHADER, source)]).unwrap());
        gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, storage);
        gl::DispatchCompute(1, 1, 1);
        expect_error(gl::INVALID_OPERATION);
        for [x, y] in [[2, 3], [5, 1]] {
            gl::DispatchComputeGroupSizeARB(1, 1, 1, x, y, 1);
            gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
        }
        gl::GetNamedBufferSubData(
            storage,
            0,
            size_of_val(&sums) as isize,
            sums.as_mut_ptr().cast(),
        );
    }
    assert_eq!(sums, [6 + 5, 6 * 2 + 5 * 5]);
}

#[test]
fn double_varyings_and_geometry_outputs_written_once_reach_every_vertex() {
    let _gl = create_test_context(Api::Core(4, 6));
    let shader = |stage, text| {
        create_glsl_shader(
            stage,
            format!("#version 460\nstruct S {{ float f; dmat2x3 m; }};{text}").as_bytes(),
        )
    };
    let vertex = "layout(location = 0) in vec4 p; out S a; out dvec2 b;
        void main() { gl_Position = p; a = S(2, dmat2x3(1, 2, 3, 4, 5, 6)); b.x = 7; b.y = 0.1lf; }";
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        in S a[]; in dvec2 b[]; flat out S c; flat out dvec2 d; out float once;
        void main() {
            c = a[1]; d = b[2]; once = 1;
            for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; EmitVertex(); }
        }";
    let fragment = "flat in S c; flat in dvec2 d; in float once; out vec4 color;
        void main() { color = vec4(0, c == S(2, dmat2x3(1, 2, 3, 4, 5, 6)) && d == dvec2(7, 0.1lf), 0, once); }";
    let stages = [
        (gl::VERTEX_SHADER, vertex),
        (gl::GEOMETRY_SHADER, geometry),
        (gl::FRAGMENT_SHADER, fragment),
    ];
    link_shaders(&stages.map(|(stage, text)| shader(stage, text))).unwrap();
    draw_square();
    expect_color(GREEN);
}
