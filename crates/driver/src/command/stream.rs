//! Deferred commands that have not been recorded into a Vulkan command buffer yet.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use ash::vk;

use super::CommandExecutor;

type Word = MaybeUninit<u64>;

/// The words of `VkDrawIndexedIndirectCommand`. For a non-indexed draw, the first four are
/// `VkDrawIndirectCommand`.
pub type DrawCommand = [u32; 5];

/// Executes the entry at an address, and returns the entry's length in words.
type ExecuteFn = unsafe fn(*const Word, &mut CommandExecutor) -> usize;

#[repr(C)]
struct Entry<F> {
    execute: ExecuteFn,
    /// The number of the stream's draws that precede this entry.
    draws: usize,
    command: F,
}

/// A reference to a slice in a stream's data arena.
pub struct DataRef<T> {
    start: u32,
    length: u32,
    element: PhantomData<fn() -> T>,
}

impl<T> Copy for DataRef<T> {}

impl<T> Clone for DataRef<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The data arena of the stream that is being executed.
#[derive(Clone, Copy)]
pub struct DataArena<'a>(&'a [Word]);

impl<'a> DataArena<'a> {
    /// # Safety
    ///
    /// `data_ref` was returned by this stream.
    #[inline(always)]
    pub unsafe fn get<T>(self, data_ref: DataRef<T>) -> &'a [T] {
        // SAFETY: `push_data` wrote `length` values at this offset.
        unsafe { std::slice::from_raw_parts(self.pointer(data_ref), data_ref.length as usize) }
    }

    #[inline(always)]
    pub fn pointer<T>(self, data_ref: DataRef<T>) -> *const T {
        self.0.as_ptr().wrapping_add(data_ref.start as usize).cast()
    }
}

/// Indirect draws whose commands have a constant stride in one buffer.
#[derive(Clone, Copy)]
pub struct IndirectDraws {
    pub buffer: vk::Buffer,
    pub offset: u64,
    pub count: u32,
    pub stride: u32,
    pub indexed: bool,
}

impl IndirectDraws {
    /// Combines `self` and `next`, if the commands of `next` directly follow and the total count is
    /// at most `max_draw_count`.
    fn try_merge(self, next: Self, max_draw_count: u32) -> Option<Self> {
        let distance = u32::try_from(next.offset.checked_sub(self.offset)?).ok()?;
        let stride = if self.count == 1 {
            distance
        } else {
            self.stride
        };
        let count = self
            .count
            .checked_add(next.count)
            .filter(|&count| count <= max_draw_count)?;
        let follows = (self.buffer, self.indexed) == (next.buffer, next.indexed)
            && stride.checked_mul(self.count) == Some(distance)
            && stride >= if self.indexed { 20 } else { 16 }
            && (next.count == 1 || next.stride == stride);
        follows.then_some(Self {
            count,
            stride,
            ..self
        })
    }
}

#[derive(Default)]
pub struct Stream {
    /// A sequence of [`Entry`] values.
    code: Vec<Word>,
    data: Vec<Word>,
    /// Stored separately, so that draws with no command between them can be merged.
    draws: Vec<DrawCommand>,
    /// Whether the last draw was indexed. An executor starts each stream with false.
    indexed: bool,
    /// The last indirect draws, and the lengths of `code` and `draws` after they were recorded.
    indirect: Option<((usize, usize), DataRef<IndirectDraws>)>,
}

/// Requests ownership of memory that follows `address`. The recording thread's core has read it last, and a store that
/// waits for that core delays all later stores.
#[inline(always)]
fn prefetch_ahead<T>(address: *const T) {
    // SAFETY: a prefetch accesses no memory, and x86-64 CPUs without this one treat it as a no-op.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "prefetchw [{} + 512]",
            in(reg) address,
            options(nostack, preserves_flags, readonly),
        )
    };
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Appends uninitialized space for `count` values to `words`, and returns its address.
#[inline(always)]
fn append_uninitialized<T>(words: &mut Vec<Word>, count: usize) -> *mut T {
    const { assert!(align_of::<T>() <= align_of::<Word>()) };
    let start = words.len();
    let word_count = (size_of::<T>() * count).div_ceil(size_of::<Word>());
    words.reserve(word_count);
    // SAFETY: the capacity was reserved, and a `Word` needs no initialization.
    unsafe {
        words.set_len(start + word_count);
        prefetch_ahead(words.as_ptr().add(start));
        words.as_mut_ptr().add(start).cast()
    }
}

