//! Small services of the browser. None needs a secure context.

use futures::future::{AbortHandle, abortable};
use gloo::events::{EventListener, EventListenerOptions};
use gloo::timers::callback::Timeout;
use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::conversation::Time;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, ClipboardEvent, HtmlAnchorElement, HtmlDocument, Url};

pub fn now() -> Time {
    js_sys::Date::now() as Time
}

/// In the user's own language and time zone.
pub fn date(time: Time) -> String {
    js_sys::Date::new(&(time as f64).into()).to_locale_date_string("default", &JsValue::UNDEFINED).into()
}

pub fn megabytes(bytes: u64) -> String {
    format!("{} MB", (bytes + 500_000) / 1_000_000)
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

pub fn save_file(name: &str, text: &str) -> Result<(), JsValue> {
    let url = Url::create_object_url_with_blob(&Blob::new_with_str_sequence(&js_sys::Array::of1(&text.into()))?)?;
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    Timeout::new(60_000, move || drop(Url::revoke_object_url(&url))).forget();
    Ok(())
}

pub fn spawn_abortable(task: impl Future<Output = ()> + 'static) -> AbortHandle {
    let (task, handle) = abortable(task);
    spawn_local(async move { _ = task.await });
    handle
}

/// The text of a file that the user picked, or why it cannot be had.
pub async fn read_text(file: &web_sys::File) -> Result<String, String> {
    const MOST_BYTES: u64 = 5_000_000;
    if file.size() as u64 > MOST_BYTES {
        return Err(format!("It is over the limit of {}.", megabytes(MOST_BYTES)));
    }
    let bytes = js_sys::Uint8Array::new(&JsFuture::from(file.array_buffer()).await.map_err(describe)?);
    twofold_core::text_file::decode(&bytes.to_vec()).map_err(|error| error.to_string())
}
