//! A lesson on paper: its link, who takes part, and each step's questions with room to answer.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::domain::profile::Invented;
use twofold_core::lesson::{Lesson, Part, Step};

use super::sharing::route_to;
use super::shelf;
use crate::links::{missing, qr_view};
use crate::route::Route;
use crate::widgets::fields::{button, paragraph, row};
use crate::workspace::Workspace;

/// Nobody types a longer address off paper.
const MOST_PRINTED_ADDRESS: usize = 100;

#[component]
pub fn Handout(id: Id) -> impl IntoView {
    let workspace = Workspace::get();
    move || shelf::open(workspace, &id).map_or_else(|_| missing("lesson", Route::Lessons), |own| handout(&own.lesson))
}

fn handout(lesson: &Lesson) -> AnyView {
    let address = route_to(lesson, 0).map(|route| route.address()).unwrap_or_default();
    let code = qr_view(&address).filter(|_| !address.is_empty());
    let way_in = match (&code, address.len()) {
        (Some(_), ..=MOST_PRINTED_ADDRESS) => format!("Scan the code, or open {address}"),
        (Some(_), _) => "Scan the code, or open the link that your teacher gives you.".into(),
        (None, _) => "Open the link or the file that your teacher gives you.".into(),
    };
    let mut people = Vec::new();
    for person in lesson.steps.iter().filter(|step| has_person(step)).map(|step| lesson.person(step)) {
        people.extend((!people.contains(&person)).then_some(person));
    }
    let person = |own: &Invented| labelled(&format!("{}:", own.profile().label()), &own.lines().join(" "));
    view! {
        <main class="view narrow handout">
            <header>
                <h2 dir="auto">{lesson.title.clone()}</h2>
                <div class="actions">
                    <a class="button" href=Route::Lessons.href()>
                        "All lessons"
                    </a>
                    {button("Print", "primary", || _ = window().print())}
                </div>
            </header>
            <div class="card form">
                <div class="shared">
                    <div class="form grow">
                        <p class="blank">"Name"</p>
                        {paragraph("", &lesson.summary)}
                        {people.iter().map(person).collect_view()}
                        {paragraph("muted", &way_in)}
                        <p class="muted">"The model is small. Its replies are unfiltered, and often wrong."</p>
                    </div>
                    {code}
                </div>
                {lesson.steps.iter().zip(1..).map(|(step, number)| step_view(lesson, step, number)).collect_view()}
            </div>
        </main>
    }
    .into_any()
}

fn has_person(step: &Step) -> bool {
    step.profile.is_some()
        || step.compare.as_ref().is_some_and(|question| question.panes.iter().any(|pane| pane.has_profile()))
}

fn labelled(label: &str, text: &str) -> AnyView {
    view! {
        <p dir="auto">
            <strong>{label.to_owned()}</strong>
            " "
            {text.to_owned()}
        </p>
    }
    .into_any()
}

/// What the step sets up, in a line.
fn setting(lesson: &Lesson, step: &Step) -> String {
    let name = |id: &Id| lesson.character(id).map_or("", |character| &character.name).to_owned();
    if let Some(question) = &step.compare {
        let ways: String = question.ways.iter().map(|way| format!(", {}", way.title().to_lowercase())).collect();
        let character = (question.panes.iter().any(|pane| pane.has_character()) || !ways.is_empty())
            .then(|| format!(" Character: {}{ways}.", name(&question.character)));
        let sliders = Some(question.settings().sliders.in_words()).filter(|words| !words.is_empty());
        let person = has_person(step).then(|| format!(" Profile: {}.", lesson.person(step).profile().name));
        let message = (!question.message.is_empty()).then(|| format!("Message: “{}”", question.message));
        return [message, character, person, sliders.map(|words| format!(" Sliders: {words}."))]
            .into_iter()
            .flatten()
            .collect();
    }
    let trial = step
        .lab
        .as_ref()
        .and_then(|trial| trial.resolve())
        .map(|(instrument, _)| format!("Lab: {}", instrument.title()));
    let scenario = step
        .stage
        .as_ref()
        .and_then(|id| lesson.scenario(id))
        .map(|own| format!("Stage: {}. Task: “{}”", own.file["title"].text(), own.file["task"].text()));
    trial.or(scenario).or(step.studio.as_ref().map(|id| format!("Character: {}", name(id)))).unwrap_or_default()
}

fn step_view(lesson: &Lesson, step: &Step, number: usize) -> AnyView {
    let ask = |part: Part| match step.asks(part) {
        (question, _) if question.trim().is_empty() => Vec::new(),
        (question, []) => {
            vec![labelled(&format!("{}.", part.title()), question), row("ruled", Vec::new()), row("ruled", Vec::new())]
        }
        (question, choices) => {
            let boxes = choices.iter().map(|choice| paragraph("box", choice)).collect();
            vec![labelled(&format!("{}.", part.title()), question), row("actions wide", boxes)]
        }
    };
    view! {
        <section class="form step">
            <h3 dir="auto">{format!("{number}. {}", step.title)}</h3>
            {paragraph("muted", &setting(lesson, step))}
            {ask(Part::Predict)}
            {(!step.attempt.trim().is_empty()).then(|| labelled("Try.", &step.attempt))}
            {ask(Part::Discuss)}
        </section>
    }
    .into_any()
}
