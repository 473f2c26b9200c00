//! A message and one pane's reply to it.

use leptos::prelude::*;
use twofold_core::conversation::Outcome;
use twofold_core::pane::Pane;
use twofold_core::transcript::Exchange;

use super::Chat;
use super::markdown::markdown;
use super::prompt::PromptDialog;
use super::uses::Uses;
use crate::characters::avatar;
use crate::widgets::CopyButton;
use crate::workspace::Workspace;

#[component]
pub fn ExchangeView(pane: Pane, exchange: Exchange) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let Exchange { turn, message, reply: first_seen, speaker } = exchange;
    let turn = StoredValue::new(turn);
    let is_running =
        Memo::new(move |_| chat.run.read().as_ref().is_some_and(|run| run.turn.as_ref() == Some(&turn.read_value())));
    let is_last = Memo::new(move |_| workspace.conversation.read().head.as_ref() == Some(&turn.read_value()));
    let live = Memo::new(move |_| is_running.get().then(|| chat.live.read().get(&pane).cloned()).flatten());
    let reply = Memo::new(move |_| {
        let stored = || workspace.conversation.read().turn(&turn.read_value())?.replies.get(&pane).cloned();
        live.get().map(|live| live.reply).or_else(stored).unwrap_or_else(|| first_seen.clone())
    });
    let text = Memo::new(move |_| reply.read().text.clone());
    let outcome = Memo::new(move |_| reply.read().outcome.clone());
    let is_writing = Memo::new(move |_| live.read().is_some() && *outcome.read() == Outcome::Unfinished);

    let reading = move || {
        // Never indeterminate: animating that bar takes a core from the engine on a device without a GPU.
        let fraction = move || {
            live.read().as_ref().and_then(|live| live.reading).map_or(0.0, |(read, total)| read as f64 / total as f64)
        };
        (is_writing.get() && text.read().is_empty())
            .then(|| view! { <label class="reading">"Reading the prompt…"<progress value=fraction /></label> })
    };
    let remark = move |text: &'static str| Some(view! { <p class="remark">{text}</p> }.into_any());
    let ending = move || match outcome.get() {
        Outcome::Unfinished if is_writing.get() => None,
        Outcome::Unfinished => remark("This reply was interrupted."),
        Outcome::Complete if text.read().trim().is_empty() => remark("The model wrote nothing."),
        Outcome::Complete => None,
        Outcome::Length => remark("Cut off at the length set in the settings."),
        Outcome::Erased => remark("This reply was erased."),
        Outcome::Stopped => remark("Stopped."),
        Outcome::Failed(cause) => Some(view! { <p class="problem" role="alert">{cause}</p> }.into_any()),
    };
    let is_withdrawn = move || {
        let conversation = workspace.conversation.read();
        conversation.turn(&turn.read_value()).is_some_and(|turn| workspace.profile.read().withdrawn.hides(turn, pane))
    };

    let shows_prompt = RwSignal::new(false);
    let can_redo = move || is_last.get() && chat.run.read().is_none();
    let speed = move || reply.read().speed().map(|speed| format!("{speed:.0} tokens/s"));
    view! {
        <div class="sent">
            <Show when=can_redo><button class="quiet" on:click=move |_| chat.edit_last()>"Edit"</button></Show>
            <p dir="auto">{message}</p>
        </div>
        <article class="reply" aria-busy=move || is_writing.get().to_string()>
            {speaker.map(|speaker| view! { <p class="speaker"><span aria-hidden="true">{avatar(&speaker.avatar, &speaker.name)}</span>" "{speaker.name}</p> })}
            {reading}
            <div class="text" dir="auto" data-reply>{move || markdown(&text.read())}</div>
            {ending}
            <Show when=move || pane.has_profile() && *outcome.read() != Outcome::Erased><Uses reply /></Show>
            <Show when=move || is_withdrawn() && *outcome.read() != Outcome::Erased><p class="remark">"Later prompts leave this turn out: it holds something that the profile has given up."</p></Show>
            <div class="tools">
                <button class="quiet" on:click=move |_| shows_prompt.set(true)>"Prompt"</button>
                <Show when=can_redo><button class="quiet" on:click=move |_| chat.again()>"Again"</button></Show>
                <CopyButton class="quiet" label="Copy" text />
                <span class="muted">{speed}</span>
            </div>
            <Show when=move || shows_prompt.get()>
                <PromptDialog pane turn=turn.get_value() reply on_close=move || shows_prompt.set(false) />
            </Show>
        </article>
    }
}
