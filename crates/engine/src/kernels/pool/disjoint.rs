//! Lets several threads write into one slice.

use std::marker::PhantomData;
use std::ops::Range;

/// A slice that several threads fill, each in its own places.
pub struct Disjoint<'a, T> {
    start: *mut T,
    length: usize,
    borrowed: PhantomData<&'a mut [T]>,
}

// SAFETY: items are reached only through `part`, whose callers keep to their own ranges.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), length: items.len(), borrowed: PhantomData }
    }

    /// # Safety
    /// No other part that is still in use may overlap `range`.
    pub unsafe fn part(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.length);
        // SAFETY: the range is in bounds, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }
}
