//! GL errors, and their messages for `KHR_debug` and the log.
//!
//! A [`GlError`] points at a static code and reason. A message with argument values is stored in a thread-local until
//! the command reports the error, and is formatted only if the log or a context's debug output can receive it.

use std::cell::RefCell;
use std::fmt::{Arguments, Display};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::core::gl::{self, GLenum};
use crate::core::repeat_log::log_limited;

/// The static part of an error.
#[derive(Debug, PartialEq, Eq)]
pub struct ErrorInfo {
    pub code: GLenum,
    /// The message, with `?` in place of each argument value.
    pub reason: &'static str,
}

/// The error that a command generates. A command that returns an error has no side effects.
///
/// The type is one word, so that a handler's result is returned in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlError(pub &'static ErrorInfo);

impl std::ops::Deref for GlError {
    type Target = ErrorInfo;

    fn deref(&self) -> &ErrorInfo {
        self.0
    }
}

/// A formatted message, and the error that it belongs to.
struct Message {
    error: GlError,
    text: String,
}

thread_local! {
    /// Set by [`GlError::with_message`], and taken when the failed command reports its error.
    static LAST_MESSAGE: RefCell<Option<Message>> = const { RefCell::new(None) };
}

fn replace_last_message(message: Option<Message>) -> Option<Message> {
    // An exit handler may call GL after the thread's storage is destroyed.
    LAST_MESSAGE
        .try_with(|last| last.replace(message))
        .ok()
        .flatten()
}

/// The number of live [`MessageSubscription`]s. It is per process, because errors are built without a context.
static SUBSCRIPTION_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Enables message formatting until it is dropped. A context owns one while `GL_DEBUG_OUTPUT` is enabled.
pub(crate) struct MessageSubscription(());

impl MessageSubscription {
    pub fn new() -> Self {
        SUBSCRIPTION_COUNT.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for MessageSubscription {
    fn drop(&mut self) {
        SUBSCRIPTION_COUNT.fetch_sub(1, Relaxed);
    }
}

fn is_formatting_enabled() -> bool {
    log::max_level() >= log::Level::Debug || SUBSCRIPTION_COUNT.load(Relaxed) != 0
}

impl GlError {
    /// Sets the message that replaces the static reason. `text` is not formatted if the message has no receiver.
    #[cold]
    #[inline(never)]
    pub fn with_message(self, text: Arguments) -> Self {
        if is_formatting_enabled() {
            replace_last_message(Some(Message {
                error: self,
                text: text.to_string(),
            }));
        }
        self
    }

    /// Appends `cause` to the static reason, and logs the result as a warning.
    #[cold]
    pub(crate) fn with_cause(self, cause: impl Display) -> Self {
        log_limited(log::Level::Warn, format_args!("{}: {cause}", self.reason));
        self.with_message(format_args!("{}: {cause}", self.reason))
    }

    /// Returns an error with the same message and a different code.
    #[cold]
    pub(crate) fn with_code(self, code: GLenum) -> Self {
        let error = Self::new(code, self.reason);
        replace_last_message(
            self.take_formatted_text()
                .map(|text| Message { error, text }),
        );
        error
    }

    /// Runs `work`, and discards the messages of any errors that it builds, so that this error keeps its message.
    #[cold]
    pub(crate) fn preserve_message_during(self, work: impl FnOnce()) -> Self {
        let message = replace_last_message(None);
        work();
        replace_last_message(message);
        self
    }

    fn take_formatted_text(self) -> Option<String> {
        replace_last_message(None)
            .filter(|message| message.error == self)
            .map(|message| message.text)
    }

    /// Returns the formatted message if it is the thread's latest, and otherwise the static reason.
    pub fn take_message(self) -> String {
        self.take_formatted_text()
            .unwrap_or_else(|| self.reason.into())
    }

    /// Builds an error whose `code` or `reason` is not a constant. Each distinct pair is interned and never freed.
    #[cold]
    pub fn new(code: GLenum, reason: &'static str) -> Self {
        static INTERNED: Mutex<Vec<&'static ErrorInfo>> = Mutex::new(Vec::new());
        let info = ErrorInfo { code, reason };
        let mut interned = INTERNED.lock();
        if let Some(existing) = interned.iter().find(|existing| ***existing == info) {
            return Self(existing);
        }
        let info = &*Box::leak(Box::new(info));
        interned.push(info);
        Self(info)
    }

    /// Returns the name of the error code.
    pub fn name(self) -> &'static str {
        match self.code {
            gl::INVALID_ENUM => "GL_INVALID_ENUM",
            gl::INVALID_VALUE => "GL_INVALID_VALUE",
            gl::INVALID_FRAMEBUFFER_OPERATION => "GL_INVALID_FRAMEBUFFER_OPERATION",
            gl::STACK_OVERFLOW => "GL_STACK_OVERFLOW",
            gl::STACK_UNDERFLOW => "GL_STACK_UNDERFLOW",
            gl::OUT_OF_MEMORY => "GL_OUT_OF_MEMORY",
            gl::CONTEXT_LOST => "GL_CONTEXT_LOST",
            _ => "GL_INVALID_OPERATION",
        }
    }
}

pub type GlResult<T = ()> = Result<T, GlError>;

/// A format string of `N` bytes with `?` in place of each placeholder. [`error!`] evaluates it at compile time.
#[doc(hidden)]
pub struct MaskedFormat<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> MaskedFormat<N> {
    pub const fn new(format: &str) -> Self {
        let format = format.as_bytes();
        let mut masked = Self {
            bytes: [0; N],
            length: 0,
        };
        let mut index = 0;
        while index < N {
            let mut byte = format[index];
            if matches!(byte, b'{' | b'}') && index + 1 < N && format[index + 1] == byte {
                // An escaped brace.
                index += 1;
            } else if byte == b'{' {
                while format[index] != b'}' {
                    index += 1;
                }
                byte = b'?';
            }
            masked.bytes[masked.length] = byte;
            masked.length += 1;
            index += 1;
        }
        masked
    }

