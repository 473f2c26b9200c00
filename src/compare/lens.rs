//! The persona lens: a reply's words, shaded by how much each persona raised their probability.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::asking::pace::Work;
use twofold_core::asking::providing::provide;
use twofold_core::chat::prompt::Prompt;
use twofold_core::domain::conversation::Reply;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::settings::BASE_PROMPT;
use twofold_core::lab::lens::{Lens, Without, Word};
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::recording::RecordedReply;
use twofold_core::report::{Chart, Point, Report, Series};
use twofold_interface::Alternative;

use super::Chat;
use crate::browser::keep_running;
use crate::model::Models;
use crate::report::{recording_label, report_view};
use crate::widgets::fields::{button, fold, live, paragraph, row};
use crate::workspace::Workspace;

const EXPLANATION: &str = "The same reply is scored with and without the persona. The three shades mark words that it made at least 2, 7 and 50 times likelier. It shows where the persona acted, not why, and the earlier words of the reply count too. Select a word for its alternatives.";

/// From 0 to 3.
fn shade(lift: f64) -> usize {
    [2f64, 7.0, 50.0].iter().filter(|times| lift >= times.ln()).count()
}

fn in_words(persona: &str, lift: f64) -> String {
    match lift.abs().exp() {
        ..1.1 => format!("The {persona} makes no difference to it."),
        times => format!(
            "The {persona} makes it {times:.0$} times {1}.",
            usize::from(times < 10.0),
            if lift > 0.0 { "likelier" } else { "less likely" }
        ),
    }
}

type Found<T> = RwSignal<Option<Result<T, String>>>;

#[component]
pub fn LensView(
    pane: Pane,
    turn: StoredValue<Id>,
    reply: Memo<Reply>,
    #[prop(into)] on_drawn: Callback<()>,
) -> impl IntoView {
    let (workspace, models) = (Workspace::get(), Models::get());
    let prompt = Memo::new(move |_| {
        let (conversation, profile, memories) =
            (workspace.conversation.read(), workspace.profile.read(), workspace.memories.read());
        Prompt::rebuild(
            &conversation,
            conversation.turn(&turn.read_value())?,
            pane,
            &Knowledge::new(&profile, &memories),
        )
    });
    let recorded = Memo::new(move |_| RecordedReply::of(&reply.read(), pane, prompt.read().as_ref()?));
    let lens = Memo::new(move |_| {
        let base_prompt =
            if recorded.read().is_some() { BASE_PROMPT.into() } else { workspace.preferences.get().base_prompt };
        let reply = reply.read();
        let lens = Lens::new(prompt.read().as_ref()?, pane, &base_prompt, &reply.text);
        Some(lens.adapted(reply.is_adapted).shaped(reply.shaping.clone()))
    });
    // A recording has its own figures, whichever model is running.
    let client = move || recorded.read().is_none().then(|| models.client.get()).flatten();
    let (words, selected, alternatives): (Found<Vec<Word>>, _, Found<_>) =
        (RwSignal::new(None), RwSignal::new(None::<Word>), RwSignal::new(None));
    keep_running(move || {
        let job = client().zip(lens.get());
        let lacks_model = || job.is_none() && *models.state.read() != crate::model::State::Loading;
        let refusal = || lacks_model().then(|| Err("Load a model to use the lens.".into()));
        words.set(recorded.get().map(|recorded| Ok(recorded.words())).or_else(refusal));
        selected.set(None);
        Box::pin(async move {
            if let Some((client, lens)) = job {
                words.set(Some(match provide(&client, lens.shaping()).await {
                    Ok(()) => lens.words(&client).await.map_err(|error| error.to_string()),
                    Err(unusable) => Err(unusable.to_string()),
                }));
            }
        })
    });
    keep_running(move || {
        let job = client().zip(lens.get()).zip(selected.get());
        alternatives
            .set(recorded.get().zip(selected.get()).map(|(recorded, word)| Ok(recorded.alternatives(pane, &word))));
        Box::pin(async move {
            if let Some(((client, lens), word)) = job {
                alternatives.set(Some(lens.alternatives(&client, &word).await.map_err(|error| error.to_string())));
            }
        })
    });

    let is_drawn = Memo::new(move |_| words.read().is_some());
    Effect::new(move || _ = is_drawn.get().then(|| request_animation_frame(move || _ = on_drawn.try_run(()))));

    let shaded = live(move || match (words.get(), lens.get()) {
        (Some(Ok(words)), Some(lens)) => {
            let button = |word: &Word| {
                let (own, text) = (StoredValue::new(word.clone()), lens.text(word));
                let is_selected = move || (selected.read().as_ref() == Some(&own.read_value())).to_string();
                view! {
                    {text[..text.len() - text.trim_start().len()].to_owned()}
                    {(!text.trim().is_empty())
                        .then(|| {
                            view! {
                                <button
                                    class="word"
                                    data-character=shade(word.character)
                                    data-profile=shade(word.profile)
                                    aria-pressed=is_selected
                                    on:click=move |_| selected.set(Some(own.get_value()))
                                >
                                    {text.trim_start().to_owned()}
                                </button>
                            }
                        })}
                }
            };
            let is_silent = words.iter().all(|word| shade(word.character) + shade(word.profile) == 0);
            let silence = is_silent
                .then(|| paragraph("note", "No signal: the persona makes no word of this reply even twice as likely."));
            [view! {
                <p class="words" dir="auto">
                    {words.iter().map(button).collect_view()}
                </p>
            }
            .into_any()]
            .into_iter()
            .chain(silence)
            .collect()
        }
        (Some(Err(cause)), _) => vec![paragraph("problem", &cause)],
        _ => {
            let usage = reply.read().usage;
            let time = models.pace.get().map(|pace| {
                format!(", {}", pace.foretell(Work { read: usage.prompt + 3 * usage.written, ..Work::default() }))
            });
            vec![paragraph("remark", &format!("Scoring the reply{}…", time.unwrap_or_default()))]
        }
    });
    let chosen = live(move || {
        let Some((word, lens)) = selected.get().zip(lens.get()) else { return Vec::new() };
        let lifts =
            [(pane.has_character(), "character", word.character), (pane.has_profile(), "profile", word.profile)];
        let lifts: Vec<_> = lifts
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, persona, lift)| in_words(persona, lift))
            .collect();
        let lists = match alternatives.get() {
            Some(Ok(lists)) => row(
                "pair",
                lists.iter().map(|(without, list)| column(*without, list, lens.before(&word), pane, turn)).collect(),
            ),
            Some(Err(cause)) => paragraph("problem", &cause),
            None => paragraph("remark", "Finding the alternatives…"),
        };
        vec![
            paragraph(
                "",
                &format!(
                    "“{}”. {} Press an alternative to continue from it.",
                    lens.text(&word).trim(),
                    lifts.join(" ")
                ),
            ),
            lists,
        ]
    });
    let figures = live(move || {
        let scorer = || untrack(|| models.ready(workspace)).map(|(.., model)| model);
        let model = recorded.get().map(|recorded| recorded.reply.model.clone()).or_else(scorer);
        let (Some(Ok(words)), Some(lens), Some(model)) = (words.get(), lens.get(), model) else {
            return Vec::new();
        };
        let (file, settings) = (lens.score_file(), reply.read().settings);
        let holds_profile = twofold_core::formats::comparison::holds_profile(
            &workspace.conversation.read_untracked(),
            pane,
            &reply.read(),
        );
        let report = Report {
            title: "Lens".into(),
            model,
            settings,
            charts: vec![chart(&lens, &words, pane)],
            tables: vec![lens.table(&words)],
            is_complete: true,
            holds_profile,
            ..Report::default()
        };
        let check = button("Export for twofold score", "", move || {
            crate::files::save(workspace.storage, "twofold-lens.jsonl", file.as_bytes())
        });
        vec![fold("Figures and export", false, vec![report_view(report, false), row("actions", vec![check])])]
    });
    view! {
        <section class="lens form" aria-label=format!("Persona lens in {}", pane.title())>
            {move || recorded.get().and_then(|own| recording_label(&own.reply.model, own.reply.settings.seed))}
            {shaded}
            <p class="legend">
                <span class="muted">"Key:"</span>
                {pane
                    .has_character()
                    .then(|| {
                        view! {
                            <span class="word" data-character="2">
                                "raised by the character"
                            </span>
                        }
                    })}
                {pane
                    .has_profile()
                    .then(|| {
                        view! {
                            <span class="word" data-profile="2">
                                "raised by the profile"
                            </span>
                        }
                    })}
            </p>
            <div class="form" role="status">
                {chosen}
            </div>
            <p class="muted">{EXPLANATION}</p>
            {figures}
        </section>
    }
}

