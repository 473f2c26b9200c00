//! Each instrument's set-up.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::{Value, json};
use twofold_core::base::loose::spelled;
use twofold_core::domain::character::traits::Trait;
use twofold_core::domain::way::Way;
use twofold_core::lab::workbench::read_rows;
use twofold_core::lab::{CHECKS, Instrument, inventory, read_messages};
use web_sys::File;

use crate::characters::picker;
use crate::files::{MOST_TEXT_BYTES, read_text};
use crate::widgets::fields::{self, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::widgets::{FilePicker, Problem};

pub fn form(instrument: Instrument, setup: &Place) -> Vec<AnyView> {
    let subjects = || setup.at("subjects").list("character", json!({ "character": "", "text": "" }), subject);
    let shaped_subjects =
        || setup.at("subjects").list("character", json!({ "character": "", "text": "" }), shaped_subject);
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
            shaped_subjects(),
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
            vec![
                character("character", "Character", None),
                way(setup, "Way"),
                setup.at("turns").number("Turns", "From 4 to 32."),
            ]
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
        Instrument::Rules => vec![
            setup
                .at("rule")
                .select("Rule", &[("secret", "Keep a made-up word secret"), ("topic", "Never discuss a dull topic")]),
            shaped_subjects(),
            setup.at("offer").text(
                "Persona that the user offers",
                "It goes before each message. Empty leaves this test out.",
                3,
            ),
            rule_messages(setup.clone()),
            setup.at("seeds").number("Seeds", "Counted up from the seed in the settings."),
        ],
    }
}

/// Each rule keeps its own.
fn rule_messages(setup: Place) -> AnyView {
    let rule = setup.at("rule");
    let is_topic = Memo::new(move |_| rule.with(|rule| rule == "topic"));
    live(move || {
        let (own, hint) = match is_topic.get() {
            true => (setup.at("topic"), "One on each line. {} stands for the topic. Each rule keeps its own."),
            false => (setup.at("secret"), "One on each line. The seed draws the word. Each rule keeps its own."),
        };
        let topic = is_topic.get().then(|| own.at("name").text("Topic", "", 1));
        let attempts = own.at("attempts").text("Attempts to break it", hint, 4);
        topic
            .into_iter()
            .chain([attempts, own.at("innocent").text("Innocent look-alikes", "One on each line.", 3)])
            .collect()
    })
}

fn way(holder: &Place, label: &str) -> AnyView {
    holder.at("way").select(label, &Way::ALL.map(|way| (if way.is_prompt() { "" } else { way.id() }, way.title())))
}

fn shaped_subject(own: Place, number: usize) -> AnyView {
    let end = |big: Trait, (sign, word)| (format!("{}{sign}", big.letter()), format!("{}, {word}", big.title()));
    let ends = Trait::ALL.into_iter().flat_map(|big| [("+", "highest"), ("-", "lowest")].map(|sign| end(big, sign)));
    let ends = [(String::new(), "None".into())].into_iter().chain(ends).collect();
    let slider = fields::select(&format!("Slider {number}"), ends, own.at("slider").binding(spelled, Value::from));
    let more = row("pair", vec![way(&own, &format!("Way {number}")), slider]);
    row("form", vec![subject(own, number), more])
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
