//! With unified image layouts, every image declares its feedback loops, also after it has been promoted.

use crate::harness::*;

const UNIFIED_LAYOUTS: Settings = &[(MOCK_DEVICE, "VK_KHR_unified_image_layouts=1")];

#[test]
fn promoted_image_declares_feedback_loop_with_unified_layouts() {
    if std::env::var("VITRIOL_DISABLE").is_ok_and(|names| names.contains("unified_image_layouts")) {
        return;
    }
    run_in_subprocess(&[UNIFIED_LAYOUTS], || {
        install_shim();
        let _context = Context::new(Api::Compatibility(4, 6), SIZE, None).unwrap();
        let texture = create_solid_texture(SIZE, [0, 10, 0, 255]);
        create_framebuffer(texture);
        let draw_loop = |expression: &str| {
            let fragment = format!(
                "#version 460
                 uniform sampler2D attached;
                 layout(rgba8) readonly uniform image2D image;
                 out vec4 color;
                 void main() {{
                     ivec2 position = ivec2(gl_FragCoord.xy);
                     color = {expression} + vec4(0, 20.0 / 255.0, 0, 0);
                 }}"
            );
            create_program(PLAIN_VERTEX, &fragment);
            draw_square();
            // SAFETY: the command takes no arguments.
            unsafe { gl::TextureBarrier() };
        };
        draw_loop("texelFetch(attached, position, 0)");
        // SAFETY: the command takes no pointer.
        unsafe { gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::READ_ONLY, gl::RGBA8) };
        let promotion_count = measure_counter(Counter::ImagePromotions, || {
            draw_loop("imageLoad(image, position)")
        });
        draw_loop("texelFetch(attached, position, 0)");
        expect_color([0, 70, 0, 255]);
        assert_eq!(promotion_count, 1);
        assert_eq!(lock_shim().general_feedback_loop_count, 3);
        expect_error(gl::NO_ERROR);
    });
}
