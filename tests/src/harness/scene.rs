//! A scene that uses every object type, for the fault injection and load tests. Needs OpenGL 4.5 compatibility.

use std::ptr::null;

use super::*;

const IMAGE_SIZE: i32 = 16;
const VERTEX: &str = "#version 440
    in vec4 position;
    layout(xfb_offset = 0) out float captured;
    void main() { gl_Position = position; captured = 2.0; }";
const FRAGMENT: &str = "#version 440
    layout(binding = 0) uniform sampler2D plain;
    layout(binding = 1) uniform sampler2D compressed;
    layout(binding = 2) uniform samplerBuffer texels;
    layout(binding = 0) uniform Block { vec4 tint; };
    layout(location = 0) uniform vec4 scale;
    out vec4 color;
    void main() {
        color = textureLod(plain, vec2(0.5), 1.0) * tint * scale * texelFetch(texels, 0);
        color.r += texture(compressed, vec2(0.5)).r;
    }";
const COMPUTE: &str = "#version 440
    layout(local_size_x = 1) in;
    layout(binding = 0) buffer Results { uint result; };
    layout(binding = 0, rgba8) uniform readonly image2D image;
    void main() { result = uint(imageLoad(image, ivec2(1)).g * 7.0); }";

/// The values that [`Scene::draw`] reads back.
#[derive(Debug, PartialEq)]
pub struct SceneResults {
    pixels: [[u8; 4]; 2],
    samples: u32,
    captured: f32,
    computed: u32,
    is_fence_signaled: bool,
}

impl SceneResults {
    pub const EXPECTED: Self = Self {
        pixels: [GREEN, RED],
        samples: 4 * 16 * 16,
        captured: 2.0,
        computed: 7,
        is_fence_signaled: true,
    };
}

pub struct Scene {
    programs: [u32; 2],
    pipeline: u32,
    array: u32,
    /// The vertex, uniform, texel, transform feedback and shader storage buffers.
    buffers: [u32; 5],
    /// The uncompressed, compressed, buffer and render target textures.
    textures: [u32; 4],
    sampler: u32,
    renderbuffers: [u32; 2],
    /// The multisampled framebuffer and the resolve target.
    framebuffers: [u32; 2],
    queries: [u32; 2],
    feedback: u32,
    list: u32,
}

fn create_names<const N: usize>(create: impl FnOnce(i32, *mut u32)) -> [u32; N] {
    let mut names = [0; N];
    create(N as i32, names.as_mut_ptr());
    names
}

impl Scene {
    /// Creates the objects and ignores GL errors, which the caller checks with `glGetError`.
    pub fn new() -> Self {
        let separable = |stage, source: &str| {
            let source = std::ffi::CString::new(source).unwrap();
            // SAFETY: the one string is a C string.
            unsafe { gl::CreateShaderProgramv(stage, 1, &source.as_ptr()) }
        };
        // SAFETY: each pointer is valid for the size that its command accesses.
        unsafe {
            let scene = Self {
                programs: [
                    link_program(&[(gl::VERTEX_SHADER, VERTEX), (gl::FRAGMENT_SHADER, FRAGMENT)])
                        .unwrap_or(0),
                    separable(gl::COMPUTE_SHADER, COMPUTE),
                ],
                pipeline: generate_name(gl::CreateProgramPipelines),
                array: generate_name(gl::CreateVertexArrays),
                buffers: create_names(|count, names| gl::CreateBuffers(count, names)),
                textures: [
                    gl::TEXTURE_2D,
                    gl::TEXTURE_2D,
                    gl::TEXTURE_BUFFER,
                    gl::TEXTURE_2D,
                ]
                .map(|target| {
                    create_names::<1>(|count, name| gl::CreateTextures(target, count, name))[0]
                }),
                sampler: generate_name(gl::CreateSamplers),
                renderbuffers: create_names(|count, names| gl::CreateRenderbuffers(count, names)),
                framebuffers: create_names(|count, names| gl::CreateFramebuffers(count, names)),
                queries: create_names(|count, names| gl::GenQueries(count, names)),
                feedback: generate_name(gl::CreateTransformFeedbacks),
                list: gl::GenLists(1),
            };
            gl::UseProgramStages(scene.pipeline, gl::COMPUTE_SHADER_BIT, scene.programs[1]);
            scene.fill_buffers();
            scene.fill_images();
            gl::NewList(scene.list, gl::COMPILE);
            gl::Color3f(1.0, 0.0, 0.0);
            gl::Rectf(0.0, -1.0, 1.0, 1.0);
            gl::EndList();
            scene
        }
    }

