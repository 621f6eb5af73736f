//! Names and lifetimes of GL objects.
//!
//! A [`Table`] maps names to `Copy` handles and owns the objects. The name holds one reference, and so does each
//! binding or attachment, so an object that is deleted while bound stays alive without a name. Reference counts are
//! not atomic: a table belongs to one context or is guarded by its share group's lock.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::{NonZeroU32, NonZeroU64};
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use crate::core::gl::GLuint;

/// Names below this are looked up in an array, and the rest in a hash map.
const DENSE_NAME_LIMIT: usize = 1 << 18;

/// Identifies an object in a [`Table`]. The generation distinguishes objects that have occupied the same slot.
pub struct Handle<T> {
    /// The slot's index in the lower half and its generation in the upper, so that one instruction copies or compares
    /// an optional handle.
    bits: NonZeroU64,
    object: PhantomData<fn() -> T>,
}

impl<T> Handle<T> {
    fn new(index: u32, generation: NonZeroU32) -> Self {
        let bits = u64::from(generation.get()) << 32 | u64::from(index);
        Self {
            bits: NonZeroU64::new(bits).expect("the generation is not zero"),
            object: PhantomData,
        }
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.bits.get() as u32 as usize
    }

    #[inline(always)]
    fn generation(self) -> u32 {
        (self.bits.get() >> 32) as u32
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl<T> Eq for Handle<T> {}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits.hash(state);
    }
}

impl<T> std::fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "#{}.{}", self.index(), self.generation())
    }
}

enum NameEntry<T> {
    Unused,
    /// Returned by `glGen*`, with no object yet.
    Reserved,
    Object(Handle<T>),
}

/// Like `Option`, with a tag that precedes the object. A niche could be many cache lines into it.
#[repr(u8)]
enum SlotObject<T> {
    Free,
    Live(T),
}

impl<T> SlotObject<T> {
    #[inline(always)]
    fn as_ref(&self) -> Option<&T> {
        match self {
            Self::Free => None,
            Self::Live(object) => Some(object),
        }
    }

    #[inline(always)]
    fn as_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::Free => None,
            Self::Live(object) => Some(object),
        }
    }
}

/// The fields that binding an object reads come first.
#[repr(C)]
struct Slot<T> {
    generation: NonZeroU32,
    references: u32,
    object: SlotObject<T>,
    name: GLuint,
    label: Box<[u8]>,
}

/// One namespace and its objects.
pub struct Table<T> {
    dense: Vec<NameEntry<T>>,
    sparse: HashMap<GLuint, NameEntry<T>>,
    /// Generated names that have been deleted. The application may since have reused some by binding them.
    freed_names: Vec<GLuint>,
    last_generated: GLuint,
    /// Labels of reserved names, which are transferred to the objects on creation.
    reserved_labels: HashMap<GLuint, Box<[u8]>>,
    slots: Vec<Slot<T>>,
    free_slots: Vec<u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            dense: Vec::new(),
            sparse: HashMap::default(),
            freed_names: Vec::new(),
            last_generated: 0,
            reserved_labels: HashMap::default(),
            slots: Vec::new(),
            free_slots: Vec::new(),
        }
    }
}

impl<T> Table<T> {
    #[inline]
    fn get_entry(&self, name: GLuint) -> &NameEntry<T> {
        self.dense
            .get(name as usize)
            .unwrap_or_else(|| self.get_sparse_entry(name))
    }

    #[cold]
    fn get_sparse_entry(&self, name: GLuint) -> &NameEntry<T> {
        self.sparse.get(&name).unwrap_or(&NameEntry::Unused)
    }

    fn set_entry(&mut self, name: GLuint, entry: NameEntry<T>) {
        let index = name as usize;
        if index < DENSE_NAME_LIMIT {
            if index >= self.dense.len() {
                self.dense.resize_with(index + 1, || NameEntry::Unused);
            }
            self.dense[index] = entry;
        } else if matches!(entry, NameEntry::Unused) {
            self.sparse.remove(&name);
        } else {
            self.sparse.insert(name, entry);
        }
    }

