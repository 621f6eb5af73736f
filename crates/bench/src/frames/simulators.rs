//! Physics simulators and offscreen renderers, which read each frame back.

use super::support::*;

/// Resolves `source`, and reads color and then depth.
fn resolve_and_read(source: Target, resolved: Target, readback: &mut Readback) {
    source.blit_to(resolved, gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT);
    readback.read_color();
    readback.read_depth();
}

pub fn create_multisample_read_scene(scale: usize) -> Scene {
    let size = [128; 2];
    let target = Target::multisampled(size);
    let resolved = Target::new(size);
    let program = Program::for_meshes("parameters * light");
    let meshes = create_meshes(16);
    let transforms = create_transforms(meshes.len());
    set_enabled(gl::DEPTH_TEST, true);
    Readback::create_scene(size, move |frame, readback| {
        for _ in 0..scale {
            target.bind_and_clear();
            let camera = target.get_perspective() * get_view(frame);
            for (index, mesh) in meshes.iter().enumerate() {
                program.matrix.set(camera * transforms[index]);
                program.parameters.set(get_float_color(7 * index));
                mesh.draw();
            }
            resolve_and_read(target, resolved, readback);
        }
    })
}

/// Boxes, spheres and capsules in display lists, on a floor.
struct RigidBodies {
    transforms: Vec<Mat4>,
    floor: u32,
    cube: u32,
    sphere: u32,
    hemisphere: u32,
    cylinder: u32,
}

impl RigidBodies {
    fn new(body_count: usize) -> Self {
        let compile_mesh = |mesh: Mesh| compile_list(|| mesh.emit_triangles());
        let mut hemisphere = Mesh::sphere(28, 16);
        hemisphere.indices.drain(..hemisphere.indices.len() / 2);
        Self {
            transforms: create_transforms(body_count),
            floor: compile_mesh(Mesh::plane(20)),
            cube: compile_mesh(Mesh::cube()),
            sphere: compile_mesh(Mesh::sphere(28, 16)),
            hemisphere: compile_mesh(hemisphere),
            cylinder: compile_mesh(Mesh::cylinder(28, 16)),
        }
    }

    fn draw(&self, sets_materials: bool) {
        // SAFETY: each pointer is to one color or matrix.
        unsafe {
            let set_material = |index: usize| {
                if sets_materials {
                    let specular = 0.3 + 0.1 * (index % 3) as f32;
                    gl::Materialfv(
                        gl::FRONT,
                        gl::SPECULAR,
                        [specular, specular, specular, 1.0].as_ptr(),
                    );
                    gl::Materialf(gl::FRONT, gl::SHININESS, 64.0);
                    gl::Materialfv(gl::FRONT, gl::EMISSION, [0.0, 0.0, 0.0, 1.0].as_ptr());
                    gl::Color4fv(get_float_color(index).as_ref().as_ptr());
                }
            };
            set_material(42);
            gl::CallList(self.floor);
            for (index, transform) in self.transforms.iter().enumerate() {
                set_material(index);
                gl::PushMatrix();
                gl::MultMatrixf(transform.as_ref().as_ptr());
                match index % 3 {
                    0 => gl::CallList(self.cube),
                    1 => gl::CallList(self.sphere),
                    _ => {
                        gl::Scalef(0.6, 0.6, 0.6);
                        gl::CallList(self.cylinder);
                        for _ in 0..2 {
                            gl::Translatef(0.0, 0.0, 1.0);
                            gl::CallList(self.hemisphere);
                            gl::Translatef(0.0, 0.0, -1.0);
                            gl::Rotatef(180.0, 1.0, 0.0, 0.0);
                        }
                    }
                }
                gl::PopMatrix();
            }
        }
    }
}

/// Draws a pass lit by a headlight, a shadow map, and an additive pass for the shadowed light.
pub fn create_rigid_body_scene(body_count: usize, size: [i32; 2]) -> Scene {
    let target = Target::multisampled(size);
    let resolved = Target::new(size);
    let shadow_map = Target::shadow_map(4096);
    let bodies = RigidBodies::new(body_count);
    let generated = [
        gl::TEXTURE_GEN_S,
        gl::TEXTURE_GEN_T,
        gl::TEXTURE_GEN_R,
        gl::TEXTURE_GEN_Q,
    ];
    enable_all(&[
        gl::DEPTH_TEST,
        gl::CULL_FACE,
        gl::NORMALIZE,
        gl::COLOR_MATERIAL,
    ]);
    // SAFETY: each pointer is to one vector of four values.
    Readback::create_scene(size, move |frame, readback| unsafe {
        let set_light = |light, position: Vec4| {
            gl::Lightfv(light, gl::POSITION, position.as_ref().as_ptr());
            gl::Lightfv(light, gl::DIFFUSE, [0.45, 0.45, 0.45, 1.0].as_ptr());
            gl::Lightfv(light, gl::SPECULAR, [0.3, 0.3, 0.3, 1.0].as_ptr());
            gl::Enable(light);
        };
        let view = get_view(frame);
        target.bind_and_clear();
        gl::DepthFunc(gl::LEQUAL);
        gl::LightModeli(gl::LIGHT_MODEL_LOCAL_VIEWER, 1);
        gl::LightModelfv(gl::LIGHT_MODEL_AMBIENT, [0.1, 0.1, 0.1, 1.0].as_ptr());
        gl::Enable(gl::LIGHTING);
        load_matrices(target.get_perspective(), view);
        set_light(gl::LIGHT0, view.inverse().z_axis);
        bodies.draw(true);
        disable_all(&[gl::LIGHT0, gl::LIGHTING]);

        shadow_map.bind_and_clear();
        load_matrices(get_light_projection(), get_light_view());
        gl::Enable(gl::POLYGON_OFFSET_FILL);
        gl::PolygonOffset(2.0, 512.0);
        bodies.draw(false);
        gl::Disable(gl::POLYGON_OFFSET_FILL);

        target.bind();
        load_matrices(target.get_perspective(), view);
        bind_texture(1, shadow_map.texture);
        for (row, coordinate) in [gl::S, gl::T, gl::R, gl::Q].into_iter().enumerate() {
            gl::TexGeni(coordinate, gl::TEXTURE_GEN_MODE, gl::EYE_LINEAR as i32);
            gl::TexGenfv(
                coordinate,
                gl::EYE_PLANE,
                get_shadow_matrix().row(row).as_ref().as_ptr(),
            );
        }
        enable_all(&generated);
        enable_all(&[gl::TEXTURE_2D, gl::LIGHTING, gl::BLEND]);
        gl::BlendFunc(gl::ONE, gl::ONE);
        set_light(gl::LIGHT1, LIGHT_POSITION.extend(0.0));
        bodies.draw(true);
        disable_all(&generated);
        disable_all(&[gl::TEXTURE_2D, gl::BLEND, gl::LIGHT1]);
        gl::ActiveTexture(gl::TEXTURE0);

        resolve_and_read(target, resolved, readback);
    })
}

