//! Buffer binding points, and reads and writes that keep the state that depends on a buffer up to date.

use vitriol_pipe as pipe;

use crate::context::Context;
use crate::core::gl::{self, GLenum};
use crate::core::limits::ATOMIC_COUNTER_BUFFER_BINDINGS;
use crate::core::{ChangedBindings, ContextProperties, Dirty, Feature, GlResult, Handle};
use crate::objects::Shared;
use crate::objects::buffer::{Binding, Buffer, set_reference};

pub struct BufferState {
    /// Indexed by `Target`. The element array binding is in the vertex array object.
    pub(crate) bound: [Option<Handle<Buffer>>; Target::COUNT],
    pub uniform: Vec<Binding>,
    pub(crate) rebound_uniforms: ChangedBindings,
    pub storage: Vec<Binding>,
    pub atomic_counter: Vec<Binding>,
}

impl BufferState {
    pub fn new(properties: &ContextProperties) -> Self {
        let bindings = |count: u32| vec![Binding::default(); count as usize];
        Self {
            bound: [None; Target::COUNT],
            uniform: bindings(properties.limits.uniform_buffer_bindings),
            rebound_uniforms: ChangedBindings::default(),
            storage: bindings(properties.limits.storage_buffer_bindings),
            atomic_counter: bindings(ATOMIC_COUNTER_BUFFER_BINDINGS),
        }
    }

    #[inline]
    pub fn bound(&self, target: Target) -> Option<Handle<Buffer>> {
        self.bound[target as usize]
    }

    /// For temporarily replacing a binding. Reference counts are not updated.
    pub fn bound_mut(&mut self, target: Target) -> &mut Option<Handle<Buffer>> {
        &mut self.bound[target as usize]
    }

    pub(crate) fn binding_slots_mut(
        &mut self,
    ) -> impl Iterator<Item = &mut Option<Handle<Buffer>>> {
        let indexed = [
            &mut self.uniform,
            &mut self.storage,
            &mut self.atomic_counter,
        ]
        .into_iter()
        .flatten();
        self.bound
            .iter_mut()
            .chain(indexed.map(|binding| &mut binding.buffer))
    }
}

/// Marks dependent state dirty if a `pipe` call has replaced the buffer's storage.
#[inline]
pub(crate) fn on_storage_replaced(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    storage_replaced: pipe::StorageReplaced,
) {
    if storage_replaced.0 {
        let dependent_state = shared.buffer.table[handle].dependent_state;
        ctx.mark_shared_dirty(shared, dependent_state);
    }
}

/// Drops the context's references to buffers when it is destroyed.
pub(crate) fn release_context(ctx: &mut Context, shared: &mut Shared) {
    ctx.buffer
        .binding_slots_mut()
        .for_each(|slot| set_reference(shared, slot, None, Dirty::empty()));
}

macro_rules! targets {
    ($($target:ident $name:ident [$($feature:ident)+];)*) => {
        /// The binding points that belong to the context.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Target { $($target),* }

        impl Target {
            pub const COUNT: usize = [$(Self::$target),*].len();

            #[inline(always)]
            pub fn from_gl(ctx: &Context, target: GLenum) -> GlResult<Self> {
                match target {
                    $(gl::$name if $(ctx.has(Feature::$feature))||+ => Ok(Self::$target),)*
                    _ => fail!(INVALID_ENUM, "invalid target {}", gl::EnumName(target)),
                }
            }
        }
    };
}

targets! {
    Array ARRAY_BUFFER [GL ES];
    AtomicCounter ATOMIC_COUNTER_BUFFER [ARB_shader_atomic_counters ES31];
    CopyRead COPY_READ_BUFFER [ARB_copy_buffer ES30];
    CopyWrite COPY_WRITE_BUFFER [ARB_copy_buffer ES30];
    DispatchIndirect DISPATCH_INDIRECT_BUFFER [ARB_compute_shader ES31];
    DrawIndirect DRAW_INDIRECT_BUFFER [ARB_draw_indirect ES31];
    Host EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD [AMD_pinned_memory];
    Parameter PARAMETER_BUFFER [ARB_indirect_parameters];
    PixelPack PIXEL_PACK_BUFFER [GL ES30];
    PixelUnpack PIXEL_UNPACK_BUFFER [GL ES30];
    Query QUERY_BUFFER [ARB_query_buffer_object];
    ShaderStorage SHADER_STORAGE_BUFFER [ARB_shader_storage_buffer_object ES31];
    Texture TEXTURE_BUFFER [ARB_texture_buffer_object OES_texture_buffer];
    TransformFeedback TRANSFORM_FEEDBACK_BUFFER [EXT_transform_feedback ES30];
    Uniform UNIFORM_BUFFER [ARB_uniform_buffer_object ES30];
}

#[inline(always)]
pub(crate) fn set_bound(
    ctx: &mut Context,
    shared: &mut Shared,
    target: Target,
    buffer: Option<Handle<Buffer>>,
) {
    if let (Target::PixelPack, Some(buffer)) = (target, buffer) {
        shared.buffer.table[buffer].shadow_copy.disable();
    }
    set_reference(
        shared,
        &mut ctx.buffer.bound[target as usize],
        buffer,
        Dirty::empty(),
    );
}

/// Writes a range that is known to lie inside the buffer.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn write_range(
    ctx: &mut Context,
    shared: &mut Shared,
    handle: Handle<Buffer>,
    offset: u64,
    data: &[u8],
) -> GlResult {
    let buffer = &mut shared.buffer.table[handle];
    let Some(storage) = buffer.storage.as_ref().filter(|_| !data.is_empty()) else {
        return Ok(());
    };
    let storage_replaced = ctx.pipe.write_buffer(storage, offset, data)?;
    buffer.shadow_copy.write_bytes(offset as usize, data);
    on_storage_replaced(ctx, shared, handle, storage_replaced);
    Ok(())
}

/// Reads a range that is known to lie inside the buffer.
pub(crate) fn read_range(
    ctx: &mut Context,
    shared: &Shared,
    handle: Handle<Buffer>,
    offset: u64,
    data: &mut [u8],
) -> GlResult {
    match shared.buffer.table[handle]
        .storage()
        .filter(|_| !data.is_empty())
    {
        Some(storage) => Ok(ctx.pipe.read_buffer(storage, offset, data)?),
        None => Ok(()),
    }
}
