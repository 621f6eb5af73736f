//! Finds and loads Mesa's vendor library, and replays the calls that libglvnd made before that.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

const MESA_LIBRARY: &str = "libEGL_mesa.so.0";
const OWN_LIBRARY: &str = "libvitriol_egl_fallback.so";

/// The start of `__EGLapiExports`.
#[repr(C)]
pub struct Exports {
    pub thread_init: unsafe extern "C" fn(),
    pub get_current_api: unsafe extern "C" fn() -> u32,
    current_state: [usize; 4],
    pub fetch_dispatch_entry: unsafe extern "C" fn(usize, i32) -> *const c_void,
    pub set_error: unsafe extern "C" fn(i32),
    pub set_last_vendor: unsafe extern "C" fn(usize) -> u32,
    pub get_vendor_from_display: unsafe extern "C" fn(usize) -> usize,
}

/// The start of `__EGLapiImports`.
#[repr(C)]
pub struct Imports {
    pub get_platform_display: unsafe extern "C" fn(u32, usize, *const isize) -> usize,
    pub get_supports_api: unsafe extern "C" fn(u32) -> u32,
    pub get_vendor_string: Option<unsafe extern "C" fn(i32) -> *const c_char>,
    pub get_proc_address: unsafe extern "C" fn(*const c_char) -> *const c_void,
    pub get_dispatch_address: unsafe extern "C" fn(*const c_char) -> *const c_void,
    pub set_dispatch_index: unsafe extern "C" fn(*const c_char, i32),
}

/// `__EGLapiImports`, with space for its optional functions.
#[repr(C)]
struct FullImports {
    required: MaybeUninit<Imports>,
    optional: [usize; 32],
}

/// The arguments of libglvnd's call to `__egl_Main`.
#[derive(Clone, Copy)]
pub struct Registration {
    pub version: u32,
    pub exports: &'static Exports,
    pub handle: usize,
}

/// The state that libglvnd sends to every vendor, even to one without a display.
struct VendorState {
    registration: Option<Registration>,
    dispatch_indices: BTreeMap<CString, i32>,
    debug_callback: usize,
    debug_attributes: BTreeMap<isize, isize>,
}

static STATE: Mutex<VendorState> = Mutex::new(VendorState {
    registration: None,
    dispatch_indices: BTreeMap::new(),
    debug_callback: 0,
    debug_attributes: BTreeMap::new(),
});
/// Mesa's import table. It is set while `STATE` is locked, so no state change is missed.
static MESA: OnceLock<Imports> = OnceLock::new();

fn lock_state() -> MutexGuard<'static, VendorState> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the directory of the loaded library that contains `address`.
fn get_library_directory(address: *const c_void) -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: after a successful call, `dli_fname` is a C string.
    let path = unsafe {
        if libc::dladdr(address, info.as_mut_ptr()) == 0 {
            return None;
        }
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    Path::new(OsStr::from_bytes(path.to_bytes()))
        .parent()
        .map(Path::to_owned)
}

impl Registration {
    /// Returns the candidates for Mesa's library in search order. Loading it by name would find this library.
    pub fn find_mesa_libraries(&self) -> impl Iterator<Item = PathBuf> {
        let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut directories: Vec<_> = std::env::split_paths(&search_path)
            .filter(|path| path.is_absolute())
            .collect();
        directories.extend(get_library_directory(
            self.exports.thread_init as *const c_void,
        ));
        directories.extend(get_library_directory(libc::dladdr as *const c_void));
        let libraries = directories
            .into_iter()
            .filter_map(|path| path.join(MESA_LIBRARY).canonicalize().ok());
        libraries.filter(|path| !path.ends_with(OWN_LIBRARY))
    }

