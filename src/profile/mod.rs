//! The profile: its name and its facts.

mod facts;

use leptos::prelude::*;
use twofold_core::profile::Profile;
use twofold_core::profile_file;

use crate::browser::{describe, save_file};
use crate::widgets::{Confirm, Problem};
use crate::workspace::Workspace;
use facts::Facts;

#[component]
pub fn ProfilePicker() -> impl IntoView {
    let workspace = Workspace::get();
    let option = move |profile: Profile| {
        let is_chosen = workspace.profile.read().id == profile.id;
        view! { <option value=profile.id.to_string() prop:selected=is_chosen>{profile.label()}</option> }
    };
    view! {
        <select class="profile" aria-label="Profile" on:change=move |event| workspace.choose_profile(event_target_value(&event).as_str().into())>
            {move || workspace.all_profiles().into_iter().map(option).collect_view()}
        </select>
    }
}

#[component]
pub fn ProfileView() -> impl IntoView {
    let workspace = Workspace::get();
    let (profile, problem) = (workspace.profile, RwSignal::new(None));
    let create = move |_| {
        let profile = Profile::new("");
        workspace.profiles.put(profile.clone());
        workspace.choose_profile(profile.id);
    };
    let rename = move |event| {
        let name = event_target_value(&event);
        workspace.change_profile(move |profile| profile.name = name.clone());
    };
    let export = move |_| {
        problem.set(save_file("twofold-profile.json", &profile_file::write(&profile.read())).err().map(describe))
    };
    view! {
        <main class="view narrow">
            <header>
                <div><h2>"Profile"</h2><p class="muted">"What the model knows about you in the Personalized and Both panes. It never leaves this device."</p></div>
                <div class="actions"><ProfilePicker /><button class="primary" on:click=create>"New profile"</button></div>
            </header>
            <section class="card form">
                <Show when=move || profile.read().is_example>
                    <p class="note">"This is an example: an invented person. Change it as you like, or make a new profile of your own."</p>
                </Show>
                <label class="field"><span>"Name"</span><input maxlength="60" prop:value=move || profile.read().name.clone() on:input=rename /></label>
                <Facts />
                <Problem text=problem />
                <div class="actions">
                    <button on:click=export>"Export"</button>
                    <Confirm class="danger" label="Delete profile" question="Its facts and its conversations will be gone for good." answer="Delete the profile"
                        on_confirm=move || workspace.delete_profile(&profile.get_untracked().id) />
                </div>
            </section>
        </main>
    }
}
