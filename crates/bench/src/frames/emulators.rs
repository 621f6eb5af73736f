//! Emulators and translation layers, which forward another API's state in small pieces.

use vitriol_client::bind_uniform_block;

use super::support::*;

/// Shader constants are arrays of vectors, of which each draw updates a range. One vertex array
/// serves all draws, and every fifth draw appends its vertices to a dynamic buffer.
pub fn create_direct3d_scene(scale: usize) -> Scene {
    let target = Target::new(WINDOW);
    let window = Target::with_color(WINDOW, RGBA8);
    let programs = Vec::from_iter((0..20).map(|variant| {
        // Every fourth shader indexes its constants, and therefore declares all of them.
        let (count, index) = if variant % 4 == 0 { (256, "8 + int(color.a * 2.0)") } else { (12, "10") };
        let program = Program::new(
            &format!(
                "{MESH_INPUTS} uniform vec4 vertex_constants[{count}], parameters; out vec2 uv; out float light;
                void main() {{
                    mat4 transform = mat4(vertex_constants[0], vertex_constants[1], vertex_constants[2], vertex_constants[3]);
                    gl_Position = transform * vec4(position, 1.0) * parameters;
                    uv = coordinates; light = 0.7 + dot(normal, vertex_constants[{index}].xyz);
                }}"
            ),
            &format!(
                "in vec2 uv; in float light; uniform vec4 pixel_constants[4]; uniform sampler2D image0, image1;
                void main() {{
                    vec4 texel = mix(texture(image0, uv), texture(image1, uv), {variant}.0 / 40.0);
                    result = texel * pixel_constants[0] * light + 0.1 * pixel_constants[1];
                }}"
            ),
        );
        let uniforms = ["vertex_constants[0]", "vertex_constants[8]", "pixel_constants[0]"];
        (program, uniforms.map(|name| program.find_uniform(name)))
    }));
    let samplers = [gl::REPEAT, gl::CLAMP_TO_EDGE, gl::MIRRORED_REPEAT].map(|wrap| {
        let sampler = generate_name(gl::GenSamplers);
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::SamplerParameteri(sampler, gl::TEXTURE_WRAP_S, wrap as i32);
            gl::SamplerParameteri(
                sampler,
                gl::TEXTURE_MIN_FILTER,
                gl::LINEAR_MIPMAP_LINEAR as i32,
            );
        }
        sampler
    });
    let textures = create_material_textures(128, 64);
    // Mesh 0 is a cube, whose index buffer also serves the dynamic vertices.
    let meshes = create_meshes(90);
    let dynamic_vertices = Mesh::cube().vertices;
    let mut stream = StreamBuffer::new(gl::ARRAY_BUFFER, 1 << 20);
    let transforms = create_transforms(1500 * scale);
    let lights = [vec4(0.1, 0.2, 0.3, 0.0); 4];
    create_empty_vertex_array();
    // SAFETY: each draw uses the indices of a mesh with the vertices of that mesh.
    target.create_scene(move |frame| unsafe {
        gl::DepthMask(gl::TRUE);
        target.bind_and_clear();
        enable_all(&[gl::DEPTH_TEST]);
        let camera = target.get_perspective() * get_view(frame);
        for (index, &transform) in transforms.iter().enumerate() {
            let (program, [matrix, light, material]) =
                programs[hash_index(index / 12, 0) % programs.len()];
            if index % 12 == 0 {
                program.bind();
                program.parameters.set(Vec4::ONE);
                light.set(&lights[..]);
                let is_blended = index / 12 % 5 == 4;
                set_enabled(gl::BLEND, is_blended);
                gl::BlendFunc(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA);
                gl::DepthMask(u8::from(!is_blended));
                set_enabled(gl::CULL_FACE, index / 12 % 3 != 0);
            }
            if index % 3 == 0 {
                for unit in 0..2 {
                    let choice = hash_index(index, unit as usize);
                    bind_texture(unit, textures[choice % textures.len()]);
                    gl::BindSampler(unit, samplers[choice % samplers.len()]);
                }
                material.set(&[get_float_color(index), get_float_color(frame)][..]);
            }
            let transform = camera * transform;
            matrix.set(&[0, 1, 2, 3].map(|column| transform.col(column))[..]);
            let mut mesh = meshes[0];
            let mut base_vertex = 0;
            if index % 5 == 0 {
                base_vertex =
                    stream.append(&dynamic_vertices, size_of::<Vertex>()) / size_of::<Vertex>();
            } else {
                mesh = meshes[index / 2 % meshes.len()];
                gl::BindBuffer(gl::ARRAY_BUFFER, mesh.vertex_buffer);
            }
            Vertex::set_attribute_pointers();
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, mesh.index_buffer);
            gl::DrawElementsBaseVertex(
                gl::TRIANGLES,
                mesh.index_count as i32,
                gl::UNSIGNED_SHORT,
                null(),
                base_vertex as i32,
            );
        }
        target.blit_to(window, gl::COLOR_BUFFER_BIT);
    })
}