    /// Loads Mesa's library permanently, and lets it fill `imports`. Returns false on failure.
    ///
    /// # Safety
    ///
    /// `imports` points at a whole, zeroed `__EGLapiImports`.
    pub unsafe fn initialize_mesa(&self, imports: *mut Imports) -> bool {
        type Main = unsafe extern "C" fn(u32, &Exports, usize, *mut Imports) -> u32;
        // SAFETY: the library is one that libglvnd would load, and the vendor ABI gives the type of `__egl_Main`.
        unsafe {
            let library = self
                .find_mesa_libraries()
                .find_map(|path| libloading::Library::new(path).ok());
            let Some(library) = library.map(std::mem::ManuallyDrop::new) else {
                return false;
            };
            let Ok(main) = library.get::<Main>(b"__egl_Main") else {
                return false;
            };
            main(self.version, self.exports, self.handle, imports) != 0
        }
    }
}

impl VendorState {
    fn send_dispatch_indices(&self, mesa: &Imports) {
        for (name, &index) in &self.dispatch_indices {
            // SAFETY: the name is a C string.
            unsafe { (mesa.set_dispatch_index)(name.as_ptr(), index) };
        }
    }

    fn send_debug_control(&self, mesa: &Imports) {
        type Control = Option<unsafe extern "C" fn(usize, *const isize) -> i32>;
        let pairs = self
            .debug_attributes
            .iter()
            .flat_map(|(&name, &value)| [name, value]);
        let attributes: Vec<_> = pairs.chain([crate::commands::EGL_NONE]).collect();
        // SAFETY: `EGL_KHR_debug` gives the type of the function, and the list is terminated.
        unsafe {
            let address = (mesa.get_proc_address)(c"eglDebugMessageControlKHR".as_ptr());
            if let Some(control) = std::mem::transmute::<*const c_void, Control>(address) {
                control(self.debug_callback, attributes.as_ptr());
            }
        }
    }
}

pub fn store_registration(registration: Registration) {
    lock_state().registration = Some(registration);
}

pub fn get_exports() -> Option<&'static Exports> {
    lock_state()
        .registration
        .map(|registration| registration.exports)
}

pub fn get_loaded_mesa() -> Option<&'static Imports> {
    MESA.get()
}

pub fn load_mesa() -> Option<&'static Imports> {
    let state = lock_state();
    if MESA.get().is_none() {
        let mut table = FullImports {
            required: MaybeUninit::zeroed(),
            optional: [0; 32],
        };
        // SAFETY: the table is zeroed, and a vendor that returns true has filled the required functions.
        let mesa = unsafe {
            if !state.registration?.initialize_mesa((&raw mut table).cast()) {
                return None;
            }
            table.required.assume_init()
        };
        state.send_dispatch_indices(&mesa);
        state.send_debug_control(&mesa);
        MESA.get_or_init(|| mesa);
    }
    MESA.get()
}

/// Returns null if Mesa is not loaded, or has no function `name`.
pub fn get_mesa_function(name: &CStr) -> *const c_void {
    // SAFETY: the name is a C string.
    get_loaded_mesa().map_or(null(), |mesa| unsafe {
        (mesa.get_proc_address)(name.as_ptr())
    })
}

pub fn get_dispatch_index(name: &CStr) -> Option<i32> {
    lock_state().dispatch_indices.get(name).copied()
}

pub fn set_dispatch_index(name: &CStr, index: i32) {
    let mut state = lock_state();
    state.dispatch_indices.insert(name.to_owned(), index);
    if let Some(mesa) = get_loaded_mesa() {
        // SAFETY: the name is a C string.
        unsafe { (mesa.set_dispatch_index)(name.as_ptr(), index) };
    }
}

/// `eglDebugMessageControlKHR`. A null `callback` restores the default attributes.
pub fn set_debug_control(callback: usize, attributes: impl Iterator<Item = (isize, isize)>) {
    let mut state = lock_state();
    state.debug_callback = callback;
    state.debug_attributes.extend(attributes);
    if callback == 0 {
        state.debug_attributes.clear();
    }
    if let Some(mesa) = get_loaded_mesa() {
        state.send_debug_control(mesa);
    }
}
