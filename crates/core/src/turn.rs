//! Sends one message to several panes.

use std::collections::{BTreeMap, BTreeSet};

use futures::{Stream, StreamExt};
use twofold_interface::{Ending, Engine, EngineError, Event, Events, Priority, Request, Usage};

use crate::Id;
use crate::character::Character;
use crate::conversation::{Conversation, Opening, Outcome, Reply, Time, Timing, Turn};
use crate::pane::Pane;
use crate::profile::Profile;
use crate::prompt::{Prompt, Thread};
use crate::retrieval::{Embeddings, Use, retrieve};
use crate::settings::Settings;
use crate::window::{Fitted, fit};

/// A longer message is refused without being tokenized. No context holds it.
const MOST_MESSAGE_BYTES: usize = 100_000;
/// Stands in for a message that is not known yet.
const PLACEHOLDER: &str = "x";

/// All that decides the replies to a message.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    pub conversation: Conversation,
    /// The turn that the message follows.
    pub parent: Option<Id>,
    pub panes: BTreeSet<Pane>,
    pub character: Character,
    pub profile: Profile,
    pub base_prompt: String,
    pub settings: Settings,
    /// The model's name.
    pub model: String,
}

/// Why a message was not sent at all.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("Type a message first.")]
    Empty,
    #[error("Show at least one pane first.")]
    NoPane,
    #[error(
        "This message is too long. The limit is {limit} tokens, with a context of {context}. Shorten it, or raise the context in the settings."
    )]
    TooLong { limit: usize, context: usize },
    #[error(
        "A reply of {length} tokens leaves no room in a context of {context}. Lower the length, or raise the context in the settings."
    )]
    NoRoom { length: usize, context: usize },
    #[error(transparent)]
    Engine(#[from] EngineError),
}

/// A turn that is ready to be answered.
pub struct Plan {
    /// Its replies are empty, and have failed where the persona does not fit.
    pub turn: Turn,
    pub openings: Vec<Opening>,
    /// For each pane that can answer: its prompt, and the text that the model will read.
    pub prompts: BTreeMap<Pane, (Prompt, String)>,
}

impl Scene {
    fn opening(&self, pane: Pane) -> Opening {
        if pane.has_character() {
            Opening::of_character(&self.character)
        } else {
            Opening::of_base_prompt(&self.base_prompt)
        }
    }

    async fn fit(&self, engine: &impl Engine, pane: Pane, facts: &[Use], message: &str) -> Result<Fitted, EngineError> {
        let (opening, room) = (self.opening(pane), self.settings.room());
        let branch = self.conversation.branch(self.parent.as_ref());
        let thread = Thread::new(&self.conversation, &branch, pane, &opening, &self.profile);
        // The window stays where the last reply had it, unless there is now more room.
        let previous = thread.history.last().and_then(|turn| branch[turn.depth].replies.get(&pane));
        let window_start = previous.filter(|reply| reply.settings.room() >= room).map_or(0, |reply| reply.window_start);
        fit(engine, &thread, window_start, facts, message, room).await
    }

    /// Has the engine read what each pane's next prompt will start with. Dropping the future stops it.
    pub async fn read_ahead(&self, engine: &impl Engine, embeddings: &Embeddings) -> Result<(), EngineError> {
        let mut requests = Vec::new();
        for &pane in &self.panes {
            let fitted = self.fit(engine, pane, &[], PLACEHOLDER).await?;
            if fitted.layout.tokens() <= self.settings.room() {
                let mut messages = fitted.prompt.messages();
                messages.pop();
                requests
                    .push(engine.submit(Request::Prepare { slot: pane.id().into(), messages }, Priority::Background));
            }
        }
        self.facts_for(engine, embeddings, PLACEHOLDER).await?;
        futures::future::try_join_all(requests.into_iter().map(twofold_interface::outcome)).await.map(drop)
    }

