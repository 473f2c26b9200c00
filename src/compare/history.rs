//! The chosen profile's earlier conversations.

use leptos::prelude::*;
use twofold_core::conversation::Conversation;

use crate::browser::date;
use crate::widgets::{Confirm, Dialog};
use crate::workspace::Workspace;

#[component]
pub fn History() -> impl IntoView {
    let (workspace, is_open) = (Workspace::get(), RwSignal::new(false));
    let has_any = move || {
        workspace
            .conversations
            .items
            .read()
            .iter()
            .any(|conversation| conversation.profile == workspace.profile.read().id)
    };
    let row = move |conversation: Conversation| {
        let branch = conversation.branch(conversation.head.as_ref());
        let title: String = branch.first().map(|first| first.text.chars().take(80).collect()).unwrap_or_default();
        let (id, deleted) = (conversation.id.clone(), conversation.id.clone());
        let open = move |_| {
            workspace.show_conversation(id.clone());
            is_open.set(false);
        };
        view! {
            <li>
                <button class="link grow" on:click=open>{title.clone()}</button>
                <span class="muted">{date(conversation.last_active())}</span>
                <Confirm class="quiet" label="Delete" question=format!("“{title}” will be gone for good.") answer="Delete the conversation"
                    on_confirm=move || workspace.delete_conversation(&deleted) />
            </li>
        }
    };
    view! {
        <Show when=has_any><button on:click=move |_| is_open.set(true)>"Earlier"</button></Show>
        <Show when=move || is_open.get()>
            <Dialog title=format!("Conversations of {}", workspace.profile.read_untracked().label()) on_close=move || is_open.set(false)>
                <ul class="rows">
                    <For each=move || workspace.conversations_of(&workspace.profile.read().id) key=|conversation| conversation.id.clone() children=row />
                </ul>
            </Dialog>
        </Show>
    }
}
