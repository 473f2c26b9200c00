//! Each kind of decoder, on the tiny models of `training/decoders.py`.

use twofold_fixtures::golden::{self, DECODERS, scored};

use super::*;

/// They are off by 0.002 at most.
const TOLERANCE: f32 = 0.005;

fn file(name: &str) -> Vec<u8> {
    std::fs::read(golden::path(name).with_extension("gguf")).unwrap()
}

fn largest_error(name: &str, bytes: &[u8]) -> f32 {
    golden::score_errors(name, &scored(&outcomes(&mut load(bytes), &golden::score_requests(name)))).1
}

#[test]
fn each_matches_transformers_on_the_tuned_code() {
    for name in DECODERS {
        assert_eq!(load(&file(name)).info().stock_reason, None);
        let error = largest_error(name, &file(name));
        assert!(error < TOLERANCE, "{name} is off by {error}");
    }
}

#[test]
fn none_matches_without_the_setting_that_sets_it_apart() {
    let settings = [
        ("decoders/llama3", "rope_freqs.weight"),
        ("decoders/llama-biased", "blk.1.ffn_up.bias"),
        ("decoders/qwen2", "blk.0.attn_k.bias"),
        ("decoders/qwen3-yarn", "original_context_length"),
        ("decoders/gemma3", "sliding_window"),
        ("decoders/gemma3", "freq_base_swa"),
        ("decoders/gemma3", "scaling.factor"),
        ("decoders/gemma3", "softcapping"),
    ];
    for (name, setting) in settings {
        let mut bytes = file(name);
        let place = bytes.windows(setting.len()).position(|bytes| bytes == setting.as_bytes()).unwrap();
        bytes[place] = b'x';
        assert!(largest_error(name, &bytes) > TOLERANCE, "{name} does without {setting}");
    }
}

#[test]
fn each_reads_only_what_is_new_and_gets_the_same_bits_however_its_prompt_is_cut() {
    for name in DECODERS {
        let (mut runtime, request) = (load(&file(name)), golden::score_requests(name).remove(0));
        let mut run = |budget| {
            runtime.submit(0, request.clone(), Priority::Interactive);
            let read: usize = std::iter::from_fn(|| runtime.has_work().then(|| runtime.step(budget))).sum();
            (read, scored(&[runtime.take_events().pop().unwrap().1]).remove(0))
        };
        let ((_, piecemeal), (read, cached)) = (run(3), run(MOST_STEP_TOKENS));
        assert_eq!((read, &cached), (cached.ids.len(), &piecemeal), "{name}");
    }
}

#[test]
fn the_stock_code_refuses_what_it_would_get_wrong() {
    let cases =
        [("llama3", "rotary"), ("llama-biased", "head size"), ("qwen3-yarn", "rotary"), ("gemma3", "architecture")];
    for (name, cause) in cases {
        let options = LoadOptions { stock: true, ..LoadOptions::default() };
        let error = load_with(&file(&format!("decoders/{name}")), options).err();
        assert!(matches!(&error, Some(LoadError::Unsupported(text)) if text.contains(cause)), "{name}: {error:?}");
    }
}
