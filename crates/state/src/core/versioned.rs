//! A wrapper that makes copying and comparing an unchanged value cheap. The attribute stack saves large state with it.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

/// A value whose version changes with each mutable access. Equal versions imply equal values.
#[derive(Debug)]
pub struct Versioned<T> {
    value: T,
    version: u64,
    /// The last version that this instance has generated. Each instance counts in a range of its own.
    last_generated: u64,
}

impl<T> Versioned<T> {
    pub fn new(value: T) -> Self {
        static NEXT_RANGE_START: AtomicU64 = AtomicU64::new(0);
        let version = NEXT_RANGE_START.fetch_add(1 << 32, Ordering::Relaxed);
        Self {
            value,
            version,
            last_generated: version,
        }
    }
}

impl<T: Default> Default for Versioned<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Copy> Clone for Versioned<T> {
    fn clone(&self) -> Self {
        Self {
            version: self.version,
            ..Self::new(self.value)
        }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        if self.version != source.version {
            self.value = source.value;
            self.version = source.version;
        }
    }
}

impl<T: PartialEq> PartialEq for Versioned<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version || self.value == other.value
    }
}

impl<T> Deref for Versioned<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Versioned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.last_generated = self.last_generated.wrapping_add(1);
        self.version = self.last_generated;
        &mut self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restoring_a_copy_does_not_reuse_later_versions() {
        let mut current = Versioned::new(1);
        let outer = current.clone();
        *current = 2;
        let mut inner = current.clone();
        current.clone_from(&outer);
        *current = 3;
        assert_ne!(current, inner);
        inner.clone_from(&current);
        assert_eq!([*outer, *inner], [1, 3]);
    }
}
