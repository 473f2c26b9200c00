//! Which files run, on which code, and why the others are refused.

use proptest::prelude::*;
use twofold_fixtures::differences;
use twofold_fixtures::golden::scored;
use twofold_fixtures::tiny::{GgmlDType, Tiny, Value, text};

use super::*;

fn refusal(bytes: &[u8]) -> LoadError {
    load_with(bytes, LoadOptions::default()).err().expect("the file should be refused")
}

fn logprobs(runtime: &mut Runtime, prompt: &str) -> Vec<f32> {
    scored(&outcomes(runtime, &[score(prompt, "A reply of some length.")])).remove(0).logprobs
}

#[test]
fn the_tuned_code_agrees_with_the_stock_code() {
    let mut mixed = Tiny::new("llama", 256, GgmlDType::Q4_0);
    mixed.tensors.insert("output.weight".into(), (vec![259, 256], GgmlDType::Q6K));
    mixed.tensors.get_mut("blk.0.attn_v.weight").unwrap().1 = GgmlDType::Q4_1;
    let others = [GgmlDType::Q5_0, GgmlDType::Q4K, GgmlDType::Q5K, GgmlDType::Q3K, GgmlDType::F16];
    let others = others.map(|dtype| Tiny::new("llama", 256, dtype));
    for tiny in [Tiny::llama(), Tiny::new("llama", 192, GgmlDType::Q4_0), mixed].into_iter().chain(others) {
        let [mut tuned, mut stock] = [false, true]
            .map(|stock| load_with(&tiny.bytes(), LoadOptions { stock, ..LoadOptions::default() }).unwrap());
        assert_eq!((tuned.info().stock_reason.is_some(), stock.info().stock_reason.is_some()), (false, true));
        let prompt = "A prompt that is longer than one page of the cache.";
        let (mean, largest) = differences(&logprobs(&mut tuned, prompt), &logprobs(&mut stock, prompt));
        // The stock code rounds activations to 8 bits, which alone moves this model by about 0.02.
        assert!(mean < 0.05 && largest < 0.15, "off by {mean} on average and {largest} at most");
    }
}

#[test]
fn the_stock_code_takes_odd_widths_and_keeps_its_sequences_apart() {
    let cases = [("llama", 80, GgmlDType::F16), ("qwen2", 64, GgmlDType::Q8_0), ("qwen3", 64, GgmlDType::Q8_0)];
    for (architecture, width, dtype) in cases {
        let load =
            |model: &[u8]| load_with(model, LoadOptions { stock: width == 64, ..LoadOptions::default() }).unwrap();
        let model = Tiny::new(architecture, width, dtype).bytes();
        let mut runtime = load(&model);
        assert!(runtime.info().stock_reason.is_some());

        let long = "A first prompt, read in two steps. ".repeat(5);
        let requests = [
            score(&long, "A reply of some length."),
            generate("pane", user("Another"), 5),
            score("A third", "A reply of some length."),
        ];
        outcomes(&mut runtime, &[Request::Prepare { slot: "pane".into(), messages: Vec::new() }]);
        let together = outcomes(&mut runtime, &requests);
        assert!(matches!(together[1], Event::Generated { .. }));
        for (index, prompt) in [(0, long.as_str()), (2, "A third")] {
            let (_, largest) =
                differences(&scored(&together[index..=index])[0].logprobs, &logprobs(&mut load(&model), prompt));
            assert!(largest < 0.03, "{architecture}: off by {largest}");
        }
    }
}

#[test]
fn a_damaged_file_is_named_as_such() {
    let model = Tiny::llama().bytes();
    assert_eq!(refusal(b"\xef\xbb\xbf <!DOCTYPE html><p>Sign in"), LoadError::WebPage);
    assert_eq!((refusal(b""), refusal(b"\x89PNG\r\n")), (LoadError::NotGguf, LoadError::NotGguf));
    assert!(
        matches!(refusal(&model[..model.len() - 100]), LoadError::Truncated { found, .. } if found == model.len() as u64 - 100)
    );
    assert!(refusal(&model[..1000]).to_string().contains("truncated"));

    let (mut missing, mut misshapen) = (Tiny::llama(), Tiny::llama());
    missing.tensors.remove("blk.1.ffn_up.weight");
    misshapen.tensors.get_mut("blk.0.attn_k.weight").unwrap().0 = vec![16, 64];
    assert_eq!(refusal(&missing.bytes()), LoadError::Corrupt("blk.1.ffn_up.weight is missing".into()));
    assert!(refusal(&misshapen.bytes()).to_string().contains("blk.0.attn_k.weight has the shape"));

    let mut overwritten = model.clone();
    overwritten[model.len() - 4000..].fill(0xff);
    assert!(matches!(refusal(&overwritten), LoadError::Corrupt(_)));
}

