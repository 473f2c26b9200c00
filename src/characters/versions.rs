//! A character's earlier versions: how each differs from the draft, and the way back to it.

use leptos::prelude::*;
use twofold_core::base::diff::diff;
use twofold_core::domain::character::{Character, MOST_VERSIONS, Version};

use crate::browser::moment;
use crate::undo::Undos;
use crate::widgets::changes_view;
use crate::widgets::fields::{self, Binding, button, fold, live, paragraph, row};

/// Such as “Version 2, 30/12/2026, 09:15”. `place` counts from 0.
pub fn version_label(place: usize, version: &Version) -> String {
    let saved = (version.saved != 0).then(|| format!(", {}", moment(version.saved)));
    format!("Version {}{}", place + 1, saved.unwrap_or_default())
}

pub fn versions(draft: RwSignal<Character>, versions: Vec<Version>) -> Option<AnyView> {
    let (chosen, undos) = (RwSignal::new(versions.len().checked_sub(1)?.to_string()), Undos::get());
    let options =
        versions.iter().enumerate().rev().map(|(place, own)| (place.to_string(), version_label(place, own))).collect();
    let title = format!("Earlier versions ({})", versions.len());
    let earlier = Memo::new(move |_| Some(draft.read().worded_as(versions.get(chosen.read().parse::<usize>().ok()?)?)));
    let changes = live(move || {
        let (old, new) = (earlier.read().as_ref().map(Character::wording).unwrap_or_default(), draft.read().wording());
        let note = if old == new {
            "The draft tells the model the same."
        } else {
            "Struck out: only in that version. Underlined: only in the draft."
        };
        vec![paragraph("muted", note), changes_view(diff(&old, &new))]
    });
    let replace = move |character| draft.set(character);
    let bring_back = move || {
        let before = draft.get();
        earlier.get().into_iter().for_each(replace);
        undos.offer_in_view("Brought an earlier version into the draft", move || replace(before));
    };
    let note = format!(
        "Every Save keeps the one before, up to {MOST_VERSIONS}. The Lab's workbench can test one against another."
    );
    let actions =
        row("actions", vec![button("Bring this version back", "", bring_back), paragraph("muted grow", &note)]);
    Some(fold(&title, false, vec![fields::select("Earlier version", options, Binding::to(chosen)), changes, actions]))
}
