//! Sends one message to several panes.

use std::collections::{BTreeMap, BTreeSet};

use twofold_catalogue::add_ons::PROFILE;
use twofold_interface::{Engine, EngineError, Priority, Request, Shaped, Shaping, Usage};

use crate::asking::providing::provide;
use crate::base::Id;
use crate::base::Time;
use crate::chat::persona::count_tokens;
use crate::chat::plan::Plan;
use crate::chat::prompt::{Additions, Thread};
use crate::chat::recalling::recall;
use crate::chat::window::{Fitted, fit};
use crate::domain::character::Character;
use crate::domain::conversation::{Author, Conversation, Outcome, Reply, Timing, Turn};
use crate::domain::guarding::Guarding;
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::{Fact, Profile, Style};
use crate::domain::settings::{Method, Settings};
use crate::domain::uses::{Reason, Use};
use crate::personalize::index::Index;
use crate::personalize::knowledge::Knowledge;
use crate::personalize::memory::Memory;
use crate::personalize::retrieval;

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

    pub(super) fn shows_profile(&self) -> bool {
        self.panes.iter().any(|pane| pane.has_profile())
    }

    fn may_speak_unasked(&self) -> bool {
        self.conversation.story.is_shared() && self.panes.iter().any(|pane| pane.has_character())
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

    fn shaping(&self, pane: Pane, opening: &Opening) -> Shaping {
        opening.shaping.clone().and(self.settings.sliders.shaping(pane))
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
            let (opening, (uses, style)) = (self.opening(engine, pane, 0).await?, self.standing(pane));
            let thread = Thread::new(&self.conversation, self.parent.as_ref(), pane, &opening, &knowledge);
            let lore = self.lore(engine, &thread, pane, "", 0).await?;
            // The adapter applies from the new message on, so the same prefix serves with it and without.
            let added = Additions { uses: &uses, style, lore: &lore, ..Additions::default() };
            let fitted = self.fit(engine, &thread, added, PLACEHOLDER).await?;
            let shaping = self.shaping(pane, &opening);
            if fitted.layout.tokens() <= self.settings.room() && provide(engine, &shaping).await.is_ok() {
                let request = Request::Prepare { slot: pane.id().into(), messages: fitted.prompt.prefix() };
                requests.push(Shaped { engine, shaping }.submit(request, Priority::Background));
            }
        }
        if self.shows_profile() {
            retrieval::prepare(engine, index, &self.profile, &self.memories).await?;
        }
        futures::future::try_join_all(requests.into_iter().map(twofold_interface::outcome)).await.map(drop)
    }

    pub async fn plan(&self, engine: &impl Engine, index: &Index, message: &str, now: Time) -> Result<Plan, Refusal> {
        let Settings { context, length, .. } = self.settings;
        let (message, room) = (message.trim(), self.settings.room());
        match () {
            () if message.is_empty() && !self.may_speak_unasked() => return Err(Refusal::Empty),
            () if self.panes.is_empty() => return Err(Refusal::NoPane),
            () if room == 0 => return Err(Refusal::NoRoom { length, context }),
            () => {}
        }
        let mut plan =
            self.empty_plan(Turn { repeats: self.repeats.clone(), ..Turn::new(self.parent.clone(), message, now) });
        let measured = &message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)];
        let heard = if message.is_empty() { None } else { self.listen(engine, index, measured, &mut plan).await? };

        let (knowledge, mut longest_message) = (Knowledge::new(&self.profile, &self.memories), 0);
        for &pane in self.panes.iter().filter(|pane| pane.has_character() || !message.is_empty()) {
            let (opening, (mut uses, style)) = (self.opening(engine, pane, now).await?, self.standing(pane));
            let thread = Thread::new(&self.conversation, self.parent.as_ref(), pane, &opening, &knowledge);
            let lore = self.lore(engine, &thread, pane, measured, now).await?;
            let heard = heard.as_ref().filter(|_| pane.has_profile() && !self.settings.is_naive);
            let shaping = self.shaping(pane, &opening);
            if let Err(unusable) = provide(engine, &shaping).await {
                let outcome = Outcome::Failed(unusable.to_string());
                plan.turn
                    .replies
                    .insert(pane, Reply { outcome, settings: self.settings, ..Reply::new(Id::of(&opening)) });
                plan.openings.push(opening);
                continue;
            }
            // A request has one adapter, and the character's comes first.
            let wants_adapter = self.settings.method() == Method::Adapter && shaping.adapter.is_none();
            let can_adapt = heard.is_some() && wants_adapter && engine.has_add_on(PROFILE);
            let is_story = self.tells_story(pane, measured);
            let states_limit = heard.is_some_and(|heard| heard.states_limit);
            if let Some(heard) = heard {
                uses.clone_from(&heard.facts);
                if self.profile.recalls_memories && !self.memories.is_empty() {
                    let added =
                        Additions { uses: &uses, style, lore: &lore, is_adapted: can_adapt, is_story, recalled: &[] };
                    let dropped = self.fit(engine, &thread, added, measured).await?.dropped;
                    uses = self.recall(engine, heard, &thread.history[dropped..], now).await?;
                }
            }
            // With nothing of the profile to go on, the pane answers as the model would anyway.
            let is_adapted = can_adapt && (!uses.is_empty() || style != Style::default() || states_limit);
            let added = Additions { uses: &uses, style, lore: &lore, is_adapted, is_story, recalled: &[] };
            let mut fitted = self.fit(engine, &thread, added, measured).await?;
            let forgotten = if pane.has_character() { fitted.dropped } else { 0 };
            let mut recalled = recall(engine, index, &thread.history, forgotten, measured).await;
            if !recalled.is_empty() {
                match self.fit(engine, &thread, Additions { recalled: &recalled, ..added }, measured).await? {
                    reminded if reminded.layout.tokens() <= room => fitted = reminded,
                    _ => recalled.clear(),
                }
            }
            let Fitted { prompt, layout, window_start, dropped, message_tokens } = fitted;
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
                is_adapted,
                is_story,
                recalled,
                shaping,
                text: if tokens <= room { opening.lead() } else { String::new() },
                is_led: !opening.company.is_empty(),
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
        if let Some(heard) = heard {
            plan.guard = self.guard(engine, index, &heard.query, &plan).await?;
        }
        Ok(plan)
    }

    fn empty_plan(&self, turn: Turn) -> Plan {
        let base_prompt = self.base_prompt.clone();
        Plan {
            turn,
            openings: Vec::new(),
            prompts: BTreeMap::new(),
            suggestions: Vec::new(),
            base_prompt,
            guard: None,
            slot: None,
        }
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
        self.resume_with(engine, &Index::default(), turn, pane, start, now).await
    }

    pub(super) async fn resume_with(
        &self,
        engine: &impl Engine,
        index: &Index,
        turn: &Turn,
        pane: Pane,
        start: &str,
        now: Time,
    ) -> Result<Plan, Refusal> {
        let knowledge = Knowledge::new(&self.profile, &self.memories);
        let mut plan = self.empty_plan(turn.alternative(&self.profile.withdrawn, now));
        let reply = plan.turn.replies.get_mut(&pane).ok_or(Refusal::NoReply)?;
        reply.is_adapted &= engine.has_add_on(PROFILE);
        if !start.starts_with(&reply.text) {
            reply.guarding = Guarding::default();
        }
        let opening = self.conversation.openings.get(&reply.opening).ok_or(Refusal::NoReply)?;
        let thread = Thread::new(&self.conversation, turn.parent.as_ref(), pane, opening, &knowledge);
        let started = count_tokens(engine, [start.to_owned()].into_iter()).await?.pop().unwrap_or(usize::MAX);
        let room = self.settings.room().saturating_sub(started);
        let fitted = fit(engine, &thread, reply.window_start, Additions::of(reply), &turn.text, room).await?;
        if fitted.layout.tokens() > room {
            return Err(Refusal::NoRoom { length: self.settings.length, context: self.settings.context });
        }
        *reply = Reply {
            is_joint: reply.is_joint || reply.author != Author::Model || start != reply.text,
            // The stored one keeps its old key when a fact is taken out of it.
            opening: Id::of(opening),
            text: start.into(),
            outcome: Outcome::Unfinished,
            window_start: fitted.window_start,
            dropped: fitted.dropped,
            prompt: fitted.prompt.hash(),
            model: self.model.clone(),
            settings: self.settings,
            shaping: self.shaping(pane, opening),
            usage: Usage::default(),
            timing: Timing::default(),
            ..reply.clone()
        };
        plan.openings.push(opening.clone());
        if let Err(unusable) = provide(engine, &reply.shaping).await {
            reply.outcome = Outcome::Failed(unusable.to_string());
            return Ok(plan);
        }
        plan.prompts.insert(pane, (fitted.prompt, fitted.layout.text));
        if pane.has_profile() {
            let query = self.query(engine, index, &turn.text, turn.parent.as_ref()).await?;
            plan.guard = self.guard(engine, index, &query, &plan).await?;
        }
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
