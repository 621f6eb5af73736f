//! The glyphs of an X font, as bitmaps for `glXUseXFont`.

use std::ops::Range;

use x11rb::connection::Connection as _;
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::xproto::{
    ChangeGCAux, Char2b, Charinfo, ConnectionExt, CreateGCAux, GcontextWrapper, ImageFormat,
    ImageOrder, PixmapWrapper, QueryFontReply, Rectangle,
};

use super::Connection;

/// The arguments of `glBitmap`. Rows run from the bottom up, most significant bit first, and are padded to bytes.
#[derive(Default)]
pub struct Glyph {
    pub size: [i32; 2],
    pub origin: [f32; 2],
    pub advance: f32,
    pub bits: Vec<u8>,
}

impl Connection {
    /// Returns an empty glyph for each character that the font does not define.
    pub fn rasterize_glyphs(
        &self,
        font: u32,
        characters: Range<i32>,
    ) -> Result<Vec<Glyph>, ReplyOrIdError> {
        let info = self.xcb.query_font(font)?.reply()?;
        let glyph = |character: i32| {
            let found = u16::try_from(character)
                .ok()
                .and_then(|code| Some((code, get_glyph_metrics(&info, code)?)));
            found.map_or_else(
                || Ok(Glyph::default()),
                |(code, metrics)| self.rasterize_glyph(font, code, metrics),
            )
        };
        characters.map(glyph).collect()
    }

    fn rasterize_glyph(
        &self,
        font: u32,
        code: u16,
        metrics: Charinfo,
    ) -> Result<Glyph, ReplyOrIdError> {
        let Charinfo {
            left_side_bearing: left,
            right_side_bearing: right,
            ascent,
            descent,
            ..
        } = metrics;
        let mut glyph = Glyph {
            advance: metrics.character_width.into(),
            ..Glyph::default()
        };
        let [width, height] = [right.saturating_sub(left), ascent.saturating_add(descent)]
            .map(|side| side.max(0) as u16);
        if width == 0 || height == 0 {
            return Ok(glyph);
        }
        let xcb = &self.xcb;
        let setup = xcb.setup();
        let pixmap_owner = PixmapWrapper::create_pixmap(
            xcb,
            1,
            setup.roots[self.default_screen].root,
            width,
            height,
        )?;
        let gc_values = CreateGCAux::new().font(font).foreground(0).background(0);
        let gc_owner = GcontextWrapper::create_gc(xcb, pixmap_owner.pixmap(), &gc_values)?;
        let pixmap = pixmap_owner.pixmap();
        let gc = gc_owner.gcontext();
        let [byte1, byte2] = code.to_be_bytes();
        xcb.poly_fill_rectangle(
            pixmap,
            gc,
            &[Rectangle {
                x: 0,
                y: 0,
                width,
                height,
            }],
        )?
        .ignore_error();
        xcb.change_gc(gc, &ChangeGCAux::new().foreground(1))?
            .ignore_error();
        xcb.image_text16(pixmap, gc, -left, ascent, &[Char2b { byte1, byte2 }])?
            .ignore_error();
        let image = xcb
            .get_image(ImageFormat::XY_PIXMAP, pixmap, 0, 0, width, height, 1)?
            .reply()?
            .data;

        let stride =
            usize::from(width).next_multiple_of(setup.bitmap_format_scanline_pad.into()) / 8;
        let reversed = setup.bitmap_format_bit_order == ImageOrder::LSB_FIRST;
        let bytes = image
            .chunks_exact(stride)
            .rev()
            .flat_map(|row| &row[..usize::from(width).div_ceil(8)]);
        glyph.bits = bytes
            .map(|&byte| if reversed { byte.reverse_bits() } else { byte })
            .collect();
        glyph.size = [width, height].map(i32::from);
        glyph.origin = [-f32::from(left), descent.into()];
        Ok(glyph)
    }
}

fn get_glyph_metrics(font: &QueryFontReply, code: u16) -> Option<Charinfo> {
    let columns = font.min_char_or_byte2..=font.max_char_or_byte2;
    let (row, column) = if font.max_byte1 == 0 {
        (0, code)
    } else {
        ((code >> 8) as u8, code & 0xff)
    };
    if !(font.min_byte1..=font.max_byte1).contains(&row) || !columns.contains(&column) {
        return None;
    }
    let index =
        usize::from(row - font.min_byte1) * columns.len() + usize::from(column - columns.start());
    // If `char_infos` is empty, every character has the same metrics.
    if font.char_infos.is_empty() {
        Some(font.min_bounds)
    } else {
        font.char_infos.get(index).copied()
    }
}