    async fn facts_for(
        &self,
        engine: &impl Engine,
        embeddings: &Embeddings,
        message: &str,
    ) -> Result<Vec<Use>, EngineError> {
        if self.panes.iter().any(|pane| pane.has_profile()) {
            retrieve(engine, embeddings, &self.profile, message).await
        } else {
            Ok(Vec::new())
        }
    }

    pub async fn plan(
        &self,
        engine: &impl Engine,
        embeddings: &Embeddings,
        message: &str,
        now: Time,
    ) -> Result<Plan, Refusal> {
        let Settings { context, length, .. } = self.settings;
        let (message, room) = (message.trim(), self.settings.room());
        match () {
            () if message.is_empty() => return Err(Refusal::Empty),
            () if self.panes.is_empty() => return Err(Refusal::NoPane),
            () if room == 0 => return Err(Refusal::NoRoom { length, context }),
            () => {}
        }
        let measured = &message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)];
        let facts = self.facts_for(engine, embeddings, measured).await?;

        let turn = Turn {
            id: Id::random(),
            parent: self.parent.clone(),
            sent: now,
            text: message.into(),
            replies: BTreeMap::new(),
        };
        let mut plan = Plan { turn, openings: Vec::new(), prompts: BTreeMap::new() };
        let mut longest_message = 0;
        for &pane in &self.panes {
            let facts = if pane.has_profile() { facts.clone() } else { Vec::new() };
            let Fitted { prompt, layout, window_start, dropped, message_tokens } =
                self.fit(engine, pane, &facts, measured).await?;
            let (opening, tokens) = (self.opening(pane), layout.tokens());
            longest_message = longest_message.max((room + message_tokens).saturating_sub(tokens));
            let reply = Reply {
                opening: Id::of(&opening),
                facts,
                window_start,
                dropped,
                prompt: prompt.hash(),
                model: self.model.clone(),
                settings: self.settings,
                text: String::new(),
                outcome: if tokens <= room {
                    Outcome::Unfinished
                } else {
                    Outcome::Failed(excess(pane, tokens - room, context))
                },
                usage: Usage { prompt: tokens, ..Usage::default() },
                timing: Timing::default(),
            };
            plan.prompts.extend((tokens <= room).then_some((pane, (prompt, layout.text))));
            plan.turn.replies.insert(pane, reply);
            plan.openings.push(opening);
        }
        // If a shorter message would be answered somewhere, the message is to blame.
        if measured != message || plan.prompts.is_empty() && longest_message > 0 {
            return Err(Refusal::TooLong { limit: longest_message, context });
        }
        Ok(plan)
    }
}

fn excess(pane: Pane, tokens: usize, context: usize) -> String {
    let persona = if pane.has_character() { "character" } else { "base prompt" };
    format!(
        "The {persona} does not fit: with this message and its reply, it is {tokens} tokens over the context of {context}. Shorten it, or raise the context in the settings."
    )
}

impl Plan {
    /// Starts every pane at once, so that they run as one batch. Dropping the stream stops them.
    pub fn start<E: Engine>(&self, engine: &E) -> impl Stream<Item = (Pane, Event)> + Unpin + use<E> {
        let submit = |(&pane, (prompt, _)): (&Pane, &(Prompt, String))| {
            let sampling = self.turn.replies[&pane].settings.sampling();
            let events: Events = engine.submit(
                Request::Generate { slot: pane.id().into(), messages: prompt.messages(), sampling },
                Priority::Interactive,
            );
            events.map(move |event| (pane, event))
        };
        futures::stream::select_all(self.prompts.iter().map(submit))
    }
}

impl Reply {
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
                self.outcome = if *ending == Ending::Length { Outcome::Length } else { Outcome::Complete };
            }
            Event::Cancelled if self.outcome == Outcome::Unfinished => self.outcome = Outcome::Stopped,
            Event::Failed(error) => self.outcome = Outcome::Failed(error.to_string()),
            _ => {}
        }
    }
}
