//! Says what is being done and how far along it is. It prints whole lines, since several steps run at once.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

const REPORT_EVERY: Duration = Duration::from_secs(15);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// With the minutes and seconds since the first line.
pub fn announce(news: &str) {
    let seconds = START.elapsed().as_secs();
    eprintln!("[{:2}:{:02}] {news}", seconds / 60, seconds % 60);
}

/// `work` is given a way to say how far it is, and the last that it said is shown every so often.
pub fn step<T>(name: &str, work: impl FnOnce(&dyn Fn(String)) -> Result<T>) -> Result<T> {
    announce(name);
    let (state, (working, ended)) = (Mutex::new(String::from("still going")), channel::<()>());
    let state = || state.lock().unwrap_or_else(PoisonError::into_inner);
    let result = std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(REPORT_EVERY) == Err(RecvTimeoutError::Timeout) {
                announce(&format!("{name}: {}", state()));
            }
        });
        let _working = working;
        work(&|news| *state() = news)
    });
    announce(&format!("{name}: {}", if result.is_ok() { "done" } else { "failed" }));
    result
}

/// Runs two things at once, so that one's download or single-threaded stretch leaves no core idle.
pub fn beside<A: Send, B>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        Ok((first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, second?))
    })
}
