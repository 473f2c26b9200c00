//! The chosen profile's conversations: searching, renaming, deleting and importing them.

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::Id;
use twofold_core::domain::character::Character;
use twofold_core::domain::conversation::Conversation;
use twofold_core::domain::pane::Pane;
use twofold_core::formats::chat_log;
use twofold_core::keeping::{Keeper, Undo};
use web_sys::File;

use crate::browser::{date, now};
use crate::route::Route;
use crate::undo::UndoBar;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::widgets::{Confirm, Dialog, FilePicker};
use crate::workspace::Workspace;

/// The search finds the others.
const MOST_LISTED: usize = 100;

/// Each character is the library's of that name, or else a new one with only the name.
pub fn import_chat_log(workspace: Workspace, file: File) {
    spawn_local(async move {
        let text = crate::files::read_text(&file, chat_log::MOST_FILE_BYTES).await;
        let log = match text.and_then(|text| chat_log::read(&text).map_err(|error| error.to_string())) {
            Ok(log) => log,
            Err(cause) => return workspace.storage.report(format!("{} was not imported. {cause}", file.name())),
        };
        let find = |name: String| {
            let known = untrack(|| workspace.map_characters(|known, _| (known.name == name).then(|| known.clone())));
            known.into_iter().flatten().next().unwrap_or_else(|| {
                let character = Character { name, tagline: "From a chat log".into(), ..Character::blank() }
                    .made_by(&workspace.maker());
                workspace.characters.put(character.clone());
                character
            })
        };
        let mut others: Vec<_> = log.character_names().into_iter().map(find).collect();
        let (character, profile) = (others.remove(0), workspace.profile_id.get_untracked());
        let conversation = log.into_shared_conversation(&character, &others, profile, now());
        let id = conversation.id.clone();
        workspace.conversations.put(conversation);
        workspace.prefer(move |preferences| {
            (preferences.character, preferences.conversation) = (character.id.clone(), id.clone());
            preferences.panes.insert(Pane::Role);
        });
        Route::Compare.open();
    });
}

#[component]
pub fn ConversationsDialog(#[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let workspace = Workspace::get();
    let (query, renamed, title) =
        (RwSignal::new(String::new()), RwSignal::new(None::<Id>), RwSignal::new(String::new()));
    // However the field is left, what it holds is the title.
    let rename = move || {
        let (id, title) = (renamed.write().take(), title.get_untracked());
        let conversation = id.and_then(|id| untrack(|| workspace.conversations.get(&id)));
        if let Some(conversation) = conversation.filter(|conversation| conversation.name() != title.trim()) {
            workspace.conversations.change(&conversation, move |conversation| conversation.title = title.trim().into());
        }
    };
    let leaving = window_event_listener(leptos::ev::beforeunload, move |event| {
        if renamed.read_untracked().is_some() {
            rename();
            event.prevent_default();
        }
    });
    on_cleanup(move || leaving.remove());
    let on_close = Callback::new(move |()| {
        rename();
        on_close.run(());
    });
    let delete = move |id: Id| {
        let (mut keeper, mut undo, shown) = (Keeper::new(workspace), Undo::default(), id.clone());
        if workspace.conversation.read_untracked().id == id {
            workspace.show_conversation(Id::random());
            undo = Undo::new(move || workspace.show_conversation(shown));
        }
        keeper.delete_conversation(&workspace.profile.get_untracked(), &id);
        workspace.undos.offer("Deleted a conversation", "", undo.and(keeper.into_undo()));
    };
    let entry = move |conversation: &Conversation| {
        let (id, name) = (StoredValue::new(conversation.id.clone()), conversation.name());
        if renamed.read().as_ref() == Some(&conversation.id) {
            let field = row("grow", vec![fields::text("Title", "", 1, Binding::to(title))]);
            let submit = move |event: leptos::ev::SubmitEvent| {
                event.prevent_default();
                rename();
            };
            request_animation_frame(|| crate::browser::focus("dialog form input"));
            return view! {
                <li>
                    <form class="actions grow renaming" on:submit=submit>
                        {field}
                        <button class="primary">"Save"</button>
                    </form>
                </li>
            }
            .into_any();
        }
        let open = move || {
            workspace.show_conversation(id.get_value());
            on_close.run(());
        };
        let (old, question) =
            (name.clone(), format!("“{name}” will go, with its memories and the suggestions made from it."));
        let edit = move || {
            rename();
            title.set(old.clone());
            renamed.set(Some(id.get_value()));
        };
        view! {
            <li>
                {button(&name, "link grow", open)} <span class="muted">{date(conversation.last_active())}</span>
                {button("Rename", "quiet", edit)}
                <Confirm
                    class="quiet"
                    label="Delete"
                    question
                    answer="Delete the conversation"
                    on_confirm=move || delete(id.get_value())
                />
            </li>
        }
        .into_any()
    };
    let list = live(move || {
        let (all, profile, query) =
            (workspace.conversations.items.read(), workspace.profile.read().id.clone(), query.get());
        let mut own: Vec<_> =
            all.iter().filter(|own| own.profile == profile && !own.turns.is_empty() && own.matches(&query)).collect();
        own.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_active()));
        let remark = match own.len() {
            0 if query.is_empty() => "None yet. Send a message, or import a SillyTavern chat log.".into(),
            0 => "No conversation has those words.".into(),
            count if count > MOST_LISTED => {
                format!("These are the latest {MOST_LISTED} of {count}. Search to find the others.")
            }
            _ => String::new(),
        };
        vec![
            view! { <ul class="rows">{own.into_iter().take(MOST_LISTED).map(entry).collect::<Vec<_>>()}</ul> }
                .into_any(),
            paragraph("muted", &remark),
        ]
    });
    let import = move |files: Vec<File>| {
        files.into_iter().for_each(|file| import_chat_log(workspace, file));
        on_close.run(());
    };
    view! {
        <Dialog title=format!("Conversations of {}", workspace.profile.read_untracked().label()) on_close>
            <div class="actions">
                {fields::search("Search conversations", query)}
                <FilePicker
                    label="Import a chat log…"
                    accept=".jsonl,.json"
                    multiple=true
                    on_pick=UnsyncCallback::new(import)
                />
            </div>
            {list}
            <UndoBar />
        </Dialog>
    }
}
