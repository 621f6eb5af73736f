//! Programs that use all of a GL limit, under the validation layer's check of the Vulkan limit behind it.

use crate::harness::*;

const GREEN_IF_CORRECT: &str = "color = is_correct ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1);";

/// Enables a user clip plane that clips nothing.
fn enable_clip_plane() {
    // SAFETY: a plane has four coefficients.
    unsafe {
        gl::ClipPlane(gl::CLIP_PLANE0, [0.0, 0.0, 0.0, 1.0].as_ptr());
        gl::Enable(gl::CLIP_PLANE0);
    }
}

/// Draws one large point, with a varying of `kind` for each layout qualifier in `layouts`.
fn expect_varyings_match(version: &str, kind: &str, layouts: &[String]) {
    let mut vertex = format!("#version {version}\nin vec4 position; uniform float zero;\n");
    let mut fragment = format!("#version {version}\nout vec4 color;\n");
    let mut stores = String::new();
    let mut comparisons = String::from("true");
    for (index, layout) in layouts.iter().enumerate() {
        vertex += &format!("{layout} out {kind} v{index};\n");
        fragment += &format!("{layout} in {kind} v{index};\n");
        stores += &format!("v{index} = {kind}(zero + {index});");
        comparisons += &format!(" && round(v{index}) == {kind}({index})");
    }
    create_program(
        &format!("{vertex}void main() {{ gl_Position = position; {stores} }}"),
        &format!("{fragment}void main() {{ bool is_correct = {comparisons}; {GREEN_IF_CORRECT} }}"),
    );
    create_vertex_array(&[[0.0; 2]]);
    // SAFETY: the vertex array has one vertex, in a buffer.
    unsafe {
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::PointSize(SIZE as f32);
        gl::DrawArrays(gl::POINTS, 0, 1);
    }
    expect_color(GREEN);
}

#[test]
fn max_varying_components_leaves_capacity_for_built_in_outputs() {
    for (api, version) in [
        (Api::Compatibility(4, 5), "450 compatibility"),
        (Api::Core(4, 5), "450"),
    ] {
        let _gl = create_test_context(api);
        if let Api::Compatibility(..) = api {
            enable_clip_plane();
        }
        let component_count = get_integer(gl::MAX_VARYING_COMPONENTS) as usize;
        for (kind, count) in [
            ("vec4", component_count / 4),
            ("vec3", component_count / 3),
            ("vec3", 32),
        ] {
            expect_varyings_match(version, kind, &vec![String::new(); count]);
        }
    }
}

#[test]
fn last_varying_location_is_usable() {
    let _gl = create_test_context(Api::Core(4, 5));
    let last_location = get_integer(gl::MAX_VERTEX_OUTPUT_COMPONENTS) / 4 - 1;
    let layouts = [3, last_location].map(|location| format!("layout(location = {location})"));
    expect_varyings_match("450", "vec4", &layouts);
}

#[test]
fn max_uniform_blocks_work_with_device_limit_of_16() {
    run_in_subprocess(&[&[]], || {
        install_shim();
        lock_shim().max_uniform_buffers = Some(16);
        let _context = Context::new(Api::Compatibility(4, 5), SIZE, None).unwrap();
        let block_count = get_integer(gl::MAX_VERTEX_UNIFORM_BLOCKS) as u32;
        assert_eq!(block_count, 15);
        let vertex = format!(
            "#version 450 compatibility
             in vec4 position; uniform float zero; out float sum;
             layout(binding = 0) uniform Block {{ float value; }} blocks[{block_count}];
             void main() {{
                 gl_Position = position;
                 sum = zero;
                 for (int index = 0; index < blocks.length(); index++) sum += blocks[index].value;
             }}"
        );
        let fragment = format!(
            "#version 450\nin float sum; out vec4 color;
             void main() {{ bool is_correct = round(sum) == {block_count}; {GREEN_IF_CORRECT} }}"
        );
        create_program(&vertex, &fragment);
        let ones = create_bound_buffer(gl::UNIFORM_BUFFER, &[1.0f32; 4], gl::STATIC_DRAW);
        // SAFETY: a plane has four coefficients.
        unsafe {
            (0..block_count).for_each(|index| gl::BindBufferBase(gl::UNIFORM_BUFFER, index, ones));
            gl::ClipPlane(gl::CLIP_PLANE0, [1.0, 0.0, 0.0, 0.0].as_ptr());
            gl::Enable(gl::CLIP_PLANE0);
            gl::Clear(gl::COLOR_BUFFER_BIT);
        }
        draw_square();
        expect_rectangle([0, 0, SIZE / 2, SIZE], [0; 4]);
        expect_rectangle([SIZE / 2, 0, SIZE / 2, SIZE], GREEN);
        assert_eq!(lock_shim().peak_uniform_buffers, 16);
    });
}
