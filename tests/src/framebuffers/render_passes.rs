//! Render passes, barriers and attachment operations, by the counters and by pixels. This file has the common helpers.

mod compression;
mod hazards;
mod internal_draws;
mod invalidation;
mod promotion;
mod read_back;
mod redundant_state;

use crate::harness::*;

/// Optimal layouts; the general layout; and a tiler, which holds each pass until it ends.
const DEVICES: &[Settings] = &[
    &[],
    &[(MOCK_DEVICE, "driverID=VK_DRIVER_ID_NVIDIA_PROPRIETARY")],
    &[(MOCK_DEVICE, "driverID=VK_DRIVER_ID_MESA_TURNIP")],
];
const EXTENT: i32 = SIZE as i32;
const BLUE: [u8; 4] = [0, 0, 255, 255];
const YELLOW: [u8; 4] = [255, 255, 0, 255];
const ZERO: [u8; 4] = [0; 4];

/// A current context with a vertex array for [`draw_quad`]. It must end with no GL error.
struct Fixture {
    context: Context,
    /// Writes the color in uniform 0.
    solid_program: u32,
    /// Adds the color in uniform 0 to the texel of unit 0 that is under the fragment.
    fetch_program: u32,
}

impl Fixture {
    fn new() -> Self {
        let context = Context::new(Api::Compatibility(4, 6), SIZE, None).unwrap();
        create_vertex_array(&SQUARE);
        Self {
            context,
            solid_program: create_color_program("color = constant;"),
            fetch_program: create_color_program(
                "color = constant + texelFetch(first, ivec2(gl_FragCoord.xy), 0);",
            ),
        }
    }

    fn draw_solid(&self, color: [u8; 4]) {
        draw_quad(self.solid_program, color);
    }

    fn draw_texture(&self, texture: u32, addend: [u8; 4]) {
        // SAFETY: the command takes no pointer.
        unsafe { gl::BindTextureUnit(0, texture) };
        draw_quad(self.fetch_program, addend);
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            finish_commands();
            expect_error(gl::NO_ERROR);
        }
    }
}

fn finish_commands() {
    // SAFETY: the command takes no arguments.
    unsafe { gl::Finish() };
}

fn create_color_program(statements: &str) -> u32 {
    let source = format!(
        "#version 460
         layout(binding = 0) uniform sampler2D first;
         layout(binding = 1) uniform sampler2D second;
         layout(binding = 2) uniform sampler2D third;
         layout(binding = 3) uniform sampler2D fourth;
         layout(binding = 0) uniform sampler2DArray layers;
         layout(binding = 0, rgba8) uniform image2D image;
         layout(location = 0) uniform vec4 constant;
         layout(location = 0) out vec4 color;
         layout(location = 1) out vec4 second_color;
         const vec2 center = vec2(0.5);
         void main() {{ {statements} }}"
    );
    create_program(PLAIN_VERTEX, &source)
}

fn to_floats(color: [u8; 4]) -> [f32; 4] {
    color.map(|channel| f32::from(channel) / 255.0)
}

/// Covers the viewport at depth 0.5, with `constant` in uniform 0.
fn draw_quad(program: u32, constant: [u8; 4]) {
    // SAFETY: the uniform has four components, and the vertex array has four vertices.
    unsafe {
        gl::UseProgram(program);
        gl::Uniform4fv(0, 1, to_floats(constant).as_ptr());
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
}

/// Clears all buffers of the draw framebuffer: depth to 1 and stencil to 0.
fn clear_buffers(color: [u8; 4]) {
    let [red, green, blue, alpha] = to_floats(color);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ClearColor(red, green, blue, alpha);
        gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT);
    }
}

fn create_texture_name(target: u32) -> u32 {
    let mut texture = 0;
    // SAFETY: the command writes one name.
    unsafe { gl::CreateTextures(target, 1, &mut texture) };
    texture
}

/// Creates an uninitialized texture of [`SIZE`] by [`SIZE`].
fn create_texture(format: u32, level_count: i32) -> u32 {
    let texture = create_texture_name(gl::TEXTURE_2D);
    // SAFETY: the command takes no pointer.
    unsafe { gl::TextureStorage2D(texture, level_count, format, EXTENT, EXTENT) };
    texture
}

