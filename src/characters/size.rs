//! How large a draft is, and how long the model will take to read it.

use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use twofold_core::asking::pace::{Work, rough_tokens};
use twofold_core::domain::character::Character;
use twofold_core::domain::lore;
use twofold_core::domain::opening::{Casting, Opening};
use twofold_interface::Engine;

use crate::browser::keep_running;
use crate::model::Models;
use crate::widgets::fields::{live, paragraph};
use crate::workspace::Workspace;

/// A small model follows a longer card less well, and is slow to read it.
const LARGE_TOKENS: usize = 600;
const TYPING_PAUSE_MILLISECONDS: u32 = 150;

#[component]
pub fn Size(draft: RwSignal<Character>) -> impl IntoView {
    let (workspace, models) = (Workspace::get(), Models::get());
    // The tokens, and whether the model's own tokenizer counted them.
    let size = RwSignal::new((0, false));
    models.measure_pace();
    keep_running(move || {
        draft.track();
        let client = models.client.get();
        Box::pin(async move {
            TimeoutFuture::new(TYPING_PAUSE_MILLISECONDS).await;
            let draft = draft.get_untracked().with_lore(&workspace.lorebooks.items.read_untracked(), &[]);
            let mut opening = Opening::cast(&draft, Casting { greeting: Some(0), ..Casting::default() });
            let lore = lore::always_on(&draft.card["character_book"]).into_iter().filter(|_| !draft.is_raw);
            opening.system.extend(lore.map(|entry| format!("\n{entry}")));
            let messages = opening.messages();
            let rough = messages.iter().map(|message| rough_tokens(&message.content) + 5).sum();
            let exact = async { Some(client?.lay_out(messages).await.ok()?.tokens()) }.await;
            size.set((exact.unwrap_or(rough), exact.is_some()));
        })
    });
    live(move || {
        let ((tokens, is_exact), room) = (size.get(), workspace.preferences.read().settings.room());
        let time = match models.pace.get() {
            _ if !is_exact => " Load a model for the exact count and the reading time.".into(),
            Some(pace) => {
                format!(" The model reads that in {} here.", pace.foretell(Work { read: tokens, ..Work::default() }))
            }
            None => String::new(),
        };
        let warning = match tokens {
            _ if tokens > room => Some(format!(
                "This card is oversized: the context has room for {room} tokens. Shorten it, or raise the context in the settings."
            )),
            LARGE_TOKENS.. => {
                Some(format!("This card is large. A small model holds a character best under {LARGE_TOKENS} tokens."))
            }
            _ => None,
        };
        let count = paragraph("size", &format!("{}{tokens} tokens.{time}", if is_exact { "" } else { "About " }));
        [count].into_iter().chain(warning.map(|warning| paragraph("problem", &warning))).collect()
    })
}
