//! What stands under a reply about how its character was made: the cost, the sliders, and the live reading.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::asking::contrast::reading;
use twofold_core::asking::providing::provide;
use twofold_core::domain::conversation::Reply;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::way::Way;
use twofold_interface::Shaping;

use super::Chat;
use crate::browser::keep_running;
use crate::model::{Client, Models};
use crate::widgets::fields::{live, paragraph};
use crate::workspace::Workspace;

pub const EXPLANATION: &str = "The reading is where a reply's words lie along its character's vector: about 0% for the model with no persona, and about 100% for the character's usual replies. It tells a character from a plain assistant far better than from another character, and a short or broken reply can mislead it.";

pub fn notes(pane: Pane, reply: Memo<Reply>) -> AnyView {
    let is_added = Chat::get().seat.is_some();
    let notes = Memo::new(move |_| {
        let reply = reply.read();
        let cost = (is_added && pane.has_character()).then(|| reply.cost());
        let notes = [cost, reply.sliders(pane).map(|own| format!("Steered: {own}"))];
        notes.into_iter().flatten().filter(|_| reply.usage.written > 0).collect::<Vec<_>>()
    });
    live(move || notes.read().iter().map(|note| paragraph("making", note)).collect())
}

async fn read(client: &Client, vector: Option<String>, message: &str, text: &str) -> Result<f32, String> {
    let vector = vector.ok_or("No reading: this character has no vector. Make one in the studio.")?;
    let shaping = Shaping { vectors: vec![(vector.clone(), 1.0)], ..Shaping::default() };
    provide(client, &shaping)
        .await
        .map_err(|_| "No reading: this character has no vector for this model. Make one in the studio.")?;
    let place = reading(client, &vector, message, text).await.map_err(|error| error.to_string())?;
    place.ok_or("No reading: only a vector that Twofold made has the marks for one.".into())
}

/// It is worked out once the reply has ended, while nothing else is asked of the model.
#[component]
pub fn Reading(character: Id, message: String, text: Memo<String>) -> impl IntoView {
    let (workspace, models, found) = (Workspace::get(), Models::get(), RwSignal::new(None));
    let vector = Memo::new(move |_| Some(workspace.find_character(&character)?.carried(Way::Vector)?.name));
    keep_running(move || {
        let (client, vector, message, text) = (models.client.get(), vector.get(), message.clone(), text.get());
        found.set(None);
        Box::pin(async move {
            if let Some(client) = client {
                found.set(Some(read(&client, vector, &message, &text).await));
            }
        })
    });
    move || match found.get() {
        Some(Ok(place)) => {
            let share = f32::clamp(place, 0.0, 1.0);
            view! {
                <label class="making gauge" title=EXPLANATION data-reading=place>
                    "In character"
                    <meter value=share />
                    {format!("{:.0}%", 100.0 * share)}
                </label>
            }
            .into_any()
        }
        Some(Err(cause)) => paragraph("making", &cause),
        None if models.is_ready() => paragraph("making", "Reading the reply…"),
        None => paragraph("making", "Load a model for the reading."),
    }
}
