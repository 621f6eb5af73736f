//! A run-length encoded array.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Run<T> {
    end: u32,
    value: T,
}

/// An array that stores consecutive equal values once. Up to two runs need no allocation.
#[derive(Clone, Debug, PartialEq)]
pub struct RunList<T>(SmallVec<[Run<T>; 2]>);

impl<T: Copy + PartialEq> RunList<T> {
    pub fn new(length: u32, value: T) -> Self {
        Self(smallvec![Run { end: length, value }])
    }

    /// Returns the value of every element, if all are equal.
    #[inline(always)]
    pub fn get_uniform(&self) -> Option<&T> {
        match &self.0[..] {
            [only] => Some(&only.value),
            _ => None,
        }
    }

    /// Returns the length and the value of the first run, if all later elements equal `rest`.
    #[inline]
    pub fn get_prefix(&self, rest: &T) -> Option<(u32, T)> {
        let (first, others) = self.0.split_first()?;
        (others.iter().all(|run| run.value == *rest)).then_some((first.end, first.value))
    }

    /// Sets the first `length` elements of a uniform list to another value.
    #[inline(always)]
    pub fn set_prefix(&mut self, length: u32, value: T) {
        let rest = std::mem::replace(&mut self.0[0], Run { end: length, value });
        if rest.end > length {
            self.0.push(rest);
        }
    }

    #[inline]
    pub fn fill(&mut self, value: T) {
        let end = self.0[self.0.len() - 1].end;
        self.0.truncate(1);
        self.0[0] = Run { end, value };
    }

    /// Returns true if `predicate` holds for the end and the value of every run.
    #[inline]
    pub fn all_runs(&self, predicate: impl Fn(u32, &T) -> bool) -> bool {
        self.0.iter().all(|run| predicate(run.end, &run.value))
    }

    /// Returns the position of the run that contains `index`.
    fn find_run(&self, index: u32) -> usize {
        self.0.partition_point(|run| run.end <= index)
    }

    /// Iterates over the runs that overlap `range`, clipped to it.
    pub fn iter(&self, range: Range<u32>) -> impl Iterator<Item = (Range<u32>, T)> {
        let mut start = range.start;
        self.0[self.find_run(start)..].iter().map_while(move |run| {
            let clipped = start..run.end.min(range.end);
            start = run.end;
            (!clipped.is_empty()).then_some((clipped, run.value))
        })
    }

    /// Makes `index` the start of a run, and returns that run's position.
    fn split_at(&mut self, index: u32) -> usize {
        let position = self.find_run(index);
        let start = position.checked_sub(1).map_or(0, |last| self.0[last].end);
        if start == index || position == self.0.len() {
            return position;
        }
        let value = self.0[position].value;
        self.0.insert(position, Run { end: index, value });
        position + 1
    }

    /// Calls `update` for each run of equal values in `range`.
    #[inline]
    pub fn update(&mut self, range: Range<u32>, mut update: impl FnMut(Range<u32>, &mut T)) {
        if let [only] = &mut self.0[..]
            && range == (0..only.end)
        {
            return update(range, &mut only.value);
        }
        let first = self.split_at(range.start);
        let last = self.split_at(range.end);
        let mut start = range.start;
        for run in &mut self.0[first..last] {
            update(start..run.end, &mut run.value);
            start = run.end;
        }
        for position in (first.max(1)..(last + 1).min(self.0.len())).rev() {
            if self.0[position - 1].value == self.0[position].value {
                self.0.remove(position - 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_split_runs_and_equal_neighbors_merge() {
        let mut list = RunList::new(10, 'a');
        list.update(2..5, |_, value| *value = 'b');
        assert_eq!(
            Vec::from_iter(list.iter(1..7)),
            [(1..2, 'a'), (2..5, 'b'), (5..7, 'a')]
        );
        list.update(4..10, |_, value| *value = 'b');
        assert_eq!(
            Vec::from_iter(list.iter(0..10)),
            [(0..2, 'a'), (2..10, 'b')]
        );
        list.update(0..2, |_, value| *value = 'b');
        assert_eq!(list, RunList::new(10, 'b'));
    }

    #[test]
    fn prefix_is_found_only_before_the_rest_value() {
        let mut list = RunList::new(8, 'a');
        list.set_prefix(3, 'b');
        assert_eq!(Vec::from_iter(list.iter(0..8)), [(0..3, 'b'), (3..8, 'a')]);
        assert_eq!(list.get_prefix(&'a'), Some((3, 'b')));
        list.update(7..8, |_, value| *value = 'b');
        assert_eq!(list.get_prefix(&'a'), None);
    }

    #[test]
    fn update_visits_each_run_clipped_to_its_range() {
        let mut list = RunList::new(8, 0);
        list.update(3..5, |_, value| *value = 1);
        let mut visited = Vec::new();
        list.update(1..6, |range, value| visited.push((range, *value)));
        assert_eq!(visited, [(1..3, 0), (3..5, 1), (5..6, 0)]);
    }
}
