//! Sends whatever is dropped or pasted on the page to the view that can open it.

use js_sys::Array;
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, Element, File};

use crate::characters::Library;
use crate::compare::import_chat_log;
use crate::files::listed;
use crate::lessons::Inbox;
use crate::model::Models;
use crate::route::Route;
use crate::workspace::Workspace;

pub fn listen(workspace: Workspace, models: Models, library: Library, inbox: Inbox, route: Memo<Route>) {
    let open = move |mut files: Vec<File>| {
        let mut take = |ending: &str| {
            files.extract_if(.., |file| file.name().to_lowercase().ends_with(ending)).collect::<Vec<_>>()
        };
        if let Some(model) = take(".gguf").pop() {
            models.open_file(model);
            Route::Device.open();
        }
        take(".jsonl").into_iter().for_each(|log| import_chat_log(workspace, log));
        if let Route::Character(_) = route.get_untracked() {
            library.dropped.set(files.extract_if(.., |file| file.type_().starts_with("image/")).last());
        }
        spawn_local(async move {
            let cards = inbox.take(files, route.get_untracked()).await;
            if !cards.is_empty() {
                library.import(cards);
                Route::Characters.open();
            }
        });
    };
    // A file dropped anywhere would otherwise replace the page.
    window_event_listener(ev::dragover, |event| {
        if event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
        }
    });
    window_event_listener(ev::drop, move |event| {
        let files = listed(event.data_transfer().and_then(|data| data.files()));
        if !files.is_empty() {
            event.prevent_default();
            open(files);
        }
    });
    window_event_listener(ev::paste, move |event| {
        let Some(data) = event.unchecked_ref::<ClipboardEvent>().clipboard_data() else { return };
        let (mut files, text) = (listed(data.files()), data.get_data("text/plain").unwrap_or_default());
        let is_in_field = event
            .target()
            .and_then(|target| target.dyn_into::<Element>().ok())
            .is_some_and(|target| target.matches("input, textarea") == Ok(true));
        if route.get_untracked() == Route::Characters
            && (!is_in_field || text.is_empty() || text.trim_start().starts_with('{'))
        {
            event.prevent_default();
            if files.is_empty() && !text.trim().is_empty() {
                files.extend(File::new_with_str_sequence(&Array::of1(&text.into()), "Pasted text"));
            }
            open(files);
        }
    });
}
