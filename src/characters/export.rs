//! Saves a character as a card file.

use leptos::prelude::*;
use twofold_core::base::text::file_stem;
use twofold_core::domain::character::{Character, Kind};
use twofold_core::formats::card::{self, Bundle, Format};

use super::{Library, picture};
use crate::widgets::Dialog;
use crate::widgets::fields::{button, paragraph, row};
use crate::workspace::Workspace;

#[component]
pub fn ExportDialog(character: Character, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (storage, library) = (Workspace::get().storage, Library::get());
    let offer = |format: Format| {
        let character = character.clone();
        let save = move |bundle: Bundle| async move {
            let stand_in = match bundle.picture() {
                _ if format != Format::Png => None,
                Some(bytes) => picture::as_card(bytes).await,
                None => picture::of_face(&bundle.character.face()),
            };
            let name = file_stem(&bundle.character.name) + format.ending();
            crate::files::save(storage, &name, &card::write(&bundle, format, stand_in.as_deref()));
        };
        button(format.title(), if format == Format::Png { "primary" } else { "" }, move || {
            library.with_files(character.clone(), save)
        })
    };
    let offers = row("actions", Format::ALL.map(offer).into());
    let warning = (character.kind == Kind::Individualized).then(|| {
        paragraph(
            "problem",
            "This character is made from a profile. Anyone who gets the file can read that profile's facts.",
        )
    });
    view! {
        <Dialog title=format!("Export {}", character.name) on_close>
            {warning}
            <p>
                "Every format keeps the whole card, with its lorebook, pictures and other programs' extensions. Most programs open a PNG."
            </p>
            {offers}
        </Dialog>
    }
}
