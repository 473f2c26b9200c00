//! Builds a pane's prompt, and remembers where each part of it came from.

use twofold_interface::{Layout, Message, Role};

use crate::base::Id;
use crate::base::text::shorten;
use crate::chat::recalling;
use crate::domain::conversation::{Author, Conversation, Outcome, Reply, Turn};
use crate::domain::lore::{Fired, Place};
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::Style;
use crate::domain::uses::{Reason, Use};
use crate::language::words::{List, Words};
use crate::personalize::knowledge::Knowledge;

/// Follows a message that was given a fact. Without it, the model names the fact and stays vague.
const NUDGE: &str = "Answer the user with specific examples that suit them.";
/// Stands for the message where the user lets another character speak.
const SILENCE: &str = "*listens*";
const MOST_HEARD_CHARACTERS: usize = 160;
/// The fact itself is the answer to these, and examples would bury it.
const ASKS_FOR_THE_FACT: List = List(
    "what is my, what s my, who is my, who am i, where do i live, where do i work, how old, when is, what did i, did i, am i, do you remember, do you know, remind me",
);

/// What a stretch of a prompt was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ingredient {
    BasePrompt,
    Character,
    Lorebook,
    Profile,
    History,
    Message,
    /// What the model's chat template adds around the messages.
    Template,
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    role: Role,
    parts: Vec<(Ingredient, String)>,
}

impl Entry {
    fn new(role: Role, source: Ingredient, text: &str) -> Self {
        Self { role, parts: vec![(source, text.into())] }
    }

    fn content(&self) -> String {
        self.parts.iter().map(|(_, text)| text.as_str()).collect()
    }
}

/// What a profile and a lorebook add to one message.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Additions<'a> {
    pub uses: &'a [Use],
    pub style: Style,
    pub lore: &'a [Fired],
    /// The adapter was trained on prompts without the label and the nudge. `training/lessons.py` builds the same.
    pub is_adapted: bool,
    pub is_story: bool,
    pub recalled: &'a [Id],
}

impl<'a> Additions<'a> {
    pub fn of(reply: &'a Reply) -> Self {
        let Reply { uses, style, lore, is_adapted, is_story, recalled, .. } = reply;
        Self { uses, style: *style, lore, is_adapted: *is_adapted, is_story: *is_story, recalled }
    }
}

/// An earlier turn that a pane remembers.
#[derive(Clone, Debug)]
pub(crate) struct Remembered<'a> {
    pub turn: &'a Turn,
    pub reply: &'a Reply,
    /// Its place on the branch, from 0.
    pub depth: usize,
    /// Where another character of the cast replied: its name, and its greeting if this was its entrance.
    pub other: Option<(&'a str, &'a str)>,
    /// The first that the pane's own character answered.
    is_entrance: bool,
}

/// What a pane has to go on, apart from the new message.
pub(crate) struct Thread<'a> {
    pub opening: &'a Opening,
    /// Absent in `plain` and `role`, which therefore cannot be given a fact.
    knowledge: Option<&'a Knowledge<'a>>,
    pub history: Vec<Remembered<'a>>,
}

impl<'a> Thread<'a> {
    /// A pane remembers the turns up to `last` that it answered as this very character, or as any in a shared
    /// conversation, unless they hold or used something that the profile has given up.
    pub fn new(
        conversation: &'a Conversation,
        last: Option<&Id>,
        pane: Pane,
        opening: &'a Opening,
        knowledge: &'a Knowledge,
    ) -> Self {
        let mut have_entered = std::collections::HashSet::new();
        let remember = |(depth, turn): (usize, &'a Turn)| {
            let reply = turn.replies.get(&pane)?;
            let theirs = conversation.openings.get(&reply.opening)?;
            let (is_own, is_first) =
                (theirs.character() == opening.character(), have_entered.insert(theirs.character()));
            let speaker = theirs.speaker.as_ref().filter(|_| !is_own && !opening.company.is_empty());
            let other =
                speaker.map(|speaker| (speaker.name.as_str(), if is_first { theirs.greeting.as_str() } else { "" }));
            let has_words = !reply.text.trim().is_empty() || reply.author == Author::Imported;
            let is_answer = has_words && !turn.is_hidden && !matches!(reply.outcome, Outcome::Failed(_));
            let is_heard = (is_own || other.is_some()) && is_answer && !knowledge.rules_out(turn, pane);
            is_heard.then_some(Remembered { turn, reply, depth, other, is_entrance: is_own && is_first })
        };
        let history = conversation.branch(last).into_iter().enumerate().filter_map(remember).collect();
        Self { opening, knowledge: pane.has_profile().then_some(knowledge), history }
    }

    fn texts(&self, uses: &'a [Use], in_system: bool) -> impl Iterator<Item = String> {
        let uses = uses.iter().filter(move |used| (used.reason == Reason::WholeProfile) == in_system);
        uses.filter_map(|used| self.knowledge?.text(&used.id))
    }

