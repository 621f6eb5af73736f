//! The `KHR_debug` commands for messages, the callback, debug groups and the message log.

pub mod label;

use std::ffi::c_void;

use crate::api::enable::Flag;
use crate::api::get::Parameter;
use crate::context::debug::filter::MessagePattern;
use crate::context::debug::{MAX_LOGGED_MESSAGES, MAX_MESSAGE_LENGTH, Message, OutputEnable};
use crate::context::enable::Enable;
use crate::context::{Context, UnlockedContext};
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLsizei, GLuint};

pub use crate::context::debug::DebugCallback;

const MAX_LABEL_LENGTH: usize = 256;

const MAX_GROUP_STACK_DEPTH: usize = 64;

impl Flag for OutputEnable {
    fn exchange(&mut self, new: Option<bool>) -> bool {
        let was_enabled = self.0.is_some();
        if let Some(is_enabled) = new {
            *self = Self::new(is_enabled);
        }
        was_enabled
    }
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    MAX_DEBUG_MESSAGE_LENGTH [KHR_debug] => MAX_MESSAGE_LENGTH;
    MAX_DEBUG_LOGGED_MESSAGES [KHR_debug] => MAX_LOGGED_MESSAGES;
    MAX_DEBUG_GROUP_STACK_DEPTH [KHR_debug] => MAX_GROUP_STACK_DEPTH;
    MAX_LABEL_LENGTH [KHR_debug] => MAX_LABEL_LENGTH;
    DEBUG_LOGGED_MESSAGES [KHR_debug] => ctx.debug.log.len();
    DEBUG_NEXT_LOGGED_MESSAGE_LENGTH [KHR_debug] => ctx.debug.log.front().map_or(0, |message| message.text.len());
    DEBUG_GROUP_STACK_DEPTH [KHR_debug] => ctx.debug.groups.len() + 1;
};

pub(crate) static ENABLES: &[Enable] = enables! { |ctx, index|
    DEBUG_OUTPUT [KHR_debug] => ctx.debug.output;
    DEBUG_OUTPUT_SYNCHRONOUS [KHR_debug] => ctx.debug.synchronous;
};

pub fn debug_message_callback(ctx: &mut Context, callback: DebugCallback) {
    ctx.debug.callback = callback;
}

/// Returns the debug state that `glGetPointerv` reads, or `None` for any other `pname`.
pub(crate) fn get_pointer(ctx: &Context, pname: GLenum) -> Option<*mut c_void> {
    match pname {
        gl::DEBUG_CALLBACK_FUNCTION => Some(ctx.debug.callback.get_function_pointer()),
        gl::DEBUG_CALLBACK_USER_PARAM => Some(ctx.debug.callback.get_user_parameter()),
        _ => None,
    }
}

/// `kind` is the source, type and severity, each of which may be `DONT_CARE`.
pub fn debug_message_control(
    ctx: &mut Context,
    kind: [GLenum; 3],
    count: GLsizei,
    ids: &[GLuint],
    enabled: bool,
) -> GlResult {
    ensure_non_negative!(count);
    match (MessagePattern::from_gl(kind)?, count) {
        (pattern, 0) => ctx.debug.filter.set_matching(pattern, enabled),
        (
            MessagePattern {
                source: Some(source),
                type_: Some(type_),
                severity: None,
            },
            _,
        ) => {
            ids.iter()
                .for_each(|&id| ctx.debug.filter.set_id(source, type_, id, enabled));
        }
        _ => fail!(
            INVALID_OPERATION,
            "count {} needs a source, a type and severity GL_DONT_CARE, not {}, {} and {}",
            count,
            gl::EnumName(kind[0]),
            gl::EnumName(kind[1]),
            gl::EnumName(kind[2])
        ),
    }
    Ok(())
}

