//! Consecutive draws, which become a multi-draw on a device whose indirect draws are slow.

use crate::harness::*;

/// More than one Vulkan command holds.
const DRAW_COUNT: u32 = 5 * SIZE;

#[test]
fn merged_draws_keep_their_ranges_and_instances() {
    run_in_subprocess(&[&[], &[(MOCK_DEVICE, "anv")]], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        // Each vertex adds to the pixel with its number.
        create_program(
            "#version 460
             void main() { gl_Position = vec4((vec2(gl_VertexID % 64, gl_VertexID / 64) + 0.5) / 32.0 - 1.0, 0, 1); }",
            "#version 460\nout vec4 color; void main() { color = vec4(10.0 / 255.0); }",
        );
        create_vertex_array(&SQUARE);
        create_bound_buffer(gl::ELEMENT_ARRAY_BUFFER, &[0u16, 1, 2], gl::STATIC_DRAW);
        for (is_indexed, instance_step) in [(false, 0), (true, 0), (false, 1), (true, 1)] {
            let get_instance_count = |draw: u32| 2 + draw % 2 * instance_step;
            // SAFETY: the indices are in a buffer.
            unsafe {
                gl::DisableVertexAttribArray(0);
                gl::Enable(gl::BLEND);
                gl::BlendFunc(gl::ONE, gl::ONE);
                gl::Clear(gl::COLOR_BUFFER_BIT);
                // Each draw has the last two of three vertices.
                for draw in 0..DRAW_COUNT {
                    let first = 3 * draw as i32;
                    let instances = get_instance_count(draw) as i32;
                    if is_indexed {
                        let offset = std::ptr::without_provenance(2);
                        gl::DrawElementsInstancedBaseVertex(
                            gl::POINTS,
                            2,
                            gl::UNSIGNED_SHORT,
                            offset,
                            instances,
                            first,
                        );
                    } else {
                        gl::DrawArraysInstanced(gl::POINTS, first + 1, 2, instances);
                    }
                }
            }
            for (pixel, vertex) in read_pixels(0, 0, SIZE, SIZE).into_iter().zip(0..) {
                let is_drawn = vertex % 3 != 0 && vertex / 3 < DRAW_COUNT;
                let expected = u32::from(is_drawn) * 10 * get_instance_count(vertex / 3);
                assert_eq!(
                    u32::from(pixel[0]),
                    expected,
                    "vertex {vertex}, is_indexed {is_indexed}"
                );
            }
        }
        expect_error(gl::NO_ERROR);
    });
}
