//! The images that one command buffer uses, with the state of each subresource.
//!
//! Contexts share images and submit in any order, so a tracker never reads an image's state on the queue. It records
//! the layout that each subresource needs first, and `image_acquire` provides that at submission.
//!
//! Most images are only ever sampled. Their entries stay in the tracker for the next command buffers, because the
//! reference counts of a new entry stall the CPU until its writes to GPU memory have drained.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use foldhash::HashMap;
use smallvec::SmallVec;
use vitriol_pipe::{Region, ViewDesc};

use super::barrier::{Barrier, Scope, create_layout_transition, with_scopes};
use super::image_state::{ImageAccess, ImageState, NO_PASS, PassId};
use super::rendering::{Attachment, RenderArea};
use crate::resource::image::{Backing, BackingKind, Image, Subresources};
use crate::util::run_list::RunList;

/// `Image::tracker_position` has the index in this many low bits, and the tracker's ID above them.
const INDEX_BITS: u32 = 24;
/// Beyond this many regions, a barrier costs less than searching them.
const MAX_WRITTEN_REGIONS: usize = 64;
/// An entry is removed after this many command buffers in a row have not used it.
const MAX_UNUSED_COUNT: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageIndex(u32);

/// A view of a tracked image. It is valid for one batch.
#[derive(Clone, Copy)]
pub struct TrackedView {
    pub image: ImageIndex,
    pub raw: vk::ImageView,
    pub desc: ViewDesc,
}

/// A view that a pass has declared, and the layout that its descriptor needs.
#[derive(Clone, Copy, Default)]
pub struct DeclaredView {
    pub pass: PassId,
    pub raw: vk::ImageView,
    pub layout: vk::ImageLayout,
}

/// An image that draws of the open pass sample in place of one level of another.
pub struct Ghost {
    /// In the general layout, and written before the main command buffer.
    pub backing: Arc<Backing>,
    pub level: u32,
    /// The buffer and offset of the texels that the level gets after the pass.
    pub staged: (vk::Buffer, u64),
}

/// The result of the only declaration that an earlier command buffer made for an image.
#[derive(Clone, Copy)]
struct Sampling {
    raw: vk::ImageView,
    /// The number of subresources, from the first. A texture without mipmaps often has unused levels.
    count: u32,
    state: ImageState,
}

pub struct TrackedImage {
    pub image: Arc<Image>,
    pub backing: Arc<Backing>,
    /// A copy of `backing.kind`, which every texture binding reads.
    pub backing_kind: BackingKind,
    pub states: RunList<ImageState>,
    /// The last view that a shader access declared. Declaring it again in the same pass does nothing.
    pub last_declared: DeclaredView,
    /// The layout of all shader accesses in a pass that also has the image as an attachment.
    pub feedback_layout: Option<(PassId, vk::ImageLayout)>,
    /// The entry that replaced this one when the command buffer promoted the image.
    pub successor: Option<ImageIndex>,
    /// The command buffer itself copies the texels to `backing`.
    pub is_successor: bool,
    pub ghost: Option<Ghost>,
    /// The regions that transfers have written since the last barrier between transfers.
    written_regions: SmallVec<[Region; 1]>,
    earlier_sampling: Option<Sampling>,
    unused_count: u8,
}

fn regions_overlap(first: &Region, second: &Region) -> bool {
    let overlap_on_axis = |axis: usize| {
        first.origin[axis] < second.origin[axis] + second.size[axis]
            && second.origin[axis] < first.origin[axis] + first.size[axis]
    };
    first.level == second.level && (0..3).all(overlap_on_axis)
}

impl TrackedImage {
    /// Returns true if every access sampled a subresource that the submission need not acquire.
    fn samples_only_settled(&self) -> bool {
        let settled_count = self.backing.settled_count.load(Ordering::Relaxed);
        let is_settled = |end: u32, state: &ImageState| {
            !state.is_used()
                || state.is_only_sampled() && end <= settled_count && self.has_current_backing()
        };
        self.states.all_runs(is_settled)
    }

    #[inline(always)]
    pub fn is_unused(&self) -> bool {
        self.states
            .get_uniform()
            .is_some_and(|state| !state.is_used())
    }

    fn has_current_backing(&self) -> bool {
        self.backing_kind == BackingKind::General || !self.image.is_promoted()
    }

