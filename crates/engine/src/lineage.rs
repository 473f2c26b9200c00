//! Whether an adapter or a control vector was made for this model, by the names in the two files. Shapes alone cannot
//! tell SmolLM 360M from SmolLM2 360M.

use twofold_interface::LoadError;

use crate::gguf::Gguf;

/// Such as `smollm2360m`: a name up to its size, without its owner and its punctuation. Nothing, if it gives no size.
fn family_and_size(name: &str) -> Option<String> {
    let name = name.trim_end_matches('/').rsplit('/').next()?.to_lowercase();
    let words: Vec<_> = name.split([' ', '-', '_']).collect();
    let is_size = |word: &&str| word.strip_suffix(['m', 'b']).is_some_and(|number| number.parse::<f32>().is_ok());
    Some(words[..=words.iter().position(is_size)?].concat())
}

/// Publishers differ in whether a name begins with theirs, as in “Meta Llama 3 8B”.
fn is_known_to_differ(stated: &str, model: &str) -> bool {
    let keys = family_and_size(stated).zip(family_and_size(model));
    keys.is_some_and(|(stated, model)| !stated.ends_with(&model) && !model.ends_with(&stated))
}

pub fn check(file: &Gguf, model: &str) -> Result<(), LoadError> {
    let stated = ["name", "repo_url"].into_iter().find_map(|key| file.text(&format!("general.base_model.0.{key}")));
    match stated.filter(|stated| is_known_to_differ(stated, model)) {
        Some(stated) => Err(LoadError::Unsupported(format!("it was made for {stated:.100}, and this is {model:.100}"))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_family_or_size_is_known_to_differ() {
        for (stated, differs) in [
            ("HuggingFaceTB/SmolLM2-360M-Instruct", false),
            ("https://huggingface.co/unsloth/SmolLM2-360M-Instruct-bnb-4bit/", false),
            ("Smollm2 360M 8k Lc100K Mix1 Ep2", false),
            ("./checkpoints/base", false),
            ("", false),
            ("HuggingFaceTB/SmolLM-360M-Instruct", true),
            ("SmolLM2 135M", true),
            ("smollm2_1.7b", true),
        ] {
            assert_eq!(is_known_to_differ(stated, "SmolLM2 360M"), differs, "{stated}");
        }
        assert!(!is_known_to_differ("meta-llama/Meta-Llama-3-8B", "Llama 3 8B Instruct"));
    }
}
