//! One scenario: its cast, its controls, its transcript, and its saved runs.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::stage::{Ending, MOST_TYPED_BYTES, Run, SavedScenario, Scenario, label};

use super::transcript::transcript;
use super::{Director, cast, files, find_scenario};
use crate::browser::date;
use crate::model::NeedsModel;
use crate::route::Route;
use crate::widgets::Problem;
use crate::widgets::fields::{self, Binding, button, fold, live, paragraph, row};
use crate::workspace::Workspace;

#[component]
pub fn Performance(id: Id) -> impl IntoView {
    let (workspace, director) = (Workspace::get(), Director::get());
    let Some(saved) = untrack(|| find_scenario(workspace, &id)) else {
        return view! { <super::Scenarios /> }.into_any();
    };
    if director.run.with_untracked(|run| run.source != id || run.profile != workspace.profile.read_untracked().id) {
        match untrack(|| director.runs_of(&saved)).into_iter().next() {
            Some(latest) => director.show(latest),
            None => director.prepare(&saved, None, None),
        }
    }
    let Scenario { title, summary, follows, notice, .. } = Scenario::of_file(&saved.file).unwrap_or_default();
    let (saved, run) = (StoredValue::new(saved), director.run);
    let is_new = Memo::new(move |_| run.read().lines.is_empty() && !director.task.is_running());
    let setup = live(move || {
        if is_new.get() {
            untrack(|| setup(director))
        } else {
            vec![paragraph("task", &run.read_untracked().scenario.task)]
        }
    });
    let state = move || match run.read().ended {
        _ if director.task.is_running() => "running",
        Some(_) => "done",
        None if run.read().cues().iter().any(|cue| cue.is_awaited) => "waiting",
        None => "idle",
    };
    view! {
        <main class="view" data-scenario=id.to_string() data-state=state>
            <header>
                <div>
                    <h2>
                        <a href=Route::Stage.href()>"Stage"</a>
                        " › "
                        {title}
                    </h2>
                    <p class="muted">{summary}{(!follows.is_empty()).then(|| format!(" It follows {follows}."))}</p>
                </div>
                {files::actions(saved)}
            </header>
            {paragraph("note", &notice)}
            <div class="stage">
                <div class="form performance">
                    <div class="card form">{setup}</div>
                    {transcript(director)}
                    <div class="controls form">
                        <Problem text=director.problem />
                        <NeedsModel>{controls(director, saved)}</NeedsModel>
                    </div>
                </div>
                <aside class="form" aria-label="Cast and saved runs">
                    <div class="card form">
                        <div class="diagram" inner_html=move || run.read().diagram() />
                        {cast::shop(director)}
                        {cast::roles(director)}
                    </div>
                    {live(move || saved_runs(director, &saved.read_value()))}
                </aside>
            </div>
        </main>
    }
    .into_any()
}

fn setup(director: Director) -> Vec<AnyView> {
    let run = director.run;
    let set_task =
        move |task: String| run.write().scenario.task = task[..task.floor_char_boundary(MOST_TYPED_BYTES)].into();
    let set_seed = move |seed: String| {
        seed.trim().parse::<u32>().into_iter().for_each(|seed| run.write().settings.seed = seed.into())
    };
    let mut setup = vec![row(
        "assignment",
        vec![
            fields::text("Task", "", 2, Binding::new(move || run.read().scenario.task.clone(), set_task)),
            fields::text("Seed", "", 1, Binding::new(move || run.read().settings.seed.to_string(), set_seed)),
        ],
    )];
    if run.read().scenario.uses_profile() {
        let label = format!(
            "Let this scenario use the facts and past purchases of {}",
            Workspace::get().profile.read().label()
        );
        setup.push(fields::check(
            &label,
            Binding::new(move || run.read().may_use_profile, move |may| run.write().may_use_profile = may),
        ));
    }
    setup
}

