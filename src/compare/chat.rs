//! What the Compare view does: sends, streams, stops, and reads ahead.

use std::collections::BTreeSet;

use futures::StreamExt;
use futures::future::AbortHandle;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::chat::flow::{Answers, Intent};
use twofold_core::chat::round::{Answering, Seated};
use twofold_core::chat::turn::{Refusal, Scene};
use twofold_core::domain::conversation::{Conversation, Turn};
use twofold_core::domain::pane::Pane;
use twofold_core::domain::seat::Seat;
use twofold_core::domain::settings::Settings;
use twofold_core::domain::story::Member;
use twofold_core::recording::Playback;

use super::elsewhere::Elsewhere;
use super::seats::seated;
use crate::browser::{mark_body, now, spawn_abortable};
use crate::drafts::{Drafts, Typed};
use crate::model::{Client, Models, State};
use crate::profile::Learner;
use crate::workspace::Workspace;

/// Typing in an editor should not start a read for every key.
const READ_AHEAD_DELAY_MILLISECONDS: u32 = 150;

/// A message that is being answered.
#[derive(Clone)]
pub struct Sending {
    conversation: Id,
    /// Absent while the prompts are being built.
    pub turn: Option<Id>,
    task: AbortHandle,
}

#[derive(Clone, Copy)]
pub struct Chat {
    workspace: Workspace,
    models: Models,
    learner: Learner,
    draft: Typed,
    /// The id of the turn whose message is being edited, and on the next line the text so far.
    edit: Typed,
    suggested: StoredValue<String>,
    /// What is to be done as soon as a model is ready. A message goes as the box has it by then.
    waiting: RwSignal<Option<Intent>>,
    pub refusal: RwSignal<Option<String>>,
    pub sending: RwSignal<Option<Sending>>,
    answering: RwSignal<Answering>,
    /// Inside a pane of the user's own, that pane's. `answers` are then its own too.
    pub seat: Option<StoredValue<Seat>>,
    pub answers: Memo<Answers>,
    /// Whole replies, for screen readers.
    pub announcement: RwSignal<String>,
    pub elsewhere: Elsewhere,
}

