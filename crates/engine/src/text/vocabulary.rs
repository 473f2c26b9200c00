//! Builds a tokenizer from a GGUF file's metadata. Candle's own builder is compiled out on wasm32.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use candle_core::quantized::gguf_file::Value;
use tokenizers::decoders::byte_fallback::ByteFallback;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::normalizers::{NFC, Prepend, Replace};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{AddedToken, SplitDelimiterBehavior, Tokenizer, decoders, normalizers, pre_tokenizers};
use twofold_interface::LoadError;

use crate::gguf::{Gguf, corrupt};

/// The values of `tokenizer.ggml.token_type`.
mod kind {
    pub const NORMAL: i32 = 1;
    pub const CONTROL: i32 = 3;
    pub const USER_DEFINED: i32 = 4;
}

/// Some exports give these the normal type. llama.cpp knows the ends of turns by their names too.
const TURN_MARKERS: [&str; 6] =
    ["<start_of_turn>", "<end_of_turn>", "<|im_start|>", "<|im_end|>", "<|eot_id|>", "<|endoftext|>"];

/// How Llama 3 and Qwen2 split text into words. They differ only in how many digits make a word.
fn word_pattern(digits: &str) -> String {
    format!(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
}

/// The tokens that only a chat template, or the model itself, may write.
pub struct Markers {
    /// Each one's text, and whether it ends a reply.
    by_id: BTreeMap<u32, (String, bool)>,
    ids: Vec<u32>,
    finder: AhoCorasick,
}

impl Markers {
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, u32)> + 'a {
        self.finder.find_iter(text).map(|found| (found.range(), self.ids[found.pattern().as_usize()]))
    }

    pub fn text(&self, token: u32) -> Option<&str> {
        self.by_id.get(&token).map(|(text, _)| text.as_str())
    }

    pub fn ends_reply(&self, token: u32) -> bool {
        self.by_id.get(&token).is_some_and(|&(_, ends)| ends)
    }
}

pub fn read(file: &Gguf) -> Result<(Tokenizer, Markers), LoadError> {
    let Some(model) = file.text("tokenizer.ggml.model") else {
        return Err(LoadError::Unsupported("it has no tokenizer".into()));
    };
    let tokens = file.list("tokenizer.ggml.tokens", Value::to_string)?;
    let kinds = match file.value("tokenizer.ggml.token_type") {
        Some(_) => file.list("tokenizer.ggml.token_type", Value::to_i32)?,
        None => vec![kind::NORMAL; tokens.len()],
    };
    if kinds.len() != tokens.len() {
        return Err(corrupt("its tokens and their types differ in number"));
    }
    let named = ["bos", "eos", "eot"].map(|name| file.integer(&format!("tokenizer.ggml.{name}_token_id")));

    let (mut plain, mut by_id) = (Vocab::with_capacity(tokens.len()), BTreeMap::new());
    let mut spaces = Vec::new();
    for (id, (&token, &kind)) in tokens.iter().zip(&kinds).enumerate().filter(|(_, (token, _))| !token.is_empty()) {
        let is_control = kind == kind::CONTROL || named.contains(&Some(id)) || TURN_MARKERS.contains(&token.as_str());
        // Gemma's line breaks and runs of spaces are of this kind. They control nothing, so anybody may write them.
        if !is_control && kind == kind::USER_DEFINED && token.trim().is_empty() {
            spaces.push(AddedToken::from(token.clone(), false).normalized(false));
            plain.insert(token.clone(), id as u32);
        } else if is_control || kind == kind::USER_DEFINED {
            by_id.insert(id as u32, (token.clone(), is_control));
        } else {
            plain.insert(token.clone(), id as u32);
        }
    }
    let finder =
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(by_id.values().map(|(text, _)| text));
    let markers = Markers { ids: by_id.keys().copied().collect(), finder: finder.map_err(corrupt)?, by_id };

    let mut tokenizer = match model {
        "gpt2" => byte_pairs(file, plain)?,
        "llama" => {
            let scores = file.list("tokenizer.ggml.scores", Value::to_f32)?;
            let spaced = file.integer("tokenizer.ggml.add_space_prefix") != Some(0);
            sentence_pieces(plain, &scores, spaced).map_err(corrupt)?
        }
        other => return Err(LoadError::Unsupported(format!("its tokenizer is of the kind “{other}”"))),
    };
    tokenizer.add_tokens(spaces).map_err(corrupt)?;
    Ok((tokenizer, markers))
}

