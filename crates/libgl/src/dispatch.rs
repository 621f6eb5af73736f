//! The code that every GL entry point runs around its handler: context lookup, availability check and error reporting.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use vitriol_state::api::display_list::{self, Class, CopyArgumentsFn, ExecuteFn};
use vitriol_state::api::immediate;
use vitriol_state::{
    Api, Context, Feature, GlError, GlResult, KnownCommands, Mode, Shared, UnlockedContext,
    Version, error,
};

use crate::current;
use crate::entry::{COMMANDS, NAMES};

const UNSUPPORTED_COMMAND: GlError = error!(
    INVALID_OPERATION,
    "the command is not supported by this context"
);
/// The result of a command that is exported, but that no context supports.
pub const UNAVAILABLE: GlResult = Err(UNSUPPORTED_COMMAND);

/// One command and all its aliases. The arrays and masks are indexed by `Api as usize`, with ES 1.1 last.
pub struct Command {
    pub name: &'static str,
    /// The first version that includes the command, as `major * 10 + minor`.
    pub min_version: [u8; 4],
    /// The extensions that include the command, each with a mask of APIs.
    pub extensions: &'static [(&'static str, u8)],
    pub address: *const c_void,
}

// SAFETY: `address` is a function pointer.
unsafe impl Sync for Command {}

impl Command {
    fn is_available(&self, ctx: &UnlockedContext) -> bool {
        let (Version(major, minor), api) = if ctx.has(Feature::ES11) {
            (Version(1, 1), 3)
        } else {
            (ctx.version, ctx.api as usize)
        };
        let is_exposed = |&(name, apis): &(&str, u8)| {
            apis >> api & 1 != 0
                && Feature::from_extension_name(name).is_some_and(|feature| ctx.has(feature))
        };
        self.min_version[api] <= major * 10 + minor || self.extensions.iter().any(is_exposed)
    }
}

const _: () = assert!(Api::Compatibility as u8 == 0 && Api::Core as u8 == 1 && Api::Es as u8 == 2);

const _: () = assert!(COMMANDS.len() <= KnownCommands::CAPACITY);

/// Dispatches this thread's GL commands to `context`.
///
/// # Safety
///
/// Until it is replaced, the context must stay alive, and be used only by this thread, between GL commands.
pub unsafe fn set_current(context: Option<NonNull<UnlockedContext>>) {
    // SAFETY: the slot is thread-local.
    unsafe { current::get_context_slot().write(context) }
}

/// Returns the entry point of the GL command `name`, or null.
pub fn get_proc_address(name: &[u8]) -> *const c_void {
    let found = NAMES.binary_search_by(|(entry_name, _)| entry_name.as_bytes().cmp(name));
    found.map_or(std::ptr::null(), |index| {
        COMMANDS[usize::from(NAMES[index].1)].address
    })
}

#[inline(always)]
fn get_current_context<'a>() -> Option<&'a mut UnlockedContext> {
    // SAFETY: the slot is thread-local, and `set_current` grants this thread exclusive use of the context.
    unsafe {
        current::get_context_slot()
            .read()
            .map(|mut context| context.as_mut())
    }
}

/// Returns the current context if command `id` is cached as supported and none of `slow_modes` is set.
#[inline(always)]
fn get_fast_path_context<'a>(id: usize, slow_modes: Mode) -> Option<&'a mut UnlockedContext> {
    get_current_context()
        .filter(|ctx| ctx.known_commands.contains(id) && !ctx.mode.intersects(slow_modes))
}

/// Returns the current context if it supports command `id`, and otherwise records an error.
#[cold]
fn get_supporting_context<'a>(id: usize) -> Option<&'a mut UnlockedContext> {
    let ctx = get_current_context()?;
    if !ctx.known_commands.contains(id) && !COMMANDS[id].is_available(ctx) {
        let error = error!(
            INVALID_OPERATION,
            "the command is not supported by this {:?} {} context", ctx.api, ctx.version
        );
        report_error(ctx, id, error);
        return None;
    }
    if crate::stats::is_enabled() {
        crate::stats::record_command(COMMANDS[id].name);
    } else {
        ctx.known_commands.insert(id);
    }
    Some(ctx)
}

