//! Records commands into the display list that is being compiled.

use crate::api::{display_list, immediate};
use crate::context::display_list::{Call, Class, Command, DisplayList, Node};
use crate::context::{Mode, UnlockedContext};
use crate::core::{GlResult, error};

/// Checks that the command is allowed in the context's mode, and flushes buffered vertices if
/// it needs that.
#[inline]
pub fn validate_and_flush(ctx: &mut UnlockedContext, class: Class) -> GlResult {
    let active_modes = ctx.mode & class.get_slow_path_modes();
    if !active_modes.is_empty() {
        ensure!(
            !active_modes.contains(Mode::LOST),
            CONTEXT_LOST,
            "the context is lost"
        );
        ensure!(
            !active_modes.contains(Mode::INSIDE_BEGIN_END),
            INVALID_OPERATION,
            "called between glBegin and glEnd"
        );
        immediate::flush_geometry(ctx);
    }
    Ok(())
}

/// Copies the memory that a command's pointer arguments refer to. Takes the same words as its
/// `ExecuteFn`.
pub type CopyArgumentsFn = unsafe fn(&mut UnlockedContext, &[u64], &mut Recorder) -> GlResult;

/// The command that is being recorded.
pub struct Recorder<'a> {
    pub(crate) list: &'a mut DisplayList,
    /// `None` if the command is not compiled into display lists.
    pub(crate) node: Option<Node>,
    first_word: usize,
}

impl Recorder<'_> {
    /// Marks the command to be executed immediately instead of being recorded.
    pub fn skip_recording(&mut self) -> GlResult {
        self.node = None;
        Ok(())
    }

    /// Replaces the pointer argument at `index` with a pointer to a copy of `items`, or with null
    /// if `items` is empty.
    pub fn copy_argument<T: bytemuck::Pod>(&mut self, index: usize, items: &[T]) -> GlResult {
        let bytes: &[u8] = bytemuck::cast_slice(items);
        // The extra word NUL-terminates the copy, for commands that read a C string.
        let mut copy = error::allocate_zeroed::<u64>(bytes.len() / 8 + 1)?.into_boxed_slice();
        bytemuck::cast_slice_mut(&mut copy)[..bytes.len()].copy_from_slice(bytes);
        let copies = &mut self.list.copies;
        copies.push(copy);
        let address = copies
            .last()
            .filter(|_| !bytes.is_empty())
            .map_or(0, |copy| copy.as_ptr() as u64);
        self.list.words[self.first_word + index] = address;
        Ok(())
    }
}

/// Records `command` if a list is being compiled, and executes it unless it was recorded in
/// `GL_COMPILE` mode.
///
/// # Safety
///
/// `words` must be valid for `command.run` and for `capture`, which must copy all memory that
/// `command.run` reads.
pub unsafe fn record_or_execute(
    ctx: &mut UnlockedContext,
    command: Command,
    words: &[u64],
    capture: Option<CopyArgumentsFn>,
) -> GlResult {
    if ctx.mode.contains(Mode::COMPILING) {
        let mut list = std::mem::take(&mut ctx.list.compiling_list);
        let first_word = list.words.len();
        list.words.extend(words);
        let node = Some(Node::Call(Call {
            command,
            words: first_word..list.words.len(),
        }));
        let mut recorder = Recorder {
            list: &mut list,
            node,
            first_word,
        };
        // SAFETY: the caller guarantees that `words` is valid for `capture`.
        let captured = capture.map_or(Ok(()), |capture| unsafe {
            capture(ctx, words, &mut recorder)
        });
        let node = recorder.node.filter(|_| captured.is_ok());
        let recorded = node.is_some();
        list.nodes.extend(node);
        ctx.list.compiling_list = list;
        captured?;
        if recorded && !ctx.list.is_compile_and_execute {
            return Ok(());
        }
    }
    validate_and_flush(ctx, command.class)?;
    // SAFETY: the caller guarantees that `words` is valid for `command.run`.
    display_list::with_compilation_suspended(ctx, |ctx| unsafe { (command.run)(ctx, words) })
}
