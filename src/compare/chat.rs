//! What the Compare view does: sends, streams, stops, and reads ahead.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::AbortHandle;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::conversation::{Conversation, Reply, Time, Turn};
use twofold_core::pane::Pane;
use twofold_core::turn::{Plan, Refusal, Scene};
use twofold_interface::Event;

use crate::browser::{mark_body, now, spawn_abortable};
use crate::model::{Client, Models, State};
use crate::profile::Learner;
use crate::workspace::Workspace;

/// A reload in mid-reply loses at most this much of it.
const SAVE_EVERY_MILLISECONDS: u64 = 1000;
/// Typing in an editor should not start a read for every key.
const READ_AHEAD_DELAY_MILLISECONDS: u32 = 150;

/// A reply that is being written.
#[derive(Clone, PartialEq)]
pub struct Live {
    pub reply: Reply,
    /// Tokens of the prompt read so far, and in all.
    pub reading: Option<(usize, usize)>,
}

/// A message that is being answered.
#[derive(Clone)]
pub struct Run {
    conversation: Id,
    /// Absent while the prompts are being built.
    pub turn: Option<Id>,
    task: AbortHandle,
}

enum Intent {
    /// A message, in place of that turn's if there is one.
    Send(String, Option<Turn>),
    Again(Turn),
    /// One pane's reply goes on from this text.
    Resume(Turn, Pane, String),
}

#[derive(Clone, Copy)]
pub struct Chat {
    workspace: Workspace,
    models: Models,
    learner: Learner,
    pub draft: RwSignal<String>,
    /// The turn whose message is being edited, and the draft that it displaced.
    pub editing: RwSignal<Option<(Id, String)>>,
    suggested: StoredValue<String>,
    /// The draft is to be sent as soon as the model is ready.
    pub is_queued: RwSignal<bool>,
    pub refusal: RwSignal<Option<String>>,
    pub run: RwSignal<Option<Run>>,
    pub live: RwSignal<BTreeMap<Pane, Live>>,
    /// Whole replies, for screen readers.
    pub announcement: RwSignal<String>,
}

impl Chat {
    pub fn new(workspace: Workspace, models: Models, learner: Learner) -> Self {
        let chat = Self {
            workspace,
            models,
            learner,
            draft: RwSignal::default(),
            editing: RwSignal::default(),
            suggested: StoredValue::default(),
            is_queued: RwSignal::default(),
            refusal: RwSignal::default(),
            run: RwSignal::default(),
            live: RwSignal::default(),
            announcement: RwSignal::default(),
        };
        chat.keep_reading_ahead();
        window_event_listener(leptos::ev::pagehide, move |_| chat.save());
        Effect::new(move || {
            if models.client.read().is_some() {
                chat.refusal.set(None);
                if chat.is_queued.get_untracked() {
                    chat.send();
                }
            }
        });
        // Another conversation, or another profile's, is no place for this one's reply or edit.
        let shown = Memo::new(move |_| workspace.conversation.with(|conversation| conversation.id.clone()));
        Effect::watch(move || shown.get(), move |_, _, _| untrack(|| chat.leave()), false);
        chat
    }

    pub fn get() -> Self {
        expect_context()
    }

    fn scene(self) -> Option<(Client, Scene)> {
        let Workspace { preferences, conversation, character, profile, memories, .. } = self.workspace;
        let (client, settings, model) = self.models.ready(self.workspace)?;
        let (preferences, conversation) = (preferences.get(), conversation.get());
        let scene = Scene {
            parent: conversation.head.clone(),
            repeats: None,
            conversation,
            memories: memories.get(),
            panes: preferences.panes,
            character: character.get(),
            profile: profile.get(),
            base_prompt: preferences.base_prompt,
            settings,
            model,
        };
        Some((client, scene))
    }

