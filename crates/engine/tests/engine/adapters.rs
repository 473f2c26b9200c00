//! Adapters and judges: held to PEFT, and kept to the requests that name them.

use proptest::prelude::*;
use twofold_catalogue::{CATALOGUE, add_ons};
use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::tiny::{GgmlDType, Tiny, Value, text};
use twofold_fixtures::{model, trained};
use twofold_interface::{AddOnRequest, EngineError, Passage};

use super::*;

const INVOCATION: &str = "adapter.alora.invocation_tokens";

pub fn attach(runtime: &mut Runtime, name: &str, bytes: &[u8]) -> Result<(), LoadError> {
    runtime.attach(name, &mut Cursor::new(bytes))
}

/// Submits the requests together, each under its adapter, and returns the last events and how many steps it took.
pub fn adapted(runtime: &mut Runtime, requests: &[(Option<&str>, Request)]) -> (Vec<Event>, usize) {
    for ((adapter, request), id) in requests.iter().cloned().zip(0..) {
        match adapter.map(String::from) {
            Some(adapter) => {
                runtime.submit_to_add_on(id, AddOnRequest::Adapted { adapter, request }, Priority::Interactive)
            }
            None => runtime.submit(id, request, Priority::Interactive),
        }
    }
    let steps = std::iter::from_fn(|| runtime.has_work().then(|| runtime.step(MOST_STEP_TOKENS))).count();
    let mut events = runtime.take_events();
    events.retain(|(_, event)| event.is_last());
    events.sort_by_key(|&(id, _)| id);
    (events.into_iter().map(|(_, event)| event).collect(), steps)
}

fn tiny_adapter(rank: usize) -> Tiny {
    let halves = [("blk.0.attn_k", 32), ("blk.0.ffn_up", 128), ("blk.1.attn_output", 64)].into_iter().flat_map(
        |(name, rows)| {
            [(format!("{name}.weight.lora_a"), vec![rank, 64]), (format!("{name}.weight.lora_b"), vec![rows, rank])]
        },
    );
    let tensors = halves.map(|(name, shape)| (name, (shape, GgmlDType::F16))).collect();
    (Tiny { metadata: Default::default(), tensors, loudness: 1.0 })
        .with("general.architecture", text("llama"))
        .with("general.type", text("adapter"))
        .with("adapter.type", text("lora"))
}

/// One adapter applies throughout, and one from the last “!” on.
fn tiny_runtime() -> Runtime {
    let mut runtime = load(&Tiny::llama().bytes());
    let activated = tiny_adapter(3).with(INVOCATION, Value::Array(vec![Value::U32(3 + u32::from(b'!'))]));
    attach(&mut runtime, "plain", &tiny_adapter(4).bytes()).unwrap();
    attach(&mut runtime, "activated", &activated.bytes()).unwrap();
    runtime
}

#[test]
fn log_probabilities_match_pefts_and_do_not_without_the_adapter() {
    for (id, applies_throughout) in [("smollm2-135m", false), ("smollm2-135m", true), ("smollm2-360m", false)] {
        let (mut runtime, mut file) = (open(&model(id)), trained(&format!("trained/{id}-profile.gguf")));
        if applies_throughout {
            // Under another key, the invocation means nothing.
            let key = file.windows(INVOCATION.len()).position(|bytes| bytes == INVOCATION.as_bytes()).unwrap();
            file[key] = b'_';
        }
        attach(&mut runtime, "profile", &file).unwrap();
        let cases = format!("{id}-profile{}", if applies_throughout { "-throughout" } else { "" });
        let mut run = |adapter| {
            let requests: Vec<_> =
                golden::score_requests(&cases).into_iter().map(|request| (adapter, request)).collect();
            scored(&adapted(&mut runtime, &requests).0)
        };
        golden::check_scores(&cases, &run(Some("profile")));
        assert!(!golden::is_within_tolerance(golden::score_errors(&cases, &run(None))));
    }
}

