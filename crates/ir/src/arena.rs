//! Vectors addressed by typed 32-bit handles.

use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

/// The index of an item in an [`Arena`].
pub trait Handle: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl Handle for $name {
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// An expression of one function.
    Expr;
    /// A parameter or local variable of one function.
    LocalId;
    /// A global variable of one module.
    GlobalId;
    /// A function of one module.
    FunctionId;
}

/// A vector of `T` addressed by `H`. It dereferences to a slice for `len` and `iter`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arena<H, T> {
    items: Vec<T>,
    handle: PhantomData<H>,
}

impl<H, T> Default for Arena<H, T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            handle: PhantomData,
        }
    }
}

impl<H: Handle, T> Arena<H, T> {
    pub fn push(&mut self, item: T) -> H {
        self.items.push(item);
        H::from_index(self.items.len() - 1)
    }

    /// Frees unused capacity.
    pub fn shrink_to_fit(&mut self) {
        self.items.shrink_to_fit();
    }

    /// Iterates over the current handles. The iterator does not borrow the arena.
    pub fn handles(&self) -> impl DoubleEndedIterator<Item = H> + use<H, T> {
        (0..self.items.len()).map(H::from_index)
    }

    pub fn iter_with_handles(&self) -> impl DoubleEndedIterator<Item = (H, &T)> {
        self.items
            .iter()
            .enumerate()
            .map(|(index, item)| (H::from_index(index), item))
    }

    pub fn iter_mut_with_handles(&mut self) -> impl Iterator<Item = (H, &mut T)> {
        self.handles().zip(&mut self.items)
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.items.iter_mut()
    }

    pub fn find(&self, predicate: impl FnMut(&T) -> bool) -> Option<H> {
        self.items.iter().position(predicate).map(H::from_index)
    }

    /// Removes the items for which `predicate` is false. Returns the new handle of each item, indexed by its old index.
    pub fn retain(&mut self, mut predicate: impl FnMut(H, &T) -> bool) -> Vec<Option<H>> {
        let mut remap = Vec::with_capacity(self.items.len());
        let mut retained_count = 0;
        self.items.retain(|item| {
            let is_retained = predicate(H::from_index(remap.len()), item);
            remap.push(is_retained.then(|| H::from_index(retained_count)));
            retained_count += usize::from(is_retained);
            is_retained
        });
        remap
    }
}

impl<H, T> Deref for Arena<H, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<H: Handle, T> Index<H> for Arena<H, T> {
    type Output = T;

    fn index(&self, handle: H) -> &T {
        &self.items[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Arena<H, T> {
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.items[handle.index()]
    }
}