    /// Resets an entry that [only sampled](Self::samples_only_settled) for the next command buffer. Returns false if it
    /// should be removed instead.
    fn try_reuse(&mut self) -> bool {
        if self.is_unused() {
            self.unused_count += 1;
        } else {
            self.unused_count = 0;
            let raw = std::mem::take(&mut self.last_declared).raw;
            self.earlier_sampling = (self.states.get_prefix(&ImageState::default()))
                .filter(|(_, state)| state.is_only_sampled_by_draws())
                .map(|(count, state)| Sampling { raw, count, state });
            self.states.fill(ImageState::default());
        }
        let is_deleted = Arc::strong_count(&self.image) == 1;
        self.unused_count < MAX_UNUSED_COUNT
            && !is_deleted
            && self.has_current_backing()
            && !self.is_successor
            && self.image.external_state.is_none()
    }

    /// Declares that draws of `pass` sample `raw`, if the image is unused and an earlier command buffer sampled that view.
    #[inline(always)]
    pub fn try_repeat_sampling(&mut self, raw: vk::ImageView, pass: PassId) -> bool {
        let Some(mut earlier) = self.earlier_sampling else {
            return false;
        };
        if earlier.raw != raw || !self.is_unused() {
            return false;
        }
        earlier.state.pass = pass;
        self.states.set_prefix(earlier.count, earlier.state);
        let layout = earlier.state.layout;
        self.last_declared = DeclaredView { pass, raw, layout };
        true
    }

    pub fn any_state(
        &self,
        subresources: &Subresources,
        predicate: impl Fn(&ImageState) -> bool,
    ) -> bool {
        if let Some(state) = self.states.get_uniform() {
            return predicate(state);
        }
        subresources.to_numbers(&self.image.desc).any(|numbers| {
            self.states
                .iter(numbers)
                .any(|(_, state)| predicate(&state))
        })
    }

    /// Records `access`, and adds the dependencies and transitions that it needs to `barrier`.
    pub fn access(
        &mut self,
        subresources: &Subresources,
        access: &ImageAccess,
        barrier: &mut Barrier,
    ) {
        let desc = &self.image.desc;
        for numbers in subresources.to_numbers(desc) {
            self.states.update(numbers, |numbers, state| {
                match state.get_dependency(access) {
                    None => {}
                    Some(source) if state.layout == access.layout => {
                        barrier.add_dependency(source, access.scope)
                    }
                    Some(source) => {
                        let old_layout = if access.overwrites {
                            vk::ImageLayout::UNDEFINED
                        } else {
                            state.layout
                        };
                        for range in Subresources::from_numbers(desc, numbers) {
                            let transition = create_layout_transition(
                                self.backing.raw,
                                range.to_vulkan(desc),
                                old_layout,
                                access.layout,
                            );
                            barrier
                                .transitions
                                .push(with_scopes(transition, source, access.scope));
                        }
                    }
                }
                state.apply(access);
            });
        }
    }

    /// Records a transfer that reads `region` or writes it, or both.
    pub fn access_region(
        &mut self,
        region: &Region,
        mut access: ImageAccess,
        barrier: &mut Barrier,
    ) {
        if access.scope == Scope::TRANSFER_WRITE {
            let regions = &mut self.written_regions;
            access.is_disjoint = regions.len() < MAX_WRITTEN_REGIONS
                && !regions.iter().any(|other| regions_overlap(other, region));
            if !access.is_disjoint {
                barrier.add_dependency(access.scope, access.scope);
                regions.clear();
            }
            regions.push(*region);
        }
        let subresources = Subresources::of_region(&self.image.desc, region);
        self.access(&subresources, &access, barrier);
    }

    /// Records a render pass's `access` to `attachment`, given with its optimal layout. Returns the actual layout.
    pub fn access_attachment(
        &mut self,
        attachment: &Attachment,
        area: RenderArea,
        mut access: ImageAccess,
        barrier: &mut Barrier,
    ) -> vk::ImageLayout {
        let desc = &self.image.desc;
        access.layout = self.backing.select_layout(access.layout);
        access.overwrites = attachment.overwrites(desc, area);
        let subresources = Subresources::of_view(desc, &attachment.view.desc);
        self.access(&subresources, &access, barrier);
        access.layout
    }

    /// Makes the submission zero `subresources` if they are uninitialized, even if their first access overwrites them.
    pub fn require_initialization(&mut self, subresources: &Subresources) {
        for numbers in subresources.to_numbers(&self.image.desc) {
            self.states
                .update(numbers, |_, state| state.is_first_overwritten = false);
        }
    }

    pub fn is_used_by(&self, subresources: &Subresources, pass: PassId) -> bool {
        pass != NO_PASS && self.any_state(subresources, |state| state.is_used_by(pass))
    }
}

