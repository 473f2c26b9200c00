//! One pane: its personas, and its own history.

use leptos::prelude::*;
use twofold_core::chat::transcript::{Line, STARTS_EMPTY, transcript};
use twofold_core::chat::user_name;
use twofold_core::domain::character::Kind;
use twofold_core::domain::conversation::Outcome;
use twofold_core::domain::pane::Pane;

use super::Chat;
use super::personas::Personas;
use super::reply::{ExchangeView, greeting};
use super::scrolling::follow;
use crate::characters::portrait;
use crate::route::{Route, Tab};
use crate::widgets::fields::button;
use crate::workspace::Workspace;

/// Drawing a long chat whole would stall the page.
const PAGE: usize = 30;

#[component]
pub fn PaneView(
    pane: Pane,
    /// For a pane of the user's own: its number, and its head.
    #[prop(optional)]
    own: Option<(usize, AnyView)>,
) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let state = Memo::new(move |_| {
        let of_outcome = |outcome: &Outcome| if matches!(outcome, Outcome::Failed(_)) { "failed" } else { "done" };
        match chat.answers.read().get(pane).map(|live| &live.reply) {
            Some(reply) if reply.outcome != Outcome::Unfinished => of_outcome(&reply.outcome),
            Some(reply) if reply.text.is_empty() => "reading",
            Some(_) => "writing",
            None if chat.sending.read().as_ref().is_some_and(|sending| sending.turn.is_none()) => "reading",
            None => workspace
                .conversation
                .read()
                .last_turn()
                .and_then(|last| last.replies.get(&pane))
                .map_or("idle", |reply| of_outcome(&reply.outcome)),
        }
    });
    // Each profile and conversation starts again with the latest lines only.
    let (shown, conversation) = (RwSignal::new(PAGE), Memo::new(move |_| workspace.conversation.read().id.clone()));
    Effect::watch(move || conversation.get(), move |_, _, _| shown.set(PAGE), false);
    let lines = Memo::new(move |_| {
        let profile = workspace.profile.read();
        let mut lines =
            transcript(&workspace.conversation.read(), pane, &workspace.character.read(), user_name(&profile, pane));
        let hidden = lines.len().saturating_sub(shown.get());
        (lines.split_off(hidden), hidden)
    });
    let key = |line: &Line| match line {
        Line::Exchange(exchange) => (Some(exchange.turn.clone()), None),
        Line::Note { before, text } => (before.clone(), Some(text.clone())),
        Line::Greeting { before, speaker, text } => (before.clone(), Some(format!("{} {text}", speaker.character))),
    };
    let line = move |line| match line {
        Line::Exchange(exchange) => view! { <ExchangeView pane exchange=*exchange /> }.into_any(),
        Line::Note { text, .. } if chat.seat.is_some() && text == STARTS_EMPTY => view! {
            <p class="note">
                "This choice has not seen the earlier messages. Each character and profile keeps its own replies."
            </p>
        }
        .into_any(),
        Line::Note { text, .. } => view! { <p class="note">{text}</p> }.into_any(),
        Line::Greeting { before, speaker, text } => greeting(speaker, &text, before.is_none()),
    };
    let subtitle = match pane {
        Pane::Plain => "no persona",
        Pane::Role => "the model is someone",
        Pane::Profile => "the model knows you",
        Pane::Both => "a character who knows you",
    };
    let scroller = NodeRef::new();
    let growth = Memo::new(move |_| (state.get(), chat.answers.read().get(pane).map(|live| live.reply.text.len())));
    follow(scroller, Memo::new(move |_| lines.read().0.last().map(key)), move || _ = growth.get());
    let has_earlier = move || lines.read().1 != 0;
    let (seat, head) = own.unzip();
    let head = head.unwrap_or_else(|| {
        view! {
            <h2>{pane.title()}<span>{subtitle}</span></h2>
            <Personas pane />
        }
        .into_any()
    });
    let (preset, label) = (seat.is_none().then(|| pane.id()), seat.map_or(pane.title().into(), super::seats::title));
    view! {
        <section class=format!("pane {}", pane.id()) data-pane=preset data-seat=seat data-state=state aria-label=label>
            <header>{head}</header>
            <div class="scroller" tabindex="0" node_ref=scroller>
                <div class="transcript">
                    <Show when=move || lines.read().0.is_empty()>
                        <Introduction pane />
                    </Show>
                    <Show when=has_earlier>
                        {button("Show earlier messages", "chip earlier", move || *shown.write() += 2 * PAGE)}
                    </Show>
                    <For each=move || lines.get().0 key=key children=line />
                </div>
            </div>
        </section>
    }
}

/// What a pane says about itself before the first message.
#[component]
fn Introduction(pane: Pane) -> impl IntoView {
    const FACTS_SHOWN: usize = 6;
    let Workspace { character, profile, conversation, .. } = Workspace::get();
    let way = Chat::get().seat.map(|seat| seat.read_value().way);
    let content = move || {
        match pane {
        Pane::Plain => view! { <p>"The model as it comes, with only the base prompt from the settings. Compare the others with this."</p> }.into_any(),
        Pane::Role => {
            let character = character.read();
            let tagline = (!character.tagline.is_empty()).then(|| format!(": {}", character.tagline));
            let knowledge = match character.kind {
                Kind::Individualized => ". It was made from a profile's facts.",
                _ if profile.read().playing().is_some() => ". It knows your role, and nothing else about you.",
                _ => ". It knows nothing about you.",
            };
            let company = conversation.read().story.company(&character.id).join(", ");
            let company = (!company.is_empty()).then(|| view! { <p>"Also here: "{company}</p> });
            let way = way.map(|way| view! {
                <p>
                    <strong>{way.title()}". "</strong>
                    {way.explanation()}
                </p>
            });
            view! {
                <p class="portrait">{portrait(character.face(), character.thumbnail.clone())}</p>
                <p>"The model plays "<strong>{character.name.clone()}</strong>{tagline}{knowledge}</p>
                {company}
                {way}
            }.into_any()
        }
        Pane::Profile if profile.read().facts.is_empty() => {
            view! {
                <p>
                    "This profile has no facts yet. "<a href=Route::Profile(Tab::Facts).href()>"Add a few"</a>
                    ", or tell the model about yourself below."
                </p>
            }.into_any()
        }
        Pane::Profile => {
            let profile = profile.get();
            let whose = match profile.name.trim() {
                name if profile.is_example => format!("You are {name}, an invented example."),
                name if profile.is_invented && !name.is_empty() => format!("You are {name}, an invented person."),
                _ => "This is your profile.".into(),
            };
            let facts = profile.facts.iter().filter(|fact| !fact.is_off).take(FACTS_SHOWN).map(|fact| view! { <li class="fact">{fact.text.clone()}</li> }).collect_view();
            view! {
                <p>{whose}" The model is given the facts that bear on each message."</p>
                <ul class="facts">{facts}</ul>
            }.into_any()
        }
        Pane::Both => view! {
            <p>
                <strong>{character.read().name.clone()}</strong>
                " answers, and is given the facts that bear on each message."
            </p>
        }.into_any(),
    }
    };
    view! { <div class="empty">{content}</div> }
}
