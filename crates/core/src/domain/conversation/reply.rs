//! One pane's answer to a message, and all that is needed to rebuild its prompt.

use serde::{Deserialize, Serialize};
use twofold_catalogue::add_ons::PROFILE;
use twofold_interface::{Ending, Engine, Event, Shaped, Shaping, Usage};

use crate::base::Id;
use crate::domain::guarding::Guarding;
use crate::domain::lore::Fired;
use crate::domain::pane::Pane;
use crate::domain::profile::Style;
use crate::domain::settings::Settings;
use crate::domain::uses::Use;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub opening: Id,
    /// Facts and memories, in the order of the prompt.
    pub uses: Vec<Use>,
    pub style: Style,
    /// How many turns at the start of the branch were out of the context window.
    pub window_start: usize,
    /// How many of the pane's own turns that left out.
    pub dropped: usize,
    /// The hash of the prompt, to tell whether it can still be rebuilt exactly.
    pub prompt: Id,
    pub model: String,
    pub settings: Settings,
    pub text: String,
    pub outcome: Outcome,
    pub usage: Usage,
    pub timing: Timing,
    #[serde(default)]
    pub lore: Vec<Fired>,
    #[serde(default)]
    pub author: Author,
    /// It was written under the profile adapter.
    #[serde(default)]
    pub is_adapted: bool,
    #[serde(default)]
    pub guarding: Guarding,
    /// The model went on from words that were not all its own choice.
    #[serde(default)]
    pub is_joint: bool,
    /// It was begun with its speaker's name, which the model did not choose.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_led: bool,
    /// Its message was a line of a story, and so was not put to the model as a question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_story: bool,
    /// The turns from before the context window that it was reminded of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recalled: Vec<Id>,
    /// The character's vector or adapter that it was written under, and the sliders' vectors.
    #[serde(default, skip_serializing_if = "Shaping::is_empty")]
    pub shaping: Shaping,
}

/// What happens to a reply while it is written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Progress {
    Event(Event),
    /// The guard has taken back so many bytes from the end.
    TakenBack(usize),
    /// All that the guard has done so far.
    Guarded(Guarding),
}

/// Whose words a reply is. Only the model's are ever shown as the model's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    #[default]
    Model,
    Edited,
    Imported,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Still being written, or the page was closed meanwhile.
    #[default]
    Unfinished,
    Complete,
    /// Cut off at the length setting.
    Length,
    /// Cut where it began to speak for the user.
    Cut,
    Stopped,
    /// Erased along with a fact that it used.
    Erased,
    Failed(String),
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// From sending to the first token.
    pub waiting: u64,
    /// From the first token to the last.
    pub writing: u64,
}

impl Reply {
    pub fn new(opening: Id) -> Self {
        Self { opening, ..Self::default() }
    }

