//! The C entry points of EGL and GLX, and the libglvnd vendor interfaces to them.
//!
//! # Safety
//!
//! As in [`crate::marshal`], every non-null pointer is valid as its command's specification requires.

/// Declares the commands of a frontend, and their table `COMMANDS`. The invoking module defines two functions that take
/// an entry's bracketed dispatch target: `run_command`, which runs the body and reports its error, and
/// `resolve_vendor_function`, which finds an extension command in the vendor library that owns the target.
macro_rules! commands {
    ($linkage:ident $linkage_arguments:tt; $($name:ident($($argument:tt: $type:ty),*) $(-> $result:ty)? [$target:expr] => $body:expr;)*) => {
        $(
            vitriol_abi::entry_point! {
                #[$linkage $linkage_arguments]
                #[allow(non_snake_case, unused_unsafe, unused_variables)]
                unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
                    // SAFETY: see the contract of the `frontend` module.
                    run_command(stringify!($name), $target, || unsafe { $body })
                }
            }
        )*

        static COMMANDS: &[$crate::frontend::Command] = &[$({
            static INDEX: std::sync::atomic::AtomicI32 = std::sync::atomic::AtomicI32::new(-1);

            vitriol_abi::entry_point! {
                unsafe extern "C" fn dispatch_stub($($argument: $type),*) $(-> $result)? {
                    type Function = Option<unsafe extern "C" fn($($type),*) $(-> $result)?>;
                    // SAFETY: every vendor's function of this name has this type.
                    unsafe {
                        let address = resolve_vendor_function($target, INDEX.load(std::sync::atomic::Ordering::Relaxed));
                        let function = std::mem::transmute::<*const c_void, Function>(address);
                        function.map(|function| function($($argument),*)).unwrap_or_default()
                    }
                }
            }

            $crate::frontend::Command { name: stringify!($name), address: $name as _, dispatch_stub: dispatch_stub as _, index: &INDEX }
        }),*];
    };
}

mod egl;
mod font;
mod glx;

use std::ffi::{c_char, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{NonNull, null};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Once, OnceLock};

use vitriol_abi::entry_point;
use vitriol_options::NOTICE_TARGET;
use vitriol_winsys::{self as winsys, Result, error};

use crate::{dispatch, marshal, stats};

/// An opaque vendor library of libglvnd.
type Vendor = *const c_void;

struct Command {
    name: &'static str,
    address: *const c_void,
    /// The stub that libglvnd returns to applications for an extension command. It forwards the call to the vendor that
    /// owns the arguments.
    dispatch_stub: *const c_void,
    /// The command's index in libglvnd's per-vendor dispatch table.
    index: &'static AtomicI32,
}

// SAFETY: the pointers are to functions.
unsafe impl Sync for Command {}

/// The part of libglvnd's import table, starting at `getProcAddress`, that is the same for EGL and GLX.
#[repr(C)]
struct ProcLookups {
    get_proc_address: unsafe extern "C" fn(*const c_char) -> *const c_void,
    get_dispatch_address: unsafe extern "C" fn(*const c_char) -> *const c_void,
    set_dispatch_index: unsafe extern "C" fn(*const c_char, i32),
}

trait Frontend: Sized {
    /// The functions that libglvnd provides.
    type Exports: 'static;
    /// The start of the table that the vendor library fills.
    type Imports;
    const ABI_MAJOR_VERSION: u32;
    /// The result of a command that returns an error code, when it succeeds.
    const SUCCESS_CODE: i32;

    fn get_commands() -> &'static [Command];

    fn get_exports() -> &'static OnceLock<&'static Self::Exports>;

    fn create_imports() -> Self::Imports;

    /// Exchanges function tables with libglvnd. Returns false if its ABI `version` is incompatible.
    unsafe fn register_vendor(
        version: u32,
        exports: &'static Self::Exports,
        imports: *mut Self::Imports,
    ) -> Boolean {
        // SAFETY: libglvnd passes its import table.
        unsafe { exchange_tables::<Self>(version, exports, imports) }
    }

    /// For commands that return their error code.
    fn into_error_code(result: Result) -> Result<i32> {
        Ok(result.map_or_else(|error| error.code, |()| Self::SUCCESS_CODE))
    }

    unsafe fn find_command(name: *const c_char) -> Option<&'static Command> {
        // SAFETY: see the module's contract.
        let name = unsafe { marshal::string(name) };
        Self::get_commands()
            .iter()
            .find(|command| command.name.as_bytes() == name)
    }

    unsafe fn get_proc_address(name: *const c_char) -> *const c_void {
        // SAFETY: see the module's contract.
        match dispatch::get_proc_address(unsafe { marshal::string(name) }) {
            address if address.is_null() => {
                // SAFETY: as above.
                unsafe { Self::find_command(name) }.map_or(null(), |command| command.address)
            }
            address => address,
        }
    }

    const PROC_LOOKUPS: ProcLookups = ProcLookups {
        get_proc_address: get_proc_address::<Self>,
        get_dispatch_address: get_dispatch_address::<Self>,
        set_dispatch_index: set_dispatch_index::<Self>,
    };
}

