//! 3D engines with shaders: skinning, occlusion culling, and forward and deferred renderers.

use vitriol_client::{bind_uniform_block, link_program};

use super::support::*;

pub fn create_bones_scene(scale: usize) -> Scene {
    const DRAW_COUNT: usize = 2048;
    let target = Target::new([512; 2]);
    let program = Program::new(
        &format!(
            "{MESH_INPUTS} uniform mat4 matrix, bones[64]; out vec3 shade;
            void main() {{
                mat4 bone = bones[gl_VertexID * 5 % 64];
                shade = 0.5 + 0.5 * mat3(bone) * normal;
                gl_Position = matrix * bone * vec4(position, 1.0);
            }}"
        ),
        "in vec3 shade; void main() { result = vec4(shade, 1.0); }",
    );
    let bones = program.find_uniform("bones");
    let poses: Vec<[Mat4; 64]> = (0..16)
        .map(|pose| {
            std::array::from_fn(|bone| {
                Mat4::from_rotation_z(0.4 * pose as f32 + 0.003 * bone as f32)
            })
        })
        .collect();
    let mesh = Mesh::cube().upload();
    let camera = target.get_perspective() * get_view(0);
    let matrices = Vec::from_iter(
        create_transforms(DRAW_COUNT * scale)
            .iter()
            .map(|&model| camera * model),
    );
    enable_all(&[gl::DEPTH_TEST, gl::CULL_FACE]);
    let scene = target.create_scene(move |frame| {
        target.bind_and_clear();
        for (index, &matrix) in matrices.iter().enumerate() {
            if index % 8 == 0 {
                bones.set(&poses[(index / 8 + frame) % poses.len()][..]);
            }
            program.matrix.set(matrix);
            // SAFETY: the vertex array of `mesh` is bound.
            unsafe { draw_triangles(0, mesh.index_count) };
        }
    });
    scene.with_operations(DRAW_COUNT)
}

/// A wall hides some bounding boxes. Objects are drawn without the depth test, so that the image
/// shows each condition.
pub fn create_occlusion_scene(scale: usize) -> Scene {
    const OBJECT_COUNT: usize = 256;
    let target = Target::new([512; 2]);
    let program = Program::for_meshes("parameters * light");
    let cube = Mesh::cube().upload();
    let transforms = create_transforms(OBJECT_COUNT * scale);
    let queries = Vec::from_iter(transforms.iter().map(|_| generate_name(gl::GenQueries)));
    let camera = Mat4::orthographic_rh_gl(-1.0, 1.0, -1.0, 1.0, -2.0, 2.0);
    // SAFETY: the commands take no pointer.
    let scene = target.create_scene(move |frame| unsafe {
        target.bind_and_clear();
        gl::Enable(gl::DEPTH_TEST);
        let wall = Mat4::from_translation(vec3((frame % 4) as f32 * 0.25 - 0.5, 0.0, 1.0));
        program
            .matrix
            .set(camera * wall * Mat4::from_scale(vec3(0.25, 1.0, 0.1)));
        program.parameters.set(Vec4::splat(0.2));
        cube.draw();
        for (index, &query) in queries.iter().enumerate() {
            program.matrix.set(camera * transforms[index]);
            gl::Enable(gl::DEPTH_TEST);
            set_color_writes(false);
            gl::BeginQuery(gl::ANY_SAMPLES_PASSED, query);
            cube.draw();
            gl::EndQuery(gl::ANY_SAMPLES_PASSED);
            set_color_writes(true);
            gl::Disable(gl::DEPTH_TEST);
            program.parameters.set(get_float_color(index + frame));
            gl::BeginConditionalRender(query, gl::QUERY_WAIT);
            cube.draw();
            gl::EndConditionalRender();
        }
    });
    scene.with_operations(OBJECT_COUNT)
}

