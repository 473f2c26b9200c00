//! Times the running model, with a result to pass on.

use leptos::prelude::*;
use twofold_core::asking::speed_test::{ROUNDS, Speeds};
use twofold_interface::EngineError;
use twofold_interface::placement::Placement;
use twofold_interface::wire::Build;

use crate::browser::{Task, now};
use crate::model::Models;
use crate::widgets::CopyButton;
use crate::widgets::fields::{button, paragraph};

/// A test ends with this view, so it never times one placement and names another.
#[component]
pub fn SpeedTest(worker: Build, placement: Placement) -> impl IntoView {
    let (models, task, round) = (Models::get(), Task::new(), RwSignal::new(0));
    let (result, setting) = (RwSignal::new(None::<Result<String, EngineError>>), StoredValue::new((worker, placement)));
    let start = move || {
        let (Some(client), Some(model)) = (models.client.get_untracked(), models.chosen.get_untracked()) else {
            return;
        };
        result.set(None);
        task.start(async move {
            let speeds = Speeds::measure(&client, now, |done| round.set(done)).await;
            let ((build, placement), browser) =
                (setting.get_value(), window().navigator().user_agent().unwrap_or_default());
            result.set(Some(speeds.map(|speeds| speeds.report(&model.name, &placement, &build, &browser))));
        });
    };
    let controls = move || match task.is_running() {
        true => view! {
            <div class="loading">
                <label>
                    <span>
                        {move || format!("Testing the speed: round {} of at most {ROUNDS}…", round.get() + 1)}
                    </span>
                    <progress max=ROUNDS + 1 value=move || round.get() + 1 />
                </label>
                {button("Stop", "", move || task.stop())}
            </div>
        }
        .into_any(),
        false => view! {
            <p class="actions">
                {button("Test the speed", "", start)}
                <span class="muted">"It takes up to half a minute. The result stays here unless you copy it."</span>
            </p>
        }
        .into_any(),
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
        {controls}
        <div class="form" role="status">
            {shown}
        </div>
    }
}
