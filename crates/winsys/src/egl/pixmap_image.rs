//! EGL images of X pixmaps. The image is a copy, which is synchronized at the points where EGL orders X and GL
//! rendering.

use std::sync::Arc;

use parking_lot::Mutex;
use vitriol_pipe::{self as pipe, Aspect};
use vitriol_state::gl;
use vitriol_state::texture::{ImageFormat, Surface};

use super::display::DisplayState;
use super::enums::*;
use crate::present::{Presenter, Target};
use crate::x11::RowOrder::TopFirst;
use crate::{Result, ensure, error};

pub struct Pixmap {
    presenter: Arc<Presenter>,
    /// The texels at the last synchronization. Comparing against them shows which side has rendered since.
    synchronized_texels: Mutex<Vec<u8>>,
}

impl Pixmap {
    /// Returns the pixmap, and an uninitialized image of its size.
    pub fn new(
        display_state: &DisplayState,
        screen: &dyn pipe::Screen,
        id: usize,
    ) -> Result<(Self, Surface)> {
        let target = display_state
            .get_pixmap_target(id)
            .map_err(|error| error.with_code(BAD_PARAMETER))?;
        let config = &display_state.configs[0];
        let size @ [width, height] = target.query_size().unwrap_or_default();
        let max_size = config.max_size as u32;
        ensure!(
            width.max(height) <= max_size,
            BAD_PARAMETER,
            "pixmap size {width}x{height} exceeds the maximum {max_size}"
        );
        let format = match target.visual.depth {
            30 => gl::RGB10,
            32 => gl::RGBA8,
            _ => gl::RGB8,
        };
        let image = Surface::new(
            screen,
            ImageFormat::from_sized_enum(screen, format),
            size,
            0,
        );
        let presenter = Presenter::new(display_state.get_gpu()?, config, Target::X11(target));
        let image = image.map_err(|cause| {
            error!(BAD_ALLOC, "cannot allocate a {width}x{height} image").with_cause(cause)
        })?;
        Ok((
            Self {
                presenter,
                synchronized_texels: Mutex::default(),
            },
            image,
        ))
    }

    /// Copies the pixmap to `image` if X has rendered to it.
    pub fn copy_to_image(&self, pipe: &mut dyn pipe::Context, image: &Surface) -> pipe::Result<()> {
        let mut synchronized_texels = self.synchronized_texels.lock();
        let texels = self
            .presenter
            .with_x11(|target| target.read_pixels(&image.storage.desc, TopFirst))?;
        if texels != *synchronized_texels {
            pipe.write_texture(
                image.texture(),
                &image.full_region(),
                Aspect::Color,
                &mut |destination| destination.copy_from_slice(&texels),
            )?;
            *synchronized_texels = texels;
        }
        Ok(())
    }

    /// Copies `image` to the pixmap if GL has rendered to it.
    pub fn copy_from_image(
        &self,
        pipe: &mut dyn pipe::Context,
        image: &Surface,
    ) -> pipe::Result<()> {
        let mut synchronized_texels = self.synchronized_texels.lock();
        let mut texels = Vec::new();
        pipe.read_texture(
            image.texture(),
            &image.full_region(),
            Aspect::Color,
            &mut |read| texels = read.to_vec(),
        )?;
        if texels != *synchronized_texels {
            self.presenter
                .with_x11(|target| target.write_pixels(&texels, &image.storage.desc, TopFirst))?;
            *synchronized_texels = texels;
        }
        Ok(())
    }
}
