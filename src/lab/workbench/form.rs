//! The set-up: columns, rows and checks.

use leptos::prelude::*;
use serde_json::{Value, json};
use twofold_core::base::loose::{Loose, spelled};
use twofold_core::lab::workbench::{KINDS, Row, Setup};

use super::Workbench;
use super::runner::with_finder;
use crate::characters::{picker, version_label};
use crate::widgets::fields::{self, Binding, button, fold, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::workspace::Workspace;

pub fn form(setup: &Place) -> AnyView {
    let workbench = Workbench::get();
    let kind = |(example, meaning): (&'static str, &'static str)| {
        view! {
            <dt>
                <code>{example}</code>
            </dt>
            <dd>{meaning}</dd>
        }
    };
    let help = vec![
        view! { <dl>{KINDS.map(kind)}</dl> }.into_any(),
        paragraph(
            "",
            "Put not- in front of a kind to turn it round, as in not-icontains. A column with no profile is held to the limits of the first that has one.",
        ),
        paragraph(
            "",
            "Earlier turns are lines that start with “User:” or “Assistant:”. Where a reply is left out, each column writes its own.",
        ),
    ];
    let reset = move || workbench.change_setup("Reset the set-up", |setup| *setup = json!(Setup::example()));
    let rows = vec![
        row("test-rows", vec![setup.at("rows").list("row", json!(Row::default()), test_row)]),
        row(
            "pair",
            vec![
                setup.at("checks").text("Checks for every row", "One on each line.", 2),
                setup.at("seeds").number("Seeds", "Counted up from the seed in Compare's settings, which all apply."),
            ],
        ),
        fold("How to write a check", false, help),
        row("actions", vec![button("Back to the example", "quiet", reset)]),
    ];
    let columns = row("test-columns", vec![setup.at("columns").list("column", json!({}), column)]);
    row("form", vec![fold("Columns", true, vec![columns]), fold("Rows", true, rows)])
}

fn test_row(own: Place, number: usize) -> AnyView {
    let field = |name: &str, label: &str| own.at(name).text(&format!("{label} {number}"), "", 2);
    row("pair", vec![field("message", "Message"), field("checks", "Checks"), field("earlier", "Earlier turns")])
}

fn column(own: Place, number: usize) -> AnyView {
    let (workspace, source, target) = (Workspace::get(), own.at("character"), own.clone());
    let character = Memo::new(move |_| source.with(spelled));
    let choose = move |id: String| {
        target.at("version").set("".into());
        target.at("character").set(id.into());
    };
    let chosen = own.at("version");
    let versions = Memo::new(move |_| {
        let found = workspace.find_character(&character.read().as_str().into());
        let earlier = found.iter().flat_map(|own| own.versions.iter().enumerate().rev());
        let mut options: Vec<_> = earlier.map(|(place, own)| (own.id.to_string(), version_label(place, own))).collect();
        options.extend(lacking(&options, &chosen, "One that has since been brought back or dropped"));
        options
    });
    let version = own.at("version").binding(spelled, Value::from);
    let version = live(move || {
        let options = [(String::new(), "As it is now".into())].into_iter().chain(versions.get()).collect::<Vec<_>>();
        Vec::from_iter((options.len() > 1).then(|| fields::select(&format!("Version {number}"), options, version)))
    });
    let chosen = own.at("profile");
    let profiles = Memo::new(move |_| {
        let mut options: Vec<_> = with_finder(workspace, |finder| {
            finder.profiles.iter().map(|own| (own.id.to_string(), own.label())).collect()
        });
        options.extend(lacking(&options, &chosen, "One that is no longer there"));
        [(String::new(), "None".into())].into_iter().chain(options).collect::<Vec<_>>()
    });
    let (profile, prompt) = (own.at("profile").binding(spelled, Value::from), own.at("prompt"));
    let has_character = Memo::new(move |_| !character.read().is_empty());
    let prompt = live(move || {
        let hint = if has_character.get() {
            "It is added to the character's description."
        } else {
            "The system prompt. Empty is the base prompt."
        };
        vec![prompt.text(&format!("Prompt {number}"), hint, 3)]
    });
    row(
        "form",
        vec![
            picker(&format!("Character {number}"), Some("None"), Binding::new(move || character.get(), choose)),
            version,
            prompt,
            row(
                "pair",
                vec![
                    live(move || vec![fields::select(&format!("Profile {number}"), profiles.get(), profile)]),
                    own.at("name").text(&format!("Name {number}"), "", 1),
                ],
            ),
        ],
    )
}

/// An option for what is chosen, if that is not among `options`. A list would otherwise show its first as chosen.
fn lacking(options: &[(String, String)], chosen: &Place, label: &str) -> Option<(String, String)> {
    let chosen = chosen.with(|id| id.text().to_owned());
    (!chosen.is_empty() && options.iter().all(|(id, _)| *id != chosen)).then(|| (chosen, label.into()))
}
