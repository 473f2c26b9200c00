//! Each test has a pool of its own, and holds its threads at a barrier, so that none can pass by running alone.

use std::sync::Barrier;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use super::*;

/// A guard against hanging, for a helper that never comes.
const PATIENCE: Duration = Duration::from_secs(60);

fn with_helpers(count: usize, test: fn(&'static Pool)) {
    let pool: &'static Pool = Box::leak(Box::new(Pool::new()));
    (0..count).for_each(|_| drop(thread::spawn(|| pool.help())));
    while pool.helpers.load(SeqCst) < count {
        thread::yield_now();
    }
    let (done, ended) = channel();
    thread::spawn(move || {
        test(pool);
        done.send(())
    });
    ended.recv_timeout(PATIENCE).expect("the test should end, and without a panic");
}

/// Runs a job that two threads must be in at once. `work` learns whether it is on the leader's.
fn in_pairs(pool: &Pool, work: impl Fn(bool) + Sync) -> thread::Result<()> {
    let (leader, meeting) = (thread::current().id(), Barrier::new(2));
    let share = |range: Range<usize>| {
        assert_eq!(range.len(), 1, "one thread was given the whole job");
        meeting.wait();
        work(thread::current().id() == leader);
    };
    catch_unwind(AssertUnwindSafe(|| pool.split(2, &share)))
}

#[test]
fn a_panic_on_either_side_fails_that_job_alone_and_the_helpers_stay() {
    with_helpers(1, |pool| {
        for [leader_panics, helper_panics] in [[true, false], [false, true], [true, true]] {
            assert!(
                in_pairs(pool, |is_leader| assert!(!if is_leader { leader_panics } else { helper_panics })).is_err()
            );
            assert!(in_pairs(pool, |_| {}).is_ok());
        }
    });
}

#[test]
fn a_job_outlasts_its_slowest_helper_whatever_the_leader_does() {
    with_helpers(1, |pool| {
        let deeds: [fn(); 3] = [|| {}, || panic!("the leader's share"), report_dead_thread];
        for deed in deeds {
            let has_left = AtomicBool::new(false);
            let _ = in_pairs(pool, |is_leader| {
                if is_leader {
                    return deed();
                }
                thread::sleep(Duration::from_millis(100));
                has_left.store(true, SeqCst);
            });
            assert!(has_left.load(SeqCst));
        }
    });
}

#[test]
fn a_dead_helper_fails_its_job_and_never_touches_it_again() {
    static HAS_DIED: AtomicBool = AtomicBool::new(false);
    static HAS_RISEN: AtomicBool = AtomicBool::new(false);
    with_helpers(2, |pool| {
        let die = |is_leader: bool| {
            // On a busy machine both helpers can get a share before the leader does, and one must be left.
            if !is_leader && !HAS_DIED.swap(true, SeqCst) {
                report_dead_thread();
                HAS_RISEN.store(true, SeqCst);
            }
        };
        assert!(in_pairs(pool, die).is_err());
        assert!(in_pairs(pool, |_| thread::sleep(Duration::from_millis(50))).is_ok());
        assert!(!HAS_RISEN.load(SeqCst));
    });
}

#[path = "."]
mod modelled {
    #[expect(clippy::duplicate_mod, reason = "the very code that ships is what Loom must check")]
    mod board;

    mod sync {
        pub use loom::hint::spin_loop;
        pub use loom::sync::atomic::{AtomicPtr, AtomicUsize};
    }

    use loom::cell::UnsafeCell;
    use loom::sync::Arc;

    use board::Board;

    /// Whether it is up. Loom fails on any two accesses that nothing puts in order.
    struct Job(UnsafeCell<bool>);

    // SAFETY: the board is to keep the accesses apart, and Loom panics before one that it does not.
    unsafe impl Sync for Job {}

    impl Job {
        fn set(&self, is_up: bool) {
            // SAFETY: as for `Sync`.
            self.0.with_mut(|flag| unsafe { *flag = is_up });
        }

        fn is_up(&self) -> bool {
            // SAFETY: as for `Sync`.
            self.0.with(|flag| unsafe { *flag })
        }
    }

    #[test]
    fn in_no_interleaving_does_a_helper_have_a_job_that_is_not_up() {
        loom::model(|| {
            let board = Arc::new(Board { state: sync::AtomicUsize::new(0), job: sync::AtomicPtr::default() });
            let (jobs, seen) = ([(); 2].map(|()| Job(UnsafeCell::new(false))), Arc::clone(&board));
            let helper = loom::thread::spawn(move || (0..2).for_each(|_| seen.visit(|job: &Job| assert!(job.is_up()))));
            for job in &jobs {
                job.set(true);
                // SAFETY: there is one leader.
                unsafe { board.post(job, || {}) }
                job.set(false);
            }
            helper.join().unwrap();
        });
    }
}
