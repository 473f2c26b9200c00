//! A set-up that came as a link. Nothing of it is used until the user agrees.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::profile::{Invented, Profile, is_kept};
use twofold_core::formats::link::Setup;
use twofold_core::keeping::{adopt, adopt_profile};

use super::Chat;
use crate::links::{invitation, preview};
use crate::route::Route;
use crate::widgets::fields::{button, paragraph};
use crate::workspace::Workspace;

/// A guest and a class store nothing, so their own profile gets the facts.
fn take_on(workspace: Workspace, invented: &Invented) {
    match workspace.profile_id.get_untracked() {
        id if is_kept(&id) => workspace.choose_profile(adopt_profile(&workspace, invented)),
        id => {
            let (own, new) =
                (workspace.profile.get_untracked(), Profile { id, is_example: false, ..invented.profile().clone() });
            workspace
                .undoably("Took the link's profile", "", |keeper| keeper.change(&own, move |own| own.clone_from(&new)));
        }
    }
}

/// Starts a new conversation with `setup`. The user's own settings are set aside, not replaced.
fn use_setup(workspace: Workspace, chat: Chat, setup: &Setup, profile: Option<&Invented>) {
    profile.into_iter().for_each(|profile| take_on(workspace, profile));
    let (character, options, conversation) =
        (adopt(&workspace, &workspace.maker(), &setup.character), setup.options.clone(), Id::random());
    workspace.prefer(move |preferences| {
        preferences.borrow_options(options.clone());
        (preferences.character, preferences.conversation) = (character.clone(), conversation.clone());
    });
    chat.suggest(&setup.message);
    Route::Compare.open();
}

#[component]
pub fn SharedSetup(packed: String) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let content = |(setup, profile): (Setup, Option<Invented>)| {
        let content = vec![
            preview(&setup, profile.as_ref()),
            paragraph("prompt from-character", &setup.character.system_prompt()),
            paragraph(
                "muted",
                "Nothing of yours is overwritten. The set-up opens in a new conversation, and your own settings are one click away.",
            ),
        ];
        (content, button("Use this set-up", "primary", move || use_setup(workspace, chat, &setup, profile.as_ref())))
    };
    invitation(
        "Someone shared a set-up with you",
        Setup::read_with_profile(&packed).map(content).map_err(|error| error.to_string()),
    )
}
