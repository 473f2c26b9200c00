//! Twofold against other engines, and each decoder against Llama, in interleaved rounds.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use twofold_catalogue::Model;
use twofold_harness::browser::Browser;
use twofold_harness::driver::{Variant, Worker};
use xtask::progress::announce;
use xtask::server::{self, Server};
use xtask::{shell, site, tools};

use super::speed::{self, Speed, WRITTEN_TOKENS};
use super::{PROMPT_TOKENS, products};

const PACKAGES: [&str; 2] = ["@wllama/wllama@3.13.0", "onnxruntime-web@1.31.1"];
const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "gemma3", "smollm3"];
/// The site's own page allows no script or worker but its own.
const BLANK_PAGE: &str = "blank.html";

enum Entrant<'a> {
    Twofold(Worker<'a>),
    /// By its index in `peers.js`.
    Peer(usize),
}

pub struct Contest {
    browser: Browser,
    threads: usize,
    rounds: u8,
    files: tempfile::TempDir,
    _server: Server,
}

impl Contest {
    pub async fn open(threads: usize, rounds: u8) -> Result<Self> {
        let files = tempfile::tempdir_in(shell::target())?;
        std::fs::write(files.path().join(BLANK_PAGE), "<!doctype html><base href='/'>")?;
        let served = (server::files(&site::folder()).nest_service("/files", server::files(files.path())))
            .nest_service("/peers", server::files(&shell::target().join("peers")));
        // wllama starts its workers from blobs, and waits for ever under the site's policy.
        let (server, browser) = (Server::start(server::allowing_threads(served), 0).await?, Browser::start(&[]).await?);
        browser.client.goto(&format!("{}files/{BLANK_PAGE}", server.url)).await?;
        browser.run::<()>(include_str!("peers.js"), vec![]).await?;
        Ok(Self { browser, threads, rounds, files, _server: server })
    }

    async fn twofold(&self, file: &str) -> Result<Entrant<'_>> {
        let variant = Variant { threads: self.threads, relaxed_simd: true, stock: false };
        let worker = Worker::open(&self.browser, variant, &[format!("files/{file}")]).await?;
        speed::warm_up(&worker, 1).await.map(|()| Entrant::Twofold(worker))
    }

    async fn peer(&self, engine: &str, file: &str) -> Result<Entrant<'_>> {
        let arguments = vec![json!(format!("/files/{file}")), json!(self.threads), json!(products::WIDTH)];
        Ok(Entrant::Peer(self.browser.run(&format!("return peers.{engine}(...arguments)"), arguments).await?))
    }

    /// Prints each entrant's best, and for each pair of indices the first against the second.
    async fn hold(&self, entrants: &[(&str, Entrant<'_>)], pairs: &[(usize, usize)]) -> Result<Value> {
        let mut best = vec![Speed::default(); entrants.len()];
        for round in 0..usize::from(self.rounds) {
            announce(&format!("Round {} of {}", round + 1, self.rounds));
            for (best, (_, entrant)) in best.iter_mut().zip(entrants) {
                best.keep_best(match entrant {
                    Entrant::Twofold(worker) => speed::measure(worker, &speed::topics(round, 1), PROMPT_TOKENS).await?,
                    Entrant::Peer(index) => {
                        let arguments = vec![json!(index), json!(PROMPT_TOKENS), json!(WRITTEN_TOKENS)];
                        self.browser.run("return peers.round(...arguments)", arguments).await?
                    }
                });
            }
        }
        println!("\nOn {} threads, in tokens a second       reading  writing", self.threads);
        for ((name, _), Speed { prefill, decode, .. }) in entrants.iter().zip(&best) {
            println!("{name:38} {prefill:7.1} {decode:8.1}");
        }
        for &(first, second) in pairs {
            let (reading, writing) =
                (best[first].prefill / best[second].prefill, best[first].decode / best[second].decode);
            let [first, second] = [first, second].map(|index| entrants[index].0);
            println!("{first} against {second}: {reading:.2} times for reading, and {writing:.2} for writing.");
        }
        let row = |((name, _), speed): (&(&str, _), Speed)| json!({ "engine": name, "prefill": speed.prefill, "decode": speed.decode });
        Ok(entrants.iter().zip(best).map(row).collect())
    }

    pub async fn peers(&self, model: &Model) -> Result<Value> {
        tools::install_packages(&shell::target().join("peers"), &PACKAGES)?;
        let (own, folder) = (site::models_folder().join(model.file_name()), self.files.path());
        std::fs::copy(&own, folder.join("own.gguf"))?;
        requantize(&own, &folder.join("four.gguf"))?;
        let names = ["Twofold", "wllama"].map(|engine| format!("{engine}, catalogue's {}", model.quantization()));
        let mut entrants = vec![
            (names[0].as_str(), self.twofold("own.gguf").await?),
            (&names[1], self.peer("wllama", "own.gguf").await?),
            ("Twofold, Q4_K_M", self.twofold("four.gguf").await?),
            ("wllama, Q4_K_M", self.peer("wllama", "four.gguf").await?),
        ];
        if model.id == products::MODEL {
            std::fs::write(folder.join("products.onnx"), products::graph())?;
            entrants.push(("ONNX Runtime Web, upper bound", self.peer("onnx", "products.onnx").await?));
        }
        self.hold(&entrants, &[(0, 1), (2, 3), (0, 4)][..entrants.len() - 2]).await
    }

    pub async fn decoders(&self, model: &Model) -> Result<Value> {
        let (own, mut entrants) = (site::models_folder().join(model.file_name()), Vec::new());
        for architecture in ARCHITECTURES {
            twofold_fixtures::disguise::write(&own, architecture, &self.files.path().join(architecture))?;
            entrants.push((architecture, self.twofold(architecture).await?));
        }
        self.hold(&entrants, &Vec::from_iter((1..entrants.len()).map(|index| (index, 0)))).await
    }
}

fn requantize(source: &Path, output: &Path) -> Result<()> {
    announce("Making a Q4_K_M file with llama-quantize");
    let program = tools::llama_cpp()?.unwrap_or_default().join("llama-quantize");
    let mut quantize = std::process::Command::new(program);
    let done = quantize.arg("--allow-requantize").args([source, output]).arg("Q4_K_M").output();
    let done = done.context("--peers needs llama-quantize: put it on the PATH, or install micromamba")?;
    anyhow::ensure!(done.status.success(), "llama-quantize failed: {}", String::from_utf8_lossy(&done.stderr));
    Ok(())
}
