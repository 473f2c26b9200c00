//! Drives the page in a real browser, for the tests and the benchmark. `cargo xtask serve` needs none of it.

pub mod browser;
pub mod driver;
pub mod page;
pub mod slow_link;
