//! Helpers that the frames share. A helper that creates a GL object leaves it bound.

mod geometry;
mod program;
mod target;
mod texture;

pub use std::ptr::null;

pub use geometry::*;
pub use glam::{Mat4, Vec2, Vec3, Vec4, vec2, vec3, vec4};
pub use program::*;
pub use target::*;
pub use texture::*;
pub use vitriol_client::{create_bound_buffer, generate_name, gl};

pub use crate::scene::{PALETTE, Scene};

/// The size of a typical window.
pub const WINDOW: [i32; 2] = [1280, 720];

/// Returns a pseudorandom number that depends only on `index` and `stream`.
pub fn hash_index(index: usize, stream: usize) -> usize {
    let mut value = index as u64 + ((stream as u64 + 1) << 32);
    for _ in 0..2 {
        value = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        value ^= value >> 32;
    }
    (value >> 40) as usize
}

/// Maps [`hash_index`] to the range from 0 to 1.
pub fn hash_to_unit(index: usize, stream: usize) -> f32 {
    hash_index(index, stream) as f32 / (1 << 24) as f32
}

/// Returns a pseudorandom point in a rectangle of `size`.
pub fn hash_to_point(index: usize, size: [i32; 2]) -> Vec2 {
    vec2(
        hash_to_unit(index, 1) * size[0] as f32,
        hash_to_unit(index, 2) * size[1] as f32,
    )
    .floor()
}

pub fn get_color(index: usize) -> [u8; 4] {
    PALETTE[index % PALETTE.len()]
}

pub fn get_float_color(index: usize) -> Vec4 {
    Vec4::from(get_color(index).map(f32::from)) / 255.0
}

/// Returns an angle that advances with `frame`, and repeats so that the load is stationary.
pub fn get_phase(frame: usize) -> f32 {
    (frame % 32) as f32 * std::f32::consts::TAU / 32.0
}

pub fn set_enabled(capability: u32, enabled: bool) {
    // SAFETY: the commands take no pointer.
    unsafe {
        if enabled {
            gl::Enable(capability);
        } else {
            gl::Disable(capability);
        }
    }
}

pub fn enable_all(capabilities: &[u32]) {
    for &capability in capabilities {
        set_enabled(capability, true);
    }
}

pub fn disable_all(capabilities: &[u32]) {
    for &capability in capabilities {
        set_enabled(capability, false);
    }
}

/// Enables blending by source alpha.
pub fn enable_alpha_blending() {
    set_enabled(gl::BLEND, true);
    // SAFETY: the command takes no pointer.
    unsafe { gl::BlendFunc(gl::SRC_ALPHA, gl::ONE_MINUS_SRC_ALPHA) };
}

/// Loads the fixed-function matrices, and leaves the model-view matrix selected.
pub fn load_matrices(projection: Mat4, model_view: Mat4) {
    for (mode, matrix) in [(gl::PROJECTION, projection), (gl::MODELVIEW, model_view)] {
        // SAFETY: the pointer is to one matrix.
        unsafe {
            gl::MatrixMode(mode);
            gl::LoadMatrixf(matrix.as_ref().as_ptr());
        }
    }
}

/// Returns a new display list of the commands that `emit` issues.
pub fn compile_list(emit: impl FnOnce()) -> u32 {
    // SAFETY: the commands take no pointer.
    unsafe {
        let list = gl::GenLists(1);
        gl::NewList(list, gl::COMPILE);
        emit();
        gl::EndList();
        list
    }
}

/// Creates a buffer of `size` bytes with undefined contents.
pub fn create_empty_buffer(target: u32, size: usize, usage: u32) -> u32 {
    let buffer = generate_name(gl::GenBuffers);
    // SAFETY: the data pointer may be null.
    unsafe {
        gl::BindBuffer(target, buffer);
        gl::BufferData(target, size as isize, null(), usage);
    }
    buffer
}

/// Calls `glBufferData`.
pub fn set_buffer_data<T: Copy>(target: u32, data: &[T], usage: u32) {
    // SAFETY: the data is passed with its size.
    unsafe {
        gl::BufferData(
            target,
            size_of_val(data) as isize,
            data.as_ptr().cast(),
            usage,
        )
    }
}

/// Calls `glBufferSubData`.
pub fn update_buffer<T: Copy>(target: u32, offset: usize, data: &[T]) {
    let size = size_of_val(data) as isize;
    // SAFETY: the data is passed with its size.
    unsafe { gl::BufferSubData(target, offset as isize, size, data.as_ptr().cast()) }
}

/// Maps a range of the bound buffer for writing with the further bits `access`, copies `data` to
/// it and unmaps it.
pub fn write_mapped_range<T: Copy>(target: u32, offset: usize, data: &[T], access: u32) {
    let size = size_of_val(data);
    // SAFETY: the mapped range has the size of `data`.
    unsafe {
        let pointer = gl::MapBufferRange(
            target,
            offset as isize,
            size as isize,
            gl::MAP_WRITE_BIT | access,
        );
        assert!(!pointer.is_null(), "glMapBufferRange failed");
        pointer.copy_from_nonoverlapping(data.as_ptr().cast(), size);
        if access & gl::MAP_FLUSH_EXPLICIT_BIT != 0 {
            gl::FlushMappedBufferRange(target, 0, size as isize);
        }
        gl::UnmapBuffer(target);
    }
}

/// Enables or disables writes to all color channels.
pub fn set_color_writes(enabled: bool) {
    let flag = u8::from(enabled);
    // SAFETY: the command takes no pointer.
    unsafe { gl::ColorMask(flag, flag, flag, flag) };
}

/// A buffer that is filled through unsynchronized mappings, and orphaned when it is full.
pub struct StreamBuffer {
    pub name: u32,
    target: u32,
    size: usize,
    offset: usize,
}

impl StreamBuffer {
    pub fn new(target: u32, size: usize) -> Self {
        let name = create_empty_buffer(target, size, gl::STREAM_DRAW);
        Self {
            name,
            target,
            size,
            offset: 0,
        }
    }

    /// Binds the buffer, writes `data` at a multiple of `alignment`, and returns that offset.
    pub fn append<T: Copy>(&mut self, data: &[T], alignment: usize) -> usize {
        let mut offset = self.offset.next_multiple_of(alignment);
        let mut access = gl::MAP_UNSYNCHRONIZED_BIT;
        if offset + size_of_val(data) > self.size {
            offset = 0;
            access = gl::MAP_INVALIDATE_BUFFER_BIT;
        }
        // SAFETY: the command takes no pointer.
        unsafe { gl::BindBuffer(self.target, self.name) };
        write_mapped_range(
            self.target,
            offset,
            data,
            access | gl::MAP_FLUSH_EXPLICIT_BIT,
        );
        self.offset = offset + size_of_val(data);
        offset
    }
}

/// Calls `glGetError`, as Python's bindings do after each command.
pub fn check_error() {
    assert_eq!(vitriol_client::get_error(), gl::NO_ERROR);
}

/// Waits for and deletes `fence` unless it is null, and replaces it with a new fence.
///
/// # Safety
///
/// `fence` must be null or a sync object.
pub unsafe fn replace_fence(fence: &mut gl::types::GLsync) {
    // SAFETY: the caller guarantees that a non-null `fence` is a sync object.
    unsafe {
        let previous = std::mem::replace(fence, gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0));
        if !previous.is_null() {
            gl::ClientWaitSync(previous, gl::SYNC_FLUSH_COMMANDS_BIT, u64::MAX);
            gl::DeleteSync(previous);
        }
    }
}
