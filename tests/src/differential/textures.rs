//! Textures, and every way to write to one that draws may be sampling or rendering to.

use super::framebuffers::{SIDE, TARGET_COUNT};
use super::sequence::Sequence;
use crate::harness::*;

/// The first `TARGET_COUNT` are also attachments.
pub const TEXTURE_COUNT: usize = 6;
/// The active unit between operations. No program samples it.
pub const SPARE_UNIT: u32 = gl::TEXTURE3;
const TEXEL_BUFFER_UNIT: u32 = 2;

pub struct Textures {
    pub names: [u32; TEXTURE_COUNT],
    texel_buffer: u32,
    sampler: u32,
}

fn get_side(index: usize, level: i32) -> i32 {
    (if index <= TARGET_COUNT {
        SIDE
    } else {
        SIDE / 2
    }) >> level
}

/// Specifies a level of the texture that is bound to the active unit.
fn specify_level(random: &mut Random, index: usize, level: i32) {
    let side = get_side(index, level);
    let texels = random.create_bytes((4 * side * side) as usize);
    let (format, data) = (gl::RGBA8 as i32, texels.as_ptr().cast());
    // SAFETY: `texels` has the size of the level.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            level,
            format,
            side,
            side,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            data,
        )
    };
}

fn create_texture(random: &mut Random, index: usize) -> u32 {
    let texture = generate_name(gl::GenTextures);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ActiveTexture(SPARE_UNIT);
        gl::BindTexture(gl::TEXTURE_2D, texture);
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAX_LEVEL, 1);
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
    }
    (0..2).for_each(|level| specify_level(random, index, level));
    texture
}

impl Textures {
    pub fn new(random: &mut Random) -> Self {
        let sampler = generate_name(gl::CreateSamplers);
        let mut texel_buffer = 0;
        // SAFETY: there is one name.
        unsafe {
            gl::CreateTextures(gl::TEXTURE_BUFFER, 1, &mut texel_buffer);
            gl::SamplerParameteri(
                sampler,
                gl::TEXTURE_MIN_FILTER,
                gl::NEAREST_MIPMAP_NEAREST as i32,
            );
            gl::SamplerParameteri(sampler, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
            gl::SamplerParameteri(sampler, gl::TEXTURE_WRAP_S, gl::MIRRORED_REPEAT as i32);
        }
        Self {
            names: std::array::from_fn(|index| create_texture(random, index)),
            texel_buffer,
            sampler,
        }
    }

    pub fn print_digests(&self, sequence: &Sequence) {
        for (index, texture) in self.names.into_iter().enumerate() {
            let mut texels = vec![0u8; (4 * get_side(index, 0).pow(2)) as usize];
            let size = texels.len() as i32;
            // SAFETY: the size is that of `texels`.
            unsafe {
                gl::GetTextureImage(
                    texture,
                    0,
                    gl::RGBA,
                    gl::UNSIGNED_BYTE,
                    size,
                    texels.as_mut_ptr().cast(),
                )
            };
            sequence.print_digest(&format!("texture {index}"), &texels);
        }
    }

    pub fn delete(&self) {
        // SAFETY: each count is that of its names.
        unsafe {
            gl::DeleteTextures(TEXTURE_COUNT as i32, self.names.as_ptr());
            gl::DeleteTextures(1, &self.texel_buffer);
            gl::DeleteSamplers(1, &self.sampler);
        }
    }
}

fn bind_texture(sequence: &mut Sequence, unit: usize, index: usize) {
    sequence.bindings.unit_textures[unit] = index;
    // SAFETY: the command takes no pointer.
    unsafe { gl::BindTextureUnit(unit as u32, sequence.textures.names[index]) };
}

/// Unbinds the texture that is drawn to.
pub fn avoid_feedback_loop(sequence: &mut Sequence) {
    for unit in 0..sequence.bindings.unit_textures.len() {
        if sequence.bindings.unit_textures[unit] == sequence.bindings.target {
            bind_texture(sequence, unit, TARGET_COUNT + unit);
        }
    }
}

fn attach_texel_buffer(sequence: &mut Sequence) {
    let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 256);
    // SAFETY: the command takes no pointer.
    unsafe {
        gl::TextureBufferRange(
            sequence.textures.texel_buffer,
            gl::R32UI,
            buffer,
            offset,
            256,
        )
    };
}