fn controls(director: Director, saved: StoredValue<SavedScenario>) -> AnyView {
    let (run, typed) = (director.run, RwSignal::new(String::new()));
    let awaited = Memo::new(move |_| run.read().cues().into_iter().find(|cue| cue.is_awaited));
    let say = move |text: String| {
        typed.set(String::new());
        match awaited.get_untracked() {
            _ if text.trim().is_empty() => {}
            Some(cue) => {
                director.change(|run| run.answer(&cue.role, &text));
                director.go(true);
            }
            None => director.change(|run| run.interject(&text)),
        }
    };
    let again = move || {
        let Run { mut scenario, settings, .. } = run.get_untracked();
        let saved = saved.get_value();
        scenario.shop = Scenario::of_file(&saved.file).ok().and_then(|fresh| fresh.shop);
        director.prepare(&saved, Some(scenario), Some(settings.seed));
    };
    let stage = Memo::new(move |_| {
        run.with(|run| (run.ended.is_some(), run.lines.is_empty(), run.alone.is_some(), director.task.is_running()))
    });
    let buttons = live(move || {
        let (has_ended, is_empty, has_alone, is_running) = stage.get();
        let buttons = [
            (is_running, button("Pause", "primary", move || director.pause())),
            (
                !is_running && !has_ended && awaited.read().is_none(),
                button("Play", "primary", move || director.go(true)),
            ),
            (!is_running && !has_ended && awaited.read().is_none(), button("Step", "", move || director.go(false))),
            (!has_ended && (is_running || !is_empty), button("Stop", "", move || director.stop())),
            (!is_running && has_ended, button("New run", "primary", again)),
            (!is_running && has_ended && !has_alone, button("Ask one assistant", "", move || director.go(false))),
        ];
        buttons.into_iter().filter_map(|(applies, button)| applies.then_some(button)).collect()
    });
    let turn = live(move || {
        let Some(cue) = awaited.get() else { return Vec::new() };
        let stand_in = run.read_untracked().stand_in(&cue.role).map(String::from);
        let offer = |text: String| button(&text.clone(), "chip", move || say(text.clone()));
        let prompt = paragraph("", &format!("Your turn as {}. {}", label(&cue.role), cue.prompt));
        vec![row("actions", [prompt].into_iter().chain(cue.options.into_iter().chain(stand_in).map(offer)).collect())]
    });
    let press = move |event: web_sys::KeyboardEvent| {
        if event.key() == "Enter" && !crate::browser::is_composing(&event) {
            say(typed.get_untracked());
        }
    };
    view! {
        <div role="status">{turn}</div>
        <div class="actions">
            {buttons} <Show when=move || !stage.read().0>
                <input
                    class="grow"
                    aria-label="Your line"
                    placeholder="Your line"
                    maxlength=MOST_TYPED_BYTES / 4
                    dir="auto"
                    bind:value=typed
                    on:keydown=press
                />
                <button on:click=move |_| say(
                    typed.get(),
                )>{move || if awaited.read().is_some() { "Say" } else { "Interject" }}</button>
            </Show>
        </div>
    }
    .into_any()
}

fn saved_runs(director: Director, saved: &SavedScenario) -> Vec<AnyView> {
    let (workspace, runs) = (Workspace::get(), director.runs_of(saved));
    let entry = |run: &Run| {
        let (own, saved) = (StoredValue::new(run.clone()), saved.clone());
        let name = format!(
            "{}, seed {}, {}",
            date(run.started),
            run.settings.seed,
            run.ended.map(Ending::describe).map_or("unfinished", |(name, _)| name)
        );
        let delete = move || {
            let id = own.read_value().id.clone();
            if director.run.read_untracked().id == id {
                director.prepare(&saved, None, None);
            }
            workspace.runs.delete(&id);
        };
        row(
            "actions",
            vec![button(&name, "link grow", move || director.show(own.get_value())), button("Delete", "quiet", delete)],
        )
    };
    (!runs.is_empty())
        .then(|| fold(&format!("Saved runs ({})", runs.len()), false, runs.iter().map(entry).collect()))
        .into_iter()
        .collect()
}
