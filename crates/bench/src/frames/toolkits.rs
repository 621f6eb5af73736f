//! User interface toolkits and terminals.

use super::support::*;

/// Queries the state that a library saves before it draws in another program's context.
fn query_host_state() {
    let names = [
        gl::ACTIVE_TEXTURE,
        gl::CURRENT_PROGRAM,
        gl::TEXTURE_BINDING_2D,
        gl::SAMPLER_BINDING,
        gl::ARRAY_BUFFER_BINDING,
        gl::VERTEX_ARRAY_BINDING,
        gl::VIEWPORT,
        gl::SCISSOR_BOX,
        gl::BLEND_SRC_RGB,
        gl::BLEND_DST_RGB,
        gl::BLEND_SRC_ALPHA,
        gl::BLEND_DST_ALPHA,
        gl::BLEND_EQUATION_RGB,
        gl::BLEND_EQUATION_ALPHA,
    ];
    // SAFETY: no state variable in `names` has more than four values.
    unsafe {
        for name in names {
            gl::GetIntegerv(name, [0; 4].as_mut_ptr());
        }
        for capability in [
            gl::BLEND,
            gl::CULL_FACE,
            gl::DEPTH_TEST,
            gl::STENCIL_TEST,
            gl::SCISSOR_TEST,
        ] {
            gl::IsEnabled(capability);
        }
    }
}

/// Each window uploads its vertices and indices, and draws eight scissored panels. The vertex
/// array exists only during the frame.
pub fn create_immediate_gui_scene(scale: usize) -> Scene {
    const PANEL_COUNT: usize = 8;
    const PANEL_SPRITES: usize = 1 + 2 * 36;
    let target = Target::new(WINDOW);
    let program = Program::for_sprites(GLYPH_COLOR);
    let atlas = create_glyph_atlas();
    let get_panel = |window: usize, panel: usize| {
        let origin = Rectangle::from_cell(window % 12, 4, vec2(320.0, 240.0)).origin;
        Rectangle::new(origin + vec2(4.0, 29.0 * panel as f32), vec2(280.0, 27.0))
    };
    let windows = precompute_frames(|frame| {
        Vec::from_iter((0..12 * scale).map(|window| {
            let mut sprites = Vec::new();
            for panel in (0..PANEL_COUNT).map(|panel| get_panel(window, panel)) {
                sprites.push(panel.to_sprite(get_glyph_rectangle(0), [30, 40, 70, 240]));
                for line in [1.0, 14.0] {
                    sprites.extend(generate_text(
                        panel.origin + vec2(2.0, line),
                        36,
                        sprites.len() + window + frame,
                    ));
                }
            }
            sprites
        }))
    });
    let indices = generate_quad_indices(PANEL_COUNT * PANEL_SPRITES);
    let [vertex_buffer, index_buffer] = [0; 2].map(|_| generate_name(gl::GenBuffers));
    // SAFETY: each draw uses a part of the indices that were uploaded for its window.
    target.create_scene(move |frame| unsafe {
        target.bind_and_clear();
        query_host_state();
        let array = create_empty_vertex_array();
        enable_all(&[gl::BLEND, gl::SCISSOR_TEST]);
        gl::BlendFuncSeparate(
            gl::SRC_ALPHA,
            gl::ONE_MINUS_SRC_ALPHA,
            gl::ONE,
            gl::ONE_MINUS_SRC_ALPHA,
        );
        program.bind();
        program.matrix.set(target.get_pixel_projection());
        gl::BindBuffer(gl::ARRAY_BUFFER, vertex_buffer);
        gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, index_buffer);
        SpriteVertex::set_attribute_pointers(0);
        for (window, sprites) in windows[frame].iter().enumerate() {
            set_buffer_data(gl::ARRAY_BUFFER, sprites, gl::STREAM_DRAW);
            set_buffer_data(gl::ELEMENT_ARRAY_BUFFER, &indices, gl::STREAM_DRAW);
            for panel in 0..PANEL_COUNT {
                get_panel(window, panel).set_scissor();
                gl::BindTexture(gl::TEXTURE_2D, atlas);
                draw_triangles(6 * PANEL_SPRITES * panel, 6 * PANEL_SPRITES);
            }
        }
        gl::DeleteVertexArrays(1, &array);
        gl::UseProgram(0);
        disable_all(&[gl::BLEND, gl::SCISSOR_TEST]);
    })
}

