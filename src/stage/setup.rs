//! What can be set before a run begins.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;
use twofold_core::stage::{MOST_TYPED_BYTES, Run};
use twofold_core::worlds::{EXAMPLE_DIARY, Kind, MOST_DIARY_BYTES, Setting};
use web_sys::File;

use super::Director;
use crate::files::{read_text, save};
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::widgets::{FilePicker, Problem};
use crate::workspace::Workspace;

pub fn setup(director: Director) -> Vec<AnyView> {
    let run = director.run;
    let set_task = move |task: String| {
        director.change(|run| run.scenario.set_task(&task[..task.floor_char_boundary(MOST_TYPED_BYTES)]))
    };
    let set_seed = move |seed: String| {
        seed.trim().parse::<u32>().into_iter().for_each(|seed| director.change(|run| run.settings.seed = seed.into()))
    };
    let mut setup = vec![row(
        "assignment",
        vec![
            fields::text("Task", "", 2, Binding::new(move || run.read().task().into(), set_task)),
            fields::text("Seed", "", 1, Binding::new(move || run.read().settings.seed.to_string(), set_seed)),
        ],
    )];
    let (kind, profile) = (run.read().scenario.world.as_ref().map(|world| world.kind), Workspace::get().profile);
    let draw = move |run: &mut Run| {
        run.scenario.set_task("");
        run.settings.seed = (run.settings.seed + 1) % (1 << 32);
    };
    let is_side_by_side = Memo::new(move |_| !run.read().lanes().is_empty());
    let mut choices = Vec::new();
    if kind.is_some() {
        choices.push(button("Draw another task", "", move || director.change(draw)));
        let binding = Binding::new(
            move || is_side_by_side.get(),
            move |is_on| director.change(|run| run.set_side_by_side(is_on)),
        );
        choices.push(live(move || {
            let label = format!("Side by side: plain, in character, and with the facts of {}", profile.read().label());
            vec![fields::check(&label, binding)]
        }));
    }
    if run.read().scenario.uses_profile() {
        let (what, may) =
            (if kind.is_some() { "facts" } else { "facts and past purchases" }, move || run.read().may_use_profile);
        let binding = Binding::new(may, move |may| director.change(|run| run.may_use_profile = may));
        choices.push(live(move || {
            let label = format!("Let this scenario use the {what} of {}", profile.read().label());
            (!is_side_by_side.get()).then(|| fields::check(&label, binding)).into_iter().collect()
        }));
    }
    if kind == Some(Kind::Workshop) {
        let has_skills = move || run.read().scenario.world.as_ref().is_some_and(|world| !world.without_skills);
        let set = move |has: bool| change_setting(director, |setting| setting.without_skills = !has);
        choices.push(fields::check("Keep a library of skills", Binding::new(has_skills, set)));
    }
    setup.extend((!choices.is_empty()).then(|| row("actions wide", choices)));
    setup.extend((kind == Some(Kind::Diary)).then(|| diary(director)));
    setup
}

fn change_setting(director: Director, change: impl FnOnce(&mut Setting)) {
    director.change(|run| _ = run.scenario.world.as_mut().map(change));
}

fn diary(director: Director) -> AnyView {
    let (storage, problem, run) = (Workspace::get().storage, RwSignal::new(None), director.run);
    let open = move |files: Vec<File>| {
        let id = run.read_untracked().id.clone();
        spawn_local(async move {
            let text = read_text(&files[0], MOST_DIARY_BYTES).await;
            // The run may have begun, or another be showing, by the time that the file is read.
            let setting =
                run.with_untracked(|run| run.scenario.world.clone().filter(|_| run.id == id && run.lines.is_empty()));
            let Some(mut setting) = setting else { return };
            let read = text.and_then(|text| setting.read_diary(&text).map_err(|error| error.to_string()));
            problem.try_set(read.as_ref().err().map(|cause| format!("{} was not opened. {cause}", files[0].name())));
            read.into_iter().for_each(|()| change_setting(director, |own| *own = setting.clone()));
        });
    };
    let is_own = Memo::new(move |_| run.read().holds_diary());
    let other = live(move || {
        vec![match is_own.get() {
            true => button("Use the example", "quiet", move || change_setting(director, |own| own.data = Value::Null)),
            false => button("Save the example", "quiet", move || save(storage, "diary.csv", EXAMPLE_DIARY.as_bytes())),
        }]
    });
    view! {
        <div class="actions">
            <FilePicker label="Open your own CSV…" accept=".csv,.tsv,.txt" on_pick=UnsyncCallback::new(open) />
            {other}
            {paragraph(
                "muted",
                "Columns: date, sleep (hours), steps, heart rate. It is kept with the run, until you delete that.",
            )}
        </div>
        <Problem text=problem />
    }
    .into_any()
}
