//! Builds a pane's prompt, and remembers where each part of it came from.

use twofold_interface::{Layout, Message, Role};

use crate::Id;
use crate::conversation::{Conversation, Opening, Outcome, Turn};
use crate::pane::Pane;
use crate::profile::Profile;
use crate::retrieval::Use;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    BasePrompt,
    Character,
    Profile,
    History,
    Message,
    /// What the model's chat template adds around the messages.
    Template,
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    role: Role,
    parts: Vec<(Source, String)>,
}

impl Entry {
    fn new(role: Role, source: Source, text: &str) -> Self {
        Self { role, parts: vec![(source, text.into())] }
    }

    /// Facts go in the first person, just before the question. A small model follows them there
    /// far more often than in the system prompt.
    fn from_user(facts: &[&str], source: Source, text: &str) -> Self {
        let facts = facts.iter().map(|fact| (Source::Profile, as_sentence(fact) + " "));
        Self { role: Role::User, parts: facts.chain([(source, text.into())]).collect() }
    }

    fn content(&self) -> String {
        self.parts.iter().map(|(_, text)| text.as_str()).collect()
    }
}

fn as_sentence(text: &str) -> String {
    if text.ends_with(char::is_alphanumeric) { format!("{text}.") } else { text.into() }
}

/// An earlier turn that a pane remembers.
#[derive(Clone, Debug)]
pub(crate) struct Remembered {
    /// Its place on the branch, from 0.
    pub depth: usize,
    entries: [Entry; 2],
}

/// What a pane has to go on, apart from the new message.
#[derive(Clone, Debug)]
pub(crate) struct Thread<'a> {
    pub opening: &'a Opening,
    /// Absent in `plain` and `role`, which therefore cannot be given a fact.
    profile: Option<&'a Profile>,
    pub history: Vec<Remembered>,
}

impl<'a> Thread<'a> {
    /// A pane remembers the turns that it answered as this very character, unless the answer used
    /// a fact that is gone.
    pub fn new(
        conversation: &Conversation,
        branch: &[&Turn],
        pane: Pane,
        opening: &'a Opening,
        profile: &'a Profile,
    ) -> Self {
        let profile = pane.has_profile().then_some(profile);
        let remember = |(depth, turn): (usize, &&Turn)| {
            let reply = turn.replies.get(&pane)?;
            let is_own = conversation.openings.get(&reply.opening)?.character() == opening.character();
            if !is_own || reply.text.trim().is_empty() || matches!(reply.outcome, Outcome::Failed(_)) {
                return None;
            }
            let facts: Option<Vec<_>> = reply.facts.iter().map(|used| fact_text(profile, used)).collect();
            let entries = [
                Entry::from_user(&facts?, Source::History, &turn.text),
                Entry::new(Role::Assistant, Source::History, &reply.text),
            ];
            Some(Remembered { depth, entries })
        };
        Self { opening, profile, history: branch.iter().enumerate().filter_map(remember).collect() }
    }

    /// The number of messages before the history.
    pub fn opening_length(&self) -> usize {
        1 + 2 * self.opening.examples.len()
    }

    /// All that precedes the new message.
    pub fn prefix(&self, window_start: usize) -> Prompt {
        let source = if self.opening.speaker.is_some() { Source::Character } else { Source::BasePrompt };
        let mut entries = vec![Entry::new(Role::System, source, &self.opening.system)];
        for example in &self.opening.examples {
            entries.extend([
                Entry::new(Role::User, source, &example.user),
                Entry::new(Role::Assistant, source, &example.reply),
            ]);
        }
        entries.extend(
            self.history.iter().filter(|turn| turn.depth >= window_start).flat_map(|turn| turn.entries.clone()),
        );
        Prompt(entries)
    }

    pub fn prompt(&self, window_start: usize, facts: &[Use], message: &str) -> Prompt {
        let facts: Vec<_> = facts.iter().filter_map(|used| fact_text(self.profile, used)).collect();
        let mut prompt = self.prefix(window_start);
        prompt.0.push(Entry::from_user(&facts, Source::Message, message));
        prompt
    }
}

fn fact_text<'a>(profile: Option<&'a Profile>, used: &Use) -> Option<&'a str> {
    Some(&profile?.fact(&used.fact)?.text)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt(Vec<Entry>);

/// A stretch of the text that the model reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub source: Source,
    pub text: String,
    pub tokens: usize,
}

impl Prompt {
    /// The prompt of an earlier reply, from what is stored now. Compare its [`Prompt::hash`] with the
    /// reply's to learn whether the profile has changed it since.
    pub fn rebuild(conversation: &Conversation, turn: &Turn, pane: Pane, profile: &Profile) -> Option<Self> {
        let reply = turn.replies.get(&pane)?;
        let opening = conversation.openings.get(&reply.opening)?;
        let thread = Thread::new(conversation, &conversation.branch(turn.parent.as_ref()), pane, opening, profile);
        Some(thread.prompt(reply.window_start, &reply.facts, &turn.text))
    }

    pub fn messages(&self) -> Vec<Message> {
        self.0.iter().map(|entry| Message::new(entry.role, entry.content())).collect()
    }

    pub fn hash(&self) -> Id {
        Id::of(&self.messages())
    }

    /// Divides all of the text that the engine laid out for [`Prompt::messages`] among its sources.
    pub fn stretches(&self, layout: &Layout) -> Vec<Stretch> {
        let mut ends = Vec::new();
        for (entry, range) in self.0.iter().zip(&layout.messages).filter(|(_, range)| !range.is_empty()) {
            let content = entry.content();
            let trimmed = content.len() - content.trim_start().len();
            ends.push((range.start, Source::Template));
            let mut length = 0;
            for (source, text) in &entry.parts {
                length += text.len();
                ends.push((range.end.min(range.start + length.saturating_sub(trimmed)), *source));
            }
        }
        ends.push((layout.text.len(), Source::Template));
        ends.sort_by_key(|&(end, _)| end);

        let mut start = 0;
        let stretch = |(end, source)| {
            let range = std::mem::replace(&mut start, end)..end;
            let tokens = layout.tokens_before(range.end) - layout.tokens_before(range.start);
            Some(Stretch { source, text: layout.text.get(range).filter(|text| !text.is_empty())?.into(), tokens })
        };
        ends.into_iter().filter_map(stretch).collect()
    }

    /// The nearest thing to [`Prompt::stretches`] without a model: no template, and no token counts.
    pub fn outline(&self) -> Vec<Stretch> {
        let mut parts = Vec::new();
        for entry in &self.0 {
            parts
                .push((Source::Template, format!("{}{:?}:\n", if parts.is_empty() { "" } else { "\n\n" }, entry.role)));
            parts.extend(entry.parts.iter().cloned());
        }
        parts.into_iter().map(|(source, text)| Stretch { source, text, tokens: 0 }).collect()
    }
}
