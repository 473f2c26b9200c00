//! Controls that stand in a row where there is room, and behind one button on a phone.

use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::Element;

#[component]
pub fn Menu(label: &'static str, children: Children) -> impl IntoView {
    let (is_open, menu) = (RwSignal::new(false), NodeRef::<leptos::html::Div>::new());
    // It stays open for a checkbox, since several may be wanted.
    let click = window_event_listener(ev::click, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        let keeps_open = target.zip(menu.try_get_untracked().flatten()).is_some_and(|(target, menu)| {
            menu.contains(Some(&target)) && !target.closest(".items :is(button, a)").is_ok_and(|found| found.is_some())
        });
        if !keeps_open && is_open.try_get_untracked() == Some(true) {
            is_open.set(false);
        }
    });
    on_cleanup(move || click.remove());
    let press = move |event: web_sys::KeyboardEvent| {
        if event.key() == "Escape" && is_open.get() {
            is_open.set(false);
        }
    };
    view! {
        <div class="menu" node_ref=menu on:keydown=press>
            <button
                class="opener"
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.set(!is_open.get())
            >
                {label}
            </button>
            <div class="items">{children()}</div>
        </div>
    }
}
