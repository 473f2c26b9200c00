//! The Big Five sliders, and the other ways of making a character.

use std::collections::BTreeSet;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::text::shorten;
use twofold_core::domain::character::Character;
use twofold_core::domain::character::traits::Trait;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::seat::Seat;
use twofold_core::domain::settings::Sliders;
use twofold_core::domain::way::Way;

use super::making::EXPLANATION;
use super::settings::change_undoably;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::workspace::Workspace;

fn slider(workspace: Workspace, big: Trait) -> AnyView {
    let get = move || workspace.preferences.read().settings.sliders.strengths[big as usize];
    let set = move |strength: f32| {
        workspace.prefer(move |preferences| preferences.settings.sliders.strengths[big as usize] = strength + 0.0)
    };
    let describe = |strength: f32| if strength == 0.0 { "Off".into() } else { format!("{strength:+.1}") };
    fields::slider(big.title(), [-1.0, 1.0, 0.1], describe, Binding::new(get, set))
}

/// The first added pane's, where that is the user's own and no preset shows a character. Else the chosen one.
fn compared(workspace: Workspace) -> Character {
    let is_hidden = workspace.preferences.read().panes.iter().all(|pane| !pane.has_character());
    let seated = || workspace.characters.get(&workspace.profile.read().seats.first()?.character);
    is_hidden.then(seated).flatten().unwrap_or_else(|| workspace.character.get())
}

/// Puts `character` in three added panes, in place of all that show. The sliders would muddle the comparison.
fn show_three_ways(workspace: Workspace, character: &Id) {
    let Preferences { panes, settings, .. } = workspace.preferences.get_untracked();
    let before = (panes, settings.sliders, workspace.profile.get_untracked().seats);
    let after =
        (BTreeSet::new(), Sliders::default(), Vec::from(Way::ALL.map(|way| Seat::of_character(character, way))));
    let show = move |(panes, sliders, seats): (BTreeSet<Pane>, Sliders, Vec<Seat>)| {
        workspace
            .prefer(move |preferences| (preferences.panes, preferences.settings.sliders) = (panes.clone(), sliders));
        workspace.change_profile(move |profile| profile.seats.clone_from(&seats));
    };
    if before != after {
        show(after);
        workspace.undos.offer_in_view("Showed the three ways", move || show(before));
    }
}

#[component]
pub fn SteeringPanel(#[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let workspace = Workspace::get();
    let characters_only = Binding::new(
        move || workspace.preferences.read().settings.sliders.characters_only,
        move |is_on| workspace.prefer(move |preferences| preferences.settings.sliders.characters_only = is_on),
    );
    let readings = Binding::new(
        move || workspace.preferences.read().shows_readings,
        move |is_on| workspace.prefer(move |preferences| preferences.shows_readings = is_on),
    );
    let three_ways = live(move || {
        let Character { id, name, .. } = compared(workspace);
        let show = move || {
            show_three_ways(workspace, &id);
            on_close.run(());
        };
        vec![button(&format!("Compare {} in three ways", shorten(&name, 30)), "", show)]
    });
    let explanation = move || workspace.preferences.read().shows_readings.then(|| paragraph("muted", EXPLANATION));
    view! {
        <section class="steering card form" aria-label="Steering">
            {paragraph(
                "muted",
                "Each slider adds a direction to the model's activations, from the next reply on. No word of the prompt changes. It shows most in Plain, since a character's examples pull the other way.",
            )}
            {row("sliders", Trait::ALL.map(|big| slider(workspace, big)).into())}
            <div class="actions">
                {fields::check("Steer only the panes with a character", characters_only)}
                {fields::check("Show how far each reply is in character", readings)}
            </div>
            {explanation}
            <div class="actions">
                {three_ways} <span class="muted grow">"By prompt, by steering and by fine-tuning."</span>
                {button("Close", "quiet", move || on_close.run(()))}
            </div>
        </section>
    }
}

/// The sliders act while their panel is closed too, so this says that they do.
#[component]
pub fn SteeringNote() -> impl IntoView {
    let workspace = Workspace::get();
    let words = Memo::new(move |_| workspace.preferences.read().settings.sliders.in_words());
    let reset = move || {
        change_undoably(workspace, "Set the sliders to zero", |preferences| {
            preferences.settings.sliders = Sliders::default()
        })
    };
    view! {
        <Show when=move || !words.read().is_empty()>
            <p class="note actions steered">
                <span class="grow">"Steering: "{words}</span>
                {button("Set to zero", "quiet", reset)}
            </p>
        </Show>
    }
}
