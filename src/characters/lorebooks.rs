//! The lorebooks that stand alone in the library, and attaching them.

use leptos::prelude::*;
use serde_json::json;
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::base::merge::three_way;

use twofold_core::domain::lore;
use twofold_core::domain::story::Lorebook;
use twofold_core::keeping::Undo;

use super::lorebook::editor;
use crate::route::Route;
use crate::undo::UndoBar;
use crate::widgets::fields::{self, Binding, button, live, row};
use crate::widgets::json_form::Place;
use crate::widgets::{Dialog, Problem};
use crate::workspace::Workspace;

#[component]
pub fn Lorebooks(query: RwSignal<String>) -> impl IntoView {
    let (workspace, edited) = (Workspace::get(), RwSignal::new(None::<Lorebook>));
    workspace.on_profile_change(move |_| edited.set(None));
    let create = move || {
        let book = json!({ "name": "", "entries": [lore::blank_entry()] });
        edited.set(Some(Lorebook { id: Id::random(), book, is_guests: workspace.maker().is_guest }));
    };
    let entry = move |own: &Lorebook| {
        let (id, name) = (StoredValue::new(own.id.clone()), own.name().to_owned());
        let find = move || untrack(|| workspace.lorebooks.get(&id.read_value()));
        let delete = move |_| {
            let Some(own) = find() else { return };
            workspace.lorebooks.delete(&own.id);
            workspace.undos.offer(
                &format!("Deleted {}", own.name()),
                "",
                Undo::new(move || workspace.lorebooks.put(own)),
            );
        };
        workspace.profile_id.track();
        let actions = (own.is_guests || !workspace.maker().is_guest).then(|| {
            view! {
                <button class="quiet" aria-label=format!("Edit {name}") on:click=move |_| edited.set(find())>
                    "Edit"
                </button>
                <button class="quiet" aria-label=format!("Delete {name}") on:click=delete>
                    "Delete"
                </button>
            }
        });
        let size = match own.book["entries"].items().len() {
            1 => "1 entry".into(),
            count => format!("{count} entries"),
        };
        view! {
            <li>
                <strong class="grow" dir="auto">
                    {name}
                </strong>
                <span class="muted">{size}</span>
                {actions}
            </li>
        }
        .into_any()
    };
    let list = live(move || {
        let (all, query) = (workspace.lorebooks.items.read(), query.read().trim().to_lowercase());
        all.iter().filter(|own| own.name().to_lowercase().contains(&query)).map(entry).collect()
    });
    view! {
        <section class="form" aria-label="Lorebooks">
            <div class="heading">
                <h3>"Lorebooks"</h3>
                <p class="muted grow">
                    "What a world holds, for any character or conversation that it is attached to."
                </p>
                {button("New lorebook", "", create)}
            </div>
            <ul class="rows">{list}</ul>
        </section>
        {move || edited.get().map(|lorebook| view! { <LorebookDialog lorebook on_close=move || edited.set(None) /> })}
    }
}

/// A new one is stored with its first change.
#[component]
fn LorebookDialog(lorebook: Lorebook, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (workspace, book, problem) = (Workspace::get(), RwSignal::new(lorebook.book.clone()), RwSignal::new(None));
    let last = StoredValue::new(lorebook);
    let keep = move |new: &serde_json::Value, _: Option<&_>, _| {
        let (before, new) = (last.get_value(), new.clone());
        last.write_value().book.clone_from(&new);
        // What another tab has changed meanwhile stays.
        workspace
            .lorebooks
            .change(&before.clone(), move |own| own.book = three_way(&before.book, &own.book, &new).value);
    };
    Effect::watch(move || book.get(), keep, false);
    let place = Place::of(book);
    let name = place.at("name").text("Name of the lorebook", "Changes are kept as you type.", 1);
    view! {
        <Dialog title="Lorebook" on_close>
            {row("form", [name].into_iter().chain(editor(place, problem)).collect())}
            <Problem text=problem />
            <UndoBar />
        </Dialog>
    }
}

/// A box to tick for each lorebook of the library.
pub fn attachments(attached: Signal<Vec<Id>>, attach: impl Fn(Vec<Id>) + Copy + Send + Sync + 'static) -> AnyView {
    let workspace = Workspace::get();
    let tick = move |own: &Lorebook| {
        let id = StoredValue::new(own.id.clone());
        let set = move |is_on: bool| {
            let others = attached.get_untracked().into_iter().filter(|own| *own != *id.read_value());
            attach(others.chain(is_on.then(|| id.get_value())).collect());
        };
        fields::check(own.name(), Binding::new(move || attached.read().contains(&id.read_value()), set))
    };
    let ticks = live(move || {
        match &workspace.lorebooks.items.read()[..] {
        [] => vec![view! { <p class="muted">"None yet. Write or import one under "<a href=Route::Characters.href()>"Characters"</a>"."</p> }.into_any()],
        all => all.iter().map(tick).collect(),
    }
    });
    view! {
        <div class="field" role="group" aria-label="Lorebooks from the library">
            <span>"Lorebooks from the library"</span>
            <div class="actions wide">{ticks}</div>
        </div>
    }
    .into_any()
}
