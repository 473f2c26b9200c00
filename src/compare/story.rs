//! Sets the scene of a conversation: its cast, its author's note and its lorebooks.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::story::{MOST_IN_CAST, Member};

use super::Chat;
use super::roles::{bounded, roles};
use crate::characters::{attachments, picker};
use crate::undo::UndoBar;
use crate::widgets::Dialog;
use crate::widgets::fields::{Binding, button, live, paragraph};
use crate::workspace::Workspace;

#[component]
pub fn StoryDialog(#[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let story = Memo::new(move |_| workspace.conversation.read().story.clone());
    let note = bounded(
        "Author's note",
        "Every character reads it just before the newest message, such as “It is night, and the ship is sinking.”",
        move || story.read().note.clone(),
        move |note| chat.change(move |own| own.story.note.clone_from(&note)),
    );
    let lorebooks = attachments(Signal::derive(move || story.read().lorebooks.clone()), move |ids| {
        chat.change(move |own| own.story.lorebooks.clone_from(&ids))
    });
    view! {
        <Dialog title="Scene" on_close>
            <p class="muted">"For the panes that have a character. Changes apply from the next message."</p>
            <section class="form">
                <h3>"You"</h3>
                {roles()}
            </section>
            <section class="form">
                <h3>"This conversation's cast and setting"</h3>
                {cast()}
                {note}
                {lorebooks}
            </section>
            <UndoBar />
        </Dialog>
    }
}

fn cast() -> AnyView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let cast = Memo::new(move |_| match &workspace.conversation.read().story {
        story if story.is_shared() => story.cast.clone(),
        _ => vec![Member::of(&workspace.character.read())],
    });
    let recast = move |cast: Vec<Member>| {
        if cast.iter().all(|member| member.id != workspace.character.read_untracked().id) {
            workspace.choose_character(cast[0].id.clone());
        }
        chat.change(move |own| own.story.cast = if cast.len() > 1 { cast.clone() } else { Vec::new() });
    };
    let add = move |id: String| {
        let mut story = twofold_core::domain::story::Story { cast: cast.get_untracked(), ..Default::default() };
        untrack(|| workspace.find_character(&Id::from(id.as_str())))
            .iter()
            .for_each(|own| story.admit(&Member::of(own)));
        recast(story.cast);
        request_animation_frame(|| crate::browser::focus(".adding select"));
    };
    live(move || {
        let members = cast.get();
        let entry = |Member { id, name }: &Member| {
            let rest: Vec<_> = members.iter().filter(|own| own.id != *id).cloned().collect();
            let remove =
                (!rest.is_empty()).then(|| button(&format!("Remove {name}"), "quiet", move || recast(rest.clone())));
            view! {
                <li>
                    <span class="grow" dir="auto">
                        {name.clone()}
                    </span>
                    {remove}
                </li>
            }
        };
        let adding = match members.len() {
            MOST_IN_CAST.. => paragraph("muted", &format!("A cast has at most {MOST_IN_CAST}.")),
            _ => untrack(|| picker("Add to the cast", Some("Choose a character…"), Binding::new(String::new, add))),
        };
        let rule = "They hear each other. The one whom you name answers, and an empty message lets the next one speak.";
        vec![
            view! { <ul class="rows" aria-label="Cast">{members.iter().map(entry).collect::<Vec<_>>()}</ul> }
                .into_any(),
            view! { <div class="adding">{adding}</div> }.into_any(),
            paragraph("muted", rule),
        ]
    })
}
