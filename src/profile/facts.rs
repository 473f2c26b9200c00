//! The profile's name and its facts.

use std::collections::BTreeSet;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::profile::{AddError, Fact, Origin, Profile};
use twofold_core::keeping::{Keeper, Search, named_apart};
use twofold_core::personalize::forgetting::Revision;

use super::entry::{Action, Entries, Entry};
use super::erasing::Deleted;
use crate::browser::date;
use crate::drafts::Drafts;
use crate::widgets::Problem;
use crate::workspace::Workspace;

/// Adds a fact, or puts it in the place of `old`.
pub(super) fn put(workspace: Workspace, old: Option<&Id>, new: Fact) -> Result<(), AddError> {
    let (profile, mut keeper) = (workspace.profile.get_untracked(), Keeper::new(workspace));
    profile.admit(&new, old)?;
    if let Revision { old: Some(old), new: Some(new), traces, .. } =
        keeper.revise(&profile, old, Some(new), Search::default())
    {
        let remarks = [
            (!traces.is_empty(), " Later prompts leave out the turns that held that."),
            (old.rules_out != new.rules_out, " Your list of what it ruled out went with it."),
        ];
        let remarks: String = remarks.into_iter().filter_map(|(holds, remark)| holds.then_some(remark)).collect();
        workspace.undos.offer("Edited a fact", &format!("It was “{}”{remarks}", old.text), keeper.into_undo());
    }
    Ok(())
}

#[component]
pub fn Facts() -> impl IntoView {
    let workspace = Workspace::get();
    let (profile, draft, problem) = (workspace.profile, Drafts::get().typed("fact"), RwSignal::new(None));
    let typed = move || draft.get().unwrap_or_default();
    let entries = Memo::new(move |_| {
        let usage = workspace.memory_index.read().usage();
        let entry = |Fact { id, text, origin, is_pinned, is_off, .. }| {
            let source = match origin {
                Origin::Typed => "Typed here".into(),
                Origin::Example => "Part of the example".into(),
                Origin::Imported => "Imported".into(),
                Origin::Said { time, .. } => format!("You said it on {}", date(time)),
            };
            Entry { usage: usage.get(&id).copied().unwrap_or_default(), id, text, source, is_pinned, is_off }
        };
        profile.get().facts.into_iter().map(entry).collect()
    });
    let act = Callback::new(move |(id, action): (Id, Action)| {
        let (pin, off) = match action {
            Action::Edit(new) => {
                return put(workspace, Some(&id), new).map(|()| None).map_err(|error| error.to_string());
            }
            Action::Delete => return Ok(Some(Deleted::fact(workspace, &id, &BTreeSet::new()))),
            Action::Pin(is_pinned) => (Some(is_pinned), None),
            Action::SwitchOff(is_off) => (None, Some(is_off)),
        };
        workspace.change_profile(move |profile| {
            for fact in profile.facts.iter_mut().filter(|fact| fact.id == id) {
                (fact.is_pinned, fact.is_off) = (pin.unwrap_or(fact.is_pinned), off.unwrap_or(fact.is_off));
            }
        });
        Ok(None)
    });
    let add = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let added = Fact::new(&typed()).map_err(AddError::from).and_then(|fact| put(workspace, None, fact));
        problem.set(added.map(|()| draft.set(None)).err().map(|error| error.to_string()));
    };
    let type_in = move |event| {
        draft.set(Some(event_target_value(&event)));
        problem.set(None);
    };
    let rename = move |event| {
        let others: Vec<_> =
            workspace.all_profiles().into_iter().filter(|other| other.id != profile.read().id).collect();
        let Profile { name, number, .. } =
            named_apart(Profile { name: event_target_value(&event), number: 0, ..profile.get() }, &others);
        workspace.change_profile(move |profile| (profile.name, profile.number) = (name.clone(), number));
    };
    let note = untrack(|| match &*profile.read() {
        profile if profile.is_guest() => {
            Some("Nothing of a guest's is stored. It all goes when you choose another profile or close the page.")
        }
        _ if workspace.is_in_class() => Some(
            "This invented person is the class's, and each step of a lesson has its own copy. Your own profiles come back when you leave.",
        ),
        profile if profile.is_example => {
            Some("This is an example: an invented person. Change it as you like, or make a new profile of your own.")
        }
        _ => None,
    });
    view! {
        <section class="card form">
            {note.map(|note| view! { <p class="note">{note}</p> })} <label class="field">
                <span>"Name"</span>
                <input maxlength="60" prop:value=move || profile.read().name.clone() on:input=rename />
            </label> <h3>"Facts"</h3> <form class="actions" on:submit=add>
                <input
                    class="grow"
                    aria-label="New fact"
                    placeholder="One short fact, such as “I have a dog.”"
                    prop:value=typed
                    on:input=type_in
                />
                <button>"Add"</button>
            </form> <Problem text=problem /> <Entries noun="Fact" entries act />
            <p class="muted">
                "A pinned fact goes into every prompt. Any other goes only into those that it bears on."
            </p>
        </section>
    }
}
