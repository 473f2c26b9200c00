//! Which engine is running, where, and why.

use leptos::prelude::*;
use twofold_core::asking::speed_test::{describe_gpu, describe_trial, slower_by};
use twofold_interface::ModelInfo;
use twofold_interface::placement::{Placement, Reason, Wish};
use twofold_interface::wire::{Build, SingleThreadReason};

use super::speed_test::SpeedTest;
use crate::browser::megabytes;
use crate::model::{Models, State};
use crate::widgets::fields::{self, Binding, button};

#[component]
pub fn EngineReport(is_busy: Signal<bool>) -> impl IntoView {
    let models = Models::get();
    let wish = models.placing.wish;
    let label = |wish: Wish| match wish {
        Wish::Auto => "Whichever is faster here",
        Wish::Cpu => "The CPU",
        Wish::Gpu => "The GPU, if it works",
    };
    let choice = fields::select(
        "Run models on",
        Wish::ALL.map(|wish| (wish.name().into(), label(wish).into())).into(),
        Binding::new(
            move || wish.get().name().into(),
            move |name: String| models.wish_for(Wish::named(&name).unwrap_or_default()),
        ),
    );
    let hint = move || match is_busy.get() {
        true => "A change starts the model again, so first let it finish writing, or stop it.",
        false => "A change starts the model again.",
    };
    let running = move || match (models.state.get(), models.placing.placement.get()) {
        (State::Ready { info, build }, Some(placement)) => view! {
            <Particulars info worker=build.clone() placement=placement.clone() />
            <SpeedTest worker=build placement />
        }
        .into_any(),
        (State::Loading, _) => fields::paragraph("muted", "The model is starting…"),
        _ => fields::paragraph("muted", "Load a model to see where it runs, and to test its speed."),
    };
    view! {
        <section class="card form">
            <h3>"Engine"</h3>
            <fieldset class="form" disabled=is_busy>
                {choice}
                <p class="muted">{hint}</p>
            </fieldset>
            {running}
        </section>
    }
}

#[component]
fn Particulars(info: ModelInfo, worker: Build, placement: Placement) -> impl IntoView {
    let (models, is_on_gpu) = (Models::get(), placement.is_on_gpu());
    let threads = match worker.single_thread_reason {
        _ if info.stock_reason.is_some() => "One thread: the stock code cannot use more in a browser.".into(),
        None => format!("{} threads, on shared memory.", worker.threads),
        Some(SingleThreadReason::NotIsolated) => "One thread, because this page is not cross-origin isolated. That takes HTTPS or localhost, and two headers from the server.".into(),
        Some(SingleThreadReason::NoSharedMemory) => "One thread, because the browser would not share memory between threads.".into(),
        Some(SingleThreadReason::OneCore) => "One thread, because this device has one core.".into(),
    };
    let code = info.stock_reason.map_or("Twofold's tuned kernels.".into(), |reason| {
        format!("Candle's stock code, which is slower, because {reason}.")
    });
    let simd = if worker.relaxed_simd {
        "Relaxed SIMD, which this browser has."
    } else {
        "Standard SIMD. The relaxed kind is missing from this browser, or not built yet."
    };
    let again = matches!(placement.reason, Reason::Failed(_) | Reason::NoCode)
        .then(|| button("Try the GPU again", "", move || models.wish_for(models.placing.wish.get_untracked())));
    let row = |name: &'static str, text: Option<String>| {
        text.map(|text| {
            view! {
                <dt>{name}</dt>
                <dd>{text}</dd>
            }
        })
    };
    view! {
        <dl>
            <dt>"Runs on"</dt>
            <dd data-placement>
                <strong>{placement.to_string()}</strong>
                {slower_by(&placement).map(|times| format!(" The CPU writes about {times:.0} times as fast here."))}
                " "
                {again}
            </dd>
            {row("GPU", describe_gpu(&placement).map(|gpu| format!("{gpu}.")))}
            {row("Trial", describe_trial(&placement))}
            {row("Code", Some(code))}
            {row("Threads", Some(threads + if is_on_gpu { " They run the helpers." } else { "" }))}
            {row("Vectors", Some(simd.into()))}
            {row("Context", Some(format!("Up to {} tokens.", info.context)))}
            <dt>"Memory"</dt>
            <dd>
                {move || Some(models.memory_bytes.get()).filter(|&bytes| bytes > 0).map_or("…".into(), megabytes)}
                {is_on_gpu.then_some(", besides the model and its cache on the GPU")} ". Unloading the model frees it."
            </dd>
        </dl>
    }
}