impl Chat {
    pub fn new(workspace: Workspace, models: Models, learner: Learner, drafts: Drafts) -> Self {
        let (sending, answering) = (RwSignal::new(None::<Sending>), RwSignal::<Answering>::default());
        let chat = Self {
            workspace,
            models,
            learner,
            draft: drafts.typed("message"),
            edit: drafts.typed("edit"),
            suggested: StoredValue::default(),
            waiting: RwSignal::default(),
            refusal: RwSignal::default(),
            sending,
            elsewhere: Elsewhere::new(workspace.storage, move || sending.get()?.turn),
            answering,
            seat: None,
            answers: Memo::new(move |_| answering.read().of(None)),
            announcement: RwSignal::default(),
        };
        chat.keep_reading_ahead();
        window_event_listener(leptos::ev::pagehide, move |_| chat.save());
        Effect::watch(move || models.state.get(), move |state, _, _| untrack(|| chat.follow(state)), false);
        Effect::new(move || {
            if matches!(*chat.waiting.read(), Some(Intent::Send { .. }))
                && chat.message().trim().is_empty()
                && !chat.is_shared()
            {
                chat.waiting.set(None);
            }
        });
        // A refusal asks for another message or other settings, and has had its say once it gets them.
        let asked = Memo::new(move |_| (chat.message(), workspace.preferences.read().options()));
        Effect::watch(move || asked.get(), move |_, _, _| chat.refusal.set(None), false);
        Effect::new(move || {
            if chat.edit.get().is_some() && chat.editing().is_none() {
                chat.end_editing();
            }
        });
        Effect::new(move || {
            if chat.is_given_up() {
                chat.stop();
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

    pub fn seen_from(self, seat: Seat) -> Self {
        let seat = StoredValue::new(seat);
        let answers = Memo::new(move |_| self.answering.read().of(Some(&seat.read_value())));
        Self { seat: Some(seat), answers, ..self }
    }

    /// Whether several characters are in the conversation, who can then speak unasked.
    pub fn is_shared(self) -> bool {
        self.workspace.conversation.read().story.is_shared()
    }

    /// Acts on what waited for a model, once that has come or has failed to.
    fn follow(self, state: &State) {
        // After a cancelled download, the offer shows again.
        let has_ended = matches!(state, State::Ready { .. } | State::Failed(_));
        let waiting = has_ended.then(|| self.waiting.write().take()).flatten();
        match (state, waiting) {
            (State::Ready { .. }, Some(Intent::Send { .. })) => self.send(),
            (State::Ready { .. }, Some(intent)) => self.start(intent, None),
            (State::Ready { .. }, None) => self.refusal.set(None),
            (_, Some(Intent::Send { .. })) => self
                .refusal
                .set(Some("The message was not sent, because no model has loaded. It is still in the box.".into())),
            _ => {}
        }
    }

    pub fn is_waiting(self) -> bool {
        self.waiting.read().is_some()
    }

    fn scene(self) -> Option<(Client, Scene)> {
        let (client, settings, model) = self.models.ready(self.workspace)?;
        let sliders = self.workspace.preferences.read().settings.sliders;
        Some((client, self.scene_with(Settings { sliders, ..settings }, model)))
    }

    fn scene_with(self, settings: Settings, model: String) -> Scene {
        let Workspace { preferences, conversation, character, profile, memories, .. } = self.workspace;
        let (preferences, conversation) = (preferences.get(), conversation.get());
        Scene {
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
        }
    }

    /// For the panes as they are set up now, while the live model is a download away.
    pub fn recording(self, message: &str) -> Option<Playback> {
        let settings = self.models.is_far_off().then(|| self.workspace.preferences.read().settings)?;
        let scene = self.scene_with(settings, String::new());
        Playback::with_seats(&scene, &self.seats(&scene), message, now())
    }

    /// Without those that name something that is gone.
    fn seats(self, scene: &Scene) -> Vec<Seated> {
        scene.profile.seats.iter().filter_map(|seat| seated(self.workspace, seat)).collect()
    }

    /// Returns whether there was a recording to play.
    pub fn play(self, message: &str) -> bool {
        let Some(playback) = untrack(|| self.recording(message)) else { return false };
        if !Playback::fits(&self.workspace.conversation.read_untracked()) {
            self.workspace.show_conversation(Id::random());
        }
        self.leave();
        self.announcement.set(playback.announcement());
        // What an earlier recording told the profile goes when that does.
        let earlier: BTreeSet<_> =
            self.workspace.conversation.read_untracked().turns.iter().map(|turn| turn.id.clone()).collect();
        if !self.workspace.profile.read_untracked().suggestions.is_empty() {
            self.workspace.change_profile(move |profile| profile.dismiss_all_from(&earlier));
        }
        self.learner.propose(playback.suggestions.clone());
        self.change(move |conversation| playback.show_in(conversation));
        true
    }

    /// While nothing is being written, has the engine read what the next prompts will start with.
    fn keep_reading_ahead(self) {
        let are_read = RwSignal::new(false);
        mark_body("data-prefixes", move || are_read.get().then_some("read"));
        Effect::new(move |previous: Option<Option<AbortHandle>>| {
            previous.flatten().iter().for_each(AbortHandle::abort);
            are_read.set(false);
            let (client, scene) = self.sending.read().is_none().then(|| self.scene())??;
            Some(spawn_abortable(async move {
                TimeoutFuture::new(READ_AHEAD_DELAY_MILLISECONDS).await;
                // Whatever fails here fails again, and is shown, when a message is sent.
                are_read.set(scene.read_ahead(&client, &self.workspace.index.get_value()).await.is_ok());
                self.workspace.remake_vectors();
            }))
        });
    }

    /// Whether a reply that is being written was erased, or holds what the profile has just given up.
    fn is_given_up(self) -> bool {
        let Some(Sending { turn: Some(turn), conversation, .. }) = self.sending.get() else { return false };
        let (shown, profile) = (self.workspace.conversation.read(), self.workspace.profile.read());
        shown.id == conversation
            && shown.turn(&turn).is_none_or(|turn| turn.replies.keys().any(|&pane| profile.withdrawn.hides(turn, pane)))
    }

    /// The turn whose message is being edited, and the text so far.
    pub fn editing(self) -> Option<(Id, String)> {
        let edit = self.edit.get()?;
        let (turn, text) = edit.split_once('\n')?;
        Some((self.workspace.conversation.read().turn(&turn.into())?.id.clone(), text.into()))
    }

    /// What the box holds: the message that is being edited, or else the draft.
    pub fn message(self) -> String {
        self.editing().map(|(_, text)| text).or_else(|| self.draft.get()).unwrap_or_default()
    }

    pub fn set_message(self, text: String) {
        match untrack(|| self.editing()) {
            Some((turn, _)) => self.edit.set(Some(format!("{turn}\n{text}"))),
            None => self.draft.set(Some(text).filter(|text| !text.is_empty())),
        }
    }

    pub fn send(self) {
        let (message, editing) = untrack(|| (self.message(), self.editing()));
        // A lesson puts its own message in the box. Anywhere else, what is typed is for the live model.
        if editing.is_none() && untrack(|| self.workspace.is_in_class()) && self.play(&message) {
            return self.draft.set(None);
        }
        self.start(Intent::Send { message, replaces: editing.and_then(|(turn, _)| self.turn(&turn)) }, None);
    }

    /// Has one of the cast answer what is in the box, or speak unasked.
    pub fn call_on(self, speaker: Id) {
        self.start(Intent::Send { message: untrack(|| self.message()), replaces: None }, Some(speaker));
    }

    /// Answers a message once more, with a new seed.
    pub fn again(self, turn: Id) {
        if let Some(turn) = self.turn(&turn) {
            let seed = self.workspace.preferences.read_untracked().settings.draw_seed();
            self.start(Intent::Again { turn, seed }, None);
        }
    }

    pub fn resume(self, turn: Id, pane: Pane, start: String) {
        if let Some(turn) = self.turn(&turn) {
            self.start(Intent::Resume { turn, pane, start }, None);
        }
    }

    pub fn rewrite(self, turn: &Id, pane: Pane, text: &str) {
        if let Some(turn) = self.turn(turn).filter(|_| !text.trim().is_empty()) {
            let mut turn = turn.alternative(&self.workspace.profile.read_untracked().withdrawn, now());
            match self.seat {
                Some(seat) => turn.edit_aside(&seat.read_value(), text),
                None => turn.edit_reply(pane, text),
            }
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
        self.edit.set(self.turn(turn).map(|turn| format!("{}\n{}", turn.id, turn.text)));
    }

    pub fn end_editing(self) {
        self.edit.set(None);
    }

    /// Puts a message in the box. What the user has typed there stays in front of it.
    pub fn suggest(self, message: &str) {
        let previous = std::mem::replace(&mut *self.suggested.write_value(), message.into());
        let draft = untrack(|| self.draft.get()).unwrap_or_default();
        let own = draft.strip_suffix(message).or(draft.strip_suffix(&previous)).unwrap_or(&draft);
        self.draft.set(Some(format!("{} {message}", own.trim()).trim().into()));
    }

    pub fn stop(self) {
        self.waiting.set(None);
        if let Some(sending) = self.sending.get_untracked() {
            sending.task.abort();
            self.answering.write().stop();
            self.finish();
        }
    }

    fn leave(self) {
        self.stop();
        self.refusal.set(None);
        self.announcement.set(String::new());
    }

    fn turn(self, id: &Id) -> Option<Turn> {
        self.workspace.conversation.read_untracked().turn(id).cloned()
    }

    fn start(self, intent: Intent, speaker: Option<Id>) {
        if self.sending.read_untracked().is_some() {
            return;
        }
        let is_empty = matches!(&intent, Intent::Send { message, .. } if message.trim().is_empty())
            && !untrack(|| self.is_shared());
        self.refusal.set(is_empty.then(|| Refusal::Empty.to_string()));
        untrack(|| self.give_the_word(&intent, speaker));
        let Some((client, scene)) = untrack(|| self.scene()) else {
            return self.waiting.set((!is_empty).then_some(intent));
        };
        // The seat's pane may be gone before the reply ends.
        let (conversation, asker) = (scene.conversation.id.clone(), self.seat.map(|seat| seat.get_value()));
        let task = spawn_abortable(async move {
            self.refusal.set(self.answer(&client, scene, intent, asker).await.err().map(|refusal| refusal.to_string()));
            self.finish();
        });
        self.sending.set(Some(Sending { conversation, turn: None, task }));
        if self.workspace.preferences.read_untracked().lens.is_some() {
            self.workspace.prefer(|preferences| preferences.lens = None);
        }
    }

    /// Chooses who of the cast answers. A character that was picked from outside it joins.
    fn give_the_word(self, intent: &Intent, speaker: Option<Id>) {
        let Workspace { character, conversation, .. } = self.workspace;
        if self.is_shared() {
            let speaker = speaker.unwrap_or_else(|| intent.speaker(&conversation.read(), &character.read().id));
            self.workspace.choose_character(speaker);
            let member = Member::of(&character.read());
            self.change(move |conversation| conversation.story.admit(&member));
        }
    }

    async fn answer(self, client: &Client, scene: Scene, intent: Intent, asker: Option<Seat>) -> Result<(), Refusal> {
        let conversation = scene.conversation.clone();
        if let Intent::Again { seed, .. } = intent {
            self.workspace.prefer(move |preferences| preferences.settings.seed = seed);
        }
        let seats = untrack(|| self.seats(&scene));
        let round =
            intent.plan_round(scene, &seats, asker.as_ref(), client, &self.workspace.index.get_value(), now()).await?;
        if let Intent::Send { message, replaces } = &intent {
            if untrack(|| self.message()) == *message {
                (if replaces.is_some() { self.edit } else { self.draft }).set(None);
            }
            // What was edited away is no longer offered as a fact.
            let gone = replaces.as_ref().map(|turn| conversation.messages_from(&turn.id));
            if let Some(gone) = gone.filter(|_| !self.workspace.profile.read_untracked().suggestions.is_empty()) {
                self.workspace.change_profile(move |profile| profile.dismiss_all_from(&gone));
            }
        }
        let mut writing = round.write(client);
        self.answering.set(Answering::new(&round));

        let (turn, openings) = (round.turn, round.openings);
        self.sending.write().iter_mut().for_each(|sending| sending.turn = Some(turn.id.clone()));
        self.workspace.conversations.change(&conversation, move |stored| stored.add(turn.clone(), openings.clone()));
        self.learner.propose(round.plans.into_iter().flat_map(|(_, plan)| plan.suggestions).collect());

        while let Some(event) = writing.next().await {
            let is_due = self.answering.write().advance(&event, now());
            if is_due {
                self.save();
            }
        }
        Ok(())
    }

    fn save(self) {
        let Some(Sending { conversation, turn: Some(_), .. }) = self.sending.get_untracked() else { return };
        let (conversations, answers) = (self.workspace.conversations, self.answering.get_untracked());
        // One that was deleted meanwhile stays deleted.
        if let Some(conversation) = untrack(|| conversations.get(&conversation)) {
            conversations.change(&conversation, move |conversation| answers.save_in(conversation));
        }
    }

    fn finish(self) {
        self.save();
        let answers = std::mem::take(&mut *self.answering.write());
        self.announcement.set(answers.announcement());
        self.sending.set(None);
    }
}
