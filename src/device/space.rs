//! How much is stored, and how safely.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::browser::{keep_running, megabytes};
use crate::model::Models;
use crate::storage::Persistence;
use crate::widgets::fields::{button, live, paragraph, row};
use crate::workspace::Workspace;

#[component]
pub fn Space() -> impl IntoView {
    let (storage, models) = (Workspace::get().storage, Models::get());
    let (state, has_asked) = (RwSignal::new(None), RwSignal::new(false));
    keep_running(move || {
        models.shelf.models.items.track();
        Box::pin(async move { state.set(Some(Persistence::read().await)) })
    });
    let ask = move || {
        spawn_local(async move {
            state.try_set(Some(Persistence::request().await));
            has_asked.try_set(true);
        })
    };
    live(move || match state.get() {
        _ if storage.database().is_none() => vec![paragraph(
            "",
            "This browser gives no storage, so everything is in memory. Back it up before you close the tab.",
        )],
        None => Vec::new(),
        Some(None) => vec![paragraph(
            "",
            "At this address the browser tells nothing about its storage, and may clear it when space runs low. Keep a backup.",
        )],
        Some(Some(Persistence { is_granted, used_bytes, allowed_bytes })) => {
            let promise = match (is_granted, has_asked.get()) {
                (true, _) => "The storage is persistent: the browser will not clear it to make room.",
                (false, false) => "The storage is not persistent: the browser may clear it when space runs low.",
                (false, true) => {
                    "The browser declined to make it persistent. Installing the app often helps. Keep a backup."
                }
            };
            let state = paragraph(
                "grow",
                &format!("{} of {} used. {promise}", megabytes(used_bytes), megabytes(allowed_bytes)),
            );
            vec![row(
                "actions",
                [state].into_iter().chain((!is_granted).then(|| button("Ask to keep it", "", ask))).collect(),
            )]
        }
    })
}
