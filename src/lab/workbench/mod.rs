//! The workbench: prompts side by side on test messages, with checks.

mod files;
mod form;
mod matrix;
mod results;
mod runner;

use leptos::prelude::*;

pub use files::SharedWorkbench;
pub use runner::Workbench;

use super::editing::editing;
use super::tabs::heading;
use crate::model::{Models, NeedsModel};
use crate::route::Route;
use crate::widgets::Problem;
use crate::widgets::fields::{button, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::workspace::Workspace;

#[component]
pub fn WorkbenchView() -> impl IntoView {
    let (workspace, models, workbench) = (Workspace::get(), Models::get(), Workbench::get());
    models.measure_pace();
    let setup = editing(workspace, move || workbench.record());
    Effect::watch(move || setup.track(), move |(), _, _| workbench.problem.set(None), false);
    let is_running = Memo::new(move |_| workbench.task.is_running());
    let cost = move || match workbench.work() {
        Err(error) => error.to_string(),
        Ok((0, ..)) => "Every reply is there already. Run checks them again.".into(),
        Ok((count, all, work)) => {
            let time = models.pace.get().map(|pace| format!(", which takes {} here", pace.foretell(work)));
            format!("{count} of {all} replies are to be written{}.", time.unwrap_or_default())
        }
    };
    let controls = move || match is_running.get() {
        true => {
            let bar = view! { <progress class="grow" aria-label="Progress" value=workbench.progress /> };
            vec![row("actions", vec![button("Stop", "", move || workbench.task.stop()), bar.into_any()])]
        }
        false => vec![row(
            "actions",
            vec![
                button("Run", "primary", move || workbench.start()),
                live(move || vec![paragraph("muted grow", &cost())]),
            ],
        )],
    };
    let state = move || match workbench.sheet.read().as_ref() {
        _ if is_running.get() => "running",
        Some(sheet) if sheet.cells.len() == sheet.cell_count() => "done",
        _ => "idle",
    };
    view! {
        <main class="view workbench" data-instrument="workbench" data-state=state>
            {heading(&Route::Workbench)}
            <p class="explanation">
                "Each column is a prompt, and each row a test message with its own checks. It shows whether one wording does better than another on your checks. It cannot tell whether a reply is true or good."
            </p>
            {files::opening()}
            {form::form(&Place::of(setup))}
            <Problem text=workbench.problem />
            <NeedsModel>{live(controls)}</NeedsModel>
            {results::results()}
        </main>
    }
}
