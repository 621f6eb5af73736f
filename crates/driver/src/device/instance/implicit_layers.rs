//! The implicit Vulkan layers that need special treatment on the driver's instance.
//!
//! Some tools consist of a layer, and of a library that intercepts GL. In a GL application on this driver, both would
//! be active. Only the environment controls an implicit layer.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A layer that is kept off the driver's instance while its tool intercepts GL.
struct RedundantLayer {
    /// The `enable_environment` of its manifest, which has the value 1.
    enable_variable: &'static str,
    /// The entry of `LD_PRELOAD` that intercepts GL. `None` disables the layer unconditionally.
    gl_library: Option<&'static str>,
}

const REDUNDANT_LAYERS: [RedundantLayer; 3] = [
    // It would capture the implementation of the GL calls, and hides the Vulkan versions that it does not know.
    RedundantLayer {
        enable_variable: "ENABLE_VULKAN_RENDERDOC_CAPTURE",
        gl_library: None,
    },
    // These would draw a second overlay. MangoHud's would also limit the frame rate twice.
    RedundantLayer {
        enable_variable: "MANGOHUD",
        gl_library: Some("libMangoHud"),
    },
    RedundantLayer {
        enable_variable: "ENABLE_VK_LAYER_VALVE_steam_overlay_1",
        gl_library: Some("gameoverlayrenderer.so"),
    },
];

fn is_enabled(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}

/// Returns true if a layer submits to the first queue during a present on any queue, as vkBasalt does. Presents must
/// then hold that queue's lock.
pub fn requires_single_queue() -> bool {
    is_enabled("ENABLE_VKBASALT")
}

/// While this exists, new Vulkan instances load no redundant layer. The application's own later instances still do.
pub struct DisabledLayers {
    variables: Vec<&'static str>,
    /// `None` if no such tool is in use.
    _lock: Option<MutexGuard<'static, ()>>,
}

impl DisabledLayers {
    pub fn new() -> Self {
        static LOCK: Mutex<()> = Mutex::new(());
        let preloaded = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        let mut variables: Vec<_> = REDUNDANT_LAYERS
            .iter()
            .filter(|layer| {
                layer
                    .gl_library
                    .is_none_or(|name| preloaded.to_string_lossy().contains(name))
            })
            .map(|layer| layer.enable_variable)
            .filter(|variable| std::env::var_os(variable).is_some())
            .collect();
        let lock =
            (!variables.is_empty()).then(|| LOCK.lock().unwrap_or_else(PoisonError::into_inner));
        variables.retain(|variable| is_enabled(variable));
        let disabled = Self {
            variables,
            _lock: lock,
        };
        disabled.replace_values("0");
        disabled
    }

    fn replace_values(&self, value: &str) {
        for variable in &self.variables {
            // SAFETY: the variable exists, so glibc replaces one pointer and frees nothing, which a concurrent `getenv` tolerates.
            unsafe { std::env::set_var(variable, value) };
        }
    }
}

impl Drop for DisabledLayers {
    fn drop(&mut self) {
        self.replace_values("1");
    }
}