    /// Reserves one unused name.
    pub fn reserve_name(&mut self) -> GLuint {
        loop {
            let name = self.freed_names.pop().unwrap_or_else(|| {
                self.last_generated += 1;
                self.last_generated
            });
            if !self.is_used(name) {
                self.set_entry(name, NameEntry::Reserved);
                return name;
            }
        }
    }

    /// `glGen*`: reserves names without creating objects.
    pub fn generate_names(&mut self, names: &mut [GLuint]) {
        names.fill_with(|| self.reserve_name());
    }

    /// Whether the name is reserved or names an object.
    #[inline]
    pub fn is_used(&self, name: GLuint) -> bool {
        !matches!(self.get_entry(name), NameEntry::Unused)
    }

    /// Returns the object that `name` identifies, or `None` for zero and for unused or merely reserved names.
    #[inline]
    pub fn lookup(&self, name: GLuint) -> Option<Handle<T>> {
        match self.get_entry(name) {
            NameEntry::Object(handle) => Some(*handle),
            _ => None,
        }
    }

    /// Adds an object with one reference, which `name` holds. If `name` is zero, the caller holds the reference.
    #[cold]
    pub fn insert(&mut self, name: GLuint, object: T) -> Handle<T> {
        let index = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(Slot {
                generation: NonZeroU32::MIN,
                references: 0,
                name: 0,
                label: Box::default(),
                object: SlotObject::Free,
            });
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        slot.references = 1;
        slot.name = name;
        slot.object = SlotObject::Live(object);
        slot.label = self.reserved_labels.remove(&name).unwrap_or_default();
        let handle = Handle::new(index, slot.generation);
        if name != 0 {
            self.set_entry(name, NameEntry::Object(handle));
        }
        handle
    }

    /// `glCreate*`: adds an object under a new name.
    pub fn create_named(&mut self, object: T) -> (GLuint, Handle<T>) {
        let name = self.reserve_name();
        (name, self.insert(name, object))
    }

    /// `glCreate*`: fills `names` with the names of new objects that `create` returns.
    pub fn create_objects(&mut self, names: &mut [GLuint], mut create: impl FnMut() -> T) {
        for name in names {
            *name = self.reserve_name();
            self.insert(*name, create());
        }
    }

    /// `glDelete*`: frees a name. The caller gets the name's reference, and must [`release`](Self::release) it.
    pub fn remove_name(&mut self, name: GLuint) -> Option<Handle<T>> {
        if !self.is_used(name) {
            return None;
        }
        let handle = self.lookup(name);
        self.set_entry(name, NameEntry::Unused);
        self.reserved_labels.remove(&name);
        if name <= self.last_generated {
            self.freed_names.push(name);
        }
        handle
    }

    #[inline]
    pub fn retain(&mut self, handle: Handle<T>) {
        self.slots[handle.index()].references += 1;
    }

    /// Drops a reference. Dropping the last one returns the object, so that the caller can release the object's own
    /// references, and frees its name if it still has one, as programs and shaders do.
    #[inline]
    pub fn release(&mut self, handle: Handle<T>) -> Option<T> {
        let slot = &mut self.slots[handle.index()];
        debug_assert_eq!(slot.generation.get(), handle.generation());
        slot.references -= 1;
        if slot.references == 0 {
            self.destroy_object(handle)
        } else {
            None
        }
    }

    /// Returns whether the object has one reference. If that is its name's, no binding or attachment has the object.
    #[inline]
    pub fn has_one_reference(&self, handle: Handle<T>) -> bool {
        self.slots[handle.index()].references == 1
    }

    /// Drops a reference and returns true, unless it is the last. Hot paths use this to keep the object off their
    /// stack.
    #[inline]
    pub fn release_unless_last(&mut self, handle: Handle<T>) -> bool {
        let references = &mut self.slots[handle.index()].references;
        let has_other_references = *references > 1;
        *references -= u32::from(has_other_references);
        has_other_references
    }

    #[cold]
    fn destroy_object(&mut self, handle: Handle<T>) -> Option<T> {
        if self.is_named(handle) {
            self.remove_name(self.name(handle));
        }
        self.free_slots.push(handle.index() as u32);
        let slot = &mut self.slots[handle.index()];
        slot.generation = slot.generation.checked_add(1).unwrap_or(NonZeroU32::MIN);
        slot.label = Box::default();
        match std::mem::replace(&mut slot.object, SlotObject::Free) {
            SlotObject::Free => None,
            SlotObject::Live(object) => Some(object),
        }
    }

