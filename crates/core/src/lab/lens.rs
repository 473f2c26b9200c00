//! How much each persona raised the probability of each word of a reply.

use std::ops::Range;

use futures::future::try_join_all;
use serde_json::json;
use twofold_catalogue::add_ons::PROFILE;
use twofold_interface::{Alternative, Engine, EngineError, Message, Priority, Scored, Shaped, Shaping};

use crate::chat::prompt::Prompt;
use crate::domain::pane::Pane;
use crate::report::{Table, rounded};

const ALTERNATIVES: usize = 5;

/// A reply's prompt as it was, and without each persona that it had.
#[derive(Clone, Debug, PartialEq)]
pub struct Lens {
    reply: String,
    /// The whole prompt comes first.
    prompts: Vec<(Without, Vec<Message>)>,
    is_adapted: bool,
    shaping: Shaping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Without {
    Nothing,
    Character,
    Profile,
}

impl Without {
    /// The prompts that a reply in `pane` is scored under, the whole one first.
    pub(crate) fn of(pane: Pane) -> impl Iterator<Item = Self> {
        let personas = [pane.has_character().then_some(Self::Character), pane.has_profile().then_some(Self::Profile)];
        [Self::Nothing].into_iter().chain(personas.into_iter().flatten())
    }

    pub fn title(self) -> &'static str {
        ["As it was", "Without the character", "Without the profile"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// In the reply, with the white space before it, as its tokens have it.
    pub range: Range<usize>,
    /// The natural logarithms of how many times likelier each persona made it.
    pub character: f64,
    pub profile: f64,
}

impl Lens {
    pub fn new(prompt: &Prompt, pane: Pane, base_prompt: &str, reply: &str) -> Self {
        let messages = |without| match without {
            Without::Nothing => (without, prompt.messages()),
            Without::Character => (without, prompt.without_character(base_prompt)),
            Without::Profile => (without, prompt.without_profile()),
        };
        let prompts = Without::of(pane).map(messages).collect();
        Self { reply: reply.into(), prompts, is_adapted: false, shaping: Shaping::default() }
    }

    /// For a reply that the adapter wrote. That counts as part of the profile.
    pub fn adapted(self, is_adapted: bool) -> Self {
        Self { is_adapted, ..self }
    }

    /// For a reply that was written under a vector, an adapter or the sliders. Those count as part of the character.
    pub fn shaped(self, shaping: Shaping) -> Self {
        Self { shaping, ..self }
    }

    pub fn shaping(&self) -> &Shaping {
        &self.shaping
    }

    fn shaping_without(&self, without: Without, can_adapt: bool) -> Shaping {
        let own = if without == Without::Character { Shaping::default() } else { self.shaping.clone() };
        let adapter = (self.is_adapted && can_adapt && without != Without::Profile).then(|| PROFILE.into());
        own.and(Shaping { adapter, ..Shaping::default() })
    }

    fn reader<'a, E: Engine>(&self, engine: &'a E, without: Without) -> Shaped<'a, E> {
        Shaped { engine, shaping: self.shaping_without(without, engine.has_add_on(PROFILE)) }
    }

    pub async fn words(&self, engine: &impl Engine) -> Result<Vec<Word>, EngineError> {
        let score = async |(without, prompt): &(Without, Vec<Message>)| {
            self.reader(engine, *without).score(prompt.clone(), self.reply.clone(), Priority::Interactive).await
        };
        let scored = try_join_all(self.prompts.iter().map(score)).await?;
        let (Scored { starts, logprobs, .. }, mut words) = (&scored[0], Vec::<Word>::new());
        for (token, &start) in starts.iter().enumerate() {
            let (before, after) = self.reply.split_at(self.reply.floor_char_boundary(start));
            let is_spaceless_script = after.starts_with(|first: char| first >= '\u{2e80}');
            let is_new = after.starts_with(char::is_whitespace) || before.ends_with('\n') || is_spaceless_script;
            if words.last().is_none_or(|last| is_new && last.range.start < before.len()) {
                words.last_mut().into_iter().for_each(|last| last.range.end = before.len());
                words.push(Word {
                    range: if words.is_empty() { 0 } else { before.len() }..self.reply.len(),
                    character: 0.0,
                    profile: 0.0,
                });
            }
            for ((without, _), other) in self.prompts.iter().zip(&scored).skip(1) {
                let Some(Word { character, profile, .. }) = words.last_mut() else { continue };
                *if *without == Without::Character { character } else { profile } +=
                    f64::from(logprobs[token] - other.logprobs[token]);
            }
        }
        Ok(words)
    }

    pub fn text(&self, word: &Word) -> &str {
        &self.reply[word.range.clone()]
    }

    pub fn before(&self, word: &Word) -> &str {
        &self.reply[..word.range.start]
    }

    /// The likeliest tokens in a word's place, under each prompt.
    pub async fn alternatives(
        &self,
        engine: &impl Engine,
        word: &Word,
    ) -> Result<Vec<(Without, Vec<Alternative>)>, EngineError> {
        let ask = async |(without, prompt): &(Without, Vec<Message>)| {
            self.reader(engine, *without).alternatives(prompt.clone(), self.before(word).into(), ALTERNATIVES).await
        };
        Ok(self
            .prompts
            .iter()
            .map(|(without, _)| *without)
            .zip(try_join_all(self.prompts.iter().map(ask)).await?)
            .collect())
    }

    pub fn table(&self, words: &[Word]) -> Table {
        let row = |word: &Word| {
            vec![self.text(word).trim().into(), rounded(word.character).into(), rounded(word.profile).into()]
        };
        Table {
            rows: words.iter().map(row).collect(),
            ..Table::new("Words", &["Word", "Character's lift", "Profile's lift"])
        }
    }

    /// A file for `twofold score`, from which the same figures follow.
    pub fn score_file(&self) -> String {
        let line = |(without, messages): &(Without, Vec<Message>)| {
            let mut line = json!(self.shaping_without(*without, true));
            (line["messages"], line["continuation"]) = (json!(messages), json!(self.reply));
            format!("{line}\n")
        };
        self.prompts.iter().map(line).collect()
    }
}
