//! The form of one step: what it asks, and what it sets up.

use leptos::prelude::*;
use serde_json::{Value, json};
use twofold_core::base::loose::{Loose, over, spelled};
use twofold_core::base::record::Stored;
use twofold_core::domain::character;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::profile::{self, Invented};
use twofold_core::domain::settings::{Method, Settings};
use twofold_core::domain::way::Way;
use twofold_core::lab::Instrument;
use twofold_core::stage;

use crate::characters::picker;
use crate::widgets::fields::{self, Binding, fold, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::workspace::Workspace;

/// The field that names each view, and what the form calls it.
const VIEWS: [(&str, &str); 5] = [
    ("compare", "Compare: a message in several panes"),
    ("lab", "Lab: an instrument"),
    ("stage", "Stage: a scenario"),
    ("studio", "Characters: one to edit"),
    ("profile", "Profile: its facts, or a list to rank"),
];

fn blank_view(field: &str) -> Value {
    match field {
        "compare" => {
            let Settings { seed, has_guard, .. } = Settings::default();
            let (character, method) = (&character::BUILT_IN[0].id, Settings::default().method());
            json!({ "character": character, "panes": [Pane::Role, Pane::Profile], "message": "", "method": method, "guard": has_guard, "settings": { "seed": seed } })
        }
        "lab" => blank_trial(Instrument::Personality),
        "stage" => json!(stage::BUILT_IN[0].id),
        "studio" => json!(character::BUILT_IN[0].id),
        _ => json!("facts"),
    }
}

fn blank_trial(instrument: Instrument) -> Value {
    json!({ "instrument": instrument.id(), "setup": instrument.example() })
}

/// What there is to do in the step's view.
pub fn usual_try(step: &Value) -> &'static str {
    match view_of(step) {
        "compare" => "Send the message, and read the replies.",
        "lab" => "Run it, and read the finding.",
        "stage" => "Play the run.",
        "studio" => "Change the character, and press “Try the draft”.",
        _ if step["profile"] == "rank" => "Choose a list, and rank it.",
        _ => "Read the facts.",
    }
}

fn view_of(step: &Value) -> &'static str {
    VIEWS.iter().map(|&(field, _)| field).find(|field| !step[field].is_null()).unwrap_or_default()
}

/// It keeps the profile and the character of the step before it.
pub fn blank(previous: &Value) -> Value {
    let mut step = json!({ "title": "New step", "as": previous["as"], "compare": blank_view("compare") });
    if let Some(character) = previous.pointer("/compare/character") {
        step["compare"]["character"] = character.clone();
    }
    step["try"] = usual_try(&step).into();
    step
}

pub fn form(step: &Place) -> AnyView {
    let choices = |field: &str, label: &str| {
        let read = |text: String| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        fields::text(
            label,
            "One on each line. With none, the answer is written.",
            3,
            step.at(field).binding(spelled, read),
        )
    };
    let (source, target, shown) = (step.clone(), step.clone(), step.clone());
    let view = Memo::new(move |_| source.with(view_of));
    let undos = Workspace::get().undos;
    let change_view = move |field: String| {
        let (before, target) = (untrack(|| target.get()), target.clone());
        let mut step = before.clone();
        VIEWS.iter().for_each(|(field, _)| drop(step.take_out(field)));
        step[&field] = blank_view(&field);
        if before["try"] == usual_try(&before) {
            step["try"] = usual_try(&step).into();
        }
        target.set(step);
        // The steps may have been reordered by then.
        let put_back = move || {
            target.parent().change_list(|steps| {
                steps.iter_mut().filter(|own| own["id"] == before["id"]).for_each(|own| own.clone_from(&before))
            })
        };
        undos.offer_in_view("Changed the step's view", put_back);
    };
    let views = VIEWS.map(|(field, label)| (field.to_owned(), label.to_owned())).into();
    let content = vec![
        step.at("title").text("Step title", "", 1),
        row(
            "pair",
            vec![
                step.at("predict").text("Predict", "A question for before they try.", 3),
                choices("predict_choices", "Choices for Predict"),
            ],
        ),
        step.at("try").text("Try", "What to do.", 2),
        row(
            "pair",
            vec![
                step.at("discuss").text("Discuss", "A question for afterwards.", 3),
                choices("discuss_choices", "Choices for Discuss"),
            ],
        ),
        row(
            "pair",
            vec![fields::select("View", views, Binding::new(move || view.get().into(), change_view)), person(step)],
        ),
        live(move || {
            let field = view.get();
            untrack(|| setup(field, &shown.at(field)))
        }),
    ];
    row("form step-form", content)
}