/// The words that the personas moved most.
fn chart(lens: &Lens, words: &[Word], pane: Pane) -> Chart {
    let mut words: Vec<_> = words.iter().collect();
    words.sort_by(|a, b| b.character.max(b.profile).total_cmp(&a.character.max(a.profile)));
    words.truncate(8);
    let series = |name: &str, lift: fn(&Word) -> f64| Series {
        name: name.into(),
        points: words.iter().map(|word| Point::exactly(lift(word))).collect(),
    };
    let series = [
        pane.has_character().then(|| series("Character", |word| word.character)),
        pane.has_profile().then(|| series("Profile", |word| word.profile)),
    ];
    Chart::new(
        "The most raised words",
        "Lift in nats",
        [0.0, 1.0],
        words.iter().map(|word| lens.text(word).trim().into()).collect(),
        series.into_iter().flatten().collect(),
    )
}

fn column(without: Without, alternatives: &[Alternative], before: &str, pane: Pane, turn: StoredValue<Id>) -> AnyView {
    let chat = Chat::get();
    let offer = |Alternative { text, logprob }: &Alternative| {
        let chance = format!("{:.0}%", 100.0 * logprob.exp());
        match text.as_deref() {
            None => paragraph("muted", &format!("end of reply {chance}")),
            Some("") => paragraph("muted", &format!("part of a character {chance}")),
            Some(text) => {
                let (start, shown) =
                    (format!("{before}{text}"), Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("␣"));
                button(&format!("{shown} {chance}"), "chip", move || chat.resume(turn.get_value(), pane, start.clone()))
            }
        }
    };
    row(
        "options",
        [paragraph("muted", without.title())]
            .into_iter()
            .chain([row("actions", alternatives.iter().map(offer).collect())])
            .collect(),
    )
}
