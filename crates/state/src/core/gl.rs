//! GL's C types, and its enums without the `GL_` prefix.
//!
//! Every enum is a `u32`, `TRUE` and `FALSE` included. A name that would start with a digit gets an underscore: `_2D`.

#![allow(non_upper_case_globals)]

use std::ffi::{c_char, c_void};

pub type GLenum = u32;
pub type GLboolean = u8;
pub type GLbitfield = u32;
pub type GLbyte = i8;
pub type GLubyte = u8;
pub type GLshort = i16;
pub type GLushort = u16;
pub type GLint = i32;
pub type GLuint = u32;
pub type GLint64 = i64;
pub type GLuint64 = u64;
pub type GLsizei = i32;
pub type GLfixed = i32;
pub type GLclampx = i32;
pub type GLhalf = u16;
pub type GLfloat = f32;
pub type GLclampf = f32;
pub type GLdouble = f64;
pub type GLclampd = f64;
pub type GLchar = c_char;
pub type GLintptr = isize;
pub type GLsizeiptr = isize;
/// A pointer in C. The value is an object name, and is never dereferenced.
pub type GLsync = usize;
pub type GLeglImageOES = *mut c_void;
pub type GLDEBUGPROC = Option<
    unsafe extern "C" fn(GLenum, GLenum, GLuint, GLenum, GLsizei, *const GLchar, *mut c_void),
>;

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

/// Displays an enum for a message: `GL_TEXTURE_2D (0x0de1)`, or only the number if it has no unique name.
#[derive(Clone, Copy)]
pub struct EnumName(pub GLenum);

impl std::fmt::Display for EnumName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Ok(index) = NAME_RANGES.binary_search_by_key(&self.0, |(value, _)| *value) else {
            return write!(formatter, "{:#06x}", self.0);
        };
        let range = &NAME_RANGES[index].1;
        write!(
            formatter,
            "{} ({:#06x})",
            &NAMES[range.start as usize..range.end as usize],
            self.0
        )
    }
}
