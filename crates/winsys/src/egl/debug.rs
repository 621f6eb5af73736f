//! The per-thread EGL error, and `EGL_KHR_debug`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};

use parking_lot::Mutex;

use super::display;
use super::enums::*;
use crate::{Attributes, Error, Handle, Result, ensure, error, fail};

/// Takes the error, the command, the message type, the thread's label, the object's label and the message.
pub type Callback = extern "C" fn(i32, *const c_char, i32, usize, usize, *const c_char);

struct DebugState {
    callback: Option<Callback>,
    /// By message type, from critical to informational.
    enabled: [bool; 4],
    labels: BTreeMap<Handle, usize>,
}

const DEFAULT_TYPES: [bool; 4] = [true, true, false, false];

static DEBUG_STATE: Mutex<DebugState> = Mutex::new(DebugState {
    callback: None,
    enabled: DEFAULT_TYPES,
    labels: BTreeMap::new(),
});

thread_local! {
    static LAST_ERROR: Cell<i32> = const { Cell::new(SUCCESS) };
    static THREAD_LABEL: Cell<usize> = const { Cell::new(0) };
}

pub fn take_error() -> i32 {
    LAST_ERROR.replace(SUCCESS)
}

/// Records that a command failed. `object` is its primary object.
pub fn report_error(command: &str, object: Handle, error: Error) {
    log::debug!("{} in {command}: {}", EnumName(error.code), error.message);
    let kind = if error.code == BAD_ALLOC {
        DEBUG_MSG_CRITICAL_KHR
    } else {
        DEBUG_MSG_ERROR_KHR
    };
    let state = DEBUG_STATE.lock();
    let callback = state
        .callback
        .filter(|_| get_type_index(kind).is_ok_and(|index| state.enabled[index]));
    let label = state.labels.get(&object).copied().unwrap_or(0);
    drop(state);
    if let Some(callback) = callback {
        let [command, message] =
            [command, &error.message].map(|text| CString::new(text).unwrap_or_default());
        callback(
            error.code,
            command.as_ptr(),
            kind,
            THREAD_LABEL.get(),
            label,
            message.as_ptr(),
        );
    }
    LAST_ERROR.set(error.code);
}

fn get_type_index(kind: i32) -> Result<usize> {
    (DEBUG_MSG_CRITICAL_KHR..=DEBUG_MSG_INFO_KHR)
        .position(|known| known == kind)
        .ok_or_else(|| {
            error!(
                BAD_ATTRIBUTE,
                "attribute {} is not a message type",
                EnumName(kind)
            )
        })
}

pub fn debug_message_control(callback: Option<Callback>, attributes: &Attributes) -> Result {
    let mut state = DEBUG_STATE.lock();
    let mut enabled = state.enabled;
    for &(kind, value) in attributes {
        enabled[get_type_index(kind)?] = value != 0;
    }
    state.callback = callback;
    state.enabled = if callback.is_some() {
        enabled
    } else {
        DEFAULT_TYPES
    };
    Ok(())
}

pub fn query_debug(name: i32) -> Result<isize> {
    let state = DEBUG_STATE.lock();
    match name {
        DEBUG_CALLBACK_KHR => Ok(state
            .callback
            .map_or(0, |callback| callback as usize as isize)),
        _ => Ok(state.enabled[get_type_index(name)?].into()),
    }
}

pub fn label_object(display: Handle, kind: i32, object: Handle, label: usize) -> Result {
    let exists = match kind {
        OBJECT_THREAD_KHR => {
            THREAD_LABEL.set(label);
            return Ok(());
        }
        OBJECT_DISPLAY_KHR => display::validate_display(display).map(|()| object == display)?,
        OBJECT_CONTEXT_KHR => display::get_state(display)?.contexts.get(object).is_some(),
        OBJECT_SURFACE_KHR => display::get_state(display)?.surfaces.get(object).is_some(),
        OBJECT_IMAGE_KHR => {
            display::get_state(display).map(|_| super::image::get_image(display, object).is_ok())?
        }
        OBJECT_SYNC_KHR => display::get_state(display)?.syncs.get(object).is_some(),
        _ => fail!(BAD_PARAMETER, "invalid objectType {}", EnumName(kind)),
    };
    ensure!(
        exists,
        BAD_PARAMETER,
        "invalid object {object:#x} for objectType {}",
        EnumName(kind)
    );
    DEBUG_STATE.lock().labels.insert(object, label);
    Ok(())
}
