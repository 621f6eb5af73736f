//! The server and client attribute stacks. Each subsystem saves its attribute groups, with functions that restore
//! them. A pop changes only the state that differs, so that merged draws continue across it.

use crate::api::enable;
use crate::api::get::Parameter;
use crate::api::{immediate, pixel, vertex};
use crate::context::attrib_stack::AttribFrame;
use crate::context::{Context, UnlockedContext};
use crate::core::GlResult;
use crate::core::gl::{self, GLbitfield};
use crate::core::limits::ATTRIB_STACK_DEPTH;
use crate::objects::Shared;

pub use crate::context::attrib_stack::Stack;

type SaveFn = fn(&mut Context, &mut Shared, &mut AttribFrame);

const SERVER_SAVE_FUNCTIONS: [SaveFn; 7] = [
    super::fixed_function::tables::push_attrib,
    super::framebuffer::push_attrib,
    super::display_list::push_attrib,
    super::pixel::push_attrib,
    super::raster::tables::push_attrib,
    super::texture::binding::push_attrib,
    super::vertex::push_attrib,
];

const CLIENT_SAVE_FUNCTIONS: [SaveFn; 2] = [pixel::push_client_attrib, vertex::push_client_attrib];

/// Expands `a, b` to `(a, (b, ()))`.
macro_rules! nest_pairs {
    () => { () };
    ($first:expr, $($rest:expr,)*) => { ($first, $crate::api::attrib_stack::nest_pairs!($($rest,)*)) };
}

/// Saves fields of the context in one value of `frame`. Each entry gives the attribute groups, the fields, and the dirty
/// bits that a pop sets if one of them differs. Buffered vertices do not depend on a field without dirty bits.
macro_rules! save_fields {
    ($ctx:ident, $frame:ident: $($($group:ident)|+: $($($field:ident).+),+ => $dirty:expr;)*) => {
        let mask = $frame.mask;
        let create = || $crate::api::attrib_stack::nest_pairs!(0, $($(Clone::clone(&$ctx.$($field).+),)+)*);
        let (saved_mask, rest) = $frame.add_value(create, |ctx, shared, (mask, rest)| {
            $(
                let is_saved = *mask & ($($crate::core::gl::$group)|+) != 0;
                $(
                    let (saved, rest) = rest;
                    if is_saved && ($dirty.is_empty() || ctx.$($field).+ != *saved) {
                        if !$dirty.is_empty() {
                            $crate::compat::immediate::flush_pending_geometry(ctx, shared);
                            ctx.dirty |= $dirty;
                        }
                        Clone::clone_from(&mut ctx.$($field).+, saved);
                    }
                )+
            )*
            let () = *rest;
        });
        *saved_mask = mask;
        $(
            let is_saved = mask & ($($crate::core::gl::$group)|+) != 0;
            $(
                let (saved, rest) = rest;
                if is_saved {
                    Clone::clone_from(saved, &$ctx.$($field).+);
                }
            )+
        )*
        let () = *rest;
    };
}
pub(in crate::api) use {nest_pairs, save_fields};

pub fn push_attrib(
    ctx: &mut Context,
    shared: &mut Shared,
    stack: Stack,
    mask: GLbitfield,
) -> GlResult {
    ensure!(
        ctx.attrib.stacks[stack as usize].len() < ATTRIB_STACK_DEPTH,
        STACK_OVERFLOW,
        "the {} is at its maximum depth {}",
        stack.get_name(),
        ATTRIB_STACK_DEPTH
    );
    let frame = save_groups(ctx, shared, stack, mask);
    ctx.attrib.stacks[stack as usize].push(frame);
    Ok(())
}

fn save_groups(
    ctx: &mut Context,
    shared: &mut Shared,
    stack: Stack,
    mask: GLbitfield,
) -> AttribFrame {
    let mut frame = ctx.attrib.acquire_frame(stack, mask);
    let save_functions: &[SaveFn] = match stack {
        Stack::Server => &SERVER_SAVE_FUNCTIONS,
        Stack::Client => &CLIENT_SAVE_FUNCTIONS,
    };
    save_functions
        .iter()
        .for_each(|save| save(ctx, shared, &mut frame));
    frame
}

/// `glXCopyContext`. Texture state refers to shared objects, so it is copied only within a share
/// group.
pub fn copy_context(
    source: &mut UnlockedContext,
    destination: &mut UnlockedContext,
    mask: GLbitfield,
) {
    let group = |ctx: &mut UnlockedContext| ctx.with_shared(|_, shared| std::ptr::from_mut(shared));
    let mask = if group(source) == group(destination) {
        mask
    } else {
        mask & !gl::TEXTURE_BIT
    };
    immediate::flush_geometry(source);
    let mut frame = source.with_shared(|ctx, shared| save_groups(ctx, shared, Stack::Server, mask));
    if frame.has_any_group(gl::ENABLE_BIT) {
        frame.capabilities = enable::list_capabilities(source);
    }
    enable::save_all_capabilities(destination);
    destination.with_shared(|ctx, shared| restore_groups(ctx, shared, &mut frame));
}

fn restore_groups(ctx: &mut Context, shared: &mut Shared, frame: &mut AttribFrame) {
    enable::restore_capabilities(ctx, shared, &mut frame.capabilities);
    frame.restore(ctx, shared);
}

pub fn pop_attrib(ctx: &mut Context, shared: &mut Shared, stack: Stack) -> GlResult {
    let mut frame = ctx.attrib.stacks[stack as usize]
        .pop()
        .ok_or_else(|| error!(STACK_UNDERFLOW, "the {} is empty", stack.get_name()))?;
    restore_groups(ctx, shared, &mut frame);
    ctx.attrib.recycle_frame(stack, frame);
    Ok(())
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    ATTRIB_STACK_DEPTH [COMPAT] => ctx.attrib.stacks[Stack::Server as usize].len();
    CLIENT_ATTRIB_STACK_DEPTH [COMPAT] => ctx.attrib.stacks[Stack::Client as usize].len();
};