pub fn bind_all(sequence: &mut Sequence) {
    attach_texel_buffer(sequence);
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ActiveTexture(SPARE_UNIT);
        for unit in 0..=TEXEL_BUFFER_UNIT {
            gl::BindTextureUnit(unit, 0);
            gl::BindSampler(unit, 0);
        }
        gl::BindTextureUnit(TEXEL_BUFFER_UNIT, sequence.textures.texel_buffer);
    }
    for unit in 0..sequence.bindings.unit_textures.len() {
        let index = sequence.random.next_index(TEXTURE_COUNT);
        bind_texture(sequence, unit, index);
    }
}

pub fn change_texture_binding(sequence: &mut Sequence) {
    let unit = sequence.random.next_index(2);
    let index = sequence.random.next_index(TEXTURE_COUNT);
    match sequence.random.next_below(6) {
        // SAFETY: the command takes no pointer.
        0 => unsafe { gl::BindSampler(1, sequence.random.pick(&[0, sequence.textures.sampler])) },
        1 => attach_texel_buffer(sequence),
        _ => bind_texture(sequence, unit, index),
    }
}

pub fn write_texture(sequence: &mut Sequence) {
    let Sequence {
        random,
        textures,
        buffers,
        bindings,
        ..
    } = sequence;
    let any_index = random.next_index(TEXTURE_COUNT);
    let index = random.pick(&[
        bindings.unit_textures[0],
        bindings.unit_textures[1],
        any_index,
    ]);
    let texture = textures.names[index];
    let other_texture =
        textures.names[(index + 1 + random.next_index(TEXTURE_COUNT - 1)) % TEXTURE_COUNT];
    let [x, y] = [(); 2].map(|()| random.next_below(8) as i32);
    let [width, height] = [x, y].map(|start| 1 + random.next_below(8 - start as u32) as i32);
    let texels = random.create_bytes((4 * SIDE * SIDE) as usize);
    let data = texels.as_ptr().cast();
    let format = random.pick(&[gl::RGBA, gl::BGRA]);
    // SAFETY: `texels` and the buffer range hold the largest level.
    unsafe {
        match random.next_below(10) {
            0..3 => {
                let level = random.pick(&[0, 0, 0, 1]);
                let side = get_side(index, level);
                gl::TextureSubImage2D(
                    texture,
                    level,
                    0,
                    0,
                    side,
                    side,
                    format,
                    gl::UNSIGNED_BYTE,
                    data,
                );
            }
            3 => gl::TextureSubImage2D(
                texture,
                0,
                x,
                y,
                width,
                height,
                format,
                gl::UNSIGNED_BYTE,
                data,
            ),
            4 => {
                gl::BindTexture(gl::TEXTURE_2D, texture);
                specify_level(random, index, 0);
            }
            5 => {
                let (buffer, offset) = buffers.pick_range(random, 4);
                gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, buffer);
                gl::TextureSubImage2D(
                    texture,
                    0,
                    x,
                    y,
                    width,
                    height,
                    format,
                    gl::UNSIGNED_BYTE,
                    offset as _,
                );
                gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
            }
            // Llvmpipe applies conditional rendering to the remaining commands, which GL does not.
            _ if bindings.queries.is_conditional() => {}
            6 if index != bindings.target => {
                gl::CopyTextureSubImage2D(texture, 0, x, y, y, x, width, height)
            }
            7 => gl::ClearTexSubImage(
                texture,
                0,
                x,
                y,
                0,
                width,
                height,
                1,
                format,
                gl::UNSIGNED_BYTE,
                data,
            ),
            _ => {
                let target = gl::TEXTURE_2D;
                gl::CopyImageSubData(
                    other_texture,
                    target,
                    0,
                    0,
                    0,
                    0,
                    texture,
                    target,
                    0,
                    x,
                    y,
                    0,
                    width,
                    height,
                    1,
                );
            }
        }
    }
}

pub fn recreate_texture(sequence: &mut Sequence) {
    super::queries::end_all(sequence);
    let index = sequence.random.next_index(TEXTURE_COUNT);
    // SAFETY: there is one name.
    unsafe { gl::DeleteTextures(1, &sequence.textures.names[index]) };
    sequence.textures.names[index] = create_texture(&mut sequence.random, index);
    sequence.bind_shared_objects();
}
