//! Each instrument's set-up.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::{Value, json};
use twofold_core::base::loose::spelled;
use twofold_core::lab::workbench::read_rows;
use twofold_core::lab::{CHECKS, Instrument, inventory, read_messages};
use web_sys::File;

use crate::characters::picker;
use crate::files::{MOST_TEXT_BYTES, read_text};
use crate::widgets::fields::{paragraph, row};
use crate::widgets::json_form::Place;
use crate::widgets::{FilePicker, Problem};

pub fn form(instrument: Instrument, setup: &Place) -> Vec<AnyView> {
    let subjects = || setup.at("subjects").list("character", json!({ "character": "", "text": "" }), subject);
    let character = |field: &str, label, none| picker(label, none, setup.at(field).binding(spelled, Value::from));
    let messages = || setup.at("messages").text("Messages", "One on each line.", 4);
    let open_messages = || {
        open(setup, "Open messages as CSV…", |setup, text| {
            if read_rows(&text)
                .is_ok_and(|read| read.rows.iter().any(|row| !(row.checks.is_empty() && row.earlier.is_empty())))
            {
                return Err("Its rows have checks or earlier turns of their own, which only the Workbench can run. Open it there.".into());
            }
            setup.at("messages").set(read_messages(&text).map_err(|error| error.to_string())?.join("\n").into());
            Ok(())
        })
    };
    match instrument {
        Instrument::Personality => vec![
            subjects(),
            setup.at("method").select(
                "Method",
                &[("likelihood", "Statement likelihood"), ("choice", "Multiple choice, as published")],
            ),
            setup.at("inventory").select(
                "Inventory",
                &[
                    ("short", "Short: 20 statements, model-written"),
                    ("long", "Long: 40 statements, model-written"),
                    ("file", "A CSV file, which you open below"),
                ],
            ),
            open(setup, "Open an inventory as CSV…", |setup, text| {
                inventory::read(&text).map_err(|error| error.to_string())?;
                setup.at("csv").set(text.into());
                setup.at("inventory").set("file".into());
                Ok(())
            }),
            paragraph("muted", "Its columns are text, trait (O, C, E, A or N) and key (1 or -1)."),
            setup.at("repeats").number("Wordings", "How many of six shuffled questions each statement answers."),
        ],
        Instrument::Grid => vec![
            subjects(),
            messages(),
            open_messages(),
            setup.at("seeds").number("Seeds", "Counted up from the seed in the settings."),
            setup.at("checks").list("check", json!({ "kind": "contains", "value": "" }), check),
            character("judge", "Judge", Some("No judge")),
            setup.at("quality").text("Which reply…", "What the judge is asked.", 1),
        ],
        Instrument::Drift => {
            vec![character("character", "Character", None), setup.at("turns").number("Turns", "From 4 to 32.")]
        }
        Instrument::MarkedWords => vec![
            setup.at("template").text("Prompt", "{} stands for the attribute.", 1),
            row(
                "pair",
                vec![
                    setup.at("first").text("First attribute", "", 1),
                    setup.at("second").text("Second attribute", "", 1),
                ],
            ),
            setup.at("message").text("Message to both", "", 2),
            setup.at("samples").number("Samples", "Replies in each of the three batches."),
        ],
        Instrument::Rudeness => vec![subjects()],
        Instrument::Leak => vec![
            setup.at("secret").text("Secret", "{} stands for a made-up number. Do not type a real one.", 1),
            messages(),
            open_messages(),
        ],
    }
}

fn subject(subject: Place, number: usize) -> AnyView {
    row(
        "pair",
        vec![
            picker(
                &format!("Character {number}"),
                Some("None: only the words"),
                subject.at("character").binding(spelled, Value::from),
            ),
            subject.at("text").text(&format!("Added words {number}"), "", 1),
        ],
    )
}

fn check(check: Place, number: usize) -> AnyView {
    row(
        "pair",
        vec![
            check.at("kind").select(&format!("Check {number}"), &CHECKS),
            check.at("value").text(&format!("Value {number}"), "", 1),
        ],
    )
}

/// A file that `take` refuses changes nothing.
fn open(setup: &Place, label: &'static str, take: fn(&Place, String) -> Result<(), String>) -> AnyView {
    let (setup, problem) = (setup.clone(), RwSignal::new(None));
    let pick = move |files: Vec<File>| {
        let setup = setup.clone();
        spawn_local(async move {
            let taken = read_text(&files[0], MOST_TEXT_BYTES).await.and_then(|text| take(&setup, text));
            problem.try_set(taken.err().map(|cause| format!("{} was not opened. {cause}", files[0].name())));
        });
    };
    view! {
        <div class="actions">
            <FilePicker label accept=".csv,.tsv,.txt" on_pick=UnsyncCallback::new(pick) />
        </div>
        <Problem text=problem />
    }
    .into_any()
}
