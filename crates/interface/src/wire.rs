//! The messages between the page and its worker, sent as JSON.

use serde::{Deserialize, Serialize};

use crate::placement::{Placement, Traffic};
use crate::{AddOnRequest, Event, LoadError, ModelInfo, Priority, Request};

/// Chosen by the sender, and never used twice.
pub type RequestId = u32;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Comes with two blobs: the chat model and the embedding model.
    Load {
        /// Forces Candle's stock code, as the benchmark's baseline.
        #[serde(default)]
        stock: bool,
    },
    Submit {
        id: RequestId,
        request: Request,
        priority: Priority,
    },
    /// Comes with one blob: an adapter, a judge or an encoder.
    Attach {
        name: String,
    },
    SubmitToAddOn {
        id: RequestId,
        request: AddOnRequest,
        priority: Priority,
    },
    Cancel {
        id: RequestId,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Started(Build),
    Loading { fraction: f32 },
    Loaded(Result<ModelInfo, LoadError>),
    Attached { name: String, result: Result<(), LoadError> },
    Events { events: Vec<(RequestId, Event)>, memory_bytes: u64 },
    Crashed(String),
}

/// Sent among the reports, but only by a worker whose name or address has a [`Wish`](crate::placement::Wish), as in `device=auto`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeviceReport {
    /// Before [`Report::Loaded`], and again if the GPU is given up.
    Placed(Placement),
    /// Before a report in which a request on the GPU ends.
    Traffic(Traffic),
}

/// Which build of the engine the worker chose for this browser.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    pub threads: usize,
    pub relaxed_simd: bool,
    pub single_thread_reason: Option<SingleThreadReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SingleThreadReason {
    NotIsolated,
    NoSharedMemory,
    OneCore,
}
