//! The state of the selection and feedback render modes: the application's buffers, and draws that await read-back.

use std::sync::Arc;

use glam::Vec4;
use vitriol_legacy::Varying;
use vitriol_legacy::replay::VertexLayout;
use vitriol_pipe as pipe;

use crate::context::Context;
use crate::context::draw::derived_programs::DerivedProgramCache;
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::{DataPointer, GlResult};

/// A variant of the application's program that captures its outputs with transform feedback.
pub(crate) struct CaptureProgram {
    pub(crate) program: pipe::Program,
    /// The captured outputs, one vector per vertex each.
    pub(crate) layout: Arc<[Varying]>,
}

/// A variant of the application's program that writes its outputs to a texture.
pub(crate) struct TextureProgram {
    pub(crate) program: pipe::Program,
    /// The captured outputs, one texel per vertex each.
    pub(crate) layout: Vec<Varying>,
    pub(crate) word_layout: VertexLayout,
}

#[derive(PartialEq)]
pub(crate) struct TextureProgramKey {
    pub(crate) is_position_only: bool,
    pub(crate) instance_stride: u32,
}

/// Buffers that consecutive draws append their vertices to.
pub(crate) struct Page {
    pub(crate) vertices: pipe::Buffer,
    pub(crate) counters: pipe::Buffer,
    /// For each draw of unknown size, the byte offset in `vertices` at which its output ends.
    pub(crate) end_offsets: pipe::Buffer,
    pub(crate) size: u64,
    /// An upper bound on the bytes written by the recorded draws.
    pub(crate) reserved_size: u64,
    /// The bytes that each recorded draw writes, or `None` if only the device knows.
    pub(crate) draw_sizes: Vec<Option<u64>>,
}

pub(crate) type AssembleFn = Box<dyn FnOnce(&[Vec4], &mut RenderModeWriter) + Send>;

pub(crate) enum PendingOperation {
    /// Assembles the primitives of one draw from its captured vertices.
    Draw(AssembleFn),
    Write(Box<dyn FnOnce(&mut RenderModeWriter) + Send>),
}

#[derive(Default)]
pub struct Capture {
    /// True while the current draw computes the raster position.
    pub(crate) for_raster_position: bool,
    pub(crate) programs: DerivedProgramCache<bool, Option<CaptureProgram>>,
    pub(crate) texture_programs: DerivedProgramCache<TextureProgramKey, Option<TextureProgram>>,
    pub(crate) pages: Vec<Page>,
    /// Operations deferred until the pages are read back, in command order.
    pub(crate) pending: Vec<PendingOperation>,
}

/// Returns true if draws must be passed to `capture_draw` instead of being rasterized.
#[inline]
pub(crate) fn is_active(ctx: &Context) -> bool {
    ctx.fixed.render.mode != gl::RENDER || ctx.fixed.render.capture.for_raster_position
}

/// Returns true if draws capture outputs other than the position.
#[inline]
pub(crate) fn captures_varyings(ctx: &Context) -> bool {
    ctx.fixed.render.mode == gl::FEEDBACK || ctx.fixed.render.capture.for_raster_position
}

/// Calls `write` once the results of all earlier draws have been written.
#[inline]
pub(crate) fn write_after_draws(
    ctx: &mut Context,
    write: impl FnOnce(&mut RenderModeWriter) + Send + 'static,
) {
    let render = &mut ctx.fixed.render;
    if render.capture.pending.is_empty() {
        write(&mut render.writer)
    } else {
        render
            .capture
            .pending
            .push(PendingOperation::Write(Box::new(write)))
    }
}

/// An array of 32-bit words in the application's memory.
#[derive(Default)]
pub struct ClientBuffer {
    /// `None` until the application specifies the buffer.
    pointer: Option<DataPointer>,
    size: usize,
    /// The number of words written, including those dropped after an overflow.
    written: usize,
}

