//! A first-fit allocator for ranges of locations or indices.

use std::collections::BTreeMap;

/// The free ranges below a limit, as a map from start to end.
pub struct RangeAllocator(BTreeMap<u32, u32>);

impl RangeAllocator {
    pub fn new(limit: u32) -> Self {
        Self([(0, limit)].into())
    }

    /// Returns the number of free values.
    pub fn free_count(&self) -> u32 {
        self.0.iter().map(|(start, end)| end - start).sum()
    }

    /// Reserves `length` values at `start`. Returns false, and reserves nothing, unless all are
    /// free.
    pub fn reserve(&mut self, start: u32, length: u32) -> bool {
        let end = start.saturating_add(length);
        let Some((&low, &high)) = self
            .0
            .range(..=start)
            .next_back()
            .filter(|(_, high)| end <= **high)
        else {
            return false;
        };
        self.0.remove(&low);
        self.0.extend(
            [(low, start), (end, high)]
                .into_iter()
                .filter(|(start, end)| start < end),
        );
        true
    }

    /// Allocates the first free range of `length` values, and returns its start.
    pub fn allocate(&mut self, length: u32) -> Option<u32> {
        let start = *self
            .0
            .iter()
            .find(|(start, end)| *end - *start >= length)?
            .0;
        self.reserve(start, length).then_some(start)
    }
}
