//! One pane: its personas, and its own history.

use leptos::prelude::*;
use twofold_core::character::Character;
use twofold_core::conversation::Outcome;
use twofold_core::pane::Pane;
use twofold_core::transcript::{Line, transcript};

use super::Chat;
use super::reply::ExchangeView;
use crate::characters::avatar;
use crate::profile::ProfilePicker;
use crate::route::{Route, Tab};
use crate::workspace::Workspace;

#[component]
pub fn PaneView(pane: Pane) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let state = Memo::new(move |_| {
        let of_outcome = |outcome: &Outcome| if matches!(outcome, Outcome::Failed(_)) { "failed" } else { "done" };
        match chat.live.read().get(&pane).map(|live| &live.reply) {
            Some(reply) if reply.outcome != Outcome::Unfinished => of_outcome(&reply.outcome),
            Some(reply) if reply.text.is_empty() => "reading",
            Some(_) => "writing",
            None if chat.run.read().as_ref().is_some_and(|run| run.turn.is_none()) => "reading",
            None => workspace
                .conversation
                .read()
                .last_turn()
                .and_then(|last| last.replies.get(&pane))
                .map_or("idle", |reply| of_outcome(&reply.outcome)),
        }
    });
    let lines = Memo::new(move |_| transcript(&workspace.conversation.read(), pane, &workspace.character.read()));
    let key = |line: &Line| match line {
        Line::Exchange(exchange) => (Some(exchange.turn.clone()), None),
        Line::Note { before, text } => (before.clone(), Some(text.clone())),
    };
    let line = move |line| match line {
        Line::Exchange(exchange) => view! { <ExchangeView pane exchange=*exchange /> }.into_any(),
        Line::Note { text, .. } => view! { <p class="note">{text}</p> }.into_any(),
    };
    let subtitle = match pane {
        Pane::Plain => "no persona",
        Pane::Role => "the model is someone",
        Pane::Profile => "the model knows you",
        Pane::Both => "a character who knows you",
    };
    view! {
        <section class=format!("pane {}", pane.id()) data-pane=pane.id() data-state=state aria-label=pane.title()>
            <header>
                <h2>{pane.title()}<span>{subtitle}</span></h2>
                <Personas pane />
            </header>
            <div class="scroller" tabindex="0">
                <div class="transcript">
                    <Show when=move || lines.read().is_empty()><Introduction pane /></Show>
                    <For each=move || lines.get() key=key children=line />
                </div>
            </div>
        </section>
    }
}

#[component]
fn Personas(pane: Pane) -> impl IntoView {
    let workspace = Workspace::get();
    let choice = move |character: Character| {
        let (id, chosen) = (character.id.clone(), character.id.clone());
        view! {
            <button class="avatar" title=character.name.clone() aria-label=character.name.clone()
                aria-pressed=move || (workspace.character.read().id == id).to_string()
                on:click=move |_| workspace.choose_character(chosen.clone())>
                {avatar(&character.avatar, &character.name)}
            </button>
        }
    };
    // One row of faces is enough when both character panes show.
    let has_faces = Memo::new(move |_| pane == Pane::Role || !workspace.preferences.read().panes.contains(&Pane::Role));
    let character = pane.has_character().then(|| {
        view! {
            <div class="persona">
                <strong class="role">{move || workspace.character.read().name.clone()}</strong>
                <div class="faces" role="group" aria-label="Character">
                    {move || has_faces.get().then(|| workspace.all_characters().into_iter().map(choice).collect_view())}
                </div>
                <a href=move || Route::Character(Some(workspace.character.read().id.clone())).href() aria-label="Edit the character">"edit"</a>
            </div>
        }
    });
    let profile = pane.has_profile().then(|| {
        view! { <div class="persona"><ProfilePicker /><a href=Route::Profile(Tab::Facts).href() aria-label="Edit the profile">"edit"</a></div> }
    });
    let base = (pane == Pane::Plain).then(|| {
        view! { <div class="persona"><span class="muted base">{move || workspace.preferences.read().base_prompt.clone()}</span></div> }
    });
    view! { <div class="personas">{character} {profile} {base}</div> }
}

/// What a pane says about itself before the first message.
#[component]
fn Introduction(pane: Pane) -> impl IntoView {
    const FACTS_SHOWN: usize = 6;
    let Workspace { character, profile, .. } = Workspace::get();
    let content = move || {
        match pane {
        Pane::Plain => view! { <p>"The model as it comes, with only the base prompt from the settings. Compare the others with this."</p> }.into_any(),
        Pane::Role => {
            let Character { name, avatar: emoji, tagline, .. } = character.get();
            let tagline = (!tagline.is_empty()).then(|| format!(": {tagline}"));
            view! { <p class="portrait" aria-hidden="true">{avatar(&emoji, &name)}</p><p>"The model plays "<strong>{name}</strong>{tagline}". It knows nothing about you."</p> }.into_any()
        }
        Pane::Profile if profile.read().facts.is_empty() => {
            view! { <p>"This profile has no facts yet. "<a href=Route::Profile(Tab::Facts).href()>"Add a few"</a>", or tell the model about yourself below."</p> }.into_any()
        }
        Pane::Profile => {
            let profile = profile.get();
            let whose = if profile.is_example { format!("You are {}, an invented example.", profile.name) } else { "This is your profile.".into() };
            let facts = profile.facts.iter().filter(|fact| !fact.is_off).take(FACTS_SHOWN).map(|fact| view! { <li class="fact">{fact.text.clone()}</li> }).collect_view();
            view! { <p>{whose}" The model is given the facts that bear on each message."</p><ul class="facts">{facts}</ul> }.into_any()
        }
        Pane::Both => view! { <p><strong>{character.read().name.clone()}</strong>" answers, and is given the facts that bear on each message."</p> }.into_any(),
    }
    };
    view! { <div class="empty">{content}</div> }
}
