//! WebGPU on SwiftShader, which reads two or three tokens of 135M in a second. Prompts are short for that reason.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request as Fetch;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use twofold_fixtures::differences;
use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::tiny::{GgmlDType, Tiny};
use twofold_harness::driver::{Variant, Worker, parts};
use twofold_interface::{Message, Request, Role};

use super::*;

const PANES: [&str; 4] = ["plain", "role", "profile", "both"];
const VARIANT: Variant = Variant { threads: 2, relaxed_simd: true, stock: false };
const CHOICE: &str = "Run models on";

/// Whatever is said on the channel `lose` destroys the worker's device.
const LOSE_ON_DEMAND: &str = "const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = async function (...all) {
        const device = await requestDevice.apply(this, all);
        (self.channel = new BroadcastChannel('lose')).onmessage = () => device.destroy();
        return device;
    };";
const PASS_FOR_HARDWARE: &str =
    "Object.defineProperty(GPUAdapterInfo.prototype, 'isFallbackAdapter', { get: () => false });";

/// `change` sees the argument of a device's method as `given`.
fn patch(method: &str, change: &str) -> String {
    format!(
        "const original = GPUDevice.prototype.{method};
        GPUDevice.prototype.{method} = function (given) {{ {change}; return original.call(this, given); }};"
    )
}

impl Visit {
    async fn with_software_gpu(router: Router) -> Result<Self> {
        let server = Server::start(router, 0).await?;
        Ok(Self { page: Page::open(Browser::start_with_software_gpu().await?, &server.url).await?, server })
    }

    async fn wish_for(&self, wish: &str) -> Result<()> {
        self.press("Device").await?;
        Ok(self.field(CHOICE).await?.select_by_value(wish).await?)
    }

    /// What Device says of where the model runs.
    async fn placement(&self) -> Result<String> {
        self.wait_for_model().await?;
        self.press("Device").await?;
        self.wait_for("[data-placement]").await?;
        self.text("[data-placement]").await
    }

    async fn open_tiny_model(&self) -> Result<()> {
        self.drop_files(&[("tiny.gguf", &Tiny::llama().bytes())]).await?;
        self.wait_for_model().await
    }
}

/// The fifth case has 839 tokens, which would take ten minutes.
#[tokio::test]
async fn the_real_model_meets_the_golden_bounds_whatever_is_batched_with_it() -> Result<()> {
    let visit = Visit::with_software_gpu(site()).await?;
    let (worker, requests) =
        (Worker::open_on_gpu(&visit.browser, VARIANT, &parts(SMALL)?).await?, golden::score_requests(SMALL));
    let run = worker.run(&requests[..4], None).await?;
    assert!(run.memory_bytes < 120_000_000, "the model's 145 MB must not stay in WebAssembly's memory");
    let together = scored(&run.outcomes());
    golden::check_first_scores(SMALL, &together);
    assert_eq!(scored(&worker.run(&requests[..1], None).await?.outcomes()), together[..1]);
    let traffic = worker.traffic().await?;
    assert!(
        traffic.submissions == traffic.steps && traffic.dispatches <= 8 * traffic.layers * traffic.steps,
        "{traffic:?}"
    );
    Ok(())
}

fn with_gemma(router: Router) -> Router {
    router.nest_service("/decoders", server::files(&golden::path("decoders").with_extension("")))
}

async fn check_gemma(browser: &Browser, variant: Variant) -> Result<()> {
    let gemma = "decoders/gemma3";
    let worker = Worker::open_on_gpu(browser, variant, &[format!("{gemma}.gguf")]).await?;
    let found = scored(&worker.run(&golden::score_requests(gemma), None).await?.outcomes());
    let (_, error) = golden::score_errors(gemma, &found);
    assert!(error < golden::GPU_DECODER_TOLERANCE && worker.traffic().await?.steps > 0, "it is off by {error}");
    Ok(())
}

/// It has no subgroups, and has to be nudged for each answer.
#[tokio::test]
async fn firefox_runs_the_kernels_too() -> Result<()> {
    let Some(browser) = Browser::start_firefox_with_gpu().await? else {
        twofold_fixtures::skip("Firefox or geckodriver is not installed");
        return Ok(());
    };
    let server = Server::start(with_gemma(site()), 0).await?;
    check_gemma(&Page::open(browser, &server.url).await?.browser, Variant { relaxed_simd: false, ..VARIANT }).await
}

