//! The library, by kind, with its search and its tags.

use std::collections::BTreeMap;

use leptos::prelude::*;
use twofold_core::domain::character::{Character, Kind};

use super::export::ExportDialog;
use super::library::Imported;
use super::lorebooks::Lorebooks;
use super::{Library, portrait};
use crate::drafts::Drafts;
use crate::route::Route;
use crate::widgets::FilePicker;
use crate::widgets::fields::{self, button, live, paragraph, row};
use crate::workspace::Workspace;

/// Of each kind, before “Show more”.
const PAGE: usize = 36;
const MOST_TAGS: usize = 12;

#[component]
pub fn Characters() -> impl IntoView {
    let (workspace, library) = (Workspace::get(), Library::get());
    let (query, tag, exported) = (RwSignal::new(String::new()), RwSignal::new(String::new()), RwSignal::new(None));
    let shown = RwSignal::new(PAGE);
    let section = move |kind: Kind| {
        let (query, tag, mut count) = (query.get(), tag.get(), 0);
        let is_wanted = |character: &Character| {
            let has_tag = tag.is_empty() || character.tags().iter().any(|own| own.to_lowercase() == tag);
            character.kind == kind && has_tag && character.matches(&query)
        };
        let cards = workspace.map_characters(|character, label| {
            is_wanted(character).then(|| count += 1)?;
            (count <= shown.get()).then(|| card(character, label, exported))
        });
        let more = (count > shown.get())
            .then(|| button(&format!("Show more ({})", count - shown.get()), "", move || *shown.write() += 3 * PAGE));
        let make = (kind == Kind::Individualized).then(|| {
            button(&format!("Make one from {}", workspace.profile.read().label()), "", || {
                Route::Character(Some(super::studio::FROM_PROFILE.into())).open()
            })
        });
        let section = view! {
            <section class="form">
                <div class="heading">
                    <h3>{kind.title()}</h3>
                    <p class="muted grow">{kind.explanation()}</p>
                    {make}
                </div>
                <ul class="cards">{cards.into_iter().flatten().collect::<Vec<_>>()}</ul>
                {more}
            </section>
        };
        (count > 0).then(|| section.into_any())
    };
    // Redrawing the library for each of 500 files would take longer than importing them.
    let is_importing = Memo::new(move |_| library.waiting_files.get() > 0);
    let sections = live(move || {
        let sections: Vec<_> = Kind::ALL.into_iter().filter(|_| !is_importing.get()).filter_map(section).collect();
        if sections.is_empty() && !is_importing.get() {
            vec![paragraph("empty", "No character matches. Try fewer words, or no tag.")]
        } else {
            sections
        }
    });
    view! {
        <main class="view">
            <header>
                <div>
                    <h2>"Characters"</h2>
                    <p class="muted">
                        "Who the model plays. Drop or paste cards here: PNG, CHARX, JSON and lorebooks."
                    </p>
                </div>
                <div class="actions">
                    <FilePicker
                        label="Import…"
                        accept=".png,.charx,.json,.jpg,.jpeg"
                        multiple=true
                        on_pick=UnsyncCallback::new(move |files| library.import(files))
                    />
                    <a class="button primary" href=Route::Character(None).href()>
                        "New character"
                    </a>
                </div>
            </header>
            <div class="form" role="status">
                {live(move || news(library))}
            </div>
            <div class="actions">{fields::search("Search characters", query)}</div>
            <div class="starters" role="group" aria-label="Tags">
                {live(move || if is_importing.get() { Vec::new() } else { tags(workspace, tag) })}
            </div>
            {sections}
            <Lorebooks query />
            {move || {
                exported.get().map(|character| view! { <ExportDialog character on_close=move || exported.set(None) /> })
            }}
        </main>
    }
}

