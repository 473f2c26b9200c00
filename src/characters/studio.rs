//! Writing a character. A built-in one is edited as a copy.

use leptos::prelude::*;
use serde_json::Value;
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::domain::character::traits::Trait;
use twofold_core::domain::character::{Character, Exchange, Kind};

use super::library::{NewFiles, Picture};
use super::picture_controls::picture_controls;
use super::size::Size;
use super::trial::Trial;
use super::versions::versions;
use super::{Library, add_ons, lorebook};
use crate::browser::Task;
use crate::drafts::Drafts;
use crate::links::{missing, when_found};
use crate::route::Route;
use crate::undo::Undos;
use crate::widgets::Problem;
use crate::widgets::fields::{self, Binding, button, fold, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::workspace::Workspace;

/// Stands in the route for the id of a character that is yet to be made from the profile.
pub const FROM_PROFILE: &str = "from-profile";

type Draft = RwSignal<Character>;

#[component]
pub fn Studio(id: Option<Id>) -> impl IntoView {
    let (workspace, id) = (Workspace::get(), StoredValue::new(id));
    let is_there = move || id.read_value().as_ref().is_some_and(|id| workspace.find_character(id).is_some());
    when_found(is_there, move || studio(id.get_value()))
}

fn studio(id: Option<Id>) -> AnyView {
    let (workspace, library) = (Workspace::get(), Library::get());
    let (drafts, editor, problem) = (Drafts::get(), Route::Character(id.clone()), RwSignal::new(None));
    let saved = id.as_ref().and_then(|id| untrack(|| workspace.find_character(id)));
    let (title, start) = match &saved {
        Some(saved) if Character::built_in(saved.id.as_str()).is_some() => {
            (format!("Edit a copy of {}", saved.name), saved.copy())
        }
        Some(own) => (format!("Edit {}", own.name), Character { versions: Vec::new(), ..own.clone() }),
        None if id == Some(FROM_PROFILE.into()) => {
            ("A character who plays you".into(), Character::of_profile(&workspace.profile.read_untracked()))
        }
        None if id.is_some() && !untrack(|| drafts.unsaved()).contains(&editor) => {
            return missing("character", Route::Characters);
        }
        None => ("New character".into(), Character::blank()),
    };
    let ((draft, base), (picture, _)) =
        (drafts.open(&editor, "card", start), drafts.open(&editor, "picture", Picture::Kept));
    let (new_files, _) = drafts.open(&editor, "files", NewFiles::new());
    let (editor, base, saving) = (StoredValue::new(editor), StoredValue::new(base), Task::new());
    Effect::watch(move || draft.track(), move |(), _, _| problem.set(None), false);
    let save = move |next: Route| {
        saving.start(async move {
            let edited = draft.get_untracked().checked().map_err(|error| error.to_string());
            match async {
                library.save(base.get_value(), edited?, picture.get_untracked(), new_files.get_untracked()).await
            }
            .await
            {
                Ok(id) => {
                    if next == Route::Compare {
                        workspace.choose_character(id);
                    }
                    drafts.close(&editor.read_value());
                    next.open();
                }
                Err(cause) => problem.set(Some(cause)),
            }
        })
    };
    let cancel = move || {
        drafts.discard(&editor.read_value());
        Route::Characters.open();
    };
    let is_raw = Memo::new(move |_| draft.read().is_raw);
    let card = Place::within(draft, |draft| &draft.card, |draft| &mut draft.card);
    let raw = fields::check(
        "Raw system prompt, sent as typed",
        Binding::new(move || is_raw.get(), move |is_raw| draft.write().is_raw = is_raw),
    );
    let description = live(move || {
        let hint = "Write to the model: “You are a shy dragon who collects spoons.” {{char}} and {{user}} stand for the names.";
        let (label, hint) =
            if is_raw.get() { ("System prompt", "Nothing else of the card is sent.") } else { ("Description", hint) };
        vec![text(draft, label, hint, 4, |draft| &mut draft.description)]
    });
    let earlier = versions(draft, saved.as_ref().map(|saved| saved.versions.clone()).unwrap_or_default());
    let about = about(draft, &card);
    view! {
        <main class="view">
            <header>
                <h2>{title}</h2>
            </header>
            <div class="studio">
                <div class="form">
                    <div class="card form">
                        <div class="identity">
                            {text(draft, "Name", "", 1, |draft| &mut draft.name)}
                            {text(draft, "Emoji", "", 1, |draft| &mut draft.avatar)}
                            {text(draft, "Tagline, for the list", "", 1, |draft| &mut draft.tagline)}
                        </div>
                        {description}
                        <div class="actions">
                            {picture_controls(draft, picture, problem)} <span class="grow" /> {raw}
                        </div>
                    </div>
                    {live(move || if is_raw.get() { Vec::new() } else { untrack(|| sections(draft, &card, problem)) })}
                    {add_ons::section(draft, new_files)}
                    {earlier}
                    {about}
                </div>
                <aside class="form" aria-label="Try and save">
                    <div class="card form">
                        <Size draft />
                        <Problem text=problem />
                        {workspace
                            .maker()
                            .is_guest
                            .then(|| paragraph("muted", "A guest's character is not stored. Export it to keep it."))}
                        <div class="actions">
                            {button("Save and talk", "primary", move || save(Route::Compare))}
                            {button("Save", "", move || save(Route::Characters))} {button("Cancel", "", cancel)}
                        </div>
                    </div>
                    <Trial draft saved />
                </aside>
            </div>
        </main>
    }
    .into_any()
}

fn text(draft: Draft, label: &str, hint: &str, rows: u32, field: fn(&mut Character) -> &mut String) -> AnyView {
    let get = move || {
        draft.track();
        field(&mut draft.write_untracked()).clone()
    };
    fields::text(label, hint, rows, Binding::new(get, move |text| *field(&mut draft.write()) = text))
}

/// The parts of a card that a raw prompt does without.
fn sections(draft: Draft, card: &Place, problem: RwSignal<Option<String>>) -> Vec<AnyView> {
    let has =
        |field: &str| card.at(field).with(|value| !value.text().is_empty() || !value["entries"].items().is_empty());
    let greeting = |place: Place, number| place.text(&format!("Alternate greeting {number}"), "", 2);
    let personality = [card.at("personality").text(
        "Personality",
        "The sliders write a portrait here. The Lab measures what it does.",
        2,
    )];
    let sliders = row("sliders", Trait::ALL.map(|big| slider(draft, big)).into());
    let scene = vec![
        card.at("scenario").text("Scenario", "Where the conversation takes place.", 2),
        card.at("first_mes").text("Greeting", "The character opens every conversation with this.", 2),
        card.at("alternate_greetings").list("greeting", "".into(), greeting),
    ];
    let prompts = vec![
        card.at("nickname").text("Nickname", "What {{char}} stands for, if not the name.", 1),
        card.at("system_prompt").text("System prompt", "Replaces Twofold's own, for which {{original}} stands.", 2),
        card.at("post_history_instructions").text("Post-history instructions", "Sent after the newest message.", 2),
        card.at("extensions/depth_prompt/prompt").text("Note in the chat", "Sent a few messages before the newest.", 2),
        live(move || {
            vec![
                paragraph("muted", "The system prompt will be:"),
                paragraph("prompt from-character", &draft.read().system_prompt()),
            ]
        }),
    ];
    let mut lore = lorebook::editor(card.at("character_book"), problem);
    lore.push(super::attachments(Signal::derive(move || draft.read().lorebooks.clone()), move |ids| {
        draft.write().lorebooks = ids
    }));
    vec![
        fold("Example dialogue", true, examples(draft)),
        fold("Personality", has("personality"), [sliders].into_iter().chain(personality).collect()),
        fold("Scenario and greetings", has("scenario") || has("first_mes"), scene),
        fold("Lorebook", has("character_book") || !draft.read().lorebooks.is_empty(), lore),
        fold("Prompts", has("system_prompt") || has("post_history_instructions"), prompts),
    ]
}

fn examples(draft: Draft) -> Vec<AnyView> {
    let (count, undos) = (Memo::new(move |_| draft.read().examples.len()), Undos::get());
    let half = move |index: usize, label: &str, half: fn(&mut Exchange) -> &mut String| {
        let get = move || {
            draft.read().examples.get(index).cloned().map(|mut example| half(&mut example).clone()).unwrap_or_default()
        };
        let set = move |text: String| {
            draft.write().examples.get_mut(index).into_iter().for_each(|example| half(example).clone_from(&text))
        };
        fields::text(&format!("Example {}: {label}", index + 1), "", 2, Binding::new(get, set))
    };
    let example = move |index: usize| {
        let halves = vec![
            half(index, "the user says", |example| &mut example.user),
            half(index, "the character replies", |example| &mut example.reply),
        ];
        row(
            "item",
            vec![
                row("pair", halves),
                button(&format!("Remove example {}", index + 1), "quiet", move || {
                    let removed = draft.write().examples.remove(index);
                    let put_back =
                        move || draft.update(|draft| draft.examples.insert(index.min(draft.examples.len()), removed));
                    undos.offer_in_view(&format!("Removed example {}", index + 1), put_back);
                }),
            ],
        )
    };
    vec![
        paragraph("muted", "A small model copies examples better than it follows rules, so give it two short ones."),
        live(move || (0..count.get()).map(example).collect()),
        row("actions", vec![button("Add an example", "", move || draft.write().examples.push(Exchange::default()))]),
    ]
}

fn slider(draft: Draft, big: Trait) -> AnyView {
    let describe =
        |level: f32| ["very low", "low", "not set", "high", "very high"][(level + 2.0).clamp(0.0, 4.0) as usize].into();
    let binding = Binding::new(
        move || draft.read().traits[big as usize].into(),
        move |level: f32| draft.write().set_trait(big, level as i8),
    );
    fields::slider(big.title(), [-2.0, 2.0, 1.0], describe, binding)
}

/// The fields that are for people, and never reach the model.
fn about(draft: Draft, card: &Place) -> AnyView {
    let kind = if draft.read_untracked().kind == Kind::Individualized {
        paragraph(
            "note",
            "This character holds facts from your profile. It is deleted with that profile, and never goes into a link.",
        )
    } else {
        let options = Kind::ALL[..2]
            .iter()
            .map(|kind| (kind.title().into(), format!("{}: {}", kind.title(), kind.explanation())))
            .collect();
        let set = move |title: String| {
            draft.write().kind = Kind::ALL.into_iter().find(|kind| kind.title() == title).unwrap_or_default()
        };
        fields::select("Kind", options, Binding::new(move || draft.read().kind.title().into(), set))
    };
    let sources = untrack(|| card.at("source").with(Value::words));
    let mut content = vec![
        kind,
        card.at("tags").words("Tags", "With commas between them."),
        card.at("creator_notes").text("Creator's notes", "For people. The model never sees them.", 3),
        row(
            "pair",
            vec![card.at("creator").text("Creator", "", 1), card.at("character_version").text("Version", "", 1)],
        ),
        card.at("group_only_greetings").list("group greeting", "".into(), |place, number| {
            place.text(&format!("Group greeting {number}"), "Kept for other programs.", 2)
        }),
    ];
    content.extend((!sources.is_empty()).then(|| paragraph("muted", &format!("Source: {}", sources.join(", ")))));
    fold("About the card", untrack(|| card.at("creator_notes").with(|notes| !notes.text().is_empty())), content)
}
