//! `ARB_sparse_texture2` and `ARB_sparse_texture_clamp`.
//!
//! Lavapipe has residency queries, but neither multisampled sparse images nor a guarantee for uncommitted texels. So
//! an option adds the extensions. It has `shaderResourceMinLod` from Mesa 26 on.

use super::{clear_to_color, create_texture_storage};
use crate::harness::*;

const WITH_EXTENSIONS: Settings = &[(
    "VITRIOL_EXTENSIONS",
    "+GL_ARB_sparse_texture2 +GL_ARB_sparse_texture_clamp",
)];
/// The standard page size of RGBA8.
const PAGE: i32 = 128;
const HEADER: &str = "#version 450
    #extension GL_ARB_sparse_texture2 : require
    #extension GL_ARB_sparse_texture_clamp : require
    layout(binding = 0) uniform sampler2D image;
    layout(binding = 0, rgba8) uniform image2D storage;
    out vec4 color;";

fn commit_texels(level: i32, [width, height]: [i32; 2]) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::TexPageCommitmentARB(gl::TEXTURE_2D, level, 0, 0, 0, width, height, 1, gl::TRUE) };
}

/// With two different filters, the residency codes on lavapipe 25.0 are wrong, for an unknown reason.
fn select_nearest_filters() {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::TexParameteri(
            gl::TEXTURE_2D,
            gl::TEXTURE_MIN_FILTER,
            gl::NEAREST_MIPMAP_NEAREST as i32,
        );
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
    }
}

fn fill_texels(level: i32, [width, height]: [i32; 2], color: [u8; 4]) {
    let texels = vec![color; (width * height) as usize];
    // SAFETY: `texels` holds the whole rectangle.
    unsafe {
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            level,
            0,
            0,
            width,
            height,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            texels.as_ptr().cast(),
        );
    }
}

#[test]
fn lookups_report_residency_of_pages() {
    run_in_subprocess(&[WITH_EXTENSIONS], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        // The size is not a multiple of the page size.
        let texture =
            create_texture_storage(gl::TEXTURE_2D, gl::RGBA8, 1, [2 * PAGE, PAGE + 8, 1], true);
        select_nearest_filters();
        commit_texels(0, [PAGE, PAGE + 8]);
        fill_texels(0, [PAGE, PAGE + 8], GREEN);
        // SAFETY: the command takes no pointer.
        unsafe { gl::BindImageTexture(0, texture, 0, gl::FALSE, 0, gl::READ_ONLY, gl::RGBA8) };
        let lookups = [
            "sparseTextureARB(image, point, texel)",
            "sparseTextureOffsetARB(image, point, ivec2(1), texel, 0.5)",
            "sparseTextureLodARB(image, point, 0, texel)",
            "sparseTextureGradOffsetARB(image, point, vec2(0), vec2(0), ivec2(-1), texel)",
            "sparseTexelFetchARB(image, ivec2(point * 256), 0, texel)",
            "sparseTextureGatherARB(image, point, texel, 1)",
            "sparseImageLoadARB(storage, ivec2(point * 256), texel)",
        ];
        let results = lookups.map(|lookup| {
            let source = format!(
                "{HEADER}
                void main() {{
                    vec2 point = vec2(gl_FragCoord.x < 32 ? 0.25 : 0.75, 0.25);
                    vec4 texel;
                    int code = {lookup};
                    color = vec4(!sparseTexelsResidentARB(code), texel.g, 0, 1);
                }}"
            );
            link_fragment(source.as_bytes()).expect(lookup);
            clear_to_color([0.0; 4]);
            draw_square();
            (lookup, read_pixels(31, 0, 2, 1))
        });
        assert_eq!(results, lookups.map(|lookup| (lookup, vec![GREEN, RED])));
    });
}

#[test]
fn clamp_raises_level_of_detail_after_bias() {
    let has_min_lod = || {
        let report =
            run_checked(create_vitriol_command(&["info"]).env_remove("VITRIOL_EXTENSIONS"));
        !report.contains("shaderResourceMinLod")
    };
    run_in_subprocess(&[WITH_EXTENSIONS], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        create_texture_storage(gl::TEXTURE_2D, gl::RGBA8, 2, [2 * PAGE, 2 * PAGE, 1], true);
        select_nearest_filters();
        commit_texels(1, [PAGE; 2]);
        fill_texels(1, [PAGE; 2], GREEN);
        let can_draw = has_min_lod();
        let statements = [
            "color = textureClampARB(image, point, 1.0, -4.0);",
            "color = textureGradOffsetClampARB(image, point, vec2(0), vec2(0), ivec2(1), 1.0);",
            "int code = sparseTextureClampARB(image, point, 1.0, color); color.r = float(!sparseTexelsResidentARB(code));",
        ];
        for statement in statements {
            let source = format!(
                "{HEADER} void main() {{ vec2 point = gl_FragCoord.xy / 1024 + 0.25; {statement} }}"
            );
            compile_shader(gl::FRAGMENT_SHADER, &source).expect(statement);
            if can_draw {
                link_fragment(source.as_bytes()).unwrap();
                clear_to_color([0.0; 4]);
                draw_square();
                expect_color(GREEN);
            }
        }
    });
}

#[test]
fn only_specified_overloads_exist() {
    run_in_subprocess(&[WITH_EXTENSIONS], || {
        let _context = Context::new(Api::Core(4, 6), SIZE, None).unwrap();
        let cases = [
            (
                true,
                "samplerCubeArrayShadow",
                "sparseTextureClampARB(s, vec4(0), 0.5, 1.0, depth)",
            ),
            (
                true,
                "sampler2DRectShadow",
                "sparseTextureGatherOffsetsARB(s, vec2(0), 0.5, offsets, color)",
            ),
            (
                true,
                "sampler2DMSArray",
                "sparseTexelFetchARB(s, ivec3(0), 1, color)",
            ),
            (
                true,
                "sampler1DArrayShadow",
                "textureOffsetClampARB(s, vec3(0), 1, 1.0, 0.5)",
            ),
            (false, "sampler1D", "sparseTextureARB(s, 0.0, color)"),
            (false, "samplerBuffer", "sparseTexelFetchARB(s, 0, color)"),
            (false, "sampler2DRect", "textureClampARB(s, vec2(0), 1.0)"),
            (
                false,
                "sampler2D",
                "sparseTextureProjARB(s, vec3(1), color)",
            ),
            (
                false,
                "sampler2D",
                "textureLodClampARB(s, vec2(0), 0.0, 1.0)",
            ),
            (false, "sampler2D", "sparseTextureARB(s, vec2(0), vec4(0))"),
        ];
        for (is_valid, sampler, call) in cases {
            let source = format!(
                "{HEADER} uniform {sampler} s;
                const ivec2 offsets[4] = ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3));
                void main() {{ float depth; {call}; }}"
            );
            let result = compile_shader(gl::FRAGMENT_SHADER, &source);
            assert_eq!(result.is_ok(), is_valid, "{call}: {result:?}");
        }
    });
}
