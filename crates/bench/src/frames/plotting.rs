//! Scientific plotting and visualization libraries.

use vitriol_client as client;

use super::support::*;

/// Each plot has its own viewport, scissored clear, curves with new samples, and point markers.
pub fn create_live_plots_scene(scale: usize) -> Scene {
    const SAMPLE_COUNT: usize = 1000;
    const CURVE_COUNT: usize = 4;
    let target = Target::new(WINDOW);
    let vertex = "#version 120
        attribute vec2 position; uniform mat4 matrix;
        void main() { gl_Position = matrix * vec4(position, 0.0, 1.0); gl_PointSize = 8.0; }";
    let [line_program, marker_program] = ["1.0", "smoothstep(0.5, 0.3, length(gl_PointCoord - 0.5))"].map(|alpha| {
        let fragment = format!("#version 120\nuniform vec4 parameters; void main() {{ gl_FragColor = vec4(parameters.rgb, {alpha}); }}");
        Program::from_name(client::create_program(vertex, &fragment))
    });
    let samples = precompute_frames(|frame| {
        Vec::from_iter((0..SAMPLE_COUNT).map(|index| {
            let x = 1.8 * index as f32 / SAMPLE_COUNT as f32 - 0.9;
            vec2(x, 0.15 * (11.0 * x + frame as f32).sin())
        }))
    });
    let markers = Vec::from_iter(
        (0..100).map(|index| vec2(hash_to_unit(index, 0), hash_to_unit(index, 1)) * 1.8 - 0.9),
    );
    let marker_buffer = create_bound_buffer(gl::ARRAY_BUFFER, &markers, gl::STATIC_DRAW);
    let curve_buffers = Vec::from_iter(
        (0..16 * scale * CURVE_COUNT)
            .map(|_| create_bound_buffer(gl::ARRAY_BUFFER, &samples[0], gl::DYNAMIC_DRAW)),
    );
    enable_all(&[gl::VERTEX_PROGRAM_POINT_SIZE, gl::POINT_SPRITE]);
    // SAFETY: each draw uses the points of the bound buffer.
    target.create_scene(move |frame| unsafe {
        let draw_points = |program: Program, mode: u32, count: usize, offset: f32, color: usize| {
            program.bind();
            check_error();
            set_attribute::<Vec2>(0, 2, gl::FLOAT, 0);
            check_error();
            program.matrix.set(Mat4::from_translation(Vec3::Y * offset));
            check_error();
            program.parameters.set(get_float_color(color));
            check_error();
            enable_alpha_blending();
            gl::DrawArrays(mode, 0, count as i32);
            check_error();
            gl::DisableVertexAttribArray(0);
            gl::BindBuffer(gl::ARRAY_BUFFER, 0);
            gl::UseProgram(0);
            check_error();
        };
        target.bind_and_clear();
        gl::Enable(gl::SCISSOR_TEST);
        for (plot, buffers) in curve_buffers.chunks(CURVE_COUNT).enumerate() {
            let area = Rectangle::from_cell(plot % 16, 4, vec2(320.0, 180.0));
            area.set_viewport();
            area.set_scissor();
            gl::ClearColor(0.1, 0.1, 0.05 * (plot % 5) as f32, 1.0);
            gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT);
            for (curve, &buffer) in buffers.iter().enumerate() {
                gl::BindBuffer(gl::ARRAY_BUFFER, buffer);
                update_buffer(gl::ARRAY_BUFFER, 0, &samples[frame + curve]);
                check_error();
                draw_points(
                    line_program,
                    gl::LINE_STRIP,
                    SAMPLE_COUNT,
                    0.4 * curve as f32 - 0.6,
                    plot + 11 * curve,
                );
            }
            gl::BindBuffer(gl::ARRAY_BUFFER, marker_buffer);
            draw_points(marker_program, gl::POINTS, markers.len(), 0.0, plot + frame);
        }
        gl::Disable(gl::SCISSOR_TEST);
    })
}

/// Each actor sets all of its matrices and material uniforms. Translucent actors are drawn once for
/// each depth layer, and the program waits for an occlusion query to decide whether to continue.
pub fn create_depth_peeling_scene(scale: usize) -> Scene {
    const SIZE: [i32; 2] = [800, 600];
    const MAX_LAYER_COUNT: usize = 4;
    let target = Target::with_color(SIZE, RGBA8);
    let layers = [0; 2].map(|_| {
        let layer = Target::with_color(SIZE, RGBA8);
        let depth = layer.attach_texture(gl::DEPTH_ATTACHMENT, DEPTH24);
        set_texture_sampling(gl::NEAREST, gl::CLAMP_TO_EDGE);
        (layer, depth)
    });
    let program = Program::new(
        &format!(
            "{MESH_INPUTS} uniform mat4 matrix, model_view; out vec3 direction;
            void main() {{ direction = mat3(model_view) * normal; gl_Position = matrix * vec4(position, 1.0); }}"
        ),
        "in vec3 direction; uniform sampler2D image0; uniform bool is_peeling;
        uniform vec3 ambient_color, diffuse_color; uniform float ambient, diffuse, opacity;
        void main() {
            if (is_peeling && gl_FragCoord.z <= texelFetch(image0, ivec2(gl_FragCoord.xy), 0).r + 1e-5) discard;
            vec3 color = ambient * ambient_color + diffuse * diffuse_color * abs(normalize(direction).z);
            result = vec4(color, 1.0) * opacity;
        }",
    );
    let [
        model_view,
        is_peeling,
        ambient_color,
        diffuse_color,
        ambient,
        diffuse,
        opacity,
    ] = [
        "model_view",
        "is_peeling",
        "ambient_color",
        "diffuse_color",
        "ambient",
        "diffuse",
        "opacity",
    ]
    .map(|name| program.find_uniform(name));
    let blend_program = Program::for_fullscreen("result = texture(image0, uv);");
    let meshes = create_meshes(200 * scale);
    let transforms = create_transforms(meshes.len());
    let query = generate_name(gl::GenQueries);
    // SAFETY: the query result is one integer.
    target.create_scene(move |frame| unsafe {
        let view = get_view(frame);
        let projection = target.get_perspective();
        target.bind_and_clear();
        for index in 0..MAX_LAYER_COUNT {
            let (layer, _) = layers[index % 2];
            bind_texture(0, layers[(index + 1) % 2].1);
            layer.bind_and_clear();
            gl::Disable(gl::BLEND);
            gl::Enable(gl::DEPTH_TEST);
            program.bind();
            gl::BeginQuery(gl::SAMPLES_PASSED, query);
            for (actor, mesh) in meshes.iter().enumerate() {
                let transform = view * transforms[actor];
                program.matrix.set(projection * transform);
                model_view.set(transform);
                is_peeling.set(i32::from(index > 0));
                ambient_color.set(get_float_color(actor).truncate());
                diffuse_color.set(get_float_color(actor).truncate());
                ambient.set(0.3);
                diffuse.set(0.7);
                opacity.set(0.6);
                mesh.draw();
                gl::BindVertexArray(0);
            }
            gl::EndQuery(gl::SAMPLES_PASSED);
            let mut sample_count = 0;
            gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut sample_count);
            if sample_count == 0 {
                break;
            }
            target.bind();
            gl::Enable(gl::BLEND);
            gl::BlendFunc(gl::ONE_MINUS_DST_ALPHA, gl::ONE);
            blend_program.bind();
            bind_texture(0, layer.texture);
            gl::BindVertexArray(meshes[0].array);
            draw_fullscreen_triangle();
        }
    })
}
