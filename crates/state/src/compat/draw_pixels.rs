//! Draws images at the raster position.
//!
//! An image is drawn as one textured rectangle. With an application fragment stage, a color or depth image is read back
//! and drawn as one rectangle per run of equal pixels, so that the stage needs no variant.

use glam::{IVec2, Vec2, Vec4};
use vitriol_format::{Swizzle, Texel};
use vitriol_legacy::pixel_rectangle::ImageKind;
use vitriol_pipe::{Aspect, Features, Rect};

use crate::atoms::fixed_program;
use crate::atoms::rectangles::FragmentPath;
use crate::compat::rectangles::{self, Image};
use crate::context::Context;
use crate::context::fixed_function::RasterPosition;
use crate::context::framebuffer::{self, FramebufferRef};
use crate::context::pixel::rectangles::{Edges, Rectangle};
use crate::context::select_feedback::{self, FeedbackVertex};
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLint, GLsizei};
use crate::objects::Shared;
use crate::objects::client_format::PixelClass;
use crate::objects::texture::surface::Surface;
use crate::transfer::blit;
use crate::transfer::convert::ConversionSteps;

/// The mapping from an image's pixels to window coordinates.
#[derive(Clone, Copy)]
pub struct Placement {
    pub origin: Vec2,
    pub zoom: Vec2,
    pub bounds: Rect,
}

impl Placement {
    fn at_raster_position(ctx: &Context) -> Self {
        let origin = ctx.fixed.position.window.truncate().truncate().round();
        Self {
            origin,
            zoom: ctx.fixed.zoom.into(),
            bounds: rectangles::get_drawable_area(ctx),
        }
    }

    /// Returns the window pixels whose centers lie in the image rectangle from `low` to `high`, or
    /// `None` if there are none.
    fn get_window_edges(&self, low: [u32; 2], high: [u32; 2]) -> Option<Edges> {
        let [a, b] = [low, high].map(|corner| {
            (self.origin + glam::UVec2::from(corner).as_vec2() * self.zoom - 0.5).ceil()
        });
        let Rect {
            x,
            y,
            width,
            height,
        } = self.bounds;
        let start = Vec2::new(x as f32, y as f32);
        let low = a.min(b).max(start);
        let high = a.max(b).min(start + Vec2::new(width as f32, height as f32));
        low.cmplt(high)
            .all()
            .then_some([low.x, low.y, high.x, high.y])
    }

    /// Returns the rectangle that covers a whole image, with its texture coordinates.
    pub fn get_textured_rectangle(
        &self,
        [width, height, _]: [u32; 3],
        position: &RasterPosition,
    ) -> Option<Rectangle> {
        let edges = self.get_window_edges([0, 0], [width, height])?;
        let repeat_xy = |value: Vec2| Vec4::new(value.x, value.y, value.x, value.y);
        // A pixel center exactly between two texels samples the right or upper texel.
        let texels =
            (Vec4::from(edges) + 1.0 / 256.0 - repeat_xy(self.origin)) / repeat_xy(self.zoom);
        Some(Rectangle {
            edges,
            image_data: bytemuck::cast(texels / repeat_xy(Vec2::new(width as f32, height as f32))),
            ..Rectangle::from_raster_position(position)
        })
    }

    /// Returns the window rectangle and value of each visible run of equal pixels within a row.
    pub(crate) fn iter_visible_runs<T: PartialEq>(
        self,
        pixels: &[T],
        width: u32,
    ) -> impl Iterator<Item = (Edges, &T)> {
        (0..)
            .zip(pixels.chunks(width.max(1) as usize))
            .flat_map(move |(y, row)| {
                let mut x = 0;
                row.chunk_by(T::eq).filter_map(move |run| {
                    let start = x;
                    x += run.len() as u32;
                    Some((self.get_window_edges([start, y], [x, y + 1])?, &run[0]))
                })
            })
    }
}