pub fn create_deferred_scene(scale: usize) -> Scene {
    let shadow_map = Target::shadow_map(2048);
    let geometry = Target::new(WINDOW);
    let normals = geometry.attach_texture(gl::COLOR_ATTACHMENT1, RGBA16F);
    let positions = geometry.attach_texture(gl::COLOR_ATTACHMENT2, RGBA16F);
    let attachments = [
        gl::COLOR_ATTACHMENT0,
        gl::COLOR_ATTACHMENT1,
        gl::COLOR_ATTACHMENT2,
    ];
    // SAFETY: the array is passed with its length.
    unsafe { gl::DrawBuffers(3, attachments.as_ptr()) };
    let lit = Target::with_color(WINDOW, RGBA16F);
    let bloom = [0; 2].map(|_| Target::with_color(WINDOW.map(|length| length / 4), RGBA16F));
    let target = Target::with_color(WINDOW, RGBA8);

    let depth_program = Program::for_meshes("vec4(1.0)");
    let geometry_program = Program::new(
        &format!(
            "{MESH_INPUTS} uniform mat4 matrix, model; out vec2 uv; out vec3 world, direction;
            void main() {{
                uv = coordinates; world = (model * vec4(position, 1.0)).xyz; direction = mat3(model) * normal;
                gl_Position = matrix * vec4(world, 1.0);
            }}"
        ),
        "layout(location = 1) out vec4 normal; layout(location = 2) out vec4 position;
        in vec2 uv; in vec3 world, direction; uniform sampler2D image0;
        void main() { result = texture(image0, uv); normal = vec4(normalize(direction), 0.0); position = vec4(world, 1.0); }",
    );
    let model = geometry_program.find_uniform("model");
    let light_program = Program::new(
        FULLSCREEN_VERTEX_SHADER,
        "in vec2 uv; uniform sampler2D image0, image1, image2; uniform sampler2DShadow image3;
        uniform mat4 matrix; uniform vec4 parameters[16];
        void main() {
            vec3 normal = texture(image1, uv).xyz, world = texture(image2, uv).xyz;
            float sun = texture(image3, (matrix * vec4(world, 1.0)).xyz - vec3(0.0, 0.0, 0.004));
            float light = 0.1 + 0.6 * sun * max(dot(normal, vec3(0.3, -0.35, 0.88)), 0.0);
            for (int index = 0; index < 16; index++) {
                vec3 offset = parameters[index].xyz - world;
                light += parameters[index].w * max(dot(normal, normalize(offset)), 0.0) / (0.05 + dot(offset, offset));
            }
            result = texture(image0, uv) * light;
        }",
    );
    light_program.matrix.set(get_shadow_matrix());
    let lights = Vec::from_iter(
        create_transforms(16)
            .iter()
            .map(|light| light.w_axis.with_w(0.02)),
    );
    let blur_program = Program::for_fullscreen(BLUR_STATEMENTS);
    let tone_program = Program::for_fullscreen(
        "result = 1.0 - exp(-1.5 * texture(image0, uv) - 0.4 * texture(image1, uv));",
    );
    let textures = create_material_textures(16, 128);
    let mut meshes = Vec::from_iter(create_meshes(24).into_iter().cycle().take(400 * scale));
    let mut transforms = create_transforms(meshes.len());
    meshes.push(Mesh::plane(4).upload());
    transforms.push(Mat4::IDENTITY);

    target.create_scene(move |frame| {
        set_enabled(gl::DEPTH_TEST, true);
        shadow_map.bind_and_clear();
        depth_program.bind();
        let light_camera = get_light_projection() * get_light_view();
        for (mesh, &transform) in meshes.iter().zip(&transforms) {
            depth_program.matrix.set(light_camera * transform);
            mesh.draw();
        }
        bind_textures(&[0; 4]);
        geometry.bind_and_clear();
        geometry_program.bind();
        geometry_program
            .matrix
            .set(target.get_perspective() * get_view(frame));
        for (index, mesh) in meshes.iter().enumerate() {
            bind_texture(0, textures[index % textures.len()]);
            model.set(transforms[index]);
            mesh.draw();
        }
        set_enabled(gl::DEPTH_TEST, false);
        lit.bind();
        light_program.bind();
        light_program.parameters.set(&lights[..]);
        bind_textures(&[geometry.texture, normals, positions, shadow_map.texture]);
        draw_fullscreen_triangle();
        blur_program.bind();
        let mut source = lit;
        for pass in 0..4 {
            bloom[pass % 2].bind();
            bind_texture(0, source.texture);
            blur_program.parameters.set(Vec4::AXES[pass % 2] * 0.004);
            draw_fullscreen_triangle();
            source = bloom[pass % 2];
        }
        target.bind();
        tone_program.bind();
        bind_textures(&[lit.texture, source.texture]);
        draw_fullscreen_triangle();
    })
}

