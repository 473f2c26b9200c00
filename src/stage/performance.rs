//! One scenario: its cast, its controls, its transcript, and its saved runs.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::recording;
use twofold_core::stage::{Ending, MOST_TYPED_BYTES, Run, SavedScenario, Scenario, label};

use super::transcript::transcript;
use super::{Director, cast, files, find_scenario};
use crate::browser::date;
use crate::drafts::Drafts;
use crate::links::missing;
use crate::model::NeedsModel;
use crate::report::recording_label;
use crate::route::Route;
use crate::widgets::Problem;
use crate::widgets::fields::{self, Binding, button, fold, live, paragraph, row};
use crate::workspace::Workspace;

/// Drawn afresh when the scenario changes, as it can in another tab or by an Undo.
#[component]
pub fn Performance(id: Id) -> impl IntoView {
    let workspace = Workspace::get();
    let saved = Memo::new(move |_| find_scenario(workspace, &id));
    move || saved.get().map_or_else(|| missing("scenario", Route::Stage), |saved| untrack(|| performance(saved)))
}

fn performance(saved: SavedScenario) -> AnyView {
    let (director, id) = (Director::get(), saved.id.clone());
    director.open(&saved);
    let Scenario { title, summary, follows, notice, .. } = Scenario::of_file(&saved.file).unwrap_or_default();
    let (saved, run) = (StoredValue::new(saved), director.run);
    // The run that was showing may be deleted.
    Effect::new(move || {
        if run.read().source == Id::default() {
            director.open(&saved.read_value());
        }
    });
    let is_new = Memo::new(move |_| run.read().lines.is_empty() && !director.task.is_running());
    let setup = live(move || {
        if is_new.get() { untrack(|| setup(director)) } else { vec![paragraph("task", &run.read().scenario.task)] }
    });
    let has_recording = Memo::new(move |_| is_new.get() && recording::run(&run.read()).is_some());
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
                    {move || recording_label(&run.read().model, run.read().settings.seed)}
                    {transcript(director)}
                    <div class="controls form">
                        <Problem text=director.problem />
                        <NeedsModel has_recording on_play=move || director.go(true)>
                            {controls(director, saved)}
                        </NeedsModel>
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
    let set_task = move |task: String| {
        director.change(|run| run.scenario.task = task[..task.floor_char_boundary(MOST_TYPED_BYTES)].into())
    };
    let set_seed = move |seed: String| {
        seed.trim().parse::<u32>().into_iter().for_each(|seed| director.change(|run| run.settings.seed = seed.into()))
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
            Binding::new(
                move || run.read().may_use_profile,
                move |may| director.change(|run| run.may_use_profile = may),
            ),
        ));
    }
    setup
}

fn controls(director: Director, saved: StoredValue<SavedScenario>) -> AnyView {
    let (run, line) = (director.run, Drafts::get().typed("line"));
    let typed = move || line.get().unwrap_or_default();
    let awaited = Memo::new(move |_| run.read().cues().into_iter().find(|cue| cue.is_awaited));
    let say = move |text: String| {
        line.set(None);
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
        let earlier = run.get_untracked();
        director.prepare(&saved.read_value(), Some(&earlier), Some(earlier.settings.seed));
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
            say(untrack(typed));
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
                    prop:value=typed
                    on:input=move |event| line.set(Some(event_target_value(&event)))
                    on:keydown=press
                />
                <button on:click=move |_| say(
                    typed(),
                )>{move || if awaited.read().is_some() { "Say" } else { "Interject" }}</button>
            </Show>
        </div>
    }
    .into_any()
}

fn saved_runs(director: Director, saved: &SavedScenario) -> Vec<AnyView> {
    let (workspace, runs) = (Workspace::get(), director.runs_of(saved));
    let entry = |run: &Run| {
        let own = StoredValue::new(run.clone());
        let name = format!(
            "{}, seed {}, {}",
            date(run.started),
            run.settings.seed,
            run.ended.map(Ending::describe).map_or("unfinished", |(name, _)| name)
        );
        let delete = move || {
            let id = own.read_value().id.clone();
            workspace.undoably("Deleted a run", "", |keeper| keeper.delete_where(|run: &Run| run.id == id));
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
