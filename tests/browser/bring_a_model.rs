use std::path::Path;

use twofold_fixtures::tiny::{GgmlDType, Tiny, text};

use super::*;

async fn pick(visit: &Visit, file: &Path) -> Result<()> {
    visit.press("Device").await?;
    Ok(visit.find("input[type=file]").await?.send_keys(file.to_str().unwrap()).await?)
}

#[tokio::test]
async fn a_file_from_disk_is_kept_listed_and_deleted() -> Result<()> {
    let visit = Visit::to(site()).await?;
    pick(&visit, &twofold_fixtures::model(SMALL)).await?;
    visit.wait_for_text("tuned kernels").await?;
    visit.reload().await?;
    visit.wait_for_model().await?;
    assert!(visit.text(".model").await?.starts_with("smollm2-135m.gguf"));
    visit.press("Compare").await?;
    visit.send("What is the capital of France?").await?;
    assert!(visit.replies("profile").await?[0].contains("Paris"));

    visit.press("Device").await?;
    visit.press("Delete").await?;
    visit.press("Delete the model").await?;
    visit.wait_for("body[data-model=none]").await?;
    assert_eq!((visit.texts("[data-listed]").await?.len(), visit.database::<usize>("blobs", "count()").await?), (2, 0));
    Ok(())
}

#[tokio::test]
async fn other_architectures_run_and_the_page_says_on_which_code() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.set("Length", "8").await?;
    let files = [
        ("qwen2", 256, GgmlDType::Q4K, "tuned kernels"),
        ("llama", 80, GgmlDType::F16, "stock code, which is slower"),
        ("qwen3", 64, GgmlDType::Q8_0, "tuned kernels"),
    ];
    for (architecture, width, dtype, code) in files {
        let bytes = Tiny::new(architecture, width, dtype).bytes();
        visit.drop_files(&[(&format!("{architecture}.gguf"), &bytes)]).await?;
        visit.wait_for_model().await?;
        visit.wait_for_text(code).await?;
        visit.press("Compare").await?;
        visit.send("Hello").await?;
        assert_eq!(visit.texts("[data-state=done]").await?.len(), 2, "{}", visit.text("main").await?);
    }

    visit.press("Device").await?;
    visit.wait_until("document.querySelectorAll(arguments[0]).length === 5", "[data-listed]").await?;
    visit.press("Load").await?;
    visit.wait_for_model().await?;
    assert!(visit.text(".model").await?.starts_with("llama.gguf"));
    Ok(())
}

#[tokio::test]
async fn a_file_that_cannot_run_is_refused_with_its_cause() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.press("Device").await?;
    visit.wait_for("[data-listed]").await?;
    let good = Tiny::llama().bytes();
    let cases = [
        ("web page", b"<!doctype html>".to_vec()),
        ("truncated", good[..good.len() / 2].to_vec()),
        ("mamba", Tiny::llama().with("general.architecture", text("mamba")).bytes()),
    ];
    for (index, (cause, bytes)) in cases.iter().enumerate() {
        visit.pick(&format!("{index}.gguf"), bytes).await?;
        visit.wait_for_text(cause).await?;
    }

    // A sparse file: a true header for five gigabytes of weights, and nothing on the disk.
    let (mut large, path) = (good, visit.browser.folder().join("large.gguf"));
    let name = b"token_embd.weight";
    let rows = large.windows(name.len()).position(|bytes| bytes == name).unwrap() + name.len() + 4 + 8;
    large[rows..rows + 8].copy_from_slice(&60_000_000u64.to_le_bytes());
    std::fs::write(&path, large)?;
    std::fs::File::options().write(true).open(&path)?.set_len(5_000_000_000)?;
    pick(&visit, &path).await?;
    visit.wait_for_text("too large").await?;
    assert_eq!(visit.texts("body[data-model=failed] [data-listed]").await?.len(), 2, "a refused file is not kept");
    Ok(())
}

#[tokio::test]
async fn a_bad_file_or_a_cancelled_download_leaves_the_working_model() -> Result<()> {
    let stalls = axum::routing::get(std::future::pending::<()>);
    let visit = Visit::to(site().route(&format!("/{}", twofold_harness::driver::parts(LARGE)?[1]), stalls)).await?;
    visit.load(SMALL).await?;
    visit.drop_files(&[("bad.gguf", b"<!doctype html>")]).await?;
    visit.wait_for_text("The model that you had is still running.").await?;
    visit.click("[data-load=smollm2-360m]").await?;
    visit.wait_for_text("Downloading").await?;
    visit.press("Cancel").await?;
    visit.press("Compare").await?;
    visit.set("Length", "4").await?;
    visit.send(DINNER).await?;
    assert!(visit.text(".model").await?.contains("135M") && !visit.replies("role").await?[0].is_empty());
    Ok(())
}