/// Vertices, indices and constants are streamed for each draw. The emulated framebuffer is copied
/// to textures that later draws sample, and the texture cache replaces some entries.
pub fn create_console_scene(scale: usize) -> Scene {
    const CONSTANT_COUNT: usize = 16;
    let framebuffer = Target::new([640, 528]);
    let window = Target::with_color(WINDOW, RGBA8);
    let copies = [0; 4].map(|_| Target::with_color([320, 264], RGBA8));
    let copy_program =
        Program::for_fullscreen("result = vec4(texture(image0, uv).rgb + 0.2, 1.0);");
    let programs = Vec::from_iter((0..32).map(|variant| {
        let program = Program::new(
            &format!(
                "{MESH_INPUTS} layout(std140) uniform Constants {{ mat4 matrices[{CONSTANT_COUNT}]; }}; out vec2 uv;
                void main() {{ uv = (matrices[1] * vec4(coordinates, 0.0, 1.0)).xy; gl_Position = matrices[0] * vec4(position, 1.0); }}"
            ),
            &format!(
                "in vec2 uv; uniform sampler2D image0;
                void main() {{
                    ivec4 texel = ivec4(round(texture(image0, uv) * 255.0));
                    if ({variant} % 4 == 0 && texel.a < 128) discard;
                    result = vec4(texel * (224 + {variant}) >> 8) / 255.0;
                }}"
            ),
        );
        bind_uniform_block(program.name, c"Constants", 0);
        program
    }));
    let mut textures = create_material_textures(64, 32);
    let new_texels = precompute_frames(|frame| generate_texels([64; 2], frame));
    let meshes = Vec::from_iter((0..12).map(Mesh::from_seed));
    let transforms = create_transforms(1200 * scale);
    create_empty_vertex_array();
    let mut constant_stream = StreamBuffer::new(gl::UNIFORM_BUFFER, 8 << 20);
    let mut index_stream = StreamBuffer::new(gl::ELEMENT_ARRAY_BUFFER, 2 << 20);
    let mut vertex_stream = StreamBuffer::new(gl::ARRAY_BUFFER, 16 << 20);
    Vertex::set_attribute_pointers();
    let mut constants = [Mat4::IDENTITY; CONSTANT_COUNT];
    // SAFETY: each draw uses the vertices and indices that were streamed for it.
    window.create_scene(move |frame| unsafe {
        let copy_framebuffer = |destination: Target| {
            destination.bind();
            disable_all(&[gl::BLEND, gl::DEPTH_TEST, gl::CULL_FACE]);
            copy_program.bind();
            bind_texture(0, framebuffer.texture);
            draw_fullscreen_triangle();
        };
        for texture in &mut textures[..6] {
            gl::DeleteTextures(1, texture);
            *texture = create_texture([64; 2], RGBA8);
            update_texture([0; 2], [64; 2], RGBA8, &new_texels[frame]);
        }
        framebuffer.bind_and_clear();
        let camera = framebuffer.get_perspective() * get_view(frame);
        for (index, &transform) in transforms.iter().enumerate() {
            let copy = copies[index / 100 % copies.len()];
            if index % 100 == 0 {
                copy_framebuffer(copy);
                framebuffer.bind();
                gl::Enable(gl::DEPTH_TEST);
            }
            let choice = hash_index(index / 4, 0);
            if index % 4 == 0 {
                programs[choice % programs.len()].bind();
                set_enabled(gl::BLEND, choice.is_multiple_of(3));
                gl::BlendFunc(
                    gl::SRC_ALPHA,
                    [gl::ONE, gl::ONE_MINUS_SRC_ALPHA][choice / 3 % 2],
                );
                gl::DepthFunc([gl::LESS, gl::LEQUAL][choice / 8 % 2]);
                set_enabled(gl::CULL_FACE, !choice.is_multiple_of(5));
            }
            bind_texture(
                0,
                if index % 100 == 0 {
                    copy.texture
                } else {
                    textures[(choice + index) % textures.len()]
                },
            );
            constants[0] = camera * transform;
            let offset = constant_stream.append(&constants, 256) as isize;
            gl::BindBufferRange(
                gl::UNIFORM_BUFFER,
                0,
                constant_stream.name,
                offset,
                size_of_val(&constants) as isize,
            );
            let mesh = &meshes[index % meshes.len()];
            let base_vertex =
                vertex_stream.append(&mesh.vertices, size_of::<Vertex>()) / size_of::<Vertex>();
            let index_offset = index_stream.append(&mesh.indices, 2);
            let index_count = mesh.indices.len() as i32;
            gl::DrawElementsBaseVertex(
                gl::TRIANGLES,
                index_count,
                gl::UNSIGNED_SHORT,
                index_offset as _,
                base_vertex as i32,
            );
        }
        copy_framebuffer(window);
    })
}
