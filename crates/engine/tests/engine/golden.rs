//! The real models against their unquantized originals.

use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::model;

use super::*;

#[test]
fn log_probabilities_match() {
    for id in ["smollm2-135m", "smollm2-360m"] {
        golden::check_scores(id, &scored(&outcomes(&mut open(&model(id)), &golden::score_requests(id))));
    }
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
