//! The message box, and what stands around it.

use leptos::html;
use leptos::prelude::*;
use twofold_core::domain::story::Member;
use twofold_core::recording::STARTERS;
use web_sys::KeyboardEvent;

use super::Chat;
use crate::browser::is_composing;
use crate::model::{DownloadOffer, Models, State};
use crate::profile::Suggestions;
use crate::widgets::Problem;
use crate::workspace::Workspace;

#[component]
pub fn Composer() -> impl IntoView {
    let (chat, models) = (Chat::get(), Models::get());
    let is_coming = Memo::new(move |_| *models.state.read() == State::Loading);
    let is_busy = Memo::new(move |_| chat.sending.read().is_some() || chat.is_waiting() && is_coming.get());
    let lead = Memo::new(move |_| match chat.recording(STARTERS[0].1) {
        Some(_) => "Play a recording:",
        None if models.is_far_off() => "No recording of this set-up. Try live:",
        None => "Try:",
    });
    let field = NodeRef::<html::Textarea>::new();
    let focus = move || _ = field.get_untracked().map(|field| field.focus());
    let (message, edited) =
        (Memo::new(move |_| chat.message()), Memo::new(move |_| chat.editing().map(|(turn, _)| turn)));
    Effect::new(move || _ = edited.read().is_some().then(focus));
    let escape = window_event_listener(leptos::ev::keydown, move |event| {
        let is_for_dialog = document().query_selector("dialog[open]").is_ok_and(|open| open.is_some());
        match event.key() == "Escape" && !is_for_dialog && !is_composing(&event) {
            true if untrack(|| is_busy.get() || chat.is_waiting()) => chat.stop(),
            true if field.get_untracked().is_some_and(|field| field.matches(":focus") == Ok(true)) => {
                chat.end_editing()
            }
            _ => {}
        }
    });
    on_cleanup(move || escape.remove());
    // Not every browser has `field-sizing`. The frame is awaited so that the field has the new text.
    Effect::new(move || {
        drop(message.read());
        request_animation_frame(move || field.try_get_untracked().flatten().iter().for_each(fit_to_text));
    });

    let starter = move |(label, message): (&'static str, &'static str)| {
        let click = move |_| {
            if chat.play(message) {
                return;
            }
            // What someone has typed is not sent, or lost, by a slip.
            let draft = chat.message();
            let is_free = draft.trim().is_empty() || STARTERS.iter().any(|(_, text)| *text == draft);
            chat.set_message(if is_free { message.into() } else { format!("{draft} {message}") });
            if is_free { chat.send() } else { focus() }
        };
        view! {
            <button class="chip" title=message disabled=is_busy on:click=click>
                {label}
            </button>
        }
    };
    let workspace = Workspace::get();
    let (is_shared, cast) =
        (Memo::new(move |_| chat.is_shared()), Memo::new(move |_| workspace.conversation.read().story.cast.clone()));
    let member = move |Member { id, name }| {
        let title = format!("{name} answers what is in the box, or speaks unasked");
        view! {
            <button class="chip" title=title disabled=is_busy on:click=move |_| chat.call_on(id.clone())>
                {name}
            </button>
        }
    };
    let placeholder = move || match workspace.profile.read().playing().map(|role| role.name.trim()) {
        Some(name) if !name.is_empty() => format!("Message, as {name}"),
        _ => "Message".into(),
    };
    let press = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.shift_key() && !is_composing(&event) {
            event.prevent_default();
            chat.send();
        }
    };
    view! {
        <footer class="composer">
            <Suggestions most=2 />
            <Problem text=chat.refusal />
            {move || match (chat.is_waiting(), edited.read().is_some()) {
                (true, _) if !is_coming.get() => view! { <DownloadOffer on_cancel=move || chat.stop() /> }.into_any(),
                (true, _) => {
                    view! {
                        <p class="muted" role="status">
                            "This will go as soon as the model is ready."
                        </p>
                    }
                        .into_any()
                }
                (_, true) => {
                    view! {
                        <p class="muted actions">
                            "Editing a message. Sending it starts a new branch."
                            <button class="chip" on:click=move |_| chat.end_editing()>
                                "Cancel"
                            </button>
                        </p>
                    }
                        .into_any()
                }
                _ if is_shared.get() => {
                    view! {
                        <p class="starters">
                            "Call on:" <For each=move || cast.get() key=|member| member.id.clone() children=member />
                        </p>
                    }
                        .into_any()
                }
                _ => view! { <p class="starters">{move || lead.get()} {STARTERS.map(starter)}</p> }.into_any(),
            }}
            <div class="message">
                <textarea
                    node_ref=field
                    aria-label="Message"
                    placeholder=placeholder
                    rows="1"
                    dir="auto"
                    prop:value=message
                    on:input=move |event| chat.set_message(event_target_value(&event))
                    on:keydown=press
                />
                <button class="primary" disabled=is_busy on:click=move |_| chat.send()>
                    "Send"
                </button>
                <button disabled=move || !is_busy.get() on:click=move |_| chat.stop()>
                    "Stop"
                </button>
            </div>
            <p class="caveat">
                <span class="roomy">"Replies come from a small model. They are "</span>
                <span class="tight">"A small model: replies are "</span>
                "unfiltered and may be wrong."
            </p>
        </footer>
    }
}

fn fit_to_text(field: &web_sys::HtmlTextAreaElement) {
    let style = web_sys::HtmlElement::style(field);
    _ = style.remove_property("height");
    let (hidden, height) = (field.scroll_height() - field.client_height(), field.offset_height());
    if hidden > 0 {
        _ = style.set_property("height", &format!("{}px", height + hidden));
    }
}
