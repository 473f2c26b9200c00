//! Files pass both ways between Twofold and llama.cpp.

use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::llama_cpp::{self, Reference, quantize, quantize_bare, run};
use twofold_fixtures::tiny::{GgmlDType, Tiny, Value, text};
use twofold_fixtures::{model, trained};
use twofold_interface::{AddOnRequest, Shaping};
use twofold_weights::add_on;

use super::*;

const SMALL: &str = "smollm2-135m";

#[test]
fn llama_cpp_runs_our_file() {
    let Some(output) =
        run("llama-simple", &["-m", model(SMALL).to_str().unwrap(), "-n", "4", "The capital of France is"])
    else {
        return;
    };
    assert!(output.contains("Paris"), "{output}");
}

#[test]
fn its_q8_0_and_q4_0_files_take_the_tuned_path() {
    let folder = tempfile::tempdir().unwrap();
    for (kind, check) in [("Q8_0", golden::check_scores as fn(&str, &[_])), ("Q4_0", golden::check_four_bit_scores)] {
        let Some(file) = quantize(&model(SMALL), kind, folder.path()) else { return };
        let mut runtime = open(&file);
        assert_eq!(runtime.info().stock_reason, None);
        check(SMALL, &scored(&outcomes(&mut runtime, &golden::score_requests(SMALL))));
    }
}

/// The mean and the largest difference between the two engines' log-probabilities, on the same file.
fn against_it(file: &Path, tokens: usize) -> Option<(f32, f32)> {
    let (reference, mut runtime) = (Reference::of(file, tokens)?, open(file));
    assert_eq!(runtime.info().stock_reason, None);
    Some(reference.differences(&scored(&outcomes(&mut runtime, std::slice::from_ref(&reference.request)))[0]))
}

/// Between them, these have Q4_K, Q5_K, Q6_K, Q5_0, Q5_1, Q8_0 and IQ4_NL.
#[test]
fn the_usual_quantizations_score_as_they_do_there() {
    let folder = tempfile::tempdir().unwrap();
    for kind in ["Q4_K_M", "Q5_K_M", "IQ4_NL"] {
        let Some(file) = quantize_bare(&model(SMALL), kind, folder.path()) else { return };
        let (mean, largest) = against_it(&file, 80).unwrap();
        println!("{kind}: off by {mean} on average and {largest} at most");
        assert!(llama_cpp::is_within_tolerance((mean, largest)), "{kind}");
    }
    let file = std::fs::read(quantize(&model(SMALL), "TQ2_0", folder.path()).unwrap()).unwrap();
    let refusal = load_with(&file, LoadOptions::default()).err();
    assert!(matches!(refusal, Some(LoadError::Unsupported(cause)) if cause.contains("tensor type")));
}

/// So the files of `training/decoders.py` are laid out as real ones are.
#[test]
fn each_decoder_scores_as_it_does_there() {
    let folder = tempfile::tempdir().unwrap();
    for name in golden::DECODERS {
        let file = folder.path().join("decoder.gguf");
        std::fs::copy(golden::path(name).with_extension("gguf"), &file).unwrap();
        let Some((mean, largest)) = against_it(&file, 128) else { return };
        println!("{name}: off by {mean} on average and {largest} at most");
        assert!(mean < 0.03 && largest < 0.1, "{name}");
    }
}

/// The pieces have different scores, so the order of joining matters.
fn sentence_piece_model(defined: &[&str]) -> Tiny {
    let pieces = ["▁", "t", "h", "e", "r", "a", "he", "▁t", "er", "▁the", "th", "re", "▁a", "her", "▁▁", "ea", "at"];
    let special = [("<unk>".into(), 2), ("<s>".into(), 3), ("</s>".into(), 3)];
    let tokens: Vec<_> = special
        .into_iter()
        .chain((0..=255).map(|byte| (format!("<0x{byte:02X}>"), 6)))
        .chain(pieces.map(|piece| (piece.into(), 1)))
        .chain(defined.iter().map(|&piece| (piece.into(), 4)))
        .collect();
    let scores = (0..tokens.len()).map(|id| Value::F32(-(id as f32))).collect();
    Tiny::llama()
        .with_tokens(tokens)
        .with("tokenizer.ggml.model", text("llama"))
        .with("tokenizer.ggml.scores", Value::Array(scores))
}