/// The uniform block of one object, padded to the largest offset alignment.
#[derive(Clone, Copy)]
#[repr(C)]
struct ObjectBlock {
    model: Mat4,
    padding: [Mat4; 3],
}

/// Objects are sorted by program and material. Their blocks are uploaded together in each frame.
pub fn create_forward_scene(scale: usize) -> Scene {
    const MATERIAL_COUNT: usize = 60;
    let target = Target::new(WINDOW);
    let vertex = format!(
        "{MESH_INPUTS} layout(std140) uniform View {{ mat4 camera; }}; layout(std140) uniform Object {{ mat4 model; }};
        out vec2 uv; out vec3 direction; invariant gl_Position;
        void main() {{ uv = coordinates; direction = mat3(model) * normal; gl_Position = camera * model * vec4(position, 1.0); }}"
    );
    let create_program = |fragment: &str| {
        let program = Program::new(&vertex, fragment);
        bind_uniform_block(program.name, c"View", 0);
        bind_uniform_block(program.name, c"Object", 1);
        program
    };
    let depth_program = create_program("void main() { result = vec4(1.0); }");
    let programs = [4, 8, 12, 16, 24, 32].map(|exponent| {
        let program = create_program(&format!(
            "layout(std140) uniform Material {{ vec4 albedo; }}; in vec2 uv; in vec3 direction;
            uniform sampler2D image0, image1, image2;
            void main() {{
                vec3 normal = normalize(normalize(direction) + 0.2 * texture(image1, uv).xyz);
                float light = max(dot(normal, vec3(0.36, 0.48, 0.8)), 0.0);
                result = albedo * texture(image0, uv) * (0.4 + light) + texture(image2, uv) * pow(light, {exponent}.0);
            }}"
        ));
        bind_uniform_block(program.name, c"Material", 2);
        program
    });
    let textures = create_material_textures(3 * MATERIAL_COUNT, 64);
    let materials = Vec::from_iter((0..MATERIAL_COUNT).map(|index| {
        create_bound_buffer(
            gl::UNIFORM_BUFFER,
            &[get_float_color(index)],
            gl::STATIC_DRAW,
        )
    }));
    let meshes = create_meshes(120);
    let objects =
        Vec::from_iter(
            create_transforms(1000 * scale)
                .into_iter()
                .map(|model| ObjectBlock {
                    model,
                    padding: [Mat4::ZERO; 3],
                }),
        );
    let view_buffer = create_empty_buffer(gl::UNIFORM_BUFFER, size_of::<Mat4>(), gl::DYNAMIC_DRAW);
    let object_buffer = generate_name(gl::GenBuffers);
    enable_all(&[gl::DEPTH_TEST, gl::CULL_FACE]);
    // SAFETY: the commands take no pointer.
    target.create_scene(move |frame| unsafe {
        let draw_object = |index: usize| {
            let offset = (index * size_of::<ObjectBlock>()) as isize;
            gl::BindBufferRange(
                gl::UNIFORM_BUFFER,
                1,
                object_buffer,
                offset,
                size_of::<Mat4>() as isize,
            );
            meshes[hash_index(index, 0) % meshes.len()].draw();
        };
        gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, view_buffer);
        update_buffer(
            gl::UNIFORM_BUFFER,
            0,
            &[target.get_perspective() * get_view(frame)],
        );
        gl::BindBuffer(gl::UNIFORM_BUFFER, object_buffer);
        set_buffer_data(gl::UNIFORM_BUFFER, &objects, gl::STREAM_DRAW);
        gl::DepthMask(gl::TRUE);
        target.bind_and_clear();
        gl::DepthFunc(gl::LESS);
        set_color_writes(false);
        depth_program.bind();
        (0..objects.len()).for_each(draw_object);
        set_color_writes(true);
        gl::DepthMask(gl::FALSE);
        gl::DepthFunc(gl::LEQUAL);
        for (material, &buffer) in materials.iter().enumerate() {
            if material % 10 == 0 {
                programs[material / 10].bind();
            }
            gl::BindBufferBase(gl::UNIFORM_BUFFER, 2, buffer);
            bind_textures(&textures[3 * material..][..3]);
            (material..objects.len())
                .step_by(MATERIAL_COUNT)
                .for_each(draw_object);
        }
    })
}

