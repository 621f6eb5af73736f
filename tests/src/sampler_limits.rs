//! More sampler states than the device has samplers. The shim lowers its limits, and fails a call that exceeds them.

use crate::harness::*;

const API: Api = Api::Compatibility(4, 5);
const MAX_SAMPLER_COUNT: u32 = 128;
const MAX_CUSTOM_BORDER_COUNT: u32 = 32;
/// One for each pixel of the rows that a test draws.
const STATE_COUNT: u32 = 8 * SIZE;
const THREAD_MODES: &[Settings] = &[
    &[("VITRIOL_THREAD", "never")],
    &[("VITRIOL_THREAD", "always")],
];

const VERTEX: &str = "#version 400\nin vec4 position; void main() { gl_Position = position; }";
const FRAGMENT: &str = "#version 400
    uniform sampler2D image; out vec4 color; void main() { color = textureLod(image, vec2(2), 0); }";
const BINDLESS_FRAGMENT: &str = "#version 400\n#extension GL_ARB_bindless_texture : require
    layout(bindless_sampler) uniform sampler2D image; out vec4 color;
    void main() { color = textureLod(image, vec2(2), 0); }";

fn install_limited_device() {
    install_shim();
    lock_shim().set_sampler_limits(MAX_SAMPLER_COUNT, MAX_CUSTOM_BORDER_COUNT);
    // Submitted batches then keep their samplers until the driver waits for them.
    lock_shim().hides_progress = true;
}

struct Fixture {
    program: u32,
    /// Green, and bound to unit 0.
    texture: u32,
}

fn set_up_drawing(fragment_source: &str) -> Fixture {
    let fixture = Fixture {
        program: create_program(VERTEX, fragment_source),
        texture: create_solid_texture(1, GREEN),
    };
    create_vertex_array(&SQUARE);
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::UseProgram(fixture.program);
        gl::ClearColor(1.0, 0.0, 0.0, 1.0);
        gl::Clear(gl::COLOR_BUFFER_BIT);
    }
    fixture
}

fn draw_pixel(index: u32) {
    // SAFETY: the vertex array has four vertices.
    unsafe {
        gl::Viewport((index % SIZE) as i32, (index / SIZE) as i32, 1, 1);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
}

#[track_caller]
fn expect_pixels(get_expected: impl Fn(u32) -> [u8; 4]) {
    let pixels = read_pixels(0, 0, SIZE, STATE_COUNT / SIZE);
    expect_error(gl::NO_ERROR);
    for (pixel, index) in pixels.into_iter().zip(0..) {
        assert_eq!(pixel, get_expected(index), "pixel {index}");
    }
}

/// A distinct sampler state, which samples the border if `index` is odd and the texture otherwise.
fn create_sampler(index: u32) -> u32 {
    let name = generate_name(gl::GenSamplers);
    let wrap = if index % 2 == 1 {
        gl::CLAMP_TO_BORDER
    } else {
        gl::REPEAT
    };
    // SAFETY: the commands take no pointers.
    unsafe {
        gl::SamplerParameteri(name, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
        gl::SamplerParameteri(name, gl::TEXTURE_WRAP_S, wrap as i32);
        gl::SamplerParameterf(name, gl::TEXTURE_MIN_LOD, -1.0 - index as f32);
    }
    name
}

fn get_sampled_color(index: u32) -> [u8; 4] {
    if index % 2 == 1 { [0; 4] } else { GREEN }
}

#[test]
fn texture_parameter_changes_exceed_sampler_limit() {
    run_in_subprocess(THREAD_MODES, || {
        install_limited_device();
        let _context = Context::new(API, SIZE, None).unwrap();
        set_up_drawing(FRAGMENT);
        for index in 0..STATE_COUNT {
            // SAFETY: the command takes no pointers.
            unsafe { gl::TexParameterf(gl::TEXTURE_2D, gl::TEXTURE_MIN_LOD, -1.0 - index as f32) };
            draw_pixel(index);
        }
        expect_pixels(|_| GREEN);
    });
}

#[test]
fn border_colors_exceed_custom_border_limit() {
    run_in_subprocess(THREAD_MODES, || {
        install_limited_device();
        let _context = Context::new(API, SIZE, None).unwrap();
        set_up_drawing(FRAGMENT);
        let get_border_color = |index: u32| [index as u8, (index >> 8) as u8, 7, 255];
        for index in 0..STATE_COUNT {
            let color = get_border_color(index).map(|channel| f32::from(channel) / 255.0);
            // Each texture stays alive, and with it its sampler state.
            create_solid_texture(1, GREEN);
            // SAFETY: the color has four values.
            unsafe {
                gl::TexParameteri(
                    gl::TEXTURE_2D,
                    gl::TEXTURE_WRAP_S,
                    gl::CLAMP_TO_BORDER as i32,
                );
                gl::TexParameterfv(gl::TEXTURE_2D, gl::TEXTURE_BORDER_COLOR, color.as_ptr());
            }
            draw_pixel(index);
        }
        expect_pixels(get_border_color);
    });
}

#[test]
fn evicted_sampler_objects_work_in_concurrent_contexts() {
    run_in_subprocess(THREAD_MODES, || {
        install_limited_device();
        let main_context = Context::new(API, SIZE, None).unwrap();
        let objects: Vec<_> = (0..STATE_COUNT)
            .map(|index| (create_sampler(index), create_solid_texture(1, GREEN)))
            .collect();
        // SAFETY: the command takes no arguments.
        unsafe { gl::Finish() };
        let draw_all = |first_index: u32| {
            let _context = Context::new(API, SIZE, Some(&main_context)).unwrap();
            set_up_drawing(FRAGMENT);
            for index in
                (first_index..first_index + 2 * STATE_COUNT).map(|index| index % STATE_COUNT)
            {
                let (sampler, texture) = objects[index as usize];
                // SAFETY: the commands take no pointers.
                unsafe {
                    gl::BindSampler(0, sampler);
                    gl::BindTexture(gl::TEXTURE_2D, texture);
                }
                draw_pixel(index);
            }
            expect_pixels(get_sampled_color);
        };
        std::thread::scope(|scope| {
            for first_index in [0, 100, 300] {
                scope.spawn(move || draw_all(first_index));
            }
        });
    });
}

#[test]
fn bindless_handles_exceed_sampler_limit() {
    run_in_subprocess(THREAD_MODES, || {
        install_limited_device();
        let _context = Context::new(API, SIZE, None).unwrap();
        let fixture = set_up_drawing(BINDLESS_FRAGMENT);
        let location = get_uniform_location(fixture.program, "image");
        // SAFETY: these are the commands' types, and they take no pointers.
        unsafe {
            let create_handle = |index| call!(glGetTextureSamplerHandleARB(fixture.texture => u32, create_sampler(index) => u32) -> u64);
            let handles: Vec<u64> = (0..STATE_COUNT).map(create_handle).collect();
            // The first stays resident while the samplers of the others are evicted.
            call!(glMakeTextureHandleResidentARB(handles[0] => u64));
            for index in (1..STATE_COUNT).chain(1..STATE_COUNT) {
                let handle = handles[index as usize];
                call!(glMakeTextureHandleResidentARB(handle => u64));
                call!(glUniformHandleui64ARB(location => i32, handle => u64));
                draw_pixel(index);
                call!(glMakeTextureHandleNonResidentARB(handle => u64));
            }
            call!(glUniformHandleui64ARB(location => i32, handles[0] => u64));
            draw_pixel(0);
        }
        expect_pixels(get_sampled_color);
    });
}