    /// Facts go in the first person, just before the message. A small model follows them there far
    /// more often than in the system prompt, and the labels keep it from echoing them as its own.
    fn user_entry(&self, added: Additions<'a>, source: Ingredient, text: &str) -> Entry {
        let facts: Vec<_> = self.texts(added.uses, false).collect();
        let words = Words::new(text);
        let asks = text.contains('?') || !words.start_with(List("i, we, my, our"));
        let is_question = asks && !facts.is_empty() && !added.is_adapted && !added.is_story;
        let wants_examples = is_question && added.style.length.is_none() && !words.start_with(ASKS_FOR_THE_FACT);
        let before = (!facts.is_empty()).then(|| {
            format!("The user says: \"{}\"\n{}", facts.join(" "), if is_question { "Question: " } else { "" })
        });
        let requests: Vec<_> = wants_examples.then_some(NUDGE).into_iter().chain(added.style.requests()).collect();
        let after = (!requests.is_empty()).then(|| format!("\n{}", requests.join(" ")));
        let from_profile = |text: Option<String>| text.map(|text| (Ingredient::Profile, text));
        Entry {
            role: Role::User,
            parts: [from_profile(before), Some((source, text.into())), from_profile(after)]
                .into_iter()
                .flatten()
                .collect(),
        }
    }

    /// The turns that were recalled, unless the profile has given them up since.
    fn reminder(&self, added: Additions<'a>) -> Option<Entry> {
        let name = self.opening.speaker.as_ref().map_or("You", |speaker| &speaker.name);
        let turns = self.history.iter().filter(|own| added.recalled.contains(&own.turn.id));
        let sides = turns.flat_map(|own| {
            [(self.opening.user(), &own.turn.text), (own.other.map_or(name, |(other, _)| other), &own.reply.text)]
        });
        let line = |(name, text): (&str, &String)| {
            (!text.is_empty()).then(|| format!("\n{name}: {}", shorten(text, recalling::MOST_CHARACTERS)))
        };
        let lines: String = sides.filter_map(line).collect();
        (!lines.is_empty())
            .then(|| Entry::new(Role::System, Ingredient::History, &format!("Earlier in this conversation:{lines}")))
    }

    fn system_entry(&self, source: Ingredient, added: Additions<'a>) -> Entry {
        let lore = |place| added.lore.iter().filter(move |fired| fired.place == place && !fired.text.is_empty());
        let mut parts: Vec<_> =
            lore(Place::BeforeCharacter).map(|fired| (Ingredient::Lorebook, format!("{}\n", fired.text))).collect();
        parts.push((source, self.opening.system.clone()));
        parts.extend(lore(Place::AfterCharacter).map(|fired| (Ingredient::Lorebook, format!("\n{}", fired.text))));
        let whole_profile: Vec<_> = self.texts(added.uses, true).collect();
        parts.extend(
            (!whole_profile.is_empty())
                .then(|| (Ingredient::Profile, format!("\nThe user says: {}", whole_profile.join(" ")))),
        );
        Entry { role: Role::System, parts }
    }

    pub fn prompt(&self, window_start: usize, added: Additions<'a>, message: &str) -> Prompt {
        let source = if self.opening.speaker.is_some() { Ingredient::Character } else { Ingredient::BasePrompt };
        let spoken = |role, source, text: &str| (!text.is_empty()).then(|| Entry::new(role, source, text));
        let mut entries = vec![self.system_entry(source, added)];
        for example in &self.opening.examples {
            entries.extend(spoken(Role::User, source, &example.user));
            entries.extend(spoken(Role::Assistant, source, &example.reply));
        }
        let (chat_start, mut turn_starts) = (entries.len(), Vec::new());
        // A character that joins others greets where it comes in.
        let (greeting, is_shared) =
            (spoken(Role::Assistant, source, &self.opening.greeting), !self.opening.company.is_empty());
        // Under a label such as “Name:”, or at full length, the model takes the line for its own.
        let heard = |name: &str, text: &str| {
            (!text.is_empty()).then(|| {
                Entry::new(
                    Role::User,
                    Ingredient::History,
                    &format!("*{name} speaks.* {}", shorten(text, MOST_HEARD_CHARACTERS)),
                )
            })
        };
        entries.extend(greeting.clone().filter(|_| window_start == 0 && !is_shared));
        for Remembered { turn, reply, other, is_entrance, .. } in
            self.history.iter().filter(|turn| turn.depth >= window_start)
        {
            turn_starts.push(entries.len());
            entries.extend(other.map_or(greeting.clone().filter(|_| is_shared && *is_entrance), |(name, greeting)| {
                heard(name, greeting)
            }));
            entries.extend(
                (!turn.text.is_empty()).then(|| self.user_entry(Additions::of(reply), Ingredient::History, &turn.text)),
            );
            entries.extend(other.map_or(spoken(Role::Assistant, Ingredient::History, &reply.text), |(name, _)| {
                heard(name, &reply.text)
            }));
        }
        entries.extend(greeting.filter(|_| is_shared && self.history.iter().all(|own| own.other.is_some())));
        entries.extend(self.reminder(added));
        turn_starts.push(entries.len());
        entries.push(self.user_entry(
            added,
            Ingredient::Message,
            if message.is_empty() && is_shared { SILENCE } else { message },
        ));

        let lore = added.lore.iter().filter_map(|fired| match fired.place {
            Place::Depth(depth, role) => Some((depth, spoken(role, Ingredient::Lorebook, &fired.text)?)),
            _ => None,
        });
        let notes =
            self.opening.notes.iter().map(|(depth, note)| (*depth, Entry::new(note.role, source, &note.content)));
        let mut notes: Vec<_> = lore
            .chain(notes)
            .map(|(depth, note)| (entries.len().saturating_sub(depth).max(chat_start), note))
            .collect();
        notes.sort_by_key(|(place, _)| *place);
        for (place, note) in notes.into_iter().rev() {
            entries.insert(place, note);
            turn_starts.iter_mut().filter(|start| **start >= place).for_each(|start| *start += 1);
        }
        Prompt { entries, turn_starts }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    entries: Vec<Entry>,
    /// The message at which each remembered turn starts, and then the new message.
    pub(crate) turn_starts: Vec<usize>,
}

/// A stretch of the text that the model reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub source: Ingredient,
    pub text: String,
    pub tokens: usize,
}