#[test]
fn an_unsupported_file_is_refused_with_its_cause() {
    let cases = [
        ("general.architecture", text("mamba"), "mamba"),
        ("general.alignment", Value::U32(0), "alignment"),
        ("split.count", Value::U16(3), "split"),
        ("llama.expert_count", Value::U32(8), "experts"),
        ("llama.rope.scaling.type", text("yarn"), "rotary"),
        ("llama.rope.scaling.type", text("longrope"), "longrope"),
        ("tokenizer.ggml.model", text("t5"), "t5"),
        ("tokenizer.ggml.pre", text("tekken"), "tekken"),
        ("tokenizer.chat_template", text("{% if %}"), "chat template"),
        ("tokenizer.chat_template", text("Nothing of the messages"), "leaves out"),
        (
            "tokenizer.chat_template",
            text("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}"),
            "fuel",
        ),
    ];
    for (key, value, cause) in cases {
        let error = refusal(&Tiny::llama().with(key, value).bytes());
        assert!(matches!(&error, LoadError::Unsupported(text) if text.contains(cause)), "{key}: {error}");
    }
}

#[test]
fn a_model_that_is_too_large_is_refused_before_it_is_read() {
    let options = LoadOptions { memory_limit: Some(1_000_000), stock: false };
    let result = Runtime::load(&mut Cursor::new(Tiny::llama().bytes()), options, &mut |_| panic!("a layer was read"));
    assert!(matches!(result.err(), Some(LoadError::TooLarge { limit: 1_000_000, .. })));
}

fn load_with_least_memory(model: &[u8]) -> Runtime {
    let within = |limit| load_with(model, LoadOptions { memory_limit: Some(limit), stock: false });
    let Err(LoadError::TooLarge { needed, .. }) = within(0) else { panic!() };
    within(needed).unwrap()
}

#[test]
fn with_the_least_memory_that_will_do_long_requests_take_turns_and_the_context_says_what_fits() {
    let model = Tiny::llama().with("llama.context_length", Value::U32(8192)).bytes();
    let mut runtime = load_with_least_memory(&model);
    assert_eq!(runtime.info().context, 4096);

    let panes = ["a", "b", "c", "d"].map(|pane| generate(pane, user(&pane.repeat(1500)), 4));
    let replies = |runtime: &mut Runtime| events(runtime, &panes).iter().map(|own| reply(own)).collect::<Vec<_>>();
    assert_eq!(replies(&mut runtime), replies(&mut load(&model)));
    let [full, too_long] =
        [4070, 4100].map(|length| outcomes(&mut runtime, &[generate("a", user(&"e".repeat(length)), 50)]));
    assert!(matches!(full[0], Event::Generated { .. }), "{full:?}");
    assert!(matches!(too_long[0], Event::Failed(twofold_interface::EngineError::TooLong { limit: 4096, .. })));
}

#[test]
fn a_guided_reply_whose_two_prompts_cannot_both_stay_cached_is_too_long() {
    let model = Tiny::llama().with("llama.context_length", Value::U32(8192)).bytes();
    let mut runtime = load_with_least_memory(&model);
    let mut run = |length| {
        let mut request = generate("a", user(&"a".repeat(length)), 20);
        let Request::Generate { steering, .. } = &mut request else { panic!() };
        steering.guidance = Some(twofold_interface::Guidance { without: user(&"b".repeat(length)), strength: 2.0 });
        runtime.submit(0, request, Priority::Interactive);
        let read: usize = std::iter::from_fn(|| runtime.has_work().then(|| runtime.step(MOST_STEP_TOKENS))).sum();
        (read, runtime.take_events().pop().unwrap().1)
    };
    assert_eq!(run(2100), (0, Event::Failed(twofold_interface::EngineError::TooLong { tokens: 2119, limit: 1984 })));
    let (read, longest) = run(1984 - 40);
    assert!(matches!(longest, Event::Generated { .. }) && read <= 2 * 1984, "{read} tokens for {longest:?}");
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damage_to_the_header_never_panics(damage in prop::collection::vec((0..6500usize, prop_oneof![Just(0), Just(1), Just(255), any::<u8>()]), 1..3)) {
        static MODEL: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| Tiny::llama().bytes());
        let mut model = MODEL.clone();
        damage.into_iter().for_each(|(offset, byte)| model[offset] = byte);
        if let Ok(mut runtime) = load_with(&model, LoadOptions { memory_limit: Some(200_000_000), stock: false }) {
            prop_assert!(outcomes(&mut runtime, &[generate("pane", user("Hello"), 2)])[0].is_last());
        }
    }
}
