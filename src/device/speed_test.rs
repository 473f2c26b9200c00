//! Times the running model, with a result to pass on.

use leptos::prelude::*;
use twofold_core::asking::pace::Pace;
use twofold_core::asking::speed_test::{ROUNDS, Speeds};
use twofold_interface::placement::Placement;
use twofold_interface::wire::Build;

use crate::browser::{Task, now};
use crate::model::Models;
use crate::widgets::CopyButton;
use crate::widgets::fields::paragraph;

/// Tokens a second, below which a round takes a minute.
const SLOW_READING: f64 = 3.0;

/// A test ends with this view, so it never times one placement and names another.
#[component]
pub fn SpeedTest(worker: Build, placement: Placement) -> impl IntoView {
    let (models, task, round) = (Models::get(), Task::new(), RwSignal::new(0));
    let is_slow =
        placement.is_on_gpu() && placement.trial.as_ref().is_some_and(|trial| trial.gpu.reading < SLOW_READING);
    let (result, setting) = (models.placing.speed_test, StoredValue::new((worker, placement)));
    let start = move || {
        let (Some(client), Some(model)) = (models.client.get_untracked(), models.chosen.get_untracked()) else {
            return;
        };
        result.set(None);
        task.start(async move {
            let speeds = Speeds::measure(&client, now, |done| round.set(done)).await;
            speeds
                .iter()
                .for_each(|speeds| models.note_timing(Pace { reading: speeds.reading, writing: speeds.writing }));
            let ((build, placement), browser) =
                (setting.get_value(), window().navigator().user_agent().unwrap_or_default());
            result.set(Some(speeds.map(|speeds| speeds.report(&model.name, &placement, &build, &browser))));
        });
    };
    let state = move || match task.is_running() {
        true => view! {
            <label>
                <span>
                    {move || format!("Round {} of at most {ROUNDS}. Leaving Device stops it.", round.get() + 1)}
                </span>
                <progress max=ROUNDS + 1 value=move || round.get() + 1 />
            </label>
        }
        .into_any(),
        false if is_slow => paragraph("muted", "On this GPU it takes minutes. The result is sent nowhere."),
        false => paragraph("muted", "It usually takes under half a minute. The result is sent nowhere."),
    };
    let shown = move || {
        result.get().map(|result| match result {
            Ok(report) => {
                let text = report.clone();
                view! {
                    <pre class="prompt" data-speed-test>
                        {report}
                    </pre>
                    <p class="actions">
                        <CopyButton label="Copy the result" text />
                    </p>
                }
                .into_any()
            }
            Err(error) => paragraph("problem", &format!("The test did not finish. {error}")),
        })
    };
    view! {
        <div class="loading">
            // One button, so that the focus stays on it.
            <button on:click=move |_| {
                if task.is_running() { task.stop() } else { start() }
            }>{move || if task.is_running() { "Stop the test" } else { "Test the speed" }}</button>
            {state}
        </div>
        <div class="form" role="status">
            {shown}
        </div>
    }
}
