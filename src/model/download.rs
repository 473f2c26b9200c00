//! Fetches a model's manifest and parts from the page's own origin, and checks each part as it comes.

use futures::future::{Either, select};
use gloo::timers::future::TimeoutFuture;
use js_sys::{Array, ArrayBuffer, Promise, Uint8Array};
use leptos::prelude::window;
use twofold_catalogue::parts::{Manifest, Part};
use twofold_interface::LoadError;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, Blob, ReadableStream, ReadableStreamByobReader, ReadableStreamDefaultReader,
    ReadableStreamReadResult, RequestCache, RequestInit, Response,
};

use super::ModelError;
use crate::browser::describe;

fn broken(error: JsValue) -> ModelError {
    ModelError::Connection(describe(error))
}

/// A slow network still delivers something in this time.
const MOST_SILENT_SECONDS: u32 = 30;
const CHUNK_BYTES: usize = 1 << 20;

async fn unless_stalled<T: JsCast>(promise: Promise) -> Result<T, ModelError> {
    match select(JsFuture::from(promise), TimeoutFuture::new(1000 * MOST_SILENT_SECONDS)).await {
        Either::Left((result, _)) => Ok(result.map_err(broken)?.unchecked_into()),
        Either::Right(_) => Err(ModelError::Connection(format!("nothing came for {MOST_SILENT_SECONDS} seconds"))),
    }
}

/// Ends a request that is no longer awaited.
struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn fetch(path: &str) -> Result<(Response, AbortOnDrop), ModelError> {
    let (options, abort) = (RequestInit::new(), AbortOnDrop(AbortController::new().map_err(broken)?));
    // The HTTP cache would hold a second copy, and might hold on to a bad one.
    options.set_cache(RequestCache::NoStore);
    options.set_signal(Some(&abort.0.signal()));
    let response: Response = unless_stalled(window().fetch_with_str_and_init(path, &options)).await?;
    if response.ok() {
        Ok((response, abort))
    } else {
        Err(ModelError::Status { path: path.into(), status: response.status() })
    }
}

async fn text(path: &str) -> Result<String, ModelError> {
    let (response, _abort) = fetch(path).await?;
    Ok(unless_stalled::<JsValue>(response.text().map_err(broken)?).await?.as_string().unwrap_or_default())
}

pub async fn manifest(model: &str) -> Result<Manifest, ModelError> {
    Ok(Manifest::read(&text(&Manifest::path(model)).await?)?)
}

/// Whether the host now serves another version than the one whose code is at `url`. The service worker's script tells,
/// since it names the code's folder and never comes from the offline copy.
pub async fn has_site_moved_on(url: &str) -> bool {
    let folder = url.rsplit('/').nth(1).unwrap_or_default();
    text("service-worker.js").await.is_ok_and(|script| script.contains("app-") && !script.contains(folder))
}

/// A file of the site's code, which the service worker keeps.
pub async fn whole(url: &str) -> Result<Blob, ModelError> {
    let (response, _abort) = fetch(url).await?;
    let body = response.body().ok_or_else(|| ModelError::Connection("the answer was empty".into()))?;
    Blob::new_with_u8_array_sequence(&chunks(&body, |_| Ok(())).await?.into()).map_err(broken)
}

/// `progress` gets the bytes of this part so far.
pub async fn part(model: &str, part: &Part, progress: impl Fn(u64)) -> Result<Blob, ModelError> {
    let (response, _abort) = fetch(&part.path(model)).await?;
    let body = response.body().ok_or(LoadError::Truncated { found: 0, expected: part.bytes })?;
    Blob::new_with_u8_array_sequence(&checked_chunks(&body, part, progress).await?.into()).map_err(broken)
}

/// Reads into one buffer over and over where the browser can, since fresh memory costs more than hashing does.
pub async fn is_intact(blob: &Blob, part: &Part) -> bool {
    let Ok(reader) = ReadableStreamByobReader::new(&blob.stream()) else {
        return checked_chunks(&blob.stream(), part, |_| {}).await.is_ok();
    };
    let (mut check, mut bytes, mut buffer) = (part.check(), vec![0; CHUNK_BYTES], ArrayBuffer::new(CHUNK_BYTES as u32));
    loop {
        let read =
            unless_stalled::<ReadableStreamReadResult>(reader.read_with_array_buffer_view(&Uint8Array::new(&buffer)));
        let Some(chunk) = read.await.ok().and_then(|read| read.get_value().dyn_into::<Uint8Array>().ok()) else {
            return false;
        };
        let bytes = &mut bytes[..chunk.length() as usize];
        chunk.copy_to(bytes);
        if bytes.is_empty() || check.push(bytes).is_err() {
            return check.finish().is_ok();
        }
        buffer = chunk.buffer();
    }
}

/// Hashing chunk by chunk takes a few milliseconds at a time, so the page stays responsive.
async fn checked_chunks(stream: &ReadableStream, part: &Part, progress: impl Fn(u64)) -> Result<Array, ModelError> {
    let (mut check, mut bytes) = (part.check(), 0);
    let chunks = chunks(stream, |chunk| {
        bytes += u64::from(chunk.length());
        progress(bytes);
        Ok(check.push(&chunk.to_vec())?)
    })
    .await?;
    Ok(check.finish().map(|()| chunks)?)
}

async fn chunks(
    stream: &ReadableStream,
    mut take: impl FnMut(&Uint8Array) -> Result<(), ModelError>,
) -> Result<Array, ModelError> {
    let (reader, chunks) = (ReadableStreamDefaultReader::new(stream).map_err(broken)?, Array::new());
    while let Ok(chunk) = unless_stalled::<ReadableStreamReadResult>(reader.read()).await?.get_value().dyn_into() {
        take(&chunk)?;
        chunks.push(&chunk);
    }
    Ok(chunks)
}
