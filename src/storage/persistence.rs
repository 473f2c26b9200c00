//! Whether the browser has promised to keep this origin's data, and how much of it there is.

use leptos::prelude::window;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::StorageManager;

#[derive(Clone, Copy, PartialEq)]
pub struct Persistence {
    pub is_granted: bool,
    pub used_bytes: u64,
    pub allowed_bytes: u64,
}

/// An insecure origin has none.
fn manager() -> Option<StorageManager> {
    Some(window().navigator().storage()).filter(|manager| !manager.is_undefined())
}

impl Persistence {
    pub async fn read() -> Option<Self> {
        let is_granted = JsFuture::from(manager()?.persisted().ok()?).await.ok()?.is_truthy();
        let estimate = JsFuture::from(manager()?.estimate().ok()?).await.ok()?;
        let bytes = |name: &str| Some(js_sys::Reflect::get(&estimate, &JsValue::from(name)).ok()?.as_f64()? as u64);
        Some(Self { is_granted, used_bytes: bytes("usage")?, allowed_bytes: bytes("quota")? })
    }

    /// Firefox asks the user. Others decide by themselves.
    pub async fn request() -> Option<Self> {
        JsFuture::from(manager()?.persist().ok()?).await.ok()?;
        Self::read().await
    }
}