    fn fill_buffers(&self) {
        let [vertices, block, texels, captured, results] = self.buffers;
        // SAFETY: each pointer is valid for the size that its command accesses.
        unsafe {
            gl::NamedBufferData(vertices, 32, SQUARE.as_ptr().cast(), gl::STATIC_DRAW);
            gl::NamedBufferData(block, 16, null(), gl::DYNAMIC_DRAW);
            gl::NamedBufferStorage(
                texels,
                4,
                [u8::MAX; 4].as_ptr().cast(),
                gl::MAP_READ_BIT | gl::MAP_PERSISTENT_BIT,
            );
            gl::NamedBufferData(captured, 300 << 10, null(), gl::STATIC_COPY);
            gl::NamedBufferData(results, 4, null(), gl::STREAM_READ);
            gl::VertexArrayVertexBuffer(self.array, 0, vertices, 0, 8);
            gl::VertexArrayAttribFormat(self.array, 0, 2, gl::FLOAT, gl::FALSE, 0);
            gl::EnableVertexArrayAttrib(self.array, 0);
            gl::TransformFeedbackBufferBase(self.feedback, 0, captured);
        }
    }

    fn fill_images(&self) {
        let [plain, compressed, texels, render_target] = self.textures;
        let [multisampled, resolved] = self.framebuffers;
        let attachments = [
            (gl::RGBA8, gl::COLOR_ATTACHMENT0),
            (gl::DEPTH24_STENCIL8, gl::DEPTH_STENCIL_ATTACHMENT),
        ];
        // SAFETY: each pointer is valid for the size that its command accesses.
        unsafe {
            gl::TextureStorage2D(plain, 2, gl::RGBA8, 2, 2);
            gl::TextureSubImage2D(
                plain,
                0,
                0,
                0,
                2,
                2,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                [GREEN; 4].as_ptr().cast(),
            );
            gl::GenerateTextureMipmap(plain);
            gl::TextureStorage2D(compressed, 1, gl::COMPRESSED_RED_RGTC1, 8, 8);
            gl::TextureBuffer(texels, gl::RGBA8, self.buffers[2]);
            gl::TextureStorage2D(render_target, 1, gl::RGBA8, IMAGE_SIZE, IMAGE_SIZE);
            gl::SamplerParameteri(
                self.sampler,
                gl::TEXTURE_MIN_FILTER,
                gl::NEAREST_MIPMAP_NEAREST as i32,
            );
            for (renderbuffer, (format, attachment)) in
                self.renderbuffers.into_iter().zip(attachments)
            {
                gl::NamedRenderbufferStorageMultisample(
                    renderbuffer,
                    4,
                    format,
                    IMAGE_SIZE,
                    IMAGE_SIZE,
                );
                gl::NamedFramebufferRenderbuffer(
                    multisampled,
                    attachment,
                    gl::RENDERBUFFER,
                    renderbuffer,
                );
            }
            gl::NamedFramebufferTexture(resolved, gl::COLOR_ATTACHMENT0, render_target, 0);
        }
    }

