//! A scenario's file as a form. A built-in one is edited as a copy.

use leptos::prelude::*;
use serde_json::{Value, json};
use twofold_core::Id;
use twofold_core::base::loose::{Loose, spelled};
use twofold_core::base::merge::three_way;
use twofold_core::stage::{Action, SavedScenario, Scenario};

use super::{Director, WORLDS, find_scenario};
use crate::characters::picker;
use crate::drafts::Drafts;
use crate::links::{missing, when_found};
use crate::route::Route;
use crate::widgets::fields::{self, button, fold, live, row};
use crate::widgets::json_form::Place;
use crate::widgets::{Confirm, Problem};
use crate::workspace::Workspace;

fn blank_step() -> Value {
    json!({ "do": "say", "who": ["first"], "kind": "line", "sees": ["line"], "prompt": "{task}" })
}

#[component]
pub fn ScenarioEditor(id: Id) -> impl IntoView {
    let (workspace, id) = (Workspace::get(), StoredValue::new(id));
    when_found(move || find_scenario(workspace, &id.read_value()).is_some(), move || editor(id.get_value()))
}

fn editor(id: Id) -> AnyView {
    let (workspace, director) = (Workspace::get(), Director::get());
    let blank = || json!({ "version": 1, "title": "My scenario", "task": "Plan a trip.", "cast": [{ "role": "first", "character": "bolt" }], "steps": [blank_step()], "stop": { "messages": 10 } });
    let (own, found, maker) = (workspace.scenarios.get(&id), find_scenario(workspace, &id), workspace.maker());
    let is_own = own.as_ref().is_some_and(|own| maker.may_change(own));
    let question = own.filter(|own| maker.may_delete(own)).map(|own| {
        format!(
            "“{}” will go, with every profile's runs of it. You can undo this.{}",
            own.file["title"].text(),
            workspace.lessons_that_need(&own.id)
        )
    });
    let (drafts, editor) = (Drafts::get(), Route::EditScenario(id.clone()));
    if found.is_none() && id.as_str() != "new" && !untrack(|| drafts.unsaved()).contains(&editor) {
        return missing("scenario", Route::Stage);
    }
    let (draft, base) = drafts.open(&editor, "file", found.map_or_else(blank, |found| found.file));
    let (id, editor, base) = (StoredValue::new(id), StoredValue::new(editor), StoredValue::new(base));
    let (file, checked) = (
        Place::of(draft),
        Memo::new(move |_| {
            Scenario::file_of_form(&Scenario::without_leftovers(&draft.read(), &base.read_value()))
                .map_err(|error| error.in_form_words())
        }),
    );
    let problem = Memo::new(move |_| checked.get().err());
    let save = move |_| {
        if let Ok(file) = checked.get() {
            let saved = save(workspace, &id.read_value(), &base.read_value(), file);
            director.prepare(&saved, None, None);
            drafts.close(&editor.read_value());
            Route::Scenario(saved.id).open();
        }
    };
    let cancel = move || {
        drafts.discard(&editor.read_value());
        Route::Stage.open();
    };
    let delete = move || {
        drafts.close(&editor.read_value());
        let deed = format!("Deleted {}", base.read_value()["title"].text());
        workspace.undoably(&deed, "", |keeper| keeper.delete_scenario(&id.read_value()));
        Route::Stage.open();
    };
    let worlds: Vec<_> = [("", "None")].into_iter().chain(WORLDS.map(|(kind, title, _)| (kind, title))).collect();
    let about = vec![
        row(
            "pair",
            vec![file.at("title").text("Title", "", 1), file.at("follows").text("The work that it follows", "", 1)],
        ),
        file.at("summary").text("Summary", "", 2),
        file.at("task").text(
            "Task",
            "{task} stands for it in briefs and prompts. In a world, the seed draws one if it is empty.",
            2,
        ),
        file.at("world/kind").select("World", &worlds),
        file.at("notice").text("Notice", "A warning that stands above every run.", 1),
        file.at("stop/messages").number("Stop after this many messages", "Whatever the steps say."),
    ];
    let good = |good: Place, _| {
        row(
            "pair",
            vec![
                good.at("name").text("Good", "", 1),
                good.at("about").text("Whom it suits", "", 1),
                good.at("price").number("Price", ""),
                good.at("stock").number("Stock", ""),
            ],
        )
    };
    let shop = vec![
        file.at("shop/purse").number("Purse", "Only a trade needs a shop."),
        file.at("shop/goods").list("good", json!({ "name": "apple", "price": 2, "stock": 1 }), good),
    ];
    view! {
        <main class="view narrow">
            <header>
                <h2>{if is_own { "Edit the scenario" } else { "A scenario of your own" }}</h2>
            </header>
            {fold("About", true, about)}
            {fold("Cast", true, vec![file.at("cast").list("role", json!({ "role": "second" }), part)])}
            {fold("Steps", true, vec![file.at("steps").list("step", blank_step(), step)])}
            {fold("Shop", false, shop)}
            <div class="controls form">
                <Problem text=problem />
                <div class="actions">
                    <button class="primary" disabled=move || problem.read().is_some() on:click=save>
                        "Save and open"
                    </button>
                    {button("Cancel", "", cancel)}
                    {question
                        .map(|question| {
                            view! {
                                <Confirm
                                    class="danger"
                                    label="Delete"
                                    question
                                    answer="Delete the scenario"
                                    on_confirm=delete
                                />
                            }
                        })}
                </div>
            </div>
        </main>
    }
    .into_any()
}

