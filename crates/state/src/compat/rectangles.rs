//! Draws window-aligned rectangles for bitmaps and pixel rectangles, bypassing the application's
//! vertex processing.

use vitriol_legacy::pixel_rectangle::ImageKind;
use vitriol_pipe::{self as pipe, Aspect, Rect};

use crate::atoms::rectangles::{FragmentPath, OVERRIDDEN_STATE, bind_rectangle_state};
use crate::atoms::update_state;
use crate::context::fixed_function::RasterPosition;
use crate::context::fixed_function::stages::RectangleStages;
use crate::context::pixel::rectangles::Rectangle;
use crate::context::{Context, query};
use crate::core::{Dirty, GlResult};
use crate::objects::Shared;
use crate::objects::texture::surface::Surface;

/// Limits the stream buffer memory of one draw.
const RECTANGLES_PER_DRAW: usize = 1 << 16;

/// Returns the framebuffer area inside the scissor box. The framebuffer state must be validated.
pub(crate) fn get_drawable_area(ctx: &Context) -> Rect {
    let info = &ctx.framebuffer.draw_info;
    let whole = Rect::from_size(info.size[0], info.size[1]);
    ctx.raster
        .scissor
        .get_enabled_box(0)
        .map_or(whole, |scissor| whole.intersect(scissor))
}

/// The source of the values that vary within a rectangle.
#[derive(Clone, Copy)]
pub(crate) enum Image<'a> {
    None,
    /// Each rectangle is a bitmap tile.
    Bitmap,
    Surface(&'a Surface, ImageKind),
}

/// If there is an `image`, fragment processing must be fixed function, unless `path` bypasses it. `position` supplies
/// the secondary color and the texture coordinates.
pub(crate) fn draw_rectangles(
    ctx: &mut Context,
    shared: &mut Shared,
    path: FragmentPath,
    image: Image,
    position: &RasterPosition,
    rectangles: &[Rectangle],
) -> GlResult {
    if rectangles.is_empty() || ctx.raster.discard || !query::is_render_condition_met(ctx) {
        return Ok(());
    }
    let mut view = None;
    let kind = match image {
        Image::None => None,
        Image::Bitmap => Some(ImageKind::Bitmap),
        Image::Surface(surface, kind) => {
            let aspect = match kind {
                ImageKind::Depth => Aspect::Depth,
                ImageKind::Stencil | ImageKind::StencilBits => Aspect::Stencil,
                _ => Aspect::Color,
            };
            view = Some(surface.create_sampled_view(&*ctx.screen, aspect)?);
            Some(kind)
        }
    };
    ctx.fixed.stages.rectangle_stages = Some(RectangleStages {
        image: kind,
        bypasses_fragment_processing: !matches!(path, FragmentPath::FullPipeline),
    });
    let stages = Dirty::FIXED_PROGRAM | Dirty::PROGRAM;
    ctx.dirty |= stages;
    let result = rectangles
        .chunks(RECTANGLES_PER_DRAW)
        .try_for_each(|chunk| submit_rectangles(ctx, shared, path, view.as_ref(), position, chunk));
    ctx.fixed.stages.rectangle_stages = None;
    ctx.dirty |= stages
        | OVERRIDDEN_STATE
        | Dirty::TEXTURES
        | Dirty::DEPTH_STENCIL
        | Dirty::BLEND
        | Dirty::MULTISAMPLE;
    result
}

fn submit_rectangles(
    ctx: &mut Context,
    shared: &mut Shared,
    path: FragmentPath,
    image: Option<&pipe::TextureView>,
    position: &RasterPosition,
    rectangles: &[Rectangle],
) -> GlResult {
    update_state(ctx, shared, Dirty::DRAW - OVERRIDDEN_STATE)?;
    let Some(inputs) = ctx
        .program
        .get_executable(&shared.program)
        .map(|executable| executable.attribute_mask())
    else {
        return Ok(());
    };
    bind_rectangle_state(ctx, path, image, position, rectangles, inputs)?;
    let draw = pipe::Draw {
        instance_count: rectangles.len() as u32,
        ..pipe::Draw::new(pipe::Topology::TriangleStrip)
    };
    ctx.pipe.draw(
        &draw,
        &[pipe::DrawRange {
            first: 0,
            count: 4,
            base_vertex: 0,
        }],
    );
    Ok(())
}
