//! A step's Predict, Try and Discuss, with the student's answers. A phone or a projector shows one at a time.

use leptos::prelude::*;
use twofold_core::base::text::shorten;
use twofold_core::lesson::{Answer, Part, Work};

use super::Classroom;
use super::shelf::Place;
use crate::workspace::Workspace;

/// The place of Try among the three.
pub const TRY: usize = 1;

/// `shown` is the place of the part that a phone shows.
#[component]
pub fn Parts(place: Place, shown: RwSignal<usize>) -> impl IntoView {
    let step = place.step();
    let parts = [
        ("Predict", &step.predict, Some(Part::Predict)),
        ("Try", &step.attempt, None),
        ("Discuss", &step.discuss, Some(Part::Discuss)),
    ];
    let parts: Vec<_> = parts.into_iter().enumerate().filter(|(_, (_, text, _))| !text.trim().is_empty()).collect();
    let indices: Vec<_> = parts.iter().map(|&(index, _)| index).collect();
    shown.set(0);
    let current =
        Memo::new(move |_| indices.iter().copied().find(|&index| index >= shown.get()).or(indices.last().copied()));
    let tab = |&(index, (label, ..)): &(usize, (&'static str, _, _))| {
        view! {
            <button aria-pressed=move || (current.get() == Some(index)).to_string() on:click=move |_| shown.set(index)>
                {label}
            </button>
        }
    };
    let part = |&(index, (label, text, part)): &(usize, (&'static str, &String, Option<Part>))| {
        view! {
            <div class="step-part" class:doing=part.is_none() class:current=move || current.get() == Some(index)>
                <p dir="auto" tabindex="0">
                    <strong>{label}". "</strong>
                    {text.clone()}
                </p>
                {part.map(|part| (answer(place.clone(), part), remark(place.clone(), part)))}
            </div>
        }
    };
    view! {
        <div class="part-tabs" role="group" aria-label="Parts of the step">
            {parts.iter().map(tab).collect_view()}
        </div>
        <div class="parts">{parts.iter().map(part).collect_view()}</div>
    }
}

fn remark(place: Place, part: Part) -> AnyView {
    let workspace = Workspace::get();
    let text = Memo::new(move |_| {
        let remark = |work: &Work| match work.earlier_answer(place.step(), part) {
            Some(earlier) => format!(
                "This question has changed. You had answered “{}”, which you will still hand in.",
                shorten(&earlier.text, 80)
            ),
            None if work.answer(place.step(), part).encode_utf16().count() >= Work::MOST_ANSWER_CHARACTERS => {
                format!("An answer ends at {} characters.", Work::MOST_ANSWER_CHARACTERS)
            }
            None => String::new(),
        };
        place.notebook.look(workspace, remark).unwrap_or_default()
    });
    view! { <small role="status">{text}</small> }.into_any()
}

fn answer(place: Place, part: Part) -> AnyView {
    let (workspace, classroom, choices) = (Workspace::get(), Classroom::get(), place.step().asks(part).1.to_vec());
    let place = StoredValue::new(place);
    let given = Memo::new(move |_| {
        let place = place.read_value();
        place.notebook.look(workspace, |work| work.answer(place.step(), part).to_owned()).unwrap_or_default()
    });
    let give = move |text: String| {
        let place = place.get_value();
        let (step, answer) = (place.step().clone(), Answer::new(place.step(), part, &text));
        place.notebook.change(workspace, move |work| work.attempt(&step).give(answer.clone()));
    };
    let label = ["Your prediction", "Your thoughts"][part as usize];
    let choice = move |text: String| {
        let own = StoredValue::new(text.clone());
        let is_chosen = move || *given.read() == *own.read_value();
        view! {
            <button
                class="chip choice"
                dir="auto"
                disabled=move || classroom.is_presenting()
                aria-pressed=move || is_chosen().to_string()
                on:click=move |_| give(if is_chosen() { String::new() } else { own.get_value() })
            >
                {text}
            </button>
        }
    };
    if !choices.is_empty() {
        return view! {
            <div class="actions" role="group" aria-label=label>
                {choices.into_iter().map(choice).collect_view()}
            </div>
        }
        .into_any();
    }
    view! {
        <Show when=move || !classroom.is_presenting()>
            <textarea
                rows="1"
                dir="auto"
                aria-label=label
                placeholder=label
                maxlength=Work::MOST_ANSWER_CHARACTERS
                prop:value=given
                on:input=move |event| give(event_target_value(&event))
            />
        </Show>
    }
    .into_any()
}
