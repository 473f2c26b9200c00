//! `cargo xtask bench`. A shared machine's speed swings, so every round times every engine in turn,
//! and each figure is the best of its rounds.

mod bandwidth;
mod contest;
mod first_minute;
mod gpu;
mod latency;
mod memory;
mod products;
mod retrieval;
mod speed;
mod ways;
mod workbench;
mod worlds;

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use clap::Parser;
use serde::Serialize;
use serde_json::json;
use twofold_catalogue::CATALOGUE;

use contest::Contest;
use gpu::Gpu;
use speed::Speed;
use twofold_harness::browser::Browser;
use twofold_harness::driver::{self, Variant, Worker};
use twofold_harness::page::Page;
use xtask::progress::announce;
use xtask::server::{self, Server};
use xtask::{models, site, tools};

const PROMPT_TOKENS: usize = 128;
const LONG_CONTEXTS: [usize; 2] = [2048, 4096];

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench", about = "Measure speed and memory in Chromium")]
struct Options {
    /// End with one line of JSON
    #[arg(long)]
    json: bool,
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The threads of the threaded rows
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(2..))]
    threads: u8,
    /// Measure only the main table, and what a token asks of a GPU
    #[arg(long, group = "only")]
    quick: bool,
    /// Measure only what needs no model: a first visit on a slow link, and opening a class's files
    #[arg(long, group = "only")]
    no_model: bool,
    /// Measure only the workbench, on a grid of 4 by 50
    #[arg(long, group = "only")]
    workbench: bool,
    /// Measure only the steps of the Stage's worlds
    #[arg(long, group = "only")]
    worlds: bool,
    /// Measure only steering and adapters: their cost, the first word, and the making of a vector
    #[arg(long, group = "only")]
    ways: bool,
    /// Measure only against wllama and ONNX Runtime Web, which it installs from npm. --quick changes nothing
    #[arg(long, conflicts_with_all = ["no_model", "workbench", "worlds", "ways", "decoders", "footprint", "gpu"])]
    peers: bool,
    /// Measure only each decoder against Llama, on the model's own weights
    #[arg(long, group = "only")]
    decoders: bool,
    /// Measure only the memory of four panes, and how soon a kept model is ready
    #[arg(long, group = "only")]
    footprint: bool,
    /// Measure only WebGPU: what a token asks of it, and its speed against the CPU's
    #[arg(long, group = "only")]
    gpu: bool,
    /// Also hold four conversations of this many turns, to show that memory stops growing
    #[arg(long)]
    turns: Option<usize>,
}

#[derive(Serialize)]
struct Row<'a> {
    engine: &'static str,
    model: &'a str,
    threads: usize,
    panes: usize,
    #[serde(flatten)]
    speed: Speed,
}

fn main() -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(run(Options::parse()))
}