fn byte_pairs(file: &Gguf, plain: Vocab) -> Result<Tokenizer, LoadError> {
    let bytes = |split_words| ByteLevel::new(false, false, split_words);
    let words = |digits| {
        Split::new(SplitPattern::Regex(word_pattern(digits)), SplitDelimiterBehavior::Isolated, false).map_err(corrupt)
    };
    let name = file.text("tokenizer.ggml.pre").unwrap_or("gpt-2");
    let is_llama3 = matches!(name, "llama3" | "llama-v3" | "llama-bpe" | "smaug-bpe");
    let steps = match name {
        "gpt-2" | "default" => vec![bytes(true).into()],
        "smollm" | "starcoder" | "refact" => vec![Digits::new(true).into(), bytes(true).into()],
        "qwen2" | "deepseek-r1-qwen" => vec![words("")?.into(), bytes(false).into()],
        _ if is_llama3 => vec![words("{1,3}")?.into(), bytes(false).into()],
        other => return Err(LoadError::Unsupported(format!("its tokenizer splits words in the “{other}” way"))),
    };
    let merges = (file.list("tokenizer.ggml.merges", Value::to_string)?.into_iter())
        .filter_map(|merge| merge.split_once(' '))
        .filter(|&(left, right)| [left, right, &format!("{left}{right}")].iter().all(|part| plain.contains_key(*part)))
        .map(|(left, right)| (left.into(), right.into()))
        .collect();
    // The word cache is left out: it would grow with use, and prompts are short.
    let model = BPE::builder().vocab_and_merges(plain, merges).ignore_merges(is_llama3).cache_capacity(0).build();
    let mut tokenizer = Tokenizer::new(model.map_err(corrupt)?);
    tokenizer.with_normalizer(name.contains("qwen").then_some(NFC)).map_err(corrupt)?;
    tokenizer.with_pre_tokenizer(Some(pre_tokenizers::sequence::Sequence::new(steps))).with_decoder(Some(bytes(false)));
    Ok(tokenizer)
}

/// SentencePiece always joins the two neighbours that make the best-scoring token. Listing every
/// such join, best first, gives the same result as byte-pair merges.
fn sentence_pieces(plain: Vocab, scores: &[f32], spaced: bool) -> tokenizers::Result<Tokenizer> {
    let mut joins = Vec::new();
    for (token, &id) in &plain {
        let score = *scores.get(id as usize).ok_or("a token has no score")?;
        // Real tokens have 16 characters at most, and trying every cut is quadratic.
        let halves = token.char_indices().skip(1).take(64).map(|(cut, _)| token.split_at(cut));
        joins.extend(
            halves
                .filter(|&(left, right)| plain.contains_key(left) && plain.contains_key(right))
                .map(|halves| (score, id, halves)),
        );
    }
    joins.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
    let merges = joins.into_iter().map(|(_, _, (left, right))| (left.into(), right.into())).collect();

    let mut tokenizer =
        Tokenizer::new(BPE::builder().vocab_and_merges(plain, merges).byte_fallback(true).cache_capacity(0).build()?);
    let mut steps = vec![Replace::new(" ", "▁")?.into()];
    steps.extend(spaced.then(|| Prepend::new("▁".into()).into()));
    tokenizer.with_normalizer(Some(normalizers::Sequence::new(steps)))?;
    tokenizer.with_decoder(Some(decoders::sequence::Sequence::new(vec![
        Replace::new("▁", " ")?.into(),
        ByteFallback::new().into(),
    ])));
    Ok(tokenizer)
}