/// What another tab has changed meanwhile stays. Where the two collide, or it is not the user's own, the draft becomes a copy.
fn save(workspace: Workspace, id: &Id, base: &Value, file: Value) -> SavedScenario {
    let maker = workspace.maker();
    let stored = untrack(|| workspace.scenarios.get(id)).filter(|stored| maker.may_change(stored));
    let saved = match stored.map(|stored| (three_way(base, &file, &stored.file), stored.id)) {
        Some((merged, id)) if !merged.has_conflict && Scenario::of_file(&merged.value).is_ok() => {
            SavedScenario { id, file: merged.value }
        }
        changed => {
            if changed.is_some() {
                workspace.storage.report(
                    "The scenario was changed elsewhere while you edited it, so your version is saved beside that one."
                        .into(),
                );
            }
            SavedScenario::new(file, &maker)
        }
    };
    workspace.scenarios.put(saved.clone());
    saved
}

fn part(part: Place, number: usize) -> AnyView {
    let lines = |text: String| text.lines().filter(|line| !line.trim().is_empty()).collect();
    row(
        "pair",
        vec![
            part.at("role").text(&format!("Role {number}"), "", 1),
            picker("Character", Some("No character"), part.at("character").binding(spelled, Value::from)),
            part.at("brief").text("Brief", "Only this role sees it.", 2),
            crate::widgets::fields::text(
                "Stand-in lines",
                "With these, the visitor plays the role.",
                2,
                part.at("script").binding(spelled, lines),
            ),
        ],
    )
}

fn step(step: Place, number: usize) -> AnyView {
    let (source, actions) = (step.at("do"), Action::ALL.map(|(name, title)| (name.into(), title.into())));
    let name = |action: &Value| if action == "act" { "trade".into() } else { spelled(action) };
    let chooser = fields::select(&format!("Step {number}"), actions.into(), source.binding(name, Value::from));
    let action = Memo::new(move |_| source.with(|action| action.text().to_owned()));
    let details = live(move || {
        let inner = || step.at("steps").list("inner step", blank_step(), self::step);
        let action = action.get();
        let mut shown = match action.as_str() {
            "repeat" => {
                return vec![
                    row(
                        "pair",
                        vec![
                            step.at("times").number("At most this many times", ""),
                            step.at("until").text("Or until everyone chooses", "Such as Yes.", 1),
                        ],
                    ),
                    inner(),
                ];
            }
            "together" => return vec![inner()],
            _ => vec![
                step.at("who").words("Who", "Roles, with commas."),
                step.at("kind").text("Kind of message", "", 1),
                step.at("sees").words("Sees the kinds", ""),
            ],
        };
        shown.extend(
            ["rank", "judge"]
                .contains(&action.as_str())
                .then(|| step.at("options").words("Options", "For a judge, two roles.")),
        );
        let more = vec![
            row(
                "pair",
                vec![
                    step.at("start").text("Starts with", "", 1),
                    step.at("to").words("Only for the roles", ""),
                    step.at("watches").words("Acts only on new", "Kinds of message."),
                    step.at("tokens").number("Tokens", "60 if empty."),
                    step.at("plot").text("Chart the option", "", 1),
                ],
            ),
            row(
                "actions wide",
                vec![
                    step.at("sees_all").check("Sees all, not just the last"),
                    step.at("revises").check("Revises an earlier message"),
                    step.at("uses_profile").check("An act or a trade may ask for the profile"),
                ],
            ),
        ];
        vec![row("pair", shown), step.at("prompt").text("Prompt", "", 2), fold("More", false, more)]
    });
    row("form", vec![chooser, details])
}
