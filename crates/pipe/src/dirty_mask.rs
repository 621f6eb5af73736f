//! The storage of dirty bits, for the state tracker and the driver.

use std::marker::PhantomData;
use std::ops::{BitOrAssign, SubAssign};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bitflags::Flags;

/// A set of flags that is always written as a whole word.
///
/// The compiler narrows `|=` of a constant to one byte. The CPU cannot forward that byte to the next load of the word,
/// which then waits for all earlier stores, including those to GPU memory. Atomic stores keep their width.
pub struct DirtyMask<F>(AtomicU32, PhantomData<F>);

impl<F: Flags<Bits = u32>> DirtyMask<F> {
    pub fn all() -> Self {
        Self(AtomicU32::new(F::all().bits()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> F {
        F::from_bits_retain(self.0.load(Relaxed))
    }

    #[inline(always)]
    pub fn replace(&mut self, flags: F) {
        self.0.store(flags.bits(), Relaxed);
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    #[inline(always)]
    pub fn intersects(&self, flags: F) -> bool {
        self.0.load(Relaxed) & flags.bits() != 0
    }

    #[inline(always)]
    pub fn contains(&self, flags: F) -> bool {
        !self.0.load(Relaxed) & flags.bits() == 0
    }

    #[inline(always)]
    pub fn set(&mut self, flags: F, is_dirty: bool) {
        if is_dirty {
            *self |= flags;
        } else {
            *self -= flags;
        }
    }
}

impl<F: Flags<Bits = u32>> BitOrAssign<F> for DirtyMask<F> {
    #[inline(always)]
    fn bitor_assign(&mut self, flags: F) {
        self.0.store(self.0.load(Relaxed) | flags.bits(), Relaxed);
    }
}

impl<F: Flags<Bits = u32>> SubAssign<F> for DirtyMask<F> {
    #[inline(always)]
    fn sub_assign(&mut self, flags: F) {
        self.0.store(self.0.load(Relaxed) & !flags.bits(), Relaxed);
    }
}
