//! What a catalogue model is good for, and how it would run here.

use leptos::prelude::*;
use twofold_catalogue::Model;
use twofold_core::asking::recommendation::{Strain, memory_for};

use crate::model::Models;

#[component]
pub fn Advice(model: &'static Model) -> impl IntoView {
    let models = Models::get();
    let speed = move || {
        let verb = if models.is_chosen(&model.id.as_str().into()) { "Writes" } else { "Would write" };
        Some(match models.device().writing(model)? {
            ..1.5 => format!("{verb} about a token a second here. "),
            writing => format!("{verb} about {writing:.0} tokens a second here. "),
        })
    };
    let warning = move || {
        models.device().strain(model).map(|strain| match strain {
            Strain::Memory => " That is a lot for this device.",
            Strain::Speed => " Replies will be slow.",
        })
    };
    view! {
        <span class="advice">{model.advice.as_str()}</span>
        <span class="advice">
            {speed}{format!("Needs about {:.1} GB of memory.", memory_for(model) as f64 / 1e9)}
            <strong>{warning}</strong>
        </span>
        <span class="advice muted">{model.figures()}</span>
    }
}
