//! Logic operations, and the polygon offset of a 24-bit depth buffer that is stored as floats.

use super::*;

const LOGIC_OP_DEVICES: &[Settings] = &[
    NATIVE,
    &[(MOCK_DEVICE, "logicOp=0")],
    &[(
        MOCK_DEVICE,
        "logicOp=0,VK_KHR_dynamic_rendering_local_read=0,VK_EXT_rasterization_order_attachment_access=0",
    )],
];
const NO_D24: Settings = &[(
    MOCK_DEVICE,
    "VK_FORMAT_D24_UNORM_S8_UINT-=ALL,VK_FORMAT_X8_D24_UNORM_PACK32-=ALL",
)];

fn draw_rectangle(color: [u8; 4]) {
    set_color(color);
    // SAFETY: the command takes no pointer.
    unsafe { gl::Rectf(0.0, 0.0, SIZE as f32, SIZE as f32) };
}

#[test]
fn logic_operations_combine_bits_and_override_blending() {
    run_in_subprocess(LOGIC_OP_DEVICES, || {
        const SOURCE: [u8; 4] = [0x33, 0x0f, 0xa5, 0xff];
        const DESTINATION: [u8; 4] = [0x55, 0x3c, 0x00, 0x81];
        let _context = create_window_space_context();
        for truth_table in 0..16 {
            // SAFETY: the commands take no pointers.
            unsafe {
                gl::Disable(gl::COLOR_LOGIC_OP);
                gl::Disable(gl::BLEND);
                draw_rectangle(DESTINATION);
                gl::Enable(gl::COLOR_LOGIC_OP);
                gl::Enable(gl::BLEND);
                gl::BlendFunc(gl::ZERO, gl::ZERO);
                gl::LogicOp(gl::CLEAR + truth_table);
                draw_rectangle(SOURCE);
            }
            // The low bits of the enum select the minterms.
            let expected: [u8; 4] = std::array::from_fn(|channel| {
                let [source, destination] = [SOURCE[channel], DESTINATION[channel]];
                let minterms = [
                    source & destination,
                    source & !destination,
                    !source & destination,
                    !source & !destination,
                ];
                (0..4)
                    .filter(|bit| truth_table >> bit & 1 != 0)
                    .map(|bit| minterms[bit])
                    .sum()
            });
            assert_eq!(
                read_pixels(9, 9, 1, 1),
                [expected],
                "operation {truth_table}"
            );
        }
    });
}

#[test]
fn xor_applies_to_each_of_overlapping_primitives() {
    run_in_subprocess(LOGIC_OP_DEVICES, || {
        let _context = create_window_space_context();
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Enable(gl::COLOR_LOGIC_OP);
            gl::LogicOp(gl::XOR);
        }
        [RED, GREEN, RED].into_iter().for_each(draw_rectangle);
        expect_color(GREEN);
    });
}

/// Returns the depth that a rectangle at normalized `depth` writes with an offset of `units`.
fn draw_with_offset(depth: f32, units: f32) -> f64 {
    let mut result = 0f32;
    // SAFETY: one pixel of depth is one float.
    unsafe {
        clear_framebuffer();
        gl::PolygonOffset(0.0, units);
        gl::LoadIdentity();
        gl::Translatef(0.0, 0.0, -depth);
        draw_rectangle(WHITE);
        gl::ReadPixels(
            8,
            8,
            1,
            1,
            gl::DEPTH_COMPONENT,
            gl::FLOAT,
            (&raw mut result).cast(),
        );
    }
    expect_color(WHITE);
    result.into()
}

#[test]
fn polygon_offset_unit_is_constant_in_24_bit_depth_buffer() {
    run_in_subprocess(&[NATIVE, NO_D24], || {
        let _context = create_window_space_context();
        // SAFETY: the commands take no pointers.
        unsafe {
            gl::Enable(gl::DEPTH_TEST);
            gl::DepthFunc(gl::ALWAYS);
            gl::Enable(gl::POLYGON_OFFSET_FILL);
        }
        for [near, far] in [[0.0, 1.0], [1.0, 0.0], [0.0, 0.5], [0.01, 0.01]] {
            // SAFETY: the command takes no pointer.
            unsafe { gl::DepthRange(near, far) };
            for depth in [0.001, 0.03, 0.9] {
                for units in [-1024.0, 1024.0] {
                    let offset = draw_with_offset(depth, units) - draw_with_offset(depth, 0.0);
                    let steps_per_unit = offset * f64::from(1 << 24) / f64::from(units);
                    assert!(
                        (0.99..=2.01).contains(&steps_per_unit),
                        "{steps_per_unit} steps for each of {units} units at depth {depth} in [{near}, {far}]"
                    );
                }
            }
        }
        // The offset must not clip a polygon that lies on the near or the far plane.
        // SAFETY: the command takes no pointer.
        unsafe { gl::DepthRange(0.0, 1.0) };
        assert_eq!(draw_with_offset(0.0, -1024.0), 0.0);
        assert_eq!(draw_with_offset(1.0, 1024.0), 1.0);
    });
}
