//! The messages that name the options with which a rejected shader would be accepted.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::{NOTICE_TARGET, ShaderOptions};

/// Returns a sentence that names `options`, for an info log.
pub fn format_hint(options: ShaderOptions) -> String {
    let arguments: String = options
        .iter_names()
        .map(|(name, _)| format!(" --option {}=true", name.to_ascii_lowercase()))
        .collect();
    format!("this invalid GLSL is accepted with `vitriol run{arguments}`")
}

/// Logs a notice that names `options`, unless earlier notices have named all of them. `failure` says what failed.
pub fn report_hint(failure: &str, options: ShaderOptions) {
    static REPORTED_BITS: AtomicU32 = AtomicU32::new(0);
    let reported_bits = REPORTED_BITS.fetch_or(options.bits(), Ordering::Relaxed);
    if options.bits() & !reported_bits != 0 {
        log::warn!(target: NOTICE_TARGET, "{failure}; {}", format_hint(options));
    }
}
