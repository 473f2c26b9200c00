use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse};

use twofold_catalogue::parts::PART_BYTES;

use super::*;

#[tokio::test]
async fn a_later_visit_loads_the_last_model_without_downloading_it() -> Result<()> {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&requests);
    let visit = Visit::to(site().layer(from_fn(move |request: Request, next: Next| {
        counter.fetch_add(usize::from(request.uri().path().starts_with("/models/")), SeqCst);
        next.run(request)
    })))
    .await?;
    visit.wait_for("body[data-model=none]").await?;
    assert!(visit.text("[data-load=smollm2-360m]").await?.contains("517 MB"));
    assert_eq!(requests.load(SeqCst), 0);

    visit.click("[data-load=smollm2-135m]").await?;
    visit.wait_for("body[data-model=loading] progress").await?;
    // A message sent too early goes once the model is ready.
    visit.fill("Message", DINNER).await?;
    visit.press("Send").await?;
    visit.wait_for("[data-pane=role][data-state=done]").await?;
    assert!(requests.swap(0, SeqCst) > 10);

    visit.reload().await?;
    visit.wait_for_model().await?;
    assert_eq!(requests.load(SeqCst), 0);
    Ok(())
}

#[tokio::test]
async fn a_bad_part_is_named_and_never_kept() -> Result<()> {
    const FAULTS: [&str; 3] = ["web page", "truncated", "corrupt"];
    let (fault, second_part) = (Arc::new(AtomicUsize::new(0)), twofold_harness::driver::parts(SMALL)?.remove(1));
    let hash = std::path::Path::new(&second_part).file_stem().unwrap().to_str().unwrap().to_owned();
    let fetched = Arc::new(AtomicUsize::new(0));
    let (injected, counter) = (Arc::clone(&fault), Arc::clone(&fetched));
    let visit = Visit::to(site().layer(from_fn(move |request: Request, next: Next| {
        let bytes = request
            .uri()
            .path()
            .ends_with(&second_part)
            .then(|| std::fs::read(site::folder().join(&second_part)).unwrap());
        counter.fetch_add(usize::from(request.uri().path().ends_with(".bin")), SeqCst);
        let fault = FAULTS.get(injected.load(SeqCst)).copied();
        async move {
            match (bytes, fault) {
                (Some(_), Some("web page")) => Html("<!doctype html><title>Sign in</title>").into_response(),
                (Some(bytes), Some("truncated")) => bytes[..1000].to_vec().into_response(),
                (Some(bytes), Some(_)) => [&[!bytes[0]], &bytes[1..]].concat().into_response(),
                _ => next.run(request).await,
            }
        }
    })))
    .await?;
    for cause in FAULTS {
        visit.click("[data-load=smollm2-135m]").await?;
        visit.wait_for("body[data-model=failed]").await?;
        assert!(visit.text("[role=alert]").await?.contains(cause));
        assert_eq!(visit.database::<usize>("blobs", "count()").await?, 1, "only the good first part is kept");
        fault.fetch_add(1, SeqCst);
    }
    visit.press("Try again").await?;
    visit.wait_for_model().await?;

    // A part that rots in the cache is fetched again.
    let keys = visit.database::<Vec<String>>("blobs", "getAllKeys()").await?;
    let key = keys.iter().find(|key| key.ends_with(&hash)).unwrap();
    for rot in ["'rot'", &format!("new Uint8Array({PART_BYTES})")] {
        visit.database::<String>("blobs", &format!("put(new Blob([{rot}]), '{key}')")).await?;
        let before = fetched.load(SeqCst);
        visit.reload().await?;
        visit.wait_for_model().await?;
        assert_eq!(fetched.load(SeqCst), before + 1, "{rot}");
    }
    Ok(())
}

#[tokio::test]
async fn a_plain_insecure_host_with_a_sub_path_runs_on_one_thread() -> Result<()> {
    let server = Server::start(Router::new().nest_service("/class", server::files(&site::folder())), 0).await?;
    let browser =
        Browser::start(&["--host-resolver-rules=MAP school.test 127.0.0.1".into(), "--no-proxy-server".into()]).await?;
    let page = Page::open(browser, &format!("{}class/", server.url.replace("127.0.0.1", "school.test"))).await?;
    assert!(!page.browser.run::<bool>("return isSecureContext", vec![]).await?);
    page.load(SMALL).await?;
    page.send(DINNER).await?;
    page.press("Copy").await?;
    page.wait_for_text("Copied").await?;
    page.find("textarea").await?.send_keys("\u{e009}v").await?;
    assert_eq!(
        page.find("textarea").await?.prop("value").await?.unwrap().get(..12),
        page.replies("profile").await?[0].get(..12)
    );

    page.press("Device").await?;
    page.wait_for_text("One thread, because this page is not cross-origin isolated").await
}

#[tokio::test]
async fn a_browser_without_simd_is_told_so() -> Result<()> {
    let visit = Visit::to(site()).await?;
    visit.before_each_load("WebAssembly.validate = () => false").await?;
    visit.browser.client.refresh().await?;
    visit.wait_for("body[data-model=failed]").await?;
    assert!(visit.text("[role=alert]").await?.contains("no WebAssembly SIMD"));
    Ok(())
}
