//! Brings back, for a character, the turns that have fallen out of the context and bear on the message.

use twofold_interface::Engine;

use crate::base::Id;
use crate::base::text::shorten;
use crate::chat::prompt::Remembered;
use crate::personalize::index::Index;

const MOST_RECALLED: usize = 2;
/// Each has to be embedded once, and a long imported chat has thousands.
const MOST_SEARCHED: usize = 300;
const LEAST_LIKENESS: f32 = 0.3;
const LEAST_GAIN: f32 = 0.05;
/// Of a message, and of a reply.
pub(super) const MOST_CHARACTERS: usize = 240;

/// Of the first `dropped` turns of `history`, in their own order. One is recalled only if it is closer to the message than
/// all that the context still holds. An engine with no embedder recalls none.
pub(super) async fn recall(
    engine: &impl Engine,
    index: &Index,
    history: &[Remembered<'_>],
    dropped: usize,
    message: &str,
) -> Vec<Id> {
    if dropped == 0 || message.is_empty() {
        return Vec::new();
    }
    let (searched, dropped) = (&history[dropped.saturating_sub(MOST_SEARCHED)..], dropped.min(MOST_SEARCHED));
    // A turn is found by what either side said.
    let sides = searched.iter().flat_map(|own| [own.turn.text.as_str(), &own.reply.text]);
    let texts: Vec<_> = sides.chain([message]).map(|text| shorten(text, MOST_CHARACTERS)).collect();
    if index.embed(engine, texts.iter().map(String::as_str).filter(|text| !text.is_empty())).await.is_err() {
        return Vec::new();
    }
    let likeness =
        |sides: &[String]| sides.iter().map(|text| index.cosine(text, &texts[texts.len() - 1])).fold(0.0, f32::max);
    let likenesses: Vec<_> = texts.chunks_exact(2).map(likeness).collect();
    let least = likenesses[dropped..].iter().map(|kept| kept + LEAST_GAIN).fold(LEAST_LIKENESS, f32::max);
    let mut found: Vec<_> =
        likenesses[..dropped].iter().zip(searched).filter(|&(&likeness, _)| likeness >= least).collect();
    found.sort_by(|a, b| b.0.total_cmp(a.0));
    found.truncate(MOST_RECALLED);
    found.sort_by_key(|(_, own)| own.depth);
    found.into_iter().map(|(_, own)| own.turn.id.clone()).collect()
}