/// Each emitter alternates between two buffers, and restarts every 32 frames.
pub fn create_particles_scene(scale: usize) -> Scene {
    const PARTICLE_COUNT: usize = 256;
    let target = Target::new(WINDOW);
    let update_program = Program::new(
        "layout(location = 0) in vec4 particle; uniform vec4 parameters; out vec4 moved;
        void main() {
            float angle = float(gl_VertexID) * 2.4;
            vec2 velocity = vec2(cos(angle), sin(angle)) * sqrt(float(gl_VertexID)) * 0.4;
            moved = parameters.z > 0.0 ? vec4(parameters.xy + 6.0 * velocity, velocity) : particle + vec4(particle.zw, 0.0, -0.2);
            gl_Position = vec4(0.0);
        }",
        "void main() { result = vec4(0.0); }",
    );
    // SAFETY: the one name is a C string.
    unsafe {
        gl::TransformFeedbackVaryings(
            update_program.name,
            1,
            &c"moved".as_ptr(),
            gl::INTERLEAVED_ATTRIBS,
        );
        gl::LinkProgram(update_program.name);
        gl::UseProgram(update_program.name);
    }
    let update_program = Program::from_name(update_program.name);
    let draw_program = Program::for_quads(
        "layout(location = 0) in vec4 particle; uniform mat4 matrix; out vec2 uv; out vec4 tint;
        void main() {
            uv = vec2(gl_VertexID & 1, gl_VertexID >> 1); tint = vec4(1.0);
            gl_Position = matrix * vec4(particle.xy + 8.0 * uv, 0.0, 1.0);
        }",
        "parameters * texture(image0, uv)",
    );
    draw_program.matrix.set(target.get_pixel_projection());
    let textures = create_material_textures(8, 32);
    struct ParticleBuffer {
        name: u32,
        /// The vertex arrays for updating and for drawing, whose divisors are 0 and 1.
        arrays: [u32; 2],
    }
    let create_buffer = |_| {
        let name = create_bound_buffer(
            gl::ARRAY_BUFFER,
            &[Vec4::ZERO; PARTICLE_COUNT],
            gl::DYNAMIC_COPY,
        );
        let arrays = [0, 1].map(|divisor| {
            let array = create_empty_vertex_array();
            set_attribute::<Vec4>(0, 4, gl::FLOAT, 0);
            // SAFETY: the command takes no pointer.
            unsafe { gl::VertexAttribDivisor(0, divisor) };
            array
        });
        ParticleBuffer { name, arrays }
    };
    let emitters = Vec::from_iter((0..60 * scale).map(|_| [0; 2].map(create_buffer)));
    // SAFETY: each buffer holds `PARTICLE_COUNT` particles.
    target.create_scene(move |frame| unsafe {
        update_program.bind();
        gl::Enable(gl::RASTERIZER_DISCARD);
        for (index, buffers) in emitters.iter().enumerate() {
            update_program.parameters.set(
                hash_to_point(index, WINDOW)
                    .extend(f32::from(frame % 32 == 1))
                    .extend(0.0),
            );
            gl::BindVertexArray(buffers[(frame + 1) % 2].arrays[0]);
            gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffers[frame % 2].name);
            gl::BeginTransformFeedback(gl::POINTS);
            gl::DrawArrays(gl::POINTS, 0, PARTICLE_COUNT as i32);
            gl::EndTransformFeedback();
        }
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, 0);
        gl::Disable(gl::RASTERIZER_DISCARD);
        target.bind_and_clear();
        draw_program.bind();
        enable_alpha_blending();
        for (index, buffers) in emitters.iter().enumerate() {
            bind_texture(0, textures[index % textures.len()]);
            draw_program.parameters.set(get_float_color(index));
            gl::BindVertexArray(buffers[frame % 2].arrays[1]);
            gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, PARTICLE_COUNT as i32);
        }
    })
}

