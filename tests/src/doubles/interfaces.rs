//! Doubles in variables, blocks and stage interfaces. Each test also runs with native doubles,
//! which confirms its expected values.

use super::*;

const DEVICES: &[Settings] = &[EMULATED, &[]];

/// Returns `count` distinct doubles that use all 64 bits.
fn create_sequence(count: u32) -> Vec<f64> {
    (0..count).map(|index| f64::from(index) + 0.1).collect()
}

#[test]
fn blocks_keep_offsets_strides_and_matrix_order() {
    const SHADER: &str = "#version 460
        layout(local_size_x = 1) in;
        struct Item { dvec3 vector; double scalar; dmat2x3 matrix; };
        layout(std140, binding = 0, row_major) uniform Source { double scalars[2]; Item items[2]; };
        layout(std430, binding = 0) buffer Results {
            Item copy;
            layout(row_major) dmat2 rows;
            double tail[];
        };
        uniform int one = 1;
        void main() {
            copy = items[one];
            rows[one] = items[0].matrix[one].zx;
            rows[0][one] = scalars[one];
            tail[one] = tail.length();
        }";
    run_in_subprocess(DEVICES, || {
        let _context = create_context();
        use_compute_program(SHADER);
        // `items[0]` starts at index 4 and `items[1]` at 16. Each row of `matrix` has 2 doubles.
        bind_new_buffer(gl::UNIFORM_BUFFER, 0, &create_sequence(28));
        let results = dispatch_compute(1, 18);
        assert_eq!(results[..7], [16.1, 17.1, 18.1, 19.1, 20.1, 22.1, 24.1]);
        assert_eq!(results[8..11], [21.1, 23.1, 25.1]);
        assert_eq!(results[12..], [0.0, 13.1, 2.1, 9.1, 0.0, 2.0]);
    });
}

const STATEMENTS: &str = "
    layout(local_size_x = 1) in;
    layout(std430, binding = 0) buffer Results { double results[]; };
    layout(location = 0) uniform double seed;
    struct Pair { dvec2 vector; int tag; };
    const double table[3] = double[](0.5lf, 1.5lf, 2.5lf);
    dvec3 global = dvec3(7, 8, 9);
    shared dmat2 matrix;
    double exchange(inout dvec2 vector, out double first) {
        first = vector.x;
        vector = vector.yx;
        return vector.x;
    }
    void main() {
        int one = int(seed);
        dvec4 vector = dvec4(seed, 2, 3, 4);
        vector = vector.wzyx;
        results[0] = exchange(vector.zx, global[one]);
        results[1] = vector.x * 10 + vector.z;
        results[2] = global.x * 10 + global.y;

        dvec2 vectors[2] = dvec2[](dvec2(0), dvec2(5));
        vectors[int(vectors[0].x)] = dvec2(seed, 6);
        results[3] = vectors[0].y;

        double sum = 0;
        do { sum += table[one]; } while (sum < 4);
        for (double x = seed; x < 3; x++) { if (x > 1) continue; sum += x; }
        results[4] = sum;

        Pair zero = Pair(dvec2(0, seed), one), negative_zero = Pair(dvec2(-seed * 0, seed), 1);
        results[5] = double(zero == negative_zero);
        negative_zero.tag++;
        results[6] = (zero == negative_zero ? zero : negative_zero).tag;

        matrix = dmat2(seed, 2, 3, 4);
        matrix[one][one - 1] *= 10;
        matrix = transpose(matrix);
        switch (int(matrix[one].x)) { case 2: results[7] = matrix[0].y; }
    }";

#[test]
fn statements_evaluate_doubles_in_order_in_glsl_and_spirv() {
    run_in_subprocess(DEVICES, || {
        let _context = create_context();
        let source = format!("#version 450\n{STATEMENTS}");
        for shader in [
            create_glsl_shader(gl::COMPUTE_SHADER, source.as_bytes()),
            compile_with_glslang(gl::COMPUTE_SHADER, "comp", &source, &[], &[]),
            compile_with_glslang(gl::COMPUTE_SHADER, "comp", &source, &["-O"], &[]),
        ] {
            link_shaders(&[shader]).unwrap();
            // SAFETY: the command takes no pointer.
            unsafe { gl::Uniform1d(0, 1.0) };
            assert_eq!(
                dispatch_compute(1, 8),
                [4.0, 24.0, 72.0, 6.0, 5.5, 1.0, 2.0, 30.0]
            );
        }
    });
}

