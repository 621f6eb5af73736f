//! Buffers bitmaps, and draws all that are buffered with one draw.
//!
//! A bitmap is cut into tiles of 8 by 16 pixels. A tile is one rectangle, whose 128 bits are a vertex attribute that the
//! fragment stage tests. A glyph therefore needs no texture, no upload and no cache. Tiles count as pending geometry,
//! so any command that could affect them draws them first.

use glam::Vec2;
use vitriol_legacy::pixel_rectangle::BITMAP_TILE_SIZE;

use crate::atoms::fixed_program;
use crate::atoms::rectangles::FragmentPath;
use crate::compat::rectangles::{self, Image};
use crate::context::fixed_function::RasterPosition;
use crate::context::pixel::rectangles::Rectangle;
use crate::context::pixel::store::ImageSpan;
use crate::context::{Context, Mode};
use crate::core::GlResult;
use crate::objects::Shared;

const TILE_WIDTH: usize = BITMAP_TILE_SIZE[0] as usize;
const TILE_HEIGHT: usize = BITMAP_TILE_SIZE[1] as usize;

/// Tiles are drawn when this many are buffered.
const MAX_PENDING_TILES: usize = 4096;

/// A bitmap in client memory.
pub(crate) struct Bitmap<'a> {
    /// The bytes of `span`.
    pub bytes: &'a [u8],
    pub span: ImageSpan,
    pub width: usize,
    pub is_lsb_first: bool,
}

impl Bitmap<'_> {
    /// Returns the tile of the bytes at index `column` in the rows from `first_row`. Each byte of the result is one
    /// row, with the leftmost pixel in its most significant bit.
    #[inline]
    fn read_tile(&self, column: usize, first_row: usize) -> u128 {
        let span = &self.span;
        let mut rows = [0u8; TILE_HEIGHT];
        let mut offset = first_row * span.row_stride + column;
        for row in rows.iter_mut().take(span.row_count - first_row) {
            *row = self.bytes[offset];
            offset += span.row_stride;
        }
        let mut bits = u128::from_le_bytes(rows);
        if self.is_lsb_first {
            bits = bits.reverse_bits().swap_bytes();
        }
        // The first and the last byte of a row can have bits that are outside the bitmap.
        let get_mask_from =
            |bit: usize| u8::MAX.unbounded_shr(bit.saturating_sub(column * TILE_WIDTH) as u32);
        let mask = get_mask_from(span.first_bit) & !get_mask_from(span.first_bit + self.width);
        bits & u128::from_le_bytes([mask; TILE_HEIGHT])
    }
}

#[inline]
fn have_equal_shared_attributes(a: &RasterPosition, b: &RasterPosition) -> bool {
    let pairs = a.tex_coords.iter().zip(&b.tex_coords);
    let are_equal = pairs.fold(a.secondary_color.cmpeq(b.secondary_color), |all, (a, b)| {
        all & a.cmpeq(*b)
    });
    are_equal.all()
}

/// Buffers `bitmap` with its lower left corner at the window coordinates `origin`. The framebuffer state must be
/// validated, and no immediate-mode vertices may be buffered.
#[inline]
pub(crate) fn append_bitmap(
    ctx: &mut Context,
    shared: &mut Shared,
    bitmap: &Bitmap,
    origin: Vec2,
) -> GlResult {
    if !have_equal_shared_attributes(&ctx.pixel.bitmaps.position, &ctx.fixed.position) {
        draw_pending_bitmaps(ctx, shared)?;
        ctx.pixel.bitmaps.position = ctx.fixed.position;
    }
    let tile_size = Vec2::new(TILE_WIDTH as f32, TILE_HEIGHT as f32);
    let framebuffer_size = Vec2::from(ctx.framebuffer.draw_info.size.map(|size| size as f32));
    let origin = origin - Vec2::X * bitmap.span.first_bit as f32;
    for first_row in (0..bitmap.span.row_count).step_by(TILE_HEIGHT) {
        for column in 0..bitmap.span.row_bytes {
            let low = origin + Vec2::new((column * TILE_WIDTH) as f32, first_row as f32);
            let high = low + tile_size;
            let is_visible = low.cmplt(framebuffer_size).all() && high.cmpgt(Vec2::ZERO).all();
            let bits = bitmap.read_tile(column, first_row);
            if !is_visible || bits == 0 {
                continue;
            }
            ctx.mode |= Mode::PENDING_GEOMETRY;
            ctx.pixel.bitmaps.tiles.push(Rectangle {
                edges: [low.x, low.y, high.x, high.y],
                image_data: [0, 32, 64, 96].map(|shift| (bits >> shift) as u32),
                ..Rectangle::from_raster_position(&ctx.fixed.position)
            });
            if ctx.pixel.bitmaps.tiles.len() == MAX_PENDING_TILES {
                draw_pending_bitmaps(ctx, shared)?;
            }
        }
    }
    Ok(())
}

#[inline(always)]
pub(crate) fn draw_pending_bitmaps(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    #[inline(never)]
    fn draw(ctx: &mut Context, shared: &mut Shared) -> GlResult {
        let mut tiles = std::mem::take(&mut ctx.pixel.bitmaps.tiles);
        let result = draw_tiles(ctx, shared, &tiles);
        tiles.clear();
        ctx.pixel.bitmaps.tiles = tiles;
        result
    }
    if ctx.pixel.bitmaps.tiles.is_empty() {
        Ok(())
    } else {
        draw(ctx, shared)
    }
}

fn draw_tiles(ctx: &mut Context, shared: &mut Shared, tiles: &[Rectangle]) -> GlResult {
    let position = ctx.pixel.bitmaps.position;
    let path = FragmentPath::FullPipeline;
    if fixed_program::get_user_fragment_stage(ctx, shared)?.is_none() {
        return rectangles::draw_rectangles(ctx, shared, path, Image::Bitmap, &position, tiles);
    }
    // The application's fragment stage tests no bits, so each run of set bits becomes a rectangle.
    let mut runs = Vec::new();
    for tile in tiles {
        let [left, bottom, ..] = tile.edges;
        let rows = tile.image_data.map(u32::to_le_bytes);
        for (y, &row) in (0u8..).zip(rows.as_flattened()) {
            let y = bottom + f32::from(y);
            let mut remaining = row;
            while remaining != 0 {
                let start = remaining.leading_zeros();
                let end = start + (remaining << start).leading_ones();
                let edges = [left + start as f32, y, left + end as f32, y + 1.0];
                runs.push(Rectangle { edges, ..*tile });
                remaining &= u8::MAX.unbounded_shr(end);
            }
        }
    }
    rectangles::draw_rectangles(ctx, shared, path, Image::None, &position, &runs)
}
