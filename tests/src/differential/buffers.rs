//! Buffers, and every way to write to one that draws may be reading.

use std::ptr::null;

use super::sequence::Sequence;
use crate::harness::*;

/// They lie on both sides of the sizes at which the driver changes its way of writing. The last is mapped persistently.
const SIZES: [usize; 5] = [4096, 16384, 49152, 163_840, 8192];
const PERSISTENT: usize = SIZES.len() - 1;
/// Every range that `pick_range` returns has this many bytes.
pub const RANGE_BYTES: usize = 2560;
const FEEDBACK_BYTES: usize = 1024;
const INDEX_COUNT: usize = 128;
pub const COMMAND_COUNT: usize = 32;
pub const COMMAND_STRIDE: usize = 32;

pub struct Buffers {
    names: [u32; SIZES.len()],
    mapping: *mut u8,
    pub indices: u32,
    pub commands: u32,
    pub feedback: u32,
    pub client_vertices: Vec<u8>,
}

fn create_buffer(data: &[u8], usage: u32) -> u32 {
    let buffer = generate_name(gl::CreateBuffers);
    // SAFETY: the size is that of `data`.
    unsafe { gl::NamedBufferData(buffer, data.len() as isize, data.as_ptr().cast(), usage) };
    buffer
}

fn create_random_buffer(random: &mut Random, size: usize) -> u32 {
    create_buffer(
        &random.create_bytes(size),
        random.pick(&[gl::STATIC_DRAW, gl::DYNAMIC_DRAW, gl::STREAM_DRAW]),
    )
}

pub fn write_range(buffer: u32, offset: isize, data: &[u8]) {
    // SAFETY: the size is that of `data`.
    unsafe { gl::NamedBufferSubData(buffer, offset, data.len() as isize, data.as_ptr().cast()) };
}

fn read_range(buffer: u32, offset: isize, size: usize) -> Vec<u8> {
    let mut data = vec![0u8; size];
    // SAFETY: the size is that of `data`.
    unsafe { gl::GetNamedBufferSubData(buffer, offset, size as isize, data.as_mut_ptr().cast()) };
    data
}

/// Indices are below 256, whether they are read as 8 or as 16 bits.
fn create_indices(random: &mut Random, count: usize) -> Vec<u8> {
    random
        .create_bytes(count)
        .into_iter()
        .flat_map(|index| [index, 0])
        .collect()
}

/// Commands that are valid with and without indices.
fn create_commands(random: &mut Random, count: usize) -> Vec<u8> {
    let bounds: [u32; COMMAND_STRIDE / 4] = [8, 3, 20, 20, 20, 1, 1, 1];
    (0..count)
        .flat_map(|_| bounds)
        .flat_map(|bound| random.next_below(bound).to_ne_bytes())
        .collect()
}

impl Buffers {
    pub fn new(random: &mut Random) -> Self {
        let names = SIZES.map(|size| create_random_buffer(random, size));
        let data = random.create_bytes(SIZES[PERSISTENT]);
        let size = data.len() as isize;
        let access = gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
        // SAFETY: the size is that of `data`.
        let mapping = unsafe {
            gl::NamedBufferStorage(
                names[PERSISTENT],
                size,
                data.as_ptr().cast(),
                access | gl::DYNAMIC_STORAGE_BIT,
            );
            gl::MapNamedBufferRange(names[PERSISTENT], 0, size, access).cast()
        };
        Self {
            names,
            mapping,
            indices: create_buffer(&create_indices(random, INDEX_COUNT), gl::DYNAMIC_DRAW),
            commands: create_buffer(&create_commands(random, COMMAND_COUNT), gl::DYNAMIC_DRAW),
            feedback: create_random_buffer(random, FEEDBACK_BYTES),
            client_vertices: random.create_bytes(2 * RANGE_BYTES),
        }
    }

    /// Most ranges lie near the start of their buffer, so that reads and writes meet.
    fn pick_index_and_offset(random: &mut Random, alignment: usize) -> (usize, isize) {
        let index = random.next_index(SIZES.len());
        let limit = random.pick(&[512, 512, SIZES[index] - RANGE_BYTES]);
        (
            index,
            (random.next_index(limit / alignment) * alignment) as isize,
        )
    }

    /// A buffer's name and an offset in it.
    pub fn pick_range(&self, random: &mut Random, alignment: usize) -> (u32, isize) {
        let (index, offset) = Self::pick_index_and_offset(random, alignment);
        (self.names[index], offset)
    }

    pub fn print_digests(&self, sequence: &Sequence) {
        for (index, size) in SIZES.into_iter().enumerate() {
            sequence.print_digest(
                &format!("buffer {index}"),
                &read_range(self.names[index], 0, size),
            );
        }
        sequence.print_digest(
            "feedback buffer",
            &read_range(self.feedback, 0, FEEDBACK_BYTES),
        );
    }