    pub const fn is_unchanged(&self) -> bool {
        self.length == N
    }

    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => panic!("masking replaces whole characters"),
        }
    }
}

/// Builds an error: `error!(INVALID_ENUM, "invalid target {}", EnumName(target))`.
///
/// The arguments are positional, and are copied where the error is built, so that the success path keeps them in
/// registers. Pass a value that is not `Copy` by reference. An error with arguments replaces the thread's latest
/// message: use `ok_or_else`, never `ok_or`.
#[macro_export]
macro_rules! error {
    ($code:ident, $reason:literal $(,)?) => {{
        const _: () = assert!(
            $crate::core::MaskedFormat::<{ $reason.len() }>::new($reason).is_unchanged(),
            "the message has a placeholder but no arguments"
        );
        $crate::core::GlError(&$crate::core::ErrorInfo { code: $crate::core::gl::$code, reason: $reason })
    }};
    ($code:ident, $format:literal, $($argument:expr),+ $(,)?) => {
        $crate::core::GlError::with_message(
            {
                const MASKED: &$crate::core::MaskedFormat<{ $format.len() }> = &$crate::core::MaskedFormat::new($format);
                const INFO: &$crate::core::ErrorInfo = &$crate::core::ErrorInfo { code: $crate::core::gl::$code, reason: MASKED.as_str() };
                $crate::core::GlError(INFO)
            },
            format_args!(concat!($format), $({ $argument }),+),
        )
    };
    ($code:ident, $reason:expr $(,)?) => {
        $crate::core::GlError::new($crate::core::gl::$code, $reason)
    };
}

/// Returns an `error!`.
#[macro_export]
macro_rules! fail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::error!($code, $($message)+))
    };
}

/// Returns an `error!` unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $code:ident, $($message:tt)+) => {
        match $condition {
            true => {}
            false => $crate::fail!($code, $($message)+),
        }
    };
}

/// Returns `GL_INVALID_VALUE` if a count, size or offset is negative. The message takes the name of the variable.
#[macro_export]
macro_rules! ensure_non_negative {
    ($($parameter:ident),+) => {$(
        $crate::ensure!($parameter >= 0, INVALID_VALUE, "{} {} is negative", stringify!($parameter), $parameter);
    )+};
}

