//! What a pane's character or base prompt brings to a turn, within the room that there is.

use std::borrow::Cow;

use twofold_interface::{Engine, EngineError, Message, Role};

use crate::base::Time;
use crate::base::loose::Loose;
use crate::chat::prompt::Thread;
use crate::chat::turn::{MOST_MESSAGE_BYTES, Scene};
use crate::domain::character::Character;
use crate::domain::character::macros::{Macros, NEUTRAL_USER};
use crate::domain::lore::{self, Fired};
use crate::domain::opening::{Casting, Opening, Times};
use crate::domain::pane::Pane;
use crate::domain::profile::Profile;
use crate::domain::settings::Settings;

/// A small model needs this many to find a voice. Further ones give way to the conversation.
const KEPT_EXAMPLES: usize = 2;

/// About what a chat template adds to an exchange.
const TEMPLATE_TOKENS: usize = 10;
/// On average, over any real text.
const MOST_TOKEN_BYTES: usize = 16;

impl Scene {
    fn casting(&self, pane: Pane) -> Casting<'_> {
        let Settings { seed, has_reminder, .. } = self.settings;
        Casting {
            user: user_name(&self.profile, pane),
            greeting: self.conversation.chosen_greeting(),
            seed,
            has_reminder,
        }
    }

    /// The character, as it is told of the user's role.
    fn speaker(&self) -> Cow<'_, Character> {
        self.profile
            .playing()
            .map_or(Cow::Borrowed(&self.character), |role| Cow::Owned(self.character.clone().facing(role)))
    }

    /// Whether `message` is a line of a story for the character to go on from, and no request for advice.
    pub(super) fn tells_story(&self, pane: Pane, message: &str) -> bool {
        let is_staged = self.profile.playing().is_some()
            || !self.conversation.story.is_empty()
            || !self.character.greetings().is_empty()
            || !self.character.card["scenario"].is_blank();
        pane == Pane::Both && (is_staged || message.contains(['*', '"', '“']) || !message.contains('?'))
    }

    fn times(&self, now: Time) -> Times {
        Times { began: self.conversation.turns.first().map_or(now, |turn| turn.sent), sent: now }
    }

    /// With as many examples as fit in half of the room.
    pub(crate) async fn opening(&self, engine: &impl Engine, pane: Pane, now: Time) -> Result<Opening, EngineError> {
        if !pane.has_character() {
            return Ok(Opening::of_base_prompt(&self.base_prompt));
        }
        let (character, casting, story) = (self.speaker(), self.casting(pane), &self.conversation.story);
        let mut opening = Opening::cast_at(&character, casting, self.times(now));
        let note = Macros::new(&character, casting.user, casting.seed).expand(&story.note);
        // It stands just before the newest message, since a small model soon forgets what is further back.
        opening.notes.extend((!note.is_empty()).then(|| (1, Message::new(Role::System, note))));
        opening = opening.among(character.called(), casting.user, story.company(&character.id));
        if opening.examples.len() > KEPT_EXAMPLES {
            let examples = opening.examples.iter().map(|example| format!("{} {}", example.user, example.reply));
            let mut spent = 0;
            let sizes = count_tokens(engine, [opening.system.clone()].into_iter().chain(examples)).await?;
            let fitting = sizes.iter().position(|size| {
                spent += size + TEMPLATE_TOKENS;
                2 * spent > self.settings.room()
            });
            opening.examples.truncate(fitting.unwrap_or(sizes.len()).saturating_sub(1).max(KEPT_EXAMPLES));
        }
        Ok(opening)
    }

    /// The entries of the character's lorebook that `message` calls up.
    pub(crate) async fn lore(
        &self,
        engine: &impl Engine,
        thread: &Thread<'_>,
        pane: Pane,
        message: &str,
        now: Time,
    ) -> Result<Vec<Fired>, EngineError> {
        if !pane.has_character()
            || self.character.is_raw
            || self.character.card.at("/character_book/entries").items().is_empty()
        {
            return Ok(Vec::new());
        }
        let character = self.speaker();
        let book = &character.card["character_book"];
        let (casting, greeting) = (self.casting(pane), thread.opening.greeting.as_str());
        let (user, name) = (casting.user, self.character.name.as_str());
        let history = thread.history.iter().flat_map(|kept| {
            [(user, kept.turn.text.as_str()), (kept.other.map_or(name, |(other, _)| other), &kept.reply.text)]
        });
        let messages = [(name, greeting)].into_iter().chain(history).chain([(user, message)]);
        let chat = lore::Chat {
            messages: messages.filter(|(_, text)| !text.is_empty()).collect(),
            earlier: thread
                .history
                .iter()
                .map(|kept| if kept.other.is_none() { kept.reply.lore.as_slice() } else { &[] })
                .collect(),
            greeting: casting.greeting.filter(|_| !greeting.is_empty()),
            seed: casting.seed,
        };
        // An entry can read the variables that the greeting and the definition set.
        let (macros, _) = casting.macros(&character, self.times(now));
        character.system_prompt_with(&macros);
        let mut candidates = lore::activate(book, &chat, &macros);
        // A quarter of the context is what SillyTavern ships with.
        let budget = book["token_budget"].count().filter(|&budget| budget > 0).unwrap_or(self.settings.context / 4);
        let budget = budget.min(self.settings.room() / 2);
        // Only so much text is counted, so what cannot fit anyway must not use that up.
        for Fired { text, .. } in candidates.iter_mut().map(|candidate| &mut candidate.fired) {
            if text.len() > MOST_TOKEN_BYTES * budget || text.split_whitespace().count() > budget {
                text.clear();
            }
        }
        let tokens = count_tokens(engine, candidates.iter().map(|candidate| candidate.fired.text.clone())).await?;
        Ok(lore::spend(candidates, &tokens, budget))
    }
}

/// What `{{user}}` becomes: the role's name, or else, only in a pane that has the profile, that one's.
pub fn user_name(profile: &Profile, pane: Pane) -> &str {
    let (played, own) = (profile.playing().map(|role| role.name.trim()), pane.has_profile().then(|| profile.called()));
    played.into_iter().chain(own).find(|name| !name.is_empty()).unwrap_or(NEUTRAL_USER)
}

/// The size of each text, for as many of them as could ever fit a context.
pub async fn count_tokens(
    engine: &impl Engine,
    texts: impl Iterator<Item = String>,
) -> Result<Vec<usize>, EngineError> {
    let (mut joined, mut ends) = (String::new(), Vec::new());
    for text in texts {
        if joined.len() + text.len() > MOST_MESSAGE_BYTES {
            break;
        }
        joined.extend([text.trim(), "\n"]);
        ends.push(joined.len() - 1);
    }
    if ends.is_empty() {
        return Ok(Vec::new());
    }
    let layout = engine.lay_out(vec![Message::new(Role::User, joined)]).await?;
    let start = layout.messages[0].start;
    let mut before = layout.tokens_before(start);
    let size = |end: usize| {
        let previous = std::mem::replace(&mut before, layout.tokens_before(start + end));
        before - previous
    };
    Ok(ends.into_iter().map(size).collect())
}