impl ClientBuffer {
    /// # Safety
    /// `pointer` must be null or point to `size` words that stay writable while the buffer is in
    /// use, as GL requires.
    pub unsafe fn new<T>(pointer: *mut T, size: GLsizei) -> GlResult<Self> {
        ensure_non_negative!(size);
        ensure!(
            size == 0 || !pointer.is_null(),
            INVALID_VALUE,
            "buffer is NULL, but size is {}",
            size
        );
        Ok(Self {
            // SAFETY: the contracts are the same.
            pointer: Some(unsafe { DataPointer::new(pointer) }),
            size: size as usize,
            written: 0,
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn is_specified(&self) -> bool {
        self.pointer.is_some()
    }

    fn write_words(&mut self, words: impl IntoIterator<Item = u32>) {
        for word in words {
            if let Some(pointer) = self.pointer.filter(|_| self.written < self.size) {
                // SAFETY: `written < size`, and the caller of `new` guarantees `size` writable
                // words.
                unsafe {
                    pointer
                        .as_ptr()
                        .cast::<u32>()
                        .add(self.written)
                        .write_unaligned(word)
                };
            }
            self.written += 1;
        }
    }

    /// Resets the write position. Returns the number of words written, or `None` after an overflow.
    pub(crate) fn take_word_count(&mut self) -> Option<usize> {
        Some(std::mem::take(&mut self.written)).filter(|&written| written <= self.size)
    }
}

/// The minimum and maximum window depth of a set of hits.
#[derive(Clone, Copy)]
pub(crate) struct DepthRange {
    min: f32,
    max: f32,
}

impl DepthRange {
    pub const EMPTY: Self = Self {
        min: f32::INFINITY,
        max: f32::NEG_INFINITY,
    };

    pub fn from_depth(depth: f32) -> Self {
        Self {
            min: depth,
            max: depth,
        }
    }

    pub fn include(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// Storage that selection on the CPU reuses between draws.
#[derive(Default)]
pub(crate) struct SelectionScratch {
    /// In clip coordinates.
    pub positions: Vec<Vec4>,
    /// Indices into `positions`, with primitive restarts.
    pub strips: Vec<u32>,
    /// Indices into `positions`, of separate points, lines or triangles.
    pub corners: Vec<u32>,
}

/// Writes hit records or feedback tokens, according to `mode`.
pub struct RenderModeWriter {
    pub(crate) mode: GLenum,
    pub(crate) selection: ClientBuffer,
    pub(crate) feedback: ClientBuffer,
    pub(crate) feedback_type: GLenum,
    /// The hits since the name stack last changed.
    hit_depth_range: DepthRange,
    pub(crate) hit_count: usize,
}

pub struct RenderModeState {
    pub mode: GLenum,
    pub(crate) names: Vec<GLuint>,
    pub(crate) writer: RenderModeWriter,
    pub(crate) capture: Capture,
    pub(crate) selection_scratch: SelectionScratch,
}

impl Default for RenderModeState {
    fn default() -> Self {
        let writer = RenderModeWriter {
            mode: gl::RENDER,
            selection: ClientBuffer::default(),
            feedback: ClientBuffer::default(),
            feedback_type: gl::_2D,
            hit_depth_range: DepthRange::EMPTY,
            hit_count: 0,
        };
        Self {
            mode: gl::RENDER,
            names: Vec::new(),
            writer,
            capture: Capture::default(),
            selection_scratch: SelectionScratch::default(),
        }
    }
}

impl RenderModeState {
    /// Returns the buffer address for `glGetPointerv`, or `None` for any other `pname`.
    pub fn get_pointer(&self, pname: GLenum) -> Option<DataPointer> {
        match pname {
            gl::SELECTION_BUFFER_POINTER => Some(self.writer.selection.pointer.unwrap_or_default()),
            gl::FEEDBACK_BUFFER_POINTER => Some(self.writer.feedback.pointer.unwrap_or_default()),
            _ => None,
        }
    }
}

/// The vertex data that feedback mode returns.
#[derive(Clone, Copy)]
pub struct FeedbackVertex {
    pub position: Vec4,
    pub color: Vec4,
    pub tex_coord: Vec4,
}

impl RenderModeWriter {
    /// In selection mode, adds hits to the next hit record.
    pub(crate) fn record_hit(&mut self, depth_range: DepthRange) {
        if self.mode == gl::SELECT {
            self.hit_depth_range.include(depth_range);
        }
    }

    #[inline]
    pub(crate) fn write_hit_record(&mut self, names: &[GLuint]) {
        let DepthRange { min, max } =
            std::mem::replace(&mut self.hit_depth_range, DepthRange::EMPTY);
        if min <= max {
            let [min_depth, max_depth] =
                [min, max].map(|depth| (f64::from(depth) * f64::from(u32::MAX)).round() as u32);
            self.selection.write_words(
                [names.len() as u32, min_depth, max_depth]
                    .into_iter()
                    .chain(names.iter().copied()),
            );
            self.hit_count += 1;
        }
    }

    /// In feedback mode, writes `header` and then `vertices`, which are in window coordinates.
    pub fn write_feedback(&mut self, header: &[f32], vertices: &[FeedbackVertex]) {
        let sizes = match self.feedback_type {
            _ if self.mode != gl::FEEDBACK => return,
            gl::_2D => [2, 0, 0],
            gl::_3D => [3, 0, 0],
            gl::_3D_COLOR => [3, 4, 0],
            gl::_3D_COLOR_TEXTURE => [3, 4, 4],
            _ => [4; 3],
        };
        let parts = vertices.iter().flat_map(|vertex| {
            [vertex.position, vertex.color, vertex.tex_coord]
                .into_iter()
                .zip(sizes)
        });
        let values = parts.flat_map(|(part, size)| part.to_array().into_iter().take(size));
        self.feedback
            .write_words(header.iter().copied().chain(values).map(f32::to_bits));
    }
}
