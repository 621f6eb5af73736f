//! The layout and the last accesses of an image subresource, from which its hazards follow.

use ash::vk;

use super::barrier::Scope;

/// Identifies a render pass or a sequence of dispatches in its batch.
pub type PassId = u32;

/// The ID of commands outside any pass.
pub const NO_PASS: PassId = 0;

#[derive(Clone, Copy, Debug)]
pub struct ImageAccess {
    pub scope: Scope,
    pub layout: vk::ImageLayout,
    pub pass: PassId,
    /// The access replaces every texel, so the earlier contents need not be preserved.
    pub overwrites: bool,
    /// A transfer that writes no texel that an earlier, unsynchronized transfer has written.
    pub is_disjoint: bool,
}

impl ImageAccess {
    pub fn new(scope: Scope, layout: vk::ImageLayout, pass: PassId) -> Self {
        Self {
            scope,
            layout,
            pass,
            overwrites: false,
            is_disjoint: false,
        }
    }
}

/// A subresource's state in one command buffer. The default is that of an unused one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageState {
    /// The layout that the first access needs. The submission provides it.
    pub first_layout: vk::ImageLayout,
    pub is_first_overwritten: bool,
    pub layout: vk::ImageLayout,
    /// The pass of the last access.
    pub pass: PassId,
    /// The last write or layout transition.
    last_write: Scope,
    /// The reads since `last_write`, to which it is visible.
    reads: Scope,
}

impl ImageState {
    pub fn is_used(&self) -> bool {
        self.layout != vk::ImageLayout::UNDEFINED
    }

    pub fn is_written(&self) -> bool {
        self.last_write.is_write()
    }

    pub fn is_used_by(&self, pass: PassId) -> bool {
        pass != NO_PASS && self.pass == pass
    }

    /// Returns true if no access has written the subresource or copied from it.
    pub fn is_only_sampled(&self) -> bool {
        self.last_write == Scope::NONE && !self.reads.contains(Scope::TRANSFER_READ)
    }

    pub fn is_only_sampled_by_draws(&self) -> bool {
        self.last_write == Scope::NONE && self.reads == Scope::GRAPHICS_SAMPLED
    }

    fn is_written_by(&self, pass: PassId) -> bool {
        self.is_used_by(pass) && self.reads == Scope::NONE
    }

    /// Returns the source scope of the barrier that `access` needs, if any.
    pub fn get_dependency(&self, access: &ImageAccess) -> Option<Scope> {
        let is_covered = if self.is_written_by(access.pass) {
            self.last_write.contains(access.scope)
        } else if access.scope.is_write() {
            access.is_disjoint && self.last_write == access.scope && self.reads == Scope::NONE
        } else {
            self.last_write == Scope::NONE || self.reads.contains(access.scope)
        };
        let keeps_layout = self.layout == access.layout;
        if !self.is_used() || keeps_layout && is_covered {
            None
        } else if self.is_used_by(access.pass) {
            // The accesses before the pass are no longer known.
            Some(Scope::ALL_WRITES)
        } else if keeps_layout && !access.scope.is_write() {
            Some(self.last_write.to_source())
        } else {
            Some(self.last_write.union(self.reads).to_source())
        }
    }

    /// Returns true if no barrier before the pass can resolve the hazard of `access`.
    pub fn conflicts_in_pass(&self, access: &ImageAccess) -> bool {
        self.is_used_by(access.pass)
            && self.get_dependency(access).is_some()
            && (self.layout != access.layout || self.last_write.union(self.reads).is_attachment())
    }

    pub fn apply(&mut self, access: &ImageAccess) {
        if !self.is_used() {
            self.first_layout = access.layout;
            self.is_first_overwritten = access.overwrites;
            self.layout = access.layout;
        }
        if self.is_written_by(access.pass) {
            self.last_write = self.last_write.union(access.scope);
        } else if access.scope.is_write() {
            let pass_reads = Some(self.reads).filter(|_| self.is_used_by(access.pass));
            self.last_write = access.scope.union(pass_reads.unwrap_or_default());
            self.reads = Scope::NONE;
        } else if self.layout != access.layout {
            self.last_write = access.scope.to_source();
            self.reads = access.scope;
        } else {
            self.reads = self.reads.union(access.scope);
        }
        self.layout = access.layout;
        self.pass = access.pass;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

    /// Applies each access in the general layout, and returns the dependency that it needed.
    fn list_dependencies<const N: usize>(accesses: [(Scope, PassId); N]) -> [Option<Scope>; N] {
        let mut state = ImageState::default();
        accesses.map(|(scope, pass)| {
            let access = ImageAccess::new(scope, GENERAL, pass);
            let dependency = state.get_dependency(&access);
            state.apply(&access);
            dependency
        })
    }

    #[test]
    fn write_is_made_visible_once_to_each_kind_of_read() {
        let written = Some(Scope::COLOR_ATTACHMENT.to_source());
        assert_eq!(
            list_dependencies([
                (Scope::COLOR_ATTACHMENT, 1),
                (Scope::GRAPHICS_SAMPLED, 2),
                (Scope::GRAPHICS_SAMPLED, 3),
                (Scope::TRANSFER_READ, NO_PASS),
            ]),
            [None, written, None, written]
        );
    }

    #[test]
    fn write_waits_for_the_stages_of_earlier_reads() {
        let reads = Scope::GRAPHICS_SAMPLED.union(Scope::COMPUTE_SAMPLED);
        assert_eq!(
            list_dependencies([
                (Scope::GRAPHICS_SAMPLED, 1),
                (Scope::COMPUTE_SAMPLED, 2),
                (Scope::TRANSFER_WRITE, NO_PASS),
            ]),
            [None, None, Some(reads.to_source())]
        );
    }

    #[test]
    fn shader_writes_are_ordered_only_between_passes() {
        assert_eq!(
            list_dependencies([
                (Scope::COMPUTE_STORAGE, 1),
                (Scope::COMPUTE_STORAGE, 1),
                (Scope::COMPUTE_STORAGE, 2),
            ]),
            [None, None, Some(Scope::COMPUTE_STORAGE.to_source())]
        );
    }

    #[test]
    fn layout_change_between_reads_needs_a_barrier() {
        let mut state = ImageState::default();
        let layout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;
        state.apply(&ImageAccess::new(Scope::GRAPHICS_SAMPLED, layout, 1));
        let copy = ImageAccess::new(Scope::TRANSFER_READ, GENERAL, NO_PASS);
        assert_eq!(
            state.get_dependency(&copy),
            Some(Scope::GRAPHICS_SAMPLED.to_source())
        );
        state.apply(&copy);
        assert_eq!((state.first_layout, state.layout), (layout, GENERAL));
    }

    #[test]
    fn sampling_an_attachment_conflicts_unless_the_pass_declared_it() {
        let sample = ImageAccess::new(Scope::GRAPHICS_SAMPLED, GENERAL, 1);
        let conflicts = |scope| {
            let mut state = ImageState::default();
            state.apply(&ImageAccess::new(scope, GENERAL, 1));
            state.conflicts_in_pass(&sample)
        };
        assert!(conflicts(Scope::COLOR_ATTACHMENT));
        assert!(!conflicts(Scope::COLOR_ATTACHMENT.union(sample.scope)));
    }
}
