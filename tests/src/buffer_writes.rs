//! Small writes to large buffers between draws: each draw sees the writes before it, and the render pass stays open.

use std::ptr::without_provenance;

use crate::harness::*;

const BUFFER_BYTES: usize = 1 << 20;
const WORD_COUNT: usize = BUFFER_BYTES / 4;
/// The distance in words between two bindable ranges of the uniform buffer.
const BLOCK_WORDS: usize = 64;

/// The varying is not the word itself: on i386, lavapipe changes one whose bits are a signaling NaN when it draws a point.
const VERTEX: &str = "#version 420
    layout(location = 0) in uint word;
    layout(binding = 0, std140) uniform Block { uvec4 block_words; };
    uniform int pixel;
    flat out vec4 value;
    void main() {
        value = unpackUnorm4x8(word ^ block_words.y);
        gl_Position = vec4((vec2(pixel % 64, pixel / 64) + 0.5) / 32.0 - 1.0, 0, 1);
    }";
const FRAGMENT: &str = "#version 420
    flat in vec4 value; out vec4 color; void main() { color = value; }";

#[derive(Clone, Copy)]
enum Kind {
    Vertices,
    Indices,
    Uniforms,
}

const TARGETS: [u32; 3] = [
    gl::ARRAY_BUFFER,
    gl::ELEMENT_ARRAY_BUFFER,
    gl::UNIFORM_BUFFER,
];

/// Draws one pixel at a time, whose color combines a word of the vertex buffer and one of the uniform buffer.
struct PixelDraws {
    buffers: [u32; 3],
    /// The contents that the buffers must have.
    words: [Vec<u32>; 3],
    block_start: usize,
    pixel_location: i32,
    expected: Vec<[u8; 4]>,
}

impl PixelDraws {
    /// Without `is_initialized`, the buffers are created with no data.
    fn new(usage: u32, is_initialized: bool) -> Self {
        let program = create_program(VERTEX, FRAGMENT);
        let words = [(); 3].map(|()| vec![0; WORD_COUNT]);
        let data = if is_initialized {
            words[0].as_ptr()
        } else {
            std::ptr::null()
        };
        // SAFETY: `data` is null or has the size of a buffer, and the attribute's pointer is an offset.
        let buffers = unsafe {
            gl::UseProgram(program);
            gl::BindVertexArray(generate_name(gl::GenVertexArrays));
            let buffers = TARGETS.map(|target| {
                let buffer = generate_name(gl::GenBuffers);
                gl::BindBuffer(target, buffer);
                gl::BufferData(target, BUFFER_BYTES as isize, data.cast(), usage);
                buffer
            });
            gl::VertexAttribIPointer(0, 1, gl::UNSIGNED_INT, 0, without_provenance(0));
            gl::EnableVertexAttribArray(0);
            buffers
        };
        let mut draws = Self {
            buffers,
            words,
            block_start: 0,
            pixel_location: get_uniform_location(program, "pixel"),
            expected: Vec::new(),
        };
        draws.bind_block(0);
        draws
    }

    fn bind_block(&mut self, index: usize) {
        self.block_start = index * BLOCK_WORDS;
        let buffer = self.buffers[Kind::Uniforms as usize];
        // SAFETY: the command takes no pointer.
        unsafe {
            gl::BindBufferRange(
                gl::UNIFORM_BUFFER,
                0,
                buffer,
                self.block_start as isize * 4,
                16,
            )
        };
    }

    fn write(&mut self, kind: Kind, start: usize, words: &[u32]) {
        self.words[kind as usize][start..][..words.len()].copy_from_slice(words);
        let size = size_of_val(words) as isize;
        // SAFETY: the data is passed with its size.
        unsafe {
            gl::BufferSubData(
                TARGETS[kind as usize],
                start as isize * 4,
                size,
                words.as_ptr().cast(),
            )
        };
    }

    /// Selects the next pixel, which must get the color of `vertex`.
    fn begin_draw(&mut self, vertex: usize) {
        let [vertices, _, uniforms] = &self.words;
        // SAFETY: the command takes no pointer.
        unsafe { gl::Uniform1i(self.pixel_location, self.expected.len() as i32) };
        self.expected
            .push((vertices[vertex] ^ uniforms[self.block_start + 1]).to_le_bytes());
    }

    fn draw_vertex(&mut self, vertex: usize) {
        self.begin_draw(vertex);
        // SAFETY: the vertex is in a buffer.
        unsafe { gl::DrawArrays(gl::POINTS, vertex as i32, 1) };
    }

    fn draw_index(&mut self, position: usize) {
        self.begin_draw(self.words[Kind::Indices as usize][position] as usize);
        // SAFETY: the pointer is an offset into the index buffer.
        unsafe {
            gl::DrawElements(
                gl::POINTS,
                1,
                gl::UNSIGNED_INT,
                without_provenance(position * 4),
            )
        };
    }

