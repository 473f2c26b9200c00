//! A message and one pane's reply to it.

use leptos::prelude::*;
use twofold_core::chat::transcript::Exchange;
use twofold_core::domain::character::face;
use twofold_core::domain::conversation::{Author, Outcome};
use twofold_core::domain::lore;
use twofold_core::domain::opening::Speaker;
use twofold_core::domain::pane::Pane;
use twofold_core::recording::is_label;

use super::Chat;
use super::guard::GuardNotes;
use super::making::{self, Reading};
use super::tools::Tools;
use super::uses::Uses;
use crate::characters::portrait;
use crate::report::recording_label;
use crate::widgets::fields::{button, paragraph};
use crate::widgets::markdown;
use crate::workspace::Workspace;

#[component]
pub fn ExchangeView(pane: Pane, exchange: Exchange) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let Exchange { turn, message, reply: first_seen, speaker, is_hidden } = exchange;
    let turn = StoredValue::new(turn);
    let is_running = Memo::new(move |_| {
        chat.sending.read().as_ref().is_some_and(|sending| sending.turn.as_ref() == Some(&turn.read_value()))
    });
    let live = Memo::new(move |_| is_running.get().then(|| chat.answers.read().get(pane).cloned()).flatten());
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
    let remark = move |text: &str| paragraph("remark", text);
    let is_elsewhere = Memo::new(move |_| chat.elsewhere.is_writing(&turn.read_value()));
    let ending = move || match outcome.get() {
        Outcome::Unfinished if is_writing.get() => None,
        Outcome::Unfinished if is_elsewhere.get() => Some(remark("Another tab is writing this reply.")),
        Outcome::Failed(cause) => Some(
            view! {
                <p class="problem" role="alert">
                    {cause}
                </p>
            }
            .into_any(),
        ),
        _ => reply.read().shortfall().map(remark),
    };
    let is_withdrawn = move || {
        let conversation = workspace.conversation.read();
        conversation.turn(&turn.read_value()).is_some_and(|turn| workspace.profile.read().withdrawn.hides(turn, pane))
    };

    let is_idle = Memo::new(move |_| chat.sending.read().is_none());
    let can_branch = Memo::new(move |_| {
        is_idle.get()
            && !(is_elsewhere.get() && *outcome.read() == Outcome::Unfinished)
            && *outcome.read() != Outcome::Erased
            && !is_withdrawn()
    });
    let credit = Memo::new(move |_| reply.read().credit());
    let author = move || {
        credit.get().map(|credit| {
            remark(if is_hidden { "A hidden message of the chat log. The model does not see it." } else { credit })
        })
    };
    let recorded = Memo::new(move |_| {
        reply.with(|reply| (reply.author == Author::Model).then(|| (reply.model.clone(), reply.settings.seed)))
    });
    let has_recordings = Memo::new(move |_| {
        workspace
            .conversation
            .read()
            .turns
            .first()
            .is_some_and(|first| first.replies.values().any(|own| is_label(&own.model)))
    });
    let live_label =
        move |model: &str| has_recordings.get().then(|| paragraph("muted", &format!("Live, from {model}")));
    let (read, said) = (speaker.as_ref().map(|speaker| speaker.character.clone()), message.clone());
    let can_be_read = Memo::new(move |_| {
        workspace.preferences.read().shows_readings && !is_writing.get() && !text.read().trim().is_empty()
    });
    let reading_of_character = move || {
        let character = read.clone().filter(|_| can_be_read.get())?;
        Some(view! { <Reading character message=said.clone() text /> })
    };
    let sent = (!message.is_empty()).then(|| {
        view! {
            <div class="sent">
                <Show when=move || is_idle.get()>{button("Edit", "quiet", move || chat.edit(&turn.get_value()))}</Show>
                <p dir="auto">{message}</p>
            </div>
        }
    });
    view! {
        {sent}
        <article class="reply" aria-busy=move || is_writing.get().to_string()>
            <div class="byline">
                {speaker.map(speaker_line)}
                {move || {
                    recorded
                        .get()
                        .and_then(|(model, seed)| recording_label(&model, seed).or_else(|| live_label(&model)))
                }}
            </div>
            {reading}
            <div class="text" dir="auto" data-reply>
                {move || markdown(&text.read())}
            </div>
            {ending}
            {author}
            {making::notes(pane, reply)}
            {reading_of_character}
            {move || lore::given_up(&reply.read().lore).map(|warning| view! { <p class="remark">{warning}</p> })}
            <Show when=move || pane.has_profile() && *outcome.read() != Outcome::Erased>
                <Uses reply />
                <GuardNotes reply />
            </Show>
            <Show when=move || is_withdrawn() && *outcome.read() != Outcome::Erased>
                <p class="remark">
                    "Later prompts leave this turn out: it may hold something that you deleted or changed."
                </p>
            </Show>
            <Tools pane turn reply can_branch />
        </article>
    }
}

fn speaker_line(speaker: Speaker) -> AnyView {
    let stored = Workspace::get().characters.items.read_untracked();
    let thumbnail = stored.iter().find(|own| own.id == speaker.character).and_then(|own| own.thumbnail.clone());
    view! { <p class="speaker">{portrait(face(&speaker.avatar, &speaker.name), thumbnail)}" "{speaker.name}</p> }
        .into_any()
}

/// `is_open` while no reply follows it, so that another can be chosen.
pub fn greeting(speaker: Speaker, text: &str, is_open: bool) -> AnyView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let count = workspace.character.read_untracked().greetings().len();
    let next = move || chat.change(move |conversation| conversation.greeting = (conversation.greeting + 1) % count);
    view! {
        <article class="reply greeting">
            {speaker_line(speaker)} <div class="text" dir="auto">
                {markdown(text)}
            </div> <div class="actions">
                <p class="remark">"The card's greeting."</p>
                {(is_open && count > 1).then(|| button("Another greeting", "quiet", next))}
            </div>
        </article>
    }
    .into_any()
}
