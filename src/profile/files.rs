//! Export, import and deletion.

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::domain::profile::{BUILT_IN, Profile, is_kept};
use twofold_core::formats::profile_file;
use twofold_core::keeping::{Keeper, Undo, named_apart};
use twofold_core::lesson::Work;
use web_sys::File;

use super::preferences::Switch;
use crate::drafts::Drafts;
use crate::files::{MOST_TEXT_BYTES, read_text, save};
use crate::undo::Undos;
use crate::widgets::{Confirm, FilePicker, Problem};
use crate::workspace::Workspace;

#[component]
pub fn Files() -> impl IntoView {
    let workspace = Workspace::get();
    let (profile, problem) = (workspace.profile, RwSignal::new(None));
    let export = move |name, write: fn(&Profile) -> String| {
        move |_| save(workspace.storage, name, write(&profile.read()).as_bytes())
    };
    let import = UnsyncCallback::new(move |mut files: Vec<File>| {
        let file = files.remove(0);
        problem.set(None);
        spawn_local(async move {
            let profiles = read_text(&file, MOST_TEXT_BYTES)
                .await
                .and_then(|text| profile_file::read(&text).map_err(|error| error.to_string()));
            match profiles {
                Ok(profiles) if profiles.iter().all(|profile| profile.name.is_empty() && profile.facts.is_empty()) => {
                    problem.try_set(Some(format!("{} has no facts. Give one on each line.", file.name())));
                }
                Ok(profiles) => {
                    let first = profiles[0].id.clone();
                    let add =
                        |profile| workspace.profiles.put(named_apart(profile, &untrack(|| workspace.all_profiles())));
                    profiles.into_iter().for_each(add);
                    workspace.choose_profile(first);
                }
                Err(cause) => _ = problem.try_set(Some(format!("{} was not imported. {cause}", file.name()))),
            }
        });
    });
    let is_example = untrack(|| profile.read().is_example);
    let (label, deed) =
        if is_example { ("Reset example", "Reset an example") } else { ("Delete profile", "Deleted a profile") };
    let question = Signal::derive(move || match (is_example, profile.read().label()) {
        (true, name) => {
            format!("Your changes to {name} will go, and so will its conversations, results and answers to lessons.")
        }
        (false, name) => {
            format!(
                "“{name}” will go, with its facts, memories, conversations, results and answers to lessons, and the characters made from it.{}",
                workspace.lessons_that_need(&workspace.profile_id.read())
            )
        }
    });
    let drafts = Drafts::get();
    let delete = move || {
        let (deleted, mut keeper) = (profile.get_untracked(), Keeper::new(workspace));
        keeper.delete_profile(&deleted.id);
        keeper.delete_where(|work: &Work| work.profile == deleted.id);
        let undo = keeper.into_undo().and(drafts.take_those_of(&deleted.id));
        // An example or a guest is still there, as new.
        let is_gone = Profile::built_in(&deleted.id).is_none();
        workspace.choose_profile(if is_gone { BUILT_IN[0].id.clone() } else { deleted.id.clone() });
        let (offer, detail) =
            (if is_gone { Undos::offer_to_all } else { Undos::offer }, format!("“{}”", deleted.label()));
        offer(workspace.undos, deed, &detail, Undo::new(move || workspace.choose_profile(deleted.id)).and(undo));
    };
    let can_be_invented = !is_example && is_kept(&workspace.profile_id.read_untracked());
    view! {
        <Show when=move || can_be_invented>
            <section class="card form">
                <h3>"Sharing"</h3>
                <Switch label="This person is invented" field=|profile| &mut profile.is_invented />
                <p class="muted">
                    "Only an invented profile can go into a link or a lesson: its name, its style, and the facts that are switched on. You see them all before you share."
                </p>
            </section>
        </Show>
        <section class="card form">
            <h3>"Import, export and delete"</h3>
            <p class="muted">
                "An import makes a new profile, from an export, a text file with one fact on each line, or a SillyTavern persona backup. An export holds the name, facts and style, and no conversations."
            </p>
            <Problem text=problem />
            <div class="actions">
                <Show when=move || !workspace.is_in_class()>
                    <FilePicker label="Import…" accept=".json,.txt,.md" on_pick=import />
                </Show>
                <button on:click=export("twofold-profile.json", profile_file::write)>"Export"</button>
                <button on:click=export("twofold-profile.txt", profile_file::write_text)>"Export as text"</button>
                <Confirm class="danger" label question answer="Delete it all" on_confirm=delete />
            </div>
        </section>
    }
}