/// Its merges cross the places where the word-splitting rules differ.
fn byte_pair_model(splitting: &str) -> Tiny {
    let tiny = Tiny::new("llama", 64, GgmlDType::Q8_0);
    let merges = ["1 2", "3 4", "12 3", "Ġ t", "h e", "' S", "( a", ". Ċ", "Ġ Ġ", "Ċ Ċ"];
    let bytes =
        tiny.metadata["tokenizer.ggml.tokens"].to_vec().unwrap().iter().map(|token| token.to_string().unwrap().clone());
    let tokens = bytes
        .chain(merges.map(|merge| merge.replace(' ', "")))
        .enumerate()
        .map(|(id, token)| (token, if id < 3 { 3 } else { 1 }))
        .collect();
    tiny.with_tokens(tokens)
        .with("tokenizer.ggml.merges", Value::Array(merges.map(text).into()))
        .with("tokenizer.ggml.pre", text(splitting))
}

#[test]
fn each_kind_of_tokenizer_agrees_with_it() {
    const TEXT: &str = "there the  heater 1234512 IT'S (a) é 東.\n\n  at   the end";
    let file = tempfile::NamedTempFile::new().unwrap();
    let gemma =
        sentence_piece_model(&["\n", "\n\n", "  ", "   "]).with("tokenizer.ggml.add_space_prefix", Value::Bool(false));
    let byte_pairs = ["llama-bpe", "smaug-bpe", "qwen2", "smollm", "gpt-2"].map(byte_pair_model);
    for tiny in byte_pairs.into_iter().chain([sentence_piece_model(&[]), gemma]) {
        std::fs::write(&file, tiny.bytes()).unwrap();
        let Some(theirs) = run(
            "llama-tokenize",
            &["-m", file.path().to_str().unwrap(), "--ids", "--no-bos", "--log-disable", "-p", TEXT],
        ) else {
            return;
        };
        let ours = scored(&outcomes(&mut load(&tiny.bytes()), &[score("Hi", TEXT)])).remove(0).ids;
        assert_eq!(format!("{ours:?}"), theirs.trim(), "{:?}", tiny.metadata["tokenizer.ggml.pre"]);
    }
}

/// A PEFT folder's two files, with a change to every matrix of three layers.
fn peft_files() -> (&'static str, Vec<u8>) {
    const RANK: usize = 4;
    let matrices = [
        ("self_attn.q_proj", 576, 576),
        ("self_attn.k_proj", 192, 576),
        ("self_attn.v_proj", 192, 576),
        ("self_attn.o_proj", 576, 576),
        ("mlp.gate_proj", 1536, 576),
        ("mlp.up_proj", 1536, 576),
        ("mlp.down_proj", 576, 1536),
    ];
    let halves = [3, 14, 25].into_iter().flat_map(|layer| {
        matrices.into_iter().flat_map(move |(name, rows, columns)| {
            [("A", [RANK, columns]), ("B", [rows, RANK])].map(|(half, shape)| {
                (format!("base_model.model.model.layers.{layer}.{name}.lora_{half}.weight"), shape)
            })
        })
    });
    (r#"{"peft_type": "LORA", "r": 4, "lora_alpha": 3, "use_rslora": true}"#, twofold_fixtures::safetensors(halves))
}

#[test]
fn it_loads_our_vectors_and_adapters_and_scores_as_we_do_under_them() {
    let folder = tempfile::tempdir().unwrap();
    let Some(bare) = quantize_bare(&model(SMALL), "Q8_0", folder.path()) else { return };
    let (mut runtime, base) = (open(&bare), add_on::Base { name: "SmolLM2 135M", architecture: "llama" });
    let direction = Vec::from_iter((0..576).map(|place| 4.0 * (place as f32 * 1.7).sin()));
    let (config, weights) = peft_files();
    for (name, file) in [
        ("written", add_on::control_vector(base, 17, &direction, [0.0, 1.0]).unwrap()),
        ("slider", trained(&format!("trained/{SMALL}-trait-e.gguf"))),
        ("adapter", add_on::lora(config, &weights, "llama", Some(64)).unwrap()),
    ] {
        let path = folder.path().join(name).to_str().unwrap().to_owned();
        std::fs::write(&path, &file).unwrap();
        adapters::attach(&mut runtime, name, &file).unwrap();
        let (shaping, options) = match name {
            "adapter" => (Shaping { adapter: Some(name.into()), vectors: Vec::new() }, ["--lora".into(), path]),
            _ => (
                Shaping { adapter: None, vectors: vec![(name.into(), -0.9)] },
                ["--control-vector-scaled".into(), format!("{path}:-0.9")],
            ),
        };
        let reference = Reference::with(&bare, 80, &options.each_ref().map(String::as_str)).unwrap();
        let [with, without] = [shaping, Shaping::default()].map(|shaping| {
            let request = AddOnRequest::Shaped { shaping, request: reference.request.clone() };
            reference.differences(&scored(&control::run(&mut runtime, &[request], MOST_STEP_TOKENS))[0])
        });
        println!("{name}: off by {with:?}, and by {without:?} without it");
        assert!(llama_cpp::is_within_tolerance(with) && !llama_cpp::is_within_tolerance(without), "{name}");
    }
}