pub struct ImageTracker {
    /// Unique in the process, and shifted past the index bits.
    id: u64,
    images: Vec<TrackedImage>,
    indices_by_address: HashMap<usize, ImageIndex>,
}

fn allocate_tracker_id() -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    NEXT_ID.fetch_add(1, Ordering::Relaxed) << INDEX_BITS
}

impl Default for ImageTracker {
    fn default() -> Self {
        Self {
            id: allocate_tracker_id(),
            images: Vec::new(),
            indices_by_address: HashMap::default(),
        }
    }
}

impl ImageTracker {
    /// Returns the index of `image`, unless another tracker has looked it up since this one.
    #[inline(always)]
    pub fn find_recent(&self, image: &Image) -> Option<ImageIndex> {
        let index = image.tracker_position.load(Ordering::Relaxed) ^ self.id;
        (index >> INDEX_BITS == 0).then_some(ImageIndex(index as u32))
    }

    pub fn find(&self, image: &Arc<Image>) -> Option<ImageIndex> {
        let address = Arc::as_ptr(image).addr();
        self.find_recent(image)
            .or_else(|| self.indices_by_address.get(&address).copied())
    }

    pub fn find_or_add(&mut self, image: &Arc<Image>) -> ImageIndex {
        match self.find(image) {
            Some(index) => self.store_position(image, index),
            None => self.add(image, image.get_backing()),
        }
    }

    /// Adds an entry, which replaces any earlier one of `image` for later lookups.
    pub fn add(&mut self, image: &Arc<Image>, backing: Arc<Backing>) -> ImageIndex {
        let index = ImageIndex(self.images.len() as u32);
        let predecessor = self
            .indices_by_address
            .insert(Arc::as_ptr(image).addr(), index);
        if let Some(predecessor) = predecessor {
            self[predecessor].successor = Some(index);
        }
        self.images.push(TrackedImage {
            image: image.clone(),
            backing_kind: backing.kind,
            backing,
            states: RunList::new(image.subresource_count(), ImageState::default()),
            last_declared: DeclaredView::default(),
            feedback_layout: None,
            successor: None,
            is_successor: predecessor.is_some(),
            ghost: None,
            written_regions: SmallVec::new(),
            earlier_sampling: None,
            unused_count: 0,
        });
        self.store_position(image, index)
    }

    fn store_position(&self, image: &Image, index: ImageIndex) -> ImageIndex {
        image
            .tracker_position
            .store(self.id | u64::from(index.0), Ordering::Relaxed);
        index
    }

    pub fn iter(&self) -> impl Iterator<Item = &TrackedImage> {
        self.images.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    /// Returns the entries that the submission must acquire, and starts a new command buffer. The references of the
    /// other entries that it removes go to `retained`.
    pub fn take_images(
        &mut self,
        retained: &mut Vec<(Arc<Image>, Arc<Backing>)>,
    ) -> Vec<TrackedImage> {
        let mut acquired = Vec::new();
        for position in (0..self.images.len()).rev() {
            let tracked = &mut self.images[position];
            if !tracked.samples_only_settled() {
                acquired.push(self.remove(position));
            } else if !tracked.try_reuse() {
                let tracked = self.remove(position);
                retained.push((tracked.image, tracked.backing));
            }
        }
        // An entry must precede its successor.
        acquired.reverse();
        acquired
    }

    /// Moves the last entry to `position`.
    fn remove(&mut self, position: usize) -> TrackedImage {
        let removed = self.images.swap_remove(position);
        removed.image.tracker_position.store(0, Ordering::Relaxed);
        self.indices_by_address
            .remove(&Arc::as_ptr(&removed.image).addr());
        if let Some(moved) = self.images.get(position) {
            let index = self.store_position(&moved.image, ImageIndex(position as u32));
            self.indices_by_address
                .insert(Arc::as_ptr(&moved.image).addr(), index);
        }
        removed
    }

    pub fn into_references(self) -> impl Iterator<Item = (Arc<Image>, Arc<Backing>)> {
        self.images
            .into_iter()
            .map(|tracked| (tracked.image, tracked.backing))
    }
}

impl Index<ImageIndex> for ImageTracker {
    type Output = TrackedImage;

    #[inline(always)]
    fn index(&self, index: ImageIndex) -> &TrackedImage {
        &self.images[index.0 as usize]
    }
}

impl IndexMut<ImageIndex> for ImageTracker {
    #[inline(always)]
    fn index_mut(&mut self, index: ImageIndex) -> &mut TrackedImage {
        &mut self.images[index.0 as usize]
    }
}
