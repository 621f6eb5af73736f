//! Common test setup. `use crate::harness::*` also imports the GL bindings and the client's helpers.

mod mock_device;
mod process;
mod random;
mod scene;
mod shaders;
mod shim;
mod validation;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

pub use mock_device::*;
pub use process::*;
pub use random::{Random, get_env_integer};
pub use scene::{Scene, SceneResults};
pub use shaders::*;
pub use shim::{Fault, imported_semaphore, install_shim, lock_shim, second_queue};
pub use validation::{UNVALIDATED, filter_validation_rules};
pub use vitriol_client::*;

/// The width and height of a test's pbuffer.
pub const SIZE: u32 = 64;
pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const GREEN: [u8; 4] = [0, 255, 0, 255];
/// A triangle strip that covers the viewport.
pub const SQUARE: [[f32; 2]; 4] = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];

/// Returns the directory that contains the built command and library.
pub fn get_build_directory() -> PathBuf {
    env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// Returns the paths of lavapipe's manifests, as a value for `VK_ICD_FILENAMES`.
pub fn list_lavapipe_manifests() -> std::ffi::OsString {
    let manifests = fs::read_dir("/usr/share/vulkan/icd.d")
        .into_iter()
        .flatten()
        .flatten();
    let lavapipe =
        manifests.filter(|entry| entry.file_name().to_string_lossy().starts_with("lvp_icd"));
    env::join_paths(lavapipe.map(|entry| entry.path())).unwrap()
}

/// Points this process and its children at the built library, lavapipe and the validation layer.
fn set_environment() {
    let library = get_build_directory().join("libvitriol_libgl.so");
    assert!(
        library.exists(),
        "{} is missing: run `cargo build` first",
        library.display()
    );
    let manifest = get_scratch_directory().join("vitriol.json");
    fs::write(
        &manifest,
        format!(r#"{{"file_format_version": "1.0.0", "ICD": {{"library_path": {library:?}}}}}"#),
    )
    .unwrap();

    let mut variables = validation::get_environment();
    variables.extend([
        ("__EGL_VENDOR_LIBRARY_FILENAMES", manifest.into_os_string()),
        // Prevents a silent fallback to Mesa's GL if Vitriol fails to load.
        ("GALLIUM_DRIVER", "none".into()),
        ("NODEVICE_SELECT", "1".into()),
        ("LVP_SNORM_BLEND", "1".into()),
        ("XDG_CACHE_HOME", get_scratch_directory().into()),
        ("XDG_CONFIG_HOME", get_scratch_directory().into()),
    ]);
    if env::var_os("VITRIOL_DEFAULTS").is_none() {
        // Most users have a GPU, so test those defaults. The `driver` module repeats some tests with the device's own.
        variables.push(("VITRIOL_DEFAULTS", "gpu".into()));
    }
    if env::var_os("VITRIOL_EARLY_SUBMIT").is_none() {
        // By default a GPU's submissions, and therefore its counters, depend on timing.
        variables.push(("VITRIOL_EARLY_SUBMIT", "never".into()));
    }
    if let Ok(settings) = env::var(MOCK_DEVICE) {
        variables.extend(get_mock_device_environment(&settings));
        // Whichever driver ID the mock reports, it has the bugs of lavapipe.
        variables.push(("VITRIOL_WORKAROUNDS", "MESA_LLVMPIPE".into()));
    } else if env::var_os("VITRIOL_DEVICE").is_none() {
        variables.push(("VK_ICD_FILENAMES", list_lavapipe_manifests()));
    }
    for (name, value) in variables {
        // SAFETY: this runs before the first test of the process, which all others wait for.
        unsafe { env::set_var(name, value) };
    }
}

/// Returns this process's scratch directory, inside the build directory.
pub fn get_scratch_directory() -> &'static Path {
    static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        let parent = get_build_directory().join("test-scratch");
        fs::create_dir_all(&parent).unwrap();
        tempfile::tempdir_in(parent).unwrap().keep()
    });
    &DIRECTORY
}

/// Holds the global test mutex. Tests run serially, so dropping the guard can fail the test that caused a
/// validation error.
pub struct SerialTestGuard {
    _lock: MutexGuard<'static, ()>,
}

/// Locks the global test mutex. A test locks it exactly once, here or through [`create_test_context`].
pub fn lock_serial_test() -> SerialTestGuard {
    static TEST_MUTEX: LazyLock<Mutex<()>> = LazyLock::new(|| {
        set_environment();
        Mutex::new(())
    });
    SerialTestGuard {
        _lock: TEST_MUTEX.lock().unwrap_or_else(PoisonError::into_inner),
    }
}

impl Drop for SerialTestGuard {
    fn drop(&mut self) {
        expect_no_validation_errors();
    }
}

pub fn expect_no_validation_errors() {
    let errors = validation::take_errors();
    assert!(
        errors.is_empty() || std::thread::panicking(),
        "the validation layer reports:\n{errors}"
    );
}

