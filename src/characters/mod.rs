//! The characters to choose from.

mod editor;

use leptos::prelude::*;
use twofold_core::character::Character;

pub use editor::CharacterEditor;

use crate::route::Route;
use crate::workspace::Workspace;

/// The emoji, or else the name's first letter.
pub fn avatar(emoji: &str, name: &str) -> String {
    if emoji.trim().is_empty() { name.chars().take(1).flat_map(char::to_uppercase).collect() } else { emoji.into() }
}

#[component]
pub fn Characters() -> impl IntoView {
    let workspace = Workspace::get();
    let card = move |character: Character| {
        let Character { id, name, avatar: emoji, tagline, .. } = character;
        let (edit, is_built_in) =
            (Route::Character(Some(id.clone())).href(), Character::built_in(id.as_str()).is_some());
        let is_chosen = workspace.character.read().id == id;
        let play = move |_| {
            workspace.choose_character(id.clone());
            Route::Compare.open();
        };
        view! {
            <li class="card character" class:chosen=is_chosen>
                <span class="portrait" aria-hidden="true">{avatar(&emoji, &name)}</span>
                <h3>{name.clone()}</h3>
                <p class="muted">{tagline}</p>
                <p class="actions">
                    <button aria-label=format!("Talk to {name}") on:click=play>{if is_chosen { "Keep talking" } else { "Talk" }}</button>
                    <a href=edit aria-label=format!("Edit {name}")>{if is_built_in { "Edit a copy" } else { "Edit" }}</a>
                </p>
            </li>
        }
    };
    view! {
        <main class="view">
            <header>
                <div><h2>"Characters"</h2><p class="muted">"Who the model plays in the Role-play and Both panes."</p></div>
                <a class="button primary" href=Route::Character(None).href()>"New character"</a>
            </header>
            <ul class="cards">{move || workspace.all_characters().into_iter().map(card).collect_view()}</ul>
        </main>
    }
}