fn create_multisampled_texture(format: u32) -> u32 {
    let texture = create_texture_name(gl::TEXTURE_2D_MULTISAMPLE);
    // SAFETY: the command takes no pointer.
    unsafe { gl::TextureStorage2DMultisample(texture, 4, format, EXTENT, EXTENT, gl::TRUE) };
    texture
}

/// Fills a square of `size` texels at the origin of level 0.
fn upload_color(texture: u32, size: i32, color: [u8; 4]) {
    let texels = vec![color; (size * size) as usize];
    let data = texels.as_ptr().cast();
    // SAFETY: `texels` holds the whole square.
    unsafe {
        gl::TextureSubImage2D(
            texture,
            0,
            0,
            0,
            size,
            size,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            data,
        )
    };
}

/// Restricts sampling of `texture` to `level`.
fn select_level(texture: u32, level: i32) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::TextureParameteri(texture, gl::TEXTURE_BASE_LEVEL, level);
        gl::TextureParameteri(texture, gl::TEXTURE_MAX_LEVEL, level);
    }
}

fn attach_texture(framebuffer: u32, attachment: u32, texture: u32, level: i32) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::NamedFramebufferTexture(framebuffer, attachment, texture, level) };
}

fn bind_framebuffer(framebuffer: u32) {
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer) };
}

fn invalidate_attachments(attachments: &[u32]) {
    let count = attachments.len() as i32;
    // SAFETY: the list is passed with its length.
    unsafe { gl::InvalidateFramebuffer(gl::FRAMEBUFFER, count, attachments.as_ptr()) };
}

/// Blits color from a square of `source_size` at the origin to all of `destination`.
fn blit_color(source: u32, source_size: i32, destination: u32) {
    let size = source_size;
    let mask = gl::COLOR_BUFFER_BIT;
    // SAFETY: the command takes no pointer.
    unsafe {
        gl::BlitNamedFramebuffer(
            source,
            destination,
            0,
            0,
            size,
            size,
            0,
            0,
            EXTENT,
            EXTENT,
            mask,
            gl::NEAREST,
        )
    };
}

/// Returns a depth or stencil value at the origin of the read framebuffer.
fn read_float(format: u32) -> f32 {
    let mut value = -1.0f32;
    // SAFETY: the pixel is one float.
    unsafe { gl::ReadPixels(0, 0, 1, 1, format, gl::FLOAT, (&raw mut value).cast()) };
    value
}

/// A framebuffer with an RGBA8 texture.
#[derive(Clone, Copy)]
struct Target {
    texture: u32,
    framebuffer: u32,
}

impl Target {
    /// Creates and binds a target.
    fn new() -> Self {
        let texture = create_texture(gl::RGBA8, 1);
        let framebuffer = create_framebuffer(texture);
        Self {
            texture,
            framebuffer,
        }
    }

    fn with_depth_stencil() -> Self {
        let target = Self::new();
        let texture = create_texture(gl::DEPTH24_STENCIL8, 1);
        attach_texture(target.framebuffer, gl::DEPTH_STENCIL_ATTACHMENT, texture, 0);
        target
    }

    fn bind(self) {
        bind_framebuffer(self.framebuffer);
    }
}

/// The work of one batch.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Counts {
    passes: u64,
    barriers: u64,
    loads: u64,
    stores: u64,
    promotions: u64,
}

/// Runs `work` in a batch of its own.
fn measure_batch(work: impl FnOnce()) -> Counts {
    finish_commands();
    let before = get_counters();
    work();
    finish_commands();
    let after = get_counters();
    let get_increase = |counter: Counter| after[counter as usize] - before[counter as usize];
    Counts {
        passes: get_increase(Counter::RenderPasses),
        barriers: get_increase(Counter::Barriers),
        loads: get_increase(Counter::AttachmentLoads),
        stores: get_increase(Counter::AttachmentStores),
        promotions: get_increase(Counter::ImagePromotions),
    }
}

/// Runs the second argument in a batch of its own, and checks the listed [`Counts`].
macro_rules! expect_counts {
    ({ $($field:ident: $expected:expr),+ }, $work:expr) => {{
        let actual = measure_batch($work);
        let mut expected = actual;
        $(expected.$field = $expected;)+
        assert_eq!(actual, expected);
    }};
}
use expect_counts;