/// Returns `long` under `scripts/soak`, and `quick` otherwise.
pub fn select_test_length(quick: usize, long: usize) -> usize {
    if env::var_os("VITRIOL_TEST_SOAK").is_some() {
        long
    } else {
        quick
    }
}

/// A test's context. The test fails if it ends with a GL error that it has not [expected](expect_error).
pub struct TestContext {
    pub context: Context,
    _guard: SerialTestGuard,
}

/// Makes a new context current, with a pbuffer of [`SIZE`] by [`SIZE`]. More come from [`Context::new`].
pub fn create_test_context(api: Api) -> TestContext {
    let guard = lock_serial_test();
    let context = Context::new(api, SIZE, None).unwrap();
    let renderer = get_string(gl::RENDERER);
    assert!(
        renderer.starts_with("Vitriol"),
        "the context belongs to another driver: {renderer}"
    );
    validation::assert_loaded();
    TestContext {
        context,
        _guard: guard,
    }
}

impl Drop for TestContext {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.context.make_current().unwrap();
            // SAFETY: the command takes no arguments.
            unsafe { gl::Finish() };
            expect_error(gl::NO_ERROR);
        }
    }
}

#[track_caller]
pub fn expect_error(expected: u32) {
    let actual = get_error();
    assert!(
        actual == expected,
        "the GL error is {actual:#x}, not {expected:#x}; VITRIOL_LOG=debug gives its reason"
    );
}

/// Draws [`SQUARE`] with the program in use, through attribute 0 of a new vertex array.
pub fn draw_square() {
    create_vertex_array(&SQUARE);
    // SAFETY: the vertex array has four vertices, in a buffer.
    unsafe { gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4) };
}

/// Checks a rectangle of the read framebuffer, with a tolerance of 1 per channel.
#[track_caller]
pub fn expect_rectangle([x, y, width, height]: [u32; 4], expected: [u8; 4]) {
    let pixels = read_pixels(x, y, width, height);
    expect_error(gl::NO_ERROR);
    for (actual, index) in pixels.into_iter().zip(0..) {
        let is_close = actual
            .iter()
            .zip(expected)
            .all(|(actual, expected)| actual.abs_diff(expected) <= 1);
        assert!(
            is_close,
            "pixel ({}, {}) is {actual:?}, not {expected:?}",
            x + index % width,
            y + index / width
        );
    }
}

/// Checks the whole pbuffer.
#[track_caller]
pub fn expect_color(expected: [u8; 4]) {
    expect_rectangle([0, 0, SIZE, SIZE], expected);
}

/// The result of a `GL_SAMPLES_PASSED` query around `draw`.
pub fn count_samples(draw: impl FnOnce()) -> u32 {
    run_query(gl::SAMPLES_PASSED, draw)
}

/// The result of a query of `target` around `draw`.
pub fn run_query(target: u32, draw: impl FnOnce()) -> u32 {
    let query = generate_name(gl::GenQueries);
    let mut result = 0;
    // SAFETY: the result is one integer.
    unsafe {
        gl::BeginQuery(target, query);
        draw();
        gl::EndQuery(target);
        gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut result);
    }
    result
}

/// The counter indices of `include/GL/vitriol.h`.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    Draws = 0,
    RenderPasses = 1,
    Compiles = 2,
    Waits = 3,
    BytesUploaded = 4,
    Submits = 5,
    Barriers = 6,
    AttachmentLoads = 7,
    AttachmentStores = 8,
    ImagePromotions = 9,
}

const COUNTER_COUNT: usize = Counter::ImagePromotions as usize + 1;

/// Returns the increase of `counter` during `work`.
pub fn measure_counter(counter: Counter, work: impl FnOnce()) -> u64 {
    let before = get_counters()[counter as usize];
    work();
    get_counters()[counter as usize] - before
}

/// Returns the value of each [`Counter`].
pub fn get_counters() -> [u64; COUNTER_COUNT] {
    let mut values = [0; COUNTER_COUNT];
    // SAFETY: this is the command's type, and `values` is passed with its length.
    unsafe {
        let get: Option<unsafe extern "C" fn(i32, *mut u64)> =
            std::mem::transmute(get_proc_address("glGetCountersVITRIOL"));
        get.unwrap()(values.len() as i32, values.as_mut_ptr());
    }
    values
}

/// Calls a command that the client has no binding for: `call!(glName(argument => Type, ...) -> Result)`.
macro_rules! call {
    ($name:ident($($argument:expr => $ty:ty),*) $(-> $result:ty)?) => {{
        let command: Option<extern "C" fn($($ty),*) $(-> $result)?> = std::mem::transmute(get_proc_address(stringify!($name)));
        command.expect(stringify!($name))($($argument),*)
    }};
}
pub(crate) use call;
