//! The objects of one seed, and the bindings that operations must know to stay valid.

use std::hash::{DefaultHasher, Hasher};

use super::buffers::Buffers;
use super::programs::{self, Programs};
use super::textures::{self, Textures};
use super::{draws, fixed_function, framebuffers, queries};
use crate::harness::*;

/// What one context has and shares with no other.
#[derive(Default)]
pub struct Bindings {
    pub framebuffers: [u32; framebuffers::TARGET_COUNT],
    /// The first is the default vertex array, which can read client memory.
    pub vertex_arrays: [u32; 2],
    /// These are indices into `framebuffers`, `vertex_arrays`, the programs and the textures.
    pub target: usize,
    pub vertex_array: usize,
    pub program: usize,
    pub unit_textures: [usize; 2],
    pub queries: queries::Queries,
}

pub struct Sequence<'a> {
    pub random: Random,
    /// Llvmpipe gets equivalent direct calls in place of those that it is known to draw wrongly.
    pub is_reference: bool,
    /// Starts each printed digest.
    pub label: String,
    pub programs: &'a Programs,
    pub buffers: Buffers,
    pub textures: Textures,
    pub depth_stencil: u32,
    pub lists: fixed_function::Lists,
    /// Of the current context, and of the other.
    pub bindings: Bindings,
    other_bindings: Bindings,
    contexts: [&'a Context; 2],
}

impl<'a> Sequence<'a> {
    pub fn new(
        seed: u64,
        is_reference: bool,
        contexts: &'a [Context; 2],
        programs: &'a Programs,
    ) -> Self {
        let mut random = Random::new(seed);
        contexts[0].make_current().unwrap();
        let mut sequence = Self {
            buffers: Buffers::new(&mut random),
            textures: Textures::new(&mut random),
            depth_stencil: framebuffers::create_renderbuffer(gl::DEPTH24_STENCIL8, 0),
            lists: fixed_function::Lists::new(),
            random,
            is_reference,
            label: String::new(),
            programs,
            bindings: Bindings::default(),
            other_bindings: Bindings::default(),
            contexts: contexts.each_ref(),
        };
        programs::initialize_uniforms(&mut sequence);
        for _ in contexts {
            sequence.swap_contexts();
            sequence.bindings.framebuffers =
                [(); _].map(|()| generate_name(gl::CreateFramebuffers));
            sequence.bindings.vertex_arrays[1] = generate_name(gl::GenVertexArrays);
            sequence.bindings.queries = queries::Queries::new();
            draws::reset_state();
            framebuffers::reset_state();
            sequence.bind_shared_objects();
            // SAFETY: the command takes no pointer.
            unsafe {
                gl::ClearNamedFramebufferfi(
                    sequence.bindings.framebuffers[0],
                    gl::DEPTH_STENCIL,
                    0,
                    0.5625,
                    0,
                )
            };
        }
        sequence
    }

    /// Makes the other context current, ordered after this one's commands.
    fn swap_contexts(&mut self) {
        self.contexts.swap(0, 1);
        std::mem::swap(&mut self.bindings, &mut self.other_bindings);
        // SAFETY: the fence is used only before it is deleted.
        unsafe {
            let fence = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
            gl::Flush();
            assert_eq!(get_error(), gl::NO_ERROR, "{}", self.label);
            self.contexts[0].make_current().unwrap();
            gl::WaitSync(fence, 0, gl::TIMEOUT_IGNORED);
            gl::DeleteSync(fence);
        }
    }

    /// GL shows another context's changes to an object only once that is bound again.
    pub fn bind_shared_objects(&mut self) {
        framebuffers::attach_all(self);
        textures::bind_all(self);
        draws::bind_all(self);
        programs::bind_all(self);
    }

    pub fn print_digest(&self, name: &str, bytes: &[u8]) {
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        println!("digest: {}: {name} {:016x}", self.label, hasher.finish());
    }

    pub fn print_snapshot(&mut self) {
        assert_eq!(get_error(), gl::NO_ERROR, "{}", self.label);
        self.textures.print_digests(self);
        self.buffers.print_digests(self);
        framebuffers::print_stencil_digest(self);
    }

    /// Prints the digests of all objects, and deletes them.
    pub fn finish(mut self) {
        queries::end_all(&mut self);
        self.print_snapshot();
        for _ in 0..self.contexts.len() {
            self.swap_contexts();
            self.bindings.queries.delete();
            // SAFETY: each count is that of its array.
            unsafe {
                gl::DeleteFramebuffers(
                    framebuffers::TARGET_COUNT as i32,
                    self.bindings.framebuffers.as_ptr(),
                );
                gl::DeleteVertexArrays(1, &self.bindings.vertex_arrays[1]);
            }
        }
        self.buffers.delete();
        self.textures.delete();
        self.lists.delete();
        // SAFETY: there is one name.
        unsafe { gl::DeleteRenderbuffers(1, &self.depth_stencil) };
    }
}

pub fn switch_context(sequence: &mut Sequence) {
    queries::end_all(sequence);
    sequence.swap_contexts();
    sequence.bind_shared_objects();
}

pub fn set_capability(capability: u32, is_enabled: bool) {
    // SAFETY: the commands take no pointer.
    unsafe {
        if is_enabled {
            gl::Enable(capability)
        } else {
            gl::Disable(capability)
        }
    }
}