impl Stream {
    #[inline(always)]
    pub fn push<F: FnOnce(&mut CommandExecutor) + Copy + Send + 'static>(&mut self, command: F) {
        unsafe fn execute<F: FnOnce(&mut CommandExecutor) + Copy>(
            entry: *const Word,
            executor: &mut CommandExecutor,
        ) -> usize {
            // SAFETY: this function is stored only in an entry of its own type.
            (unsafe { (*entry.cast::<Entry<F>>()).command })(executor);
            size_of::<Entry<F>>().div_ceil(size_of::<Word>())
        }
        let entry = Entry {
            execute: execute::<F>,
            draws: self.draws.len(),
            command,
        };
        // SAFETY: `append_uninitialized` returned space for one entry.
        unsafe { append_uninitialized::<Entry<F>>(&mut self.code, 1).write(entry) }
    }

    /// Copies `values` to the data arena, for the next command. The values must contain no
    /// pointers.
    #[inline(always)]
    pub fn push_data<T: Copy + Send + 'static>(&mut self, values: &[T]) -> DataRef<T> {
        let data_ref = self.begin_data::<T>();
        let destination = append_uninitialized::<T>(&mut self.data, values.len());
        // SAFETY: `append_uninitialized` returned space for all values. One value is the common
        // case, and a direct write is faster than a `memcpy` call.
        unsafe {
            match values {
                [only] => destination.write(*only),
                _ => destination.copy_from_nonoverlapping(values.as_ptr(), values.len()),
            }
        }
        DataRef {
            length: values.len() as u32,
            ..data_ref
        }
    }

    /// Returns an empty slice at the address of the next one. Each slice is padded to a multiple of 8 bytes.
    #[inline(always)]
    pub fn begin_data<T>(&self) -> DataRef<T> {
        DataRef {
            start: self.data.len() as u32,
            length: 0,
            element: PhantomData,
        }
    }

    /// Returns true if [`Stream::push_draw`] would only store the draw.
    #[inline(always)]
    pub fn has_room_for_draw(&self, indexed: bool) -> bool {
        self.indexed == indexed && self.draws.len() != self.draws.capacity()
    }

    #[inline(always)]
    pub fn push_draw(&mut self, command: DrawCommand, indexed: bool) {
        if self.indexed != indexed {
            self.set_indexed(indexed);
        }
        prefetch_ahead(self.draws.as_ptr_range().end);
        self.draws.push(command);
    }

    #[cold]
    fn set_indexed(&mut self, indexed: bool) {
        self.indexed = indexed;
        self.push(move |executor| executor.indexed = indexed);
    }

    /// Records `draws`, or merges them into the last command if they continue it, up to
    /// `max_draw_count` in total.
    pub fn push_indirect_draws(&mut self, draws: IndirectDraws, max_draw_count: u32) {
        if let Some((_, last)) = self
            .indirect
            .filter(|last| last.0 == (self.code.len(), self.draws.len()))
        {
            // SAFETY: `push_data` wrote one value at this offset.
            let last = unsafe {
                &mut *self
                    .data
                    .as_mut_ptr()
                    .add(last.start as usize)
                    .cast::<IndirectDraws>()
            };
            if let Some(merged) = last.try_merge(draws, max_draw_count) {
                return *last = merged;
            }
        }
        let data_ref = self.push_data(&[draws]);
        self.push(move |executor| {
            // SAFETY: `data_ref` belongs to this stream.
            executor.record_indirect_draws(unsafe { executor.data.get(data_ref) }[0])
        });
        self.indirect = Some(((self.code.len(), self.draws.len()), data_ref));
    }

    pub fn size_in_bytes(&self) -> usize {
        size_of_val(&*self.code) + size_of_val(&*self.data) + size_of_val(&*self.draws)
    }

    /// Returns the size of other commands that would take as long to execute. Consecutive draws cost little.
    pub fn estimate_cost(&self) -> usize {
        size_of_val(&*self.code) + size_of_val(&*self.data) + size_of_val(&*self.draws) / 8
    }

    pub fn is_empty(&self) -> bool {
        self.code.is_empty() && self.draws.is_empty()
    }

    pub(super) fn data(&self) -> DataArena<'_> {
        DataArena(&self.data)
    }

    /// Executes the commands from `offset` in words to the end of the stream or of a prelude, and returns the offset
    /// after them. `executor` must have this stream's data.
    pub(super) fn execute(&self, mut offset: usize, executor: &mut CommandExecutor) -> usize {
        let mut executed_draw_count = 0;
        while offset < self.code.len() && !executor.is_prelude_complete {
            // SAFETY: an entry starts at `offset`, because the previous entry returned its length.
            unsafe {
                let entry = self.code.as_ptr().add(offset);
                let Entry { execute, draws, .. } = entry.cast::<Entry<()>>().read();
                if draws > executed_draw_count {
                    executor.record_draws(
                        &self.draws[std::mem::replace(&mut executed_draw_count, draws)..draws],
                    );
                }
                offset += execute(entry, executor);
            }
        }
        executor.record_draws(&self.draws[executed_draw_count..]);
        offset
    }

    pub(super) fn clear(&mut self) {
        self.code.clear();
        self.data.clear();
        self.draws.clear();
        self.indexed = false;
        self.indirect = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indirect_draws_merge_only_with_constant_stride() {
        let draws = |offset, count| IndirectDraws {
            buffer: vk::Buffer::null(),
            offset,
            count,
            stride: 16,
            indexed: false,
        };
        let try_merge = |first: IndirectDraws, next| {
            first
                .try_merge(next, 8)
                .map(|both| (both.count, both.stride))
        };
        assert_eq!(try_merge(draws(0, 1), draws(32, 1)), Some((2, 32)));
        assert_eq!(try_merge(draws(0, 2), draws(32, 3)), Some((5, 16)));
        assert_eq!(try_merge(draws(0, 2), draws(48, 1)), None, "a gap");
        assert_eq!(
            try_merge(draws(16, 1), draws(16, 1)),
            None,
            "the same offset"
        );
        assert_eq!(
            try_merge(draws(0, 4), draws(64, 5)),
            None,
            "more than max_draw_count"
        );
    }
}