    /// While nothing is being written, has the engine read what the next prompts will start with.
    fn keep_reading_ahead(self) {
        let are_read = RwSignal::new(false);
        mark_body("data-prefixes", move || are_read.get().then_some("read"));
        Effect::new(move |previous: Option<Option<AbortHandle>>| {
            previous.flatten().iter().for_each(AbortHandle::abort);
            are_read.set(false);
            let (client, scene) = self.run.read().is_none().then(|| self.scene())??;
            Some(spawn_abortable(async move {
                TimeoutFuture::new(READ_AHEAD_DELAY_MILLISECONDS).await;
                // Whatever fails here fails again, and is shown, when a message is sent.
                are_read.set(scene.read_ahead(&client, &self.workspace.index.get_value()).await.is_ok());
            }))
        });
    }

    pub fn send(self) {
        let edited = self.editing.get_untracked().and_then(|(turn, _)| self.turn(&turn));
        self.start(Intent::Send(self.draft.get_untracked(), edited));
    }

    /// Answers a message once more, with a new seed.
    pub fn again(self, turn: Id) {
        self.turn(&turn).into_iter().for_each(|turn| self.start(Intent::Again(turn)));
    }

    pub fn resume(self, turn: Id, pane: Pane, start: String) {
        if let Some(turn) = self.turn(&turn) {
            self.start(Intent::Resume(turn, pane, start));
        }
    }

    pub fn rewrite(self, turn: &Id, pane: Pane, text: &str) {
        if let Some(turn) = self.turn(turn) {
            let mut turn = turn.alternative(&self.workspace.profile.read_untracked().withdrawn, now());
            turn.edit_reply(pane, text);
            self.change(move |conversation| conversation.add(turn.clone(), []));
        }
    }

    pub fn show(self, turn: Id) {
        self.change(move |conversation| conversation.show(&turn));
    }

    pub fn change(self, change: impl Fn(&mut Conversation) + 'static) {
        self.workspace.conversations.change(&self.workspace.conversation.get_untracked(), change);
    }

    pub fn edit(self, turn: &Id) {
        if let Some(turn) = self.turn(turn) {
            self.end_editing();
            let displaced = std::mem::replace(&mut *self.draft.write(), turn.text);
            self.editing.set(Some((turn.id, displaced)));
        }
    }

    pub fn end_editing(self) {
        if let Some((_, displaced)) = self.editing.write().take() {
            self.draft.set(displaced);
        }
    }

    /// Puts a message in the box. What the user has typed there stays in front of it.
    pub fn suggest(self, message: &str) {
        let previous = std::mem::replace(&mut *self.suggested.write_value(), message.into());
        self.draft.update(|draft| {
            *draft = format!("{} {message}", draft.strip_suffix(&previous).unwrap_or(draft).trim()).trim().into()
        });
    }

    /// The draft, or else the last message.
    pub fn message_to_share(self) -> String {
        let last = || self.workspace.conversation.read().last_turn().map(|last| last.text.clone());
        Some(self.draft.get()).filter(|draft| !draft.trim().is_empty()).or_else(last).unwrap_or_default()
    }

    pub fn stop(self) {
        self.is_queued.set(false);
        if let Some(run) = self.run.get_untracked() {
            run.task.abort();
            self.live.write().values_mut().for_each(|live| live.reply.receive(&Event::Cancelled, 0));
            self.finish();
        }
    }

    fn leave(self) {
        self.stop();
        self.end_editing();
        self.refusal.set(None);
        self.announcement.set(String::new());
    }

    fn turn(self, id: &Id) -> Option<Turn> {
        self.workspace.conversation.read_untracked().turn(id).cloned()
    }