/// All cells are uploaded in each frame, and drawn once for backgrounds and once for glyphs.
pub fn create_terminal_scene(scale: usize) -> Scene {
    const COLUMN_COUNT: usize = 160;
    const CELL_COUNT: usize = COLUMN_COUNT * 60;
    let target = Target::with_color(WINDOW, RGBA8);
    let program = Program::new(
        INSTANCE_VERTEX_SHADER,
        "layout(location = 0, index = 1) out vec4 coverage; in vec2 uv; in vec4 tint;
        uniform sampler2D image0; uniform bool is_text;
        void main() {
            result = is_text ? tint : 0.2 * tint.bgra;
            coverage = is_text ? texture(image0, uv).rrrr : vec4(1.0);
        }",
    );
    let is_text = program.find_uniform("is_text");
    program.matrix.set(target.get_pixel_projection());
    create_glyph_atlas();
    let cells = precompute_frames(|frame| {
        Vec::from_iter((0..CELL_COUNT * scale).map(|cell| {
            let character = cell + frame * COLUMN_COUNT;
            QuadInstance {
                destination: Rectangle::from_cell(cell % CELL_COUNT, COLUMN_COUNT, vec2(8.0, 12.0)),
                source: get_glyph_rectangle(hash_index(character, 0)),
                color: get_color(character / 23),
            }
        }))
    });
    create_empty_vertex_array();
    create_bound_buffer(gl::ARRAY_BUFFER, &cells[0], gl::STREAM_DRAW);
    QuadInstance::set_attribute_pointers(0);
    // SAFETY: the buffer holds all instances.
    target.create_scene(move |frame| unsafe {
        target.bind_and_clear();
        (0..8).for_each(|glyph| upload_glyph((8 * frame + glyph) % 256));
        update_buffer(gl::ARRAY_BUFFER, 0, &cells[frame]);
        gl::Enable(gl::BLEND);
        gl::BlendFunc(gl::SRC1_COLOR, gl::ONE_MINUS_SRC1_COLOR);
        for pass in 0..2 {
            is_text.set(pass);
            gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, cells[frame].len() as i32);
        }
    })
}

