//! Framebuffers, and the capture of their images.

use std::cell::RefCell;
use std::rc::Rc;

use super::*;
use crate::image::Image;

/// A framebuffer and its size.
#[derive(Clone, Copy)]
pub struct Target {
    pub framebuffer: u32,
    /// The texture at color attachment 0, or 0 if there is none.
    pub texture: u32,
    pub size: [i32; 2],
}

impl Target {
    /// Creates a framebuffer with no attachment.
    pub fn without_attachments(size: [i32; 2]) -> Self {
        let framebuffer = generate_name(gl::GenFramebuffers);
        let target = Self {
            framebuffer,
            texture: 0,
            size,
        };
        target.bind();
        target
    }

    /// Creates a framebuffer with only a color texture.
    pub fn with_color(size: [i32; 2], format: Format) -> Self {
        let target = Self::without_attachments(size);
        let texture = target.attach_texture(gl::COLOR_ATTACHMENT0, format);
        Self { texture, ..target }
    }

    /// Creates an RGBA8 framebuffer with depth and stencil, like that of a window.
    pub fn new(size: [i32; 2]) -> Self {
        let target = Self::with_color(size, RGBA8);
        target.attach_renderbuffer(gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8, 0);
        target
    }

    /// Like [`Target::new`], with four samples.
    pub fn multisampled(size: [i32; 2]) -> Self {
        let target = Self::without_attachments(size);
        target.attach_renderbuffer(gl::COLOR_ATTACHMENT0, gl::RGBA8, 4);
        target.attach_renderbuffer(gl::DEPTH_STENCIL_ATTACHMENT, gl::DEPTH24_STENCIL8, 4);
        target
    }

    /// Creates a framebuffer whose `texture` is a depth texture with comparison enabled.
    pub fn shadow_map(size: i32) -> Self {
        let target = Self::without_attachments([size; 2]);
        let texture = target.attach_texture(gl::DEPTH_ATTACHMENT, DEPTH24);
        set_texture_parameter(gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE);
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::DrawBuffer(gl::NONE);
            gl::ReadBuffer(gl::NONE);
        }
        Self { texture, ..target }
    }

    /// Attaches and returns a new texture. The framebuffer must be bound.
    pub fn attach_texture(self, attachment: u32, format: Format) -> u32 {
        let texture = create_texture(self.size, format);
        // SAFETY: the command takes no pointer.
        unsafe {
            gl::FramebufferTexture2D(gl::FRAMEBUFFER, attachment, gl::TEXTURE_2D, texture, 0)
        };
        texture
    }

    /// Attaches a new renderbuffer. The framebuffer must be bound.
    pub fn attach_renderbuffer(self, attachment: u32, format: u32, samples: i32) {
        let renderbuffer = generate_name(gl::GenRenderbuffers);
        let [width, height] = self.size;
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::BindRenderbuffer(gl::RENDERBUFFER, renderbuffer);
            gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, samples, format, width, height);
            gl::FramebufferRenderbuffer(
                gl::FRAMEBUFFER,
                attachment,
                gl::RENDERBUFFER,
                renderbuffer,
            );
        }
    }

    /// Binds the framebuffer and sets the viewport.
    pub fn bind(self) {
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::BindFramebuffer(gl::FRAMEBUFFER, self.framebuffer);
            gl::Viewport(0, 0, self.size[0], self.size[1]);
        }
    }

    pub fn bind_and_clear(self) {
        self.bind();
        // SAFETY: the command takes no pointer.
        unsafe { gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT) };
    }

    /// Blits the buffers in `mask` to all of `destination`, and leaves that bound.
    pub fn blit_to(self, destination: Self, mask: u32) {
        let [width, height] = self.size;
        let [right, top] = destination.size;
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.framebuffer);
            gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, destination.framebuffer);
            gl::BlitFramebuffer(0, 0, width, height, 0, 0, right, top, mask, gl::NEAREST);
        }
        destination.bind();
    }

    /// Returns the projection from pixels, with the origin at the lower left.
    pub fn get_pixel_projection(self) -> Mat4 {
        Mat4::orthographic_rh_gl(
            0.0,
            self.size[0] as f32,
            0.0,
            self.size[1] as f32,
            -1.0,
            1.0,
        )
    }

    pub fn get_perspective(self) -> Mat4 {
        Mat4::perspective_rh_gl(0.8, self.size[0] as f32 / self.size[1] as f32, 0.5, 8.0)
    }

    /// Returns a scene whose image is this framebuffer's color after `draw`.
    pub fn create_scene(self, draw: impl FnMut(usize) + 'static) -> Scene {
        let capture = move || {
            self.bind();
            Image::from_framebuffer(self.size.map(|length| length as u32))
        };
        Scene::from_application_frame(capture, draw)
    }
}

/// Client memory to which a frame reads RGB color and depth.
pub struct Readback {
    size: [i32; 2],
    colors: Vec<[u8; 3]>,
    depths: Vec<f32>,
}

impl Readback {
    /// Returns a scene whose image shows what `draw` has read. The width must be a multiple of 4.
    pub fn create_scene(size: [i32; 2], mut draw: impl FnMut(usize, &mut Self) + 'static) -> Scene {
        assert_eq!(size[0] % 4, 0, "rows must need no padding");
        let pixel_count = (size[0] * size[1]) as usize;
        let readback = Rc::new(RefCell::new(Self {
            size,
            colors: vec![[0; 3]; pixel_count],
            depths: vec![0.0; pixel_count],
        }));
        let captured = readback.clone();
        Scene::from_application_frame(
            move || captured.borrow().create_image(),
            move |frame| draw(frame, &mut readback.borrow_mut()),
        )
    }

    pub fn read_color(&mut self) {
        let [width, height] = self.size;
        let pointer = self.colors.as_mut_ptr().cast();
        // SAFETY: `colors` holds the whole rectangle.
        unsafe { gl::ReadPixels(0, 0, width, height, gl::RGB, gl::UNSIGNED_BYTE, pointer) };
    }

    /// Copies the colors from the bound pixel pack buffer.
    pub fn read_color_from_pixel_buffer(&mut self) {
        let size = size_of_val(&self.colors[..]) as isize;
        // SAFETY: `colors` is passed with its size.
        unsafe {
            gl::GetBufferSubData(
                gl::PIXEL_PACK_BUFFER,
                0,
                size,
                self.colors.as_mut_ptr().cast(),
            )
        };
    }

    pub fn read_depth(&mut self) {
        let [width, height] = self.size;
        let pointer = self.depths.as_mut_ptr().cast();
        // SAFETY: `depths` holds the whole rectangle.
        unsafe { gl::ReadPixels(0, 0, width, height, gl::DEPTH_COMPONENT, gl::FLOAT, pointer) };
    }

    /// Returns the colors, with the depths above them in gray.
    fn create_image(&self) -> Image {
        let colors = self
            .colors
            .iter()
            .map(|&[red, green, blue]| [red, green, blue, 255]);
        let depths = self.depths.iter().map(|depth| [(depth * 255.0) as u8; 4]);
        Image {
            width: self.size[0] as usize,
            pixels: colors.chain(depths).collect(),
        }
    }
}
