//! Sends one message to several panes.

use std::collections::{BTreeMap, BTreeSet};

use twofold_interface::{Engine, EngineError, Priority, Request, Usage};

use crate::base::Id;
use crate::base::Time;
use crate::chat::persona::count_tokens;
use crate::chat::plan::Plan;
use crate::chat::prompt::{Additions, Thread};
use crate::chat::window::{Fitted, fit};
use crate::domain::character::Character;
use crate::domain::conversation::{Conversation, Outcome, Reply, Timing, Turn};
use crate::domain::gist::Gist;
use crate::domain::pane::Pane;
use crate::domain::profile::{Fact, Origin, Profile, Style};
use crate::domain::settings::Settings;
use crate::domain::uses::{Reason, Use};
use crate::personalize::index::Index;
use crate::personalize::knowledge::Knowledge;
use crate::personalize::learning;
use crate::personalize::memory::Memory;
use crate::personalize::retrieval::{self, Query};

/// A longer message is refused without being tokenized. No context holds it.
pub(crate) const MOST_MESSAGE_BYTES: usize = 100_000;
/// Stands in for a message that is not known yet.
const PLACEHOLDER: &str = "x";
/// All that decides the replies to a message.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    pub conversation: Conversation,
    /// The turn that the message follows.
    pub parent: Option<Id>,
    /// The first turn with this message, if it is only being answered again.
    pub repeats: Option<Id>,
    pub panes: BTreeSet<Pane>,
    pub character: Character,
    pub profile: Profile,
    pub memories: Vec<Memory>,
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
    #[error("That reply is no longer there.")]
    NoReply,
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

impl Scene {
    /// A new conversation with the default character and settings.
    pub fn new(profile: Profile, panes: BTreeSet<Pane>, model: &str) -> Self {
        Self {
            conversation: Conversation::new(Id::random(), profile.id.clone()),
            parent: None,
            repeats: None,
            panes,
            character: crate::domain::character::BUILT_IN[0].clone(),
            profile,
            memories: Vec::new(),
            base_prompt: crate::domain::settings::BASE_PROMPT.into(),
            settings: Settings::default(),
            model: model.into(),
        }
    }

    fn shows_profile(&self) -> bool {
        self.panes.iter().any(|pane| pane.has_profile())
    }

    /// What `pane` is given whatever the message.
    fn standing(&self, pane: Pane) -> (Vec<Use>, Style) {
        let whole = |fact: Fact| Use { id: fact.id, reason: Reason::WholeProfile };
        match pane.has_profile() {
            true if self.settings.is_naive => {
                (self.profile.active_facts().into_iter().map(whole).collect(), self.profile.style)
            }
            true => (Vec::new(), self.profile.style),
            false => Default::default(),
        }
    }