    /// Points `binding` at `new`, and updates both reference counts. Returns the old object if it was destroyed.
    #[inline]
    pub fn rebind(&mut self, binding: &mut Option<Handle<T>>, new: Option<Handle<T>>) -> Option<T> {
        if let Some(new) = new {
            self.retain(new);
        }
        std::mem::replace(binding, new).and_then(|old| self.release(old))
    }

    /// Returns the object's original name, which queries report even after the object is deleted.
    pub fn name(&self, handle: Handle<T>) -> GLuint {
        self.slots[handle.index()].name
    }

    /// Returns the value that a query of `binding` reports.
    pub fn name_or_zero(&self, binding: Option<Handle<T>>) -> GLuint {
        binding.map_or(0, |handle| self.name(handle))
    }

    /// Whether the object is alive and its name has not been deleted.
    pub fn is_named(&self, handle: Handle<T>) -> bool {
        self.lookup(self.name(handle)) == Some(handle)
    }

    /// Returns the object if it is still alive. `handle` need not hold a reference.
    #[inline]
    pub fn get(&self, handle: Handle<T>) -> Option<&T> {
        let slot = self.slots.get(handle.index())?;
        slot.object
            .as_ref()
            .filter(|_| slot.generation.get() == handle.generation())
    }

    #[inline]
    pub fn get_mut(&mut self, handle: Handle<T>) -> Option<&mut T> {
        let slot = self.slots.get_mut(handle.index())?;
        slot.object
            .as_mut()
            .filter(|_| slot.generation.get() == handle.generation())
    }

    /// The label of a name that is reserved and has no object yet.
    pub fn reserved_label_mut(&mut self, name: GLuint) -> Option<&mut Box<[u8]>> {
        matches!(self.get_entry(name), NameEntry::Reserved)
            .then(|| self.reserved_labels.entry(name).or_default())
    }

    pub fn label_mut(&mut self, handle: Handle<T>) -> &mut Box<[u8]> {
        &mut self.slots[handle.index()].label
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle<T>, &T)> {
        self.slots.iter().zip(0..).filter_map(|(slot, index)| {
            Some((Handle::new(index, slot.generation), slot.object.as_ref()?))
        })
    }

    pub fn objects_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots
            .iter_mut()
            .filter_map(|slot| slot.object.as_mut())
    }
}

impl<T> Index<Handle<T>> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: Handle<T>) -> &T {
        let slot = &self.slots[handle.index()];
        debug_assert_eq!(slot.generation.get(), handle.generation());
        slot.object
            .as_ref()
            .expect("a handle that is in use holds a reference")
    }
}

impl<T> IndexMut<Handle<T>> for Table<T> {
    #[inline]
    fn index_mut(&mut self, handle: Handle<T>) -> &mut T {
        let slot = &mut self.slots[handle.index()];
        debug_assert_eq!(slot.generation.get(), handle.generation());
        slot.object
            .as_mut()
            .expect("a handle that is in use holds a reference")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deleted_object_stays_alive_while_bound() {
        let mut table = Table::default();
        let (name, handle) = table.create_named("first");
        let mut binding = None;
        table.rebind(&mut binding, Some(handle));
        assert_eq!(table.remove_name(name), Some(handle));
        assert_eq!(table.release(handle), None);

        let second = table.insert(name, "second");
        assert_eq!(table[handle], "first");
        assert_eq!(table.rebind(&mut binding, None), Some("first"));
        assert_eq!(table.get(handle), None);
        assert_eq!(table.lookup(name), Some(second));
    }

    #[test]
    fn generated_names_skip_application_chosen_names() {
        let mut table = Table::default();
        table.insert(2, ());
        let sparse_handle = table.insert(u32::MAX, ());
        let mut names = [0; 3];
        table.generate_names(&mut names);
        assert_eq!(names, [1, 3, 4]);
        assert_eq!(table.lookup(3), None);
        assert_eq!(table.lookup(u32::MAX), Some(sparse_handle));
    }
}