async fn run(options: Options) -> Result<()> {
    let model = CATALOGUE.chat_model(&options.model).context("the benchmark takes a catalogue model")?;
    tools::chromium()?;
    site::build_with(&models::requested(std::slice::from_ref(&model.id))?)?;
    let finish = |report: serde_json::Value| if options.json { writeln!(stdout(), "{report}") } else { Ok(()) };
    if options.peers || options.decoders {
        let contest = Contest::open(options.threads.into(), options.rounds).await?;
        let rows = if options.peers { contest.peers(model).await? } else { contest.decoders(model).await? };
        return Ok(finish(json!({ "rows": rows }))?);
    }
    let is_whole =
        !options.quick && !options.workbench && !options.worlds && !options.ways && !options.footprint && !options.gpu;
    let first_minute = if is_whole { Some(first_minute::measure(options.rounds).await?) } else { None };
    if options.no_model {
        return Ok(finish(json!({ "first_minute": first_minute }))?);
    }
    let server = Server::start(server::isolated(server::files(&site::folder())), 0).await?;
    let on_gpu = async |rounds| Gpu::open(&server.url, &model.id, options.threads.into()).await?.measure(rounds).await;
    if options.gpu {
        return Ok(finish(json!({ "gpu": on_gpu(Some(options.rounds)).await? }))?);
    }
    let page = Page::open(Browser::start(&[]).await?, &server.url).await?;
    if options.workbench {
        page.load(&model.id).await?;
        return Ok(finish(json!({ "workbench": workbench::measure(&page, options.rounds).await? }))?);
    }
    if options.worlds {
        page.load(&model.id).await?;
        return Ok(finish(json!({ "worlds": worlds::measure(&page, options.rounds).await? }))?);
    }
    let (parts, threads) = (driver::parts(&model.id)?, usize::from(options.threads));
    let open =
        |threads, stock: bool| Worker::open(&page.browser, Variant { threads, relaxed_simd: !stock, stock }, &parts);
    if options.ways {
        let worker = open(threads, false).await?;
        speed::warm_up(&worker, 1).await?;
        let costs = ways::costs(&worker, model, options.rounds).await?;
        let first_words = ways::first_words(&worker, model, options.rounds).await?;
        worker.close().await?;
        page.load(&model.id).await?;
        let seconds = ways::vector_seconds(&page).await?;
        return Ok(finish(json!({ "costs": costs, "first_word_seconds": first_words, "vector_seconds": seconds }))?);
    }
    if options.footprint {
        let worker = open(threads, false).await?;
        let megabytes = memory::four_panes(&worker).await?;
        worker.close().await?;
        page.load(&model.id).await?;
        let seconds = latency::ready(&page, options.rounds).await?;
        return Ok(finish(json!({ "four_panes_of_512_mb": megabytes, "ready_seconds": seconds }))?);
    }
    let (stock, single, threaded) = (open(1, true).await?, open(1, false).await?, open(threads, false).await?);

    let cases = [
        ("stock", &stock, 1, 1),
        ("twofold", &single, 1, 1),
        ("twofold", &threaded, threads, 1),
        ("twofold", &threaded, threads, 4),
    ];
    let mut rows = cases.map(|(engine, _, threads, panes)| Row {
        engine,
        model: &model.id,
        threads,
        panes,
        speed: Speed::default(),
    });
    let mut bandwidth = [0.0f64; 2];
    // Browsers optimize WebAssembly only once it has run for a while.
    for (_, worker, _, panes) in cases {
        speed::warm_up(worker, panes).await?;
    }
    for round in 0..usize::from(options.rounds) {
        announce(&format!("Round {} of {}", round + 1, options.rounds));
        for (row, (_, worker, _, panes)) in rows.iter_mut().zip(cases) {
            row.speed.keep_best(speed::measure(worker, &speed::topics(round, panes), PROMPT_TOKENS).await?);
        }
        for (best, threads) in bandwidth.iter_mut().zip([1, threads]) {
            *best = best.max(bandwidth::bytes_a_second(model.bytes as usize, threads) / model.bytes as f64);
        }
    }
    stock.close().await?;
    single.close().await?;

    println!(
        "\n{}: a {PROMPT_TOKENS}-token prompt and {} written tokens, in tokens a second\n",
        model.name,
        speed::WRITTEN_TOKENS
    );
    println!("engine   threads  panes  reading  against stock  writing  against stock  memory");
    for Row { engine, threads, panes, speed: Speed { prefill, decode, memory_mb }, .. } in &rows {
        let (reading, writing) = (prefill / rows[0].speed.prefill, decode / rows[0].speed.decode);
        println!(
            "{engine:8} {threads:7} {panes:6} {prefill:8.1} {reading:13.1}x {decode:8.1} {writing:13.1}x {memory_mb:4} MB"
        );
    }
    println!("\nFour panes write {:.2} times as much as one.", rows[3].speed.decode / rows[2].speed.decode);
    for (limit, row) in bandwidth.iter().zip(&rows[1..]) {
        println!(
            "Memory bandwidth allows {limit:.1} tokens a second on {} thread(s); writing reaches {:.0}%.",
            row.threads,
            100.0 * row.speed.decode / limit
        );
    }
    let mut report = json!({ "rows": rows, "bandwidth_limit": bandwidth });

    if !options.quick {
        report["four_panes_of_512_mb"] = json!(memory::four_panes(&threaded).await?);
        for context in LONG_CONTEXTS {
            report[format!("decode_kept_at_{context}")] =
                json!(speed::kept_at(&threaded, context, PROMPT_TOKENS, options.rounds).await?);
        }
        report["engine_stop_seconds"] = json!(latency::engine_stop(&threaded, options.rounds).await?);
    }
    threaded.close().await?;
    report["gpu"] = on_gpu(None).await?;
    if let Some(turns) = options.turns {
        let worker = open(threads, false).await?;
        report["mb_by_turn"] = json!(memory::long_conversations(&worker, turns).await?);
        worker.close().await?;
    }
    if !options.quick {
        report["first_minute"] = json!(first_minute);
        report["page"] = json!(latency::in_page(&page, &model.id, options.rounds).await?);
        report["ready_seconds"] = json!(latency::ready(&page, options.rounds).await?);
        report["retrieval_ms"] = json!(retrieval::milliseconds(&page, options.rounds).await?);
    }
    Ok(finish(report)?)
}