/// Chromium's compiler of WGSL is not wgpu's. Between them, these take every branch of the templates.
#[tokio::test]
async fn both_builds_compile_the_kernels_of_other_decoders_and_block_types() -> Result<()> {
    const TABLED: &str = "blk.0.ffn_down.weight";
    let (folder, mut mixed) = (tempfile::tempdir()?, Tiny::new("llama", 256, GgmlDType::Q5_1));
    mixed.tensors.get_mut("token_embd.weight").unwrap().1 = GgmlDType::Q6K;
    mixed.tensors.get_mut(TABLED).unwrap().1 = GgmlDType::Q4_0;
    // Candle cannot write IQ4_NL, which is type 20 and laid out as Q4_0. The type follows the name and the shape.
    let mut bytes = mixed.bytes();
    let name = bytes.windows(TABLED.len()).position(|bytes| bytes == TABLED.as_bytes()).unwrap();
    assert_eq!(std::mem::replace(&mut bytes[name + TABLED.len() + 20], 20), 2);
    std::fs::write(folder.path().join("mixed"), bytes)?;
    let visit =
        Visit::with_software_gpu(with_gemma(site()).nest_service("/files", server::files(folder.path()))).await?;
    check_gemma(&visit.browser, Variant { threads: 1, relaxed_simd: false, stock: false }).await?;

    let request =
        [Request::Score { messages: vec![Message::new(Role::User, "A prompt.")], continuation: "A reply.".into() }];
    let on_gpu = Worker::open_on_gpu(&visit.browser, VARIANT, &["files/mixed".into()]).await?;
    let on_cpu = Worker::open(&visit.browser, VARIANT, &["files/mixed".into()]).await?;
    let [found, expected] =
        [on_gpu.run(&request, None).await?, on_cpu.run(&request, None).await?].map(|run| scored(&run.outcomes()));
    // The CPU rounds these types' inputs to 8 bits.
    let (_, error) = differences(&found[0].logprobs, &expected[0].logprobs);
    assert!(error < 0.1 && on_gpu.traffic().await?.steps > 0, "it is off by {error}");
    Ok(())
}

#[tokio::test]
async fn four_panes_go_on_after_the_device_is_lost_in_mid_reply() -> Result<()> {
    let visit = Visit::with_software_gpu(site_with_worker_prelude(LOSE_ON_DEMAND)?).await?;
    visit.press("Characters").await?;
    visit.press("New character").await?;
    visit.fill("Name", "Bard").await?;
    visit.press("Raw system prompt, sent as typed").await?;
    visit.fill("System prompt", "You are a bard.").await?;
    visit.press("Save and talk").await?;
    visit.choose_profile("Guest (not saved)").await?;
    visit.set("Base prompt", "Be kind.").await?;
    visit.set("Length", "100").await?;
    for pane in ["plain", "both"] {
        visit.click(&format!("[data-show={pane}]")).await?;
    }
    visit.wish_for("gpu").await?;
    visit.load(SMALL).await?;
    assert!(visit.placement().await?.starts_with("The GPU, because you chose it."));

    visit.press("Compare").await?;
    visit.fill("Message", "Tell a long story.").await?;
    visit.press("Send").await?;
    let mut beginnings = Vec::new();
    for pane in PANES {
        let reply = format!("[data-pane={pane}][data-state=writing] [data-reply]");
        visit.wait_until("document.querySelector(arguments[0])?.innerText.trim().length > 3", &reply).await?;
        beginnings.push(visit.text(&reply).await?);
    }
    assert_eq!(visit.texts("body[data-device=gpu] [data-state=writing]").await?.len(), 4);
    visit.press("Device").await?;
    visit.wait_for("fieldset:disabled select").await?;
    visit.press("Compare").await?;
    visit.browser.run::<()>("new BroadcastChannel('lose').postMessage(0)", vec![]).await?;

    visit.wait_for_text("now runs on the CPU, because the GPU was lost").await?;
    visit.wait_for_replies().await?;
    for (pane, beginning) in PANES.into_iter().zip(beginnings) {
        let reply = visit.text(&format!("[data-pane={pane}][data-state=done] [data-reply]")).await?;
        assert!(reply.starts_with(&beginning) && reply.len() > beginning.len() + 20, "{beginning:?} became {reply:?}");
    }
    visit.send("What is the capital of France?").await?;
    assert!(visit.replies("plain").await?[1].contains("Paris"));
    assert!(visit.placement().await?.starts_with("The CPU, because the GPU was lost"));
    Ok(())
}

