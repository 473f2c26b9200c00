//! Spreads a kernel over the threads that the host has lent.
//!
//! Writing one token takes some two hundred jobs of well under a millisecond, so a helper spins
//! briefly between jobs and only then sleeps. The caller works too, and never waits for a helper
//! to wake: it takes whatever is left.

mod board;
mod disjoint;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Condvar, Mutex, PoisonError, TryLockError};

use board::Board;
pub(super) use disjoint::Disjoint;
use sync::{AtomicPtr, AtomicUsize, spin_loop};

/// What the board is made of. Its model in the tests has Loom's instead.
mod sync {
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{AtomicPtr, AtomicUsize};
}

/// About a fifth of a millisecond. WebAssembly has no pause instruction, so its spins are shorter.
const SPINS_BEFORE_SLEEP: usize = if cfg!(target_arch = "wasm32") { 300_000 } else { 8_000 };

static POOL: Pool = Pool::new();

thread_local! {
    /// The pool of the job that this thread is helping with just now.
    static HELPING: Cell<Option<&'static Pool>> = const { Cell::new(None) };
}

/// More threads than this share stretches.
const MOST_STRETCHES: usize = 8;

/// How many indices of a stretch have been claimed. It has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct Claimed(AtomicUsize);

struct Job<'a> {
    work: &'a (dyn Fn(Range<usize>) + Sync),
    count: usize,
    stretches: &'a [Claimed],
    /// The threads that have joined in.
    seated: AtomicUsize,
}

impl Job<'_> {
    /// A thread goes through a stretch of its own, since one long run suits the prefetcher, and then helps with the
    /// others. It claims ever smaller ranges, so that all end together.
    fn work_until_done(&self) {
        let (seat, stretches) = (self.seated.fetch_add(1, Relaxed), self.stretches.len());
        for index in (seat..seat + stretches).map(|index| index % stretches) {
            let [first, end] = [index, index + 1].map(|index| (self.count * index).div_ceil(stretches));
            let Claimed(claimed) = &self.stretches[index];
            while let Some(left @ 1..) = end.checked_sub(first + claimed.load(Relaxed)) {
                let share = left.div_ceil(4);
                let start = first + claimed.fetch_add(share, Relaxed);
                if start < end {
                    (self.work)(start..end.min(start + share));
                }
            }
        }
    }
}

struct Pool {
    helpers: AtomicUsize,
    /// Held while a job is posted. A second caller works alone.
    leader: Mutex<()>,
    board: Board<Job<'static>>,
    jobs_posted: AtomicUsize,
    /// A helper has failed in the job that is up.
    has_failed: AtomicBool,
    sleeping: AtomicUsize,
    bed: Mutex<()>,
    alarm: Condvar,
}

impl Pool {
    const fn new() -> Self {
        Self {
            helpers: AtomicUsize::new(0),
            leader: Mutex::new(()),
            board: Board { state: AtomicUsize::new(0), job: AtomicPtr::new(null_mut()) },
            jobs_posted: AtomicUsize::new(0),
            has_failed: AtomicBool::new(false),
            sleeping: AtomicUsize::new(0),
            bed: Mutex::new(()),
            alarm: Condvar::new(),
        }
    }

    fn help(&'static self) -> ! {
        self.helpers.fetch_add(1, SeqCst);
        let mut seen = 0;
        loop {
            seen = self.next_job(seen);
            self.board.visit(|job| {
                HELPING.set(Some(self));
                if catch_unwind(AssertUnwindSafe(|| job.work_until_done())).is_err() {
                    self.has_failed.store(true, SeqCst);
                }
                HELPING.set(None);
            });
        }
    }

    fn next_job(&self, seen: usize) -> usize {
        if (0..SPINS_BEFORE_SLEEP).all(|_| {
            spin_loop();
            self.jobs_posted.load(Relaxed) == seen
        }) {
            let bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
            self.sleeping.fetch_add(1, SeqCst);
            drop(self.alarm.wait_while(bed, |()| self.jobs_posted.load(SeqCst) == seen));
            self.sleeping.fetch_sub(1, SeqCst);
        }
        self.jobs_posted.load(SeqCst)
    }

    fn split(&self, count: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        self.split_after(&mut || {}, count, work);
    }

    fn split_after(&self, first: &mut dyn FnMut(), count: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        let helpers = self.helpers.load(Relaxed);
        let _leader = match (helpers > 0 && count > 1).then(|| self.leader.try_lock()) {
            Some(Ok(leader)) => leader,
            // The job that panicked was taken down like any other.
            Some(Err(TryLockError::Poisoned(poisoned))) => poisoned.into_inner(),
            Some(Err(TryLockError::WouldBlock)) | None => {
                first();
                return work(0..count);
            }
        };
        self.has_failed.store(false, Relaxed);
        let stretches = <[Claimed; MOST_STRETCHES]>::default();
        let job =
            Job { work, count, stretches: &stretches[..MOST_STRETCHES.min(helpers + 1)], seated: AtomicUsize::new(0) };
        let lead = || {
            self.jobs_posted.fetch_add(1, SeqCst);
            if self.sleeping.load(SeqCst) > 0 {
                let _bed = self.bed.lock();
                self.alarm.notify_all();
            }
            first();
            job.work_until_done();
        };
        // SAFETY: this thread holds the leader's lock. Only the job's lifetime is cast away, and no
        // helper has the job once `post` has ended.
        unsafe { self.board.post(&*(&raw const job).cast(), lead) }
        assert!(!self.has_failed.load(SeqCst), "a helper thread failed");
    }
}

/// Gives the calling thread to the pool, for good.
pub fn lend_thread() -> ! {
    POOL.help()
}

/// For a lent thread that has trapped without unwinding, as WebAssembly threads do. If it was in mid-job,
/// that job fails instead of waiting for ever, and this never returns. On any other thread it does nothing.
pub fn report_dead_thread() {
    let Some(pool) = HELPING.take() else { return };
    pool.has_failed.store(true, SeqCst);
    pool.helpers.fetch_sub(1, SeqCst);
    // SAFETY: `HELPING` was set, so this thread is in a visit. It goes on to sleep for good, so the
    // frames that hold the job's borrows never run again.
    unsafe { pool.board.leave() }
    let (grave, silence) = (Mutex::new(()), Condvar::new());
    drop(silence.wait_while(grave.lock().unwrap_or_else(PoisonError::into_inner), |()| true));
}

/// Calls `work` on ranges that cover `0..count` exactly once.
pub(super) fn split(count: usize, work: impl Fn(Range<usize>) + Sync) {
    POOL.split(count, &work);
}

/// As [`split`], but the helpers begin while this thread calls `first`.
pub(super) fn split_after(first: &mut dyn FnMut(), count: usize, work: impl Fn(Range<usize>) + Sync) {
    POOL.split_after(first, count, &work);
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
