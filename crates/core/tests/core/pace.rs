//! Timing a device.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::StreamExt;
use futures::executor::block_on;
use twofold_core::asking::pace::Pace;
use twofold_core::asking::speed_test::Speeds;
use twofold_interface::{Ending, Engine, Event, Events, Priority, Request, Usage};

use crate::scripted::Scripted;

#[test]
fn neither_a_cold_start_nor_an_interruption_lowers_the_pace_of_writing() {
    // The start and the end of the reading, and of each reply of three tokens.
    let clock = RefCell::new([0, 500, 500, 1400, 1400, 1500, 1500, 3000].into_iter());
    let pace = block_on(Pace::measure(&Scripted::default(), || clock.borrow_mut().next().unwrap())).unwrap();
    assert_eq!(pace.writing, 30.0);
}

/// Reads 100 tokens in the second before a reply's first token, and takes `milliseconds` for each token of any pane.
struct Steady {
    clock: Rc<Cell<u64>>,
    milliseconds: u64,
}

impl Engine for Steady {
    fn submit(&self, request: Request, _: Priority) -> Events {
        let Request::Generate { sampling, .. } = request else { panic!("only replies are timed") };
        let (clock, milliseconds) = (Rc::clone(&self.clock), self.milliseconds);
        let token = move |index| {
            clock.update(|time| time + if index == 0 { 1000 } else { milliseconds });
            Event::Text("x".into())
        };
        let end = Event::Generated { ending: Ending::Length, usage: Usage { prompt: 120, cached: 20, written: 0 } };
        futures::stream::iter((0..sampling.max_tokens).map(token).chain([end])).boxed_local()
    }
}

#[test]
fn the_speed_test_times_writing_apart_from_reading_and_cuts_a_slow_device_short() {
    for (milliseconds, rounds, most_seconds) in [(4, 3, 25), (2000, 1, 20)] {
        let (engine, started) = (Steady { clock: Rc::default(), milliseconds }, Cell::new(0));
        let speeds = block_on(Speeds::measure(&engine, || engine.clock.get(), |round| started.set(round + 1))).unwrap();
        let writing = 1000.0 / milliseconds as f64;
        assert_eq!((speeds.reading, speeds.writing, speeds.writing_in_four_panes), (100.0, writing, writing));
        assert!(started.get() == rounds && engine.clock.get() <= 1000 * most_seconds, "{} ms", engine.clock.get());
    }
}
