//! Controls that several views use.

mod changes;
pub mod fields;
pub mod json_form;
mod markdown;
mod menu;

pub use changes::changes_view;
pub use markdown::markdown;
pub use menu::Menu;
use std::time::Duration;

use leptos::html;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{File, HtmlInputElement};

use crate::browser;

/// A modal dialog that opens when it is drawn.
#[component]
pub fn Dialog(#[prop(into)] title: String, #[prop(into)] on_close: Callback<()>, children: Children) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || _ = dialog.get().map(|dialog| dialog.show_modal()));
    let close = move |_| dialog.get().iter().for_each(|dialog| dialog.close());
    view! {
        <dialog
            node_ref=dialog
            tabindex="-1"
            aria-label=title.clone()
            on:close=move |_: web_sys::Event| on_close.run(())
        >
            <header>
                <h2>{title.clone()}</h2>
                <button on:click=close>"Close"</button>
            </header>
            {children()}
        </dialog>
    }
}

/// A button for something that takes much with it. It asks first.
#[component]
pub fn Confirm(
    label: &'static str,
    #[prop(into)] question: Signal<String>,
    /// What the button in the dialog says.
    answer: &'static str,
    #[prop(into)] on_confirm: Callback<()>,
    #[prop(optional)] class: &'static str,
) -> impl IntoView {
    let is_asking = RwSignal::new(false);
    let confirm = move |_| {
        is_asking.set(false);
        on_confirm.run(());
    };
    view! {
        <button type="button" class=class on:click=move |_| is_asking.set(true)>
            {label}
        </button>
        <Show when=move || is_asking.get()>
            <Dialog title="Are you sure?" on_close=move || is_asking.set(false)>
                <p>{question}</p>
                <p class="actions">
                    <button type="button" class="danger" on:click=confirm>
                        {answer}
                    </button>
                </p>
            </Dialog>
        </Show>
    }
}

#[component]
pub fn CopyButton(
    label: &'static str,
    #[prop(into)] text: Signal<String>,
    #[prop(optional)] class: &'static str,
) -> impl IntoView {
    let shown = RwSignal::new(label);
    let copy = move |_| {
        let text = text.get_untracked();
        spawn_local(async move {
            shown.try_set(if browser::copy(text).await { "Copied" } else { "The browser refused" });
            set_timeout(move || _ = shown.try_set(label), Duration::from_secs(2));
        });
    };
    view! {
        <button class=class on:click=copy>
            {shown}
        </button>
    }
}

#[component]
pub fn FilePicker(
    label: &'static str,
    accept: &'static str,
    #[prop(optional)] multiple: bool,
    /// Gets one file or more.
    #[prop(into)]
    on_pick: UnsyncCallback<Vec<File>>,
) -> impl IntoView {
    let pick = move |event| {
        let input: HtmlInputElement = event_target(&event);
        let files = crate::files::listed(input.files());
        if !files.is_empty() {
            on_pick.run(files);
        }
        // Picking the same file again must count as a change.
        input.set_value("");
    };
    view! {
        <label class="button">
            {label}<input class="unseen" type="file" accept=accept multiple=multiple on:change=pick />
        </label>
    }
}

/// An error beside the control that caused it.
#[component]
pub fn Problem(#[prop(into)] text: Signal<Option<String>>) -> impl IntoView {
    move || {
        text.get().map(|text| {
            view! {
                <p class="problem" role="alert">
                    {text}
                </p>
            }
        })
    }
}
