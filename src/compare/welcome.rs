//! The idea, a recording to see it by, and the choice of a model, until one is running.

use leptos::prelude::*;
use twofold_core::recording::STARTERS;

use super::Chat;
use crate::model::{ModelStatus, Models, Offers};
use crate::workspace::Workspace;

#[component]
pub fn Welcome() -> impl IntoView {
    let (workspace, models, chat, (_, first)) = (Workspace::get(), Models::get(), Chat::get(), STARTERS[0]);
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
                            "See both answer “"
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