    /// Draws with transform feedback, blits to the default framebuffer and dispatches, without any readback.
    pub fn record(&self) {
        let [multisampled, resolved] = self.framebuffers;
        // SAFETY: each pointer is valid for the size that its command accesses.
        unsafe {
            gl::BindFramebuffer(gl::FRAMEBUFFER, multisampled);
            gl::Viewport(0, 0, IMAGE_SIZE, IMAGE_SIZE);
            gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT);
            gl::UseProgram(self.programs[0]);
            gl::Uniform4f(0, 1.0, 1.0, 1.0, 1.0);
            gl::NamedBufferSubData(self.buffers[1], 0, 16, [1.0f32; 4].as_ptr().cast());
            gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, self.buffers[1]);
            gl::BindTextures(0, 3, self.textures.as_ptr());
            gl::BindSampler(0, self.sampler);
            gl::BindVertexArray(self.array);
            gl::BindTransformFeedback(gl::TRANSFORM_FEEDBACK, self.feedback);
            gl::BeginQuery(gl::SAMPLES_PASSED, self.queries[0]);
            gl::BeginTransformFeedback(gl::TRIANGLES);
            gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
            gl::EndTransformFeedback();
            gl::EndQuery(gl::SAMPLES_PASSED);
            gl::QueryCounter(self.queries[1], gl::TIMESTAMP);

            gl::UseProgram(0);
            gl::BindProgramPipeline(0);
            gl::CallList(self.list);
            gl::BlitNamedFramebuffer(
                multisampled,
                resolved,
                0,
                0,
                IMAGE_SIZE,
                IMAGE_SIZE,
                0,
                0,
                IMAGE_SIZE,
                IMAGE_SIZE,
                gl::COLOR_BUFFER_BIT,
                gl::NEAREST,
            );
            gl::BlitNamedFramebuffer(
                resolved,
                0,
                0,
                0,
                IMAGE_SIZE,
                IMAGE_SIZE,
                0,
                0,
                2,
                1,
                gl::COLOR_BUFFER_BIT,
                gl::NEAREST,
            );
            gl::BindFramebuffer(gl::FRAMEBUFFER, 0);

            gl::BindProgramPipeline(self.pipeline);
            gl::BindImageTexture(
                0,
                self.textures[3],
                0,
                gl::FALSE,
                0,
                gl::READ_ONLY,
                gl::RGBA8,
            );
            gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, self.buffers[4]);
            gl::DispatchCompute(1, 1, 1);
            gl::MemoryBarrier(gl::ALL_BARRIER_BITS);
            gl::BindProgramPipeline(0);
        }
    }

    pub fn draw(&self) -> SceneResults {
        self.record();
        let mut samples = 0;
        let mut captured = 0.0f32;
        let mut computed = 0u32;
        // SAFETY: each pointer is valid for the size that its command accesses.
        unsafe {
            let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
            let status = gl::ClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, u64::MAX);
            gl::DeleteSync(fence);
            gl::GetQueryObjectuiv(self.queries[0], gl::QUERY_RESULT, &mut samples);
            gl::GetNamedBufferSubData(self.buffers[3], 20, 4, (&raw mut captured).cast());
            gl::GetNamedBufferSubData(self.buffers[4], 0, 4, (&raw mut computed).cast());
            let is_fence_signaled =
                matches!(status, gl::ALREADY_SIGNALED | gl::CONDITION_SATISFIED);
            SceneResults {
                pixels: read_pixels(0, 0, 2, 1).try_into().unwrap(),
                samples,
                captured,
                computed,
                is_fence_signaled,
            }
        }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        type Delete = unsafe fn(i32, *const u32);
        let lists: [(Delete, &[u32]); 9] = [
            (gl::DeleteProgramPipelines, &[self.pipeline]),
            (gl::DeleteVertexArrays, &[self.array]),
            (gl::DeleteBuffers, &self.buffers),
            (gl::DeleteTextures, &self.textures),
            (gl::DeleteSamplers, &[self.sampler]),
            (gl::DeleteRenderbuffers, &self.renderbuffers),
            (gl::DeleteFramebuffers, &self.framebuffers),
            (gl::DeleteQueries, &self.queries),
            (gl::DeleteTransformFeedbacks, &[self.feedback]),
        ];
        // SAFETY: each list is passed with its length.
        unsafe {
            gl::UseProgram(0);
            self.programs
                .into_iter()
                .for_each(|program| gl::DeleteProgram(program));
            lists
                .into_iter()
                .for_each(|(delete, names)| delete(names.len() as i32, names.as_ptr()));
            gl::DeleteLists(self.list, 1);
        }
    }
}