/// Draws four shadow cascades into one atlas, a depth pass, a color pass, a blur down the mipmap
/// levels of two textures, tone mapping and a user interface.
pub fn create_cascades_scene(scale: usize) -> Scene {
    const SIZE: [i32; 2] = [640, 480];
    let window = Target::with_color(SIZE, RGBA8);
    let atlas = Target::shadow_map(1024);
    let scene = Target::with_color(SIZE, RGBA16F);
    scene.attach_renderbuffer(gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT24, 0);
    let chains = [0; 2].map(|_| {
        let texture = create_texture([320, 240], RGBA16F);
        set_texture_parameter(gl::TEXTURE_MIN_FILTER, gl::LINEAR_MIPMAP_NEAREST);
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::GenerateMipmap(gl::TEXTURE_2D);
            [0, 1, 2, 3, 4].map(|level| {
                let target = Target::without_attachments([320 >> level, 240 >> level]);
                gl::FramebufferTexture2D(
                    gl::FRAMEBUFFER,
                    gl::COLOR_ATTACHMENT0,
                    gl::TEXTURE_2D,
                    texture,
                    level,
                );
                Target { texture, ..target }
            })
        }
    });
    let vertex = format!(
        "{MESH_INPUTS} uniform mat4 matrix, model; out vec3 world, direction; invariant gl_Position;
        void main() {{ world = (model * vec4(position, 1.0)).xyz; direction = mat3(model) * normal; gl_Position = matrix * vec4(world, 1.0); }}"
    );
    let depth_program = Program::new(&vertex, "void main() { result = vec4(1.0); }");
    let color_program = Program::new(
        &vertex,
        "in vec3 world, direction; uniform sampler2DShadow image1; uniform mat4 shadow_matrix; uniform vec4 parameters;
        uniform int light_count, light_indices[4];
        void main() {
            vec3 shadow = (shadow_matrix * vec4(world, 1.0)).xyz * vec3(0.5, 0.5, 0.99);
            float light = 0.2 + texture(image1, shadow) * max(normalize(direction).z, 0.0);
            for (int index = 0; index < light_count; index++) light += 0.03 * float(light_indices[index]);
            result = parameters * light;
        }",
    );
    color_program
        .find_uniform("shadow_matrix")
        .set(get_shadow_matrix());
    let [light_count, light_indices] =
        ["light_count", "light_indices"].map(|name| color_program.find_uniform(name));
    let [depth_model, color_model] =
        [depth_program, color_program].map(|program| program.find_uniform("model"));
    let blur_program = Program::for_fullscreen(
        &BLUR_STATEMENTS
            .replace("texture(", "textureLod(")
            .replace("(tap))", "(tap), parameters.w)"),
    );
    let tone_program = Program::for_fullscreen(
        "result = texture(image0, uv) + 0.5 * textureLod(image2, uv, 4.0);",
    );
    let interface_program = Program::for_quads(
        &SPRITE_VERTEX_SHADER
            .replace(
                "uniform mat4 matrix;",
                "uniform mat4 matrix; uniform vec4 area;",
            )
            .replace("vec4(position,", "vec4(area.xy + position * area.zw,"),
        "tint * texture(image0, parameters.xy + uv * parameters.zw).r",
    );
    interface_program.matrix.set(window.get_pixel_projection());
    let area = interface_program.find_uniform("area");
    let glyphs = create_glyph_atlas();
    let quad = upload_sprites(
        &[Rectangle::UNIT.to_sprite(Rectangle::UNIT, [255; 4])],
        gl::STATIC_DRAW,
    );
    // SAFETY: the command takes no pointer.
    unsafe { gl::DisableVertexAttribArray(2) };
    let meshes = create_meshes(4);
    let transforms = create_transforms(300 * scale);
    // SAFETY: the array of light indices is passed with its length.
    window.create_scene(move |frame| unsafe {
        let draw_object = |model: Uniform, index: usize| {
            model.set(transforms[index]);
            meshes[hash_index(index, 0) % meshes.len()].draw();
        };
        let draw_depth = |camera: Mat4| {
            depth_program.matrix.set(camera);
            (0..transforms.len()).for_each(|index| draw_object(depth_model, index));
        };
        bind_textures(&[0; 3]);
        atlas.bind();
        enable_all(&[gl::DEPTH_TEST, gl::SCISSOR_TEST]);
        gl::DepthFunc(gl::LEQUAL);
        depth_program.bind();
        for cascade in 0..4 {
            let area = Rectangle::from_cell(cascade, 2, Vec2::splat(512.0));
            area.set_viewport();
            area.set_scissor();
            gl::Clear(gl::DEPTH_BUFFER_BIT);
            let zoom = 1.0 + 0.5 * cascade as f32;
            draw_depth(
                Mat4::from_scale(vec3(zoom, zoom, 1.0)) * get_light_projection() * get_light_view(),
            );
        }
        gl::Disable(gl::SCISSOR_TEST);
        let camera = scene.get_perspective() * get_view(frame);
        scene.bind_and_clear();
        set_color_writes(false);
        draw_depth(camera);
        set_color_writes(true);
        color_program.bind();
        color_program.matrix.set(camera);
        bind_texture(1, atlas.texture);
        set_texture_parameter(gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE);
        for index in 0..transforms.len() {
            if index % 25 == 0 {
                color_program.parameters.set(get_float_color(index));
            }
            let count = 1 + index as i32 % 3;
            light_count.set(count);
            gl::Uniform1iv(light_indices.0, count, [index as i32 % 4, 1, 2].as_ptr());
            draw_object(color_model, index);
        }
        gl::Disable(gl::DEPTH_TEST);
        blur_program.bind();
        let mut source = scene.texture;
        let mut source_level = 0;
        for pass in 0..10 {
            let destination = chains[pass % 2][pass / 2];
            destination.bind();
            bind_texture(0, source);
            blur_program.parameters.set(
                (Vec4::AXES[pass % 2] / destination.size[0] as f32).with_w(source_level as f32),
            );
            draw_fullscreen_triangle();
            source = destination.texture;
            source_level = pass / 2;
        }
        window.bind();
        tone_program.bind();
        bind_textures(&[scene.texture, 0, source]);
        draw_fullscreen_triangle();
        interface_program.bind();
        bind_texture(0, glyphs);
        gl::BindVertexArray(quad.array);
        let to_vector = |Rectangle { origin, size }| Vec4::from((origin, size));
        for glyph in 0..120 {
            area.set(to_vector(Rectangle::from_cell(glyph, 30, vec2(8.0, 12.0))));
            interface_program
                .parameters
                .set(to_vector(get_glyph_rectangle(glyph + frame)));
            gl::VertexAttrib4f(2, 1.0, 1.0, (glyph / 30) as f32 / 3.0, 1.0);
            gl::DrawArrays(gl::TRIANGLE_FAN, 0, 4);
        }
    })
}