const STAGES: [(u32, &str); 5] = [
    (
        gl::VERTEX_SHADER,
        "layout(location = 0) in dvec3 attribute0;
        out dvec3 vertex;
        void main() { vertex = attribute0; }",
    ),
    (
        gl::TESS_CONTROL_SHADER,
        "layout(vertices = 2) out;
        in dvec3 vertex[];
        struct Item { double scalar; dmat2x3 matrix; };
        layout(location = 0) out dvec3 control[];
        layout(location = 1, component = 2) out double packed_scalar[];
        layout(location = 2) patch out dvec4 components;
        layout(location = 4) patch out Item item;
        layout(location = 9) out dvec3 pairs[][2];
        void main() {
            control[gl_InvocationID] = vertex[gl_InvocationID];
            packed_scalar[gl_InvocationID] = -vertex[gl_InvocationID].x;
            components[gl_InvocationID + 1] = vertex[gl_InvocationID].y;
            pairs[gl_InvocationID] = dvec3[](dvec3(0), dvec3(0));
            pairs[gl_InvocationID][gl_InvocationID].zy = vertex[gl_InvocationID].zx;
            barrier();
            if (gl_InvocationID == 0) item = Item(components.z, dmat2x3(control[1], control[0]));
            gl_TessLevelOuter = float[](1, 1, 1, 1);
        }",
    ),
    (
        gl::TESS_EVALUATION_SHADER,
        "layout(isolines) in;
        struct Item { double scalar; dmat2x3 matrix; };
        layout(location = 0) in dvec3 control[];
        layout(location = 1, component = 2) in double packed_scalar[];
        layout(location = 2) patch in dvec4 components;
        layout(location = 4) patch in Item item;
        layout(location = 9) in dvec3 pairs[][2];
        out dmat2x4 evaluated;
        void main() {
            Item copy = item;
            evaluated[0] = dvec4(control[1].z, packed_scalar[1], components.y, copy.scalar);
            evaluated[0].x += pairs[1][gl_PatchVerticesIn - 1].z - pairs[0][1].y;
            evaluated[1] = dvec4(item.matrix[gl_PatchVerticesIn - 1], copy.matrix[0].x);
        }",
    ),
    (
        gl::GEOMETRY_SHADER,
        "layout(lines) in;
        layout(points, max_vertices = 1) out;
        in dmat2x4 evaluated[];
        layout(xfb_offset = 0) flat out dmat2x4 captured;
        void main() {
            captured = evaluated[0];
            gl_Position = vec4(0, 0, 0, 1);
            EmitVertex();
        }",
    ),
    (
        gl::FRAGMENT_SHADER,
        "flat in dmat2x4 captured;
        out vec4 color;
        void main() { color = vec4(0, captured[1] == dvec4(0.1lf, 1.1lf, 2.1lf, 3.1lf), 0, 1); }",
    ),
];

#[test]
fn attributes_reach_transform_feedback_and_fragments_through_all_stages() {
    run_in_subprocess(DEVICES, || {
        let _context = create_context();
        let shaders = STAGES.map(|(stage, text)| {
            create_glsl_shader(stage, format!("#version 460\n{text}").as_bytes())
        });
        link_shaders(&shaders).unwrap();
        bind_new_buffer(gl::TRANSFORM_FEEDBACK_BUFFER, 0, &[0f64; 8]);
        create_bound_buffer(gl::ARRAY_BUFFER, &create_sequence(6), gl::STATIC_DRAW);
        // SAFETY: the pointer is an offset into the bound buffer, which has two vertices.
        unsafe {
            gl::BindVertexArray(generate_name(gl::GenVertexArrays));
            gl::VertexAttribLPointer(0, 3, gl::DOUBLE, 0, std::ptr::null());
            gl::EnableVertexAttribArray(0);
            gl::PatchParameteri(gl::PATCH_VERTICES, 2);
            gl::PointSize(4.0);
            gl::BeginTransformFeedback(gl::POINTS);
            gl::DrawArrays(gl::PATCHES, 0, 2);
            gl::EndTransformFeedback();
        }
        assert_eq!(
            read_doubles(gl::TRANSFORM_FEEDBACK_BUFFER, 8),
            [10.2, -3.1, 1.1, 4.1, 0.1, 1.1, 2.1, 3.1]
        );
        expect_rectangle([SIZE / 2, SIZE / 2, 1, 1], GREEN);
    });
}
