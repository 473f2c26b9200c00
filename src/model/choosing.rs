//! The catalogue's models that this site has, and what this device can take of them.

use leptos::prelude::*;
use twofold_catalogue::{CATALOGUE, Model};
use twofold_core::asking::pace::Pace;
use twofold_core::asking::recommendation::Device;

use super::Models;

/// Only Chromium tells it, rounded to a power of two.
fn device_memory() -> Option<u64> {
    let gibibytes = js_sys::Reflect::get(&window().navigator(), &"deviceMemory".into()).ok()?.as_f64()?;
    Some((gibibytes * f64::from(1 << 30)) as u64)
}

/// A site names in its head which of the larger models it was built with.
fn is_served(model: &Model) -> bool {
    let selector = format!("meta[name=models-on-request][content~='{}']", model.id);
    document().query_selector(&selector).is_ok_and(|found| found.is_some())
}

impl Models {
    /// One that the browser keeps stays listed, though the site may have it no more.
    pub fn available(self) -> Vec<&'static Model> {
        let is_there = |model: &&Model| is_served(model) || self.shelf.models.get(&model.id.as_str().into()).is_some();
        CATALOGUE.chat.iter().chain(CATALOGUE.on_request().iter().filter(is_there)).collect()
    }

    /// If it is one of the catalogue's.
    fn running_model(self) -> Option<&'static Model> {
        CATALOGUE.chat_model(self.chosen.get().filter(|_| self.is_ready())?.id.as_str())
    }

    /// Of the running model. The best one stands.
    pub fn note_timing(self, pace: Pace) {
        if let Some(model) = untrack(|| self.running_model())
            && untrack(|| self.device()).writing(model).is_none_or(|known| pace.writing > known)
        {
            self.timing.set(Some((model.bytes, pace)));
        }
    }

    pub fn device(self) -> Device {
        Device { memory: device_memory(), timing: self.timing.get() }
    }

    pub fn is_recommended(self, model: &Model) -> bool {
        self.device().recommend(&self.available()).is_some_and(|recommended| recommended.id == model.id)
    }
}