    async fn fit<'a>(
        &self,
        engine: &impl Engine,
        thread: &Thread<'a>,
        added: Additions<'a>,
        message: &str,
    ) -> Result<Fitted, EngineError> {
        // The window stays where the last reply had it, unless there is now more room.
        let (room, previous) = (self.settings.room(), thread.history.last().map(|previous| previous.reply));
        let window_start = previous.filter(|reply| reply.settings.room() >= room).map_or(0, |reply| reply.window_start);
        fit(engine, thread, window_start, added, message, room).await
    }

    /// Has the engine read what each pane's next prompt will start with, and embed the profile.
    /// Dropping the future stops it.
    pub async fn read_ahead(&self, engine: &impl Engine, index: &Index) -> Result<(), EngineError> {
        let (knowledge, mut requests) = (Knowledge::new(&self.profile, &self.memories), Vec::new());
        for &pane in &self.panes {
            let (opening, (uses, style)) = (self.opening(engine, pane).await?, self.standing(pane));
            let thread = Thread::new(&self.conversation, self.parent.as_ref(), pane, &opening, &knowledge);
            let lore = self.lore(engine, &thread, pane, "").await?;
            let fitted = self.fit(engine, &thread, Additions { uses: &uses, style, lore: &lore }, PLACEHOLDER).await?;
            if fitted.layout.tokens() <= self.settings.room() {
                let messages = fitted.prompt.prefix();
                requests
                    .push(engine.submit(Request::Prepare { slot: pane.id().into(), messages }, Priority::Background));
            }
        }
        if self.shows_profile() {
            retrieval::prepare(engine, index, &self.profile, &self.memories).await?;
        }
        futures::future::try_join_all(requests.into_iter().map(twofold_interface::outcome)).await.map(drop)
    }

    /// Reads the message for what it says about the user, and returns what to compare the profile with.
    /// With only `plain` and `role` showing, the user is not talking to their profile, and it takes no note.
    async fn listen<'a>(
        &self,
        engine: &impl Engine,
        index: &'a Index,
        message: &str,
        plan: &mut Plan,
    ) -> Result<Option<Query<'a>>, EngineError> {
        if !self.shows_profile() {
            return Ok(None);
        }
        retrieval::prepare(engine, index, &self.profile, &self.memories).await?;
        let previous = self
            .parent
            .as_ref()
            .and_then(|parent| self.conversation.turn(parent))
            .filter(|turn| !self.profile.withdrawn.turns.contains(turn.origin()));
        let previous = previous.and_then(|turn| {
            Some((turn.text.as_str(), turn.replies.iter().find(|(pane, _)| pane.has_profile())?.1.uses.as_slice()))
        });
        let query = Query::new(engine, index, message, previous).await?;
        if let Some((text, kind)) =
            Memory::text_of(message, &index.reading(message)).filter(|_| self.profile.recalls_memories)
        {
            plan.turn.gist = Some(Gist { vector: index.vector(engine, &text).await?, text, kind });
        }
        if self.repeats.is_none() {
            let origin = Origin::Said { turn: plan.turn.id.clone(), time: plan.turn.sent };
            plan.suggestions = learning::suggest(engine, index, &self.profile, &self.memories, message, origin).await?;
        }
        Ok(Some(query))
    }

    pub async fn plan(&self, engine: &impl Engine, index: &Index, message: &str, now: Time) -> Result<Plan, Refusal> {
        let Settings { context, length, is_naive, .. } = self.settings;
        let (message, room) = (message.trim(), self.settings.room());
        match () {
            () if message.is_empty() => return Err(Refusal::Empty),
            () if self.panes.is_empty() => return Err(Refusal::NoPane),
            () if room == 0 => return Err(Refusal::NoRoom { length, context }),
            () => {}
        }
        let mut plan =
            self.empty_plan(Turn { repeats: self.repeats.clone(), ..Turn::new(self.parent.clone(), message, now) });
        let measured = &message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)];
        let query = self.listen(engine, index, measured, &mut plan).await?.filter(|_| !is_naive);
        // “I live in Turin now” must not be answered with “I live in Rome” in front of it.
        let mut facts = self.profile.active_facts();
        facts.retain(|fact| plan.suggestions.iter().all(|suggestion| suggestion.replaces.as_ref() != Some(&fact.id)));

        let retrieved = query.as_ref().map(|query| (query, query.facts(&facts)));

        let (knowledge, mut longest_message) = (Knowledge::new(&self.profile, &self.memories), 0);
        for &pane in &self.panes {
            let (opening, (mut uses, style)) = (self.opening(engine, pane).await?, self.standing(pane));
            let thread = Thread::new(&self.conversation, self.parent.as_ref(), pane, &opening, &knowledge);
            let lore = self.lore(engine, &thread, pane, measured).await?;
            if let Some((query, facts)) = retrieved.as_ref().filter(|_| pane.has_profile()) {
                uses.clone_from(facts);
                if self.profile.recalls_memories && !self.memories.is_empty() {
                    let dropped = self
                        .fit(engine, &thread, Additions { uses: &uses, style, lore: &lore }, measured)
                        .await?
                        .dropped;
                    // The messages that this one branches away from are no earlier messages.
                    let branch = self.conversation.branch(self.conversation.head.as_ref());
                    let replaced = branch.into_iter().skip_while(|turn| turn.parent != self.parent);
                    let in_window = thread.history[dropped..]
                        .iter()
                        .map(|kept| kept.turn)
                        .chain(replaced)
                        .map(Turn::origin)
                        .collect();
                    let recalled = query.memories(&self.memories, &self.profile, &uses, &in_window, now);
                    uses = retrieval::combine(recalled, uses);
                }
            }
            let Fitted { prompt, layout, window_start, dropped, message_tokens } =
                self.fit(engine, &thread, Additions { uses: &uses, style, lore: &lore }, measured).await?;
            let tokens = layout.tokens();
            longest_message = longest_message.max((room + message_tokens).saturating_sub(tokens));
            let reply = Reply {
                outcome: if tokens <= room {
                    Outcome::Unfinished
                } else {
                    Outcome::Failed(excess(pane, !uses.is_empty(), tokens - room, context))
                },
                uses,
                style,
                window_start,
                dropped,
                prompt: prompt.hash(),
                model: self.model.clone(),
                settings: self.settings,
                lore,
                usage: Usage { prompt: tokens, ..Usage::default() },
                ..Reply::new(Id::of(&opening))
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

    fn empty_plan(&self, turn: Turn) -> Plan {
        let base_prompt = self.base_prompt.clone();
        Plan { turn, openings: Vec::new(), prompts: BTreeMap::new(), suggestions: Vec::new(), base_prompt }
    }

    /// An alternative to `turn` in which one pane's reply goes on from `start`, under the prompt that it had.
    pub async fn resume(
        &self,
        engine: &impl Engine,
        turn: &Turn,
        pane: Pane,
        start: &str,
        now: Time,
    ) -> Result<Plan, Refusal> {
        let knowledge = Knowledge::new(&self.profile, &self.memories);
        let mut plan = self.empty_plan(turn.alternative(&self.profile.withdrawn, now));
        let reply = plan.turn.replies.get_mut(&pane).ok_or(Refusal::NoReply)?;
        let opening = self.conversation.openings.get(&reply.opening).ok_or(Refusal::NoReply)?;
        let thread = Thread::new(&self.conversation, turn.parent.as_ref(), pane, opening, &knowledge);
        let started = count_tokens(engine, [start.to_owned()].into_iter()).await?.pop().unwrap_or(usize::MAX);
        let room = self.settings.room().saturating_sub(started);
        let fitted = fit(engine, &thread, reply.window_start, Additions::of(reply), &turn.text, room).await?;
        if fitted.layout.tokens() > room {
            return Err(Refusal::NoRoom { length: self.settings.length, context: self.settings.context });
        }
        *reply = Reply {
            text: start.into(),
            outcome: Outcome::Unfinished,
            window_start: fitted.window_start,
            dropped: fitted.dropped,
            prompt: fitted.prompt.hash(),
            model: self.model.clone(),
            settings: self.settings,
            usage: Usage::default(),
            timing: Timing::default(),
            ..reply.clone()
        };
        plan.openings.push(opening.clone());
        plan.prompts.insert(pane, (fitted.prompt, fitted.layout.text));
        Ok(plan)
    }
}

fn excess(pane: Pane, has_facts: bool, tokens: usize, context: usize) -> String {
    let persona = if pane.has_character() { "character" } else { "base prompt" };
    let facts = if has_facts { " the facts," } else { "" };
    format!(
        "The {persona} does not fit: with{facts} this message and its reply, it is {tokens} tokens over the context of {context}. Shorten it, or raise the context in the settings."
    )
}
