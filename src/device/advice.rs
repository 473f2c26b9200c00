//! What a catalogue model is good for, and how it would run here.

use leptos::prelude::*;
use twofold_catalogue::Model;
use twofold_core::asking::recommendation::{Strain, memory_for};

use crate::browser::megabytes;
use crate::model::Models;

#[component]
pub fn Advice(model: &'static Model) -> impl IntoView {
    let models = Models::get();
    let here = move || {
        let device = models.device();
        let verb = if models.is_chosen(&model.id.as_str().into()) { "Writes" } else { "Would write" };
        let speed =
            device.writing(model).map(|writing| format!("{verb} about {:.0} tokens a second here. ", writing.max(1.0)));
        let strain = match device.strain(model) {
            Some(Strain::Memory) => ", which is a lot for this device.",
            Some(Strain::Speed) => ". Replies will be slow.",
            None => ".",
        };
        format!("{}Needs about {} of memory{strain}", speed.unwrap_or_default(), megabytes(memory_for(model)))
    };
    view! {
        <span class="advice">{model.advice.as_str()}" "{here}</span>
        <span class="advice muted">{model.figures()}</span>
    }
}
