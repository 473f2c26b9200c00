//! Writing a character. A built-in one is edited as a copy.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::character::{Character, Exchange};

use crate::route::Route;
use crate::widgets::{Confirm, Problem};
use crate::workspace::Workspace;

#[component]
pub fn CharacterEditor(id: Option<Id>) -> impl IntoView {
    let workspace = Workspace::get();
    let own = id.as_ref().and_then(|id| untrack(|| workspace.characters.get(id)));
    let built_in = id.as_ref().and_then(|id| Character::built_in(id.as_str()));
    let (is_own, title) = match (&own, built_in) {
        (Some(own), _) => (true, format!("Edit {}", own.name)),
        (_, Some(original)) => (false, format!("Edit a copy of {}", original.name)),
        _ => (false, "New character".into()),
    };
    let draft = RwSignal::new(own.or(built_in.map(Character::copy)).unwrap_or_else(Character::blank));
    let (is_raw, examples) = (Memo::new(move |_| draft.read().is_raw), Memo::new(move |_| draft.read().examples.len()));
    let problem = RwSignal::new(None);

    let save = move |_| match draft.get().checked() {
        Ok(character) => {
            workspace.characters.put(character.clone());
            workspace.choose_character(character.id);
            Route::Compare.open();
        }
        Err(error) => problem.set(Some(error.to_string())),
    };
    let delete = move || {
        workspace.characters.delete(&draft.read_untracked().id);
        Route::Characters.open();
    };
    let example = move |index: usize| {
        view! {
            <div class="example">
                {field(draft, format!("Example {}: the user says", index + 1), 2, move |draft| Some(&mut draft.examples.get_mut(index)?.user))}
                {field(draft, format!("Example {}: the character replies", index + 1), 2, move |draft| Some(&mut draft.examples.get_mut(index)?.reply))}
                <button class="quiet" on:click=move |_| _ = draft.write().examples.remove(index)>"Remove"</button>
            </div>
        }
    };
    view! {
        <main class="view narrow">
            <header><h2>{title}</h2></header>
            <div class="card form">
                <div class="identity">
                    {field(draft, "Name".into(), 1, |draft| Some(&mut draft.name))}
                    {field(draft, "Emoji".into(), 1, |draft| Some(&mut draft.avatar))}
                    {field(draft, "Tagline, for the list".into(), 1, |draft| Some(&mut draft.tagline))}
                </div>
                <label class="check">
                    <input type="checkbox" prop:checked=is_raw on:change=move |event| draft.write().is_raw = event_target_checked(&event) />
                    "Raw system prompt, sent as typed"
                </label>
                {move || field(draft, if is_raw.get() { "System prompt" } else { "Description" }.into(), 5, |draft| Some(&mut draft.description))}
                <Show when=move || !is_raw.get()>
                    <p class="muted">"Write to the model: “You are a shy dragon who collects spoons.” A small model copies examples better than it follows rules, so give it two short ones."</p>
                    <For each=move || 0..examples.get() key=|index| *index children=example />
                    <p><button on:click=move |_| draft.write().examples.push(Exchange::default())>"Add an example"</button></p>
                    <p class="muted">"The system prompt will be: "<span class="from-character">{move || draft.read().system_prompt()}</span></p>
                </Show>
                <Problem text=problem />
                <div class="actions">
                    <button class="primary" on:click=save>"Save and talk"</button>
                    <a class="button" href=Route::Characters.href()>"Cancel"</a>
                    {is_own.then(|| view! {
                        <Confirm class="danger" label="Delete" question="The character will be gone for good. Its replies stay in your conversations." answer="Delete the character" on_confirm=delete />
                    })}
                </div>
            </div>
        </main>
    }
}

fn field(
    draft: RwSignal<Character>,
    label: String,
    rows: u32,
    text: impl Fn(&mut Character) -> Option<&mut String> + Copy + Send + Sync + 'static,
) -> AnyView {
    let value = Memo::new(move |_| text(&mut draft.get()).cloned().unwrap_or_default());
    let input =
        move |event| draft.update(|draft| text(draft).into_iter().for_each(|text| *text = event_target_value(&event)));
    let control = if rows == 1 {
        view! { <input prop:value=value on:input=input /> }.into_any()
    } else {
        view! { <textarea rows=rows prop:value=value on:input=input /> }.into_any()
    };
    view! { <label class="field"><span>{label}</span>{control}</label> }.into_any()
}
