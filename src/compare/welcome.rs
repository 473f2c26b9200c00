//! The idea, a recording to see it by, and the choice of a model, until one is running.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::profile::is_kept;
use twofold_core::recording::{Playback, STARTERS};

use super::Chat;
use crate::model::{ModelStatus, Models, Offers};
use crate::workspace::Workspace;

/// Another character, example or pane answers the same suggestion at once, if there is a recording of that.
fn replay_on_change(workspace: Workspace, chat: Chat) {
    let showing = Memo::new(move |_| {
        let conversation = workspace.conversation.read();
        let personas = (workspace.character.read().id.clone(), workspace.preferences.read().panes.clone());
        (
            personas,
            workspace.profile_id.get(),
            conversation.id.clone(),
            Playback::showing(&conversation).map(String::from),
        )
    });
    Effect::new(move |before: Option<(_, Id, Id, Option<String>)>| {
        let now = showing.get();
        if let Some((personas, profile, conversation, Some(message))) = before {
            let is_other_example = profile != now.1 && is_kept(&profile) && is_kept(&now.1);
            let has_room = Playback::fits(&workspace.conversation.read_untracked());
            if has_room && (is_other_example || personas != now.0 && conversation == now.2) {
                chat.play(&message);
            }
        }
        now
    });
}

#[component]
pub fn Welcome() -> impl IntoView {
    let (workspace, models, chat, (_, first)) = (Workspace::get(), Models::get(), Chat::get(), STARTERS[0]);
    replay_on_change(workspace, chat);
    let is_new = Memo::new(move |_| {
        workspace.preferences.read().model.is_none()
            && workspace.conversation.read().turns.is_empty()
            && !workspace.is_in_class()
    });
    view! {
        <Show when=move || !models.is_ready()>
            <section class="welcome" class:brief=move || !is_new.get()>
                <Show when=move || is_new.get()>
                    <h2>"One model, two kinds of persona"</h2>
                    <p class="idea">
                        "In "<strong class="role">"role-play"</strong>" the model is someone. In "
                        <strong class="profile">"personalization"</strong>" it adapts to you. "
                        "It runs on this device, and shares nothing that you type."
                    </p>
                    <Show when=move || chat.recording(first).is_some()>
                        <button class="primary play" on:click=move |_| _ = chat.play(first)>
                            "Play a recording: “"
                            {first}
                            "”"
                        </button>
                    </Show>
                </Show>
                <Offers />
            </section>
        </Show>
        <Show when=move || models.refused.read().is_some()>
            <ModelStatus />
        </Show>
    }
}
