//! `glXUseXFont`, which the specification defines as a sequence of GL commands.

use vitriol_state::gl;
use vitriol_winsys::glx::Glyph;

/// Calls a GL entry point of this library.
macro_rules! gl {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        let address = crate::dispatch::get_proc_address(stringify!($name).as_bytes());
        let function = std::mem::transmute::<*const std::ffi::c_void, Option<unsafe extern "C" fn($($type),*)>>(address);
        function.map(|function| function($($argument),*))
    }};
}

/// Compiles a display list for each glyph. The list names start at `base`.
pub fn compile_glyph_lists(glyphs: &[Glyph], base: u32) {
    let unpack = [
        (gl::UNPACK_ALIGNMENT, 1),
        (gl::UNPACK_LSB_FIRST, 0),
        (gl::UNPACK_ROW_LENGTH, 0),
        (gl::UNPACK_SKIP_ROWS, 0),
    ];
    // SAFETY: the types are those of the commands, and each glyph holds its whole bitmap as the unpack state reads it.
    unsafe {
        gl!(glPushClientAttrib(gl::CLIENT_PIXEL_STORE_BIT => u32));
        gl!(glBindBuffer(gl::PIXEL_UNPACK_BUFFER => u32, 0 => u32));
        for (name, value) in unpack.into_iter().chain([(gl::UNPACK_SKIP_PIXELS, 0)]) {
            gl!(glPixelStorei(name => u32, value => i32));
        }
        for (glyph, list) in glyphs.iter().zip(base..=u32::MAX) {
            let Glyph {
                size: [width, height],
                origin: [x, y],
                advance,
                ..
            } = *glyph;
            let bits = glyph.bits.as_ptr();
            gl!(glNewList(list => u32, gl::COMPILE => u32));
            gl!(glBitmap(width => i32, height => i32, x => f32, y => f32, advance => f32, 0.0 => f32, bits => *const u8));
            gl!(glEndList());
        }
        gl!(glPopClientAttrib());
    }
}