fn create_application_message(
    [source, type_, severity]: [GLenum; 3],
    id: GLuint,
    text: &[u8],
) -> GlResult<Message> {
    let is_application_source = matches!(
        source,
        gl::DEBUG_SOURCE_APPLICATION | gl::DEBUG_SOURCE_THIRD_PARTY
    );
    ensure!(
        is_application_source,
        INVALID_ENUM,
        "source {} is not GL_DEBUG_SOURCE_APPLICATION or GL_DEBUG_SOURCE_THIRD_PARTY",
        gl::EnumName(source)
    );
    let kind = MessagePattern::from_gl([source, type_, severity])?;
    ensure!(
        kind.type_.is_some(),
        INVALID_ENUM,
        "invalid type {}",
        gl::EnumName(type_)
    );
    ensure!(
        kind.severity.is_some(),
        INVALID_ENUM,
        "invalid severity {}",
        gl::EnumName(severity)
    );
    ensure!(
        text.len() < MAX_MESSAGE_LENGTH,
        INVALID_VALUE,
        "length {} is not below GL_MAX_DEBUG_MESSAGE_LENGTH {}",
        text.len(),
        MAX_MESSAGE_LENGTH
    );
    Ok(Message::new(source, type_, id, severity, text))
}

pub fn debug_message_insert(
    ctx: &mut UnlockedContext,
    kind: [GLenum; 3],
    id: GLuint,
    text: &[u8],
) -> GlResult {
    ctx.debug
        .emit_message(create_application_message(kind, id, text)?);
    Ok(())
}

/// Inserts an `EXT_debug_marker` marker as a debug message. Markers generate no errors, so an overlong one is dropped.
pub fn insert_marker(ctx: &mut UnlockedContext, type_: GLenum, text: &[u8]) {
    let _ = debug_message_insert(
        ctx,
        [
            gl::DEBUG_SOURCE_APPLICATION,
            type_,
            gl::DEBUG_SEVERITY_NOTIFICATION,
        ],
        0,
        text,
    );
}

pub fn push_debug_group(
    ctx: &mut UnlockedContext,
    source: GLenum,
    id: GLuint,
    text: &[u8],
) -> GlResult {
    let message = create_application_message(
        [
            source,
            gl::DEBUG_TYPE_PUSH_GROUP,
            gl::DEBUG_SEVERITY_NOTIFICATION,
        ],
        id,
        text,
    )?;
    ensure!(
        ctx.debug.groups.len() + 1 < MAX_GROUP_STACK_DEPTH,
        STACK_OVERFLOW,
        "the stack is at GL_MAX_DEBUG_GROUP_STACK_DEPTH {}",
        MAX_GROUP_STACK_DEPTH
    );
    let filter = ctx.debug.filter.clone();
    ctx.debug.groups.push((message.clone(), filter));
    ctx.debug.emit_message(message);
    Ok(())
}

pub fn pop_debug_group(ctx: &mut UnlockedContext) -> GlResult {
    let (message, filter) = ctx.debug.groups.pop().ok_or(error!(
        STACK_UNDERFLOW,
        "the debug group stack holds only the default group"
    ))?;
    ctx.debug.filter = filter;
    ctx.debug.emit_message(Message {
        type_: gl::DEBUG_TYPE_POP_GROUP,
        ..message
    });
    Ok(())
}

/// Removes and returns up to `count` of the oldest messages whose texts fit in `buf_size` bytes. `buf_size` is `None`
/// if `messageLog` is null.
pub fn get_debug_message_log(
    ctx: &mut Context,
    count: GLuint,
    buf_size: Option<GLsizei>,
) -> GlResult<Vec<Message>> {
    let capacity = match buf_size {
        Some(size @ ..0) => fail!(INVALID_VALUE, "bufSize {} is negative", size),
        Some(size) => size as usize,
        None => usize::MAX,
    };
    let ends = ctx.debug.log.iter().scan(0, |end, message| {
        *end += message.text.len();
        Some(*end)
    });
    let count = ends
        .take(count as usize)
        .take_while(|end| *end <= capacity)
        .count();
    Ok(ctx.debug.log.drain(..count).collect())
}
