//! Where a leader posts a job that lives on its stack, and helpers borrow it for as long as it is up.
//!
//! The tests compile this file a second time on Loom's atomics, and try every interleaving of it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicPtr, AtomicUsize, spin_loop};

const OPEN: usize = 1;
const ONE_HELPER: usize = 2;

pub struct Board<T> {
    /// Whether a job is up, and how many helpers are at the board. They share a word so that a helper
    /// learns the first in the very step that counts it.
    pub(super) state: AtomicUsize,
    pub(super) job: AtomicPtr<T>,
}

impl<T: Sync> Board<T> {
    /// Lets helpers borrow `job` while `work` runs. Neither returns nor unwinds until they have all left.
    ///
    /// # Safety
    /// No other thread may be in this function on the same board.
    pub unsafe fn post(&self, job: &T, work: impl FnOnce()) {
        struct TakeDown<'a>(&'a AtomicUsize);

        impl Drop for TakeDown<'_> {
            fn drop(&mut self) {
                self.0.fetch_and(!OPEN, Relaxed);
                while self.0.load(Acquire) != 0 {
                    spin_loop();
                }
            }
        }

        self.job.store(std::ptr::from_ref(job).cast_mut(), Relaxed);
        self.state.fetch_or(OPEN, Release);
        let _take_down = TakeDown(&self.state);
        work();
    }

    /// Calls `work` with the job, if one is up. Should `work` not return, the leader waits until [`Board::leave`].
    pub fn visit(&self, work: impl FnOnce(&T)) {
        if self.state.fetch_add(ONE_HELPER, Acquire) & OPEN != 0 {
            // SAFETY: the job was up when this thread was counted, so `post` holds it until this thread leaves.
            work(unsafe { &*self.job.load(Relaxed) });
        }
        // SAFETY: this thread was counted above, and `work` could not keep its borrow.
        unsafe { self.leave() }
    }

    /// # Safety
    /// The calling thread must be in [`Board::visit`], and must never again touch the job or leave.
    pub unsafe fn leave(&self) {
        self.state.fetch_sub(ONE_HELPER, Release);
    }
}
