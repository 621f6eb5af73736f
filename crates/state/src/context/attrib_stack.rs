//! The server and client attribute stacks. A frame is a list of saved values, each with the function that restores it.
//!
//! A popped frame keeps its storage for the next push with the same mask, which saves values of the same types in the
//! same order.

use std::any::Any;

use crate::context::Context;
use crate::context::enable::Enable;
use crate::core::gl::{self, GLbitfield};
use crate::objects::Shared;

/// The number of popped frames that each stack retains.
const MAX_SPARE_FRAMES: usize = 16;

pub(crate) type RestoreFn<T> = fn(&mut Context, &mut Shared, &mut T);

struct SavedValue<T> {
    value: T,
    restore: RestoreFn<T>,
}

trait Restore: Any + Send {
    fn restore(&mut self, ctx: &mut Context, shared: &mut Shared);
}

impl<T: Send + 'static> Restore for SavedValue<T> {
    fn restore(&mut self, ctx: &mut Context, shared: &mut Shared) {
        (self.restore)(ctx, shared, &mut self.value);
    }
}

/// A capability, and its flag at each index.
pub(crate) struct SavedCapability {
    pub entry: &'static Enable,
    pub mask: u32,
}

/// One entry of an attribute stack.
#[derive(Default)]
pub struct AttribFrame {
    pub(crate) mask: GLbitfield,
    /// `GL_ENABLE_BIT` saves each capability before its first change, because a push is usually followed by few.
    pub(crate) capabilities: Vec<SavedCapability>,
    /// The saved values, followed by unused ones from an earlier push.
    values: Vec<Box<dyn Restore>>,
    value_count: usize,
}

impl AttribFrame {
    /// Returns true if the frame saves any of the attribute `groups`.
    pub fn has_any_group(&self, groups: GLbitfield) -> bool {
        self.mask & groups != 0
    }

    /// Adds a value for the caller to overwrite: one from an earlier push, or else the result of `create`.
    ///
    /// `restore` runs exactly once, when the frame is popped or the context is destroyed. It must set its own dirty
    /// bits, and flush buffered vertices before it changes state that they use.
    #[inline]
    pub(crate) fn add_value<T: Send + 'static>(
        &mut self,
        create: impl FnOnce() -> T,
        restore: RestoreFn<T>,
    ) -> &mut T {
        let index = self.value_count;
        self.value_count += 1;
        let is_reusable = (self.values.get(index))
            .is_some_and(|value| (&**value as &dyn Any).is::<SavedValue<T>>());
        if !is_reusable {
            let value = create();
            self.values.truncate(index);
            self.values.push(Box::new(SavedValue { value, restore }));
        }
        let saved: &mut dyn Any = &mut *self.values[index];
        let Some(saved) = saved.downcast_mut::<SavedValue<T>>() else {
            unreachable!("saved value {index} has another type")
        };
        saved.restore = restore;
        &mut saved.value
    }

    /// Like [`Self::add_value`], with a copy of `value`.
    #[inline]
    pub(crate) fn save_value<T: Clone + Send + 'static>(
        &mut self,
        value: &T,
        restore: RestoreFn<T>,
    ) {
        self.add_value(|| value.clone(), restore).clone_from(value);
    }

    /// Like [`Self::add_value`], for the values that `restore` captures.
    #[inline]
    pub fn on_pop<F: FnOnce(&mut Context, &mut Shared) + Send + 'static>(&mut self, restore: F) {
        let call: RestoreFn<Option<F>> = |ctx, shared, restore| {
            if let Some(restore) = restore.take() {
                restore(ctx, shared);
            }
        };
        *self.add_value(|| None, call) = Some(restore);
    }

    pub(crate) fn restore(&mut self, ctx: &mut Context, shared: &mut Shared) {
        let value_count = std::mem::take(&mut self.value_count);
        for value in &mut self.values[..value_count] {
            value.restore(ctx, shared);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Stack {
    Server,
    Client,
}

impl Stack {
    pub(crate) fn get_name(self) -> &'static str {
        match self {
            Self::Server => "attribute stack",
            Self::Client => "client attribute stack",
        }
    }
}

#[derive(Default)]
pub struct AttribStacks {
    pub(crate) stacks: [Vec<AttribFrame>; 2],
    /// For each stack, popped frames from the oldest to the newest.
    spare_frames: [Vec<AttribFrame>; 2],
}

impl AttribStacks {
    /// Returns the capabilities of the topmost frame that has `GL_ENABLE_BIT`.
    #[inline]
    pub(crate) fn find_saved_capabilities(&mut self) -> Option<&mut Vec<SavedCapability>> {
        let mut frames = self.stacks[Stack::Server as usize].iter_mut();
        let frame = frames.rfind(|frame| frame.has_any_group(gl::ENABLE_BIT))?;
        Some(&mut frame.capabilities)
    }

    /// Returns an empty frame for the groups in `mask`.
    pub(crate) fn acquire_frame(&mut self, stack: Stack, mask: GLbitfield) -> AttribFrame {
        let spare_frames = &mut self.spare_frames[stack as usize];
        match spare_frames.iter().rposition(|frame| frame.mask == mask) {
            Some(index) => spare_frames.remove(index),
            None => AttribFrame {
                mask,
                ..AttribFrame::default()
            },
        }
    }

    /// Retains the storage of `frame`, which must have been restored.
    pub(crate) fn recycle_frame(&mut self, stack: Stack, frame: AttribFrame) {
        let spare_frames = &mut self.spare_frames[stack as usize];
        if spare_frames.len() == MAX_SPARE_FRAMES {
            spare_frames.remove(0);
        }
        spare_frames.push(frame);
    }
}

/// Pops all frames, which releases their references to shared objects.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    for mut frame in std::mem::take(&mut ctx.attrib.stacks)
        .into_iter()
        .flatten()
        .rev()
    {
        frame.restore(ctx, shared);
    }
}