impl Prompt {
    /// The prompt of an earlier reply, from what is stored now. Compare its [`Prompt::hash`] with the
    /// reply's to learn whether the profile has changed it since.
    pub fn rebuild(conversation: &Conversation, turn: &Turn, pane: Pane, knowledge: &Knowledge) -> Option<Self> {
        let reply = turn.replies.get(&pane)?;
        let opening = conversation.openings.get(&reply.opening)?;
        let thread = Thread::new(conversation, turn.parent.as_ref(), pane, opening, knowledge);
        Some(thread.prompt(reply.window_start, Additions::of(reply), &turn.text))
    }

    pub fn messages(&self) -> Vec<Message> {
        self.entries.iter().map(|entry| Message::new(entry.role, entry.content())).collect()
    }

    /// The messages before the new one.
    pub(crate) fn prefix(&self) -> Vec<Message> {
        self.messages().into_iter().take(self.turn_starts.last().copied().unwrap_or(0)).collect()
    }

    /// The same conversation with `base_prompt` in the character's place. An empty character has none to give up.
    pub fn without_character(&self, base_prompt: &str) -> Vec<Message> {
        let is_own = |source| matches!(source, Ingredient::Character | Ingredient::Lorebook);
        let mut parts = self.entries.iter().flat_map(|entry| &entry.parts);
        if parts.all(|(source, text)| !is_own(*source) || text.trim().is_empty()) {
            return self.messages();
        }
        let mut prompt = self.clone();
        prompt.entries[0].parts.insert(0, (Ingredient::BasePrompt, base_prompt.into()));
        prompt.messages_without(is_own)
    }

    pub fn without_profile(&self) -> Vec<Message> {
        self.clone().messages_without(|source| source == Ingredient::Profile)
    }

    fn messages_without(mut self, is_left_out: impl Fn(Ingredient) -> bool) -> Vec<Message> {
        self.entries.iter_mut().for_each(|entry| entry.parts.retain(|(source, _)| !is_left_out(*source)));
        self.entries.retain(|entry| !entry.parts.is_empty());
        self.messages()
    }

    pub fn hash(&self) -> Id {
        Id::of(&self.messages())
    }

    /// Divides all of the text that the engine laid out for [`Prompt::messages`] among its sources.
    pub fn stretches(&self, layout: &Layout) -> Vec<Stretch> {
        let mut ends = Vec::new();
        for (entry, range) in self.entries.iter().zip(&layout.messages).filter(|(_, range)| !range.is_empty()) {
            let content = entry.content();
            let trimmed = content.len() - content.trim_start().len();
            ends.push((range.start, Ingredient::Template));
            let mut length = 0;
            for (source, text) in &entry.parts {
                length += text.len();
                ends.push((range.end.min(range.start + length.saturating_sub(trimmed)), *source));
            }
        }
        ends.push((layout.text.len(), Ingredient::Template));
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
        for entry in &self.entries {
            parts.push((
                Ingredient::Template,
                format!("{}{:?}:\n", if parts.is_empty() { "" } else { "\n\n" }, entry.role),
            ));
            parts.extend(entry.parts.iter().cloned());
        }
        parts.into_iter().map(|(source, text)| Stretch { source, text, tokens: 0 }).collect()
    }
}