/// Batches are retained in buffers, and a tenth of them change in each frame. Opaque batches are
/// drawn first, with depth writes. Some blended batches have a scissor or stencil clip, or are drawn
/// through a layer.
pub fn create_scene_graph_scene(scale: usize) -> Scene {
    struct Batch {
        area: Rectangle,
        sprites: Vec<Sprite>,
        mesh: GpuMesh,
        uniform_buffer: u32,
    }
    let target = Target::new(WINDOW);
    let layer = Target::with_color([128, 48], RGBA8);
    let vertex = SPRITE_VERTEX_SHADER.replace(
        "uniform mat4 matrix;",
        "layout(std140) uniform Batch { mat4 matrix; };",
    );
    let programs = ["tint", "texture(image0, uv)", GLYPH_COLOR]
        .map(|color| Program::for_quads(&vertex, color));
    let atlas = create_glyph_atlas();
    let icons = create_material_textures(20, 32);
    let clip_program = Program::for_sprites("vec4(1.0)");
    let layer_program = Program::for_sprites("0.8 * texture(image0, uv)");
    let quad = upload_sprites(
        &[Rectangle::UNIT.to_sprite(Rectangle::UNIT, [255; 4])],
        gl::STATIC_DRAW,
    );
    // Each list item has a background, an icon and a label.
    let batches = Vec::from_iter((0..300 * scale).map(|index| {
        let area = Rectangle::from_cell(index / 3 % 100, 10, vec2(128.0, 72.0));
        let sprites = match index % 3 {
            0 => vec![
                Rectangle::new(Vec2::ZERO, area.size - 4.0)
                    .to_sprite(Rectangle::UNIT, [40, 50, index as u8, 255]),
            ],
            1 => vec![
                Rectangle::new(vec2(4.0, 24.0), Vec2::splat(32.0))
                    .to_sprite(Rectangle::UNIT, [255; 4]),
            ],
            _ => Vec::from_iter(generate_text(vec2(4.0, 6.0), 18, index)),
        };
        let uniform_buffer =
            create_empty_buffer(gl::UNIFORM_BUFFER, size_of::<Mat4>(), gl::DYNAMIC_DRAW);
        Batch {
            area,
            mesh: upload_sprites(&sprites, gl::DYNAMIC_DRAW),
            sprites,
            uniform_buffer,
        }
    }));
    create_empty_vertex_array();
    // SAFETY: each draw uses the vertices and indices of one mesh.
    target.create_scene(move |frame| unsafe {
        let draw_mesh = |mesh: GpuMesh| {
            gl::BindBuffer(gl::ARRAY_BUFFER, mesh.vertex_buffer);
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, mesh.index_buffer);
            SpriteVertex::set_attribute_pointers(0);
            draw_triangles(0, mesh.index_count);
        };
        let projection = target.get_pixel_projection();
        let draw_batch = |index: usize, matrix: Mat4| {
            let batch = &batches[index];
            programs[index % 3].bind();
            gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, batch.uniform_buffer);
            update_buffer(gl::UNIFORM_BUFFER, 0, &[matrix]);
            if !index.is_multiple_of(3) {
                bind_texture(
                    0,
                    if index % 3 == 1 {
                        icons[index % icons.len()]
                    } else {
                        atlas
                    },
                );
            }
            draw_mesh(batch.mesh);
        };
        let get_matrix = |index: usize| {
            projection
                * Mat4::from_translation(
                    (batches[index].area.origin + (frame % 4) as f32).extend(0.0),
                )
        };
        for batch in batches.iter().skip(frame % 10).step_by(10) {
            gl::BindBuffer(gl::ARRAY_BUFFER, batch.mesh.vertex_buffer);
            update_buffer(gl::ARRAY_BUFFER, 0, &batch.sprites);
        }
        gl::DepthMask(gl::TRUE);
        target.bind_and_clear();
        gl::Enable(gl::DEPTH_TEST);
        gl::DepthFunc(gl::LEQUAL);
        gl::Disable(gl::BLEND);
        (0..batches.len())
            .step_by(3)
            .for_each(|index| draw_batch(index, get_matrix(index)));
        gl::DepthMask(gl::FALSE);
        enable_alpha_blending();
        for index in (0..batches.len()).filter(|index| index % 3 != 0) {
            let area = batches[index].area;
            if index % 75 == 2 {
                layer.bind_and_clear();
                draw_batch(index, layer.get_pixel_projection());
                target.bind();
                layer_program.bind();
                layer_program.matrix.set(projection * area.to_matrix());
                bind_texture(0, layer.texture);
                draw_mesh(quad);
                continue;
            }
            if index % 30 == 5 {
                gl::Enable(gl::STENCIL_TEST);
                gl::Clear(gl::STENCIL_BUFFER_BIT);
                gl::StencilFunc(gl::ALWAYS, 1, 0xff);
                gl::StencilOp(gl::KEEP, gl::KEEP, gl::REPLACE);
                set_color_writes(false);
                clip_program.bind();
                clip_program.matrix.set(projection * area.to_matrix());
                draw_mesh(quad);
                set_color_writes(true);
                gl::StencilFunc(gl::EQUAL, 1, 0xff);
                gl::StencilOp(gl::KEEP, gl::KEEP, gl::KEEP);
            } else if index % 3 == 2 {
                gl::Enable(gl::SCISSOR_TEST);
                area.set_scissor();
            }
            draw_batch(index, get_matrix(index));
            disable_all(&[gl::SCISSOR_TEST, gl::STENCIL_TEST]);
        }
    })
}