    fn draw_instance(&mut self, instance: usize) {
        self.begin_draw(instance);
        // SAFETY: the instance is in a buffer.
        unsafe {
            gl::VertexAttribDivisor(0, 1);
            gl::DrawArraysInstancedBaseInstance(gl::POINTS, 0, 1, 1, instance as u32);
            gl::VertexAttribDivisor(0, 0);
        }
    }

    #[track_caller]
    fn expect_pixels_and_buffers(&self) {
        let pixels = read_pixels(0, 0, SIZE, SIZE);
        for (index, expected) in self.expected.iter().enumerate() {
            assert_eq!(pixels[index], *expected, "draw {index}");
        }
        for (target, expected) in TARGETS.into_iter().zip(&self.words) {
            let mut words = vec![0u32; WORD_COUNT];
            // SAFETY: `words` has the size of the buffer.
            unsafe {
                gl::GetBufferSubData(target, 0, BUFFER_BYTES as isize, words.as_mut_ptr().cast())
            };
            assert!(words == *expected, "buffer {target:#x} differs");
        }
        expect_error(gl::NO_ERROR);
    }
}

fn create_word(step: usize) -> u32 {
    (step as u32 + 1).wrapping_mul(0x9e37_79b9)
}

#[test]
fn thousand_small_writes_between_draws_end_no_render_pass() {
    type Step = fn(&mut PixelDraws, usize);
    let patterns: [(&str, bool, Step); 7] = [
        ("the same vertices", true, |draws, step| {
            draws.write(Kind::Vertices, 0, &[create_word(step); 8]);
            draws.draw_vertex(step % 8);
        }),
        ("consecutive vertices", true, |draws, step| {
            draws.write(Kind::Vertices, step * 8, &[create_word(step); 8]);
            draws.draw_vertex(step * 8);
        }),
        ("scattered vertices", true, |draws, step| {
            let vertex = create_word(step) as usize % WORD_COUNT;
            draws.write(Kind::Vertices, vertex, &[create_word(step)]);
            draws.draw_vertex(vertex);
        }),
        ("instances", true, |draws, step| {
            draws.write(Kind::Vertices, step % 5, &[create_word(step)]);
            draws.draw_instance(step % 5);
        }),
        (
            "the start of otherwise unwritten vertices and indices",
            false,
            |draws, step| {
                let words = Vec::from_iter((step..=step + step % 50).map(create_word));
                draws.write(Kind::Vertices, 0, &words);
                draws.write(Kind::Indices, 0, &[words.len() as u32 - 1]);
                draws.draw_index(0);
            },
        ),
        ("the same uniforms", true, |draws, step| {
            draws.write(Kind::Uniforms, 1, &[create_word(step)]);
            draws.draw_vertex(0);
        }),
        ("consecutive uniforms", true, |draws, step| {
            draws.write(Kind::Uniforms, step * BLOCK_WORDS, &[create_word(step); 4]);
            draws.bind_block(step);
            draws.draw_vertex(0);
        }),
    ];
    for (name, is_initialized, run_step) in patterns {
        let _context = create_test_context(Api::Core(4, 5));
        let mut draws = PixelDraws::new(gl::DYNAMIC_DRAW, is_initialized);
        let pass_count = measure_counter(Counter::RenderPasses, || {
            (0..1000).for_each(|step| run_step(&mut draws, step));
            draws.expect_pixels_and_buffers();
        });
        assert_eq!(pass_count, 1, "writes to {name}");
    }
}

#[test]
fn draws_see_any_sequence_of_writes_copies_and_mappings() {
    const WINDOW_WORDS: usize = 300;
    for seed in 0..8 {
        let _context = create_test_context(Api::Core(4, 5));
        let usage = [gl::DYNAMIC_DRAW, gl::STATIC_DRAW][seed as usize % 2];
        let mut draws = PixelDraws::new(usage, seed / 2 % 2 == 0);
        let random = &mut Random::new(seed);
        // No draw may read a word that was never written.
        draws.write(Kind::Vertices, 0, &[1]);
        draws.write(Kind::Indices, 0, &[0; WINDOW_WORDS]);
        draws.write(Kind::Uniforms, 0, &[0; 2 * BLOCK_WORDS]);
        for step in 0..600 {
            // The accessed part grows, so that some writes extend the written part of a buffer.
            let limit = 1 + step * WINDOW_WORDS / 600;
            let position = random.next_index(limit);
            let words = Vec::from_iter(
                (0..=random.next_index(20)).map(|index| create_word(step * 32 + index)),
            );
            match random.next_index(40) {
                0..10 => draws.write(Kind::Vertices, position, &words),
                14..18 => draws.write(Kind::Uniforms, position % 2 * BLOCK_WORDS, &words),
                18..20 => draws.bind_block(position % 2),
                20 => {
                    draws.words[0][position] = draws.words[2][1];
                    // SAFETY: the command takes no pointer.
                    unsafe {
                        gl::CopyBufferSubData(
                            gl::UNIFORM_BUFFER,
                            gl::ARRAY_BUFFER,
                            4,
                            position as isize * 4,
                            4,
                        )
                    };
                }
                21 => {
                    draws.words[0][position] = words[0];
                    let flags = gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_RANGE_BIT;
                    // SAFETY: the mapping has one word.
                    unsafe {
                        let mapping =
                            gl::MapBufferRange(gl::ARRAY_BUFFER, position as isize * 4, 4, flags);
                        mapping.cast::<u32>().write(words[0]);
                        gl::UnmapBuffer(gl::ARRAY_BUFFER);
                    }
                }
                _ if draws.words[0][position] == 0 => draws.write(Kind::Vertices, position, &words),
                10..14 => draws.write(Kind::Indices, random.next_index(limit), &[position as u32]),
                22..30 => draws.draw_vertex(position),
                30..33 => draws.draw_instance(position),
                _ => draws.draw_index(position),
            }
        }
        draws.expect_pixels_and_buffers();
    }
}

