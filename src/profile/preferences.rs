//! How this profile likes to be answered, and whether it saves facts by itself.

use leptos::prelude::*;
use twofold_core::domain::profile::{Length, Profile, ReadingLevel, Style, Tone};

use crate::workspace::Workspace;

#[component]
pub fn Preferences() -> impl IntoView {
    view! {
        <section class="card form">
            <h3>"Style"</h3>
            <div class="choices">
                {choice(
                    "Reading level",
                    [("Simple", ReadingLevel::Simple), ("Expert", ReadingLevel::Expert)],
                    |style| &mut style.reading_level,
                )}
                {choice(
                    "Reply length",
                    [("Short", Length::Short), ("Detailed", Length::Detailed)],
                    |style| &mut style.length,
                )} {choice("Tone", [("Friendly", Tone::Friendly), ("Formal", Tone::Formal)], |style| &mut style.tone)}
            </div>
            <h3>"Learning"</h3>
            <Switch label="Save suggested facts without asking" field=|profile| &mut profile.saves_automatically />
        </section>
    }
}

#[component]
pub fn Switch(label: &'static str, field: fn(&mut Profile) -> &mut bool) -> impl IntoView {
    let workspace = Workspace::get();
    let change = move |event| {
        let is_on = event_target_checked(&event);
        workspace.change_profile(move |profile| *field(profile) = is_on);
    };
    view! {
        <label class="check">
            <input type="checkbox" prop:checked=move || *field(&mut workspace.profile.get()) on:change=change />
            {label}
        </label>
    }
}

fn choice<T: Copy + PartialEq + Send + Sync + 'static>(
    label: &'static str,
    options: [(&'static str, T); 2],
    field: fn(&mut Style) -> &mut Option<T>,
) -> impl IntoView {
    let workspace = Workspace::get();
    let change = move |event| {
        let chosen = options.iter().find(|(name, _)| *name == event_target_value(&event)).map(|&(_, value)| value);
        workspace.change_profile(move |profile| *field(&mut profile.style) = chosen);
    };
    let option = move |(name, value): (&'static str, T)| {
        let is_chosen = move || *field(&mut workspace.profile.with(|profile| profile.style)) == Some(value);
        view! { <option prop:selected=is_chosen>{name}</option> }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <select on:change=change>
                <option>"Any"</option>
                {options.map(option)}
            </select>
        </label>
    }
}
