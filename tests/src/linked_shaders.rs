//! Linked shader objects, which replace the unlinked ones of a busy program on RADV.

use std::time::{Duration, Instant};

use crate::harness::*;

#[test]
fn busy_program_gets_linked_shader_objects_and_draws_the_same() {
    run_in_subprocess(&[&[("VITRIOL_MERGE", "never")]], || {
        install_shim();
        lock_shim().driver_id = Some(ash::vk::DriverId::MESA_RADV);
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        create_program(
            "#version 450\nin vec4 p; out vec4 tint; void main() { gl_Position = p; tint = vec4(0, p.w, 0, 1); }",
            "#version 450\nin vec4 tint; out vec4 color; void main() { color = tint; }",
        );
        create_vertex_array(&SQUARE);
        let draw_frame = || {
            // SAFETY: the vertex array has four vertices, in a buffer.
            unsafe {
                gl::Clear(gl::COLOR_BUFFER_BIT);
                gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
            }
            expect_color(GREEN);
        };
        (0..10).for_each(|_| draw_frame());
        let unlinked_object_count = lock_shim().objects;
        let deadline = Instant::now() + Duration::from_secs(60);
        while lock_shim().objects == unlinked_object_count {
            assert!(Instant::now() < deadline, "no shader object was created");
            draw_frame();
        }
        (0..20).for_each(|_| draw_frame());
    });
}
