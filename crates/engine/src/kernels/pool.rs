//! Spreads a kernel over the threads that the host has lent.
//!
//! Writing one token takes some two hundred jobs of well under a millisecond, so a helper spins
//! briefly between jobs and only then sleeps. The caller works too, and never waits for a helper
//! to wake: it takes whatever is left.

use std::hint::spin_loop;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};

/// About a fifth of a millisecond. WebAssembly has no pause instruction, so its spins are shorter.
const SPINS_BEFORE_SLEEP: usize = if cfg!(target_arch = "wasm32") { 300_000 } else { 8_000 };

static HELPERS: AtomicUsize = AtomicUsize::new(0);
/// Held while a job is posted. A second caller works alone.
static LEADER: Mutex<()> = Mutex::new(());
static JOB: AtomicPtr<Job<'static>> = AtomicPtr::new(null_mut());
static JOBS_POSTED: AtomicUsize = AtomicUsize::new(0);
/// Helpers that may be looking at `JOB`.
static WORKING: AtomicUsize = AtomicUsize::new(0);
static SLEEPING: AtomicUsize = AtomicUsize::new(0);
static BED: Mutex<()> = Mutex::new(());
static ALARM: Condvar = Condvar::new();
static HELPER_FAILED: AtomicBool = AtomicBool::new(false);

struct Job<'a> {
    work: &'a (dyn Fn(Range<usize>) + Sync),
    count: usize,
    next: AtomicUsize,
    threads: usize,
}

impl Job<'_> {
    /// Claims ever smaller ranges: long runs suit the prefetcher, and short ones end together.
    fn work_until_done(&self) {
        loop {
            let left = self.count.saturating_sub(self.next.load(Relaxed));
            let share = (left / (2 * self.threads)).max(1);
            let start = self.next.fetch_add(share, Relaxed);
            if start >= self.count {
                return;
            }
            (self.work)(start..self.count.min(start + share));
        }
    }
}

/// Gives the calling thread to the pool, for good.
pub fn lend_thread() -> ! {
    HELPERS.fetch_add(1, SeqCst);
    let mut seen = 0;
    loop {
        seen = next_job(seen);
        WORKING.fetch_add(1, SeqCst);
        // SAFETY: the leader clears `JOB`, then waits for `WORKING` to be zero before the job
        // goes out of scope. This thread was counted before it read the pointer.
        if let Some(job) = unsafe { JOB.load(SeqCst).as_ref() }
            && catch_unwind(AssertUnwindSafe(|| job.work_until_done())).is_err()
        {
            HELPER_FAILED.store(true, SeqCst);
        }
        WORKING.fetch_sub(1, SeqCst);
    }
}

/// Tells the pool that a lent thread died in mid-job without unwinding, as WebAssembly threads do,
/// so that the leader fails instead of waiting for ever.
pub fn report_dead_thread() {
    HELPER_FAILED.store(true, SeqCst);
    WORKING.fetch_sub(1, SeqCst);
}

fn next_job(seen: usize) -> usize {
    if (0..SPINS_BEFORE_SLEEP).all(|_| {
        spin_loop();
        JOBS_POSTED.load(Relaxed) == seen
    }) {
        let bed = BED.lock().unwrap_or_else(PoisonError::into_inner);
        SLEEPING.fetch_add(1, SeqCst);
        drop(ALARM.wait_while(bed, |()| JOBS_POSTED.load(SeqCst) == seen));
        SLEEPING.fetch_sub(1, SeqCst);
    }
    JOBS_POSTED.load(SeqCst)
}

/// Withdraws the job even if the leader's own share panics.
struct Posted;

impl Drop for Posted {
    fn drop(&mut self) {
        JOB.store(null_mut(), SeqCst);
        while WORKING.load(SeqCst) != 0 {
            spin_loop();
        }
    }
}

/// Calls `work` on ranges that cover `0..count` exactly once.
pub(super) fn split(count: usize, work: impl Fn(Range<usize>) + Sync) {
    let helpers = HELPERS.load(Relaxed);
    let Some(Ok(_leader)) = (helpers > 0 && count > 1).then(|| LEADER.try_lock()) else {
        return work(0..count);
    };
    let job = Job { work: &work, count, next: AtomicUsize::new(0), threads: helpers + 1 };
    let posted = Posted;
    JOB.store((&raw const job).cast_mut().cast(), SeqCst);
    JOBS_POSTED.fetch_add(1, SeqCst);
    if SLEEPING.load(SeqCst) > 0 {
        let _bed = BED.lock();
        ALARM.notify_all();
    }
    job.work_until_done();
    drop(posted);
    assert!(!HELPER_FAILED.swap(false, SeqCst), "a helper thread failed");
}

/// Calls `work` on each run of `length` items, with its index.
pub(super) fn split_chunks<T: Send>(items: &mut [T], length: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    let total = items.len();
    let items = Disjoint::new(items);
    split(total.div_ceil(length), |indices| {
        for index in indices {
            // SAFETY: `split` hands out each index once, and the runs do not overlap.
            work(index, unsafe { items.part(index * length..total.min((index + 1) * length)) });
        }
    });
}

/// A slice that several threads fill, each in its own places.
pub(super) struct Disjoint<'a, T> {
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
