use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;

use super::*;

const COUNT_LOADS: &str = "sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1";

/// A visit that counts its page loads, from the very first.
async fn counted(router: Router, path: &str) -> Result<Visit> {
    let (server, browser) = (Server::start(router, 0).await?, Browser::start(&[]).await?);
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": COUNT_LOADS })).await?;
    Ok(Visit { page: Page::open(browser, &format!("{}{path}", server.url)).await?, server })
}

async fn state(visit: &Visit) -> Result<(String, bool)> {
    visit.browser.run("return [sessionStorage.loads, crossOriginIsolated]", vec![]).await
}

#[tokio::test]
async fn a_plain_host_gets_threads_after_one_reload_and_then_starts_offline() -> Result<()> {
    let (requests, is_offline) = (Arc::new(Mutex::new(Vec::<String>::new())), Arc::new(AtomicBool::new(false)));
    let (log, switch) = (Arc::clone(&requests), Arc::clone(&is_offline));
    let host =
        Router::new().nest_service("/school/twofold", server::files(&site::folder())).layer(from_fn(
            move |request: Request, next: Next| {
                log.lock().unwrap().push(request.uri().path().into());
                let is_offline = switch.load(SeqCst);
                async move {
                    if is_offline { StatusCode::SERVICE_UNAVAILABLE.into_response() } else { next.run(request).await }
                }
            },
        ));
    let visit = counted(host, "school/twofold/?model=smollm2-135m").await?;
    assert_eq!(state(&visit).await?, ("2".into(), true));
    assert!(!requests.lock().unwrap().iter().any(|path| path.contains("engine") || path.ends_with("/worker.js")));
    visit.click(".offer.primary").await?;
    visit.wait_for_model().await?;
    let status = visit.text(".model").await?;
    assert!(status.contains("135M"), "{status}");

    is_offline.store(true, SeqCst);
    requests.lock().unwrap().clear();
    visit.reload().await?;
    visit.wait_for_model().await?;
    visit.set("Length", "8").await?;
    visit.send(DINNER).await?;
    assert!(!visit.replies("role").await?[0].is_empty());
    assert_eq!((visit.text(".model").await?, state(&visit).await?), (status, ("3".into(), true)));
    // The browser itself looks for an update, and for the icons of the manifest.
    assert_eq!(
        requests.lock().unwrap().iter().find(|path| !path.ends_with("service-worker.js") && !path.contains("icon")),
        None
    );
    Ok(())
}

#[tokio::test]
async fn a_worker_that_cannot_isolate_the_page_causes_no_loop() -> Result<()> {
    let useless = axum::routing::get(([("content-type", "text/javascript")], "// It answers nothing."));
    let visit = counted(server::files(&site::folder()).route("/service-worker.js", useless), "").await?;
    assert_eq!(state(&visit).await?, ("2".into(), false));
    Ok(())
}

#[tokio::test]
async fn an_update_is_offered_and_waits_for_the_reply() -> Result<()> {
    const NEW: &str = "app-000000000000";
    let (old, is_updated) = (site::code_folder()?, Arc::new(AtomicBool::new(false)));
    let renamed = |file: &str| std::fs::read_to_string(site::folder().join(file)).map(|text| text.replace(&old, NEW));
    let (index, worker, switch) = (renamed("index.html")?, renamed("service-worker.js")?, Arc::clone(&is_updated));
    let manifest = renamed("manifest.webmanifest")?;
    let host =
        server::files(&site::folder()).nest_service(&format!("/{NEW}"), server::files(&site::folder().join(&old)));
    let visit = Visit::to(server::isolated(host.layer(from_fn(move |request: Request, next: Next| {
        let replacement = match request.uri().path() {
            "/" => Some(("text/html", index.clone())),
            "/service-worker.js" => Some(("text/javascript", worker.clone())),
            "/manifest.webmanifest" => Some(("application/manifest+json", manifest.clone())),
            _ => None,
        };
        let replacement = replacement.filter(|_| switch.load(SeqCst));
        async move {
            match replacement {
                Some((kind, text)) => ([("content-type", kind)], text).into_response(),
                None => next.run(request).await,
            }
        }
    }))))
    .await?;
    visit.load(SMALL).await?;
    is_updated.store(true, SeqCst);
    visit
        .browser
        .run::<()>("return navigator.serviceWorker.ready.then(own => own.update()).then(() => null)", vec![])
        .await?;
    visit.wait_for_text("A new version of Twofold is ready").await?;
    visit.start_long_reply().await?;
    assert_eq!(visit.texts(".notice button:disabled").await?, ["Update"]);

    visit.press("Stop").await?;
    visit.press("Update").await?;
    visit.wait_for(&format!("script[src^={NEW}]")).await?;
    visit.wait_for_model().await?;
    let fetched: Vec<String> =
        visit.browser.run("return performance.getEntriesByType('resource').map(entry => entry.name)", vec![]).await?;
    assert!(
        fetched.iter().any(|url| url.contains(NEW))
            && !fetched.iter().any(|url| url.contains(&old) && !url.contains("icon")),
        "{fetched:?}"
    );
    assert!(!visit.replies("profile").await?[0].is_empty());
    Ok(())
}

#[tokio::test]
async fn a_file_that_is_cut_short_in_the_offline_copy_is_fetched_again() -> Result<()> {
    let visit = Visit::to(site()).await?;
    let cut = "return caches.keys().then(async ([name]) => {
        const cache = await caches.open(name), request = (await cache.keys()).find(({ url }) => url.endsWith('page_bg.wasm.gzip'));
        const whole = await cache.match(request);
        await cache.put(request, new Response((await whole.blob()).slice(0, 1000), { headers: whole.headers }));
    })";
    visit.browser.run::<()>(cut, vec![]).await?;
    visit.reload().await
}

#[tokio::test]
async fn a_tab_whose_engine_is_no_longer_served_offers_the_update() -> Result<()> {
    let (old, is_updated) = (site::code_folder()?, Arc::new(AtomicBool::new(false)));
    let switch = Arc::clone(&is_updated);
    let visit = Visit::to(site().layer(from_fn(move |request: Request, next: Next| {
        let (path, is_updated) = (request.uri().path().to_owned(), switch.load(SeqCst));
        let is_gone = is_updated && path.contains(&old);
        async move {
            match path.as_str() {
                "/service-worker.js" if is_updated => {
                    ([("content-type", "text/javascript")], "// app-000000000000").into_response()
                }
                _ if is_gone => StatusCode::NOT_FOUND.into_response(),
                _ => next.run(request).await,
            }
        }
    })))
    .await?;
    is_updated.store(true, SeqCst);
    visit.click("[data-load=smollm2-135m]").await?;
    visit.wait_for_text("A new version of Twofold has come out").await?;
    assert_eq!(visit.texts(".problem button").await?, ["Update"]);
    Ok(())
}
