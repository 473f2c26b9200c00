//! Hands on the set-up as a link, and the conversation as a file.

use leptos::prelude::*;
use twofold_core::base::text::file_stem;
use twofold_core::domain::pane::Pane;
use twofold_core::formats::chat_log;
use twofold_core::formats::comparison::{Comparison, holds_profile};
use twofold_core::formats::link::Setup;
use twofold_core::personalize::knowledge::Knowledge;

use super::Chat;
use crate::links::{link_view, preview};
use crate::route::Route;
use crate::widgets::Dialog;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::workspace::Workspace;

#[component]
pub fn ShareDialog(#[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let message = RwSignal::new(untrack(|| chat.message_to_share()));
    let link = live(move || {
        let setup = Setup {
            character: workspace.character.get(),
            message: message.get(),
            options: workspace.preferences.read().options(),
        };
        vec![link_view(setup.write().map(Route::Share), preview(&setup))]
    });
    let has_turns = !workspace.conversation.read_untracked().turns.is_empty();
    view! {
        <Dialog title="Share" on_close>
            <h3>"This set-up, as a link"</h3>
            {fields::text("Message in the link", "", 2, Binding::to(message))}
            {link}
            {has_turns.then(|| untrack(|| export(workspace)))}
        </Dialog>
    }
}

fn export(workspace: Workspace) -> AnyView {
    let conversation = workspace.conversation.read();
    let branch = conversation.branch(conversation.head.as_ref());
    let private: Vec<_> = branch
        .iter()
        .flat_map(|turn| &turn.replies)
        .filter(|(pane, reply)| holds_profile(&conversation, **pane, reply))
        .map(|(&pane, _)| pane)
        .collect();
    let omits_profile = RwSignal::new(false);
    let offer = move |label: &str, ending: &'static str, write: Box<dyn Fn(Comparison) -> String>| {
        button(label, "", move || {
            let (conversation, profile, memories) =
                (workspace.conversation.read(), workspace.profile.read(), workspace.memories.read());
            let comparison = Comparison {
                conversation: &conversation,
                knowledge: &Knowledge::new(&profile, &memories),
                omits_profile: omits_profile.get(),
            };
            crate::files::save(
                workspace.storage,
                &(file_stem(&conversation.name()) + ending),
                write(comparison).as_bytes(),
            );
        })
    };
    let panes: Vec<_> =
        Pane::ALL.into_iter().filter(|pane| branch.iter().any(|turn| turn.replies.contains_key(pane))).collect();
    let mut content = vec![view! { <h3>"This conversation, as a file"</h3> }.into_any()];
    if !private.is_empty() {
        content.push(paragraph("problem", "This conversation holds profile facts, and replies that were made from them. Anyone who gets the file can read them."));
        content.push(fields::check("Leave out the replies that used the profile", Binding::to(omits_profile)));
    }
    content.push(live(move || {
        let log = |&pane: &Pane| {
            offer(
                &format!("Chat log of {}", pane.title()),
                ".jsonl",
                Box::new(move |whole| chat_log::write(whole.conversation, pane)),
            )
        };
        let documents = [
            offer("Markdown", ".md", Box::new(|whole| whole.to_markdown())),
            offer("Web page", ".html", Box::new(|whole| whole.to_html())),
        ];
        let logs = panes.iter().filter(|pane| !omits_profile.get() || !private.contains(pane)).map(log);
        vec![row("actions", documents.into_iter().chain(logs).collect())]
    }));
    row("form", content)
}
