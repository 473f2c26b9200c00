//! Files pass both ways between Twofold and llama.cpp.

use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::llama_cpp::{quantize, run};
use twofold_fixtures::model;
use twofold_fixtures::tiny::{GgmlDType, Tiny, Value, text};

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

#[test]
fn its_other_files_run_on_the_stock_code_or_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let Some(file) = quantize(&model(SMALL), "Q4_K_M", folder.path()) else { return };
    let mut runtime = open(&file);
    assert!(runtime.info().stock_reason.is_some());
    let messages = [vec![Message::new(Role::System, "")], user("What is the capital of France?")].concat();
    assert!(reply(&events(&mut runtime, &[generate("pane", messages, 8)])[0]).contains("Paris"));

    let file = std::fs::read(quantize(&model(SMALL), "IQ4_NL", folder.path()).unwrap()).unwrap();
    assert!(
        matches!(load_with(&file, LoadOptions::default()).err(), Some(LoadError::Unsupported(cause)) if cause.contains("IQ"))
    );
}

/// The pieces have different scores, so the order of joining matters.
fn sentence_piece_model() -> Tiny {
    let pieces = ["▁", "t", "h", "e", "r", "a", "he", "▁t", "er", "▁the", "th", "re", "▁a", "her", "▁▁", "ea", "at"];
    let special = [("<unk>".into(), 2), ("<s>".into(), 3), ("</s>".into(), 3)];
    let tokens: Vec<_> = special
        .into_iter()
        .chain((0..=255).map(|byte| (format!("<0x{byte:02X}>"), 6)))
        .chain(pieces.map(|piece| (piece.into(), 1)))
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
    for tiny in
        ["llama-bpe", "qwen2", "smollm", "gpt-2"].map(byte_pair_model).into_iter().chain([sentence_piece_model()])
    {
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
