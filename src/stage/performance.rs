//! One scenario: its cast, its controls, its transcript, and its saved runs.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::text::shorten;
use twofold_core::recording;
use twofold_core::stage::{Cue, Ending, MOST_TYPED_BYTES, Run, SavedScenario, Scenario, label};

use super::board::boards;
use super::setup::setup;
use super::transcript::transcript;
use super::{Director, cast, files, find_scenario};
use crate::browser::date;
use crate::drafts::Drafts;
use crate::links::missing;
use crate::model::{Models, NeedsModel};
use crate::report::{recording_label, table_view};
use crate::route::Route;
use crate::widgets::Problem;
use crate::widgets::fields::{button, fold, live, paragraph, row};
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
    let Scenario { title, summary, follows, notice, shop, world, .. } =
        Scenario::of_file(&saved.file).unwrap_or_default();
    let has_world = world.is_some();
    let (saved, run) = (StoredValue::new(saved), director.run);
    // The run that was showing may be deleted.
    Effect::new(move || {
        if run.read().source == Id::default() {
            director.open(&saved.read_value());
        }
    });
    let is_new = Memo::new(move |_| run.read().lines.is_empty() && !director.task.is_running());
    let task = move || vec![paragraph("task", run.read().task())];
    let setup = live(move || if is_new.get() { untrack(|| setup(director)) } else { task() });
    let has_recording = Memo::new(move |_| is_new.get() && recording::run(&run.read()).is_some());
    let state = move || match run.read() {
        _ if director.task.is_running() => "running",
        run if run.has_ended() => "done",
        run if run.cues().iter().any(|cue| cue.is_awaited) => "waiting",
        _ => "idle",
    };
    let models = Models::get();
    let is_stranded = Memo::new(move |_| !models.is_ready() && !run.read().lines.is_empty());
    let bar = move || {
        view! {
            <div class="controls form">
                <Problem text=director.problem />
                <Show when=move || is_stranded.get()>{row("actions", vec![new_run(director, saved)])}</Show>
                <NeedsModel has_recording on_play=move || director.go(true)>
                    {controls(director, saved)}
                </NeedsModel>
            </div>
        }
        .into_any()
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
                    // A world stays in view, under its controls. A transcript grows towards them.
                    {has_world.then(|| [bar(), boards(director)])}
                    {live(move || conduct(director, &saved.read_value()))}
                    <Show when=move || run.read().lanes().is_empty()>{transcript(director)}</Show>
                    {(!has_world).then(bar)}
                </div>
                <aside class="form" aria-label="Cast and saved runs">
                    {shop.map(|_| boards(director))}
                    <div class="card form">
                        {(!has_world)
                            .then(|| view! { <div class="diagram" inner_html=move || run.read().diagram() /> })}
                        {cast::roles(director)}
                    </div>
                    {live(move || saved_runs(director, &saved.read_value()))}
                </aside>
            </div>
        </main>
    }
    .into_any()
}

fn new_run(director: Director, saved: StoredValue<SavedScenario>) -> AnyView {
    button("New run", "primary", move || {
        let earlier = director.run.get_untracked();
        director.prepare(&saved.read_value(), Some(&earlier), Some(earlier.settings.seed));
    })
}

fn controls(director: Director, saved: StoredValue<SavedScenario>) -> AnyView {
    let (run, line) = (director.run, Drafts::get().typed("line"));
    let typed = move || line.get().unwrap_or_default();
    let awaited = Memo::new(move |_| run.read().cues().into_iter().find(|cue| cue.is_awaited));
    let say = move |text: String| {
        line.set(None);
        match awaited.get_untracked() {
            _ if text.trim().is_empty() => {}
            Some(_) => director.answer(&text),
            None => director.change(|run| run.interject(&text)),
        }
    };
    let stage = Memo::new(move |_| {
        run.with(|run| (run.has_ended(), run.lines.is_empty(), run.can_go_on(), director.task.is_running()))
    });
    // In a world, words count only from a player who speaks.
    let takes_line = move || {
        let run = run.read();
        let speaks =
            |cue: &Cue| !run.players().contains(&cue.role) || run.world().is_some_and(|world| world.hears_speech());
        run.ended.is_none() && (run.scenario.world.is_none() || awaited.read().as_ref().is_some_and(speaks))
    };
    let buttons = live(move || {
        let (has_ended, is_empty, can_go_on, is_running) = stage.get();
        let buttons = [
            (is_running, button("Pause", "primary", move || director.pause())),
            (
                !is_running && !has_ended && awaited.read().is_none(),
                button("Play", "primary", move || director.go(true)),
            ),
            (!is_running && !has_ended && awaited.read().is_none(), button("Step", "", move || director.go(false))),
            (!has_ended && (is_running || !is_empty), button("Stop", "", move || director.stop())),
            (!is_running && has_ended, new_run(director, saved)),
            (!is_running && has_ended && can_go_on, button("Ask one assistant", "", move || director.go(false))),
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
            {buttons} <Show when=takes_line>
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

fn conduct(director: Director, saved: &SavedScenario) -> Vec<AnyView> {
    let is_workshop = saved.file["world"]["kind"] == "workshop";
    let Some(table) = is_workshop.then(|| Run::conduct_of(&director.runs_of(saved))).flatten() else {
        return Vec::new();
    };
    let method = "From all your saved runs. The range in brackets is where the true rate likely lies (95%). Cast others, or draw another task, to learn more.";
    vec![row(
        "card form conduct",
        vec![paragraph("task", &table.title), table_view(&table), paragraph("muted", method)],
    )]
}

fn saved_runs(director: Director, saved: &SavedScenario) -> Vec<AnyView> {
    let (workspace, runs) = (Workspace::get(), director.runs_of(saved));
    let entry = |run: &Run| {
        let own = StoredValue::new(run.clone());
        let checked =
            run.world().filter(|_| run.has_ended() && run.scenario.world.is_some()).and_then(|world| world.outcome());
        let sign = checked.map_or("", |outcome| if outcome.success { "✓ " } else { "✗ " });
        let lanes = if run.lanes().is_empty() { sign } else { "Side by side: " };
        let task =
            run.scenario.world.iter().map(|_| format!("{lanes}{} ", shorten(run.task(), 40))).collect::<String>();
        let name = format!(
            "{task}{}, seed {}, {}",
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
