//! How fast this machine can read memory at all. Writing a token reads every weight once, so this
//! bounds any engine that writes one token at a time.

use std::hint::black_box;
use std::time::Instant;

#[cfg(debug_assertions)]
compile_error!("a debug build would time this loop instead of the memory: see the profiles in Cargo.toml");

const PASSES: usize = 8;
/// A core keeps more reads in flight when it follows several streams.
const STREAMS: usize = 4;
const WORDS_IN_A_LINE: usize = 8;

pub fn bytes_a_second(bytes: usize, threads: usize) -> f64 {
    let memory = vec![1u64; bytes / size_of::<u64>()];
    let read = |part: &[u64]| {
        let length = part.len() / STREAMS;
        // Reading one word of a cache line fetches all of it.
        let words = (0..length).step_by(WORDS_IN_A_LINE);
        black_box(words.fold(0, |sum, word| (0..STREAMS).fold(sum, |sum, stream| sum ^ part[stream * length + word])));
    };
    let pass = |_| {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for part in memory.chunks(memory.len().div_ceil(threads)) {
                scope.spawn(move || read(black_box(part)));
            }
        });
        bytes as f64 / start.elapsed().as_secs_f64()
    };
    (0..PASSES).map(pass).fold(0.0, f64::max)
}