/// Allocates `count` zeroed items, where the application chooses `count`: `vec!` aborts if the allocation fails.
pub(crate) fn allocate_zeroed<T: bytemuck::Zeroable>(count: usize) -> GlResult<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| {
        error!(
            OUT_OF_MEMORY,
            "host memory allocation of {} bytes failed",
            count.saturating_mul(size_of::<T>())
        )
    })
}

impl From<std::collections::TryReserveError> for GlError {
    fn from(_: std::collections::TryReserveError) -> Self {
        error!(OUT_OF_MEMORY, "host memory allocation failed")
    }
}

impl From<vitriol_pipe::Error> for GlError {
    fn from(error: vitriol_pipe::Error) -> Self {
        use vitriol_pipe::Error;

        let gl_error = match error {
            // Any command may generate these two (OpenGL 4.6, section 2.3.1). After GL_OUT_OF_MEMORY, an application
            // can expect a smaller request to succeed.
            Error::DeviceLost => error!(CONTEXT_LOST, "graphics reset"),
            Error::OutOfMemory | Error::AllocationFailed { .. } | Error::LimitExceeded(_) => {
                error!(OUT_OF_MEMORY, "insufficient resources")
            }
            // The default framebuffer of a destroyed window is undefined, and so incomplete (section 9.4.2).
            Error::SurfaceLost => error!(INVALID_FRAMEBUFFER_OPERATION, "no default framebuffer"),
            // As for a sample count that a format lacks (section 8.8), or shaders that cannot be executed (11.1.3.11).
            Error::Unsupported(_) => error!(INVALID_OPERATION, "unsupported operation"),
        };
        gl_error.with_cause(error)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    struct FormatCounter(Cell<u32>);

    impl Display for FormatCounter {
        fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            self.0.set(self.0.get() + 1);
            formatter.write_str("7")
        }
    }

    /// Serializes the tests that depend on [`SUBSCRIPTION_COUNT`].
    static SUBSCRIPTION_LOCK: Mutex<()> = Mutex::new(());

    fn create_index_error(index: u32) -> GlError {
        error!(INVALID_VALUE, "index {} is not below {:#x}", index, 16)
    }

    #[test]
    fn message_is_formatted_only_while_subscribed() {
        let _guard = SUBSCRIPTION_LOCK.lock();
        let counter = FormatCounter(Cell::new(0));
        let get_message = || error!(INVALID_VALUE, "invalid index {}", &counter).take_message();
        assert_eq!(get_message(), "invalid index ?");
        assert_eq!(counter.0.get(), 0);

        let subscription = MessageSubscription::new();
        assert_eq!(get_message(), "invalid index 7");
        drop(subscription);
        assert_eq!(get_message(), "invalid index ?");
        assert_eq!(counter.0.get(), 1);
    }

    #[test]
    fn superseded_error_reports_masked_reason() {
        let _guard = SUBSCRIPTION_LOCK.lock();
        let _subscription = MessageSubscription::new();
        let first = create_index_error(20);
        let _second = error!(
            INVALID_ENUM,
            "invalid target {}",
            gl::EnumName(gl::TEXTURE_2D)
        );
        assert_eq!(first.take_message(), "index ? is not below ?");
    }

    #[test]
    fn message_survives_code_change_and_later_errors() {
        let _guard = SUBSCRIPTION_LOCK.lock();
        let _subscription = MessageSubscription::new();
        let error = create_index_error(20).with_code(gl::INVALID_OPERATION);
        let error = error.preserve_message_during(|| _ = create_index_error(21));
        assert_eq!(error.code, gl::INVALID_OPERATION);
        assert_eq!(error.take_message(), "index 20 is not below 0x10");
    }

    #[test]
    fn masking_replaces_placeholders_and_unescapes_braces() {
        const FORMAT: &str = "{} × {:#06x} in {{0, {}}}";
        assert_eq!(
            MaskedFormat::<{ FORMAT.len() }>::new(FORMAT).as_str(),
            "? × ? in {0, ?}"
        );
    }
}