fn card(character: &Character, name: &str, exported: RwSignal<Option<Character>>) -> AnyView {
    let (workspace, library) = (Workspace::get(), Library::get());
    let is_own = Character::built_in(character.id.as_str()).is_none() && workspace.maker().may_delete(character);
    let is_chosen = workspace.character.read().id == character.id;
    let action = |label: &'static str, class: &'static str, act: Box<dyn Fn(Character)>| {
        let (id, spoken) =
            (character.id.clone(), if label == "Talk" { format!("Talk to {name}") } else { format!("{label} {name}") });
        let press = move |_| untrack(|| workspace.find_character(&id)).into_iter().for_each(&act);
        view! {
            <button class=class aria-label=spoken on:click=press>
                {label}
            </button>
        }
    };
    let (drafts, label) = (Drafts::get(), name.to_owned());
    let delete = move |character: Character| {
        let draft = drafts.close(&Route::Character(Some(character.id.clone()))).unwrap_or_default();
        library.delete(&character, &label, draft);
    };
    let talk = move |character: Character| {
        workspace.choose_character(character.id);
        Route::Compare.open();
    };
    view! {
        <li class="card character" class:chosen=is_chosen>
            <span class="portrait">{portrait(character.face(), character.thumbnail.clone())}</span>
            <h4 dir="auto">{name.to_owned()}</h4>
            <p class="muted" dir="auto">
                {character.summary()}
            </p>
            <p class="actions">
                {action("Talk", "", Box::new(talk))}
                {action("Edit", "quiet", Box::new(|character| Route::Character(Some(character.id)).open()))}
                {action("Duplicate", "quiet", Box::new(move |character| library.duplicate(character)))}
                {action(
                    "Export",
                    "quiet",
                    Box::new(move |character| exported.set(workspace.find_to_play(&character.id))),
                )} {is_own.then(|| action("Delete", "quiet", Box::new(delete)))}
            </p>
        </li>
    }
    .into_any()
}

/// The commonest ones.
fn tags(workspace: Workspace, chosen: RwSignal<String>) -> Vec<AnyView> {
    let mut counts = BTreeMap::<String, usize>::new();
    workspace
        .map_characters(|character, _| character.tags())
        .concat()
        .iter()
        .for_each(|tag| *counts.entry(tag.to_lowercase()).or_default() += 1);
    // The filter needs its chip even when no character is left to match it.
    Some(chosen.get_untracked())
        .filter(|tag| !tag.is_empty())
        .into_iter()
        .for_each(|tag| _ = counts.entry(tag).or_default());
    let mut tags: Vec<_> = counts.keys().collect();
    tags.sort_by_key(|&tag| (*tag != *chosen.read_untracked(), std::cmp::Reverse(counts[tag])));
    let chip = |tag: &String| {
        let (own, label) = (StoredValue::new(tag.clone()), twofold_core::base::text::shorten(tag, 24));
        let is_chosen = move || *chosen.read() == *own.read_value();
        let toggle = move |_| chosen.set(if is_chosen() { String::new() } else { own.get_value() });
        view! {
            <button class="chip" aria-pressed=move || is_chosen().to_string() on:click=toggle>
                {label}
            </button>
        }
        .into_any()
    };
    tags.into_iter().take(MOST_TAGS).map(chip).collect()
}

/// How the last import went.
fn news(library: Library) -> Vec<AnyView> {
    const MOST_NAMED: usize = 5;
    let (imported, waiting) = (library.imported.read(), library.waiting_files.get());
    if waiting > 0 {
        return vec![paragraph("note", &format!("Importing: {waiting} to go…"))];
    }
    let cards: Vec<_> = imported.iter().flatten().collect();
    let account = |card: &&Imported| format!("Imported {}. {}", card.name, card.notes.join(" ")).trim().to_owned();
    let summary = match cards.len() {
        0 => "Nothing was imported.".into(),
        1..=MOST_NAMED => cards.iter().map(account).collect::<Vec<_>>().join(" "),
        count => format!(
            "Imported {count} {}.",
            if cards.iter().any(|own| own.is_lorebook) { "files" } else { "characters" }
        ),
    };
    let mut news = Vec::new();
    if !imported.is_empty() {
        news.push(row(
            "note actions",
            vec![paragraph("grow", &summary), button("Dismiss", "quiet", move || library.imported.set(Vec::new()))],
        ));
    }
    news.extend(imported.iter().filter_map(|result| Some(paragraph("problem", result.as_ref().err()?))));
    let noted: Vec<_> =
        cards.iter().filter(|card| !card.notes.is_empty()).map(|card| paragraph("", &account(card))).collect();
    if cards.len() > MOST_NAMED && !noted.is_empty() {
        news.push(crate::widgets::fields::fold(&format!("Notes on {} of them", noted.len()), false, noted));
    }
    news
}