/// Combines an attribute and a texel with the sizes of a storage block and of a buffer texture.
const SIZE_VERTEX: &str = "#version 430
    layout(location = 0) in uint word;
    layout(binding = 0, std430) readonly buffer Block { uint words[]; };
    uniform usamplerBuffer texels;
    uniform int pixel;
    flat out vec4 value;
    void main() {
        int last = textureSize(texels) - 1;
        value = unpackUnorm4x8(word ^ texelFetch(texels, last / 2).x << 8 ^ uint(words.length()) << 16 ^ uint(last) << 4);
        gl_Position = vec4((vec2(pixel % 64, pixel / 64) + 0.5) / 32.0 - 1.0, 0, 1);
    }";

#[test]
fn buffer_data_with_varying_sizes_gives_each_draw_its_size_and_contents() {
    let _gl = create_test_context(Api::Core(4, 5));
    let program = create_program(SIZE_VERTEX, FRAGMENT);
    let pixel_location = get_uniform_location(program, "pixel");
    let buffer = create_bound_buffer(gl::ARRAY_BUFFER, &[0u32], gl::STREAM_DRAW);
    // SAFETY: the attribute's pointer is an offset.
    unsafe {
        gl::UseProgram(program);
        gl::BindVertexArray(generate_name(gl::GenVertexArrays));
        gl::VertexAttribIPointer(0, 1, gl::UNSIGNED_INT, 0, without_provenance(0));
        gl::EnableVertexAttribArray(0);
        gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer);
        gl::BindTexture(gl::TEXTURE_BUFFER, generate_name(gl::GenTextures));
        gl::TexBuffer(gl::TEXTURE_BUFFER, gl::R32UI, buffer);
    }
    let mut random = Random::new(1);
    let mut expected = Vec::new();
    for pixel in 0..200 {
        let limit = random.pick(&[16, 1000, 20_000]);
        let count = 1 + random.next_below(limit);
        let words: Vec<u32> = (0..count).map(|index| index * 7 + pixel).collect();
        let size = size_of_val(&words[..]) as isize;
        let mut queried_size = 0;
        // SAFETY: the data is passed with its size, and the vertex is in the buffer.
        unsafe {
            if random.next_below(8) == 0 {
                // Idle storage stays in place.
                gl::Finish();
            }
            gl::Uniform1i(pixel_location, pixel as i32);
            let method = random.next_below(4);
            if method < 2 {
                // The buffer is in use when its contents are replaced.
                let zeros = vec![0u32; words.len()];
                gl::BufferData(
                    gl::ARRAY_BUFFER,
                    size,
                    zeros.as_ptr().cast(),
                    gl::STREAM_DRAW,
                );
                gl::DrawArrays(gl::POINTS, 0, 1);
            }
            match method {
                0 => gl::BufferSubData(gl::ARRAY_BUFFER, 0, size, words.as_ptr().cast()),
                1 => {
                    let flags = gl::MAP_WRITE_BIT | gl::MAP_INVALIDATE_RANGE_BIT;
                    let mapping = gl::MapBufferRange(gl::ARRAY_BUFFER, 0, size, flags);
                    mapping.cast::<u32>().copy_from(words.as_ptr(), words.len());
                    gl::UnmapBuffer(gl::ARRAY_BUFFER);
                }
                _ => gl::BufferData(
                    gl::ARRAY_BUFFER,
                    size,
                    words.as_ptr().cast(),
                    gl::STREAM_DRAW,
                ),
            }
            gl::DrawArrays(gl::POINTS, count as i32 - 1, 1);
            gl::GetBufferParameteriv(gl::ARRAY_BUFFER, gl::BUFFER_SIZE, &mut queried_size);
            expect_error(gl::NO_ERROR);
            gl::BufferSubData(gl::ARRAY_BUFFER, size, 4, words.as_ptr().cast());
            expect_error(gl::INVALID_VALUE);
        }
        assert_eq!(queried_size as isize, size);
        let last = count as usize - 1;
        let value = words[last] ^ words[last / 2] << 8 ^ count << 16 ^ (count - 1) << 4;
        expected.push(value.to_le_bytes());
    }
    assert_eq!(read_pixels(0, 0, SIZE, SIZE)[..expected.len()], expected);
}
