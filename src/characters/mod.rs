//! The library of characters, and the studio in which they are written.

mod add_ons;
mod export;
mod library;
mod list;
mod lorebook;
mod lorebooks;
mod picture;
mod picture_controls;
mod size;
mod studio;
mod trial;
mod versions;

use leptos::prelude::*;

pub use library::Library;
pub use list::Characters;
pub use lorebooks::attachments;
pub use studio::Studio;
pub use versions::version_label;

use crate::widgets::fields::{self, Binding, live};
use crate::workspace::Workspace;

/// A character's picture, or else its emoji or initial.
pub fn portrait(face: String, thumbnail: Option<String>) -> AnyView {
    let is_initial = face.chars().all(char::is_alphanumeric);
    match thumbnail.filter(|url| url.starts_with("data:image/")) {
        Some(url) => view! { <img class="face" src=url alt="" /> }.into_any(),
        None => view! {
            <span class="face" class:initial=is_initial aria-hidden="true">
                {face}
            </span>
        }
        .into_any(),
    }
}

/// Chooses a character by its id. `none` labels the choice of no character, if that is allowed.
pub fn picker(label: &str, none: Option<&str>, binding: Binding<String>) -> AnyView {
    let (workspace, label) = (Workspace::get(), label.to_owned());
    let none = none.map(|none| (String::new(), none.to_owned()));
    let all = Memo::new(move |_| workspace.map_characters(|character, label| (character.id.to_string(), label.into())));
    live(move || vec![fields::select(&label, none.clone().into_iter().chain(all.get()).collect(), binding)])
}
