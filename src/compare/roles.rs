//! Whom the user plays.

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::Id;
use twofold_core::domain::profile::OwnRole;
use twofold_core::domain::story::MOST_NOTE_CHARACTERS;
use twofold_core::formats::profile_file;
use web_sys::File;

use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::widgets::{FilePicker, Problem};
use crate::workspace::Workspace;

/// A field that takes no more than a note's length, and says so.
pub fn bounded(
    label: &str,
    hint: &str,
    get: impl Fn() -> String + Send + Sync + 'static,
    set: impl Fn(String) + Send + Sync + 'static,
) -> AnyView {
    let problem = RwSignal::new(None);
    let set = move |text: String| {
        let is_too_long = text.chars().count() > MOST_NOTE_CHARACTERS;
        problem.set(
            is_too_long.then(|| format!("That is more than {MOST_NOTE_CHARACTERS} characters, so it is not taken.")),
        );
        if !is_too_long {
            set(text);
        }
    };
    row("", vec![fields::text(label, hint, 3, Binding::new(get, set)), view! { <Problem text=problem /> }.into_any()])
}

pub fn roles() -> AnyView {
    let (workspace, problem) = (Workspace::get(), RwSignal::new(None));
    let playing = Memo::new(move |_| workspace.profile.read().playing().cloned().unwrap_or_default());
    let has_role = Memo::new(move |_| workspace.profile.read().playing().is_some());
    let options = Memo::new(move |_| {
        let option = |role: &OwnRole| {
            (role.id.to_string(), if role.name.trim().is_empty() { "Unnamed" } else { &role.name }.into())
        };
        let roles = &workspace.profile.read().roles;
        [(String::new(), "No role".to_owned())].into_iter().chain(roles.iter().map(option)).collect::<Vec<_>>()
    });
    let choose =
        move |id: String| workspace.change_profile(move |own| own.role = (!id.is_empty()).then(|| id.as_str().into()));
    let add = move |roles: Vec<OwnRole>| {
        workspace.change_profile(move |own| {
            own.role = roles.first().map(|role| role.id.clone());
            let new: Vec<_> =
                roles.iter().filter(|role| own.roles.iter().all(|known| known.id != role.id)).cloned().collect();
            own.roles.extend(new);
        });
    };
    let import = move |files: Vec<File>| {
        let profile = workspace.profile_id.get_untracked();
        spawn_local(async move {
            let text = crate::files::read_text(&files[0], crate::files::MOST_TEXT_BYTES).await;
            let roles = text.and_then(|text| profile_file::read_roles(&text).map_err(|error| error.to_string()));
            problem.try_set(roles.as_ref().err().map(|cause| format!("{} was not imported. {cause}", files[0].name())));
            roles.ok().filter(|_| workspace.profile_id.get_untracked() == profile).into_iter().for_each(add);
        });
    };
    let write = move |field: fn(&mut OwnRole) -> &mut String| {
        move |text: String| {
            let id = playing.read_untracked().id.clone();
            workspace.change_profile(move |own| {
                own.roles.iter_mut().filter(|role| role.id == id).for_each(|role| field(role).clone_from(&text))
            });
        }
    };
    let delete = move || {
        let role = playing.get_untracked();
        let id = role.id.clone();
        workspace.change_profile(move |own| own.roles.retain(|role| role.id != id));
        workspace.undos.offer("Deleted a role", "", twofold_core::keeping::Undo::new(move || add(vec![role])));
    };
    let details = live(move || {
        if !has_role.get() {
            return vec![paragraph(
                "muted",
                "A role is fiction: every character is told it, and it is no fact of your profile.",
            )];
        }
        let name = Binding::new(move || playing.read().name.clone(), write(|role| &mut role.name));
        vec![
            fields::text("Your name in the story", "What the characters call you, and a card's {{user}}.", 1, name),
            bounded(
                "Who you are",
                "Every character is told this. It is a card's {{persona}}.",
                move || playing.read().description.clone(),
                write(|role| &mut role.description),
            ),
        ]
    });
    let create = move || {
        // A second press finds the first still blank.
        let blank = workspace
            .profile
            .read_untracked()
            .roles
            .iter()
            .find(|own| own.name.is_empty() && own.description.is_empty())
            .cloned();
        add(vec![blank.unwrap_or_else(|| OwnRole { id: Id::random(), ..OwnRole::default() })]);
        request_animation_frame(|| crate::browser::focus("dialog input[dir]"));
    };
    let chosen = Binding::new(move || playing.read().id.to_string(), choose);
    view! {
        {live(move || vec![fields::select("Your role", options.get(), chosen)])}
        {details}
        <div class="actions">
            {button("New role", "", create)}
            <FilePicker label="Import SillyTavern personas…" accept=".json" on_pick=UnsyncCallback::new(import) />
            <Show when=move || has_role.get()>{button("Delete the role", "quiet", delete)}</Show>
        </div>
        <Problem text=problem />
    }
    .into_any()
}