/// Matrices are written to a persistently mapped ring. For each material, a compute shader writes
/// the draw commands of the visible objects, and one call draws them.
pub fn create_gpu_culling_scene(scale: usize) -> Scene {
    const MATERIAL_COUNT: usize = 32;
    const GROUP_SIZE: usize = 64;
    const COMMAND_SIZE: usize = 20;
    let target = Target::new(WINDOW);
    let cull_source = format!(
        "#version 430
        layout(local_size_x = {GROUP_SIZE}) in; uniform mat4 matrix; uniform int first;
        struct Command {{ uint count, instance_count, first_index, base_vertex, base_instance; }};
        layout(std430, binding = 0) readonly buffer Models {{ mat4 models[]; }};
        layout(std430, binding = 1) writeonly buffer Commands {{ Command commands[]; }};
        void main() {{
            uint object = uint(first) + gl_GlobalInvocationID.x;
            vec4 center = matrix * models[object][3];
            commands[object] = Command(36u, uint(abs(center.x) < 0.45 * center.w), 0u, 0u, object);
        }}"
    );
    let cull_program =
        link_program(&[(gl::COMPUTE_SHADER, &cull_source)]).expect("the culling shader is valid");
    let cull_program = Program::from_name(cull_program);
    let first = cull_program.find_uniform("first");
    let draw_program = Program::for_quads(
        &format!(
            "{MESH_INPUTS} layout(location = 4) in mat4 model; uniform mat4 matrix; out vec2 uv; out vec4 tint;
            void main() {{ uv = coordinates; tint = vec4(0.7 + 0.3 * normal.z); gl_Position = matrix * model * vec4(position, 1.0); }}"
        ),
        "tint * texture(image0, uv)",
    );
    let textures = create_material_textures(MATERIAL_COUNT, 64);
    let batch_size = 2 * GROUP_SIZE * scale;
    let transforms = create_transforms(MATERIAL_COUNT * batch_size);
    let region_size = size_of_val(&transforms[..]);
    let commands = create_empty_buffer(
        gl::DRAW_INDIRECT_BUFFER,
        transforms.len() * COMMAND_SIZE,
        gl::DYNAMIC_COPY,
    );
    Mesh::cube().upload();
    let ring = generate_name(gl::GenBuffers);
    let mut fence = null();
    enable_all(&[gl::DEPTH_TEST, gl::CULL_FACE]);
    // SAFETY: the ring has two regions of `region_size` bytes, and the fence of the frame before
    // the last has signaled when a region is written again. Each command draws the cube.
    unsafe {
        let flags = gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
        gl::BindBuffer(gl::ARRAY_BUFFER, ring);
        gl::BufferStorage(gl::ARRAY_BUFFER, 2 * region_size as isize, null(), flags);
        let mapping = gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 2 * region_size as isize, flags);
        assert!(!mapping.is_null(), "glMapBufferRange failed");
        for column in 0..4 {
            gl::VertexAttribFormat(4 + column, 4, gl::FLOAT, gl::FALSE, 16 * column);
            gl::VertexAttribBinding(4 + column, 4);
            gl::EnableVertexAttribArray(4 + column);
        }
        gl::VertexBindingDivisor(4, 1);
        let mut offset = 0;
        target.create_scene(move |frame| {
            offset = region_size - offset;
            mapping
                .byte_add(offset)
                .copy_from_nonoverlapping(transforms.as_ptr().cast(), region_size);
            let camera = target.get_perspective() * get_view(frame);
            cull_program.bind();
            cull_program.matrix.set(camera);
            gl::BindBufferRange(
                gl::SHADER_STORAGE_BUFFER,
                0,
                ring,
                offset as isize,
                region_size as isize,
            );
            gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 1, commands);
            for material in 0..MATERIAL_COUNT {
                first.set((material * batch_size) as i32);
                gl::DispatchCompute((batch_size / GROUP_SIZE) as u32, 1, 1);
            }
            gl::MemoryBarrier(gl::COMMAND_BARRIER_BIT);
            target.bind_and_clear();
            draw_program.bind();
            draw_program.matrix.set(camera);
            gl::BindVertexBuffer(4, ring, offset as isize, size_of::<Mat4>() as i32);
            for (material, &texture) in textures.iter().enumerate() {
                gl::BindTextureUnit(0, texture);
                let command_offset = material * batch_size * COMMAND_SIZE;
                gl::MultiDrawElementsIndirect(
                    gl::TRIANGLES,
                    gl::UNSIGNED_SHORT,
                    command_offset as _,
                    batch_size as i32,
                    0,
                );
            }
            replace_fence(&mut fence);
        })
    }
}
