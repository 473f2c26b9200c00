use twofold_fixtures::golden::{self, scored};
use twofold_fixtures::llama_cpp::Reference;
use twofold_fixtures::tiny::{GgmlDType, Tiny};
use twofold_fixtures::{differences, llama_cpp};
use twofold_harness::driver::{Variant, Worker, parts};
use twofold_interface::{Message, Request, Role};

use super::*;

fn variants() -> impl Iterator<Item = Variant> {
    [1, 2]
        .into_iter()
        .flat_map(|threads| [false, true].map(|relaxed_simd| Variant { threads, relaxed_simd, stock: false }))
}

#[tokio::test]
async fn every_build_passes_the_golden_checks() -> Result<()> {
    let visit = Visit::to(site()).await?;
    let mut on_one_thread = std::collections::HashMap::new();
    for (variant, model) in variants().flat_map(|variant| [(variant, SMALL), (variant, LARGE)]) {
        println!("{variant:?}");
        let (worker, requests) =
            (Worker::open(&visit.browser, variant, &parts(model)?).await?, golden::score_requests(model));
        let fresh = scored(&worker.run(&requests, None).await?.outcomes());
        golden::check_scores(model, &fresh);
        let first = on_one_thread.entry((variant.relaxed_simd, model)).or_insert_with(|| fresh.clone());
        assert_eq!(*first, fresh, "the number of threads must change no bit");
        assert_eq!(
            scored(&worker.run(&requests[2..3], None).await?.outcomes()),
            fresh[2..3],
            "cached and alone, it must score the same"
        );
        golden::check_tokens(&scored(&worker.run(&golden::token_requests(), None).await?.outcomes()));
        golden::check_embeddings(&worker.run(&[golden::embedding_request()], None).await?.outcomes());
        worker.close().await?;
    }
    Ok(())
}

/// Tiny models of each block type against the stock code, real ones against llama.cpp, and a decoder against transformers.
async fn check_types_and_decoders(browser: Browser, variants: impl Iterator<Item = Variant>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut mixed = Tiny::new("llama", 256, GgmlDType::Q4K);
    let types = [
        GgmlDType::Q4_0,
        GgmlDType::Q4_1,
        GgmlDType::Q5_0,
        GgmlDType::Q5_1,
        GgmlDType::Q8_0,
        GgmlDType::Q5K,
        GgmlDType::Q6K,
    ];
    let matrices = mixed.tensors.iter_mut().filter(|(name, (shape, _))| name.starts_with("blk.0") && shape.len() == 2);
    matrices.zip(types).for_each(|((_, (_, stored)), dtype)| *stored = dtype);
    std::fs::write(folder.path().join("mixed"), mixed.bytes())?;
    let small = twofold_fixtures::model(SMALL);
    let has_q4_0 = llama_cpp::quantize(&small, "Q4_0", folder.path()).is_some();
    let reference = |kind| Some((kind, Reference::of(&llama_cpp::quantize_bare(&small, kind, folder.path())?, 80)?));
    let references: Vec<_> = ["Q4_K_M", "IQ4_NL"].into_iter().filter_map(reference).collect();
    let files = (site().nest_service("/files", server::files(folder.path())))
        .nest_service("/decoders", server::files(&golden::path("decoders").with_extension("")));
    let server = Server::start(files, 0).await?;
    let page = Page::open(browser, &server.url).await?;
    let run = async |variant, path: &str, requests: &[Request]| -> Result<_> {
        let worker = Worker::open(&page.browser, variant, &[path.into()]).await?;
        let outcomes = worker.run(requests, None).await?.outcomes();
        worker.close().await.map(|()| scored(&outcomes))
    };

    let request = [Request::Score {
        messages: vec![Message::new(Role::User, "A prompt.")],
        continuation: "A reply of some length.".into(),
    }];
    let stock = run(Variant { threads: 1, relaxed_simd: false, stock: true }, "files/mixed", &request).await?;
    for variant in variants {
        let (mean, largest) =
            differences(&run(variant, "files/mixed", &request).await?[0].logprobs, &stock[0].logprobs);
        // The stock code rounds activations to 8 bits, which alone moves this model by about 0.02.
        assert!(mean < 0.05 && largest < 0.15, "{variant:?} is off by {mean} on average and {largest} at most");
        if has_q4_0 {
            golden::check_four_bit_scores(
                SMALL,
                &run(variant, "files/Q4_0.gguf", &golden::score_requests(SMALL)).await?,
            );
        }
        for (kind, reference) in &references {
            let found = run(variant, &format!("files/{kind}.gguf"), std::slice::from_ref(&reference.request)).await?;
            let errors = reference.differences(&found[0]);
            assert!(llama_cpp::is_within_tolerance(errors), "{variant:?} is off by {errors:?} for {kind}");
        }
        // What sets the other decoders apart is the same code in every build.
        let gemma = "decoders/gemma3";
        let errors =
            golden::score_errors(gemma, &run(variant, &format!("{gemma}.gguf"), &golden::score_requests(gemma)).await?);
        assert!(golden::is_within_tolerance(errors), "{variant:?} is off by {errors:?}");
    }
    Ok(())
}

#[tokio::test]
async fn every_build_runs_every_block_type() -> Result<()> {
    check_types_and_decoders(Browser::start(&[]).await?, variants()).await
}

/// Its dot product of bytes is not Chromium's, so it takes other kernels.
#[tokio::test]
async fn so_does_firefox() -> Result<()> {
    let Some(browser) = Browser::start_firefox().await? else {
        twofold_fixtures::skip("Firefox or geckodriver is not installed");
        return Ok(());
    };
    // Not every release has relaxed SIMD.
    let has_relaxed_simd = "return WebAssembly.validate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, \
        3, 2, 1, 0, 10, 15, 1, 13, 0, 65, 0, 253, 17, 65, 0, 253, 17, 253, 146, 2, 11))";
    let relaxed_simd = browser.run(has_relaxed_simd, vec![]).await?;
    println!("relaxed SIMD: {relaxed_simd}");
    check_types_and_decoders(browser, [Variant { threads: 2, relaxed_simd, stock: false }].into_iter()).await
}

#[tokio::test]
async fn without_shared_memory_the_single_thread_build_loads_by_itself() -> Result<()> {
    let refusing = "WebAssembly.Memory = function () { throw new RangeError(); }; Object.defineProperty(navigator, 'hardwareConcurrency', { value: 4 });";
    let visit = Visit::to(site_with_worker_prelude(refusing)?).await?;
    visit.load(SMALL).await?;
    visit.press("Device").await?;
    visit.wait_for_text("would not share memory").await
}
