//! What `cargo xtask serve` shows: the least that one visit needs, and then the rest while it is in use.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use tokio::sync::watch;
use twofold_catalogue::parts::Manifest;
use twofold_catalogue::{CATALOGUE, Model};

use crate::progress::{announce, beside};
use crate::shell::target;
use crate::toolchain::Toolchain;
use crate::wasm::Module;
use crate::{models, server, site};

/// What `worker.js` prefers, in a browser that can run it.
const FULL_WORKER: Module = Module::Worker { relaxed: true, threads: true };

pub struct Preview {
    toolchain: Toolchain,
    code: PathBuf,
    /// It hears of each model, and its sender is dropped when no model is on its way any more.
    fetching: watch::Receiver<()>,
}

fn folder() -> PathBuf {
    target().join("preview")
}

/// Whether `dist/` can be had without compiling, as after `cargo xtask test`.
pub fn is_needless() -> bool {
    Module::Page.is_built() && Module::all_workers().all(|worker| worker.is_built())
}

impl Preview {
    /// Returns once the page can be opened with the recommended model.
    pub fn build() -> Result<Self> {
        Self::build_with(&[])
    }

    /// These of the models that come on request are fetched last.
    pub fn build_with(requested: &[&'static Model]) -> Result<Self> {
        let later = CATALOGUE.chat[1..].iter().chain([&CATALOGUE.multilingual]).chain(requested.to_vec());
        let ((first_models, have_come), (more_may_come, fetching)) = (channel(), watch::channel(()));
        std::thread::spawn(move || {
            let publish = |model| models::publish(model, &folder()).map(|()| more_may_come.send_replace(()));
            let first = CATALOGUE.chat[..1].iter().chain(CATALOGUE.helpers()).try_for_each(publish);
            if first_models.send(first).is_ok()
                && let Err(error) = { later }.try_for_each(publish)
            {
                announce(&format!("{} is served, but not all of the other models: {error:#}", CATALOGUE.chat[0].name));
            }
        });
        let toolchain = Toolchain::get()?;
        let modules = [Module::PreviewPage, Module::PreviewWorker];
        beside(|| modules[0].build(&toolchain), || modules[1].build(&toolchain))?;
        have_come.recv()??;
        Ok(Self { toolchain, code: site::assemble(&folder(), &modules, requested)?, fetching })
    }

    pub fn files(&self) -> Router {
        waiting_for_models(&folder(), self.fetching.clone())
    }

    /// Adds the full engine and then those for GPUs, at a priority that leaves the cores to the page. The next model to
    /// load gets them.
    pub fn complete(self) -> Result<()> {
        let toolchain = self.toolchain.in_background();
        add(FULL_WORKER, &toolchain, &self.code)?;
        announce("The full engine is ready. Reload the page to use it");
        Module::GPU_WORKERS.into_iter().try_for_each(|worker| add(worker, &toolchain, &self.code))?;
        announce("The engine for GPUs is ready. Reload the page to use it, if this computer has one");
        Ok(())
    }
}

fn add(worker: Module, toolchain: &Toolchain, code: &Path) -> Result<()> {
    worker.build(toolchain)?;
    // A worker must find the folder whole or not at all.
    let (output, unfinished) = (worker.output(), code.join("unfinished"));
    site::copy_into(&unfinished, &output)?;
    let name = output.file_name().context("a module has no name")?;
    fs::rename(unfinished.join(name), code.join(name))?;
    Ok(fs::remove_dir(unfinished)?)
}

/// Serves `site`. A request for a model that is not there yet is held for as long as `fetching` has a sender. One that
/// comes on request takes longer than a page waits, so the answer is to try later.
pub fn waiting_for_models(site: &Path, fetching: watch::Receiver<()>) -> Router {
    let folder = site.to_owned();
    server::files(site).layer(from_fn(move |request: Request, next: Next| {
        let path = request.uri().path().trim_start_matches('/');
        let is_asked = |model: &Model| Manifest::path(&model.id) == path;
        let (is_usual, is_large) = (CATALOGUE.all().any(is_asked), CATALOGUE.on_request().iter().any(is_asked));
        let (file, mut fetching) = (folder.join(path), fetching.clone());
        async move {
            if is_large && !file.exists() && fetching.has_changed().is_ok() {
                return StatusCode::SERVICE_UNAVAILABLE.into_response();
            }
            while is_usual && !file.exists() && fetching.changed().await.is_ok() {}
            next.run(request).await
        }
    }))
}
