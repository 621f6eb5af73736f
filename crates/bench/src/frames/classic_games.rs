//! 3D games with simple shading: a fixed-function shooter and a voxel world.

use super::support::*;

/// Each surface batch has a base texture and a lightmap. Every fourth has a second, additive stage,
/// and every tenth is alpha-tested. The head-up display is drawn one glyph batch at a time.
pub fn create_arena_scene(scale: usize) -> Scene {
    let target = Target::new(WINDOW);
    let textures = create_material_textures(96, 64);
    let lightmaps = create_material_textures(8, 128);
    let batches = Vec::from_iter(create_transforms(600 * scale).iter().enumerate().map(
        |(index, transform)| {
            let mut mesh = Mesh::from_seed(index);
            for vertex in &mut mesh.vertices {
                vertex.position = transform.transform_point3(vertex.position * 1.3);
            }
            mesh
        },
    ));
    let indices = Vec::from_iter(
        batches
            .iter()
            .map(|mesh| Vec::from_iter(mesh.indices.iter().map(|&index| u32::from(index)))),
    );
    let text = Vec::from_iter(
        (0..20).map(|line| Vec::from_iter(generate_text(vec2(8.0, 14.0 * line as f32), 16, line))),
    );
    let text_indices = generate_quad_indices(16);
    // SAFETY: each array points into a batch or a line that the scene owns, and the indices refer
    // to its vertices.
    target.create_scene(move |frame| unsafe {
        gl::DepthMask(gl::TRUE);
        target.bind_and_clear();
        load_matrices(target.get_perspective(), get_view(frame));
        enable_all(&[gl::DEPTH_TEST, gl::CULL_FACE, gl::TEXTURE_2D]);
        gl::DepthFunc(gl::LEQUAL);
        gl::AlphaFunc(gl::GEQUAL, 0.5);
        for array in [gl::VERTEX_ARRAY, gl::COLOR_ARRAY, gl::TEXTURE_COORD_ARRAY] {
            gl::EnableClientState(array);
        }
        for (index, (mesh, indices)) in batches.iter().zip(&indices).enumerate() {
            let stride = size_of::<Vertex>() as i32;
            let first = mesh.vertices.as_ptr();
            let coordinates = (&raw const (*first).coordinates).cast();
            let draw = || {
                gl::DrawElements(
                    gl::TRIANGLES,
                    indices.len() as i32,
                    gl::UNSIGNED_INT,
                    indices.as_ptr().cast(),
                )
            };
            gl::VertexPointer(3, gl::FLOAT, stride, first.cast());
            gl::ColorPointer(
                4,
                gl::UNSIGNED_BYTE,
                stride,
                (&raw const (*first).color).cast(),
            );
            gl::TexCoordPointer(2, gl::FLOAT, stride, coordinates);
            gl::BindTexture(gl::TEXTURE_2D, textures[index % textures.len()]);
            if index % 10 < 2 {
                set_enabled(gl::ALPHA_TEST, index % 10 == 0);
            }
            bind_texture(1, lightmaps[index / 7 % lightmaps.len()]);
            gl::ClientActiveTexture(gl::TEXTURE1);
            gl::Enable(gl::TEXTURE_2D);
            gl::EnableClientState(gl::TEXTURE_COORD_ARRAY);
            gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::MODULATE as i32);
            gl::TexCoordPointer(2, gl::FLOAT, stride, coordinates);
            draw();
            gl::Disable(gl::TEXTURE_2D);
            gl::DisableClientState(gl::TEXTURE_COORD_ARRAY);
            gl::ActiveTexture(gl::TEXTURE0);
            gl::ClientActiveTexture(gl::TEXTURE0);
            if index % 4 == 3 {
                gl::BindTexture(gl::TEXTURE_2D, textures[(index + frame) % textures.len()]);
                gl::Enable(gl::BLEND);
                gl::BlendFunc(gl::ONE, gl::ONE);
                gl::DepthMask(gl::FALSE);
                draw();
                gl::DepthMask(gl::TRUE);
                gl::Disable(gl::BLEND);
            }
        }
        load_matrices(target.get_pixel_projection(), Mat4::IDENTITY);
        disable_all(&[gl::DEPTH_TEST, gl::CULL_FACE, gl::ALPHA_TEST]);
        enable_alpha_blending();
        for (line, &texture) in text.iter().zip(&textures) {
            let stride = size_of::<SpriteVertex>() as i32;
            let first = line.as_ptr().cast::<SpriteVertex>();
            gl::BindTexture(gl::TEXTURE_2D, texture);
            gl::VertexPointer(2, gl::FLOAT, stride, first.cast());
            gl::ColorPointer(
                4,
                gl::UNSIGNED_BYTE,
                stride,
                (&raw const (*first).color).cast(),
            );
            gl::TexCoordPointer(
                2,
                gl::FLOAT,
                stride,
                (&raw const (*first).coordinates).cast(),
            );
            gl::DrawElements(
                gl::TRIANGLES,
                text_indices.len() as i32,
                gl::UNSIGNED_SHORT,
                text_indices.as_ptr().cast(),
            );
        }
        gl::Disable(gl::BLEND);
    })
}

