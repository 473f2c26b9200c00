//! The panes of the user's own making. Each shows the conversation as its seat sees it, through the presets' views.

use leptos::context::Provider;
use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::chat::round::Seated;
use twofold_core::domain::profile::Profile;
use twofold_core::domain::seat::{MOST_SEATS, Seat};
use twofold_core::domain::way::Way;

use super::Chat;
use super::pane::PaneView;
use crate::characters::version_label;
use crate::route::Route;
use crate::widgets::fields::{live, paragraph};
use crate::workspace::Workspace;

pub fn title(number: usize) -> String {
    format!("Added pane {number}")
}

pub fn seated(workspace: Workspace, seat: &Seat) -> Option<Seated> {
    let more = &workspace.conversation.read().story.lorebooks;
    let character =
        workspace.find_character(&seat.character).map(|own| own.with_lore(&workspace.lorebooks.items.read(), more));
    Seated::find(seat, character, &workspace.testable_profiles())
}

#[component]
pub fn AddSeat() -> impl IntoView {
    let workspace = Workspace::get();
    let add = move |_| {
        // Another person is what most would put beside the presets.
        let taken = workspace.profile.read_untracked().seats.clone();
        let mut others = workspace.testable_profiles().into_iter().skip(1).map(|own| own.id);
        let profile = others.find(|id| taken.iter().all(|seat| seat.profile != *id)).unwrap_or_default();
        workspace.change_profile(move |own| {
            let is_wanted = own.seats.len() < MOST_SEATS;
            own.seats.extend(is_wanted.then(|| Seat { profile: profile.clone(), ..Seat::default() }));
        });
    };
    let is_full = move || workspace.profile.read().seats.len() >= MOST_SEATS;
    view! {
        <button class="quiet" title="Any character, with any profile" disabled=is_full on:click=add>
            "Add a pane"
        </button>
    }
}

#[component]
pub fn Seats() -> impl IntoView {
    let workspace = Workspace::get();
    let seats = Memo::new(move |_| workspace.profile.read().seats.iter().cloned().enumerate().collect::<Vec<_>>());
    view! {
        <For each=move || seats.get() key=Clone::clone let((place, seat))>
            <SeatView place seat />
        </For>
    }
}

#[component]
fn SeatView(place: usize, seat: Seat) -> impl IntoView {
    let (workspace, chat, pane, number) =
        (Workspace::get(), Chat::get().seen_from(seat.clone()), seat.pane(), place + 1);
    let seat = StoredValue::new(seat);
    let found = Memo::new(move |_| seated(workspace, &seat.read_value()));
    let mut seen = workspace;
    seen.conversation = Memo::new(move |_| workspace.conversation.read().seen_from(&seat.read_value()));
    seen.character = Memo::new(move |_| found.get().and_then(|found| found.character).unwrap_or_default());
    seen.profile = Memo::new(move |_| {
        let own = workspace.profile.read();
        found.read().as_ref().map_or_else(|| own.clone(), |found| found.profile_beside(&own))
    });
    seen.memories = Memo::new(|_| Vec::new());
    let is_whole = Memo::new(move |_| found.read().is_some());
    move || {
        let head = untrack(|| head(workspace, place, seat));
        if is_whole.get() {
            view! {
                <Provider value=seen>
                    <Provider value=chat>
                        <PaneView pane own=(number, head) />
                    </Provider>
                </Provider>
            }
            .into_any()
        } else {
            view! {
                <section class="pane plain" data-seat=number aria-label=title(number)>
                    <header>{head}</header>
                    {live(move || vec![lack(workspace, &seat.read_value())])}
                </section>
            }
            .into_any()
        }
    }
}

/// Why a seat cannot answer.
fn lack(workspace: Workspace, seat: &Seat) -> AnyView {
    let character = workspace.find_character(&seat.character).and_then(|own| own.at_version(&seat.version));
    match character.map(|own| own.made(seat.way)) {
        Some(Err(lacking)) => view! {
            <div class="empty">
                <p>{lacking.to_string()}</p>
                <p>
                    <a href=Route::Character(Some(seat.character.clone())).href()>"Open the studio"</a>
                </p>
            </div>
        }
        .into_any(),
        _ => paragraph("empty", "What this pane answered with is no longer there. Choose another above."),
    }
}