    /// Whose words it is, unless they are the model's alone.
    pub fn credit(&self) -> Option<&'static str> {
        Some(match (self.author, self.is_joint) {
            (Author::Model, false) => return self.is_led.then_some("The model was given the name to begin with."),
            (Author::Model, true) => "You chose a word in the lens, and the model went on from there.",
            (Author::Edited, false) => "Rewritten by you.",
            (Author::Edited, true) => "Rewritten by you. The model went on from there.",
            (Author::Imported, false) => "From a chat log.",
            (Author::Imported, true) => "From a chat log. The model went on from there.",
        })
    }

    /// Why it is not whole, once nobody is writing it.
    pub fn shortfall(&self) -> Option<&str> {
        let is_empty = self.text.trim().is_empty() && self.author == Author::Model;
        Some(match &self.outcome {
            Outcome::Unfinished if is_empty => "This reply was interrupted. Later prompts leave the message out.",
            Outcome::Unfinished => "This reply was interrupted.",
            Outcome::Complete if is_empty => "The model wrote nothing. Later prompts leave the message out.",
            Outcome::Complete => return None,
            Outcome::Length => "Cut off at the length set in the settings.",
            Outcome::Cut => "Cut where it began to speak for you.",
            Outcome::Erased => "This reply was erased.",
            Outcome::Stopped if is_empty => "Stopped. Later prompts leave the message out, since it got no reply.",
            Outcome::Stopped => "Stopped.",
            Outcome::Failed(cause) => cause,
        })
    }

    /// Tokens a second while writing, once there are enough to tell.
    pub fn speed(&self) -> Option<f64> {
        (self.usage.written > 1 && self.timing.writing > 0)
            .then(|| (self.usage.written - 1) as f64 * 1000.0 / self.timing.writing as f64)
    }

    /// Its model, settings and counts, in a few sentences. A recording has no times.
    pub fn details(&self) -> String {
        let Self { usage: Usage { prompt, cached, written }, timing, settings, model, .. } = self;
        let speed = self.speed().map(|speed| format!(" at {speed:.1} tokens/s")).unwrap_or_default();
        let counts = match timing.waiting as f64 / 1000.0 {
            0.0 => format!("{prompt} tokens in the prompt, and {written} in the reply."),
            wait => format!(
                "{prompt} tokens in the prompt, of which {cached} were cached. First word after {wait:.2} s, then {written} tokens{speed}."
            ),
        };
        format!("{counts} {model}, seed {}, temperature {}.", settings.seed, settings.temperature)
    }

    /// Where they stood, in words, if they steered this reply.
    pub fn sliders(&self, pane: Pane) -> Option<String> {
        (!self.settings.sliders.shaping(pane).is_empty()).then(|| self.settings.sliders.in_words())
    }

    /// What a way of making the character costs: the prompt's length, and the time to the first word.
    pub fn cost(&self) -> String {
        let Self { usage: Usage { prompt, cached, .. }, timing, .. } = self;
        let read = if *cached > 0 { format!(" ({cached} cached)") } else { String::new() };
        match timing.waiting as f64 / 1000.0 {
            0.0 => format!("Prompt of {prompt} tokens"),
            wait => format!("Prompt of {prompt} tokens{read} · first word after {wait:.2} s"),
        }
    }

    /// `engine` as it wrote this reply, as far as it can.
    pub fn writer<'a, E: Engine>(&self, engine: &'a E) -> Shaped<'a, E> {
        let adapter = (self.is_adapted && engine.has_add_on(PROFILE)).then(|| PROFILE.into());
        Shaped { engine, shaping: self.shaping.clone().and(Shaping { adapter, ..Shaping::default() }) }
    }

    /// Takes in what came `elapsed` milliseconds after sending.
    pub fn advance(&mut self, progress: &Progress, elapsed: u64) {
        match progress {
            Progress::Event(event) => self.receive(event, elapsed),
            Progress::TakenBack(bytes) => self.text.truncate(self.text.len().saturating_sub(*bytes)),
            Progress::Guarded(guarding) => self.guarding.clone_from(guarding),
        }
    }

    /// Takes in an event that came `elapsed` milliseconds after sending.
    pub fn receive(&mut self, event: &Event, elapsed: u64) {
        match event {
            Event::Text(text) => {
                if self.usage.written == 0 {
                    self.timing.waiting = elapsed;
                }
                self.timing.writing = elapsed.saturating_sub(self.timing.waiting);
                self.usage.written += 1;
                self.text.push_str(text);
            }
            Event::Generated { ending, usage } => {
                self.usage = *usage;
                self.outcome = match ending {
                    Ending::Complete => Outcome::Complete,
                    Ending::Length => Outcome::Length,
                    Ending::Cut => Outcome::Cut,
                };
            }
            Event::Cancelled if self.outcome == Outcome::Unfinished => self.outcome = Outcome::Stopped,
            Event::Failed(error) => self.outcome = Outcome::Failed(error.to_string()),
            _ => {}
        }
    }
}
