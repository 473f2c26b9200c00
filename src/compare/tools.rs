//! The row of buttons under a reply.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::conversation::{Author, Outcome, Reply};
use twofold_core::domain::pane::Pane;
use twofold_core::recording::Playback;

use super::Chat;
use super::lens::LensView;
use super::prompt::PromptDialog;
use super::scrolling::bring_up;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::widgets::{CopyButton, Dialog};
use crate::workspace::Workspace;

/// `can_branch` is false while a reply is being written, and for a turn that later prompts leave out.
#[component]
pub fn Tools(pane: Pane, turn: StoredValue<Id>, reply: Memo<Reply>, can_branch: Memo<bool>) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let (shows_prompt, is_editing, edited) = (RwSignal::new(false), RwSignal::new(false), RwSignal::new(String::new()));
    let text = Signal::derive(move || reply.read().text.clone());
    // No model was ever asked for a reply from a chat log.
    let has_prompt = move || !reply.read().model.is_empty();
    let branching = live(move || {
        if !can_branch.get() {
            return Vec::new();
        }
        let is_unfinished = matches!(reply.read().outcome, Outcome::Length | Outcome::Stopped | Outcome::Unfinished)
            || reply.read().author != Author::Model;
        let edit = move || {
            // What was typed outlasts a slip on Escape.
            if edited.read().trim().is_empty() {
                edited.set(text.get());
            }
            is_editing.set(true);
            request_animation_frame(|| crate::browser::focus("dialog textarea"));
        };
        let has_message = chat.is_shared()
            || workspace
                .conversation
                .read_untracked()
                .turn(&turn.read_value())
                .is_some_and(|turn| !turn.text.is_empty());
        let mut buttons: Vec<_> =
            has_message.then(|| button("Again", "quiet", move || chat.again(turn.get_value()))).into_iter().collect();
        buttons.push(button("Rewrite", "quiet", edit));
        buttons.extend(
            is_unfinished.then(|| button("Continue", "quiet", move || chat.resume(turn.get_value(), pane, text.get()))),
        );
        buttons
    });
    let alternatives = live(move || {
        let conversation = workspace.conversation.read();
        let all: Vec<_> = conversation
            .turn(&turn.read_value())
            .into_iter()
            .flat_map(|own| conversation.alternatives(own))
            .map(|turn| &turn.id)
            .collect();
        let Some(place) = all
            .iter()
            .position(|id| **id == *turn.read_value())
            .filter(|_| all.len() > 1 && chat.sending.read().is_none())
        else {
            return Vec::new();
        };
        let step = |label: &'static str, sign: &'static str, place: usize| {
            let target = all[place % all.len()].clone();
            view! {
                <button class="quiet" data-repeats aria-label=label on:click=move |_| chat.show(target.clone())>
                    {sign}
                </button>
            }
            .into_any()
        };
        let noun = if Playback::fits(&conversation) { "Recording " } else { "" };
        let count = paragraph("muted", &format!("{noun}{} of {}", place + 1, all.len()));
        vec![row(
            "alternatives",
            vec![
                step("Previous alternative", "‹", place + all.len() - 1),
                count,
                step("Next alternative", "›", place + 1),
            ],
        )]
    });
    // A preset's lens is in the preferences, where a lesson can open it.
    let seat_lens = chat.seat.map(|_| RwSignal::new(false));
    let has_lens = Memo::new(move |_| {
        seat_lens.map_or_else(|| workspace.preferences.read().lens == Some((turn.get_value(), pane)), |own| own.get())
    });
    let (shows_details, tools) = (RwSignal::new(false), NodeRef::<leptos::html::Div>::new());
    let toggle_lens = move |_| {
        let reply = tools.get().and_then(|tools| tools.parent_element()).filter(|_| has_lens.get());
        request_animation_frame(move || reply.iter().for_each(bring_up));
        let lens = (!has_lens.get()).then(|| (turn.get_value(), pane));
        match seat_lens {
            Some(own) => own.set(lens.is_some()),
            None => workspace.prefer(move |preferences| preferences.lens = lens.clone()),
        }
    };
    let invitation = match pane {
        Pane::Role => "see what the character did",
        Pane::Profile => "see what the profile did",
        Pane::Plain | Pane::Both => "see what each did",
    };
    let save = move || {
        is_editing.set(false);
        chat.rewrite(&turn.get_value(), pane, &edited.get());
        edited.try_set(String::new());
    };
    view! {
        <div class="tools" node_ref=tools>
            <Show when=move || pane != Pane::Plain && can_branch.get() && has_prompt()>
                <button
                    class="lens-opener"
                    aria-label="Lens"
                    title=invitation
                    aria-expanded=move || has_lens.get().to_string()
                    on:click=toggle_lens
                >
                    <strong>"Lens"</strong>
                </button>
            </Show>
            <Show when=has_prompt>{button("Prompt", "quiet", move || shows_prompt.set(true))}</Show>
            {branching}
            <CopyButton class="quiet" label="Copy" text />
            <Show when=has_prompt>
                <button
                    class="quiet"
                    aria-expanded=move || shows_details.get().to_string()
                    on:click=move |_| shows_details.set(!shows_details.get())
                >
                    "Details"
                </button>
            </Show>
            {alternatives}
        </div>
        <Show when=move || shows_details.get()>
            <p class="muted details">{move || reply.read().details()}</p>
        </Show>
        <Show when=move || has_lens.get() && can_branch.get()>
            <LensView
                pane
                turn
                reply
                on_drawn=move || tools.try_get_untracked().flatten().iter().for_each(|row| bring_up(row))
            />
        </Show>
        <Show when=move || shows_prompt.get()>
            <PromptDialog pane turn=turn.get_value() reply on_close=move || shows_prompt.set(false) />
        </Show>
        <Show when=move || is_editing.get()>
            <Dialog title="Rewrite the reply" on_close=move || is_editing.set(false)>
                {fields::text(
                    "Reply",
                    "The conversation branches here. The original stays, as an alternative.",
                    6,
                    Binding::to(edited),
                )}
                <div class="actions">
                    <button class="primary" disabled=move || edited.read().trim().is_empty() on:click=move |_| save()>
                        "Save and branch"
                    </button>
                </div>
            </Dialog>
        </Show>
    }
}
