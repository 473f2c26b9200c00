//! What the Compare view does: sends, streams, stops, and reads ahead.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::AbortHandle;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::conversation::{Outcome, Reply, Turn};
use twofold_core::pane::Pane;
use twofold_core::turn::{Refusal, Scene};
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

#[derive(Clone, Copy, PartialEq)]
enum Intent {
    New,
    /// In place of the last message.
    Edit,
    Again,
}

#[derive(Clone, Copy)]
pub struct Chat {
    workspace: Workspace,
    models: Models,
    learner: Learner,
    pub draft: RwSignal<String>,
    /// While the last message is being edited: the draft that it displaced.
    pub editing: RwSignal<Option<String>>,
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
            is_queued: RwSignal::default(),
            refusal: RwSignal::default(),
            run: RwSignal::default(),
            live: RwSignal::default(),
            announcement: RwSignal::default(),
        };
        chat.keep_reading_ahead();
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
        let (client, State::Ready { info, .. }) = (self.models.client.get()?, self.models.state.get()) else {
            return None;
        };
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
            settings: preferences.settings.within(info.context),
            model: self.models.chosen.get()?.name,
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
        let intent = if self.editing.read_untracked().is_some() { Intent::Edit } else { Intent::New };
        self.start(intent, self.draft.get_untracked());
    }

    /// Answers the last message once more, with a new seed.
    pub fn again(self) {
        if let Some(last) = self.last_turn() {
            self.start(Intent::Again, last.text);
        }
    }

    pub fn edit_last(self) {
        if let Some(last) = self.last_turn() {
            let displaced = std::mem::replace(&mut *self.draft.write(), last.text);
            self.editing.write().get_or_insert(displaced);
        }
    }

    pub fn end_editing(self) {
        if let Some(displaced) = self.editing.write().take() {
            self.draft.set(displaced);
        }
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

    fn last_turn(self) -> Option<Turn> {
        self.workspace.conversation.with_untracked(|conversation| conversation.last_turn().cloned())
    }

    fn start(self, intent: Intent, message: String) {
        if self.run.read_untracked().is_some() {
            return;
        }
        let scene = untrack(|| self.scene());
        let can_wait = intent != Intent::Again
            && !message.trim().is_empty()
            && *self.models.state.read_untracked() == State::Loading;
        self.is_queued.set(scene.is_none() && can_wait);
        self.refusal
            .set((scene.is_none() && !can_wait).then(|| "Load a model first. It takes one click, above.".into()));
        let Some((client, mut scene)) = scene else { return };
        if intent != Intent::New {
            scene.parent = scene.conversation.last_turn().and_then(|last| last.parent.clone());
        }
        if intent == Intent::Again {
            let seed = scene.settings.draw_seed();
            scene.settings.seed = seed;
            scene.repeats = scene.conversation.last_turn().map(|last| last.origin().clone());
            self.workspace.prefer(move |preferences| preferences.settings.seed = seed);
        }
        let conversation = scene.conversation.id.clone();
        let task = spawn_abortable(async move {
            self.refusal
                .set(self.answer(&client, scene, intent, &message).await.err().map(|refusal| refusal.to_string()));
            self.finish();
        });
        self.run.set(Some(Run { conversation, turn: None, task }));
    }

    async fn answer(self, client: &Client, scene: Scene, intent: Intent, message: &str) -> Result<(), Refusal> {
        let sent = now();
        let plan = scene.plan(client, &self.workspace.index.get_value(), message, sent).await?;
        let mut events = plan.start(client);

        let (mut turn, openings) = (plan.turn, plan.openings);
        let unfinished = turn.replies.iter().filter(|(_, reply)| reply.outcome == Outcome::Unfinished);
        self.live.set(unfinished.map(|(&pane, reply)| (pane, Live { reply: reply.clone(), reading: None })).collect());
        self.run.write().iter_mut().for_each(|run| run.turn = Some(turn.id.clone()));
        if intent == Intent::Again {
            // Hidden panes are not asked again, and keep the replies that they had.
            let hidden = scene
                .conversation
                .last_turn()
                .into_iter()
                .flat_map(|last| &last.replies)
                .filter(|(pane, _)| !scene.panes.contains(pane));
            turn.replies.extend(hidden.map(|(&pane, reply)| (pane, reply.clone())));
        } else if self.draft.with_untracked(|draft| draft == message) {
            self.draft.set(String::new());
            self.end_editing();
        }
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
