//! A reply's given start, its stops, guidance, and the alternatives to a token.

use twofold_fixtures::model;
use twofold_interface::{Ending, Guidance, Steering};

use super::*;

const COUNT: &str = "Count from one to ten in words.";

fn steered(messages: Vec<Message>, steering: Steering) -> Request {
    let sampling = Sampling { seed: 0, temperature: 0.0, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 12 };
    Request::Generate { slot: "steered".into(), messages, sampling, steering }
}

#[test]
fn steering_changes_only_what_it_should() {
    let mut runtime = open(&model("smollm2-135m"));
    let start = || Steering { start: "one, two, three,".into(), ..Steering::default() };
    let guided =
        |strength| Steering { guidance: Some(Guidance { without: user("Count in words."), strength }), ..start() };
    let events = events(
        &mut runtime,
        &[
            steered(user(COUNT), start()),
            steered(user(COUNT), Steering { stops: vec![", six".into()], ..start() }),
            steered(user(COUNT), guided(1.0)),
            Request::Alternatives { messages: user(COUNT), start: start().start, count: 3 },
            score(COUNT, "one, two, three, four"),
        ],
    );
    assert!(reply(&events[0]).starts_with(" four, five, six"), "{:?}", events[0]);
    assert_eq!(reply(&events[1]), " four, five");
    assert!(matches!(events[1].last(), Some(Event::Generated { ending: Ending::Cut, .. })));
    assert_eq!(reply(&events[2]), reply(&events[0]), "a strength of 1 is no guidance");
    let (Some(Event::Alternatives(alternatives)), Some(Event::Scored(scored))) = (events[3].last(), events[4].last())
    else {
        panic!("{events:?}");
    };
    assert_eq!(
        (alternatives.len(), alternatives[0].text.as_deref(), scored.starts.last()),
        (3, Some(" four"), Some(&16))
    );
    assert!((alternatives[0].logprob - scored.logprobs.last().unwrap()).abs() < 1e-4);

    runtime.submit(9, steered(user(COUNT), guided(2.0)), Priority::Interactive);
    runtime.step(1);
    runtime.cancel(9);
    assert!(!runtime.has_work());
    assert_eq!(runtime.take_events().last(), Some(&(9, Event::Cancelled)));
}
