//! What is attached to an engine besides its chat model and its embedder, and the names by which `core` asks for it.
//!
//! An encoder is attached under its id, before the judges that were trained on it.

use crate::{CATALOGUE, Model};

/// Which facts bear on a message, and what sort of message it is.
pub const BEARING: &str = "bearing";
/// What a fact rules out.
pub const LIMITS: &str = "limits";
/// Which stretches of a message state a lasting fact.
pub const STATEMENTS: &str = "statements";
/// Whether a statement replaces a fact, repeats it or adds to it.
pub const RELATION: &str = "relation";
/// Whether a sentence of a reply goes against a limit.
pub const SUITS: &str = "suits";
/// Which items of a list suit a fact, and which go against it.
pub const PREFERS: &str = "prefers";
/// Whether an earlier message answers a question.
pub const ANSWERS: &str = "ms-marco-minilm-l6-v2";
pub const MULTILINGUAL: &str = "multilingual-minilm-l12-v2";
/// The chat model's adapter for the profile panes.
pub const PROFILE: &str = "profile";

/// The control vectors of the Big Five, in the order O, C, E, A, N.
pub const TRAITS: [&str; 5] = ["trait-o", "trait-c", "trait-e", "trait-a", "trait-n"];

/// A file that `training/` makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trained {
    /// To attach it under.
    pub name: &'static str,
    /// In `public/`, and in the site's folder of code.
    pub path: String,
    pub bytes: u64,
}

/// The judges, and the adapter of `chat` if that is given.
pub fn trained(chat: Option<&Model>) -> impl Iterator<Item = Trained> + use<> {
    let judges = [BEARING, LIMITS, STATEMENTS, RELATION, SUITS, PREFERS].map(|name| (name, name.to_owned()));
    let adapter = chat.map(|model| (PROFILE, format!("{}-{PROFILE}", model.id)));
    let all = judges.into_iter().chain(adapter);
    all.filter_map(|(name, stem)| {
        Some(Trained { name, bytes: *CATALOGUE.trained.get(&stem)?, path: format!("trained/{stem}.gguf") })
    })
}

/// The vectors and the characters' adapters that there are for `chat`. Each is attached only when it is first asked for.
pub fn on_demand(chat: &Model) -> impl Iterator<Item = Trained> {
    CATALOGUE.trained.iter().filter_map(|(stem, &bytes)| {
        let name = stem.strip_prefix(&chat.id)?.strip_prefix('-').filter(|&name| name != PROFILE)?;
        Some(Trained { name, bytes, path: format!("trained/{stem}.gguf") })
    })
}

pub fn trained_bytes(chat: Option<&Model>) -> u64 {
    trained(chat).map(|file| file.bytes).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chat_model_has_its_trained_files_at_their_listed_sizes_and_within_the_budgets() {
        for chat in CATALOGUE.chat.iter().chain(CATALOGUE.on_request()) {
            assert_eq!(trained(Some(chat)).last().unwrap().name, PROFILE);
            for Trained { path, bytes, .. } in trained(Some(chat)).chain(on_demand(chat)) {
                let file = std::fs::metadata(format!("{}/../../public/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
                assert_eq!(file.len(), bytes, "{path}");
            }
            let encoders: u64 = CATALOGUE.encoders.iter().map(|model| model.bytes).sum();
            assert!(encoders + trained_bytes(Some(chat)) <= 110_000_000);
        }
        let has = |chat, name: &&str| on_demand(chat).any(|file| file.name == *name);
        assert!(CATALOGUE.chat.iter().all(|chat| TRAITS.iter().all(|name| has(chat, name))));
        assert!(CATALOGUE.trained.values().sum::<u64>() <= 25_000_000);
        assert!([ANSWERS, MULTILINGUAL].iter().all(|id| CATALOGUE.all().any(|model| model.id == *id)));
    }
}