    fn start(self, intent: Intent) {
        if self.run.read_untracked().is_some() {
            return;
        }
        let scene = untrack(|| self.scene());
        let can_wait = matches!(&intent, Intent::Send(message, _) if !message.trim().is_empty())
            && *self.models.state.read_untracked() == State::Loading;
        self.is_queued.set(scene.is_none() && can_wait);
        self.refusal
            .set((scene.is_none() && !can_wait).then(|| "Load a model first. It takes one click, above.".into()));
        let Some((client, scene)) = scene else { return };
        let conversation = scene.conversation.id.clone();
        let task = spawn_abortable(async move {
            self.refusal.set(self.answer(&client, scene, intent).await.err().map(|refusal| refusal.to_string()));
            self.finish();
        });
        self.run.set(Some(Run { conversation, turn: None, task }));
        if self.workspace.preferences.read_untracked().lens.is_some() {
            self.workspace.prefer(|preferences| preferences.lens = None);
        }
    }

    async fn plan(self, client: &Client, scene: &mut Scene, intent: Intent, sent: Time) -> Result<Plan, Refusal> {
        let index = self.workspace.index.get_value();
        match intent {
            Intent::Send(message, edited) => {
                scene.parent = edited.map_or(scene.parent.take(), |edited| edited.parent);
                let plan = scene.plan(client, &index, &message, sent).await?;
                if self.draft.with_untracked(|draft| *draft == message) {
                    self.draft.set(String::new());
                    self.end_editing();
                }
                Ok(plan)
            }
            Intent::Again(turn) => {
                let seed = scene.settings.draw_seed();
                (scene.settings.seed, scene.parent, scene.repeats) =
                    (seed, turn.parent.clone(), Some(turn.origin().clone()));
                self.workspace.prefer(move |preferences| preferences.settings.seed = seed);
                let mut plan = scene.plan(client, &index, &turn.text, sent).await?;
                // Hidden panes are not asked again, and keep the replies that they had.
                let earlier = turn.alternative(&scene.profile.withdrawn, sent).replies;
                plan.turn.replies.extend(earlier.into_iter().filter(|(pane, _)| !scene.panes.contains(pane)));
                Ok(plan)
            }
            Intent::Resume(turn, pane, start) => scene.resume(client, &turn, pane, &start, sent).await,
        }
    }

    async fn answer(self, client: &Client, mut scene: Scene, intent: Intent) -> Result<(), Refusal> {
        let sent = now();
        let plan = self.plan(client, &mut scene, intent, sent).await?;
        let mut events = plan.start(client);

        let (turn, openings) = (plan.turn, plan.openings);
        self.live.set(
            plan.prompts
                .keys()
                .map(|&pane| (pane, Live { reply: turn.replies[&pane].clone(), reading: None }))
                .collect(),
        );
        self.run.write().iter_mut().for_each(|run| run.turn = Some(turn.id.clone()));
        self.workspace
            .conversations
            .change(&scene.conversation, move |conversation| conversation.add(turn.clone(), openings.clone()));

        self.learner.propose(plan.suggestions);

        let mut saved = sent;
        while let Some((pane, event)) = events.next().await {
            self.live.write().entry(pane).and_modify(|live| {
                live.reply.receive(&event, now().saturating_sub(sent));
                live.reading = if let Event::Reading { read, total } = event { Some((read, total)) } else { None };
            });
            if event.is_last() || now().saturating_sub(saved) > SAVE_EVERY_MILLISECONDS {
                saved = now();
                self.save();
            }
        }
        Ok(())
    }

    fn save(self) {
        let Some(Run { conversation, turn: Some(turn), .. }) = self.run.get_untracked() else { return };
        let (conversations, live) = (self.workspace.conversations, self.live.get_untracked());
        // One that was deleted meanwhile stays deleted.
        if let Some(conversation) = untrack(|| conversations.get(&conversation)) {
            conversations.change(&conversation, move |conversation| {
                live.iter().for_each(|(&pane, live)| conversation.set_reply(&turn, pane, live.reply.clone()));
            });
        }
    }

    fn finish(self) {
        self.save();
        let live = std::mem::take(&mut *self.live.write());
        self.announcement
            .set(live.iter().map(|(pane, live)| format!("{}: {}\n", pane.title(), live.reply.text)).collect());
        self.run.set(None);
    }
}
