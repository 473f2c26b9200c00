//! The Compare view: one message, answered in the four preset panes and in the user's own.

mod chat;
mod composer;
mod conversations;
mod elsewhere;
mod guard;
mod invitation;
mod lens;
mod making;
mod pane;
mod personas;
mod prompt;
mod reply;
mod roles;
mod scrolling;
mod seats;
mod settings;
mod share;
mod steering;
mod story;
mod tools;
mod uses;
mod welcome;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::text::shorten;
use twofold_core::domain::pane::Pane;

pub use chat::Chat;
pub use conversations::import_chat_log;
pub use invitation::SharedSetup;
pub use share::{latest_message, message_to_share, setup_to_share};

use crate::widgets::Menu;
use crate::widgets::fields::button;
use crate::workspace::Workspace;
use composer::Composer;
use conversations::ConversationsDialog;
use pane::PaneView;
use seats::{AddSeat, Seats};
use settings::SettingsPanel;
use share::ShareDialog;
use steering::{SteeringNote, SteeringPanel};
use story::StoryDialog;
use welcome::Welcome;

#[component]
pub fn Compare() -> impl IntoView {
    let (workspace, chat) = (Workspace::get(), Chat::get());
    let panes = Memo::new(move |_| workspace.preferences.with(|preferences| preferences.panes.clone()));
    let toggle = move |pane: Pane| {
        let change = move |event| {
            let is_shown = event_target_checked(&event);
            workspace.prefer(move |preferences| {
                _ = if is_shown { preferences.panes.insert(pane) } else { preferences.panes.remove(&pane) }
            });
        };
        view! {
            <label class=format!("toggle {}", pane.id())>
                <input
                    type="checkbox"
                    data-show=pane.id()
                    prop:checked=move || panes.read().contains(&pane)
                    on:change=change
                />
                {pane.title()}
            </label>
        }
    };
    // Other views can erase the replies that it holds.
    chat.announcement.set(String::new());
    let count = Memo::new(move |_| panes.read().len() + workspace.profile.read().seats.len());
    let [shows_settings, shows_steering, shows_conversations, shows_share, shows_story] =
        [(); 5].map(|()| RwSignal::new(false));
    // Another tab can change the profile under an open dialog.
    workspace.on_profile_change(move |_| {
        [shows_conversations, shows_share, shows_story].iter().for_each(|shows| shows.set(false))
    });
    view! {
        <main class="compare">
            <Welcome />
            <div class="toolbar">
                // A phone has room for the message only once.
                <p class="asked" dir="auto" aria-hidden="true">
                    {move || workspace.conversation.read().last_turn().map(|last| shorten(&last.text, 200))}
                </p>
                <Menu label="Menu">
                    <div class="toggles" role="group" aria-label="Panes">
                        {Pane::ALL.map(toggle)}
                        <AddSeat />
                    </div>
                    <div class="actions">
                        {button("Scene", "", move || shows_story.set(true))}
                        {button("Conversations", "", move || shows_conversations.set(true))}
                        {button("Share", "", move || shows_share.set(true))}
                        <button on:click=move |_| workspace.show_conversation(Id::random())>"New conversation"</button>
                        <button
                            aria-expanded=move || shows_steering.get().to_string()
                            on:click=move |_| shows_steering.update(|shows| *shows = !*shows)
                        >
                            "Steer"
                        </button>
                        <button
                            aria-expanded=move || shows_settings.get().to_string()
                            on:click=move |_| shows_settings.update(|shows| *shows = !*shows)
                        >
                            "Settings"
                        </button>
                    </div>
                </Menu>
            </div>
            <Show when=move || shows_settings.get()>
                <SettingsPanel />
            </Show>
            <Show when=move || shows_steering.get()>
                <SteeringPanel on_close=move || shows_steering.set(false) />
            </Show>
            <SteeringNote />
            <Show when=move || shows_conversations.get()>
                <ConversationsDialog on_close=move || shows_conversations.set(false) />
            </Show>
            <Show when=move || shows_story.get()>
                <StoryDialog on_close=move || shows_story.set(false) />
            </Show>
            <Show when=move || shows_share.get()>
                <ShareDialog on_close=move || shows_share.set(false) />
            </Show>
            <Show when=move || workspace.preferences.read().set_aside.is_some()>
                <p class="note actions borrowed">
                    <span class="grow">"These settings come from a link or a lesson."</span>
                    {button(
                        "Keep them",
                        "quiet",
                        move || settings::change_undoably(
                            workspace,
                            "Kept the borrowed settings",
                            |preferences| preferences.set_aside = None,
                        ),
                    )}
                    {button(
                        "Back to mine",
                        "quiet",
                        move || settings::change_undoably(
                            workspace,
                            "Went back to your settings",
                            |preferences| preferences.restore(),
                        ),
                    )}
                </p>
            </Show>
            <div class="panes" data-count=count>
                <For each=move || panes.get() key=|pane| *pane let:pane>
                    <PaneView pane />
                </For>
                <Seats />
                <Show when=move || count.get() == 0>
                    <p class="empty">"Tick a pane to see its replies."</p>
                </Show>
            </div>
            <Composer />
            <p class="unseen" role="status">
                {chat.announcement}
            </p>
        </main>
    }
}
