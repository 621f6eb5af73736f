//! The transform feedback binding, and the capture state of the bound object.

use crate::context::Context;
use crate::context::draw::primitive::get_list_primitive_size;
use crate::core::gl::{GLenum, GLuint};
use crate::core::{Feature, GlResult, Handle, Table};
use crate::objects::Shared;
use crate::objects::buffer::{Binding, Buffer};
use crate::objects::program::Program;
use crate::objects::transform_feedback::{ActiveFeedback, FeedbackObject};

pub struct FeedbackState {
    pub objects: Table<FeedbackObject>,
    /// Holds no reference: deleting the bound object unbinds it.
    pub(crate) bound: Handle<FeedbackObject>,
    pub(crate) default: Handle<FeedbackObject>,
    /// The bound object's mode, while it is active and not paused.
    pub(crate) capturing: Option<GLenum>,
}

impl Default for FeedbackState {
    fn default() -> Self {
        let mut objects = Table::default();
        let default = objects.insert(0, FeedbackObject::default());
        Self {
            objects,
            bound: default,
            default,
            capturing: None,
        }
    }
}

impl FeedbackState {
    pub(crate) fn bound_object(&self) -> &FeedbackObject {
        &self.objects[self.bound]
    }

    pub(crate) fn active_mut(&mut self) -> Option<&mut ActiveFeedback> {
        self.objects[self.bound].active.as_mut()
    }

    pub(crate) fn find_object(&self, name: GLuint) -> GlResult<Handle<FeedbackObject>> {
        let found = if name == 0 {
            Some(self.default)
        } else {
            self.objects.lookup(name)
        };
        found.ok_or_else(|| {
            error!(
                INVALID_OPERATION,
                "{} is not the name of a transform feedback object", name
            )
        })
    }
}

pub(crate) fn buffer_slots(
    state: &mut FeedbackState,
) -> impl Iterator<Item = &mut Option<Handle<Buffer>>> {
    state.objects[state.bound]
        .bindings
        .iter_mut()
        .map(|binding| &mut binding.buffer)
}

pub(crate) fn binding_mut(state: &mut FeedbackState, index: usize) -> &mut Binding {
    &mut state.objects[state.bound].bindings[index]
}

pub(crate) fn is_active(ctx: &Context) -> bool {
    ctx.feedback.bound_object().active.is_some()
}

/// Whether transform feedback is active and not paused.
#[inline]
pub(crate) fn is_capturing(ctx: &Context) -> bool {
    ctx.feedback.capturing.is_some()
}

#[inline]
pub(crate) fn captured_mode(ctx: &Context) -> Option<GLenum> {
    ctx.feedback.capturing
}

/// Whether any object, even a paused or unbound one, was begun with this program.
pub(crate) fn uses_program(ctx: &Context, program: Handle<Program>) -> bool {
    ctx.feedback.objects.iter().any(|(_, object)| {
        object
            .active
            .as_ref()
            .is_some_and(|active| active.program == program)
    })
}

/// ES without geometry shaders captures only draws with a known vertex count, and rejects a draw that would overflow.
#[inline]
pub(crate) fn needs_overflow_check(ctx: &Context) -> bool {
    is_capturing(ctx) && ctx.is_es() && !ctx.has(Feature::OES_geometry_shader)
}

/// Reserves buffer space for `instances` instances of draws with the vertex counts `counts`.
pub(crate) fn reserve_vertices(
    ctx: &mut Context,
    counts: impl Iterator<Item = u32>,
    instances: u32,
) -> GlResult {
    let Some(active) = ctx.feedback.active_mut() else {
        return Ok(());
    };
    let primitive_size = get_list_primitive_size(active.mode).unwrap_or(1);
    let needed = counts
        .map(|count| u64::from(count - count % primitive_size))
        .sum::<u64>()
        .saturating_mul(instances.into());
    let available = active.remaining_vertices;
    ensure!(
        needed <= available,
        INVALID_OPERATION,
        "the draw captures {} vertices, but the transform feedback buffers have space for {}",
        needed,
        available
    );
    active.remaining_vertices -= needed;
    Ok(())
}

/// Drops the context's references to buffers when it is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    ctx.feedback
        .objects
        .objects_mut()
        .for_each(|object| object.release_buffers(shared));
}