/// A script renders one training image: it uploads a new object and its texture, looks up each
/// uniform by name, checks for errors, reads color and depth, and deletes the object.
pub fn create_dataset_scene(scale: usize) -> Scene {
    let size = [256; 2];
    let target = Target::multisampled(size);
    let resolved = Target::new(size);
    let program = Program::for_meshes("parameters * texture(image0, uv) * light");
    let mut meshes = create_meshes(24);
    let mut textures = create_material_textures(meshes.len(), 64);
    let transforms = create_transforms(meshes.len() + 1);
    let new_mesh = Mesh::sphere(48, 32);
    let new_texels = precompute_frames(|frame| generate_texels([256; 2], frame));
    // SAFETY: each name is a C string, and each pointer is to one object name.
    Readback::create_scene(size, move |frame, readback| unsafe {
        for _ in 0..scale {
            let mesh = new_mesh.upload();
            let texture = create_texture([256; 2], RGBA8);
            update_texture([0; 2], [256; 2], RGBA8, &new_texels[frame]);
            gl::GenerateMipmap(gl::TEXTURE_2D);
            set_texture_parameter(gl::TEXTURE_MIN_FILTER, gl::LINEAR_MIPMAP_LINEAR);
            meshes.push(mesh);
            textures.push(texture);
            target.bind_and_clear();
            let camera = target.get_perspective() * get_view(frame);
            for (index, mesh) in meshes.iter().enumerate() {
                program.bind();
                enable_all(&[gl::DEPTH_TEST, gl::CULL_FACE]);
                Uniform(gl::GetUniformLocation(program.name, c"matrix".as_ptr()))
                    .set(camera * transforms[index]);
                check_error();
                Uniform(gl::GetUniformLocation(program.name, c"parameters".as_ptr()))
                    .set(get_float_color(63 - index % 4));
                check_error();
                bind_texture(0, textures[index]);
                Uniform(gl::GetUniformLocation(program.name, c"image0".as_ptr())).set(0);
                mesh.draw();
                check_error();
                gl::BindVertexArray(0);
                gl::UseProgram(0);
            }
            resolve_and_read(target, resolved, readback);
            meshes.pop();
            textures.pop();
            gl::DeleteVertexArrays(1, &mesh.array);
            gl::DeleteBuffers(2, [mesh.vertex_buffer, mesh.index_buffer].as_ptr());
            gl::DeleteTextures(1, &texture);
        }
    })
}

/// Each camera of a batch of environments draws its own objects and reads its image into a part of
/// one pixel buffer, which is read once at the end.
pub fn create_camera_batch_scene(scale: usize) -> Scene {
    const SIZE: i32 = 64;
    const CAMERA_COUNT: usize = 32;
    const IMAGE_BYTES: usize = 3 * (SIZE * SIZE) as usize;
    let target = Target::new([SIZE; 2]);
    let program = Program::for_meshes("parameters * light");
    let meshes = create_meshes(30 * scale);
    let transforms = create_transforms(meshes.len());
    let pixel_buffer = create_empty_buffer(
        gl::PIXEL_PACK_BUFFER,
        CAMERA_COUNT * IMAGE_BYTES,
        gl::STREAM_READ,
    );
    set_enabled(gl::DEPTH_TEST, true);
    let size = [SIZE, SIZE * CAMERA_COUNT as i32];
    // SAFETY: each image lies inside the pixel buffer.
    Readback::create_scene(size, move |frame, readback| unsafe {
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, pixel_buffer);
        for environment in 0..CAMERA_COUNT {
            target.bind_and_clear();
            let camera = target.get_perspective() * get_view(frame + environment);
            for (index, mesh) in meshes.iter().enumerate() {
                program.matrix.set(camera * transforms[index]);
                program.parameters.set(get_float_color(index + environment));
                mesh.draw();
            }
            gl::ReadPixels(
                0,
                0,
                SIZE,
                SIZE,
                gl::RGB,
                gl::UNSIGNED_BYTE,
                (environment * IMAGE_BYTES) as _,
            );
        }
        readback.read_color_from_pixel_buffer();
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
    })
}