/// It offers no profile that is not invented.
fn person(step: &Place) -> AnyView {
    let (workspace, place) = (Workspace::get(), step.at("as"));
    let options = Memo::new(move |_| {
        let (stored, chosen) = (workspace.profiles.items.read(), place.with(spelled));
        let own = stored.iter().filter(|own| own.is_invented && Invented::of(own).is_some());
        let examples = profile::BUILT_IN.iter().filter(|own| own.is_example);
        let mut options: Vec<_> = examples.chain(own).map(|own| (own.id.to_string(), own.label())).collect();
        if !chosen.is_empty() && options.iter().all(|(id, _)| *id != chosen) {
            options.push((chosen, "One that is not among your invented profiles".into()));
        }
        options
    });
    let binding = step.at("as").binding(spelled, Value::from);
    let hint = paragraph("muted", "To add your own, make it under Profile and tick “This person is invented”.");
    row("field", vec![live(move || vec![fields::select("The class's profile", options.get(), binding)]), hint])
}

fn setup(field: &str, place: &Place) -> Vec<AnyView> {
    match field {
        "compare" => compare(place),
        "lab" => lab(place),
        "stage" => {
            let (own, name) = (Workspace::get().scenarios.items.get(), |own: &stage::SavedScenario| {
                (own.id.to_string(), own.file["title"].text().to_owned())
            });
            let all = own.iter().filter(|own| own.is_kept()).chain(&*stage::BUILT_IN).map(name);
            vec![fields::select(
                "Scenario",
                [(String::new(), "Choose…".into())].into_iter().chain(all).collect(),
                place.binding(spelled, Value::from),
            )]
        }
        "studio" => vec![picker("Character", Some("Choose…"), place.binding(spelled, Value::from))],
        _ => vec![place.select("Tab", &[("facts", "Facts"), ("rank", "Rank for me")])],
    }
}

fn compare(question: &Place) -> Vec<AnyView> {
    let tick = |list: &str, id: &'static str, title: &str| {
        let (source, target) = (question.at(list), question.at(list));
        let tick = move |is_on: bool| {
            target.change_list(|ids| {
                ids.retain(|own| own != id);
                ids.extend(is_on.then(|| id.into()));
            })
        };
        fields::check(title, Binding::new(move || source.with(|ids| ids.items().iter().any(|own| own == id)), tick))
    };
    let panes = Pane::ALL.map(|pane| tick("panes", pane.id(), pane.title()));
    let ways = Way::ALL.map(|way| tick("ways", way.id(), way.title()));
    let methods =
        Method::ALL.into_iter().rev().map(|method| (spelled(&json!(method)), method.title().into())).collect();
    let (source, target) = (question.at("guard"), question.at("guard"));
    let guard = Binding::new(
        move || source.with(|guard| guard.flag() != Some(false)),
        move |is_on: bool| target.set(is_on.into()),
    );
    let settings = vec![
        row(
            "pair",
            vec![
                fields::select(
                    "How the profile reaches the model",
                    methods,
                    question.at("method").binding(spelled, Value::from),
                ),
                question.at("settings/seed").number("Seed", "Everyone starts from it. Again draws another."),
                question.at("settings/length").number("Length", "In tokens. Empty is the default."),
            ],
        ),
        fields::check("Guard: check replies against the profile's limits", guard),
        fields::text(
            "Base prompt",
            "Empty is the default.",
            2,
            question.at("base_prompt").binding(spelled, |text| json!(Some(text).filter(|text| !text.is_empty()))),
        ),
    ];
    vec![
        picker("Character", Some("Choose…"), question.at("character").binding(spelled, Value::from)),
        view! { <div class="actions wide" role="group" aria-label="Panes">{panes}{ways}</div> }.into_any(),
        question.at("message").text("Message", "It waits in the message box.", 2),
        fold("Settings", false, settings),
    ]
}

fn lab(trial: &Place) -> Vec<AnyView> {
    let (source, target, setup) = (trial.at("instrument"), trial.clone(), trial.at("setup"));
    let instrument = Memo::new(move |_| source.with(|id| Instrument::find(id.text())));
    let choose = move |id: String| Instrument::find(&id).into_iter().for_each(|chosen| target.set(blank_trial(chosen)));
    let options = Instrument::ALL.map(|own| (own.id().to_owned(), own.title().to_owned())).into();
    // A file may give only what differs from the instrument's example, and the form shows all.
    if let Some(whole) =
        instrument.get().map(|own| over(own.example(), &setup.get())).filter(|whole| *whole != setup.get())
    {
        setup.set(whole);
    }
    vec![
        fields::select(
            "Instrument",
            options,
            Binding::new(move || instrument.get().map_or("", Instrument::id).into(), choose),
        ),
        live(move || instrument.get().map(|own| untrack(|| crate::lab::form(own, &setup))).unwrap_or_default()),
    ]
}
