//! The teacher's view of a class's hand-ins: each step's answers together, with the names hidden for a projector.

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::Id;
use twofold_core::base::text::file_stem;
use twofold_core::keeping::Undo;
use twofold_core::lesson::{Column, Gathering, Group, StepAnswers, Tally};

use super::Inbox;
use super::hand_in::outcome_view;
use crate::route::Route;
use crate::widgets::FilePicker;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::workspace::Workspace;

/// Drawing a large class whole would stall the page.
const PAGE: usize = 12;

/// The students' names, while they are shown.
type Names = Memo<Option<Vec<String>>>;

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[component]
pub fn Answers(id: Option<Id>) -> impl IntoView {
    let (workspace, inbox, id, shows_names) =
        (Workspace::get(), Inbox::get(), StoredValue::new(id), RwSignal::new(false));
    let gathering = Memo::new(move |_| {
        inbox.gatherings.read().get(&*id.read_value()).cloned().unwrap_or_else(|| inbox.empty(id.read_value().as_ref()))
    });
    let all_names = Memo::new(move |_| gathering.read().names().into_iter().map(String::from).collect::<Vec<_>>());
    let (names, count) =
        (Memo::new(move |_| shows_names.get().then(|| all_names.get())), move || all_names.read().len());
    let steps = Memo::new(move |_| gathering.read().steps());
    let title = Memo::new(move |_| gathering.read().lesson.clone().map(|(_, title)| title));
    let change = move |change: &dyn Fn(&mut Gathering)| {
        inbox.gatherings.write().get_mut(&*id.read_value()).into_iter().for_each(change)
    };
    let pick = UnsyncCallback::new(move |files| {
        let route = Route::Answers(id.get_value());
        spawn_local(async move { drop(inbox.take(files, route).await) });
    });
    let export = move || {
        let name = format!("{}-answers.csv", file_stem(&title.get().unwrap_or_default()));
        crate::files::save(workspace.storage, &name, &gathering.read().to_csv());
    };
    let clear = move || {
        let (id, taken) = (id.get_value(), inbox.gatherings.write().remove(&*id.read_value()));
        workspace.undos.offer(
            "Closed the class's files",
            "",
            Undo::new(move || inbox.gatherings.write().extend(taken.map(|own| (id, own)))),
        );
    };
    let left_out = live(move || {
        let files = gathering.read().left_out.clone();
        if files.is_empty() {
            return Vec::new();
        }
        let heading = format!("{} left out", counted(files.len(), "file"));
        let list = paged(files, |(name, cause)| paragraph("", &format!("{name}: {cause}")));
        let dismiss = button("Dismiss", "", move || change(&|own| own.left_out.clear()));
        vec![view! { <div class="problem left-out" role="alert"><div class="form"><strong>{heading}</strong>{list}</div>{dismiss}</div> }.into_any()]
    });
    let status = move || match (inbox.unread.get(), count()) {
        (0, 0) => "No hand-ins yet.".into(),
        (0, count) => format!("{}. The files are not stored, so a reload closes them.", counted(count, "hand-in")),
        (unread, _) => format!("Reading {}…", counted(unread, "file")),
    };
    view! {
        <main class="view answers" data-hand-ins=count>
            <header>
                <div>
                    <h2 dir="auto">
                        <a href=Route::Lessons.href()>"Lessons"</a>
                        " › Class's answers"
                        {move || title.get().map(|title| format!(": {title}"))}
                    </h2>
                    <p class="muted" role="status">
                        {status}
                    </p>
                </div>
                <div class="actions">
                    <Show when=move || {
                        count() != 0
                    }>
                        {fields::check("Show names", Binding::to(shows_names))}
                        {button("Export CSV, with names", "", export)} {button("Close the files", "", clear)}
                    </Show>
                    <FilePicker label="Add files…" accept=".json" multiple=true on_pick=pick />
                </div>
            </header>
            {left_out}
            <Show when=move || count() == 0>
                <p class="card drop">
                    "Drop the class's files anywhere on this page. Each student saves theirs with Hand in. They are read on this device, and no server takes part."
                </p>
            </Show>
            {live(move || {
                steps.get().into_iter().zip(1..).map(|(step, number)| step_view(step, number, names)).collect()
            })}
        </main>
    }
}

fn paged<T: Send + Sync + 'static>(items: Vec<T>, draw: impl Fn(&T) -> AnyView + Send + 'static) -> AnyView {
    let shown = RwSignal::new(PAGE);
    live(move || {
        let rest = items.len().saturating_sub(shown.get());
        let more = (rest > 0).then(|| button(&format!("Show more ({rest})"), "chip more", move || *shown.write() *= 4));
        items.iter().take(shown.get()).map(&draw).chain(more).collect()
    })
}

/// Their names, or else how many they are.
fn who(students: &[usize], names: Names) -> AnyView {
    let students = students.to_vec();
    let text = move || match &*names.read() {
        Some(names) => {
            students.iter().filter_map(|&student| names.get(student).cloned()).collect::<Vec<_>>().join(", ")
        }
        None if students.len() > 1 => counted(students.len(), "student"),
        None => String::new(),
    };
    view! {
        <p class="who" dir="auto">
            {text}
        </p>
    }
    .into_any()
}

fn tally_view(Tally { part, question, chosen, written, unanswered }: Tally, names: Names) -> AnyView {
    let all: usize = chosen.iter().chain(&written).map(|group| group.students.len()).sum();
    let bar = |Group { content, students }: Group<String>| {
        let count = students.len();
        view! {
            <div class="count">
                <span dir="auto">{content.clone()}</span>
                <strong>{count}</strong>
                <progress aria-label=content max=all.max(1) value=count />
                <Show when=move || names.read().is_some()>{who(&students, names)}</Show>
            </div>
        }
    };
    let written =
        paged(written, move |own| row("quote", vec![paragraph("written", &own.content), who(&own.students, names)]));
    view! {
        <section class="form tally">
            <h4 dir="auto">{part.title()}". "<span>{question}</span></h4>
            {chosen.into_iter().map(bar).collect_view()}
            {written}
            {(unanswered > 0).then(|| paragraph("muted", &format!("{unanswered} did not answer.")))}
        </section>
    }
    .into_any()
}

fn step_view(StepAnswers { title, tallies, columns }: StepAnswers, number: usize, names: Names) -> AnyView {
    let column = move |Column { title, outcomes }: &Column| {
        let draw = move |own: &Group<_>| {
            row("quote", outcome_view(&own.content).into_iter().chain([who(&own.students, names)]).collect())
        };
        view! {
            <section class="form tally">
                <h4 dir="auto">{title.clone()}</h4>
                {paged(outcomes.clone(), draw)}
            </section>
        }
        .into_any()
    };
    view! {
        <section class="card form">
            <h3 dir="auto">{format!("{number}. {title}")}</h3>
            <div class="together">{paged(tallies, move |tally| tally_view(tally.clone(), names))}</div>
            <div class="together">{paged(columns, column)}</div>
        </section>
    }
    .into_any()
}
