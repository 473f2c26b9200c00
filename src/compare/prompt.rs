//! The exact prompt of a reply, coloured by where each part came from.

use std::collections::BTreeMap;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::chat::prompt::{Ingredient, Prompt, Stretch};
use twofold_core::domain::conversation::Reply;
use twofold_core::domain::lore::Fired;
use twofold_core::domain::pane::Pane;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::recording::{self, RecordedReply};
use twofold_interface::Engine;

use crate::model::Models;
use crate::widgets::{CopyButton, Dialog};
use crate::workspace::Workspace;

/// Its class, and its name.
fn look(source: Ingredient) -> (&'static str, &'static str) {
    match source {
        Ingredient::BasePrompt => ("from-base", "Base prompt"),
        Ingredient::Character => ("from-character", "Character"),
        Ingredient::Lorebook => ("from-lorebook", "Lorebook"),
        Ingredient::Profile => ("from-profile", "Profile"),
        Ingredient::History => ("from-history", "History"),
        Ingredient::Message => ("from-message", "Your words"),
        Ingredient::Template => ("from-template", "Chat template"),
    }
}

#[component]
pub fn PromptDialog(pane: Pane, turn: Id, reply: Memo<Reply>, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (workspace, models) = (Workspace::get(), Models::get());
    let prompt = Memo::new(move |_| {
        let conversation = workspace.conversation.read();
        Prompt::rebuild(
            &conversation,
            conversation.turn(&turn)?,
            pane,
            &Knowledge::new(&workspace.profile.read(), &workspace.memories.read()),
        )
    });
    let model = StoredValue::new(reply.read_untracked().model.clone());
    // Only the model that wrote the reply has its template and its tokenizer.
    let stretches = LocalResource::new(move || {
        let client = models
            .client
            .get()
            .filter(|_| models.chosen.get().is_some_and(|chosen| chosen.name == *model.read_value()));
        let prompt = prompt.get();
        let recorded = prompt.as_ref().and_then(|prompt| RecordedReply::of(&reply.read_untracked(), pane, prompt));
        async move {
            let prompt = prompt?;
            if let Some(recorded) = recorded {
                return Some(prompt.stretches(&recorded.layout));
            }
            Some(prompt.stretches(&client?.lay_out(prompt.messages()).await.ok()?))
        }
    });
    let body = move || {
        let (stretches, is_exact) =
            stretches.get()?.map_or_else(|| Some((prompt.get()?.outline(), false)), |exact| Some((exact, true)))?;
        let mut tokens = BTreeMap::new();
        stretches.iter().for_each(|stretch| *tokens.entry(stretch.source).or_insert(0) += stretch.tokens);
        let key = |(source, tokens): (Ingredient, usize)| view! { <li class=look(source).0>{look(source).1}{is_exact.then(|| format!(": {tokens}"))}</li> };
        let mark = |Stretch { source, text, .. }| {
            view! {
                <span class=look(source).0 title=look(source).1>
                    {text}
                </span>
            }
        };
        Some(view! {
            <ul class="legend" aria-label="Tokens by source">
                {tokens.into_iter().map(key).collect_view()}
            </ul>
            <pre class="prompt" tabindex="0">
                {stretches.into_iter().map(mark).collect_view()}
            </pre>
            {(!is_exact && !recording::is_label(&model.read_value()))
                .then(|| {
                    view! {
                        <p class="muted">"Load "{model.get_value()}" to see its chat template and the token counts."</p>
                    }
                })}
        })
    };
    let has_changed = move || prompt.read().as_ref().is_none_or(|prompt| prompt.hash() != reply.read().prompt);
    let lore = reply.with_untracked(|reply| {
        let entry = |fired: &Fired| {
            view! {
                <li>
                    <strong>{fired.title.clone()}</strong>
                    ": "
                    {fired.reason()}
                </li>
            }
        };
        (!reply.lore.is_empty()).then(|| {
            view! {
                <div class="fired">
                    <h3>"Lorebook entries that fired"</h3>
                    <ul>{reply.lore.iter().map(entry).collect_view()}</ul>
                </div>
            }
        })
    });
    let json = Signal::derive(move || {
        serde_json::to_string_pretty(&prompt.get().map(|prompt| prompt.messages())).unwrap_or_default()
    });
    view! {
        <Dialog title=format!("What the model read in {}", pane.title()) on_close>
            <Show when=has_changed>
                <p class="problem">
                    "The profile has changed since this reply. What was removed is missing from this prompt."
                </p>
            </Show>
            {body}
            {lore}
            <p class="muted">{move || reply.read().details()}</p>
            <p class="actions">
                <CopyButton label="Copy as messages JSON" text=json />
            </p>
        </Dialog>
    }
}
