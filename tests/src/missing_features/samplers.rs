//! Border colors and non-seamless cube maps, compared with the results of a device that has them.

use super::*;

const NO_CUBE_SEAMS: Settings = &[(MOCK_DEVICE, "VK_EXT_non_seamless_cube_map=0")];
const TEXTURE_SIZE: i32 = 8;
const LEVEL_COUNT: i32 = 4;
const BORDER_COLOR: [f32; 4] = [0.9, 0.3, 0.6, 0.7];

/// One lookup. Its expression may use the sampler `s`, and `p`, which covers more than [0, 1]².
#[derive(Clone, Copy)]
struct Lookup {
    target: u32,
    format: u32,
    sampler_type: &'static str,
    expression: &'static str,
    /// Texture parameters that override linear filtering and clamping.
    parameters: &'static [(u32, u32)],
}

const LOOKUP_2D: Lookup = Lookup {
    target: gl::TEXTURE_2D,
    format: gl::RGBA8,
    sampler_type: "sampler2D",
    expression: "texture(s[0], p)",
    parameters: &[],
};
const LOOKUP_CUBE: Lookup = Lookup {
    target: gl::TEXTURE_CUBE_MAP,
    sampler_type: "samplerCube",
    expression: "texture(s[0], direction)",
    ..LOOKUP_2D
};
const NEAREST: &[(u32, u32)] = &[
    (gl::TEXTURE_MIN_FILTER, gl::NEAREST),
    (gl::TEXTURE_MAG_FILTER, gl::NEAREST),
];
const TRILINEAR: &[(u32, u32)] = &[
    (gl::TEXTURE_MIN_FILTER, gl::LINEAR_MIPMAP_LINEAR),
    (gl::TEXTURE_LOD_BIAS, 1),
];
const NEAREST_LEVEL: &[(u32, u32)] = &[(gl::TEXTURE_MIN_FILTER, gl::NEAREST_MIPMAP_NEAREST)];
const COMPARE: &[(u32, u32)] = &[(gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE)];

impl Lookup {
    const fn with(self, parameters: &'static [(u32, u32)]) -> Self {
        Self { parameters, ..self }
    }

    const fn reading(self, expression: &'static str) -> Self {
        Self { expression, ..self }
    }

    const fn of(self, target: u32, format: u32, sampler_type: &'static str) -> Self {
        Self {
            target,
            format,
            sampler_type,
            ..self
        }
    }

    /// Binds a texture with random texels to `unit`.
    fn bind_texture(&self, unit: u32) {
        let (format, is_integer) = match self.format {
            gl::DEPTH_COMPONENT16 => (gl::DEPTH_COMPONENT, false),
            gl::RGBA8I => (gl::RGBA_INTEGER, true),
            _ => (gl::RGBA, false),
        };
        let level_count = if self.target == gl::TEXTURE_RECTANGLE {
            1
        } else {
            LEVEL_COUNT
        };
        let mut random = Random::new(unit.into());
        // SAFETY: the texels are enough for any level, and a border color has four components.
        unsafe {
            gl::ActiveTexture(gl::TEXTURE0 + unit);
            let texture = generate_name(gl::GenTextures);
            gl::BindTexture(self.target, texture);
            let size = TEXTURE_SIZE;
            match self.target {
                gl::TEXTURE_1D => gl::TextureStorage1D(texture, level_count, self.format, size),
                gl::TEXTURE_3D | gl::TEXTURE_CUBE_MAP_ARRAY => {
                    gl::TextureStorage3D(texture, level_count, self.format, size, size, 12)
                }
                _ => gl::TextureStorage2D(texture, level_count, self.format, size, size),
            }
            for level in 0..level_count {
                let texels = random.create_bytes(4096);
                let texels = texels.as_ptr().cast();
                let side = size >> level;
                let kind = gl::UNSIGNED_BYTE;
                let write_layers = |depth| {
                    gl::TextureSubImage3D(
                        texture, level, 0, 0, 0, side, side, depth, format, kind, texels,
                    )
                };
                match self.target {
                    gl::TEXTURE_1D => {
                        gl::TextureSubImage1D(texture, level, 0, side, format, kind, texels)
                    }
                    gl::TEXTURE_3D => write_layers(12 >> level),
                    gl::TEXTURE_CUBE_MAP => write_layers(6),
                    gl::TEXTURE_CUBE_MAP_ARRAY => write_layers(12),
                    _ => gl::TextureSubImage2D(
                        texture, level, 0, 0, side, side, format, kind, texels,
                    ),
                }
            }
            // Lavapipe clamps every cube map to its edges.
            let is_cube = self.sampler_type.contains("Cube");
            let wrap = if is_cube {
                gl::CLAMP_TO_EDGE
            } else {
                gl::CLAMP_TO_BORDER
            };
            let wraps = [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T, gl::TEXTURE_WRAP_R]
                .map(|name| (name, wrap));
            for (name, value) in [
                &wraps[..],
                &[(gl::TEXTURE_MIN_FILTER, gl::LINEAR)],
                self.parameters,
            ]
            .concat()
            {
                gl::TextureParameteri(texture, name, value as i32);
            }
            if is_integer {
                gl::TextureParameterIiv(
                    texture,
                    gl::TEXTURE_BORDER_COLOR,
                    [100, -20, 3, 77].as_ptr(),
                );
            } else {
                let color = BORDER_COLOR.map(|channel| channel / (unit + 1) as f32);
                gl::TextureParameterfv(texture, gl::TEXTURE_BORDER_COLOR, color.as_ptr());
            }
        }
    }

