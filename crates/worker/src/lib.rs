//! The engine behind the messages of [`twofold_interface::wire`]. `worker.js` chooses the build of
//! this crate that the browser can run, and calls [`Host`] from its event loop.
#![cfg(target_arch = "wasm32")]

mod blob_reader;
mod pace;
#[cfg(feature = "webgpu")]
mod placing;

use std::arch::wasm32::memory_size;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use futures::future::LocalBoxFuture;
use twofold_engine::{LoadOptions, Runtime};
use twofold_interface::wire::{Command, Report};
use twofold_interface::{EngineError, Event, LoadError};
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use blob_reader::BlobReader;
use pace::Pace;

const WASM_PAGE_BYTES: u64 = 1 << 16;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = postMessage)]
    fn post_message(json: &str);
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;
    /// Has `worker.js` call [`Host::step`] soon.
    #[wasm_bindgen(js_name = queueStep)]
    fn queue_step();
}

fn post(report: &Report) {
    post_message(&serde_json::to_string(report).expect("reports are plain data"));
}

fn post_progress(fraction: f32) {
    post(&Report::Loading { fraction });
}

fn post_events(events: Vec<(u32, Event)>) {
    if !events.is_empty() {
        post(&Report::Events { events, memory_bytes: memory_size(0) as u64 * WASM_PAGE_BYTES });
    }
}

/// The event loop is the only executor. wasm-bindgen's needs `Atomics.waitAsync`, or a worker that the site's policy forbids.
struct Stepping;

impl Wake for Stepping {
    fn wake(self: Arc<Self>) {
        queue_step();
    }
}

/// Serves one model. WebAssembly memory never shrinks, so another model gets another worker.
#[wasm_bindgen]
pub struct Host {
    runtime: Option<Runtime>,
    /// Only a GPU makes it wait. Commands then wait too.
    loading: Option<LocalBoxFuture<'static, Result<Runtime, LoadError>>>,
    commands: VecDeque<(Command, Vec<Blob>)>,
    #[cfg(feature = "webgpu")]
    placing: placing::Placing,
    memory_limit: u64,
    pace: Pace,
    /// When the step began that the GPU is still at.
    step_start: Option<f64>,
    waker: Waker,
}

#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(constructor)]
    pub fn new(memory_limit: f64) -> Self {
        std::panic::set_hook(Box::new(|panic| {
            console_error_panic_hook::hook(panic);
            post(&Report::Crashed(panic.payload_as_str().unwrap_or("it panicked").into()));
        }));
        Self {
            runtime: None,
            loading: None,
            commands: VecDeque::new(),
            #[cfg(feature = "webgpu")]
            placing: Default::default(),
            memory_limit: memory_limit as u64,
            pace: Pace::default(),
            step_start: None,
            waker: Arc::new(Stepping).into(),
        }
    }

    /// `wish` is the name of a [`Wish`](twofold_interface::placement::Wish), and `adapter` that of the GPU.
    #[cfg(feature = "webgpu")]
    #[wasm_bindgen(js_name = offerGpu)]
    pub fn offer_gpu(&mut self, wish: &str, adapter: String) {
        self.placing =
            placing::Placing::new(twofold_interface::placement::Wish::named(wish).unwrap_or_default(), adapter);
    }

    pub fn receive(&mut self, json: &str, blobs: Vec<Blob>) -> Result<(), JsError> {
        self.commands.push_back((serde_json::from_str(json)?, blobs));
        self.obey_all()
    }

    /// Works for a moment, and returns whether there is more to do at once.
    pub fn step(&mut self) -> Result<bool, JsError> {
        self.obey_all()?;
        let Some(runtime) = &mut self.runtime else { return Ok(false) };
        let start = self.step_start.take().unwrap_or_else(milliseconds);
        let polled = runtime.poll_step(self.pace.budget(), &mut Context::from_waker(&self.waker));
        let has_work = runtime.has_work();
        match polled {
            Poll::Ready(tokens) => self.pace.record(tokens, milliseconds() - start),
            Poll::Pending => self.step_start = has_work.then_some(start),
        }
        self.report();
        Ok(has_work && polled.is_ready())
    }

    fn report(&mut self) {
        let Some(runtime) = &mut self.runtime else { return };
        let events = runtime.take_events();
        #[cfg(feature = "webgpu")]
        if self.placing.report(runtime, &events) {
            self.pace = Pace::default();
        }
        post_events(events);
    }

    fn obey_all(&mut self) -> Result<(), JsError> {
        loop {
            if let Some(loading) = &mut self.loading {
                let Poll::Ready(loaded) = loading.as_mut().poll(&mut Context::from_waker(&self.waker)) else {
                    return Ok(());
                };
                self.loading = None;
                let loaded = loaded.map(|runtime| self.runtime.insert(runtime).info().clone());
                self.report();
                post(&Report::Loaded(loaded));
            }
            let Some((command, blobs)) = self.commands.pop_front() else { return Ok(()) };
            self.obey(command, blobs)?;
            self.report();
        }
    }

    fn obey(&mut self, command: Command, blobs: Vec<Blob>) -> Result<(), JsError> {
        match (command, &mut self.runtime) {
            (Command::Load { stock }, _) => {
                let [chat, embedder] =
                    <[Blob; 2]>::try_from(blobs).map_err(|_| JsError::new("two blobs are needed"))?;
                self.load(chat, embedder, stock);
            }
            (Command::Submit { id, request, priority }, Some(runtime)) => runtime.submit(id, request, priority),
            (Command::Cancel { id }, Some(runtime)) => runtime.cancel(id),
            (Command::SubmitToAddOn { id, request, priority }, Some(runtime)) => {
                runtime.submit_to_add_on(id, request, priority);
            }
            (Command::Attach { name }, Some(runtime)) => {
                let [file] = <[Blob; 1]>::try_from(blobs).map_err(|_| JsError::new("one blob is needed"))?;
                post(&Report::Attached { result: runtime.attach(&name, &mut BlobReader::new(file)), name });
            }
            (Command::Attach { .. }, None) => return Err(JsError::new("a model must be loaded first")),
            (Command::Submit { id, .. } | Command::SubmitToAddOn { id, .. }, None) => {
                post_events(vec![(id, Event::Failed(EngineError::Unloaded))])
            }
            (Command::Cancel { .. }, None) => {}
        }
        Ok(())
    }

    fn load(&mut self, chat: Blob, embedder: Blob, stock: bool) {
        if stock {
            // The baseline reads a prompt in one pass, as Candle's own examples do.
            self.pace = Pace::Unhurried;
        }
        let options = LoadOptions { memory_limit: Some(self.memory_limit), stock };
        #[cfg(feature = "webgpu")]
        let runtime = self.placing.load(chat, options);
        #[cfg(not(feature = "webgpu"))]
        let runtime = std::future::ready(Runtime::load(&mut BlobReader::new(chat), options, &mut post_progress));
        self.loading = Some(Box::pin(async move {
            let mut runtime = runtime.await?;
            runtime.load_embedder(&mut BlobReader::new(embedder))?;
            Ok(runtime)
        }));
    }
}

/// Called by `helper.js`, and never returns.
#[wasm_bindgen(js_name = lendThread)]
pub fn lend_thread() {
    // The helper's own messages go to `worker.js`, which takes the first to mean that it is ready.
    post_message("ready");
    twofold_engine::lend_thread();
}

#[wasm_bindgen(js_name = reportDeadThread)]
pub fn report_dead_thread() {
    twofold_engine::report_dead_thread();
}
