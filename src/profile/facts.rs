//! The list of facts.

use leptos::prelude::*;
use twofold_core::profile::Fact;

use crate::widgets::Problem;
use crate::workspace::Workspace;

#[component]
pub fn Facts() -> impl IntoView {
    let workspace = Workspace::get();
    let (draft, problem) = (RwSignal::new(String::new()), RwSignal::new(None));
    let add = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let fact = Fact::new(&draft.read()).and_then(|fact| workspace.profile.get().add(fact.clone()).map(|()| fact));
        problem.set(fact.as_ref().err().map(ToString::to_string));
        if let Ok(fact) = fact {
            workspace.change_profile(move |profile| _ = profile.add(fact.clone()));
            draft.set(String::new());
        }
    };
    let row = move |fact: Fact| {
        let id = StoredValue::new(fact.id);
        let edit = move |event| match Fact::new(&event_target_value(&event)) {
            Ok(new) => {
                let id = id.get_value();
                workspace.change_profile(move |profile| {
                    profile.facts.iter_mut().filter(|fact| fact.id == id).for_each(|fact| *fact = new.clone())
                });
            }
            Err(error) => problem.set(Some(error.to_string())),
        };
        let delete = move |_| {
            let id = id.get_value();
            workspace.change_profile(move |profile| profile.facts.retain(|fact| fact.id != id));
        };
        view! { <li><input class="grow" aria-label="Fact" value=fact.text on:change=edit /><button class="quiet" on:click=delete>"Delete"</button></li> }
    };
    view! {
        <h3>"Facts"</h3>
        <ul class="rows"><For each=move || workspace.profile.get().facts key=|fact| fact.id.clone() children=row /></ul>
        <form class="actions" on:submit=add>
            <input class="grow" aria-label="New fact" placeholder="One short fact, such as “I have a dog.”" bind:value=draft />
            <button>"Add"</button>
        </form>
        <Problem text=problem />
    }
}
