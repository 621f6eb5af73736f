//! Why an EGL or GLX command was refused.

/// An error code of the face that returns it, and the reason that reaches the log and `EGL_KHR_debug`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: i32,
    pub reason: &'static str,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

pub(crate) fn fail<T>(code: i32, reason: &'static str) -> Result<T> {
    Err(Error { code, reason })
}

pub(crate) fn ensure(condition: bool, code: i32, reason: &'static str) -> Result {
    if condition { Ok(()) } else { fail(code, reason) }
}

pub(crate) trait OrFail<T> {
    fn or_fail(self, code: i32, reason: &'static str) -> Result<T>;
}

impl<T> OrFail<T> for Option<T> {
    fn or_fail(self, code: i32, reason: &'static str) -> Result<T> {
        self.ok_or(Error { code, reason })
    }
}

impl<T, E: std::fmt::Display> OrFail<T> for std::result::Result<T, E> {
    fn or_fail(self, code: i32, reason: &'static str) -> Result<T> {
        self.inspect_err(|cause| log::warn!("{reason}: {cause}")).ok().or_fail(code, reason)
    }
}
