//! Runs a model's files in a worker, and starts that again if it crashes.

use futures::StreamExt;
use futures::channel::mpsc::UnboundedReceiver;
use leptos::prelude::*;
use twofold_catalogue::CATALOGUE;
use twofold_core::domain::settings::CONTEXTS;
use twofold_interface::placement::Placement;
use twofold_interface::wire::{DeviceReport, Report};
use twofold_interface::{EngineError, Event};
use web_sys::Blob;

use super::client::News;
use super::gathering::{Checking, Files};
use super::{Choice, Client, ModelError, Models, Stage, State};
use crate::browser::{describe, now};
use crate::storage::Persistence;

/// A worker that crashes more often than this within a minute is not started again.
const MOST_CRASHES: usize = 2;

type Worker = (Client, UnboundedReceiver<News>);

/// A worker that has read all the files.
struct Started {
    worker: Worker,
    state: State,
    placement: Placement,
}

impl Models {
    /// Ends only in failure.
    pub(super) async fn run(self, choice: &Choice, file: Option<Blob>) -> Result<std::convert::Infallible, ModelError> {
        let catalogued = CATALOGUE.chat_model(choice.id.as_str());
        // It compiles its code while the files are gathered.
        let mut first_worker = Some(self.new_worker(choice)?);
        let mut files = self.gather(&choice.id, file.clone(), Checking::Later).await?;
        // These files are known to load, so there is no need to hold two models in memory.
        if catalogued.is_some() {
            self.end_worker();
        }

        let (mut crashes, mut unkept) = (Vec::new(), file.clone());
        loop {
            let worker = first_worker.take().map_or_else(|| self.new_worker(choice), Ok)?;
            let (started, are_intact) = futures::future::join(self.hand_over(worker, &files), files.are_intact()).await;
            if !are_intact {
                drop(started);
                files = self.gather(&choice.id, file.clone(), Checking::AtOnce).await?;
                continue;
            }
            let started = started.inspect_err(|error| {
                // The server's own copy is bad, so a later try must fetch it afresh.
                if catalogued.is_some() && matches!(error, ModelError::Load(error) if error.is_damage()) {
                    self.shelf.delete(choice.id.clone());
                }
            })?;
            let Some(Started { worker: (client, reports), state, placement }) = started else { continue };
            self.end_worker();
            self.place(placement, false);
            self.state.set(state);
            self.client.set(Some(client));
            self.remember(choice.clone(), unkept.take());

            let cause = self.watch(reports).await;
            // A spare that crashes is not started again.
            if self.spare.read_value().is_some() {
                self.end_worker();
                std::future::pending::<()>().await;
            }
            if self.placing.is_on_gpu() {
                self.placing.blame_gpu(&cause);
            }
            crashes.retain(|&time| now().saturating_sub(time) < 60_000);
            crashes.push(now());
            if crashes.len() > MOST_CRASHES {
                return Err(ModelError::Crashed(cause));
            }
            self.workspace
                .storage
                .report(format!("The engine crashed ({cause}) and was restarted. Your conversation is intact."));
            self.client.set(None);
            self.state.set(State::Loading);
        }
    }

    /// So that the next visit loads it. `file` is one that the user has just opened.
    fn remember(self, Choice { id, name }: Choice, file: Option<Blob>) {
        if self.workspace.preferences.read_untracked().model.is_none() {
            // A first download is worth keeping. The Device view shows the answer.
            leptos::task::spawn_local(async { _ = Persistence::request().await });
        }
        let model = Some(id.clone());
        self.workspace.prefer(move |preferences| preferences.model = model.clone());
        if let Some(file) = file {
            self.workspace.storage.enqueue(async move |_| self.shelf.keep_file(id, name, &file).await);
        }
    }

    fn new_worker(self, choice: &Choice) -> Result<Worker, ModelError> {
        Client::start(&self.worker_url.read_value(), &self.placing.options(), self.finder(choice.id.clone()))
            .map_err(|error| ModelError::Crashed(describe(error)))
    }

    /// Nothing, if the worker crashed where it may have been using the GPU. The next one will not.
    async fn hand_over(self, (client, mut reports): Worker, files: &Files) -> Result<Option<Started>, ModelError> {
        let total = files.chat.size() as u64;
        self.progress.set((Stage::Starting, 0, total));
        let (mut started, mut loaded, mut placement, mut unattached) = (None, None, None, files.add_ons.len());
        while let Some(news) = reports.next().await {
            let report = match news {
                News::Report(report) => report,
                News::Device(DeviceReport::Placed(new)) => {
                    placement = Some(new);
                    continue;
                }
                News::Device(_) => continue,
            };
            match report {
                Report::Started(build) => {
                    started = Some(build);
                    // A build without the GPU's code says where it runs before it starts.
                    client.load(&files.chat, &files.embedder, placement.is_none());
                }
                Report::Loading { fraction } => {
                    self.progress.set((Stage::Starting, (f64::from(fraction) * total as f64) as u64, total))
                }
                Report::Loaded(result) => {
                    loaded = Some(result?);
                    files.add_ons.iter().for_each(|(name, file)| client.send_add_on(name, file));
                }
                Report::Attached { result, name } => {
                    result.map_err(|cause| ModelError::AddOn { name, cause })?;
                    unattached -= 1;
                }
                Report::Events { .. } => {}
                Report::Crashed(cause) if started.is_some() && placement.as_ref().is_none_or(Placement::is_on_gpu) => {
                    self.placing.blame_gpu(&cause);
                    return Ok(None);
                }
                Report::Crashed(cause) => {
                    self.placing.acquit_gpu();
                    return Err(ModelError::Crashed(cause));
                }
            }
            if unattached == 0
                && let Some(((info, build), placement)) = loaded.clone().zip(started.clone()).zip(placement.clone())
            {
                return Ok(Some(Started { worker: (client, reports), state: State::Ready { info, build }, placement }));
            }
        }
        Err(ModelError::Crashed("its messages came out of order".into()))
    }

    /// Returns the cause of the worker's crash.
    async fn watch(self, mut reports: UnboundedReceiver<News>) -> String {
        while let Some(report) = reports.next().await {
            match report {
                News::Report(Report::Events { memory_bytes, events }) => {
                    self.memory_bytes.set(memory_bytes);
                    for (_, event) in events {
                        if let Event::Failed(EngineError::TooLong { limit, .. }) = event {
                            self.shorten_context(limit);
                        }
                    }
                }
                News::Report(Report::Crashed(cause)) => return cause,
                News::Device(DeviceReport::Placed(placement)) => self.place(placement, true),
                _ => {}
            }
        }
        "it was closed".into()
    }

    /// A limit below the model's own means that the device has refused the cache more memory.
    fn shorten_context(self, limit: usize) {
        if let State::Ready { mut info, build } = self.state.get_untracked()
            && limit < info.context
        {
            let outlook = if limit >= *CONTEXTS.start() {
                info.context = limit;
                self.state.set(State::Ready { info, build });
                format!(
                    ", so the model now reads at most {limit} tokens and leaves out older turns. Ask for the reply again"
                )
            } else {
                String::new()
            };
            self.workspace.storage.report(format!(
                "This device ran out of memory{outlook}. For more room, close other tabs and reload, or load a smaller model."
            ));
        }
    }
}