#[cold]
fn report_error(ctx: &mut UnlockedContext, id: usize, error: GlError) {
    ctx.record_error(COMMANDS[id].name, error);
}

#[cold]
fn handle_panic(ctx: &mut UnlockedContext, id: usize) {
    log::error!("{}: internal error; the context is lost", COMMANDS[id].name);
    ctx.mode = Mode::LOST;
    report_error(ctx, id, error!(CONTEXT_LOST, "internal error"));
}

/// Runs a handler and records its error. A panic is caught and reported as a context loss.
#[inline(always)]
fn run_handler<R>(
    ctx: &mut UnlockedContext,
    id: usize,
    failure: R,
    run: impl FnOnce(&mut UnlockedContext) -> GlResult<R>,
) -> R {
    match catch_unwind(AssertUnwindSafe(|| run(ctx))) {
        Ok(Ok(result)) => return result,
        Ok(Err(error)) => report_error(ctx, id, error),
        Err(_) => handle_panic(ctx, id),
    }
    failure
}

/// Runs a command that display lists do not record.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn call_immediate<R>(
    id: usize,
    class: Class,
    failure: R,
    run: &mut dyn FnMut(&mut UnlockedContext) -> GlResult<R>,
) -> R {
    match get_fast_path_context(id, class.get_slow_path_modes())
        .or_else(|| get_slow_path_context(id, class))
    {
        Some(ctx) => run_handler(ctx, id, failure, run),
        None => failure,
    }
}

#[inline(never)]
fn get_slow_path_context<'a>(id: usize, class: Class) -> Option<&'a mut UnlockedContext> {
    let ctx = get_supporting_context(id)?;
    run_handler(ctx, id, false, |ctx| {
        display_list::validate_and_flush(ctx, class).map(|()| true)
    })
    .then_some(ctx)
}

/// Runs `attempt` if the ordinary command `id` needs no flush, recording or mutex. Returns true if that executed it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn try_fast_path(id: usize, attempt: impl FnOnce(&mut Context, &mut Shared) -> bool) -> bool {
    get_fast_path_context(id, Class::Ordinary.get_slow_path_modes() | Mode::COMPILING)
        .is_some_and(|ctx| ctx.try_with_shared(attempt))
}

/// Runs or records a command that display lists record.
///
/// # Safety
///
/// `words` are the arguments of a GL command, as `run` and `capture` expect them.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn call_recordable<const N: usize>(
    id: usize,
    class: Class,
    words: [u64; N],
    run: ExecuteFn,
    capture: Option<CopyArgumentsFn>,
) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        match get_fast_path_context(id, class.get_slow_path_modes() | Mode::COMPILING) {
            Some(ctx) => run_handler(ctx, id, (), |ctx| run(ctx, &words)),
            // Copying `words` here lets the fast path keep the arguments in registers.
            None => call_recordable_slow_path(id, class, &{ words }, run, capture),
        }
    }
}

#[inline(never)]
unsafe fn call_recordable_slow_path(
    id: usize,
    class: Class,
    words: &[u64],
    run: ExecuteFn,
    capture: Option<CopyArgumentsFn>,
) {
    let other_modes = (class.get_slow_path_modes() - Mode::PENDING_GEOMETRY) | Mode::COMPILING;
    // Immediate-mode programs get here for the first state command after each primitive.
    if let Some(ctx) = get_fast_path_context(id, other_modes) {
        run_handler(ctx, id, (), |ctx| {
            immediate::flush_geometry(ctx);
            // SAFETY: guaranteed by the caller.
            unsafe { run(ctx, words) }
        });
    } else if let Some(ctx) = get_supporting_context(id) {
        let command = display_list::Command {
            name: COMMANDS[id].name,
            class,
            run,
        };
        // SAFETY: guaranteed by the caller.
        run_handler(ctx, id, (), |ctx| unsafe {
            display_list::record_or_execute(ctx, command, words, capture)
        });
    }
}
