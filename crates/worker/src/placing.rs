//! What only the builds for GPUs do: load by the user's wish, and say where the model runs.

use twofold_engine::{LoadOptions, Runtime};
use twofold_interface::placement::{Placement, Wish};
use twofold_interface::wire::{DeviceReport, RequestId};
use twofold_interface::{Event, LoadError};
use web_sys::Blob;

use crate::blob_reader::BlobReader;
use crate::{post_message, post_progress};

fn post(report: &DeviceReport) {
    post_message(&serde_json::to_string(report).expect("reports are plain data"));
}

/// Without a wish, it keeps to the CPU and says nothing, as the other builds do.
#[derive(Default)]
pub struct Placing {
    wish: Option<Wish>,
    /// wgpu knows only an adapter's description, which Chromium leaves empty.
    adapter: String,
    reported: Option<Placement>,
}

impl Placing {
    pub fn new(wish: Wish, adapter: String) -> Self {
        Self { wish: Some(wish), adapter, reported: None }
    }

    pub fn load(&self, chat: Blob, options: LoadOptions) -> impl Future<Output = Result<Runtime, LoadError>> + use<> {
        Runtime::load_placed(
            move || Ok(BlobReader::new(chat.clone())),
            options,
            self.wish.unwrap_or(Wish::Cpu),
            post_progress,
        )
    }

    /// It comes before `events` are sent. Returns whether the model has moved.
    pub fn report(&mut self, runtime: &Runtime, events: &[(RequestId, Event)]) -> bool {
        let placement = self.wish.and(runtime.placement());
        let has_moved = self.reported.is_some() && placement != self.reported;
        if placement != self.reported {
            self.reported.clone_from(&placement);
            if let Some(mut placement) = placement {
                placement.adapter = Some(self.adapter.clone());
                post(&DeviceReport::Placed(placement));
            }
        }
        if let Some(traffic) = runtime.traffic().filter(|_| events.iter().any(|(_, event)| event.is_last())) {
            post(&DeviceReport::Traffic(traffic));
        }
        has_moved
    }
}