/// Returns the faces of `block_count` blocks in a chunk that spans -1 to 1.
fn generate_chunk(seed: usize, block_count: usize) -> Vec<Vertex> {
    let cube = Mesh::cube();
    let blocks = (0..block_count).flat_map(|block| {
        let cell = Rectangle::from_cell(block, 5, Vec2::splat(0.4)).origin - 0.8;
        let center = cell.extend((hash_index(seed, block) % 3) as f32 * 0.4);
        cube.vertices.iter().map(move |vertex| Vertex {
            position: center + vertex.position * 0.2,
            color: get_color(seed),
            ..*vertex
        })
    });
    blocks.collect()
}

/// Each chunk has a vertex array and a buffer for each layer, and all share one index buffer.
pub fn create_voxel_scene(scale: usize) -> Scene {
    let target = Target::new(WINDOW);
    let program = Program::new(
        &format!(
            "{MESH_INPUTS} uniform mat4 matrix; uniform vec4 parameters; out vec2 uv; out vec3 tint; out float fog;
            void main() {{
                gl_Position = matrix * vec4(parameters.xyz + position * parameters.w, 1.0);
                uv = coordinates; tint = color.rgb * (0.7 + 0.3 * normal.z); fog = 0.1 * gl_Position.w;
            }}"
        ),
        "in vec2 uv; in vec3 tint; in float fog; uniform sampler2D image0;
        void main() { result = vec4(mix(tint * texture(image0, uv).rgb, vec3(0.6, 0.7, 1.0), fog), 0.6); }",
    );
    create_material_texture(16, 0);
    let chunk_count = 900 * scale;
    let index_buffer = create_bound_buffer(
        gl::ARRAY_BUFFER,
        &generate_quad_indices(6 * 25),
        gl::STATIC_DRAW,
    );
    let create_layer = |chunk: usize, block_count: usize| {
        let array = create_empty_vertex_array();
        let vertex_buffer = create_bound_buffer(
            gl::ARRAY_BUFFER,
            &generate_chunk(chunk, block_count),
            gl::STATIC_DRAW,
        );
        Vertex::set_attribute_pointers();
        // SAFETY: the command takes no pointer.
        unsafe { gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, index_buffer) };
        GpuMesh {
            array,
            vertex_buffer,
            index_buffer,
            index_count: 36 * block_count,
        }
    };
    let opaque = Vec::from_iter((0..chunk_count).map(|chunk| create_layer(chunk, 25)));
    let water = Vec::from_iter((0..chunk_count / 4).map(|chunk| create_layer(chunk, 5)));
    let radius = (chunk_count as f32).sqrt().recip();
    let offsets = Vec::from_iter(
        create_transforms(chunk_count)
            .iter()
            .map(|transform| transform.w_axis.with_w(radius)),
    );
    let rebuilt = precompute_frames(|frame| generate_chunk(frame, 25));
    enable_all(&[gl::DEPTH_TEST, gl::CULL_FACE]);
    target.create_scene(move |frame| {
        for chunk in opaque.iter().skip(100).step_by(200) {
            // SAFETY: the command takes no pointer.
            unsafe { gl::BindBuffer(gl::ARRAY_BUFFER, chunk.vertex_buffer) };
            set_buffer_data(gl::ARRAY_BUFFER, &rebuilt[frame], gl::STATIC_DRAW);
        }
        target.bind_and_clear();
        program
            .matrix
            .set(target.get_perspective() * get_view(frame));
        for (chunk, &offset) in opaque.iter().zip(&offsets) {
            program.parameters.set(offset);
            chunk.draw();
        }
        enable_alpha_blending();
        for (chunk, &offset) in water.iter().zip(offsets.iter().step_by(4)) {
            program.parameters.set(offset + Vec4::Z * 1.3 * radius);
            chunk.draw();
        }
        set_enabled(gl::BLEND, false);
    })
}