fn head(workspace: Workspace, place: usize, seat: StoredValue<Seat>) -> AnyView {
    let choice = move |label: &'static str,
                       none: &'static str,
                       options: Memo<Vec<(Id, String)>>,
                       chosen: Id,
                       set: fn(&mut Seat, Id)| {
        let choose = move |event| {
            let (old, mut new) = (seat.get_value(), seat.get_value());
            set(&mut new, event_target_value(&event).as_str().into());
            if new.character != old.character {
                new.version = Id::default();
            }
            if !new.pane().has_character() {
                new.way = Way::Prompt;
            }
            workspace
                .change_profile(move |own| own.seats.get_mut(place).into_iter().for_each(|own| own.clone_from(&new)));
            // The pane is drawn afresh.
            request_animation_frame(move || {
                crate::browser::focus(&format!("[data-seat='{}'] [aria-label='{label}']", place + 1))
            });
        };
        let options = move || {
            let mut options: Vec<_> = [(Id::default(), none.into())].into_iter().chain(options.get()).collect();
            options.extend(options.iter().all(|(id, _)| *id != chosen).then(|| (chosen.clone(), "(gone)".into())));
            let option = |(id, label): (Id, String)| {
                view! {
                    <option value=id.to_string() prop:selected=id == chosen>
                        {label}
                    </option>
                }
            };
            options.into_iter().map(option).collect_view()
        };
        view! {
            <select aria-label=label on:change=choose>
                {options}
            </select>
        }
    };
    let characters = Memo::new(move |_| workspace.map_characters(|own, label| (own.id.clone(), label.into())));
    let profiles =
        Memo::new(move |_| workspace.testable_profiles().iter().map(|own| (own.id.clone(), own.label())).collect());
    let versions = Memo::new(move |_| {
        let versions =
            workspace.find_character(&seat.read_value().character).map(|own| own.versions).unwrap_or_default();
        versions
            .iter()
            .enumerate()
            .rev()
            .map(|(place, own)| (own.id.clone(), version_label(place, own)))
            .collect::<Vec<_>>()
    });
    let has_versions = move || !versions.read().is_empty() || seat.read_value().version != Id::default();
    let remove = move |_| {
        let (seat, removed) = (seat.get_value(), seat.get_value());
        workspace.change_profile(move |own| _ = (own.seats.get(place) == Some(&seat)).then(|| own.seats.remove(place)));
        let put_back = move |own: &mut Profile| {
            own.seats.insert(place.min(own.seats.len()), removed.clone());
            own.seats.truncate(MOST_SEATS);
        };
        workspace.undos.offer_in_view("Removed a pane", move || workspace.change_profile(put_back));
    };
    let own = seat.get_value();
    let subtitle = own.pane().has_character().then(|| own.way.title().to_lowercase());
    let ways = own.pane().has_character().then(|| {
        let ways = Memo::new(|_| Way::CARRIED.map(|way| (way.id().into(), way.title().into())).into());
        let chosen = if own.way.is_prompt() { Id::default() } else { own.way.id().into() };
        let set = |seat: &mut Seat, id: Id| seat.way = Way::find(id.as_str()).unwrap_or_default();
        choice("Way of making the character", Way::Prompt.title(), ways, chosen, set)
    });
    view! {
        <h2>{title(place + 1)}<span>{subtitle}</span></h2>
        <div class="personas">
            <div class="persona">
                {choice(
                    "Character of the pane",
                    "No character",
                    characters,
                    own.character,
                    |seat, id| seat.character = id,
                )} {ways}
                <Show when=has_versions>
                    {choice(
                        "Version of the character",
                        "As it is now",
                        versions,
                        seat.get_value().version,
                        |seat, id| seat.version = id,
                    )}
                </Show>
                {choice("Profile of the pane", "No profile", profiles, own.profile, |seat, id| seat.profile = id)}
                <button class="quiet" aria-label=format!("Remove added pane {}", place + 1) on:click=remove>
                    "✕"
                </button>
            </div>
        </div>
    }
    .into_any()
}
