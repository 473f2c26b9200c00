//! The real models against their unquantized originals, and what that comparison can and cannot see.

use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::tiny::{GgmlDType, Tiny, Value};
use twofold_fixtures::{differences, model};

use super::*;

#[test]
fn log_probabilities_match() {
    for id in ["smollm2-135m", "smollm2-360m"] {
        golden::check_scores(id, &scored(&outcomes(&mut open(&model(id)), &golden::score_requests(id))));
    }
}

#[test]
fn a_rotary_base_that_is_a_third_too_large_does_not_match() {
    const KEY: &[u8] = b"llama.rope.freq_base";
    let (id, mut file) = ("smollm2-135m", std::fs::read(model("smollm2-135m")).unwrap());
    // The number of the value's type comes between.
    let value = file.windows(KEY.len()).position(|bytes| bytes == KEY).unwrap() + KEY.len() + 4;
    assert_eq!(file.splice(value..value + 4, 130_000f32.to_le_bytes()).collect::<Vec<_>>(), 100_000f32.to_le_bytes());
    let found = scored(&outcomes(&mut load(&file), &golden::score_requests(id)));
    assert!(!golden::is_within_tolerance(golden::score_errors(id, &found)));
}

/// In the real models, a tenth of the epsilon moves the result no more than rounding does. In this one it is
/// as large as what it is added to, and the reference has the same weights, so the tolerance can be far smaller.
#[test]
fn a_faint_model_matches_its_reference_only_with_the_right_epsilon_and_rotary_base() {
    const TOLERANCE: f32 = 0.002;
    let faint = |epsilon: f32, base: f32| {
        let mut tiny = Tiny { loudness: 0.04, ..Tiny::llama() };
        tiny.tensors.insert("output.weight".into(), (vec![259, 64], GgmlDType::Q8_0));
        tiny.with("llama.attention.layer_norm_rms_epsilon", Value::F32(epsilon))
            .with("llama.rope.freq_base", Value::F32(base))
    };
    let request = [score("A prompt that is longer than one page of the cache.", "A reply of some length.")];
    let logprobs = |bytes: Vec<u8>, stock| {
        let mut runtime = load_with(&bytes, LoadOptions { stock, ..LoadOptions::default() }).unwrap();
        scored(&outcomes(&mut runtime, &request)).remove(0).logprobs
    };
    // Neither is a usual value, which the engine could fall back on.
    let reference = logprobs(faint(3e-5, 7000.0).expanded_bytes(), true);
    let error = |epsilon, base| differences(&logprobs(faint(epsilon, base).bytes(), false), &reference).1;
    let [right, wrong_epsilon, wrong_base] = [error(3e-5, 7000.0), error(3.3e-5, 7000.0), error(3e-5, 7700.0)];
    println!("off by {right} at most; with a tenth more epsilon {wrong_epsilon}, and base {wrong_base}");
    assert!(right < TOLERANCE && wrong_epsilon > TOLERANCE && wrong_base > TOLERANCE);
}

#[test]
fn tokens_and_embeddings_match() {
    let mut runtime = open(&model("smollm2-135m"));
    runtime.load_embedder(&mut std::fs::File::open(model("all-minilm-l6-v2")).unwrap()).unwrap();
    golden::check_tokens(&scored(&outcomes(&mut runtime, &golden::token_requests())));
    golden::check_embeddings(&outcomes(&mut runtime, &[golden::embedding_request()]));
}

#[test]
fn a_cached_turn_scores_exactly_as_a_fresh_one() {
    let (id, first) = ("smollm2-135m", user("Name three rivers."));
    let mut runtime = open(&model(id));
    let answer = reply(&events(&mut runtime, &[generate("pane", first.clone(), 40)])[0]);
    let messages = [first, vec![Message::new(Role::Assistant, answer)], user("Which is the longest?")].concat();

    let [Event::Generated { usage, .. }] = outcomes(&mut runtime, &[generate("pane", messages.clone(), 1)])[..] else {
        panic!()
    };
    assert!(usage.prompt - usage.cached < 20, "a new turn should cost only its new tokens: {usage:?}");
    let request = [Request::Score { messages, continuation: "The Nile is the longest.".into() }];
    assert_eq!(scored(&outcomes(&mut runtime, &request)), scored(&outcomes(&mut open(&model(id)), &request)));
}

#[test]
fn emoji_and_cjk_stream_in_whole_characters() {
    let mut messages = Vec::new();
    for _ in 0..3 {
        messages.extend([Message::new(Role::User, "Again."), Message::new(Role::Assistant, "🐴 東京 🐴 東京")]);
    }
    let events =
        events(&mut open(&model("smollm2-360m")), &[generate("pane", [messages, user("Again.")].concat(), 14)])
            .remove(0);
    assert!(events.contains(&Event::Text(String::new())), "these characters take several tokens each");
    assert!(reply(&events).contains("🐴 東京") && !reply(&events).contains('\u{fffd}'), "{}", reply(&events));
}