/// Lit meshes come from static buffers, with a second texture that a combiner applies through a
/// texture matrix. Billboards are placed with the matrix stack.
pub fn create_billboards_scene(scale: usize) -> Scene {
    let target = Target::new([640, 480]);
    let textures = create_material_textures(24, 64);
    let meshes = create_meshes(100 * scale);
    let quad = Mesh::plane(1).upload();
    let transforms = create_transforms(meshes.len());
    create_empty_vertex_array();
    // SAFETY: each draw uses the buffers of one mesh, and each pointer is to one vector or matrix.
    target.create_scene(move |frame| unsafe {
        let bind_mesh = |mesh: GpuMesh| {
            gl::BindBuffer(gl::ARRAY_BUFFER, mesh.vertex_buffer);
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, mesh.index_buffer);
            Vertex::set_fixed_function_pointers();
            for unit in [gl::TEXTURE1, gl::TEXTURE0] {
                gl::ActiveTexture(unit);
                gl::ClientActiveTexture(unit);
                gl::TexCoordPointer(
                    2,
                    gl::FLOAT,
                    size_of::<Vertex>() as i32,
                    std::mem::offset_of!(Vertex, coordinates) as _,
                );
                gl::EnableClientState(gl::TEXTURE_COORD_ARRAY);
            }
        };
        target.bind_and_clear();
        enable_all(&[gl::DEPTH_TEST, gl::LIGHTING, gl::NORMALIZE, gl::TEXTURE_2D]);
        enable_alpha_blending();
        bind_texture(1, textures[0]);
        gl::Enable(gl::TEXTURE_2D);
        gl::TexEnvi(gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE, gl::COMBINE as i32);
        gl::TexEnvi(gl::TEXTURE_ENV, gl::COMBINE_RGB, gl::ADD_SIGNED as i32);
        gl::MatrixMode(gl::TEXTURE);
        gl::LoadIdentity();
        gl::Translatef(get_phase(frame), 0.0, 0.0);
        load_matrices(target.get_perspective(), get_view(frame));
        for (light, position) in [(gl::LIGHT0, LIGHT_POSITION), (gl::LIGHT1, Vec3::ONE)] {
            gl::Lightfv(light, gl::POSITION, position.extend(0.0).as_ref().as_ptr());
            gl::Lightfv(light, gl::DIFFUSE, [0.7, 0.7, 0.7, 1.0].as_ptr());
            gl::Enable(light);
        }
        for (index, &mesh) in meshes.iter().enumerate() {
            bind_mesh(mesh);
            gl::BindTexture(gl::TEXTURE_2D, textures[index % textures.len()]);
            gl::Materialfv(
                gl::FRONT_AND_BACK,
                gl::DIFFUSE,
                get_float_color(index).as_ref().as_ptr(),
            );
            gl::PushMatrix();
            gl::MultMatrixf(transforms[index].as_ref().as_ptr());
            draw_triangles(0, mesh.index_count);
            gl::PopMatrix();
        }
        gl::ActiveTexture(gl::TEXTURE1);
        disable_all(&[gl::TEXTURE_2D, gl::LIGHTING]);
        bind_mesh(quad);
        for index in 0..2 * meshes.len() {
            if index % 6 == 0 {
                gl::BindTexture(gl::TEXTURE_2D, textures[index / 6 % textures.len()]);
            }
            gl::PushMatrix();
            gl::Translatef(
                2.0 * hash_to_unit(index, 0) - 1.0,
                2.0 * hash_to_unit(index, 1) - 1.0,
                0.3,
            );
            gl::Rotatef(get_phase(frame).to_degrees(), 0.0, 0.0, 1.0);
            gl::Rotatef(45.0, 0.0, 1.0, 0.0);
            gl::Rotatef(index as f32, 0.0, 0.0, 1.0);
            gl::Scalef(0.03, 0.03, 1.0);
            gl::DepthMask(gl::FALSE);
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
            gl::DepthMask(gl::TRUE);
            gl::PopMatrix();
        }
    })
}
