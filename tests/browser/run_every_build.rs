use twofold_fixtures::golden::{self, scored};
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

#[tokio::test]
async fn every_build_runs_q4_0() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("tiny.gguf"), Tiny::new("llama", 192, GgmlDType::Q4_0).bytes())?;
    let real = llama_cpp::quantize(&twofold_fixtures::model(SMALL), "Q4_0", folder.path());
    let visit = Visit::to(site().nest_service("/files", server::files(folder.path()))).await?;
    let run = async |variant, file: &str, requests: &[Request]| -> Result<_> {
        let worker = Worker::open(&visit.browser, variant, &[format!("files/{file}")]).await?;
        let outcomes = worker.run(requests, None).await?.outcomes();
        worker.close().await.map(|()| scored(&outcomes))
    };

    let request = [Request::Score {
        messages: vec![Message::new(Role::User, "A prompt.")],
        continuation: "A reply of some length.".into(),
    }];
    let stock = run(Variant { threads: 1, relaxed_simd: false, stock: true }, "tiny.gguf", &request).await?;
    for variant in variants() {
        let (mean, largest) = differences(&run(variant, "tiny.gguf", &request).await?[0].logprobs, &stock[0].logprobs);
        // The stock code rounds activations to 8 bits, which alone moves this model by about 0.02.
        assert!(mean < 0.05 && largest < 0.15, "{variant:?} is off by {mean} on average and {largest} at most");
        if real.is_some() {
            golden::check_four_bit_scores(SMALL, &run(variant, "Q4_0.gguf", &golden::score_requests(SMALL)).await?);
        }
    }
    Ok(())
}

#[tokio::test]
async fn without_shared_memory_the_single_thread_build_loads_by_itself() -> Result<()> {
    let worker = format!("{}/worker.js", site::code_folder()?);
    let refusing = "WebAssembly.Memory = function () { throw new RangeError(); }; Object.defineProperty(navigator, 'hardwareConcurrency', { value: 4 });\n";
    let script = (
        [("content-type", "text/javascript")],
        refusing.to_owned() + &std::fs::read_to_string(site::folder().join(&worker))?,
    );
    let visit = Visit::to(server::isolated(
        server::files(&site::folder()).route(&format!("/{worker}"), axum::routing::get(script)),
    ))
    .await?;
    visit.load(SMALL).await?;
    visit.press("Device").await?;
    visit.wait_for_text("would not share memory").await
}
