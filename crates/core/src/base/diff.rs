//! What one text has otherwise than another, word by word.

use similar::{ChangeTag, TextDiff};

/// A comparison takes time by the square of the pieces, so longer texts are compared by lines, or else not at all.
const MOST_PIECES: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Kept,
    Removed,
    Added,
}

/// All but the added stretches make up `old`, and all but the removed ones `new`.
pub fn diff(old: &str, new: &str) -> Vec<(Change, String)> {
    let pieces = |is_mark: fn(char) -> bool| old.matches(is_mark).count() + new.matches(is_mark).count();
    let compared = match () {
        () if old == new => return vec![(Change::Kept, old.into())],
        () if pieces(char::is_whitespace) <= MOST_PIECES => TextDiff::from_words(old, new),
        () if pieces(|mark| mark == '\n' || mark == '\r') <= MOST_PIECES => TextDiff::from_lines(old, new),
        () => return vec![(Change::Removed, old.into()), (Change::Added, new.into())],
    };
    let (mut stretches, mut removed, mut added, mut kept) = (Vec::new(), String::new(), String::new(), String::new());
    for change in compared.iter_all_changes() {
        if change.tag() == ChangeTag::Equal {
            kept += change.value();
            continue;
        }
        // A space that happens to be in both would cut a rewritten phrase into single words.
        if kept.trim().is_empty() && !(removed.is_empty() && added.is_empty()) {
            removed += &kept;
            added += &std::mem::take(&mut kept);
        } else if !kept.is_empty() {
            let taken = [&mut removed, &mut added, &mut kept].map(std::mem::take);
            stretches.extend([Change::Removed, Change::Added, Change::Kept].into_iter().zip(taken));
        }
        *if change.tag() == ChangeTag::Delete { &mut removed } else { &mut added } += change.value();
    }
    stretches.extend([(Change::Removed, removed), (Change::Added, added), (Change::Kept, kept)]);
    stretches.retain(|(_, text)| !text.is_empty());
    stretches
}