entry_point! {
    unsafe extern "C" fn exchange_tables<F: Frontend>(
        version: u32,
        exports: &'static F::Exports,
        imports: *mut F::Imports,
    ) -> Boolean {
        let is_known_abi = version >> 16 == F::ABI_MAJOR_VERSION;
        if is_known_abi {
            F::get_exports().get_or_init(|| exports);
            // SAFETY: libglvnd's table starts with the fields of `Imports`.
            unsafe { marshal::put(imports, F::create_imports()) };
        }
        is_known_abi.into()
    }

    unsafe extern "C" fn get_proc_address<F: Frontend>(name: *const c_char) -> *const c_void {
        // SAFETY: see the module's contract.
        unsafe { F::get_proc_address(name) }
    }

    unsafe extern "C" fn get_dispatch_address<F: Frontend>(name: *const c_char) -> *const c_void {
        // SAFETY: see the module's contract.
        unsafe { F::find_command(name) }.map_or(null(), |command| command.dispatch_stub)
    }

    unsafe extern "C" fn set_dispatch_index<F: Frontend>(name: *const c_char, index: i32) {
        // SAFETY: see the module's contract.
        if let Some(command) = unsafe { F::find_command(name) } {
            command.index.store(index, Ordering::Relaxed);
        }
    }
}

/// `EGLBoolean` and Xlib's `Bool`. A successful result with no value converts to true.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
struct Boolean(u32);

impl From<()> for Boolean {
    fn from((): ()) -> Self {
        Self(1)
    }
}

impl From<bool> for Boolean {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

/// Installs a logger that writes to standard error. It then reports invalid options.
pub fn start_logging() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let level = vitriol_options::get_options().log_level;
        let mut logger = env_logger::Builder::new();
        logger.filter_level(level);
        if level != log::LevelFilter::Off {
            logger.filter_module(NOTICE_TARGET, log::LevelFilter::Warn);
        }
        logger.format(|out, record| {
            writeln!(
                out,
                "vitriol: {}: {}",
                record.level().as_str().to_lowercase(),
                record.args()
            )
        });
        // This crate logs its internal state at every allocation.
        logger.filter_module("offset_allocator", log::LevelFilter::Off);
        logger.try_init().ok();
        for warning in vitriol_options::get_warnings() {
            log::warn!(target: NOTICE_TARGET, "{warning}");
        }
        // The hook affects only this library. The code that catches the panic logs the single error line for users.
        std::panic::set_hook(Box::new(|panic| log::warn!("{panic}")));
    });
}

/// Runs a command's body, in which a panic is the error `panic_code`. After an error, calls `report_error` and returns
/// the default value.
fn run_command_body<T: Into<R>, R: Default>(
    name: &'static str,
    panic_code: i32,
    body: impl FnOnce() -> Result<T>,
    report_error: impl FnOnce(winsys::Error),
) -> R {
    start_logging();
    if stats::is_enabled() {
        stats::record_command(name);
    }
    let result = catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| Err(error!(panic_code, "internal error")));
    result
        .map(Into::into)
        .map_err(report_error)
        .unwrap_or_default()
}

/// A forked child has no current context: the inherited one would wait for threads that the child does not have.
fn register_fork_handler() {
    entry_point! {
        extern "C" fn release_context() {
            // SAFETY: having no context is always valid.
            unsafe { dispatch::set_current(None) };
            winsys::abandon_binding();
        }
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the library is never unloaded, so the handler stays mapped.
    REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(release_context)) });
}

/// Runs a command that may change the thread's current context, and updates GL dispatch to the resulting context.
fn change_current_context(change: impl FnOnce() -> Result) -> Result {
    register_fork_handler();
    // SAFETY: a current context stays alive and owned by this thread until the next change. If `change` panics, the
    // entry points are left with no context.
    unsafe {
        dispatch::set_current(None);
        let result = change();
        dispatch::set_current(NonNull::new(winsys::get_gl_pointer()));
        result
    }
}

/// Reads name and value pairs up to `terminator`. A name for which `is_flag` is true has no value in the list, and gets
/// the value 1.
unsafe fn read_attribute_list<T>(
    mut list: *const T,
    terminator: i32,
    is_flag: fn(i32) -> bool,
) -> Vec<(i32, isize)>
where
    T: Copy + TryInto<isize>,
{
    let mut next = || {
        if list.is_null() {
            return None;
        }
        // SAFETY: see the module's contract; nothing is read past the terminator.
        let value = unsafe { list.read_unaligned() };
        list = list.wrapping_add(1);
        value.try_into().ok()
    };
    let mut pairs = Vec::new();
    while let Some(name) = next()
        .map(|name| i32::try_from(name).unwrap_or(-1))
        .filter(|&name| name != terminator)
    {
        pairs.push((
            name,
            if is_flag(name) {
                1
            } else {
                next().unwrap_or(0)
            },
        ));
        // `name` is outside the range of all attributes, so the list will be rejected, and it may lack a terminator.
        if !(1..=0x20_0000).contains(&name) {
            break;
        }
    }
    pairs
}
