//! Control vectors and the reading of activations. The GPU's tests run the same checks.

use proptest::prelude::*;
use twofold_fixtures::golden::scored;
use twofold_fixtures::tiny::{Tiny, Value, text};
use twofold_interface::{AddOnRequest, EngineError, Shaping};

use super::adapters::attach;
use super::*;

pub fn model() -> Vec<u8> {
    Tiny::llama().with_layers(4).bytes()
}

pub fn equipped(mut runtime: Runtime) -> Runtime {
    let marked = Tiny::control_vector(&[2], 64)
        .with("twofold.ends.from", Value::F32(1.0))
        .with("twofold.ends.to", Value::F32(3.0));
    attach(&mut runtime, "middle", &marked.bytes()).unwrap();
    attach(&mut runtime, "all", &Tiny::control_vector(&[1, 2, 3], 64).bytes()).unwrap();
    runtime
}

fn steered(vectors: &[(&str, f32)], request: Request) -> AddOnRequest {
    let vectors = vectors.iter().map(|&(name, strength)| (name.into(), strength)).collect();
    AddOnRequest::Shaped { shaping: Shaping { adapter: None, vectors }, request }
}

fn read(reply: &str, layer: usize) -> AddOnRequest {
    AddOnRequest::Activations { messages: user("Hi"), continuation: reply.into(), layer }
}

/// Submits them together, and returns the last events.
pub fn run(runtime: &mut Runtime, requests: &[AddOnRequest], budget: usize) -> Vec<Event> {
    requests.iter().zip(0..).for_each(|(own, id)| runtime.submit_to_add_on(id, own.clone(), Priority::Interactive));
    while runtime.has_work() {
        runtime.step(budget);
    }
    let mut events = runtime.take_events();
    events.sort_by_key(|&(id, _)| id);
    events.into_iter().map(|(_, event)| event).filter(Event::is_last).collect()
}

/// Steered, plain and read, so that one step has some of each.
pub fn mixed() -> Vec<AddOnRequest> {
    let request = || score(&"ab".repeat(20), "xyz");
    let scores =
        [&[("middle", 1.0)][..], &[], &[("all", -0.5), ("middle", 2.0)]].map(|vectors| steered(vectors, request()));
    scores.into_iter().chain([read(&"word ".repeat(9), 2), read("", 0), read("abc", 1)]).collect()
}

pub fn numbers(event: Event) -> Vec<f32> {
    match event {
        Event::Scored(scored) => scored.logprobs,
        Event::Activations(mean) => mean,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_strength_of_zero_changes_no_bit_and_shares_the_cache_and_any_other_does_neither() {
    let (mut runtime, writing) = (equipped(load(&model())), generate("pane", user(&"p".repeat(100)), 1));
    let plain = outcomes(&mut load(&model()), &[score("Hi", "xyz")]);
    let mut at = |strength, request| run(&mut runtime, &[steered(&[("all", strength)], request)], 128);
    assert_eq!(at(0.0, score("Hi", "xyz")), plain);
    assert_eq!(at(-0.0, score("Hi", "xyz")), plain);
    assert_ne!(at(0.01, score("Hi", "xyz")), plain);

    outcomes(&mut runtime, std::slice::from_ref(&writing));
    let cached = [0.0, 0.5, 0.5].map(|strength| {
        match run(&mut runtime, &[steered(&[("all", strength)], writing.clone())], 128)[..] {
            [Event::Generated { usage, .. }] => usage.cached > 100,
            ref other => panic!("{other:?}"),
        }
    });
    assert_eq!(cached, [true, false, true]);
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_result_depends_on_its_own_vectors_and_on_nothing_in_the_batch_or_the_cache(
        requests in prop::collection::vec(prop::sample::select(mixed()), 2..10),
        budget in 1usize..128,
    ) {
        let alone = requests.chunks(1).flat_map(|request| run(&mut equipped(load(&model())), request, 128));
        let (alone, mut runtime) = (Vec::from_iter(alone), equipped(load(&model())));
        for _ in 0..2 {
            prop_assert_eq!(&run(&mut runtime, &requests, budget), &alone);
        }
    }
}

#[test]
fn strengths_add_up() {
    let request = |vectors: &[_]| steered(vectors, score("Hi", "xyz"));
    let requests = [request(&[("all", 0.5)]), request(&[("all", 0.25), ("all", 0.25)]), request(&[("all", -0.5)])];
    let scores = scored(&run(&mut equipped(load(&model())), &requests, 128));
    assert!(scores[0] == scores[1] && scores[0] != scores[2]);
}

#[test]
fn a_reading_is_a_mean_over_the_reply_and_a_projection_lies_between_the_ends() {
    let mut runtime = equipped(load(&model()));
    let mut mean = |reply| numbers(run(&mut runtime, &[read(reply, 2)], 128).remove(0));
    let (none, one, other) = (mean(""), mean("a"), mean("b"));
    assert!(none.len() == 64 && one != other && none != one);

    let file = Tiny::control_vector(&[2], 64).bytes();
    let direction = file[file.len() - 4 * 64..].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let expected = (direction.zip(&one).map(|(a, b)| a * b).sum::<f32>() - 1.0) / 2.0;
    let project =
        |vector: &str| AddOnRequest::Project { vector: vector.into(), messages: user("Hi"), continuation: "a".into() };
    assert_eq!(
        run(&mut runtime, &[project("middle"), project("all")], 128),
        [Some(expected), None].map(Event::Projected)
    );
}

#[test]
fn a_vector_that_does_not_fit_and_a_request_that_cannot_run_are_refused_with_the_cause() {
    let named = Tiny::llama().with("general.name", text("Little 1M")).bytes();
    for (vector, cause) in [
        (Tiny::control_vector(&[1], 96), "have 96 numbers, and this model's layers 64"),
        (Tiny::control_vector(&[1, 7], 64), "steers layer 7, and this model has 2"),
        (Tiny::control_vector(&[0], 64), "direction.0 is no direction"),
        (Tiny::control_vector(&[], 64), "no direction"),
        (Tiny::control_vector(&[1], 64).with("controlvector.model_hint", text("qwen2")), "of the kind qwen2"),
        (
            Tiny::control_vector(&[1], 64).with("general.base_model.0.name", text("Other 1M")),
            "for Other 1M, and this is Little 1M",
        ),
    ] {
        let refusal = attach(&mut load(&named), "bad", &vector.bytes()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let as_model = load_with(&Tiny::control_vector(&[1], 64).bytes(), LoadOptions::default()).err().unwrap();
    assert!(as_model.to_string().contains("in the studio"), "{as_model}");

    let requests = [("nobody", 1.0), ("all", f32::NAN), ("all", 1e9)].map(|own| steered(&[own], score("a", "b")));
    let events =
        run(&mut equipped(load(&model())), &[&requests[..], &[read("a", 3), read("a", usize::MAX)]].concat(), 128);
    assert_eq!(events[0], Event::Failed(EngineError::Unloaded));
    assert!(events[1..].iter().all(|event| matches!(event, Event::Failed(EngineError::Internal(_)))), "{events:?}");
}
