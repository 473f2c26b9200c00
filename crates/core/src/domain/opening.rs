//! All of a pane's prompt that its persona decides, whatever is said.

use serde::{Deserialize, Serialize};
use twofold_interface::{Message, Role, Shaping};

use crate::base::loose::Loose;
use crate::base::{Id, Time};
use crate::domain::character::macros::{Macros, NEUTRAL_USER};
use crate::domain::character::{Character, Exchange, Kind};

/// A turn keeps it as it was, because characters can be edited or deleted later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    /// Absent for the base prompt.
    pub speaker: Option<Speaker>,
    pub system: String,
    pub examples: Vec<Exchange>,
    #[serde(default)]
    pub greeting: String,
    /// Each stands this many messages from the end of the chat.
    #[serde(default)]
    pub notes: Vec<(usize, Message)>,
    /// Labels, such as the user's name, under which the character must not go on.
    #[serde(default)]
    pub others: Vec<String>,
    /// The names of the other characters that share the conversation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub company: Vec<String>,
    /// The character's vector or adapter, where that stands in for its words.
    #[serde(default, skip_serializing_if = "Shaping::is_empty")]
    pub shaping: Shaping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    pub character: Id,
    pub name: String,
    pub avatar: String,
    #[serde(default)]
    pub is_individualized: bool,
}

/// The choices that turn a card into an opening.
#[derive(Clone, Copy)]
pub struct Casting<'a> {
    /// What `{{user}}` becomes.
    pub user: &'a str,
    /// An index into [`Character::greetings`].
    pub greeting: Option<usize>,
    pub seed: u64,
    /// Repeats who the character is after the newest message.
    pub has_reminder: bool,
}

impl Default for Casting<'_> {
    fn default() -> Self {
        Self { user: NEUTRAL_USER, greeting: None, seed: 0, has_reminder: false }
    }
}

/// When a conversation began, and when its latest message was sent. 0 stands for now.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    pub began: Time,
    pub sent: Time,
}

impl<'a> Casting<'a> {
    pub fn greeting_of(&self, character: &Character) -> String {
        Macros::new(character, self.user, 0).greeted(self.greeting, 0).1
    }

    /// The greeting, and the macros of all that follows it.
    pub(crate) fn macros(&self, character: &'a Character, times: Times) -> (Macros<'a>, String) {
        Macros::new(character, self.user, 0).at(times.sent, self.seed).greeted(self.greeting, times.began)
    }
}

impl Speaker {
    pub fn of(character: &Character) -> Self {
        let Character { id, name, avatar, kind, .. } = character;
        Self {
            character: id.clone(),
            name: name.clone(),
            avatar: avatar.clone(),
            is_individualized: *kind == Kind::Individualized,
        }
    }
}

impl Opening {
    /// For a user with no name, and without a greeting.
    pub fn of_character(character: &Character) -> Self {
        Self::cast(character, Casting::default())
    }

    pub fn cast(character: &Character, casting: Casting) -> Self {
        Self::cast_at(character, casting, Times::default())
    }

    pub(crate) fn cast_at(character: &Character, casting: Casting, times: Times) -> Self {
        let (macros, greeting) = casting.macros(character, times);
        let mut others = [casting.user, NEUTRAL_USER, "You", "Human", "{{user}}"].map(String::from).to_vec();
        others.retain(|other| other != character.called());
        others.dedup();
        let system = character.system_prompt_with(&macros);
        let (speaker, shaping) = (Some(Speaker::of(character)), character.shaping.clone());
        let bare = Self { speaker, system, others, shaping, ..Self::default() };
        if character.is_raw {
            return bare;
        }
        let example =
            |Exchange { user, reply }: &Exchange| Exchange { user: macros.expand(user), reply: macros.expand(reply) };
        let reminder = if casting.has_reminder { reminder(character, &macros) } else { String::new() };
        let closing = match character.card["post_history_instructions"].text().trim() {
            "" => reminder,
            own => macros.replacing(&reminder).expand(own),
        };
        let note = character.card.at("/extensions/depth_prompt");
        let role = serde_json::from_value(note["role"].clone()).unwrap_or(Role::System);
        let notes = [
            (note["depth"].count().unwrap_or(4), Message::new(role, macros.expand(note["prompt"].text()))),
            (0, Message::new(Role::System, closing)),
        ];
        Self {
            examples: character.examples.iter().map(example).collect(),
            greeting,
            notes: notes.into_iter().filter(|(_, note)| !note.content.is_empty()).collect(),
            ..bare
        }
    }

