//! Timing a device.

use std::cell::RefCell;

use futures::executor::block_on;
use twofold_core::asking::pace::Pace;

use crate::scripted::Scripted;

#[test]
fn neither_a_cold_start_nor_an_interruption_lowers_the_pace_of_writing() {
    // The start and the end of the reading, and of each reply of three tokens.
    let clock = RefCell::new([0, 500, 500, 1400, 1400, 1500, 1500, 3000].into_iter());
    let pace = block_on(Pace::measure(&Scripted::default(), || clock.borrow_mut().next().unwrap())).unwrap();
    assert_eq!(pace.writing, 30.0);
}
