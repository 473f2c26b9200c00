//! Hands on the set-up as a link, and the conversation as a file.

use leptos::prelude::*;
use twofold_core::base::text::file_stem;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::profile::Invented;
use twofold_core::formats::chat_log;
use twofold_core::formats::comparison::{Comparison, holds_profile};
use twofold_core::formats::link::{Setup, may_be_personal};
use twofold_core::lesson::LESSONS;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::recording::STARTERS;

use super::Chat;
use crate::links::{link_view, preview};
use crate::route::Route;
use crate::widgets::Dialog;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::workspace::Workspace;

/// The draft, or else the last message.
pub fn latest_message(workspace: Workspace, chat: Chat) -> String {
    let last = || workspace.conversation.read().last_turn().map(|last| last.text.clone());
    Some(chat.message()).filter(|draft| !draft.trim().is_empty()).or_else(last).unwrap_or_default()
}

fn is_personal(message: &str) -> bool {
    let lessons = LESSONS
        .iter()
        .flat_map(|lesson| &lesson.steps)
        .filter_map(|step| Some(step.compare.as_ref()?.message.as_str()));
    may_be_personal(message) && !STARTERS.iter().map(|&(_, text)| text).chain(lessons).any(|own| own == message)
}

/// The latest message, unless that may tell something about the user.
pub fn message_to_share(workspace: Workspace, chat: Chat) -> String {
    Some(latest_message(workspace, chat)).filter(|message| !is_personal(message)).unwrap_or_default()
}

/// A message that has been answered goes with the settings of that answer, so that the link repeats it.
pub fn setup_to_share(workspace: Workspace, message: String) -> Setup {
    let (mut options, conversation) = (workspace.preferences.read().options(), workspace.conversation.read());
    let replies =
        conversation.last_turn().filter(|last| last.text == message.trim()).into_iter().flat_map(|last| &last.replies);
    let answered = replies
        .filter(|(pane, reply)| options.panes.contains(pane) && !reply.model.is_empty())
        .map(|(_, reply)| reply.settings)
        .next();
    options.settings = answered.unwrap_or(options.settings);
    // Added panes stay behind, and the reader needs some.
    if options.panes.is_empty() {
        options.panes = Preferences::default().panes;
    }
    Setup { character: workspace.character.get(), message, options }
}

#[component]
pub fn ShareDialog(#[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let (message, latest) =
        untrack(|| (RwSignal::new(message_to_share(workspace, chat)), latest_message(workspace, chat)));
    let invented = Memo::new(move |_| Invented::of(&workspace.profile.read()));
    // Whoever opens a link has the examples already, and would rather use their own profile.
    let has_profile = RwSignal::new(workspace.profile.read_untracked().is_invented);
    let offer = live(move || match invented.get() {
        Some(own) => {
            vec![fields::check(&format!("Include the profile {}", own.profile().label()), Binding::to(has_profile))]
        }
        None => Vec::new(),
    });
    let link = live(move || {
        let profile = invented.get().filter(|_| has_profile.get());
        let (setup, latest) = (setup_to_share(workspace, message.get()), latest.clone());
        let remark = match &setup.message {
            own if is_personal(own) => Some(paragraph(
                "problem",
                "This message may say something about you. Anyone with the link can read it.",
            )),
            own if own.is_empty() && is_personal(&latest) => {
                let note = paragraph("grow", "Your latest message is left out, since it may say something about you.");
                Some(row("note actions", vec![note, button("Put it in", "", move || message.set(latest.clone()))]))
            }
            _ => None,
        };
        remark
            .into_iter()
            .chain([link_view(setup.write_with(profile.as_ref()).map(Route::Share), preview(&setup, profile.as_ref()))])
            .collect()
    });
    let has_turns = !workspace.conversation.read_untracked().turns.is_empty();
    let has_more = untrack(|| {
        let (profile, story) = (workspace.profile.read(), &workspace.conversation.read().story);
        profile.playing().is_some() || !profile.seats.is_empty() || story.is_shared() || !story.note.is_empty()
    });
    let rest = "A link does not carry your role, the rest of the cast, the author's note, or panes that you added.";
    view! {
        <Dialog title="Share" on_close>
            <h3>"This set-up, as a link"</h3>
            {fields::text("Message in the link", "", 2, Binding::to(message))}
            {offer}
            {link}
            {has_more.then(|| paragraph("muted", rest))}
            {has_turns.then(|| untrack(|| export(workspace)))}
        </Dialog>
    }
}

fn export(workspace: Workspace) -> AnyView {
    let conversation = workspace.conversation.read();
    let branch = conversation.branch(conversation.head.as_ref());
    let private: Vec<_> = branch
        .iter()
        .flat_map(|turn| turn.all_replies())
        .filter(|&(pane, reply)| holds_profile(&conversation, pane, reply))
        .map(|(pane, _)| pane)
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
            let name = file_stem(&comparison.shown().name()) + ending;
            crate::files::save(workspace.storage, &name, write(comparison).as_bytes());
        })
    };
    let panes: Vec<_> =
        Pane::ALL.into_iter().filter(|pane| branch.iter().any(|turn| turn.replies.contains_key(pane))).collect();
    let mut content = vec![view! { <h3>"This conversation, as a file"</h3> }.into_any()];
    if workspace.profile.read().withdrawn.touch(&conversation) {
        content.push(paragraph("note", "Messages and replies that hold a deleted or replaced fact are left out."));
    }
    if !private.is_empty() {
        content.push(paragraph("problem", "This conversation holds profile facts, and replies that were made from them. Anyone who gets the file can read them."));
        content.push(fields::check("Leave out the replies that used the profile", Binding::to(omits_profile)));
    }
    content.push(live(move || {
        let log = |&pane: &Pane| {
            offer(
                &format!("Chat log of {}", pane.title()),
                ".jsonl",
                Box::new(move |whole| chat_log::write(&whole.shown(), pane)),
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
