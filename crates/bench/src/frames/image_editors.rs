//! Painting programs and image editors.

use super::support::*;

/// Each dab of a smudging brush copies the canvas under it to a texture, and blends that back with
/// paint. The view then composites six layers.
pub fn create_paint_scene(scale: usize) -> Scene {
    const DAB_SIZE: i32 = 48;
    let window = Target::with_color(WINDOW, RGBA8);
    let canvas = Target::with_color(WINDOW, RGBA8);
    let pickup = create_texture([DAB_SIZE; 2], RGBA8);
    let layers = create_material_textures(6, 256);
    let dab_program = Program::for_sprites(
        "vec4(mix(texture(image0, uv), parameters, 0.4).rgb, 0.8 * texture(image1, uv).a)",
    );
    let layer_program = Program::for_sprites("vec4(texture(image0, uv).rgb, parameters.a)");
    let quad = upload_sprites(
        &[Rectangle::UNIT.to_sprite(Rectangle::UNIT, [255; 4])],
        gl::STATIC_DRAW,
    );
    let projection = window.get_pixel_projection();
    window.create_scene(move |frame| {
        canvas.bind_and_clear();
        enable_alpha_blending();
        dab_program.bind();
        bind_texture(1, layers[0]);
        bind_texture(0, pickup);
        for dab in 0..100 * scale {
            let x = 40 + 11 * (dab % 100) as i32;
            let y = 330 + (250.0 * (0.04 * dab as f32 + get_phase(frame)).sin()) as i32;
            // SAFETY: the command takes no pointer.
            unsafe {
                gl::CopyTexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, x - 11, y, DAB_SIZE, DAB_SIZE)
            };
            let area = Rectangle::new(vec2(x as f32, y as f32), Vec2::splat(DAB_SIZE as f32));
            dab_program.matrix.set(projection * area.to_matrix());
            dab_program
                .parameters
                .set(get_float_color(63 - dab / 10 % 64));
            quad.draw();
        }
        window.bind_and_clear();
        layer_program.bind();
        layer_program
            .matrix
            .set(Rectangle::new(Vec2::NEG_ONE, Vec2::splat(2.0)).to_matrix());
        layer_program.parameters.set(Vec4::splat(0.6));
        for &texture in layers[1..].iter().chain([&canvas.texture]) {
            bind_texture(0, texture);
            quad.draw();
        }
    })
}
