//! Calls `spirv-val` as a library, because one process per module would dominate the run time.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{LazyLock, Mutex};

const SPV_ENV_VULKAN_1_3: c_int = 25;

#[repr(C)]
struct Binary(*const u32, usize);

#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    error: *const c_char,
}

#[link(name = "SPIRV-Tools", kind = "static", modifiers = "-bundle")]
#[link(name = "stdc++")]
unsafe extern "C" {
    safe fn spvContextCreate(environment: c_int) -> *mut c_void;
    safe fn spvValidatorOptionsCreate() -> *mut c_void;
    fn spvValidatorOptionsSetUniformBufferStandardLayout(options: *mut c_void, value: bool);
    fn spvValidateWithOptions(
        context: *mut c_void,
        options: *mut c_void,
        binary: &Binary,
        diagnostic: &mut *mut Diagnostic,
    ) -> c_int;
    fn spvDiagnosticDestroy(diagnostic: *mut Diagnostic);
}

thread_local! {
    static CONTEXT_AND_OPTIONS: [*mut c_void; 2] = {
        let options = spvValidatorOptionsCreate();
        // SAFETY: `options` was just created.
        unsafe { spvValidatorOptionsSetUniformBufferStandardLayout(options, true) };
        [spvContextCreate(SPV_ENV_VULKAN_1_3), options]
    };
}

/// The hashes of the modules that passed validation. Most mutations leave most stages unchanged.
static VALIDATED_HASHES: LazyLock<Mutex<HashSet<blake3::Hash>>> = LazyLock::new(Mutex::default);

pub fn validate_spirv(words: &[u32]) {
    let hash = blake3::hash(&Vec::from_iter(
        words.iter().flat_map(|word| word.to_ne_bytes()),
    ));
    if VALIDATED_HASHES.lock().unwrap().contains(&hash) {
        return;
    }
    let [context, options] = CONTEXT_AND_OPTIONS.with(|handles| *handles);
    let mut diagnostic = std::ptr::null_mut();
    // SAFETY: `words` is passed with its length, and a failure returns a diagnostic that holds a C
    // string.
    unsafe {
        if spvValidateWithOptions(
            context,
            options,
            &Binary(words.as_ptr(), words.len()),
            &mut diagnostic,
        ) != 0
        {
            let message = CStr::from_ptr((*diagnostic).error)
                .to_string_lossy()
                .into_owned();
            spvDiagnosticDestroy(diagnostic);
            // Debian 12's version wrongly rejects a `Component` decoration on an array inside a
            // per-vertex array.
            let is_false_positive =
                message.contains("Component-04924") && message.contains("_arr__arr_");
            assert!(is_false_positive, "spirv-val: {message}");
        }
    }
    VALIDATED_HASHES.lock().unwrap().insert(hash);
}