#[tokio::test]
async fn without_a_real_gpu_none_of_its_code_is_fetched_until_it_is_asked_for() -> Result<()> {
    let fetched = Arc::new(AtomicUsize::new(0));
    let counted = || {
        let fetched = Arc::clone(&fetched);
        site().layer(from_fn(move |request: Fetch, next: Next| {
            fetched.fetch_add(request.uri().path().contains("/gpu-").into(), Ordering::Relaxed);
            next.run(request)
        }))
    };
    let visit = Visit::to(counted()).await?;
    visit.wish_for("gpu").await?;
    visit.open_tiny_model().await?;
    assert_eq!(visit.placement().await?, "The CPU, because no usable GPU was found.");
    drop(visit);

    let visit = Visit::with_software_gpu(counted()).await?;
    visit.open_tiny_model().await?;
    assert!(visit.placement().await?.starts_with("The CPU, because the only GPU here is imitated"));
    assert!(fetched.load(Ordering::Relaxed) == 0 && visit.texts(".notice").await?.is_empty());

    visit.wait_for("body:not([data-saving])").await?;
    visit.wish_for("gpu").await?;
    visit.wait_for("body[data-device=gpu]").await?;
    assert!(fetched.load(Ordering::Relaxed) > 0);
    visit.wish_for("cpu").await?;
    visit.reload().await?;
    assert_eq!(
        (visit.placement().await?.as_str(), visit.value(CHOICE).await?.as_str()),
        ("The CPU, because you chose it.", "cpu")
    );
    visit.press("Erase everything").await?;
    visit.press("Erase it all").await?;
    visit.wait_until("localStorage.length === 0", "").await
}

#[tokio::test]
async fn a_real_gpu_is_tried_against_the_cpu_and_the_speed_test_reports_it() -> Result<()> {
    let visit = Visit::with_software_gpu(site_with_worker_prelude(PASS_FOR_HARDWARE)?).await?;
    visit.open_tiny_model().await?;
    let placement = visit.placement().await?;
    assert!(placement.contains("because it was faster than"), "{placement}");

    visit.press("Test the speed").await?;
    visit.wait_for("[data-speed-test]").await?;
    let report = visit.text("[data-speed-test]").await?;
    for line in [
        "Reading a prompt: ",
        "Writing in four panes, in all: ",
        "tiny.gguf",
        &placement,
        "GPU: google swiftshader",
        "Trial: ",
        "Chrome/",
    ] {
        assert!(report.contains(line), "{report}");
    }
    let watch = "navigator.clipboard.writeText = async (text) => { window.copied = text; }";
    visit.browser.run::<()>(watch, vec![]).await?;
    visit.press("Compare").await?;
    visit.press("Device").await?;
    visit.press("Copy the result").await?;
    visit.wait_until("window.copied === arguments[0]", &report).await?;
    Ok(())
}

#[tokio::test]
async fn a_wrong_result_a_refused_buffer_and_a_crash_each_leave_the_model_on_the_cpu() -> Result<()> {
    for (prelude, cause) in [
        (
            patch("createShaderModule", "given.code = given.code.replaceAll('* read.first', '* -read.first')"),
            "gave a wrong result",
        ),
        (
            patch("createShaderModule", "given.code = given.code.replace('want.chance *', '(1 - want.chance) *')"),
            "gave a wrong result",
        ),
        (patch("createBuffer", "if (given.size > 30000) given.size = 2 ** 40"), "the GPU failed"),
        (patch("createBindGroup", "throw new Error('out of luck')"), "crashed"),
    ] {
        let visit = Visit::with_software_gpu(site_with_worker_prelude(&prelude)?).await?;
        visit.set("Length", "8").await?;
        visit.wish_for("gpu").await?;
        visit.open_tiny_model().await?;
        let (placement, notice) = (visit.placement().await?, visit.text(".notice").await?);
        assert!(
            placement.starts_with("The CPU") && placement.contains(cause) && notice.contains(cause),
            "{placement}\n{notice}"
        );
        visit.press("Compare").await?;
        visit.send("Hello").await?;
        assert_eq!(visit.texts("[data-state=done]").await?.len(), 2);
    }
    Ok(())
}

/// WGSL lets a compiler reorder sums. Here, one size of tile rounds a little differently from the others.
#[tokio::test]
async fn a_driver_whose_tiles_disagree_gets_one_size_of_tile() -> Result<()> {
    let prelude = patch(
        "createShaderModule",
        "if (given.code.includes('TILE = 1u')) given.code = given.code.replace('    return value;', 'return value * 1.0001;')",
    );
    let visit = Visit::with_software_gpu(site_with_worker_prelude(&prelude)?).await?;
    visit.wish_for("gpu").await?;
    visit.open_tiny_model().await?;
    assert!(visit.placement().await?.starts_with("The GPU, because you chose it."));
    visit.wait_for_text("one size of tile").await
}

#[tokio::test]
async fn a_browser_that_can_get_only_the_gpus_build_can_still_choose_the_cpu() -> Result<()> {
    let visit = Visit::with_software_gpu(site().layer(from_fn(async |request: Fetch, next: Next| {
        let path = request.uri().path();
        let is_missing = path.contains("/engine") && !path.contains("/gpu-");
        if is_missing { StatusCode::NOT_FOUND.into_response() } else { next.run(request).await }
    })))
    .await?;
    visit.wish_for("cpu").await?;
    visit.open_tiny_model().await?;
    assert_eq!(visit.placement().await?, "The CPU, because you chose it.");
    Ok(())
}
