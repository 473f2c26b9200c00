//! What a written token asks of the GPU, which is the same on any, and the speed of this machine's.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use twofold_core::asking::speed_test::describe_gpu;
use twofold_harness::browser::Browser;
use twofold_harness::driver::{self, Variant, Worker};
use twofold_harness::page::Page;
use twofold_interface::placement::Traffic;
use twofold_interface::{Message, Role};
use xtask::progress::announce;

use super::PROMPT_TOKENS;
use super::speed::{self, Speed};

const COUNTED_TOKENS: usize = 4;

pub struct Gpu {
    page: Page,
    variant: Variant,
    parts: Vec<String>,
}

/// Over `COUNTED_TOKENS` steps in which every pane writes.
async fn count(worker: &Worker<'_>, panes: usize) -> Result<Traffic> {
    let messages = vec![Message::new(Role::User, "Tell a long story.")];
    let write = async |tokens| {
        let requests: Vec<_> = (0..panes).map(|pane| speed::generate(pane, messages.clone(), tokens)).collect();
        let before = worker.traffic().await?;
        worker.run(&requests, None).await?;
        anyhow::Ok(worker.traffic().await?.since(before))
    };
    // The prompt is then cached. The first pane may start a step before the others, and so end a step before them.
    write(1).await?;
    let traffic = write(COUNTED_TOKENS).await?;
    ensure!(traffic.steps >= COUNTED_TOKENS as u64, "a reply ended early");
    Ok(traffic)
}

impl Gpu {
    /// This machine's, or else SwiftShader.
    pub async fn open(url: &str, model: &str, threads: usize) -> Result<Self> {
        let mut page = Page::open(Browser::start_with_gpu().await?, url).await?;
        if !page.browser.run::<bool>("return navigator.gpu.requestAdapter().then(Boolean)", vec![]).await? {
            page = Page::open(Browser::start_with_software_gpu().await?, url).await?;
        }
        Ok(Self { page, variant: Variant { threads, relaxed_simd: true, stock: false }, parts: driver::parts(model)? })
    }

    /// With `rounds`, it is also timed against the CPU.
    pub async fn measure(&self, rounds: Option<u8>) -> Result<Value> {
        announce("On the GPU");
        let worker = Worker::open_on_gpu(&self.page.browser, self.variant, &self.parts).await?;
        let adapter = describe_gpu(&worker.placement().await?).unwrap_or_default();
        println!("\nOn {adapter}, for each written token:\n");
        println!("panes  dispatches  a layer  submissions  allocations  bytes read back a pane");
        let mut rows = Vec::new();
        for panes in [1, 4] {
            let Traffic { layers, steps, dispatches, submissions, allocations, bytes_read, .. } =
                count(&worker, panes).await?;
            let [dispatches, submissions, allocations] =
                [dispatches, submissions, allocations].map(|all| all as f64 / steps as f64);
            let (a_layer, bytes) = (dispatches / layers as f64, bytes_read as f64 / (panes * COUNTED_TOKENS) as f64);
            println!("{panes:5} {dispatches:11} {a_layer:8.1} {submissions:12} {allocations:12} {bytes:23}");
            rows.push(json!({
                "panes": panes, "dispatches": dispatches, "dispatches_a_layer": a_layer, "submissions": submissions,
                "allocations": allocations, "bytes_read_a_pane": bytes,
            }));
        }
        let mut report = json!({ "adapter": adapter, "for_a_token": rows });
        if let Some(rounds) = rounds {
            report["rows"] = self.against_cpu(&worker, rounds).await?;
        }
        Ok(report)
    }

    async fn against_cpu(&self, gpu: &Worker<'_>, rounds: u8) -> Result<Value> {
        let cpu = Worker::open(&self.page.browser, self.variant, &self.parts).await?;
        speed::warm_up(&cpu, 1).await?;
        let mut rows = [("cpu", &cpu, 1), ("gpu", gpu, 1), ("gpu", gpu, 4)].map(|case| (case, Speed::default()));
        for round in 0..usize::from(rounds) {
            announce(&format!("Round {} of {rounds}", round + 1));
            for ((_, worker, panes), best) in &mut rows {
                best.keep_best(speed::measure(worker, &speed::topics(round, *panes), PROMPT_TOKENS).await?);
            }
        }
        // It fails if the CPU has stood in meanwhile.
        gpu.traffic().await?;
        println!("\ndevice  panes  reading  against the CPU  writing  against the CPU  WebAssembly's memory");
        for ((device, _, panes), Speed { prefill, decode, memory_mb }) in &rows {
            let (reading, writing) = (prefill / rows[0].1.prefill, decode / rows[0].1.decode);
            println!(
                "{device:6} {panes:6} {prefill:8.1} {reading:15.2}x {decode:8.1} {writing:15.2}x {memory_mb:18} MB"
            );
        }
        let row = |((device, _, panes), speed): ((&str, _, usize), Speed)| json!({ "device": device, "panes": panes, "prefill": speed.prefill, "decode": speed.decode, "memory_mb": speed.memory_mb });
        Ok(rows.into_iter().map(row).collect())
    }
}