/// Render nodes are drawn in tree order, so the program changes at almost every draw, and each has
/// uniforms for its rounded clip. A translucent group is drawn to a texture that exists for one
/// frame.
pub fn create_widgets_scene(scale: usize) -> Scene {
    const NODE_SPRITES: usize = 8;
    let target = Target::with_color(WINDOW, RGBA8);
    let programs = ["tint", "tint * step(0.8, abs(2.0 * uv.y - 1.0))", GLYPH_COLOR, "texture(image0, uv)"].map(|color| {
        let fragment = format!(
            "in vec2 uv; in vec4 tint; uniform sampler2D image0; uniform vec4 clip[3]; uniform float alpha;
            void main() {{
                vec2 excess = max(abs(gl_FragCoord.xy - clip[0].xy) - clip[0].zw + clip[1].xy, 0.0);
                result = {color};
                result.a *= alpha * clamp(clip[2].x - length(excess), 0.0, 1.0);
            }}"
        );
        let program = Program::new(SPRITE_VERTEX_SHADER, &fragment);
        (program, ["clip", "alpha"].map(|name| program.find_uniform(name)))
    });
    let atlas = create_glyph_atlas();
    let icons = create_material_textures(12, 32);
    let group_program = Program::for_fullscreen("result = 0.7 * texture(image0, uv);");
    let widget_count = 200 * scale;
    let get_area = |widget: usize| Rectangle::from_cell(widget % 200, 10, vec2(128.0, 36.0));
    let vertices = precompute_frames(|frame| {
        let sprites = (0..widget_count).flat_map(|widget| {
            let area = get_area(widget);
            let icon = Rectangle::new(area.origin + 4.0, Vec2::splat(28.0));
            let shapes = [
                (area, [50, 55, 70, 255]),
                (area, get_color(widget)),
                (icon, [255; 4]),
            ];
            let shapes = shapes.map(|(shape, color)| shape.to_sprite(Rectangle::UNIT, color));
            shapes.into_iter().chain(generate_text(
                area.origin + vec2(40.0, 12.0),
                NODE_SPRITES,
                widget + frame,
            ))
        });
        Vec::from_iter(sprites.flat_map(|sprite| [0, 1, 2, 0, 2, 3].map(|corner| sprite[corner])))
    });
    // SAFETY: each draw uses the vertices of one widget.
    target.create_scene(move |frame| unsafe {
        let array = create_empty_vertex_array();
        let buffer = create_bound_buffer(gl::ARRAY_BUFFER, &vertices[frame], gl::STATIC_DRAW);
        SpriteVertex::set_attribute_pointers(0);
        let draw_widget = |widget: usize, matrix: Mat4, center: Vec2| {
            let nodes = [(0, 0, 1), (1, 1, 1), (3, 2, 1), (2, 3, NODE_SPRITES)];
            for (kind, first_sprite, sprite_count) in nodes {
                let (program, [clip, alpha]) = programs[kind];
                program.bind();
                program.matrix.set(matrix);
                clip.set(
                    &[
                        vec4(center.x, center.y, 62.0, 16.0),
                        Vec4::splat(6.0),
                        Vec4::splat(6.5),
                    ][..],
                );
                alpha.set(1.0);
                if kind >= 2 {
                    bind_texture(
                        0,
                        if kind == 2 {
                            atlas
                        } else {
                            icons[widget % icons.len()]
                        },
                    );
                }
                let first = 6 * (widget * (3 + NODE_SPRITES) + first_sprite);
                gl::DrawArrays(gl::TRIANGLES, first as i32, 6 * sprite_count as i32);
            }
        };
        target.bind_and_clear();
        enable_alpha_blending();
        for widget in 0..widget_count {
            let area = get_area(widget);
            if widget % 33 != 7 {
                draw_widget(
                    widget,
                    target.get_pixel_projection(),
                    area.origin + area.size / 2.0,
                );
                continue;
            }
            let group = Target::with_color([128, 36], RGBA8);
            group.bind_and_clear();
            let matrix =
                group.get_pixel_projection() * Mat4::from_translation(-area.origin.extend(0.0));
            draw_widget(widget, matrix, area.size / 2.0);
            target.bind();
            area.set_viewport();
            group_program.bind();
            bind_texture(0, group.texture);
            draw_fullscreen_triangle();
            target.bind();
            gl::DeleteFramebuffers(1, &group.framebuffer);
            gl::DeleteTextures(1, &group.texture);
        }
        gl::DeleteVertexArrays(1, &array);
        gl::DeleteBuffers(1, &buffer);
    })
}