    pub fn delete(&self) {
        let names = [
            &self.names[..],
            &[self.indices, self.commands, self.feedback],
        ]
        .concat();
        // SAFETY: the count is that of `names`.
        unsafe { gl::DeleteBuffers(names.len() as i32, names.as_ptr()) };
    }
}

fn write_through_mapping(buffer: u32, offset: isize, data: &[u8], access: u32) {
    let size = data.len() as isize;
    // SAFETY: the mapping has the size of `data`.
    unsafe {
        let mapping = gl::MapNamedBufferRange(buffer, offset, size, gl::MAP_WRITE_BIT | access);
        mapping.cast::<u8>().copy_from(data.as_ptr(), data.len());
        if access & gl::MAP_FLUSH_EXPLICIT_BIT != 0 {
            gl::FlushMappedNamedBufferRange(buffer, 0, size);
        }
        gl::UnmapNamedBuffer(buffer);
    }
}

pub fn write_buffer(sequence: &mut Sequence) {
    let Sequence {
        random,
        buffers,
        bindings,
        ..
    } = sequence;
    let (index, offset) = Buffers::pick_index_and_offset(random, 4);
    let buffer = buffers.names[index];
    let length = 4 + 4 * random.next_index(200);
    let data = random.create_bytes(length);
    let size = length as isize;
    // SAFETY: each size is that of the data that is passed with it, and the range lies in the buffer.
    unsafe {
        match random.next_below(10) {
            0 | 1 => write_range(buffer, offset, &data),
            2 => {
                let value = data.as_ptr().cast();
                gl::ClearNamedBufferSubData(
                    buffer,
                    gl::R32UI,
                    offset,
                    size,
                    gl::RED_INTEGER,
                    gl::UNSIGNED_INT,
                    value,
                );
            }
            3 => match buffers.pick_range(random, 1) {
                (source, start) if source != buffer => {
                    gl::CopyNamedBufferSubData(source, buffer, start, offset, size)
                }
                _ if bindings.queries.has_open_feedback() => {}
                _ => gl::CopyNamedBufferSubData(buffers.feedback, buffer, 0, offset, size),
            },
            _ if index == PERSISTENT => {
                let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
                gl::ClientWaitSync(fence, gl::SYNC_FLUSH_COMMANDS_BIT, u64::MAX);
                gl::DeleteSync(fence);
                buffers
                    .mapping
                    .offset(offset)
                    .copy_from(data.as_ptr(), length);
            }
            4 => {
                gl::NamedBufferData(buffer, SIZES[index] as isize, null(), gl::STREAM_DRAW);
                write_range(buffer, 0, &data);
                write_range(buffer, size, &random.create_bytes(SIZES[index] - length));
            }
            5 => {
                let data = random.create_bytes(SIZES[index]);
                gl::NamedBufferData(
                    buffer,
                    data.len() as isize,
                    data.as_ptr().cast(),
                    gl::DYNAMIC_DRAW,
                );
            }
            6 => write_through_mapping(
                buffer,
                0,
                &random.create_bytes(SIZES[index]),
                gl::MAP_INVALIDATE_BUFFER_BIT,
            ),
            _ => {
                let accesses = [
                    0,
                    gl::MAP_READ_BIT,
                    gl::MAP_INVALIDATE_RANGE_BIT,
                    gl::MAP_FLUSH_EXPLICIT_BIT,
                ];
                write_through_mapping(buffer, offset, &data, random.pick(&accesses));
            }
        }
    }
}

pub fn write_draw_inputs(sequence: &mut Sequence) {
    let Sequence {
        random, buffers, ..
    } = sequence;
    let first = random.next_index(20);
    let count = 1 + random.next_index(12);
    match random.next_below(3) {
        0 => write_range(
            buffers.indices,
            6 * first as isize,
            &create_indices(random, 3 * count),
        ),
        1 => write_range(
            buffers.commands,
            (first * COMMAND_STRIDE) as isize,
            &create_commands(random, count),
        ),
        _ => {
            let buffer = random.pick(&[buffers.indices, buffers.commands]);
            // SAFETY: the command takes no pointer.
            unsafe { gl::CopyNamedBufferSubData(buffer, buffer, 128, random.pick(&[0, 64]), 64) };
        }
    }
}

pub fn read_buffer(sequence: &mut Sequence) {
    let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 1);
    sequence.print_digest("buffer range", &read_range(buffer, offset, 512));
}

pub fn recreate_buffer(sequence: &mut Sequence) {
    super::queries::end_all(sequence);
    let index = sequence.random.next_index(PERSISTENT);
    // SAFETY: there is one name.
    unsafe { gl::DeleteBuffers(1, &sequence.buffers.names[index]) };
    sequence.buffers.names[index] = create_random_buffer(&mut sequence.random, SIZES[index]);
    sequence.bind_shared_objects();
}
