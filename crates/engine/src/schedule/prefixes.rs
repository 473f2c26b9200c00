//! The prefix cache: finished sequences, kept so that a later prompt need not read their tokens again.

use super::Sequence;

/// Bounds the search, however little memory the entries take.
const MOST_ENTRIES: usize = 64;

pub struct Entry<C> {
    pub sequence: Sequence,
    pub cache: C,
    /// The conversation whose latest state this is. Such an entry goes only when memory runs out.
    slot: Option<String>,
}

/// Least recently used first.
pub struct Prefixes<C>(Vec<Entry<C>>);

impl<C> Prefixes<C> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry<C>> {
        self.0.iter()
    }

    /// Lets a slot's entry be evicted, because the slot has moved on.
    pub fn release(&mut self, slot: &str) {
        if let Some(index) = self.0.iter().position(|entry| entry.slot.as_deref() == Some(slot)) {
            let entry = self.0.remove(index);
            self.0.push(Entry { slot: None, ..entry });
        }
    }

    /// `replaces` says of an older entry that the new one can do all that it could.
    pub fn keep(
        &mut self,
        sequence: Sequence,
        cache: C,
        slot: Option<String>,
        replaces: impl Fn(&Entry<C>, &C) -> bool,
    ) {
        if let Some(slot) = &slot {
            self.release(slot);
        }
        let continues = |old: &Sequence| sequence.shared_length(old) == old.tokens.len();
        self.0.retain(|old| old.slot.is_some() || !(continues(&old.sequence) && replaces(old, &cache)));
        self.0.push(Entry { sequence, cache, slot });
        if self.0.len() > MOST_ENTRIES {
            self.evict();
        }
    }

    pub fn evictable_tokens(&self) -> usize {
        self.0.iter().filter(|entry| entry.slot.is_none()).map(|entry| entry.sequence.tokens.len()).sum()
    }

    /// Returns whether there was anything to evict.
    pub fn evict(&mut self) -> bool {
        self.0.iter().position(|entry| entry.slot.is_none()).map(|index| self.0.remove(index)).is_some()
    }

    /// As [`Prefixes::evict`], but a conversation's own goes too if there is no other.
    pub fn evict_any(&mut self) -> bool {
        self.evict() || self.0.drain(..self.0.len().min(1)).count() > 0
    }
}