/// In feedback mode, writes `token` with the raster position. Returns true if the command generates
/// fragments instead.
#[inline]
pub(crate) fn write_feedback_token(ctx: &mut Context, token: GLenum) -> bool {
    let position = &ctx.fixed.position;
    if position.valid && ctx.fixed.render.mode == gl::FEEDBACK {
        let vertex = FeedbackVertex {
            position: position.window,
            color: position.color,
            tex_coord: position.tex_coords[0],
        };
        select_feedback::write_after_draws(ctx, move |writer| {
            writer.write_feedback(&[token as f32], &[vertex])
        });
    }
    ctx.fixed.position.valid && ctx.fixed.render.mode == gl::RENDER
}

/// Returns true if fragment colors reach the color buffers unchanged and with no side effects.
fn is_fragment_pipeline_passthrough(ctx: &mut Context, shared: &mut Shared) -> GlResult<bool> {
    let fixed = &ctx.fixed;
    let raster = &ctx.raster;
    let info = &ctx.framebuffer.draw_info;
    let has_shading = fixed.enabled_targets != [0; _]
        || fixed.fog.enabled
        || fixed.fog.color_sum
        || fixed.lighting.enabled;
    let has_tests = raster.discard
        || raster.color.alpha_test
        || raster.depth.test
        || raster.depth.bounds_test
        || raster.stencil.test;
    let has_blending = raster.color.logic_enabled
        || raster
            .color
            .targets
            .iter()
            .any(|target| target.enabled || !target.write_mask.is_all());
    let is_simple_target = info.samples == 0
        && info.unsigned_normalized
        && !ctx.framebuffer.srgb
        && !ctx.query.is_any_active();
    if !is_simple_target || has_shading || has_tests || has_blending {
        return Ok(false);
    }
    Ok(fixed_program::get_user_fragment_stage(ctx, shared)?.is_none())
}

/// Copies color with a blit if the result is identical, which avoids a temporary image. Returns
/// true if it did.
pub(crate) fn try_copy_with_blit(
    ctx: &mut Context,
    shared: &mut Shared,
    origin: [GLint; 2],
    size: [GLsizei; 2],
) -> GlResult<bool> {
    let is_rendering = ctx.fixed.position.valid && ctx.fixed.render.mode == gl::RENDER;
    let has_transfer_operations =
        ConversionSteps::from_pixel_transfer(ctx, PixelClass::Color, Aspect::Color)
            .operations
            .is_some();
    if !is_rendering
        || has_transfer_operations
        || ctx.fixed.zoom != [1.0; 2]
        || !is_fragment_pipeline_passthrough(ctx, shared)?
    {
        return Ok(false);
    }
    let from = IVec2::from(origin);
    let to = Placement::at_raster_position(ctx).origin.as_ivec2();
    let size = IVec2::from(size);
    let overlaps =
        from.saturating_add(size).cmpgt(to).all() && to.saturating_add(size).cmpgt(from).all();
    if overlaps
        || framebuffer::get_read_surface(ctx, shared, Aspect::Color)?
            .format
            .is_integer()
    {
        return Ok(false);
    }
    let corners = [from, to].map(|low| {
        [
            low.x,
            low.y,
            low.x.saturating_add(size.x),
            low.y.saturating_add(size.y),
        ]
    });
    let framebuffers = [gl::READ_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER].map(FramebufferRef::Bound);
    Ok(blit::blit_framebuffer(
        ctx,
        shared,
        framebuffers,
        corners,
        gl::COLOR_BUFFER_BIT,
        gl::NEAREST,
    )
    .is_ok())
}

/// Reads `image` back as RGBA colors. Depth values are returned in the red component.
fn read_texels(ctx: &mut Context, image: &Surface, aspect: Aspect) -> GlResult<Vec<Vec4>> {
    let region = &image.full_region();
    let swizzle = if aspect == Aspect::Color {
        image.format.sample_swizzle()
    } else {
        Swizzle::IDENTITY
    };
    let mut values = Vec::new();
    values.try_reserve_exact(region.size.iter().map(|&side| side as usize).product())?;
    let mut texels: Vec<Texel> = vec![[0.0; 4]; region.size[0] as usize];
    image.read_texels(
        &*ctx.properties.screen,
        &mut *ctx.pipe,
        region,
        aspect,
        &mut |layout, data| {
            for row in data.chunks(texels.len() * usize::from(layout.bytes)) {
                layout.unpack_texels(row, &mut texels);
                values.extend(texels.iter().map(|&texel| {
                    glam::DVec4::from(Swizzle::apply(swizzle, texel, 0.0, 1.0)).as_vec4()
                }));
            }
        },
    )?;
    Ok(values)
}

