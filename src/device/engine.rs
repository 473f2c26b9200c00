//! Which engine is running, and why.

use leptos::prelude::*;
use twofold_interface::wire::SingleThreadReason;

use crate::browser::megabytes;
use crate::model::{Models, State};

#[component]
pub fn EngineReport() -> impl IntoView {
    let models = Models::get();
    move || {
        let State::Ready { info, build } = models.state.get() else { return None };
        let threads = match build.single_thread_reason {
            _ if info.stock_reason.is_some() => "One thread: the stock code cannot use more in a browser.".into(),
            None => format!("{} threads, on shared memory.", build.threads),
            Some(SingleThreadReason::NotIsolated) => "One thread, because this page is not cross-origin isolated. That takes HTTPS or localhost, and two headers from the server.".into(),
            Some(SingleThreadReason::NoSharedMemory) => "One thread, because the browser would not share memory between threads.".into(),
            Some(SingleThreadReason::OneCore) => "One thread, because this device has one core.".into(),
        };
        let code = info.stock_reason.map_or("Twofold's tuned kernels.".into(), |reason| {
            format!("Candle's stock code, which is slower, because {reason}.")
        });
        let simd = if build.relaxed_simd {
            "Relaxed SIMD, which this browser has."
        } else {
            "Standard SIMD. The relaxed kind is missing from this browser, or not built yet."
        };
        Some(view! {
            <section class="card form">
                <h3>"Engine"</h3>
                <dl>
                    <dt>"Code"</dt>
                    <dd>{code}</dd>
                    <dt>"Threads"</dt>
                    <dd>{threads}</dd>
                    <dt>"Vectors"</dt>
                    <dd>{simd}</dd>
                    <dt>"Context"</dt>
                    <dd>"Up to "{info.context}" tokens."</dd>
                    <dt>"Memory"</dt>
                    <dd>{move || megabytes(models.memory_bytes.get())}". Unloading the model frees it."</dd>
                </dl>
            </section>
        })
    }
}
