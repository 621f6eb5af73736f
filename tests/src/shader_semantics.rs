//! Shaders compute what GLSL says, whether the compiler folds an expression or the device runs it.

use crate::harness::*;

const VERTEX: &str =
    "#version 450\nlayout(location = 0) in vec4 position; void main() { gl_Position = position; }";

/// Conditions that hold when `F`, `I` and `U` are 1 as a `float`, an `int` and a `uint`.
const CONDITIONS: &[&str] = &[
    "mod(-F, 3.0) == 2.0 && roundEven(2.5 * F) == 2.0 && trunc(-1.5 * F) == -1.0 && sign(0.0 * F) == 0.0",
    "step(vec2(F, 2.0), vec2(1.0)) == vec2(1.0, 0.0) && smoothstep(0.0, 2.0, F) == 0.5",
    "mix(vec2(F), vec2(5.0), bvec2(false, true)) == vec2(1.0, 5.0) && ldexp(3.0 * F, -I) == 1.5",
    "mat2x3(F, 2, 3, 4, 5, 6) * vec2(1, 10) == vec3(41, 52, 63) && vec3(F, 0, 1) * mat2x3(1, 2, 3, 4, 5, 6) == vec2(4, 10)",
    "inverse(mat2(F, 0, 2, 4)) == mat2(1, 0, -0.5, 0.25) && determinant(mat3(0, F, 0, 1, 0, 0, 0, 0, 2)) == -2.0",
    "transpose(outerProduct(vec2(F, 2), vec3(1, 3, 5))) == mat2x3(1, 3, 5, 2, 6, 10)",
    "cross(vec3(F, 0, 0), vec3(0, 1, 0)) == vec3(0, 0, 1) && reflect(vec2(F, -1), vec2(0, 1)) == vec2(1)",
    "refract(vec2(F, 0), vec2(0, 1), 2.0) == vec2(0) && faceforward(F, 1.0, 1.0) == -1.0",
    "-7 * I / 2 == -3 && -8 * I >> 1 == -4 && ~U >> 31 == 1u && (0x7fffffff + I) < 0",
    "bitfieldExtract(0xf0 * I, 4, 4) == -1 && bitfieldExtract(0xf0u * U, 4, 4) == 15u",
    "bitfieldInsert(-I, 0, 4, 28) == 15 && bitfieldReverse(U) == 0x80000000u && bitCount(-I) == 32",
    "findMSB(-I) == -1 && findMSB(-2 * I) == 0 && findMSB(~U) == 31 && findLSB(I - 1) == -1",
    "packUnorm4x8(vec4(F, 0, 2, -1)) == 0xff00ffu && packSnorm2x16(vec2(-F, 1)) == 0x7fff8001u",
    "packHalf2x16(vec2(F, -2)) == 0xc0003c00u && unpackSnorm4x8(0x7f0080u * U) == vec4(-1, 0, 1, 0)",
    "floatBitsToUint(F) == 0x3f800000u && unpackDouble2x32(double(F)) == uvec2(0, 0x3ff00000)",
    "float[](F, 2.0) != float[](1.0, 3.0) && float[](5.0, 6.0)[I] == 6.0 && vec3(7, 8, 9).zyx[I + 1] == 7.0",
];

fn expect_condition(declarations: &str, condition: &str) {
    let source = format!(
        "#version 450\n{declarations}\nout vec4 color; void main() {{ color = {condition} ? vec4(0, 1, 0, 1) : vec4(1); }}"
    );
    create_program(VERTEX, &source);
    draw_square();
    assert_eq!(read_pixels(0, 0, 1, 1), [GREEN], "{source}");
}

#[test]
fn folded_and_executed_operations_agree_with_the_specification() {
    let _gl = create_test_context(Api::Core(4, 5));
    for storage in ["const", "uniform"] {
        let ones = format!("{storage} float F = 1.0; {storage} int I = 1; {storage} uint U = 1u;");
        CONDITIONS
            .iter()
            .for_each(|condition| expect_condition(&ones, condition));
    }
}

#[test]
fn out_of_range_index_stays_inside_array() {
    let _gl = create_test_context(Api::Core(4, 5));
    let function = "uniform int far = 1 << 28;
        bool stays() { int before = 1, values[2] = int[](5, 5); values[far] = 5; return before + values[-far] == 6; }";
    expect_condition(function, "stays()");
}

/// Every form of structured control flow, with a result that depends on the specialization constant.
const CONTROL_FLOW: &str = "#version 450
    layout(constant_id = 4) const int LIMIT = 1;
    layout(location = 0) out vec4 color;
    void main() {
        int sum = 0, i = int(gl_FragCoord.z < -1.0), steps[LIMIT + 1];
        do {
            switch (i % 4) {
            case 0: sum += 1;
            default: sum += 10; break;
            case 2: continue;
            }
            for (int j = 0; j < i && sum > 0; j++) { if (j == 2) break; sum += 100; }
        } while (++i < LIMIT);
        color = sum + steps.length() == 548 ? vec4(0, 1, 0, 1) : vec4(1);
    }";

#[test]
fn spirv_control_flow_and_specialization_constants_work() {
    let _gl = create_test_context(Api::Core(4, 6));
    let vertex = compile_with_glslang(gl::VERTEX_SHADER, "vert", VERTEX, &[], &[]);
    // Optimized code has phis and merged blocks.
    for passes in [&[][..], &["-O"]] {
        let fragment =
            compile_with_glslang(gl::FRAGMENT_SHADER, "frag", CONTROL_FLOW, passes, &[(4, 5)]);
        link_shaders(&[vertex, fragment]).unwrap();
        draw_square();
        expect_color(GREEN);
    }
}
