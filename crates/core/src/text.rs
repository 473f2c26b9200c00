//! Small things that several parts do with text.

/// On one line, and with an ellipsis where it was cut.
pub fn shorten(text: &str, most_characters: usize) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let short: String = characters.by_ref().take(most_characters).collect();
    if characters.next().is_some() { format!("{}…", short.trim_end()) } else { short }
}

pub(crate) fn has_every_word(text: &str, query: &str) -> bool {
    let text = text.to_lowercase();
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// In lower case, with apostrophes kept inside them.
pub(crate) fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('’', "'");
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '\'');
    words.map(|word| word.trim_matches('\'')).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Whether [`words`] hold `phrase` as whole words in a row.
pub(crate) fn has_phrase(words: &[String], phrase: &str) -> bool {
    format!(" {} ", words.join(" ")).contains(&format!(" {phrase} "))
}

/// Safe as the text of an HTML or SVG element, and as a quoted attribute.
pub(crate) fn escape(text: &str) -> String {
    let text = text.replace(|character: char| character.is_control() && character != '\n', " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A name that every file system takes.
pub fn file_stem(name: &str) -> String {
    let stem: String = words(name).join("-").replace('\'', "").chars().take(60).collect();
    if stem.is_empty() { "twofold".into() } else { stem }
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