    /// For a conversation that `called` shares with `company`.
    pub(crate) fn among(mut self, called: &str, user: &str, company: Vec<String>) -> Self {
        if !company.is_empty() {
            let names = company.join(", ");
            self.system += &format!("\n{names} and {user} are here with you. Speak only for yourself, as {called}.");
            // A line may be labelled with a part of a name.
            let parts = company.iter().flat_map(|name| name.split_whitespace().chain([name.as_str()]));
            for part in parts.filter(|part| !called.split_whitespace().any(|own| own == *part)) {
                self.others.extend((!self.others.iter().any(|known| known == part)).then(|| part.into()));
            }
        }
        Self { company, ..self }
    }

    /// Where several speak, a reply is begun with its speaker's name. A small model otherwise goes on as whoever spoke last.
    pub fn lead(&self) -> String {
        self.speaker.iter().filter(|_| !self.company.is_empty()).map(|speaker| format!("*{}", speaker.name)).collect()
    }

    /// What a reply is not to copy of `line`, where several speak: all but the names, which it would learn to misspell.
    pub(crate) fn echoes(&self, line: &str) -> Vec<String> {
        let names =
            self.speaker.iter().map(|own| &own.name).chain(&self.others).flat_map(|name| name.split_whitespace());
        let nameless = names.filter(|name| name.len() > 2).fold(line.to_owned(), |line, name| line.replace(name, "\n"));
        nameless.lines().filter(|part| part.trim().contains(' ')).map(String::from).collect()
    }

    /// What it calls the user.
    pub(crate) fn user(&self) -> &str {
        self.others.first().map_or(NEUTRAL_USER, String::as_str)
    }

    pub fn of_base_prompt(base_prompt: &str) -> Self {
        Self { system: base_prompt.into(), ..Self::default() }
    }

    pub fn character(&self) -> Option<&Id> {
        self.speaker.as_ref().map(|speaker| &speaker.character)
    }

    pub(crate) fn is_individualized(&self) -> bool {
        self.speaker.as_ref().is_some_and(|speaker| speaker.is_individualized)
    }

    /// What it adds to a prompt that has no history.
    pub fn messages(&self) -> Vec<Message> {
        let examples =
            self.examples.iter().flat_map(|example| [(Role::User, &example.user), (Role::Assistant, &example.reply)]);
        let spoken = examples.chain([(Role::Assistant, &self.greeting)]).filter(|(_, text)| !text.is_empty());
        let messages =
            [(Role::System, &self.system)].into_iter().chain(spoken).map(|(role, text)| Message::new(role, text));
        messages.chain(self.notes.iter().map(|(_, note)| note.clone())).collect()
    }

    /// Where a reply starts to speak for someone else.
    pub fn stops(&self) -> Vec<String> {
        let spellings = |name: &String| {
            let at_line_start = ["{}:", "**{}:", "**{}**:", "*{}:", "[{}]:", "### {}:"]
                .map(|form| format!("\n{}", form.replace("{}", name)));
            // “You:” can stand inside a sentence of the character's own.
            let inline = (name != "You").then(|| format!(" {name}:"));
            at_line_start.into_iter().chain([format!("\n{}:", name.to_uppercase())]).chain(inline)
        };
        // An action that opens with another's name is that one's to write.
        let acting = self.others.iter().filter(|name| !self.company.is_empty() && name.len() > 3);
        let actions = acting.flat_map(|name| [format!(" *{name}"), format!("\n*{name}"), format!("\n{name} ")]);
        self.others.iter().flat_map(spellings).chain(actions).collect()
    }
}

fn reminder(character: &Character, macros: &Macros) -> String {
    /// It is read again for every message, so a long description is cut.
    const MOST_CHARACTERS: usize = 400;
    let description = crate::base::text::shorten(&macros.expand(&character.description), MOST_CHARACTERS);
    format!("Remember, you are {}. {description}", character.called())
}