#[test]
fn judgements_match_transformers_with_no_chat_model() {
    twofold_engine::start_threads();
    let (mut runtime, read) = (Runtime::default(), |id: &str| std::fs::read(model(id)).unwrap());
    let refusal = attach(&mut runtime, "relation", &trained("trained/relation.gguf")).unwrap_err();
    assert!(refusal.to_string().contains("needs the encoder nli-MiniLM2"), "{refusal}");
    runtime.load_embedder(&mut Cursor::new(read(&CATALOGUE.embedder.id))).unwrap();
    for encoder in CATALOGUE.encoders.iter().chain([&CATALOGUE.multilingual]) {
        attach(&mut runtime, &encoder.id, &read(&encoder.id)).unwrap();
    }
    add_ons::trained(None).for_each(|judge| attach(&mut runtime, judge.name, &trained(&judge.path)).unwrap());
    let mut classify = |judge: &str, passage: Passage| {
        runtime.submit_to_add_on(
            0,
            AddOnRequest::Classify { judge: judge.into(), passages: vec![passage] },
            Priority::Interactive,
        );
        runtime.step(MOST_STEP_TOKENS);
        runtime.take_events().remove(0).1
    };
    golden::check_judgements(&mut classify);
    let long = Passage::pair("word ".repeat(900), "東京 ".repeat(900));
    assert!(matches!(classify(add_ons::SUITS, long.clone()), Event::Classified(_)));
    assert_eq!(classify("nobody", long), Event::Failed(EngineError::Unloaded));
    assert_eq!(outcomes(&mut runtime, &[score("Hi", "Hi")]), [Event::Failed(EngineError::Unloaded)]);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_score_depends_on_its_own_adapter_and_on_no_other_in_the_batch_or_the_cache(
        script in prop::collection::vec((
            prop::sample::select(vec![None, Some("plain"), Some("activated")]),
            prop::collection::vec(prop::sample::select(vec!["a".repeat(29), "!".into(), "b".repeat(70)]), 1..5),
        ), 2..12),
    ) {
        let requests: Vec<_> = script.iter().map(|(adapter, parts)| (*adapter, score(&parts.concat(), "x!z"))).collect();
        let alone: Vec<_> = requests.chunks(1).flat_map(|request| adapted(&mut tiny_runtime(), request).0).collect();
        let mut runtime = tiny_runtime();
        for _ in 0..2 {
            prop_assert_eq!(&adapted(&mut runtime, &requests).0, &alone);
        }
    }
}

#[test]
fn panes_with_and_without_an_adapter_advance_in_one_pass_and_differ() {
    let panes = [None, Some("plain"), Some("activated")];
    let (_, steps) =
        adapted(&mut tiny_runtime(), &panes.map(|adapter| (adapter, generate(&format!("{adapter:?}"), user("!"), 10))));
    assert!(steps <= 11, "{steps} steps");
    let scores = |prompt| adapted(&mut tiny_runtime(), &panes.map(|adapter| (adapter, score(prompt, "xyz")))).0;
    let (invoked, uninvoked) = (scores("Hi!"), scores("Hi."));
    assert!(invoked[0] != invoked[1] && invoked[0] != invoked[2] && uninvoked[0] == uninvoked[2]);
}

#[test]
fn an_activated_adapter_shares_the_cache_before_its_invocation_and_any_other_shares_none() {
    let cached = |adapter| {
        let (mut runtime, request) = (tiny_runtime(), generate("pane", user(&format!("{}!abc", "p".repeat(100))), 1));
        adapted(&mut runtime, &[(None, request.clone())]);
        let [Event::Generated { usage, .. }] = adapted(&mut runtime, &[(Some(adapter), request)]).0[..] else {
            panic!()
        };
        usage.cached
    };
    // The template has six tokens before the message.
    assert_eq!((cached("activated"), cached("plain")), (106, 0));
}

#[test]
fn an_adapter_that_does_not_fit_is_refused_with_the_cause() {
    let changed = |name: &str, shape: Option<Vec<usize>>| {
        let mut tiny = tiny_adapter(4);
        tiny.tensors.remove(name);
        tiny.tensors.extend(shape.map(|shape| (name.into(), (shape, GgmlDType::F16))));
        tiny
    };
    for (tiny, cause) in [
        (changed("blk.0.attn_k.weight.lora_a", None), "no other half"),
        (changed("blk.0.attn_k.weight.lora_b", Some(vec![64, 4])), "shape"),
        (changed("blk.9.attn_k.weight.lora_a", Some(vec![4, 64])), "no matrix to change"),
        (tiny_adapter(4).with("general.architecture", text("qwen2")), "of the kind llama"),
    ] {
        let refusal = attach(&mut tiny_runtime(), "bad", &tiny.bytes()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let mut stock = load_with(&Tiny::llama().bytes(), LoadOptions { stock: true, ..LoadOptions::default() }).unwrap();
    assert!(attach(&mut stock, "plain", &tiny_adapter(4).bytes()).unwrap_err().to_string().contains("tuned code"));
    assert_eq!(adapted(&mut stock, &[(Some("plain"), score("a", "b"))]).0, [Event::Failed(EngineError::Unloaded)]);
}
