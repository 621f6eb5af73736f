//! The commands of transform feedback objects.

use vitriol_pipe::{self as pipe, MAX_FEEDBACK_BUFFERS};

use crate::api::buffer::{self, binding};
use crate::api::get::Parameter;
use crate::api::get::value::Value;
use crate::atoms::overrides;
use crate::context::transform_feedback::{FeedbackState, is_active, is_capturing};
use crate::context::{Context, program};
use crate::core::gl::{self, GLenum, GLsizei, GLuint};
use crate::core::{Dirty, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::transform_feedback::{ActiveFeedback, Capture, FeedbackObject, PerBuffer};

/// For `glDrawTransformFeedback*`: returns the object, the index of a buffer that captured `stream`, and its stride.
pub(crate) fn find_captured(
    ctx: &Context,
    name: GLuint,
    stream: GLuint,
) -> GlResult<Option<(Handle<FeedbackObject>, u32, u32)>> {
    let handle = ctx
        .feedback
        .find_object(name)
        .map_err(|error| error.with_code(gl::INVALID_VALUE))?;
    let stream_count = ctx.limits.device.vertex_streams.max(1);
    ensure!(
        stream < stream_count,
        INVALID_VALUE,
        "stream {} is not below GL_MAX_VERTEX_STREAMS {}",
        stream,
        stream_count
    );
    let last = ctx.feedback.objects[handle].last.as_ref();
    let last = last.ok_or_else(|| {
        error!(
            INVALID_OPERATION,
            "glEndTransformFeedback was never called for object {}", name
        )
    })?;
    let target = (0..MAX_FEEDBACK_BUFFERS)
        .find(|&target| last.strides[target] != 0 && last.streams[target] == stream);
    Ok(target.map(|target| (handle, target as u32, last.strides[target])))
}

fn on_capture_changed(ctx: &mut Context) {
    ctx.feedback.capturing = ctx
        .feedback
        .active_mut()
        .filter(|active| !active.paused)
        .map(|active| active.mode);
    ctx.dirty |= Dirty::TRANSFORM_FEEDBACK | Dirty::DRAW_VALIDITY;
}

pub fn gen_transform_feedbacks(ctx: &mut Context, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.feedback.objects.generate_names(names);
    Ok(())
}

pub fn create_transform_feedbacks(ctx: &mut Context, n: GLsizei, names: &mut [GLuint]) -> GlResult {
    ensure_non_negative!(n);
    ctx.feedback
        .objects
        .create_objects(names, FeedbackObject::default);
    Ok(())
}

pub fn delete_transform_feedbacks(
    ctx: &mut Context,
    shared: &mut Shared,
    n: GLsizei,
    names: &[GLuint],
) -> GlResult {
    ensure_non_negative!(n);
    let FeedbackState {
        objects,
        bound,
        default,
        ..
    } = &mut ctx.feedback;
    let is_active = |name: &GLuint| {
        objects
            .lookup(*name)
            .is_some_and(|handle| objects[handle].active.is_some())
    };
    if let Some(name) = names.iter().copied().find(is_active) {
        fail!(
            INVALID_OPERATION,
            "transform feedback object {} is active",
            name
        );
    }
    for &name in names {
        let Some(handle) = objects.remove_name(name) else {
            continue;
        };
        if handle == *bound {
            *bound = *default;
        }
        objects[handle].release_buffers(shared);
        objects.release(handle);
    }
    Ok(())
}

pub fn bind_transform_feedback(ctx: &mut Context, target: GLenum, name: GLuint) -> GlResult {
    ensure!(
        target == gl::TRANSFORM_FEEDBACK,
        INVALID_ENUM,
        "invalid target {}",
        gl::EnumName(target)
    );
    ensure!(
        !is_capturing(ctx),
        INVALID_OPERATION,
        "transform feedback is active and not paused"
    );
    let state = &mut ctx.feedback;
    if state.objects.is_used(name) && state.objects.lookup(name).is_none() {
        state.objects.insert(name, FeedbackObject::default());
    }
    state.bound = state.find_object(name)?;
    Ok(())
}

pub fn begin_transform_feedback(ctx: &mut Context, shared: &mut Shared, mode: GLenum) -> GlResult {
    ensure!(
        matches!(mode, gl::POINTS | gl::LINES | gl::TRIANGLES),
        INVALID_ENUM,
        "invalid primitiveMode {}",
        gl::EnumName(mode)
    );
    ensure!(
        !is_active(ctx),
        INVALID_OPERATION,
        "transform feedback is already active"
    );
    let source = program::get_feedback_source(ctx, shared)
        .filter(|(_, strides)| *strides != [0; MAX_FEEDBACK_BUFFERS]);
    let (program, strides) = source.ok_or(error!(
        INVALID_OPERATION,
        "no program has outputs to capture"
    ))?;
    let mut remaining_vertices = u64::MAX;
    let bindings = ctx.feedback.bound_object().bindings.iter().zip(strides);
    for (index, (binding, stride)) in bindings.enumerate().filter(|(_, (_, stride))| *stride != 0) {
        ensure!(
            binding.buffer.is_some(),
            INVALID_OPERATION,
            "no buffer is bound to GL_TRANSFORM_FEEDBACK_BUFFER index {}",
            index
        );
        remaining_vertices = remaining_vertices
            .min(binding.get_range(shared).map_or(0, |range| range.size) / u64::from(stride));
    }
    let desc = pipe::BufferDesc {
        size: size_of::<PerBuffer<u32>>() as u64,
        ..Default::default()
    };
    let capture = Capture {
        counters: ctx.pipe.create_buffer(&desc, None)?,
        strides,
        streams: Default::default(),
    };
    ctx.feedback.objects[ctx.feedback.bound].active = Some(ActiveFeedback {
        mode,
        paused: false,
        program,
        remaining_vertices,
        capture,
    });
    on_capture_changed(ctx);
    Ok(())
}

pub fn end_transform_feedback(ctx: &mut Context) -> GlResult {
    let object = &mut ctx.feedback.objects[ctx.feedback.bound];
    let active = object.active.take().ok_or(error!(
        INVALID_OPERATION,
        "transform feedback is not active"
    ))?;
    object.last = Some(active.capture);
    overrides::override_feedback(ctx, None);
    on_capture_changed(ctx);
    Ok(())
}

pub fn pause_transform_feedback(ctx: &mut Context) -> GlResult {
    let active = ctx.feedback.active_mut().ok_or(error!(
        INVALID_OPERATION,
        "transform feedback is not active"
    ))?;
    ensure!(
        !active.paused,
        INVALID_OPERATION,
        "transform feedback is already paused"
    );
    active.paused = true;
    overrides::override_feedback(ctx, None);
    on_capture_changed(ctx);
    Ok(())
}

pub fn resume_transform_feedback(ctx: &mut Context, shared: &mut Shared) -> GlResult {
    let program = program::get_feedback_source(ctx, shared).map(|(program, _)| program);
    let active = ctx.feedback.active_mut().filter(|active| active.paused);
    let active = active.ok_or(error!(
        INVALID_OPERATION,
        "transform feedback is not paused"
    ))?;
    ensure!(
        program == Some(active.program),
        INVALID_OPERATION,
        "the program that began transform feedback is not in use"
    );
    active.paused = false;
    on_capture_changed(ctx);
    Ok(())
}

/// `glTransformFeedbackBufferBase`, or with an offset and size `glTransformFeedbackBufferRange`.
pub fn transform_feedback_buffer_range(
    ctx: &mut Context,
    shared: &mut Shared,
    object: GLuint,
    index: GLuint,
    name: GLuint,
    range: Option<(isize, isize)>,
) -> GlResult {
    let handle = ctx.feedback.find_object(object)?;
    let new = (name != 0)
        .then(|| buffer::find_buffer(shared, name))
        .transpose();
    let new = new.map_err(|error| error.with_code(gl::INVALID_VALUE))?;
    let buffer_count = ctx.limits.device.feedback_buffers;
    let object = &mut ctx.feedback.objects[handle];
    ensure!(
        object.active.is_none(),
        INVALID_OPERATION,
        "transform feedback is active"
    );
    ensure!(
        index < buffer_count,
        INVALID_VALUE,
        "index {} is not below GL_MAX_TRANSFORM_FEEDBACK_BUFFERS {}",
        index,
        buffer_count
    );
    let range = binding::validate_binding_range(range, 4, true)?;
    object.bindings[index as usize].set_range(shared, new, range, Dirty::TRANSFORM_FEEDBACK);
    Ok(())
}

pub fn get_transform_feedback(ctx: &Context, object: GLuint, pname: GLenum) -> GlResult<Value> {
    let object = &ctx.feedback.objects[ctx.feedback.find_object(object)?];
    match pname {
        gl::TRANSFORM_FEEDBACK_ACTIVE => Ok(object.active.is_some().into()),
        gl::TRANSFORM_FEEDBACK_PAUSED => Ok(object.is_paused().into()),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    }
}

/// `glGetTransformFeedbacki64_v` queries a binding's offset and size, and `glGetTransformFeedbacki_v` its buffer.
pub fn get_transform_feedback_indexed(
    ctx: &Context,
    shared: &Shared,
    object: GLuint,
    pname: GLenum,
    index: GLuint,
    is_64_bit: bool,
) -> GlResult<Value> {
    let object = &ctx.feedback.objects[ctx.feedback.find_object(object)?];
    ensure!(
        index < ctx.limits.device.feedback_buffers,
        INVALID_VALUE,
        "index {} is not below GL_MAX_TRANSFORM_FEEDBACK_BUFFERS {}",
        index,
        ctx.limits.device.feedback_buffers
    );
    let binding = &object.bindings[index as usize];
    match (pname, is_64_bit) {
        (gl::TRANSFORM_FEEDBACK_BUFFER_BINDING, false) => {
            Ok(binding.get_buffer_name(shared).into())
        }
        (gl::TRANSFORM_FEEDBACK_BUFFER_START, true) => Ok(binding.get_queried_offset().into()),
        (gl::TRANSFORM_FEEDBACK_BUFFER_SIZE, true) => Ok(binding.get_queried_size().into()),
        _ => fail!(INVALID_ENUM, "invalid pname {}", gl::EnumName(pname)),
    }
}

pub(crate) static PARAMETERS: &[Parameter] = parameters! { |ctx, shared, index|
    TRANSFORM_FEEDBACK_BINDING [ARB_transform_feedback2 ES30] => ctx.feedback.objects.name(ctx.feedback.bound);
    TRANSFORM_FEEDBACK_ACTIVE [ARB_transform_feedback2 ES30] => is_active(ctx);
    TRANSFORM_FEEDBACK_PAUSED [ARB_transform_feedback2 ES30] => ctx.feedback.bound_object().is_paused();
    TRANSFORM_FEEDBACK_BUFFER_BINDING [EXT_transform_feedback ES30] for ctx.limits.device.feedback_buffers => ctx.feedback.bound_object().bindings[index].get_buffer_name(shared);
    TRANSFORM_FEEDBACK_BUFFER_START [EXT_transform_feedback ES30] for ctx.limits.device.feedback_buffers => ctx.feedback.bound_object().bindings[index].get_queried_offset();
    TRANSFORM_FEEDBACK_BUFFER_SIZE [EXT_transform_feedback ES30] for ctx.limits.device.feedback_buffers => ctx.feedback.bound_object().bindings[index].get_queried_size();
};
