//! `VITRIOL_STATS`: frame times, counters and the commands that stalled, printed when the process exits.
//!
//! When enabled, every command takes the slow path and calls [`record_command`], which attributes the counter
//! increments since the last call to the previous command. When disabled, there is no overhead.

mod storage;
mod totals;

use std::cell::{Cell, LazyCell};
use std::sync::LazyLock;
use std::time::Instant;

use storage::with_totals;
pub use totals::Totals;
use vitriol_state::Counters;

/// A thread's last command, and its context's counters before that command.
#[derive(Clone, Copy)]
struct Snapshot {
    command: &'static str,
    context: usize,
    counters: [u64; Counters::COUNT],
}

thread_local! {
    /// On the heap, because thread-local storage is scarce (see `current`). It is leaked, so that it outlives the
    /// thread's destructors at exit.
    static LAST_SNAPSHOT: LazyCell<&'static Cell<Option<Snapshot>>> = const { LazyCell::new(|| Box::leak(Box::default())) };
    static LAST_SWAP: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn is_enabled() -> bool {
    static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| {
        if !vitriol_options::get_options().prints_statistics {
            return false;
        }
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(print_statistics) == 0 }
    });
    *IS_ENABLED
}

/// Marks the start of a GL, EGL or GLX command.
pub fn record_command(command: &'static str) {
    // SAFETY: the context is current to this thread, which is between commands.
    let Some(ctx) = (unsafe { vitriol_winsys::get_gl_pointer().as_ref() }) else {
        return LAST_SNAPSHOT.with(|last| last.set(None));
    };
    let snapshot = Snapshot {
        command,
        context: std::ptr::from_ref(ctx) as usize,
        counters: ctx.pipe.get_counters().to_array(),
    };
    let last = LAST_SNAPSHOT
        .with(|last| last.replace(Some(snapshot)))
        .filter(|last| last.context == snapshot.context && last.counters != snapshot.counters);
    if let Some(last) = last {
        let increments: [u64; Counters::COUNT] = std::array::from_fn(|index| {
            snapshot.counters[index].saturating_sub(last.counters[index])
        });
        with_totals(|totals| totals.add_increments(last.command, increments));
    }
    if !command.contains("SwapBuffers") {
        return;
    }
    if let Some(previous_swap) = LAST_SWAP.replace(Some(Instant::now())) {
        with_totals(|totals| totals.add_frame(previous_swap.elapsed()));
    }
}

vitriol_abi::entry_point! {
    extern "C" fn print_statistics() {
        record_command("exit");
        let text = with_totals(|totals| totals.to_string());
        storage::delete_file();
        std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes()).ok();
    }
}
