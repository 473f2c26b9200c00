//! The head of a pane: which character and which profile it answers with.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::character::Character;
use twofold_core::domain::library;
use twofold_core::domain::pane::Pane;

use crate::characters::portrait;
use crate::profile::ProfilePicker;
use crate::route::{Route, Tab};
use crate::workspace::Workspace;

#[component]
pub fn Personas(pane: Pane) -> impl IntoView {
    let workspace = Workspace::get();
    let character = pane.has_character().then(|| view! { <CharacterPicker pane /> });
    let profile = pane.has_profile().then(|| {
        view! {
            <div class="persona">
                <ProfilePicker />
                <a href=Route::Profile(Tab::Facts).href() aria-label="Edit the profile">
                    "edit"
                </a>
            </div>
        }
    });
    let base = (pane == Pane::Plain).then(|| {
        view! {
            <div class="persona">
                <span class="muted base">{move || workspace.preferences.read().base_prompt.clone()}</span>
            </div>
        }
    });
    view! { <div class="personas">{character} {profile} {base}</div> }
}

/// The list has the whole library, and the faces have the recent and the user's own.
#[component]
fn CharacterPicker(pane: Pane) -> impl IntoView {
    let workspace = Workspace::get();
    let chosen = Memo::new(move |_| workspace.character.read().id.clone());
    let listed =
        Memo::new(move |_| workspace.map_characters(|character, label| (character.id.clone(), label.to_owned())));
    let option = move |(id, label): (Id, String)| {
        view! {
            <option value=id.to_string() prop:selected=move || *chosen.read() == id>
                {label}
            </option>
        }
    };
    let faces = Memo::new(move |_| {
        // One row of faces is enough when both character panes show.
        if pane != Pane::Role && workspace.preferences.read().panes.contains(&Pane::Role) {
            return Vec::new();
        }
        let (stored, conversations) = (workspace.characters.items.read(), workspace.conversations.items.read());
        let look = |own: &Character| (own.id.clone(), own.name.clone(), own.face(), own.thumbnail.clone());
        let story = &workspace.conversation.read().story;
        if story.is_shared() {
            return story.cast.iter().filter_map(|member| Some(look(&workspace.find_character(&member.id)?))).collect();
        }
        library::faces(&stored, &conversations, &workspace.profile_id.read(), &chosen.read())
            .into_iter()
            .map(look)
            .collect()
    });
    let face = move |(id, name, face, thumbnail): (Id, String, String, Option<String>)| {
        let own = id.clone();
        view! {
            <button
                class="avatar"
                title=name.clone()
                aria-label=name
                aria-pressed=move || (*chosen.read() == id).to_string()
                on:click=move |_| workspace.choose_character(own.clone())
            >
                {portrait(face, thumbnail)}
            </button>
        }
    };
    view! {
        <div class="persona">
            <select
                class="role"
                aria-label="Character"
                on:change=move |event| workspace.choose_character(event_target_value(&event).as_str().into())
            >
                <For each=move || listed.get() key=Clone::clone children=option />
            </select>
            <div class="faces" role="group" aria-label="Recent and own characters">
                <For each=move || faces.get() key=Clone::clone children=face />
            </div>
            <a href=move || Route::Character(Some(chosen.get())).href() aria-label="Edit the character">
                "edit"
            </a>
        </div>
    }
}