    fn draw_image(&self) -> Vec<[u8; 4]> {
        let Self {
            sampler_type,
            expression,
            ..
        } = self;
        let fragment = format!(
            "#version 450 compatibility
             layout(binding = 0) uniform {sampler_type} s[2];
             uniform int one = 1;
             void main() {{
                 vec2 p = gl_FragCoord.xy / 32 - 0.5;
                 // Lavapipe uses one level of detail for each 2x2 pixels.
                 float lod = floor(gl_FragCoord.x / 2) / 8 - 1.5;
                 vec2 angles = gl_FragCoord.xy * vec2(0.0991, 0.0487);
                 vec3 direction = vec3(vec2(cos(angles.x), sin(angles.x)) * sin(angles.y), cos(angles.y));
                 gl_FragColor = vec4({expression});
             }}"
        );
        create_program(PLAIN_VERTEX, &fragment);
        (0..2).for_each(|unit| self.bind_texture(unit));
        draw_square();
        expect_error(gl::NO_ERROR);
        read_pixels(0, 0, SIZE, SIZE)
    }
}

/// On the native device, which runs first, stores the images of `lookups`. On a mock device, compares with them.
fn compare_with_native_device(name: &str, lookups: &[Lookup]) {
    let _context = Context::new(Api::Compatibility(4, 5), SIZE, None).unwrap();
    let images: Vec<_> = lookups.iter().map(Lookup::draw_image).collect();
    let path = get_scratch_directory().with_file_name(format!("native-{name}"));
    if std::env::var_os(MOCK_DEVICE).is_none() {
        return std::fs::write(path, images.concat().as_flattened()).unwrap();
    }
    let native = std::fs::read(path).unwrap();
    let mut failures = Vec::new();
    for ((lookup, image), expected) in lookups
        .iter()
        .zip(images)
        .zip(native.chunks((4 * SIZE * SIZE) as usize))
    {
        let differences = image
            .as_flattened()
            .iter()
            .zip(expected)
            .map(|(actual, expected)| actual.abs_diff(*expected));
        // Lavapipe filters with 8 bits, and rounds after each axis and level.
        let mismatch_count = differences.filter(|&difference| difference > 4).count();
        if mismatch_count > 0 {
            let Lookup {
                sampler_type,
                expression,
                parameters,
                ..
            } = lookup;
            failures.push(format!(
                "{sampler_type} {expression} {parameters:x?}: {mismatch_count} channels differ"
            ));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn emulated_linear_filters_match_native_ones() {
    const DEPTH: Lookup = LOOKUP_2D.of(gl::TEXTURE_2D, gl::DEPTH_COMPONENT16, "sampler2D");
    const LOOKUPS: &[Lookup] = &[
        DEPTH,
        DEPTH.with(&[
            (gl::TEXTURE_WRAP_S, gl::CLAMP),
            (gl::TEXTURE_WRAP_T, gl::REPEAT),
        ]),
        DEPTH
            .with(&[(gl::TEXTURE_MAG_FILTER, gl::NEAREST)])
            .reading("textureLod(s[0], p + 0.003, lod)"),
        DEPTH.with(TRILINEAR).reading("textureLod(s[0], p, lod)"),
        DEPTH.reading("textureProjOffset(s[one], vec3(p * 2, 2), ivec2(2, -1))"),
        DEPTH
            .of(gl::TEXTURE_1D, gl::DEPTH_COMPONENT16, "sampler1D")
            .reading("texture(s[0], p.x)"),
        DEPTH
            .of(
                gl::TEXTURE_RECTANGLE,
                gl::DEPTH_COMPONENT16,
                "sampler2DRect",
            )
            .reading("texture(s[0], p * 8)"),
        LOOKUP_2D
            .of(gl::TEXTURE_3D, gl::RG16, "sampler3D")
            .reading("texture(s[0], vec3(p, p.x + p.y))"),
        LOOKUP_CUBE.of(gl::TEXTURE_CUBE_MAP, gl::DEPTH_COMPONENT16, "samplerCube"),
    ];
    const UNFILTERED: Settings = &[(
        MOCK_DEVICE,
        "VK_FORMAT_@(D16_UNORM|R16G16_UNORM)-=SAMPLED_IMAGE_FILTER_LINEAR,VK_EXT_non_seamless_cube_map=0",
    )];
    run_in_subprocess(&[NATIVE, UNFILTERED], || {
        compare_with_native_device("filters", LOOKUPS)
    });
}

#[test]
fn emulated_border_colors_match_native_ones() {
    const LOOKUPS: &[Lookup] = &[
        LOOKUP_2D,
        LOOKUP_2D.with(NEAREST),
        LOOKUP_2D.with(&[
            (gl::TEXTURE_WRAP_S, gl::CLAMP),
            (gl::TEXTURE_WRAP_T, gl::REPEAT),
        ]),
        LOOKUP_2D.with(&[
            (gl::TEXTURE_SWIZZLE_R, gl::ALPHA),
            (gl::TEXTURE_SWIZZLE_G, gl::ONE),
        ]),
        LOOKUP_2D.with(&[(gl::TEXTURE_REDUCTION_MODE_ARB, gl::MIN)]),
        LOOKUP_2D
            .with(TRILINEAR)
            .reading("textureLod(s[0], p, lod)"),
        LOOKUP_2D
            .with(TRILINEAR)
            .reading("texture(s[0], p * 2 - 0.5, 1)"),
        LOOKUP_2D
            .with(NEAREST_LEVEL)
            .reading("textureGrad(s[0], p, vec2(0.5, 0), vec2(0, 0.1))"),
        LOOKUP_2D.reading("textureProjOffset(s[0], vec3(p * 2, 2), ivec2(2, -1))"),
        LOOKUP_2D.reading("texture(s[one], p)"),
        LOOKUP_2D.reading("textureGather(s[0], p, 2)"),
        LOOKUP_2D.reading(
            "textureGatherOffsets(s[0], p, ivec2[](ivec2(0), ivec2(1, 2), ivec2(-2, 0), ivec2(3)))",
        ),
        LOOKUP_2D.of(gl::TEXTURE_2D, gl::LUMINANCE8_ALPHA8, "sampler2D"),
        LOOKUP_2D
            .of(gl::TEXTURE_2D, gl::RGBA8I, "isampler2D")
            .with(NEAREST)
            .reading("(texture(s[0], p) + 128) / 255.0"),
        LOOKUP_2D
            .of(gl::TEXTURE_2D, gl::DEPTH_COMPONENT16, "sampler2DShadow")
            .with(COMPARE)
            .reading("texture(s[0], vec3(p, p.y))"),
        LOOKUP_2D
            .of(gl::TEXTURE_2D, gl::DEPTH_COMPONENT16, "sampler2DShadow")
            .with(COMPARE)
            .reading("textureGather(s[0], p, p.y)"),
        LOOKUP_2D
            .of(gl::TEXTURE_1D, gl::RGBA8, "sampler1D")
            .reading("texture(s[0], p.x)"),
        LOOKUP_2D
            .of(gl::TEXTURE_3D, gl::RGBA8, "sampler3D")
            .reading("texture(s[0], vec3(p, p.x + p.y))"),
        LOOKUP_2D
            .of(gl::TEXTURE_RECTANGLE, gl::RGBA8, "sampler2DRect")
            .reading("texture(s[0], p * 8)"),
    ];
    run_in_subprocess(
        &[NATIVE, &[(MOCK_DEVICE, "VK_EXT_custom_border_color=0")]],
        || compare_with_native_device("borders", LOOKUPS),
    );
}

#[test]
fn emulated_non_seamless_cube_maps_match_native_ones() {
    const CUBE_ARRAY: Lookup =
        LOOKUP_CUBE.of(gl::TEXTURE_CUBE_MAP_ARRAY, gl::RGBA8, "samplerCubeArray");
    const LOOKUPS: &[Lookup] = &[
        LOOKUP_CUBE,
        LOOKUP_CUBE
            .with(TRILINEAR)
            .reading("textureLod(s[one], direction, lod)"),
        LOOKUP_CUBE
            .with(NEAREST_LEVEL)
            .reading("texture(s[0], vec3(p * 1.3 - 0.6, -1.5), 4.3)"),
        LOOKUP_CUBE.reading("textureGather(s[0], direction, 1)"),
        LOOKUP_CUBE
            .with(TRILINEAR)
            .reading("textureSize(s[0], 1) / 8.0, textureQueryLevels(s[0]) / 8.0, 0"),
        LOOKUP_CUBE
            .with(NEAREST_LEVEL)
            .reading("textureQueryLod(s[0], vec3(p * 1.3 - 0.6, 1.5)).y / -16"),
        LOOKUP_CUBE
            .of(
                gl::TEXTURE_CUBE_MAP,
                gl::DEPTH_COMPONENT16,
                "samplerCubeShadow",
            )
            .with(COMPARE)
            .reading("texture(s[0], vec4(direction, 0.5))"),
        CUBE_ARRAY.reading("texture(s[0], vec4(direction, p.x * 3 - 1))"),
        CUBE_ARRAY.reading("textureSize(s[0], 0) / 8.0, 1"),
    ];
    run_in_subprocess(&[NATIVE, NO_CUBE_SEAMS], || {
        compare_with_native_device("cube-maps", LOOKUPS)
    });
}

#[test]
fn wrap_modes_apply_to_each_face_of_non_seamless_cube_map() {
    const NO_BORDER_COLORS: Settings = &[(
        MOCK_DEVICE,
        "VK_EXT_non_seamless_cube_map=0,VK_EXT_custom_border_color=0",
    )];
    run_in_subprocess(&[NO_CUBE_SEAMS, NO_BORDER_COLORS], || {
        const TARGET: u32 = gl::TEXTURE_CUBE_MAP;
        let _context = Context::new(Api::Core(4, 5), SIZE, None).unwrap();
        // The lookup is on the right edge of the face +Z. The second element has an incomplete texture.
        let fragment = "#version 450
            layout(binding = 0) uniform samplerCube s[2];
            out vec4 color;
            void main() { color = texture(s[0], vec3(0.9999, 0, 1)) * texture(s[1], vec3(1)).a; }";
        create_program(PLAIN_VERTEX, fragment);
        // SAFETY: each face has four texels, and a border color has four components.
        unsafe {
            gl::BindTexture(TARGET, generate_name(gl::GenTextures));
            for face in gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z {
                let texels = if face == gl::TEXTURE_CUBE_MAP_POSITIVE_Z {
                    [RED, GREEN, RED, GREEN]
                } else {
                    [WHITE; 4]
                };
                gl::TexImage2D(
                    face,
                    0,
                    gl::RGBA8 as i32,
                    2,
                    2,
                    0,
                    gl::RGBA,
                    gl::UNSIGNED_BYTE,
                    texels.as_ptr().cast(),
                );
            }
            gl::TexParameteri(TARGET, gl::TEXTURE_MIN_FILTER, gl::LINEAR as i32);
            gl::TexParameterfv(
                TARGET,
                gl::TEXTURE_BORDER_COLOR,
                [0.0, 0.0, 1.0, 1.0].as_ptr(),
            );
            for (wrap, expected) in [
                (gl::CLAMP_TO_EDGE, GREEN),
                (gl::REPEAT, [127, 128, 0, 255]),
                (gl::CLAMP_TO_BORDER, [0, 128, 127, 255]),
            ] {
                gl::TexParameteri(TARGET, gl::TEXTURE_WRAP_S, wrap as i32);
                draw_square();
                expect_color(expected);
            }
            gl::Enable(gl::TEXTURE_CUBE_MAP_SEAMLESS);
        }
        draw_square();
        expect_color([127, 255, 127, 255]);
    });
}
