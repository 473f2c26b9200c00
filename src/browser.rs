//! Small services of the browser. None needs a secure context.

use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use gloo::events::{EventListener, EventListenerOptions};
use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::base::Time;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{ClipboardEvent, HtmlDocument};

pub fn now() -> Time {
    js_sys::Date::now() as Time
}

/// In the user's own language and time zone.
pub fn date(time: Time) -> String {
    js_sys::Date::new(&(time as f64).into()).to_locale_date_string("default", &JsValue::UNDEFINED).into()
}

/// The same, with the time of day.
pub fn moment(time: Time) -> String {
    js_sys::Date::new(&(time as f64).into()).to_locale_string("default", &JsValue::UNDEFINED).into()
}

pub fn megabytes(bytes: u64) -> String {
    match (bytes + 500_000) / 1_000_000 {
        megabytes @ ..10_000 => format!("{megabytes} MB"),
        megabytes => format!("{} GB", megabytes / 1000),
    }
}

pub fn describe(error: JsValue) -> String {
    error.dyn_ref::<js_sys::Error>().map_or_else(|| format!("{error:?}"), |error| error.message().into())
}

/// Keeps one of the body's `data-` attributes, which scripts rely on, equal to `value`.
pub fn mark_body(name: &'static str, value: impl Fn() -> Option<&'static str> + 'static) {
    Effect::new(move || {
        let Some(body) = document().body() else { return };
        // These fail only on an invalid name.
        let _ = value().map_or_else(|| body.remove_attribute(name), |value| body.set_attribute(name, value));
    });
}

pub fn enter_view() {
    let is_adrift =
        document().active_element().is_none_or(|focused| focused.matches("body, [tabindex='-1']") == Ok(true));
    if let Some(view) = document().query_selector("main").ok().flatten().filter(|_| is_adrift) {
        let view: web_sys::HtmlElement = view.unchecked_into();
        view.set_tab_index(-1);
        let _ = view.focus();
    }
    window().scroll_to_with_x_and_y(0.0, 0.0);
}

fn find(selector: &str) -> Option<web_sys::HtmlElement> {
    Some(document().query_selector(selector).ok()??.unchecked_into())
}

/// Clicks the first button that matches `selector`, if there is one.
pub fn press(selector: &str) {
    if let Some(button) = find(selector) {
        button.scroll_into_view();
        button.click();
    }
}

/// Scrolls to the first element that matches `selector`, unless it starts in the upper half of the window.
pub fn reveal(selector: &str) {
    let height = document().document_element().map_or(0, |root| root.client_height());
    let is_far =
        |found: &web_sys::HtmlElement| 2 * (found.offset_top() - window().scroll_y().unwrap_or(0.0) as i32) > height;
    find(selector).filter(is_far).iter().for_each(|found| found.scroll_into_view());
}

pub fn focus(selector: &str) {
    find(selector).iter().for_each(|found| drop(found.focus()));
}

/// Has the waiting version take over, which `offline.js` sees to, or else just reloads.
pub fn update() {
    let _ = match document().document_element().is_some_and(|root| root.has_attribute("data-offline")) {
        true => {
            web_sys::Event::new("twofold-accept-update").and_then(|event| window().dispatch_event(&event)).map(drop)
        }
        false => location().reload(),
    };
}

/// Runs `work` to its end even if this is dropped, which a request to IndexedDB must not be.
pub async fn unbroken<T: 'static>(work: impl Future<Output = T> + 'static) -> T {
    let (result, received) = futures::channel::oneshot::channel();
    spawn_local(async move { _ = result.send(work.await) });
    received.await.expect("spawned work runs to its end")
}

/// Whether a key belongs to an input method's composition.
pub fn is_composing(event: &web_sys::KeyboardEvent) -> bool {
    /// Safari ends a composition before the Enter that confirms it arrives, but gives that Enter this code.
    const COMPOSITION_KEY_CODE: u32 = 229;
    event.is_composing() || event.key_code() == COMPOSITION_KEY_CODE
}

/// Returns whether it worked.
pub async fn copy(text: String) -> bool {
    let clipboard = window().navigator().clipboard();
    if !clipboard.is_undefined() && JsFuture::from(clipboard.write_text(&text)).await.is_ok() {
        return true;
    }
    // An insecure origin has only the older way.
    let _listener = EventListener::new_with_options(
        &document(),
        "copy",
        EventListenerOptions::enable_prevent_default(),
        move |event| {
            if event
                .unchecked_ref::<ClipboardEvent>()
                .clipboard_data()
                .is_some_and(|data| data.set_data("text/plain", &text).is_ok())
            {
                event.prevent_default();
            }
        },
    );
    document().unchecked_into::<HtmlDocument>().exec_command("copy").unwrap_or(false)
}

pub fn spawn_abortable(task: impl Future<Output = ()> + 'static) -> AbortHandle {
    let (task, handle) = abortable(task);
    spawn_local(async move { _ = task.await });
    handle
}

/// Runs what `start` returns, and starts it afresh whenever a signal that `start` read changes.
pub fn keep_running(start: impl Fn() -> LocalBoxFuture<'static, ()> + 'static) {
    let task = Task::new();
    Effect::new(move || task.start(start()));
}

/// Work that can be stopped, and that stops with the view that owns it.
#[derive(Clone, Copy)]
pub struct Task(RwSignal<Option<AbortHandle>>);

impl Task {
    pub fn new() -> Self {
        let task = Self(RwSignal::new(None));
        on_cleanup(move || task.stop());
        task
    }

    pub fn start(self, work: impl Future<Output = ()> + 'static) {
        self.start_boxed(Box::pin(work));
    }

    fn start_boxed(self, work: LocalBoxFuture<'static, ()>) {
        self.stop();
        self.0.set(Some(spawn_abortable(async move {
            work.await;
            self.0.try_set(None);
        })));
    }

    pub fn stop(self) {
        self.0.try_update(Option::take).flatten().iter().for_each(AbortHandle::abort);
    }

    pub fn is_running(self) -> bool {
        self.0.read().is_some()
    }
}
