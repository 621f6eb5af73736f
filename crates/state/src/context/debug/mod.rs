//! `KHR_debug` state: the callback, debug groups and the message log.

pub(crate) mod filter;

use std::collections::VecDeque;
use std::ffi::c_void;

use crate::context::Context;
use crate::context::debug::filter::Filter;
use crate::core::error::MessageSubscription;
use crate::core::gl::{self, GLDEBUGPROC, GLenum, GLsizei, GLuint};
use crate::core::{ContextFlags, ContextProperties, DataPointer, GlError};

/// Both length limits include the NUL terminator.
pub(crate) const MAX_MESSAGE_LENGTH: usize = 4096;

pub(crate) const MAX_LOGGED_MESSAGES: usize = 64;

#[derive(Clone)]
pub struct Message {
    pub source: GLenum,
    pub type_: GLenum,
    pub id: GLuint,
    pub severity: GLenum,
    /// NUL-terminated.
    pub text: Vec<u8>,
}

impl Message {
    pub(crate) fn new(
        source: GLenum,
        type_: GLenum,
        id: GLuint,
        severity: GLenum,
        text: &[u8],
    ) -> Self {
        Self {
            source,
            type_,
            id,
            severity,
            text: [&text[..text.len().min(MAX_MESSAGE_LENGTH - 1)], &[0]].concat(),
        }
    }
}

/// `GL_DEBUG_OUTPUT`. Error messages are formatted while any context has it enabled.
pub(crate) struct OutputEnable(pub(crate) Option<MessageSubscription>);

impl OutputEnable {
    pub(crate) fn new(is_enabled: bool) -> Self {
        Self(is_enabled.then(MessageSubscription::new))
    }
}

/// The arguments of `glDebugMessageCallback`.
#[derive(Default)]
pub struct DebugCallback {
    function: GLDEBUGPROC,
    user_parameter: DataPointer,
}

impl DebugCallback {
    /// # Safety
    ///
    /// Until it is replaced, `function` must be safe to call with any debug message and `user_parameter`.
    pub unsafe fn new(function: GLDEBUGPROC, user_parameter: *const c_void) -> Self {
        // SAFETY: only `function` dereferences the pointer.
        let user_parameter = unsafe { DataPointer::new(user_parameter) };
        Self {
            function,
            user_parameter,
        }
    }

    pub(crate) fn get_function_pointer(&self) -> *mut c_void {
        self.function
            .map_or(std::ptr::null_mut(), |function| function as *mut c_void)
    }

    pub(crate) fn get_user_parameter(&self) -> *mut c_void {
        self.user_parameter.as_ptr()
    }
}

pub struct DebugState {
    pub(crate) output: OutputEnable,
    /// `GL_DEBUG_OUTPUT_SYNCHRONOUS`. Only queries read the flag: output is always synchronous.
    pub(crate) synchronous: bool,
    pub(crate) callback: DebugCallback,
    pub(crate) filter: Filter,
    /// For each pushed group, its message and the filter of the enclosing group.
    pub(crate) groups: Vec<(Message, Filter)>,
    pub(crate) log: VecDeque<Message>,
}

impl DebugState {
    pub fn new(properties: &ContextProperties) -> Self {
        Self {
            output: OutputEnable::new(properties.desc.flags.contains(ContextFlags::DEBUG)),
            synchronous: false,
            callback: DebugCallback::default(),
            filter: Filter::default(),
            groups: Vec::new(),
            log: VecDeque::new(),
        }
    }

    pub(crate) fn is_output_enabled(&self) -> bool {
        self.output.0.is_some()
    }

    /// Passes `message` to the callback, or appends it to the log. The share group's lock must not be held.
    pub(crate) fn emit_message(&mut self, message: Message) {
        let Message {
            source,
            type_,
            id,
            severity,
            ref text,
        } = message;
        if !self.is_output_enabled() || !self.filter.is_enabled(&message) {
            return;
        }
        if let Some(callback) = self.callback.function {
            let length = text.len() as GLsizei - 1;
            let user_parameter = self.callback.user_parameter.as_ptr();
            // SAFETY: the application registered `callback` for debug messages, and `text` is NUL-terminated.
            unsafe {
                callback(
                    source,
                    type_,
                    id,
                    severity,
                    length,
                    text.as_ptr().cast(),
                    user_parameter,
                )
            }
        } else if self.log.len() < MAX_LOGGED_MESSAGES {
            self.log.push_back(message);
        }
    }

    /// The message's id is the error code.
    pub(crate) fn emit_error(&mut self, error: GlError, text: &str) {
        if self.is_output_enabled() {
            let source = gl::DEBUG_SOURCE_API;
            let type_ = gl::DEBUG_TYPE_ERROR;
            self.emit_message(Message::new(
                source,
                type_,
                error.code,
                gl::DEBUG_SEVERITY_HIGH,
                text.as_bytes(),
            ));
        }
    }
}

/// Disables output, so that the callback is not called while the context is destroyed.
pub(crate) fn release_context(ctx: &mut Context) {
    ctx.debug.output = OutputEnable::new(false);
}