/// Draws one image for each aspect at the raster position.
pub(crate) fn draw_image(
    ctx: &mut Context,
    shared: &mut Shared,
    images: &[(Aspect, Surface)],
) -> GlResult {
    let position = ctx.fixed.position;
    let placement = Placement::at_raster_position(ctx);
    let has_stencil = images.iter().any(|(aspect, _)| *aspect == Aspect::Stencil);
    let is_fixed_function = fixed_program::get_user_fragment_stage(ctx, shared)?.is_none();
    let write_mask = ctx.raster.stencil.faces[0].write_mask as u8;
    let exports_stencil = ctx.draw.device_features.contains(Features::STENCIL_EXPORT);
    let writes_depth = ctx.raster.depth.write;
    for (aspect, surface) in images {
        if !is_fixed_function && !has_stencil {
            draw_pixel_runs(ctx, shared, placement, surface, *aspect)?;
            continue;
        }
        let Some(rectangle) = placement.get_textured_rectangle(surface.size, &position) else {
            continue;
        };
        let mut draw = |path, kind, rectangle| {
            let image = Image::Surface(surface, kind);
            rectangles::draw_rectangles(ctx, shared, path, image, &position, &[rectangle])
        };
        match aspect {
            Aspect::Color => draw(FragmentPath::FullPipeline, ImageKind::Color, rectangle)?,
            Aspect::Depth if !has_stencil => {
                draw(FragmentPath::FullPipeline, ImageKind::Depth, rectangle)?
            }
            Aspect::Depth if writes_depth => {
                draw(FragmentPath::Depth, ImageKind::Depth, rectangle)?
            }
            Aspect::Depth => {}
            Aspect::Stencil if exports_stencil => {
                let path = FragmentPath::Stencil {
                    value: 0,
                    write_mask,
                };
                draw(path, ImageKind::Stencil, rectangle)?
            }
            Aspect::Stencil => {
                // The first draw zeroes the writable bits, and each other draw sets one.
                let bits = (0..8).map(|index| 1 << index);
                for value in [0]
                    .into_iter()
                    .chain(bits.filter(|bit| bit & write_mask != 0))
                {
                    let write_mask = if value == 0 { write_mask } else { value };
                    let color = [value.into(); 4];
                    let path = FragmentPath::Stencil { value, write_mask };
                    draw(
                        path,
                        ImageKind::StencilBits,
                        Rectangle { color, ..rectangle },
                    )?;
                }
            }
        }
    }
    Ok(())
}

/// Draws a color or depth image through the application's fragment stage.
fn draw_pixel_runs(
    ctx: &mut Context,
    shared: &mut Shared,
    placement: Placement,
    surface: &Surface,
    aspect: Aspect,
) -> GlResult {
    let position = ctx.fixed.position;
    let texels = read_texels(ctx, surface, aspect)?;
    let create_rectangle = |(edges, &texel): (Edges, &Vec4)| {
        let mut rectangle = Rectangle {
            edges,
            ..Rectangle::from_raster_position(&position)
        };
        if aspect == Aspect::Color {
            rectangle.color = texel.into();
        } else {
            rectangle.depth = texel.x.clamp(0.0, 1.0);
        }
        rectangle
    };
    let runs = placement.iter_visible_runs(&texels, surface.size[0]);
    let runs: Vec<_> = runs.map(create_rectangle).collect();
    let path = FragmentPath::FullPipeline;
    rectangles::draw_rectangles(ctx, shared, path, Image::None, &position, &runs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pixel_runs_are_zoomed_mirrored_and_clipped() {
        let placement = Placement {
            origin: Vec2::new(7.0, 1.0),
            zoom: Vec2::new(-2.0, 1.5),
            bounds: Rect::from_size(6, 9),
        };
        let runs: Vec<_> = placement.iter_visible_runs(&[5, 5, 6], 3).collect();
        assert_eq!(
            runs,
            [([3.0, 1.0, 6.0, 2.0], &5), ([1.0, 1.0, 3.0, 2.0], &6)]
        );
    }
}
