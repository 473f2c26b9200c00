//! One build of the worker in a real browser, without the page's views.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use twofold_catalogue::parts::Manifest;
use twofold_catalogue::{CATALOGUE, Model, add_ons};
use twofold_interface::placement::{Placement, Traffic};
use twofold_interface::wire::{Build, Command};
use twofold_interface::{AddOnRequest, Event, LoadError, ModelInfo, Request, Shaping};

use crate::browser::Browser;
use xtask::site;

#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub threads: usize,
    pub relaxed_simd: bool,
    /// Candle's `quantized_llama` in place of the tuned code.
    pub stock: bool,
}

pub struct Worker<'a> {
    browser: &'a Browser,
    index: usize,
    shaping: Shaping,
}

#[derive(Deserialize)]
pub struct Timeline {
    /// Each event, with the index of its request and the milliseconds since submitting.
    pub log: Vec<(usize, f64, Event)>,
    pub memory_bytes: u64,
}

/// The addresses of a catalogue model's parts.
pub fn parts(model: &str) -> Result<Vec<String>> {
    let manifest = Manifest::read(&std::fs::read_to_string(site::folder().join(Manifest::path(model)))?)?;
    Ok(manifest.parts.iter().map(|part| part.path(model)).collect())
}

impl<'a> Worker<'a> {
    /// The browser must be showing the site. Fails unless the very variant that was asked for runs.
    pub async fn open(browser: &'a Browser, variant: Variant, model_parts: &[String]) -> Result<Self> {
        Self::open_with(browser, variant, "", model_parts).await
    }

    /// Fails unless the model gets there, as does [`Worker::traffic`] if it has left since.
    pub async fn open_on_gpu(browser: &'a Browser, variant: Variant, model_parts: &[String]) -> Result<Self> {
        let worker = Self::open_with(browser, variant, "&device=gpu", model_parts).await?;
        worker.traffic().await.map(|_| worker)
    }

    async fn device(&self) -> Result<(Placement, Option<Traffic>)> {
        let json: String = self.browser.run("return driver.device(...arguments)", vec![json!(self.index)]).await?;
        Ok(serde_json::from_str(&json)?)
    }

    pub async fn placement(&self) -> Result<Placement> {
        Ok(self.device().await?.0)
    }

    /// Up to the end of the last request.
    pub async fn traffic(&self) -> Result<Traffic> {
        let (placement, traffic) = self.device().await?;
        ensure!(placement.is_on_gpu(), "the model is not on the GPU, because {}", placement.reason);
        Ok(traffic.unwrap_or_default())
    }

    async fn open_with(browser: &'a Browser, variant: Variant, options: &str, model_parts: &[String]) -> Result<Self> {
        browser.run::<()>(&format!("if (!window.driver) {{ {} }}", include_str!("driver.js")), vec![]).await?;
        let script = format!(
            "{}/worker.js?threads={}&relaxed={}{options}",
            site::code_folder()?,
            variant.threads,
            u8::from(variant.relaxed_simd)
        );
        let arguments = vec![
            json!(script),
            json!(Command::Load { stock: variant.stock }),
            json!([model_parts, &parts(&CATALOGUE.embedder.id)?]),
        ];
        let (index, build, loaded): (usize, Build, Result<ModelInfo, LoadError>) =
            browser.run("return driver.open(...arguments)", arguments).await?;
        ensure!(
            (build.threads, build.relaxed_simd) == (variant.threads, variant.relaxed_simd),
            "asked for {variant:?}, and got {build:?}"
        );
        loaded?;
        Ok(Self { browser, index, shaping: Shaping::default() })
    }

    /// The same worker, with all its requests under `shaping`. That may name any trained file of `model`.
    pub async fn shaped(&self, model: &Model, shaping: Shaping) -> Result<Self> {
        let files = add_ons::trained(Some(model)).chain(add_ons::on_demand(model));
        for file in files.filter(|file| shaping.names().any(|name| name == file.name)) {
            let arguments =
                vec![json!(self.index), json!(file.name), json!(format!("{}/{}", site::code_folder()?, file.path))];
            let answer: String = self.browser.run("return driver.attach(...arguments)", arguments).await?;
            ensure!(answer.contains(r#""Ok""#), "{answer}");
        }
        Ok(Self { shaping, ..*self })
    }

    /// Submits the requests together, and waits for them all.
    pub async fn run(&self, requests: &[Request], cancel_after_milliseconds: Option<f64>) -> Result<Timeline> {
        let shaped =
            |request: &Request| AddOnRequest::Shaped { shaping: self.shaping.clone(), request: request.clone() };
        let (requests, command) = match self.shaping.is_empty() {
            true => (json!(requests), "submit"),
            false => (json!(Vec::from_iter(requests.iter().map(shaped))), "submit_to_add_on"),
        };
        let arguments = vec![json!(self.index), requests, json!(cancel_after_milliseconds), json!(command)];
        let run: Timeline =
            serde_json::from_str(&self.browser.run::<String>("return driver.run(...arguments)", arguments).await?)?;
        if let Some((_, _, Event::Failed(error))) =
            run.log.iter().find(|(_, _, event)| matches!(event, Event::Failed(_)))
        {
            bail!("{error}");
        }
        Ok(run)
    }

    pub async fn close(self) -> Result<()> {
        self.browser.run("driver.close(...arguments)", vec![json!(self.index)]).await
    }
}

impl Timeline {
    /// The last event of each request, in the order of the requests.
    pub fn outcomes(mut self) -> Vec<Event> {
        self.log.sort_by_key(|&(index, ..)| index);
        self.log.into_iter().map(|(_, _, event)| event).filter(Event::is_last).collect()
    }
}
