//! What facts and memories have in common: a row with the same controls, and a list to search.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::profile::{Fact, Traces};
use twofold_core::personalize::memory::Usage;

use crate::browser::date;
use crate::widgets::{Dialog, Problem};
use crate::workspace::Workspace;

const PAGE: usize = 50;

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub id: Id,
    pub text: String,
    pub source: String,
    pub usage: Usage,
    pub is_pinned: bool,
    pub is_off: bool,
}

pub enum Action {
    /// Its text has been checked as a fact's is.
    Edit(Fact),
    Pin(bool),
    SwitchOff(bool),
    Delete,
}

/// `act` returns the traces of what it deleted, and the list then offers to erase them.
#[component]
pub fn Entries(noun: &'static str, entries: Memo<Vec<Entry>>, act: Callback<(Id, Action), Traces>) -> impl IntoView {
    let workspace = Workspace::get();
    let (search, most, problem, traces) =
        (RwSignal::new(String::new()), RwSignal::new(PAGE), RwSignal::new(None), RwSignal::new(Traces::default()));
    let found = Memo::new(move |_| {
        let search = search.read().trim().to_lowercase();
        entries
            .read()
            .iter()
            .filter(|entry| entry.text.to_lowercase().contains(&search))
            .take(most.get() + 1)
            .cloned()
            .collect::<Vec<_>>()
    });
    let row = move |first_seen: Entry| {
        let (id, text) = (StoredValue::new(first_seen.id.clone()), first_seen.text.clone());
        let entry = Memo::new(move |_| {
            found.read().iter().find(|entry| entry.id == first_seen.id).unwrap_or(&first_seen).clone()
        });
        let run = move |action| act.run((id.get_value(), action));
        let edit = move |event| {
            problem.set(
                Fact::new(&event_target_value(&event))
                    .map(|fact| run(Action::Edit(fact)))
                    .err()
                    .map(|error| error.to_string()),
            )
        };
        let history = move || match entry.get() {
            Entry { source, usage: Usage { count: 1, last: Some(last) }, .. } => {
                format!("{source} · used once, on {}", date(last))
            }
            Entry { source, usage: Usage { count, last: Some(last) }, .. } => {
                format!("{source} · used {count} times, last on {}", date(last))
            }
            Entry { source, .. } => format!("{source} · never used"),
        };
        view! {
            <li class="entry" class:off=move || entry.read().is_off>
                <input aria-label=noun dir="auto" value=text on:change=edit />
                <span class="muted grow">{history}</span>
                <label class="check muted" title="A pinned one goes into every prompt.">
                    <input
                        type="checkbox"
                        prop:checked=move || entry.read().is_pinned
                        on:change=move |event| _ = run(Action::Pin(event_target_checked(&event)))
                    />
                    "Pinned"
                </label>
                <label class="check muted">
                    <input
                        type="checkbox"
                        prop:checked=move || !entry.read().is_off
                        on:change=move |event| _ = run(Action::SwitchOff(!event_target_checked(&event)))
                    />
                    "On"
                </label>
                <button class="quiet" on:click=move |_| traces.set(run(Action::Delete))>
                    "Delete"
                </button>
            </li>
        }
    };
    let close = move || traces.set(Traces::default());
    let erase = move |_| {
        workspace.erase(&traces.get_untracked());
        close();
    };
    view! {
        <Show when=move || { entries.read().len() > 1 || !search.read().is_empty() }>
            <input type="search" aria-label="Search" placeholder="Search" bind:value=search />
        </Show>
        <ul class="rows">
            <For each=move || found.get().into_iter().take(most.get()) key=|entry| entry.id.clone() children=row />
        </ul>
        <Show when=move || found.read().is_empty() && !search.read().is_empty()>
            <p class="muted">"Nothing matches."</p>
        </Show>
        <Show when=move || { found.read().len() > most.get() }>
            <p>
                <button on:click=move |_| *most.write() += PAGE>"Show more"</button>
            </p>
        </Show>
        <Problem text=problem />
        <Show when=move || !traces.read().is_empty()>
            <Dialog title="Erase the messages too?" on_close=close>
                <p>
                    {move || {
                        traces
                            .with(|traces| {
                                format!(
                                    "Your messages that state it: {}. Replies that used it: {}.",
                                    traces.turns.len(),
                                    traces.replies.len(),
                                )
                            })
                    }}
                </p>
                <p>
                    "No later prompt, recall or suggestion will draw on them, but they can still be read in your conversations."
                </p>
                <p class="actions">
                    <button class="danger" on:click=erase>
                        "Erase them"
                    </button>
                    <button on:click=move |_| close()>"Keep them"</button>
                </p>
            </Dialog>
        </Show>
    }
}
